/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/analysis/cug-exposure-private.h"
#include "graph/plan/cug-pass-private.h"

/* The effect that each step of a plan was judged to have, and the means to notice that one has grown,
 * either by a change of the step or because more memory is exposed. The context is current. */
typedef struct _CugEffects CugEffects;

/* Judges the steps of the run's plan, and notes those that are INDIRECT or UNKNOWN. */
CugEffects *cug_effects_new (CugPassRun *run);
void cug_effects_free (CugEffects *self);

/* It is UNKNOWN for a step that was added since, and for one with such a step in a body. */
CugEffect cug_effects_get (const CugEffects *self, const CugStep *step);

/* These are a pass's holds() and follow(). The verdict is HOLDS or REBUILD. */
CugVerdict cug_effects_hold (CugEffects *self, const GArray *patches, GError **reason);
void cug_effects_follow (CugEffects *self, const GArray *patches);
