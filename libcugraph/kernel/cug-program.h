/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_PROGRAM_OPTIONS (cug_program_options_get_type ())

CUG_AVAILABLE_IN_1_0
GType cug_program_options_get_type (void);
CUG_AVAILABLE_IN_1_0
CugProgramOptions *cug_program_options_new (void);
CUG_AVAILABLE_IN_1_0
CugProgramOptions *cug_program_options_copy (const CugProgramOptions *self);
CUG_AVAILABLE_IN_1_0
void cug_program_options_free (CugProgramOptions *self);
CUG_AVAILABLE_IN_1_0
void cug_program_options_add_define (CugProgramOptions *self, const char *name, const char *value);
CUG_AVAILABLE_IN_1_0
void cug_program_options_add_include_path (CugProgramOptions *self, const char *path);
CUG_AVAILABLE_IN_1_0
void cug_program_options_add_instance (CugProgramOptions *self, const char *name);
CUG_AVAILABLE_IN_1_0
void cug_program_options_add_flag (CugProgramOptions *self, const char *flag);
CUG_AVAILABLE_IN_1_0
void cug_program_options_set_standard (CugProgramOptions *self, const char *standard);
CUG_AVAILABLE_IN_1_0
void cug_program_options_set_fast_math (CugProgramOptions *self, gboolean fast_math);
CUG_AVAILABLE_IN_1_0
void cug_program_options_set_line_info (CugProgramOptions *self, gboolean line_info);
CUG_AVAILABLE_IN_1_0
void cug_program_options_set_relocatable (CugProgramOptions *self, gboolean relocatable);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugProgramOptions, cug_program_options_free)

#define CUG_TYPE_PROGRAM (cug_program_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugProgram, cug_program, CUG, PROGRAM, GObject)

CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new (CugDevice *device, const char *source, GError **error);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new_full (CugDevice *device,
                                  const char *source,
                                  const CugProgramOptions *options,
                                  GError **error);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new_from_file (CugDevice *device,
                                       GFile *file,
                                       const CugProgramOptions *options,
                                       GError **error);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new_from_binary (CugDevice *device, GBytes *binary, GError **error);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new_from_binary_full (CugDevice *device,
                                              GBytes *binary,
                                              const CugProgramOptions *options,
                                              GError **error);
CUG_AVAILABLE_IN_1_0
void cug_program_new_async (CugDevice *device,
                            const char *source,
                            const CugProgramOptions *options,
                            GCancellable *cancellable,
                            GAsyncReadyCallback callback,
                            gpointer user_data);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_program_new_from_file_async (CugDevice *device,
                                      GFile *file,
                                      const CugProgramOptions *options,
                                      GCancellable *cancellable,
                                      GAsyncReadyCallback callback,
                                      gpointer user_data);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new_from_file_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_program_new_from_binary_async (CugDevice *device,
                                        GBytes *binary,
                                        const CugProgramOptions *options,
                                        GCancellable *cancellable,
                                        GAsyncReadyCallback callback,
                                        gpointer user_data);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_new_from_binary_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_link (CugProgram *const *programs, gsize n_programs, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_program_link_async (CugProgram *const *programs,
                             gsize n_programs,
                             GCancellable *cancellable,
                             GAsyncReadyCallback callback,
                             gpointer user_data);
CUG_AVAILABLE_IN_1_0
CugProgram *cug_program_link_finish (GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_program_get_device (CugProgram *self);
CUG_AVAILABLE_IN_1_0
const char *cug_program_get_log (CugProgram *self);
CUG_AVAILABLE_IN_1_0
GBytes *cug_program_get_binary (CugProgram *self);
CUG_AVAILABLE_IN_1_0
char **cug_program_list_kernels (CugProgram *self);
CUG_AVAILABLE_IN_1_0
CugKernel *cug_program_get_kernel (CugProgram *self, const char *name, GError **error);
CUG_AVAILABLE_IN_1_0
CugBuffer *cug_program_get_global (CugProgram *self, const char *name, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_program_close (CugProgram *self);

G_END_DECLS
