/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-device-private.h"

#include "core/cug-async-private.h"
#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-spoiling-private.h"
#include "cug-enums.h"

/**
 * CugDevice:
 *
 * A GPU, or the built-in CPU device. It is the first object that a program needs: a [class@Stream],
 * a [class@MemoryResource] and a [class@Program] each belong to one.
 *
 * ```c
 * CugDevice *chosen = cug_device_get_default (&error);
 *
 * g_print ("%s has %u multiprocessors\n", cug_device_get_name (chosen),
 *          cug_device_get_multiprocessor_count (chosen));
 * ```
 *
 * The CPU device runs the same programs as a GPU, asynchronously, and refuses what a GPU refuses.
 * [method@Device.has_feature] tells what a device can do. Each call makes its device's context
 * current and then restores the caller's, so any thread may use any device.
 *
 * See [Devices](streams.html#devices) and [the CPU device](cpu-device.html).
 *
 * Since: 1.0
 */
G_DEFINE_FINAL_TYPE (CugDevice, cug_device, G_TYPE_OBJECT)

static void
cug_device_finalize (GObject *object)
{
  g_clear_pointer (&CUG_DEVICE (object)->context, cug_lifetime_unhold);

  G_OBJECT_CLASS (cug_device_parent_class)->finalize (object);
}

