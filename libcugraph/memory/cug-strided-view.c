/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-strided-view-private.h"

#include "core/cug-object-private.h"
#include "cug-enums.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-number-private.h"

/**
 * CugStridedView:
 *
 * A [class@Buffer] seen as an array: a type, a shape of up to eight dimensions, and strides in
 * bytes. Use one for a matrix of [class@Blas], to fill or copy a part of an array, or to exchange
 * an array with another library through DLPack.
 *
 * ```c
 * const gint64 shape[] = { 2 };
 * const gint64 strides[] = { 2 * sizeof (float) };
 * g_autoptr (CugStridedView) every_other =
 *     cug_strided_view_new_strided (y, CUG_DATA_TYPE_FLOAT32, shape, 1, strides, 1, 0, &error);
 *
 * cug_strided_view_fill (every_other, CUG_ARG (0.5), stream, &error);
 * ```
 *
 * A view does not change, and lives as its buffer does. As a kernel's argument it stands for its
 * first element, and its type must be the parameter's.
 *
 * See [Views](memory.html#views).
 *
 * Since: 1.0
 */
G_DEFINE_FINAL_TYPE (CugStridedView, cug_strided_view, G_TYPE_OBJECT)

static void
cug_strided_view_finalize (GObject *object)
{
  g_clear_object (&CUG_STRIDED_VIEW (object)->buffer);

  G_OBJECT_CLASS (cug_strided_view_parent_class)->finalize (object);
}

