/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gst-cug-allocator.h"

#include "gst-cug-debug.h"

struct _GstCugAllocator
{
  GstAllocator parent_instance;

  CugMemoryResource *resource;
};

G_DEFINE_FINAL_TYPE (GstCugAllocator, gst_cug_allocator, GST_TYPE_ALLOCATOR)

static GQuark pinned_quark;

guint8 *
gst_cug_pinned_get_data (CugBuffer *pinned)
{
  return GSIZE_TO_POINTER (cug_buffer_get_address (pinned));
}

CugBuffer *
gst_cug_allocator_allocate_pinned (GstCugAllocator *self, gsize size, GError **error)
{
  g_autoptr (CugBuffer) pinned = cug_memory_resource_allocate (self->resource, size, NULL, error);

  if (pinned == NULL || !cug_buffer_synchronize (pinned, error))
    return NULL;

  return g_steal_pointer (&pinned);
}

static GstMemory *
gst_cug_allocator_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  gsize total = params->prefix + size + params->padding;
  g_autoptr (GError) error = NULL;
  CugBuffer *pinned;
  GstMemory *memory;
  guint8 *data;

  pinned = gst_cug_allocator_allocate_pinned (GST_CUG_ALLOCATOR (allocator), total + params->align,
                                              &error);
  if (pinned == NULL)
    {
      GST_WARNING_OBJECT (allocator, "Giving pageable memory instead: %s", error->message);
      return gst_allocator_alloc (NULL, size, params);
    }

  /* The alignment is a mask. */
  data = gst_cug_pinned_get_data (pinned);
  data += -GPOINTER_TO_SIZE (data) & params->align;
  if (params->flags & GST_MEMORY_FLAG_ZERO_PREFIXED)
    memset (data, 0, params->prefix);
  if (params->flags & GST_MEMORY_FLAG_ZERO_PADDED)
    memset (data + params->prefix + size, 0, params->padding);

  memory = gst_memory_new_wrapped (params->flags, data, total, params->prefix, size, pinned,
                                   g_object_unref);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (memory), pinned_quark, pinned, NULL);
  return memory;
}

static void
gst_cug_allocator_finalize (GObject *object)
{
  g_clear_object (&GST_CUG_ALLOCATOR (object)->resource);

  G_OBJECT_CLASS (gst_cug_allocator_parent_class)->finalize (object);
}

static void
gst_cug_allocator_class_init (GstCugAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_cug_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = gst_cug_allocator_alloc;

  pinned_quark = g_quark_from_static_string ("gst-cug-pinned");
}

static void
gst_cug_allocator_init (GstCugAllocator *self)
{
  GST_ALLOCATOR (self)->mem_type = GST_ALLOCATOR_SYSMEM;
}

GstAllocator *
gst_cug_allocator_new (CugDevice *device, GError **error)
{
  CugMemoryResource *resource = cug_pinned_memory_resource_new (device, error);
  GstCugAllocator *self;

  if (resource == NULL)
    return NULL;

  self = gst_object_ref_sink (g_object_new (GST_TYPE_CUG_ALLOCATOR, NULL));
  self->resource = resource;
  return GST_ALLOCATOR (self);
}

CugBuffer *
gst_cug_memory_get_pinned (GstMemory *memory, CugDevice *device)
{
  GstMemory *whole = memory->parent != NULL ? memory->parent : memory;
  CugBuffer *pinned = gst_mini_object_get_qdata (GST_MINI_OBJECT (whole), pinned_quark);

  return pinned != NULL && cug_buffer_get_device (pinned) == device ? pinned : NULL;
}
