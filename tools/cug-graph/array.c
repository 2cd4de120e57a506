/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "array.h"

#include "element.h"
#include "failure.h"
#include "text.h"

/* Visits strided memory in row-major order, one run of adjacent elements at a time. */
typedef struct
{
  const gint64 *shape;
  const gint64 *strides;
  gsize n_outer; /* the dimensions that are not within a run */
  gsize run_size;
  gint64 index[ARRAY_MAX_DIMENSIONS];
  gint64 offset;
} Walk;

static Walk
walk_begin (const Array *array, const gint64 *strides)
{
  Walk walk = {
    .shape = array->shape,
    .strides = strides,
    .n_outer = array->n_dimensions,
    .run_size = array->element_size,
  };

  while (walk.n_outer > 0 && strides[walk.n_outer - 1] == (gint64) walk.run_size)
    {
      walk.n_outer--;
      walk.run_size *= array->shape[walk.n_outer];
    }

  return walk;
}

static void
walk_advance (Walk *self)
{
  for (gsize i = self->n_outer; i-- > 0;)
    {
      self->index[i]++;
      if (self->index[i] < self->shape[i])
        {
          self->offset += self->strides[i];
          return;
        }

      self->offset -= (self->shape[i] - 1) * self->strides[i];
      self->index[i] = 0;
    }
}

gpointer
allocate_block (gsize size, GError **error)
{
  gpointer block = g_try_malloc (MAX (size, 1));

  if (block == NULL)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_NO_SPACE, "The host has no room for %zu bytes",
                 size);
  return block;
}

void
array_clear (Array *self)
{
  g_clear_pointer (&self->bytes, g_bytes_unref);
}

static void
array_take_block (Array *self, gpointer block, gsize size)
{
  array_clear (self);
  self->bytes = g_bytes_new_take (block, size);
}

void
array_set_type (Array *self, CugDataType type)
{
  self->type = type;
  self->element_size = cug_data_type_get_size (type);
}

const char *
array_get_type_name (const Array *self)
{
  return self->type != CUG_DATA_TYPE_NONE ? element_type_name (self->type) : self->other_type;
}

gboolean
array_measure (const Array *self, gsize *size, GError **error)
{
  gsize product = self->element_size;
  gboolean is_empty = FALSE;

  /* The other lengths of an empty array count too, as its strides are made of them. */
  for (gsize i = 0; i < self->n_dimensions; i++)
    if (self->shape[i] == 0)
      is_empty = TRUE;
    else if (!g_size_checked_mul (&product, product, self->shape[i]) || product > G_MAXSSIZE)
      return fail (error, "The array's shape is larger than any memory");

  *size = is_empty ? 0 : product;
  return TRUE;
}

gsize
array_get_count (const Array *self)
{
  return g_bytes_get_size (self->bytes) / self->element_size;
}

const guint8 *
array_get_element (const Array *self, gsize position)
{
  return g_bytes_get_region (self->bytes, self->element_size, position * self->element_size, 1);
}

char *
array_describe (const Array *self)
{
  GString *text = g_string_new (array_get_type_name (self));

  g_string_append_c (text, ' ');
  text_append_list (text, self->shape, self->n_dimensions);
  return g_string_free (text, FALSE);
}

void
array_append_index (const Array *self, gsize position, GString *text)
{
  gint64 index[ARRAY_MAX_DIMENSIONS];

  for (gsize i = self->n_dimensions; i-- > 0; position /= self->shape[i])
    index[i] = position % self->shape[i];
  text_append_list (text, index, self->n_dimensions);
}

gboolean
array_gather (Array *self, const guint8 *first, const gint64 *strides, GError **error)
{
  Walk walk = walk_begin (self, strides);
  guint8 *block;
  gsize size;

  if (!array_measure (self, &size, error))
    return FALSE;

  block = allocate_block (size, error);
  if (block == NULL)
    return FALSE;

  for (gsize done = 0; done < size; done += walk.run_size, walk_advance (&walk))
    memcpy (block + done, first + walk.offset, walk.run_size);

  array_take_block (self, block, size);
  return TRUE;
}

void
array_scatter (const Array *self, guint8 *first, const gint64 *strides)
{
  Walk walk = walk_begin (self, strides);
  gsize size;
  const guint8 *data = g_bytes_get_data (self->bytes, &size);

  for (gsize done = 0; done < size; done += walk.run_size, walk_advance (&walk))
    memcpy (first + walk.offset, data + done, walk.run_size);
}

gboolean
array_swap_bytes (Array *self, gsize width, GError **error)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (self->bytes, &size);
  guint8 *block = allocate_block (size, error);

  if (block == NULL)
    return FALSE;

  for (gsize start = 0; start < size; start += width)
    for (gsize i = 0; i < width; i++)
      block[start + i] = data[start + width - 1 - i];

  array_take_block (self, block, size);
  return TRUE;
}

gboolean
array_round_to_bfloat16 (Array *self, GError **error)
{
  const guint8 *data = g_bytes_get_data (self->bytes, NULL);
  gsize count = array_get_count (self);
  guint16 *block = allocate_block (count * sizeof *block, error);
  guint32 bits;

  if (block == NULL)
    return FALSE;

  for (gsize i = 0; i < count; i++)
    {
      memcpy (&bits, data + i * sizeof bits, sizeof bits);
      block[i] = bfloat16_from_float32 (bits);
    }

  array_set_type (self, CUG_DATA_TYPE_BFLOAT16);
  array_take_block (self, block, count * sizeof *block);
  return TRUE;
}

gboolean
array_widen_bfloat16 (Array *self, GError **error)
{
  const guint8 *data = g_bytes_get_data (self->bytes, NULL);
  gsize count = array_get_count (self);
  guint32 *block = allocate_block (count * sizeof *block, error);
  guint16 bits;

  if (block == NULL)
    return FALSE;

  for (gsize i = 0; i < count; i++)
    {
      memcpy (&bits, data + i * sizeof bits, sizeof bits);
      block[i] = bfloat16_to_float32 (bits);
    }

  array_set_type (self, CUG_DATA_TYPE_FLOAT32);
  array_take_block (self, block, count * sizeof *block);
  return TRUE;
}
