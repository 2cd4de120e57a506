/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* A plan as the driver has it: a graph, and perhaps its executable. The context is current. */
typedef struct
{
  CugLifetime lifetime;
  CUgraph graph;
  CUgraphExec exec;
  CugDriverGraph *tied; /* held, if .graph is its */
} CugInstance;

/* Emits the plan into a new graph. */
CugInstance *cug_instance_new (CugPlan *plan, GError **error);

/* For a tied topology's graph, which a plan has been emitted into. */
CugInstance *cug_instance_new_tied (CugDriverGraph *graph);

/* Makes the driver's executable, with the nodes disabled that must not run. */
gboolean cug_instance_instantiate (CugInstance *self, const CugPlan *plan, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugInstance, cug_lifetime_unhold)
