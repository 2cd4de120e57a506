/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-pool-memory-resource-private.h"

#include "core/cug-releases-private.h"

/**
 * CugPoolMemoryResource:
 *
 * What [class@DeviceMemoryResource], [class@PinnedMemoryResource] and [class@UnifiedMemoryResource]
 * share. Use it to see how much memory they hold, and to give some back for another library.
 *
 * ```c
 * CugPoolMemoryResource *pool = CUG_POOL_MEMORY_RESOURCE (memory);
 *
 * cug_pool_memory_resource_trim (pool, 0, &error);
 * g_print ("%" G_GUINT64_FORMAT " bytes\n", cug_pool_memory_resource_get_reserved_bytes (pool));
 * ```
 *
 * Memory blocks that the device has finished with are kept for reuse, so most allocations make no
 * driver call. Resources with no `ipc`, `release-threshold` or location share one driver pool for
 * each device and kind; their limits and figures are still their own.
 *
 * See [Pools](memory.html#pools).
 *
 * Since: 1.0
 */
G_DEFINE_ABSTRACT_TYPE (CugPoolMemoryResource, cug_pool_memory_resource, CUG_TYPE_MEMORY_RESOURCE)

static gboolean
choose_place (CugPoolMemoryResource *self, GError **error)
{
  CugPoolOptions *options = &self->options;

  /* Of the host's pools, only those of a NUMA node can be exported. */
  if (options->kind == CUG_MEMORY_KIND_PINNED && options->ipc && options->numa_node < 0)
    options->numa_node = MAX (
        cug_context_get_attribute (self->device->context, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID), 0);

  if (options->numa_node < 0)
    {
      options->place = self->location == CUG_LOCATION_DEVICE ? CUG_PLACE_DEVICE
                       : self->location == CUG_LOCATION_HOST ? CUG_PLACE_HOST
                                                             : CUG_PLACE_ANYWHERE;
      return TRUE;
    }

  if (self->location == CUG_LOCATION_DEVICE)
    return cug_fail (error, INVALID_ARGUMENT,
                     "Memory cannot prefer both the device and a NUMA node: set only one of "
                     "preferred-location and numa-node");
  if (options->kind == CUG_MEMORY_KIND_PINNED && !options->pooled)
    return cug_fail (error, NOT_SUPPORTED,
                     "Only pooled pinned memory can be placed on a NUMA node, and this resource "
                     "has no pool: leave numa-node unset");

  options->place = CUG_PLACE_NUMA_NODE;
  return TRUE;
}

/* A NUMA node that does not exist should fail now, not at the first allocation. */
static gboolean
check_place (CugPool *pool, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  CUmemoryPool handle;

  if (pool->options.place != CUG_PLACE_NUMA_NODE || !pool->options.pooled)
    return TRUE;

  return cug_scope_enter (&scope, pool->lifetime.context, error) &&
         cug_context_check (pool->lifetime.context, cug_pool_get_handle (pool, &handle),
                            "make a pool on that NUMA node", error);
}

static gboolean
check_ipc_features (CugPoolMemoryResource *self, GError **error)
{
  gboolean is_pinned = self->options.kind == CUG_MEMORY_KIND_PINNED;
  CugFeature pools = is_pinned ? CUG_FEATURE_PINNED_POOLS : CUG_FEATURE_DEVICE_POOLS;

  return cug_device_require (self->device, CUG_FEATURE_IPC_MEMORY, error) &&
         cug_device_require (self->device, pools, error);
}