static void
cug_strided_view_class_init (CugStridedViewClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_strided_view_finalize;

  /**
   * CugStridedView:buffer:
   *
   * The memory.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "buffer", CUG_TYPE_BUFFER, G_CALLBACK (cug_strided_view_get_buffer));

  /**
   * CugStridedView:data-type:
   *
   * The type of the elements.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "data-type", CUG_TYPE_DATA_TYPE,
                        G_CALLBACK (cug_strided_view_get_data_type));

  /**
   * CugStridedView:offset:
   *
   * Where in the buffer the first element is, in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "offset", G_TYPE_UINT64, G_CALLBACK (cug_strided_view_get_offset));

  /**
   * CugStridedView:element-count:
   *
   * The number of elements.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "element-count", G_TYPE_UINT64,
                        G_CALLBACK (cug_strided_view_get_element_count));

  /**
   * CugStridedView:contiguous: (getter is_contiguous)
   *
   * Whether the elements lie together in row-major order.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "contiguous", G_TYPE_BOOLEAN,
                        G_CALLBACK (cug_strided_view_is_contiguous));

  /**
   * CugStridedView:read-only: (getter is_read_only)
   *
   * Whether the memory must not be written.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "read-only", G_TYPE_BOOLEAN,
                        G_CALLBACK (cug_strided_view_is_read_only));
}

static void
cug_strided_view_init (CugStridedView *self)
{
}

static gboolean
count_shape_bytes (const CugShape *shape, gint64 *bytes, gboolean *empty, GError **error)
{
  *bytes = cug_data_type_get_size (shape->data_type);
  *empty = FALSE;

  if (*bytes == 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A view needs a data type, such as float32, and NONE is not one");
  if (shape->n_dimensions > CUG_MAX_DIMENSIONS)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A view has at most %d dimensions, not %zu: merge some of them",
                     CUG_MAX_DIMENSIONS, shape->n_dimensions);

  for (gsize i = 0; i < shape->n_dimensions; i++)
    {
      if (shape->shape[i] < 0)
        return cug_fail (error, INVALID_ARGUMENT,
                         "Dimension %zu has the negative length %" G_GINT64_FORMAT
                         ": a length must be 0 or more",
                         i, shape->shape[i]);
      if (__builtin_mul_overflow (*bytes, MAX (shape->shape[i], 1), bytes))
        return cug_fail (error, INVALID_ARGUMENT,
                         "The shape overflows 63 bits at dimension %zu: check its lengths", i);
      *empty |= shape->shape[i] == 0;
    }

  return TRUE;
}

gboolean
cug_shape_measure (const CugShape *shape, guint64 *below, guint64 *above, GError **error)
{
  gint64 bytes, lowest = 0, highest = cug_data_type_get_size (shape->data_type), step;
  gboolean empty;

  if (!count_shape_bytes (shape, &bytes, &empty, error))
    return FALSE;

  for (gsize i = 0; shape->strides != NULL && !empty && i < shape->n_dimensions; i++)
    if (__builtin_mul_overflow (shape->shape[i] - 1, shape->strides[i], &step) ||
        (step < 0 ? __builtin_sub_overflow (lowest, step, &lowest)
                  : __builtin_add_overflow (highest, step, &highest)))
      return cug_fail (error, INVALID_ARGUMENT, CUG_STRIDES_OVERFLOW_FORMAT, i);

  *below = lowest;
  *above = empty ? 0 : shape->strides != NULL ? highest : bytes;
  return TRUE;
}

static gboolean
check_view_alignment (const CugShape *shape, guint64 address, GError **error)
{
  guint alignment = cug_data_type_get_alignment (shape->data_type);

  if (address % alignment != 0)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The first element's offset is not a multiple of %u, which %s needs: start "
                     "the view at such a multiple",
                     alignment, cug_enum_get_nick (CUG_TYPE_DATA_TYPE, shape->data_type));

  for (gsize i = 0; shape->strides != NULL && i < shape->n_dimensions; i++)
    if (shape->shape[i] > 1 && shape->strides[i] % alignment != 0)
      return cug_fail (
          error, INVALID_ARGUMENT,
          "Stride %zu, %" G_GINT64_FORMAT
          " bytes, is not a multiple of %u, which %s needs: give strides in bytes, not in elements",
          i, shape->strides[i], alignment,
          cug_enum_get_nick (CUG_TYPE_DATA_TYPE, shape->data_type));

  return TRUE;
}

CugStridedView *
cug_strided_view_new_for_shape (CugBuffer *buffer,
                                const CugShape *shape,
                                guint64 offset,
                                GError **error)
{
  gint64 step = cug_data_type_get_size (shape->data_type);
  guint64 size = cug_buffer_get_size (buffer), below, above;
  CugStridedView *self;

  if (!cug_shape_measure (shape, &below, &above, error))
    return NULL;
  if (offset > size || below > offset || above > size - offset)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The view does not fit in its buffer of %" G_GUINT64_FORMAT
                          " bytes, since from offset %" G_GUINT64_FORMAT
                          " it reaches %" G_GUINT64_FORMAT " bytes back and %" G_GUINT64_FORMAT
                          " bytes forward: check the shape, the strides and the offset",
                          size, offset, below, above);
  if (above > 0 && !check_view_alignment (shape, buffer->address + offset, error))
    return NULL;

  self = g_object_new (CUG_TYPE_STRIDED_VIEW, NULL);
  self->buffer = g_object_ref (buffer);
  self->data_type = shape->data_type;
  self->n_dimensions = shape->n_dimensions;
  self->count = 1;
  self->offset = offset;
  self->start = offset - below;
  self->end = offset + above;

  for (gsize i = shape->n_dimensions; i-- > 0;)
    {
      self->shape[i] = shape->shape[i];
      self->strides[i] = shape->strides != NULL ? shape->strides[i] : step;
      self->count *= shape->shape[i];
      step *= MAX (shape->shape[i], 1);
    }

  return self;
}

gboolean
cug_strided_view_check_open (CugStridedView *self, GError **error)
{
  if (self->buffer == NULL)
    return cug_fail (error, CLOSED, "This view is empty: get one from StridedView.new()");

  return cug_buffer_check_open (self->buffer, error);
}

gboolean
cug_strided_view_to_operand (CugStridedView *self,
                             CugAccess access,
                             CugOperand *operand,
                             GError **error)
{
  if (!cug_strided_view_check_open (self, error))
    return FALSE;

  *operand = (CugOperand){
    .lifetime = &self->buffer->allocation->lifetime,
    .object = self,
    .address = self->buffer->address + self->start,
    .size = self->end - self->start,
    .access = access,
  };
  return TRUE;
}

char *
cug_strided_view_describe (CugStridedView *self)
{
  GString *text = g_string_new (cug_enum_get_nick (CUG_TYPE_DATA_TYPE, self->data_type));

  for (guint i = 0; i < self->n_dimensions; i++)
    g_string_append_printf (text, "[%" G_GINT64_FORMAT "]", self->shape[i]);

  return g_string_free (text, FALSE);
}

CugBuffer *
cug_operand_get_buffer (const CugOperand *operand)
{
  CugStridedView *view = cug_operand_get_view (operand);

  if (view != NULL)
    return view->buffer;

  return CUG_IS_BUFFER (operand->object) ? operand->object : NULL;
}

static gboolean
have_same_layout (const CugStridedView *a, const CugStridedView *b)
{
  return a->data_type == b->data_type && a->n_dimensions == b->n_dimensions &&
         memcmp (a->shape, b->shape, a->n_dimensions * sizeof *a->shape) == 0 &&
         memcmp (a->strides, b->strides, a->n_dimensions * sizeof *a->strides) == 0;
}

/* It makes no new object if @target has one that will do. */
static gpointer
move_operand_object (const CugOperand *operand,
                     const CugOperand *target,
                     guint64 offset,
                     GError **error)
{
  CugStridedView *view = cug_operand_get_view (operand), *other = cug_operand_get_view (target);
  CugBuffer *buffer = other != NULL ? other->buffer : target->object;
  guint64 start = target->address - buffer->address + offset;
  g_autoptr (CugBuffer) reopened = NULL;
  CugShape shape;

  if (view == NULL && start == 0 &&
      operand->size == __atomic_load_n (&buffer->size, __ATOMIC_RELAXED))
    return g_object_ref (buffer);
  if (view != NULL && other != NULL && offset == 0 && have_same_layout (view, other))
    return g_object_ref (other);

  /* A port keeps its memory, and its buffer may be closed before its nodes get to move. */
  if (G_UNLIKELY (!cug_buffer_check_open (buffer, NULL)) &&
      cug_lifetime_try_hold (target->lifetime))
    {
      reopened =
          cug_buffer_new_range (buffer->device, target->lifetime, target->address, target->size);
      buffer = reopened;
      start = offset;
    }

  if (view == NULL)
    return cug_buffer_slice (buffer, start, operand->size, error);

  shape = (CugShape){
    .data_type = view->data_type,
    .n_dimensions = view->n_dimensions,
    .shape = view->shape,
    .strides = view->strides,
  };
  return cug_strided_view_new_for_shape (buffer, &shape, start + view->offset - view->start, error);
}

gboolean
cug_operand_move (const CugOperand *operand,
                  const CugOperand *target,
                  guint64 offset,
                  CugOperand *moved,
                  GError **error)
{
  gpointer object = move_operand_object (operand, target, offset, error);

  *moved = *operand;
  moved->lifetime = target->lifetime;
  moved->object = object;
  moved->address = target->address + offset;
  return object != NULL;
}

gboolean
cug_operation_move_operand (
    CugOperation *self, guint index, const CugOperand *target, guint64 offset, GError **error)
{
  g_autoptr (GObject) object = NULL;
  CugOperand moved;

  if (!cug_operand_move (&self->operands[index], target, offset, &moved, error))
    return FALSE;

  object = moved.object;
  return cug_operation_set_operand (self, index, &moved, error);
}

/**
 * cug_strided_view_new:
 * @buffer: the memory
 * @data_type: the type of the elements
 * @shape: (array length=n_dimensions): the length of each dimension
 * @n_dimensions: the length of @shape
 * @error: return location for an error
 *
 * Views the start of a buffer as a row-major array.
 *
 * Returns: (transfer full): the view
 *
 * Since: 1.0
 */
CugStridedView *
cug_strided_view_new (CugBuffer *buffer,
                      CugDataType data_type,
                      const gint64 *shape,
                      gsize n_dimensions,
                      GError **error)
{
  const CugShape array = { .data_type = data_type, .n_dimensions = n_dimensions, .shape = shape };

  g_return_val_if_fail (CUG_IS_BUFFER (buffer), NULL);

  g_return_val_if_fail (shape != NULL || n_dimensions == 0, NULL);

  if (!cug_buffer_check_open (buffer, error))
    return NULL;

  return cug_strided_view_new_for_shape (buffer, &array, 0, error);
}

/**
 * cug_strided_view_new_strided:
 * @buffer: the memory
 * @data_type: the type of the elements
 * @shape: (array length=n_dimensions): the length of each dimension
 * @n_dimensions: the length of @shape
 * @strides: (array length=n_strides): the step along each dimension in bytes, which may be
 *   negative or 0
 * @n_strides: the length of @strides
 * @offset: where in the buffer the first element is, in bytes
 * @error: return location for an error
 *
 * Views a buffer as an array of any layout.
 *
 * Returns: (transfer full): the view
 *
 * Since: 1.0
 */
CugStridedView *
cug_strided_view_new_strided (CugBuffer *buffer,
                              CugDataType data_type,
                              const gint64 *shape,
                              gsize n_dimensions,
                              const gint64 *strides,
                              gsize n_strides,
                              guint64 offset,
                              GError **error)
{
  const CugShape array = {
    .data_type = data_type,
    .n_dimensions = n_dimensions,
    .shape = shape,
    .strides = strides,
  };

  g_return_val_if_fail (CUG_IS_BUFFER (buffer), NULL);

  g_return_val_if_fail (shape != NULL || n_dimensions == 0, NULL);
  g_return_val_if_fail (strides != NULL || n_strides == 0, NULL);

  if (n_strides != n_dimensions)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "There are %zu strides for %zu dimensions: pass one for each", n_strides,
                          n_dimensions);

  if (!cug_buffer_check_open (buffer, error))
    return NULL;

  return cug_strided_view_new_for_shape (buffer, &array, offset, error);
}

