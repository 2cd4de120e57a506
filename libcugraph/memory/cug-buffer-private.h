/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-allocation-private.h"

struct _CugBuffer
{
  GObject parent_instance;

  CugAllocation *allocation; /* referenced; a root also holds it until it is closed */
  CugBuffer *root;           /* NULL unless this is a slice */
  CugDevice *device;
  CugMemoryResource *resource;
  guint64 address;
  guint64 size; /* atomic, since virtual memory grows */
  int closed;
};

/* Makes a root, which takes over a hold on the allocation. */
CugBuffer *cug_buffer_new (CugDevice *device, gpointer allocation);

/* Makes such a root for a part of the allocation. */
CugBuffer *
cug_buffer_new_range (CugDevice *device, gpointer allocation, guint64 address, guint64 size);

gboolean cug_buffer_fail_closed (CugBuffer *self, GError **error);

static inline gboolean
cug_buffer_check_open (CugBuffer *self, GError **error)
{
  if (G_LIKELY (self->allocation != NULL && !g_atomic_int_get (&self->closed) &&
                (self->root == NULL || !g_atomic_int_get (&self->root->closed))))
    return TRUE;

  return cug_buffer_fail_closed (self, error);
}

static inline gboolean
cug_buffer_to_operand (CugBuffer *self, CugAccess access, CugOperand *operand, GError **error)
{
  if (!cug_buffer_check_open (self, error))
    return FALSE;

  *operand = (CugOperand){
    .lifetime = &self->allocation->lifetime,
    .object = self,
    .address = self->address,
    .size = __atomic_load_n (&self->size, __ATOMIC_RELAXED),
    .access = access,
  };
  return TRUE;
}

/* Keeps an allocation until the work that is on @timeline now has completed, or as long as the graph
 * that is being captured. */
gboolean cug_allocation_mark_used (CugAllocation *self,
                                   CugTimeline *timeline,
                                   gboolean only_records,
                                   GError **error);

/* For using the memory other than through a stream: it must be open, and exist now. */
CugHold *cug_buffer_hold (CugBuffer *self, GError **error);
