/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-memory-resource.h"

G_BEGIN_DECLS

/**
 * CugLocation:
 * @CUG_LOCATION_ANY: wherever it is used
 * @CUG_LOCATION_DEVICE: on the resource's device
 * @CUG_LOCATION_HOST: on the host
 *
 * Where unified memory prefers to be.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_LOCATION_ANY,
  CUG_LOCATION_DEVICE,
  CUG_LOCATION_HOST,
} CugLocation;

#define CUG_TYPE_POOL_MEMORY_RESOURCE (cug_pool_memory_resource_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugPoolMemoryResource, cug_pool_memory_resource, POOL_MEMORY_RESOURCE)

CUG_AVAILABLE_IN_1_0
CugPoolMemoryResource *cug_pool_memory_resource_new_from_ipc (CugDevice *device,
                                                              GBytes *descriptor,
                                                              int fd,
                                                              GError **error);
CUG_AVAILABLE_IN_1_0
GBytes *cug_pool_memory_resource_export_ipc (CugPoolMemoryResource *self, int *fd, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_pool_memory_resource_get_device (CugPoolMemoryResource *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_pool_memory_resource_get_pooled (CugPoolMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_pool_memory_resource_get_current_bytes (CugPoolMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_pool_memory_resource_get_peak_bytes (CugPoolMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_pool_memory_resource_get_reserved_bytes (CugPoolMemoryResource *self);
CUG_AVAILABLE_IN_1_0
void cug_pool_memory_resource_reset_peak (CugPoolMemoryResource *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_pool_memory_resource_trim (CugPoolMemoryResource *self, guint64 keep, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_pool_memory_resource_set_peer_access (CugPoolMemoryResource *self,
                                                   CugDevice *peer,
                                                   gboolean allowed,
                                                   GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_pool_memory_resource_has_peer_access (CugPoolMemoryResource *self, CugDevice *peer);

#define CUG_TYPE_DEVICE_MEMORY_RESOURCE (cug_device_memory_resource_get_type ())
#define CUG_TYPE_PINNED_MEMORY_RESOURCE (cug_pinned_memory_resource_get_type ())
#define CUG_TYPE_UNIFIED_MEMORY_RESOURCE (cug_unified_memory_resource_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugDeviceMemoryResource,
                           cug_device_memory_resource,
                           DEVICE_MEMORY_RESOURCE)
CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugPinnedMemoryResource,
                           cug_pinned_memory_resource,
                           PINNED_MEMORY_RESOURCE)
CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugUnifiedMemoryResource,
                           cug_unified_memory_resource,
                           UNIFIED_MEMORY_RESOURCE)

CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_device_memory_resource_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_pinned_memory_resource_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_unified_memory_resource_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_device_get_memory_resource (CugDevice *self);

G_END_DECLS
