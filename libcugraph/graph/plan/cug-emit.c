/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/cug-emit-private.h"

#include "graph/plan/cug-lowering-private.h"
#include "graph/plan/cug-scratch-private.h"
#include "kernel/cug-condition.h"

/* The place in a driver graph where the next node goes. */
typedef struct
{
  CugContext *context;
  const CugDriver *driver;
  CUgraph graph;
  GArray *after; /* of CUgraphNode */
  GArray *data;  /* of CUgraphEdgeData, one for each of those */
  GError **error;
} Emitter;

/* Foreign nodes are read by the executables of many threads, and their graphs are not thread-safe. */
G_LOCK_DEFINE_STATIC (foreign_nodes);

static gboolean
check_emitted (Emitter *self, CUresult result, const char *action)
{
  return cug_context_check (self->context, result, action, self->error);
}

static void
also_follow (Emitter *self, CUgraphNode node, CUgraphEdgeData data)
{
  g_array_append_val (self->after, node);
  g_array_append_val (self->data, data);
}

/* @node may be NULL. */
static void
follow_only (Emitter *self, CUgraphNode node)
{
  g_array_set_size (self->after, 0);
  g_array_set_size (self->data, 0);
  if (node != NULL)
    also_follow (self, node, (CUgraphEdgeData){ 0 });
}

static gboolean
add_node (Emitter *self, CUgraphNodeParams *parameters, CUgraphNode *node)
{
  gboolean takes_data = parameters->type == CU_GRAPH_NODE_TYPE_KERNEL && self->after->len > 0;
  CUresult result = self->driver->GraphAddNode (
      node, self->graph, (CUgraphNode *) self->after->data,
      takes_data ? (CUgraphEdgeData *) self->data->data : NULL, self->after->len, parameters);

  return check_emitted (self, result, "add the node");
}

static gboolean
add_empty_node (Emitter *self, CUgraphNode *node)
{
  return add_node (self, &(CUgraphNodeParams){ .type = CU_GRAPH_NODE_TYPE_EMPTY }, node);
}

/* Gives one node that stands for all that is being followed, or NULL if that is nothing. */
static gboolean
join_followed (Emitter *self, CUgraphNode *node)
{
  if (self->after->len > 1)
    return add_empty_node (self, node);

  *node = self->after->len == 1 ? g_array_index (self->after, CUgraphNode, 0) : NULL;
  return TRUE;
}

static CUresult
set_block_grouping (Emitter *self, CUgraphNode node, const guint cluster[3], gboolean cooperative)
{
  CUresult result = CUDA_SUCCESS;

  if (cluster[0] != 0)
    result = self->driver->GraphKernelNodeSetAttribute (
        node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        &(CUlaunchAttributeValue){
            .clusterDim = { .x = cluster[0], .y = cluster[1], .z = cluster[2] } });
  if (result == CUDA_SUCCESS && cooperative)
    result = self->driver->GraphKernelNodeSetAttribute (
        node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &(CUlaunchAttributeValue){ .cooperative = 1 });

  return result;
}

/* A foreign kernel that was loaded from a file has no node to copy them from. */
static CUresult
inherit_attributes (Emitter *self, CUgraphNode node, const CugKernelAttributes *attributes)
{
  const CugInheritedAttributes *inherited = &attributes->inherited;
  CUresult result;

  if (attributes->original != NULL)
    {
      G_LOCK (foreign_nodes);
      result = self->driver->GraphKernelNodeCopyAttributes (node, attributes->original);
      G_UNLOCK (foreign_nodes);
      return result;
    }

  result = set_block_grouping (self, node, inherited->cluster, inherited->cooperative);
  if (result == CUDA_SUCCESS && inherited->cluster_policy != 0)
    result = self->driver->GraphKernelNodeSetAttribute (
        node, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
        &(CUlaunchAttributeValue){ .clusterSchedulingPolicyPreference =
                                       inherited->cluster_policy });

  return result;
}

