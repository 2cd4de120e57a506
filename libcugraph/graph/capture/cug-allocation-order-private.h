/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* Fails if a node could use graph memory before it is allocated or after it is freed. */
gboolean cug_topology_check_allocations (CugTopology *self, GError **error);
