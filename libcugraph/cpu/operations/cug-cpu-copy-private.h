/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/operations/cug-cpu-operation-private.h"

/* Completes a copy from its parameters. */
CUresult cug_cpu_copy_prepare (CugCpuOperation *self);

/* Runs the copy, which needs no lock. */
void cug_cpu_copy_run (const CugCpuOperation *self);
