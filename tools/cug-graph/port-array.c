/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "port-array.h"

#include "element.h"
#include "failure.h"

/* The type and the shape of a view, with no bytes. NumPy has no float8, so its bits stand for it. */
static Array
get_view_form (CugStridedView *view)
{
  CugDataType type = cug_strided_view_get_data_type (view);
  gboolean is_float8 = type == CUG_DATA_TYPE_FLOAT8_E4M3FN || type == CUG_DATA_TYPE_FLOAT8_E5M2;
  Array form = { 0 };
  const gint64 *shape = cug_strided_view_get_shape (view, &form.n_dimensions);

  array_set_type (&form, is_float8 ? CUG_DATA_TYPE_UINT8 : type);
  memcpy (form.shape, shape, form.n_dimensions * sizeof *shape);
  return form;
}

/* A port's buffer starts at its lowest element, which is not the first if a stride is negative. */
static gsize
get_first_offset (CugStridedView *view)
{
  gsize n_dimensions, offset = 0;
  const gint64 *shape = cug_strided_view_get_shape (view, &n_dimensions);
  const gint64 *strides = cug_strided_view_get_strides (view, &n_dimensions);

  for (gsize i = 0; i < n_dimensions && cug_strided_view_get_element_count (view) > 0; i++)
    if (strides[i] < 0)
      offset -= (shape[i] - 1) * strides[i];
  return offset;
}

static const gint64 *
get_strides (CugStridedView *view)
{
  gsize n_dimensions;

  return cug_strided_view_get_strides (view, &n_dimensions);
}

static gboolean
check_against_view (CugStridedView *view, const Array *array, GError **error)
{
  Array form = get_view_form (view);
  CugDataType numpy_type = form.type == CUG_DATA_TYPE_BFLOAT16 ? CUG_DATA_TYPE_FLOAT32 : form.type;
  g_autofree char *wanted = array_describe (&form);
  g_autofree char *given = array_describe (array);

  if (array->type != form.type && array->type != numpy_type)
    return fail (error, "The port is %s, and the array is %s: convert it with astype('%s')", wanted,
                 given, element_type_name (numpy_type));
  if (array->n_dimensions != form.n_dimensions ||
      memcmp (array->shape, form.shape, form.n_dimensions * sizeof *form.shape) != 0)
    return fail (error, "The port is %s, and the array is %s: give it the port's shape", wanted,
                 given);

  return TRUE;
}

gboolean
port_check_array (CugPort *port, const Array *array, GError **error)
{
  g_autoptr (CugStridedView) view = cug_port_get_view (port);
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port);
  g_autofree char *given = array_describe (array);

  if (view != NULL)
    return check_against_view (view, array, error);
  if (cug_buffer_get_size (buffer) != g_bytes_get_size (array->bytes))
    return fail (error, "The port has %" G_GUINT64_FORMAT " bytes, and the array, %s, has %zu",
                 cug_buffer_get_size (buffer), given, g_bytes_get_size (array->bytes));

  return TRUE;
}

static gboolean
write_strided (
    CugBuffer *buffer, CugStridedView *view, const Array *array, CugStream *stream, GError **error)
{
  gsize size = cug_buffer_get_size (buffer);
  g_autofree guint8 *block = allocate_block (size, error);
  g_auto (Array) stored = get_view_form (view);
  guint8 *first;

  /* The bytes between the elements stay as they are. */
  if (block == NULL || !cug_buffer_read_data (buffer, block, size, stream, error))
    return FALSE;

  first = block + get_first_offset (view);
  array_scatter (array, first, get_strides (view));
  if (!array_gather (&stored, first, get_strides (view), error))
    return FALSE;
  if (!g_bytes_equal (stored.bytes, array->bytes))
    return fail (error, "Some of the port's elements share their memory, as after a broadcast, and "
                        "the array has different values for them");

  return cug_buffer_write_data (buffer, block, size, stream, error);
}

gboolean
port_write_array (CugPort *port, Array *array, CugStream *stream, GError **error)
{
  g_autoptr (CugStridedView) view = cug_port_get_view (port);
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port);

  if (!port_check_array (port, array, error))
    return FALSE;
  if (view != NULL && get_view_form (view).type != array->type &&
      !array_round_to_bfloat16 (array, error))
    return FALSE;

  if (view != NULL && !cug_strided_view_is_contiguous (view))
    return write_strided (buffer, view, array, stream, error);

  return cug_buffer_write (buffer, array->bytes, stream, error);
}

gboolean
port_read_array (CugPort *port, Array *array, CugStream *stream, GError **error)
{
  g_autoptr (CugStridedView) view = cug_port_get_view (port);
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port);
  const guint8 *data;

  if (view != NULL)
    *array = get_view_form (view);
  else
    *array = (Array){
      .type = CUG_DATA_TYPE_UINT8,
      .element_size = 1,
      .n_dimensions = 1,
      .shape = { cug_buffer_get_size (buffer) },
    };

  array->bytes = cug_buffer_read (buffer, stream, error);
  if (array->bytes == NULL)
    return FALSE;
  if (view == NULL || cug_strided_view_is_contiguous (view))
    return TRUE;

  data = g_bytes_get_data (array->bytes, NULL);
  return array_gather (array, data + get_first_offset (view), get_strides (view), error);
}
