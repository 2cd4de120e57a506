/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-buffer-private.h"

#include "core/cug-device-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-memory-resource.h"

/**
 * CugBuffer:
 *
 * A range of untyped memory that kernels can work on, from a [class@MemoryResource] or from other
 * code. Write your data into one, pass it to a [class@Kernel], and read the result back.
 *
 * ```c
 * float numbers[] = { 1, 2, 3, 4 };
 * g_autoptr (CugBuffer) sums = cug_memory_resource_allocate (memory, sizeof numbers, NULL, &error);
 *
 * cug_buffer_write_data (sums, numbers, sizeof numbers, stream, &error);
 * cug_kernel_launch (saxpy, stream, config, CUG_ARGS (2.5, x, sums), &error);
 * cug_buffer_read_data (sums, numbers, sizeof numbers, stream, &error);
 * ```
 *
 * It may be used on any stream, and in any capture, as soon as it has been allocated. When the last
 * reference goes or [method@Buffer.close] is called, the memory is released after its last use on
 * every stream, and once no graph, executable or export holds it. A [class@StridedView] gives it a
 * type and a shape.
 *
 * See [Memory](memory.html).
 *
 * Since: 1.0
 */
G_DEFINE_FINAL_TYPE (CugBuffer, cug_buffer, G_TYPE_OBJECT)

static void
close_buffer_once (CugBuffer *self, gboolean explicitly)
{
  const CugAllocationClass *klass;

  if (self->allocation == NULL || !g_atomic_int_compare_and_exchange (&self->closed, FALSE, TRUE) ||
      self->root != NULL)
    return;

  klass = (const CugAllocationClass *) self->allocation->lifetime.klass;
  if (explicitly && klass->closed != NULL && cug_thread_check (NULL))
    klass->closed (self->allocation);
  cug_address_watch_offer (self->allocation);
  cug_lifetime_unhold (self->allocation);
}

static void
cug_buffer_finalize (GObject *object)
{
  CugBuffer *self = (CugBuffer *) object;

  close_buffer_once (self, FALSE);
  g_clear_pointer (&self->allocation, cug_lifetime_unref);
  g_clear_object (&self->root);
  g_clear_object (&self->resource);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_buffer_parent_class)->finalize (object);
}

