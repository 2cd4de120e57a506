/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/code/cug-code-private.h"
#include "archive/cug-regions-private.h"

/* The spans and the variables of a file that is being loaded. */
typedef struct _CugMemoryReader CugMemoryReader;

/* Checks the spans against the regions, which it references and which are loaded later. */
CugMemoryReader *
cug_memory_reader_new (const CugContainer *container, GArray *regions, GError **error);
void cug_memory_reader_free (CugMemoryReader *self);

/* Gives the regions of variables their buffers, and the variables their contents. */
gboolean cug_memory_reader_restore_variables (CugMemoryReader *self,
                                              CugCode *code,
                                              CugStream *stream,
                                              GError **error);

/* Makes an operand that borrows a span's view, or its buffer if it has none. */
gboolean cug_memory_reader_get (
    CugMemoryReader *self, guint32 index, CugAccess access, CugOperand *operand, GError **error);

/* Writes the addresses that an array of CUG_RELOCATION_TYPE asks for into @size bytes. With @exposes,
 * their memory counts as handed out. */
gboolean cug_memory_reader_relocate (CugMemoryReader *self,
                                     GVariant *relocations,
                                     gboolean exposes,
                                     guint8 *bytes,
                                     gsize size,
                                     GError **error);

/* Returns a hold on all memory that relocations have handed out. */
CugLifetime *cug_memory_reader_hold_exposed (CugMemoryReader *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugMemoryReader, cug_memory_reader_free)
