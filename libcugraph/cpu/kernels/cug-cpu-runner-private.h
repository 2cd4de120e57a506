/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/kernels/cug-cpu-checker-private.h"
#include "cpu/kernels/cug-cpu-fiber-private.h"
#include "cpu/kernels/cug-cpu-lockstep-private.h"

/* The state of the block that a thread of the host is running. cug-cpu-runner.c schedules its
 * threads, and cug-cpu-watch.c acts on what a watched kernel tells. */

#define CUG_CPU_MAX_WARPS (CUG_CPU_MAX_THREADS_PER_BLOCK / CUG_CPU_WARP_SIZE)

typedef struct
{
  CugCpuFiber *fiber;
  guint64 value;
  guint64 result;
  guint32 mask;
  guint8 operation;
  guint8 source;
} CugCpuThread;

typedef struct
{
  guint32 live;    /* lanes that exist and have not ended */
  guint32 waiting; /* in an exchange that names its lanes */
  guint32 polling; /* in __activemask() */
} CugCpuWarp;

typedef struct
{
  CugCpuThreadBlock block;
  CugCpuLaunch *launch;
  CUresult result;

  CugCpuFiber *home;
  CugCpuFiber *current;
  GPtrArray *fibers;
  CugCpuFiber *idle[CUG_CPU_MAX_THREADS_PER_BLOCK];
  guint n_idle;

  guint n_threads;
  guint n_started; /* not counting those of the loop that is running */
  guint n_live;
  gboolean in_loop; /* the current fiber's thread has never waited */
  guint resumed;    /* otherwise, which thread that is */

  guint16 ready[CUG_CPU_MAX_THREADS_PER_BLOCK]; /* a ring */
  guint ready_head;
  guint ready_tail;

  guint16 at_barrier[CUG_CPU_MAX_THREADS_PER_BLOCK];
  guint n_at_barrier;
  guint n_true;
  guint barrier_result;
  gboolean barrier_is_for_grid;

  CugCpuWarp warps[CUG_CPU_MAX_WARPS];
  CugCpuThread threads[CUG_CPU_MAX_THREADS_PER_BLOCK];

  CugCpuLockstep *locksteps; /* one for each warp, from the first kernel that needs them */
  gboolean uses_locksteps;   /* in this block */

  gboolean is_strict;
  CugCpuChecker checker;
  char *report; /* is logged from the host thread's own stack */
} CugCpuRunner;

/* Runs @count blocks from number @first on, one after the other, on the calling thread. */
CUresult cug_cpu_run_blocks (CugCpuLaunch *launch, guint64 first, guint64 count);

/* Leaves the block for good: its fibers are dropped where they stand. */
G_GNUC_NORETURN void cug_cpu_runner_abandon (CugCpuRunner *self, CUresult result);

/* Lets other threads run until the lockstep of its warp has chosen @thread. */
void cug_cpu_runner_wait_for_warp (CugCpuRunner *self, guint thread);
