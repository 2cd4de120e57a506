/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#define POOL_DESCRIPTOR 3

typedef struct
{
  guint type;
  guint is_managed;
  CUmemoryPool pool;
  CUdeviceptr start;
  size_t size;
} Description;

/* What the importing process reads from its standard input. */
typedef struct
{
  CUmemPoolPtrExportData pointer;
  CUipcEventHandle event;
} Exported;

static const CUmemLocation device = { CU_MEM_LOCATION_TYPE_DEVICE, 0 };

static Description
describe (CUdeviceptr address)
{
  CUpointer_attribute attributes[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                       CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                       CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                       CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                       CU_POINTER_ATTRIBUTE_RANGE_SIZE };
  Description found = { 0 };
  void *values[] = { &found.type, &found.is_managed, &found.pool, &found.start, &found.size };

  assert_ok (cu->PointerGetAttributes (G_N_ELEMENTS (attributes), attributes, values, address));
  return found;
}

static guint64
get_figure (CUmemoryPool pool, CUmemPool_attribute attribute)
{
  cuuint64_t value = G_MAXUINT64;

  assert_ok (cu->MemPoolGetAttribute (pool, attribute, &value));
  return value;
}

static void
test_pointers_tell_their_kind (void)
{
  CUdeviceptr managed;

  assert_ok (cu->MemAllocManaged (&managed, SIZE, CU_MEM_ATTACH_GLOBAL));
  g_assert_cmpuint (a % 256, ==, 0);
  g_assert_cmpuint (describe (a).type, ==, CU_MEMORYTYPE_DEVICE);
  g_assert_cmpuint (describe (a + 9).start, ==, a);
  g_assert_cmpuint (describe (a + 9).size, ==, SIZE);
  g_assert_cmpuint (describe (cug_pointer_to_address (words)).type, ==, CU_MEMORYTYPE_HOST);
  g_assert_cmpuint (describe (managed).type, ==, CU_MEMORYTYPE_DEVICE);
  g_assert_true (describe (managed).is_managed);
  g_assert_cmpuint (describe (cug_pointer_to_address (&managed)).type, ==, 0);
}

static void
test_impossible_sizes_are_refused (void)
{
  CUdeviceptr address;
  size_t total;

  assert_ok (cu->DeviceTotalMem (&total, 0));
  assert_error (cu->MemAlloc (&address, total + MIB), OUT_OF_MEMORY);
  assert_error (cu->MemAlloc (&address, 0), INVALID_VALUE);
}

static void
test_ranges_are_checked (void)
{
  assert_error (cu->MemsetD32Async (a + 1, 0, 1, stream), INVALID_VALUE);
  assert_error (cu->MemsetD8Async (a, 0, SIZE + 1, stream), INVALID_VALUE);
  assert_error (cu->MemcpyAsync (a + 1, b, SIZE, stream), INVALID_VALUE);
  assert_error (cu->MemFree (a + 256), INVALID_VALUE);
}

static void
test_pageable_source_is_consumed_at_once (void)
{
  guint32 value = 5;

  hold (stream);
  assert_ok (cu->MemcpyAsync (a, cug_pointer_to_address (&value), sizeof value, stream));
  value = 6;
  let_go ();
  g_assert_cmpuint (peek (a), ==, 5);
}

static void
test_pageable_destination_is_complete_at_once (void)
{
  guint32 value = 0;

  assert_ok (cu->MemsetD32Async (a, 5, 1, stream));
  assert_ok (cu->MemcpyAsync (cug_pointer_to_address (&value), a, sizeof value, stream));
  g_assert_cmpuint (value, ==, 5);
}

