/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-layout-private.h"

/* Copies from operand CUG_SOURCE to operand CUG_DESTINATION. An operand without a lifetime is the
 * caller's pageable memory. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[2]; /* whole, so that .size can grow again */
  guint64 size;

  /* How the driver is told of each side. UNIFIED means unified addressing, not managed memory. An
   * executable refuses a change of tag, so a foreign node's tags are kept while they are true. */
  CUmemorytype tags[2];
  gboolean strided;
  CugLayout layout; /* only there if .strided */
} CugCopy;

extern const CugOperationClass cug_copy_class;

/* A @size of -1 means all, and then the two sizes must be equal. */
gboolean cug_copy_init (CugCopy *self,
                        const CugOperand *destination,
                        const CugOperand *source,
                        gint64 size,
                        GError **error);
gboolean cug_copy_init_buffers (
    CugCopy *self, CugBuffer *destination, CugBuffer *source, gint64 size, GError **error);
gboolean cug_copy_init_views (CugCopy *self,
                              CugStridedView *destination,
                              CugStridedView *source,
                              GError **error);
gboolean cug_copy_init_view_operands (CugCopy *self,
                                      const CugOperand *to,
                                      const CugOperand *from,
                                      GError **error);

/* Sets which bytes are copied. */
void cug_copy_set_layout (CugCopy *self, const CugLayout *layout);
