/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What PTX may touch beside the memory that its arguments point to. */

#include "driver/nvrtc/cug-ptx-effects-private.h"

gboolean
cug_ptx_is_texture_instruction (const CugPtxStatement *instruction)
{
  static const char *const opcodes[] = {
    "tex", "tld4", "txq", "suld", "sust", "sured", "suq", NULL
  };

  return g_strv_contains (opcodes, instruction->tokens[0].text);
}

gboolean
cug_ptx_only_prints (const CugPtxFunction *function)
{
  return g_str_equal (function->name, "vprintf") || g_str_equal (function->name, "__assertfail");
}

static CugKernelTraits
get_external_traits (const CugPtxFunction *function)
{
  /* A condition is an argument of the kernel that sets it. */
  if (cug_ptx_only_prints (function) || g_str_equal (function->name, "cudaGraphSetConditional"))
    return CUG_KERNEL_TRAITS_ALL;
  if (g_str_equal (function->name, "malloc") || g_str_equal (function->name, "free"))
    return CUG_KERNEL_TRAIT_NO_TEXTURES;

  return CUG_KERNEL_TRAITS_NONE;
}

static CugKernelTraits
get_function_traits (const CugPtxFunction *function)
{
  CugKernelTraits traits = CUG_KERNEL_TRAITS_ALL;

  if (function->instructions == NULL)
    return get_external_traits (function);

  for (guint i = 0; i < function->instructions->len; i++)
    {
      const CugPtxStatement *instruction =
          &g_array_index (function->instructions, CugPtxStatement, i);

      if (cug_ptx_is_texture_instruction (instruction))
        traits &= ~CUG_KERNEL_TRAIT_NO_TEXTURES;

      /* A tensor map holds the address of the memory that it describes. */
      if (cug_ptx_statement_has (instruction, ".tensor"))
        traits &= ~CUG_KERNEL_TRAIT_NO_HIDDEN_EFFECTS;
    }

  return traits;
}

CugKernelTraits
cug_ptx_get_traits (const CugPtx *self, const char *kernel)
{
  g_autoptr (GPtrArray) functions = cug_ptx_list_reachable (self, kernel);
  CugKernelTraits traits = CUG_KERNEL_TRAITS_ALL;

  for (guint i = 0; i < functions->len; i++)
    traits &= get_function_traits (functions->pdata[i]);

  return traits;
}

gboolean
cug_ptx_uses_variable (const CugPtx *self, const char *variable)
{
  guint n_mentions = 0;

  /* One mention is the declaration. */
  for (guint i = 0; i < self->tokens->len && n_mentions < 2; i++)
    n_mentions += g_str_equal (g_array_index (self->tokens, CugPtxToken, i).text, variable);

  return n_mentions > 1;
}

static gboolean
mentions_any (const CugPtxStatement *statement, GHashTable *names)
{
  for (guint i = 1; i < statement->n_tokens; i++)
    if (g_hash_table_contains (names, statement->tokens[i].text))
      return TRUE;

  return FALSE;
}

/* Gathers the registers that may hold an address within @variable, until no more are found. */
static gboolean
function_may_write (const CugPtxFunction *function, const char *variable)
{
  static const char *const readers[] = { "ld", "ldu", "setp", NULL };
  static const char *const movers[] = { "mov", "cvta", "add", "sub", "mad", "selp", NULL };
  g_autoptr (GHashTable) addresses = g_hash_table_new (g_str_hash, g_str_equal);
  gboolean has_grown = g_hash_table_add (addresses, (gpointer) variable);

  while (has_grown)
    {
      has_grown = FALSE;
      for (guint i = 0; i < function->instructions->len; i++)
        {
          const CugPtxStatement *instruction =
              &g_array_index (function->instructions, CugPtxStatement, i);
          const char *opcode = instruction->tokens[0].text;

          if (!mentions_any (instruction, addresses) || g_strv_contains (readers, opcode))
            continue;
          if (!g_strv_contains (movers, opcode) || cug_ptx_statement_has (instruction, "{"))
            return TRUE;

          has_grown |=
              g_hash_table_add (addresses, (gpointer) cug_ptx_statement_get_subject (instruction));
        }
    }

  return FALSE;
}

gboolean
cug_ptx_may_write_variable (const CugPtx *self, const char *variable)
{
  for (guint i = 0; i < self->variables->len; i++)
    {
      const CugPtxVariable *other = &g_array_index (self->variables, CugPtxVariable, i);

      if (!g_str_equal (other->name, variable) &&
          cug_ptx_statement_has (&other->declaration, variable))
        return TRUE;
    }

  for (guint i = 0; i < self->functions->len; i++)
    {
      const CugPtxFunction *function = self->functions->pdata[i];

      if (function->instructions != NULL && function_may_write (function, variable))
        return TRUE;
    }

  return FALSE;
}
