/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/kernels/cug-cpu-job-private.h"

typedef enum
{
  CUG_CPU_PASS_SURVEY,
  CUG_CPU_PASS_CHECK,
  CUG_CPU_PASS_BUILD,
  CUG_CPU_PASS_BUILD_IN_STEP, /* for kernels whose warps run in step */
} CugCpuPass;

#define CUG_CPU_OBJECT_FILE "cug-program.o"
#define CUG_CPU_RULE_FILE "cug-program.d"

/* Compiles the source followed by @epilogue, and returns the log. The files above are its results. */
char *
cug_cpu_job_run_pass (const CugCpuJob *self, CugCpuPass pass, const char *epilogue, GError **error);
