/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The benchmarks' count of allocations, which no build with a sanitizer can have. */

#define WATCH_HEAP
#include "benchmarks/heap.c" /* NOLINT(bugprone-suspicious-include) */
