/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/kernels/cug-cpu-grid-private.h"
#include "cpu/memory/cug-cpu-memory-block-private.h"

#define CUG_CPU_CHECKER_N_RECENT 8

/* Judges what a watched kernel does on one thread of the host. It starts as all zeros. */
typedef struct
{
  const CugCpuLaunch *launch;
  gboolean knows_program;
  CugCpuSpan image;          /* the program's code and variables */
  CugCpuSpan shared;         /* its thread-local storage, which holds all shared memory */
  CugCpuSpan dynamic_shared; /* the part of that which `extern __shared__` could be given */
  CugCpuSpan recent[CUG_CPU_CHECKER_N_RECENT];
  guint n_found;
} CugCpuChecker;

/* NULL if a GPU would allow the access. Otherwise it says where it went, as in "at offset 400 of
 * argument 0, which has 400 bytes". */
char *cug_cpu_checker_judge_access (CugCpuChecker *self, guint64 address, gsize size);

/* Says in the same way where any address lies. */
char *cug_cpu_checker_describe_address (const CugCpuChecker *self, guint64 address);

/* These track the device's heap. */
void cug_cpu_checker_note_allocation (guint64 address, gsize size);
void cug_cpu_checker_note_release (guint64 address);
