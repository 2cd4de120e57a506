/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/graphs/cug-cpu-graph-private.h"

typedef struct
{
  CugCpuOperation *operation;
  gboolean enabled;
} CugCpuSetting;

/* An executable's form of a node. An update changes @next. The following launch carries the change
 * along, and makes it @running when its turn comes; launches never overlap, so nothing is copied. */
typedef struct
{
  CugCpuSetting next;
  CugCpuSetting running;
  gboolean is_changed;
  guint64 node_id;
  guint slot;           /* among the steps that are bound at launch */
  GPtrArray *schedules; /* of a child or the bodies; NULL for other kinds */
} CugCpuStep;

/* An executable's form of a graph. */
typedef struct
{
  guint n_steps;
  CugCpuStep *steps; /* as the nodes were added */
  guint *order;      /* as they run */
  GArray *topology;  /* to compare a replacement with; NULL at the top level */
} CugCpuSchedule;

struct CUgraphExec_st
{
  CUcontext context;
  gboolean frees_on_launch;
  gboolean has_kernels;
  CugCpuSchedule *schedule;

  CUgraph graph; /* may be gone, or be another by now */
  guint64 graph_id;

  GHashTable *steps;      /* by node id */
  GPtrArray *bound_steps; /* events, allocations and frees, as they run */
  GPtrArray *changed_steps;
  GPtrArray *conditions;
  GHashTable *user_objects;
  CugCpuMark *last_launch;
  GArray *trace; /* of CugTraceRecord, while it is watched */
};

void cug_cpu_executable_unref (CUgraphExec self);
void cug_cpu_executable_hold_user_objects (CUgraphExec self, CUgraph graph);

/* The kind and the dependencies of each node, as numbers. */
GArray *cug_cpu_graph_describe_topology (CUgraph graph);
