/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* What a CugWorkspace is, apart from its GObject: one block of memory for the temporaries of one or
 * more executables. Each launch notes its use on both, and so keeps the block that it had. */
typedef struct
{
  CugLifetime lifetime;
  CugDevice *device;
  guint64 size; /* atomic */

  /* An executable that shares it takes this with its own lock. It guards the rest. */
  GMutex lock;
  CugAllocation *block;       /* held; NULL while the size is 0 */
  CugTimeline *last_timeline; /* that of the last launch; only ever compared */
  GSList *scratch;            /* buffers that stand for other libraries' scratch memory */
} CugWorkArea;

CugWorkArea *cug_work_area_new (CugDevice *device);

/* Gives a plan its address, after taking a new block if this one is too small for the plan. */
gboolean cug_work_area_take_in (CugWorkArea *self, CugPlan *plan, GError **error);

/* Lends the buffer with that @index among those of one size, or else a new one. It takes the lock. */
CugBuffer *cug_work_area_get_scratch (CugWorkArea *self, guint64 size, guint index, GError **error);

static inline guint64
cug_work_area_get_address (const CugWorkArea *self)
{
  return self->block != NULL ? self->block->address : 0;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugWorkArea, cug_lifetime_unhold)
