/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/analysis/cug-reachability-private.h"

#define CUG_NOWHERE G_MAXUINT

/* A set of steps of one block: one step, or the union of two bundles. Sets that grow from each other
 * share their parts, so that many steps can wait for many others at a linear cost. NULL is the empty
 * set. A step is named by its position, which is its place in the block before any link was changed. */
typedef struct _CugBundle CugBundle;

struct _CugBundle
{
  CugBundle *parts[2]; /* NULL for one step; the second has the latest step */
  CugStep *step;       /* that one step, or a join that comes after all of them, or NULL */
  guint first;
  guint last;
  guint size;    /* no less than the number of its steps, up to G_MAXUINT16 */
  guint witness; /* a step that is known to end no sooner than all of them, or CUG_NOWHERE */

  /* For whoever walks bundles. */
  guint seen;
  guint implied;
  guint n_expansions;
};

/* Owns bundles. */
typedef struct
{
  GPtrArray *chunks;
  guint n_left;
} CugBundles;

void cug_bundles_clear (CugBundles *self);

CugBundle *cug_bundle_new (CugBundles *bundles, CugStep *step, guint position);
CugBundle *cug_bundle_unite (CugBundles *bundles, CugBundle *a, CugBundle *b);

static inline gboolean
cug_bundle_is_single (const CugBundle *self)
{
  return self->parts[0] == NULL;
}

/* Whether a short search shows that all of its steps are ancestors of the one at @position. */
gboolean cug_bundle_precedes (const CugBundle *self, const CugReachability *order, guint position);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugBundles, cug_bundles_clear)
