/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-fill-private.h"
#include "memory/cug-strided-view-private.h"

/**
 * CugMemsetNode:
 *
 * A node that fills a buffer or a view.
 *
 * Widths 1, 2 and 4 are the driver's fills, and the others a kernel. In an executable, going from
 * one group to the other needs a rebuild.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugMemsetNode, cug_memset_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_fill_class, cug_memset_node)

static const CugFill *
memset_node_enter (CugNodeVisit *visit, CugMemsetNode *self, GError **error)
{
  return cug_node_enter (visit, self, CUG_TYPE_MEMSET_NODE, error);
}

static gboolean
memset_node_enter_and_copy (CugNodeVisit *visit, CugMemsetNode *self, CugFill *fill, GError **error)
{
  const CugFill *old = cug_node_enter_to_change (visit, self, CUG_TYPE_MEMSET_NODE, error);

  if (old == NULL)
    return FALSE;

  cug_fill_init_from (fill, &old->operation);
  return TRUE;
}

static gint64
fill_get_value (const CugFill *fill)
{
  gint64 value = 0;

  memcpy (&value, fill->pattern, MIN (fill->pattern_size, sizeof value));
  return value;
}

static guint
fill_get_width (const CugFill *fill)
{
  return MIN (fill->pattern_size, G_MAXUINT);
}

static gboolean
memset_node_write_value (CugMemsetNode *self, gint64 value, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  CugFill fill;

  if (!memset_node_enter_and_copy (&visit, self, &fill, error))
    return FALSE;
  if (!cug_fill_set_integer (&fill, value, fill_get_width (&fill), error))
    return FALSE;

  return cug_node_replace (&visit, &fill.operation, error);
}

static gboolean
memset_node_write_width (CugMemsetNode *self, guint width, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  CugFill fill;

  if (!memset_node_enter_and_copy (&visit, self, &fill, error))
    return FALSE;

  /* A pattern that is no integer keeps its width, too. */
  if (width == fill.pattern_size)
    return cug_node_check_changeable (visit.node, error);
  if (!cug_fill_set_integer (&fill, fill_get_value (&fill), width, error))
    return FALSE;

  return cug_node_replace (&visit, &fill.operation, error);
}

/* A property write must not wait for the device: PyGObject holds the GIL during it. */
static gboolean
memset_node_write_pattern (CugMemsetNode *self, GBytes *pattern, GError **error)
{
  g_autoptr (GBytes) old = NULL;

  if (g_bytes_get_size (pattern) <= CUG_INLINE_PATTERN_SIZE)
    return cug_memset_node_set_pattern (self, pattern, error);

  old = cug_memset_node_get_pattern (self);
  if (old != NULL && g_bytes_equal (old, pattern))
    return TRUE;

  return cug_fail (
      error, INVALID_ARGUMENT,
      "A pattern of %" G_GSIZE_FORMAT
      " bytes must be uploaded, which a property write cannot wait for: use set_pattern()",
      g_bytes_get_size (pattern));
}

