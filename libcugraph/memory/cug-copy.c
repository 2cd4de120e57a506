/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-copy-private.h"

#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-strided-view-private.h"

/* Shorter rows are slow through the copy engines, and go through a kernel if one can reach them. */
#define SHORTEST_PITCHED_ROW 32

static gboolean
is_pageable (const CugOperand *operand)
{
  return operand->lifetime == NULL ||
         cug_operand_get_allocation (operand)->kind == CUG_MEMORY_KIND_HOST;
}

/* Whether the driver's 3-D copy can express the layout. */
static gboolean
is_pitched (const CugCopy *self)
{
  const CugLayout *layout = &self->layout;
  guint n = layout->n_dimensions;

  if (n > 3 || (layout->shape[n - 1] < SHORTEST_PITCHED_ROW && !is_pageable (&self->operands[0]) &&
                !is_pageable (&self->operands[1])))
    return FALSE;

  for (guint side = 0; side < 2; side++)
    {
      gint64 pitch = layout->strides[side][n - 2], slice = layout->strides[side][0];

      if (pitch < (gint64) layout->shape[n - 1] || pitch > G_MAXINT32 ||
          (n == 3 && (slice % pitch != 0 || slice / pitch < (gint64) layout->shape[1])))
        return FALSE;
    }

  return TRUE;
}

static gboolean
uses_kernel (const CugCopy *self)
{
  return (self->strided && !is_pitched (self)) ||
         cug_operand_is_transient (&self->operands[CUG_DESTINATION]) ||
         cug_operand_is_transient (&self->operands[CUG_SOURCE]);
}

static gboolean
check_copy (const CugOperation *operation, CugContext *context, GError **error)
{
  const CugCopy *self = (const CugCopy *) operation;
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  const CugOperand *source = &self->operands[CUG_SOURCE];
  CugReach reach = uses_kernel (self) ? CUG_REACH_KERNEL : CUG_REACH_COPY;

  if (!self->strided && self->size > MIN (destination->size, source->size))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "Cannot copy %" G_GUINT64_FORMAT " bytes, since the source has %" G_GUINT64_FORMAT
        " and the destination has %" G_GUINT64_FORMAT ": copy no more than the smaller has",
        self->size, source->size, destination->size);
  if (self->strided && cug_layout_overlaps_itself (&self->layout))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The destination's elements overlap each other: check its strides");
  if (self->strided
          ? cug_layout_sides_overlap (&self->layout, self->operands)
          : cug_ranges_overlap (destination->address, self->size, source->address, self->size))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The source and the destination overlap: copy through another buffer");

  if (!cug_operand_check_reach (destination, context, reach, "The destination", error) ||
      !cug_operand_check_reach (source, context, reach, "The source", error))
    return FALSE;

  return reach == CUG_REACH_COPY ||
         cug_context_get_builtin (context, CUG_BUILTIN_COPY_STRIDED, error) != NULL;
}

static CUmemorytype
get_memory_type (const CugCopy *self, guint side)
{
  CugMemoryKind kind = is_pageable (&self->operands[side])
                           ? CUG_MEMORY_KIND_HOST
                           : cug_operand_get_allocation (&self->operands[side])->kind;

  if (kind == CUG_MEMORY_KIND_HOST)
    return CU_MEMORYTYPE_HOST;
  if (self->tags[side] == CU_MEMORYTYPE_HOST && kind == CUG_MEMORY_KIND_DEVICE)
    return CU_MEMORYTYPE_UNIFIED;

  /* Unless all devices can use unified memory beside the host, a node must say which side has it. */
  if (kind == CUG_MEMORY_KIND_UNIFIED && self->tags[side] == CU_MEMORYTYPE_UNIFIED &&
      !self->operands[side].lifetime->context->all_concurrent)
    return CU_MEMORYTYPE_DEVICE;

  return self->tags[side];
}

static void
describe_for_driver (const CugCopy *self, guint64 size, CUDA_MEMCPY3D *copy)
{
  const CugLayout *layout = &self->layout;
  guint64 to = self->operands[CUG_DESTINATION].address, from = self->operands[CUG_SOURCE].address;

  *copy = (CUDA_MEMCPY3D){
    .dstMemoryType = get_memory_type (self, CUG_DESTINATION),
    .srcMemoryType = get_memory_type (self, CUG_SOURCE),
    .WidthInBytes = size,
    .Height = 1,
    .Depth = 1,
  };

  if (self->strided)
    {
      guint n = layout->n_dimensions;

      to += layout->offsets[CUG_DESTINATION];
      from += layout->offsets[CUG_SOURCE];
      copy->WidthInBytes = layout->shape[n - 1];
      copy->Height = layout->shape[n - 2];
      copy->Depth = n == 3 ? layout->shape[0] : 1;
      copy->dstPitch = layout->strides[CUG_DESTINATION][n - 2];
      copy->srcPitch = layout->strides[CUG_SOURCE][n - 2];
      copy->dstHeight =
          n == 3 ? layout->strides[CUG_DESTINATION][0] / copy->dstPitch : copy->Height;
      copy->srcHeight = n == 3 ? layout->strides[CUG_SOURCE][0] / copy->srcPitch : copy->Height;
    }

  if (copy->dstMemoryType == CU_MEMORYTYPE_HOST)
    copy->dstHost = cug_address_to_pointer (to);
  else
    copy->dstDevice = to;

  if (copy->srcMemoryType == CU_MEMORYTYPE_HOST)
    copy->srcHost = cug_address_to_pointer (from);
  else
    copy->srcDevice = from;
}

