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
