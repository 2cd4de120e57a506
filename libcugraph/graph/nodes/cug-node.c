/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/nodes/cug-node-private.h"

#include "graph/cug-edit-private.h"
#include "graph/cug-graph-private.h"
#include "memory/cug-strided-view-private.h"

/**
 * CugNode:
 *
 * One operation of a [class@Graph], or of a [class@GraphExec].
 *
 * The setters of a graph's node change the definition. Those of a node from
 * [method@GraphExec.get_node] change that executable's later launches. What a getter lends is
 * valid until the node is changed. Once its graph or executable is closed, getters give nothing
 * and setters fail.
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

  G_OBJECT_CLASS (cug_node_parent_class)->finalize (object);
}

static void
cug_node_class_init (CugNodeClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_node_finalize;

  /**
   * CugNode:name:
   *
   * A name for messages and drawings.
   *
   * Since: 1.0
   */
  cug_class_add_accessors (klass,
                           g_param_spec_string ("name", NULL, NULL, NULL, CUG_ACCESSOR_FLAGS),
                           G_CALLBACK (cug_node_get_name), G_CALLBACK (cug_node_set_name));

  /**
   * CugNode:enabled:
   *
   * Whether it runs.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "enabled", G_TYPE_BOOLEAN, G_CALLBACK (cug_node_get_enabled));
}

static void
cug_node_init (CugNode *self)
{
}

static GType
get_node_type (CugOperationKind kind)
{
  static GType (*const types[]) (void) = {
    [CUG_OPERATION_EMPTY] = cug_empty_node_get_type,
    [CUG_OPERATION_KERNEL] = cug_kernel_node_get_type,
    [CUG_OPERATION_COPY] = cug_memcpy_node_get_type,
    [CUG_OPERATION_FILL] = cug_memset_node_get_type,
    [CUG_OPERATION_GEMM] = cug_gemm_node_get_type,
    [CUG_OPERATION_HOST] = cug_host_node_get_type,
    [CUG_OPERATION_EVENT_RECORD] = cug_event_record_node_get_type,
    [CUG_OPERATION_EVENT_WAIT] = cug_event_wait_node_get_type,
    [CUG_OPERATION_CHILD] = cug_child_graph_node_get_type,
    [CUG_OPERATION_IF] = cug_if_node_get_type,
    [CUG_OPERATION_WHILE] = cug_while_node_get_type,
    [CUG_OPERATION_SWITCH] = cug_switch_node_get_type,
    [CUG_OPERATION_ALLOC] = cug_alloc_node_get_type,
    [CUG_OPERATION_FREE] = cug_free_node_get_type,
    [CUG_OPERATION_FOREIGN] = cug_foreign_node_get_type,
  };

  return types[kind]();
}

CugNode *
cug_vertex_get_node (CugTopology *topology, CugVertex *vertex)
{
  CugNode *self;

  G_LOCK (handles);
  if ((self = g_weak_ref_get (&vertex->node)) == NULL)
    {
      self = (CugNode *) g_object_new_with_properties (get_node_type (cug_vertex_get_kind (vertex)),
                                                       0, NULL, NULL);
      self->topology = cug_lifetime_hold (topology);
      self->vertex = cug_vertex_ref (vertex);
      g_weak_ref_set (&vertex->node, self);
    }
  G_UNLOCK (handles);

  return self;
}

gboolean
cug_node_check_made (CugNode *self, GError **error)
{
  return self->topology != NULL || cug_fail_unmade (error, "node", "a graph or a builder");
}

gconstpointer
cug_node_enter (CugNodeVisit *visit, gpointer node, GType type, GError **error)
{
  g_return_val_if_fail (G_TYPE_CHECK_INSTANCE_TYPE (node, type), NULL);

  visit->node = node;
  return cug_node_check_made (node, error) &&
                 cug_topology_enter (visit->node->topology, &visit->lock, error)
             ? visit->node->vertex->operation
             : NULL;
}

/* An operation is replaced as a whole, so each property that shows part of it may have changed. */
static void
notify_parameters (CugNode *self)
{
  guint count;
  g_autofree GParamSpec **properties =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (self), &count);

  for (guint i = 0; i < count; i++)
    if (properties[i]->owner_type != CUG_TYPE_NODE)
      g_object_notify_by_pspec (G_OBJECT (self), properties[i]);
}

void
cug_node_leave (CugNodeVisit *visit)
{
  static guint notify;

  g_clear_pointer (&visit->lock, cug_executable_unlock);
  if (!visit->changed)
    return;

  if (G_UNLIKELY (g_atomic_int_get (&notify) == 0))
    g_atomic_int_set (&notify, g_signal_lookup ("notify", G_TYPE_OBJECT));
  if (g_signal_handler_find (visit->node, G_SIGNAL_MATCH_ID, g_atomic_int_get (&notify), 0, NULL,
                             NULL, NULL) != 0)
    notify_parameters (visit->node);
}

