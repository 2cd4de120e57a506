/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/nodes/cug-node-private.h"

/* Changes of nodes that someone listens to. They are collected under the lock, in an array that starts
 * as NULL, and sent once it has been released. Only the properties that differ are notified. */

/* @old has been applied. */
void cug_notices_add (GArray **notices, CugNode *node, const CugChange *old);

/* The same for an array of changes, of which those count whose vertex has a node. */
void cug_notices_add_all (GArray **notices, const GArray *changes);

/* Frees the array, which may be NULL. */
void cug_notices_send (GArray *notices);
