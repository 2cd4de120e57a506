/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-graph-private.h"

#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "graph/capture/cug-import-private.h"
#include "graph/model/cug-dot-private.h"
#include "graph/nodes/cug-node-search-private.h"
#include "graph/plan/cug-plan-dot-private.h"
#include "kernel/cug-condition.h"

/**
 * CugGraph:
 *
 * Pieces of work and the order between them: a description that can be inspected, edited and saved.
 *
 * Capture one with a [class@GraphBuilder] if you have code that enqueues the work. Build it node by
 * node if you know the order better than a stream can say it:
 *
 * ```c
 * g_autoptr (CugGraph) step = cug_graph_new (device, &error);
 * g_autoptr (CugGraphExec) ready = NULL;
 * CugNode *clear = CUG_NODE (cug_graph_add_memset (step, NULL, 0, y, 0, 4, &error));
 *
 * cug_graph_add_kernel (step, &clear, 1, saxpy, config, CUG_ARGS (2.5, x, y), &error);
 * ready = cug_graph_instantiate (step, CUG_INSTANTIATE_FLAGS_OPTIMIZE, &error);
 * cug_graph_exec_launch (ready, stream, &error);
 * ```
 *
 * A graph keeps all that its [class@Node]s use. [method@Graph.instantiate] makes a
 * [class@GraphExec] from it as it is then, and [method@Graph.save] a file. One thread at a time
 * may edit it.
 *
 * See [Graphs](graphs.html).
 *
 * Since: 1.0
 */
struct _CugGraph
{
  GObject parent_instance;

  CugSetup setup;
  CugDevice *device;
  CugTopology *topology;     /* held */
  CugExecutable *executable; /* referenced; NULL for a definition */
  GHashTable *lent;          /* the nodes and ports that callers have borrowed */
  int closed;
};

G_LOCK_DEFINE_STATIC (handles);

static gboolean
set_up_graph (gpointer object, GError **error)
{
  CugGraph *self = object;

  if (self->topology != NULL)
    return TRUE;
  if (cug_device_resolve (&self->device, error) == NULL)
    return FALSE;

  cug_releases_run ();
  self->topology = cug_topology_new (self->device);
  g_weak_ref_set (&self->topology->graph, self);
  return TRUE;
}

CUG_DEFINE_INITABLE (CugGraph, set_up_graph)

G_DEFINE_FINAL_TYPE_WITH_CODE (CugGraph,
                               cug_graph,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init))

static void
cug_graph_finalize (GObject *object)
{
  CugGraph *self = CUG_GRAPH (object);

  g_hash_table_unref (self->lent);
  g_clear_pointer (&self->topology, cug_lifetime_unhold);
  g_clear_pointer (&self->executable, cug_lifetime_unref);
  g_clear_object (&self->device);
  cug_setup_clear (&self->setup);

  G_OBJECT_CLASS (cug_graph_parent_class)->finalize (object);
}

