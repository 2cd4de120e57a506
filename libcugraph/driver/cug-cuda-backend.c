/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-backend-private.h"

#define NAP_MICROSECONDS 50

/* The driver's own waits have no time limit, so these poll. They end with the driver's wait, which
 * then returns at once, since that is when it prints what kernels have printed. */

static CUresult
poll_stream_until (const CugDriver *driver, CUstream stream, gint64 deadline)
{
  CUresult result = driver->StreamQuery (stream);

  while (result == CUDA_ERROR_NOT_READY && g_get_monotonic_time () < deadline)
    result = driver->StreamQuery (stream);

  return result == CUDA_ERROR_NOT_READY ? result : driver->StreamSynchronize (stream);
}

static CUresult
poll_event_until (const CugDriver *driver, CUevent event, gboolean may_sleep, gint64 deadline)
{
  CUresult result = driver->EventQuery (event);

  while (result == CUDA_ERROR_NOT_READY && g_get_monotonic_time () < deadline)
    {
      if (may_sleep)
        g_usleep (NAP_MICROSECONDS);
      result = driver->EventQuery (event);
    }

  return result == CUDA_ERROR_NOT_READY ? result : driver->EventSynchronize (event);
}

CugBackend *
cug_cuda_backend_get (GError **error)
{
  static CugBackend backend = {
    .kind = CUG_DEVICE_KIND_CUDA,
    .timed_waits = { .stream = poll_stream_until, .event = poll_event_until },
    .compiler = &cug_nvrtc_compiler,
    .blas = &cug_cublas_library,
    .builtins = cug_cuda_builtins,
    .tracer = &cug_cupti_tracer,
    .load_nccl = cug_nccl_load,
  };
  static GError *failure;
  static gsize once;

  if (g_once_init_enter (&once))
    {
      cug_driver_load (&backend.driver, &failure);
      g_once_init_leave (&once, 1);
    }

  if (failure == NULL)
    return &backend;

  g_propagate_error (error, g_error_copy (failure));
  return NULL;
}
