/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-virtual-private.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/memory/cug-cpu-memory-block-private.h"
#include "cpu/streams/cug-cpu-stream-private.h"

#define RESERVATION_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* What MemCreate makes. Its handle and each of its mappings hold a reference. */
typedef struct
{
  int descriptor;
  gsize size;
  CUmemLocation location;
  gboolean is_fresh;
} Physical;

static GTree *reservations;

static gboolean
is_granular (guint64 number)
{
  return number % CUG_CPU_GRANULARITY == 0;
}

static void
physical_clear (gpointer data)
{
  cug_cpu_count_free (((Physical *) data)->size);
}

static void
release_virtual_mapping (CugCpuBlock *block)
{
  if (mmap (cug_address_to_pointer (block->span.start), block->span.size, PROT_NONE,
            RESERVATION_FLAGS | MAP_FIXED, -1, 0) == MAP_FAILED)
    g_warning ("Cannot give unmapped memory back to the system: %s", g_strerror (errno));

  g_rc_box_release_full (block->physical, physical_clear);
}

gboolean
cug_cpu_address_is_reserved (guint64 address)
{
  return cug_cpu_span_tree_find (reservations, address) != NULL;
}

static gboolean
has_mapping (guint64 address, gsize size)
{
  for (gsize offset = 0; offset < size; offset += CUG_CPU_GRANULARITY)
    if (cug_cpu_block_find (address + offset) != NULL)
      return TRUE;

  return FALSE;
}

/* Whether whole mappings cover the range, with no gap. */
static gboolean
is_mapped (guint64 address, gsize size)
{
  if (size == 0)
    return FALSE;

  while (size > 0)
    {
      CugCpuBlock *block = cug_cpu_block_find (address);

      if (block == NULL || block->origin != CUG_CPU_ORIGIN_VIRTUAL ||
          block->span.start != address || block->span.size > size)
        return FALSE;
      address += block->span.size;
      size -= block->span.size;
    }

  return TRUE;
}

