/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-memory-resource.h"

G_BEGIN_DECLS

#define CUG_TYPE_GRAPH_MEMORY_RESOURCE (cug_graph_memory_resource_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugGraphMemoryResource,
                      cug_graph_memory_resource,
                      CUG,
                      GRAPH_MEMORY_RESOURCE,
                      CugMemoryResource)

CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_graph_memory_resource_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_graph_memory_resource_get_device (CugGraphMemoryResource *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_graph_memory_resource_get_reserved_bytes (CugGraphMemoryResource *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_memory_resource_trim (CugGraphMemoryResource *self, GError **error);

G_END_DECLS
