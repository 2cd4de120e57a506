/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-descriptor-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-pool-memory-resource-private.h"

/* Sharing pools and their buffers with another process. */

typedef struct
{
  guint64 pool_name;
  guint64 kind;
} PoolDescriptor;

typedef struct
{
  guint64 pool_name;
  guint64 block_name;
  guint64 block_size;
  guint64 offset;
  guint64 size;
  CUmemPoolPtrExportData block;
} BufferDescriptor;

/**
 * cug_pool_memory_resource_export_ipc:
 * @self: a resource made with `ipc`
 * @fd: (out): a new file descriptor, which the caller closes
 * @error: return location for an error
 *
 * Describes the pool for [ctor@PoolMemoryResource.new_from_ipc] in another process. Send it both
 * results, the file descriptor through a Unix socket.
 *
 * Returns: (transfer full): the descriptor
 *
 * Since: 1.0
 */
GBytes *
cug_pool_memory_resource_export_ipc (CugPoolMemoryResource *self, int *fd, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  PoolDescriptor shared;
  CUmemoryPool handle;
  CugPool *pool;
  CUresult result;

  g_return_val_if_fail (CUG_IS_POOL_MEMORY_RESOURCE (self), NULL);
  g_return_val_if_fail (fd != NULL, NULL);

  *fd = -1;
  hold = cug_pool_memory_resource_hold (self, error);
  if (hold == NULL)
    return NULL;

  pool = cug_heap_get_pool (self->heap);
  if (!self->options.ipc || pool->imported)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "Only a resource that this process made with the ipc property can be "
                          "exported: set that property when making the resource");

  if (!cug_scope_enter (&scope, hold->context, error))
    return NULL;

  result = cug_pool_get_handle (pool, &handle);
  if (!cug_context_check (hold->context, result, "make the pool", error))
    return NULL;

  result = scope.driver->MemPoolExportToShareableHandle (
      fd, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  if (!cug_context_check (hold->context, result, "export the pool", error))
    return NULL;

  shared = (PoolDescriptor){ .pool_name = pool->name, .kind = self->options.kind };
  return cug_descriptor_new (CUG_DESCRIPTOR_POOL, hold->context, &shared, sizeof shared);
}

/**
 * cug_pool_memory_resource_new_from_ipc:
 * @device: the device that will use the memory
 * @descriptor: what [method@PoolMemoryResource.export_ipc] returned in another process
 * @fd: the file descriptor that came with it; the caller still closes it
 * @error: return location for an error
 *
 * Opens another process's pool, for [ctor@Buffer.new_from_ipc]. It cannot allocate.
 *
 * Returns: (transfer full): a device or pinned resource
 *
 * Since: 1.0
 */
CugPoolMemoryResource *
cug_pool_memory_resource_new_from_ipc (CugDevice *device,
                                       GBytes *descriptor,
                                       int fd,
                                       GError **error)
{
  g_auto (CugScope) scope = { 0 };
  CugPoolOptions options = { .pooled = TRUE, .ipc = TRUE, .release_threshold = -1 };
  CugPoolMemoryResource *self;
  PoolDescriptor shared;
  CUmemoryPool handle;
  CugContext *context;
  CugPool *pool;
  CUresult result;

  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (descriptor != NULL, NULL);

  context = cug_device_resolve (&device, error);
  if (context == NULL || !cug_device_require (device, CUG_FEATURE_IPC_MEMORY, error) ||
      !cug_descriptor_read (descriptor, CUG_DESCRIPTOR_POOL, context, &shared, sizeof shared,
                            error))
    return NULL;
  if (shared.kind > CUG_MEMORY_KIND_PINNED)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The IPC descriptor is for a kind of memory that cannot be shared: "
                          "export device or pinned memory");
  if (fd < 0)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "%d is not a file descriptor: pass the one from export_ipc(), after "
                          "sending it through a Unix socket",
                          fd);

  if (!cug_scope_enter (&scope, context, error))
    return NULL;

  result = scope.driver->MemPoolImportFromShareableHandle (
      &handle, GINT_TO_POINTER (fd), CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  if (!cug_context_check (context, result, "open a pool from that file descriptor", error))
    return NULL;

  options.kind = shared.kind;
  pool = cug_pool_new_imported (context, &options, handle, error);
  if (pool == NULL)
    return NULL;

  pool->name = shared.pool_name;
  self = g_object_new (shared.kind == CUG_MEMORY_KIND_DEVICE ? CUG_TYPE_DEVICE_MEMORY_RESOURCE
                                                             : CUG_TYPE_PINNED_MEMORY_RESOURCE,
                       "device", device, "ipc", TRUE, NULL);
  self->heap = cug_lifetime_ref (cug_heap_new (pool, 0));
  return self;
}