static void
cug_graph_class_init (CugGraphClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_graph_finalize;

  /**
   * CugGraph:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugGraph, device));

  /**
   * CugGraph:node-count:
   *
   * The number of its own nodes. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "node-count", G_TYPE_UINT, G_CALLBACK (cug_graph_get_node_count));
}

static void
cug_graph_init (CugGraph *self)
{
  self->lent = g_hash_table_new_full (NULL, NULL, g_object_unref, NULL);
}

CugGraph *
cug_topology_get_graph (CugTopology *self, CugExecutable *executable)
{
  CugGraph *graph;

  G_LOCK (handles);
  graph = g_weak_ref_get (&self->graph);
  if (graph == NULL)
    {
      graph = g_object_new (CUG_TYPE_GRAPH, "device", self->device, NULL);
      graph->topology = cug_lifetime_hold (self);
      graph->executable = executable != NULL ? cug_lifetime_ref (executable) : NULL;
      g_weak_ref_set (&self->graph, graph);
    }
  G_UNLOCK (handles);

  return graph;
}

static CugTopology *
get_topology (CugGraph *self, GError **error)
{
  if (!cug_setup_ensure (&self->setup, set_up_graph, self, error))
    return NULL;

  return !g_atomic_int_get (&self->closed) ? self->topology
                                           : cug_fail_null (error, CLOSED, "The graph was closed");
}

CugTopology *
cug_graph_get_definition (CugGraph *self, GError **error)
{
  CugTopology *topology = get_topology (self, error);

  if (topology == NULL || !cug_thread_check (error))
    return NULL;
  if (self->executable != NULL)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "This graph is part of an executable: use its definition");
  if (topology->closed)
    return cug_fail_null (error, CLOSED, "The graph was closed");

  return topology;
}

CugTopology *
cug_graph_enter (CugGraph *self, CugExecutableLock **lock, GError **error)
{
  CugTopology *topology = get_topology (self, error);

  if (topology == NULL)
    return NULL;
  if (self->executable == NULL)
    return !topology->closed ? topology : cug_fail_null (error, CLOSED, "The graph was closed");

  *lock = cug_executable_lock (self->executable, error);
  return *lock != NULL ? topology : NULL;
}

CugTopology *
cug_graph_get_editable (CugGraph *self, GError **error)
{
  CugTopology *topology = get_topology (self, error);

  if (topology == NULL || !cug_thread_check (error))
    return NULL;
  if (self->executable != NULL)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "An executable's nodes and edges are fixed: edit its definition, and "
                          "instantiate that again");

  return cug_topology_check_editable (topology, error) ? topology : NULL;
}

gboolean
cug_nesting_init (CugNesting *self,
                  const CugOperationClass *klass,
                  CugCondition *condition,
                  CugGraph *const *graphs,
                  gsize n_graphs,
                  GError **error)
{
  g_return_val_if_fail (!cug_operation_is_conditional (&(CugOperation){ .klass = klass }) ||
                            CUG_IS_CONDITION (condition),
                        FALSE);

  self->bodies = g_new (CugTopology *, n_graphs);
  self->addition = (CugAddition){
    .operation = &self->structure.operation,
    .bodies = self->bodies,
    .n_bodies = n_graphs,
  };

  for (gsize i = 0; i < n_graphs; i++)
    {
      g_return_val_if_fail (CUG_IS_GRAPH (graphs[i]), FALSE);

      self->bodies[i] = cug_graph_get_definition (graphs[i], error);
      if (self->bodies[i] == NULL)
        return FALSE;
    }

  return cug_structure_init (&self->structure, klass, condition, error);
}

void
cug_nesting_clear (CugNesting *self)
{
  g_clear_pointer (&self->bodies, g_free);
}

gpointer
cug_graph_lend (CugGraph *self, gpointer object)
{
  G_LOCK (handles);
  g_hash_table_add (self->lent, object);
  G_UNLOCK (handles);

  return object;
}

gpointer
cug_graph_lend_node (CugGraph *self, CugVertex *vertex)
{
  if (vertex == NULL || vertex->operation == NULL)
    return NULL;

  return cug_graph_lend (self, cug_vertex_get_node (self->executable, self->topology, vertex));
}

CugVertex *
cug_graph_find_vertex (CugGraph *self, CugNode *node, GError **error)
{
  g_autofree char *description = NULL;

  if (!cug_node_check_made (node, error))
    return NULL;
  if (node->topology == self->topology && !node->vertex->removed)
    return node->vertex;

  description = cug_vertex_describe (node->vertex);
  if (node->topology == self->topology)
    return cug_fail_null (error, INVALID_ARGUMENT, "The %s was removed from this graph",
                          description);

  return cug_fail_null (error, INVALID_ARGUMENT, "The %s belongs to another graph", description);
}

/**
 * cug_graph_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes an empty graph.
 *
 * Returns: (transfer full): the graph
 *
 * Since: 1.0
 */
CugGraph *
cug_graph_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_GRAPH, NULL, error, "device", device, NULL);
}

/**
 * cug_graph_new_from_handle:
 * @device: the device that it was made for
 * @handle: another library's `CUgraph` or `cudaGraph_t`
 * @owner: (nullable): an object that keeps the graph's memory and code alive
 * @error: return location for an error
 *
 * Copies a graph that other code made, as typed nodes. The original may then be changed or destroyed.
 * @owner is kept as [method@Graph.keep_alive] keeps it.
 *
 * The driver copies no graph with allocation nodes or conditional nodes.
 *
 * Returns: (transfer full): the copy
 *
 * Since: 1.1
 */
CugGraph *
cug_graph_new_from_handle (CugDevice *device, guint64 handle, GObject *owner, GError **error)
{
  g_autoptr (CugTopology) topology = NULL;

  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (owner == NULL || G_IS_OBJECT (owner), NULL);

  if (handle == 0)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "0 is no graph's handle: pass a CUgraph or a cudaGraph_t");
  if (cug_device_resolve (&device, error) == NULL)
    return NULL;

  topology = cug_topology_new_from_handle (device, cug_address_to_pointer (handle), error);
  if (topology == NULL || (owner != NULL && !cug_topology_keep_owner (topology, owner, error)))
    return NULL;

  return cug_topology_get_graph (topology, NULL);
}

/**
 * cug_graph_clone:
 * @self: a graph
 * @error: return location for an error
 *
 * Copies the graph with its bodies. The copy has nodes and ports of its own, in the same order, and
 * the same buffers.
 *
 * Returns: (transfer full): the copy
 *
 * Since: 1.0
 */
