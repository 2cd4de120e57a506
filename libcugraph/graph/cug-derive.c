/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-derive-private.h"

#include "graph/cug-edit-private.h"
#include "kernel/cug-condition.h"

typedef struct
{
  CugContext *context;
  const CugDriver *driver;
  CugInstance *instance;
  GError **error;
} Derivation;

/* Driver nodes to come after, with their edges' data. */
typedef struct
{
  GPtrArray *nodes;
  GArray *data;
} Predecessors;

/* Where a topology goes. */
typedef struct
{
  CUgraph graph;
  CUgraphNode entry; /* what its roots come after, or NULL */

  /* Workspaces that no work still to come uses. They flow along the edges, so the nodes that share
   * one never run side by side. */
  GSList *workspaces;
} Scope;

/* Source graphs are shared by the executables of many threads, and are not thread-safe. */
G_LOCK_DEFINE_STATIC (sources);

static void
init_predecessors (Predecessors *self)
{
  *self = (Predecessors){ g_ptr_array_new (), g_array_new (FALSE, TRUE, sizeof (CUgraphEdgeData)) };
}

static void
clear_predecessors (Predecessors *self)
{
  g_ptr_array_unref (self->nodes);
  g_array_unref (self->data);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Predecessors, clear_predecessors)

static void
set_predecessor (Predecessors *self, CUgraphNode node)
{
  self->nodes->len = self->data->len = 0;
  if (node != NULL)
    {
      g_ptr_array_add (self->nodes, node);
      g_array_set_size (self->data, 1);
    }
}

static void
add_predecessor (Predecessors *self, CUgraphNode node, CUgraphEdgeData data)
{
  g_ptr_array_add (self->nodes, node);
  g_array_append_val (self->data, data);
}

static void
clear_edge_data (Predecessors *self)
{
  for (guint i = 0; i < self->data->len; i++)
    g_array_index (self->data, CUgraphEdgeData, i) = (CUgraphEdgeData){ 0 };
}

static gboolean
check (Derivation *self, CUresult result, const char *action)
{
  return cug_context_check (self->context, result, action, self->error);
}

static gboolean
add_node (Derivation *self,
          CUgraph graph,
          const Predecessors *after,
          CUgraphNodeParams *parameters,
          CUgraphNode *node)
{
  gboolean has_data = parameters->type == CU_GRAPH_NODE_TYPE_KERNEL && after->nodes->len > 0;

  return check (self,
                self->driver->GraphAddNode (node, graph, (CUgraphNode *) after->nodes->pdata,
                                            has_data ? (CUgraphEdgeData *) after->data->data : NULL,
                                            after->nodes->len, parameters),
                "add the node");
}

/* Gives one node that comes after all of @after. With @may_skip, none or one stand for themselves. */
static gboolean
join (Derivation *self,
      CUgraph graph,
      const Predecessors *after,
      gboolean may_skip,
      CUgraphNode *node)
{
  if (may_skip && after->nodes->len <= 1)
    {
      *node = after->nodes->len == 1 ? after->nodes->pdata[0] : NULL;
      return TRUE;
    }

  return add_node (self, graph, after, &(CUgraphNodeParams){ CU_GRAPH_NODE_TYPE_EMPTY }, node);
}

static gboolean
set_attributes (Derivation *self, CUgraphNode node, const CugKernelAttributes *attributes)
{
  CUlaunchAttributeValue cluster = { .clusterDim = { attributes->cluster[0], attributes->cluster[1],
                                                     attributes->cluster[2] } };
  CUresult result = CUDA_SUCCESS;

  if (attributes->source != NULL)
    {
      G_LOCK (sources);
      result = self->driver->GraphKernelNodeCopyAttributes (node, attributes->source);
      G_UNLOCK (sources);
    }

  if (result == CUDA_SUCCESS && attributes->cluster[0] != 0)
    result = self->driver->GraphKernelNodeSetAttribute (node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                                        &cluster);
  if (result == CUDA_SUCCESS && attributes->cooperative)
    result = self->driver->GraphKernelNodeSetAttribute (
        node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &(CUlaunchAttributeValue){ .cooperative = 1 });

  return check (self, result, "set the kernel's attributes");
}

