/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* Which steps of a block come before which, as its links were when this was made. Steps are named by
 * their places. A step counts as one of its own ancestors.
 *
 * Each step has its ancestors as a few runs of places, and after cug_block_sort() those are seldom
 * more than the streams that captured the graph. Runs beyond a limit are forgotten. */
typedef struct _CugReachability CugReachability;

CugReachability *cug_reachability_new (const CugBlock *block);
void cug_reachability_free (CugReachability *self);

/* Whether all of @first to @last are known to be ancestors of @place. */
gboolean
cug_reachability_covers (const CugReachability *self, guint first, guint last, guint place);

/* How many of the block's first steps are all known to be ancestors of @place. */
guint cug_reachability_count_leading (const CugReachability *self, guint place);

/* Whether there is a path, for a block whose links have not changed. Where that needs a search, each
 * link costs one of @budget, and the answer is FALSE once that is 0. */
gboolean cug_reachability_has_path (CugReachability *self, guint from, guint to, gsize *budget);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugReachability, cug_reachability_free)

/* For each place, the last one whose step is not known to come after that step has ended. It is at
 * least the place itself. */
guint *cug_reachability_find_last_strangers (const CugReachability *self);
