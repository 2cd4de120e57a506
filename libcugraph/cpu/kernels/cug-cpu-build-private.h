/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/kernels/cug-cpu-job-private.h"

/* Makes the objects of the program, and learns the signatures of the survey's entities. Returns the
 * log. */
char *cug_cpu_job_build (const CugCpuJob *self, GPtrArray *objects, GError **error);
