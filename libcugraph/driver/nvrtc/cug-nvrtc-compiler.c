/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Compiles with NVRTC, in two passes. The real one shows which kernels and variables there are.
 * A quick one then asks for their types, which come back spelt out in the names of symbols. */

#include <string.h>

#include "driver/nvrtc/cug-nvrtc-exit-private.h"
#include "driver/nvrtc/cug-nvrtc-image-private.h"
#include "driver/nvrtc/cug-nvrtc-library-private.h"
#include "driver/nvrtc/cug-nvrtc-stand-ins-private.h"
#include "driver/nvrtc/cug-ptx-effects-private.h"
#include "driver/signature/cug-attempt-private.h"
#include "driver/signature/cug-entity-private.h"
#include "driver/signature/cug-source-text-private.h"

/* Counts up when the same source and headers would give another binary. */
#define REVISION "3"

typedef enum
{
  FALLBACK_NONE,
  FALLBACK_PLAIN_HEADERS, /* the C library's headers have only their commonest macros */
  FALLBACK_DEVICE_CUB,    /* <cub/cub.cuh> has only its parts for device code */
} Fallback;

typedef struct
{
  const CugNvrtc *nvrtc;
  char *file_name; /* NVRTC looks for a quoted #include beside it */
  GString *text;
  GPtrArray *options;
  GPtrArray *includes;
  GPtrArray *header_names;
  GPtrArray *header_texts;
  Fallback fallback;
  CugNvrtcProgram program; /* of the latest pass */
} Job;