static gboolean
assign_workspace (Derivation *self,
                  const CugOperation *operation,
                  Scope *scope,
                  CugPlacement *placement)
{
  if (operation->klass->new_workspace == NULL)
    return TRUE;

  if (scope->workspaces == NULL)
    {
      CugLifetime *workspace =
          operation->klass->new_workspace (operation, &placement->value, self->error);

      if (workspace == NULL)
        return FALSE;
      cug_lifetime_keep (self->instance->source != NULL ? (gpointer) self->instance->source
                                                        : self->instance,
                         workspace);
      scope->workspaces = g_slist_prepend (NULL, cug_address_to_pointer (placement->value));
    }

  placement->value = cug_pointer_to_address (scope->workspaces->data);
  return TRUE;
}

/* A programmatic edge is safe only if the kernel that it leads to waits by itself. */
static void
choose_edge_data (const CugTopology *topology,
                  const CugVertex *vertex,
                  const CugLowering *lowering,
                  Predecessors *after)
{
  if (!lowering->description.attributes.foreign || !lowering->running)
    clear_edge_data (after);
  if (cug_topology_overlaps_predecessor (topology, vertex))
    g_array_index (after->data, CUgraphEdgeData, 0) =
        (CUgraphEdgeData){ CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0,
                           CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC };
}

static gboolean
place_operation (
    Derivation *self, CugTopology *topology, CugVertex *vertex, Scope *scope, Predecessors *after)
{
  CugPlacement *placement = &topology->placements[vertex->index];
  g_auto (CugLowering) lowering = { .patched = NULL };

  if (!assign_workspace (self, vertex->operation, scope, placement) ||
      !cug_lower (&lowering, topology, vertex, self->error))
    return FALSE;

  placement->overlaps = lowering.overlaps;
  choose_edge_data (topology, vertex, &lowering, after);
  if (!add_node (self, scope->graph, after, &lowering.description.node, &placement->node))
    return FALSE;

  placement->exit = placement->node;
  placement->type = lowering.description.node.type;

  placement->running = lowering.running;
  return placement->type != CU_GRAPH_NODE_TYPE_KERNEL ||
         set_attributes (self, placement->node, &lowering.description.attributes);
}

/* Adds the edges that the source lacks to a node that is in it already. */
static gboolean
order_anchor (Derivation *self, CUgraphNode anchor, const Predecessors *after)
{
  g_autofree CUgraphNode *nodes = NULL;
  g_autofree CUgraphEdgeData *data = NULL;
  size_t count;
  CUresult result = cug_driver_list_dependencies (self->driver, anchor, &nodes, &data, &count);
  GPtrArray present = { (gpointer *) nodes, count };

  for (guint i = 0; i < after->nodes->len && result == CUDA_SUCCESS; i++)
    if (!g_ptr_array_find (&present, after->nodes->pdata[i], NULL))
      result = self->driver->GraphAddDependencies (
          self->instance->graph, (CUgraphNode *) &after->nodes->pdata[i], &anchor, NULL, 1);

  return check (self, result, "order the node");
}

static gboolean
place_anchored (Derivation *self,
                CugTopology *topology,
                CugVertex *vertex,
                const Predecessors *after)
{
  CugPlacement *placement = &topology->placements[vertex->index];
  g_auto (CugLowering) lowering = { .patched = NULL };

  placement->node = placement->exit = vertex->anchor;
  placement->running = vertex->enabled;
  if (!order_anchor (self, vertex->anchor, after) ||
      !check (self, self->driver->GraphNodeGetType (vertex->anchor, &placement->type),
              "read the node"))
    return FALSE;
  if (!vertex->edited && vertex->enabled)
    return TRUE;

  if (!cug_lower (&lowering, topology, vertex, self->error))
    return FALSE;
  if (lowering.description.node.type != placement->type)
    return cug_fail_pinned (self->error, "make this change to a foreign node of");

  placement->running = lowering.running;
  return placement->type == CU_GRAPH_NODE_TYPE_EMPTY ||
         check (self, self->driver->GraphNodeSetParams (vertex->anchor, &lowering.description.node),
                "change the node");
}

