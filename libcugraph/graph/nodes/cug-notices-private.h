/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/nodes/cug-node-instance-private.h"
#include "graph/update/cug-change-private.h"

/* Changes of nodes that someone listens to. They are collected under the lock, in an array that starts
 * as NULL, and sent once it has been released. Only the properties that differ are notified. */

/* Whether it has a node that someone listens to. */
gboolean cug_vertex_has_listeners (CugVertex *self);

/* @old has been applied. */
void cug_notices_add (GArray **notices, CugNode *node, const CugChange *old);

/* The same for one change or an array of them, of which those count whose vertex has a node. */
void cug_notices_add_for_vertex (GArray **notices, const CugChange *old);
void cug_notices_add_all (GArray **notices, const GArray *changes);

/* Frees the array, which may be NULL. */
void cug_notices_send (GArray *notices);
