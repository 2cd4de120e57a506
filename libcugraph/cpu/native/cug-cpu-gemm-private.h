/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-function-private.h"

#define CUG_CPU_GEMM_NAME "cug_gemm"

/* The native kernel behind the CPU device's BLAS. Its one parameter is a CugGemm. */
void cug_cpu_run_gemm (void **parameters, CugCpuSetConditional set_conditional);
