/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"

/* An outline's rows as a tree, by their paths. A leaf is one row. */
typedef struct
{
  char *path;         /* NULL for the root, and for members that are only gathered */
  GPtrArray *members; /* in the order of their first rows; NULL for a leaf */
  const CugRow *row;  /* NULL but for a leaf */

  guint n_rows;
  guint64 time;
  guint64 critical_time;
  gboolean is_critical;
} CugGroup;

/* It has the rows of nodes, and those of added steps that have run. */
CugGroup *cug_group_new_root (const CugOutline *outline);
void cug_group_free (CugGroup *self);

/* Gathers neighbours into new groups, until no group within @self has more than @most members. */
void cug_group_limit_members (CugGroup *self, guint most);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugGroup, cug_group_free)
