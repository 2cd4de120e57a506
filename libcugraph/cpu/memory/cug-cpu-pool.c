/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-pool-private.h"

#include <fcntl.h>
#include <unistd.h>

#include "cpu/memory/cug-cpu-pool-sharing-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"

#define MAX_SPARES_SEARCHED 64

static GList *pools;
static CUmemoryPool default_pools[CUG_CPU_MAX_DEVICES];

static CUresult
check_pool_properties (const CUmemPoolProps *properties)
{
  CUmemLocation location = properties->location;
  gboolean is_managed = properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;

  CUG_CPU_REQUIRE (is_managed || properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
  CUG_CPU_REQUIRE (properties->win32SecurityAttributes == NULL &&
                   cug_cpu_is_zero (properties->reserved, sizeof properties->reserved));
  if (!is_managed || location.type != CU_MEM_LOCATION_TYPE_NONE)
    CUG_CPU_REQUIRE (cug_cpu_location_check (location) == CUDA_SUCCESS);
  CUG_CPU_REQUIRE (!is_managed || properties->maxSize == 0);

  if (properties->handleTypes == CU_MEM_HANDLE_TYPE_NONE)
    return CUDA_SUCCESS;

  CUG_CPU_REQUIRE (!is_managed && location.type != CU_MEM_LOCATION_TYPE_HOST);
  return properties->handleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
             ? CUDA_SUCCESS
             : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult
cug_cpu_pool_new (const CUmemPoolProps *properties, CUmemoryPool *pool)
{
  gboolean on_device = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemoryPool self;

  CUG_CPU_TRY (check_pool_properties (properties));

  self = g_rc_box_new0 (struct CUmemPoolHandle_st);
  self->properties = *properties;
  self->device = on_device ? properties->location.id : 0;
  self->access = on_device ? 1u << self->device : 0;
  self->descriptor = -1;
  if (properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED)
    self->kind = CUG_CPU_MEMORY_MANAGED;
  else
    self->kind = on_device ? CUG_CPU_MEMORY_DEVICE : CUG_CPU_MEMORY_PINNED;
  for (gsize i = 0; i < G_N_ELEMENTS (self->reuse_policies); i++)
    self->reuse_policies[i] = TRUE;

  cug_cpu_handle_add (CUG_CPU_HANDLE_POOL, self);
  pools = g_list_prepend (pools, self);
  *pool = self;
  return CUDA_SUCCESS;
}

static void
pool_clear (gpointer data)
{
  CUmemoryPool self = data;

  if (self->descriptor >= 0)
    close (self->descriptor);
}

static void
pool_unref (CUmemoryPool self)
{
  g_rc_box_release_full (self, pool_clear);
}

static CugCpuBlock *
take_spare (CUmemoryPool self, GList *link)
{
  CugCpuBlock *block = link->data;

  g_queue_delete_link (&self->spares, link);
  self->spare_bytes -= block->span.size;
  return block;
}

static void
set_reserved (CUmemoryPool self, guint64 reserved)
{
  cug_cpu_gauge_set (&self->reserved, reserved);
  while (self->spares.length > 0 && self->used.current + self->spare_bytes > reserved)
    cug_cpu_block_unref (take_spare (self, self->spares.tail));
}

static void
trim_pool (CUmemoryPool self, guint64 kept)
{
  guint64 needed = MAX (self->used.current + self->freeing, kept);

  if (needed < self->reserved.current)
    set_reserved (self, cug_cpu_round_up (needed, CUG_CPU_GRANULARITY));
}

static void
pool_destroy (CUmemoryPool self)
{
  cug_cpu_handle_remove (CUG_CPU_HANDLE_POOL, self);
  pools = g_list_remove (pools, self);
  set_reserved (self, 0);
  pool_unref (self);
}

void
cug_cpu_trim_pools (void)
{
  for (GList *link = pools; link != NULL; link = link->next)
    trim_pool (link->data, ((CUmemoryPool) link->data)->release_threshold);
}

guint
cug_cpu_count_created_pools (void)
{
  guint count = 0;

  for (GList *link = pools; link != NULL; link = link->next)
    count += !((CUmemoryPool) link->data)->is_default;
  return count;
}

gsize
cug_cpu_get_unused_pool_memory (void)
{
  gsize size = 0;

  for (GList *link = pools; link != NULL; link = link->next)
    {
      CUmemoryPool pool = link->data;

      size += pool->reserved.current - pool->used.current;
    }
  return size;
}

void
cug_cpu_pool_adopt (CUmemoryPool self, CugCpuBlock *block)
{
  if (block->pool == NULL)
    block->pool = g_rc_box_acquire (self);

  cug_cpu_block_allocate (block);
  cug_cpu_gauge_set (&self->used, self->used.current + block->span.size);
  set_reserved (self, MAX (self->reserved.current,
                           cug_cpu_round_up (self->used.current, CUG_CPU_GRANULARITY)));
}

void
cug_cpu_pool_retire_block (CugCpuBlock *block)
{
  CUmemoryPool self = g_steal_pointer (&block->pool);

  if (self->descriptor >= 0 && !self->is_imported)
    fallocate (self->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, block->pooled.offset,
               cug_cpu_round_up (block->span.size, sysconf (_SC_PAGESIZE)));
  pool_unref (self);
}

static void
finish_free (CUcontext context, gpointer data)
{
  CugCpuBlock *block = data;

  if (block->pool != NULL)
    block->pool->freeing -= block->span.size;
  cug_cpu_block_finish_free (block);
}

void
cug_cpu_block_free (CugCpuBlock *block, CUstream stream)
{
  CUmemoryPool pool = block->pool;

  cug_cpu_block_begin_free (block);
  if (pool != NULL)
    {
      pool->used.current -= block->span.size;
      pool->freeing += block->span.size;
      block->pooled.freeing_stream = stream != NULL ? stream->id : 0;
    }

  /* Strict mode reuses nothing, so that a stale address stays stale. */
  if (pool != NULL && !pool->is_imported && cug_cpu_handle_is_live (CUG_CPU_HANDLE_POOL, pool) &&
      !cug_cpu_is_debugging (CUG_CPU_DEBUG_POISON))
    {
      g_queue_push_head (&pool->spares, cug_cpu_block_ref (block));
      pool->spare_bytes += block->span.size;
    }

  if (stream != NULL && stream->tasks.length > 0)
    cug_cpu_stream_push (stream, CUG_CPU_WORK_ANY, finish_free, block);
  else
    finish_free (NULL, block);
}

/* A stream may have a block back before its own free of it has run. */
static CugCpuBlock *
find_spare (CUmemoryPool self, gsize size, CUstream stream)
{
  GList *link = self->spares.head;

  for (guint i = 0; link != NULL && i < MAX_SPARES_SEARCHED; link = link->next, i++)
    {
      CugCpuBlock *block = link->data;

      if (block->span.size == size &&
          (block->n_holds == 0 || block->pooled.freeing_stream == stream->id))
        return take_spare (self, link);
    }

  return NULL;
}

static CUresult
capture_allocation (CUmemoryPool self, gsize size, CUstream stream, CUdeviceptr *address)
{
  CUgraphNodeParams node = { .type = CU_GRAPH_NODE_TYPE_MEM_ALLOC };
  CUmemAccessDesc access[CUG_CPU_MAX_DEVICES];

  node.alloc.poolProps.allocType = self->properties.allocType;
  node.alloc.poolProps.location = self->properties.location;
  node.alloc.bytesize = size;
  node.alloc.accessDescs = access;
  for (int device = 0; device < CUG_CPU_MAX_DEVICES; device++)
    if (self->access & (1u << device))
      access[node.alloc.accessDescCount++] = (CUmemAccessDesc){
        .location = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device },
        .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
      };

  CUG_CPU_TRY (cug_cpu_capture_node (stream, &node, NULL));
  *address = node.alloc.dptr;
  return CUDA_SUCCESS;
}

static CUresult
allocate_from_pool (CUmemoryPool self, gsize size, CUstream stream, CUdeviceptr *address)
{
  gsize limit = MIN (self->properties.maxSize, cug_cpu_get_total_memory ());
  CugCpuBlock *block;

  CUG_CPU_REQUIRE (address != NULL && !self->is_imported);
  *address = 0;
  if (size == 0)
    return CUDA_SUCCESS;
  if (stream->capture != NULL)
    return capture_allocation (self, size, stream, address);

  CUG_CPU_TRY (cug_cpu_check_unsafe_call ());
  CUG_CPU_TRY (cug_cpu_check_room (size));
  if (limit != 0 && self->used.current + size > cug_cpu_round_up (limit, CUG_CPU_GRANULARITY))
    return CUDA_ERROR_OUT_OF_MEMORY;

  block = find_spare (self, size, stream);
  if (block == NULL && self->descriptor >= 0)
    block = cug_cpu_pool_extend_file (self, size);
  else if (block == NULL)
    block = cug_cpu_block_new (self->kind, CUG_CPU_ORIGIN_POOL, self->device, size);
  if (block == NULL)
    return CUDA_ERROR_OUT_OF_MEMORY;

  cug_cpu_block_poison (block);
  cug_cpu_pool_adopt (self, block);
  *address = block->span.start;
  cug_cpu_block_unref (block);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemAllocFromPoolAsync (CUdeviceptr *address,
                               size_t size,
                               CUmemoryPool pool,
                               CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (POOL, pool);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));

  return allocate_from_pool (pool, size, stream, address);
}

