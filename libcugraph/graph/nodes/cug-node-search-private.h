/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/nodes/cug-node-private.h"

/* Returns references on the nodes at any depth whose name, label or kernel matches a glob. @executable
 * is the one that the topology is part of, or NULL. */
GPtrArray *
cug_topology_find_nodes (CugTopology *self, CugExecutable *executable, const char *pattern);