static gboolean
is_in_device_memory (const CugOperand *operand)
{
  return !is_pageable (operand) &&
         cug_operand_get_allocation (operand)->kind == CUG_MEMORY_KIND_DEVICE;
}

/* An executable takes no new parameters for the driver's pitched copy, so within the device's
 * memory its usual form is a kernel. */
static gboolean
is_better_as_kernel (const CugCopy *self, CugContext *context, CugForm form)
{
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  const CugOperand *source = &self->operands[CUG_SOURCE];
  gboolean wanted = form == CUG_FORM_KERNEL ||
                    (form == CUG_FORM_USUAL && self->strided && is_in_device_memory (destination) &&
                     is_in_device_memory (source));

  return wanted && context->builtins[CUG_BUILTIN_COPY_STRIDED] != NULL &&
         cug_operand_check_reach (destination, context, CUG_REACH_KERNEL, "", NULL) &&
         cug_operand_check_reach (source, context, CUG_REACH_KERNEL, "", NULL);
}

static void
describe_copy_as_kernel (const CugCopy *self, CugContext *context, CugDescription *description)
{
  const CugLayout flat = {
    .n_dimensions = 1,
    .shape = { self->size },
    .strides = { { 1 }, { 1 } },
  };

  cug_layout_describe (self->strided ? &self->layout : &flat, context,
                       self->operands[CUG_DESTINATION].address, self->operands[CUG_SOURCE].address,
                       description);
}

static void
describe_copy (const CugOperation *operation, CugContext *context, CugDescription *description)
{
  const CugCopy *self = (const CugCopy *) operation;
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  const CugOperand *source = &self->operands[CUG_SOURCE];

  description->idle = self->size == 0;
  if (uses_kernel (self) || is_better_as_kernel (self, context, description->form))
    describe_copy_as_kernel (self, context, description);
  else if (destination->size == 0 || source->size == 0)
    description->node.type = CU_GRAPH_NODE_TYPE_EMPTY;
  else
    {
      description->node.type = CU_GRAPH_NODE_TYPE_MEMCPY;
      description->node.memcpy.copyCtx = context->handle;
      describe_for_driver (self, MAX (self->size, 1), &description->node.memcpy.copyParams);
    }
}

static gboolean
enqueue_copy (const CugOperation *operation, const CugSite *site, GError **error)
{
  const CugCopy *self = (const CugCopy *) operation;
  CugDescription description;

  if (!cug_operation_check_resident (operation, error))
    return FALSE;
  if (self->size == 0)
    return TRUE;
  if (!self->strided)
    return cug_context_check (site->context,
                              site->driver->MemcpyAsync (self->operands[CUG_DESTINATION].address,
                                                         self->operands[CUG_SOURCE].address,
                                                         self->size, site->stream),
                              "copy", error);

  description.form = CUG_FORM_ENGINE;
  describe_copy (operation, site->context, &description);
  if (uses_kernel (self))
    return cug_enqueue_builtin (&description, site, "copy", error);

  return cug_context_check (
      site->context,
      site->driver->Memcpy3DAsync (&description.node.memcpy.copyParams, site->stream), "copy",
      error);
}

static void
print_copy_side (const CugCopy *self, guint side, GString *text)
{
  CUmemorytype tag = get_memory_type (self, side);

  cug_operand_print_memory (&self->operands[side], text);
  g_string_append_printf (text, " (%s addressing)",
                          tag == CU_MEMORYTYPE_UNIFIED ? "unified"
                          : tag == CU_MEMORYTYPE_HOST  ? "host"
                                                       : "device");
}

static void
print_copy_briefly (const CugOperation *operation, GString *text)
{
  g_autofree char *size =
      g_format_size_full (((const CugCopy *) operation)->size, G_FORMAT_SIZE_IEC_UNITS);

  g_string_append_printf (text, "memcpy of %s", size);
}

static void
print_copy (const CugOperation *operation, GString *text)
{
  const CugCopy *self = (const CugCopy *) operation;

  g_string_append_printf (text, "%" G_GUINT64_FORMAT " %sbytes from ", self->size,
                          self->strided ? "strided " : "");
  print_copy_side (self, CUG_SOURCE, text);
  g_string_append (text, " to ");
  print_copy_side (self, CUG_DESTINATION, text);
}

const CugOperationClass cug_copy_class = {
  .name = "memcpy",
  .flags = CUG_OPERATION_DEVICE_WORK,
  .colour = CUG_COLOUR_TRANSFER,
  .check = check_copy,
  .enqueue = enqueue_copy,
  .describe = describe_copy,
  .print = print_copy,
  .print_briefly = print_copy_briefly,
};