static gboolean
set_kernel_attributes (Emitter *self, const CugStep *step, const CugKernelAttributes *attributes)
{
  CUgraphNode node = step->placement.node;
  int priority = step->block->plan->has_priorities ? cug_step_get_priority (step) : 0;
  CUresult result =
      attributes->foreign ? inherit_attributes (self, node, attributes) : CUDA_SUCCESS;

  if (result == CUDA_SUCCESS)
    result = set_block_grouping (self, node, attributes->cluster, attributes->cooperative);
  if (result == CUDA_SUCCESS && priority != 0)
    result = self->driver->GraphKernelNodeSetAttribute (
        node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &(CUlaunchAttributeValue){ .priority = priority });

  return check_emitted (self, result, "set the kernel's attributes");
}

static gboolean
emit_operation (Emitter *self, CugStep *step)
{
  CugPlacement *placement = &step->placement;
  g_auto (CugLowering) lowering;

  if (!cug_lowering_init (&lowering, step, self->error))
    return FALSE;
  if (!add_node (self, &lowering.description.node, &placement->node))
    return FALSE;

  placement->exit = placement->node;
  cug_lowering_place (&lowering, placement);
  return placement->type != CU_GRAPH_NODE_TYPE_KERNEL ||
         set_kernel_attributes (self, step, &lowering.description.attributes);
}

static gboolean
add_edge (Emitter *self, CUgraphNode before, CUgraphNode after)
{
  CUresult result = self->driver->GraphAddDependencies (self->graph, &before, &after, NULL, 1);

  return check_emitted (self, result, "order the node");
}

/* No edge can be removed from a tied graph. So a programmatic edge that is no longer safe gets a full
 * one beside it, through an empty node. */
static gboolean
add_bypass (Emitter *self, CUgraphNode before, CUgraphNode after)
{
  CUgraphNodeParams empty = { .type = CU_GRAPH_NODE_TYPE_EMPTY };
  CUgraphNode between;
  CUresult result = self->driver->GraphAddNode (&between, self->graph, &before, NULL, 1, &empty);

  return check_emitted (self, result, "order the node") && add_edge (self, between, after);
}

/* Adds the edges that the graph lacks to a node that is in it already. */
static gboolean
order_anchor (Emitter *self, CUgraphNode anchor)
{
  g_autoptr (GHashTable) present = g_hash_table_new (NULL, NULL);
  g_autofree CUgraphNode *nodes = NULL;
  g_autofree CUgraphEdgeData *data = NULL;
  size_t count;
  CUresult result = cug_driver_list_dependencies (self->driver, anchor, &nodes, &data, &count);
  gboolean ordered = check_emitted (self, result, "order the node");

  for (size_t i = 0; i < count && ordered; i++)
    g_hash_table_insert (present, nodes[i], &data[i]);

  for (guint i = 0; i < self->after->len && ordered; i++)
    {
      CUgraphNode before = g_array_index (self->after, CUgraphNode, i);
      const CUgraphEdgeData *existing = g_hash_table_lookup (present, before);

      if (existing == NULL)
        ordered = add_edge (self, before, anchor);
      else if (cug_edge_data_is_special (*existing) &&
               !cug_edge_data_is_special (g_array_index (self->data, CUgraphEdgeData, i)))
        ordered = add_bypass (self, before, anchor);
    }

  return ordered;
}

static gboolean
change_anchor (Emitter *self, CugStep *step)
{
  CugPlacement *placement = &step->placement;
  g_auto (CugLowering) lowering;
  CUresult result;

  if (!cug_lowering_init (&lowering, step, self->error))
    return FALSE;
  if (lowering.description.node.type != placement->type)
    return cug_fail (self->error, NOT_SUPPORTED,
                     "The driver cannot make this change to a foreign node of a graph with "
                     "allocation nodes, or with foreign nodes that cannot be read back");

  cug_lowering_place (&lowering, placement);
  if (placement->type == CU_GRAPH_NODE_TYPE_EMPTY)
    return TRUE;

  result = self->driver->GraphNodeSetParams (placement->node, &lowering.description.node);
  return check_emitted (self, result, "change the node");
}

