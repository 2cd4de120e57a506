/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-pass-private.h"

/* Builds a plan from a snapshot, and runs the passes that @flags ask for. The context is current. A
 * tied snapshot gets none of those. */
CugPlan *cug_plan_prepare (CugTopology *snapshot, CugInstantiateFlags flags, GError **error);

/* Asks each pass that has run, and gives the first verdict that is not HOLDS. If all hold, they all
 * follow the change. */
CugVerdict cug_plan_consult_passes (CugPlan *self, GArray *patches, GError **reason);

/* Makes the passes follow a change that has been taken back. */
void cug_plan_revert_passes (CugPlan *self, GArray *patches);

/* Says what each pass did, or why it did not run. */
char *cug_plan_explain (const CugPlan *self, CugInstantiateFlags flags);