static void
cug_buffer_class_init (CugBufferClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_buffer_finalize;

  /**
   * CugBuffer:size:
   *
   * The size in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "size", G_TYPE_UINT64, G_CALLBACK (cug_buffer_get_size));

  /**
   * CugBuffer:address:
   *
   * The address of the first byte.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "address", G_TYPE_UINT64, G_CALLBACK (cug_buffer_get_address));

  /**
   * CugBuffer:kind:
   *
   * Where the memory is.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "kind", CUG_TYPE_MEMORY_KIND, G_CALLBACK (cug_buffer_get_kind));

  /**
   * CugBuffer:device:
   *
   * The device that the memory was made for.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "device", CUG_TYPE_DEVICE, G_CALLBACK (cug_buffer_get_device));

  /**
   * CugBuffer:memory-resource:
   *
   * The resource that allocated it, if one did.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "memory-resource", CUG_TYPE_MEMORY_RESOURCE,
                        G_CALLBACK (cug_buffer_get_memory_resource));

  /**
   * CugBuffer:closed: (getter is_closed)
   *
   * Whether it can no longer be used. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "closed", G_TYPE_BOOLEAN, G_CALLBACK (cug_buffer_is_closed));
}

static void
cug_buffer_init (CugBuffer *self)
{
}

CugBuffer *
cug_buffer_new_range (CugDevice *device, gpointer allocation, guint64 address, guint64 size)
{
  CugBuffer *self = (CugBuffer *) g_object_new_with_properties (CUG_TYPE_BUFFER, 0, NULL, NULL);

  self->allocation = cug_lifetime_ref (allocation);
  self->device = g_object_ref (device);
  self->address = address;
  self->size = size;
  return self;
}

CugBuffer *
cug_buffer_new (CugDevice *device, gpointer allocation)
{
  const CugAllocation *whole = allocation;

  return cug_buffer_new_range (device, allocation, whole->address, whole->size);
}

/* A slice with no check, for a caller that holds the allocation. */
static CugBuffer *
new_slice (CugBuffer *self, guint64 offset, guint64 size)
{
  CugBuffer *slice =
      cug_buffer_new_range (self->device, self->allocation, self->address + offset, size);

  slice->root = g_object_ref (self->root != NULL ? self->root : self);
  return slice;
}

gboolean
cug_buffer_fail_closed (CugBuffer *self, GError **error)
{
  if (self->allocation == NULL)
    return cug_fail (error, CLOSED, "This buffer is empty: get one from MemoryResource.allocate()");

  if (g_atomic_int_get (&self->closed))
    return cug_fail (
        error, CLOSED,
        "The buffer was closed: allocate a new one, or close it only after its last use");

  return cug_fail (error, CLOSED,
                   "The buffer that this slice is part of was closed: keep that open for as long "
                   "as the slice is used");
}

CugHold *
cug_buffer_hold (CugBuffer *self, GError **error)
{
  CugOperand operand;

  if (!cug_thread_check (error) ||
      !cug_buffer_to_operand (self, CUG_ACCESS_READ, &operand, error) ||
      !cug_operation_check_resident (&(CugOperation){ .operands = &operand, .n_operands = 1 },
                                     error))
    return NULL;

  if (!cug_lifetime_try_hold (operand.lifetime))
    {
      (void) cug_fail_operand_released (error);
      return NULL;
    }

  return operand.lifetime;
}

static CugBuffer *
wrap_address (
    CugDevice *device, guint64 address, guint64 size, CugLifetime *taken_owner, GError **error)
{
  g_autoptr (CugHold) owner = taken_owner;
  CugContext *context = cug_device_resolve (&device, error);
  CugAllocation *allocation;

  cug_releases_run ();
  if (context == NULL)
    return NULL;

  allocation = cug_allocation_new_foreign (context, address, size, error);
  if (allocation == NULL)
    return NULL;

  cug_lifetime_keep (allocation, g_steal_pointer (&owner));
  cug_address_book_add (allocation);
  return cug_buffer_new (device, allocation);
}

/**
 * cug_buffer_new_from_address:
 * @device: the device that will use it
 * @address: the first byte
 * @size: the size in bytes
 * @owner: (nullable): an object that keeps the memory alive
 * @error: return location for an error
 *
 * Wraps memory that other code allocated, of any kind. @owner is kept until our last use of the
 * memory has completed.
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_buffer_new_from_address (
    CugDevice *device, guint64 address, guint64 size, GObject *owner, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return wrap_address (device, address, size, cug_owner_new_for_object (owner), error);
}

/**
 * cug_buffer_new_from_address_full: (skip)
 * @device: the device that will use it
 * @address: the first byte
 * @size: the size in bytes
 * @data: data that keeps it alive
 * @destroy: (nullable): frees @data, on this thread, inside a later call
 * @error: return location for an error
 *
 * Wraps memory as [ctor@Buffer.new_from_address] does.
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 1.0
 */
CugBuffer *
cug_buffer_new_from_address_full (CugDevice *device,
                                  guint64 address,
                                  guint64 size,
                                  gpointer data,
                                  GDestroyNotify destroy,
                                  GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return wrap_address (device, address, size, cug_owner_new (data, destroy), error);
}

/**
 * cug_buffer_new_from_address_read_only:
 * @device: the device that will use it
 * @address: the first byte
 * @size: the size in bytes
 * @owner: (nullable): an object that keeps the memory alive
 * @error: return location for an error
 *
 * Wraps memory as [ctor@Buffer.new_from_address] does, but refuses work that would write to it. A
 * kernel takes it only for a pointer to `const`.
 *
 * Returns: (transfer full): the buffer
 *
 * Since: 1.1
 */
CugBuffer *
cug_buffer_new_from_address_read_only (
    CugDevice *device, guint64 address, guint64 size, GObject *owner, GError **error)
{
  CugBuffer *self = cug_buffer_new_from_address (device, address, size, owner, error);

  if (self != NULL)
    self->allocation->read_only = TRUE;
  return self;
}

/**
 * cug_buffer_get_size:
 * @self: a buffer
 *
 * Gets the size.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint64
cug_buffer_get_size (CugBuffer *self)
{
  g_return_val_if_fail (CUG_IS_BUFFER (self), 0);

  return __atomic_load_n (&self->size, __ATOMIC_RELAXED);
}

/**
 * cug_buffer_get_address:
 * @self: a buffer
 *
 * Gets the address, for other libraries.
 *
 * If they capture work on it with one of our builders, the graph keeps the buffer alive. If they
 * run such work at once, call [method@Buffer.mark_used] afterwards.
 *
 * Returns: the address; 0 if the buffer is closed, and perhaps if it is empty
 *
 * Since: 1.0
 */
guint64
cug_buffer_get_address (CugBuffer *self)
{
  g_autoptr (CugHold) hold = NULL;

  g_return_val_if_fail (CUG_IS_BUFFER (self), 0);

  if (!cug_buffer_check_open (self, NULL) || !cug_lifetime_try_hold (self->allocation))
    return 0;

  hold = &self->allocation->lifetime;
  if (self->allocation->base->temporary)
    return 0;

  cug_address_book_add ((CugAllocation *) hold);
  return self->address;
}

/**
 * cug_buffer_get_kind:
 * @self: a buffer
 *
 * Gets where the memory is.
 *
 * Returns: the kind
 *
 * Since: 1.0
 */
CugMemoryKind
cug_buffer_get_kind (CugBuffer *self)
{
  g_return_val_if_fail (CUG_IS_BUFFER (self), CUG_MEMORY_KIND_DEVICE);

  return self->allocation != NULL ? self->allocation->kind : CUG_MEMORY_KIND_DEVICE;
}

/**
 * cug_buffer_get_device:
 * @self: a buffer
 *
 * Gets the device that the memory was made for.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_buffer_get_device (CugBuffer *self)
{
  g_return_val_if_fail (CUG_IS_BUFFER (self), NULL);

  return self->device;
}

/**
 * cug_buffer_get_memory_resource:
 * @self: a buffer
 *
 * Gets the resource that allocated the memory.
 *
 * Returns: (transfer none) (nullable): the resource; %NULL for wrapped memory
 *
 * Since: 1.0
 */
CugMemoryResource *
cug_buffer_get_memory_resource (CugBuffer *self)
{
  g_return_val_if_fail (CUG_IS_BUFFER (self), NULL);

  return self->root != NULL ? self->root->resource : self->resource;
}

/**
 * cug_buffer_is_closed: (get-property closed)
 * @self: a buffer
 *
 * Checks whether the buffer, or the one that it is a slice of, was closed.
 *
 * Returns: whether it can no longer be used
 *
 * Since: 1.0
 */
gboolean
cug_buffer_is_closed (CugBuffer *self)
{
  g_return_val_if_fail (CUG_IS_BUFFER (self), TRUE);

  return !cug_buffer_check_open (self, NULL);
}

/**
 * cug_buffer_slice:
 * @self: a buffer
 * @offset: where the slice starts, in bytes
 * @size: its size in bytes
 * @error: return location for an error
 *
 * Makes a buffer for part of the same memory. It keeps the whole alive, and closes with it.
 *
 * Returns: (transfer full): the slice
 *
 * Since: 1.0
 */
CugBuffer *
cug_buffer_slice (CugBuffer *self, guint64 offset, guint64 size, GError **error)
{
  CugOperand whole;

  g_return_val_if_fail (CUG_IS_BUFFER (self), NULL);

  if (!cug_buffer_to_operand (self, CUG_ACCESS_NONE, &whole, error))
    return NULL;
  if (offset > whole.size || size > whole.size - offset)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A slice of %" G_GUINT64_FORMAT " bytes at offset %" G_GUINT64_FORMAT
                          " does not fit in a buffer of %" G_GUINT64_FORMAT
                          " bytes: make the offset or the size smaller",
                          size, offset, whole.size);

  return new_slice (self, offset, size);
}