static void
test_pitched_work_leaves_gaps (void)
{
  const guint32 expected[] = { 0, 0x70007, 0, 0, 0, 0x70007, 0, 0 };
  CUDA_MEMCPY3D copy = copy_of (b, a, 8)->memcpy.copyParams;

  copy.Height = copy.srcHeight = copy.dstHeight = 2;
  copy.srcPitch = 64;
  copy.dstPitch = 16;
  copy.dstXInBytes = 4;
  assert_ok (cu->MemsetD2D16Async (a, 64, 7, 2, 2, stream));
  assert_ok (cu->Memcpy3DAsync (&copy, stream));
  assert_ok (cu->MemcpyAsync (cug_pointer_to_address (words), b, SIZE, stream));
  assert_ok (cu->StreamSynchronize (stream));
  g_assert_cmpmem (words, sizeof expected, expected, sizeof expected);
}

static void
count_call_slowly (gpointer counter)
{
  g_usleep (20000);
  count_call (counter);
}

static void
test_free_waits_for_other_streams (void)
{
  static int n_calls;

  assert_ok (cu->LaunchHostFunc (other, count_call_slowly, &n_calls));
  assert_ok (cu->MemsetD8Async (b, 1, 1, other));
  assert_ok (cu->MemFree (a));
  g_assert_cmpint (g_atomic_int_get (&n_calls), ==, 1);
}

