/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-work-area-private.h"

#include "memory/cug-buffer-private.h"
#include "memory/cug-heap-private.h"

static void
release_work_area (CugLifetime *lifetime)
{
  CugWorkArea *self = (CugWorkArea *) lifetime;

  g_clear_pointer (&self->block, cug_lifetime_unhold);
  g_slist_free_full (self->scratch, g_object_unref);
  g_object_unref (self->device);
  g_mutex_clear (&self->lock);
}

CugWorkArea *
cug_work_area_new (CugDevice *device)
{
  static const CugLifetimeClass work_area_class = { .release = release_work_area };
  CugWorkArea *self = cug_lifetime_new (&work_area_class, sizeof *self, device->context);

  g_mutex_init (&self->lock);
  self->device = g_object_ref (device);
  return self;
}

static gboolean
reserve_block (CugWorkArea *self, guint64 size, GError **error)
{
  g_autoptr (CugBuffer) buffer = NULL;

  if (size <= self->size)
    return TRUE;

  buffer = cug_device_allocate_block (self->device, size, error);
  if (buffer == NULL)
    {
      g_prefix_error (error, "For the workspace of the graph's temporaries: ");
      return FALSE;
    }

  buffer->allocation->traits = CUG_ALLOCATION_BLANK;
  g_clear_pointer (&self->block, cug_lifetime_unhold);
  self->block = cug_lifetime_hold (buffer->allocation);
  __atomic_store_n (&self->size, size, __ATOMIC_RELAXED);
  return TRUE;
}

gboolean
cug_work_area_take_in (CugWorkArea *self, CugPlan *plan, GError **error)
{
  if (plan->offsets == NULL)
    return TRUE;

  /* Even empty temporaries need an address. */
  if (!reserve_block (self, MAX (plan->workspace_size, 1), error))
    return FALSE;

  plan->workspace_address = self->block->address;
  return TRUE;
}

CugBuffer *
cug_work_area_get_scratch (CugWorkArea *self, guint64 size, guint index, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugBuffer *buffer;

  for (GSList *link = self->scratch; link != NULL; link = link->next)
    if (cug_buffer_get_size (link->data) == size && index-- == 0)
      return link->data;

  buffer = cug_device_allocate_block (self->device, size, error);
  if (buffer == NULL)
    return NULL;

  buffer->allocation->traits = CUG_ALLOCATION_BLANK;
  self->scratch = g_slist_append (self->scratch, buffer);
  return buffer;
}
