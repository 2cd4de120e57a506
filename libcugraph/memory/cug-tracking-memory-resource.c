/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-tracking-memory-resource.h"

#include "cug-macros-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-memory-resource-private.h"

/**
 * CugTrackingMemoryResource:
 *
 * Counts and limits what is allocated through it from another [class@MemoryResource]. Use one to
 * find a leak, or to give a part of a program a budget.
 *
 * ```c
 * g_autoptr (CugMemoryResource) counted = cug_tracking_memory_resource_new (memory, &error);
 * CugTrackingMemoryResource *tracker = CUG_TRACKING_MEMORY_RESOURCE (counted);
 * g_autoptr (CugBuffer) buffer = NULL;
 *
 * cug_tracking_memory_resource_set_limit (tracker, 1 << 20);
 * buffer = cug_memory_resource_allocate (counted, 4096, NULL, &error);
 * g_print ("%u buffers\n", cug_tracking_memory_resource_get_allocation_count (tracker));
 * ```
 *
 * A buffer counts until it is released, which is after its last use. Call [method@Device.collect]
 * before reading the figures in a test.
 *
 * See [Resources](memory.html#resources).
 *
 * Since: 1.0
 */
struct _CugTrackingMemoryResource
{
  CugMemoryResource parent_instance;

  CugMemoryResource *upstream;
  guint64 limit; /* atomic */

  GMutex lock;
  GHashTable *blocks; /* a set */
  guint64 current;
  guint64 peak;
};

G_DEFINE_FINAL_TYPE (CugTrackingMemoryResource,
                     cug_tracking_memory_resource,
                     CUG_TYPE_MEMORY_RESOURCE)

static gboolean
set_up_tracker (gpointer object, GError **error)
{
  CugTrackingMemoryResource *self = object;

  if (self->upstream == NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A tracking resource needs an upstream resource: pass the one to count to "
                     "TrackingMemoryResource.new()");

  return cug_memory_resource_check_open (self->upstream, error);
}

static gboolean
tracker_reserve (CugTrackingMemoryResource *self, guint64 size, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  guint64 limit = cug_tracking_memory_resource_get_limit (self);

  if (limit != 0 && self->current + size > limit)
    return cug_fail (error, OUT_OF_MEMORY,
                     "%" G_GUINT64_FORMAT " more bytes would exceed the limit of %" G_GUINT64_FORMAT
                     ", of which %" G_GUINT64_FORMAT
                     " are in use: close buffers that are no longer needed, or raise the limit",
                     size, limit, self->current);

  self->current += size;
  return TRUE;
}

static CugBuffer *
tracker_allocate (CugMemoryResource *resource, guint64 size, CugStream *stream, GError **error)
{
  CugTrackingMemoryResource *self = CUG_TRACKING_MEMORY_RESOURCE (resource);
  g_autoptr (GMutexLocker) locker = NULL;
  CugBuffer *block;

  if (!cug_memory_resource_check_open (self, error) || !tracker_reserve (self, size, error))
    return NULL;

  block = cug_memory_resource_allocate (self->upstream, size, stream, error);
  locker = g_mutex_locker_new (&self->lock);
  if (block == NULL)
    self->current -= size;
  else
    g_hash_table_add (self->blocks, g_object_ref (block));
  self->peak = MAX (self->peak, self->current);

  return block;
}

static gboolean
tracker_deallocate (CugMemoryResource *resource,
                    CugBuffer *block,
                    CugStream *stream,
                    GError **error)
{
  CugTrackingMemoryResource *self = CUG_TRACKING_MEMORY_RESOURCE (resource);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!g_hash_table_remove (self->blocks, block))
    return cug_fail (error, INVALID_ARGUMENT, CUG_OTHER_RESOURCE_MESSAGE);

  /* The block goes upstream with its last reference. */
  self->current -= cug_buffer_get_size (block);
  return TRUE;
}

static int
tracker_get_device_id (CugMemoryResource *resource)
{
  CugMemoryResource *upstream = CUG_TRACKING_MEMORY_RESOURCE (resource)->upstream;

  return upstream != NULL ? cug_memory_resource_get_device_id (upstream) : -1;
}

