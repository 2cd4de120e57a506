/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/cug-instance-private.h"

#include "driver/cug-tracer-private.h"
#include "graph/model/cug-driver-graph-private.h"
#include "graph/plan/cug-emit-private.h"
#include "graph/plan/cug-lowering-private.h"

static void
announce_to_tracer (const CugInstance *self, gboolean exists)
{
  const CugTracer *tracer = self->lifetime.context->backend->tracer;

  if (tracer->announce != NULL)
    tracer->announce (self->exec, exists);
}

static void
release_instance (CugLifetime *lifetime)
{
  CugInstance *self = (CugInstance *) lifetime;
  g_auto (CugScope) scope = { 0 };

  cug_scope_enter_anyway (&scope, lifetime->context);
  if (self->exec != NULL)
    {
      announce_to_tracer (self, FALSE);
      scope.driver->GraphExecDestroy (self->exec);
    }

  if (self->tied != NULL)
    {
      g_atomic_int_set (&self->tied->instantiated, FALSE);
      cug_lifetime_unhold (self->tied);
    }
  else if (self->graph != NULL)
    scope.driver->GraphDestroy (self->graph);
}

static const CugLifetimeClass instance_class = { .release = release_instance };

CugInstance *
cug_instance_new (CugPlan *plan, GError **error)
{
  CugContext *context = plan->context;
  g_autoptr (CugInstance) self = cug_lifetime_new (&instance_class, sizeof *self, context);

  if (!cug_context_check (context, context->driver->GraphCreate (&self->graph, 0), "create a graph",
                          error))
    return NULL;
  if (!cug_plan_emit (plan, self->graph, &self->lifetime, error))
    return NULL;

  return g_steal_pointer (&self);
}

CugInstance *
cug_instance_new_tied (CugDriverGraph *graph)
{
  CugInstance *self = cug_lifetime_new (&instance_class, sizeof *self, graph->lifetime.context);

  self->tied = cug_lifetime_hold (graph);
  self->graph = graph->handle;
  g_atomic_int_set (&graph->instantiated, TRUE);
  return self;
}

static gboolean
disable_resting_nodes (CugInstance *self, const CugPlan *plan, GError **error)
{
  for (guint i = 0; i < plan->steps->len; i++)
    {
      const CugStep *step = plan->steps->pdata[i];
      const CugPlacement *placement = &step->placement;
      CUresult result;

      if (placement->node == NULL || placement->running ||
          !cug_node_type_can_be_disabled (placement->type))
        continue;

      result = plan->context->driver->GraphNodeSetEnabled (self->exec, placement->node, FALSE);
      if (!cug_context_check (plan->context, result, "disable the node", error))
        return cug_step_blame (step, error);
    }

  return TRUE;
}

gboolean
cug_instance_instantiate (CugInstance *self, const CugPlan *plan, GError **error)
{
  guint64 flags = 0;
  CUgraphExec exec;
  CUresult result;

  /* Without it, what a launch allocates and does not free would make the next one fail. */
  if (self->tied != NULL)
    flags |= CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;

  /* Without it, each kernel has the priority of the stream that the graph is launched on. */
  if (plan->has_priorities)
    flags |= CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;

  result = plan->context->driver->GraphInstantiateWithFlags (&exec, self->graph, flags);
  if (!cug_context_check (plan->context, result, "instantiate the graph", error))
    return FALSE;

  self->exec = exec;
  announce_to_tracer (self, TRUE);
  return disable_resting_nodes (self, plan, error);
}
