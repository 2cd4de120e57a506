/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-fill-private.h"

#include "core/cug-stream-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-number-private.h"
#include "memory/cug-pool-memory-resource.h"
#include "memory/cug-strided-view-private.h"

#define PATTERN_KEY "cug-pattern"

typedef enum
{
  BY_DRIVER,
  BY_VECTORS,
  BY_STRIDES
} Method;

static Method
choose_fill_method (const CugFill *self)
{
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  guint64 width = self->pattern_size;

  if (self->strided || width > 16 || (width & (width - 1)) != 0)
    return BY_STRIDES;

  if (width <= 4 && !cug_operand_is_transient (destination) &&
      (destination->address & (width - 1)) == 0)
    return BY_DRIVER;

  return BY_VECTORS;
}

static gboolean
check_fill (const CugOperation *operation, CugContext *context, GError **error)
{
  const CugFill *self = (const CugFill *) operation;
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  Method method = choose_fill_method (self);

  if (self->strided && self->pattern_size != self->layout.shape[self->layout.n_dimensions - 1])
    return cug_fail (error, INVALID_ARGUMENT,
                     "The value has %" G_GUINT64_FORMAT
                     " bytes, but the view's elements have %" G_GUINT64_FORMAT
                     ": pass a number, or the bytes of exactly one element",
                     self->pattern_size, self->layout.shape[self->layout.n_dimensions - 1]);
  if (!self->strided && destination->size % self->pattern_size != 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The buffer's size, %" G_GUINT64_FORMAT
                     " bytes, is not a multiple of the fill's width, %" G_GUINT64_FORMAT
                     ": slice the buffer, or use another width",
                     destination->size, self->pattern_size);
  if (self->aligned && destination->size > 0 &&
      (destination->address & (self->pattern_size - 1)) != 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The buffer's offset is not a multiple of the fill's width, %" G_GUINT64_FORMAT
                     ", but %" G_GUINT64_FORMAT
                     " bytes more: slice it at a multiple, or use a smaller width",
                     self->pattern_size, destination->address % self->pattern_size);

  if (!cug_operand_check_reach (destination, context, CUG_REACH_KERNEL, "The destination", error) ||
      !cug_operand_check_reach (&self->operands[CUG_SOURCE], context, CUG_REACH_KERNEL,
                                "The pattern", error))
    return FALSE;
  if (method == BY_DRIVER)
    return TRUE;

  return cug_context_get_builtin (
             context, method == BY_VECTORS ? CUG_BUILTIN_FILL_VECTORS : CUG_BUILTIN_COPY_STRIDED,
             error) != NULL;
}

static void
describe_fill_by_vectors (const CugFill *self, CugContext *context, CugDescription *description)
{
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  guint8 *vector = (guint8 *) &description->values.words[2];

  description->values.words[0] = destination->address;
  description->values.words[1] = destination->size;
  for (guint i = 0; i < 16; i++)
    vector[(destination->address + i) % 16] = self->pattern[i & (self->pattern_size - 1)];

  cug_describe_builtin (context, CUG_BUILTIN_FILL_VECTORS, destination->size / 16 + 2, description);
}

static void
describe_fill_by_strides (const CugFill *self, CugContext *context, CugDescription *description)
{
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  CugLayout layout = { 0 };

  if (self->strided)
    layout = self->layout;
  else
    {
      cug_layout_append (&layout, destination->size / self->pattern_size,
                         (gint64) self->pattern_size, 0);
      cug_layout_append (&layout, self->pattern_size, 1, 1);
    }

  cug_layout_describe (&layout, context, destination->address, self->operands[CUG_SOURCE].address,
                       description);
  memcpy (description->values.strided.value, self->pattern,
          MIN (self->pattern_size, sizeof self->pattern));
}

static guint32
get_pattern_word (const CugFill *self)
{
  guint32 word;

  memcpy (&word, self->pattern, sizeof word);
  return word & G_MAXUINT32 >> (32 - 8 * self->pattern_size);
}

