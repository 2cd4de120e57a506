/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/operations/cug-cpu-operation-private.h"

/* Completes a fill from its parameters. */
CUresult cug_cpu_fill_prepare (CugCpuOperation *self);

/* Runs the fill, which needs no lock. */
void cug_cpu_fill_run (const CugCpuOperation *self);
