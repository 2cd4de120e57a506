/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds host code without a compiler. The file is cut into its outermost declarations. One is host
 * code if it is not marked for the device, and either does what only a host can do or uses another
 * that is host code. So nothing that a kernel could have used is taken away. */

#include "driver/signature/cug-host-code-private.h"

#include <string.h>

#include "driver/signature/cug-source-text-private.h"

#define MAX_EXCERPT 60

/* clang-format off */
static const char host_only[] =
  "<<\\s*<|\\bmain\\s*\\("
  "|\\b(cuda(?!GraphSetConditional|GridDependency|TriggerProgrammatic)|cu(?!C|Dadd)|cublas|cufft|cudnn|cusparse|curand|nvtx|nccl|gl|glut)[A-Z]\\w*\\s*\\("
  "|\\b(cudaDeviceProp|cublas\\w+_t|cufftHandle|FILE|std(err|out)|timeval|timespec)\\b"
  "|\\b(std\\s*::\\s*(vector|string|[io]?f?stream|\\w*stringstream|chrono|map|unordered_\\w+|set|mt19937\\w*|\\w+_ptr|\\w+_error|thread|function)"
  "|cout|cerr|thrust\\s*::\\s*(host|device)_vector|torch\\s*::|at\\s*::\\s*Tensor|PYBIND11_MODULE|throw)\\b"
  "|(?<![.>\\w])(exit|abort|s?rand|drand48|time|gettimeofday|f(open|printf|scanf|flush)|s(n?printf|scanf)|puts|ato[if]|getenv|calloc|str(cmp|cpy|len))\\s*\\(";

/* These show host code too, except in a class that device code uses. */
static const char host_handle[] = "\\bcuda(Error|Event|Stream|Array|Graph|GraphExec)_t\\b";

/* It is a host function that marks a lambda for the device. */
#define DEVICE_LAMBDA "\\]\\s*(__host__\\s+)?__device__\\s*(__host__\\s*)?[({]"

static const char device_mark[] = DEVICE_LAMBDA "(*SKIP)(*FAIL)|\\b__(global|device|constant|managed)__\\b";
static const char device_built_in[] = "\\b(__shared__|threadIdx|blockIdx)\\b";

/* A macro at the start may stand for __device__, unless the body launches or calls the runtime. */
static const char device_macro[] = "^[^({]*\\b[A-Z_]*(DEVICE|HD|INLINE|KERNEL|GPU|CUDA)[A-Z_]*\\s+\\w";
static const char runtime_use[] =
  "<<\\s*<[^;]*>\\s*>\\s*>\\s*\\("
  "|\\bcuda(Malloc|Free|Memcpy|Memset|Launch|Stream|Event|DeviceSynchronize|[GS]etDevice|GetLastError)\\w*\\s*\\(";
/* clang-format on */

typedef struct
{
  guint file;
  gsize start;
  gsize end;
  char *code; /* its text, as extract_code() leaves it */
  char *name; /* of the function or the class that it defines; may be NULL */
  gboolean is_for_device;
  gboolean is_for_host;
} Declaration;

static void
fill_with_spaces (char *text, gsize start, gsize end)
{
  for (gsize i = start; i < end; i++)
    if (text[i] != '\n' && text[i] != '\r')
      text[i] = ' ';
}

/* Counts how deep a directive leaves us in a part that the compiler skips. */
static guint
track_skipping (guint depth, const char *directive)
{
  if (depth == 0)
    return cug_text_matches (
        "^#\\s*if(\\s+0\\b|ndef\\s+__CUDACC_RTC__|\\s*!\\s*defined\\W+__CUDACC_RTC__)", directive);
  if (cug_text_matches ("^#\\s*if", directive))
    return depth + 1;
  if (cug_text_matches (depth == 1 ? "^#\\s*e(ndif|l)" : "^#\\s*endif", directive))
    return depth - 1;

  return depth;
}

/* A copy of @text with quotes in place of literals, and with spaces in place of comments,
 * directives and skipped parts. */