static void
describe_fill (const CugOperation *operation, CugContext *context, CugDescription *description)
{
  const CugFill *self = (const CugFill *) operation;
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  Method method = choose_fill_method (self);

  if (method == BY_VECTORS || (method == BY_DRIVER && description->form == CUG_FORM_KERNEL &&
                               context->builtins[CUG_BUILTIN_FILL_VECTORS] != NULL))
    describe_fill_by_vectors (self, context, description);
  else if (method == BY_STRIDES)
    describe_fill_by_strides (self, context, description);
  else if (destination->size == 0)
    description->node.type = CU_GRAPH_NODE_TYPE_EMPTY;
  else
    {
      description->node.type = CU_GRAPH_NODE_TYPE_MEMSET;
      description->node.memset = (CUDA_MEMSET_NODE_PARAMS_v2){
        .dst = destination->address,
        .value = get_pattern_word (self),
        .elementSize = self->pattern_size,
        .width = destination->size / self->pattern_size,
        .height = 1,
        .ctx = context->handle,
      };
    }

  description->idle = destination->size == 0;
}

static gboolean
enqueue_fill (const CugOperation *operation, const CugSite *site, GError **error)
{
  const CugFill *self = (const CugFill *) operation;
  const CugOperand *destination = &self->operands[CUG_DESTINATION];
  CUresult result;

  if (!cug_operation_check_resident (operation, error))
    return FALSE;
  if (destination->size == 0)
    return TRUE;

  if (choose_fill_method (self) != BY_DRIVER)
    {
      CugDescription description;

      description.form = CUG_FORM_ENGINE;
      describe_fill (operation, site->context, &description);
      return cug_enqueue_builtin (&description, site, "fill the buffer", error);
    }

  if (self->pattern_size == 1)
    result = site->driver->MemsetD8Async (destination->address, get_pattern_word (self),
                                          destination->size, site->stream);
  else if (self->pattern_size == 2)
    result = site->driver->MemsetD16Async (destination->address, get_pattern_word (self),
                                           destination->size / 2, site->stream);
  else
    result = site->driver->MemsetD32Async (destination->address, get_pattern_word (self),
                                           destination->size / 4, site->stream);

  return cug_context_check (site->context, result, "fill the buffer", error);
}

guint64
cug_fill_count_bytes (const CugFill *self)
{
  return self->strided ? cug_layout_count_bytes (&self->layout)
                       : self->operands[CUG_DESTINATION].size;
}

static void
print_fill_briefly (const CugOperation *operation, GString *text)
{
  g_autofree char *size = g_format_size_full (cug_fill_count_bytes ((const CugFill *) operation),
                                              G_FORMAT_SIZE_IEC_UNITS);

  g_string_append_printf (text, "memset of %s", size);
}

static void
print_fill (const CugOperation *operation, GString *text)
{
  const CugFill *self = (const CugFill *) operation;

  g_string_append_printf (text, "%" G_GUINT64_FORMAT " %sbytes of ", cug_fill_count_bytes (self),
                          self->strided ? "strided " : "");
  cug_operand_print_memory (&self->operands[CUG_DESTINATION], text);
  if (self->pattern_size > 8)
    {
      g_string_append_printf (text, " with a %" G_GUINT64_FORMAT "-byte pattern",
                              self->pattern_size);
      return;
    }

  g_string_append (text, " with 0x");
  for (guint64 i = self->pattern_size; i-- > 0;)
    g_string_append_printf (text, "%02X", self->pattern[i]);
}

const CugOperationClass cug_fill_class = {
  .name = "memset",
  .flags = CUG_OPERATION_DEVICE_WORK,
  .colour = CUG_COLOUR_TRANSFER,
  .check = check_fill,
  .enqueue = enqueue_fill,
  .describe = describe_fill,
  .print = print_fill,
  .print_briefly = print_fill_briefly,
};

