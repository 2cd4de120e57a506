/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-memory-resource.h"

G_BEGIN_DECLS

#define CUG_TYPE_TRACKING_MEMORY_RESOURCE (cug_tracking_memory_resource_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugTrackingMemoryResource,
                      cug_tracking_memory_resource,
                      CUG,
                      TRACKING_MEMORY_RESOURCE,
                      CugMemoryResource)

CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_tracking_memory_resource_new (CugMemoryResource *upstream, GError **error);
CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_tracking_memory_resource_get_upstream (CugTrackingMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_tracking_memory_resource_get_current_bytes (CugTrackingMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_tracking_memory_resource_get_peak_bytes (CugTrackingMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint cug_tracking_memory_resource_get_allocation_count (CugTrackingMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_tracking_memory_resource_get_limit (CugTrackingMemoryResource *self);
CUG_AVAILABLE_IN_1_0
void cug_tracking_memory_resource_set_limit (CugTrackingMemoryResource *self, guint64 limit);
CUG_AVAILABLE_IN_1_0
void cug_tracking_memory_resource_reset_peak (CugTrackingMemoryResource *self);
CUG_AVAILABLE_IN_1_0
GVariant *cug_tracking_memory_resource_list_allocations (CugTrackingMemoryResource *self);

G_END_DECLS
