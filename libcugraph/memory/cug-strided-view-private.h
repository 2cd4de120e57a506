/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-layout-private.h"
#include "memory/cug-strided-view.h"

struct _CugStridedView
{
  GObject parent_instance;

  CugBuffer *buffer; /* NULL if the library did not make this object */
  CugDataType data_type;
  guint n_dimensions;
  gint64 shape[CUG_MAX_DIMENSIONS]; /* 0 beyond the last dimension */
  gint64 strides[CUG_MAX_DIMENSIONS];
  guint64 count;

  /* Offsets in the buffer: the first element, and the range that all of them lie in. */
  guint64 offset;
  guint64 start;
  guint64 end;
};

/* A shape with its strides, before it is known to be sound. @strides may be NULL for row-major. */
typedef struct
{
  CugDataType data_type;
  gsize n_dimensions;
  const gint64 *shape;
  const gint64 *strides;
} CugShape;

#define CUG_STRIDES_OVERFLOW_FORMAT                                                                \
  "The strides overflow 63 bits at dimension %zu: check that they are in the right unit"

/* How far the elements reach below and above the first one's address. */
gboolean cug_shape_measure (const CugShape *shape, guint64 *below, guint64 *above, GError **error);

CugStridedView *cug_strided_view_new_for_shape (CugBuffer *buffer,
                                                const CugShape *shape,
                                                guint64 offset,
                                                GError **error);

gboolean cug_strided_view_check_open (CugStridedView *self, GError **error);

/* The operand covers the range that the elements lie in. */
gboolean cug_strided_view_to_operand (CugStridedView *self,
                                      CugAccess access,
                                      CugOperand *operand,
                                      GError **error);

/* As in "float32[3][4]". */
char *cug_strided_view_describe (CugStridedView *self);

/* An operand's object is a buffer or a view. These give either, or NULL. */
CugBuffer *cug_operand_get_buffer (const CugOperand *operand);
static inline CugStridedView *
cug_operand_get_view (const CugOperand *operand)
{
  return operand->object != NULL && G_OBJECT_TYPE (operand->object) == CUG_TYPE_STRIDED_VIEW
             ? operand->object
             : NULL;
}

/* Makes @moved what @operand is at @offset in the bytes of @target, with an object that the caller
 * owns. @moved may be @operand. */
gboolean cug_operand_move (const CugOperand *operand,
                           const CugOperand *target,
                           guint64 offset,
                           CugOperand *moved,
                           GError **error);

/* Applies cug_operand_move() to an operand of a copy that is not shared yet. */
gboolean cug_operation_move_operand (
    CugOperation *self, guint index, const CugOperand *target, guint64 offset, GError **error);
