/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-variables-private.h"

#include "archive/code/cug-image-private.h"
#include "driver/signature/cug-elf-variables-private.h"
#include "driver/signature/cug-entity-private.h"

static void
clear_variable (gpointer data)
{
  CugVariable *variable = data;

  g_free (variable->name);
  g_array_unref (variable->linked_words);
}

GArray *
cug_variables_new (void)
{
  GArray *self = g_array_new (FALSE, FALSE, sizeof (CugVariable));

  g_array_set_clear_func (self, clear_variable);
  return self;
}

/* Returns the name that the source has for @symbol. An optimiser that splits a variable numbers the
 * pieces after a dot. */
static char *
spell_variable (const char *symbol)
{
  g_autofree char *stem = g_strndup (symbol, strcspn (symbol, "."));

  return cug_demangle_name (stem);
}

/* Linked parts may each have a static variable of one name, of which the driver finds only one.
 * That is harmless if they are constants, which a cubin lists too. */
static gboolean
check_namesakes (const char *symbol, GPtrArray *known, GError **error)
{
  gboolean may_change = known != NULL && g_str_has_prefix (symbol, "_ZZ");
  g_autofree char *name = NULL;

  for (guint i = 0; known != NULL && i < known->len; i++)
    may_change |= g_str_equal (((const CugSymbol *) known->pdata[i])->symbol, symbol);

  if (!may_change)
    return TRUE;

  name = spell_variable (symbol);
  return cug_fail (error, NOT_SUPPORTED,
                   "Several parts of the program have a static variable called %s: give them "
                   "different names",
                   name);
}

gboolean
cug_variables_add_module (GArray *self,
                          guint program,
                          CugDevice *device,
                          CUmodule module,
                          GBytes *image,
                          GPtrArray *known,
                          GError **error)
{
  g_autoptr (CugElf) elf = cug_image_open_elf (image, device, error);
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) symbols = NULL;

  if (elf == NULL)
    return FALSE;

  symbols = cug_elf_list_variables (elf);
  for (guint i = 0; i < symbols->len; i++)
    {
      const char *symbol = cug_elf_get_symbol_name (elf, symbols->pdata[i]);
      CugVariable variable = { .program = program };
      CUdeviceptr address;
      CUresult result;
      size_t size;

      if (!g_hash_table_add (seen, (gpointer) symbol))
        {
          if (!check_namesakes (symbol, known, error))
            return FALSE;
          continue;
        }

      result = device->context->driver->ModuleGetGlobal (&address, &size, module, symbol);
      if (result == CUDA_ERROR_NOT_FOUND)
        continue;
      if (!cug_context_check (device->context, result, "find a variable", error))
        return FALSE;

      variable.name = g_utf8_make_valid (symbol, -1);
      variable.address = address;
      variable.size = size;
      variable.linked_words = cug_elf_list_linked_words (elf, symbols->pdata[i]);
      g_array_append_val (self, variable);
    }

  return TRUE;
}

gboolean
cug_variables_match (
    const GArray *self, const char *symbol, guint64 size, const CugVariable **found, GError **error)
{
  g_autofree char *name = spell_variable (symbol);
  guint n_found = 0;

  *found = NULL;
  for (guint i = 0; i < self->len && *found == NULL; i++)
    if (g_str_equal (g_array_index (self, CugVariable, i).name, symbol))
      *found = &g_array_index (self, CugVariable, i);

  if (*found == NULL)
    for (guint i = 0; i < self->len; i++)
      {
        g_autofree char *other = spell_variable (g_array_index (self, CugVariable, i).name);

        if (!g_str_equal (other, name))
          continue;

        *found = &g_array_index (self, CugVariable, i);
        n_found++;
      }

  if (n_found > 1 || (*found != NULL && (*found)->size != size))
    return cug_fail (error, NOT_SUPPORTED,
                     "The variable %s is laid out in another way when its program is compiled for "
                     "this device: save the graph again on this device",
                     name);

  return TRUE;
}