static void
test_pool_keeps_up_to_its_threshold (void)
{
  CUmemoryPool pool = create_pool (CU_MEM_LOCATION_TYPE_DEVICE, CU_MEM_HANDLE_TYPE_NONE, 0);
  cuuint64_t threshold = G_MAXUINT64;
  CUdeviceptr address;

  assert_ok (cu->MemPoolSetAttribute (pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  assert_ok (cu->MemAllocFromPoolAsync (&address, MIB, pool, stream));
  g_assert_true (describe (address).pool == pool);
  g_assert_cmpuint (get_figure (pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), ==, MIB);
  assert_ok (cu->MemFreeAsync (address, stream));
  assert_ok (cu->StreamSynchronize (stream));
  g_assert_cmpuint (get_figure (pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), ==, 0);
  g_assert_cmpuint (get_figure (pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH), ==, MIB);
  g_assert_cmpuint (get_figure (pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), >=, MIB);
  assert_ok (cu->MemPoolTrimTo (pool, 0));
  g_assert_cmpuint (get_figure (pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), ==, 0);
  assert_ok (cu->MemPoolDestroy (pool));
}

static void
test_full_pool_reuses_in_stream_order (void)
{
  CUmemoryPool pool = create_pool (CU_MEM_LOCATION_TYPE_DEVICE, CU_MEM_HANDLE_TYPE_NONE, 64 * MIB);
  CUdeviceptr first = 0, second = 0;

  assert_ok (cu->MemAllocFromPoolAsync (&first, 64 * MIB, pool, stream));
  assert_error (cu->MemAllocFromPoolAsync (&second, 64 * MIB, pool, stream), OUT_OF_MEMORY);
  hold (stream);
  assert_ok (cu->MemFreeAsync (first, stream));
  assert_ok (cu->MemAllocFromPoolAsync (&second, 64 * MIB, pool, stream));
  g_assert_cmpuint (second, ==, first);
  let_go ();
  assert_ok (cu->MemFreeAsync (second, stream));
  assert_ok (cu->MemPoolDestroy (pool));
}

static void
test_host_pool_works_once_access_is_given (void)
{
  CUmemoryPool pool = create_pool (CU_MEM_LOCATION_TYPE_HOST_NUMA, CU_MEM_HANDLE_TYPE_NONE, 0);
  CUmemAccessDesc access = { device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
  CUdeviceptr address = 0;

  assert_ok (cu->MemPoolSetAccess (pool, &access, 1));
  assert_ok (cu->MemAllocFromPoolAsync (&address, SIZE, pool, stream));
  assert_ok (cu->MemsetD32Async (address, 5, 1, stream));
  g_assert_cmpuint (peek (address), ==, 5);
  g_assert_cmpuint (describe (address).type, ==, CU_MEMORYTYPE_HOST);
  assert_ok (cu->MemFreeAsync (address, stream));
  assert_ok (cu->MemPoolDestroy (pool));
}

static void
test_stream_writes_no_value_to_host_pool (void)
{
  CUmemoryPool pool = create_pool (CU_MEM_LOCATION_TYPE_HOST_NUMA, CU_MEM_HANDLE_TYPE_NONE, 0);
  CUmemAccessDesc access = { device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
  CUdeviceptr address = 0;

  assert_ok (cu->MemPoolSetAccess (pool, &access, 1));
  assert_ok (cu->MemAllocFromPoolAsync (&address, SIZE, pool, stream));
  g_assert_cmpint (cu->StreamWriteValue32 (stream, address, 7, 0), ==, CUDA_ERROR_INVALID_VALUE);
  assert_ok (cu->StreamWriteValue32 (stream, cug_pointer_to_address (words), 7, 0));
  assert_ok (cu->StreamSynchronize (stream));
  g_assert_cmpuint (words[0], ==, 7);
  assert_ok (cu->MemFreeAsync (address, stream));
  assert_ok (cu->MemPoolDestroy (pool));
}

static int
get_advice (CUmem_range_attribute attribute, CUdeviceptr address, gsize size)
{
  int value = G_MAXINT;

  assert_ok (cu->MemRangeGetAttribute (&value, sizeof value, attribute, address, size));
  return value;
}

static void
test_advice_covers_its_range (void)
{
  CUdeviceptr managed;

  assert_ok (cu->MemAllocManaged (&managed, 2 * MIB, CU_MEM_ATTACH_GLOBAL));
  assert_ok (cu->MemAdvise (managed, MIB, CU_MEM_ADVISE_SET_READ_MOSTLY, device));
  assert_ok (cu->MemPrefetchAsync (managed, MIB, device, 0, stream));
  assert_ok (cu->StreamSynchronize (stream));
  g_assert_cmpint (get_advice (CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed, MIB), ==, 1);
  g_assert_cmpint (get_advice (CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed, 2 * MIB), ==, 0);
  g_assert_cmpint (get_advice (CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, managed, MIB), ==, 0);
  g_assert_cmpint (get_advice (CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, managed, MIB), ==,
                   CU_DEVICE_INVALID);
  assert_error (cu->MemPrefetchAsync (a, SIZE, device, 0, stream), INVALID_VALUE);
}

static void
test_mappings_alias_and_adjoin (void)
{
  CUmemAllocationProp properties = { .type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = device };
  CUmemAccessDesc access = { device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
  CUmemGenericAllocationHandle handle;
  CUdeviceptr start;
  size_t unit;

  assert_ok (
      cu->MemGetAllocationGranularity (&unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  assert_ok (cu->MemAddressReserve (&start, 2 * unit, 0, 0, 0));
  assert_ok (cu->MemCreate (&handle, unit, &properties, 0));
  assert_ok (cu->MemMap (start, unit, 0, handle, 0));
  assert_ok (cu->MemMap (start + unit, unit, 0, handle, 0));
  assert_ok (cu->MemRelease (handle));
  assert_ok (cu->MemSetAccess (start, 2 * unit, &access, 1));
  assert_ok (cu->MemsetD32Async (start + unit - 4, 5, 2, stream));
  g_assert_cmpuint (peek (start), ==, 5);
  assert_ok (cu->MemUnmap (start, 2 * unit));
  assert_ok (cu->MemAddressFree (start, 2 * unit));
}

/* Runs in the second process: copies the first word to the second, once the event says so. */
static int
import (void)
{
  CUmemoryPool pool;
  CUdeviceptr address;
  Exported exported;

  g_assert_cmpint (read (STDIN_FILENO, &exported, sizeof exported), ==, sizeof exported);
  cu = &test_get_backend ()->driver;
  assert_ok (cu->CtxCreate (&context, 0, 0));
  assert_ok (cu->StreamCreateWithPriority (&stream, CU_STREAM_NON_BLOCKING, 0));
  assert_ok (cu->MemPoolImportFromShareableHandle (&pool, GINT_TO_POINTER (POOL_DESCRIPTOR),
                                                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  assert_ok (cu->MemPoolImportPointer (&address, pool, &exported.pointer));
  assert_ok (cu->IpcOpenEventHandle (&event, exported.event));
  assert_ok (cu->StreamWaitEvent (stream, event, 0));
  assert_ok (cu->MemcpyAsync (address + 4, address, 4, stream));
  g_assert_cmpint (write (STDOUT_FILENO, "!", 1), ==, 1);
  assert_ok (cu->StreamSynchronize (stream));
  assert_ok (cu->MemFree (address));
  assert_ok (cu->MemPoolDestroy (pool));
  return EXIT_SUCCESS;
}

static void
test_other_process_shares_memory_and_event (void)
{
  CUmemoryPool pool =
      create_pool (CU_MEM_LOCATION_TYPE_DEVICE, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  const char *arguments[] = { program, "--import", NULL };
  Exported exported;
  CUdeviceptr address;
  int descriptor = -1, input = -1, output = -1, status = -1;
  GPid importer = 0;
  char ready;

  assert_ok (cu->EventCreate (&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
  assert_ok (cu->IpcGetEventHandle (&exported.event, event));
  assert_ok (cu->MemPoolExportToShareableHandle (&descriptor, pool,
                                                 CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  assert_ok (cu->MemAllocFromPoolAsync (&address, SIZE, pool, stream));
  assert_ok (cu->MemPoolExportPointer (&exported.pointer, address));
  if (g_test_failed ())
    return;

  hold (stream);
  assert_ok (cu->MemsetD32Async (address, 5, 1, stream));
  assert_ok (cu->EventRecord (event, stream));
  g_assert_true (g_spawn_async_with_pipes_and_fds (
      NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, -1, -1, -1, &descriptor,
      &(int){ POOL_DESCRIPTOR }, 1, &importer, &input, &output, NULL, NULL));
  g_assert_cmpint (write (input, &exported, sizeof exported), ==, sizeof exported);
  g_assert_cmpint (read (output, &ready, 1), ==, 1);
  let_go ();

  waitpid (importer, &status, 0);
  close (descriptor);
  close (input);
  close (output);
  g_assert_cmpint (status, ==, 0);
  g_assert_cmpuint (peek (address + 4), ==, 5);
  assert_ok (cu->MemFreeAsync (address, stream));
  assert_ok (cu->MemPoolDestroy (pool));
}

int
main (int argc, char **argv)
{
  if (argc == 2 && g_str_equal (argv[1], "--import"))
    return import ();

  fixture_init (&argc, &argv, "delay");

  fixture_add ("/memory/pointers-tell-their-kind", test_pointers_tell_their_kind);
  fixture_add ("/memory/impossible-sizes-are-refused", test_impossible_sizes_are_refused);
  fixture_add ("/memory/ranges-are-checked", test_ranges_are_checked);
  fixture_add ("/memory/pageable-source-is-consumed-at-once",
               test_pageable_source_is_consumed_at_once);
  fixture_add ("/memory/pageable-destination-is-complete-at-once",
               test_pageable_destination_is_complete_at_once);
  fixture_add ("/memory/pitched-work-leaves-gaps", test_pitched_work_leaves_gaps);
  fixture_add ("/memory/free-waits-for-other-streams", test_free_waits_for_other_streams);
  fixture_add ("/memory/pool-keeps-up-to-its-threshold", test_pool_keeps_up_to_its_threshold);
  fixture_add ("/memory/full-pool-reuses-in-stream-order", test_full_pool_reuses_in_stream_order);
  fixture_add ("/memory/host-pool-works-once-access-is-given",
               test_host_pool_works_once_access_is_given);
  fixture_add ("/memory/stream-writes-no-value-to-host-pool",
               test_stream_writes_no_value_to_host_pool);
  fixture_add ("/memory/advice-covers-its-range", test_advice_covers_its_range);
  fixture_add ("/memory/mappings-alias-and-adjoin", test_mappings_alias_and_adjoin);
  fixture_add ("/memory/other-process-shares-memory-and-event",
               test_other_process_shares_memory_and_event);

  return g_test_run ();
}
