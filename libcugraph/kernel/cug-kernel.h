/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_PARAMETER (cug_parameter_get_type ())

CUG_AVAILABLE_IN_1_0
GType cug_parameter_get_type (void);
CUG_AVAILABLE_IN_1_0
CugParameter *cug_parameter_copy (const CugParameter *self);
CUG_AVAILABLE_IN_1_0
void cug_parameter_free (CugParameter *self);
CUG_AVAILABLE_IN_1_0
CugParameterKind cug_parameter_get_kind (const CugParameter *self);
CUG_AVAILABLE_IN_1_0
CugDataType cug_parameter_get_data_type (const CugParameter *self);
CUG_AVAILABLE_IN_1_0
guint cug_parameter_get_size (const CugParameter *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_parameter_is_const (const CugParameter *self);
CUG_AVAILABLE_IN_1_0
char *cug_parameter_to_string (const CugParameter *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugParameter, cug_parameter_free)

#define CUG_TYPE_KERNEL (cug_kernel_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugKernel, cug_kernel, CUG, KERNEL, GObject)

CUG_AVAILABLE_IN_1_0
gboolean cug_kernel_launch (CugKernel *self,
                            CugStream *stream,
                            const CugLaunchConfig *config,
                            const GValue *arguments,
                            gsize n_arguments,
                            GError **error);
CUG_AVAILABLE_IN_1_0
const char *cug_kernel_get_name (CugKernel *self);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_kernel_get_program (CugKernel *self);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_kernel_get_device (CugKernel *self);
CUG_AVAILABLE_IN_1_0
GPtrArray *cug_kernel_get_parameters (CugKernel *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_kernel_has_signature (CugKernel *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_kernel_declare (CugKernel *self, const char *signature, GError **error);
CUG_AVAILABLE_IN_1_0
guint64 cug_kernel_get_handle (CugKernel *self, GError **error);
CUG_AVAILABLE_IN_1_0
guint cug_kernel_get_max_threads_per_block (CugKernel *self);
CUG_AVAILABLE_IN_1_0
guint cug_kernel_get_register_count (CugKernel *self);
CUG_AVAILABLE_IN_1_0
guint cug_kernel_get_static_shared_memory (CugKernel *self);
CUG_AVAILABLE_IN_1_0
guint cug_kernel_get_local_memory (CugKernel *self);
CUG_AVAILABLE_IN_1_0
guint cug_kernel_get_constant_memory (CugKernel *self);
CUG_AVAILABLE_IN_1_0
int
cug_kernel_get_occupancy (CugKernel *self, guint block_size, guint shared_memory, GError **error);
CUG_AVAILABLE_IN_1_0
CugLaunchConfig *cug_kernel_suggest_config (CugKernel *self, guint shared_memory, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_kernel_close (CugKernel *self);

G_END_DECLS