static gboolean
emit_anchored (Emitter *self, CugStep *step)
{
  CugPlacement *placement = &step->placement;
  const CugVertex *vertex = step->vertex;

  placement->node = placement->exit = vertex->anchor;
  placement->running = vertex->enabled;
  if (!order_anchor (self, vertex->anchor))
    return FALSE;
  if (!check_emitted (self, self->driver->GraphNodeGetType (vertex->anchor, &placement->type),
                      "read the node"))
    return FALSE;

  return (!vertex->edited && vertex->enabled) || change_anchor (self, step);
}

static gboolean emit_block (Emitter *self, CugBlock *block);

static gboolean
emit_child (Emitter *self, CugStep *step)
{
  if (!emit_block (self, step->bodies[0]))
    return FALSE;

  /* Two steps must not have one exit, or a third could get the same edge twice. */
  if (step->bodies[0]->order->len == 0)
    return add_empty_node (self, &step->placement.exit);

  return join_followed (self, &step->placement.exit);
}

/* The driver takes no empty body. @body is NULL for a disabled conditional. */
static gboolean
emit_body (Emitter *self, CugBlock *body, CUgraph graph)
{
  CUgraph outer = self->graph;
  CUgraphNode filler;
  gboolean emitted;

  self->graph = graph;
  if (body != NULL)
    body->driver_graph = graph;

  follow_only (self, NULL);
  emitted = body == NULL || emit_block (self, body);
  if (emitted && self->after->len == 0)
    emitted = add_empty_node (self, &filler);

  self->graph = outer;
  return emitted;
}

/* Kernels may still set a disabled conditional's handle, which must therefore have a node. */
static gboolean
emit_conditional (Emitter *self, CugStep *step)
{
  CugPlacement *placement = &step->placement;
  CUgraphNodeParams parameters = { .type = CU_GRAPH_NODE_TYPE_CONDITIONAL };
  guint n_graphs = MAX (step->n_bodies, 1);
  g_autofree CUgraph *graphs = NULL;

  placement->type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  placement->running = step->n_bodies > 0;
  parameters.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){
    .handle = placement->handle,
    .type = placement->running ? cug_conditional_get_type (step->vertex->operation)
                               : CU_GRAPH_COND_TYPE_IF,
    .size = n_graphs,
    .ctx = self->context->handle,
  };
  if (!add_node (self, &parameters, &placement->node))
    return FALSE;

  placement->exit = placement->node;
  graphs = g_memdup2 (parameters.conditional.phGraph_out, n_graphs * sizeof (CUgraph));
  for (guint i = 0; i < n_graphs; i++)
    if (!emit_body (self, placement->running ? step->bodies[i] : NULL, graphs[i]))
      return FALSE;

  return TRUE;
}

/* Emits a step that is in no block's order, and then follows only that. */
static gboolean
emit_in_line (Emitter *self, CugStep *step)
{
  if (step == NULL)
    return TRUE;
  if (!emit_operation (self, step))
    return FALSE;

  follow_only (self, step->placement.exit);
  return TRUE;
}

static gboolean
emit_step (Emitter *self, CugStep *step)
{
  const CugOperation *operation = cug_step_get_operation (step);
  CUgraphNode anchor = step->vertex != NULL ? step->vertex->anchor : NULL;
  gboolean emitted;

  if (cug_step_is_anchored (step))
    return emit_anchored (self, step);
  if (!emit_in_line (self, step->prelude))
    return FALSE;

  if (cug_operation_is_child (operation))
    emitted = emit_child (self, step);
  else if (cug_operation_is_conditional (operation))
    emitted = emit_conditional (self, step);
  else
    emitted = emit_operation (self, step);

  if (!emitted || anchor == NULL)
    return emitted;

  /* Foreign nodes wait for the empty node that stood in for this one, and no edge can be removed. */
  follow_only (self, step->placement.exit);
  step->placement.exit = anchor;
  return order_anchor (self, anchor);
}

