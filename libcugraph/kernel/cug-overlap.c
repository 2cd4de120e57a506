/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-releases-private.h"
#include "kernel/cug-launch-private.h"
#include "kernel/cug-program-private.h"

/* A second form of a program, whose kernels can be launched before the one they depend on has ended.
 * Each lets its own dependents start, and then waits for that one before it does anything else. */

#define OLDEST_ARCHITECTURE 90
#define PLAIN_SHARED_MEMORY (48 * 1024)

static char *
replace (const char *text, const char *pattern, const char *replacement)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);

  return g_regex_replace (regex, text, -1, 0, replacement, 0, NULL);
}

char *
cug_overlap_rewrite_ptx (const char *ptx)
{
  /* A load through the read-only cache counts as free of order, and may be moved above the wait. */
  g_autofree char *coherent = replace (ptx, "\\b(ld\\.global(?:\\.\\w+)?)\\.nc\\b", "\\1");

  return replace (coherent, "^(?:\\.\\w+ +)?\\.entry\\s[^{;]*\\{",
                  "\\0\n\tgriddepcontrol.launch_dependents;\n\tgriddepcontrol.wait;");
}

/* The second form would have variables of its own, so a program with any has none. */
static CugProgram *
new_overlapping (CugProgram *self)
{
  g_autofree char *flag = g_strdup_printf ("-arch=compute_%u", self->device->compute_capability);
  g_autoptr (CugProgramOptions) options = cug_program_options_copy (self->options);
  g_autoptr (CugBinary) binary = NULL;
  g_autoptr (GBytes) image = NULL;
  g_autofree char *original = NULL;
  char *ptx;

  if (self->source == NULL || self->binary->has_mutable_globals ||
      self->device->compute_capability < OLDEST_ARCHITECTURE)
    return NULL;

  cug_program_options_add_flag (options, flag);
  if ((binary = cug_program_compile (self, options, NULL)) == NULL)
    return NULL;

  original = g_strndup (g_bytes_get_data (binary->image, NULL), g_bytes_get_size (binary->image));
  if (strstr (original, ".entry") == NULL || (ptx = cug_overlap_rewrite_ptx (original)) == NULL)
    return NULL;

  image = g_bytes_new_take (ptx, strlen (ptx));
  return cug_program_new_from_binary (self->device, image, NULL);
}

static CUfunction
find_overlapping (CugKernel *kernel)
{
  CugProgram *program = kernel->program;
  g_autoptr (CugKernel) twin = NULL;

  if (g_once_init_enter (&program->has_tried_overlapping))
    {
      if ((program->overlapping = new_overlapping (program)) != NULL)
        cug_lifetime_keep (program->module, cug_lifetime_hold (program->overlapping->module));
      g_once_init_leave (&program->has_tried_overlapping, 1);
    }

  if (program->overlapping == NULL ||
      (twin = cug_program_get_kernel (program->overlapping, kernel->function->symbol, NULL)) ==
          NULL)
    return NULL;

  return twin->function->max_threads_per_block >= kernel->function->max_threads_per_block
             ? twin->function->handle
             : NULL;
}

CUfunction
cug_launch_get_overlapping (const CugLaunch *self)
{
  CugKernel *kernel = cug_launch_get_kernel (self);
  CugFunction *function = kernel->function;

  if (kernel->program == NULL || self->config.cooperative || self->config.cluster_x != 0 ||
      self->config.shared_memory + function->static_shared_memory > PLAIN_SHARED_MEMORY)
    return NULL;

  /* This may compile and load, and users' code must not run in the middle of that. */
  if (g_once_init_enter (&function->has_tried_overlapping))
    {
      cug_releases_suspend ();
      function->overlapping = find_overlapping (kernel);
      cug_releases_resume ();
      g_once_init_leave (&function->has_tried_overlapping, 1);
    }

  return function->overlapping;
}
