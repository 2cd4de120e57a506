/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cuda.h>
#include <glib.h>

/* One run of a kernel, a copy or a fill of a driver's executable. */
typedef struct
{
  guint64 node;  /* see identify() */
  guint64 start; /* in nanoseconds */
  guint64 end;
  const char *symbol; /* a kernel's, or NULL; it lasts until end() */
} CugTraceRecord;

/* How a back end times the work within a launch. The context is current in each call. */
typedef struct
{
  /* Each of our executables is announced once it exists, and before it is destroyed. May be NULL. */
  void (*announce) (CUgraphExec exec, gboolean exists);

  /* It may wait for another thread's end(). */
  gboolean (*begin) (gboolean has_conditionals, GError **error);

  /* Records the later launches of one executable. If that has conditionals, it must have been
   * instantiated between a begin() and its end(). */
  gboolean (*watch) (CUgraphExec exec, GError **error);

  /* Appends what has been recorded since the last call, in any order. The launches have ended. */
  gboolean (*collect) (CUgraphExec exec, GArray *records, GError **error);

  /* @exec is the one that was watched, or NULL. */
  void (*end) (CUgraphExec exec);

  /* The number by which records know a node. An executable numbers the nodes of each nested graph on
   * from those of the graphs before it, and @first is how many those are. */
  guint64 (*identify) (CUgraphNode node, guint first);
} CugTracer;

extern const CugTracer cug_cupti_tracer;
