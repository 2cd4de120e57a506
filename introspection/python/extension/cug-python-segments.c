/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The segments of the PyTorch pools that from_torch() captures in. PyTorch finds these two functions
 * by name, and may call them without the GIL.
 *
 * Each segment is a buffer of ours, so a graph keeps just those that its nodes use, and no pool. */

#include "cug-python-private.h"

#include <gmodule.h>

/* A stale address whose low half was overwritten by a round number would point into a segment that
 * starts at a round address. This keeps PyTorch's alignment of 512 bytes. */
#define SEGMENT_OFFSET 0x1200

G_MODULE_EXPORT gpointer cug_python_allocate_segment (gsize size, int ordinal, gpointer stream);
G_MODULE_EXPORT void
cug_python_free_segment (gpointer segment, gsize size, int ordinal, gpointer stream);

G_LOCK_DEFINE_STATIC (segments);
static GHashTable *segments; /* from an address to its buffer */

gpointer
cug_python_allocate_segment (gsize size, int ordinal, gpointer stream)
{
  CugDevice *device = cug_device_get (ordinal, NULL);
  g_autoptr (CugMemoryResource) resource = NULL;
  CugBuffer *buffer;
  gpointer segment;

  if (device == NULL)
    return NULL;

  resource = g_object_new (CUG_TYPE_DEVICE_MEMORY_RESOURCE, "device", device, "pooled", FALSE,
                           "release-threshold", G_GINT64_CONSTANT (0), NULL);
  buffer = cug_memory_resource_allocate (resource, SEGMENT_OFFSET + size, NULL, NULL);
  if (buffer == NULL)
    return NULL;

  segment = GSIZE_TO_POINTER (cug_buffer_get_address (buffer) + SEGMENT_OFFSET);
  G_LOCK (segments);
  if (segments == NULL)
    segments = g_hash_table_new_full (NULL, NULL, NULL, g_object_unref);
  g_hash_table_insert (segments, segment, buffer);
  G_UNLOCK (segments);
  return segment;
}

void
cug_python_free_segment (gpointer segment, gsize size, int ordinal, gpointer stream)
{
  G_LOCK (segments);
  g_hash_table_remove (segments, segment);
  G_UNLOCK (segments);
}
