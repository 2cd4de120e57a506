/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-pool-private.h"

typedef struct
{
  CugLifetime lifetime;
  CugMemoryKind kind;
  guint64 address;
} UnpooledBlock;

static void
release_pool (CugLifetime *lifetime)
{
  CugPool *self = (CugPool *) lifetime;
  g_auto (CugScope) scope = { 0 };

  cug_context_remove_cache (lifetime->context, self);
  cug_scope_enter_anyway (&scope, lifetime->context);
  g_clear_pointer (&self->handle, scope.driver->MemPoolDestroy);
  g_mutex_clear (&self->lock);
}

static void
shed_pool (CugLifetime *lifetime, gboolean out_of_memory)
{
  if (out_of_memory)
    cug_pool_trim ((CugPool *) lifetime, 0, NULL);
}

static CugPool *
new_pool (CugContext *context, const CugPoolOptions *options)
{
  static const CugLifetimeClass pool_class = { .release = release_pool, .shed = shed_pool };
  CugPool *self = cug_lifetime_new (&pool_class, sizeof *self, context);

  self->options = *options;
  self->name = (guint64) g_random_int () << 32 | g_random_int ();
  self->reach = options->kind == CUG_MEMORY_KIND_PINNED ? G_MAXUINT : 1U << context->device;
  g_mutex_init (&self->lock);
  cug_context_add_cache (context, self);
  return self;
}

static gpointer
new_shared_pool (CugDevice *device, gconstpointer options, GError **error)
{
  return new_pool (device->context, options);
}

CugPool *
cug_pool_get (CugDevice *device, const CugPoolOptions *options)
{
  char key[32];

  if (options->ipc || options->place != CUG_PLACE_ANYWHERE || options->release_threshold >= 0)
    return new_pool (device->context, options);

  g_snprintf (key, sizeof key, "cug-pool-%d-%d", options->kind, options->pooled);
  return cug_lifetime_hold (
      cug_device_get_shared (device, g_quark_from_string (key), new_shared_pool, options, NULL));
}

static CUresult
set_pool_access (CugContext *context, CUmemoryPool handle, CUdevice device)
{
  CUmemAccessDesc access = {
    .location = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device },
    .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
  };

  return context->driver->MemPoolSetAccess (handle, &access, 1);
}

/* Pinned memory belongs to the host, so every device that can gets access, as with an unpooled
 * block. Only the pool's own device must. */
static CUresult
grant_pool_access (CugPool *self, CUmemoryPool handle)
{
  CugContext *context = self->lifetime.context;
  CUresult result = set_pool_access (context, handle, context->device);
  int n_devices = 0;

  if (result != CUDA_SUCCESS || self->options.kind != CUG_MEMORY_KIND_PINNED)
    return result;

  context->driver->DeviceGetCount (&n_devices);
  for (int device = 0; device < n_devices; device++)
    if (device != context->device && set_pool_access (context, handle, device) != CUDA_SUCCESS)
      g_atomic_int_and (&self->reach, ~(1U << device));

  return CUDA_SUCCESS;
}

CugPool *
cug_pool_new_imported (CugContext *context,
                       const CugPoolOptions *options,
                       CUmemoryPool handle,
                       GError **error)
{
  CugPool *self = new_pool (context, options);
  g_autoptr (CugHold) hold = &self->lifetime;

  self->handle = handle;
  self->imported = TRUE;

  /* An imported pool inherits no access. */
  if (!cug_context_check (context, grant_pool_access (self, handle),
                          "give the device access to the pool", error))
    return NULL;

  return (CugPool *) g_steal_pointer (&hold);
}

