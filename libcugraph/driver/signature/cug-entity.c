/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/signature/cug-entity-private.h"

#include <gmodule.h>
#include <string.h>

/* include/cug-signature.cuh repeats these numbers. */
G_STATIC_ASSERT (CUG_PARAMETER_KIND_POINTER == 4);
G_STATIC_ASSERT (CUG_DATA_TYPE_INT8 == 2 && CUG_DATA_TYPE_FLOAT16 == 10);
G_STATIC_ASSERT (CUG_DATA_TYPE_FLOAT64 == 13);

typedef char *(*Demangle) (const char *symbol, char *buffer, gsize *length, int *status);

static gpointer
find_demangler (gpointer unused)
{
  static const char *const libraries[] = { "libstdc++.so.6", "libc++abi.so.1" };

  for (gsize i = 0; i < G_N_ELEMENTS (libraries); i++)
    {
      GModule *module = g_module_open (libraries[i], G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
      gpointer function;

      if (module != NULL && g_module_symbol (module, "__cxa_demangle", &function))
        return function;
    }

  return NULL;
}

static char *
demangle (const char *symbol)
{
  static GOnce once = G_ONCE_INIT;
  Demangle function = (Demangle) g_once (&once, find_demangler, NULL);
  int status;

  return function != NULL ? function (symbol, NULL, NULL, &status) : NULL;
}

static char *
remove_matches (const char *pattern, const char *text)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW, 0, NULL);

  return g_regex_replace_literal (regex, text, -1, 0, "", 0, NULL);
}

/* Where the parameter list of a demangled function starts, or NULL. */
static const char *
find_parameter_list (const char *text)
{
  int depth = 0;

  for (gsize i = strlen (text); i-- > 0;)
    {
      depth += (text[i] == ')') - (text[i] == '(');
      if (depth == 0)
        return text[i] == '(' ? text + i : NULL;
    }

  return NULL;
}

static void
spell_entity (CugEntity *self)
{
  /* In relocatable code, NVRTC puts a prefix before the symbol of what is static. */
  g_autofree char *symbol = remove_matches ("^__nv_static_\\w+?(?=_Z)", self->symbol);
  g_autofree char *demangled = g_str_has_prefix (symbol, "_Z") ? demangle (symbol) : NULL;
  g_autofree char *text = remove_matches ("^void |\\(anonymous namespace\\)::|_INTERNAL_\\w+::",
                                          demangled != NULL ? demangled : symbol);
  const char *parameters = self->is_kernel ? find_parameter_list (text) : NULL;
  g_autofree char *name = g_strndup (text, strlen (text) - (parameters ? strlen (parameters) : 0));

  /* People write f<256>, whatever the type of the template's parameter. */
  self->name = remove_matches ("\\b\\d+\\K(ull|ul|u|ll|l)\\b", name);

  if (parameters != NULL)
    self->address = g_strdup_printf ("static_cast<void (*) %s> (&::%s)", parameters, name);
  else if (!g_str_has_prefix (name, "_Z") && strstr (name, ")::") == NULL)
    self->address = g_strconcat ("&::", name, NULL);
}

static void
free_entity (gpointer data)
{
  CugEntity *self = data;

  g_free (self->symbol);
  g_free (self->name);
  g_free (self->address);
  g_clear_pointer (&self->signature, g_array_unref);
  g_free (self);
}

GPtrArray *
cug_entities_new (void)
{
  return g_ptr_array_new_with_free_func (free_entity);
}

static CugEntity *
add_entity (GPtrArray *self, const char *symbol, gboolean is_kernel)
{
  CugEntity *entity = g_new0 (CugEntity, 1);

  entity->is_kernel = is_kernel;
  entity->symbol = g_strdup (symbol);
  g_ptr_array_add (self, entity);
  return entity;
}

void
cug_entities_add (GPtrArray *self, const char *symbol, gboolean is_kernel)
{
  /* Literals, guards, virtual tables, and the empty objects of the toolkit's C++ library. */
  static const char made_up[] = "^$|[$.]|__cug|^__unnamed_|^_Z[GT]|^__nv_(?!static_)|^__cudart_|"
                                "^_ZN(\\d+_INTERNAL_\\w+?)?(4cuda|6thrust|3cub|18cooperative_gr)";

  if (is_kernel ? strstr (symbol, "__cug") == NULL
                : !g_regex_match_simple (made_up, symbol, G_REGEX_RAW, 0))
    spell_entity (add_entity (self, symbol, is_kernel));
}

const CugEntity *
cug_entities_find (GPtrArray *self, const char *symbol)
{
  for (guint i = 0; i < self->len; i++)
    if (g_str_equal (((const CugEntity *) self->pdata[i])->symbol, symbol))
      return self->pdata[i];

  return NULL;
}

char *
cug_demangle_name (const char *symbol)
{
  g_autoptr (GPtrArray) entities = cug_entities_new ();
  CugEntity *entity = add_entity (entities, symbol, TRUE);

  spell_entity (entity);
  return g_utf8_make_valid (entity->name != NULL ? entity->name : symbol, -1);
}

gboolean
cug_entities_name_instance (GPtrArray *self, const char *symbol, const char *instance)
{
  g_autofree char *address = g_strconcat ("&", instance, NULL);
  CugEntity *found = NULL;

  for (guint i = 0; i < self->len; i++)
    {
      CugEntity *entity = self->pdata[i];

      if (entity->is_kernel && g_str_equal (entity->symbol, symbol))
        {
          if (g_strcmp0 (entity->address, address) == 0)
            return TRUE;
          found = entity;
        }
    }

  if (found == NULL)
    return FALSE;

  /* Another spelling of the same instance was asked for first, and stays. */
  if (found->address != NULL && found->address[0] == '&')
    found = add_entity (self, symbol, TRUE);

  g_free (found->name);
  g_free (found->address);
  found->name = g_strdup (instance);
  found->address = g_steal_pointer (&address);
  return TRUE;
}

