/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "core/cug-object-private.h"
#include "kernel/cug-program.h"

/* Starts the line of a log in which the CPU device says that it took the code for an older GPU. */
#define CUG_FALLBACK_WARNING "warning: __CUDA_ARCH__ is "

typedef struct
{
  CugLifetime lifetime;
  CUmodule handle;  /* NULL for a relocatable program */
  GWeakRef program; /* set while it has a handle */
} CugModule;

/* See cug-overlap-private.h. Each refusal is static text that completes "left alone because". */
typedef struct
{
  gsize was_tried;
  CugProgram *program;
  const char *refusal;  /* why there is no such program */
  GHashTable *refusals; /* symbol → why that kernel's second form must not be used; may be NULL */
} CugProgrammaticForm;

struct _CugProgram
{
  GObject parent_instance;

  CugSetup setup;
  CugDevice *device;
  CugProgramOptions *options;
  GBytes *source;
  GFile *file;
  char *working_folder; /* when it was compiled, if it has flags, which may hold relative paths */

  GPtrArray *parts; /* of CugProgram: the sources that it was linked from, or NULL */

  CugBinary *binary;
  gboolean knows_kernels; /* the driver need not list them, although it has no source */
  gboolean is_foreign;    /* it carries other code's binary from a file */
  CugModule *module;      /* owned, see cug_lifetime_disown() */

  CugProgrammaticForm programmatic;

  GMutex lock;
  GHashTable *functions; /* name without white space → CugFunction */
};

/* Each call after the first compiles the source and the headers as they were for the first. */
CugBinary *cug_program_compile (CugProgram *self,
                                const CugProgramOptions *options,
                                gboolean wants_ptx,
                                GError **error);

/* Tells the user if the CPU device has compiled other code than a GPU would. */
void cug_program_announce_fallback (CugProgram *self);

/* The program that has loaded @handle, or NULL. */
CugProgram *cug_program_dup_for_module (CUmodule handle);

/* Returns a hold on the loaded module. */
CugHold *cug_program_hold (CugProgram *self, GError **error);

/* Compiles the program's source again, for one more instance of a template. */
CugProgram *cug_program_new_instance (CugProgram *self, const char *name, GError **error);

/* These make a program that g_initable_init() then compiles and loads, on any thread. */
CugProgram *cug_program_prepare (CugDevice *device,
                                 const char *source,
                                 GFile *file,
                                 const CugProgramOptions *options);
CugProgram *cug_program_prepare_binary (CugDevice *device,
                                        GBytes *binary,
                                        const CugProgramOptions *options,
                                        GError **error);
CugProgram *
cug_program_prepare_link (CugProgram *const *programs, gsize n_programs, GError **error);