static gboolean
place_topology (Derivation *self, CugTopology *topology, Scope *scope, Predecessors *leaves);

static gboolean
place_child (
    Derivation *self, CugTopology *topology, CugVertex *vertex, Scope *scope, Predecessors *after)
{
  return join (self, scope->graph, after, TRUE, &scope->entry) &&
         place_topology (self, vertex->bodies[0], scope, after) &&
         join (self, scope->graph, after, vertex->bodies[0]->count > 0,
               &topology->placements[vertex->index].exit);
}

/* Adds a setter after @after, which it then replaces. */
static gboolean
add_setter (Derivation *self,
            CugTopology *topology,
            CugVertex *vertex,
            CUgraph graph,
            Predecessors *after,
            CUgraphNode *node)
{
  CugDescription description;

  cug_describe_setter (topology, vertex, &description);
  clear_edge_data (after);
  if (!add_node (self, graph, after, &description.node, node))
    return FALSE;

  set_predecessor (after, *node);
  return TRUE;
}

static gboolean
reads_buffer (const CugVertex *vertex)
{
  return vertex->operation->operands[CUG_CONDITION_VALUE].lifetime != NULL;
}

/* The driver applies a handle's default once a launch, so a body resets those of its own nodes. */
static gboolean
reset_handles (Derivation *self, CugTopology *topology, CUgraph graph, Predecessors *after)
{
  for (guint i = 0; i < topology->vertices->len; i++)
    {
      CugVertex *vertex = cug_topology_get (topology, i);
      CUgraphNode node;

      if (cug_vertex_get_kind (vertex) == CUG_OPERATION_CHILD &&
          !reset_handles (self, vertex->bodies[0], graph, after))
        return FALSE;
      if (cug_kind_is_conditional (cug_vertex_get_kind (vertex)) &&
          topology->placements[i].running && !reads_buffer (vertex) &&
          !add_setter (self, topology, vertex, graph, after, &node))
        return FALSE;
    }

  return TRUE;
}

static gboolean
place_body (Derivation *self, CugTopology *topology, CugVertex *vertex, guint index, Scope *scope)
{
  CugTopology *body = vertex->bodies[index];
  g_auto (Predecessors) last;
  CUgraphNode filler;

  init_predecessors (&last);
  if (!reset_handles (self, body, scope->graph, &last) ||
      !join (self, scope->graph, &last, TRUE, &scope->entry) ||
      !place_topology (self, body, scope, &last))
    return FALSE;

  if (cug_vertex_get_kind (vertex) == CUG_OPERATION_WHILE && reads_buffer (vertex))
    return add_setter (self, topology, vertex, scope->graph, &last,
                       &topology->placements[vertex->index].setters[1]);

  return last.nodes->len > 0 || join (self, scope->graph, &last, FALSE, &filler);
}

static gboolean
place_conditional (
    Derivation *self, CugTopology *topology, CugVertex *vertex, Scope *scope, Predecessors *after)
{
  CugPlacement *placement = &topology->placements[vertex->index];
  CUgraphNodeParams parameters = { CU_GRAPH_NODE_TYPE_CONDITIONAL };
  CugOperationKind kind = cug_vertex_get_kind (vertex);
  g_autofree CUgraph *graphs = NULL;

  parameters.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){
    .handle = placement->value,
    .type = kind == CUG_OPERATION_IF      ? CU_GRAPH_COND_TYPE_IF
            : kind == CUG_OPERATION_WHILE ? CU_GRAPH_COND_TYPE_WHILE
                                          : CU_GRAPH_COND_TYPE_SWITCH,
    .size = vertex->n_bodies,
    .ctx = self->context->handle,
  };
  /* Kernels may still set a disabled node's handle, which must therefore have a node. */
  if (!placement->running)
    {
      parameters.conditional.type = CU_GRAPH_COND_TYPE_IF;
      parameters.conditional.size = 1;
    }

  if ((placement->running && reads_buffer (vertex) &&
       !add_setter (self, topology, vertex, scope->graph, after, &placement->setters[0])) ||
      !add_node (self, scope->graph, after, &parameters, &placement->node))
    return FALSE;

  placement->exit = placement->node;
  placement->type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  if (!placement->running)
    {
      set_predecessor (after, NULL);
      return join (self, parameters.conditional.phGraph_out[0], after, FALSE,
                   &(CUgraphNode){ NULL });
    }

  graphs = g_memdup2 (parameters.conditional.phGraph_out, vertex->n_bodies * sizeof (CUgraph));
  for (guint i = 0; i < vertex->n_bodies; i++)
    {
      scope->graph = graphs[i];
      if (!place_body (self, topology, vertex, i, scope))
        return FALSE;
    }

  return TRUE;
}

