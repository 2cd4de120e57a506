/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"

/* A kernel's code, shared by all the objects that a program gives out for it. */
typedef struct
{
  CUfunction handle;
  char *name;
  char *symbol;         /* NULL if foreign code captured it */
  CugProgram *instance; /* its own program, if it is a late instance of a template */
  CugProgram *carrier;  /* what loaded it, if it is other code's and came from a file */

  /* Each is TRUE unless the compiler has shown otherwise. */
  gboolean uses_globals;  /* it may use variables, or the device's heap */
  gboolean uses_textures; /* it may use textures or surfaces */

  /* Its programmatic form, or why it has none: see cug-overlap-private.h. */
  gsize has_tried_overlapping;
  CUfunction overlapping;
  const char *overlap_refusal;

  /* Of CugParameter; atomic. Declaring replaces it, and keeps the old array for its readers. */
  GArray *parameters;
  GSList *old_parameters;
  int compiled_signature;

  int max_threads_per_block;
  int register_count;
  int static_shared_memory;
  int local_memory;
  int constant_memory;
  int allowed_shared_memory; /* dynamic; atomic */
} CugFunction;

/* The context is current. Without a @symbol, the driver is asked for the name. */
CugFunction *
cug_function_new (CugContext *context, CUfunction handle, const CugSymbol *symbol, GError **error);

/* Finds a kernel of @module and loads it now, or its first launch would wait for other streams'
 * kernels. The context is current. */
CUfunction
cug_function_load (CugContext *context, CUmodule module, const char *symbol, GError **error);

CugFunction *cug_function_ref (CugFunction *self);
void cug_function_unref (CugFunction *self);

/* Raises the driver's limit on dynamic shared memory if @size needs that. */
gboolean
cug_function_allow_shared_memory (CugFunction *self, CugDevice *device, guint size, GError **error);

/* A symbol with no signature, named as its source would name it. */
CugSymbol *cug_symbol_new_demangled (const char *symbol);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugFunction, cug_function_unref)
