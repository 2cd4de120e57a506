/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The three kinds of GPU binary: checking that one is whole, and linking several. */

#include "driver/nvrtc/cug-nvrtc-image-private.h"

#include <string.h>

#include "driver/signature/cug-elf-private.h"
#include "driver/signature/cug-source-text-private.h"

#define LINK_LOG_SIZE 8192

/* How a fatbin starts, and each of the entries that follow. */
typedef struct
{
  char magic[4];
  guint16 version;
  guint16 header_size;
  guint64 size;
} FatbinHeader;

typedef struct
{
  guint16 kind;
  guint16 version;
  guint32 header_size;
  guint64 size;
  guint32 compressed_size;
} FatbinEntry;

static CUjitInputType
get_image_kind (GBytes *image)
{
  gsize size;
  const char *data = g_bytes_get_data (image, &size);

  if (size >= 4 && memcmp (data, ELFMAG, 4) == 0)
    return CU_JIT_INPUT_CUBIN;
  if (size >= 4 && memcmp (data, CUG_FATBIN_MAGIC, 4) == 0)
    return CU_JIT_INPUT_FATBINARY;
  return CU_JIT_INPUT_PTX;
}

static gboolean
fail_as_damaged (const char *kind, GBytes *image, GError **error)
{
  return cug_fail (error, COMPILE,
                   "The %s is cut short or damaged (it has %zu bytes): compile it again, and load "
                   "all of its bytes",
                   kind, g_bytes_get_size (image));
}

static gboolean
check_cubin (GBytes *image, GError **error)
{
  g_autoptr (CugElf) elf = cug_elf_new (image);

  if (elf == NULL)
    return fail_as_damaged ("cubin", image, error);
  if (elf->header.e_machine != EM_CUDA)
    return cug_fail (
        error, COMPILE,
        "This is an ELF file for the host, not a GPU binary: compile the source for the GPU");

  return TRUE;
}

static gboolean
check_fatbin (GBytes *image, GError **error)
{
  gsize size;
  const char *data = g_bytes_get_data (image, &size);
  FatbinHeader header = { 0 };
  FatbinEntry entry;
  gsize end;

  memcpy (&header, data, MIN (size, sizeof header));
  if (header.header_size < sizeof header || header.header_size > size || header.size == 0 ||
      header.size > size - header.header_size)
    return fail_as_damaged ("fatbin", image, error);

  end = header.header_size + header.size;
  for (gsize at = header.header_size; at < end; at += entry.header_size + entry.size)
    {
      g_autoptr (GBytes) payload = NULL;

      if (end - at < sizeof entry)
        return fail_as_damaged ("fatbin", image, error);

      memcpy (&entry, data + at, sizeof entry);
      if (entry.header_size < sizeof entry || entry.header_size > end - at ||
          entry.size > end - at - entry.header_size || entry.compressed_size > entry.size)
        return fail_as_damaged ("fatbin", image, error);

      payload = g_bytes_new_from_bytes (image, at + entry.header_size, entry.size);
      if (get_image_kind (payload) == CU_JIT_INPUT_CUBIN && !check_cubin (payload, NULL))
        return fail_as_damaged ("fatbin", image, error);
    }

  return TRUE;
}