static gboolean
check_changeable (CugNode *self, GError **error)
{
  if (self->vertex->removed)
    return cug_fail (error, INVALID_ARGUMENT, "It was removed from its graph") ||
           cug_vertex_blame (self->vertex, error);

  return !self->topology->frozen || cug_fail_pinned (error, "change a foreign child of");
}

gboolean
cug_node_replace (CugNodeVisit *visit, const CugOperation *operation, GError **error)
{
  CugNode *self = visit->node;
  CugChange change = { self->topology, self->vertex, NULL, self->vertex->enabled };

  if (!check_changeable (self, error) ||
      !cug_topology_check_operation (self->topology, operation, error) ||
      (change.operation = cug_operation_keep (operation, error)) == NULL)
    return FALSE;

  if (visit->lock != NULL)
    {
      if ((visit->changed = cug_executable_apply (visit->lock, &change, 1, error)))
        cug_vertex_carry_bindings (self->vertex, change.operation);
    }
  else
    {
      CugOperation *old = self->vertex->operation;

      self->vertex->operation = change.operation;
      self->vertex->edited = visit->changed = TRUE;
      change.operation = old;
      cug_topology_touch (self->topology, self->vertex);
    }

  cug_operation_unref (change.operation);
  return visit->changed;
}

gboolean
cug_node_replace_body (CugNodeVisit *visit, guint index, CugGraph *graph, GError **error)
{
  CugNode *self = visit->node;
  CugTopology *definition, *copy;

  g_return_val_if_fail (CUG_IS_GRAPH (graph), FALSE);

  if (!check_changeable (self, error) ||
      (definition = cug_graph_get_definition (graph, error)) == NULL)
    return FALSE;
  if (visit->lock != NULL)
    return cug_executable_update (visit->lock, self->vertex->bodies[index], definition, error);
  if (self->vertex->bodies[index]->frozen)
    return cug_fail_pinned (error, "change a foreign child of");
  if ((copy = cug_topology_embed (self->topology, cug_vertex_get_kind (self->vertex), definition,
                                  error)) == NULL)
    return FALSE;

  cug_lifetime_unhold (self->vertex->bodies[index]);
  self->vertex->bodies[index] = copy;
  return visit->changed = TRUE;
}

gpointer
cug_node_get_object (gpointer node, GType type, guint operand)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugOperation *operation = cug_node_enter (&visit, node, type, NULL);

  return operation != NULL ? operation->operands[operand].object : NULL;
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

  return self->vertex != NULL ? self->vertex->name : NULL;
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
  g_autofree char *valid = name != NULL ? g_utf8_make_valid (name, -1) : NULL;
  g_auto (CugNodeVisit) visit = { 0 };

  if (cug_node_enter (&visit, self, CUG_TYPE_NODE, NULL) == NULL ||
      g_strcmp0 (self->vertex->name, valid) == 0)
    return;

  g_clear_pointer (&self->vertex->name, g_ref_string_release);
  self->vertex->name = valid != NULL ? g_ref_string_new (valid) : NULL;
  cug_topology_touch (self->topology, self->vertex);
  cug_node_leave (&visit);
  g_object_notify (G_OBJECT (self), "name");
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
list_change (CugTopology *topology, CugVertex *vertex, gpointer changes)
{
  g_array_append_vals (
      changes,
      &(CugChange){ topology, vertex, cug_operation_ref (vertex->operation), vertex->enabled }, 1);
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
  g_autoptr (GArray) changes = cug_changes_new ();
  g_auto (CugNodeVisit) visit = { 0 };
  CugOperationKind kind;

  if (cug_node_enter (&visit, self, CUG_TYPE_NODE, error) == NULL ||
      !check_changeable (self, error))
    return FALSE;
  if (self->vertex->enabled == (enabled != FALSE))
    return TRUE;

  kind = cug_vertex_get_kind (self->vertex);
  if (kind == CUG_OPERATION_ALLOC || kind == CUG_OPERATION_FREE || kind == CUG_OPERATION_FOREIGN)
    return cug_fail (error, NOT_SUPPORTED, "The driver cannot disable this type of node") ||
           cug_vertex_blame (self->vertex, error);

  if (visit.lock != NULL)
    {
      cug_vertex_walk (self->topology, self->vertex, list_change, changes);
      g_array_index (changes, CugChange, 0).enabled = enabled != FALSE;
      if (!cug_executable_apply (visit.lock, (CugChange *) changes->data, changes->len, error))
        return FALSE;
    }

  self->vertex->enabled = enabled != FALSE;
  cug_topology_touch (self->topology, self->vertex);
  cug_node_leave (&visit);
  g_object_notify (G_OBJECT (self), "enabled");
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
    g_ptr_array_add (nodes, cug_vertex_get_node (self->topology, edges->items[i].vertex));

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
  g_autofree char *label = operation != NULL ? cug_vertex_get_label (self->vertex) : NULL;
  GString *text = g_string_new (label != NULL ? label : "closed node");

  if (operation != NULL && operation->klass->print != NULL)
    operation->klass->print (operation, g_string_append (text, ": "));
  if (operation != NULL && !self->vertex->enabled)
    g_string_append (text, " (disabled)");

  return g_string_free (text, FALSE);
}