static gboolean
place_vertex (
    Derivation *self, CugTopology *topology, CugVertex *vertex, Scope *scope, Predecessors *after)
{
  CugPlacement *placement = &topology->placements[vertex->index];
  CugOperationKind kind = cug_vertex_get_kind (vertex);

  if (vertex->anchor_is_real)
    return place_anchored (self, topology, vertex, after);
  if (!(kind == CUG_OPERATION_CHILD      ? place_child (self, topology, vertex, scope, after)
        : cug_kind_is_conditional (kind) ? place_conditional (self, topology, vertex, scope, after)
                                         : place_operation (self, topology, vertex, scope, after)))
    return FALSE;
  if (vertex->anchor == NULL)
    return TRUE;

  /* Foreign nodes wait for the empty node that stood in for this one, and no edge can be removed. */
  set_predecessor (after, placement->exit);
  placement->exit = vertex->anchor;
  return order_anchor (self, vertex->anchor, after);
}

/* What place_topology() keeps for each vertex. */
typedef struct
{
  guint n_waiting;
  GSList *workspaces;
} Progress;

/* The last dependent of a vertex takes all its workspaces, and the others one if they have none. */
static void
gather_predecessors (CugTopology *topology,
                     const CugEdges *edges,
                     Progress *progress,
                     Predecessors *after,
                     GSList **workspaces)
{
  for (guint i = 0; i < edges->length; i++)
    {
      const CugPlacement *before = &topology->placements[edges->items[i].vertex->index];
      Progress *theirs = &progress[edges->items[i].vertex->index];
      gboolean is_kernel = before->type == CU_GRAPH_NODE_TYPE_KERNEL &&
                           before->exit == before->node && before->running;

      add_predecessor (after, before->exit,
                       is_kernel ? edges->items[i].data : (CUgraphEdgeData){ 0 });
      if (--theirs->n_waiting == 0)
        *workspaces = g_slist_concat (g_steal_pointer (&theirs->workspaces), *workspaces);
      else if (*workspaces == NULL && theirs->workspaces != NULL)
        {
          *workspaces = theirs->workspaces;
          theirs->workspaces = g_steal_pointer (&(*workspaces)->next);
        }
    }
}

/* Sets @leaves to the nodes that it ends with. */
static gboolean
place_topology (Derivation *self, CugTopology *topology, Scope *scope, Predecessors *leaves)
{
  g_autoptr (GPtrArray) order = cug_topology_sort (topology);
  g_autofree Progress *progress = g_new0 (Progress, order->len);
  g_auto (Predecessors) after;
  gboolean placed = TRUE;

  init_predecessors (&after);
  for (guint i = 0; i < order->len; i++)
    {
      const CugEdges *edges = cug_topology_get_predecessors (topology, order->pdata[i]);

      for (guint j = 0; j < edges->length; j++)
        progress[edges->items[j].vertex->index].n_waiting++;
    }

  set_predecessor (leaves, order->len == 0 ? scope->entry : NULL);
  for (guint i = 0; i < order->len && placed; i++)
    {
      CugVertex *vertex = order->pdata[i];
      const CugEdges *edges = cug_topology_get_predecessors (topology, vertex);
      Scope own = { scope->graph, .workspaces = g_steal_pointer (&scope->workspaces) };

      set_predecessor (&after, edges->length == 0 ? scope->entry : NULL);
      gather_predecessors (topology, edges, progress, &after, &own.workspaces);
      placed = place_vertex (self, topology, vertex, &own, &after) ||
               cug_vertex_blame (vertex, self->error);
      progress[vertex->index].workspaces = own.workspaces;
      if (progress[vertex->index].n_waiting == 0)
        add_predecessor (leaves, topology->placements[vertex->index].exit, (CUgraphEdgeData){ 0 });
    }

  for (guint i = 0; i < order->len; i++)
    scope->workspaces = g_slist_concat (progress[i].workspaces, scope->workspaces);

  return placed;
}

