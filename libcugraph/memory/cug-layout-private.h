/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"

#define CUG_MAX_DIMENSIONS (CUG_STRIDED_COPY_DIMENSIONS - 1)

enum
{
  CUG_DESTINATION,
  CUG_SOURCE
};

/* How the bytes of a destination and a source correspond. The last dimension runs fastest, and is
 * always a run of bytes that lie together on both sides. */
typedef struct
{
  guint n_dimensions;
  guint64 shape[CUG_STRIDED_COPY_DIMENSIONS];
  gint64 strides[2][CUG_STRIDED_COPY_DIMENSIONS];
  guint64 offsets[2]; /* of the first element, from each operand's address */
} CugLayout;

void cug_layout_append (CugLayout *self,
                        guint64 length,
                        gint64 destination_stride,
                        gint64 source_stride);

/* Gives the same correspondence with as few dimensions as it can, in the destination's order. */
void cug_layout_simplify (CugLayout *self);

guint64 cug_layout_count_bytes (const CugLayout *self);

/* Whether a byte is written twice, or both read and written. It errs towards TRUE. */
gboolean cug_layout_overlaps_itself (const CugLayout *self);
gboolean cug_layout_sides_overlap (const CugLayout *self, const CugOperand operands[2]);

/* Describes the built-in strided kernel. With @source 0, the caller fills in the value. */
void cug_layout_describe (const CugLayout *self,
                          CugContext *context,
                          guint64 destination,
                          guint64 source,
                          CugDescription *description);

/* Describes a built-in kernel with about one thread for each of @count items. */
void cug_describe_builtin (CugContext *context,
                           CugBuiltin builtin,
                           guint64 count,
                           CugDescription *description);

/* Launches what cug_layout_describe() or cug_describe_builtin() described. */
gboolean cug_enqueue_builtin (CugDescription *description,
                              const CugSite *site,
                              const char *action,
                              GError **error);
