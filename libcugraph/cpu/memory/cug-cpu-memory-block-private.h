/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-context-private.h"

#define CUG_CPU_ALIGNMENT 256

/* The unit in which pools grow and virtual memory is mapped. */
#define CUG_CPU_GRANULARITY ((gsize) 2 << 20)

typedef enum
{
  CUG_CPU_MEMORY_PAGEABLE, /* unknown to the driver */
  CUG_CPU_MEMORY_DEVICE,
  CUG_CPU_MEMORY_PINNED,
  CUG_CPU_MEMORY_MANAGED,
} CugCpuMemoryKind;

typedef enum
{
  CUG_CPU_ORIGIN_UNPOOLED,
  CUG_CPU_ORIGIN_POOL,
  CUG_CPU_ORIGIN_GRAPH,
  CUG_CPU_ORIGIN_VIRTUAL,
} CugCpuOrigin;

typedef struct
{
  guint64 start;
  gsize size;
} CugCpuSpan;

typedef struct _CugCpuBlock CugCpuBlock;

/* An allocation. It can be found by address for as long as it has a reference, and holds one on
 * itself for each allocation whose free has not run yet. */
struct _CugCpuBlock
{
  CugCpuSpan span;
  grefcount references;
  guint64 id;
  CugCpuMemoryKind kind;
  CugCpuOrigin origin;
  CUdevice device;
  CUcontext context; /* of unpooled memory */
  CUmemoryPool pool;
  guint access; /* of graph and virtual memory: a bit for each device */

  gboolean is_allocated; /* as callers see it: in the order of their calls */
  guint n_holds;         /* as work sees it: the memory is there while this is not 0 */
  gboolean is_borrowed;  /* the bytes are someone else's: neither counted nor poisoned */

  void (*release) (CugCpuBlock *self); /* gives the storage back */
  gpointer advice;                     /* of managed memory, once it has any */

  union
  {
    struct
    {
      guint64 freeing_stream;
      guint64 offset; /* in a shared pool's file */
    } pooled;
    struct
    {
      guint64 owner; /* the id of the graph that allocates it; 0 in quarantine */
      gboolean is_freed_by_owner;
      gboolean is_resident;
    } graph;
    gpointer physical;
  };
};

static inline gsize
cug_cpu_round_up (gsize size, gsize unit)
{
  return (size + unit - 1) / unit * unit;
}

static inline gboolean
cug_cpu_span_contains (const CugCpuSpan *self, guint64 address, gsize size)
{
  return address >= self->start && size <= self->size && address - self->start <= self->size - size;
}

/* A set of disjoint spans, or of structures that start with one. */
GTree *cug_cpu_span_tree_new (void);
gpointer cug_cpu_span_tree_find (GTree *tree, guint64 address);

void cug_cpu_set_up_memory (void);
gsize cug_cpu_get_total_memory (void);
void cug_cpu_get_allocated (gsize *bytes, guint *blocks);

/* The devices share the host's memory, and none of them gets more. */
CUresult cug_cpu_check_room (gsize size);
void cug_cpu_count_allocation (gsize size);
void cug_cpu_count_free (gsize size);

/* A new block is not allocated yet. cug_cpu_block_new() returns NULL if the host has no memory left. */
CugCpuBlock *
cug_cpu_block_new (CugCpuMemoryKind kind, CugCpuOrigin origin, CUdevice device, gsize size);
CugCpuBlock *cug_cpu_block_new_mapped (
    CugCpuMemoryKind kind, CugCpuOrigin origin, CUdevice device, gpointer start, gsize size);
CugCpuBlock *cug_cpu_block_ref (CugCpuBlock *self);
void cug_cpu_block_unref (CugCpuBlock *self);

/* A free has two halves: the call, and the moment at which its stream gets there. */
void cug_cpu_block_allocate (CugCpuBlock *self);
void cug_cpu_block_begin_free (CugCpuBlock *self);
void cug_cpu_block_finish_free (CugCpuBlock *self);

/* Does nothing outside strict mode. */
void cug_cpu_block_poison (CugCpuBlock *self);

/* Lets the host take back the pages of a large block, whose contents are lost. */
void cug_cpu_block_drop_pages (CugCpuBlock *self);

gboolean cug_cpu_block_is_accessible (CugCpuBlock *self, CUcontext context);

/* Finds freed blocks too, while they are kept. */
CugCpuBlock *cug_cpu_block_find (guint64 address);
GPtrArray *cug_cpu_list_blocks (void);

/* Applies @descriptions to a set of devices, or leaves it alone if one is invalid. */
CUresult
cug_cpu_apply_access (guint *access, const CUmemAccessDesc *descriptions, gsize n_descriptions);