CugGraph *
cug_graph_clone (CugGraph *self, GError **error)
{
  g_autoptr (CugTopology) copy = NULL;
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  topology = cug_graph_get_definition (self, error);
  if (topology == NULL)
    return NULL;

  if (topology->tied)
    {
      (void) cug_fail_tied (error, "This graph cannot be cloned");
      return NULL;
    }

  cug_releases_run ();
  copy = cug_topology_clone (topology);
  return cug_topology_get_graph (copy, NULL);
}

/**
 * cug_graph_get_device:
 * @self: a graph
 *
 * Gets the graph's device.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_graph_get_device (CugGraph *self)
{
  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  get_topology (self, NULL);
  return self->device;
}

/**
 * cug_graph_get_node_count:
 * @self: a graph
 *
 * Counts the nodes, without those in bodies and children.
 *
 * Returns: the count; 0 if the graph is closed
 *
 * Since: 1.0
 */
guint
cug_graph_get_node_count (CugGraph *self)
{
  g_autoptr (CugExecutableLock) lock = NULL;
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), 0);

  topology = cug_graph_enter (self, &lock, NULL);
  return topology != NULL ? topology->count : 0;
}

/**
 * cug_graph_get_nodes:
 * @self: a graph
 *
 * Lists the nodes in order of creation, without those in bodies and children.
 *
 * Returns: (transfer container) (element-type CugNode): the nodes; none if the graph is closed
 *
 * Since: 1.0
 */
GPtrArray *
cug_graph_get_nodes (CugGraph *self)
{
  g_autoptr (CugExecutableLock) lock = NULL;
  CugTopology *topology;
  GPtrArray *nodes;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  nodes = g_ptr_array_new_with_free_func (g_object_unref);
  topology = cug_graph_enter (self, &lock, NULL);
  if (topology == NULL)
    return nodes;

  for (guint i = 0; i < topology->vertices->len; i++)
    if (cug_topology_get (topology, i) != NULL)
      g_ptr_array_add (nodes,
                       g_object_ref (cug_graph_lend_node (self, cug_topology_get (topology, i))));

  return nodes;
}

/**
 * cug_graph_find_nodes:
 * @self: a graph
 * @pattern: text in which `*` stands for any characters, and `?` for one
 *
 * Lists the nodes whose name, label or kernel's name matches, with those in bodies and children.
 *
 * Returns: (transfer container) (element-type CugNode): the nodes, in order of creation
 *
 * Since: 1.1
 */
GPtrArray *
cug_graph_find_nodes (CugGraph *self, const char *pattern)
{
  g_autoptr (CugExecutableLock) lock = NULL;
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);
  g_return_val_if_fail (pattern != NULL, NULL);

  topology = cug_graph_enter (self, &lock, NULL);
  return topology != NULL ? cug_topology_find_nodes (topology, lock, pattern) : g_ptr_array_new ();
}

static gboolean
find_pair (CugGraph *self, CugNode *before, CugNode *after, GError **error)
{
  return cug_graph_get_editable (self, error) != NULL &&
         cug_graph_find_vertex (self, before, error) != NULL &&
         cug_graph_find_vertex (self, after, error) != NULL;
}

/**
 * cug_graph_add_edge:
 * @self: a graph
 * @before: a node
 * @after: the node that must wait for it
 * @error: return location for an error
 *
 * Orders two nodes. An edge that would close a cycle is refused, and one that exists is left as it
 * is.
 *
 * Returns: whether the edge is there now
 *
 * Since: 1.0
 */
gboolean
cug_graph_add_edge (CugGraph *self, CugNode *before, CugNode *after, GError **error)
{
  g_return_val_if_fail (CUG_IS_GRAPH (self), FALSE);
  g_return_val_if_fail (CUG_IS_NODE (before), FALSE);
  g_return_val_if_fail (CUG_IS_NODE (after), FALSE);

  return find_pair (self, before, after, error) &&
         cug_topology_add_edge (self->topology, before->vertex, after->vertex, error);
}

/**
 * cug_graph_remove_edge:
 * @self: a graph
 * @before: a node
 * @after: a node that depends on it directly
 * @error: return location for an error
 *
 * Removes an edge.
 *
 * Returns: whether it was removed
 *
 * Since: 1.0
 */
