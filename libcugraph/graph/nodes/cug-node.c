/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/nodes/cug-node-private.h"

#include "core/cug-releases-private.h"
#include "graph/cug-port-private.h"
#include "graph/model/cug-edit-private.h"
#include "graph/model/cug-port-binding-private.h"
#include "graph/nodes/cug-notices-private.h"
#include "graph/update/cug-bindings-private.h"
#include "memory/cug-strided-view-private.h"

/**
 * CugNode:
 *
 * One piece of work in a [class@Graph], or in a [class@GraphExec].
 *
 * Use nodes to see what a capture holds, and to change what no [class@Port] names. Each kind of work
 * has a subclass, such as [class@KernelNode] and [class@MemcpyNode], with its own setters.
 *
 * ```c
 * g_autoptr (GPtrArray) found = cug_graph_exec_find_nodes (run, "saxpy");
 *
 * cug_node_set_enabled (g_ptr_array_index (found, 0), FALSE, &error);
 * cug_graph_exec_launch (run, stream, &error);
 * ```
 *
 * The setters of a graph's node change the definition. Those of an executable's node change that
 * executable's later launches. Once its graph or executable is closed, getters give nothing and
 * setters fail.
 *
 * What a getter lends is valid until the node is changed. If another thread changes it, the loan
 * lasts until the borrowing thread's next call into this library, so there is time to take a
 * reference.
 *
 * See [Nodes](graphs.html#nodes).
 *
 * Since: 1.0
 */
G_DEFINE_ABSTRACT_TYPE (CugNode, cug_node, G_TYPE_OBJECT)

G_LOCK_DEFINE_STATIC (handles);

static void
cug_node_finalize (GObject *object)
{
  CugNode *self = (CugNode *) object;

  g_clear_pointer (&self->vertex, cug_vertex_unref);
  g_clear_pointer (&self->topology, cug_lifetime_unhold);
  g_clear_pointer (&self->executable, cug_lifetime_unref);
  g_mutex_clear (&self->lock);

  G_OBJECT_CLASS (cug_node_parent_class)->finalize (object);
}