/* Gives the node that the block's first steps come after, or NULL. */
static gboolean
emit_entry (Emitter *self, CugBlock *block, CUgraphNode *entry)
{
  if (!join_followed (self, entry))
    return FALSE;
  if (block->prologue == NULL)
    return TRUE;

  follow_only (self, *entry);
  for (guint i = 0; i < block->prologue->len; i++)
    if (!emit_operation (self, block->prologue->pdata[i]))
      return FALSE;

  follow_only (self, NULL);
  for (guint i = 0; i < block->prologue->len; i++)
    also_follow (self, ((CugStep *) block->prologue->pdata[i])->placement.exit,
                 (CUgraphEdgeData){ 0 });

  return join_followed (self, entry);
}

/* The block comes after what is being followed, and afterwards its last nodes are being followed. */
static gboolean
emit_block (Emitter *self, CugBlock *block)
{
  g_autofree guint8 *is_awaited = g_new0 (guint8, block->order->len);
  CUgraphNode entry;

  if (!emit_entry (self, block, &entry))
    return FALSE;

  for (guint i = 0; i < block->order->len; i++)
    {
      CugStep *step = cug_block_get (block, i);

      follow_only (self, step->n_links == 0 ? entry : NULL);
      for (guint j = 0; j < step->n_links; j++)
        {
          const CugLink *link = cug_step_get_link (step, j);

          also_follow (self, link->step->placement.exit, link->data);
          is_awaited[link->step->place] = TRUE;
        }

      if (!emit_step (self, step))
        return step->vertex != NULL && cug_vertex_blame (step->vertex, self->error);
    }

  follow_only (self, block->order->len == 0 ? entry : NULL);
  for (guint i = 0; i < block->order->len; i++)
    if (!is_awaited[i])
      also_follow (self, cug_block_get (block, i)->placement.exit, (CUgraphEdgeData){ 0 });

  return emit_in_line (self, block->epilogue);
}

/* A kernel may come before the node of the condition that it sets, so all handles are made first. */
static gboolean
create_handles (Emitter *self, CugPlan *plan)
{
  for (guint i = 0; i < plan->steps->len; i++)
    {
      CugStep *step = plan->steps->pdata[i];
      const CugOperation *operation = cug_step_get_operation (step);
      CUgraphConditionalHandle handle;
      CUresult result;

      if (!cug_operation_is_conditional (operation))
        continue;

      result = self->driver->GraphConditionalHandleCreate (
          &handle, self->graph, self->context->handle,
          cug_condition_get_default_value (cug_conditional_get_condition (operation)),
          CU_GRAPH_COND_ASSIGN_DEFAULT);
      if (!check_emitted (self, result, "create the condition"))
        return cug_step_blame (step, self->error);

      step->placement.handle = handle;
    }

  return TRUE;
}

gboolean
cug_plan_emit (CugPlan *self, CUgraph graph, CugLifetime *keeper, GError **error)
{
  g_autoptr (GArray) after = g_array_new (FALSE, FALSE, sizeof (CUgraphNode));
  g_autoptr (GArray) data = g_array_new (FALSE, FALSE, sizeof (CUgraphEdgeData));
  Emitter emitter = {
    .context = self->context,
    .driver = self->context->driver,
    .graph = graph,
    .after = after,
    .data = data,
    .error = error,
  };

  if (!cug_plan_place_scratch (self, keeper, error))
    return FALSE;

  for (guint i = 0; self->collectives != NULL && i < self->collectives->len; i++)
    {
      const CugOperation *operation = cug_step_get_operation (self->collectives->pdata[i]);

      cug_lifetime_keep (keeper, operation->klass->admit_graph (operation));
    }

  return create_handles (&emitter, self) && emit_block (&emitter, self->root);
}
