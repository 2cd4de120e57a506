/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-function-private.h"
#include "cpu/kernels/include/cug-cpu-abi.h"

/* What all blocks of a launch have in common. */
typedef struct _CugCpuLaunch CugCpuLaunch;
struct _CugCpuLaunch
{
  const CugCpuKernelRecord *kernel;
  CugCpuShape shape;
  void **parameters;
  CugCpuSetConditional set_conditional;
  const GArray *signature; /* of CugParameter */
  gboolean is_strict;
  gboolean prints;
  int *was_reported; /* atomic: see cug_cpu_watch_report() */

  /* Waits for the other blocks of a cooperative launch. FALSE if one of them has failed. */
  gboolean (*synchronize) (CugCpuLaunch *self);
};
