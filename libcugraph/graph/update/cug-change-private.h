/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* Another state of one vertex, which owns all that it has. Applying it exchanges the two states, so
 * that it then has the old one. */
typedef struct
{
  CugTopology *topology;
  CugVertex *vertex;
  CugOperation *operation;
  char *name;
  char *label;
  CUgraphEdgeData *edge_data; /* for each of its dependencies, or NULL if those stay as they are */
  gint16 priority;
  guint8 enabled;
} CugChange;

/* Gives @vertex the state of @model, but for its edges. The two may be the same. */
void
cug_change_init (CugChange *self, CugTopology *topology, CugVertex *vertex, const CugVertex *model);
void cug_change_clear (CugChange *self);

/* Takes over a reference. */
void cug_change_take_operation (CugChange *self, CugOperation *operation);

void cug_change_exchange (CugChange *self);

/* An array of changes that clears them. */
GArray *cug_changes_new (void);

/* Appends what cug_change_init() makes. */
CugChange *
cug_changes_add (GArray *changes, CugTopology *topology, CugVertex *vertex, const CugVertex *model);

/* Whether one of them is of @vertex. */
gboolean cug_changes_have (const GArray *changes, const CugVertex *vertex);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugChange, cug_change_clear)
