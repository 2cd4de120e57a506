/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <time.h>

#include "bench.h"
#include "core/cug-device-private.h"

Bench bench;

void
bench_open (void)
{
  CUmemPoolProps pool = {
    .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
    .location = { CU_MEM_LOCATION_TYPE_DEVICE, cug_device_get_id (bench.device) },
  };
  cuuint64_t keep_all = G_MAXUINT64;

  bench.on_gpu = cug_device_get_kind (bench.device) == CUG_DEVICE_KIND_CUDA;
  bench.memory = cug_device_get_memory_resource (bench.device);
  if (!bench.is_alone)
    bench.driver = (CugDriver *) bench.device->context->driver;
  assert_ok (bench.stream = cug_stream_new (bench.device, &error));

  bench_enter_context ();
  RAW (StreamCreateWithPriority, &bench.raw_stream, CU_STREAM_NON_BLOCKING, 0);
  RAW (MemPoolCreate, &bench.raw_pool, &pool);
  RAW (MemPoolSetAttribute, bench.raw_pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all);
  bench_leave_context ();
}

void
bench_close (void)
{
  bench_enter_context ();
  RAW (StreamSynchronize, bench.raw_stream);
  RAW (MemPoolDestroy, bench.raw_pool);
  RAW (StreamDestroy, bench.raw_stream);
  bench_leave_context ();

  g_clear_object (&bench.stream);
  g_clear_object (&bench.memory);
}

void
bench_enter_context (void)
{
  assert_ok (cug_device_push_current (bench.device, &error));
}

void
bench_leave_context (void)
{
  assert_ok (cug_device_pop_current (bench.device, &error));
}

double
bench_now (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return 1e6 * (double) now.tv_sec + 1e-3 * (double) now.tv_nsec;
}

void
bench_synchronize (void)
{
  assert_ok (cug_stream_synchronize (bench.stream, &error));
}

CugBuffer *
bench_allocate (guint64 size)
{
  CugBuffer *buffer;

  assert_ok (buffer = cug_memory_resource_allocate (bench.memory, size, bench.stream, &error));
  assert_ok (cug_buffer_fill (buffer, 0, 1, bench.stream, &error));
  bench_synchronize ();
  return buffer;
}

CugKernel *
bench_compile (CugDevice *device, const char *source, const char *name)
{
  g_autoptr (CugProgram) program = NULL;
  CugKernel *kernel;

  assert_ok (program = cug_program_new (device, source, &error));
  assert_ok (kernel = cug_program_get_kernel (program, name, &error));
  return kernel;
}

double
bench_time_replays (CugGraphExec *exec, guint count)
{
  double start = bench_now ();

  for (guint i = 0; i < count; i++)
    assert_ok (cug_graph_exec_launch (exec, bench.stream, &error));
  bench_synchronize ();
  return (bench_now () - start) / count;
}
