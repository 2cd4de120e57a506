/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/cug-collective-private.h"
#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"
#include "memory/cug-strided-view.h"

/**
 * CugCollectiveNode:
 *
 * A node that stands for one call of a [class@Communicator], which it keeps alive.
 *
 * Capture the call with the kernels around it, and a whole step of a distributed program is one launch:
 *
 * ```c
 * const gint64 count = 4;
 * g_autoptr (CugStridedView) sums = cug_strided_view_new (y, CUG_DATA_TYPE_FLOAT32, &count, 1, &error);
 * g_autoptr (GBytes) id = cug_communicator_generate_id (device, &error);
 * g_autoptr (CugCommunicator) group = cug_communicator_new (device, id, 0, 1, NULL, &error);
 * g_autoptr (CugGraphBuilder) builder = cug_graph_builder_new (device, &error);
 * g_autoptr (CugGraph) step = NULL;
 *
 * cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error);
 * cug_kernel_launch (saxpy, CUG_STREAM (builder), config, CUG_ARGS (2.5, x, y), &error);
 * cug_communicator_all_reduce (group, sums, sums, CUG_REDUCTION_SUM, CUG_STREAM (builder), &error);
 * step = cug_graph_builder_end (builder, &error);
 * ```
 *
 * Every rank must instantiate and launch such a [class@Graph] alike.
 *
 * Collective nodes keep their order under every flag. One cannot be disabled, saved, or in a
 * conditional's body. An executable is rebuilt when the memory of one changes.
 *
 * Since: 1.1
 */
CUG_DEFINE_NODE_TYPE (CugCollectiveNode, cug_collective_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_collective_class, cug_collective_node)

static void
cug_collective_node_class_init (CugCollectiveNodeClass *klass)
{
  /**
   * CugCollectiveNode:communicator:
   *
   * The communicator.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "communicator", CUG_TYPE_COMMUNICATOR,
                        G_CALLBACK (cug_collective_node_get_communicator));

  /**
   * CugCollectiveNode:source:
   *
   * What it reads.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "source", CUG_TYPE_STRIDED_VIEW,
                        G_CALLBACK (cug_collective_node_get_source));

  /**
   * CugCollectiveNode:destination:
   *
   * What it writes.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "destination", CUG_TYPE_STRIDED_VIEW,
                        G_CALLBACK (cug_collective_node_get_destination));
}

/**
 * cug_collective_node_get_communicator:
 * @self: a node
 *
 * Gets the communicator.
 *
 * Returns: (transfer none) (nullable): the communicator, which may have been closed
 *
 * Since: 1.1
 */
CugCommunicator *
cug_collective_node_get_communicator (CugCollectiveNode *self)
{
  return cug_node_get_object (self, CUG_TYPE_COLLECTIVE_NODE, CUG_COLLECTIVE_COMMUNICATOR);
}

/**
 * cug_collective_node_get_source:
 * @self: a node
 *
 * Gets what it reads.
 *
 * Returns: (transfer none) (nullable): the view; %NULL if this rank sends nothing
 *
 * Since: 1.1
 */
CugStridedView *
cug_collective_node_get_source (CugCollectiveNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_COLLECTIVE_NODE, CUG_COLLECTIVE_SOURCE);
}

/**
 * cug_collective_node_get_destination:
 * @self: a node
 *
 * Gets what it writes.
 *
 * Returns: (transfer none) (nullable): the view; %NULL if this rank receives nothing
 *
 * Since: 1.1
 */
CugStridedView *
cug_collective_node_get_destination (CugCollectiveNode *self)
{
  return cug_node_get_view (self, CUG_TYPE_COLLECTIVE_NODE, CUG_COLLECTIVE_DESTINATION);
}
