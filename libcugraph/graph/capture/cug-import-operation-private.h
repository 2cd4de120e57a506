/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* Where the operation of a foreign node is going. */
typedef struct
{
  CugTopology *topology;
  GHashTable *functions; /* CUfunction → CugKernel, so that each is wrapped once */
} CugImportTarget;

/* Returns NULL if the node's parameters are more than an operation can hold. */
CugOperation *
cug_import_operation (const CugImportTarget *target, CUgraphNode node, CUgraphNodeType type);
