/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-memory-block-private.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cpu/memory/cug-cpu-graph-memory-private.h"
#include "cpu/memory/cug-cpu-pool-private.h"
#include "cug-macros-private.h"

/* Smaller blocks come from the heap, where sanitizers see their bounds. */
#define MIN_MAPPED_SIZE (256 * 1024)

#define POISONED_END ((gsize) 1 << 20)
#define MAX_QUARANTINED_BLOCKS 4096
#define MAX_QUARANTINED_BYTES ((gsize) 64 << 20)

static GTree *blocks;
static gsize total_memory;
static gsize allocated_bytes;
static guint allocated_blocks;

static GQueue quarantine;
static gsize quarantined_bytes;

static int
compare_spans (gconstpointer a, gconstpointer b)
{
  const CugCpuSpan *first = a, *second = b;

  return CUG_COMPARE (first->start, second->start);
}

static int
locate_address (gconstpointer key, gconstpointer data)
{
  const CugCpuSpan *span = key;
  guint64 address = *(const guint64 *) data;

  return address < span->start ? -1 : address - span->start >= span->size;
}

GTree *
cug_cpu_span_tree_new (void)
{
  return g_tree_new (compare_spans);
}

gpointer
cug_cpu_span_tree_find (GTree *tree, guint64 address)
{
  return tree != NULL ? g_tree_search (tree, locate_address, &address) : NULL;
}

void
cug_cpu_set_up_memory (void)
{
  blocks = cug_cpu_span_tree_new ();
  total_memory = (gsize) sysconf (_SC_PHYS_PAGES) * sysconf (_SC_PAGESIZE);
}

gsize
cug_cpu_get_total_memory (void)
{
  return total_memory;
}

void
cug_cpu_get_allocated (gsize *bytes, guint *n_blocks)
{
  *bytes = allocated_bytes;
  *n_blocks = allocated_blocks;
}

CUresult
cug_cpu_check_room (gsize size)
{
  return size <= total_memory - MIN (allocated_bytes, total_memory) ? CUDA_SUCCESS
                                                                    : CUDA_ERROR_OUT_OF_MEMORY;
}

void
cug_cpu_count_allocation (gsize size)
{
  allocated_bytes += size;
  allocated_blocks++;
}

void
cug_cpu_count_free (gsize size)
{
  allocated_bytes -= size;
  allocated_blocks--;
}

static void
release_heap (CugCpuBlock *self)
{
  free (cug_address_to_pointer (self->span.start));
}

static void
release_mapping (CugCpuBlock *self)
{
  munmap (cug_address_to_pointer (self->span.start), self->span.size);
}

CugCpuBlock *
cug_cpu_block_new_mapped (
    CugCpuMemoryKind kind, CugCpuOrigin origin, CUdevice device, gpointer start, gsize size)
{
  CugCpuBlock *self = g_new0 (CugCpuBlock, 1);

  g_ref_count_init (&self->references);
  self->span = (CugCpuSpan){ .start = cug_pointer_to_address (start), .size = size };
  self->id = cug_cpu_next_id ();
  self->kind = kind;
  self->origin = origin;
  self->device = device;
  self->release = release_mapping;
  g_tree_insert (blocks, self, self);
  return self;
}

/* In strict mode one block's end is never the next one's start, so a pointer to either is clear. */
static gsize
pad_block_size (gsize size)
{
  return size + cug_cpu_is_debugging (CUG_CPU_DEBUG_POISON);
}

static void
release_padded_mapping (CugCpuBlock *self)
{
  munmap (cug_address_to_pointer (self->span.start), pad_block_size (self->span.size));
}