static void
init_fill (CugFill *self, gboolean strided)
{
  CUG_OPERATION_INIT (self, &cug_fill_class);
  if (!strided)
    self->operation.size = G_STRUCT_OFFSET (CugFill, layout);
  self->operands[CUG_SOURCE] = (CugOperand){ 0 };
  self->strided = strided;
}

gboolean
cug_fill_init (CugFill *self, CugBuffer *destination, GError **error)
{
  init_fill (self, FALSE);
  return cug_buffer_to_operand (destination, CUG_ACCESS_WRITE, &self->operands[CUG_DESTINATION],
                                error);
}

gboolean
cug_fill_init_view (CugFill *self, CugStridedView *destination, GError **error)
{
  CugLayout *layout = &self->layout;
  guint element_size = cug_data_type_get_size (destination->data_type);

  if (!cug_strided_view_to_operand (destination, CUG_ACCESS_WRITE, &self->operands[CUG_DESTINATION],
                                    error))
    return FALSE;

  /* Writing the same value twice changes nothing, so a dimension that stands still is left out. */
  *layout = (CugLayout){ .offsets[CUG_DESTINATION] = destination->offset - destination->start };
  for (guint i = 0; i < destination->n_dimensions; i++)
    if (destination->strides[i] != 0 || destination->shape[i] == 0)
      cug_layout_append (layout, destination->shape[i], destination->strides[i], 0);
  cug_layout_append (layout, element_size, 1, 1);
  cug_layout_simplify (layout);

  init_fill (
      self, layout->n_dimensions > 2 ||
                (layout->n_dimensions == 2 && layout->strides[CUG_DESTINATION][0] != element_size));
  return TRUE;
}

void
cug_fill_init_from (CugFill *self, const CugOperation *other)
{
  self->operation = (CugOperation){
    .klass = other->klass,
    .operands = self->operands,
    .n_operands = other->n_operands,
    .size = other->size,
  };
  memcpy (self->operands, other + 1, other->size - sizeof *other);
}

static void
set_fill_value (CugFill *self, gconstpointer value, gsize size, gboolean aligned)
{
  memset (self->pattern, 0, sizeof (guint64));
  memcpy (self->pattern, value, MIN (size, sizeof self->pattern));
  self->operands[CUG_SOURCE] = (CugOperand){ 0 };
  self->pattern_size = size;
  self->aligned = aligned;
}

gboolean
cug_fill_set_integer (CugFill *self, gint64 value, guint width, GError **error)
{
  const CugStridedView *view = cug_operand_get_view (&self->operands[CUG_DESTINATION]);

  if (G_UNLIKELY (view != NULL && (view->data_type >= CUG_DATA_TYPE_FLOAT16 ||
                                   width != cug_data_type_get_size (view->data_type))))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "This node fills a view, whose type is not an integer of width %u: use set_element()",
        width);
  if (width != 1 && width != 2 && width != 4 && width != 8)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A fill's width is 1, 2, 4 or 8 bytes, not %u: use a pattern for other widths",
                     width);
  if (width < 8 && (value < -(G_GINT64_CONSTANT (1) << (8 * width - 1)) ||
                    value >= G_GINT64_CONSTANT (1) << 8 * width))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The value %" G_GINT64_FORMAT
                     " does not fit a width of %u, signed or unsigned: use a larger width",
                     value, width);

  set_fill_value (self, &value, width, TRUE);
  return TRUE;
}

gboolean
cug_fill_set_element (CugFill *self, const GValue *value, GError **error)
{
  CugStridedView *view = self->operands[CUG_DESTINATION].object;
  GBytes *bytes = cug_value_get_bytes (value);
  guint8 element[16];
  CugNumber number;
  guint size;

  if (!CUG_IS_STRIDED_VIEW (view))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "The destination is an untyped buffer: give an integer and a width, or a pattern");

  size = cug_data_type_get_size (view->data_type);
  if (bytes != NULL && g_bytes_get_size (bytes) == size)
    memcpy (element, g_bytes_get_data (bytes, NULL), size);
  else if (!cug_number_init (&number, value))
    return cug_fail (error, INVALID_ARGUMENT,
                     "A view is filled with a number, or with the %u bytes of one element", size);
  else if (!cug_number_store (&number, view->data_type, element, error))
    return FALSE;

  set_fill_value (self, element, size, FALSE);
  return TRUE;
}

