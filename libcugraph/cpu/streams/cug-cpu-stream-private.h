/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-context-private.h"
#include "cpu/streams/cug-cpu-mark-private.h"

typedef struct _CugCpuCapture CugCpuCapture;
typedef struct _CugCpuFrontier CugCpuFrontier;

struct CUstream_st
{
  guint64 id;
  CUcontext context;
  int priority;

  GQueue tasks;    /* the first is running */
  guint n_kernels; /* tasks that may run one */
  GList busy_link;

  CugCpuCapture *capture;
  CugCpuFrontier *frontier; /* while capturing */
};

typedef enum
{
  CUG_CPU_WORK_ANY,
  CUG_CPU_WORK_KERNELS,
} CugCpuWork;

/* Runs on the stream's worker with the lock held, even after a fault, and consumes @data. */
typedef void (*CugCpuTaskFunc) (CUcontext context, gpointer data);

/* The new stream is not listed as a handle, so the driver's functions do not take it yet. */
CUstream cug_cpu_stream_new (CUcontext context);
void cug_cpu_stream_unref (CUstream self);

CUresult cug_cpu_stream_check (CUstream self);

/* Also refuses a stream whose context has faulted or whose capture is broken. */
CUresult cug_cpu_stream_check_for_work (CUstream self);

/* Also breaks the stream's capture, for calls that cannot be captured. */
CUresult cug_cpu_stream_check_uncaptured (CUstream self);

void cug_cpu_stream_push (CUstream self, CugCpuWork work, CugCpuTaskFunc func, gpointer data);

/* The end of the work so far: a new reference, or NULL if there is none. */
CugCpuMark *cug_cpu_stream_mark (CUstream self);

/* Both wait for the work so far, and not for later work. A NULL @context stands for all. */
CUresult cug_cpu_stream_wait (CUstream self);
void cug_cpu_wait_for_streams (CUcontext context, CugCpuWork work);

void cug_cpu_destroy_streams (CUcontext context);
