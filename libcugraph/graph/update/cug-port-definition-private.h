/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-change-private.h"

/* Gives a definition's port a new value, in all the nodes that use it or in none. Returns the changes
 * that it has applied, or NULL. */
GArray *
cug_topology_set_port (CugTopology *self, CugPortRecord *port, const GValue *given, GError **error);

/* Ties each node of a snapshot to its ports. */
gboolean cug_topology_bind_ports (CugTopology *self, GError **error);
