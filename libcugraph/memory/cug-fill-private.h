/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-layout-private.h"

#define CUG_INLINE_PATTERN_SIZE sizeof (((CugStridedCopy *) NULL)->value)

/* Repeats a pattern over operand CUG_DESTINATION. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[2]; /* CUG_SOURCE has the pattern if that is too long for .pattern */
  guint64 pattern_size;
  gboolean aligned; /* it is an integer, whose address must be a multiple of its width */
  gboolean strided;
  guint8 pattern[CUG_INLINE_PATTERN_SIZE];
  CugLayout layout; /* only there if .strided */
} CugFill;

extern const CugOperationClass cug_fill_class;

/* A fill is put together from a destination and then a value. Neither step checks how the two fit:
 * cug_operation_check() does. */
gboolean cug_fill_init (CugFill *self, CugBuffer *destination, GError **error);
gboolean cug_fill_init_view (CugFill *self, CugStridedView *destination, GError **error);

/* Starts from another fill, whose operands it borrows. */
void cug_fill_init_from (CugFill *self, const CugOperation *other);

gboolean cug_fill_set_integer (CugFill *self, gint64 value, guint width, GError **error);
gboolean cug_fill_set_element (CugFill *self, const GValue *value, GError **error);

guint64 cug_fill_count_bytes (const CugFill *self);
GBytes *cug_fill_get_pattern (const CugFill *self);

/* A long pattern is uploaded. The caller keeps @storage until it has used or copied the fill. */
gboolean cug_fill_set_pattern (CugFill *self, GBytes *pattern, CugBuffer **storage, GError **error);
