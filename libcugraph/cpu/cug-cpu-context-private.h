/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-device-private.h"

/* Never freed, since any thread's stack may still hold a destroyed one. */
struct CUctx_st
{
  CUdevice device;
  CUresult error; /* sticky */
  guint peers;    /* a bit for each device whose unpooled memory this context may reach */
  guint n_freeing;
  CugCpuSignal freed;
};

CUcontext cug_cpu_context_get_current (void);
void cug_cpu_context_fault (CUcontext self, CUresult error);