static CUmemLocation
get_pool_location (const CugPool *self)
{
  const CugPoolOptions *options = &self->options;

  if (options->place == CUG_PLACE_NUMA_NODE)
    return (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST_NUMA, .id = options->numa_node };
  if (options->kind == CUG_MEMORY_KIND_PINNED)
    return cug_context_get_pinned_location (self->lifetime.context);
  if (options->place == CUG_PLACE_HOST)
    return (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST };
  if (options->place == CUG_PLACE_DEVICE || options->kind == CUG_MEMORY_KIND_DEVICE)
    return (CUmemLocation){
      .type = CU_MEM_LOCATION_TYPE_DEVICE,
      .id = self->lifetime.context->device,
    };

  return (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_NONE };
}

static CUresult
create_driver_pool (CugPool *self)
{
  CugContext *context = self->lifetime.context;
  cuuint64_t threshold = (cuuint64_t) self->options.release_threshold;
  CUmemPoolProps properties = {
    .allocType = self->options.kind == CUG_MEMORY_KIND_UNIFIED ? CU_MEM_ALLOCATION_TYPE_MANAGED
                                                               : CU_MEM_ALLOCATION_TYPE_PINNED,
    .handleTypes =
        self->options.ipc ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE,
    .location = get_pool_location (self),
  };
  CUmemoryPool handle;
  CUresult result = context->driver->MemPoolCreate (&handle, &properties);

  if (result != CUDA_SUCCESS)
    return result;

  result =
      context->driver->MemPoolSetAttribute (handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  if (result == CUDA_SUCCESS && self->options.kind == CUG_MEMORY_KIND_PINNED)
    result = grant_pool_access (self, handle);

  if (result == CUDA_SUCCESS)
    g_atomic_pointer_set (&self->handle, handle);
  else
    context->driver->MemPoolDestroy (handle);

  return result;
}

CUresult
cug_pool_get_handle (CugPool *self, CUmemoryPool *handle)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CUresult result = self->handle == NULL ? create_driver_pool (self) : CUDA_SUCCESS;

  *handle = self->handle;
  return result;
}

