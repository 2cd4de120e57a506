/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Compiles CUDA C++ with the host's compiler, in two passes. A quick one, the survey, shows which
 * kernels and variables there are. The real one is in cug-cpu-build.c. */

#include <string.h>

#include "cpu/cug-cpu-debug-private.h"
#include "cpu/cug-cpu-function-private.h"
#include "cpu/kernels/cug-cpu-build-private.h"
#include "cpu/kernels/cug-cpu-headers-private.h"
#include "cpu/kernels/cug-cpu-image-private.h"
#include "cpu/kernels/cug-cpu-job-private.h"
#include "cpu/kernels/cug-cpu-pass-private.h"
#include "driver/signature/cug-source-text-private.h"

/* Counts up when the same source and headers would give another binary. */
#define REVISION "3"

#define PTX_REFUSAL "inline PTX cannot run on the CPU device"

/* The first dialect in which the source compiles is taken. Code for an older GPU, or for none, has less PTX. */
static const CugCpuDialect dialects[] = {
  { .architecture = 900, .ptx = CUG_CPU_PTX_REFUSED },
  { .architecture = 900, .ptx = CUG_CPU_PTX_UNREACHED },
  { .architecture = 700, .ptx = CUG_CPU_PTX_UNREACHED },
  { .architecture = 0, .ptx = CUG_CPU_PTX_UNREACHED },
  { .architecture = 900, .ptx = CUG_CPU_PTX_LEAVES_OUT },
};

