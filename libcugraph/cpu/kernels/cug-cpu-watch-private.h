/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/kernels/cug-cpu-runner-private.h"

/* Is the `notify` member of a CugCpuThreadBlock. */
int cug_cpu_watch_notify (CugCpuThreadBlock *block, const CugCpuNotice *notice);

/* Reports something that a GPU does in another way, unless that was done for this kernel before.
 * @deed follows the names of the kernel and the thread. */
void cug_cpu_watch_report (CugCpuRunner *self, guint thread, const char *deed);
