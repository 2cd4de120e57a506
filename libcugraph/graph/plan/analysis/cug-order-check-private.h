/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/analysis/cug-bundle-private.h"

/* Checks that a block's links, as they are, make steps wait for bundles. Its work is bounded, so that
 * it never costs much more than making the links again. */
typedef struct
{
  CugReachability *links;
  gsize budget;

  /*< private >*/
  GHashTable *witnesses; /* bundle → a step of the block that comes after all of it */
  GPtrArray *pending;
  guint round;
} CugOrderCheck;

void cug_order_check_init (CugOrderCheck *self, CugReachability *links, gsize budget);
void cug_order_check_clear (CugOrderCheck *self);

/* Returns a step of @bundle that is not shown to come before @step, or NULL. Unless .budget is then 0,
 * there really is no path from it. */
const CugStep *
cug_order_check_find_gap (CugOrderCheck *self, CugBundle *bundle, const CugStep *step);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugOrderCheck, cug_order_check_clear)
