/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/capture/cug-allocation-nodes-private.h"
#include "graph/capture/cug-import-private.h"
#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"
#include "memory/cug-buffer.h"

/* The nodes that have nothing to set. */

/**
 * CugEmptyNode:
 *
 * A node that does nothing, and only orders others.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugEmptyNode, cug_empty_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_empty_class, cug_empty_node)

/**
 * CugAllocNode:
 *
 * A node that allocates device memory: see [method@Graph.add_alloc].
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugAllocNode, cug_alloc_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_alloc_class, cug_alloc_node)

/**
 * CugFreeNode:
 *
 * A node that frees the memory of an [class@AllocNode].
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugFreeNode, cug_free_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_free_class, cug_free_node)

/**
 * CugForeignNode:
 *
 * A node that other code captured and that cannot be read back, such as a copy to a texture. It
 * runs as it is, and the limits of [method@Graph.add_alloc] apply to its graph.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugForeignNode, cug_foreign_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_foreign_class, cug_foreign_node)

static void
cug_empty_node_class_init (CugEmptyNodeClass *klass)
{
}

static void
cug_alloc_node_class_init (CugAllocNodeClass *klass)
{

  /**
   * CugAllocNode:buffer:
   *
   * The memory that it allocates.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "buffer", CUG_TYPE_BUFFER, G_CALLBACK (cug_alloc_node_get_buffer));

  /**
   * CugAllocNode:size:
   *
   * The size in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "size", G_TYPE_UINT64, G_CALLBACK (cug_alloc_node_get_size));
}

static void
cug_free_node_class_init (CugFreeNodeClass *klass)
{

  /**
   * CugFreeNode:buffer:
   *
   * The memory that it frees.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "buffer", CUG_TYPE_BUFFER, G_CALLBACK (cug_free_node_get_buffer));
}

static void
cug_foreign_node_class_init (CugForeignNodeClass *klass)
{

  /**
   * CugForeignNode:description:
   *
   * The driver's type of node.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "description", G_TYPE_STRING,
                        G_CALLBACK (cug_foreign_node_get_description));
}

/**
 * cug_alloc_node_get_buffer:
 * @self: a node
 *
 * Gets the memory, for the nodes after it.
 *
 * Returns: (transfer none) (nullable): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_alloc_node_get_buffer (CugAllocNode *self)
{
  return cug_node_get_buffer (self, CUG_TYPE_ALLOC_NODE, 0);
}

/**
 * cug_alloc_node_get_size:
 * @self: a node
 *
 * Gets how much it allocates.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint64
cug_alloc_node_get_size (CugAllocNode *self)
{
  CugBuffer *buffer = cug_alloc_node_get_buffer (self);

  return buffer != NULL ? cug_buffer_get_size (buffer) : 0;
}

/**
 * cug_free_node_get_buffer:
 * @self: a node
 *
 * Gets the memory that it frees.
 *
 * Returns: (transfer none) (nullable): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_free_node_get_buffer (CugFreeNode *self)
{
  return cug_node_get_buffer (self, CUG_TYPE_FREE_NODE, 0);
}

/**
 * cug_foreign_node_get_description:
 * @self: a node
 *
 * Gets the driver's type of node, in words.
 *
 * Returns: (nullable): the text
 *
 * Since: 1.0
 */
const char *
cug_foreign_node_get_description (CugForeignNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugForeignOperation *foreign = cug_node_enter (&visit, self, CUG_TYPE_FOREIGN_NODE, NULL);

  return foreign != NULL ? foreign->description : NULL;
}