static void
cug_device_class_init (CugDeviceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_device_finalize;

  /**
   * CugDevice:kind:
   *
   * Whether this is a GPU or the CPU device.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "kind", CUG_TYPE_DEVICE_KIND, G_CALLBACK (cug_device_get_kind));

  /**
   * CugDevice:name:
   *
   * The name of the hardware.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "name", G_TYPE_STRING, G_CALLBACK (cug_device_get_name));

  /**
   * CugDevice:id:
   *
   * The ordinal among the devices of its kind.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "id", G_TYPE_INT, G_CALLBACK (cug_device_get_id));

  /**
   * CugDevice:context-handle:
   *
   * The `CUcontext`.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "context-handle", G_TYPE_UINT64,
                        G_CALLBACK (cug_device_get_context_handle));

  /**
   * CugDevice:compute-capability:
   *
   * The compute capability times ten.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "compute-capability", G_TYPE_UINT,
                        G_CALLBACK (cug_device_get_compute_capability));

  /**
   * CugDevice:multiprocessor-count:
   *
   * The number of multiprocessors or cores.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "multiprocessor-count", G_TYPE_UINT,
                        G_CALLBACK (cug_device_get_multiprocessor_count));

  /**
   * CugDevice:warp-size:
   *
   * The number of threads in a warp.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "warp-size", G_TYPE_UINT, G_CALLBACK (cug_device_get_warp_size));

  /**
   * CugDevice:max-threads-per-block:
   *
   * The most threads that a block can have.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "max-threads-per-block", G_TYPE_UINT,
                        G_CALLBACK (cug_device_get_max_threads_per_block));

  /**
   * CugDevice:max-shared-memory:
   *
   * The most shared memory that a block can have, in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "max-shared-memory", G_TYPE_UINT,
                        G_CALLBACK (cug_device_get_max_shared_memory));

  /**
   * CugDevice:total-memory:
   *
   * The size of the device's memory in bytes.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "total-memory", G_TYPE_UINT64,
                        G_CALLBACK (cug_device_get_total_memory));
}

static void
cug_device_init (CugDevice *self)
{
}

/* A driver before CUDA 12.9 may have such pools, but has no attribute that says so. */
static gboolean
can_make_pinned_pool (CugContext *context)
{
  CUmemPoolProps properties = { .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = cug_context_get_pinned_location (context) };
  g_auto (CugScope) scope = { 0 };
  CUmemoryPool pool;

  if (!cug_scope_enter (&scope, context, NULL) ||
      context->driver->MemPoolCreate (&pool, &properties) != CUDA_SUCCESS)
    return FALSE;

  context->driver->MemPoolDestroy (pool);
  return TRUE;
}

static gboolean
detect_feature (CugContext *context, int version, CugFeature feature)
{
#define HAS(attribute) (cug_context_get_attribute (context, CU_DEVICE_ATTRIBUTE_##attribute) != 0)
  switch (feature)
    {
    case CUG_FEATURE_DEVICE_POOLS:
      return HAS (MEMORY_POOLS_SUPPORTED);
    case CUG_FEATURE_PINNED_POOLS:
      if (version < 12090)
        return HAS (MEMORY_POOLS_SUPPORTED) && can_make_pinned_pool (context);
      return HAS (HOST_MEMORY_POOLS_SUPPORTED) || HAS (HOST_NUMA_MEMORY_POOLS_SUPPORTED);
    case CUG_FEATURE_UNIFIED_MEMORY:
      return HAS (MANAGED_MEMORY);
    case CUG_FEATURE_UNIFIED_POOLS:
      return version >= 13000 && HAS (MEMORY_POOLS_SUPPORTED) && HAS (CONCURRENT_MANAGED_ACCESS);
    case CUG_FEATURE_PREFETCH:
      return HAS (CONCURRENT_MANAGED_ACCESS);
    case CUG_FEATURE_DISCARD:
      return context->all_concurrent && context->driver->MemDiscardBatchAsync != NULL;
    case CUG_FEATURE_VIRTUAL_MEMORY:
      return HAS (VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
    case CUG_FEATURE_IPC_MEMORY:
      return (cug_context_get_attribute (context,
                                         CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES) &
              CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) != 0;
    case CUG_FEATURE_IPC_EVENTS:
      return HAS (IPC_EVENT_SUPPORTED);
    case CUG_FEATURE_CONDITIONALS:
      return context->builtin_results[CUG_BUILTIN_SET_CONDITION] == CUDA_SUCCESS;
    case CUG_FEATURE_BRANCHES:
      return version >= 12080 &&
             context->builtin_results[CUG_BUILTIN_SET_CONDITION] == CUDA_SUCCESS;
    case CUG_FEATURE_COOPERATIVE_LAUNCH:
      return HAS (COOPERATIVE_LAUNCH);
    case CUG_FEATURE_CLUSTERS:
      return HAS (CLUSTER_LAUNCH);
    case CUG_FEATURE_GPU_BINARIES:
      return context->backend->kind == CUG_DEVICE_KIND_CUDA;
    case CUG_FEATURE_HALF_GEMM:
      return context->backend->blas->supports (CUG_DATA_TYPE_FLOAT16);
    }
#undef HAS

  return FALSE;
}

static guint
detect_features (CugContext *context)
{
  g_autoptr (GEnumClass) features = g_type_class_ref (CUG_TYPE_FEATURE);
  g_autofree GDebugKey *keys = g_new (GDebugKey, features->n_values);
  guint found = 0;
  int version = 0;

  context->driver->DriverGetVersion (&version);
  for (guint i = 0; i < features->n_values; i++)
    {
      keys[i] = (GDebugKey){
        .key = features->values[i].value_nick,
        .value = 1U << features->values[i].value,
      };
      if (detect_feature (context, version, features->values[i].value))
        found |= keys[i].value;
    }

  return found &
         ~g_parse_debug_string (g_getenv ("CUG_DISABLE_FEATURES"), keys, features->n_values);
}

CugDevice *
cug_device_new (const CugBackend *backend, CUcontext handle, gboolean wrapped, GError **error)
{
  g_autoptr (CugDevice) self = g_object_new (CUG_TYPE_DEVICE, NULL);
  CugContext *context = cug_context_new (backend, handle, wrapped, error);
  size_t total = 0;
  CUresult result;

  self->context = context;
  if (context == NULL)
    return NULL;

  result = backend->driver.DeviceGetName (self->name, sizeof self->name, context->device);
  if (!cug_context_check (context, result, "read the device's name", error))
    return NULL;

  result = backend->driver.DeviceTotalMem (&total, context->device);
  if (!cug_context_check (context, result, "read the device's memory size", error))
    return NULL;

#define GET(attribute) (guint) cug_context_get_attribute (context, CU_DEVICE_ATTRIBUTE_##attribute)
  self->total_memory = total;
  self->features = detect_features (context);
  self->compute_capability = GET (COMPUTE_CAPABILITY_MAJOR) * 10 + GET (COMPUTE_CAPABILITY_MINOR);
  self->limits = (CugLimits){
    .max_threads_per_block = GET (MAX_THREADS_PER_BLOCK),
    .max_block = { GET (MAX_BLOCK_DIM_X), GET (MAX_BLOCK_DIM_Y), GET (MAX_BLOCK_DIM_Z) },
    .max_grid = { GET (MAX_GRID_DIM_X), GET (MAX_GRID_DIM_Y), GET (MAX_GRID_DIM_Z) },
    .max_shared_memory = GET (MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    .multiprocessors = GET (MULTIPROCESSOR_COUNT),
    .warp_size = GET (WARP_SIZE),
  };
#undef GET

  return g_steal_pointer (&self);
}

static CugContext *
get_device_context (CugDevice *self, GError **error)
{
  if (self->context == NULL)
    return cug_fail_null (error, CLOSED, "This device is empty: get one from Device.get_default()");

  return self->context;
}

CugContext *
cug_device_resolve (CugDevice **device, GError **error)
{
  if (!cug_thread_check (error))
    return NULL;
  if (*device == NULL)
    g_set_object (device, cug_device_get_default (error));

  return *device != NULL ? get_device_context (*device, error) : NULL;
}

gboolean
cug_device_require (CugDevice *self, CugFeature feature, GError **error)
{
  if (!cug_device_has_feature (self, feature))
    return cug_fail (error, NOT_SUPPORTED,
                     "%s lacks the feature “%s”: check for it with Device.has_feature(), and do "
                     "without it here",
                     self->name, cug_enum_get_nick (CUG_TYPE_FEATURE, feature));

  return TRUE;
}

gpointer
cug_device_get_shared (
    CugDevice *self, GQuark key, CugSharedFunc make, gconstpointer data, GError **error)
{
  gpointer shared = g_object_get_qdata (G_OBJECT (self), key);

  if (shared != NULL)
    return shared;

  shared = make (self, data, error);
  if (shared == NULL)
    return NULL;

  if (!g_object_replace_qdata (G_OBJECT (self), key, NULL, shared, cug_lifetime_unhold, NULL))
    cug_lifetime_unhold (shared); /* Another thread was first. */

  return g_object_get_qdata (G_OBJECT (self), key);
}

/**
 * cug_device_get_kind:
 * @self: a device
 *
 * Tells a GPU from the CPU device.
 *
 * Returns: the kind
 *
 * Since: 1.0
 */
CugDeviceKind
cug_device_get_kind (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), CUG_DEVICE_KIND_CPU);

  return self->context != NULL ? self->context->backend->kind : CUG_DEVICE_KIND_CPU;
}

/**
 * cug_device_get_name:
 * @self: a device
 *
 * Gets the name of the hardware.
 *
 * Returns: the name
 *
 * Since: 1.0
 */
const char *
cug_device_get_name (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), NULL);

  return self->name;
}

