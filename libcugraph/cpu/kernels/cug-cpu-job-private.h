/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/kernels/cug-cpu-survey-private.h"
#include "cpu/kernels/cug-cpu-toolchain-private.h"
#include "driver/signature/cug-attempt-private.h"

typedef enum
{
  CUG_CPU_PTX_REFUSED,    /* wherever it stands */
  CUG_CPU_PTX_UNREACHED,  /* it may stand where no kernel gets to */
  CUG_CPU_PTX_LEAVES_OUT, /* the kernels that get to it are left out */
} CugCpuPtxPolicy;

/* One way to read the parts of a source that are meant for a GPU alone. */
typedef struct
{
  int architecture; /* the value of __CUDA_ARCH__; 0 leaves that and NVRTC's other macros undefined */
  CugCpuPtxPolicy ptx;
} CugCpuDialect;

/* One attempt to compile a program with the host's compiler. */
typedef struct
{
  const CugAttempt *attempt;
  CugCpuToolchain *toolchain;
  CugCpuDialect dialect;
  gboolean is_strict;
  gboolean mentions_volatile;
  CugCpuSurvey *survey;
} CugCpuJob;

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

/* Makes the objects of the program, and learns the signatures of the survey's entities. Returns the
 * log. */
char *cug_cpu_job_build (const CugCpuJob *self, GPtrArray *objects, GError **error);
