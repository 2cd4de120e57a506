/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/memory/cug-cpu-memory-block-private.h"

/* The stream-ordered allocator: pools, and the memory of graphs. */

typedef struct
{
  guint64 current;
  guint64 high;
} CugCpuGauge;

static inline void
cug_cpu_gauge_set (CugCpuGauge *self, guint64 value)
{
  self->current = value;
  self->high = MAX (self->high, value);
}

struct CUmemPoolHandle_st
{
  CUmemPoolProps properties;
  CugCpuMemoryKind kind;
  CUdevice device;
  guint access; /* a bit for each device */
  gboolean is_default;
  gboolean is_imported;

  guint64 release_threshold;
  int reuse_policies[3];

  CugCpuGauge used;
  CugCpuGauge reserved;
  guint64 freeing; /* bytes whose free has been enqueued */

  /* Freed blocks, the latest first. With what is used, they never exceed what is reserved. */
  GQueue spares;
  guint64 spare_bytes;

  /* The file behind a pool that can be shared; -1 otherwise. */
  int descriptor;
  guint64 file_size;
};

CUresult cug_cpu_pool_new (const CUmemPoolProps *properties, CUmemoryPool *pool);

/* Makes @block the pool's, and allocates it. */
void cug_cpu_pool_adopt (CUmemoryPool self, CugCpuBlock *block);

/* Called when the last reference to a pool's block goes. */
void cug_cpu_pool_retire_block (CugCpuBlock *block);

/* Frees an allocated block in the order of @stream, or at once if that is NULL. */
void cug_cpu_block_free (CugCpuBlock *block, CUstream stream);

/* Brings each pool down to its release threshold, as any synchronization does. */
void cug_cpu_trim_pools (void);

guint cug_cpu_count_created_pools (void);
gsize cug_cpu_get_unused_pool_memory (void);
