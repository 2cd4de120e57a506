/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Putting numbers into a buffer, for languages whose numbers have no type of their own. */

#include "core/cug-object-private.h"
#include "core/cug-stream.h"
#include "cug-enums.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-number-private.h"
#include "memory/cug-strided-view.h"

static gboolean
count_elements (CugBuffer *self, CugDataType data_type, gint64 *count, GError **error)
{
  guint element_size = cug_data_type_get_size (data_type);
  guint64 size = cug_buffer_get_size (self);

  if (!cug_buffer_check_open (self, error) ||
      !cug_enum_check (CUG_TYPE_DATA_TYPE, data_type, error))
    return FALSE;
  if (element_size == 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The numbers need a data type, such as float32, and NONE is not one");
  if (size % element_size != 0)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "The buffer has %" G_GUINT64_FORMAT
        " bytes, which is not a multiple of the %u bytes of %s: slice it, or use another type",
        size, element_size, cug_enum_get_nick (CUG_TYPE_DATA_TYPE, data_type));

  *count = (gint64) (size / element_size);
  return TRUE;
}

/**
 * cug_buffer_fill_number:
 * @self: a buffer
 * @value: a number
 * @data_type: the type to store it as
 * @stream: the stream to run it on, or a builder
 * @error: return location for an error
 *
 * Repeats a number of any type over the buffer, where [method@Buffer.fill] repeats an integer. The
 * number is converted as a kernel's argument is.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_buffer_fill_number (
    CugBuffer *self, const GValue *value, CugDataType data_type, CugStream *stream, GError **error)
{
  g_autoptr (CugStridedView) view = NULL;
  gint64 count;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (value != NULL, FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  if (!count_elements (self, data_type, &count, error))
    return FALSE;

  view = cug_strided_view_new (self, data_type, &count, 1, error);
  return view != NULL && cug_strided_view_fill (view, value, stream, error);
}

/**
 * cug_buffer_write_numbers:
 * @self: a buffer
 * @numbers: (array length=n_numbers): as many numbers as the buffer has room for
 * @n_numbers: the length of @numbers
 * @data_type: the type to store them as
 * @stream: the stream to order it in, or a builder
 * @error: return location for an error
 *
 * Is [method@Buffer.write] for an array of numbers, such as a typed array of JavaScript. Each is
 * converted as a kernel's argument is, so bytes are quicker for a large array.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.1
 */
gboolean
cug_buffer_write_numbers (CugBuffer *self,
                          const double *numbers,
                          gsize n_numbers,
                          CugDataType data_type,
                          CugStream *stream,
                          GError **error)
{
  gsize element_size = cug_data_type_get_size (data_type);
  g_autofree guint8 *data = NULL;
  gint64 count;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (numbers != NULL || n_numbers == 0, FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  if (!count_elements (self, data_type, &count, error))
    return FALSE;
  if (n_numbers != (gsize) count)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "The buffer has room for %" G_GINT64_FORMAT
        " numbers of type %s, but the array has %zu: slice the buffer to write part of it",
        count, cug_enum_get_nick (CUG_TYPE_DATA_TYPE, data_type), n_numbers);

  data = g_try_malloc_n (MAX (n_numbers, 1), element_size);
  if (data == NULL)
    return cug_fail (error, OUT_OF_MEMORY,
                     "The host has no room to convert %zu numbers: write the buffer in slices",
                     n_numbers);

  for (gsize i = 0; i < n_numbers; i++)
    {
      CugNumber number = { .form = CUG_NUMBER_REAL, .as_real = numbers[i] };

      if (!cug_number_store (&number, data_type, data + i * element_size, error))
        {
          g_prefix_error (error, "Element %zu of the array: ", i);
          return FALSE;
        }
    }

  return cug_buffer_write_data (self, data, n_numbers * element_size, stream, error);
}
