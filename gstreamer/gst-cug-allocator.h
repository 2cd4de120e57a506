/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>
#include <gst/gst.h>

/* Gives system memory that is pinned, so that other elements treat it as any other, and the device
 * reaches it directly. */
#define GST_TYPE_CUG_ALLOCATOR (gst_cug_allocator_get_type ())
G_DECLARE_FINAL_TYPE (GstCugAllocator, gst_cug_allocator, GST, CUG_ALLOCATOR, GstAllocator)

GstAllocator *gst_cug_allocator_new (CugDevice *device, GError **error);

/* The buffer that @memory lies in, or NULL if no such allocator of @device made it. */
CugBuffer *gst_cug_memory_get_pinned (GstMemory *memory, CugDevice *device);

/* Where the host finds a pinned buffer, for as long as that lives. */
guint8 *gst_cug_pinned_get_data (CugBuffer *pinned);

/* Pinned memory that the host may use at once. */
CugBuffer *gst_cug_allocator_allocate_pinned (GstCugAllocator *self, gsize size, GError **error);
