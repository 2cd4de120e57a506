/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Copies and fills. */

#include "archive/cug-codec-private.h"
#include "memory/cug-copy-private.h"
#include "memory/cug-fill-private.h"

/* The offsets of the first byte, and then each dimension with its two strides. */
#define LAYOUT_TYPE "(tta(txx))"

#define COPY_TYPE "(uutm" LAYOUT_TYPE ")"
#define COPY_FORMAT "(uutm@" LAYOUT_TYPE ")"
#define FILL_TYPE "(uaybm" LAYOUT_TYPE ")"
#define FILL_FORMAT "(u@aybm@" LAYOUT_TYPE ")"

static GVariant *
encode_layout (const CugLayout *layout)
{
  GVariantBuilder dimensions = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a(txx)"));

  for (guint i = 0; i < layout->n_dimensions; i++)
    g_variant_builder_add (&dimensions, "(txx)", layout->shape[i],
                           layout->strides[CUG_DESTINATION][i], layout->strides[CUG_SOURCE][i]);

  return g_variant_new (LAYOUT_TYPE, layout->offsets[CUG_DESTINATION], layout->offsets[CUG_SOURCE],
                        &dimensions);
}

/* Whether one side of a layout stays within @size bytes. */
static gboolean
layout_fits (const CugLayout *layout, guint side, guint64 size)
{
  guint64 lowest = layout->offsets[side], highest = lowest, count = 1, reach;

  for (guint i = 0; i < layout->n_dimensions; i++)
    if (layout->shape[i] == 0)
      return FALSE;

  for (guint i = 0; i < layout->n_dimensions; i++)
    {
      gint64 stride = layout->strides[side][i];
      guint64 step = stride < 0 ? -(guint64) stride : (guint64) stride;

      if (!g_uint64_checked_mul (&count, count, layout->shape[i]) ||
          !g_uint64_checked_mul (&reach, layout->shape[i] - 1, step))
        return FALSE;

      if (stride < 0)
        {
          if (reach > lowest)
            return FALSE;
          lowest -= reach;
        }
      else if (!g_uint64_checked_add (&highest, highest, reach))
        {
          return FALSE;
        }
    }

  return highest < size && count <= G_MAXINT64;
}

static gboolean
decode_layout (GVariant *record, const guint64 sizes[2], CugLayout *layout, GError **error)
{
  g_autoptr (GVariantIter) dimensions = NULL;
  gint64 strides[2] = { 0 };
  guint64 length;

  *layout = (CugLayout){ 0 };
  g_variant_get (record, LAYOUT_TYPE, &layout->offsets[CUG_DESTINATION],
                 &layout->offsets[CUG_SOURCE], &dimensions);
  if (g_variant_iter_n_children (dimensions) < 2 ||
      g_variant_iter_n_children (dimensions) > G_N_ELEMENTS (layout->shape))
    return cug_fail_malformed (error, "a strided layout has too few or too many dimensions");

  while (g_variant_iter_next (dimensions, "(txx)", &length, &strides[0], &strides[1]))
    cug_layout_append (layout, length, strides[0], strides[1]);

  if (strides[0] != 1 || strides[1] != 1 || !layout_fits (layout, 0, sizes[0]) ||
      !layout_fits (layout, 1, sizes[1]))
    return cug_fail_malformed (error, "a strided layout does not fit its memory");

  return TRUE;
}

static GVariant *
encode_copy (const CugOperation *operation, CugEncoder *encoder, GError **error)
{
  const CugCopy *self = (const CugCopy *) operation;
  const CugOperand *to = &self->operands[CUG_DESTINATION], *from = &self->operands[CUG_SOURCE];
  guint32 destination, source;

  if (!cug_memory_writer_add (encoder->memory, to, &destination, error) ||
      !cug_memory_writer_add (encoder->memory, from, &source, error))
    return NULL;

  if (cug_allocation_is_host_accessible (cug_operand_get_allocation (from)))
    cug_memory_writer_note_upload (encoder->memory, to, from);

  return g_variant_new (COPY_FORMAT, destination, source, self->size,
                        self->strided && self->size > 0 ? encode_layout (&self->layout) : NULL);
}

