/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-temporary-private.h"

#include "core/cug-device-private.h"
#include "memory/cug-buffer-private.h"

/* No graph has temporaries whose addresses are this far apart, so they can start over. */
#define ADDRESS_SPACE (G_GUINT64_CONSTANT (1) << 61)

CugBuffer *
cug_buffer_new_temporary (CugDevice *device, guint64 size, GError **error)
{
  static const CugAllocationClass temporary_class = CUG_ALLOCATION_CLASS ();
  static guint64 n_taken;
  CugAllocation *self;
  guint64 offset;

  if (size > device->total_memory)
    return cug_fail_null (
        error, OUT_OF_MEMORY,
        "A temporary of %" G_GUINT64_FORMAT " bytes is larger than the device's memory", size);

  /* A gap follows each, so that the address of its end is no other's. */
  offset = __atomic_fetch_add (
      &n_taken, (size / CUG_TEMPORARY_ALIGNMENT + 2) * CUG_TEMPORARY_ALIGNMENT, __ATOMIC_RELAXED);
  self =
      cug_allocation_new (&temporary_class, sizeof *self, device->context, CUG_MEMORY_KIND_DEVICE,
                          CUG_FIRST_TEMPORARY_ADDRESS + offset % ADDRESS_SPACE, size);
  self->lifetime.weight = 0;
  self->temporary = TRUE;
  self->dormant = TRUE;
  return cug_buffer_new (device, self);
}