static gboolean
set_up_pool_resource (gpointer object, GError **error)
{
  CugPoolMemoryResource *self = object;
  CugPoolOptions *options = &self->options;

  options->kind = ((const CugPoolMemoryResourceClass *) G_OBJECT_GET_CLASS (self))->kind;
  if (cug_device_resolve (&self->device, error) == NULL || self->heap != NULL)
    return self->heap != NULL;

  if (options->kind == CUG_MEMORY_KIND_UNIFIED &&
      !cug_device_require (self->device, CUG_FEATURE_UNIFIED_MEMORY, error))
    return FALSE;
  if (options->ipc && (options->kind == CUG_MEMORY_KIND_UNIFIED || !options->pooled))
    return cug_fail (error, INVALID_ARGUMENT,
                     "Only pooled device and pinned memory can be shared with another process: use "
                     "such a resource, or leave ipc unset");

  options->pooled = options->pooled && cug_device_has_pools (self->device, options->kind);
  if (options->ipc && !check_ipc_features (self, error))
    return FALSE;
  if (!choose_place (self, error))
    return FALSE;

  self->heap =
      cug_lifetime_ref (cug_heap_new (cug_pool_get (self->device, options), self->max_size));
  return check_place (cug_heap_get_pool (self->heap), error);
}

static void
close_pool_resource (CugMemoryResource *resource)
{
  cug_lifetime_close (CUG_POOL_MEMORY_RESOURCE (resource)->heap);
}

CugHold *
cug_pool_memory_resource_hold (CugPoolMemoryResource *self, GError **error)
{
  if (!cug_thread_check (error) || !cug_memory_resource_check_open (self, error))
    return NULL;

  if (!cug_lifetime_try_hold (self->heap))
    return cug_fail_null (error, CLOSED, CUG_RESOURCE_CLOSED_MESSAGE);

  return (CugHold *) self->heap;
}

static CugBuffer *
pool_resource_allocate (CugMemoryResource *resource,
                        guint64 size,
                        CugStream *stream,
                        GError **error)
{
  CugPoolMemoryResource *self = (CugPoolMemoryResource *) resource;
  g_autoptr (CugHold) hold = cug_pool_memory_resource_hold (self, error);

  if (hold == NULL)
    return NULL;
  if (cug_heap_get_pool (self->heap)->imported)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "Only the process that made a pool can allocate from it: import its "
                          "buffers with Buffer.new_from_ipc()");

  return cug_heap_allocate (self->heap, self->device, size, error);
}

static void
cug_pool_memory_resource_finalize (GObject *object)
{
  CugPoolMemoryResource *self = CUG_POOL_MEMORY_RESOURCE (object);

  cug_lifetime_disown (self->heap);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_pool_memory_resource_parent_class)->finalize (object);
}

