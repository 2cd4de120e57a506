/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Compiles CUDA C++ with the host's compiler, in two passes. A quick one shows which kernels and
 * variables there are. The real one has a table of them appended to the source, which wraps each
 * kernel in the loop that runs its threads, and asks for its signature. */

#include <string.h>

#include "cpu/cug-cpu-function-private.h"
#include "cpu/kernels/cug-cpu-image-private.h"
#include "cpu/kernels/cug-cpu-survey-private.h"
#include "cpu/kernels/cug-cpu-toolchain-private.h"
#include "driver/signature/cug-source-text-private.h"

/* Counts up when the same source and headers would give another binary. */
#define REVISION "2"

#define SOURCE_FILE "cug-program.cu"
#define OBJECT_FILE "cug-program.o"
#define RULE_FILE "cug-program.d"

typedef enum
{
  PASS_SURVEY,
  PASS_CHECK,
  PASS_BUILD,
} Pass;

typedef struct
{
  const CugCompileRequest *request;
  CugCpuToolchain *toolchain;
  CugCpuSurvey *survey;
} Job;

static void
add_path (GStrvBuilder *arguments, const char *option, const char *path, const char *folder)
{
  /* An absolute path cannot be taken for an option, nor for a file of options. */
  g_autofree char *absolute = g_canonicalize_filename (path, folder);

  g_strv_builder_add_many (arguments, option, absolute, NULL);
}

static void
add_pass_arguments (const Job *job, Pass pass, GStrvBuilder *arguments)
{
  const CugProgramOptions *options = job->request->options;

  switch (pass)
    {
    case PASS_SURVEY:
      g_strv_builder_add_many (
          arguments, "-O0", "-ffunction-sections", "-fdata-sections", "-D__CUG_SURVEY",
          "-D__CUG_KERNEL_ALIGNMENT=" G_STRINGIFY (CUG_CPU_KERNEL_ALIGNMENT),
          "-D__CUG_BOUND_BASE=" G_STRINGIFY (CUG_CPU_BOUND_BASE), "-MMD", "-MT", "program", NULL);
      add_path (arguments, "-MF", RULE_FILE, job->toolchain->folder);
      break;
    case PASS_CHECK:
      g_strv_builder_add (arguments, "-fsyntax-only");
      break;
    case PASS_BUILD:
      if (options->fast_math)
        g_strv_builder_add_many (arguments, "-freciprocal-math", "-fno-signed-zeros", NULL);
      if (options->line_info)
        g_strv_builder_add (arguments, "-g1");
      if (!options->relocatable && !job->toolchain->is_clang)
        g_strv_builder_add (arguments, "-fwhole-program");
      break;
    }
}

/* Compiles the source followed by @epilogue, and returns the log. */
static char *
run_pass (const Job *job, Pass pass, const char *epilogue, GError **error)
{
  const CugProgramOptions *options = job->request->options;
  const char *folder = job->toolchain->folder;
  g_autoptr (GString) text = cug_source_text_assemble (job->request, "cug-cpu-prelude.cuh");
  g_autoptr (GStrvBuilder) arguments = g_strv_builder_new ();
  g_autofree char *standard = cug_source_text_format_standard (options);

  if (*epilogue != '\0')
    g_string_append_printf (text, "#line 1 \"<%s>\"\n%s",
                            pass == PASS_SURVEY ? "instances" : "kernels", epilogue);
  if (!cug_cpu_toolchain_write (job->toolchain, SOURCE_FILE, text->str, text->len, error))
    return NULL;

  g_strv_builder_add_many (arguments, standard, "-O2", "-pipe", "-fPIC", "-fvisibility=hidden",
                           "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics",
                           "-fno-strict-aliasing", "-fno-math-errno", "-fno-trapping-math",
                           "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-Wno-narrowing", NULL);

  /* GCC would quote the line of an error from whichever file has the source's name. */
  if (job->toolchain->is_clang)
    g_strv_builder_add_many (arguments, "-Wno-pass-failed", "-Wno-unused-command-line-argument",
                             NULL);
  else
    g_strv_builder_add_many (arguments, "-fno-extern-tls-init", "-fno-diagnostics-show-caret",
                             NULL);

  if (options->relocatable)
    g_strv_builder_add (arguments, "-D__CUG_RELOCATABLE");
  if (g_regex_match_simple ("__shared__\\s+alignas\\b", text->str, G_REGEX_RAW, 0))
    g_strv_builder_add (arguments, "-D__CUG_SHARED_ALIGNAS");

  add_path (arguments, "-I", folder, NULL);
  if (job->request->directory != NULL)
    add_path (arguments, "-iquote", job->request->directory, NULL);
  for (char **path = options->include_paths; *path != NULL; path++)
    add_path (arguments, "-I", *path, NULL);

  g_strv_builder_addv (arguments, (const char **) options->flags);
  add_pass_arguments (job, pass, arguments);
  add_path (arguments, "-o", OBJECT_FILE, folder);
  g_strv_builder_add_many (arguments, "-x", "c++", NULL);
  add_path (arguments, "-c", SOURCE_FILE, folder);
  return cug_cpu_toolchain_run (job->toolchain, arguments, error);
}

