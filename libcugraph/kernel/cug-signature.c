/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-signature-private.h"

#include "cug-error-private.h"
#include "kernel/cug-type-names-private.h"

#define POINTER_SIZE 8

typedef struct
{
  const char *text;
  const char *start; /* of the current token */
  GString *token;    /* a word, a number or one other character; empty at the end */
} Parser;

/* How often each of the keywords that make up an integer type was seen. */
typedef struct
{
  guint n_signed, n_unsigned, n_char, n_short, n_int, n_long;
} IntegerWords;

static gsize
measure_token (const char *start)
{
  const char *end = start;

  /* Bytes beyond ASCII count as letters, so that no character is ever split. */
  while (g_ascii_isalnum (*end) || *end == '_' || (guchar) *end >= 0x80 ||
         g_str_has_prefix (end, "::"))
    end += *end == ':' ? 2 : 1;

  return end == start && *start != '\0' ? 1 : end - start;
}

static void
parser_advance (Parser *self)
{
  self->start += self->token->len;
  while (g_ascii_isspace (*self->start))
    self->start++;

  g_string_truncate (self->token, 0);
  g_string_append_len (self->token, self->start, (gssize) measure_token (self->start));
}

static gboolean
parser_is_at (const Parser *self, const char *token)
{
  return g_str_equal (self->token->str, token);
}

static gboolean
parser_skip (Parser *self, const char *token)
{
  if (!parser_is_at (self, token))
    return FALSE;

  parser_advance (self);
  return TRUE;
}

static gboolean
parser_fail (const Parser *self, const char *expected, GError **error)
{
  g_autofree char *before = g_utf8_make_valid (self->text, self->start - self->text);
  g_autofree char *word = g_utf8_make_valid (self->token->str, -1);
  g_autofree char *found =
      parser_is_at (self, "") ? g_strdup ("the end") : g_strdup_printf ("“%s”", word);

  return cug_fail (error, INVALID_ARGUMENT,
                   "Cannot read the signature at position %ld: found %s, expected %s",
                   g_utf8_strlen (before, -1) + 1, found, expected);
}

static gboolean
parser_skip_name (Parser *self)
{
  static const char *const keywords[] = {
    "bool", "char",  "class",  "const",  "double", "enum",     "float", "int",
    "long", "short", "signed", "struct", "union",  "unsigned", "void",  NULL,
  };
  const guchar first = self->token->str[0];

  if (!(g_ascii_isalpha (first) || first == '_' || first >= 0x80) ||
      g_strv_contains (keywords, self->token->str))
    return FALSE;

  parser_advance (self);
  return TRUE;
}

static void
read_qualifiers (Parser *self, gboolean *is_const)
{
  static const char *const ignored[] = {
    "volatile", "restrict", "__restrict", "__restrict__", "__grid_constant__", NULL,
  };

  for (; parser_is_at (self, "const") || g_strv_contains (ignored, self->token->str);
       parser_advance (self))
    *is_const |= parser_is_at (self, "const");
}

static guint *
find_integer_word (const Parser *self, IntegerWords *words)
{
  static const char *const names[] = { "signed", "unsigned", "char", "short", "int", "long" };
  guint *counts[] = {
    &words->n_signed, &words->n_unsigned, &words->n_char,
    &words->n_short,  &words->n_int,      &words->n_long,
  };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    if (parser_is_at (self, names[i]))
      return counts[i];

  return NULL;
}

static gboolean
integer_words_agree (const IntegerWords *words)
{
  return words->n_signed + words->n_unsigned <= 1 && words->n_char + words->n_int <= 1 &&
         words->n_char + words->n_short + MIN (words->n_long, 1) <= 1 && words->n_long <= 2;
}

static gboolean
read_integer (Parser *self, CugParameter *type, gboolean *is_const, GError **error)
{
  IntegerWords words = { 0 };
  guint size = 4;
  guint *count;

  while ((count = find_integer_word (self, &words)) != NULL)
    {
      *count += 1;
      if (!integer_words_agree (&words))
        return parser_fail (self, "a word that fits the integer type before it", error);

      parser_advance (self);
      read_qualifiers (self, is_const);
    }

  if (words.n_char > 0)
    size = 1;
  else if (words.n_short > 0)
    size = 2;
  else if (words.n_long > 0)
    size = 8;

  /* Device code takes the sign of a plain char from the host. */
  if (CHAR_MIN == 0 && size == 1 && words.n_signed == 0)
    words.n_unsigned = 1;

  *type = cug_type_for_integer (size, words.n_unsigned > 0);
  return TRUE;
}

