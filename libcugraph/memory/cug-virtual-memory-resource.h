/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-memory-resource.h"

G_BEGIN_DECLS

#define CUG_TYPE_VIRTUAL_MEMORY_RESOURCE (cug_virtual_memory_resource_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugVirtualMemoryResource,
                      cug_virtual_memory_resource,
                      CUG,
                      VIRTUAL_MEMORY_RESOURCE,
                      CugMemoryResource)

CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_virtual_memory_resource_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_virtual_memory_resource_get_device (CugVirtualMemoryResource *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_virtual_memory_resource_grow (CugVirtualMemoryResource *self,
                                           CugBuffer *buffer,
                                           guint64 size,
                                           GError **error);

G_END_DECLS
