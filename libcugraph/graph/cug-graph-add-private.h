/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"
#include "graph/cug-graph.h"

/* Adds a node for an operation of any registered kind, and returns it borrowed. */
gpointer cug_graph_add_operation (CugGraph *self,
                                  CugNode *const *after,
                                  gsize n_after,
                                  const CugOperation *operation,
                                  GError **error);
