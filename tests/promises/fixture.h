/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-debug-private.h"
#include "support/support.h"

/* The number that an environment variable holds, or @fallback. */
guint64 get_setting (const char *variable, guint64 fallback);

/* Collects, and counts what is alive in the CPU device. All is 0 on a GPU, which cannot tell. */
CugCpuCounts take_census (void);
void assert_census (const CugCpuCounts *expected);

/* Collects, and asserts that all of a tracking resource's buffers have been released. */
void assert_all_released (CugMemoryResource *tracker);

/* Adds a test, and on the CPU device also a run of it under CUG_CPU_DEBUG=all. */
void add_test_and_strict_twin (const char *path, GTestFunc test);
