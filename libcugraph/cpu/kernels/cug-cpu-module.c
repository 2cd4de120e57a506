/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Modules: shared objects that are loaded from memory. */

#include "cpu/kernels/cug-cpu-module-private.h"

#include <errno.h>
#include <gio/gunixoutputstream.h>
#include <gmodule.h>
#include <sys/mman.h>

#include "cpu/kernels/cug-cpu-image-private.h"
#include "driver/cug-kept-code-private.h"
#include "driver/signature/cug-elf-variables-private.h"
#include "driver/signature/cug-entity-private.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10u
#endif

#define GET_UNIT "__cug_get_unit"

struct CUmod_st
{
  GModule *library;      /* NULL for the native kernels */
  GPtrArray *functions;  /* of CUfunction */
  GPtrArray *variables;  /* of CugCpuVariableRecord */
  GStringChunk *symbols; /* of the variables that no unit lists */
};

static GRWLock modules_lock;
static GSList *modules;

/* The dynamic loader answers a path that it knows with the library that it already has, and
 * descriptors are used again. So each load spells its path in its own way: a serial number, in
 * binary, as steps that lead nowhere. */
static char *
make_unique_path (int descriptor)
{
  static _Atomic guint64 serial;
  /* A debugger would take "self" to mean its own process. */
  g_autofree char *process = g_file_read_link ("/proc/self", NULL);
  GString *path = g_string_new (NULL);

  g_string_printf (path, "/proc/%s/fd/", process != NULL ? process : "self");
  for (guint64 bits = ++serial; bits != 0; bits >>= 1)
    g_string_append (path, bits & 1 ? "./" : "/");
  g_string_append_printf (path, "%d", descriptor);
  return g_string_free (path, FALSE);
}

static GModule *
open_library (GBytes *elf, GError **error)
{
  g_autoptr (GOutputStream) stream = NULL;
  g_autofree char *path = NULL;
  int descriptor = memfd_create ("cug-program", MFD_CLOEXEC | MFD_EXEC);

  /* Before Linux 6.3 there is no such flag, and no need for it. */
  if (descriptor < 0)
    descriptor = memfd_create ("cug-program", MFD_CLOEXEC);
  if (descriptor < 0)
    return cug_fail_null (error, DRIVER, "Cannot make a file in memory: %s", g_strerror (errno));

  stream = g_unix_output_stream_new (descriptor, TRUE);
  if (!g_output_stream_write_all (stream, g_bytes_get_data (elf, NULL), g_bytes_get_size (elf),
                                  NULL, NULL, error))
    return NULL;

  path = make_unique_path (descriptor);
  return g_module_open_full (path, G_MODULE_BIND_LOCAL, error);
}

static void
free_function (gpointer data)
{
  CUfunction function = data;

  g_array_unref (function->parameters);
  g_free (function);
}

static CUfunction
find_function (CUmodule self, const char *symbol)
{
  for (guint i = 0; i < self->functions->len; i++)
    if (g_str_equal (((CUfunction) self->functions->pdata[i])->symbol, symbol))
      return self->functions->pdata[i];

  return NULL;
}

static CUfunction
add_function (CUmodule self, const char *symbol, GArray *parameters)
{
  CUfunction function = g_new0 (struct CUfunc_st, 1);

  function->symbol = symbol;
  function->parameters = parameters;
  function->max_threads = CUG_CPU_MAX_THREADS_PER_BLOCK;
  function->max_dynamic_shared_memory = CUG_CPU_SHARED_MEMORY;
  function->carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT;
  g_ptr_array_add (self->functions, function);
  return function;
}

static void
add_native_kernels (CUmodule self)
{
  for (const CugCpuNativeKernel *native = cug_cpu_native_kernels; native->name != NULL; native++)
    {
      GArray *parameters = g_array_new (FALSE, FALSE, sizeof (CugParameter));

      for (gsize i = 0; i < G_N_ELEMENTS (native->parameter_sizes); i++)
        {
          guint size = native->parameter_sizes[i];
          CugParameter parameter = { .size = size, .alignment = MIN (size & -size, 8) };

          if (size == 0)
            break;
          g_array_append_val (parameters, parameter);
        }

      add_function (self, native->name, parameters)->native = native;
    }
}

