/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device-private.h"
#include "memory/cug-buffer.h"

/* Where the pages of a pool should be. */
typedef enum
{
  CUG_PLACE_ANYWHERE,
  CUG_PLACE_DEVICE,
  CUG_PLACE_HOST,
  CUG_PLACE_NUMA_NODE
} CugPlace;

typedef struct
{
  CugMemoryKind kind;
  gboolean pooled;
  gboolean ipc;
  CugPlace place;
  int numa_node;
  gint64 release_threshold; /* -1: keep all */
} CugPoolOptions;

/* Memory as the driver gives it: from one of its pools, or block by block. */
typedef struct
{
  CugLifetime lifetime;
  CugPoolOptions options;
  gboolean imported;
  guint64 name; /* random, and the same in each process that shares the pool */
  guint reach;  /* see CugAllocation */

  GMutex lock;
  CUmemoryPool handle; /* made on first use, since each reserves address space */
} CugPool;

/* Returns a hold. Pools with no special options are shared by all of a device's resources. */
CugPool *cug_pool_get (CugDevice *device, const CugPoolOptions *options);
CugPool *cug_pool_new_imported (CugContext *context,
                                const CugPoolOptions *options,
                                CUmemoryPool handle,
                                GError **error);

/* The context is current for these. */
CUresult cug_pool_get_handle (CugPool *self, CUmemoryPool *handle);
CUresult cug_pool_allocate (CugPool *self, guint64 size, guint64 *address);

/* The device has finished with the block. An unpooled one is freed when the device is idle. */
void cug_pool_free (CugPool *self, guint64 address);

gboolean cug_pool_trim (CugPool *self, guint64 keep, GError **error);
guint64 cug_pool_get_reserved_bytes (CugPool *self);
gboolean
cug_pool_set_peer_access (CugPool *self, CugContext *peer, gboolean allowed, GError **error);

/* What CugAllocation.reach is for this pool's memory. */
const guint *cug_pool_get_reach (CugPool *self);
