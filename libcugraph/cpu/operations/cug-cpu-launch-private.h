/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/operations/cug-cpu-operation-private.h"

/* Completes a launch from its parameters. */
CUresult cug_cpu_launch_prepare (CugCpuOperation *self);

/* The launch must not be shared yet. */
CUresult cug_cpu_launch_set_cooperative (CugCpuOperation *self, gboolean cooperative);

CUresult cug_cpu_launch_attribute_check (CUlaunchAttributeID id,
                                         const CUlaunchAttributeValue *value);