static gboolean
tracker_is_device_accessible (CugMemoryResource *resource)
{
  CugMemoryResource *upstream = CUG_TRACKING_MEMORY_RESOURCE (resource)->upstream;

  return upstream != NULL && cug_memory_resource_is_device_accessible (upstream);
}

static gboolean
tracker_is_host_accessible (CugMemoryResource *resource)
{
  CugMemoryResource *upstream = CUG_TRACKING_MEMORY_RESOURCE (resource)->upstream;

  return upstream != NULL && cug_memory_resource_is_host_accessible (upstream);
}

static void
cug_tracking_memory_resource_finalize (GObject *object)
{
  CugTrackingMemoryResource *self = CUG_TRACKING_MEMORY_RESOURCE (object);

  g_hash_table_unref (self->blocks);
  g_clear_object (&self->upstream);
  g_mutex_clear (&self->lock);

  G_OBJECT_CLASS (cug_tracking_memory_resource_parent_class)->finalize (object);
}

static void
cug_tracking_memory_resource_class_init (CugTrackingMemoryResourceClass *klass)
{
  CugMemoryResourceClass *resource_class = CUG_MEMORY_RESOURCE_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = cug_tracking_memory_resource_finalize;
  resource_class->allocate = tracker_allocate;
  resource_class->deallocate = tracker_deallocate;
  resource_class->get_device_id = tracker_get_device_id;
  resource_class->is_device_accessible = tracker_is_device_accessible;
  resource_class->is_host_accessible = tracker_is_host_accessible;

  /**
   * CugTrackingMemoryResource:upstream:
   *
   * The resource that the memory comes from.
   *
   * Since: 1.0
   */
  cug_class_add_field (
      klass,
      g_param_spec_object ("upstream", NULL, NULL, CUG_TYPE_MEMORY_RESOURCE, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugTrackingMemoryResource, upstream));

  /**
   * CugTrackingMemoryResource:limit:
   *
   * The most bytes that its buffers may have together, or 0 for no limit. It can be written from
   * 1.1 on.
   *
   * Since: 1.0
   */
  cug_class_add_accessors (
      klass, g_param_spec_uint64 ("limit", NULL, NULL, 0, G_MAXUINT64, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_tracking_memory_resource_get_limit),
      G_CALLBACK (cug_tracking_memory_resource_set_limit));

  /**
   * CugTrackingMemoryResource:current-bytes:
   *
   * The size of its buffers that are not yet released. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "current-bytes", G_TYPE_UINT64,
                        G_CALLBACK (cug_tracking_memory_resource_get_current_bytes));

  /**
   * CugTrackingMemoryResource:peak-bytes:
   *
   * The most that `current-bytes` has been. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "peak-bytes", G_TYPE_UINT64,
                        G_CALLBACK (cug_tracking_memory_resource_get_peak_bytes));

  /**
   * CugTrackingMemoryResource:allocation-count:
   *
   * The number of its buffers that are not yet released. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "allocation-count", G_TYPE_UINT,
                        G_CALLBACK (cug_tracking_memory_resource_get_allocation_count));
}

static void
cug_tracking_memory_resource_init (CugTrackingMemoryResource *self)
{
  static const CugBuiltinResource builtin = { .set_up = set_up_tracker };

  g_mutex_init (&self->lock);
  self->blocks = g_hash_table_new_full (NULL, NULL, g_object_unref, NULL);
  cug_memory_resource_set_builtin (CUG_MEMORY_RESOURCE (self), &builtin);
}

/**
 * cug_tracking_memory_resource_new:
 * @upstream: the resource that the memory comes from
 * @error: return location for an error
 *
 * Makes a resource that counts.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_tracking_memory_resource_new (CugMemoryResource *upstream, GError **error)
{
  g_return_val_if_fail (CUG_IS_MEMORY_RESOURCE (upstream), NULL);

  return g_initable_new (CUG_TYPE_TRACKING_MEMORY_RESOURCE, NULL, error, "upstream", upstream,
                         NULL);
}

/**
 * cug_tracking_memory_resource_get_upstream:
 * @self: a resource
 *
 * Gets the resource that the memory comes from.
 *
 * Returns: (transfer none) (nullable): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_tracking_memory_resource_get_upstream (CugTrackingMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self), NULL);

  return self->upstream;
}

/**
 * cug_tracking_memory_resource_get_current_bytes:
 * @self: a resource
 *
 * Adds up its buffers that are not yet released.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint64
cug_tracking_memory_resource_get_current_bytes (CugTrackingMemoryResource *self)
{
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_val_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self), 0);

  locker = g_mutex_locker_new (&self->lock);
  return self->current;
}

/**
 * cug_tracking_memory_resource_get_peak_bytes:
 * @self: a resource
 *
 * Gets the most that its buffers have had together.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint64
cug_tracking_memory_resource_get_peak_bytes (CugTrackingMemoryResource *self)
{
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_val_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self), 0);

  locker = g_mutex_locker_new (&self->lock);
  return self->peak;
}

/**
 * cug_tracking_memory_resource_get_allocation_count:
 * @self: a resource
 *
 * Counts its buffers that are not yet released.
 *
 * Returns: the count
 *
 * Since: 1.0
 */
guint
cug_tracking_memory_resource_get_allocation_count (CugTrackingMemoryResource *self)
{
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_val_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self), 0);

  locker = g_mutex_locker_new (&self->lock);
  return g_hash_table_size (self->blocks);
}