static void
cug_node_class_init (CugNodeClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_node_finalize;

  /**
   * CugNode:name:
   *
   * A name for messages and drawings. It can be written from 1.1 on.
   *
   * Since: 1.0
   */
  cug_class_add_accessors (klass,
                           g_param_spec_string ("name", NULL, NULL, NULL, CUG_ACCESSOR_FLAGS),
                           G_CALLBACK (cug_node_get_name), G_CALLBACK (cug_node_set_name));

  /**
   * CugNode:label:
   *
   * The labels that were open when it was recorded, joined by `/`. Drawings group nodes by it.
   *
   * Since: 1.1
   */
  cug_class_add_accessors (klass,
                           g_param_spec_string ("label", NULL, NULL, NULL, CUG_ACCESSOR_FLAGS),
                           G_CALLBACK (cug_node_get_label), G_CALLBACK (cug_node_set_label));

  /**
   * CugNode:enabled:
   *
   * Whether it runs.
   *
   * From 1.1 on, writing it is [method@Node.set_enabled], with a warning in place of an error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_boolean ("enabled", NULL, NULL, TRUE, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_node_get_enabled), G_CALLBACK (cug_node_set_enabled));
}

static void
cug_node_init (CugNode *self)
{
  g_mutex_init (&self->lock);
}

CugNode *
cug_vertex_get_node (CugExecutable *executable, CugTopology *topology, CugVertex *vertex)
{
  CugNode *self;

  G_LOCK (handles);
  self = g_weak_ref_get (&vertex->node);
  if (self == NULL)
    {
      GType type = cug_registry_find (vertex->operation->klass)->get_node_type ();

      self = (CugNode *) g_object_new_with_properties (type, 0, NULL, NULL);
      self->topology = cug_lifetime_hold (topology);
      self->vertex = cug_vertex_ref (vertex);
      self->executable = executable != NULL ? cug_lifetime_ref (executable) : NULL;
      g_weak_ref_set (&vertex->node, self);
      g_atomic_int_set (&vertex->has_had_node, TRUE);
    }
  G_UNLOCK (handles);

  return self;
}

gboolean
cug_node_check_made (CugNode *self, GError **error)
{
  if (G_UNLIKELY (self->topology == NULL))
    return cug_fail (error, CLOSED, "This node is empty: get one from a graph or a builder");

  return TRUE;
}

static gboolean
lock_node (CugNodeVisit *visit, GError **error)
{
  CugNode *self = visit->node;

  if (self->executable != NULL)
    {
      visit->lock = cug_executable_lock (self->executable, error);
      return visit->lock != NULL;
    }

  if (self->topology->closed)
    return cug_fail (error, CLOSED, "The graph was closed");

  g_mutex_lock (&self->lock);
  cug_releases_suspend ();
  visit->has_node_lock = TRUE;
  return TRUE;
}

gconstpointer
cug_node_enter (CugNodeVisit *visit, gpointer node, GType type, GError **error)
{
  CugNode *self = node;

  g_return_val_if_fail (G_TYPE_CHECK_INSTANCE_TYPE (node, type), NULL);

  visit->node = self;
  if (!cug_node_check_made (self, error) || !lock_node (visit, error))
    return NULL;

  return G_LIKELY (self->former == NULL) ? self->vertex->operation : self->former;
}

static gboolean
apply_pending_ports (CugNodeVisit *visit, GError **error)
{
  g_auto (CugPortWatch) watch = { 0 };

  cug_port_watch_add_pending (&watch, visit->lock);
  if (!cug_executable_set_ports (visit->lock, NULL, 0, TRUE, error))
    return FALSE;

  if (watch.former_nodes != NULL)
    cug_notices_add_all (&visit->notices, watch.former_nodes);
  return TRUE;
}

gconstpointer
cug_node_enter_to_change (CugNodeVisit *visit, gpointer node, GType type, GError **error)
{
  const CugOperation *operation = cug_node_enter (visit, node, type, error);

  if (G_LIKELY (operation == NULL || visit->lock == NULL || visit->lock->pending_ports->len == 0))
    return operation;

  return apply_pending_ports (visit, error) ? visit->node->vertex->operation : NULL;
}

void
cug_node_leave (CugNodeVisit *visit)
{
  g_clear_pointer (&visit->lock, cug_executable_unlock);
  if (visit->has_node_lock)
    {
      g_mutex_unlock (&visit->node->lock);
      cug_releases_resume ();
      visit->has_node_lock = FALSE;
    }

  g_clear_pointer (&visit->notices, cug_notices_send);
}

gboolean
cug_node_check_changeable (CugNode *self, GError **error)
{
  if (self->vertex->removed)
    return cug_vertex_fail (self->vertex, error, INVALID_ARGUMENT, "It was removed from its graph");
  if (self->topology->frozen && self->executable == NULL)
    return cug_fail_tied (error, "A child that other code captured cannot be changed");

  return TRUE;
}

static gboolean
bind_to_ports (const CugExecutable *executable, CugChange *change, GError **error)
{
  CugOperation *bound =
      cug_ports_bind (executable->root->ports, change->operation, change->vertex->operation, error);

  if (bound == NULL)
    return cug_vertex_blame (change->vertex, error);

  cug_change_take_operation (change, bound);
  return TRUE;
}

/* A definition is bound to its ports only when that is needed. */
gboolean
cug_node_apply (CugNodeVisit *visit, CugChange *changes, gsize n_changes, GError **error)
{
  for (gsize i = 0; visit->lock != NULL && i < n_changes; i++)
    if (!bind_to_ports (visit->lock, &changes[i], error))
      return FALSE;
  if (visit->lock != NULL && !cug_executable_apply (visit->lock, changes, n_changes, error))
    return FALSE;

  for (CugChange *change = changes; change < changes + n_changes; change++)
    {
      if (visit->lock != NULL)
        cug_bindings_follow_setter (visit->lock->lineage, change);
      else
        {
          cug_change_exchange (change);
          change->vertex->edited = TRUE;
        }

      if (change->vertex == visit->node->vertex)
        cug_notices_add (&visit->notices, visit->node, change);
      else
        cug_notices_add_for_vertex (&visit->notices, change);
    }

  return TRUE;
}

gboolean
cug_node_replace (CugNodeVisit *visit, const CugOperation *operation, GError **error)
{
  g_auto (CugChange) change = { 0 };
  CugNode *self = visit->node;
  CugOperation *kept;

  if (!cug_node_check_changeable (self, error))
    return FALSE;
  if (!cug_topology_check_operation (self->topology, operation, error))
    return FALSE;

  kept = cug_operation_keep (operation, error);
  if (kept == NULL)
    return FALSE;

  cug_change_init (&change, self->topology, self->vertex, self->vertex);
  cug_change_take_operation (&change, kept);
  return cug_node_apply (visit, &change, 1, error);
}

gpointer
cug_node_get_object (gpointer node, GType type, guint operand)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugOperation *operation = cug_node_enter (&visit, node, type, NULL);

  if (operation == NULL)
    return NULL;
  if (visit.node->former == NULL)
    cug_vertex_lend (visit.node->vertex);

  return operation->operands[operand].object;
}

