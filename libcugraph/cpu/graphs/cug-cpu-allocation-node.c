/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/graphs/cug-cpu-allocation-node-private.h"

/* Reuse is an economy, so the search for a freed block may give up. */
#define MAX_EDGES_SEARCHED 1024

typedef struct
{
  CUgraph graph;
  CUdevice device;
  guint access;
  gsize size;
  gsize n_edges;
  CugCpuBlock *found;
} Search;

/* Only a block's latest free will do: after an earlier one, it has been allocated again. */
static gboolean
find_freed_block (CUgraphNode node, gpointer data)
{
  Search *search = data;
  CugCpuBlock *block = node->operation->block;

  if (cug_cpu_node_get_type (node) == CU_GRAPH_NODE_TYPE_MEM_FREE &&
      block->graph.owner == search->graph->id &&
      g_hash_table_lookup (search->graph->freed_blocks, block) == node->operation &&
      block->device == search->device && block->access == search->access &&
      block->span.size >= search->size)
    search->found = block;

  search->n_edges += node->dependencies->len;
  return search->found != NULL || search->n_edges > MAX_EDGES_SEARCHED;
}

CUresult
cug_cpu_graph_prepare_allocation (CUgraph self,
                                  CugCpuOperation *operation,
                                  const CUgraphNode *dependencies,
                                  gsize n_dependencies)
{
  CUDA_MEM_ALLOC_NODE_PARAMS_v2 *allocation = &operation->parameters.alloc;
  const CUmemPoolProps *properties = &allocation->poolProps;
  Search search = { .graph = self,
                    .device = properties->location.id,
                    .size = allocation->bytesize };
  gsize access_size = allocation->accessDescCount * sizeof (CUmemAccessDesc);
  CugCpuBlock *block;

  CUG_CPU_REQUIRE (search.size > 0 &&
                   cug_cpu_location_check (properties->location) == CUDA_SUCCESS);
  if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
      properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
      properties->handleTypes != CU_MEM_HANDLE_TYPE_NONE)
    return CUDA_ERROR_NOT_SUPPORTED;
  if (search.size > cug_cpu_get_total_memory ())
    return CUDA_ERROR_OUT_OF_MEMORY;

  CUG_CPU_TRY (
      cug_cpu_apply_access (&search.access, allocation->accessDescs, allocation->accessDescCount));
  search.access |= 1u << search.device;

  if (g_hash_table_size (self->freed_blocks) > 0)
    cug_cpu_walk_ancestors (dependencies, n_dependencies, cug_cpu_next_id (), find_freed_block,
                            &search);

  if (search.found != NULL)
    block = cug_cpu_block_ref (search.found);
  else
    block =
        cug_cpu_block_new (CUG_CPU_MEMORY_DEVICE, CUG_CPU_ORIGIN_GRAPH, search.device, search.size);
  if (block == NULL)
    return CUDA_ERROR_OUT_OF_MEMORY;

  block->access = search.access;
  block->graph.owner = self->id;
  block->graph.is_freed_by_owner = FALSE;
  g_hash_table_remove (self->freed_blocks, block);
  self->is_exclusive = TRUE;

  if (access_size > 0)
    operation->storage = memcpy (g_aligned_alloc (1, access_size, sizeof (gpointer)),
                                 allocation->accessDescs, access_size);
  allocation->accessDescs = operation->storage;
  allocation->dptr = block->span.start;
  operation->block = block;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_graph_prepare_free (CUgraph self, CugCpuOperation *operation)
{
  guint64 address = operation->parameters.free.dptr;
  CugCpuBlock *block = cug_cpu_block_find (address);

  CUG_CPU_REQUIRE (block != NULL && block->origin == CUG_CPU_ORIGIN_GRAPH &&
                   block->span.start == address);
  CUG_CPU_REQUIRE (block->graph.owner != 0 && !block->graph.is_freed_by_owner &&
                   !g_hash_table_contains (self->freed_blocks, block));

  block->graph.is_freed_by_owner = block->graph.owner == self->id;
  g_hash_table_insert (self->freed_blocks, block, operation);
  self->is_exclusive = TRUE;
  operation->block = cug_cpu_block_ref (block);
  return CUDA_SUCCESS;
}
