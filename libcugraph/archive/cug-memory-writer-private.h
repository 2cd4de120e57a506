/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-variables-private.h"
#include "archive/cug-container-private.h"
#include "graph/model/cug-topology-private.h"

/* The memory of a file that is being written. Nodes and ports refer to spans, each of which is the
 * bytes of some operand. In the end, spans that overlap make up a region, which is stored once. */
typedef struct _CugMemoryWriter CugMemoryWriter;

/* Memory is named if a node, a port or a mark of @topologies has it. They must outlive @payload. */
CugMemoryWriter *
cug_memory_writer_new (CugDevice *device, CugPayload *payload, const GPtrArray *topologies);
void cug_memory_writer_free (CugMemoryWriter *self);

/* Gives the index of the span for an operand, which has the layout of its view if it has one. */
gboolean cug_memory_writer_add (CugMemoryWriter *self,
                                const CugOperand *operand,
                                guint32 *span,
                                GError **error);

/* Whether @word points into named memory, or to its end. If so, that memory gets a span. */
gboolean
cug_memory_writer_add_pointee (CugMemoryWriter *self, guint64 word, guint32 *span, guint64 *offset);

/* Whether @word is an address of any memory that the library or the driver knows. */
gboolean cug_memory_writer_is_address (CugMemoryWriter *self, guint64 word);

/* Notes that @reader may follow addresses that it finds in the operand. cug_memory_writer_end() fails
 * if there are any. */
void cug_memory_writer_suspect (CugMemoryWriter *self,
                                const CugOperand *operand,
                                const CugVertex *reader);

/* Notes that a launch copies @source, which is on the host, to @destination. */
void cug_memory_writer_note_upload (CugMemoryWriter *self,
                                    const CugOperand *destination,
                                    const CugOperand *source);

/* Returns a floating reference, of CUG_MEMORY_TYPE. */
GVariant *cug_memory_writer_end (CugMemoryWriter *self, const GArray *variables, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugMemoryWriter, cug_memory_writer_free)