/**
 * cug_device_get_id:
 * @self: a device
 *
 * Gets the ordinal among the devices of its kind.
 *
 * Returns: the ordinal
 *
 * Since: 1.0
 */
int
cug_device_get_id (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), -1);

  return self->context != NULL ? self->context->device : -1;
}

/**
 * cug_device_get_context_handle:
 * @self: a device
 *
 * Gets the `CUcontext`, for other libraries.
 *
 * Returns: the handle
 *
 * Since: 1.0
 */
guint64
cug_device_get_context_handle (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  return self->context != NULL ? cug_pointer_to_address (self->context->handle) : 0;
}

static CUG_THREAD_LOCAL guint n_user_pushes;

/**
 * cug_device_push_current:
 * @self: a device
 * @error: return location for an error
 *
 * Makes the device's context current on this thread, until [method@Device.pop_current].
 *
 * No call of this library needs that, but each is slightly quicker when it finds the context
 * current. Code that calls the driver itself does need it.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_device_push_current (CugDevice *self, GError **error)
{
  CugContext *context;
  CUresult result;

  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);

  context = cug_device_resolve (&self, error);
  if (context == NULL)
    return FALSE;

  result = context->driver->CtxPushCurrent (context->handle);
  if (!cug_context_check (context, result, "use the device's context", error))
    return FALSE;

  n_user_pushes++;
  return TRUE;
}

/**
 * cug_device_pop_current:
 * @self: a device
 * @error: return location for an error
 *
 * Undoes this thread's last [method@Device.push_current], which must have been for this device.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_device_pop_current (CugDevice *self, GError **error)
{
  CUcontext current = NULL;
  CugContext *context;

  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);

  context = cug_device_resolve (&self, error);
  if (context == NULL)
    return FALSE;

  context->driver->CtxGetCurrent (&current);
  if (n_user_pushes == 0 || current != context->handle)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The device is not the last that this thread gave to push_current(): pop "
                     "devices in the reverse order of pushing them");

  n_user_pushes--;
  return cug_context_check (context, context->driver->CtxPopCurrent (&current),
                            "restore the thread's context", error);
}

/**
 * cug_device_has_feature:
 * @self: a device
 * @feature: the feature
 *
 * Checks for something that not every device and driver has. `CUG_DISABLE_FEATURES` hides the
 * features that it lists, such as `device-pools,clusters`, to test a program without them.
 *
 * Returns: whether the device has it
 *
 * Since: 1.0
 */
