/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-instantiate-private.h"

#include "core/cug-releases-private.h"
#include "core/cug-timeline-private.h"
#include "graph/capture/cug-allocation-order-private.h"
#include "graph/model/cug-driver-graph-private.h"
#include "graph/model/cug-edit-private.h"
#include "graph/passes/cug-pipeline-private.h"
#include "graph/plan/cug-emit-private.h"
#include "graph/update/cug-compare-private.h"
#include "graph/update/cug-port-definition-private.h"

/* A tied topology's plan can be emitted only once. Each of its executables starts as what was emitted
 * then, and is updated to the definition. */
typedef struct
{
  CugLifetime lifetime;
  CugTopology *snapshot;
  CugWorkArea *work_area;    /* what was emitted points into it; kept */
  CugPlacement placements[]; /* by the steps' ids */
} Tie;

static gboolean
make_tie (CugTopology *definition, GError **error)
{
  static const CugLifetimeClass tie_class = { 0 };
  g_autoptr (CugTopology) snapshot = cug_topology_snapshot (definition);
  CugDriverGraph *graph = definition->driver_graph;
  g_autoptr (CugWorkArea) area = cug_work_area_new (definition->device);
  g_autoptr (CugPlan) plan = NULL;
  Tie *tie;

  if (!cug_topology_bind_ports (snapshot, error) ||
      !cug_topology_check_allocations (snapshot, error))
    return FALSE;

  plan = cug_plan_prepare (snapshot, CUG_INSTANTIATE_FLAGS_NONE, error);
  if (plan == NULL || !cug_work_area_take_in (area, plan, error))
    return FALSE;

  graph->spoiled = !cug_plan_emit (plan, graph->handle, &graph->lifetime, error);
  if (graph->spoiled)
    return FALSE;

  tie = cug_lifetime_new (&tie_class, sizeof *tie + plan->steps->len * sizeof (CugPlacement), NULL);
  tie->snapshot = snapshot;
  tie->work_area = area;
  cug_lifetime_keep (tie, cug_lifetime_hold (area));
  cug_lifetime_keep (tie, cug_lifetime_hold (snapshot));
  for (guint i = 0; i < plan->steps->len; i++)
    tie->placements[i] = ((CugStep *) plan->steps->pdata[i])->placement;

  definition->tie = &tie->lifetime;
  return TRUE;
}

/* Waits until the driver has no executable of the graph. */
static gboolean
await_driver_graph (CugDriverGraph *graph, GError **error)
{
  g_autoptr (GArray) uses = NULL;

  if (graph->spoiled)
    return cug_fail_tied (error, "This graph failed to instantiate, and must be made again");
  if (graph->user != NULL && !cug_lifetime_is_closed (graph->user))
    return cug_fail_tied (error,
                          "This graph cannot have a second executable while the first is open");

  uses = graph->user != NULL ? cug_lifetime_list_uses (graph->user) : NULL;
  for (guint i = 0; uses != NULL && i < uses->len; i++)
    if (!cug_timeline_wait (g_array_index (uses, CugUse, i), error))
      return FALSE;

  cug_releases_run ();
  if (g_atomic_int_get (&graph->instantiated))
    return cug_fail_tied (
        error, "This graph cannot have a second executable while another thread uses the first");

  return TRUE;
}

static CugExecutable *
instantiate_claimed (CugTopology *definition,
                     CugInstantiateFlags flags,
                     CugWorkArea *shared,
                     GError **error)
{
  CugDriverGraph *graph = definition->driver_graph;
  g_autoptr (CugExecutable) self = NULL;
  g_autoptr (CugExecutableLock) lock = NULL;
  g_autoptr (GArray) changes = NULL;
  Tie *tie;

  if (!await_driver_graph (graph, error))
    return NULL;
  if (definition->tie == NULL && !make_tie (definition, error))
    return NULL;

  tie = (Tie *) definition->tie;
  self = cug_executable_new (tie->snapshot, flags, shared);
  lock = shared != NULL ? cug_executable_lock (self, error) : NULL;
  if (shared != NULL && lock == NULL)
    return NULL;

  if (shared == NULL)
    {
      cug_lifetime_unhold (self->work_area);
      self->work_area = cug_lifetime_hold (tie->work_area);
    }

  self->plan = cug_plan_prepare (self->root, flags, error);
  if (self->plan == NULL || !cug_work_area_take_in (self->work_area, self->plan, error))
    return NULL;

  self->plan->workspace_address = cug_work_area_get_address (tie->work_area);
  for (guint i = 0; i < self->plan->steps->len; i++)
    ((CugStep *) self->plan->steps->pdata[i])->placement = tie->placements[i];

  self->instance = cug_instance_new_tied (graph);
  cug_lifetime_keep (self->instance, cug_lifetime_hold (tie));
  if (!cug_instance_instantiate (self->instance, self->plan, error))
    return NULL;

  /* The definition may have gained ports since it was tied. */
  g_clear_pointer (&self->root->ports, cug_ports_free);
  self->root->ports = cug_ports_copy (definition->ports);
  changes = cug_executable_update (self, self->root, definition, error);
  if (changes == NULL)
    return NULL;

  g_clear_pointer (&graph->user, cug_lifetime_unref);
  graph->user = cug_lifetime_ref (self);
  return g_steal_pointer (&self);
}

/* It runs users' code while it waits, so it claims the graph rather than locking it. */
static CugExecutable *
instantiate_tied (CugTopology *definition,
                  CugInstantiateFlags flags,
                  CugWorkArea *shared,
                  GError **error)
{
  CugDriverGraph *graph = definition->driver_graph;
  CugExecutable *self;

  if (!g_atomic_int_compare_and_exchange (&graph->claimed, FALSE, TRUE))
    {
      (void) cug_fail_tied (
          error, "This graph cannot have a second executable while another thread makes the first");
      return NULL;
    }

  self = instantiate_claimed (definition, flags, shared, error);
  g_atomic_int_set (&graph->claimed, FALSE);
  return self;
}

CugExecutable *
cug_topology_instantiate (CugTopology *definition,
                          CugInstantiateFlags flags,
                          CugWorkArea *shared,
                          GError **error)
{
  g_auto (CugScope) scope = { 0 };
  g_autoptr (CugExecutable) self = NULL;
  g_autoptr (CugExecutableLock) lock = NULL;

  /* Other code's nodes were counted as they came, but could not be refused. */
  if (!cug_topology_check_room (definition, 0, error))
    return NULL;
  if (!cug_scope_enter (&scope, definition->lifetime.context, error))
    return NULL;
  if (definition->tied)
    return instantiate_tied (definition, flags, shared, error);

  self = cug_executable_new (definition, flags, shared);
  if (!cug_topology_bind_ports (self->root, error) ||
      !cug_topology_check_allocations (self->root, error))
    return NULL;

  /* No other thread knows the executable yet, but one may use its workspace. */
  lock = shared != NULL ? cug_executable_lock (self, error) : NULL;
  if (shared != NULL && lock == NULL)
    return NULL;

  return cug_executable_rebuild (self, error) ? g_steal_pointer (&self) : NULL;
}
