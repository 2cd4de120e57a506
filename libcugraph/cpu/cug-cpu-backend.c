/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/memory/cug-cpu-pool-private.h"
#include "cpu/streams/cug-cpu-stream-private.h"

static CugBackend backend = {
  .kind = CUG_DEVICE_KIND_CPU,
  .timed_waits = { .stream = cug_cpu_wait_for_stream, .event = cug_cpu_wait_for_event },
  .compiler = &cug_cpu_compiler,
  .blas = &cug_cpu_blas_library,
  .builtins = cug_cpu_builtins,
  .tracer = &cug_cpu_tracer,
  .load_nccl = cug_cpu_nccl_load,
};

/* Modules know nothing of contexts and streams, so those rules are applied on the way to them. */
static CUresult
prepare_module_call (const char *name, CugCpuCallFlags flags, CugCpuWork awaited)
{
  G_GNUC_UNUSED g_auto (CugCpuCall) call = cug_cpu_call_begin (name);

  CUG_CPU_TRY (cug_cpu_call_check (flags));
  cug_cpu_wait_for_streams (cug_cpu_context_get_current (), awaited);
  return CUDA_SUCCESS;
}

static CUresult
load_module (CUmodule *module,
             const void *image,
             unsigned int n_options,
             CUjit_option *options,
             void **values)
{
  CUG_CPU_TRY (
      prepare_module_call ("cuModuleLoadDataEx", CUG_CPU_CALL_HEALTHY, CUG_CPU_WORK_KERNELS));
  return cug_cpu_ModuleLoadDataEx (module, image, n_options, options, values);
}

static CUresult
unload_module (CUmodule module)
{
  CUG_CPU_TRY (prepare_module_call ("cuModuleUnload", CUG_CPU_CALL_CONTEXT | CUG_CPU_CALL_UNSAFE,
                                    CUG_CPU_WORK_KERNELS));
  return cug_cpu_ModuleUnload (module);
}

static void
set_up_cpu_backend (void)
{
  CugDriver *driver = &backend.driver;

#define REQUIRED(name, version) driver->name = cug_cpu_##name;
#define OPTIONAL(name, version)
  CUG_DRIVER_FUNCTIONS (REQUIRED, OPTIONAL)

  driver->MemDiscardBatchAsync = cug_cpu_MemDiscardBatchAsync;
  driver->MemcpyBatchAsync = cug_cpu_MemcpyBatchAsync;
  driver->StreamWriteValue32 = cug_cpu_StreamWriteValue32;
  driver->ModuleLoadDataEx = load_module;
  driver->ModuleUnload = unload_module;

  cug_cpu_read_debug_settings ();
  cug_cpu_read_device_settings ();
  cug_cpu_set_up_memory ();
}

CugBackend *
cug_cpu_backend_get (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;

  pthread_once (&once, set_up_cpu_backend);
  return &backend;
}

void
cug_cpu_get_live_counts (CugCpuCounts *counts)
{
  cug_cpu_lock ();
  cug_cpu_get_allocated (&counts->bytes, &counts->blocks);
  counts->streams = cug_cpu_count_handles (CUG_CPU_HANDLE_STREAM);
  counts->events = cug_cpu_count_handles (CUG_CPU_HANDLE_EVENT);
  counts->graphs = cug_cpu_count_handles (CUG_CPU_HANDLE_GRAPH);
  counts->executables = cug_cpu_count_handles (CUG_CPU_HANDLE_EXECUTABLE);
  counts->pools = cug_cpu_count_created_pools ();
  cug_cpu_unlock ();
}
