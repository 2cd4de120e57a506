/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* Memory that exists only from a graph's alloc node to its free node. The one operand of either
 * operation is the buffer. */

extern const CugOperationClass cug_alloc_class;
extern const CugOperationClass cug_free_class;

CugOperation *cug_allocation_operation_new (const CugOperationClass *klass,
                                            const CugOperand *buffer,
                                            GError **error);

/* Memory that foreign code's alloc node gives. */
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

/* After a launch: what the graph allocates and does not free exists from now on. */
void cug_topology_wake_allocations (CugTopology *self);
