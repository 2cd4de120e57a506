/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An executable that is watched times its own steps: see cug-cpu-replay.c. */

#include "cpu/graphs/cug-cpu-executable-private.h"

static gboolean
begin_cpu_tracing (gboolean has_conditionals, GError **error)
{
  return TRUE;
}

static gboolean
watch_cpu_executable (CUgraphExec exec, GError **error)
{
  cug_cpu_lock ();
  exec->trace = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));
  cug_cpu_unlock ();
  return TRUE;
}

static gboolean
collect_cpu_records (CUgraphExec exec, GArray *records, GError **error)
{
  cug_cpu_lock ();
  g_array_append_vals (records, exec->trace->data, exec->trace->len);
  g_array_set_size (exec->trace, 0);
  cug_cpu_unlock ();
  return TRUE;
}

static void
end_cpu_tracing (CUgraphExec exec)
{
  cug_cpu_lock ();
  if (exec != NULL)
    g_clear_pointer (&exec->trace, g_array_unref);
  cug_cpu_unlock ();
}

static guint64
identify_cpu_node (CUgraphNode node, guint first)
{
  return node->id;
}

const CugTracer cug_cpu_tracer = {
  .begin = begin_cpu_tracing,
  .watch = watch_cpu_executable,
  .collect = collect_cpu_records,
  .end = end_cpu_tracing,
  .identify = identify_cpu_node,
};
