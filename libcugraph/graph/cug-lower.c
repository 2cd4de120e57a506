/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-derive-private.h"
#include "graph/cug-edit-private.h"
#include "kernel/cug-condition.h"
#include "kernel/cug-launch-private.h"
#include "memory/cug-layout-private.h"

#define SMALL_SIZE (32 << 10)

/* One vertex as one driver node. Deriving and updating both go through here, so they cannot differ. */

gboolean
cug_vertex_is_enabled (const CugTopology *topology, const CugVertex *vertex)
{
  for (; vertex != NULL; vertex = topology->owner, topology = topology->parent)
    if (!vertex->enabled)
      return FALSE;

  return TRUE;
}

void
cug_describe_setter (CugTopology *topology, const CugVertex *vertex, CugDescription *description)
{
  const CugOperand *operands = vertex->operation->operands;

  *description = (CugDescription){ .values.words = { topology->placements[vertex->index].value,
                                                     operands[CUG_CONDITION_VALUE].address,
                                                     cug_condition_get_default_value (
                                                         operands[CUG_CONDITION_OBJECT].object) } };
  cug_describe_builtin (topology->lifetime.context, CUG_BUILTIN_SET_CONDITION, 1, description);
}

/* A kernel sets the handle of the nearest node that has its condition: in its own graph or within
 * that, and else further out. */
static gboolean
find_handle (const CugTopology *topology, gpointer condition, guint64 *handle, GError **error)
{
  for (; topology != NULL; topology = topology->parent)
    {
      gpointer placement;

      if (topology->conditions == NULL ||
          !g_hash_table_lookup_extended (topology->conditions, condition, NULL, &placement))
        continue;
      if (placement == NULL)
        return cug_fail (
            error, INVALID_ARGUMENT,
            "Its condition belongs to several embedded nodes, so it is unclear which it sets");

      *handle = ((CugPlacement *) placement)->value;
      return TRUE;
    }

  return cug_fail (error, INVALID_ARGUMENT,
                   "It sets a condition that no if, while or switch node has, in its own graph or "
                   "one around it");
}

static gboolean
patch_conditions (CugLowering *self,
                  const CugTopology *topology,
                  const CugOperation *operation,
                  GError **error)
{
  for (guint i = 0; i < operation->n_operands; i++)
    {
      if (G_LIKELY (operation->operands[i].access != CUG_ACCESS_CONDITION))
        continue;
      if (self->patched == NULL && (self->patched = cug_operation_copy (operation, error)) == NULL)
        return FALSE;
      if (!find_handle (topology, operation->operands[i].object,
                        &self->patched->operands[i].address, self->running ? error : NULL) &&
          self->running)
        return FALSE;
    }

  return TRUE;
}

static gboolean
capture_operation (CugLowering *self,
                   CugContext *context,
                   const CugOperation *operation,
                   guint64 workspace,
                   GError **error)
{
  CugSite site = { context, context->driver, .workspace = workspace, .for_node = TRUE };
  g_auto (CugScope) scope = { 0 };
  gboolean enqueued = FALSE;
  CUgraph graph = NULL;
  CUresult result;

  if (!cug_scope_enter (&scope, context, error) ||
      !cug_context_check (
          context, site.driver->StreamCreateWithPriority (&site.stream, CU_STREAM_NON_BLOCKING, 0),
          "create a stream", error))
    return FALSE;

  if (cug_context_check (
          context, site.driver->StreamBeginCapture (site.stream, CU_STREAM_CAPTURE_MODE_RELAXED),
          "capture the operation", error))
    {
      enqueued = operation->klass->enqueue (operation, &site, error);
      result = site.driver->StreamEndCapture (site.stream, &graph);
      enqueued = enqueued && cug_context_check (context, result, "capture the operation", error);
      self->context = result == CUDA_SUCCESS ? context : NULL;
    }

  site.driver->StreamDestroy (site.stream);
  self->description.node.type = CU_GRAPH_NODE_TYPE_GRAPH;
  self->description.node.graph.graph = graph;
  return enqueued;
}

static const CugTopology *
get_root (const CugTopology *topology)
{
  while (topology->parent != NULL)
    topology = topology->parent;

  return topology;
}

/* A node that is placed keeps its type, whatever size an update gives it. */
static guint64
get_kernel_limit (const CugTopology *topology, const CugVertex *vertex)
{
  const CugPlacement *placement = &topology->placements[vertex->index];

  if (!(topology->flags & CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS))
    return 0;

  return placement->node == NULL                        ? SMALL_SIZE
         : placement->type == CU_GRAPH_NODE_TYPE_KERNEL ? G_MAXUINT64
                                                        : 0;
}

static gboolean
try_overlapping (CugLowering *self, const CugTopology *topology, const CugOperation *operation)
{
  CUfunction function;

  if (!(topology->flags & CUG_INSTANTIATE_FLAGS_OVERLAP) || topology->in_body || !self->running ||
      operation->klass->kind != CUG_OPERATION_KERNEL || self->patched != NULL ||
      (function = cug_launch_get_overlapping ((const CugLaunch *) operation)) == NULL)
    return FALSE;

  self->description.node.kernel.func = function;
  return TRUE;
}

static void
do_nothing (void *data)
{
}

gboolean
cug_lower (CugLowering *self, CugTopology *topology, const CugVertex *vertex, GError **error)
{
  const CugOperation *operation = vertex->operation;
  CugDescription *description = &self->description;

  memset (description, 0, G_STRUCT_OFFSET (CugDescription, parameters));
  description->kernel_limit = get_kernel_limit (topology, vertex);
  self->running = cug_vertex_is_enabled (topology, vertex);
  self->overlaps = FALSE;

  if (operation->klass->describe == NULL && self->running)
    return capture_operation (self, topology->lifetime.context, operation,
                              topology->placements[vertex->index].value, error);

  if (!patch_conditions (self, topology, operation, error))
    return FALSE;
  if (operation->klass->describe != NULL)
    operation->klass->describe (self->patched != NULL ? self->patched : operation,
                                topology->lifetime.context, description);

  /* Of the nodes that the driver does not disable, two can be made harmless. The rest are left out. */
  if (!self->running && description->node.type == CU_GRAPH_NODE_TYPE_HOST)
    description->node.host.fn = do_nothing;
  else if (!self->running && description->node.type == CU_GRAPH_NODE_TYPE_MEMSET)
    {
      description->node.memset.dst = topology->lifetime.context->sink;
      description->node.memset.width = 1;
    }
  else if (!self->running && (operation->klass->describe == NULL ||
                              !cug_node_type_can_be_disabled (description->node.type)))
    description->node = (CUgraphNodeParams){ CU_GRAPH_NODE_TYPE_EMPTY };

  self->running = self->running && !description->idle;
  self->overlaps = try_overlapping (self, topology, operation);
  if (!self->running && get_root (topology)->never_instantiated)
    *description = (CugDescription){ .node.type = CU_GRAPH_NODE_TYPE_EMPTY };
  return TRUE;
}

void
cug_lowering_clear (CugLowering *self)
{
  g_clear_pointer (&self->patched, cug_operation_unref);
  if (self->context != NULL)
    {
      g_auto (CugScope) scope = { 0 };

      cug_scope_enter_anyway (&scope, g_steal_pointer (&self->context));
      scope.driver->GraphDestroy (self->description.node.graph.graph);
    }
}
