/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-memory-resource.h"

G_BEGIN_DECLS

#define CUG_TYPE_TEMPORARY_MEMORY_RESOURCE (cug_temporary_memory_resource_get_type ())

CUG_AVAILABLE_IN_1_1
G_DECLARE_FINAL_TYPE (CugTemporaryMemoryResource,
                      cug_temporary_memory_resource,
                      CUG,
                      TEMPORARY_MEMORY_RESOURCE,
                      CugMemoryResource)

CUG_AVAILABLE_IN_1_1
CugMemoryResource *cug_temporary_memory_resource_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_1
CugDevice *cug_temporary_memory_resource_get_device (CugTemporaryMemoryResource *self);

G_END_DECLS
