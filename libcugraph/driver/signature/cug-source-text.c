/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/signature/cug-source-text-private.h"

#include <glib/gstdio.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static gboolean
option_matches (const char *pattern, const char *text)
{
  return g_regex_match_simple (pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* An instance is pasted into generated code, which it must not be able to end or continue. */
static gboolean
is_instance (const char *text)
{
  int depth = 0;

  for (const char *c = text; *c != '\0' && depth >= 0; c++)
    depth += (*c == '(') - (*c == ')');

  return depth == 0 && !option_matches ("/[/*]|<%|%>|%:", text) &&
         option_matches (
             "^ *[\\w:\\x80-\\xff]+ *(<[-+*/%&|^~!=<>()\\[\\]:,.' \\w\\x80-\\xff]*> *)?$", text);
}

static gboolean
refuse_option (const char *text, const char *expected, GError **error)
{
  g_autofree char *escaped = g_strescape (text, NULL);

  return cug_fail (error, INVALID_ARGUMENT, "“%s” is not %s", escaped, expected);
}

static gboolean
check_options (const CugProgramOptions *options, GError **error)
{
  for (char **define = options->defines; *define != NULL; define++)
    if (!option_matches ("^[A-Za-z_]\\w*(\\([\\w, .]*\\))?(=[^\\r\\n]*)?$", *define) ||
        option_matches ("\\\\\\s*$", *define))
      return refuse_option (*define, "a define: write NAME or NAME=VALUE, on one line", error);

  for (char **instance = options->instances; *instance != NULL; instance++)
    if (!is_instance (*instance))
      return refuse_option (*instance, "an instance of a template, such as scale<float>", error);

  if (options->standard != NULL && !option_matches ("^c\\+\\+(1[147]|2\\d)$", options->standard))
    return refuse_option (options->standard, "a language standard from c++11 on, such as c++17",
                          error);

  return TRUE;
}

/* Source starts with a byte order mark or with ASCII, so its first four bytes tell. */
static const char *
guess_wide_encoding (const guchar *text, gsize size)
{
  gboolean has_mark;

  if (size < 4)
    return NULL;

  has_mark = (text[0] == 0xff && text[1] == 0xfe) || (text[0] == 0xfe && text[1] == 0xff);
  if ((text[0] == 0 && text[1] == 0 && text[3] != 0) ||
      (text[0] != 0 && text[2] == 0 && text[3] == 0))
    return "UTF-32";
  if (has_mark || ((text[0] == 0) != (text[1] == 0) && (text[0] == 0) == (text[2] == 0) &&
                   (text[1] == 0) == (text[3] == 0)))
    return "UTF-16";

  return NULL;
}

gboolean
cug_source_text_check_encoding (GBytes *source, const char *name, GError **error)
{
  gsize size;
  const char *text = g_bytes_get_data (source, &size);
  const char *encoding = guess_wide_encoding ((const guchar *) text, size);
  const char *nul = size > 0 ? memchr (text, '\0', size) : NULL;
  g_autofree char *valid_name = g_utf8_make_valid (name, -1);
  guint line = 1;

  if (encoding != NULL)
    return cug_fail (error, COMPILE,
                     "%s is in %s, which the compiler cannot read: save it as UTF-8", valid_name,
                     encoding);
  if (nul == NULL)
    return TRUE;

  for (const char *c = text; c < nul; c++)
    line += *c == '\n';

  return cug_fail (error, COMPILE,
                   "%s:%u: the source holds a NUL byte: it must be text, such as UTF-8", valid_name,
                   line);
}

gboolean
cug_source_text_check (const CugCompileRequest *request, GError **error)
{
  return cug_source_text_check_encoding (request->source, cug_source_text_get_name (request),
                                         error) &&
         check_options (request->options, error);
}

char *
cug_source_text_format_defines (const CugProgramOptions *options)
{
  GString *text = g_string_new ("#line 1 \"<defines>\"\n");

  for (char **define = options->defines; *define != NULL; define++)
    {
      g_auto (GStrv) parts = g_strsplit (*define, "=", 2);

      g_string_append_printf (text, "#define %s %s\n", parts[0], parts[1] != NULL ? parts[1] : "1");
    }

  /* The prelude comes first, so that no define can break it, and has made assert() by now. */
  g_string_append (text, "#ifdef NDEBUG\n#undef assert\n#define assert(...) ((void) 0)\n#endif\n");
  return g_string_free (text, FALSE);
}

const char *
cug_source_text_get_name (const CugCompileRequest *request)
{
  return request->name != NULL && *request->name != '\0' ? request->name : "program.cu";
}

void
cug_source_text_append (GString *text, const char *name, const char *source, gsize size)
{
  g_autofree char *valid_name = g_utf8_make_valid (name, -1);
  gsize start = size >= 3 && memcmp (source, CUG_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;

  g_string_append (text, "#line 1 \"");
  for (const char *c = valid_name; *c != '\0'; c++)
    {
      if (strchr ("\"\\?", *c) != NULL)
        g_string_append_c (text, '\\');
      g_string_append_c (text, g_ascii_iscntrl (*c) ? ' ' : *c);
    }
  g_string_append (text, "\"\n");

  /* NVRTC takes the byte 0xFF for the end of the file. */
  for (gsize i = start; i < size; i++)
    if (source[i] != '\r')
      g_string_append_c (text, (guchar) source[i] != 0xff ? source[i] : '?');
    else if (i + 1 == size || source[i + 1] != '\n')
      g_string_append_c (text, '\n');

  /* The second newline ends a last line that ends in a backslash. */
  g_string_append (text, "\n\n");
}

GString *
cug_source_text_assemble (const CugCompileRequest *request, const char *prelude)
{
  GString *text = g_string_new (NULL);

  g_string_printf (text, "#include <%s>\n#include <%s>\n", prelude, CUG_DEFINES_HEADER);
  cug_source_text_append (text, cug_source_text_get_name (request),
                          g_bytes_get_data (request->source, NULL),
                          g_bytes_get_size (request->source));
  return text;
}

char *
cug_source_text_format_standard (const CugProgramOptions *options)
{
  return g_strconcat ("-std=", options->standard != NULL ? options->standard : "c++17", NULL);
}

char *
cug_source_text_clean_log (const char *log, gssize length)
{
  return g_strchomp (g_utf8_make_valid (log != NULL ? log : "", length));
}

char *
cug_source_text_find_first_error (const char *log)
{
  const char *word = strstr (log, "error");
  const char *start = word != NULL ? word : log;

  while (start > log && start[-1] != '\n')
    start--;

  return g_strndup (start, strcspn (start, "\n"));
}

GBytes *
cug_read_header (const char *path)
{
  char *text;
  gsize size;

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR) ||
      !g_file_get_contents (path, &text, &size, NULL))
    return NULL;

  return g_bytes_new_take (text, size);
}

char *
cug_identify_file (const char *path)
{
  g_autofree char *real_path = realpath (path, NULL);
  GStatBuf status;

  if (real_path == NULL || g_stat (real_path, &status) != 0)
    return NULL;

  return g_strdup_printf ("%s %jd %jd.%09ld", real_path, (intmax_t) status.st_size,
                          (intmax_t) status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}
