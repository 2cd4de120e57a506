/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cug-enums.h"
#include "memory/cug-pool-memory-resource-private.h"

#define DEFAULT_RESOURCE_KEY g_quark_from_static_string ("cug-default-resource")

/* The three pool resources, which differ only in where their memory is. */

#define DEFINE_KIND(Name, name)                                                                    \
  struct _##Name                                                                                   \
  {                                                                                                \
    CugPoolMemoryResource parent_instance;                                                         \
  };                                                                                               \
  struct _##Name##Class                                                                            \
  {                                                                                                \
    CugPoolMemoryResourceClass parent_class;                                                       \
  };                                                                                               \
  G_DEFINE_FINAL_TYPE (Name, name, CUG_TYPE_POOL_MEMORY_RESOURCE)                                  \
  static void name##_init (Name *self) {}

/**
 * CugDeviceMemoryResource:
 *
 * Allocates a device's own memory, which is the fastest for its kernels.
 *
 * [method@Device.get_memory_resource] gives the default one. Make another to have figures of its
 * own, or to set the properties of [class@PoolMemoryResource], such as a limit.
 *
 * ```c
 * g_autoptr (CugMemoryResource) bounded =
 *     g_initable_new (CUG_TYPE_DEVICE_MEMORY_RESOURCE, NULL, &error,
 *                     "device", device, "max-size", (guint64) 1 << 30, NULL);
 * g_autoptr (CugBuffer) buffer = cug_memory_resource_allocate (bounded, 4096, NULL, &error);
 * ```
 *
 * See [Resources](memory.html#resources).
 *
 * Since: 1.0
 */
DEFINE_KIND (CugDeviceMemoryResource, cug_device_memory_resource)

/**
 * CugPinnedMemoryResource:
 *
 * Allocates host memory that the device can copy at full speed, and that kernels can reach. Use it
 * for data that crosses to or from the host again and again: [method@Buffer.map] gives the memory
 * itself, and a copy does not hold up the caller.
 *
 * ```c
 * g_autoptr (CugMemoryResource) pinned = cug_pinned_memory_resource_new (device, &error);
 * g_autoptr (CugBuffer) result = cug_memory_resource_allocate (pinned, 16, NULL, &error);
 * g_autoptr (GBytes) mapping = cug_buffer_map (result, &error);
 * const float *numbers = g_bytes_get_data (mapping, NULL);
 *
 * cug_buffer_copy_to (y, result, stream, &error);
 * cug_stream_synchronize (stream, &error);
 * g_print ("%g\n", (double) numbers[0]);
 * ```
 *
 * See [Resources](memory.html#resources).
 *
 * Since: 1.0
 */
DEFINE_KIND (CugPinnedMemoryResource, cug_pinned_memory_resource)

/**
 * CugUnifiedMemoryResource:
 *
 * Allocates unified (managed) memory, which moves between the host and the devices as they use it.
 * Use it when both sides touch a few parts of something large.
 *
 * ```c
 * g_autoptr (CugMemoryResource) unified = cug_unified_memory_resource_new (device, &error);
 * g_autoptr (CugBuffer) table = cug_memory_resource_allocate (unified, 4096, NULL, &error);
 * g_autoptr (GBytes) mapping = cug_buffer_map (table, &error);
 * const int *numbers = g_bytes_get_data (mapping, NULL);
 *
 * cug_buffer_fill (table, 7, sizeof (int), stream, &error);
 * cug_stream_synchronize (stream, &error);
 * g_print ("%d\n", numbers[100]);
 * ```
 *
 * [method@Buffer.prefetch] and [method@Buffer.advise] move it ahead of its use.
 *
 * See [Resources](memory.html#resources).
 *
 * Since: 1.0
 */
DEFINE_KIND (CugUnifiedMemoryResource, cug_unified_memory_resource)

static gboolean
answer_host_accessible (CugMemoryResource *self)
{
  return TRUE;
}

static int
get_no_device_id (CugMemoryResource *self)
{
  return -1;
}

static void
add_numa_node (gpointer klass)
{
  cug_class_add_field (
      klass, g_param_spec_int ("numa-node", NULL, NULL, -1, G_MAXINT, -1, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugPoolMemoryResource, options.numa_node));
}

