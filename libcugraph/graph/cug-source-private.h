/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-topology-private.h"

/* A topology's source, and the allocation nodes that live in it. */

CugSource *cug_source_new (CugContext *context, CUgraph graph, gboolean owned);

/* The anchors of an array of vertices, or else of their nearest ancestors that have one. */
GPtrArray *cug_topology_find_anchors (CugTopology *self, GPtrArray *vertices);

/* Adds a node to the source after an array of anchors. The context is current. */
CUgraphNode cug_topology_add_anchor (CugTopology *self,
                                     GPtrArray *anchors,
                                     CUgraphNodeParams *parameters,
                                     GError **error);

/* The operation of an allocation or free node, whose one operand is the buffer. */
CugOperation *
cug_memory_node_operation_new (CugOperationKind kind, const CugOperand *buffer, GError **error);

/* Memory that foreign code's allocation node gives. */
CugBuffer *cug_graph_buffer_new_foreign (CugDevice *device, guint64 address, guint64 size);

/* If the buffer is closed during the capture with id @capture, @closed is called. */
typedef void (*CugGraphBufferClosed) (CugContext *context, guint64 capture, guint index);

CugVertex *cug_topology_add_alloc (CugTopology *self,
                                   GPtrArray *after,
                                   guint64 size,
                                   guint64 capture,
                                   CugGraphBufferClosed closed,
                                   GError **error);
CugVertex *cug_topology_add_free (CugTopology *self,
                                  GPtrArray *after,
                                  const CugOperand *buffer,
                                  GError **error);

/* Fails if a node could use graph memory before it is allocated or after it is freed. */
gboolean cug_topology_check_allocations (CugTopology *self, GError **error);

/* After a launch: what the graph allocates and does not free exists from now on. */
void cug_topology_wake_allocations (CugTopology *self);
