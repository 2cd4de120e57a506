/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/cug-build-private.h"

#include "kernel/cug-launch-private.h"

/* Only a foreign kernel is known to do its part in a foreign programmatic edge. */
static gboolean
honours_special_edges (const CugStep *step)
{
  const CugLaunch *launch = cug_operation_as_launch (step->vertex->operation);

  return launch != NULL && launch->is_foreign && cug_step_is_enabled (step);
}

static void
link_step (CugStep *step)
{
  const CugEdges *edges = &step->vertex->dependencies;
  CugBlock *block = step->block;

  step->first_link = block->links->len;
  step->n_links = edges->length;
  for (guint i = 0; i < edges->length; i++)
    {
      CugLink link = { .step = &block->vertex_steps[edges->items[i].vertex->index] };

      if (cug_edge_data_is_special (edges->items[i].data) && honours_special_edges (step) &&
          honours_special_edges (link.step))
        link.data = edges->items[i].data;
      g_array_append_val (block->links, link);
    }
}

static gboolean
needs_bodies (const CugStep *step)
{
  if (step->vertex->n_bodies == 0 || cug_step_is_anchored (step))
    return FALSE;

  return cug_operation_is_child (step->vertex->operation) || cug_step_is_enabled (step);
}

static CugBlock *
build_block (CugPlan *plan, CugTopology *topology, CugStep *owner)
{
  CugBlock *block = cug_plan_add_block (plan, topology, owner);
  g_autoptr (GPtrArray) order = cug_topology_sort (topology);

  for (guint i = 0; i < order->len; i++)
    {
      CugVertex *vertex = order->pdata[i];
      CugStep *step = &block->vertex_steps[vertex->index];

      step->place = i;
      step->form = vertex->anchor_is_real ? CUG_FORM_ENGINE : CUG_FORM_USUAL;
      g_ptr_array_add (block->order, step);
      link_step (step);
      plan->has_priorities |= vertex->priority != 0;
      if (!needs_bodies (step))
        continue;

      step->n_bodies = vertex->n_bodies;
      step->bodies = g_new (CugBlock *, vertex->n_bodies);
      for (guint j = 0; j < vertex->n_bodies; j++)
        step->bodies[j] = build_block (plan, vertex->bodies[j], step);
    }

  return block;
}

CugPlan *
cug_plan_build (CugTopology *snapshot)
{
  CugPlan *self = cug_plan_new (snapshot->lifetime.context);

  build_block (self, snapshot, NULL);
  return self;
}

static gboolean
has_special_edge (const CugVertex *vertex)
{
  for (guint i = 0; i < vertex->dependencies.length; i++)
    if (cug_edge_data_is_special (vertex->dependencies.items[i].data))
      return TRUE;

  for (guint i = 0; i < vertex->dependents.length; i++)
    {
      const CugEdge *edge = &vertex->dependents.items[i];

      if (cug_edge_data_is_special (edge->vertex->dependencies.items[edge->mirror].data))
        return TRUE;
    }

  return FALSE;
}

CugVerdict
cug_step_check_shape (const CugStep *self, const CugOperation *before, GError **reason)
{
  const CugOperation *operation = self->vertex->operation;
  const CugLaunch *old_launch = cug_operation_as_launch (before);

  if ((operation != before && !cug_operation_has_flag (operation, CUG_OPERATION_UPDATABLE)) ||
      (cug_operation_is_child (operation) && cug_step_is_anchored (self)))
    return cug_verdict (reason, REFUSED, "The driver cannot change this type of node");
  if (cug_operation_is_conditional (operation) &&
      self->placement.running != cug_step_is_enabled (self))
    return cug_verdict (reason, REFUSED, "The driver cannot enable or disable a conditional");

  if (old_launch != NULL && old_launch->is_foreign && self->placement.running &&
      !honours_special_edges (self) && has_special_edge (self->vertex))
    return cug_verdict (
        reason, REBUILD,
        "Its programmatic edges are safe only with the kernel that other code gave it");

  return CUG_VERDICT_HOLDS;
}
