/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "npy-header.h"

#include "failure.h"

#define MAX_RECORD_NESTING 32
#define HOST_ORDER (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>')
#define OTHER_ORDER (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<')

typedef struct
{
  const char *start;
  const char *next;
  const char *end;
} Parser;

/* A type's code is its letter and its size. ml_dtypes saves its bfloat16 as two untyped bytes. */
static const char type_letters[] = {
  [CUG_DATA_TYPE_BOOL] = 'b',    [CUG_DATA_TYPE_INT8] = 'i',      [CUG_DATA_TYPE_UINT8] = 'u',
  [CUG_DATA_TYPE_INT16] = 'i',   [CUG_DATA_TYPE_UINT16] = 'u',    [CUG_DATA_TYPE_INT32] = 'i',
  [CUG_DATA_TYPE_UINT32] = 'u',  [CUG_DATA_TYPE_INT64] = 'i',     [CUG_DATA_TYPE_UINT64] = 'u',
  [CUG_DATA_TYPE_FLOAT16] = 'f', [CUG_DATA_TYPE_BFLOAT16] = 'V',  [CUG_DATA_TYPE_FLOAT32] = 'f',
  [CUG_DATA_TYPE_FLOAT64] = 'f', [CUG_DATA_TYPE_COMPLEX64] = 'c', [CUG_DATA_TYPE_COMPLEX128] = 'c',
};

static gboolean
parse_type (Parser *self, guint depth, Array *array, gsize *swap_width, GError **error);

static gboolean
fail_syntax (const Parser *self, const char *expected, GError **error)
{
  return fail (error, "The header is damaged: expected %s at its byte %td", expected,
               self->next - self->start);
}

/* Skips space, and returns the next character, or 0 at the end. */
static char
peek_character (Parser *self)
{
  while (self->next < self->end && g_ascii_isspace (*self->next))
    self->next++;

  return self->next < self->end ? *self->next : '\0';
}

static gboolean
accept_token (Parser *self, const char *token)
{
  gsize length = strlen (token);

  peek_character (self);
  if ((gsize) (self->end - self->next) < length || memcmp (self->next, token, length) != 0)
    return FALSE;

  self->next += length;
  return TRUE;
}

static gboolean
expect_token (Parser *self, const char *token, GError **error)
{
  g_autofree char *quoted = NULL;

  if (accept_token (self, token))
    return TRUE;

  quoted = g_strdup_printf ("“%s”", token);
  return fail_syntax (self, quoted, error);
}

/* After each item of a sequence comes a comma, which the last may lack. */
static gboolean
expect_separator (Parser *self, char closer, GError **error)
{
  return peek_character (self) == closer || expect_token (self, ",", error);
}

/* Escapes stay as they are: only the names of fields have any, and those are not used. */
static gboolean
parse_string (Parser *self, char **text, GError **error)
{
  const char *first;
  char quote;

  accept_token (self, "u"); /* from Python 2 */
  quote = peek_character (self);
  if (quote != '\'' && quote != '"')
    return fail_syntax (self, "a string", error);

  self->next++;
  for (first = self->next; self->next < self->end && *self->next != '\0'; self->next++)
    if (*self->next == '\\' && self->next + 1 < self->end)
      self->next++;
    else if (*self->next == quote)
      {
        if (text != NULL)
          *text = g_strndup (first, self->next - first);
        self->next++;
        return TRUE;
      }

  return fail_syntax (self, "the end of a string", error);
}

static gboolean
parse_length (Parser *self, gint64 *length, GError **error)
{
  if (!g_ascii_isdigit (peek_character (self)))
    return fail_syntax (self, "a length", error);

  for (*length = 0; self->next < self->end && g_ascii_isdigit (*self->next); self->next++)
    {
      int digit = g_ascii_digit_value (*self->next);

      if (*length > (G_MAXINT64 - digit) / 10)
        return fail (error, "The array's shape is larger than any memory");
      *length = *length * 10 + digit;
    }

  accept_token (self, "L"); /* from Python 2 */
  return TRUE;
}

static gboolean
parse_shape (Parser *self, Array *array, GError **error)
{
  if (!expect_token (self, "(", error))
    return FALSE;

  for (array->n_dimensions = 0; !accept_token (self, ")"); array->n_dimensions++)
    {
      if (array->n_dimensions == ARRAY_MAX_DIMENSIONS)
        return fail (error, "The array has more than %d dimensions", ARRAY_MAX_DIMENSIONS);
      if (!parse_length (self, &array->shape[array->n_dimensions], error) ||
          !expect_separator (self, ')', error))
        return FALSE;
    }

  return TRUE;
}

static gboolean
parse_boolean (Parser *self, gboolean *value, GError **error)
{
  *value = accept_token (self, "True");
  if (!*value && !accept_token (self, "False"))
    return fail_syntax (self, "True or False", error);

  return TRUE;
}

