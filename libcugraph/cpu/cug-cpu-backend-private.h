/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-backend-private.h"

CugBackend *cug_cpu_backend_get (void);

/* The CPU device's form of each driver function: cug_cpu_MemAlloc() stands for cuMemAlloc(). Of
 * the optional ones, only the batched copy and discard are defined. */
#define CUG_DECLARE_FUNCTION(name, version)                                                        \
  __typeof__ (*(PFN_cu##name##_v##version) 0) cug_cpu_##name;
CUG_DRIVER_FUNCTIONS (CUG_DECLARE_FUNCTION, CUG_DECLARE_FUNCTION)
#undef CUG_DECLARE_FUNCTION

/* The members of CugTimedWaits. */
CUresult cug_cpu_wait_for_stream (const CugDriver *driver, CUstream stream, gint64 deadline);
CUresult cug_cpu_wait_for_event (const CugDriver *driver,
                                 CUevent event,
                                 gboolean may_sleep,
                                 gint64 deadline);

/* Text that changes whenever a build of the library would make other binaries of the same source. */
char *cug_cpu_identify_interface (void);

const CugNccl *cug_cpu_nccl_load (GError **error);

extern const CugCompiler cug_cpu_compiler;
extern const CugBlasLibrary cug_cpu_blas_library;
extern const CugBuiltinKernel cug_cpu_builtins[CUG_N_BUILTINS];
extern const CugTracer cug_cpu_tracer;
