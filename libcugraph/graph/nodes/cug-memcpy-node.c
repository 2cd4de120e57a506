/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-copy-private.h"
#include "memory/cug-strided-view-private.h"

/**
 * CugMemcpyNode:
 *
 * A node that copies between two buffers or two views.
 *
 * In an executable, the driver replaces an operand only within its class of memory: unpooled,
 * pooled device, pooled pinned, or pooled unified.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugMemcpyNode, cug_memcpy_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_copy_class, cug_memcpy_node)

static gboolean
memcpy_node_write_destination (CugMemcpyNode *self, CugBuffer *buffer, GError **error)
{
  return cug_memcpy_node_update (self, buffer, NULL, -1, error);
}

static gboolean
memcpy_node_write_source (CugMemcpyNode *self, CugBuffer *buffer, GError **error)
{
  return cug_memcpy_node_update (self, NULL, buffer, -1, error);
}

static gboolean
memcpy_node_write_destination_view (CugMemcpyNode *self, CugStridedView *view, GError **error)
{
  return cug_memcpy_node_update_views (self, view, NULL, error);
}

static gboolean
memcpy_node_write_source_view (CugMemcpyNode *self, CugStridedView *view, GError **error)
{
  return cug_memcpy_node_update_views (self, NULL, view, error);
}

static gboolean
memcpy_node_write_size (CugMemcpyNode *self, guint64 size, GError **error)
{
  /* As a signed number it would be negative, and -1 keeps the old size. */
  if (size > G_MAXINT64)
    return cug_fail (error, INVALID_ARGUMENT, "No buffer has %" G_GUINT64_FORMAT " bytes to copy",
                     size);

  return cug_memcpy_node_update (self, NULL, NULL, (gint64) size, error);
}

static void
cug_memcpy_node_class_init (CugMemcpyNodeClass *klass)
{

  /**
   * CugMemcpyNode:destination:
   *
   * The buffer that it writes.
   *
   * From 1.1 on, writing it is [method@MemcpyNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("destination", NULL, NULL, CUG_TYPE_BUFFER, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memcpy_node_get_destination), G_CALLBACK (memcpy_node_write_destination));

  /**
   * CugMemcpyNode:source:
   *
   * The buffer that it reads.
   *
   * From 1.1 on, writing it is [method@MemcpyNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("source", NULL, NULL, CUG_TYPE_BUFFER, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memcpy_node_get_source), G_CALLBACK (memcpy_node_write_source));

  /**
   * CugMemcpyNode:destination-view:
   *
   * The view that it writes, if it copies views.
   *
   * From 1.1 on, writing it is [method@MemcpyNode.update_views] of this alone, with a warning in
   * place of an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (klass,
                                    g_param_spec_object ("destination-view", NULL, NULL,
                                                         CUG_TYPE_STRIDED_VIEW, CUG_ACCESSOR_FLAGS),
                                    G_CALLBACK (cug_memcpy_node_get_destination_view),
                                    G_CALLBACK (memcpy_node_write_destination_view));

  /**
   * CugMemcpyNode:source-view:
   *
   * The view that it reads, if it copies views.
   *
   * From 1.1 on, writing it is [method@MemcpyNode.update_views] of this alone, with a warning in
   * place of an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass,
      g_param_spec_object ("source-view", NULL, NULL, CUG_TYPE_STRIDED_VIEW, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memcpy_node_get_source_view), G_CALLBACK (memcpy_node_write_source_view));

  /**
   * CugMemcpyNode:size:
   *
   * The number of bytes that it copies.
   *
   * From 1.1 on, writing it is [method@MemcpyNode.update] of this alone, with a warning in place of
   * an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_uint64 ("size", NULL, NULL, 0, G_MAXUINT64, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_memcpy_node_get_size), G_CALLBACK (memcpy_node_write_size));
}

/**
 * cug_memcpy_node_get_destination:
 * @self: a node
 *
 * Gets the buffer that it writes.
 *
 * Returns: (transfer none) (nullable): the whole buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_memcpy_node_get_destination (CugMemcpyNode *self)
{
  return cug_node_get_buffer (self, CUG_TYPE_MEMCPY_NODE, CUG_DESTINATION);
}

/**
 * cug_memcpy_node_get_source:
 * @self: a node
 *
 * Gets the buffer that it reads.
 *
 * Returns: (transfer none) (nullable): the whole buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_memcpy_node_get_source (CugMemcpyNode *self)
{
  return cug_node_get_buffer (self, CUG_TYPE_MEMCPY_NODE, CUG_SOURCE);
}

/**
 * cug_memcpy_node_get_destination_view:
 * @self: a node
 *
 * Gets the view that it writes.
 *
 * Returns: (transfer none) (nullable): the view; %NULL if it copies buffers
 *
 * Since: 1.0
 */
CugStridedView *
cug_memcpy_node_get_destination_view (CugMemcpyNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_MEMCPY_NODE, CUG_DESTINATION);
}

