/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-call-private.h"

#define CUG_CPU_MAX_DEVICES 8
#define CUG_CPU_MAX_PITCH G_MAXINT32
#define CUG_CPU_GREATEST_PRIORITY (-5)

void cug_cpu_read_device_settings (void);
CUresult cug_cpu_device_check (CUdevice device);

/* Takes a device, the host, or the host's one NUMA node. */
CUresult cug_cpu_location_check (CUmemLocation location);