CugBuffer *
cug_node_get_buffer (gpointer node, GType type, guint operand)
{
  return cug_operand_get_buffer (
      &(CugOperand){ .object = cug_node_get_object (node, type, operand) });
}

CugStridedView *
cug_node_get_view (gpointer node, GType type, guint operand)
{
  return cug_operand_get_view (
      &(CugOperand){ .object = cug_node_get_object (node, type, operand) });
}

/* A closed node keeps its name and its label, which can then no longer change. */
static const char *
lend_text (CugNode *self, gboolean is_label)
{
  g_auto (CugNodeVisit) visit = { 0 };

  if (cug_node_enter (&visit, self, CUG_TYPE_NODE, NULL) != NULL)
    cug_vertex_lend (self->vertex);
  if (self->vertex == NULL)
    return NULL;

  return is_label ? self->vertex->label : self->vertex->name;
}

/* Neither means anything to the plan. */
static void
set_text (CugNode *self, gboolean is_label, const char *text)
{
  g_auto (CugNodeVisit) visit = { 0 };
  g_auto (CugChange) change = { 0 };
  char **changed = is_label ? &change.label : &change.name;

  if (cug_node_enter (&visit, self, CUG_TYPE_NODE, NULL) == NULL)
    return;

  cug_change_init (&change, self->topology, self->vertex, self->vertex);
  if (g_strcmp0 (*changed, text) == 0)
    return;

  g_clear_pointer (changed, g_ref_string_release);
  *changed = cug_name_new (text);
  cug_change_exchange (&change);
  cug_notices_add (&visit.notices, self, &change);
}

/**
 * cug_node_get_name:
 * @self: a node
 *
 * Gets the name.
 *
 * Returns: (nullable): the name, if it has one
 *
 * Since: 1.0
 */
const char *
cug_node_get_name (CugNode *self)
{
  g_return_val_if_fail (CUG_IS_NODE (self), NULL);

  return lend_text (self, FALSE);
}

/**
 * cug_node_set_name:
 * @self: a node
 * @name: (nullable): any text
 *
 * Names the node, for messages and drawings.
 *
 * Since: 1.0
 */
void
cug_node_set_name (CugNode *self, const char *name)
{
  set_text (self, FALSE, name);
}

/**
 * cug_node_get_label:
 * @self: a node
 *
 * Gets the labels that were open when it was recorded, joined by `/`, or what was set since.
 *
 * Returns: (nullable): the label, if it has one
 *
 * Since: 1.1
 */
const char *
cug_node_get_label (CugNode *self)
{
  g_return_val_if_fail (CUG_IS_NODE (self), NULL);

  return lend_text (self, TRUE);
}

/**
 * cug_node_set_label:
 * @self: a node
 * @label: (nullable): any text, in which `/` parts an outer label from an inner one
 *
 * Says which part of the program the node belongs to, for messages, drawings and searches.
 *
 * Since: 1.1
 */
void
cug_node_set_label (CugNode *self, const char *label)
{
  set_text (self, TRUE, label);
}

/**
 * cug_node_get_enabled:
 * @self: a node
 *
 * Checks whether the node runs.
 *
 * Returns: whether it is enabled
 *
 * Since: 1.0
 */