/**
 * cug_memcpy_node_get_source_view:
 * @self: a node
 *
 * Gets the view that it reads.
 *
 * Returns: (transfer none) (nullable): the view; %NULL if it copies buffers
 *
 * Since: 1.0
 */
CugStridedView *
cug_memcpy_node_get_source_view (CugMemcpyNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_MEMCPY_NODE, CUG_SOURCE);
}

/**
 * cug_memcpy_node_get_size:
 * @self: a node
 *
 * Counts the bytes that it copies.
 *
 * Returns: the count
 *
 * Since: 1.0
 */
guint64
cug_memcpy_node_get_size (CugMemcpyNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugCopy *copy = cug_node_enter (&visit, self, CUG_TYPE_MEMCPY_NODE, NULL);

  return copy != NULL ? copy->size : 0;
}

static gboolean
memcpy_node_replace_keeping_tags (CugNodeVisit *visit,
                                  const CugCopy *old,
                                  CugCopy *copy,
                                  GError **error)
{
  memcpy (copy->tags, old->tags, sizeof copy->tags);
  return cug_node_replace (visit, &copy->operation, error);
}

/**
 * cug_memcpy_node_update:
 * @self: a node
 * @destination: (nullable): another buffer to write, or %NULL to keep it
 * @source: (nullable): another buffer to read, or %NULL to keep it
 * @size: how many bytes, up to the smaller buffer's size; or -1 to keep that
 * @error: return location for an error
 *
 * Changes any of the copy's parameters at once.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_memcpy_node_update (
    CugMemcpyNode *self, CugBuffer *destination, CugBuffer *source, gint64 size, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugCopy *old;
  CugOperand to, from;
  CugCopy copy;

  g_return_val_if_fail (destination == NULL || CUG_IS_BUFFER (destination), FALSE);
  g_return_val_if_fail (source == NULL || CUG_IS_BUFFER (source), FALSE);

  old = cug_node_enter_to_change (&visit, self, CUG_TYPE_MEMCPY_NODE, error);
  if (old == NULL)
    return FALSE;
  if (old->strided && (destination == NULL || source == NULL))
    return cug_fail (error, INVALID_ARGUMENT,
                     "This copy is strided: give both buffers, or use update_views()");

  to = old->operands[CUG_DESTINATION];
  from = old->operands[CUG_SOURCE];
  if (destination != NULL && !cug_buffer_to_operand (destination, CUG_ACCESS_WRITE, &to, error))
    return FALSE;
  if (source != NULL && !cug_buffer_to_operand (source, CUG_ACCESS_READ, &from, error))
    return FALSE;
  if (!cug_copy_init (&copy, &to, &from, size == -1 ? (gint64) old->size : size, error))
    return FALSE;

  return memcpy_node_replace_keeping_tags (&visit, old, &copy, error);
}

/**
 * cug_memcpy_node_update_views:
 * @self: a node
 * @destination: (nullable): another view to write, or %NULL to keep it
 * @source: (nullable): another view to read, or %NULL to keep it
 * @error: return location for an error
 *
 * Is [method@MemcpyNode.update] for views. In an executable, a pitched copy may need a rebuild for
 * this.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_memcpy_node_update_views (CugMemcpyNode *self,
                              CugStridedView *destination,
                              CugStridedView *source,
                              GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugCopy *old;
  CugOperand to, from;
  CugCopy copy;

  g_return_val_if_fail (destination == NULL || CUG_IS_STRIDED_VIEW (destination), FALSE);
  g_return_val_if_fail (source == NULL || CUG_IS_STRIDED_VIEW (source), FALSE);

  old = cug_node_enter_to_change (&visit, self, CUG_TYPE_MEMCPY_NODE, error);
  if (old == NULL)
    return FALSE;

  to = old->operands[CUG_DESTINATION];
  from = old->operands[CUG_SOURCE];
  if (destination != NULL &&
      !cug_strided_view_to_operand (destination, CUG_ACCESS_WRITE, &to, error))
    return FALSE;
  if (source != NULL && !cug_strided_view_to_operand (source, CUG_ACCESS_READ, &from, error))
    return FALSE;
  if (cug_operand_get_view (&to) == NULL || cug_operand_get_view (&from) == NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "This node copies buffers: give both views, or use update()");
  if (!cug_copy_init_view_operands (&copy, &to, &from, error))
    return FALSE;

  return memcpy_node_replace_keeping_tags (&visit, old, &copy, error);
}
