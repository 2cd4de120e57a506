/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reads PTX as tokens and statements. Lines mean nothing in it, and inline assembly is spelt as its
 * author liked, so a search of the text would miss instructions. */

#include "driver/nvrtc/cug-ptx-private.h"

#include <string.h>

static gboolean
is_name_character (char character)
{
  return g_ascii_isalnum (character) || character == '_' || character == '$' || character == '%';
}

/* The end of the white space, the comment or the string that starts at @at, or NULL if none does. */
static const char *
find_inert_end (const char *at)
{
  const char *closer;

  if (g_ascii_isspace (*at))
    return at + 1;
  if (at[0] == '/' && at[1] == '/')
    return at + strcspn (at, "\n");
  if (at[0] == '/' && at[1] == '*')
    {
      closer = strstr (at + 2, "*/");
      return closer != NULL ? closer + 2 : NULL;
    }
  if (at[0] != '"')
    return NULL;

  closer = strpbrk (at + 1, "\"\n");
  return closer != NULL ? closer + 1 : NULL;
}

static const char *
skip_inert_text (const char *at)
{
  for (const char *end = find_inert_end (at); end != NULL; end = find_inert_end (at))
    at = end;

  return at;
}

static const char *
find_token_end (const char *start)
{
  const char *at = start + 1;

  if (*start != '.' && !is_name_character (*start))
    return at;

  while (is_name_character (*at) || (at[0] == ':' && at[1] == ':'))
    at += *at == ':' ? 2 : 1;

  return at;
}

static void
read_tokens (CugPtx *self, const char *text)
{
  /* These end with their line, and not with a semicolon. */
  static const char *const line_directives[] = { ".loc", ".file", ".version", ".address_size",
                                                 NULL };
  gboolean is_target = FALSE;

  for (const char *at = skip_inert_text (text); *at != '\0'; at = skip_inert_text (at))
    {
      const char *start = at;
      CugPtxToken token = { .offset = start - text };

      at = find_token_end (start);
      token.text = g_string_chunk_insert_len (self->strings, start, at - start);
      if (is_target)
        self->target = token;

      if (is_target || (*start == '.' && g_strv_contains (line_directives, token.text)))
        at += strcspn (at, "\n");
      else if (!g_str_equal (token.text, ".target"))
        g_array_append_val (self->tokens, token);

      is_target = g_str_equal (token.text, ".target");
    }
}

gboolean
cug_ptx_statement_has (const CugPtxStatement *self, const char *token)
{
  for (guint i = 0; i < self->n_tokens; i++)
    if (g_str_equal (self->tokens[i].text, token))
      return TRUE;

  return FALSE;
}

const char *
cug_ptx_statement_get_subject (const CugPtxStatement *self)
{
  int depth = 0;

  for (guint i = 1; i < self->n_tokens; i++)
    {
      const char *text = self->tokens[i].text;

      depth += (*text == '(') - (*text == ')');
      if (depth == 0 && is_name_character (*text) && !g_ascii_isdigit (*text))
        return text;
    }

  return "";
}

/* The statement that starts at @first, up to the first token that is one of the signs in @ends. */
static CugPtxStatement
take_statement (const CugPtxToken *first, const char *ends)
{
  CugPtxStatement statement = { .tokens = first };

  while (strchr (ends, *first[statement.n_tokens].text) == NULL)
    statement.n_tokens++;

  return statement;
}

static void
note_if_variable (CugPtx *self, CugPtxStatement declaration)
{
  CugPtxVariable variable = {
    .name = cug_ptx_statement_get_subject (&declaration),
    .is_external = cug_ptx_statement_has (&declaration, ".extern"),
    .declaration = declaration,
  };

  if (cug_ptx_statement_has (&declaration, ".global") ||
      cug_ptx_statement_has (&declaration, ".const"))
    g_array_append_val (self->variables, variable);
}

/* Returns the token after the body whose opening brace is @at. */
static const CugPtxToken *
read_body (CugPtx *self, const CugPtxToken *at, GArray *instructions)
{
  int depth = 0;

  do
    {
      CugPtxStatement statement = { .n_tokens = 1 };

      if (*at->text == '{' || *at->text == '}')
        depth += *at->text == '{' ? 1 : -1;
      else if (*at[1].text == ':')
        statement.n_tokens = 2;
      else if (*at->text == '@' && *at[1].text != '\0')
        statement.n_tokens = *at[1].text == '!' && *at[2].text != '\0' ? 3 : 2;
      else if (*at->text != ';')
        statement = take_statement (at, ";");

      if (statement.tokens != NULL && *at->text == '.')
        note_if_variable (self, statement);
      else if (statement.tokens != NULL)
        g_array_append_val (instructions, statement);

      at += statement.n_tokens;
    }
  while (depth > 0 && *at->text != '\0');

  return at;
}