static void
cug_memset_node_class_init (CugMemsetNodeClass *klass)
{

  /**
   * CugMemsetNode:destination:
   *
   * The buffer that it fills.
   *
   * From 1.1 on, writing it is [method@MemsetNode.set_destination], with a warning in place of an
   * error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("destination", NULL, NULL, CUG_TYPE_BUFFER, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memset_node_get_destination), G_CALLBACK (cug_memset_node_set_destination));

  /**
   * CugMemsetNode:destination-view:
   *
   * The view that it fills, if it fills one.
   *
   * From 1.1 on, writing it is [method@MemsetNode.set_destination_view], with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (klass,
                                    g_param_spec_object ("destination-view", NULL, NULL,
                                                         CUG_TYPE_STRIDED_VIEW, CUG_ACCESSOR_FLAGS),
                                    G_CALLBACK (cug_memset_node_get_destination_view),
                                    G_CALLBACK (cug_memset_node_set_destination_view));

  /**
   * CugMemsetNode:size:
   *
   * The number of bytes that it writes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "size", G_TYPE_UINT64, G_CALLBACK (cug_memset_node_get_size));

  /**
   * CugMemsetNode:value:
   *
   * The pattern as an integer.
   *
   * From 1.1 on, writing it is [method@MemsetNode.set_value] with the same width, and with a
   * warning in place of an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass,
      g_param_spec_int64 ("value", NULL, NULL, G_MININT64, G_MAXINT64, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memset_node_get_value), G_CALLBACK (memset_node_write_value));

  /**
   * CugMemsetNode:width:
   *
   * The length of the pattern in bytes.
   *
   * From 1.1 on, writing it is [method@MemsetNode.set_value] with what [property@MemsetNode:value]
   * reads, and with a warning in place of an error. So a wider integer is padded with zeros.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_uint ("width", NULL, NULL, 0, G_MAXUINT, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memset_node_get_width), G_CALLBACK (memset_node_write_width));

  /**
   * CugMemsetNode:pattern:
   *
   * The bytes that it repeats.
   *
   * From 1.1 on, writing it is [method@MemsetNode.set_pattern], with a warning in place of an
   * error. Only that method takes a new pattern of more than 64 bytes, since it waits for their
   * upload.
   *
   * Since: 1.0
   */
  cug_class_add_owning_fallible_accessors (
      klass, g_param_spec_boxed ("pattern", NULL, NULL, G_TYPE_BYTES, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memset_node_get_pattern), G_CALLBACK (memset_node_write_pattern));
}

/**
 * cug_memset_node_get_destination:
 * @self: a node
 *
 * Gets the buffer that it fills.
 *
 * Returns: (transfer none) (nullable): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_memset_node_get_destination (CugMemsetNode *self)
{
  return cug_node_get_buffer (self, CUG_TYPE_MEMSET_NODE, CUG_DESTINATION);
}

/**
 * cug_memset_node_get_destination_view:
 * @self: a node
 *
 * Gets the view that it fills.
 *
 * Returns: (transfer none) (nullable): the view; %NULL if it fills a buffer
 *
 * Since: 1.0
 */
CugStridedView *
cug_memset_node_get_destination_view (CugMemsetNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_MEMSET_NODE, CUG_DESTINATION);
}

/**
 * cug_memset_node_get_size:
 * @self: a node
 *
 * Counts the bytes that it writes.
 *
 * Returns: the count
 *
 * Since: 1.0
 */
guint64
cug_memset_node_get_size (CugMemsetNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugFill *fill = memset_node_enter (&visit, self, NULL);

  return fill != NULL ? cug_fill_count_bytes (fill) : 0;
}

/**
 * cug_memset_node_get_value:
 * @self: a node
 *
 * Gets the pattern, or its first 8 bytes, as an integer that [method@MemsetNode.set_value] takes.
 * A shorter pattern is never negative.
 *
 * Returns: the value
 *
 * Since: 1.0
 */
gint64
cug_memset_node_get_value (CugMemsetNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugFill *fill = memset_node_enter (&visit, self, NULL);

  return fill != NULL ? fill_get_value (fill) : 0;
}

/**
 * cug_memset_node_get_width:
 * @self: a node
 *
 * Gets the length of the pattern.
 *
 * Returns: the length in bytes
 *
 * Since: 1.0
 */
guint
cug_memset_node_get_width (CugMemsetNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugFill *fill = memset_node_enter (&visit, self, NULL);

  return fill != NULL ? fill_get_width (fill) : 0;
}

/**
 * cug_memset_node_get_pattern:
 * @self: a node
 *
 * Gets the bytes that it repeats.
 *
 * Returns: (transfer full) (nullable): the pattern
 *
 * Since: 1.0
 */
GBytes *
cug_memset_node_get_pattern (CugMemsetNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugFill *fill = memset_node_enter (&visit, self, NULL);

  return fill != NULL ? cug_fill_get_pattern (fill) : NULL;
}