/* @word is from the rule for make. It is a relative path if a flag named a folder by one. */
static void
note_include (const CugCpuJob *job, GPtrArray *includes, const char *word)
{
  g_autofree char *working_folder = g_get_current_dir ();
  g_autofree char *path =
      g_path_is_absolute (word) ? g_strdup (word) : g_build_filename (working_folder, word, NULL);

  if (!g_path_is_absolute (word) && !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return;

  if (!g_str_has_prefix (path, job->toolchain->folder) &&
      !g_ptr_array_find_with_equal_func (includes, path, g_str_equal, NULL))
    g_ptr_array_add (includes, g_steal_pointer (&path));
}

/* Reads the rule that the compiler wrote for make, and adds the files that it leaves out. */
static gboolean
list_includes (const CugCpuJob *job, GPtrArray *includes, GError **error)
{
  g_autoptr (GBytes) rule = cug_cpu_toolchain_read (job->toolchain, CUG_CPU_RULE_FILE, error);
  g_autoptr (GString) word = g_string_new (NULL);
  GPtrArray *unreported = job->attempt->files->unreported;

  if (rule == NULL)
    return FALSE;

  for (const char *c = g_bytes_get_data (rule, NULL); *c != '\0'; c++)
    {
      if ((c[0] == '\\' && (c[1] == ' ' || c[1] == '\t' || c[1] == '#')) ||
          (c[0] == '$' && c[1] == '$'))
        {
          g_string_append_c (word, *++c);
        }
      else if (*c != ' ' && *c != '\n')
        {
          g_string_append_c (word, *c);
        }
      else
        {
          note_include (job, includes, word->str);
          g_string_truncate (word, 0);
        }
    }

  for (guint i = 0; i < unreported->len; i++)
    note_include (job, includes, unreported->pdata[i]);

  return TRUE;
}

static CugCpuSurvey *
survey_program (const CugCpuJob *job, GError **error)
{
  char **instances = job->attempt->request->options->instances;
  g_autoptr (GString) epilogue = g_string_new (NULL);
  g_autofree char *log = NULL;
  g_autoptr (GBytes) object = NULL;

  for (guint i = 0; instances[i] != NULL; i++)
    g_string_append_printf (epilogue, "auto " CUG_CPU_INSTANCE_PREFIX "%u = &%s;\n", i,
                            instances[i]);

  log = cug_cpu_job_run_pass (job, CUG_CPU_PASS_SURVEY, epilogue->str, error);
  if (log == NULL)
    return NULL;

  object = cug_cpu_toolchain_read (job->toolchain, CUG_CPU_OBJECT_FILE, error);
  return object != NULL ? cug_cpu_survey_new (object, instances, error) : NULL;
}

/* Takes the kernels that get to inline PTX out of the survey, if the dialect allows that. */
static gboolean
leave_out_ptx_kernels (const CugCpuJob *job, GString *notes, GError **error)
{
  GPtrArray *entities = job->survey->entities;
  gboolean has_kernel = FALSE;

  for (guint i = entities->len; i-- > 0 && job->dialect.ptx != CUG_CPU_PTX_REFUSED;)
    {
      const CugEntity *entity = entities->pdata[i];

      if (entity->is_kernel && cug_cpu_survey_has_inline_ptx (job->survey, entity->symbol))
        {
          g_string_append_printf (notes, "\nwarning: %s is left out, since " PTX_REFUSAL,
                                  entity->name);
          g_ptr_array_remove_index (entities, i);
        }
      else
        {
          has_kernel |= entity->is_kernel;
        }
    }

  if (notes->len > 0 && (job->dialect.ptx != CUG_CPU_PTX_LEAVES_OUT || !has_kernel))
    return cug_fail (error, COMPILE, PTX_REFUSAL);

  return TRUE;
}

static gboolean
check_shared_memory (const CugCpuJob *job, GError **error)
{
  for (guint i = 0; i < job->survey->entities->len; i++)
    {
      const CugEntity *entity = job->survey->entities->pdata[i];
      guint64 size =
          entity->is_kernel ? cug_cpu_survey_get_shared_memory (job->survey, entity->symbol) : 0;

      if (size > CUG_CPU_SHARED_MEMORY)
        return cug_fail (error, COMPILE,
                         "%s uses too much shared data (%" G_GUINT64_FORMAT " bytes, %d at most): "
                         "more than that must be dynamic",
                         entity->name, size, CUG_CPU_SHARED_MEMORY);
    }

  return TRUE;
}

static guint64
measure_parameters (const GArray *parameters)
{
  guint64 size = 0;

  for (guint i = 0; i < parameters->len; i++)
    {
      const CugParameter *parameter = &g_array_index (parameters, CugParameter, i);

      size = cug_cpu_align_parameter (parameter, size) + parameter->size;
    }

  return size;
}

static gboolean
check_parameters (const CugCpuJob *job, GError **error)
{
  for (guint i = 0; i < job->survey->entities->len; i++)
    {
      const CugEntity *entity = job->survey->entities->pdata[i];
      guint64 size = entity->is_kernel ? measure_parameters (entity->signature) : 0;

      if (size > CUG_MAX_PARAMETER_BYTES)
        return cug_fail (error, COMPILE,
                         "The parameters of %s take too much space (%" G_GUINT64_FORMAT " bytes, "
                         "%d at most): pass a pointer instead",
                         entity->name, size, CUG_MAX_PARAMETER_BYTES);
    }

  return TRUE;
}

static void
describe_contents (const CugCpuJob *job, CugBinary *binary)
{
  for (guint i = 0; i < job->survey->entities->len; i++)
    {
      CugEntity *entity = job->survey->entities->pdata[i];

      if (entity->is_kernel)
        entity->traits = cug_cpu_survey_get_traits (job->survey, entity->symbol,
                                                    job->attempt->request->options->relocatable);
    }

  binary->has_mutable_globals = job->survey->has_writable_data;
  cug_entities_export (job->survey->entities, binary);
}

static CugBinary *
compile_attempt (const CugAttempt *attempt, gpointer template, GError **error)
{
  CugCpuJob job = *(const CugCpuJob *) template;
  g_autoptr (CugBinary) binary = cug_binary_new ();
  g_autoptr (CugCpuSurvey) survey = NULL;
  g_autoptr (GPtrArray) objects = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GString) notes = g_string_new (NULL);
  g_autofree char *log = NULL;

  job.attempt = attempt;
  if (!cug_cpu_toolchain_write (job.toolchain, CUG_DEFINES_HEADER, attempt->preamble, -1, error))
    return NULL;

  survey = survey_program (&job, error);
  job.survey = survey;
  if (survey == NULL || !leave_out_ptx_kernels (&job, notes, error) ||
      !check_shared_memory (&job, error) || !list_includes (&job, binary->includes, error))
    return NULL;

  log = cug_cpu_job_build (&job, objects, error);
  if (log == NULL || !check_parameters (&job, error))
    return NULL;

  describe_contents (&job, binary);
  binary->log = g_strchug (g_strconcat (log, notes->str, NULL));
  binary->image = attempt->request->options->relocatable
                      ? cug_cpu_image_new (objects->pdata[0], TRUE)
                      : cug_cpu_toolchain_link (job.toolchain, objects, error);

  return binary->image != NULL ? g_steal_pointer (&binary) : NULL;
}

