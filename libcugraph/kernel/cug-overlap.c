/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-overlap-private.h"

#include "core/cug-releases-private.h"
#include "driver/nvrtc/cug-ptx-overlap-private.h"
#include "kernel/cug-launch-private.h"
#include "kernel/cug-program-private.h"

#define PLAIN_SHARED_MEMORY (48 * 1024)

static const char *
explain_no_programmatic_form (CugProgram *program)
{
  if (program->device->compute_capability < CUG_PTX_OVERLAP_ARCHITECTURE)
    return "the device is older than compute capability 9.0";
  if (program->source == NULL)
    return "its program was not made from source";

  /* The second form would have variables of its own. */
  if (program->binary->has_mutable_globals)
    return "its program has variables that can change";

  /* The driver assembles the second form, and would not follow these flags. */
  for (char **flag = program->options->flags; *flag != NULL; flag++)
    if (strstr (*flag, "ptxas") != NULL)
      return "its program has flags for the assembler";

  return NULL;
}

static GHashTable *
list_refused_kernels (const CugBinary *binary, const char *text)
{
  GHashTable *refusals = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (CugPtx) ptx = cug_ptx_new (text);

  for (guint i = 0; i < binary->kernels->len; i++)
    {
      const char *symbol = ((const CugSymbol *) binary->kernels->pdata[i])->symbol;
      const char *reason = cug_ptx_explain_no_overlap (ptx, symbol);

      if (reason != NULL)
        g_hash_table_insert (refusals, g_strdup (symbol), (gpointer) reason);
    }

  return refusals;
}

/* Returns why the program has no programmatic form, or NULL. */
static const char *
make_programmatic_form (CugProgram *program)
{
  const char *reason = explain_no_programmatic_form (program);
  g_autoptr (CugBinary) binary = NULL;
  g_autoptr (GBytes) image = NULL;
  g_autofree char *original = NULL;
  char *rewritten;

  if (reason != NULL)
    return reason;

  binary = cug_program_compile (program, program->options, TRUE, NULL);
  if (binary == NULL)
    return "its program could not be compiled again";

  original = g_strndup (g_bytes_get_data (binary->image, NULL), g_bytes_get_size (binary->image));
  program->programmatic.refusals = list_refused_kernels (program->binary, original);
  rewritten = cug_overlap_rewrite_ptx (original);
  image = g_bytes_new_take (rewritten, strlen (rewritten));
  program->programmatic.program = cug_program_new_from_binary (program->device, image, NULL);
  if (program->programmatic.program == NULL)
    return "the driver does not take this compiler's PTX";

  return NULL;
}

/* Returns why the kernel has no programmatic form, or NULL. */
static const char *
find_programmatic_function (CugKernel *kernel)
{
  CugFunction *function = kernel->function;
  CugProgram *program = function->instance != NULL ? function->instance : kernel->program;
  CugProgrammaticForm *form = &program->programmatic;
  g_autoptr (CugKernel) found = NULL;

  if (g_once_init_enter (&form->was_tried))
    {
      form->refusal = make_programmatic_form (program);
      if (form->program != NULL)
        cug_lifetime_keep (program->module, cug_lifetime_hold (form->program->module));
      g_once_init_leave (&form->was_tried, 1);
    }

  if (form->refusals != NULL && g_hash_table_contains (form->refusals, function->symbol))
    return g_hash_table_lookup (form->refusals, function->symbol);
  if (form->refusal != NULL)
    return form->refusal;

  found = cug_program_get_kernel (form->program, function->symbol, NULL);
  if (found == NULL)
    return "the driver cannot load its overlapping form";
  if (found->function->max_threads_per_block < function->max_threads_per_block)
    return "its overlapping form needs more registers";

  function->overlapping = found->function->handle;
  return NULL;
}

const char *
cug_launch_explain_no_overlap (const CugLaunch *self)
{
  CugKernel *kernel = cug_launch_get_kernel (self);
  CugFunction *function = kernel->function;

  if (cug_device_get_kind (kernel->device) == CUG_DEVICE_KIND_CPU)
    return "the CPU device cannot overlap kernels";
  if (kernel->program == NULL)
    return "other code launched it";
  if (self->config.cooperative)
    return "it is launched cooperatively";
  if (self->config.cluster_x != 0)
    return "it is launched in clusters";
  if (self->config.shared_memory + function->static_shared_memory > PLAIN_SHARED_MEMORY)
    return "it has more than 48 KiB of shared memory";

  /* This may compile and load, and users' code must not run in the middle of that. */
  if (g_once_init_enter (&function->has_tried_overlapping))
    {
      cug_releases_suspend ();
      function->overlap_refusal = find_programmatic_function (kernel);
      cug_releases_resume ();
      g_once_init_leave (&function->has_tried_overlapping, 1);
    }

  return function->overlap_refusal;
}

CUfunction
cug_launch_get_overlapping (const CugLaunch *self)
{
  if (cug_launch_explain_no_overlap (self) != NULL)
    return NULL;

  return cug_launch_get_kernel (self)->function->overlapping;
}
