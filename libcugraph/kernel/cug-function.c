/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-function-private.h"

#include "driver/cug-kept-code-private.h"
#include "driver/signature/cug-entity-private.h"

CugSymbol *
cug_symbol_new_demangled (const char *symbol)
{
  g_autofree char *name = cug_demangle_name (symbol);

  return cug_symbol_new (name, symbol, NULL);
}

static void
clear_function (gpointer data)
{
  CugFunction *self = data;

  g_free (self->name);
  g_free (self->symbol);
  g_clear_object (&self->instance);
  g_clear_object (&self->carrier);
  g_clear_pointer (&self->parameters, g_array_unref);
  g_slist_free_full (self->old_parameters, (GDestroyNotify) g_array_unref);
}

CugFunction *
cug_function_ref (CugFunction *self)
{
  return g_atomic_rc_box_acquire (self);
}

void
cug_function_unref (CugFunction *self)
{
  g_atomic_rc_box_release_full (self, clear_function);
}

/* The driver knows the sizes alone, and says how many there are by refusing the next. */
static CUresult
read_function_parameters (CugFunction *self, const CugDriver *driver)
{
  self->parameters = g_array_new (FALSE, FALSE, sizeof (CugParameter));

  for (;;)
    {
      size_t offset, size;
      CUresult result =
          driver->FuncGetParamInfo (self->handle, self->parameters->len, &offset, &size);

      if (result != CUDA_SUCCESS)
        return result == CUDA_ERROR_INVALID_VALUE ? CUDA_SUCCESS : result;

      g_array_append_vals (self->parameters, &(CugParameter){ .size = size, .alignment = 1 }, 1);
    }
}

static CUresult
read_function_attributes (CugFunction *self, const CugDriver *driver)
{
  const struct
  {
    CUfunction_attribute attribute;
    int *value;
  } wanted[] = {
    { CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &self->max_threads_per_block },
    { CU_FUNC_ATTRIBUTE_NUM_REGS, &self->register_count },
    { CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &self->static_shared_memory },
    { CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &self->local_memory },
    { CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, &self->constant_memory },
    { CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &self->allowed_shared_memory },
  };
  CUresult result = CUDA_SUCCESS;

  for (gsize i = 0; i < G_N_ELEMENTS (wanted) && result == CUDA_SUCCESS; i++)
    result = driver->FuncGetAttribute (wanted[i].value, wanted[i].attribute, self->handle);

  return result;
}

CugFunction *
cug_function_new (CugContext *context, CUfunction handle, const CugSymbol *symbol, GError **error)
{
  g_autoptr (CugFunction) self = g_atomic_rc_box_new0 (CugFunction);
  const char *mangled = NULL;
  CUresult result;

  self->handle = handle;
  self->symbol = symbol != NULL ? g_strdup (symbol->symbol) : NULL;
  self->uses_globals = TRUE;
  self->uses_textures = TRUE;
  if (symbol != NULL)
    self->name = g_strdup (symbol->name);
  else if (context->driver->FuncGetName (&mangled, handle) == CUDA_SUCCESS)
    self->name = cug_demangle_name (mangled);
  else
    self->name = g_strdup ("unnamed");

  self->compiled_signature = symbol != NULL && symbol->parameters != NULL;
  if (self->compiled_signature)
    self->parameters = g_array_ref (symbol->parameters);

  result = read_function_attributes (self, context->driver);
  if (result == CUDA_SUCCESS && self->parameters == NULL)
    result = read_function_parameters (self, context->driver);

  if (!cug_context_check (context, result, "read the kernel's properties", error))
    return NULL;

  return g_steal_pointer (&self);
}

CUfunction
cug_function_load (CugContext *context, CUmodule module, const char *symbol, GError **error)
{
  const char *action = "find the kernel";
  CUfunction handle = NULL;
  CUresult result;

  /* The driver may have put off loading the module until now. */
  cug_kept_code_pause ();
  result = context->driver->ModuleGetFunction (&handle, module, symbol);
  if (result == CUDA_SUCCESS)
    {
      action = "load the kernel";
      result = context->driver->FuncLoad (handle);
    }
  cug_kept_code_resume ();

  return cug_context_check (context, result, action, error) ? handle : NULL;
}

gboolean
cug_function_allow_shared_memory (CugFunction *self, CugDevice *device, guint size, GError **error)
{
  guint most = device->limits.max_shared_memory - self->static_shared_memory;
  g_auto (CugScope) scope = { 0 };
  CUresult result;

  if (size <= (guint) g_atomic_int_get (&self->allowed_shared_memory))
    return TRUE;
  if (size > most)
    return cug_fail (error, INVALID_ARGUMENT,
                     "%s can have %u bytes of dynamic shared memory, not %u: ask for less in the "
                     "launch's configuration",
                     self->name, most, size);

  /* The limit goes all the way up, so that no other thread's smaller need can lower it. */
  if (!cug_scope_enter (&scope, device->context, error))
    return FALSE;

  result = scope.driver->FuncSetAttribute (
      self->handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int) most);
  if (!cug_context_check (device->context, result, "allow more shared memory", error))
    return FALSE;

  g_atomic_int_set (&self->allowed_shared_memory, (int) most);
  return TRUE;
}