static void
cug_pool_memory_resource_class_init (CugPoolMemoryResourceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_pool_memory_resource_finalize;
  cug_memory_resource_class_set_device_memory (CUG_MEMORY_RESOURCE_CLASS (klass));
  CUG_MEMORY_RESOURCE_CLASS (klass)->allocate = pool_resource_allocate;

  /**
   * CugPoolMemoryResource:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugPoolMemoryResource, device));

  /**
   * CugPoolMemoryResource:pooled:
   *
   * Whether the memory comes from a driver pool. It becomes %FALSE if the device has no such pool.
   *
   * Since: 1.0
   */
  cug_class_add_field (klass, g_param_spec_boolean ("pooled", NULL, NULL, TRUE, CUG_FIELD_FLAGS),
                       G_STRUCT_OFFSET (CugPoolMemoryResource, options.pooled));

  /**
   * CugPoolMemoryResource:max-size:
   *
   * The most bytes that its buffers may have together, or 0 for no limit.
   *
   * Since: 1.0
   */
  cug_class_add_field (
      klass, g_param_spec_uint64 ("max-size", NULL, NULL, 0, G_MAXUINT64, 0, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugPoolMemoryResource, max_size));

  /**
   * CugPoolMemoryResource:release-threshold:
   *
   * How many bytes the pool may keep when they are not in use, or -1 to keep all until it is
   * trimmed.
   *
   * Since: 1.0
   */
  cug_class_add_field (
      klass,
      g_param_spec_int64 ("release-threshold", NULL, NULL, -1, G_MAXINT64, -1, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugPoolMemoryResource, options.release_threshold));

  /**
   * CugPoolMemoryResource:ipc:
   *
   * Whether the pool and its buffers can be exported to another process.
   *
   * Since: 1.0
   */
  cug_class_add_field (klass, g_param_spec_boolean ("ipc", NULL, NULL, FALSE, CUG_FIELD_FLAGS),
                       G_STRUCT_OFFSET (CugPoolMemoryResource, options.ipc));

  /**
   * CugPoolMemoryResource:current-bytes:
   *
   * The size of its buffers that are not yet released. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "current-bytes", G_TYPE_UINT64,
                        G_CALLBACK (cug_pool_memory_resource_get_current_bytes));

  /**
   * CugPoolMemoryResource:peak-bytes:
   *
   * The most that `current-bytes` has been. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "peak-bytes", G_TYPE_UINT64,
                        G_CALLBACK (cug_pool_memory_resource_get_peak_bytes));

  /**
   * CugPoolMemoryResource:reserved-bytes:
   *
   * What its pool has taken from the system. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "reserved-bytes", G_TYPE_UINT64,
                        G_CALLBACK (cug_pool_memory_resource_get_reserved_bytes));
}

static void
cug_pool_memory_resource_init (CugPoolMemoryResource *self)
{
  static const CugBuiltinResource builtin = {
    .set_up = set_up_pool_resource,
    .close = close_pool_resource,
    .direct = TRUE,
  };

  self->options.numa_node = -1;
  cug_memory_resource_set_builtin (CUG_MEMORY_RESOURCE (self), &builtin);
}

/**
 * cug_pool_memory_resource_get_device:
 * @self: a resource
 *
 * Gets the device that the memory is for.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_pool_memory_resource_get_device (CugPoolMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), NULL);

  cug_memory_resource_check_open (self, NULL);
  return self->device;
}

/**
 * cug_pool_memory_resource_get_pooled:
 * @self: a resource
 *
 * Checks whether the memory comes from a driver pool.
 *
 * Returns: %FALSE if that was not wanted, or the device has no such pool
 *
 * Since: 1.0
 */
gboolean
cug_pool_memory_resource_get_pooled (CugPoolMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), FALSE);

  cug_memory_resource_check_open (self, NULL);
  return self->options.pooled;
}

typedef struct
{
  guint64 current;
  guint64 peak;
  guint64 reserved;
} Figures;

static Figures
get_pool_figures (CugPoolMemoryResource *self, gboolean ask_driver)
{
  g_autoptr (CugHold) hold = cug_pool_memory_resource_hold (self, NULL);
  Figures figures = { 0 };
  guint64 cached;

  if (hold == NULL)
    return figures;

  cug_heap_get_figures (self->heap, &figures.current, &figures.peak, &cached);
  figures.reserved = self->options.pooled && ask_driver
                         ? cug_pool_get_reserved_bytes (cug_heap_get_pool (self->heap))
                         : figures.current + cached;
  return figures;
}

/**
 * cug_pool_memory_resource_get_current_bytes:
 * @self: a resource
 *
 * Adds up its buffers that are not yet released. [method@Device.collect] brings this up to date.
 *
 * Returns: the size in bytes; 0 if the resource is closed
 *
 * Since: 1.0
 */
guint64
cug_pool_memory_resource_get_current_bytes (CugPoolMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), 0);

  return get_pool_figures (self, FALSE).current;
}

/**
 * cug_pool_memory_resource_get_peak_bytes:
 * @self: a resource
 *
 * Gets the most that its buffers have had together.
 *
 * Returns: the size in bytes; 0 if the resource is closed
 *
 * Since: 1.0
 */
guint64
cug_pool_memory_resource_get_peak_bytes (CugPoolMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), 0);

  return get_pool_figures (self, FALSE).peak;
}

/**
 * cug_pool_memory_resource_get_reserved_bytes:
 * @self: a resource
 *
 * Gets what its pool, which other resources may share, has taken from the system.
 *
 * Returns: the size in bytes; 0 if the resource is closed
 *
 * Since: 1.0
 */
