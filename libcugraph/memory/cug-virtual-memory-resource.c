/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-virtual-memory-resource-private.h"

#include "core/cug-device-private.h"
#include "core/cug-releases-private.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-memory-resource-private.h"

/**
 * CugVirtualMemoryResource:
 *
 * Allocates device memory that can grow in place. Use it for a [class@Buffer] whose final size is
 * not known, such as a cache that a graph appends to.
 *
 * ```c
 * g_autoptr (CugMemoryResource) growing = cug_virtual_memory_resource_new (device, &error);
 * g_autoptr (CugBuffer) cache = cug_memory_resource_allocate (growing, 4096, NULL, &error);
 *
 * cug_virtual_memory_resource_grow (CUG_VIRTUAL_MEMORY_RESOURCE (growing), cache, 8192, &error);
 * ```
 *
 * Each buffer reserves addresses for [property@VirtualMemoryResource:max-size] bytes, and takes
 * memory in pages of about 2 MiB as it grows. Its address never changes, so graphs and slices stay
 * valid.
 *
 * See [Resources](memory.html#resources).
 *
 * Since: 1.0
 */
struct _CugVirtualMemoryResource
{
  CugMemoryResource parent_instance;

  CugDevice *device;
  guint64 max_size;
  size_t page_size;
  GMutex lock; /* for growing */
};

/* Unmapping waits for the device, so it is a release of its own. */
typedef struct
{
  CugLifetime lifetime;
  CUdeviceptr address;
  guint64 reserved;
  guint64 mapped;
  GArray *pieces; /* their sizes */
} Mapping;

typedef struct
{
  CugAllocation allocation;
  Mapping *mapping;
  guint reach;
} Range;

G_DEFINE_FINAL_TYPE (CugVirtualMemoryResource,
                     cug_virtual_memory_resource,
                     CUG_TYPE_MEMORY_RESOURCE)

static CUmemAllocationProp
describe_memory (CugContext *context)
{
  return (CUmemAllocationProp){ .type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device,
},
};
}

static guint64
round_to_pages (CugVirtualMemoryResource *self, guint64 size)
{
  return (size + self->page_size - 1) / self->page_size * self->page_size;
}

