/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-binary-private.h"

CugSymbol *
cug_symbol_new (const char *name, const char *symbol, GArray *parameters)
{
  CugSymbol *self = g_new (CugSymbol, 1);

  *self =
      (CugSymbol){ .name = g_strdup (name), .symbol = g_strdup (symbol), .parameters = parameters };
  return self;
}

static void
free_symbol (CugSymbol *self)
{
  g_free (self->name);
  g_free (self->symbol);
  g_clear_pointer (&self->parameters, g_array_unref);
  g_free (self);
}

CugBinary *
cug_binary_new (void)
{
  CugBinary *self = g_atomic_rc_box_new0 (CugBinary);

  self->kernels = g_ptr_array_new_with_free_func ((GDestroyNotify) free_symbol);
  self->variables = g_ptr_array_new_with_free_func ((GDestroyNotify) free_symbol);
  self->includes = g_ptr_array_new_with_free_func (g_free);
  return self;
}

CugBinary *
cug_binary_ref (CugBinary *self)
{
  return g_atomic_rc_box_acquire (self);
}

static void
clear_binary (gpointer data)
{
  CugBinary *self = data;

  g_clear_pointer (&self->image, g_bytes_unref);
  g_free (self->log);
  g_ptr_array_unref (self->kernels);
  g_ptr_array_unref (self->variables);
  g_ptr_array_unref (self->includes);
  g_clear_pointer (&self->include_texts, g_ptr_array_unref);
}

void
cug_binary_unref (CugBinary *self)
{
  g_atomic_rc_box_release_full (self, clear_binary);
}