CugCpuBlock *
cug_cpu_block_new (CugCpuMemoryKind kind, CugCpuOrigin origin, CUdevice device, gsize size)
{
  gboolean is_large = size >= MIN_MAPPED_SIZE;
  CugCpuBlock *self;
  gpointer start;

  if (is_large)
    start = mmap (NULL, pad_block_size (size), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  else if (posix_memalign (&start, CUG_CPU_ALIGNMENT, pad_block_size (size)) != 0)
    return NULL;
  if (start == MAP_FAILED)
    return NULL;

  self = cug_cpu_block_new_mapped (kind, origin, device, start, size);
  self->release = is_large ? release_padded_mapping : release_heap;
  return self;
}

static void
block_free (CugCpuBlock *self)
{
  g_tree_remove (blocks, self);
  self->release (self);
  g_free (self->advice);
  g_free (self);
}

static gsize
get_poisoned_size (CugCpuBlock *self)
{
  return MIN (self->span.size, 2 * POISONED_END);
}

/* Keeps the address from being reused for a while, so that a stale use of it can be told. */
static void
put_in_quarantine (CugCpuBlock *self)
{
  cug_cpu_block_drop_pages (self);
  cug_cpu_block_poison (self);
  g_queue_push_tail (&quarantine, self);
  quarantined_bytes += get_poisoned_size (self);

  while (quarantine.length > MAX_QUARANTINED_BLOCKS || quarantined_bytes > MAX_QUARANTINED_BYTES)
    {
      CugCpuBlock *oldest = g_queue_pop_head (&quarantine);

      quarantined_bytes -= get_poisoned_size (oldest);
      block_free (oldest);
    }
}

CugCpuBlock *
cug_cpu_block_ref (CugCpuBlock *self)
{
  g_ref_count_inc (&self->references);
  return self;
}

void
cug_cpu_block_unref (CugCpuBlock *self)
{
  if (!g_ref_count_dec (&self->references))
    return;

  if (self->origin == CUG_CPU_ORIGIN_GRAPH)
    {
      cug_cpu_graph_block_retire (self);
      self->graph.owner = 0;
    }
  else if (self->pool != NULL)
    cug_cpu_pool_retire_block (self);

  if (cug_cpu_is_debugging (CUG_CPU_DEBUG_POISON) && !self->is_borrowed)
    put_in_quarantine (self);
  else
    block_free (self);
}

void
cug_cpu_block_allocate (CugCpuBlock *self)
{
  cug_cpu_block_ref (self);
  self->is_allocated = TRUE;
  self->n_holds++;
  if (!self->is_borrowed)
    cug_cpu_count_allocation (self->span.size);
}

void
cug_cpu_block_begin_free (CugCpuBlock *self)
{
  self->is_allocated = FALSE;
  if (!self->is_borrowed)
    cug_cpu_count_free (self->span.size);
}

void
cug_cpu_block_finish_free (CugCpuBlock *self)
{
  self->n_holds--;
  cug_cpu_block_unref (self);
}

void
cug_cpu_block_poison (CugCpuBlock *self)
{
  guint8 *start = cug_address_to_pointer (self->span.start);
  gsize head = MIN (self->span.size, POISONED_END);
  gsize tail = get_poisoned_size (self) - head;

  if (!cug_cpu_is_debugging (CUG_CPU_DEBUG_POISON))
    return;

  memset (start, CUG_CPU_POISON, head);
  memset (start + self->span.size - tail, CUG_CPU_POISON, tail);
}

void
cug_cpu_block_drop_pages (CugCpuBlock *self)
{
  if (self->span.size > 2 * POISONED_END)
    madvise (cug_address_to_pointer (self->span.start), self->span.size, MADV_DONTNEED);
}

gboolean
cug_cpu_block_is_accessible (CugCpuBlock *self, CUcontext context)
{
  guint device = 1u << context->device;

  if (self->pool != NULL)
    return self->kind == CUG_CPU_MEMORY_MANAGED || (self->pool->access & device) != 0;
  if (self->origin != CUG_CPU_ORIGIN_UNPOOLED)
    return (self->access & device) != 0;

  return self->kind != CUG_CPU_MEMORY_DEVICE ||
         ((device | context->peers) & (1u << self->device)) != 0;
}

CugCpuBlock *
cug_cpu_block_find (guint64 address)
{
  return cug_cpu_span_tree_find (blocks, address);
}

GPtrArray *
cug_cpu_list_blocks (void)
{
  GPtrArray *list = g_ptr_array_new ();

  for (GTreeNode *node = g_tree_node_first (blocks); node != NULL; node = g_tree_node_next (node))
    g_ptr_array_add (list, g_tree_node_value (node));
  return list;
}

CUresult
cug_cpu_apply_access (guint *access, const CUmemAccessDesc *descriptions, gsize n_descriptions)
{
  guint devices = *access;

  CUG_CPU_REQUIRE (descriptions != NULL || n_descriptions == 0);
  for (gsize i = 0; i < n_descriptions; i++)
    {
      CUmemLocation location = descriptions[i].location;
      CUmemAccess_flags flags = descriptions[i].flags;

      CUG_CPU_TRY (cug_cpu_location_check (location));
      CUG_CPU_REQUIRE (flags == CU_MEM_ACCESS_FLAGS_PROT_NONE ||
                       flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
                       flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
      if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        continue;

      if (flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)
        devices &= ~(1u << location.id);
      else
        devices |= 1u << location.id;
    }

  *access = devices;
  return CUDA_SUCCESS;
}
