/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Strict mode: the words of CUG_CPU_DEBUG. */
typedef enum
{
  CUG_CPU_DEBUG_POISON = 1 << 0,    /* mark fresh and freed memory, and report use of the latter */
  CUG_CPU_DEBUG_FORBIDDEN = 1 << 1, /* report calls that the driver forbids */
  CUG_CPU_DEBUG_DELAY = 1 << 2,     /* vary timing and order, seeded by CUG_CPU_SEED */
  CUG_CPU_DEBUG_KERNELS = 1 << 3,   /* compile kernels so that their faults are reported */
} CugCpuDebugFlags;

/* Each byte of poisoned memory. Of a block over 2 MiB, only the first and last MiB are marked. */
#define CUG_CPU_POISON 0xdb

/* What callers have made and not yet freed or destroyed. */
typedef struct
{
  gsize bytes;
  guint blocks;
  guint streams;
  guint events;
  guint graphs; /* with children and bodies */
  guint executables;
  guint pools;
} CugCpuCounts;

void cug_cpu_get_live_counts (CugCpuCounts *counts);

/* Valid once cug_cpu_backend_get() has been called. */
gboolean cug_cpu_is_debugging (CugCpuDebugFlags flag);