static CugOperation *
decode_copy (const CugCodec *codec, GVariant *record, CugDecoder *decoder, GError **error)
{
  g_autoptr (GVariant) strided = NULL;
  guint32 destination, source;
  CugOperand to, from;
  CugLayout layout;
  guint64 size;
  CugCopy copy;

  g_variant_get (record, COPY_FORMAT, &destination, &source, &size, &strided);
  if (!cug_memory_reader_get (decoder->memory, destination, CUG_ACCESS_WRITE, &to, error) ||
      !cug_memory_reader_get (decoder->memory, source, CUG_ACCESS_READ, &from, error) ||
      !cug_copy_init (&copy, &to, &from, (gint64) MIN (size, G_MAXINT64), error))
    return NULL;

  if (strided != NULL)
    {
      if (!decode_layout (strided, (guint64[]){ to.size, from.size }, &layout, error))
        return NULL;
      cug_copy_set_layout (&copy, &layout);
    }

  return cug_operation_copy (&copy.operation, error);
}

static GVariant *
encode_fill (const CugOperation *operation, CugEncoder *encoder, GError **error)
{
  const CugFill *self = (const CugFill *) operation;
  g_autoptr (GBytes) pattern = cug_fill_get_pattern (self);
  gboolean has_layout = self->strided && cug_fill_count_bytes (self) > 0;
  guint32 destination;

  if (!cug_memory_writer_add (encoder->memory, &self->operands[CUG_DESTINATION], &destination,
                              error))
    return NULL;

  return g_variant_new (FILL_FORMAT, destination,
                        g_variant_new_from_bytes (G_VARIANT_TYPE_BYTESTRING, pattern, TRUE),
                        self->aligned != FALSE, has_layout ? encode_layout (&self->layout) : NULL);
}

static CugOperation *
decode_fill (const CugCodec *codec, GVariant *record, CugDecoder *decoder, GError **error)
{
  g_autoptr (GVariant) value = NULL, strided = NULL;
  g_autoptr (CugBuffer) storage = NULL;
  g_autoptr (GBytes) pattern = NULL;
  gboolean is_integer;
  guint32 destination;
  CugOperand to;
  CugFill fill;
  gsize size;

  g_variant_get (record, FILL_FORMAT, &destination, &value, &is_integer, &strided);
  size = g_variant_get_size (value);
  pattern = g_bytes_new (g_variant_get_data (value), size);
  if (is_integer && (size > sizeof (guint64) || (size & (size - 1)) != 0))
    return cug_fail_malformed_null (error, "a fill has an integer of %zu bytes", size);

  if (!cug_memory_reader_get (decoder->memory, destination, CUG_ACCESS_WRITE, &to, error) ||
      !cug_fill_init (&fill, cug_operand_get_buffer (&to), error) ||
      !cug_fill_set_pattern (&fill, pattern, &storage, error))
    return NULL;

  fill.operands[CUG_DESTINATION] = to;
  fill.aligned = is_integer;
  if (strided != NULL)
    {
      if (!decode_layout (strided, (guint64[]){ to.size, size }, &fill.layout, error))
        return NULL;
      fill.strided = TRUE;
      fill.operation.size = sizeof fill;
    }

  return cug_operation_copy (&fill.operation, error);
}

CUG_DEFINE_CODEC (
    copy, .klass = &cug_copy_class, .type = COPY_TYPE, .encode = encode_copy, .decode = decode_copy)
CUG_DEFINE_CODEC (
    fill, .klass = &cug_fill_class, .type = FILL_TYPE, .encode = encode_fill, .decode = decode_fill)
