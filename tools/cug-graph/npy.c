/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "npy.h"

#include <sys/stat.h>

#include "failure.h"
#include "npy-header.h"
#include "path.h"

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define LENGTH_OFFSET (MAGIC_SIZE + 2)
#define DATA_ALIGNMENT 64

/* Finds where the header starts, and where it ends and the elements start. */
static gboolean
find_header (const guint8 *data, gsize size, gsize *start, gsize *end, GError **error)
{
  guint major, minor;
  guint32 length = 0;

  if (size == 0)
    return fail (error, "The file is empty");
  if (size >= 4 && memcmp (data, "PK\3\4", 4) == 0)
    return fail (error, "This is a zip archive, such as a .npz or .pt file: save the one array "
                        "with numpy.save()");
  if (memcmp (data, MAGIC, MIN (size, MAGIC_SIZE)) != 0)
    return fail (error, "This is no .npy file: save the array with numpy.save()");
  if (size < LENGTH_OFFSET + sizeof length)
    return fail (error, "The file is cut short, before its header");

  major = data[MAGIC_SIZE];
  minor = data[MAGIC_SIZE + 1];
  if (major < 1 || major > 3 || minor != 0)
    return fail (error, "The file is of version %u.%u, and only 1.0, 2.0 and 3.0 are known", major,
                 minor);

  *start = LENGTH_OFFSET + (major == 1 ? sizeof (guint16) : sizeof (guint32));
  memcpy (&length, data + LENGTH_OFFSET, *start - LENGTH_OFFSET);
  length = GUINT32_FROM_LE (length);
  if (length > size - *start)
    return fail (error, "The file is cut short: its header needs %u bytes, and has %zu", length,
                 size - *start);

  *end = *start + length;
  return TRUE;
}

static gboolean
check_data_size (const Array *array, gsize size, GError **error)
{
  g_autofree char *description = array_describe (array);
  gsize needed;

  if (!array_measure (array, &needed, error))
    return FALSE;
  if (size < needed)
    return fail (error, "The file is cut short: %s needs %zu bytes, and has %zu", description,
                 needed, size);
  if (size > needed)
    return fail (error,
                 "The file is too long: %s needs %zu bytes, and has %zu. Save one array to a file",
                 description, needed, size);

  return TRUE;
}

static gboolean
reorder_columns_to_rows (Array *array, GError **error)
{
  gint64 strides[ARRAY_MAX_DIMENSIONS];

  for (gsize i = 0; i < array->n_dimensions; i++)
    strides[i] = i > 0 ? strides[i - 1] * array->shape[i - 1] : (gint64) array->element_size;

  return array_gather (array, g_bytes_get_data (array->bytes, NULL), strides, error);
}

gboolean
npy_parse (GBytes *contents, Array *array, GError **error)
{
  gsize size, start, end;
  const guint8 *data = g_bytes_get_data (contents, &size);
  NpyOrder order;

  if (!find_header (data, size, &start, &end, error) ||
      !npy_header_parse ((const char *) data + start, end - start, array, &order, error) ||
      !check_data_size (array, size - end, error))
    return FALSE;

  array->bytes = g_bytes_new_from_bytes (contents, end, size - end);
  if (order.is_column_major && !reorder_columns_to_rows (array, error))
    return FALSE;
  if (order.swap_width != 0 && !array_swap_bytes (array, order.swap_width, error))
    return FALSE;

  return TRUE;
}

static GBytes *
read_contents (const char *path, GError **error)
{
  g_autoptr (GMappedFile) mapping = NULL;
  struct stat status;
  char *data;
  gsize size;

  /* A pipe cannot be mapped. For a folder, reading fails with a clearer message than mapping. */
  if (stat (path, &status) == 0 && (S_ISFIFO (status.st_mode) || S_ISDIR (status.st_mode)))
    {
      if (!g_file_get_contents (path, &data, &size, error))
        return NULL;
      return g_bytes_new_take (data, size);
    }

  mapping = g_mapped_file_new (path, FALSE, error);
  return mapping != NULL ? g_mapped_file_get_bytes (mapping) : NULL;
}

gboolean
npy_load (const char *path, Array *array, GError **error)
{
  g_autoptr (GBytes) contents = read_contents (path, error);

  return contents != NULL && npy_parse (contents, array, error);
}

/* Returns all that comes before the elements, in version 1.0, which has room for any shape. */
static GString *
make_preamble (const Array *array)
{
  GString *preamble = g_string_new_len (MAGIC "\1\0\0\0", LENGTH_OFFSET + sizeof (guint16));
  gsize start = preamble->len;
  guint16 length;

  npy_header_append (preamble, array);
  while ((preamble->len + 1) % DATA_ALIGNMENT != 0)
    g_string_append_c (preamble, ' ');
  g_string_append_c (preamble, '\n');

  length = GUINT16_TO_LE (preamble->len - start);
  memcpy (preamble->str + LENGTH_OFFSET, &length, sizeof length);
  return preamble;
}

gboolean
npy_save (const char *path, const Array *array, GError **error)
{
  g_autoptr (GString) preamble = make_preamble (array);
  GOutputVector parts[] = {
    { .buffer = preamble->str, .size = preamble->len },
    { .buffer = g_bytes_get_data (array->bytes, NULL), .size = g_bytes_get_size (array->bytes) },
  };

  return path_write (path, parts, G_N_ELEMENTS (parts), error);
}
