/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/graphs/cug-cpu-graph-private.h"

struct _CugCpuCondition
{
  CUcontext context;
  guint64 graph_id;
  gboolean has_node;
  gboolean has_default;
  guint default_value;
  guint value;
};

/* Completes the operation of a node that is about to be added, as the last step that may fail. */
CUresult cug_cpu_graph_prepare_conditional (CUgraph self, CugCpuOperation *operation);

void cug_cpu_condition_unref (CugCpuCondition *self);

/* Called by kernels, without the lock. */
void cug_cpu_set_conditional (guint64 handle, guint value);
