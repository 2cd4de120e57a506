/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-code-private.h"
#include "graph/model/cug-topology-private.h"

/* The memory of a file that is being written. Nodes and ports refer to spans, each of which is the
 * bytes of some operand. In the end, spans that overlap make up a region, which is stored once. */
typedef struct _CugMemoryWriter CugMemoryWriter;

/* The topologies have all memory that counts as named, and outlive the payload. */
CugMemoryWriter *
cug_memory_writer_new (CugDevice *device, CugPayload *payload, const GPtrArray *topologies);
void cug_memory_writer_free (CugMemoryWriter *self);

/* Gives the index of the span for an operand, which has the layout of its view if it has one. */
gboolean cug_memory_writer_add (CugMemoryWriter *self,
                                const CugOperand *operand,
                                guint32 *span,
                                GError **error);

/* Whether @word points into named memory, or to its end. If so, that gets a span. */
gboolean
cug_memory_writer_add_target (CugMemoryWriter *self, guint64 word, guint32 *span, guint64 *offset);

/* Whether @word is an address of any memory that the library or the driver knows. */
gboolean cug_memory_writer_is_address (CugMemoryWriter *self, guint64 word);

/* @reader may follow addresses that it finds in the operand, so the end fails if there are any. */
void cug_memory_writer_suspect (CugMemoryWriter *self,
                                const CugOperand *operand,
                                const CugVertex *reader);

/* The contents of @source reach @destination in a launch. */
void cug_memory_writer_note_upload (CugMemoryWriter *self,
                                    const CugOperand *destination,
                                    const CugOperand *source);

/* Returns a floating reference, of CUG_MEMORY_TYPE. */
GVariant *cug_memory_writer_end (CugMemoryWriter *self, const GArray *variables, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugMemoryWriter, cug_memory_writer_free)