/**
 * cug_memset_node_set_value:
 * @self: a node
 * @value: an integer that fits @width, signed or unsigned
 * @width: 1, 2, 4 or 8 bytes
 * @error: return location for an error
 *
 * Fills with another integer.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_memset_node_set_value (CugMemsetNode *self, gint64 value, guint width, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  CugFill fill;

  if (!memset_node_enter_and_copy (&visit, self, &fill, error))
    return FALSE;
  if (!cug_fill_set_integer (&fill, value, width, error))
    return FALSE;

  return cug_node_replace (&visit, &fill.operation, error);
}

/**
 * cug_memset_node_set_pattern:
 * @self: a node
 * @pattern: bytes whose length divides the destination's size
 * @error: return location for an error
 *
 * Fills with another pattern.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_memset_node_set_pattern (CugMemsetNode *self, GBytes *pattern, GError **error)
{
  g_autoptr (CugBuffer) storage = NULL;
  g_auto (CugNodeVisit) visit = { 0 };
  CugFill fill;

  g_return_val_if_fail (pattern != NULL, FALSE);

  if (!memset_node_enter_and_copy (&visit, self, &fill, error))
    return FALSE;
  if (!cug_fill_set_pattern (&fill, pattern, &storage, error))
    return FALSE;

  return cug_node_replace (&visit, &fill.operation, error);
}

/**
 * cug_memset_node_set_element:
 * @self: a node that fills a view
 * @value: a number, or the `GBytes` of one element
 * @error: return location for an error
 *
 * Fills with another value, in the view's type.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_memset_node_set_element (CugMemsetNode *self, const GValue *value, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  CugFill fill;

  g_return_val_if_fail (value != NULL, FALSE);

  if (!memset_node_enter_and_copy (&visit, self, &fill, error))
    return FALSE;
  if (!cug_fill_set_element (&fill, value, error))
    return FALSE;

  return cug_node_replace (&visit, &fill.operation, error);
}

static gboolean
memset_node_replace_keeping_pattern (CugNodeVisit *visit,
                                     const CugFill *old,
                                     CugFill *fill,
                                     GError **error)
{
  fill->operands[CUG_SOURCE] = old->operands[CUG_SOURCE];
  fill->pattern_size = old->pattern_size;
  fill->aligned = old->aligned;
  memcpy (fill->pattern, old->pattern, sizeof fill->pattern);
  return cug_node_replace (visit, &fill->operation, error);
}

/**
 * cug_memset_node_set_destination:
 * @self: a node
 * @destination: another buffer
 * @error: return location for an error
 *
 * Fills all of another buffer with the same pattern.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_memset_node_set_destination (CugMemsetNode *self, CugBuffer *destination, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugFill *old;
  CugFill fill;

  g_return_val_if_fail (CUG_IS_BUFFER (destination), FALSE);

  old = cug_node_enter_to_change (&visit, self, CUG_TYPE_MEMSET_NODE, error);
  if (old == NULL)
    return FALSE;
  if (!cug_fill_init (&fill, destination, error))
    return FALSE;

  return memset_node_replace_keeping_pattern (&visit, old, &fill, error);
}

/**
 * cug_memset_node_set_destination_view:
 * @self: a node
 * @destination: a view of the same type as the old one, or with elements as wide as the pattern
 * @error: return location for an error
 *
 * Fills another view with the same value.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_memset_node_set_destination_view (CugMemsetNode *self,
                                      CugStridedView *destination,
                                      GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugStridedView *view;
  const CugFill *old;
  CugFill fill;

  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (destination), FALSE);

  old = cug_node_enter_to_change (&visit, self, CUG_TYPE_MEMSET_NODE, error);
  if (old == NULL)
    return FALSE;
  if (!cug_fill_init_view (&fill, destination, error))
    return FALSE;

  view = cug_operand_get_view (&old->operands[CUG_DESTINATION]);
  if (view != NULL ? view->data_type != destination->data_type
                   : old->pattern_size != cug_data_type_get_size (destination->data_type))
    return cug_fail (error, INVALID_ARGUMENT, "The node's value is not of the new view's type");

  return memset_node_replace_keeping_pattern (&visit, old, &fill, error);
}
