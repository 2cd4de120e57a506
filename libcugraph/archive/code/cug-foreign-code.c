/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-foreign-code-private.h"

#include "archive/code/cug-foreign-code.h"
#include "driver/cug-kept-code-private.h"
#include "driver/cug-module-watch-private.h"
#include "driver/signature/cug-elf-private.h"

/* Marks a kernel among a cubin's functions. */
#define STO_CUDA_ENTRY 0x10

/**
 * cug_keep_foreign_code:
 * @error: return location for an error
 *
 * From now on, keeps a copy of each binary that another library loads, so that a graph with its
 * kernels can be saved. Call it before that library runs anything: a binary that is already loaded
 * cannot be had. Later calls do nothing.
 *
 * With an NVIDIA driver this takes CUPTI, which serves one tool at a time. It fails with
 * %CUG_CUDA_ERROR_NOT_SUPPORTED if CUPTI is missing, or if a profiler has it.
 *
 * Returns: whether binaries are kept
 *
 * Since: 1.1
 */
gboolean
cug_keep_foreign_code (GError **error)
{
  if (!cug_thread_check (error))
    return FALSE;
  if (cug_cuda_backend_get (NULL) != NULL && !cug_module_watch_start (error))
    return FALSE;

  cug_kept_code_start ();
  return TRUE;
}

/* Counts the kernels of @cubin if @symbol is one of them, and otherwise returns 0. */
static guint
count_kernels_with (GBytes *cubin, const char *symbol)
{
  g_autoptr (CugElf) elf = cug_elf_new (cubin);
  gboolean has_symbol = FALSE;
  guint count = 0;

  for (guint i = 0; elf != NULL && i < elf->n_symbols; i++)
    {
      const Elf64_Sym *entry = &elf->symbols[i];

      if (ELF64_ST_TYPE (entry->st_info) != STT_FUNC || !(entry->st_other & STO_CUDA_ENTRY) ||
          entry->st_shndx == SHN_UNDEF)
        continue;

      count++;
      has_symbol = has_symbol || g_str_equal (cug_elf_get_symbol_name (elf, entry), symbol);
    }

  return has_symbol ? count : 0;
}

static gpointer
fail_as_unseen (GError **error)
{
  if (!cug_kept_code_is_started ())
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The kernel is another library's, whose code was not kept: call "
                          "Cug.keep_foreign_code() before that library runs anything");

  return cug_fail_null (error, NOT_SUPPORTED,
                        "The kernel's code was loaded before Cug.keep_foreign_code() was called: "
                        "call that before the other library runs anything");
}

/* Returns NULL if the driver does not tell. A launch takes a library's kernel or a function alike. */
static CUmodule
find_module_of (const CugDriver *driver, gpointer kernel)
{
  CUfunction function;
  CUmodule module;

  if (kernel == NULL || driver->KernelGetFunction == NULL)
    return NULL;
  if (driver->KernelGetFunction (&function, kernel) != CUDA_SUCCESS)
    function = kernel;

  return driver->FuncGetModule (&module, function) == CUDA_SUCCESS ? module : NULL;
}

/* A name alone does not identify a binary, so this takes one that was loaded for a kernel of the
 * module, or else the only one that can be the module's. The same kernel may be in several, of which
 * only some were kept. */
static GBytes *
dup_untied_image (CugContext *context, CUmodule module, const char *symbol, GError **error)
{
  g_autoptr (GArray) untied = cug_kept_code_list_untied (context->handle);
  gboolean is_in_doubt = FALSE;
  GBytes *found = NULL;
  guint n_kernels = 0;

  if (!cug_context_check (context, context->driver->ModuleGetFunctionCount (&n_kernels, module),
                          "count the module's kernels", error))
    return NULL;

  for (guint i = 0; i < untied->len; i++)
    {
      const CugUntiedCode *code = &g_array_index (untied, CugUntiedCode, i);
      guint count = count_kernels_with (code->image, symbol);
      CUmodule loaded_for = count > 0 ? find_module_of (context->driver, code->kernel) : NULL;

      if (loaded_for == module)
        return g_bytes_ref (code->image);
      if (loaded_for != NULL || count == 0 || count != n_kernels)
        continue;

      is_in_doubt |= found != NULL && found != code->image;
      found = code->image;
    }

  if (is_in_doubt)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "Several binaries have a kernel of this name, and the driver does not "
                          "tell which one it is from: save the graph in a process that has "
                          "loaded only one of them");

  return found != NULL ? g_bytes_ref (found) : fail_as_unseen (error);
}

GBytes *
cug_foreign_code_dup_image (CugContext *context,
                            CUmodule module,
                            const char *symbol,
                            GError **error)
{
  g_autoptr (GBytes) tied = cug_kept_code_dup_tied (module);

  if (context->backend->kind == CUG_DEVICE_KIND_CPU)
    return tied != NULL ? g_steal_pointer (&tied) : fail_as_unseen (error);

  /* The driver may have loaded code of its own during the call that the tie comes from. */
  if (tied != NULL && count_kernels_with (tied, symbol) > 0)
    return g_steal_pointer (&tied);

  return dup_untied_image (context, module, symbol, error);
}
