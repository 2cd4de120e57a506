/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/cug-lowering-private.h"

int
cug_step_get_priority (const CugStep *self)
{
  for (; self != NULL; self = self->block->owner)
    if (self->vertex != NULL && self->vertex->priority != 0)
      return self->vertex->priority;

  return 0;
}

/* A kernel sets the handle of the nearest node that has its condition: in its own graph or within
 * that, and else further out. */
static gboolean
find_handle (const CugStep *step, gpointer condition, guint64 *handle, GError **error)
{
  for (; step != NULL; step = step->block->owner)
    {
      GHashTable *conditions = step->block->conditions;
      gpointer conditional;

      if (conditions == NULL ||
          !g_hash_table_lookup_extended (conditions, condition, NULL, &conditional))
        continue;
      if (conditional == NULL)
        return cug_fail (
            error, INVALID_ARGUMENT,
            "Its condition belongs to several embedded nodes, so it is unclear which it sets");

      *handle = ((CugStep *) conditional)->placement.handle;
      return TRUE;
    }

  return cug_fail (error, INVALID_ARGUMENT,
                   "It sets a condition that no if, while or switch node has, in its own graph or "
                   "one around it");
}

static gboolean
ensure_patched (CugLowering *self, const CugOperation *operation, GError **error)
{
  if (self->patched == NULL)
    self->patched = cug_operation_borrow (operation, self->room, sizeof self->room);
  if (self->patched == NULL)
    self->patched = cug_operation_copy (operation, error);

  return self->patched != NULL;
}

/* A step that does not run may lack its handle. */
static gboolean
patch_operands (CugLowering *self, const CugStep *step, GError **error)
{
  const CugOperation *operation = cug_step_get_operation (step);

  for (guint i = 0; i < operation->n_operands; i++)
    {
      const CugOperand *operand = &operation->operands[i];
      guint64 address = cug_plan_resolve_address (step->block->plan, operand);

      if (G_UNLIKELY (operand->tag == CUG_OPERAND_CONDITION) &&
          !find_handle (step, operand->object, &address, self->running ? error : NULL) &&
          self->running)
        return FALSE;
      if (G_LIKELY (address == operand->address))
        continue;
      if (!ensure_patched (self, operation, error))
        return FALSE;

      cug_operation_set_address (self->patched, i, address);
    }

  return TRUE;
}

static gboolean
capture_on_stream (CugLowering *self,
                   const CugOperation *operation,
                   const CugSite *site,
                   GError **error)
{
  CUresult result = site->driver->StreamBeginCapture (site->stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  gboolean enqueued;

  if (!cug_context_check (site->context, result, "capture the operation", error))
    return FALSE;

  enqueued = operation->klass->enqueue (operation, site, error);
  result = site->driver->StreamEndCapture (site->stream, &self->description.node.graph.graph);
  if (result == CUDA_SUCCESS)
    self->context = site->context;

  return enqueued && cug_context_check (site->context, result, "capture the operation", error);
}

static gboolean
capture_as_child (CugLowering *self,
                  const CugStep *step,
                  const CugOperation *operation,
                  GError **error)
{
  CugContext *context = step->block->plan->context;
  CugSite site = {
    .context = context,
    .driver = context->driver,
    .scratch = step->placement.handle,
    .for_node = TRUE,
  };
  g_auto (CugScope) scope = { 0 };
  gboolean captured;
  CUresult result;

  if (!cug_scope_enter (&scope, context, error))
    return FALSE;

  result = site.driver->StreamCreateWithPriority (&site.stream, CU_STREAM_NON_BLOCKING,
                                                  cug_step_get_priority (step));
  if (!cug_context_check (context, result, "create a stream", error))
    return FALSE;

  self->description.node.type = CU_GRAPH_NODE_TYPE_GRAPH;
  captured = capture_on_stream (self, operation, &site, error);
  site.driver->StreamDestroy (site.stream);
  return captured;
}

static void
call_nothing (void *data)
{
}

/* Of the nodes that the driver does not disable, two can be made harmless. The rest are left out. */
static void
silence_node (CUgraphNodeParams *node, CugContext *context)
{
  if (node->type == CU_GRAPH_NODE_TYPE_HOST)
    node->host.fn = call_nothing;
  else if (node->type == CU_GRAPH_NODE_TYPE_MEMSET)
    {
      node->memset.dst = context->sink;
      node->memset.width = node->memset.height = 1;
    }
  else if (!cug_node_type_can_be_disabled (node->type))
    *node = (CUgraphNodeParams){ .type = CU_GRAPH_NODE_TYPE_EMPTY };
}

gboolean
cug_lowering_init (CugLowering *self, const CugStep *step, GError **error)
{
  const CugOperation *operation = cug_step_get_operation (step);
  const CugOperationClass *klass = operation->klass;
  CugDescription *description = &self->description;
  const CugPlan *plan = step->block->plan;

  self->patched = NULL;
  self->context = NULL;
  self->running = cug_step_is_enabled (step);
  if (!patch_operands (self, step, error))
    return FALSE;
  if (self->patched != NULL)
    operation = self->patched;
  if (klass->prepare != NULL && !klass->prepare (operation, plan->context, error))
    return FALSE;

  if (G_UNLIKELY (klass->describe == NULL))
    {
      *description = (CugDescription){ .node.type = CU_GRAPH_NODE_TYPE_EMPTY };
      return !self->running || capture_as_child (self, step, operation, error);
    }

  cug_operation_describe (operation, plan->context, step->form, description);
  if (step->function != NULL)
    description->node.kernel.func = step->function;

  self->running = self->running && !description->idle;
  if (G_LIKELY (self->running))
    return TRUE;

  if (plan->is_for_export)
    *description = (CugDescription){ .node.type = CU_GRAPH_NODE_TYPE_EMPTY };
  else
    silence_node (&description->node, plan->context);
  return TRUE;
}

void
cug_lowering_place (const CugLowering *self, CugPlacement *placement)
{
  placement->type = self->description.node.type;
  placement->running = self->running;
  placement->idle = self->description.idle;
  placement->pitched = cug_description_is_pitched (&self->description);
}

void
cug_lowering_clear (CugLowering *self)
{
  if (self->patched != (CugOperation *) self->room)
    g_clear_pointer (&self->patched, cug_operation_unref);
  if (self->context != NULL)
    {
      g_auto (CugScope) scope = { 0 };

      cug_scope_enter_anyway (&scope, g_steal_pointer (&self->context));
      scope.driver->GraphDestroy (self->description.node.graph.graph);
    }
}
