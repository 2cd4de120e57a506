/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/analysis/cug-bundle-private.h"

/* One step's use of a range of bytes. */
typedef struct
{
  guint64 start;
  guint64 end;
  guint position;
  gboolean writes;

  /*< private >*/
  guint cells[2]; /* the first one, and the one after the last */
} CugTouch;

/* Finds what each step of a block must wait for: the earlier ones that write what it touches, or read
 * what it writes. A touch costs the logarithm of their number. */
typedef struct _CugHazards CugHazards;

/* @touches is an array of all that will be added, whose private members it sets. @order is the definition's. */
CugHazards *cug_hazards_new (GArray *touches, const CugReachability *order, CugBundles *bundles);
void cug_hazards_free (CugHazards *self);

/* Takes the touches in order of position, each with the bundle of its @step alone. Appends what that
 * must wait for to @needs, where the step itself may appear too.
 *
 * FALSE means that the step conflicts with one that the definition may not order before it. It must
 * then wait for all of its own ancestors, and nothing is appended. */
gboolean
cug_hazards_add (CugHazards *self, const CugTouch *touch, CugBundle *step, GPtrArray *needs);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugHazards, cug_hazards_free)
