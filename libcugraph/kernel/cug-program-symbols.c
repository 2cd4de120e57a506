/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-kernel-private.h"
#include "kernel/cug-program-private.h"
#include "memory/cug-buffer-private.h"

/* Finding a program's kernels and variables by name. */

#define MAX_NAMES_SHOWN 30

static char *
remove_spaces (const char *name)
{
  GString *text = g_string_new (NULL);

  for (const char *c = name; *c != '\0'; c++)
    if (!g_ascii_isspace (*c))
      g_string_append_c (text, *c);

  return g_string_free (text, FALSE);
}

/* Leaves @error unset if there is no such symbol. */
static const CugSymbol *
find_symbol (GPtrArray *symbols, const char *key, GError **error)
{
  const CugSymbol *found = NULL;

  for (guint i = 0; i < symbols->len; i++)
    {
      const CugSymbol *symbol = symbols->pdata[i];
      g_autofree char *name = remove_spaces (symbol->name);

      if (g_str_equal (symbol->symbol, key))
        return symbol;
      if (!g_str_equal (name, key))
        continue;
      if (found != NULL && !g_str_equal (found->symbol, symbol->symbol))
        return cug_fail_null (
            error, INVALID_ARGUMENT,
            "“%s” is overloaded: ask for %s or %s, or give the kernels different names",
            symbol->name, found->symbol, symbol->symbol);

      found = symbol;
    }

  return found;
}

/* A compiler's own warnings may tell why a kernel is missing. */
static void
append_warnings (GString *message, const char *log, const char *name)
{
  g_auto (GStrv) lines = g_strsplit (log != NULL ? log : "", "\n", -1);
  g_autofree char *about_name = g_strdup_printf ("warning: %s ", name);

  for (char **line = lines; *line != NULL; line++)
    if (g_str_has_prefix (*line, about_name) || g_str_has_prefix (*line, CUG_FALLBACK_WARNING))
      g_string_append_printf (message, "\n%s", *line);
}

static GString *
list_symbol_names (GPtrArray *symbols)
{
  GString *text = g_string_new (symbols->len > 0 ? "It has " : "It has none");

  for (guint i = 0; i < MIN (symbols->len, MAX_NAMES_SHOWN); i++)
    g_string_append_printf (text, "%s%s", i > 0 ? ", " : "",
                            ((CugSymbol *) symbols->pdata[i])->name);
  if (symbols->len > MAX_NAMES_SHOWN)
    g_string_append_printf (text, " and %u more", symbols->len - MAX_NAMES_SHOWN);

  return text;
}

/* @cause is why @name is no instance of a template either, or NULL. */
static void
set_unknown_kernel_error (const CugBinary *binary,
                          const char *name,
                          const GError *cause,
                          GError **error)
{
  g_autofree char *shown = g_utf8_make_valid (name, -1);
  g_autoptr (GString) details = list_symbol_names (binary->kernels);

  if (cause != NULL)
    g_string_append_printf (details, ". Nor is it an instance of a template. %s", cause->message);
  else if (strchr (name, '<') == NULL)
    g_string_append (details, ". For a template, name an instance, as in f<float>");
  append_warnings (details, binary->log, name);

  (void) cug_fail (error, INVALID_ARGUMENT, "The program has no kernel “%s”. %s", shown,
                   details->str);
}

static void
set_unknown_variable_error (const CugBinary *binary, const char *name, GError **error)
{
  g_autofree char *shown = g_utf8_make_valid (name, -1);
  g_autoptr (GString) details = list_symbol_names (binary->variables);

  append_warnings (details, binary->log, name);
  (void) cug_fail (error, INVALID_ARGUMENT, "The program has no variable “%s”. %s", shown,
                   details->str);
}

static CugFunction *
load_function (CugProgram *self, const CugSymbol *symbol, GError **error)
{
  CugContext *context = self->device->context;
  g_auto (CugScope) scope = { 0 };
  CugFunction *function;
  CUfunction handle;

  if (!cug_scope_enter (&scope, context, error))
    return NULL;

  handle = cug_function_load (context, self->module->handle, symbol->symbol, error);
  if (handle == NULL)
    return NULL;

  function = cug_function_new (context, handle, symbol, error);
  if (function == NULL)
    return NULL;

  function->uses_globals =
      self->binary->has_mutable_globals || !(symbol->traits & CUG_KERNEL_TRAIT_NO_HIDDEN_EFFECTS);
  function->uses_textures = !(symbol->traits & CUG_KERNEL_TRAIT_NO_TEXTURES);
  return function;
}

/* Another instance is another module, which is harmless unless it would duplicate variables. */
static CugFunction *
load_late_instance (CugProgram *self, const char *name, const char *key, GError **error)
{
  g_autoptr (CugProgram) instance = NULL;
  g_autoptr (GError) failure = NULL;
  const CugSymbol *symbol = NULL;
  CugFunction *function;

  if (self->binary->has_mutable_globals)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "An instance of a template that is asked for now would get its own copy "
                          "of the program's variables: name it with ProgramOptions.add_instance()");

  instance = cug_program_new_instance (self, name, &failure);
  if (instance != NULL)
    symbol = find_symbol (instance->binary->kernels, key, &failure);
  if (symbol == NULL)
    {
      set_unknown_kernel_error (self->binary, name, failure, error);
      return NULL;
    }

  function = load_function (instance, symbol, error);
  if (function == NULL)
    return NULL;

  /* The instance's module lasts as long as the program's, and no longer. */
  cug_lifetime_keep (self->module, cug_lifetime_hold (instance->module));
  cug_lifetime_close (instance->module);
  function->instance = g_steal_pointer (&instance);
  return function;
}