static CugBuffer *
upload_pattern (CugDevice *device, GBytes *bytes, GError **error)
{
  g_autoptr (CugMemoryResource) resource = cug_device_get_memory_resource (device);
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  buffer = cug_memory_resource_allocate (resource, g_bytes_get_size (bytes), NULL, error);
  if (buffer == NULL)
    return NULL;

  stream = cug_stream_new (device, error);
  if (stream == NULL || !cug_buffer_write (buffer, bytes, stream, error))
    return NULL;

  g_object_set_data_full (G_OBJECT (buffer), PATTERN_KEY, g_bytes_ref (bytes),
                          (GDestroyNotify) g_bytes_unref);
  return g_steal_pointer (&buffer);
}

GBytes *
cug_fill_get_pattern (const CugFill *self)
{
  GObject *storage = self->operands[CUG_SOURCE].object;

  return storage != NULL ? g_bytes_ref (g_object_get_data (storage, PATTERN_KEY))
                         : g_bytes_new (self->pattern, self->pattern_size);
}

gboolean
cug_fill_set_pattern (CugFill *self, GBytes *pattern, CugBuffer **storage, GError **error)
{
  CugBuffer *destination = cug_operand_get_buffer (&self->operands[CUG_DESTINATION]);
  gsize size = g_bytes_get_size (pattern);

  if (size == 0)
    return cug_fail (error, INVALID_ARGUMENT, "The pattern is empty: pass at least one byte");

  set_fill_value (self, g_bytes_get_data (pattern, NULL), size, FALSE);
  if (size <= sizeof self->pattern)
    return TRUE;

  *storage = upload_pattern (destination->device, pattern, error);
  if (*storage == NULL)
    return FALSE;

  return cug_buffer_to_operand (*storage, CUG_ACCESS_READ, &self->operands[CUG_SOURCE], error);
}

/**
 * cug_buffer_fill:
 * @self: a buffer
 * @value: an integer that fits @width, signed or unsigned
 * @width: 1, 2, 4 or 8 bytes
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Repeats an integer over the whole buffer, whose size and offset must be multiples of @width. A
 * negative value is stored in two's complement. For floats, use a [class@StridedView] or a
 * pattern.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_buffer_fill (CugBuffer *self, gint64 value, guint width, CugStream *stream, GError **error)
{
  CugFill fill;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return cug_fill_init (&fill, self, error) && cug_fill_set_integer (&fill, value, width, error) &&
         cug_stream_submit (stream, &fill.operation, error);
}

/**
 * cug_buffer_fill_pattern:
 * @self: a buffer
 * @pattern: bytes whose length divides the buffer's size
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Repeats a pattern over the whole buffer, at any offset. A pattern of more than 64 bytes is
 * uploaded before the call returns.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_buffer_fill_pattern (CugBuffer *self, GBytes *pattern, CugStream *stream, GError **error)
{
  g_autoptr (CugBuffer) storage = NULL;
  CugFill fill;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (pattern != NULL, FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return cug_fill_init (&fill, self, error) &&
         cug_fill_set_pattern (&fill, pattern, &storage, error) &&
         cug_stream_submit (stream, &fill.operation, error);
}

/**
 * cug_strided_view_fill:
 * @self: a view
 * @value: a number, or the `GBytes` of one element
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Sets each element to @value, converted to the view's type as a kernel's argument would be. Bytes
 * between the elements are left alone.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_strided_view_fill (CugStridedView *self, const GValue *value, CugStream *stream, GError **error)
{
  CugFill fill;

  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), FALSE);
  g_return_val_if_fail (value != NULL, FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return cug_fill_init_view (&fill, self, error) && cug_fill_set_element (&fill, value, error) &&
         cug_stream_submit (stream, &fill.operation, error);
}
