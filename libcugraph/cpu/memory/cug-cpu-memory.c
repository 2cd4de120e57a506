/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-memory-private.h"

#include "cpu/cug-cpu-function-private.h"
#include "cpu/memory/cug-cpu-pool-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"

#define HOST_FLAGS                                                                                 \
  (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED)

static CUresult
allocate_unpooled (CugCpuMemoryKind kind, gsize size, CUdeviceptr *address)
{
  CUcontext context = cug_cpu_context_get_current ();
  CugCpuBlock *block;

  CUG_CPU_REQUIRE (address != NULL && size > 0);
  CUG_CPU_TRY (cug_cpu_check_room (size));

  block = cug_cpu_block_new (kind, CUG_CPU_ORIGIN_UNPOOLED, context->device, size);
  if (block == NULL)
    return CUDA_ERROR_OUT_OF_MEMORY;

  block->context = context;
  cug_cpu_block_poison (block);
  cug_cpu_block_allocate (block);
  *address = block->span.start;
  cug_cpu_block_unref (block);
  return CUDA_SUCCESS;
}

static CUresult
find_allocation (guint64 address, CugCpuBlock **block)
{
  *block = cug_cpu_block_find (address);
  if (*block == NULL || !(*block)->is_allocated || (*block)->span.start != address ||
      (*block)->origin == CUG_CPU_ORIGIN_VIRTUAL)
    return cug_cpu_forbid (CUDA_ERROR_INVALID_VALUE, "was given an address that is not allocated");

  CUG_CPU_REQUIRE ((*block)->origin != CUG_CPU_ORIGIN_GRAPH || !(*block)->graph.is_freed_by_owner);
  return CUDA_SUCCESS;
}

/* As on a GPU, this waits for the whole context, and no thread can launch meanwhile. */
static CUresult
free_unpooled (CugCpuBlock *block)
{
  CUcontext context = block->context;

  cug_cpu_block_begin_free (block);
  context->n_freeing++;
  cug_cpu_wait_for_streams (context, CUG_CPU_WORK_ANY);
  context->n_freeing--;
  cug_cpu_signal_emit (&context->freed);
  cug_cpu_block_finish_free (block);
  return context->error;
}

void
cug_cpu_free_blocks (CUcontext context)
{
  g_autoptr (GPtrArray) blocks = cug_cpu_list_blocks ();
  g_autoptr (GPtrArray) owned = g_ptr_array_new ();

  /* Freeing one block may push another out of quarantine. */
  for (guint i = 0; i < blocks->len; i++)
    {
      CugCpuBlock *block = blocks->pdata[i];

      if (block->context == context && block->is_allocated)
        g_ptr_array_add (owned, block);
    }

  for (guint i = 0; i < owned->len; i++)
    cug_cpu_block_free (owned->pdata[i], NULL);
}

CUresult
cug_cpu_MemGetInfo (size_t *available, size_t *total)
{
  gsize size = cug_cpu_get_total_memory ();
  gsize taken;
  guint n_blocks;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);

  cug_cpu_get_allocated (&taken, &n_blocks);
  taken += cug_cpu_get_unused_pool_memory ();
  if (available != NULL)
    *available = size - MIN (taken, size);
  if (total != NULL)
    *total = size;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemAlloc (CUdeviceptr *address, size_t size)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY | CUG_CPU_CALL_UNSAFE);

  return allocate_unpooled (CUG_CPU_MEMORY_DEVICE, size, address);
}

CUresult
cug_cpu_MemAllocManaged (CUdeviceptr *address, size_t size, unsigned int flags)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY | CUG_CPU_CALL_UNSAFE);
  CUG_CPU_REQUIRE (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);

  return allocate_unpooled (CUG_CPU_MEMORY_MANAGED, size, address);
}

CUresult
cug_cpu_MemHostAlloc (void **pointer, size_t size, unsigned int flags)
{
  CUdeviceptr address = 0;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY | CUG_CPU_CALL_UNSAFE);
  CUG_CPU_REQUIRE (pointer != NULL && (flags & ~HOST_FLAGS) == 0);

  if (size > 0)
    CUG_CPU_TRY (allocate_unpooled (CUG_CPU_MEMORY_PINNED, size, &address));
  *pointer = cug_address_to_pointer (address);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemFree (CUdeviceptr address)
{
  CugCpuBlock *block;

  CUG_CPU_ENTER (CUG_CPU_CALL_CONTEXT | CUG_CPU_CALL_UNSAFE);
  if (address == 0)
    return CUDA_SUCCESS;
  CUG_CPU_TRY (find_allocation (address, &block));

  if (block->origin == CUG_CPU_ORIGIN_UNPOOLED)
    return block->kind != CUG_CPU_MEMORY_PINNED ? free_unpooled (block) : CUDA_ERROR_INVALID_VALUE;

  cug_cpu_block_free (block, NULL);
  return cug_cpu_context_get_current ()->error;
}