/* Reads a code such as <f4, |S10 or <M8[ns]. */
static gboolean
decode_type (const char *code, Array *array, gsize *swap_width, GError **error)
{
  const char *letter = code + (code[0] != '\0' && strchr ("<>|=", code[0]) != NULL);
  guint64 size = 0;
  char *rest = NULL;
  gsize width;

  if (*letter == 'O')
    return fail (error, "The array holds Python objects: save numbers instead");

  if (*letter != '\0' && strchr ("biufcmMSUV", *letter) != NULL && g_ascii_isdigit (letter[1]))
    size = g_ascii_strtoull (letter + 1, &rest, 10);
  if (rest == NULL || size > G_MAXINT32 || (*letter == 'c' && size % 2 != 0) ||
      (*rest != '\0' && !(*rest == '[' && g_ascii_tolower (*letter) == 'm')))
    return fail (error, "The array's type “%.40s” is unknown", code);

  g_strlcpy (array->other_type, code, sizeof array->other_type);
  array->element_size = *letter == 'U' ? 4 * size : size;
  for (CugDataType type = CUG_DATA_TYPE_BOOL; type < G_N_ELEMENTS (type_letters); type++)
    if (type_letters[type] == *letter && cug_data_type_get_size (type) == size)
      array->type = type;

  if (*letter == 'U')
    width = 4;
  else if (*letter == 'c')
    width = size / 2;
  else if (*letter == 'S' || (*letter == 'V' && array->type == CUG_DATA_TYPE_NONE))
    width = 1;
  else
    width = size;

  *swap_width = code[0] == OTHER_ORDER && width > 1 ? width : 0;
  return TRUE;
}

/* A field has a name, or a tuple of a title and a name. */
static gboolean
skip_field_name (Parser *self, GError **error)
{
  if (!accept_token (self, "("))
    return parse_string (self, NULL, error);

  return parse_string (self, NULL, error) && expect_token (self, ",", error) &&
         parse_string (self, NULL, error) && expect_token (self, ")", error);
}

/* Reads (name, type) or (name, type, shape). Padding is listed as fields too. */
static gboolean
parse_field (Parser *self, guint depth, gsize *size, GError **error)
{
  Array field = { 0 };
  gsize swap_width = 0;

  if (!expect_token (self, "(", error) || !skip_field_name (self, error) ||
      !expect_token (self, ",", error) || !parse_type (self, depth + 1, &field, &swap_width, error))
    return FALSE;
  if (accept_token (self, ",") && !parse_shape (self, &field, error))
    return FALSE;
  if (swap_width != 0)
    return fail (error,
                 "The array's records have a field of type “%s”, whose byte order is not the "
                 "host's: convert them with astype(array.dtype.newbyteorder('='))",
                 field.other_type);

  return expect_token (self, ")", error) && array_measure (&field, size, error);
}

static gboolean
parse_type (Parser *self, guint depth, Array *array, gsize *swap_width, GError **error)
{
  g_autofree char *code = NULL;

  if (!accept_token (self, "["))
    return parse_string (self, &code, error) && decode_type (code, array, swap_width, error);

  if (depth == MAX_RECORD_NESTING)
    return fail (error, "The array's records are nested more than %d deep", MAX_RECORD_NESTING);

  g_strlcpy (array->other_type, "records", sizeof array->other_type);
  while (!accept_token (self, "]"))
    {
      gsize size;

      if (!parse_field (self, depth, &size, error) || !expect_separator (self, ']', error))
        return FALSE;
      if (size > G_MAXINT32 || array->element_size + size > G_MAXINT32)
        return fail (error, "The array's records are larger than 2 GiB");
      array->element_size += size;
    }

  return TRUE;
}

typedef enum
{
  KEY_DESCR,
  KEY_FORTRAN_ORDER,
  KEY_SHAPE,
  N_KEYS,
} Key;

static const char *const key_names[N_KEYS] = {
  [KEY_DESCR] = "descr",
  [KEY_FORTRAN_ORDER] = "fortran_order",
  [KEY_SHAPE] = "shape",
};

static gboolean
parse_entry (Parser *self, gboolean seen[N_KEYS], Array *array, NpyOrder *order, GError **error)
{
  g_autofree char *name = NULL;
  Key key = 0;

  if (!parse_string (self, &name, error) || !expect_token (self, ":", error))
    return FALSE;

  while (key < N_KEYS && !g_str_equal (name, key_names[key]))
    key++;
  if (key == N_KEYS)
    return fail (error, "The header has the unknown key “%.40s”", name);
  if (seen[key])
    return fail (error, "The header has the key “%s” twice", name);

  seen[key] = TRUE;
  if (key == KEY_DESCR)
    return parse_type (self, 0, array, &order->swap_width, error);
  if (key == KEY_FORTRAN_ORDER)
    return parse_boolean (self, &order->is_column_major, error);
  return parse_shape (self, array, error);
}

gboolean
npy_header_parse (const char *text, gsize length, Array *array, NpyOrder *order, GError **error)
{
  Parser parser = { .start = text, .next = text, .end = text + length };
  gboolean seen[N_KEYS] = { 0 };

  *array = (Array){ 0 };
  *order = (NpyOrder){ 0 };
  if (!expect_token (&parser, "{", error))
    return FALSE;

  while (!accept_token (&parser, "}"))
    if (!parse_entry (&parser, seen, array, order, error) ||
        !expect_separator (&parser, '}', error))
      return FALSE;

  peek_character (&parser);
  if (parser.next != parser.end)
    return fail_syntax (&parser, "nothing more", error);

  for (Key key = 0; key < N_KEYS; key++)
    if (!seen[key])
      return fail (error, "The header lacks the key “%s”", key_names[key]);

  if (array->element_size == 0)
    return fail (error, "The array's elements have no bytes");

  return TRUE;
}

void
npy_header_append (GString *text, const Array *array)
{
  g_string_append_printf (text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                          array->element_size > 1 ? HOST_ORDER : '|', type_letters[array->type],
                          array->element_size);
  for (gsize i = 0; i < array->n_dimensions; i++)
    g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", array->shape[i]);
  g_string_append (text, array->n_dimensions == 1 ? ",), }" : "), }");
}
