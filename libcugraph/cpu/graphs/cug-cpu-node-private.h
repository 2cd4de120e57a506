/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/graphs/cug-cpu-graph-private.h"

CUresult cug_cpu_node_set_attribute (CUgraphNode self,
                                     CUlaunchAttributeID id,
                                     const CUlaunchAttributeValue *value);

/* All of a caller's struct but its type and that type's member must be zero. */
CUresult cug_cpu_check_unused_bytes (const CUgraphNodeParams *parameters);

/* What is to replace @self: of the same kind, and cooperative if that is. */
CUresult cug_cpu_operation_new_replacement (const CugCpuOperation *self,
                                            const CUgraphNodeParams *parameters,
                                            CugCpuOperation **replacement);