/**
 * cug_strided_view_get_buffer:
 * @self: a view
 *
 * Gets the memory.
 *
 * Returns: (transfer none) (nullable): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_strided_view_get_buffer (CugStridedView *self)
{
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), NULL);

  return self->buffer;
}

/**
 * cug_strided_view_get_data_type:
 * @self: a view
 *
 * Gets the type of the elements.
 *
 * Returns: the type
 *
 * Since: 1.0
 */
CugDataType
cug_strided_view_get_data_type (CugStridedView *self)
{
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), CUG_DATA_TYPE_NONE);

  return self->data_type;
}

/**
 * cug_strided_view_get_shape:
 * @self: a view
 * @n_dimensions: (out): the number of dimensions
 *
 * Gets the length of each dimension.
 *
 * Returns: (array length=n_dimensions) (transfer none): the shape
 *
 * Since: 1.0
 */
const gint64 *
cug_strided_view_get_shape (CugStridedView *self, gsize *n_dimensions)
{
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), NULL);
  g_return_val_if_fail (n_dimensions != NULL, NULL);

  *n_dimensions = self->n_dimensions;
  return self->shape;
}

/**
 * cug_strided_view_get_strides:
 * @self: a view
 * @n_dimensions: (out): the number of dimensions
 *
 * Gets the step along each dimension.
 *
 * Returns: (array length=n_dimensions) (transfer none): the strides in bytes
 *
 * Since: 1.0
 */