gboolean
cug_copy_init (CugCopy *self,
               const CugOperand *destination,
               const CugOperand *source,
               gint64 size,
               GError **error)
{
  if (size < -1)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The size of a copy cannot be %" G_GINT64_FORMAT
                     ": pass a number of bytes, or -1 for all",
                     size);
  if (size == -1 && destination->size != source->size)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The source has %" G_GUINT64_FORMAT
                     " bytes and the destination has %" G_GUINT64_FORMAT ": slice the larger one",
                     source->size, destination->size);

  CUG_OPERATION_INIT (self, &cug_copy_class);
  self->operation.size = G_STRUCT_OFFSET (CugCopy, layout);
  self->operands[CUG_DESTINATION] = *destination;
  self->operands[CUG_SOURCE] = *source;
  self->size = size == -1 ? source->size : (guint64) size;
  self->tags[CUG_DESTINATION] = CU_MEMORYTYPE_UNIFIED;
  self->tags[CUG_SOURCE] = CU_MEMORYTYPE_UNIFIED;
  self->strided = FALSE;
  return TRUE;
}

gboolean
cug_copy_init_buffers (
    CugCopy *self, CugBuffer *destination, CugBuffer *source, gint64 size, GError **error)
{
  CugOperand to, from;

  return cug_buffer_to_operand (destination, CUG_ACCESS_WRITE, &to, error) &&
         cug_buffer_to_operand (source, CUG_ACCESS_READ, &from, error) &&
         cug_copy_init (self, &to, &from, size, error);
}

void
cug_copy_set_layout (CugCopy *self, const CugLayout *layout)
{
  self->layout = *layout;
  cug_layout_simplify (&self->layout);
  self->size = cug_layout_count_bytes (&self->layout);
  self->strided = self->layout.n_dimensions > 1;
  if (self->strided)
    self->operation.size = sizeof *self;
}

gboolean
cug_copy_init_views (CugCopy *self,
                     CugStridedView *destination,
                     CugStridedView *source,
                     GError **error)
{
  CugOperand to, from;

  return cug_strided_view_to_operand (destination, CUG_ACCESS_WRITE, &to, error) &&
         cug_strided_view_to_operand (source, CUG_ACCESS_READ, &from, error) &&
         cug_copy_init_view_operands (self, &to, &from, error);
}

gboolean
cug_copy_init_view_operands (CugCopy *self,
                             const CugOperand *to,
                             const CugOperand *from,
                             GError **error)
{
  CugStridedView *destination = to->object, *source = from->object;
  CugLayout layout = {
    .offsets[CUG_DESTINATION] = destination->offset - destination->start,
    .offsets[CUG_SOURCE] = source->offset - source->start,
  };

  if (destination->data_type != source->data_type ||
      destination->n_dimensions != source->n_dimensions ||
      memcmp (destination->shape, source->shape, sizeof source->shape) != 0)
    {
      g_autofree char *to_text = cug_strided_view_describe (destination);
      g_autofree char *from_text = cug_strided_view_describe (source);

      return cug_fail (error, INVALID_ARGUMENT,
                       "Cannot copy %s to %s: the types and shapes must be equal", from_text,
                       to_text);
    }

  for (guint i = 0; i < source->n_dimensions; i++)
    cug_layout_append (&layout, source->shape[i], destination->strides[i], source->strides[i]);
  cug_layout_append (&layout, cug_data_type_get_size (source->data_type), 1, 1);

  cug_copy_init (self, to, from, 0, NULL);
  cug_copy_set_layout (self, &layout);
  return TRUE;
}

/**
 * cug_buffer_copy_to:
 * @self: a buffer
 * @destination: a buffer of the same size that does not overlap it
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Copies the whole buffer. The two may be of any kinds, and on different GPUs.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_buffer_copy_to (CugBuffer *self, CugBuffer *destination, CugStream *stream, GError **error)
{
  CugCopy copy;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (CUG_IS_BUFFER (destination), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return cug_copy_init_buffers (&copy, destination, self, -1, error) &&
         cug_stream_submit (stream, &copy.operation, error);
}

/**
 * cug_buffer_copy_from:
 * @self: a buffer
 * @source: a buffer of the same size that does not overlap it
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Is [method@Buffer.copy_to] the other way round.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_buffer_copy_from (CugBuffer *self, CugBuffer *source, CugStream *stream, GError **error)
{
  return cug_buffer_copy_to (source, self, stream, error);
}

/**
 * cug_strided_view_copy_to:
 * @self: a view
 * @destination: a view of the same type and shape
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Copies each element. The strides may differ, so this also packs, pads and transposes. Pitched
 * 2-D and 3-D layouts use the copy engines, and others a built-in kernel, which cannot reach
 * pageable memory.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_strided_view_copy_to (CugStridedView *self,
                          CugStridedView *destination,
                          CugStream *stream,
                          GError **error)
{
  CugCopy copy;

  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), FALSE);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (destination), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return cug_copy_init_views (&copy, destination, self, error) &&
         cug_stream_submit (stream, &copy.operation, error);
}