static char *
extract_code (const char *text)
{
  g_autoptr (GRegex) inert =
      g_regex_new ("//[^\\r\\n]*|/\\*.*?\\*/|\"(?:\\\\.|[^\"\\\\\\r\\n])*+\"|'(?:\\\\.|[^'\\\\])'|"
                   "#(?:\\\\\\r?\\n|/\\*.*?\\*/|[^\\r\\n])*+",
                   G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  char *code = g_strdup (text);
  guint skipping = 0;
  int start, end = 0;

  for (g_regex_match (inert, text, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, NULL))
    {
      g_autofree char *part = g_match_info_fetch (match, 0);
      int previous_end = end;

      g_match_info_fetch_pos (match, 0, &start, &end);
      fill_with_spaces (code, skipping > 0 ? previous_end : start, end);
      if (skipping == 0 && (*part == '"' || *part == '\''))
        memset (code + start, '"', end - start);
      if (*part == '#')
        skipping = track_skipping (skipping, part);
    }

  if (g_str_has_prefix (code, CUG_BYTE_ORDER_MARK))
    fill_with_spaces (code, 0, 3);

  return code;
}

static char *
find_defined_name (const char *code)
{
  g_autoptr (GRegex) head =
      g_regex_new ("^(?:template\\s*<[^{(]*?>\\s*)?"
                   "(?|(?:struct|class)\\s+(\\w+)\\s*[:{]|[^={(]*?\\b(\\w+)\\s*\\()",
                   G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_regex_match (head, code, 0, &match) ? g_match_info_fetch (match, 1) : NULL;
}

static gboolean
is_device_code (const char *code)
{
  if (cug_text_matches (device_mark, code))
    return TRUE;
  if (cug_text_matches (device_built_in, code) && !cug_text_matches (DEVICE_LAMBDA, code))
    return TRUE;

  return cug_text_matches (device_macro, code) && !cug_text_matches (runtime_use, code);
}

static void
add_declaration (GArray *declarations, guint file, const char *code, gsize start, gsize end)
{
  Declaration declaration = { .file = file, .start = start, .end = end };

  while (declaration.start < end && g_ascii_isspace (code[declaration.start]))
    declaration.start++;

  declaration.code = g_strndup (code + declaration.start, end - declaration.start);
  declaration.name = find_defined_name (declaration.code);
  declaration.is_for_device = is_device_code (declaration.code);
  g_array_append_val (declarations, declaration);
}

static void
clear_declaration (gpointer data)
{
  Declaration *declaration = data;

  g_free (declaration->code);
  g_free (declaration->name);
}

/* Whether the brace at @end opens a namespace or an `extern "C"` block. */
static gboolean
opens_scope (const char *code, gsize start, gsize end)
{
  g_autofree char *head = g_strndup (code + start, end - start);

  return cug_text_matches ("^\\s*((inline\\s+)?namespace\\b[\\w\\s:]*|extern\\s*\"+\\s*)$", head);
}

/* A function ends with its body, but a class or an initial value goes on to a semicolon. */
static gboolean
ends_with_brace (const char *code, gsize start, gsize opening)
{
  g_autofree char *head = g_strndup (code + start, opening - start);

  return cug_text_matches ("\\)[\\w\\s]*(->[^{]*)?$", head) &&
         !cug_text_matches ("^\\s*(typedef\\s+)?(struct|class|union)\\s+(__align__|alignas)", head);
}

static void
add_declarations (GArray *declarations, guint file, const char *text)
{
  g_autofree char *code = extract_code (text);
  gsize start = 0, opening = 0;
  guint depth = 0;

  for (gsize i = 0; code[i] != '\0'; i++)
    {
      gboolean is_end = depth == 0 && code[i] == ';';

      if (depth == 0 && (code[i] == '}' || (code[i] == '{' && opens_scope (code, start, i))))
        start = i + 1;
      else if (code[i] == '{' && depth++ == 0)
        opening = i;
      else if (code[i] == '}' && --depth == 0)
        is_end = ends_with_brace (code, start, opening);

      if (is_end)
        {
          add_declaration (declarations, file, code, start, i + 1);
          start = i + 1;
        }
    }
}

static gboolean
is_defined_for_device (GArray *declarations, const char *name)
{
  for (guint i = 0; i < declarations->len; i++)
    {
      const Declaration *declaration = &g_array_index (declarations, Declaration, i);

      if (declaration->is_for_device && g_strcmp0 (declaration->name, name) == 0)
        return TRUE;
    }

  return FALSE;
}

/* NULL if @code defines no class. */
static char *
find_class_name (const char *code)
{
  g_autoptr (GRegex) head = g_regex_new (
      "^(?|typedef\\s+(?:struct|union)\\b.*\\}\\s*(\\w+)\\s*;$|(?:template\\s*<[^{(]*?>\\s*)?"
      "(?:struct|class|union)\\s+(?:\\w+\\s*\\(\\w+\\)\\s*)?(\\w+)\\s*[:{])",
      G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_regex_match (head, code, 0, &match) ? g_match_info_fetch (match, 1) : NULL;
}

static gboolean
is_class_of_device_code (GArray *declarations, const Declaration *candidate)
{
  g_autofree char *name = find_class_name (candidate->code);
  g_autofree char *use = NULL;

  if (name == NULL || cug_text_matches (host_only, candidate->code))
    return FALSE;

  use = g_strdup_printf ("(?<![.\\w])%s\\b", name);
  for (guint i = 0; i < declarations->len; i++)
    {
      const Declaration *user = &g_array_index (declarations, Declaration, i);

      if (user->is_for_device && strstr (user->code, name) != NULL &&
          cug_text_matches (use, user->code))
        return TRUE;
    }

  return FALSE;
}

/* A kernel's parameters may hold a stream or an event for the host's sake. A class is defined
 * before those that hold it, so this goes backwards. */
static void
mark_classes_of_device_code (GArray *declarations)
{
  for (guint i = declarations->len; i-- > 0;)
    {
      Declaration *declaration = &g_array_index (declarations, Declaration, i);

      if (!declaration->is_for_device)
        declaration->is_for_device = is_class_of_device_code (declarations, declaration);
    }
}

/* Marks what matches @pattern, and adds to @patterns what would show a use of it. */
static void
mark_host_code (GArray *declarations, const char *pattern, GPtrArray *patterns)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW, 0, NULL);

  for (guint i = 0; i < declarations->len; i++)
    {
      Declaration *declaration = &g_array_index (declarations, Declaration, i);

      if (declaration->is_for_device || declaration->is_for_host ||
          !g_regex_match (regex, declaration->code, 0, NULL))
        continue;

      declaration->is_for_host = TRUE;
      if (declaration->name != NULL && !g_str_equal (declaration->name, "operator") &&
          !is_defined_for_device (declarations, declaration->name))
        g_ptr_array_add (patterns,
                         g_strdup_printf ("(?<![.>\\w])%s\\b\\s*[(<*&:\\w]", declaration->name));
    }
}

static void
describe_start (CugHostCodeStart *self, const char *text, gsize start)
{
  gsize length = MIN (strcspn (text + start, "{\r\n"), MAX_EXCERPT);

  self->line = 1;
  for (gsize i = 0; i < start; i++)
    self->line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');

  self->excerpt = g_strchomp (g_utf8_make_valid (text + start, (gssize) length));
}

static void
clear_start (gpointer data)
{
  g_free (((CugHostCodeStart *) data)->excerpt);
}

/* Directives stay, since later code may need their macros, and their conditions must pair up. */
static void
remove_declaration (char *text, const Declaration *declaration)
{
  for (gsize i = declaration->start; i < declaration->end; i++)
    if (!g_ascii_isspace (declaration->code[i - declaration->start]))
      text[i] = ' ';
}

/* Returns NULL if no declaration is host code. */
static CugHostCode *
remove_host_code (GArray *declarations, char **texts, guint n_texts)
{
  g_autoptr (CugHostCode) self = g_new (CugHostCode, 1);
  gboolean has_any = FALSE;

  self->starts = g_array_new (FALSE, TRUE, sizeof (CugHostCodeStart));
  self->remainders = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_array_set_clear_func (self->starts, clear_start);
  g_array_set_size (self->starts, n_texts);

  for (guint i = 0; i < declarations->len; i++)
    {
      const Declaration *declaration = &g_array_index (declarations, Declaration, i);
      CugHostCodeStart *start = &g_array_index (self->starts, CugHostCodeStart, declaration->file);

      if (!declaration->is_for_host)
        continue;

      if (start->line == 0)
        describe_start (start, texts[declaration->file], declaration->start);
      remove_declaration (texts[declaration->file], declaration);
      has_any = TRUE;
    }

  for (guint i = 0; i < n_texts; i++)
    g_ptr_array_add (self->remainders, g_bytes_new (texts[i], strlen (texts[i])));

  return has_any ? g_steal_pointer (&self) : NULL;
}

CugHostCode *
cug_host_code_find (GPtrArray *texts)
{
  g_autoptr (GPtrArray) copies = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GArray) declarations = g_array_new (FALSE, FALSE, sizeof (Declaration));
  g_autoptr (GPtrArray) patterns = g_ptr_array_new_with_free_func (g_free);

  g_array_set_clear_func (declarations, clear_declaration);
  for (guint i = 0; i < texts->len; i++)
    {
      gsize size;
      const char *data = g_bytes_get_data (texts->pdata[i], &size);

      g_ptr_array_add (copies, g_strndup (size > 0 ? data : "", size));
      add_declarations (declarations, i, copies->pdata[i]);
    }

  mark_classes_of_device_code (declarations);
  g_ptr_array_add (patterns, g_strdup (host_only));
  g_ptr_array_add (patterns, g_strdup (host_handle));
  for (guint i = 0; i < patterns->len; i++)
    mark_host_code (declarations, patterns->pdata[i], patterns);

  return remove_host_code (declarations, (char **) copies->pdata, copies->len);
}

void
cug_host_code_free (CugHostCode *self)
{
  g_array_unref (self->starts);
  g_ptr_array_unref (self->remainders);
  g_free (self);
}