static CUresult
check_physical_properties (const CUmemAllocationProp *properties)
{
  CUG_CPU_REQUIRE (properties != NULL && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
  if (properties->requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    return CUDA_ERROR_NOT_SUPPORTED;

  return cug_cpu_location_check (properties->location);
}

CUresult
cug_cpu_MemGetAllocationGranularity (size_t *granularity,
                                     const CUmemAllocationProp *properties,
                                     CUmemAllocationGranularity_flags option)
{
  CUG_CPU_REQUIRE (granularity != NULL && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  CUG_CPU_TRY (check_physical_properties (properties));

  *granularity = CUG_CPU_GRANULARITY;
  return CUDA_SUCCESS;
}

/* Returns 0 if the address space is exhausted. */
static guint64
reserve_addresses (guint64 wish, gsize size, gsize alignment)
{
  guint8 *start = mmap (cug_address_to_pointer (wish), size, PROT_NONE, RESERVATION_FLAGS, -1, 0);
  gsize padded, head;

  if (start == MAP_FAILED)
    return 0;
  if (cug_pointer_to_address (start) % alignment == 0)
    return cug_pointer_to_address (start);

  munmap (start, size);
  if (!g_size_checked_add (&padded, size, alignment))
    return 0;
  start = mmap (NULL, padded, PROT_NONE, RESERVATION_FLAGS, -1, 0);
  if (start == MAP_FAILED)
    return 0;

  head = -cug_pointer_to_address (start) % alignment;
  if (head > 0)
    munmap (start, head);
  munmap (start + head + size, alignment - head);
  return cug_pointer_to_address (start + head);
}

CUresult
cug_cpu_MemAddressReserve (
    CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wish, unsigned long long flags)
{
  CugCpuSpan *span;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (address != NULL && flags == 0 && (alignment & (alignment - 1)) == 0);
  CUG_CPU_REQUIRE (size > 0 && is_granular (size) && is_granular (wish));

  *address = reserve_addresses (wish, size, MAX (alignment, CUG_CPU_GRANULARITY));
  if (*address == 0)
    return CUDA_ERROR_OUT_OF_MEMORY;

  if (reservations == NULL)
    reservations = cug_cpu_span_tree_new ();
  span = g_new (CugCpuSpan, 1);
  *span = (CugCpuSpan){ .start = *address, .size = size };
  g_tree_insert (reservations, span, span);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemAddressFree (CUdeviceptr address, size_t size)
{
  CugCpuSpan *span;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);

  span = cug_cpu_span_tree_find (reservations, address);
  CUG_CPU_REQUIRE (span != NULL && span->start == address && span->size == size &&
                   !has_mapping (address, size));

  g_tree_remove (reservations, span);
  g_free (span);
  munmap (cug_address_to_pointer (address), size);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemCreate (CUmemGenericAllocationHandle *handle,
                   size_t size,
                   const CUmemAllocationProp *properties,
                   unsigned long long flags)
{
  Physical *physical;
  int descriptor;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (handle != NULL && size > 0 && is_granular (size) && flags == 0);
  CUG_CPU_TRY (check_physical_properties (properties));
  CUG_CPU_TRY (cug_cpu_check_room (size));

  descriptor = memfd_create ("cug-memory", MFD_CLOEXEC);
  if (descriptor < 0)
    return CUDA_ERROR_OPERATING_SYSTEM;
  if (ftruncate (descriptor, size) != 0)
    {
      close (descriptor);
      return CUDA_ERROR_OUT_OF_MEMORY;
    }

  physical = g_rc_box_new (Physical);
  *physical = (Physical){
    .descriptor = descriptor,
    .size = size,
    .location = properties->location,
    .is_fresh = TRUE,
  };
  cug_cpu_count_allocation (size);
  cug_cpu_handle_add (CUG_CPU_HANDLE_PHYSICAL_MEMORY, physical);
  *handle = cug_pointer_to_address (physical);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemRelease (CUmemGenericAllocationHandle handle)
{
  Physical *physical = cug_address_to_pointer (handle);

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (PHYSICAL_MEMORY, physical);

  cug_cpu_handle_remove (CUG_CPU_HANDLE_PHYSICAL_MEMORY, physical);
  close (physical->descriptor);
  g_rc_box_release_full (physical, physical_clear);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemMap (CUdeviceptr address,
                size_t size,
                size_t offset,
                CUmemGenericAllocationHandle handle,
                unsigned long long flags)
{
  Physical *physical = cug_address_to_pointer (handle);
  gpointer start = cug_address_to_pointer (address);
  CugCpuSpan *reservation;
  CugCpuBlock *block;
  gboolean on_device;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (PHYSICAL_MEMORY, physical);

  reservation = cug_cpu_span_tree_find (reservations, address);
  CUG_CPU_REQUIRE (flags == 0 && size > 0 && is_granular (address) && is_granular (size));
  CUG_CPU_REQUIRE (reservation != NULL && cug_cpu_span_contains (reservation, address, size) &&
                   !has_mapping (address, size));
  if (offset != 0 || size != physical->size)
    return CUDA_ERROR_NOT_SUPPORTED;

  if (mmap (start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, physical->descriptor, 0) ==
      MAP_FAILED)
    return CUDA_ERROR_OUT_OF_MEMORY;

  on_device = physical->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  block = cug_cpu_block_new_mapped (on_device ? CUG_CPU_MEMORY_DEVICE : CUG_CPU_MEMORY_PINNED,
                                    CUG_CPU_ORIGIN_VIRTUAL, on_device ? physical->location.id : 0,
                                    start, size);
  block->physical = g_rc_box_acquire (physical);
  block->release = release_virtual_mapping;
  block->is_borrowed = TRUE;
  if (physical->is_fresh)
    cug_cpu_block_poison (block);
  physical->is_fresh = FALSE;

  cug_cpu_block_allocate (block);
  cug_cpu_block_unref (block);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemUnmap (CUdeviceptr address, size_t size)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);

  /* Running work would crash the process, where a GPU would only fault. */
  cug_cpu_wait_for_streams (cug_cpu_context_get_current (), CUG_CPU_WORK_ANY);
  CUG_CPU_REQUIRE (is_mapped (address, size));

  for (guint64 end = address + size; address < end;)
    {
      CugCpuBlock *block = cug_cpu_block_find (address);

      address += block->span.size;
      cug_cpu_block_begin_free (block);
      cug_cpu_block_finish_free (block);
    }
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemSetAccess (CUdeviceptr address,
                      size_t size,
                      const CUmemAccessDesc *descriptions,
                      size_t n_descriptions)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (n_descriptions > 0 && is_mapped (address, size));

  for (guint64 end = address + size; address < end;)
    {
      CugCpuBlock *block = cug_cpu_block_find (address);

      CUG_CPU_TRY (cug_cpu_apply_access (&block->access, descriptions, n_descriptions));
      address += block->span.size;
    }
  return CUDA_SUCCESS;
}
