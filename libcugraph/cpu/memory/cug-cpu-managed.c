/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-memory-block-private.h"
#include "cpu/streams/cug-cpu-stream-private.h"

/* Managed memory never moves here, but what callers say about it is kept, page by page. */

#define ADVICE_PAGE_SIZE 4096

typedef struct
{
  guint8 type; /* a CUmemLocationType */
  guint8 id;
} Place;

typedef struct
{
  gboolean read_mostly;
  guint accessed_by; /* a bit for each device, and the next for the host */
  Place preferred;
  Place prefetched;
} Page;

static CUresult
find_managed (guint64 address, gsize size, CugCpuBlock **block)
{
  *block = cug_cpu_block_find (address);
  CUG_CPU_REQUIRE (*block != NULL && (*block)->kind == CUG_CPU_MEMORY_MANAGED &&
                   (*block)->n_holds > 0);
  CUG_CPU_REQUIRE (size > 0 && cug_cpu_span_contains (&(*block)->span, address, size));
  return CUDA_SUCCESS;
}

static CUresult
find_pages (guint64 address, gsize size, Page **first, Page **end)
{
  CugCpuBlock *block;
  gsize offset;

  CUG_CPU_TRY (find_managed (address, size, &block));
  if (block->advice == NULL)
    block->advice = g_new0 (Page, block->span.size / ADVICE_PAGE_SIZE + 1);

  offset = address - block->span.start;
  *first = (Page *) block->advice + offset / ADVICE_PAGE_SIZE;
  *end = (Page *) block->advice + (offset + size - 1) / ADVICE_PAGE_SIZE + 1;
  return CUDA_SUCCESS;
}

static CUresult
location_to_place (CUmemLocation location, Place *place)
{
  if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
    location = (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST_NUMA };
  CUG_CPU_TRY (cug_cpu_location_check (location));

  *place = (Place){ .type = location.type,
                    .id = location.type == CU_MEM_LOCATION_TYPE_HOST ? 0 : location.id };
  return CUDA_SUCCESS;
}

static int
place_to_device (Place place)
{
  if (place.type == CU_MEM_LOCATION_TYPE_INVALID)
    return CU_DEVICE_INVALID;

  return place.type == CU_MEM_LOCATION_TYPE_DEVICE ? place.id : CU_DEVICE_CPU;
}

CUresult
cug_cpu_MemPrefetchAsync (
    CUdeviceptr address, size_t size, CUmemLocation location, unsigned int flags, CUstream stream)
{
  Page *page, *end;
  Place place;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_TRY (cug_cpu_stream_check_uncaptured (stream));
  CUG_CPU_REQUIRE (flags == 0);
  CUG_CPU_TRY (location_to_place (location, &place));
  CUG_CPU_TRY (find_pages (address, size, &page, &end));

  for (; page < end; page++)
    page->prefetched = place;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_MemAdvise (CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location)
{
  gboolean names_accessor =
      advice == CU_MEM_ADVISE_SET_ACCESSED_BY || advice == CU_MEM_ADVISE_UNSET_ACCESSED_BY;
  Place place = { 0 };
  Page *page, *end;
  guint accessor;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_REQUIRE (advice >= CU_MEM_ADVISE_SET_READ_MOSTLY &&
                   advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
  if (names_accessor || advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION)
    CUG_CPU_TRY (location_to_place (location, &place));
  CUG_CPU_REQUIRE (!names_accessor || place.type != CU_MEM_LOCATION_TYPE_HOST_NUMA);
  CUG_CPU_TRY (find_pages (address, size, &page, &end));

  accessor = 1u << (place.type == CU_MEM_LOCATION_TYPE_DEVICE ? place.id : CUG_CPU_MAX_DEVICES);
  for (; page < end; page++)
    {
      if (advice == CU_MEM_ADVISE_SET_ACCESSED_BY)
        page->accessed_by |= accessor;
      else if (advice == CU_MEM_ADVISE_UNSET_ACCESSED_BY)
        page->accessed_by &= ~accessor;
      else if (advice == CU_MEM_ADVISE_SET_READ_MOSTLY || advice == CU_MEM_ADVISE_UNSET_READ_MOSTLY)
        page->read_mostly = advice == CU_MEM_ADVISE_SET_READ_MOSTLY;
      else
        page->preferred = place;
    }
  return CUDA_SUCCESS;
}

static Place
intersect_places (Place a, Place b)
{
  return a.type == b.type && a.id == b.id ? a : (Place){ 0 };
}

/* What holds for every page. */
static Page
summarize_pages (const Page *page, const Page *end)
{
  Page common = *page;

  for (; page < end; page++)
    {
      common.read_mostly &= page->read_mostly;
      common.accessed_by &= page->accessed_by;
      common.preferred = intersect_places (common.preferred, page->preferred);
      common.prefetched = intersect_places (common.prefetched, page->prefetched);
    }
  return common;
}

static void
list_accessors (guint accessors, int *devices, gsize n_devices)
{
  gsize count = 0;

  for (int bit = 0; bit <= CUG_CPU_MAX_DEVICES && count < n_devices; bit++)
    if (accessors & (1u << bit))
      devices[count++] = bit < CUG_CPU_MAX_DEVICES ? bit : CU_DEVICE_CPU;

  while (count < n_devices)
    devices[count++] = CU_DEVICE_INVALID;
}

CUresult
cug_cpu_MemRangeGetAttribute (
    void *data, size_t data_size, CUmem_range_attribute attribute, CUdeviceptr address, size_t size)
{
  Page *first, *end, common;
  int *value = data;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_REQUIRE (data != NULL && data_size > 0 && data_size % sizeof (int) == 0);
  CUG_CPU_REQUIRE (data_size == sizeof (int) || attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY);
  CUG_CPU_TRY (find_pages (address, size, &first, &end));

  common = summarize_pages (first, end);
  switch (attribute)
    {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
      *value = common.read_mostly;
      break;
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
      list_accessors (common.accessed_by, value, data_size / sizeof (int));
      break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
      *value = place_to_device (common.preferred);
      break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE:
      *value = common.preferred.type;
      break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID:
      *value = common.preferred.id;
      break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
      *value = place_to_device (common.prefetched);
      break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
      *value = common.prefetched.type;
      break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID:
      *value = common.prefetched.id;
      break;
    default:
      return CUDA_ERROR_INVALID_VALUE;
    }

  return CUDA_SUCCESS;
}

/* Discarded bytes are indeterminate, so they may as well stay. */
CUresult
cug_cpu_MemDiscardBatchAsync (
    CUdeviceptr *addresses, size_t *sizes, size_t count, unsigned long long flags, CUstream stream)
{
  CugCpuBlock *block;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_TRY (cug_cpu_stream_check_uncaptured (stream));
  CUG_CPU_REQUIRE (addresses != NULL && sizes != NULL && count > 0 && flags == 0);

  for (gsize i = 0; i < count; i++)
    CUG_CPU_TRY (find_managed (addresses[i], sizes[i], &block));
  return CUDA_SUCCESS;
}