CUresult
cug_cpu_MemFreeHost (void *pointer)
{
  CugCpuBlock *block;

  CUG_CPU_ENTER (CUG_CPU_CALL_CONTEXT | CUG_CPU_CALL_UNSAFE);
  if (pointer == NULL)
    return CUDA_SUCCESS;
  CUG_CPU_TRY (find_allocation (cug_pointer_to_address (pointer), &block));
  CUG_CPU_REQUIRE (block->origin == CUG_CPU_ORIGIN_UNPOOLED &&
                   block->kind == CUG_CPU_MEMORY_PINNED);

  return free_unpooled (block);
}

CUresult
cug_cpu_MemFreeAsync (CUdeviceptr address, CUstream stream)
{
  CUgraphNodeParams node = { .type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free.dptr = address };
  CugCpuBlock *block;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));
  if (address == 0)
    return CUDA_SUCCESS;
  if (stream->capture != NULL)
    return cug_cpu_capture_node (stream, &node, NULL);

  CUG_CPU_TRY (cug_cpu_check_unsafe_call ());
  CUG_CPU_TRY (find_allocation (address, &block));
  CUG_CPU_REQUIRE (block->origin != CUG_CPU_ORIGIN_UNPOOLED ||
                   block->kind == CUG_CPU_MEMORY_DEVICE);

  cug_cpu_block_free (block, stream);
  return CUDA_SUCCESS;
}

/* @block is all zeros for an address that the driver does not know. */
static CUresult
get_pointer_attribute (CugCpuBlock *block,
                       guint64 address,
                       CUpointer_attribute attribute,
                       gpointer value)
{
  CUcontext context = cug_cpu_context_get_current ();
  gboolean is_known = block->kind != CUG_CPU_MEMORY_PAGEABLE;
  gboolean on_device =
      is_known && (context == NULL || cug_cpu_block_is_accessible (block, context));
  gboolean on_host = is_known && block->kind != CUG_CPU_MEMORY_DEVICE;
  CUmemorytype type =
      block->kind == CUG_CPU_MEMORY_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;

  CUG_CPU_REQUIRE (value != NULL);

  switch (attribute)
    {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      *(CUcontext *) value = block->context;
      break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      *(guint *) value = is_known ? type : 0;
      break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      *(CUdeviceptr *) value = on_device ? address : 0;
      break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      *(gpointer *) value = on_host ? cug_address_to_pointer (address) : NULL;
      break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      *(unsigned long long *) value = block->id;
      break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      *(guint *) value = block->kind == CUG_CPU_MEMORY_MANAGED;
      break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      *(int *) value = block->device;
      break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      *(CUdeviceptr *) value = block->span.start;
      break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      *(size_t *) value = block->span.size;
      break;
    case CU_POINTER_ATTRIBUTE_MAPPED:
      *(guint *) value = is_known;
      break;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      *(guint *) value = on_device ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0;
      break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      *(CUmemoryPool *) value = block->pool;
      break;
    default:
      return CUDA_ERROR_INVALID_VALUE;
    }

  return CUDA_SUCCESS;
}

CUresult
cug_cpu_PointerGetAttributes (unsigned int n_attributes,
                              CUpointer_attribute *attributes,
                              void **values,
                              CUdeviceptr address)
{
  CugCpuBlock other = { 0 };
  CugCpuBlock *block;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (n_attributes > 0 && attributes != NULL && values != NULL);

  block = cug_cpu_block_find (address);
  if (block == NULL && cug_cpu_find_variable (address, &other.span.start, &other.span.size))
    {
      other.kind = CUG_CPU_MEMORY_DEVICE;
      other.context = cug_cpu_context_get_current ();
      other.device = other.context != NULL ? other.context->device : 0;
    }
  if (block == NULL || (block->n_holds == 0 && block->origin != CUG_CPU_ORIGIN_GRAPH))
    block = &other;

  for (guint i = 0; i < n_attributes; i++)
    CUG_CPU_TRY (get_pointer_attribute (block, address, attributes[i], values[i]));
  return CUDA_SUCCESS;
}