/**
 * cug_buffer_map:
 * @self: a buffer of pinned, unified or host memory
 * @error: return location for an error
 *
 * Gives the host the memory itself, with no copy and no wait: synchronize first. The memory stays
 * valid as long as the result does, even if the buffer is closed.
 *
 * Returns: (transfer full): bytes that alias the buffer
 *
 * Since: 1.0
 */
GBytes *
cug_buffer_map (CugBuffer *self, GError **error)
{
  g_autoptr (CugHold) hold = NULL;

  g_return_val_if_fail (CUG_IS_BUFFER (self), NULL);

  hold = cug_buffer_hold (self, error);
  if (hold == NULL)
    return NULL;
  if (!cug_allocation_is_host_accessible (self->allocation))
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "The host cannot reach device memory: read() it, or allocate pinned or unified memory");

  cug_address_book_add (self->allocation);
  return g_bytes_new_with_free_func (cug_address_to_pointer (self->address),
                                     cug_buffer_get_size (self), cug_lifetime_unhold,
                                     g_steal_pointer (&hold));
}

static gboolean
enqueue_nothing (const CugOperation *self, const CugSite *site, GError **error)
{
  return TRUE;
}

static gboolean
check_use (const CugOperation *self, CugContext *context, GError **error)
{
  const CugAllocation *allocation = cug_operand_get_allocation (&self->operands[0]);

  if (allocation->base->temporary)
    return cug_allocation_fail_dormant (allocation, error);

  return TRUE;
}