static gboolean
check_ptx (GBytes *image, GError **error)
{
  /* Comments, strings, and the one directive that may come last and ends with its line. */
  g_autoptr (GRegex) inert =
      g_regex_new ("//[^\\n]*|/\\*.*?\\*/|\\.file\\b[^\\n]*\\n|\"[^\"\\n]*\"",
                   G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  gsize size;
  const char *data = g_bytes_get_data (image, &size);
  g_autofree char *text = g_strndup (size > 0 ? data : "", size);
  g_autofree char *code = g_regex_replace_literal (inert, text, -1, 0, " ", 0, NULL);
  int depth = 0;

  if (code == NULL || !g_str_has_prefix (g_strstrip (code), ".version"))
    return cug_fail (error, COMPILE,
                     "These %zu bytes are not a GPU binary: pass a cubin, a fatbin or PTX", size);

  for (gsize i = strlen (text); i < size; i++)
    if (data[i] != '\0')
      return fail_as_damaged ("PTX", image, error);

  for (const char *c = code; *c != '\0' && depth >= 0; c++)
    depth += (*c == '{') - (*c == '}');

  if (depth != 0 || strstr (code, ".target") == NULL ||
      !(g_str_has_suffix (code, "}") || g_str_has_suffix (code, ";")))
    return fail_as_damaged ("PTX", image, error);

  return TRUE;
}

gboolean
cug_nvrtc_check_image (GBytes *image, GError **error)
{
  switch (get_image_kind (image))
    {
    case CU_JIT_INPUT_CUBIN:
      return check_cubin (image, error);
    case CU_JIT_INPUT_FATBINARY:
      return check_fatbin (image, error);
    default:
      return check_ptx (image, error);
    }
}

GBytes *
cug_nvrtc_dup_plain_cubin (GBytes *image)
{
  const char *data = g_bytes_get_data (image, NULL);
  FatbinHeader header;
  FatbinEntry entry;

  if (get_image_kind (image) != CU_JIT_INPUT_FATBINARY)
    return get_image_kind (image) == CU_JIT_INPUT_CUBIN ? g_bytes_ref (image) : NULL;

  memcpy (&header, data, sizeof header);
  for (gsize at = header.header_size; at < header.header_size + header.size;
       at += entry.header_size + entry.size)
    {
      g_autoptr (GBytes) payload = NULL;

      memcpy (&entry, data + at, sizeof entry);
      payload = g_bytes_new_from_bytes (image, at + entry.header_size, entry.size);
      if (get_image_kind (payload) == CU_JIT_INPUT_CUBIN)
        return g_steal_pointer (&payload);
    }

  return NULL;
}

static gboolean
check_relocatable (GBytes *image, gsize index, GError **error)
{
  g_autoptr (CugElf) elf = cug_elf_new (image);

  if (!cug_nvrtc_check_image (image, error))
    return FALSE;
  if (elf != NULL && elf->header.e_type != ET_REL)
    return cug_fail (
        error, COMPILE,
        "Program %zu was not compiled as relocatable: set “relocatable” in its options", index);

  return TRUE;
}

static CUresult
link_with_driver (const CugDriver *driver,
                  CUlinkState state,
                  GBytes *const *images,
                  gsize n_images,
                  GBytes **linked)
{
  CUresult result = CUDA_SUCCESS;
  gpointer data;
  gsize size;

  for (gsize i = 0; i < n_images && result == CUDA_SUCCESS; i++)
    {
      g_autofree char *name = g_strdup_printf ("program %zu", i);
      CUjitInputType kind = get_image_kind (images[i]);
      /* The copy is aligned, and has the NUL that ends PTX. */
      g_autoptr (GString) copy =
          g_string_new_len (g_bytes_get_data (images[i], NULL), g_bytes_get_size (images[i]));

      size = kind == CU_JIT_INPUT_PTX ? strlen (copy->str) + 1 : copy->len;
      result = driver->LinkAddData (state, kind, copy->str, size, name, 0, NULL, NULL);
    }

  if (result == CUDA_SUCCESS)
    result = driver->LinkComplete (state, &data, &size);
  if (result == CUDA_SUCCESS)
    *linked = g_bytes_new (data, size);

  return result;
}

GBytes *
cug_nvrtc_link (const CugDriver *driver, GBytes *const *images, gsize n_images, GError **error)
{
  char buffer[LINK_LOG_SIZE + 1] = "";
  CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
  gpointer values[] = { buffer, GUINT_TO_POINTER (LINK_LOG_SIZE) };
  g_autofree char *log = NULL;
  GBytes *linked = NULL;
  CUlinkState state;
  CUresult result;

  if (n_images == 0)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "There is no program to link: pass at least one");

  for (gsize i = 0; i < n_images; i++)
    if (!check_relocatable (images[i], i, error))
      return NULL;

  if (driver->LinkCreate == NULL || driver->LinkAddData == NULL || driver->LinkComplete == NULL ||
      driver->LinkDestroy == NULL)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "This NVIDIA driver has no linker: compile the sources as one program");

  result = driver->LinkCreate (G_N_ELEMENTS (options), options, values, &state);
  if (result == CUDA_SUCCESS)
    {
      result = link_with_driver (driver, state, images, n_images, &linked);
      driver->LinkDestroy (state);
    }

  if (result == CUDA_SUCCESS)
    return linked;

  log = cug_source_text_clean_log (buffer, -1);
  if (*log != '\0')
    return cug_fail_null (error, COMPILE, "Cannot link the programs:\n%s", log);

  cug_driver_set_error (driver, result, "link the programs", error);
  return NULL;
}
