/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An array in host memory. Its elements are in row-major order and the host's byte order, with no
 * gaps, and at any alignment. */

#pragma once

#include <cugraph-glib.h>

/* NumPy's limit. */
#define ARRAY_MAX_DIMENSIONS 64

typedef struct
{
  CugDataType type;    /* NONE for any that the library lacks */
  char other_type[32]; /* the name of such a type */
  gsize element_size;
  gsize n_dimensions;
  gint64 shape[ARRAY_MAX_DIMENSIONS];
  GBytes *bytes;
} Array;

void array_clear (Array *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Array, array_clear)

void array_set_type (Array *self, CugDataType type);
const char *array_get_type_name (const Array *self);

/* The bytes that the shape and the type need. It fails if they cannot be counted. */
gboolean array_measure (const Array *self, gsize *size, GError **error);
gsize array_get_count (const Array *self);
const guint8 *array_get_element (const Array *self, gsize position);

/* As in "float32 [2, 3]". */
char *array_describe (const Array *self);
/* Appends the index of the element at a row-major position. */
void array_append_index (const Array *self, gsize position, GString *text);

/* Replaces the bytes with those of the elements that lie at @strides from @first, which may be
 * within the old bytes. */
gboolean array_gather (Array *self, const guint8 *first, const gint64 *strides, GError **error);
void array_scatter (const Array *self, guint8 *first, const gint64 *strides);

/* Reverses each @width bytes. */
gboolean array_swap_bytes (Array *self, gsize width, GError **error);
gboolean array_round_to_bfloat16 (Array *self, GError **error);
gboolean array_widen_bfloat16 (Array *self, GError **error);

/* Allocates as g_malloc() does, but fails with an error. A block of no bytes is not NULL. */
gpointer allocate_block (gsize size, GError **error);
