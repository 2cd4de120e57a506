/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-function-private.h"
#include "cpu/kernels/include/cug-cpu-abi.h"

/* What a CUfunction points to. It lives as long as its module. */
struct CUfunc_st
{
  const char *symbol;
  const CugCpuKernelRecord *kernel; /* NULL for a native one */
  const CugCpuNativeKernel *native;
  GArray *parameters; /* of CugParameter */
  gboolean prints;
  gboolean is_strict; /* it was compiled in strict mode */
  guint max_threads;
  guint static_shared_memory;

  /* Atomic, since launches read them. */
  int max_dynamic_shared_memory;
  int carveout;
  int was_reported;
  int block_time; /* in nanoseconds, as last measured; 0 before the first launch */
};