/* The symbol of an `extern "C"` kernel does not tell its namespace. This guesses from the text
 * which ones are open wherever @name occurs; the compiler has the last word. */
static GStrv
guess_addresses (GBytes *source, const char *name)
{
  g_autoptr (GRegex) tokens = g_regex_new ("//[^\\n]*|/\\*.*?\\*/|\"(?:\\\\.|[^\"\\n])*\"|'.'|"
                                           "namespace\\s+([\\w:]+)\\s*\\{|[{}]|\\w+",
                                           G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  g_autoptr (GPtrArray) scopes = g_ptr_array_new_null_terminated (0, g_free, TRUE);
  g_autoptr (GStrvBuilder) guesses = g_strv_builder_new ();
  g_autoptr (GMatchInfo) match = NULL;
  gsize size;
  const char *text = g_bytes_get_data (source, &size);

  g_ptr_array_add (scopes, g_strdup ("&::"));
  for (g_regex_match_full (tokens, text, size, 0, 0, &match, NULL); g_match_info_matches (match);
       g_match_info_next (match, NULL))
    {
      g_autofree char *token = g_match_info_fetch (match, 0);
      g_autofree char *space = g_match_info_fetch (match, 1);
      const char *scope = scopes->pdata[scopes->len - 1];

      if (space != NULL && *space != '\0')
        g_ptr_array_add (scopes, g_strconcat (scope, space, "::", NULL));
      else if (*token == '{')
        g_ptr_array_add (scopes, g_strdup (scope));
      else if (*token == '}' && scopes->len > 1)
        g_ptr_array_remove_index (scopes, scopes->len - 1);
      else if (g_str_equal (token, name))
        {
          g_autofree char *guess = g_strconcat (scope, name, NULL);

          g_strv_builder_add (guesses, guess);
        }
    }

  return g_strv_builder_end (guesses);
}

/* Halves the entities until it has those that fail alone. */
static void
find_culprits (
    CugEntity *const *entities, guint count, CugProbeFunc probe, gpointer data, GPtrArray *culprits)
{
  if (count == 0 || probe (entities, count, data))
    return;

  if (count == 1)
    {
      g_ptr_array_add (culprits, entities[0]);
      return;
    }

  find_culprits (entities, count / 2, probe, data, culprits);
  find_culprits (entities + count / 2, count - count / 2, probe, data, culprits);
}

void
cug_entities_repair (GPtrArray *self,
                     GBytes *source,
                     CugProbeFunc probe,
                     gpointer data,
                     GString *log,
                     const char *consequence)
{
  g_autoptr (GPtrArray) culprits = g_ptr_array_new ();

  find_culprits ((CugEntity **) self->pdata, self->len, probe, data, culprits);
  for (guint i = 0; i < culprits->len; i++)
    {
      CugEntity *entity = culprits->pdata[i];
      g_auto (GStrv) guesses = guess_addresses (source, entity->name);

      g_clear_pointer (&entity->address, g_free);
      for (char **guess = guesses; *guess != NULL && entity->address == NULL; guess++)
        {
          entity->address = g_strdup (*guess);
          if (!probe (&entity, 1, data))
            g_clear_pointer (&entity->address, g_free);
        }

      if (entity->address == NULL)
        g_string_append_printf (log, "\nwarning: %s cannot be named from outside its scope, so %s",
                                entity->name, consequence);
    }
}

static int
compare_symbols (gconstpointer a, gconstpointer b)
{
  const CugSymbol *first = *(CugSymbol *const *) a;
  const CugSymbol *second = *(CugSymbol *const *) b;
  int order = strcmp (first->name, second->name);

  return order != 0 ? order : strcmp (first->symbol, second->symbol);
}

void
cug_entities_export (GPtrArray *self, CugBinary *binary)
{
  for (guint i = 0; i < self->len; i++)
    {
      const CugEntity *entity = self->pdata[i];
      GArray *signature = entity->signature;

      if (entity->is_kernel)
        {
          CugSymbol *kernel = cug_symbol_new (entity->name, entity->symbol,
                                              signature != NULL ? g_array_ref (signature) : NULL);

          kernel->traits = entity->traits;
          g_ptr_array_add (binary->kernels, kernel);
        }
      /* A constant is not listed, since either compiler may fold it away. */
      else if (entity->address != NULL &&
               (signature == NULL || !g_array_index (signature, CugParameter, 0).is_const))
        {
          g_ptr_array_add (binary->variables, cug_symbol_new (entity->name, entity->symbol, NULL));
        }
    }

  g_ptr_array_sort (binary->kernels, compare_symbols);
  g_ptr_array_sort (binary->variables, compare_symbols);
}

GArray *
cug_parameters_decode (const guint64 *words)
{
  GArray *parameters = g_array_new (FALSE, TRUE, sizeof (CugParameter));

  for (; *words != 0; words++)
    {
      CugParameter parameter = {
        .size = *words & G_MAXUINT32,
        .alignment = 1u << (*words >> 32 & 31),
        .kind = *words >> 40 & 15,
        .target_kind = *words >> 44 & 15,
        .data_type = *words >> 48 & 255,
        .is_const = *words >> 56 & 1,
      };

      g_array_append_val (parameters, parameter);
    }

  return parameters;
}
