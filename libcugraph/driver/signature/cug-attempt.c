/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What nvcc gives for free is added only after a failure that names it. So it costs other programs
 * no time, and cannot clash with a name that they define themselves. */

#include "driver/signature/cug-attempt-private.h"

#include "driver/signature/cug-host-code-private.h"
#include "driver/signature/cug-includes-private.h"
#include "driver/signature/cug-mirror-private.h"
#include "driver/signature/cug-source-text-private.h"

/* Both compilers quote a name that they complain of, on a line that has the word "error". */
#define ERROR_ABOUT(names) "error.*[\"'](" names ")[\"']"
#define USE_OF_STD(names) "\\bstd *:: *(" names ")\\b"
#define ERROR_ABOUT_STD "error.*(\\bstd\\b|followed by \"::\")"

typedef struct
{
  const char *failure; /* matches the compiler's log */
  const char *source;  /* matches the user's files */
  const char *text;    /* goes before the source */
} Remedy;

/* clang-format off */

/* The source has spelt a type in the other way than the prelude. From here on its name stands for
 * a new one, so the headers that would define it again are read first. Clang names the type only
 * in the line that it quotes. */
#define OWN_TYPE(name, on_cpu, on_gpu) \
  { "error.*(conflicting|redefinition|redeclaration).*\\b" name "\\b|" \
    "previous definition is here\\n.*typedef.* " name ";", "", \
    "#ifdef __CUG_CPU__\n#include <stdint.h>\n#include <stddef.h>\n#include <sys/types.h>\n" \
    "typedef " on_cpu " __cug_own_" name ";\n#else\n" \
    "#include <stdlib.h>\n#if __cplusplus >= 201703L && __has_include(<cuda/std/cstdint>)\n#include <cuda/std/cstdint>\n#endif\n" \
    "typedef " on_gpu " __cug_own_" name ";\n#endif\n" \
    "#define " name " __cug_own_" name "\n" }

/* The headers come first, since they need the library's own meaning of each type. */
static const Remedy remedies[] = {
  { "more than one instance of overloaded function|" ERROR_ABOUT ("fpclassify|isnormal|isunordered|is(less|greater)\\w*"),
    "", "#define __CUG_WANTS_GLOBAL_MATH\n#include <math.h>\n" },
  { ERROR_ABOUT ("INFINITY|NAN|HUGE_VALF?|MAXFLOAT|M_[A-Z0-9_]+f?|FP_[A-Z0-9]+"), "", "#include <math.h>\n" },
  { ERROR_ABOUT ("(CHAR_BIT|[SU]?CHAR|U?SHRT|U?INT|U?L?LONG)(_M(IN|AX))?"), "", "#include <limits.h>\n" },
  { ERROR_ABOUT ("(FLT|DBL)_[A-Z0-9_]+"), "", "#include <float.h>\n" },
  { ERROR_ABOUT ("U?INT\\w+_(MIN|MAX|C)|SIZE_MAX|u?int(_least\\d+|_fast\\d+|max)_t"), "", "#include <stdint.h>\n" },
  { ERROR_ABOUT ("uint|ushort|ulong|u_(char|short|int|long|int\\d+_t)|ssize_t"), "", "#include <sys/types.h>\n" },
  { ERROR_ABOUT ("RAND_MAX|EXIT_(SUCCESS|FAILURE)"), "", "#include <stdlib.h>\n" },
  { ERROR_ABOUT ("CLOCKS_PER_SEC|time_t"), "", "#include <time.h>\n" },
  { "error.*operator new", "", "#include <new>\n" },
  { "error.*initializer_list", "", "#include <initializer_list>\n" },
  { "error", "\\boffsetof\\b", "#include <stddef.h>\n" },
  { ERROR_ABOUT_STD, "\\bstd\\b", "#include <cmath>\n#include <cstddef>\n#include <cstdint>\n#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n" },
  { "error", USE_OF_STD ("numeric_limits"), "#include <limits>\n" },
  { "error", USE_OF_STD ("min|max|clamp"), "#include <algorithm>\n" },
  { "error", USE_OF_STD ("move|forward|swap|pair|make_pair|declval|initializer_list|\\w+_sequence"), "#include <utility>\n" },
  { "error", USE_OF_STD ("is_\\w+|(enable_if|conditional|decay|remove_\\w+|make_\\w*signed|common_type)(_t)?|\\w+_constant|(true|false)_type"),
    "#include <type_traits>\n" },
  { ERROR_ABOUT ("__\\w+|tex\\w+|surf\\w+|cuda\\w+|r?normf?|erfcxf?|cyl_bessel_\\w+|\\w+4_(16|32)a") "|error.*f' .*'std'", "",
    "#ifdef __CUG_CPU__\n#include <cug-cpu-rare.cuh>\n#endif\n" },
  { "error.*\"register\"", "", "#define register\n" },
  OWN_TYPE ("ulong", "unsigned long long", "unsigned long long"),
  OWN_TYPE ("int8_t", "char", "char"),
  OWN_TYPE ("int64_t", "long long", "long"),
  OWN_TYPE ("uint64_t", "unsigned long long", "unsigned long"),
  OWN_TYPE ("intptr_t", "long long", "long"),
  OWN_TYPE ("uintptr_t", "unsigned long long", "unsigned long"),
  OWN_TYPE ("ptrdiff_t", "long long", "long long"),
};

