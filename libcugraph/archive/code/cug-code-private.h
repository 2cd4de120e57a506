/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"
#include "kernel/cug-kernel-private.h"

/* The programs and kernels of a file, loaded on a device. */
typedef struct _CugCode CugCode;

/* Loads or compiles the programs of a checked record. The result outlasts the container. */
CugCode *cug_code_load (GVariant *record,
                        const CugContainer *container,
                        CugDevice *device,
                        GCancellable *cancellable,
                        GError **error);
void cug_code_free (CugCode *self);

/* Both fail as malformed for a number that the file does not have. The first lends its result. */
CugKernel *cug_code_get_kernel (CugCode *self, guint index, GError **error);
CugBuffer *cug_code_get_variable (CugCode *self, guint program, const char *name, GError **error);

/* Returns the linked words of a variable that cug_code_get_variable() has found, or NULL unless its
 * program was compiled here. They may be more than the file lists, since a GPU knows a function by a
 * plain number. */
const GArray *cug_code_get_linked_words (CugCode *self, guint program, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCode, cug_code_free)