guint64
cug_pool_memory_resource_get_reserved_bytes (CugPoolMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), 0);

  return get_pool_figures (self, TRUE).reserved;
}

/**
 * cug_pool_memory_resource_reset_peak:
 * @self: a resource
 *
 * Starts the peak again from the current figure.
 *
 * Since: 1.0
 */
void
cug_pool_memory_resource_reset_peak (CugPoolMemoryResource *self)
{
  g_autoptr (CugHold) hold = NULL;

  g_return_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self));

  hold = cug_pool_memory_resource_hold (self, NULL);
  if (hold != NULL)
    cug_heap_reset_peak (self->heap);
}

/**
 * cug_pool_memory_resource_trim:
 * @self: a resource
 * @keep: how many bytes the pool may keep
 * @error: return location for an error
 *
 * Gives unused memory back to the system, without waiting. Unpooled memory goes when the device is
 * next idle.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_pool_memory_resource_trim (CugPoolMemoryResource *self, guint64 keep, GError **error)
{
  g_autoptr (CugHold) hold = NULL;

  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), FALSE);

  hold = cug_pool_memory_resource_hold (self, error);
  if (hold == NULL)
    return FALSE;

  cug_releases_run ();
  cug_heap_empty_cache (self->heap);
  cug_releases_run_if_idle (hold->context);
  return cug_pool_trim (cug_heap_get_pool (self->heap), keep, error);
}

/**
 * cug_pool_memory_resource_set_peer_access:
 * @self: a resource
 * @peer: another device of the same kind
 * @allowed: whether its kernels may use the memory
 * @error: return location for an error
 *
 * Lets another device's kernels use this memory, or stops new work from doing so. It applies to
 * all resources that share the pool.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_pool_memory_resource_set_peer_access (CugPoolMemoryResource *self,
                                          CugDevice *peer,
                                          gboolean allowed,
                                          GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  CugPool *pool;

  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), FALSE);
  g_return_val_if_fail (CUG_IS_DEVICE (peer), FALSE);

  hold = cug_pool_memory_resource_hold (self, error);
  if (hold == NULL || cug_device_resolve (&peer, error) == NULL)
    return FALSE;
  if (peer->context->backend != hold->context->backend ||
      peer->context->device == hold->context->device)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The peer must be another device of the same kind as the resource's own");

  pool = cug_heap_get_pool (self->heap);
  if (cug_pool_get_reach (pool) == NULL)
    {
      if (allowed)
        return TRUE;
      return cug_fail (
          error, NOT_SUPPORTED,
          "Every device can reach this kind of memory, so access to it cannot be withdrawn");
    }

  if (allowed && self->options.kind == CUG_MEMORY_KIND_DEVICE &&
      !cug_device_can_access_peer (peer, self->device))
    return cug_fail (error, NOT_SUPPORTED,
                     "Device %d has no path to the memory of device %d: copy the data instead",
                     peer->context->device, hold->context->device);

  return cug_pool_set_peer_access (pool, peer->context, allowed, error);
}

/**
 * cug_pool_memory_resource_has_peer_access:
 * @self: a resource
 * @peer: a device
 *
 * Checks whether a device's kernels may use this memory.
 *
 * Returns: whether they may
 *
 * Since: 1.0
 */
gboolean
cug_pool_memory_resource_has_peer_access (CugPoolMemoryResource *self, CugDevice *peer)
{
  g_autoptr (CugHold) hold = NULL;
  const guint *reach;

  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), FALSE);
  g_return_val_if_fail (CUG_IS_DEVICE (peer), FALSE);

  hold = cug_pool_memory_resource_hold (self, NULL);
  if (hold == NULL || peer->context == NULL || peer->context->backend != hold->context->backend)
    return FALSE;

  reach = cug_pool_get_reach (cug_heap_get_pool (self->heap));
  return reach == NULL || (g_atomic_int_get (reach) >> peer->context->device & 1);
}