/* clang-format on */

static void
append_lines (GString *text, char **lines)
{
  for (; *lines != NULL; lines++)
    g_string_append_printf (text, "\n%s", *lines);
}

CugUserFiles *
cug_user_files_new (const CugCompileRequest *request)
{
  CugUserFiles *self = g_new (CugUserFiles, 1);

  self->spellings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->unreported = g_ptr_array_new_with_free_func (g_free);
  self->includes = cug_list_includes (request, self->spellings, self->unreported);
  self->text = g_string_new_len (g_bytes_get_data (request->source, NULL),
                                 (gssize) g_bytes_get_size (request->source));
  append_lines (self->text, request->options->defines);
  append_lines (self->text, request->options->flags);
  append_lines (self->text, request->options->instances);

  for (guint i = 0; i < self->includes->len; i++)
    {
      g_autofree char *text = NULL;

      if (g_file_get_contents (self->includes->pdata[i], &text, NULL, NULL))
        g_string_append_printf (self->text, "\n%s", text);
    }

  return self;
}

void
cug_user_files_free (CugUserFiles *self)
{
  g_string_free (self->text, TRUE);
  g_ptr_array_unref (self->includes);
  g_ptr_array_unref (self->unreported);
  g_hash_table_unref (self->spellings);
  g_free (self);
}

gboolean
cug_user_files_mention (const CugUserFiles *self, const char *pattern)
{
  return cug_text_matches (pattern, self->text->str);
}

gboolean
cug_user_files_have_own (const CugUserFiles *self, const char *name)
{
  const char *path = g_hash_table_lookup (self->spellings, name);
  g_autofree char *landmark = NULL;

  if (path == NULL || !g_str_has_suffix (path, name))
    return path != NULL;

  landmark =
      g_strdup_printf ("%.*scuda_runtime_api.h", (int) (strlen (path) - strlen (name)), path);
  return !g_file_test (landmark, G_FILE_TEST_EXISTS);
}

static char *
format_preamble (const CugProgramOptions *options, const gboolean *is_applied)
{
  g_autofree char *defines = cug_source_text_format_defines (options);
  GString *text = g_string_new (NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (remedies); i++)
    if (is_applied[i])
      g_string_append (text, remedies[i].text);

  return g_string_free (g_string_append (text, defines), FALSE);
}

/* Marks the remedies that @log calls for, and returns whether any of them is new. */
static gboolean
choose_remedies (const CugUserFiles *files, const char *log, gboolean *is_applied)
{
  gboolean has_found = FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (remedies); i++)
    if (!is_applied[i] && cug_text_matches (remedies[i].failure, log) &&
        cug_user_files_mention (files, remedies[i].source))
      {
        is_applied[i] = TRUE;
        has_found = TRUE;
      }

  return has_found;
}

static CugBinary *
attempt_with_remedies (const CugCompileRequest *request,
                       const CugUserFiles *files,
                       CugAttemptFunc compile,
                       gpointer data,
                       GError **error)
{
  gboolean is_applied[G_N_ELEMENTS (remedies)] = { FALSE };

  for (;;)
    {
      g_autofree char *preamble = format_preamble (request->options, is_applied);
      CugAttempt attempt = { .request = request, .files = files, .preamble = preamble };
      g_autoptr (GError) failure = NULL;
      CugBinary *binary = compile (&attempt, data, &failure);

      if (binary != NULL)
        return binary;

      g_assert (failure != NULL);
      if (failure->code != CUG_CUDA_ERROR_COMPILE ||
          !choose_remedies (files, failure->message, is_applied))
        {
          g_propagate_error (error, g_steal_pointer (&failure));
          return NULL;
        }
    }
}

