/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A programmatic edge of other code lives only as long as the kernel that waits on it. */

#include "spy.h"

typedef enum
{
  PLAIN = 0,
  EARLY = 1 << 0,      /* the second kernel may start before the first has ended */
  ALLOCATING = 1 << 1, /* the graph has allocation nodes */
} Traits;

static gboolean
skip_without_programmatic_edges (void)
{
  if (cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CPU || test_can_overlap ())
    return FALSE;

  g_test_skip ("Programmatic edges need compute capability 9.0");
  return TRUE;
}

/* Other code appends 1 and then 2. */
static CugGraph *
capture_pair (CugBuffer *log, Traits traits)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CUstream stream = get_handle (builder);
  CUdeviceptr scratch;

  if (traits & ALLOCATING)
    {
      foreign (MemAllocAsync (&scratch, 256, stream));
      foreign (MemFreeAsync (scratch, stream));
    }

  foreign_append (stream, cug_buffer_get_address (log), 1);
  append_with_attribute (
      stream, log, 2,
      (CUlaunchAttribute){ .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                           .value.programmaticStreamSerializationAllowed = (traits & EARLY) != 0 });
  return end_capture (builder);
}

static gpointer
get_last_node (CugGraph *graph)
{
  return get_node (graph, cug_graph_get_node_count (graph) - 1);
}

static gboolean
second_starts_early (void)
{
  g_assert_cmpuint (spied.kernels[2].n_programmatic_edges + spied.kernels[2].n_full_edges, >, 0);
  return spied.kernels[2].n_full_edges == 0;
}

static void
test_edge_survives_parallel (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  if (skip_without_programmatic_edges ())
    return;

  graph = capture_pair (log, EARLY);
  exec = instantiate (graph, PARALLEL);
  g_assert_true (second_starts_early ());
}

static void
test_update_drops_the_edge (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) early = NULL, plain = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  if (skip_without_programmatic_edges ())
    return;

  early = capture_pair (log, EARLY);
  plain = capture_pair (log, PLAIN);
  exec = instantiate (early, IN_PLACE);
  g_assert_true (second_starts_early ());
  assert_ok (cug_graph_exec_update (exec, plain, &error));
  g_assert_false (second_starts_early ());
  g_assert_cmpint (launch_and_take (exec, log), ==, 12);
}

static void
test_set_kernel_drops_the_edge (Subject *subject, gconstpointer way)
{
  g_autoptr (CugKernel) add = get_kernel ("add");
  g_autoptr (CugBuffer) log = new_number (0);
  CugKernelNode *second;

  if (skip_without_programmatic_edges ())
    return;

  g_object_unref (subject->graph);
  subject->graph = capture_pair (log, EARLY);
  second = subject_edit (subject, get_last_node (subject->graph));
  assert_ok (cug_kernel_node_set_kernel (second, add, CUG_ARGS (log, 2), &error));
  subject_run (subject);
  g_assert_false (second_starts_early ());
  g_assert_cmpint (read_number (log), ==, 3);
}

static void
test_set_kernel_drops_the_edge_among_allocation_nodes (void)
{
  g_autoptr (CugKernel) add = get_kernel ("add");
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = NULL;

  if (skip_without_programmatic_edges ())
    return;

  graph = capture_pair (log, EARLY | ALLOCATING);
  assert_ok (cug_kernel_node_set_kernel (get_last_node (graph), add, CUG_ARGS (log, 2), &error));
  g_assert_cmpint (run_and_take (graph, log), ==, 3);
  g_assert_false (second_starts_early ());
}

static void
test_set_kernel_is_refused_where_the_edge_must_stay (void)
{
  g_autoptr (CugKernel) add = get_kernel ("add");
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  if (skip_without_programmatic_edges ())
    return;

  graph = capture_pair (log, EARLY | ALLOCATING);
  exec = instantiate (graph, ALLOW_REBUILD);
  g_assert_true (second_starts_early ());
  assert_fails (cug_kernel_node_set_kernel (get_exec_node (exec, get_last_node (graph)), add,
                                            CUG_ARGS (log, 2), &error),
                UPDATE_REFUSED, "*programmatic*cannot be rebuilt*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  spy_start ();

  g_test_add_func ("/foreign-order/edge-survives-parallel", test_edge_survives_parallel);
  g_test_add_func ("/foreign-order/update-drops-the-edge", test_update_drops_the_edge);
  g_test_add_func ("/foreign-order/set-kernel-drops-the-edge-among-allocation-nodes",
                   test_set_kernel_drops_the_edge_among_allocation_nodes);
  g_test_add_func ("/foreign-order/set-kernel-is-refused-where-the-edge-must-stay",
                   test_set_kernel_is_refused_where_the_edge_must_stay);
  add_test_for_each_way ("/foreign-order/set-kernel-drops-the-edge",
                         test_set_kernel_drops_the_edge);

  return g_test_run ();
}
