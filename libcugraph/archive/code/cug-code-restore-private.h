/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-code-record-private.h"
#include "kernel/cug-kernel-private.h"

/* A program of a file, loaded on a device. */
typedef struct
{
  CugProgram *program;
  CugBinary *stored; /* what the file says of its binary; not the program's, if that was compiled */
} CugRestoredProgram;

/* Loads the stored binary if that suits @device, and otherwise compiles the source. */
gboolean cug_restored_program_init (CugRestoredProgram *self,
                                    const CugProgramRecord *record,
                                    CugBlobReader *blobs,
                                    CugDevice *device,
                                    GError **error);
void cug_restored_program_clear (CugRestoredProgram *self);

static inline gboolean
cug_restored_program_was_compiled (const CugRestoredProgram *self)
{
  return self->program->binary != self->stored;
}

CugKernel *cug_restored_program_load_kernel (const CugRestoredProgram *self,
                                             const CugKernelRecord *record,
                                             GError **error);
