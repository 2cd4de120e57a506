/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* Makes the plan that does just what a snapshot says, in the snapshot's own order. */
CugPlan *cug_plan_build (CugTopology *snapshot);

/* Whether building would still give the step the shape that it has, now that its vertex has been
 * enabled, disabled, or given another operation in place of @before. */
CugVerdict cug_step_check_shape (const CugStep *self, const CugOperation *before, GError **reason);
