/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-change-private.h"
#include "graph/update/cug-lineage-private.h"

/* Which of the definition's bytes each operand of an executable stands for. They are known by their
 * address, so the definition's memory need not outlive a change. A vertex has bindings from the first
 * change of its memory on. */

typedef struct
{
  guint64 address;

  /* The allocation that the address belonged to, since addresses are reused. It is 0 for other code's
   * memory, of which each wrapper is as good as any other. */
  guint64 serial;
} CugOrigin;

static inline CugOrigin
cug_origin_of (const CugAllocation *allocation, guint64 address)
{
  return (CugOrigin){
    .address = address,
    .serial = cug_allocation_is_foreign (allocation) ? 0 : allocation->base->serial,
  };
}

/* Whether equal addresses of the two are the same bytes. */
static inline gboolean
cug_origins_are_related (const CugOrigin *a, const CugOrigin *b)
{
  return a->serial == b->serial || a->serial == 0 || b->serial == 0;
}

CugOrigin cug_bindings_get_origin (CugLineage *lineage,
                                   const CugTopology *topology,
                                   const CugVertex *vertex,
                                   guint operand);

/* Makes each operand go on standing for what it does in @operation, when a rebind or a port moves it. */
void cug_bindings_remember (CugLineage *lineage,
                            const CugTopology *topology,
                            const CugVertex *vertex,
                            const CugOperation *operation);

/* After a setter, a new buffer stands for itself if it lies in an allocation that the definition gave
 * the node, and otherwise for the one that it replaced. */
void cug_bindings_follow_setter (CugLineage *lineage, const CugChange *old);
