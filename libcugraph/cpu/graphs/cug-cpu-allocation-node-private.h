/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/graphs/cug-cpu-graph-private.h"

/* Each completes the operation of a node that is about to be added, as the last step that may fail. */
CUresult cug_cpu_graph_prepare_allocation (CUgraph self,
                                           CugCpuOperation *operation,
                                           const CUgraphNode *dependencies,
                                           gsize n_dependencies);
CUresult cug_cpu_graph_prepare_free (CUgraph self, CugCpuOperation *operation);
