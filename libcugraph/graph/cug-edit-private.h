/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-topology-private.h"

/* Changes to a topology with their checks, for graphs and captures alike. */

enum
{
  CUG_CONDITION_VALUE,
  CUG_CONDITION_OBJECT
};

/* The operation of a node that only orders or contains others. The bodies belong to the vertex. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[2];
} CugStructure;

/* @condition is for the conditional kinds alone. */
gboolean cug_structure_init (CugStructure *self,
                             CugOperationKind kind,
                             CugCondition *condition,
                             GError **error);

/* Whether @operation may be a node of @topology. */
gboolean
cug_topology_check_operation (CugTopology *self, const CugOperation *operation, GError **error);

/* Whether its vertices and edges may change. */
gboolean cug_topology_check_editable (CugTopology *self, GError **error);

/* Copies @body for a vertex of @kind. */
CugTopology *
cug_topology_embed (CugTopology *self, CugOperationKind kind, CugTopology *body, GError **error);

/* Adds a vertex after an array of vertices, which may repeat. @bodies may be NULL. */
CugVertex *cug_topology_add (CugTopology *self,
                             GPtrArray *after,
                             const CugOperation *operation,
                             GPtrArray *bodies,
                             GError **error);

/* Adds the edges from @after to a new vertex. */
void cug_topology_connect_all (CugTopology *self, GPtrArray *after, CugVertex *vertex);

gboolean
cug_topology_add_edge (CugTopology *self, CugVertex *before, CugVertex *after, GError **error);

#define cug_fail_pinned(error, what)                                                               \
  cug_fail (error, NOT_SUPPORTED,                                                                  \
            "The driver cannot " what                                                              \
            " a graph with allocation nodes, or with foreign nodes that cannot be read back")
