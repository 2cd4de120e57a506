/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-apply-private.h"
#include "graph/update/cug-swaps-private.h"

/* Puts each replacement in the place of the definition's original, in every node. Returns the changes
 * that it has applied, or NULL. */
GArray *cug_executable_rebind (CugExecutable *self, const CugSwaps *given, GError **error);

/* Returns the changes that would do so for what one vertex, and all within it, has now. */
GArray *cug_vertex_list_rebinding (CugTopology *topology,
                                   CugVertex *self,
                                   const CugSwaps *given,
                                   GError **error);