static gboolean
defines_architecture (const CugProgramOptions *options)
{
  for (char **define = options->defines; *define != NULL; define++)
    if (g_str_has_prefix (*define, "__CUDA_ARCH__"))
      return TRUE;

  for (char **flag = options->flags; *flag != NULL; flag++)
    if (g_str_has_prefix (*flag, "-D__CUDA_ARCH__") || g_str_equal (*flag, "-U__CUDA_ARCH__"))
      return TRUE;

  return FALSE;
}

static void
warn_of_dialect (CugBinary *binary, const CugCpuDialect *dialect, const GError *first_failure)
{
  g_autofree char *cause = cug_source_text_find_first_error (first_failure->message);
  g_autofree char *state = dialect->architecture != 0
                               ? g_strdup_printf ("%d", dialect->architecture)
                               : g_strdup ("undefined");
  g_autofree char *old_log = binary->log;

  binary->log = g_strchug (g_strdup_printf (
      "%s\nwarning: __CUDA_ARCH__ is %s, since the CPU device cannot compile the code for %d (%s); "
      "to choose a value, define __CUDA_ARCH__ in the program's options",
      old_log, state, dialects[0].architecture, cause));
}

/* If all dialects fail, the first one's error is reported, since it names the source's own line. */
static CugBinary *
compile_in_any_dialect (const CugCompileRequest *request,
                        const CugUserFiles *files,
                        CugCpuJob *job,
                        GError **error)
{
  gboolean is_chosen = defines_architecture (request->options);
  gboolean has_choice =
      !is_chosen &&
      cug_user_files_mention (files, "__CUDA_ARCH__|__CUDACC_(RTC|VER)_|CUDART_VERSION");
  gboolean has_ptx = cug_user_files_mention (files, "\\basm\\b");
  g_autoptr (GError) first_failure = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (dialects); i++)
    {
      gboolean is_older = dialects[i].architecture != dialects[0].architecture;
      CugBinary *binary;

      if (i > 0 && !(is_older ? has_choice : has_ptx))
        continue;

      job->dialect.architecture = is_chosen ? 0 : dialects[i].architecture;
      job->dialect.ptx = has_ptx ? dialects[i].ptx : CUG_CPU_PTX_REFUSED;
      binary = cug_attempt_until_compiled (request, files, compile_attempt, job,
                                           i == 0 ? &first_failure : NULL);
      if (binary != NULL && is_older)
        warn_of_dialect (binary, &dialects[i], first_failure);
      if (binary != NULL)
        return binary;
    }

  g_propagate_error (error, g_steal_pointer (&first_failure));
  return NULL;
}

