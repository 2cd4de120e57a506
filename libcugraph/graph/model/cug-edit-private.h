/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-structure-private.h"
#include "graph/model/cug-topology-private.h"

/* Changes to a definition with their checks, for graphs and captures alike. */

/* A new vertex, before it is checked. The bodies are copied in. */
typedef struct
{
  const CugOperation *operation;
  CugTopology *const *bodies;
  guint n_bodies;
} CugAddition;

/* Whether @operation may be a node of @self. */
gboolean
cug_topology_check_operation (CugTopology *self, const CugOperation *operation, GError **error);

/* Whether its vertices and edges may change. */
gboolean cug_topology_check_editable (CugTopology *self, GError **error);

/* Whether its graph can have @n_more vertices. */
gboolean cug_topology_check_room (CugTopology *self, gint64 n_more, GError **error);

/* Adds a vertex after an array of vertices, which may repeat. */
CugVertex *
cug_topology_add (CugTopology *self, GPtrArray *after, const CugAddition *addition, GError **error);

/* Adds the edges from @after to a new vertex. */
void cug_topology_connect_all (CugTopology *self, GPtrArray *after, CugVertex *vertex);

gboolean
cug_topology_add_edge (CugTopology *self, CugVertex *before, CugVertex *after, GError **error);

/* Gives @vertex a copy of @body in place of the body with that @index. */
gboolean cug_topology_replace_body (
    CugTopology *self, CugVertex *vertex, guint index, CugTopology *body, GError **error);

/* Keeps @owner for as long as the graph or any copy of it exists. A buffer or a view has its memory
 * kept and marked, and a program or a kernel its code, even if it gets closed. */
gboolean cug_topology_keep_owner (CugTopology *self, GObject *owner, GError **error);

/* Refuses what the driver cannot do with a tied graph. @refusal is a sentence of its own. */
#define cug_fail_tied(error, refusal)                                                              \
  cug_fail (error, NOT_SUPPORTED,                                                                  \
            refusal ". The driver sets this limit for a graph with allocation nodes, or with "     \
                    "foreign nodes that cannot be read back")