static gboolean
submit_use (CugOperand operand, CugTimeline *timeline, gboolean only_records, GError **error)
{
  static const CugOperationClass use_class = {
    .name = "use",
    .check = check_use,
    .flags = CUG_OPERATION_RECORDABLE | CUG_OPERATION_ONLY_MARKS,
    .enqueue = enqueue_nothing,
  };
  struct
  {
    CugOperation operation;
    CugOperand operands[1];
  } use = { .operands = { operand } };

  CUG_OPERATION_INIT (&use, &use_class);
  return cug_timeline_submit (timeline, &use.operation, only_records, error);
}

gboolean
cug_allocation_mark_used (CugAllocation *self,
                          CugTimeline *timeline,
                          gboolean only_records,
                          GError **error)
{
  return submit_use ((CugOperand){ .lifetime = &self->lifetime }, timeline, only_records, error);
}

/**
 * cug_buffer_mark_used:
 * @self: a buffer
 * @stream: the stream that other code used it on
 * @error: return location for an error
 *
 * Keeps the memory until the work that is on @stream now has completed. Call it after other code
 * has enqueued work on the buffer's address. If the stream is capturing, the graph keeps the
 * memory.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_buffer_mark_used (CugBuffer *self, CugStream *stream, GError **error)
{
  CugTimeline *timeline;
  CugOperand operand;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  if (!cug_buffer_to_operand (self, CUG_ACCESS_NONE, &operand, error))
    return FALSE;

  timeline = cug_stream_get_timeline (stream, error);
  if (timeline == NULL)
    return FALSE;

  return submit_use (operand, timeline, CUG_STREAM_GET_CLASS (stream)->only_records, error);
}

/**
 * cug_buffer_synchronize:
 * @self: a buffer
 * @error: return location for an error
 *
 * Waits for the work of this library that may be using the buffer, before other code uses it.
 *
 * A graph or a stored pointer may lead to any memory, so that is all work on the buffer's device,
 * and the work that was given the buffer on others. Unlike [method@Device.synchronize], it is
 * allowed while builders are capturing.
 *
 * Returns: whether the work succeeded
 *
 * Since: 1.1
 */
gboolean
cug_buffer_synchronize (CugBuffer *self, GError **error)
{
  g_autoptr (GArray) uses = NULL;
  CugContext *context;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);

  if (!cug_thread_check (error) || !cug_buffer_check_open (self, error))
    return FALSE;

  uses = cug_lifetime_list_uses (&self->allocation->lifetime);
  for (guint i = 0; i < uses->len; i++)
    if (!cug_timeline_wait (g_array_index (uses, CugUse, i), error))
      return FALSE;

  context = self->device->context;
  if (!cug_context_wait (context, error))
    return FALSE;

  cug_releases_run_if_idle (context);
  return cug_context_check_alive (context, error);
}

/**
 * cug_buffer_close:
 * @self: a buffer
 *
 * Releases the memory as dropping the last reference would, without waiting. Work that is enqueued
 * or recorded goes on using it. Later use of the buffer or its slices fails with
 * %CUG_CUDA_ERROR_CLOSED.
 *
 * Closing a slice closes that object alone.
 *
 * Since: 1.0
 */
void
cug_buffer_close (CugBuffer *self)
{
  g_return_if_fail (CUG_IS_BUFFER (self));

  close_buffer_once (self, TRUE);
  cug_releases_run ();
}