static gboolean
set_up_virtual_resource (gpointer object, GError **error)
{
  CugVirtualMemoryResource *self = object;
  CugContext *context = cug_device_resolve (&self->device, error);
  g_auto (CugScope) scope = { 0 };
  CUmemAllocationProp memory;

  if (context == NULL || !cug_device_require (self->device, CUG_FEATURE_VIRTUAL_MEMORY, error) ||
      !cug_scope_enter (&scope, context, error))
    return FALSE;

  if (self->max_size == 0 || self->max_size > self->device->total_memory)
    self->max_size = self->device->total_memory;

  memory = describe_memory (context);
  return cug_context_check (context,
                            scope.driver->MemGetAllocationGranularity (
                                &self->page_size, &memory, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                            "read the page size", error);
}

static void
release_mapping (CugLifetime *lifetime)
{
  Mapping *self = (Mapping *) lifetime;
  g_auto (CugScope) scope = { 0 };

  cug_scope_enter_anyway (&scope, lifetime->context);
  for (guint i = self->pieces->len; i-- > 0;)
    {
      guint64 size = g_array_index (self->pieces, guint64, i);

      self->mapped -= size;
      scope.driver->MemUnmap (self->address + self->mapped, size);
    }

  if (self->address != 0)
    scope.driver->MemAddressFree (self->address, self->reserved);
  g_array_unref (self->pieces);
}

static CUresult
map_more_pages (Mapping *self, guint64 size)
{
  const CugDriver *driver = self->lifetime.context->driver;
  CUmemAllocationProp memory = describe_memory (self->lifetime.context);
  CUmemAccessDesc access = {
    .location = memory.location,
    .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
  };
  CUdeviceptr end = self->address + self->mapped;
  CUmemGenericAllocationHandle handle;
  CUresult result = driver->MemCreate (&handle, size, &memory, 0);

  if (result != CUDA_SUCCESS)
    return result;

  result = driver->MemMap (end, size, 0, handle, 0);
  driver->MemRelease (handle); /* The mapping keeps the memory. */
  if (result != CUDA_SUCCESS)
    return result;

  result = driver->MemSetAccess (end, size, &access, 1);
  if (result != CUDA_SUCCESS)
    {
      driver->MemUnmap (end, size);
      return result;
    }

  g_array_append_val (self->pieces, size);
  self->mapped += size;
  return CUDA_SUCCESS;
}

static gboolean
map_up_to (CugVirtualMemoryResource *self, Mapping *mapping, guint64 size, GError **error)
{
  g_auto (CugScope) scope = { 0 };

  if (size > self->max_size)
    return cug_fail (error, OUT_OF_MEMORY,
                     "%" G_GUINT64_FORMAT
                     " bytes exceed the resource's max-size of %" G_GUINT64_FORMAT
                     ": make the resource with a larger one",
                     size, self->max_size);

  if (!cug_scope_enter (&scope, self->device->context, error))
    return FALSE;

  if (size <= mapping->mapped)
    return TRUE;

  return cug_context_check (self->device->context,
                            map_more_pages (mapping, round_to_pages (self, size) - mapping->mapped),
                            "map memory", error);
}

/* This runs releases, so it comes before the lock is taken. */
static void
reclaim_if_short_of (CugVirtualMemoryResource *self, guint64 size)
{
  if (size <= self->max_size &&
      cug_device_get_free_memory (self->device, NULL) < round_to_pages (self, size))
    cug_releases_reclaim (self->device->context);
}

/* Returns a hold on addresses that have no memory yet. */
static Mapping *
reserve_mapping (CugContext *context, guint64 size, GError **error)
{
  static const CugLifetimeClass mapping_class = { .release = release_mapping, .blocks = TRUE };
  g_autoptr (CugHold) hold = cug_lifetime_new (&mapping_class, sizeof (Mapping), context);
  Mapping *mapping = (Mapping *) hold;
  g_auto (CugScope) scope = { 0 };
  CUresult result;

  mapping->pieces = g_array_new (FALSE, FALSE, sizeof (guint64));
  mapping->reserved = size;
  if (!cug_scope_enter (&scope, context, error))
    return NULL;

  result = scope.driver->MemAddressReserve (&mapping->address, size, 0, 0, 0);
  if (!cug_context_check (context, result, "reserve addresses (a smaller max-size needs fewer)",
                          error))
    return NULL;

  return (Mapping *) g_steal_pointer (&hold);
}

static CugBuffer *
new_mapped_buffer (
    CugVirtualMemoryResource *self, Mapping *mapping, guint64 offset, guint64 size, GError **error)
{
  static const CugAllocationClass range_class = CUG_ALLOCATION_CLASS ();
  CugContext *context = self->device->context;
  Range *range;

  if (!map_up_to (self, mapping, offset + size, error))
    return NULL;

  range = cug_allocation_new (&range_class, sizeof *range, context, CUG_MEMORY_KIND_DEVICE,
                              mapping->address + offset, size);
  range->mapping = mapping;
  range->reach = 1U << context->device;
  range->allocation.reach = &range->reach;
  cug_lifetime_keep (range, cug_lifetime_hold (mapping));
  return cug_buffer_new (self->device, range);
}

static CugBuffer *
virtual_resource_allocate (CugMemoryResource *resource,
                           guint64 size,
                           CugStream *stream,
                           GError **error)
{
  CugVirtualMemoryResource *self = CUG_VIRTUAL_MEMORY_RESOURCE (resource);
  g_autoptr (CugHold) mapping = NULL;

  if (!cug_memory_resource_check_open (self, error))
    return NULL;

  cug_releases_run_if_idle (self->device->context);
  reclaim_if_short_of (self, size);
  mapping = (CugHold *) reserve_mapping (self->device->context,
                                         round_to_pages (self, self->max_size), error);
  return mapping != NULL ? new_mapped_buffer (self, (Mapping *) mapping, 0, size, error) : NULL;
}

CugBuffer *
cug_device_allocate_congruent (CugDevice *device, guint32 low_bits, guint64 size, GError **error)
{
  g_autoptr (CugMemoryResource) resource = cug_virtual_memory_resource_new (device, error);
  CugVirtualMemoryResource *self = (CugVirtualMemoryResource *) resource;
  g_autoptr (CugHold) hold = NULL;
  Mapping *mapping;
  guint32 offset;

  if (self == NULL)
    return NULL;

  self->max_size = round_to_pages (self, size + G_MAXUINT32);
  mapping = reserve_mapping (device->context, self->max_size, error);
  hold = (CugHold *) mapping;
  if (mapping == NULL)
    return NULL;

  /* The pages before it stay without memory. */
  offset = low_bits - (guint32) mapping->address;
  mapping->mapped = offset - offset % self->page_size;
  return new_mapped_buffer (self, mapping, offset, size, error);
}

static void
cug_virtual_memory_resource_finalize (GObject *object)
{
  CugVirtualMemoryResource *self = CUG_VIRTUAL_MEMORY_RESOURCE (object);

  g_clear_object (&self->device);
  g_mutex_clear (&self->lock);

  G_OBJECT_CLASS (cug_virtual_memory_resource_parent_class)->finalize (object);
}

static void
cug_virtual_memory_resource_class_init (CugVirtualMemoryResourceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_virtual_memory_resource_finalize;
  cug_memory_resource_class_set_device_memory (CUG_MEMORY_RESOURCE_CLASS (klass));
  CUG_MEMORY_RESOURCE_CLASS (klass)->allocate = virtual_resource_allocate;

  /**
   * CugVirtualMemoryResource:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugVirtualMemoryResource, device));

  /**
   * CugVirtualMemoryResource:max-size:
   *
   * The size that each buffer can grow to. 0 stands for all of the device's memory.
   *
   * Since: 1.0
   */
  cug_class_add_field (
      klass, g_param_spec_uint64 ("max-size", NULL, NULL, 0, G_MAXUINT64, 0, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugVirtualMemoryResource, max_size));
}

static void
cug_virtual_memory_resource_init (CugVirtualMemoryResource *self)
{
  static const CugBuiltinResource builtin = { .set_up = set_up_virtual_resource, .direct = TRUE };

  g_mutex_init (&self->lock);
  cug_memory_resource_set_builtin (CUG_MEMORY_RESOURCE (self), &builtin);
}

/**
 * cug_virtual_memory_resource_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes a resource whose buffers can grow to the size of the device's memory.
 *
 * Returns: (transfer full): the resource
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_virtual_memory_resource_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_VIRTUAL_MEMORY_RESOURCE, NULL, error, "device", device, NULL);
}

/**
 * cug_virtual_memory_resource_get_device:
 * @self: a resource
 *
 * Gets the device that the memory is for.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_virtual_memory_resource_get_device (CugVirtualMemoryResource *self)
{
  g_return_val_if_fail (CUG_IS_VIRTUAL_MEMORY_RESOURCE (self), NULL);

  cug_memory_resource_check_open (self, NULL);
  return self->device;
}

/**
 * cug_virtual_memory_resource_grow:
 * @self: a resource
 * @buffer: a buffer that it allocated
 * @size: the new size in bytes, at least the old one
 * @error: return location for an error
 *
 * Makes @buffer larger, with no copy. Its address and contents stay, also while the device is
 * using them. Nodes that were recorded earlier keep the old size.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_virtual_memory_resource_grow (CugVirtualMemoryResource *self,
                                  CugBuffer *buffer,
                                  guint64 size,
                                  GError **error)
{
  g_autoptr (GMutexLocker) locker = NULL;
  g_autoptr (CugHold) hold = NULL;

  g_return_val_if_fail (CUG_IS_VIRTUAL_MEMORY_RESOURCE (self), FALSE);
  g_return_val_if_fail (CUG_IS_BUFFER (buffer), FALSE);

  if (!cug_memory_resource_check_open (self, error))
    return FALSE;

  hold = cug_buffer_hold (buffer, error);
  if (hold == NULL)
    return FALSE;
  if (buffer->resource != CUG_MEMORY_RESOURCE (self))
    return cug_fail (error, INVALID_ARGUMENT,
                     "Only a whole buffer that this resource allocated can grow: pass that buffer, "
                     "and not a slice of it");

  reclaim_if_short_of (self, size - MIN (size, cug_buffer_get_size (buffer)));
  locker = g_mutex_locker_new (&self->lock);
  if (size < buffer->size)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A buffer of %" G_GUINT64_FORMAT " bytes cannot shrink to %" G_GUINT64_FORMAT
                     ": slice it",
                     buffer->size, size);
  if (size == buffer->size)
    return cug_context_check_alive (self->device->context, error);
  if (!map_up_to (self, ((Range *) hold)->mapping, size, error))
    return FALSE;

  hold->weight = size;
  cug_address_book_resize (buffer->allocation, size);
  __atomic_store_n (&buffer->size, size, __ATOMIC_RELAXED);
  g_clear_pointer (&locker, g_mutex_locker_free);

  g_object_notify (G_OBJECT (buffer), "size");
  return TRUE;
}