static void
note_condition (CugTopology *topology, gpointer condition, CugPlacement *placement)
{
  if (topology->conditions == NULL)
    topology->conditions = g_hash_table_new (NULL, NULL);

  g_hash_table_insert (topology->conditions, condition,
                       g_hash_table_contains (topology->conditions, condition) ? NULL : placement);
}

static gboolean
create_handle (Derivation *self, CugTopology *topology, CugVertex *vertex, GHashTable *own)
{
  CugCondition *condition = vertex->operation->operands[CUG_CONDITION_OBJECT].object;
  CugPlacement *placement = &topology->placements[vertex->index];
  CUgraphConditionalHandle handle;

  if (!reads_buffer (vertex) && !g_hash_table_insert (own, condition, placement))
    return cug_fail (
        self->error, INVALID_ARGUMENT,
        "Another node of the graph has the same condition: make one for each, or use a buffer");
  if (!check (self,
              self->driver->GraphConditionalHandleCreate (
                  &handle, self->instance->graph, self->context->handle,
                  cug_condition_get_default_value (condition), CU_GRAPH_COND_ASSIGN_DEFAULT),
              "create the condition"))
    return FALSE;

  placement->value = handle;
  placement->running = cug_vertex_is_enabled (topology, vertex);
  return TRUE;
}

/* Makes room for the placements, and all handles, since a kernel may come before its condition's node. */
static gboolean
prepare (Derivation *self, CugTopology *topology)
{
  g_autoptr (GHashTable) own = g_hash_table_new (NULL, NULL);
  gpointer condition, placement;
  GHashTableIter iter;

  topology->placements = g_new0 (CugPlacement, topology->vertices->len + 1);
  for (guint i = 0; i < topology->vertices->len; i++)
    {
      CugVertex *vertex = cug_topology_get (topology, i);
      gboolean conditional = cug_kind_is_conditional (cug_vertex_get_kind (vertex));

      if (conditional && !create_handle (self, topology, vertex, own))
        return cug_vertex_blame (vertex, self->error);
      if (vertex->anchor_is_real || (conditional && !topology->placements[i].running))
        continue;

      for (guint j = 0; j < vertex->n_bodies; j++)
        {
          if (!prepare (self, vertex->bodies[j]))
            return FALSE;
          if (vertex->bodies[j]->conditions == NULL || conditional)
            continue;

          g_hash_table_iter_init (&iter, vertex->bodies[j]->conditions);
          while (g_hash_table_iter_next (&iter, &condition, &placement))
            note_condition (topology, condition, placement);
        }
    }

  g_hash_table_iter_init (&iter, own);
  while (g_hash_table_iter_next (&iter, &condition, &placement))
    {
      note_condition (topology, condition, placement);
      g_hash_table_insert (topology->conditions, condition, placement);
    }

  return TRUE;
}

CugInstance *
cug_derive (CugTopology *root, CugSource *source, GError **error)
{
  CugContext *context = root->lifetime.context;
  g_autoptr (CugInstance) instance =
      source != NULL ? cug_instance_new_for_source (source) : cug_instance_new (context);
  Derivation self = { context, context->driver, instance, error };
  g_auto (Predecessors) leaves;
  Scope scope = { 0 };
  gboolean derived;

  init_predecessors (&leaves);
  if (source == NULL &&
      !check (&self, context->driver->GraphCreate (&instance->graph, 0), "create a graph"))
    return NULL;

  scope.graph = instance->graph;
  derived = prepare (&self, root) && place_topology (&self, root, &scope, &leaves);
  g_slist_free (scope.workspaces);
  return derived ? g_steal_pointer (&instance) : NULL;
}
