/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The command line of each pass of the host's compiler. */

#include "cpu/kernels/cug-cpu-pass-private.h"

#include "driver/signature/cug-source-text-private.h"

#define SOURCE_FILE "cug-program.cu"

static void
add_path (GStrvBuilder *arguments, const char *option, const char *path, const char *folder)
{
  /* An absolute path cannot be taken for an option, nor for a file of options. */
  g_autofree char *absolute = g_canonicalize_filename (path, folder);

  g_strv_builder_add_many (arguments, option, absolute, NULL);
}

static void
add_dialect_arguments (const CugCpuJob *self, GStrvBuilder *arguments)
{
  g_autofree char *architecture =
      g_strdup_printf ("-D__CUG_ARCHITECTURE=%d", self->dialect.architecture);

  g_strv_builder_add (arguments, architecture);
  if (self->dialect.ptx != CUG_CPU_PTX_REFUSED)
    g_strv_builder_add (arguments, "-D__CUG_TOLERATES_PTX");
}

/* The thread sanitizer puts a call before each load and store, which cug-cpu-hooks.cuh answers. */
static void
add_watching_arguments (const CugCpuJob *self, GStrvBuilder *arguments)
{
  g_strv_builder_add_many (arguments, "-D__CUG_WATCHED", "-fsanitize=thread", NULL);
  if (self->toolchain->is_clang)
    g_strv_builder_add_many (arguments, "-mllvm", "-tsan-distinguish-volatile=1", "-mllvm",
                             "-tsan-instrument-atomics=0", "-mllvm",
                             "-tsan-instrument-read-before-write=1", NULL);
  else
    g_strv_builder_add_many (arguments, "--param=tsan-distinguish-volatile=1", "-Wno-tsan", NULL);
}

/* Lanes are ordered by their place in the code, which must therefore keep the source's order. */
static void
add_lockstep_arguments (const CugCpuJob *self, GStrvBuilder *arguments)
{
  if (self->toolchain->is_clang)
    g_strv_builder_add_many (arguments, "-O0", "-fsanitize-coverage=trace-pc,bb,no-prune", NULL);
  else
    g_strv_builder_add_many (arguments, "-Og", "-fsanitize-coverage=trace-pc",
                             "-fno-reorder-blocks", "-fno-defer-pop", "-fno-shrink-wrap", NULL);
}

static void
add_build_arguments (const CugCpuJob *self, gboolean runs_in_step, GStrvBuilder *arguments)
{
  const CugProgramOptions *options = self->attempt->request->options;

  if (options->fast_math)
    g_strv_builder_add_many (arguments, "-freciprocal-math", "-fno-signed-zeros", NULL);
  if (options->line_info)
    g_strv_builder_add (arguments, "-g1");
  if (!options->relocatable && !self->toolchain->is_clang)
    g_strv_builder_add (arguments, "-fwhole-program");

  /* Lanes that call another part's function must be equally deep in it, to run in step. */
  if (options->relocatable)
    g_strv_builder_add (arguments, "-fno-optimize-sibling-calls");

  if (self->is_strict || runs_in_step)
    add_watching_arguments (self, arguments);
  if (self->is_strict)
    g_strv_builder_add_many (
        arguments, "-D__CUG_STRICT", "-O1", "-fno-builtin-malloc", "-fno-builtin-free",
        "-fsanitize=alignment,shift-exponent,integer-divide-by-zero,float-cast-overflow",
        "-fsanitize=signed-integer-overflow", NULL);
  if (runs_in_step)
    add_lockstep_arguments (self, arguments);
}

static void
add_survey_arguments (const CugCpuJob *self, GStrvBuilder *arguments)
{
  g_strv_builder_add_many (
      arguments, "-O0", "-ffunction-sections", "-fdata-sections", "-D__CUG_SURVEY",
      "-D__CUG_KERNEL_ALIGNMENT=" G_STRINGIFY (CUG_CPU_KERNEL_ALIGNMENT),
      "-D__CUG_BOUND_BASE=" G_STRINGIFY (CUG_CPU_BOUND_BASE), "-MMD", "-MT", "program", NULL);
  add_path (arguments, "-MF", CUG_CPU_RULE_FILE, self->toolchain->folder);
  if (self->mentions_volatile)
    add_watching_arguments (self, arguments);
}

char *
cug_cpu_job_run_pass (const CugCpuJob *self, CugCpuPass pass, const char *epilogue, GError **error)
{
  const CugCompileRequest *request = self->attempt->request;
  const CugProgramOptions *options = request->options;
  const char *folder = self->toolchain->folder;
  g_autoptr (GString) text = cug_source_text_assemble (request, "cug-cpu-prelude.cuh");
  g_autoptr (GStrvBuilder) arguments = g_strv_builder_new ();
  g_autofree char *standard = cug_source_text_format_standard (options);

  if (*epilogue != '\0')
    g_string_append_printf (text, "#line 1 \"<%s>\"\n%s",
                            pass == CUG_CPU_PASS_SURVEY ? "instances" : "kernels", epilogue);
  if (!cug_cpu_toolchain_write (self->toolchain, SOURCE_FILE, text->str, text->len, error))
    return NULL;

  g_strv_builder_add_many (arguments, standard, "-O2", "-pipe", "-fPIC", "-fvisibility=hidden",
                           "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics",
                           "-fno-strict-aliasing", "-fno-math-errno", "-fno-trapping-math",
                           "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-Wno-narrowing", NULL);

  /* GCC would quote the line of an error from whichever file has the source's name. */
  if (self->toolchain->is_clang)
    g_strv_builder_add_many (arguments, "-Wno-pass-failed", "-Wno-unused-command-line-argument",
                             "-Wno-invalid-constexpr", "-Wno-register", NULL);
  else
    g_strv_builder_add_many (arguments, "-fno-extern-tls-init", "-fno-diagnostics-show-caret",
                             "-Wno-register", NULL);

  if (options->relocatable)
    g_strv_builder_add (arguments, "-D__CUG_RELOCATABLE");
  if (cug_user_files_mention (self->attempt->files, "__shared__\\s+alignas\\b"))
    g_strv_builder_add (arguments, "-D__CUG_SHARED_ALIGNAS");
  add_dialect_arguments (self, arguments);

  add_path (arguments, "-I", folder, NULL);
  if (request->directory != NULL)
    add_path (arguments, "-iquote", request->directory, NULL);
  for (char **path = options->include_paths; *path != NULL; path++)
    add_path (arguments, "-I", *path, NULL);

  g_strv_builder_addv (arguments, (const char **) options->flags);
  if (pass == CUG_CPU_PASS_SURVEY)
    add_survey_arguments (self, arguments);
  else if (pass == CUG_CPU_PASS_CHECK)
    g_strv_builder_add (arguments, "-fsyntax-only");
  else
    add_build_arguments (self, pass == CUG_CPU_PASS_BUILD_IN_STEP, arguments);

  add_path (arguments, "-o", CUG_CPU_OBJECT_FILE, folder);
  g_strv_builder_add_many (arguments, "-x", "c++", NULL);
  add_path (arguments, "-c", SOURCE_FILE, folder);
  return cug_cpu_toolchain_run (self->toolchain, arguments, error);
}