CUresult
cug_cpu_MemAllocAsync (CUdeviceptr *address, size_t size, CUstream stream)
{
  CUmemPoolProps properties = { .allocType = CU_MEM_ALLOCATION_TYPE_PINNED };
  CUmemoryPool *pool;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));

  pool = &default_pools[stream->context->device];
  if (*pool == NULL)
    {
      properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
      properties.location.id = stream->context->device;
      CUG_CPU_TRY (cug_cpu_pool_new (&properties, pool));
      (*pool)->is_default = TRUE;
    }

  return allocate_from_pool (*pool, size, stream, address);
}

CUresult
cug_cpu_MemPoolCreate (CUmemoryPool *pool, const CUmemPoolProps *properties)
{
  CUresult result = CUDA_SUCCESS;

  CUG_CPU_ENTER (CUG_CPU_CALL_UNSAFE);
  CUG_CPU_REQUIRE (pool != NULL && properties != NULL);
  CUG_CPU_TRY (cug_cpu_pool_new (properties, pool));

  if (properties->handleTypes != CU_MEM_HANDLE_TYPE_NONE)
    result = cug_cpu_pool_create_file (*pool);
  if (result != CUDA_SUCCESS)
    g_clear_pointer (pool, pool_destroy);
  return result;
}

CUresult
cug_cpu_MemPoolDestroy (CUmemoryPool pool)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_UNSAFE);
  CUG_CPU_CHECK_HANDLE (POOL, pool);
  CUG_CPU_REQUIRE (!pool->is_default);

  pool_destroy (pool);
  return CUDA_SUCCESS;
}