static void
cug_device_memory_resource_class_init (CugDeviceMemoryResourceClass *klass)
{
  klass->parent_class.kind = CUG_MEMORY_KIND_DEVICE;
}

static void
cug_pinned_memory_resource_class_init (CugPinnedMemoryResourceClass *klass)
{
  klass->parent_class.kind = CUG_MEMORY_KIND_PINNED;
  CUG_MEMORY_RESOURCE_CLASS (klass)->is_host_accessible = answer_host_accessible;
  CUG_MEMORY_RESOURCE_CLASS (klass)->get_device_id = get_no_device_id;

  /**
   * CugPinnedMemoryResource:numa-node:
   *
   * The host's NUMA node that the memory is on, or -1 for any.
   *
   * Since: 1.0
   */
  add_numa_node (klass);
}

static void
cug_unified_memory_resource_class_init (CugUnifiedMemoryResourceClass *klass)
{
  klass->parent_class.kind = CUG_MEMORY_KIND_UNIFIED;
  CUG_MEMORY_RESOURCE_CLASS (klass)->is_host_accessible = answer_host_accessible;

  /**
   * CugUnifiedMemoryResource:numa-node:
   *
   * The host's NUMA node that the memory prefers, or -1 for none.
   *
   * Since: 1.0
   */
  add_numa_node (klass);

  /**
   * CugUnifiedMemoryResource:preferred-location:
   *
   * Where the memory prefers to be.
   *
   * Since: 1.0
   */
  cug_class_add_field (klass,
                       g_param_spec_enum ("preferred-location", NULL, NULL, CUG_TYPE_LOCATION,
                                          CUG_LOCATION_ANY, CUG_FIELD_FLAGS),
                       G_STRUCT_OFFSET (CugPoolMemoryResource, location));
}

static CugMemoryResource *
new_resource (GType type, CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (type, NULL, error, "device", device, NULL);
}

/**
 * cug_device_memory_resource_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes a resource for device memory, pooled if the device can. For other settings, construct one
 * with properties.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_device_memory_resource_new (CugDevice *device, GError **error)
{
  return new_resource (CUG_TYPE_DEVICE_MEMORY_RESOURCE, device, error);
}

/**
 * cug_pinned_memory_resource_new:
 * @device: the device that will use the memory
 * @error: return location for an error
 *
 * Makes a resource for pinned memory, pooled if the device can.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_pinned_memory_resource_new (CugDevice *device, GError **error)
{
  return new_resource (CUG_TYPE_PINNED_MEMORY_RESOURCE, device, error);
}

/**
 * cug_unified_memory_resource_new:
 * @device: the device that will use the memory
 * @error: return location for an error
 *
 * Makes a resource for unified memory, pooled if the device can.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_unified_memory_resource_new (CugDevice *device, GError **error)
{
  return new_resource (CUG_TYPE_UNIFIED_MEMORY_RESOURCE, device, error);
}

static void
free_weak_ref (gpointer data)
{
  g_weak_ref_clear (data);
  g_free (data);
}

/**
 * cug_device_get_memory_resource:
 * @self: a device
 *
 * Gets the device's default [class@DeviceMemoryResource]. It is the same object for as long as
 * anyone keeps it open.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_device_get_memory_resource (CugDevice *self)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  CugMemoryResource *fresh;
  GWeakRef *cache;

  g_return_val_if_fail (CUG_IS_DEVICE (self), NULL);

  cache = g_object_get_qdata (G_OBJECT (self), DEFAULT_RESOURCE_KEY);
  if (cache == NULL)
    {
      cache = g_new0 (GWeakRef, 1);
      if (!g_object_replace_qdata (G_OBJECT (self), DEFAULT_RESOURCE_KEY, NULL, cache,
                                   free_weak_ref, NULL))
        {
          g_free (cache);
          cache = g_object_get_qdata (G_OBJECT (self), DEFAULT_RESOURCE_KEY);
        }
    }

  resource = g_weak_ref_get (cache);
  if (resource != NULL && cug_memory_resource_check_open (resource, NULL))
    return g_steal_pointer (&resource);

  fresh = g_object_new (CUG_TYPE_DEVICE_MEMORY_RESOURCE, "device", self, NULL);
  g_weak_ref_set (cache, fresh);
  return fresh;
}