static void
add_unit (CUmodule self, const CugCpuUnit *unit, gboolean prints)
{
  for (const CugCpuKernelRecord *kernel = unit->kernels; kernel->symbol != NULL; kernel++)
    {
      CUfunction function;

      /* Several units may hold the same instance of a template. */
      if (find_function (self, kernel->symbol) != NULL)
        continue;

      function = add_function (self, kernel->symbol, cug_parameters_decode (kernel->signature));
      function->kernel = kernel;
      function->prints = prints;
      function->is_strict = unit->is_strict;
      function->static_shared_memory = kernel->shared_memory;
      function->max_dynamic_shared_memory -= kernel->shared_memory;
      if (kernel->max_threads > 0)
        function->max_threads = MIN (kernel->max_threads, function->max_threads);
    }

  for (const CugCpuVariableRecord *variable = unit->variables; variable->symbol != NULL; variable++)
    g_ptr_array_add (self->variables, g_memdup2 (variable, sizeof *variable));
}

static gboolean
is_variable_at (gconstpointer variable, gconstpointer address)
{
  return ((const CugCpuVariableRecord *) variable)->address == address;
}

/* A unit cannot name a function's static variables, but the symbol table does. */
static void
add_unlisted_variables (CUmodule self, GBytes *bytes, CugCpuGetUnit get_unit)
{
  g_autoptr (CugElf) elf = cug_elf_new (bytes);
  const Elf64_Sym *anchor = elf != NULL ? cug_elf_find_symbol (elf, GET_UNIT) : NULL;
  g_autoptr (GPtrArray) symbols = NULL;

  if (anchor == NULL)
    return;

  symbols = cug_elf_list_variables (elf);
  for (guint i = 0; i < symbols->len; i++)
    {
      const Elf64_Sym *symbol = symbols->pdata[i];
      void *address = (void *) ((guintptr) get_unit - anchor->st_value + symbol->st_value);
      CugCpuVariableRecord variable = { .address = address, .size = symbol->st_size };

      if (g_ptr_array_find_with_equal_func (self->variables, address, is_variable_at, NULL))
        continue;

      variable.symbol =
          g_string_chunk_insert (self->symbols, cug_elf_get_symbol_name (elf, symbol));
      g_ptr_array_add (self->variables, g_memdup2 (&variable, sizeof variable));
    }
}

static gboolean
load_image (CUmodule self, const void *data, GError **error)
{
  g_autoptr (GBytes) image = g_bytes_new_static (data, cug_cpu_image_measure (data));
  gboolean is_relocatable;
  g_autoptr (GBytes) elf = cug_cpu_image_open (image, &is_relocatable, error);
  CugCpuGetUnit get_unit;
  gboolean prints = FALSE;

  if (elf == NULL)
    return FALSE;
  if (is_relocatable)
    return cug_fail (error, COMPILE, "The program is relocatable: link it first");

  self->library = open_library (elf, error);
  if (self->library == NULL)
    return FALSE;
  if (!g_module_symbol (self->library, GET_UNIT, (gpointer *) &get_unit))
    return cug_fail (error, COMPILE, "%s", g_module_error ());

  for (guint i = 0; get_unit (i) != NULL; i++)
    prints |= get_unit (i)->prints;
  for (guint i = 0; get_unit (i) != NULL; i++)
    add_unit (self, get_unit (i), prints);
  add_unlisted_variables (self, elf, get_unit);

  return TRUE;
}

static void
free_module (CUmodule self)
{
  g_ptr_array_unref (self->functions);
  g_ptr_array_unref (self->variables);
  g_string_chunk_free (self->symbols);
  g_clear_pointer (&self->library, g_module_close);
  g_free (self);
}

static void
write_error_log (const char *message, guint n_options, const CUjit_option *options, void **values)
{
  char *buffer = NULL;
  gsize size = 0;

  for (guint i = 0; i < n_options; i++)
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
      buffer = values[i];
    else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      size = GPOINTER_TO_UINT (values[i]);

  if (buffer != NULL)
    g_strlcpy (buffer, message, size);
}