static int *
find_reuse_policy (CUmemoryPool self, CUmemPool_attribute attribute)
{
  guint index = attribute - CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES;

  return index < G_N_ELEMENTS (self->reuse_policies) ? &self->reuse_policies[index] : NULL;
}

static guint64 *
find_figure (CUmemoryPool self, CUmemPool_attribute attribute)
{
  switch (attribute)
    {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
      return &self->release_threshold;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
      return &self->reserved.current;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
      return &self->reserved.high;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
      return &self->used.current;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
      return &self->used.high;
    default:
      return NULL;
    }
}

CUresult
cug_cpu_MemPoolGetAttribute (CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
  guint64 *figure;
  int *policy;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (POOL, pool);

  figure = find_figure (pool, attribute);
  policy = find_reuse_policy (pool, attribute);
  CUG_CPU_REQUIRE (value != NULL && (figure != NULL || policy != NULL));

  if (figure != NULL)
    memcpy (value, figure, sizeof *figure);
  else
    memcpy (value, policy, sizeof *policy);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemPoolSetAttribute (CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
  CugCpuGauge *gauge;
  int *policy;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (POOL, pool);
  CUG_CPU_REQUIRE (value != NULL);

  switch (attribute)
    {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
      pool->release_threshold = *(cuuint64_t *) value;
      return CUDA_SUCCESS;

    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
      CUG_CPU_REQUIRE (*(cuuint64_t *) value == 0);
      gauge = attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH ? &pool->used : &pool->reserved;
      gauge->high = gauge->current;
      return CUDA_SUCCESS;

    default:
      policy = find_reuse_policy (pool, attribute);
      CUG_CPU_REQUIRE (policy != NULL);
      *policy = *(int *) value != 0;
      return CUDA_SUCCESS;
    }
}

CUresult
cug_cpu_MemPoolSetAccess (CUmemoryPool pool,
                          const CUmemAccessDesc *descriptions,
                          size_t n_descriptions)
{
  guint access;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (POOL, pool);

  access = pool->access;
  CUG_CPU_TRY (cug_cpu_apply_access (&access, descriptions, n_descriptions));
  if (pool->kind == CUG_CPU_MEMORY_DEVICE && (access & (1u << pool->device)) == 0)
    return CUDA_ERROR_INVALID_DEVICE;

  pool->access = access;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemPoolTrimTo (CUmemoryPool pool, size_t kept)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (POOL, pool);

  trim_pool (pool, kept);
  return CUDA_SUCCESS;
}
