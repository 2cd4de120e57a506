/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"
#include "kernel/cug-kernel-private.h"

/* The programs and kernels of a file that is being written. */
typedef struct _CugCodeWriter CugCodeWriter;

CugCodeWriter *cug_code_writer_new (CugDevice *device, CugPayload *payload);
void cug_code_writer_free (CugCodeWriter *self);

/* Each function and each program is stored once. The caller keeps the kernel's module. */
gboolean
cug_code_writer_add_kernel (CugCodeWriter *self, CugKernel *kernel, guint *index, GError **error);

/* The variables of all programs so far, as an array of CugVariable that the writer owns. */
const GArray *cug_code_writer_get_variables (CugCodeWriter *self);

/* Returns a floating reference, of CUG_CODE_TYPE. */
GVariant *cug_code_writer_end (CugCodeWriter *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCodeWriter, cug_code_writer_free)