gboolean
cug_device_has_feature (CugDevice *self, CugFeature feature)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);

  return (guint) feature < 32 && (self->features & 1U << feature) != 0;
}

/**
 * cug_device_get_compute_capability:
 * @self: a device
 *
 * Gets the compute capability times ten, such as 90.
 *
 * Returns: the capability; 0 for the CPU device
 *
 * Since: 1.0
 */
guint
cug_device_get_compute_capability (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  return self->compute_capability;
}

/**
 * cug_device_get_multiprocessor_count:
 * @self: a device
 *
 * Counts a GPU's multiprocessors, or the cores that the CPU device uses.
 *
 * Returns: the count
 *
 * Since: 1.0
 */
guint
cug_device_get_multiprocessor_count (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  return self->limits.multiprocessors;
}

/**
 * cug_device_get_warp_size:
 * @self: a device
 *
 * Gets the number of threads in a warp.
 *
 * Returns: the number
 *
 * Since: 1.0
 */
guint
cug_device_get_warp_size (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  return self->limits.warp_size;
}

/**
 * cug_device_get_max_threads_per_block:
 * @self: a device
 *
 * Gets the most threads that a block can have. A kernel may allow fewer.
 *
 * Returns: the limit
 *
 * Since: 1.0
 */
guint
cug_device_get_max_threads_per_block (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  return self->limits.max_threads_per_block;
}

/**
 * cug_device_get_max_shared_memory:
 * @self: a device
 *
 * Gets the most shared memory, static and dynamic, that a block can have.
 *
 * Returns: the limit in bytes
 *
 * Since: 1.0
 */
guint
cug_device_get_max_shared_memory (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  return self->limits.max_shared_memory;
}

/**
 * cug_device_get_max_block_size:
 * @self: a device
 * @x: (out) (optional): the width
 * @y: (out) (optional): the height
 * @z: (out) (optional): the depth
 *
 * Gets the limit of each dimension of a block.
 *
 * Since: 1.0
 */
void
cug_device_get_max_block_size (CugDevice *self, guint *x, guint *y, guint *z)
{
  g_return_if_fail (CUG_IS_DEVICE (self));

  cug_unpack_size (self->limits.max_block, x, y, z);
}

/**
 * cug_device_get_max_grid_size:
 * @self: a device
 * @x: (out) (optional): the width
 * @y: (out) (optional): the height
 * @z: (out) (optional): the depth
 *
 * Gets the limit of each dimension of a grid.
 *
 * Since: 1.0
 */
void
cug_device_get_max_grid_size (CugDevice *self, guint *x, guint *y, guint *z)
{
  g_return_if_fail (CUG_IS_DEVICE (self));

  cug_unpack_size (self->limits.max_grid, x, y, z);
}

/**
 * cug_device_get_total_memory:
 * @self: a device
 *
 * Gets the size of the device's memory.
 *
 * Returns: the size in bytes
 *
 * Since: 1.0
 */
guint64
cug_device_get_total_memory (CugDevice *self)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  return self->total_memory;
}

/**
 * cug_device_get_free_memory:
 * @self: a device
 * @error: return location for an error
 *
 * Asks how much of the device's memory no process and no pool has taken.
 *
 * Returns: the size in bytes, or 0 on error
 *
 * Since: 1.0
 */
guint64
cug_device_get_free_memory (CugDevice *self, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  size_t available = 0, total = 0;
  CUresult result;

  g_return_val_if_fail (CUG_IS_DEVICE (self), 0);

  if (get_device_context (self, error) == NULL || !cug_scope_enter (&scope, self->context, error))
    return 0;

  result = self->context->driver->MemGetInfo (&available, &total);
  if (!cug_context_check (self->context, result, "read the free memory", error))
    return 0;

  return available;
}