/* The user's headers and then the source, as GBytes. */
static GPtrArray *
read_texts (const CugCompileRequest *request, const CugUserFiles *files, GError **error)
{
  g_autoptr (GPtrArray) texts = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  for (guint i = 0; i < files->includes->len; i++)
    {
      GBytes *text = cug_read_header (files->includes->pdata[i]);

      g_ptr_array_add (texts, text != NULL ? text : g_bytes_new (NULL, 0));
      if (text != NULL && !cug_source_text_check_encoding (text, files->includes->pdata[i], error))
        return NULL;
    }

  g_ptr_array_add (texts, g_bytes_ref (request->source));
  return g_steal_pointer (&texts);
}

/* Says where the host code starts: in the source, or else in the header that @log blames. */
static char *
locate_host_code (const CugCompileRequest *request,
                  const CugUserFiles *files,
                  const CugHostCode *code,
                  const char *log)
{
  for (guint i = code->starts->len; i-- > 0;)
    {
      const CugHostCodeStart *start = &g_array_index (code->starts, CugHostCodeStart, i);
      gboolean is_source = i == files->includes->len;
      g_autofree char *name = g_utf8_make_valid (
          is_source ? cug_source_text_get_name (request) : files->includes->pdata[i], -1);
      g_autofree char *base_name = g_path_get_basename (name);

      if (start->line != 0 && (is_source || strstr (log, base_name) != NULL))
        return g_strdup_printf ("%s:%u: “%s”", name, start->line, start->excerpt);
    }

  return NULL;
}

static CugBinary *
attempt_without_host_code (const CugCompileRequest *request,
                           const CugUserFiles *files,
                           const CugHostCode *code,
                           CugAttemptFunc compile,
                           gpointer data,
                           GError **error)
{
  CugCompileRequest reduced = *request;
  g_autoptr (CugMirror) mirror = NULL;
  g_autoptr (CugUserFiles) copies = NULL;
  CugBinary *binary;

  reduced.source = code->remainders->pdata[files->includes->len];
  if (files->includes->len == 0)
    return attempt_with_remedies (&reduced, files, compile, data, error);

  mirror = cug_mirror_new (&reduced, files->includes, code->remainders, NULL, error);
  if (mirror == NULL)
    return NULL;

  copies = cug_user_files_new (&mirror->request);
  binary = attempt_with_remedies (&mirror->request, copies, compile, data, error);
  if (binary != NULL)
    {
      g_ptr_array_unref (binary->includes);
      binary->includes = g_ptr_array_ref (files->includes);
    }

  return binary;
}

/* @failure is what the compiler said of the files as they are. */
static CugBinary *
attempt_after_failure (const CugCompileRequest *request,
                       const CugUserFiles *files,
                       const GError *failure,
                       CugAttemptFunc compile,
                       gpointer data,
                       GError **error)
{
  g_autoptr (GPtrArray) texts = read_texts (request, files, error);
  g_autoptr (CugHostCode) code = NULL;
  g_autoptr (GError) later_failure = NULL;
  g_autofree char *place = NULL;
  g_autofree char *old_log = NULL;
  g_autofree char *first_error = NULL;
  CugBinary *binary;

  if (texts == NULL)
    return NULL;

  code = cug_host_code_find (texts);
  if (code != NULL)
    place = locate_host_code (request, files, code, failure->message);
  if (place == NULL)
    return cug_fail_null (error, COMPILE, "%s", failure->message);

  binary = attempt_without_host_code (request, files, code, compile, data, &later_failure);
  if (binary != NULL)
    {
      old_log = binary->log;
      binary->log = g_strchug (
          g_strdup_printf ("%s\nwarning: host code was left out, from %s on", old_log, place));
      return binary;
    }

  g_assert (later_failure != NULL);
  first_error = cug_source_text_find_first_error (later_failure->message);
  return cug_fail_null (error, COMPILE,
                        "%s is host code, and a program takes only device code. Move the kernels "
                        "to a file of their own, or put the host code and its headers between "
                        "“#ifndef __CUDACC_RTC__” and “#endif”. With the host code left out, the "
                        "compiler stopped at:\n%s",
                        place, first_error);
}

CugBinary *
cug_attempt_until_compiled (const CugCompileRequest *request,
                            const CugUserFiles *files,
                            CugAttemptFunc compile,
                            gpointer data,
                            GError **error)
{
  g_autoptr (GError) failure = NULL;
  CugBinary *binary = attempt_with_remedies (request, files, compile, data, &failure);

  if (binary != NULL)
    return binary;

  g_assert (failure != NULL);
  if (failure->code == CUG_CUDA_ERROR_COMPILE)
    return attempt_after_failure (request, files, failure, compile, data, error);

  g_propagate_error (error, g_steal_pointer (&failure));
  return NULL;
}
