/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* Numbers all steps of a plan, at any depth, in one order that they can run in. */
typedef struct _CugMoments CugMoments;

/* It sorts the plan's blocks, whose links must then stay as they are. */
CugMoments *cug_moments_new (CugPlan *plan);
void cug_moments_free (CugMoments *self);

/* The steps, each before those in its bodies. A step's moment is its index here. */
const GPtrArray *cug_moments_get_steps (const CugMoments *self);
guint cug_moments_get_start (const CugMoments *self, const CugStep *step);

/* Every step with a later moment than this starts only after @step has ended, or not in the same pass. */
guint cug_moments_get_horizon (const CugMoments *self, const CugStep *step);

/* Whether that is known of these two, neither of which is within the other or within a loop. */
gboolean
cug_moments_are_ordered (const CugMoments *self, const CugStep *earlier, const CugStep *later);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugMoments, cug_moments_free)