/* Says what a GPU might have compiled, since the host's compiler knows of no CPU device. */
static const char *
get_failure_hint (const CugCompileRequest *request, const GError *failure)
{
  gsize size;
  const char *source = g_bytes_get_data (request->source, &size);

  if (g_regex_match_simple ("cannot (execute|find) '|unable to execute command", failure->message,
                            G_REGEX_RAW, 0))
    return " (the C++ compiler lacks one of its own tools, such as the assembler: install binutils "
           "and g++, and check PATH)";

  if (g_regex_match_simple ("fatal error: .*(No such file|file not found)", failure->message,
                            G_REGEX_RAW, 0))
    return " (a header is missing, and the CPU device has only some of the toolkit's)";

  /* The prelude refuses `asm` itself, but must leave `__asm__` to the system's headers. */
  if (size > 0 && g_strstr_len (source, size, "__asm") != NULL)
    return " (inline PTX cannot run on the CPU device)";

  return "";
}

static CugBinary *
compile_on_host (const CugCompileRequest *request, GError **error)
{
  g_autoptr (CugCpuToolchain) toolchain = NULL;
  g_autofree char *name = g_utf8_make_valid (cug_source_text_get_name (request), -1);
  g_autoptr (CugUserFiles) files = NULL;
  CugCpuJob job = { .is_strict = cug_cpu_is_debugging (CUG_CPU_DEBUG_KERNELS) };
  CugBinary *binary;

  if (!cug_source_text_check (request, error))
    return NULL;

  toolchain = cug_cpu_toolchain_new (error);
  if (toolchain == NULL)
    return NULL;

  files = cug_user_files_new (request);
  if (!cug_cpu_headers_write (toolchain, files, error))
    return NULL;

  job.toolchain = toolchain;
  job.mentions_volatile = cug_user_files_mention (files, "\\bvolatile\\b(?!\\s*\\()");
  binary = compile_in_any_dialect (request, files, &job, error);
  if (binary == NULL && error != NULL && *error != NULL)
    g_prefix_error (error, "Cannot compile %s%s:\n", name, get_failure_hint (request, *error));

  return binary;
}

static GBytes *
link_images (const CugDriver *driver, GBytes *const *images, gsize n_images, GError **error)
{
  g_autoptr (GPtrArray) objects = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (CugCpuToolchain) toolchain = NULL;
  GBytes *image;

  if (n_images == 0)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "There is no program to link: pass at least one");

  for (gsize i = 0; i < n_images; i++)
    {
      gboolean is_relocatable;
      GBytes *object = cug_cpu_image_open (images[i], &is_relocatable, error);

      if (object == NULL)
        return NULL;

      g_ptr_array_add (objects, object);
      if (!is_relocatable)
        return cug_fail_null (
            error, COMPILE,
            "Program %zu was not compiled as relocatable: set “relocatable” in its options", i + 1);
    }

  toolchain = cug_cpu_toolchain_new (error);
  if (toolchain == NULL)
    return NULL;

  image = cug_cpu_toolchain_link (toolchain, objects, error);
  if (image == NULL)
    g_prefix_error (error, "Cannot link the programs:\n");

  return image;
}

static gboolean
check_host_image (GBytes *image, GError **error)
{
  gboolean is_relocatable;
  g_autoptr (GBytes) elf = cug_cpu_image_open (image, &is_relocatable, error);

  return elf != NULL;
}

char *
cug_cpu_identify_interface (void)
{
  return g_strconcat ("cpu " REVISION " ", cug_cpu_headers.digest, NULL);
}

static char *
identify_host_compiler (void)
{
  g_autofree char *interface = cug_cpu_identify_interface ();
  g_autofree char *toolchain = cug_cpu_toolchain_identify ();
  const char *mode = cug_cpu_is_debugging (CUG_CPU_DEBUG_KERNELS) ? " strict\n" : "\n";

  return toolchain != NULL ? g_strconcat (interface, mode, toolchain, NULL) : NULL;
}

const CugCompiler cug_cpu_compiler = {
  .describe = cug_cpu_toolchain_describe,
  .identify = identify_host_compiler,
  .compile = compile_on_host,
  .link = link_images,
  .check_image = check_host_image,
};