CUresult
cug_cpu_ModuleLoadDataEx (
    CUmodule *module, const void *image, unsigned n_options, CUjit_option *options, void **values)
{
  g_autoptr (GError) error = NULL;
  CUmodule self;

  if (module == NULL || image == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  self = g_new0 (struct CUmod_st, 1);
  self->functions = g_ptr_array_new_with_free_func (free_function);
  self->variables = g_ptr_array_new_with_free_func (g_free);
  self->symbols = g_string_chunk_new (64);

  if (image == cug_cpu_native_kernels)
    {
      add_native_kernels (self);
    }
  else if (!load_image (self, image, &error))
    {
      write_error_log (error->message, n_options, options, values);
      free_module (self);
      return g_error_matches (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_COMPILE)
                 ? CUDA_ERROR_INVALID_IMAGE
                 : CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
    }

  g_rw_lock_writer_lock (&modules_lock);
  modules = g_slist_prepend (modules, self);
  g_rw_lock_writer_unlock (&modules_lock);

  if (self->library != NULL)
    cug_kept_code_tie (cug_kept_code_add (NULL, 0, image, cug_cpu_image_measure (image)), self);

  *module = self;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_ModuleUnload (CUmodule module)
{
  GSList *link;

  g_rw_lock_writer_lock (&modules_lock);
  link = g_slist_find (modules, module);
  modules = g_slist_remove_link (modules, link);
  g_rw_lock_writer_unlock (&modules_lock);

  if (link == NULL)
    return CUDA_ERROR_INVALID_HANDLE;

  g_slist_free_1 (link);
  cug_kept_code_forget_module (module);
  free_module (module);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_ModuleGetFunction (CUfunction *function, CUmodule module, const char *symbol)
{
  if (module == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (function == NULL || symbol == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  *function = find_function (module, symbol);
  return *function != NULL ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult
cug_cpu_FuncGetModule (CUmodule *module, CUfunction function)
{
  g_autoptr (GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new (&modules_lock);

  if (module == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  for (const GSList *link = modules; link != NULL; link = link->next)
    if (g_ptr_array_find (((CUmodule) link->data)->functions, function, NULL))
      {
        *module = link->data;
        return CUDA_SUCCESS;
      }

  return CUDA_ERROR_INVALID_HANDLE;
}

CUresult
cug_cpu_ModuleGetFunctionCount (unsigned *count, CUmodule module)
{
  if (module == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (count == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  *count = module->functions->len;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_ModuleEnumerateFunctions (CUfunction *functions, unsigned count, CUmodule module)
{
  if (module == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (functions == NULL)
    return CUDA_ERROR_INVALID_VALUE;

  for (guint i = 0; i < MIN (count, module->functions->len); i++)
    functions[i] = module->functions->pdata[i];
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_ModuleGetGlobal (CUdeviceptr *address, size_t *size, CUmodule module, const char *symbol)
{
  if (module == NULL)
    return CUDA_ERROR_INVALID_HANDLE;
  if (symbol == NULL || (address == NULL && size == NULL))
    return CUDA_ERROR_INVALID_VALUE;

  for (guint i = 0; i < module->variables->len; i++)
    {
      const CugCpuVariableRecord *variable = module->variables->pdata[i];

      if (!g_str_equal (variable->symbol, symbol))
        continue;

      if (address != NULL)
        *address = (guintptr) variable->address;
      if (size != NULL)
        *size = variable->size;
      return CUDA_SUCCESS;
    }

  return CUDA_ERROR_NOT_FOUND;
}

gboolean
cug_cpu_find_variable (guint64 address, guint64 *start, gsize *size)
{
  g_autoptr (GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new (&modules_lock);

  for (const GSList *link = modules; link != NULL; link = link->next)
    {
      const GPtrArray *variables = ((CUmodule) link->data)->variables;

      for (guint i = 0; i < variables->len; i++)
        {
          const CugCpuVariableRecord *variable = variables->pdata[i];

          if (address - (guintptr) variable->address < variable->size)
            {
              *start = (guintptr) variable->address;
              *size = variable->size;
              return TRUE;
            }
        }
    }

  return FALSE;
}
