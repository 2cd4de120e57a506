/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-temporary-memory-resource.h"

#include "core/cug-stream-private.h"
#include "memory/cug-heap-private.h"
#include "memory/cug-memory-resource-private.h"
#include "memory/cug-temporary-private.h"

/**
 * CugTemporaryMemoryResource:
 *
 * Allocates the intermediate results of code that may be captured.
 *
 * On a builder it gives a temporary, as [method@Graph.add_temporary] does: each executable finds it a
 * place in its [class@Workspace], which it shares with the temporaries that are not needed at the same
 * time. On any other stream it gives ordinary device memory, so the same code also runs eagerly.
 *
 * ```c
 * g_autoptr (CugMemoryResource) temporaries = cug_temporary_memory_resource_new (device, &error);
 * g_autoptr (CugBuffer) hidden = cug_memory_resource_allocate (temporaries, 16, stream, &error);
 *
 * cug_buffer_copy_to (x, hidden, stream, &error);
 * cug_kernel_launch (saxpy, stream, config, CUG_ARGS (2.5, hidden, y), &error);
 * ```
 *
 * See [Temporaries](ports.html#temporaries).
 *
 * Since: 1.1
 */
struct _CugTemporaryMemoryResource
{
  CugMemoryResource parent_instance;
  CugDevice *device;
};

G_DEFINE_FINAL_TYPE (CugTemporaryMemoryResource,
                     cug_temporary_memory_resource,
                     CUG_TYPE_MEMORY_RESOURCE)

static gboolean
set_up_temporaries (gpointer object, GError **error)
{
  return cug_device_resolve (&CUG_TEMPORARY_MEMORY_RESOURCE (object)->device, error) != NULL;
}

static CugBuffer *
allocate_temporary (CugMemoryResource *resource, guint64 size, CugStream *stream, GError **error)
{
  CugTemporaryMemoryResource *self = CUG_TEMPORARY_MEMORY_RESOURCE (resource);
  g_autoptr (CugRecorder) recorder = NULL;

  if (!cug_memory_resource_check_open (self, error))
    return NULL;
  if (!cug_stream_find_recorder (stream, self->device, &recorder, error))
    return NULL;

  return recorder != NULL
             ? cug_buffer_new_temporary (self->device, size, error)
             : cug_device_allocate_scratch (self->device, CUG_MEMORY_KIND_DEVICE, size, error);
}

static void
cug_temporary_memory_resource_finalize (GObject *object)
{
  g_clear_object (&CUG_TEMPORARY_MEMORY_RESOURCE (object)->device);

  G_OBJECT_CLASS (cug_temporary_memory_resource_parent_class)->finalize (object);
}

static void
cug_temporary_memory_resource_class_init (CugTemporaryMemoryResourceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_temporary_memory_resource_finalize;
  cug_memory_resource_class_set_device_memory (CUG_MEMORY_RESOURCE_CLASS (klass));
  CUG_MEMORY_RESOURCE_CLASS (klass)->allocate = allocate_temporary;

  /**
   * CugTemporaryMemoryResource:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.1
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugTemporaryMemoryResource, device));
}

static void
cug_temporary_memory_resource_init (CugTemporaryMemoryResource *self)
{
  static const CugBuiltinResource builtin = { .set_up = set_up_temporaries, .direct = TRUE };

  cug_memory_resource_set_builtin (CUG_MEMORY_RESOURCE (self), &builtin);
}

/**
 * cug_temporary_memory_resource_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes a resource for temporaries.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.1
 */
CugMemoryResource *
cug_temporary_memory_resource_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_TEMPORARY_MEMORY_RESOURCE, NULL, error, "device", device, NULL);
}

/**
 * cug_temporary_memory_resource_get_device:
 * @self: a resource
 *
 * Gets the device that the memory is for.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.1
 */
CugDevice *
cug_temporary_memory_resource_get_device (CugTemporaryMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_TEMPORARY_MEMORY_RESOURCE (self), NULL);

  cug_memory_resource_check_open (self, NULL);
  return self->device;
}