gboolean
cug_node_get_enabled (CugNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };

  return cug_node_enter (&visit, self, CUG_TYPE_NODE, NULL) != NULL && self->vertex->enabled;
}

static gboolean
check_optional (CugTopology *topology, CugVertex *vertex, gpointer error)
{
  if (cug_operation_has_flag (vertex->operation, CUG_OPERATION_COLLECTIVE))
    return cug_vertex_fail (vertex, error, NOT_SUPPORTED,
                            "Its peers would wait for it, so it cannot be disabled");
  if (!cug_operation_has_flag (vertex->operation, CUG_OPERATION_OPTIONAL))
    return cug_vertex_fail (vertex, error, NOT_SUPPORTED,
                            "The driver cannot disable this type of node");

  return TRUE;
}

/**
 * cug_node_set_enabled:
 * @self: a node
 * @enabled: whether it runs
 * @error: return location for an error
 *
 * Switches a node off or on. A disabled node does nothing, and keeps its place in the order.
 *
 * In an executable, a product, an event node or a conditional needs a rebuild for this.
 * Allocation, free and foreign nodes cannot be disabled.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_node_set_enabled (CugNode *self, gboolean enabled, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  g_auto (CugChange) change = { 0 };

  if (cug_node_enter (&visit, self, CUG_TYPE_NODE, error) == NULL)
    return FALSE;
  if (!cug_node_check_changeable (self, error))
    return FALSE;
  if (self->vertex->enabled == (enabled != FALSE))
    return TRUE;
  if (!enabled && !cug_vertex_walk (self->topology, self->vertex, check_optional, error))
    return FALSE;

  cug_change_init (&change, self->topology, self->vertex, self->vertex);
  change.enabled = enabled != FALSE;
  if (visit.lock == NULL)
    cug_change_exchange (&change);
  else if (!cug_executable_apply (visit.lock, &change, 1, error))
    return FALSE;

  cug_notices_add (&visit.notices, self, &change);
  return TRUE;
}

static GPtrArray *
list_neighbours (CugNode *self, gboolean forwards)
{
  GPtrArray *nodes = g_ptr_array_new_with_free_func (g_object_unref);
  g_auto (CugNodeVisit) visit = { 0 };
  const CugEdges *edges;

  if (cug_node_enter (&visit, self, CUG_TYPE_NODE, NULL) == NULL)
    return nodes;

  edges = forwards ? &self->vertex->dependents : &self->vertex->dependencies;
  for (guint i = 0; i < edges->length; i++)
    g_ptr_array_add (
        nodes, cug_vertex_get_node (self->executable, self->topology, edges->items[i].vertex));

  return nodes;
}

/**
 * cug_node_get_dependencies:
 * @self: a node
 *
 * Lists the nodes that this one waits for directly.
 *
 * Returns: (transfer container) (element-type CugNode): the nodes
 *
 * Since: 1.0
 */
GPtrArray *
cug_node_get_dependencies (CugNode *self)
{
  return list_neighbours (self, FALSE);
}

/**
 * cug_node_get_dependents:
 * @self: a node
 *
 * Lists the nodes that wait for this one directly.
 *
 * Returns: (transfer container) (element-type CugNode): the nodes
 *
 * Since: 1.0
 */
GPtrArray *
cug_node_get_dependents (CugNode *self)
{
  return list_neighbours (self, TRUE);
}

/**
 * cug_node_to_string:
 * @self: a node
 *
 * Describes the node and its parameters in one line, for people.
 *
 * Returns: (transfer full): the text
 *
 * Since: 1.0
 */
char *
cug_node_to_string (CugNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugOperation *operation = cug_node_enter (&visit, self, CUG_TYPE_NODE, NULL);
  g_autofree char *description = operation != NULL ? cug_vertex_describe (self->vertex) : NULL;
  GString *text = g_string_new (description != NULL ? description : "closed node");

  if (operation != NULL && operation->klass->print != NULL)
    operation->klass->print (operation, g_string_append (text, ": "));
  if (operation != NULL && !self->vertex->enabled)
    g_string_append (text, " (disabled)");

  return g_string_free (text, FALSE);
}
