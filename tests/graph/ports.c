/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "ports.h"

typedef struct
{
  void (*test) (CugInstantiateFlags flags);
  CugInstantiateFlags flags;
} FlagRun;

static void
run_with_flags (gconstpointer data)
{
  const FlagRun *run = data;

  run->test (run->flags);
}

void
add_test_for_each_flag (const char *path, void (*test) (CugInstantiateFlags flags))
{
  static const CugInstantiateFlags flags[] = { IN_PLACE, PARALLEL, OPTIMIZE };
  static const char *const names[] = { "plain", "parallel", "optimize" };

  for (guint i = 0; i < G_N_ELEMENTS (flags); i++)
    {
      g_autofree char *full_path = g_strdup_printf ("%s/%s", path, names[i]);
      FlagRun run = { .test = test, .flags = flags[i] };

      g_test_add_data_func_full (full_path, g_memdup2 (&run, sizeof run), run_with_flags, g_free);
    }
}

CugPort *
port_of (gpointer owner, const char *name)
{
  if (CUG_IS_GRAPH (owner))
    return checked (cug_graph_get_port (owner, name, &error));

  return checked (cug_graph_exec_get_port (owner, name, &error));
}

CugGraph *
new_step_graph (CugBuffer *x, CugBuffer *y)
{
  CugGraph *graph = new_graph ();
  CugPort *k = add_input (graph, "k", 1);

  add_input (graph, "x", x);
  add_step (graph, x, y, k);
  add_output (graph, "y", y);
  return graph;
}

CugGraph *
new_chain_graph (CugBuffer *x, CugBuffer *y, guint length, guint64 size)
{
  g_autoptr (CugBuffer) last = g_object_ref (x);
  CugGraph *graph = new_graph ();

  for (guint i = 0; i < length; i++)
    {
      g_autoptr (CugBuffer) next = new_temporary (graph, size);

      add_step (graph, last, next, 1);
      g_set_object (&last, next);
    }

  add_step (graph, last, y, 0);
  return graph;
}

gpointer
get_last_node (CugGraph *graph)
{
  return get_node (graph, cug_graph_get_node_count (graph) - 1);
}

CugBuffer *
new_temporary (CugGraph *graph, guint64 size)
{
  return checked (cug_graph_add_temporary (graph, size, &error));
}

CugWorkspace *
new_workspace (void)
{
  return checked (cug_workspace_new (test_get_device (), &error));
}

CugGraphExec *
instantiate_in (CugGraph *graph, CugInstantiateFlags flags, CugWorkspace *workspace)
{
  return checked (cug_graph_instantiate_with_workspace (graph, flags, workspace, &error));
}

gpointer
add_loop (CugGraph *graph, CugBuffer *condition, CugGraph *body)
{
  g_autoptr (CugCondition) test = checked (cug_condition_new_from_buffer (condition, &error));
  CugNode *last = cug_graph_get_node_count (graph) > 0 ? get_last_node (graph) : NULL;

  return checked (cug_graph_add_while (graph, &last, last != NULL, test, body, &error));
}

CugBuffer *
wrap_host (int *host)
{
  return checked (cug_buffer_new_from_address (test_get_device (), (guintptr) host, sizeof *host,
                                               NULL, &error));
}

CugBuffer *
wrap_read_only (CugBuffer *buffer)
{
  return checked (cug_buffer_new_from_address_read_only (
      test_get_device (), cug_buffer_get_address (buffer), cug_buffer_get_size (buffer),
      G_OBJECT (buffer), &error));
}

void
assert_same_bytes (CugBuffer *buffer, CugBuffer *expected)
{
  g_assert_cmphex (cug_buffer_get_address (buffer), ==, cug_buffer_get_address (expected));
  g_assert_cmpuint (cug_buffer_get_size (buffer), ==, cug_buffer_get_size (expected));
}

void
foreign_step (gpointer stream, CugBuffer *in, CugBuffer *out, int amount)
{
  g_autoptr (CugKernel) step = get_kernel ("step");
  CUfunction function = cug_address_to_pointer (checked (cug_kernel_get_handle (step, &error)));
  guint64 from = cug_buffer_get_address (in), to = cug_buffer_get_address (out);
  void *parameters[] = { &from, &to, &amount };
  CUstream handle = get_handle (stream);

  foreign (LaunchKernel (function, 1, 1, 1, 1, 1, 1, 0, handle, parameters, NULL));
}

void
foreign_run (CUgraph graph)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CUstream handle = get_handle (stream);
  CUgraphExec exec;

  foreign (GraphInstantiateWithFlags (&exec, graph, 0));
  foreign (GraphLaunch (exec, handle));
  foreign (StreamSynchronize (handle));
  foreign (GraphExecDestroy (exec));
}
