/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-call-private.h"

#define CUG_CPU_MAX_DEVICES 8
#define CUG_CPU_MAX_PITCH G_MAXINT32
#define CUG_CPU_GREATEST_PRIORITY (-5)

/* Never freed, since any thread's stack may still hold a destroyed one. */
struct CUctx_st
{
  CUdevice device;
  CUresult error; /* sticky */
  guint peers;    /* a bit for each device whose unpooled memory this context may reach */
  guint n_freeing;
  CugCpuSignal freed;
};

void cug_cpu_read_device_settings (void);
CUresult cug_cpu_device_check (CUdevice device);

/* Takes a device, the host, or the host's one NUMA node. */
CUresult cug_cpu_location_check (CUmemLocation location);

CUcontext cug_cpu_context_get_current (void);
void cug_cpu_context_fault (CUcontext self, CUresult error);