static CugFunction *
dup_known_function (CugProgram *self, const char *key)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugFunction *function = g_hash_table_lookup (self->functions, key);

  return function != NULL ? cug_function_ref (function) : NULL;
}

/* Threads may race to load a kernel, but all must end up with one record of it. So this returns a
 * reference on the first function that was offered for @key. */
static CugFunction *
remember_function (CugProgram *self, const char *key, CugFunction *offered)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!g_hash_table_contains (self->functions, key))
    g_hash_table_insert (self->functions, g_strdup (key), cug_function_ref (offered));

  return cug_function_ref (g_hash_table_lookup (self->functions, key));
}

/* Finds or loads the kernel that the user calls @name. */
static CugFunction *
dup_function (CugProgram *self, const char *name, GError **error)
{
  g_autofree char *bare_name = remove_spaces (name);
  g_autoptr (CugFunction) function = NULL;
  GError *failure = NULL;
  const CugSymbol *symbol = find_symbol (self->binary->kernels, bare_name, &failure);
  const char *key = symbol != NULL ? symbol->symbol : bare_name;

  if (failure != NULL)
    {
      g_propagate_error (error, failure);
      return NULL;
    }

  function = dup_known_function (self, key);
  if (function != NULL)
    return g_steal_pointer (&function);

  if (symbol != NULL)
    function = load_function (self, symbol, error);
  else if (self->source != NULL && g_str_has_suffix (key, ">"))
    function = load_late_instance (self, name, key, error);
  else
    set_unknown_kernel_error (self->binary, name, NULL, error);

  return function != NULL ? remember_function (self, key, function) : NULL;
}

/**
 * cug_program_get_kernel:
 * @self: a program
 * @name: the name as the source spells it: `f`, `ns::f` or `f<float>`; or its mangled symbol
 * @error: return location for an error
 *
 * Gets a kernel, which keeps the program alive. An instance of a template that the program lacks
 * is compiled now.
 *
 * Returns: (transfer full): the kernel
 *
 * Since: 1.0
 */
CugKernel *
cug_program_get_kernel (CugProgram *self, const char *name, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_autoptr (CugFunction) function = NULL;

  g_return_val_if_fail (CUG_IS_PROGRAM (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  if (!cug_thread_check (error))
    return NULL;

  hold = cug_program_hold (self, error);
  if (hold == NULL)
    return NULL;

  function = dup_function (self, name, error);
  return function != NULL ? cug_kernel_new (self->device, self, function) : NULL;
}

/**
 * cug_program_list_kernels:
 * @self: a program
 *
 * Lists the kernels that were compiled with the program.
 *
 * Returns: (transfer full) (array zero-terminated=1): their names
 *
 * Since: 1.0
 */
char **
cug_program_list_kernels (CugProgram *self)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  g_return_val_if_fail (CUG_IS_PROGRAM (self), NULL);

  g_initable_init (G_INITABLE (self), NULL, NULL);
  for (guint i = 0; self->binary != NULL && i < self->binary->kernels->len; i++)
    g_strv_builder_add (names, ((CugSymbol *) self->binary->kernels->pdata[i])->name);

  return g_strv_builder_end (names);
}

/**
 * cug_program_get_global:
 * @self: a program
 * @name: a `__device__` or `__constant__` variable
 * @error: return location for an error
 *
 * Gets a variable's memory, which keeps the program loaded.
 *
 * Returns: (transfer full): a buffer for the variable
 *
 * Since: 1.0
 */
CugBuffer *
cug_program_get_global (CugProgram *self, const char *name, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  g_autofree char *key = NULL;
  CugAllocation *allocation;
  const CugSymbol *symbol;
  CUdeviceptr address;
  CUresult result;
  size_t size;

  g_return_val_if_fail (CUG_IS_PROGRAM (self), NULL);
  g_return_val_if_fail (name != NULL, NULL);

  hold = cug_program_hold (self, error);
  if (hold == NULL || !cug_scope_enter (&scope, hold->context, error))
    return NULL;

  key = remove_spaces (name);
  symbol = find_symbol (self->binary->variables, key, NULL);
  result = scope.driver->ModuleGetGlobal (&address, &size, self->module->handle,
                                          symbol != NULL ? symbol->symbol : key);
  if (result == CUDA_ERROR_NOT_FOUND || *key == '\0')
    {
      set_unknown_variable_error (self->binary, name, error);
      return NULL;
    }

  if (!cug_context_check (hold->context, result, "find the variable", error))
    return NULL;

  allocation = cug_allocation_new_variable (hold->context, address, size, error);
  if (allocation == NULL)
    return NULL;

  cug_lifetime_keep (allocation, g_steal_pointer (&hold));
  return cug_buffer_new (self->device, allocation);
}
