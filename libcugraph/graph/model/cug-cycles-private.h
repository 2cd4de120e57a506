/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* No edge leads to a vertex of a lower level. So a cycle through a new edge lies between the levels
 * of that edge's ends, and the search for one can stay there. */

/* Returns FALSE if an edge from @before to @after would close a cycle. Otherwise it moves vertices
 * to other levels so that the edge can be added. */
gboolean cug_topology_make_way (CugTopology *self, CugVertex *before, CugVertex *after);