static gboolean
write_headers (const Job *job, GError **error)
{
  g_autofree char *defines = cug_source_text_format_defines (job->request->options);

  for (guint i = 0; i < cug_cpu_headers.count; i++)
    if (!cug_cpu_toolchain_write (job->toolchain, cug_cpu_headers.names[i],
                                  cug_cpu_headers.texts[i], -1, error))
      return FALSE;

  return cug_cpu_toolchain_write (job->toolchain, CUG_DEFINES_HEADER, defines, -1, error);
}

/* A word of the rule is a relative path if a flag named a folder in that way. */
static void
note_include (const Job *job, GPtrArray *includes, const char *word)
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

/* Reads the rule that the compiler wrote for make. */
static gboolean
list_includes (const Job *job, GPtrArray *includes, GError **error)
{
  g_autoptr (GBytes) rule = cug_cpu_toolchain_read (job->toolchain, RULE_FILE, error);
  g_autoptr (GString) word = g_string_new (NULL);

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

  return TRUE;
}

static CugCpuSurvey *
survey (const Job *job, GError **error)
{
  char **instances = job->request->options->instances;
  g_autoptr (GString) epilogue = g_string_new (NULL);
  g_autofree char *log = NULL;
  g_autoptr (GBytes) object = NULL;

  for (guint i = 0; instances[i] != NULL; i++)
    g_string_append_printf (epilogue, "auto " CUG_CPU_INSTANCE_PREFIX "%u = &%s;\n", i,
                            instances[i]);

  log = run_pass (job, PASS_SURVEY, epilogue->str, error);
  object = log != NULL ? cug_cpu_toolchain_read (job->toolchain, OBJECT_FILE, error) : NULL;
  return object != NULL ? cug_cpu_survey_new (object, instances, error) : NULL;
}

static gboolean
check_shared_memory (const Job *job, GError **error)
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

static char *
format_tables (const Job *job, CugEntity *const *entities, guint n_entities)
{
  g_autoptr (GString) kernels = g_string_new (NULL);
  g_autoptr (GString) variables = g_string_new (NULL);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < n_entities; i++)
    {
      const char *symbol = entities[i]->symbol;
      const char *address = entities[i]->address;

      if (address == NULL)
        continue;

      g_string_append_printf (text,
                              "static constexpr __cug::Signature<decltype (%s)>::type "
                              "__cug_signature_%u __asm__ (\"__cug_signature_%u\") "
                              "__attribute__ ((__used__)) {};\n",
                              address, i, i);

      if (entities[i]->is_kernel)
        g_string_append_printf (
            kernels,
            "{ \"%s\", __cug::Entry<decltype (%s), %s>::run, &__cug_signature_%u, %u, %u },\n",
            symbol, address, address, i,
            (guint) cug_cpu_survey_get_shared_memory (job->survey, symbol),
            cug_cpu_survey_get_max_threads (job->survey, symbol));
      else
        g_string_append_printf (variables, "{ \"%s\", %s, sizeof *%s },\n", symbol, address,
                                address);
    }

  if (job->survey->has_dynamic_shared)
    g_string_append_printf (text,
                            "__attribute__ ((__weak__, __used__, __aligned__ (1024))) "
                            "__thread char " CUG_CPU_DYNAMIC_SHARED "[%d];\n",
                            CUG_CPU_SHARED_MEMORY_OPT_IN);

  g_string_append_printf (
      text,
      "static const CugCpuKernelRecord __cug_kernels[] = {\n%s{} };\n"
      "static const CugCpuVariableRecord __cug_variables[] = {\n%s{} };\n"
      "static const CugCpuUnit __cug_unit = { __cug_kernels, __cug_variables, %d };\n"
      "__attribute__ ((__used__, __section__ (\"cug_units\")))\n"
      "static const CugCpuUnit *__cug_unit_address = &__cug_unit;\n",
      kernels->str, variables->str, job->survey->prints);
  return g_string_free (text, FALSE);
}

static gboolean
probe (CugEntity *const *entities, guint n_entities, gpointer job)
{
  g_autofree char *tables = format_tables (job, entities, n_entities);
  g_autofree char *log = run_pass (job, PASS_CHECK, tables, NULL);

  return log != NULL;
}

static char *
build (const Job *job, GError **error)
{
  GPtrArray *entities = job->survey->entities;
  g_autofree char *tables = format_tables (job, (CugEntity **) entities->pdata, entities->len);

  return run_pass (job, PASS_BUILD, tables, error);
}

