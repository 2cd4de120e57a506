/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-graph-memory-resource.h"

#include "core/cug-stream-private.h"
#include "graph/capture/cug-recording-private.h"
#include "memory/cug-heap-private.h"
#include "memory/cug-memory-resource-private.h"

/**
 * CugGraphMemoryResource:
 *
 * Allocates device memory that a graph takes only while it runs.
 *
 * On a builder, allocating records an [class@AllocNode], and closing the buffer before the capture
 * ends records a [class@FreeNode]. The limits of [method@Graph.add_alloc] apply. On any other
 * stream it gives ordinary device memory.
 *
 * See [Allocation nodes](graphs.html#allocation-nodes).
 *
 * Since: 1.0
 */
struct _CugGraphMemoryResource
{
  CugMemoryResource parent_instance;
  CugDevice *device;
};

G_DEFINE_FINAL_TYPE (CugGraphMemoryResource, cug_graph_memory_resource, CUG_TYPE_MEMORY_RESOURCE)

static gboolean
set_up_graph_memory (gpointer object, GError **error)
{
  CugGraphMemoryResource *self = object;

  return cug_device_resolve (&self->device, error) != NULL &&
         cug_device_require (self->device, CUG_FEATURE_DEVICE_POOLS, error);
}

static CugBuffer *
allocate_graph_memory (CugMemoryResource *resource, guint64 size, CugStream *stream, GError **error)
{
  CugGraphMemoryResource *self = CUG_GRAPH_MEMORY_RESOURCE (resource);
  g_autoptr (CugRecorder) recorder = NULL;

  if (!cug_memory_resource_check_open (self, error))
    return NULL;
  if (!cug_stream_find_recorder (stream, self->device, &recorder, error))
    return NULL;
  if (recorder == NULL)
    return cug_device_allocate_scratch (self->device, CUG_MEMORY_KIND_DEVICE, size, error);

  return cug_capture_allocate ((CugCapture *) recorder, stream->timeline, size, error);
}

static void
cug_graph_memory_resource_finalize (GObject *object)
{
  g_clear_object (&CUG_GRAPH_MEMORY_RESOURCE (object)->device);

  G_OBJECT_CLASS (cug_graph_memory_resource_parent_class)->finalize (object);
}

static void
cug_graph_memory_resource_class_init (CugGraphMemoryResourceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_graph_memory_resource_finalize;
  cug_memory_resource_class_set_device_memory (CUG_MEMORY_RESOURCE_CLASS (klass));
  CUG_MEMORY_RESOURCE_CLASS (klass)->allocate = allocate_graph_memory;

  /**
   * CugGraphMemoryResource:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugGraphMemoryResource, device));

  /**
   * CugGraphMemoryResource:reserved-bytes:
   *
   * What the driver keeps for all graphs on the device. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "reserved-bytes", G_TYPE_UINT64,
                        G_CALLBACK (cug_graph_memory_resource_get_reserved_bytes));
}

static void
cug_graph_memory_resource_init (CugGraphMemoryResource *self)
{
  static const CugBuiltinResource builtin = { .set_up = set_up_graph_memory, .direct = TRUE };

  cug_memory_resource_set_builtin (CUG_MEMORY_RESOURCE (self), &builtin);
}

/**
 * cug_graph_memory_resource_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes a resource for allocation nodes.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_graph_memory_resource_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_GRAPH_MEMORY_RESOURCE, NULL, error, "device", device, NULL);
}

/**
 * cug_graph_memory_resource_get_device:
 * @self: a resource
 *
 * Gets the device that the memory is for.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_graph_memory_resource_get_device (CugGraphMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_GRAPH_MEMORY_RESOURCE (self), NULL);

  cug_memory_resource_check_open (self, NULL);
  return self->device;
}

/**
 * cug_graph_memory_resource_get_reserved_bytes:
 * @self: a resource
 *
 * Gets what the driver keeps for the allocation nodes of all graphs on the device.
 *
 * Returns: the size in bytes; 0 if the resource is closed
 *
 * Since: 1.0
 */
guint64
cug_graph_memory_resource_get_reserved_bytes (CugGraphMemoryResource *self)
{
  g_auto (CugScope) scope = { 0 };
  cuuint64_t reserved = 0;

  g_return_val_if_fail (CUG_IS_GRAPH_MEMORY_RESOURCE (self), 0);

  if (cug_memory_resource_check_open (self, NULL) &&
      cug_scope_enter (&scope, self->device->context, NULL))
    scope.driver->DeviceGetGraphMemAttribute (self->device->context->device,
                                              CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &reserved);

  return reserved;
}

/**
 * cug_graph_memory_resource_trim:
 * @self: a resource
 * @error: return location for an error
 *
 * Gives back to the system what no running graph on the device needs.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_graph_memory_resource_trim (CugGraphMemoryResource *self, GError **error)
{
  g_auto (CugScope) scope = { 0 };

  g_return_val_if_fail (CUG_IS_GRAPH_MEMORY_RESOURCE (self), FALSE);

  return cug_memory_resource_check_open (self, error) &&
         cug_scope_enter (&scope, self->device->context, error) &&
         cug_context_check (self->device->context,
                            scope.driver->StreamSynchronize (self->device->context->service),
                            "trim the graphs' memory", error) &&
         cug_context_check (self->device->context,
                            scope.driver->DeviceGraphMemTrim (self->device->context->device),
                            "trim the graphs' memory", error);
}
