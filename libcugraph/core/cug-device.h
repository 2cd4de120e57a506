/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CugFeature:
 * @CUG_FEATURE_DEVICE_POOLS: device memory can come from a pool
 * @CUG_FEATURE_PINNED_POOLS: pinned memory can come from a pool
 * @CUG_FEATURE_UNIFIED_MEMORY: there is unified (managed) memory
 * @CUG_FEATURE_UNIFIED_POOLS: unified memory can come from a pool
 * @CUG_FEATURE_PREFETCH: unified memory can be prefetched and advised on
 * @CUG_FEATURE_DISCARD: the contents of unified memory can be discarded
 * @CUG_FEATURE_VIRTUAL_MEMORY: buffers can grow in place
 * @CUG_FEATURE_IPC_MEMORY: pools and buffers can be shared with another process
 * @CUG_FEATURE_IPC_EVENTS: events can be shared with another process
 * @CUG_FEATURE_CONDITIONALS: graphs can hold if and while nodes
 * @CUG_FEATURE_BRANCHES: graphs can hold if-else and switch nodes
 * @CUG_FEATURE_COOPERATIVE_LAUNCH: a kernel can synchronize its whole grid
 * @CUG_FEATURE_CLUSTERS: blocks can be launched in clusters
 * @CUG_FEATURE_GPU_BINARIES: cubin, PTX and fatbin files can be loaded
 * @CUG_FEATURE_HALF_GEMM: matrix products take float16 and bfloat16
 *
 * Something that not every device and driver has.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_FEATURE_DEVICE_POOLS,
  CUG_FEATURE_PINNED_POOLS,
  CUG_FEATURE_UNIFIED_MEMORY,
  CUG_FEATURE_UNIFIED_POOLS,
  CUG_FEATURE_PREFETCH,
  CUG_FEATURE_DISCARD,
  CUG_FEATURE_VIRTUAL_MEMORY,
  CUG_FEATURE_IPC_MEMORY,
  CUG_FEATURE_IPC_EVENTS,
  CUG_FEATURE_CONDITIONALS,
  CUG_FEATURE_BRANCHES,
  CUG_FEATURE_COOPERATIVE_LAUNCH,
  CUG_FEATURE_CLUSTERS,
  CUG_FEATURE_GPU_BINARIES,
  CUG_FEATURE_HALF_GEMM,
} CugFeature;

/**
 * CugComponent:
 * @CUG_COMPONENT_DRIVER: NVIDIA's driver
 * @CUG_COMPONENT_NVRTC: the compiler for GPUs
 * @CUG_COMPONENT_CUBLAS: the library for matrix products on GPUs
 * @CUG_COMPONENT_HOST_COMPILER: the C++ compiler for the CPU device
 *
 * Software that the library looks for at run time.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_COMPONENT_DRIVER,
  CUG_COMPONENT_NVRTC,
  CUG_COMPONENT_CUBLAS,
  CUG_COMPONENT_HOST_COMPILER,
} CugComponent;

CUG_AVAILABLE_IN_1_0
char *cug_component_describe (CugComponent component, GError **error);

#define CUG_TYPE_DEVICE (cug_device_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugDevice, cug_device, CUG, DEVICE, GObject)

CUG_AVAILABLE_IN_1_0
CugDevice *cug_device_get_default (GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_device_get (guint ordinal, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_device_get_cpu (void);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_device_lookup (const char *name, GError **error);
CUG_AVAILABLE_IN_1_0
int cug_device_get_count (GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_device_new_for_context (guint64 handle, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_device_new_for_context_full (guint64 handle,
                                            gpointer data,
                                            GDestroyNotify destroy,
                                            GError **error);

CUG_AVAILABLE_IN_1_0
CugDeviceKind cug_device_get_kind (CugDevice *self);
CUG_AVAILABLE_IN_1_0
const char *cug_device_get_name (CugDevice *self);
CUG_AVAILABLE_IN_1_0
int cug_device_get_id (CugDevice *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_device_get_context_handle (CugDevice *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_device_push_current (CugDevice *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_device_pop_current (CugDevice *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_device_has_feature (CugDevice *self, CugFeature feature);
CUG_AVAILABLE_IN_1_0
guint cug_device_get_compute_capability (CugDevice *self);
CUG_AVAILABLE_IN_1_0
guint cug_device_get_multiprocessor_count (CugDevice *self);
CUG_AVAILABLE_IN_1_0
guint cug_device_get_warp_size (CugDevice *self);
CUG_AVAILABLE_IN_1_0
guint cug_device_get_max_threads_per_block (CugDevice *self);
CUG_AVAILABLE_IN_1_0
guint cug_device_get_max_shared_memory (CugDevice *self);
CUG_AVAILABLE_IN_1_0
void cug_device_get_max_block_size (CugDevice *self, guint *x, guint *y, guint *z);
CUG_AVAILABLE_IN_1_0
void cug_device_get_max_grid_size (CugDevice *self, guint *x, guint *y, guint *z);
CUG_AVAILABLE_IN_1_0
guint64 cug_device_get_total_memory (CugDevice *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_device_get_free_memory (CugDevice *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_device_can_access_peer (CugDevice *self, CugDevice *peer);

CUG_AVAILABLE_IN_1_0
gboolean cug_device_synchronize (CugDevice *self, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_device_synchronize_async (CugDevice *self,
                                   GCancellable *cancellable,
                                   GAsyncReadyCallback callback,
                                   gpointer user_data);
CUG_AVAILABLE_IN_1_0
gboolean cug_device_synchronize_finish (CugDevice *self, GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_device_collect (CugDevice *self, gboolean wait, GError **error);

CUG_AVAILABLE_IN_1_1
void cug_declare_thread_safe (GDestroyNotify destroy);

G_END_DECLS