static void
clear_job (Job *job)
{
  if (job->program != NULL)
    job->nvrtc->DestroyProgram (&job->program);
  if (job->text != NULL)
    g_string_free (job->text, TRUE);

  g_free (job->file_name);
  g_clear_pointer (&job->options, g_ptr_array_unref);
  g_clear_pointer (&job->includes, g_ptr_array_unref);
  g_clear_pointer (&job->header_names, g_ptr_array_unref);
  g_clear_pointer (&job->header_texts, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Job, clear_job)

static void
add_header (Job *job, const char *name, const char *text)
{
  if (g_ptr_array_find_with_equal_func (job->header_names, name, g_str_equal, NULL))
    return;

  g_ptr_array_add (job->header_names, g_strdup (name));
  g_ptr_array_add (job->header_texts, g_strdup (text));
}

/* A stand-in gives way to a header of the user's among @files, unless @files is NULL. */
static void
add_stand_ins (Job *job, const CugStandIn *stand_ins, const CugUserFiles *files)
{
  g_autoptr (GHashTable) headers = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  GHashTableIter iter;
  gpointer name, text;

  cug_stand_ins_add_to (stand_ins, headers);
  g_hash_table_iter_init (&iter, headers);
  while (g_hash_table_iter_next (&iter, &name, &text))
    if (files == NULL || !cug_user_files_have_own (files, name))
      add_header (job, name, text);
}

static void
add_headers (Job *job, const CugAttempt *attempt)
{
  job->header_names = g_ptr_array_new_with_free_func (g_free);
  job->header_texts = g_ptr_array_new_with_free_func (g_free);

  add_header (job, CUG_DEFINES_HEADER, attempt->preamble);
  for (guint i = 0; i < cug_nvrtc_headers.count; i++)
    add_header (job, cug_nvrtc_headers.names[i], cug_nvrtc_headers.texts[i]);

  /* NVRTC takes time for each header that it is given. */
  if (strstr (attempt->files->text->str, "include") == NULL &&
      strstr (attempt->preamble, "include") == NULL)
    return;

  if (job->fallback == FALLBACK_DEVICE_CUB)
    add_stand_ins (job, cug_nvrtc_cub_stand_ins, NULL);
  add_stand_ins (job, cug_nvrtc_libc_stand_ins, NULL);
  add_stand_ins (job, cug_nvrtc_standard_stand_ins, attempt->files);
  add_stand_ins (job, cug_library_stand_ins, attempt->files);
}

/* NVRTC takes a byte-order mark for a token, so it is given a copy of such a file without one. It
 * knows a header only by its spelling, and the copy needs its path to find its own neighbours. */
static void
add_unmarked_header (gpointer spelling, gpointer path, gpointer data)
{
  Job *job = data;
  g_autofree char *text = NULL;
  g_autofree char *forward =
      g_strdup_printf (strchr (path, '"') ? "#include <%s>\n" : "#include \"%s\"\n", (char *) path);

  if (!g_file_get_contents (path, &text, NULL, NULL) ||
      !g_str_has_prefix (text, CUG_BYTE_ORDER_MARK))
    return;

  add_header (job, path, text + strlen (CUG_BYTE_ORDER_MARK));
  add_header (job, spelling, forward);
}

static void
add_include_path (Job *job, const char *path, const char *folder)
{
  g_autofree char *absolute = g_canonicalize_filename (path, folder);

  g_ptr_array_add (job->options, g_strconcat ("--include-path=", absolute, NULL));
}

/* Machine code loads on any driver that knows the GPU, PTX only on one as new as the compiler. */
static gboolean
add_architecture (Job *job, const CugCompileRequest *request, GError **error)
{
  int wanted = request->architecture;
  int known = cug_nvrtc_find_architecture (job->nvrtc, wanted);

  for (char **flag = request->options->flags; *flag != NULL; flag++)
    if (g_str_has_prefix (*flag, "-arch") || g_str_has_prefix (*flag, "--gpu-architecture"))
      return TRUE;

  if (known == 0)
    return cug_fail (error, NOT_SUPPORTED,
                     "NVRTC %d.%d does not compile for compute capability %d.%d: name an older "
                     "one in CUG_NVRTC",
                     job->nvrtc->major, job->nvrtc->minor, wanted / 10, wanted % 10);

  g_ptr_array_add (job->options,
                   g_strdup_printf ("-arch=%s_%d", known == wanted ? "sm" : "compute", known));
  return TRUE;
}

static gboolean
add_options (Job *job, const CugCompileRequest *request, GError **error)
{
  const CugProgramOptions *options = request->options;

  job->options = g_ptr_array_new_with_free_func (g_free);
  g_ptr_array_add (job->options, cug_source_text_format_standard (options));
  g_ptr_array_add (job->options, g_strdup ("--device-as-default-execution-space"));
  if (options->fast_math)
    g_ptr_array_add (job->options, g_strdup ("--use_fast_math"));
  if (options->line_info)
    g_ptr_array_add (job->options, g_strdup ("--generate-line-info"));
  if (options->relocatable)
    g_ptr_array_add (job->options, g_strdup ("--relocatable-device-code=true"));

  for (char **path = options->include_paths; *path != NULL; path++)
    add_include_path (job, *path, NULL);
  for (char **flag = options->flags; *flag != NULL; flag++)
    g_ptr_array_add (job->options, g_strdup (*flag));

  for (char **folder = job->nvrtc->include_folders; *folder != NULL; folder++)
    add_include_path (job, *folder, NULL);

  return add_architecture (job, request, error);
}

static int
run_pass (Job *job, char **expressions, const char *extra_option)
{
  const CugNvrtc *nvrtc = job->nvrtc;
  g_autoptr (GPtrArray) options = g_ptr_array_new ();
  int result;

  g_ptr_array_extend (options, job->options, NULL, NULL);
  if (extra_option != NULL)
    g_ptr_array_add (options, (gpointer) extra_option);

  if (job->program != NULL)
    nvrtc->DestroyProgram (&job->program);
  job->program = NULL;

  result = nvrtc->CreateProgram (&job->program, job->text->str, job->file_name,
                                 job->header_names->len, (const char **) job->header_texts->pdata,
                                 (const char **) job->header_names->pdata);
  for (; *expressions != NULL && result == CUG_NVRTC_SUCCESS; expressions++)
    result = nvrtc->AddNameExpression (job->program, *expressions);

  return result == CUG_NVRTC_SUCCESS
             ? nvrtc->CompileProgram (job->program, options->len, (const char **) options->pdata)
             : result;
}

/* One of the results of the latest pass, followed by a NUL. It is empty if there is none. */
static GString *
fetch_pass_output (const Job *job,
                   int (*get_size) (CugNvrtcProgram, size_t *),
                   int (*get) (CugNvrtcProgram, char *))
{
  GString *data = g_string_new (NULL);
  size_t size = 0;

  if (get_size (job->program, &size) == CUG_NVRTC_SUCCESS && size > 0 &&
      get (job->program, g_string_set_size (data, size)->str) != CUG_NVRTC_SUCCESS)
    g_string_truncate (data, 0);

  return data;
}

static void
list_entities (const CugPtx *ptx, GPtrArray *entities)
{
  for (guint i = 0; i < ptx->functions->len; i++)
    {
      const CugPtxFunction *function = ptx->functions->pdata[i];

      if (function->is_kernel && !function->is_external)
        cug_entities_add (entities, function->name, TRUE);
    }

  for (guint i = 0; i < ptx->variables->len; i++)
    {
      const CugPtxVariable *variable = &g_array_index (ptx->variables, CugPtxVariable, i);

      if (!variable->is_external)
        cug_entities_add (entities, variable->name, FALSE);
    }
}

/* A GPU's binary keeps constants among its writable data, so only what is shown to be constant is
 * left out. A const struct is not shown by its type, since it may have a mutable member. */
static gboolean
is_mutable_variable (const CugPtx *ptx, GPtrArray *entities, const char *symbol)
{
  static const char literals[] = "^(\\$str|__unnamed_\\d|__const_\\$|__cudart_|_ZT[VTCIS])";
  const CugEntity *entity = cug_entities_find (entities, symbol);
  const CugParameter *type;

  if (entity == NULL)
    return !g_regex_match_simple (literals, symbol, G_REGEX_RAW, 0) &&
           cug_ptx_uses_variable (ptx, symbol);
  if (entity->signature == NULL)
    return TRUE;

  type = &g_array_index (entity->signature, CugParameter, 0);
  if (!type->is_const)
    return TRUE;

  return type->target_kind == CUG_PARAMETER_KIND_STRUCT && cug_ptx_may_write_variable (ptx, symbol);
}

static void
describe_contents (const CugPtx *ptx, GPtrArray *entities, CugBinary *binary)
{
  for (guint i = 0; i < entities->len; i++)
    {
      CugEntity *entity = entities->pdata[i];

      if (entity->is_kernel)
        entity->traits = cug_ptx_get_traits (ptx, entity->symbol);
    }

  for (guint i = 0; i < ptx->variables->len && !binary->has_mutable_globals; i++)
    binary->has_mutable_globals =
        is_mutable_variable (ptx, entities, g_array_index (ptx->variables, CugPtxVariable, i).name);

  cug_entities_export (entities, binary);
}

static gboolean
name_instances (const Job *job, GPtrArray *entities, char **instances, GError **error)
{
  for (; *instances != NULL; instances++)
    {
      const char *symbol = NULL;

      if (job->nvrtc->GetLoweredName (job->program, *instances, &symbol) != CUG_NVRTC_SUCCESS ||
          !cug_entities_name_instance (entities, symbol, *instances))
        return cug_fail (error, COMPILE,
                         "%s is not a __global__ function: name only kernels with add_instance()",
                         *instances);
    }

  return TRUE;
}

/* In a symbol, a template's argument of type unsigned long long is `Ly`, its digits and `E`. */
static GArray *
decode_report (const char *symbol)
{
  g_autoptr (GArray) words = g_array_new (TRUE, FALSE, sizeof (guint64));

  for (const char *at = strstr (symbol, "Ly"); at != NULL; at = strstr (at + 2, "Ly"))
    {
      guint64 word = g_ascii_strtoull (at + 2, NULL, 10);

      g_array_append_val (words, word);
    }

  return cug_parameters_decode ((guint64 *) words->data);
}

/* Learns the signatures of those entities that have an address. */
static gboolean
probe_signatures (CugEntity *const *entities, guint n_entities, gpointer data)
{
  Job *job = data;
  g_auto (GStrv) expressions = g_new0 (char *, n_entities + 1);
  guint count = 0;
  int result;

  for (guint i = 0; i < n_entities; i++)
    if (entities[i]->address != NULL)
      expressions[count++] = g_strdup_printf ("__cug_report<__cug::Signature<decltype (%s)>::type>",
                                              entities[i]->address);

  if (count == 0)
    return TRUE;

  result = run_pass (job, expressions, "--fdevice-syntax-only");
  if (result == CUG_NVRTC_INVALID_OPTION)
    result = run_pass (job, expressions, NULL);

  count = 0;
  for (guint i = 0; i < n_entities && result == CUG_NVRTC_SUCCESS; i++)
    {
      const char *symbol;

      if (entities[i]->address == NULL)
        continue;

      result = job->nvrtc->GetLoweredName (job->program, expressions[count++], &symbol);
      if (result == CUG_NVRTC_SUCCESS && entities[i]->signature == NULL)
        entities[i]->signature = decode_report (symbol);
    }

  return result == CUG_NVRTC_SUCCESS;
}

static CugBinary *
compile_job (Job *job, const CugCompileRequest *request, GError **error)
{
  const CugNvrtc *nvrtc = job->nvrtc;
  int result = run_pass (job, request->options->instances, NULL);
  g_autoptr (GString) output =
      fetch_pass_output (job, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog);
  g_autofree char *log = cug_source_text_clean_log (output->str, -1);
  g_autoptr (GString) ptx = NULL;
  g_autoptr (GString) cubin = NULL;
  g_autoptr (CugPtx) module = NULL;
  g_autoptr (GPtrArray) entities = cug_entities_new ();
  CugBinary *binary;

  if (result != CUG_NVRTC_SUCCESS)
    return cug_fail_null (error, COMPILE, "%s",
                          *log != '\0' ? log : nvrtc->GetErrorString (result));

  ptx = fetch_pass_output (job, nvrtc->GetPTXSize, nvrtc->GetPTX);
  cubin = fetch_pass_output (job, nvrtc->GetCUBINSize, nvrtc->GetCUBIN);
  if (*ptx->str == '\0')
    return cug_fail_null (error, COMPILE,
                          "With these flags, NVRTC makes no code that can be loaded: remove the "
                          "flags that change its kind of output");

  module = cug_ptx_new (ptx->str);
  list_entities (module, entities);
  if (!name_instances (job, entities, request->options->instances, error))
    return NULL;

  g_string_assign (output, log);
  if (!probe_signatures ((CugEntity **) entities->pdata, entities->len, job))
    cug_entities_repair (entities, request->source, probe_signatures, job, output,
                         "its type is unknown");

  if (request->wants_ptx)
    g_string_truncate (cubin, 0);

  binary = cug_binary_new ();
  binary->image =
      g_string_free_to_bytes (cubin->len > 0 ? g_steal_pointer (&cubin) : g_steal_pointer (&ptx));
  binary->log = g_strchug (g_strdup (output->str));
  describe_contents (module, entities, binary);
  for (guint i = 0; i < job->includes->len; i++)
    g_ptr_array_add (binary->includes, g_strdup (job->includes->pdata[i]));
  return binary;
}

static CugBinary *
compile_attempt (const CugAttempt *attempt, gpointer fallback, GError **error)
{
  const CugCompileRequest *request = attempt->request;
  g_autofree char *folder = NULL;
  g_auto (Job) job = { .fallback = GPOINTER_TO_INT (fallback) };

  job.nvrtc = cug_nvrtc_get (error);
  if (job.nvrtc == NULL || !add_options (&job, request, error))
    return NULL;
  if (job.fallback == FALLBACK_PLAIN_HEADERS)
    g_ptr_array_add (job.options, g_strdup ("-D__CUG_PLAIN_HEADERS"));

  /* Source that is in no folder must not find headers in the current one. */
  folder = g_canonicalize_filename (request->directory ? request->directory : "/dev/null", NULL);
  job.file_name = g_build_filename (folder, "cug-program.cu", NULL);
  job.text = cug_source_text_assemble (request, "cug-nvrtc-prelude.cuh");
  job.includes = g_ptr_array_ref (attempt->files->includes);
  add_headers (&job, attempt);
  g_hash_table_foreach (attempt->files->spellings, add_unmarked_header, &job);
  return compile_job (&job, request, error);
}

/* Source that was written for NVRTC may make up for what a standard header lacks there. */
static gboolean
may_define_standard_names (const CugUserFiles *files)
{
  return cug_user_files_mention (
      files,
      "\\bnamespace\\s+std\\s*\\{|\\b(M_\\w+|FP_\\w+|HUGE_\\w+|[A-Z_]+_(MIN|MAX|DIG|EXP))\\s*=[^=]|"
      "\\btypedef\\b[\\w\\s]+\\b(u_?(int|short|long)|\\w+_t)\\s*;");
}

static CugBinary *
compile_with_fallbacks (const CugCompileRequest *request, GError **error)
{
  g_autofree char *name = g_utf8_make_valid (cug_source_text_get_name (request), -1);
  g_autoptr (CugUserFiles) files = NULL;
  g_autoptr (GError) failure = NULL;
  CugBinary *binary;

  if (!cug_source_text_check (request, error) || cug_nvrtc_get (error) == NULL)
    return NULL;

  files = cug_user_files_new (request);
  binary = cug_attempt_until_compiled (request, files, compile_attempt, NULL, &failure);
  if (binary == NULL && cug_user_files_mention (files, "cub/cub\\.cuh"))
    {
      g_clear_error (&failure);
      binary = cug_attempt_until_compiled (request, files, compile_attempt,
                                           GINT_TO_POINTER (FALLBACK_DEVICE_CUB), &failure);
    }
  if (binary == NULL && may_define_standard_names (files))
    binary = cug_attempt_until_compiled (request, files, compile_attempt,
                                         GINT_TO_POINTER (FALLBACK_PLAIN_HEADERS), NULL);
  if (binary == NULL)
    g_propagate_prefixed_error (error, g_steal_pointer (&failure), "Cannot compile %s:\n", name);

  return binary;
}

static CugBinary *
compile_unless_exiting (const CugCompileRequest *request, GError **error)
{
  CugBinary *binary;

  if (!cug_nvrtc_enter (error))
    return NULL;

  binary = compile_with_fallbacks (request, error);
  cug_nvrtc_leave ();
  return binary;
}

static char *
describe_nvrtc (GError **error)
{
  const CugNvrtc *nvrtc = cug_nvrtc_get (error);
  g_autofree char *path = NULL;

  if (nvrtc == NULL)
    return NULL;

  path = g_filename_display_name (nvrtc->path);
  return g_strdup_printf ("NVRTC %d.%d, %s%s", nvrtc->major, nvrtc->minor, path,
                          *nvrtc->include_folders == NULL ? " (without the toolkit's headers)"
                                                          : "");
}

static char *
identify_nvrtc (void)
{
  g_autofree char *files = cug_nvrtc_identify ();

  return files != NULL
             ? g_strconcat ("nvrtc " REVISION " ", cug_nvrtc_headers.digest, "\n", files, NULL)
             : NULL;
}

const CugCompiler cug_nvrtc_compiler = {
  .describe = describe_nvrtc,
  .identify = identify_nvrtc,
  .compile = compile_unless_exiting,
  .link = cug_nvrtc_link,
  .check_image = cug_nvrtc_check_image,
};
