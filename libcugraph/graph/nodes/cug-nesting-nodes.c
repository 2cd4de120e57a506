/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-graph-private.h"
#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"
#include "graph/nodes/cug-notices-private.h"
#include "graph/update/cug-compare-private.h"
#include "kernel/cug-condition.h"

/* The nodes that hold other graphs. */

/**
 * CugChildGraphNode:
 *
 * A node that runs its own copy of another graph.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugChildGraphNode, cug_child_graph_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_child_class, cug_child_graph_node)

/**
 * CugConditionalNode:
 *
 * A node whose [class@Condition] decides on the device which of its bodies run.
 *
 * It keeps a loop or a branch within one launch, where the host would otherwise wait for a result and
 * then decide. A body is an ordinary graph, which is copied in:
 *
 * ```c
 * g_autoptr (CugCondition) is_wanted = cug_condition_new (1);
 * g_autoptr (CugGraph) body = cug_graph_new (device, &error);
 *
 * cug_graph_add_kernel (body, NULL, 0, saxpy, config, CUG_ARGS (2.5, x, y), &error);
 * cug_graph_add_if (graph, NULL, 0, is_wanted, body, &error);
 * ```
 *
 * Its subclasses are [class@IfNode], [class@WhileNode] and [class@SwitchNode].
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugConditionalNode, cug_conditional_node, CUG_TYPE_NODE, G_TYPE_FLAG_ABSTRACT)

/**
 * CugIfNode:
 *
 * A node that runs body 0 if its condition is not 0, and otherwise body 1 if it has that.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugIfNode, cug_if_node, CUG_TYPE_CONDITIONAL_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_if_class.operation, cug_if_node)

/**
 * CugWhileNode:
 *
 * A node that runs its body for as long as its condition is not 0.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugWhileNode, cug_while_node, CUG_TYPE_CONDITIONAL_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_while_class.operation, cug_while_node)

/**
 * CugSwitchNode:
 *
 * A node that runs the body whose index its condition is, if it has one.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugSwitchNode, cug_switch_node, CUG_TYPE_CONDITIONAL_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_switch_class.operation, cug_switch_node)

static gboolean
child_graph_node_write_graph (CugChildGraphNode *self, CugGraph *graph, GError **error)
{
  g_autoptr (CugGraph) own = cug_child_graph_node_get_graph (self);

  /* The setter would put a copy in its place, which would be notified as a change. */
  if (graph == own)
    return TRUE;

  return cug_child_graph_node_set_graph (self, graph, error);
}

static void
cug_child_graph_node_class_init (CugChildGraphNodeClass *klass)
{

  /**
   * CugChildGraphNode:graph:
   *
   * The node's own copy of the graph.
   *
   * From 1.1 on, writing it is [method@ChildGraphNode.set_graph], with a warning in place of an
   * error, so it then reads as a copy of what was written. In an executable it stays the same
   * object, whose nodes notify their changes. Writing what it reads does nothing.
   *
   * Since: 1.0
   */
  cug_class_add_owning_fallible_accessors (
      klass, g_param_spec_object ("graph", NULL, NULL, CUG_TYPE_GRAPH, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_child_graph_node_get_graph), G_CALLBACK (child_graph_node_write_graph));
}