/**
 * cug_tracking_memory_resource_get_limit:
 * @self: a resource
 *
 * Gets the most bytes that its buffers may have together.
 *
 * Returns: the limit, or 0 for none
 *
 * Since: 1.0
 */
guint64
cug_tracking_memory_resource_get_limit (CugTrackingMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self), 0);

  return __atomic_load_n (&self->limit, __ATOMIC_RELAXED);
}

/**
 * cug_tracking_memory_resource_set_limit:
 * @self: a resource
 * @limit: a number of bytes, or 0 for no limit
 *
 * Makes later allocations fail with %CUG_CUDA_ERROR_OUT_OF_MEMORY rather than exceed @limit.
 *
 * Since: 1.0
 */
void
cug_tracking_memory_resource_set_limit (CugTrackingMemoryResource *self, guint64 limit)
{
  g_return_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self));

  if (__atomic_exchange_n (&self->limit, limit, __ATOMIC_RELAXED) != limit)
    g_object_notify (G_OBJECT (self), "limit");
}

/**
 * cug_tracking_memory_resource_reset_peak:
 * @self: a resource
 *
 * Starts the peak again from the current figure.
 *
 * Since: 1.0
 */
void
cug_tracking_memory_resource_reset_peak (CugTrackingMemoryResource *self)
{
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self));

  locker = g_mutex_locker_new (&self->lock);
  self->peak = self->current;
}

static int
compare_ages (gconstpointer a, gconstpointer b)
{
  guint64 first = ((const CugBuffer *) a)->allocation->serial;
  guint64 second = ((const CugBuffer *) b)->allocation->serial;

  return CUG_COMPARE (first, second);
}

/**
 * cug_tracking_memory_resource_list_allocations:
 * @self: a resource
 *
 * Lists its buffers that are not yet released, oldest first.
 *
 * Returns: (transfer full): the address and the size of each, as `a(tt)`
 *
 * Since: 1.0
 */
GVariant *
cug_tracking_memory_resource_list_allocations (CugTrackingMemoryResource *self)
{
  GVariantBuilder builder = G_VARIANT_BUILDER_INIT ((const GVariantType *) "a(tt)");
  g_autoptr (GMutexLocker) locker = NULL;
  g_autoptr (GList) blocks = NULL;

  g_return_val_if_fail (CUG_IS_TRACKING_MEMORY_RESOURCE (self), NULL);

  locker = g_mutex_locker_new (&self->lock);
  blocks = g_list_sort (g_hash_table_get_keys (self->blocks), compare_ages);
  for (GList *link = blocks; link != NULL; link = link->next)
    g_variant_builder_add (&builder, "(tt)", ((CugBuffer *) link->data)->address,
                           cug_buffer_get_size (link->data));

  return g_variant_ref_sink (g_variant_builder_end (&builder));
}
