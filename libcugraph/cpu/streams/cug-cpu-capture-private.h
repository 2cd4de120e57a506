/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/streams/cug-cpu-stream-private.h"

struct _CugCpuCapture
{
  guint64 id;
  guint64 thread;
  CUstreamCaptureMode mode;
  gboolean broken;
  CUgraph graph;
  CUstream origin;
  GPtrArray *streams; /* the origin and its forks */
};

/* The nodes that a stream's next node will depend on. */
struct _CugCpuFrontier
{
  GArray *nodes;
  GArray *edge_data;
};

CugCpuFrontier *cug_cpu_frontier_copy (const CugCpuFrontier *self);
void cug_cpu_frontier_free (CugCpuFrontier *self);

/* NULL once the capture has ended. */
CugCpuCapture *cug_cpu_capture_find (guint64 id);

/* Invalidates the capture, and returns @result. */
CUresult cug_cpu_capture_break (CugCpuCapture *self, CUresult result);

/* Ends the capture and destroys its graph. */
void cug_cpu_capture_abandon (CugCpuCapture *self);

/* Draws @stream into the capture if need be, and makes it wait for @frontier. */
CUresult
cug_cpu_capture_join (CugCpuCapture *self, CUstream stream, const CugCpuFrontier *frontier);

/* Adds a node after the capturing @stream's frontier, which it replaces. @node may be NULL. */
CUresult cug_cpu_capture_node (CUstream stream, CUgraphNodeParams *parameters, CUgraphNode *node);

/* Breaks each capture whose mode, with this thread's, forbids a potentially unsafe call. */
CUresult cug_cpu_check_unsafe_call (void);

/* Breaks each capture of @context, whatever its mode. */
CUresult cug_cpu_check_no_capture (CUcontext context);