const gint64 *
cug_strided_view_get_strides (CugStridedView *self, gsize *n_dimensions)
{
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), NULL);
  g_return_val_if_fail (n_dimensions != NULL, NULL);

  *n_dimensions = self->n_dimensions;
  return self->strides;
}

/**
 * cug_strided_view_get_offset:
 * @self: a view
 *
 * Gets where in the buffer the first element is.
 *
 * Returns: the offset in bytes
 *
 * Since: 1.0
 */
guint64
cug_strided_view_get_offset (CugStridedView *self)
{
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), 0);

  return self->offset;
}

/**
 * cug_strided_view_get_element_count:
 * @self: a view
 *
 * Counts the elements.
 *
 * Returns: the product of the shape
 *
 * Since: 1.0
 */
guint64
cug_strided_view_get_element_count (CugStridedView *self)
{
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), 0);

  return self->count;
}

/**
 * cug_strided_view_is_contiguous: (get-property contiguous)
 * @self: a view
 *
 * Checks whether the elements lie together in row-major order.
 *
 * Returns: whether they do
 *
 * Since: 1.0
 */
gboolean
cug_strided_view_is_contiguous (CugStridedView *self)
{
  gint64 step;

  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), FALSE);

  step = cug_data_type_get_size (self->data_type);
  for (guint i = self->n_dimensions; i-- > 0 && self->count > 0; step *= self->shape[i])
    if (self->shape[i] > 1 && self->strides[i] != step)
      return FALSE;

  return TRUE;
}

/**
 * cug_strided_view_is_read_only: (get-property read-only)
 * @self: a view
 *
 * Checks whether the memory was wrapped as read-only, or came from a DLPack tensor that says so.
 *
 * Returns: whether it is read-only
 *
 * Since: 1.0
 */
gboolean
cug_strided_view_is_read_only (CugStridedView *self)
{
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), FALSE);

  return self->buffer != NULL && self->buffer->allocation->read_only;
}
