/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-heap-private.h"
#include "memory/cug-memory-resource-private.h"
#include "memory/cug-pool-memory-resource.h"

struct _CugPoolMemoryResource
{
  CugMemoryResource parent_instance;

  CugDevice *device;
  CugPoolOptions options;
  CugLocation location;
  guint64 max_size;
  CugHeap *heap; /* owned, see cug_lifetime_disown() */
};

struct _CugPoolMemoryResourceClass
{
  CugMemoryResourceClass parent_class;
  CugMemoryKind kind;
};

/* Returns a hold on the heap. */
CugHold *cug_pool_memory_resource_hold (CugPoolMemoryResource *self, GError **error);