/* The source itself has compiled by now, so a failure is most likely a name that we misspelt. */
static char *
build_with_repair (Job *job, GError **error)
{
  g_autoptr (GString) notes = g_string_new (NULL);
  g_autofree char *log = build (job, NULL);

  if (log == NULL)
    {
      if (probe (NULL, 0, job))
        cug_entities_repair (job->survey->entities, job->request->source, probe, job, notes,
                             "the CPU device leaves it out");
      log = build (job, error);
    }

  return log != NULL ? g_strchug (g_strconcat (log, notes->str, NULL)) : NULL;
}

static gboolean
read_signatures (GPtrArray *entities, GBytes *object, GError **error)
{
  g_autoptr (CugElf) elf = cug_elf_new (object);

  for (guint i = entities->len; i-- > 0;)
    {
      CugEntity *entity = entities->pdata[i];
      g_autofree char *name = g_strdup_printf ("__cug_signature_%u", i);
      const Elf64_Sym *symbol = elf != NULL ? cug_elf_find_symbol (elf, name) : NULL;
      g_autofree guint64 *words = NULL;

      if (symbol != NULL)
        words = cug_elf_read (elf, cug_elf_get_section_of (elf, symbol), symbol->st_value,
                              symbol->st_size);

      /* The signature of a kernel without parameters is all zeros, which the file may omit. */
      if (symbol != NULL)
        entity->signature = cug_parameters_decode (words != NULL ? words : &(guint64){ 0 });
      else if (entity->address != NULL)
        return cug_fail (error, COMPILE, "The object file does not describe %s", entity->name);
      else if (entity->is_kernel)
        g_ptr_array_remove_index (entities, i);
    }

  return TRUE;
}

static void
describe_contents (const Job *job, CugBinary *binary)
{
  for (guint i = 0; i < job->survey->entities->len; i++)
    {
      CugEntity *entity = job->survey->entities->pdata[i];

      if (entity->is_kernel)
        entity->traits = cug_cpu_survey_get_traits (job->survey, entity->symbol,
                                                    job->request->options->relocatable);
    }

  binary->has_mutable_globals = job->survey->has_writable_data;
  cug_entities_export (job->survey->entities, binary);
}

static CugBinary *
compile_with (CugCpuToolchain *toolchain, const CugCompileRequest *request, GError **error)
{
  Job job = { request, toolchain };
  g_autoptr (CugBinary) binary = cug_binary_new ();
  g_autoptr (CugCpuSurvey) contents = NULL;
  g_autoptr (GPtrArray) objects = g_ptr_array_new ();
  g_autoptr (GBytes) object = NULL;

  if (!write_headers (&job, error))
    return NULL;

  job.survey = contents = survey (&job, error);
  if (contents == NULL || !check_shared_memory (&job, error) ||
      !list_includes (&job, binary->includes, error))
    return NULL;

  binary->log = build_with_repair (&job, error);
  object = binary->log != NULL ? cug_cpu_toolchain_read (toolchain, OBJECT_FILE, error) : NULL;
  if (object == NULL || !read_signatures (contents->entities, object, error))
    return NULL;

  describe_contents (&job, binary);
  g_ptr_array_add (objects, object);
  binary->image = request->options->relocatable
                      ? cug_cpu_image_new (object, TRUE)
                      : cug_cpu_toolchain_link (toolchain, objects, error);

  return binary->image != NULL ? g_steal_pointer (&binary) : NULL;
}

/* Says what a GPU might have compiled, since the host's compiler knows of no CPU device. */
static const char *
get_hint (const CugCompileRequest *request, const GError *failure)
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
compile (const CugCompileRequest *request, GError **error)
{
  g_autoptr (CugCpuToolchain) toolchain = NULL;
  g_autofree char *name = g_utf8_make_valid (cug_source_text_get_name (request), -1);
  CugBinary *binary;

  if (!cug_source_text_check (request, error))
    return NULL;

  toolchain = cug_cpu_toolchain_new (error);
  if (toolchain == NULL)
    return NULL;

  binary = compile_with (toolchain, request, error);
  if (binary == NULL && error != NULL && *error != NULL)
    g_prefix_error (error, "Cannot compile %s%s:\n", name, get_hint (request, *error));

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
check_image (GBytes *image, GError **error)
{
  gboolean is_relocatable;
  g_autoptr (GBytes) elf = cug_cpu_image_open (image, &is_relocatable, error);

  return elf != NULL;
}

static char *
identify (void)
{
  g_autofree char *toolchain = cug_cpu_toolchain_identify ();

  return toolchain != NULL
             ? g_strconcat ("cpu " REVISION " ", cug_cpu_headers.digest, "\n", toolchain, NULL)
             : NULL;
}

const CugCompiler cug_cpu_compiler = {
  .describe = cug_cpu_toolchain_describe,
  .identify = identify,
  .compile = compile,
  .link = link_images,
  .check_image = check_image,
};