gboolean
cug_graph_remove_edge (CugGraph *self, CugNode *before, CugNode *after, GError **error)
{
  g_return_val_if_fail (CUG_IS_GRAPH (self), FALSE);
  g_return_val_if_fail (CUG_IS_NODE (before), FALSE);
  g_return_val_if_fail (CUG_IS_NODE (after), FALSE);

  if (!find_pair (self, before, after, error))
    return FALSE;
  if (self->topology->tied)
    return cug_fail_tied (error, "No edge can be removed from this graph");

  if (!cug_vertex_depends_on (after->vertex, before->vertex))
    {
      g_autofree char *first = cug_vertex_describe (before->vertex);
      g_autofree char *second = cug_vertex_describe (after->vertex);

      return cug_fail (error, INVALID_ARGUMENT, "There is no edge from %s to %s", first, second);
    }

  cug_topology_disconnect (self->topology, before->vertex, after->vertex);
  return TRUE;
}

/**
 * cug_graph_remove_node:
 * @self: a graph
 * @node: one of its nodes
 * @error: return location for an error
 *
 * Removes a node with its edges, so that its neighbours are no longer ordered through it. To keep
 * the order, disable it instead. The graph drops its reference on @node.
 *
 * Returns: whether it was removed
 *
 * Since: 1.0
 */
gboolean
cug_graph_remove_node (CugGraph *self, CugNode *node, GError **error)
{
  g_return_val_if_fail (CUG_IS_GRAPH (self), FALSE);
  g_return_val_if_fail (CUG_IS_NODE (node), FALSE);

  if (!find_pair (self, node, node, error))
    return FALSE;

  if (self->topology->tied)
    {
      (void) cug_fail_tied (error, "No node can be removed from this graph");
      return cug_vertex_blame (node->vertex, error);
    }

  cug_topology_remove (self->topology, node->vertex);
  g_hash_table_remove (self->lent, node);
  return TRUE;
}

/**
 * cug_graph_keep_alive:
 * @self: a graph
 * @owner: an object that its work needs
 * @error: return location for an error
 *
 * Keeps @owner until this graph, the graphs and executables made from it, earlier ones too, and their
 * launches are all gone.
 *
 * The memory of a buffer or a view, and the code of a program or a kernel, are kept even if the
 * object is closed later. One that is already released is refused.
 *
 * Returns: whether it is kept
 *
 * Since: 1.0
 */
gboolean
cug_graph_keep_alive (CugGraph *self, GObject *owner, GError **error)
{
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), FALSE);
  g_return_val_if_fail (G_IS_OBJECT (owner), FALSE);

  topology = cug_graph_get_definition (self, error);
  if (topology == NULL)
    return FALSE;

  return cug_topology_keep_owner (topology, owner, error);
}

/**
 * cug_graph_keep_alive_full: (skip)
 * @self: a graph
 * @data: data that keeps it alive
 * @destroy: (nullable): frees @data, on this thread, inside a later call
 * @error: return location for an error
 *
 * Is [method@Graph.keep_alive] for plain data.
 *
 * Returns: whether it is kept
 *
 * Since: 1.0
 */
gboolean
cug_graph_keep_alive_full (CugGraph *self, gpointer data, GDestroyNotify destroy, GError **error)
{
  g_autoptr (CugHold) owner = NULL;
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), FALSE);

  owner = cug_owner_new (data, destroy);
  topology = cug_graph_get_definition (self, error);
  if (topology == NULL)
    return FALSE;

  cug_lifetime_keep (topology->family, g_steal_pointer (&owner));
  return TRUE;
}

/**
 * cug_graph_to_dot:
 * @self: a graph
 * @error: return location for an error
 *
 * Draws the graph for Graphviz, with bodies, children and labels as clusters.
 *
 * Returns: (transfer full): the text
 *
 * Since: 1.0
 */
char *
cug_graph_to_dot (CugGraph *self, GError **error)
{
  g_autoptr (CugExecutableLock) lock = NULL;
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  topology = cug_graph_enter (self, &lock, error);
  if (topology == NULL)
    return NULL;

  return lock != NULL ? cug_plan_to_dot (lock->plan, topology)
                      : cug_topology_to_dot (topology, NULL, NULL);
}

/**
 * cug_graph_close:
 * @self: a graph
 *
 * Drops all that the graph's nodes use. Later use of it or of them fails with
 * %CUG_CUDA_ERROR_CLOSED; its executables go on working.
 *
 * Closing a body or child closes that object alone.
 *
 * Since: 1.0
 */
void
cug_graph_close (CugGraph *self)
{
  CugTopology *topology;

  g_return_if_fail (CUG_IS_GRAPH (self));

  topology = get_topology (self, NULL);
  if (topology == NULL || !g_atomic_int_compare_and_exchange (&self->closed, FALSE, TRUE))
    return;

  if (topology->depth > 0)
    g_weak_ref_set (&topology->graph, NULL);
  else
    cug_topology_close (topology);
  cug_releases_run ();
}
