/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-blas-library-private.h"
#include "driver/cug-builtins-private.h"
#include "driver/cug-compiler-private.h"
#include "driver/cug-driver-private.h"
#include "driver/cug-nccl-private.h"
#include "driver/cug-tracer-private.h"

/* The driver's two waits, which here give up with CUDA_ERROR_NOT_READY at a monotonic @deadline.
 * With @may_sleep, saving the processor matters more than seeing the end at once. */
typedef struct
{
  CUresult (*stream) (const CugDriver *driver, CUstream stream, gint64 deadline);
  CUresult (*event) (const CugDriver *driver, CUevent event, gboolean may_sleep, gint64 deadline);
} CugTimedWaits;

/* All that differs between a GPU and the CPU device. A back end lives as long as the process. */
typedef struct
{
  CugDeviceKind kind;
  CugDriver driver; /* initialised; writable, so that tests can stand between it and the library */
  CugTimedWaits timed_waits;
  const CugCompiler *compiler;
  const CugBlasLibrary *blas;
  const CugBuiltinKernel *builtins;
  const CugTracer *tracer;
  const CugNccl *(*load_nccl) (GError **error);
} CugBackend;

/* Fails as cug_driver_load() does, and the same way each time. */
CugBackend *cug_cuda_backend_get (GError **error);