static gboolean
read_struct (Parser *self, CugParameter *type, GError **error)
{
  *type = (CugParameter){ .kind = CUG_PARAMETER_KIND_STRUCT, .alignment = 1 };
  if (!parser_skip_name (self))
    return parser_fail (self, "the name of the struct", error);

  /* Template arguments say nothing that the binary does not. */
  for (gsize depth = 0; depth > 0 || parser_is_at (self, "<"); parser_advance (self))
    {
      if (parser_is_at (self, ""))
        return parser_fail (self, "“>”", error);

      depth += parser_is_at (self, "<");
      depth -= parser_is_at (self, ">");
    }

  return TRUE;
}

/* `void` comes out as UNKNOWN. */
static gboolean
read_base_type (Parser *self, CugParameter *type, gboolean *is_const, GError **error)
{
  IntegerWords unused;

  if (find_integer_word (self, &unused) != NULL)
    return read_integer (self, type, is_const, error);
  if (parser_skip (self, "struct") || parser_skip (self, "class") || parser_skip (self, "union"))
    return read_struct (self, type, error);

  if (parser_is_at (self, "void"))
    *type = (CugParameter){ .kind = CUG_PARAMETER_KIND_UNKNOWN, .alignment = 1 };
  else if (!cug_type_name_lookup (self->token->str, type))
    return parser_fail (
        self, "a type (write “struct Name” for one of your own, and an enum's integer type)",
        error);

  parser_advance (self);
  return TRUE;
}

static CugParameter
make_pointer_to (const CugParameter *target, gboolean is_const)
{
  const gboolean is_pointer = target->kind == CUG_PARAMETER_KIND_POINTER;

  return (CugParameter){
    .kind = CUG_PARAMETER_KIND_POINTER,
    .target_kind = target->kind,
    .data_type = is_pointer ? CUG_DATA_TYPE_NONE : target->data_type,
    .size = POINTER_SIZE,
    .alignment = is_pointer ? POINTER_SIZE : target->alignment,
    .is_const = is_const,
  };
}

static gboolean
read_parameter (Parser *self, CugParameter *type, GError **error)
{
  gboolean is_const = FALSE; /* of the type so far; only a pointer to it keeps that */

  read_qualifiers (self, &is_const);
  if (!read_base_type (self, type, &is_const, error))
    return FALSE;

  read_qualifiers (self, &is_const);
  while (parser_skip (self, "*"))
    {
      *type = make_pointer_to (type, is_const);
      is_const = FALSE;
      read_qualifiers (self, &is_const);
    }

  if (type->kind == CUG_PARAMETER_KIND_UNKNOWN)
    return parser_fail (self, "“*” after “void”", error);

  parser_skip_name (self);
  if (!parser_skip (self, "["))
    return TRUE;

  *type = make_pointer_to (type, is_const);
  if (g_ascii_isdigit (self->token->str[0]))
    parser_advance (self);

  if (!parser_skip (self, "]"))
    return parser_fail (self, "“]”", error);

  return TRUE;
}

/* Skips a `void` that is the whole list. */
static gboolean
skip_empty_list (Parser *self, const char *closing)
{
  const char *start = self->start;

  parser_skip (self, "void");
  if (parser_is_at (self, closing))
    return TRUE;

  self->start = start;
  g_string_truncate (self->token, 0);
  parser_advance (self);
  return FALSE;
}

static gboolean
read_parameter_list (Parser *self, GArray *parameters, GError **error)
{
  const gboolean enclosed = parser_skip (self, "(");
  const char *closing = enclosed ? ")" : "";

  for (gboolean more = !skip_empty_list (self, closing); more; more = parser_skip (self, ","))
    {
      CugParameter parameter = { 0 };

      if (!read_parameter (self, &parameter, error))
        return FALSE;

      g_array_append_val (parameters, parameter);
    }

  if (!parser_skip (self, closing))
    return parser_fail (self, enclosed ? "“,” or “)”" : "“,” or the end", error);

  if (!parser_is_at (self, ""))
    return parser_fail (self, "the end", error);

  return TRUE;
}

GArray *
cug_signature_parse (const char *text, GError **error)
{
  g_autoptr (GArray) parameters = g_array_new (FALSE, FALSE, sizeof (CugParameter));
  g_autoptr (GString) token = g_string_new (NULL);
  Parser parser = { .text = text, .start = text, .token = token };

  parser_advance (&parser);
  return read_parameter_list (&parser, parameters, error) ? g_steal_pointer (&parameters) : NULL;
}