static const CugPtxToken *
read_function (CugPtx *self, CugPtxStatement head)
{
  const char *name = cug_ptx_statement_get_subject (&head);
  const CugPtxToken *end = head.tokens + head.n_tokens;
  CugPtxFunction *function = g_hash_table_lookup (self->functions_by_name, name);

  if (function == NULL)
    {
      function = g_new0 (CugPtxFunction, 1);
      function->name = name;
      function->is_kernel = cug_ptx_statement_has (&head, ".entry");
      function->is_external = cug_ptx_statement_has (&head, ".extern");
      g_ptr_array_add (self->functions, function);
      g_hash_table_insert (self->functions_by_name, (gpointer) name, function);
    }

  if (*end->text != '{')
    return end;

  if (function->instructions == NULL)
    function->instructions = g_array_new (FALSE, FALSE, sizeof (CugPtxStatement));
  function->body_offset = end->offset + 1;
  return read_body (self, end, function->instructions);
}

static const CugPtxToken *
read_declaration (CugPtx *self, const CugPtxToken *at)
{
  CugPtxStatement statement = take_statement (at, ";{}");

  if (statement.n_tokens == 0)
    return at + 1;
  if (cug_ptx_statement_has (&statement, ".entry") || cug_ptx_statement_has (&statement, ".func"))
    return read_function (self, statement);
  if (g_str_equal (at->text, ".section"))
    return at + take_statement (at, "}").n_tokens;

  statement = take_statement (at, ";");
  note_if_variable (self, statement);
  return at + statement.n_tokens;
}

static void
free_ptx_function (gpointer data)
{
  CugPtxFunction *function = data;

  g_clear_pointer (&function->instructions, g_array_unref);
  g_free (function);
}

CugPtx *
cug_ptx_new (const char *text)
{
  const CugPtxToken last = { .text = "" };
  CugPtx *self = g_new0 (CugPtx, 1);
  const CugPtxToken *at;

  self->strings = g_string_chunk_new (4096);
  self->tokens = g_array_new (FALSE, FALSE, sizeof (CugPtxToken));
  self->functions = g_ptr_array_new_with_free_func (free_ptx_function);
  self->functions_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  self->variables = g_array_new (FALSE, FALSE, sizeof (CugPtxVariable));

  /* Two empty tokens end the list, so that the reader can always look one ahead. */
  read_tokens (self, text);
  g_array_append_val (self->tokens, last);
  g_array_append_val (self->tokens, last);

  at = &g_array_index (self->tokens, CugPtxToken, 0);
  while (*at->text != '\0')
    at = read_declaration (self, at);

  return self;
}

void
cug_ptx_free (CugPtx *self)
{
  g_array_unref (self->variables);
  g_hash_table_unref (self->functions_by_name);
  g_ptr_array_unref (self->functions);
  g_array_unref (self->tokens);
  g_string_chunk_free (self->strings);
  g_free (self);
}

static void
reach_function (const CugPtx *self, GPtrArray *reached, const char *name)
{
  static const CugPtxFunction unknown = { .name = "" };
  gconstpointer function = g_hash_table_lookup (self->functions_by_name, name);

  if (function == NULL)
    function = &unknown;
  if (!g_ptr_array_find (reached, function, NULL))
    g_ptr_array_add (reached, (gpointer) function);
}

GPtrArray *
cug_ptx_list_reachable (const CugPtx *self, const char *name)
{
  GPtrArray *reached = g_ptr_array_new ();

  reach_function (self, reached, name);
  for (guint i = 0; i < reached->len; i++)
    {
      const GArray *instructions = ((const CugPtxFunction *) reached->pdata[i])->instructions;

      for (guint j = 0; instructions != NULL && j < instructions->len; j++)
        {
          const CugPtxStatement *instruction = &g_array_index (instructions, CugPtxStatement, j);

          if (g_str_equal (instruction->tokens[0].text, "call"))
            reach_function (self, reached, cug_ptx_statement_get_subject (instruction));
        }
    }

  return reached;
}
