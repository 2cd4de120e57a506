/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/analysis/cug-bundle-private.h"

/* Gives a block new links, few enough to grow in step with its size. It leaves out nearly all links
 * that others imply, and a large bundle that is needed a second time gets a join.
 *
 * Each step is wired once, in order of position, and is given as the bundle of itself alone. */
typedef struct _CugWiring CugWiring;

CugWiring *cug_wiring_new (CugBlock *block);

/* Makes the step wait for an array of bundles. */
void cug_wiring_wait (CugWiring *self, CugBundle *step, const GPtrArray *needs);

/* Leaves the step the links that it has. */
void cug_wiring_keep (CugWiring *self, CugBundle *step);

/* Whether the new links are known to lead from one position to a later one. */
gboolean cug_wiring_leads (const CugWiring *self, guint from, guint to);

/* Tells that the new links lead to @position from each of the first @count. */
void cug_wiring_assume_leading (CugWiring *self, guint position, guint count);

/* Replaces the block's links, sorts it, and frees @self. */
void cug_wiring_finish (CugWiring *self);