/**
 * cug_device_can_access_peer:
 * @self: a device
 * @peer: another device
 *
 * Checks whether this device's kernels can be given access to @peer's memory.
 *
 * Returns: whether they can
 *
 * Since: 1.0
 */
gboolean
cug_device_can_access_peer (CugDevice *self, CugDevice *peer)
{
  int possible = FALSE;

  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);
  g_return_val_if_fail (CUG_IS_DEVICE (peer), FALSE);

  if (self->context == NULL || peer->context == NULL ||
      self->context->backend != peer->context->backend || !cug_thread_check (NULL))
    return FALSE;

  self->context->driver->DeviceCanAccessPeer (&possible, self->context->device,
                                              peer->context->device);
  return possible;
}

static GPtrArray *
list_timelines_to_wait_for (CugDevice *self, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  g_autoptr (GPtrArray) timelines = NULL;

  if (get_device_context (self, error) == NULL ||
      !cug_scope_enter_quickly (&scope, self->context, error))
    return NULL;

  cug_releases_run (); /* A dropped builder's capture ends here. */
  timelines = cug_context_list_timelines (self->context);
  for (guint i = 0; i < timelines->len; i++)
    if (g_atomic_pointer_get (&((CugTimeline *) timelines->pdata[i])->recorder) != NULL)
      return cug_fail_null (error, CAPTURE,
                            "Cannot wait for the whole device while a capture is open: end it, or "
                            "wait for single streams");

  return g_steal_pointer (&timelines);
}

/**
 * cug_device_synchronize:
 * @self: a device
 * @error: return location for an error
 *
 * Waits for all work that this library has enqueued on the device. Other libraries' work is not
 * waited for. While a builder is capturing this is refused, and the capture goes on.
 *
 * Returns: whether the work succeeded
 *
 * Since: 1.0
 */
gboolean
cug_device_synchronize (CugDevice *self, GError **error)
{
  int earlier_reports = cug_spoiling_count_reports ();
  g_autoptr (GPtrArray) timelines = NULL;
  g_auto (CugScope) scope = { 0 };

  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);

  timelines = list_timelines_to_wait_for (self, error);
  if (timelines == NULL || !cug_context_wait (self->context, error))
    return FALSE;

  for (guint i = 0; i < timelines->len; i++)
    if (!cug_timeline_check_unspoiled (timelines->pdata[i], earlier_reports, error))
      return FALSE;

  cug_releases_run_if_idle (self->context);
  return cug_scope_enter_quickly (&scope, self->context, error); /* A fault shows here. */
}

/**
 * cug_device_synchronize_async:
 * @self: a device
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Waits as [method@Device.synchronize] does, without blocking.
 *
 * Since: 1.0
 */
void
cug_device_synchronize_async (CugDevice *self,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  g_autoptr (GPtrArray) timelines = NULL;
  g_autoptr (GArray) uses = NULL;
  g_autoptr (GTask) task = NULL;
  GError *error = NULL;

  g_return_if_fail (CUG_IS_DEVICE (self));

  task = cug_task_new (self, cancellable, callback, user_data, cug_device_synchronize_async);
  timelines = list_timelines_to_wait_for (self, &error);
  if (timelines == NULL)
    {
      g_task_return_error (task, error);
      return;
    }

  uses = g_array_new (FALSE, FALSE, sizeof (CugUse));
  for (guint i = 0; i < timelines->len; i++)
    {
      CugUse use = cug_timeline_get_last_use (timelines->pdata[i]);

      g_array_append_val (uses, use);
    }

  cug_task_return_after_uses (task, self->context, uses, NULL);
}

/**
 * cug_device_synchronize_finish:
 * @self: a device
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Device.synchronize_async].
 *
 * Returns: whether the work succeeded
 *
 * Since: 1.0
 */
gboolean
cug_device_synchronize_finish (CugDevice *self, GAsyncResult *result, GError **error)
{
  return cug_task_finish (self, result, cug_device_synchronize_async, error);
}

/**
 * cug_device_collect:
 * @self: a device
 * @wait: whether to wait for the work that still uses dropped resources
 * @error: return location for an error
 *
 * Releases what has been closed or dropped, and gives back memory that is kept for reuse.
 *
 * Ordinary calls release as they go, so this is for tests, for measuring memory, and for the end
 * of a phase.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_device_collect (CugDevice *self, gboolean wait, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (self), FALSE);

  return get_device_context (self, error) != NULL &&
         cug_releases_collect (self->context, wait, error);
}