static void
cug_conditional_node_class_init (CugConditionalNodeClass *klass)
{

  /**
   * CugConditionalNode:condition:
   *
   * What decides.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "condition", CUG_TYPE_CONDITION,
                        G_CALLBACK (cug_conditional_node_get_condition));

  /**
   * CugConditionalNode:body-count:
   *
   * The number of bodies.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "body-count", G_TYPE_UINT,
                        G_CALLBACK (cug_conditional_node_get_body_count));
}

static void
cug_if_node_class_init (CugIfNodeClass *klass)
{
}

static void
cug_while_node_class_init (CugWhileNodeClass *klass)
{
}

static void
cug_switch_node_class_init (CugSwitchNodeClass *klass)
{
}

static gboolean
nesting_node_check_body (const CugNodeVisit *visit, guint index, GError **error)
{
  if (index >= visit->node->vertex->n_bodies)
    return cug_fail (error, INVALID_ARGUMENT, "The node has no body %u: it has %u, numbered from 0",
                     index, visit->node->vertex->n_bodies);

  return TRUE;
}

static CugGraph *
nesting_node_get_body (gpointer self, GType type, guint index, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };

  if (cug_node_enter (&visit, self, type, error) == NULL ||
      !nesting_node_check_body (&visit, index, error))
    return NULL;

  return cug_topology_get_graph (visit.node->vertex->bodies[index], visit.node->executable);
}

/* An executable's body stays the same graph, and is updated. */
static gboolean
nesting_node_set_body (gpointer self, GType type, guint index, CugGraph *graph, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  g_autoptr (GArray) changes = NULL;
  CugTopology *definition;
  CugNode *node = self;

  g_return_val_if_fail (CUG_IS_GRAPH (graph), FALSE);

  definition = cug_graph_get_definition (graph, error);
  if (definition == NULL)
    return FALSE;
  if (cug_node_enter_to_change (&visit, self, type, error) == NULL ||
      !nesting_node_check_body (&visit, index, error) || !cug_node_check_changeable (node, error))
    return FALSE;
  if (visit.lock == NULL)
    return cug_topology_replace_body (node->topology, node->vertex, index, definition, error);

  changes = cug_executable_update (visit.lock, node->vertex->bodies[index], definition, error);
  if (changes == NULL)
    return FALSE;

  cug_notices_add_all (&visit.notices, changes);
  return TRUE;
}

/**
 * cug_child_graph_node_get_graph:
 * @self: a node
 *
 * Gets the node's own copy of the graph. Editing that changes this node.
 *
 * Returns: (transfer full) (nullable): the graph
 *
 * Since: 1.0
 */
CugGraph *
cug_child_graph_node_get_graph (CugChildGraphNode *self)
{
  return nesting_node_get_body (self, CUG_TYPE_CHILD_GRAPH_NODE, 0, NULL);
}

/**
 * cug_child_graph_node_set_graph:
 * @self: a node
 * @graph: the graph to copy in
 * @error: return location for an error
 *
 * Runs a copy of another graph. In an executable it must have the same topology as the old one.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_child_graph_node_set_graph (CugChildGraphNode *self, CugGraph *graph, GError **error)
{
  if (!nesting_node_set_body (self, CUG_TYPE_CHILD_GRAPH_NODE, 0, graph, error))
    return FALSE;

  if (self->parent_instance.executable == NULL)
    g_object_notify (G_OBJECT (self), "graph");
  return TRUE;
}

/**
 * cug_conditional_node_get_condition:
 * @self: a node
 *
 * Gets the condition that the node was made with.
 *
 * Returns: (transfer none) (nullable): the condition
 *
 * Since: 1.0
 */
CugCondition *
cug_conditional_node_get_condition (CugConditionalNode *self)
{
  return cug_node_get_object (self, CUG_TYPE_CONDITIONAL_NODE, CUG_CONDITION_OBJECT);
}

/**
 * cug_conditional_node_get_body_count:
 * @self: a node
 *
 * Counts the bodies.
 *
 * Returns: the count
 *
 * Since: 1.0
 */
guint
cug_conditional_node_get_body_count (CugConditionalNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };

  return cug_node_enter (&visit, self, CUG_TYPE_CONDITIONAL_NODE, NULL) != NULL
             ? visit.node->vertex->n_bodies
             : 0;
}

/**
 * cug_conditional_node_get_body:
 * @self: a node
 * @index: which body, from 0
 * @error: return location for an error
 *
 * Gets the node's own copy of a body. Editing that changes this node.
 *
 * Returns: (transfer full): the body
 *
 * Since: 1.0
 */
CugGraph *
cug_conditional_node_get_body (CugConditionalNode *self, guint index, GError **error)
{
  return nesting_node_get_body (self, CUG_TYPE_CONDITIONAL_NODE, index, error);
}

/**
 * cug_conditional_node_set_body:
 * @self: a node
 * @index: which body, from 0
 * @body: the graph to copy in
 * @error: return location for an error
 *
 * Replaces a body. In an executable it must have the same topology as the old one.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_conditional_node_set_body (CugConditionalNode *self,
                               guint index,
                               CugGraph *body,
                               GError **error)
{
  return nesting_node_set_body (self, CUG_TYPE_CONDITIONAL_NODE, index, body, error);
}