/**
 * cug_buffer_export_ipc:
 * @self: a buffer or slice from a resource made with `ipc`
 * @error: return location for an error
 *
 * Describes the buffer for [ctor@Buffer.new_from_ipc] in another process. Use there is not tracked
 * here: keep the buffer open until that process has closed its own.
 *
 * Returns: (transfer full): the descriptor
 *
 * Since: 1.0
 */
GBytes *
cug_buffer_export_ipc (CugBuffer *self, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  BufferDescriptor shared = { 0 };
  const CugAllocation *block;
  CugHeap *heap;
  CUresult result;

  g_return_val_if_fail (CUG_IS_BUFFER (self), NULL);

  hold = cug_buffer_hold (self, error);
  if (hold == NULL)
    return NULL;

  heap = cug_heap_of (self);
  if (heap == NULL || !cug_heap_get_pool (heap)->options.ipc || cug_heap_get_pool (heap)->imported)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "Only a buffer from a resource that this process made with the ipc "
                          "property can be exported: copy the data to such a buffer");

  block = self->allocation->base;
  shared = (BufferDescriptor){
    .pool_name = cug_heap_get_pool (heap)->name,
    .block_name = block->address,
    .block_size = block->size,
    .offset = self->address - block->address,
    .size = self->size,
  };
  if (block->size > 0)
    {
      if (!cug_scope_enter (&scope, hold->context, error))
        return NULL;

      result = scope.driver->MemPoolExportPointer (&shared.block, block->address);
      if (!cug_context_check (hold->context, result, "export the buffer", error))
        return NULL;
    }

  return cug_descriptor_new (CUG_DESCRIPTOR_BUFFER, hold->context, &shared, sizeof shared);
}

/**
 * cug_buffer_new_from_ipc:
 * @resource: the imported pool that the buffer is from
 * @descriptor: what [method@Buffer.export_ipc] gave in another process
 * @error: return location for an error
 *
 * Opens another process's buffer. Order the two processes' work with an IPC [class@Event].
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_buffer_new_from_ipc (CugMemoryResource *resource, GBytes *descriptor, GError **error)
{
  CugPoolMemoryResource *importer = (CugPoolMemoryResource *) resource;
  g_autoptr (CugBuffer) block = NULL;
  g_autoptr (CugHold) hold = NULL;
  BufferDescriptor shared;
  CugBuffer *self;
  CugPool *pool;

  g_return_val_if_fail (CUG_IS_MEMORY_RESOURCE (resource), NULL);
  g_return_val_if_fail (descriptor != NULL, NULL);

  if (!CUG_IS_POOL_MEMORY_RESOURCE (resource))
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A buffer of another process can only be opened in its imported pool: "
                          "pass the resource from PoolMemoryResource.new_from_ipc()");

  hold = cug_pool_memory_resource_hold (importer, error);
  if (hold == NULL || !cug_descriptor_read (descriptor, CUG_DESCRIPTOR_BUFFER, hold->context,
                                            &shared, sizeof shared, error))
    return NULL;

  pool = cug_heap_get_pool (importer->heap);
  if (!pool->imported || pool->name != shared.pool_name)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The buffer is from another pool than the one that this resource "
                          "imported: import the buffer's own pool first");
  if (shared.offset > shared.block_size || shared.size > shared.block_size - shared.offset)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "The IPC descriptor names a range outside its block: export the buffer again");

  block = cug_heap_import (importer->heap, importer->device, shared.block_name, &shared.block,
                           shared.block_size, error);
  if (block == NULL)
    return NULL;

  self = cug_buffer_new_range (importer->device, cug_lifetime_hold (block->allocation),
                               block->address + shared.offset, shared.size);
  self->resource = g_object_ref (resource);
  return self;
}