static CUresult
allocate_unpooled (CugPool *self, guint64 size, CUdeviceptr *address)
{
  const CugDriver *driver = self->lifetime.context->driver;
  void *pointer = NULL;
  CUresult result;

  if (self->options.kind == CUG_MEMORY_KIND_DEVICE)
    return driver->MemAlloc (address, size);

  if (self->options.kind == CUG_MEMORY_KIND_PINNED)
    {
      result = driver->MemHostAlloc (&pointer, size,
                                     CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
      *address = cug_pointer_to_address (pointer);
      return result;
    }

  result = driver->MemAllocManaged (address, size, CU_MEM_ATTACH_GLOBAL);

  /* The place is only a hint, so a failure to set it is ignored. */
  if (result == CUDA_SUCCESS && self->options.place != CUG_PLACE_ANYWHERE)
    driver->MemAdvise (*address, size, CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
                       get_pool_location (self));

  return result;
}

static CUresult
allocate_pooled (CugPool *self, guint64 size, CUdeviceptr *address)
{
  CugContext *context = self->lifetime.context;
  CUmemoryPool handle;
  CUresult result = cug_pool_get_handle (self, &handle);

  if (result != CUDA_SUCCESS)
    return result;

  result = context->driver->MemAllocFromPoolAsync (address, size, handle, context->service);
  if (result != CUDA_SUCCESS)
    return result;

  /* The service stream has no other work, so this is no wait. It makes the block usable anywhere. */
  result = context->driver->StreamSynchronize (context->service);
  if (result != CUDA_SUCCESS)
    context->driver->MemFreeAsync (*address, context->service);

  return result;
}

CUresult
cug_pool_allocate (CugPool *self, guint64 size, guint64 *address)
{
  CUdeviceptr pointer = 0;
  CUresult result;

  if (self->options.pooled)
    result = allocate_pooled (self, size, &pointer);
  else
    result = allocate_unpooled (self, size, &pointer);

  *address = pointer;
  return result;
}

static void
release_unpooled (CugLifetime *lifetime)
{
  UnpooledBlock *self = (UnpooledBlock *) lifetime;
  g_auto (CugScope) scope = { 0 };

  cug_scope_enter_anyway (&scope, lifetime->context);
  if (self->kind == CUG_MEMORY_KIND_PINNED)
    scope.driver->MemFreeHost (cug_address_to_pointer (self->address));
  else
    scope.driver->MemFree (self->address);
}

void
cug_pool_free (CugPool *self, guint64 address)
{
  /* These frees wait for every kernel, and hold up every thread's launches meanwhile. */
  static const CugLifetimeClass unpooled_class = { .release = release_unpooled, .blocks = TRUE };
  CugContext *context = self->lifetime.context;
  g_auto (CugScope) scope = { 0 };

  if (!self->options.pooled)
    {
      UnpooledBlock *block = cug_lifetime_new (&unpooled_class, sizeof *block, context);

      block->kind = self->options.kind;
      block->address = address;
      cug_lifetime_unhold (block);
      return;
    }

  cug_scope_enter_anyway (&scope, context);
  scope.driver->MemFreeAsync (address, context->service);

  /* Only after a wait does the driver apply the threshold, or may another process free its side. */
  if (self->options.release_threshold >= 0 || self->imported)
    scope.driver->StreamSynchronize (context->service);
}

gboolean
cug_pool_trim (CugPool *self, guint64 keep, GError **error)
{
  CugContext *context = self->lifetime.context;
  CUmemoryPool handle = g_atomic_pointer_get (&self->handle);
  g_auto (CugScope) scope = { 0 };
  CUresult result;

  if (!cug_scope_enter (&scope, context, error))
    return FALSE;
  if (handle == NULL || self->imported)
    return TRUE;

  result = scope.driver->StreamSynchronize (context->service);
  if (result == CUDA_SUCCESS)
    result = scope.driver->MemPoolTrimTo (handle, keep);

  return cug_context_check (context, result, "trim the pool", error);
}

guint64
cug_pool_get_reserved_bytes (CugPool *self)
{
  CUmemoryPool handle = g_atomic_pointer_get (&self->handle);
  g_auto (CugScope) scope = { 0 };
  cuuint64_t reserved = 0;

  if (handle != NULL && cug_scope_enter (&scope, self->lifetime.context, NULL))
    scope.driver->MemPoolGetAttribute (handle, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);

  return reserved;
}

const guint *
cug_pool_get_reach (CugPool *self)
{
  if (self->options.kind == CUG_MEMORY_KIND_DEVICE ||
      (self->options.kind == CUG_MEMORY_KIND_PINNED && self->options.pooled))
    return &self->reach;

  return NULL;
}

/* The pool's context is current if the memory is pooled, and otherwise @peer. */
static CUresult
enable_peer_access (CugPool *self, CugContext *peer)
{
  CugContext *context = self->lifetime.context;
  CUmemoryPool handle;
  CUresult result;

  if (!self->options.pooled)
    return peer->driver->CtxEnablePeerAccess (context->handle, 0);

  result = cug_pool_get_handle (self, &handle);
  if (result != CUDA_SUCCESS)
    return result;

  return set_pool_access (context, handle, peer->device);
}

gboolean
cug_pool_set_peer_access (CugPool *self, CugContext *peer, gboolean allowed, GError **error)
{
  CugContext *context = self->lifetime.context;
  g_auto (CugScope) scope = { 0 };
  CUresult result = CUDA_SUCCESS;

  if (!cug_scope_enter (&scope, self->options.pooled ? context : peer, error))
    return FALSE;

  /* Access is only ever added to the driver's mappings: work that is enqueued or recorded may need it. */
  if (allowed)
    result = enable_peer_access (self, peer);

  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED &&
      !cug_context_check (context, result, "give the other device access", error))
    return FALSE;

  if (allowed)
    g_atomic_int_or (&self->reach, 1U << peer->device);
  else
    g_atomic_int_and (&self->reach, ~(1U << peer->device));
  return TRUE;
}
