/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"

/* The kinds of work that a graph can hold. Each is registered by the file that defines its class of
 * node, and the graph code knows it only by what its operation class says. */
typedef struct _CugKind CugKind;

struct _CugKind
{
  const CugOperationClass *klass;
  GType (*get_node_type) (void);
  const CugKind *next;
};

void cug_registry_add (CugKind *kind);

/* Finds a kind by the name of its class; NULL if there is none. */
const CugKind *cug_registry_lookup (const char *name);

/* NULL if @klass is not registered. */
const CugKind *cug_registry_find (const CugOperationClass *klass);

/* Registers a kind as the program or library is loaded. @node is the prefix of its node class. */
#define CUG_REGISTER_KIND(operation_class, node)                                                   \
  __attribute__ ((constructor)) static void node##_register (void)                                 \
  {                                                                                                \
    static CugKind kind = { .klass = (operation_class), .get_node_type = node##_get_type };        \
    cug_registry_add (&kind);                                                                      \
  }
