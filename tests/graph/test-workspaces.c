/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How temporaries are laid out in a workspace, and how executables share one. */

#include "ports.h"
#include "promises/dot-order.h"

static guint64
measure_workspace (CugGraph *graph, CugInstantiateFlags flags)
{
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = instantiate_in (graph, flags, workspace);

  test_launch (exec);
  return cug_workspace_get_size (workspace);
}

static void
test_chain_of_50_takes_2 (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) graph = new_chain_graph (x, y, 50, MIB);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);

  g_assert_cmpuint (measure_workspace (graph, flags), ==, 2 * MIB);
  g_assert_cmpint (read_number (y), ==, 60);
  assert_explains (exec, "*Temporaries*50 of them*50.0*MiB in all, take 2.0*MiB*");
}

static void
test_only_ordered_temporaries_share (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) a = new_temporary (graph, 4), b = new_temporary (graph, 4),
                        y = new_number (0), z = new_number (0);
  gpointer fill_a = checked (cug_graph_add_memset (graph, ROOT, a, 1, 4, &error));
  gpointer read_a = add_step (graph, a, y, 0);
  gpointer fill_b = checked (cug_graph_add_memset (graph, CUG_AFTER (fill_a), b, 2, 4, &error));

  add_step (graph, b, z, 0);
  g_assert_cmpuint (measure_workspace (graph, IN_PLACE), ==, 2 * SLOT);
  assert_ok (cug_graph_add_edge (graph, read_a, fill_b, &error));
  g_assert_cmpuint (measure_workspace (graph, IN_PLACE), ==, SLOT);
  g_assert_cmpint (read_number (y), ==, 1);
  g_assert_cmpint (read_number (z), ==, 2);
}

/* The chain's temporaries all differ in size, and under PARALLEL only its end awaits the constant. */
static void
test_tiny_temporary_holds_no_large_ones_apart (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), previous = g_object_ref (x);
  g_autoptr (CugBuffer) constant = new_temporary (graph, 4);

  add_step (graph, x, constant, 90);
  for (guint64 size = 6 * MIB; size > 0; size -= MIB)
    {
      g_autoptr (CugBuffer) next = new_temporary (graph, size);

      add_step (graph, previous, next, 1);
      g_set_object (&previous, next);
    }

  add_step (graph, previous, y, 0);
  add_last (graph, "add_from", CUG_ARGS (y, constant));

  g_assert_cmpuint (measure_workspace (graph, PARALLEL), ==, 6 * MIB + 5 * MIB + SLOT);
  g_assert_cmpint (read_number (y), ==, 116);
}

/* Other code's two kernels each write a temporary of their own. */
static guint64
measure_foreign_pair (gboolean is_programmatic)
{
  g_autoptr (CugBuffer) first = new_number (0), second = new_number (0), a = NULL, b = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CUstream stream = get_handle (builder);
  g_autoptr (CugGraph) graph = NULL;

  foreign_append (stream, cug_buffer_get_address (first), 1);
  append_with_attribute (
      stream, second, 2,
      (CUlaunchAttribute){ .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                           .value.programmaticStreamSerializationAllowed = is_programmatic });
  graph = end_capture (builder);
  a = new_temporary (graph, 4);
  b = new_temporary (graph, 4);
  assert_ok (cug_node_declare_access (get_node (graph, 0), NULL, 0, CUG_BUFFERS (first), &error));
  assert_ok (cug_node_declare_access (get_node (graph, 1), NULL, 0, CUG_BUFFERS (second), &error));
  assert_ok (cug_node_rebind (get_node (graph, 0), CUG_BUFFERS (first), CUG_BUFFERS (a), &error));
  assert_ok (cug_node_rebind (get_node (graph, 1), CUG_BUFFERS (second), CUG_BUFFERS (b), &error));
  return measure_workspace (graph, IN_PLACE);
}

static void
test_programmatic_edge_is_no_order (void)
{
  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CPU)
    require_overlap ();

  g_assert_cmpuint (measure_foreign_pair (FALSE), ==, SLOT);
  g_assert_cmpuint (measure_foreign_pair (TRUE), ==, 2 * SLOT);
}

#define N_PAIRS 12

/* A sequence of pairs of nodes that have nothing in common, each with a temporary between its two. */
static void
check_parallel_pairs (guint64 size, gboolean fits)
{
  g_autoptr (CugBuffer) x = new_number (10), all = test_allocate_filled (4 * N_PAIRS, 0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (DotOrder) order = NULL;
  int results[N_PAIRS];
  guint n_ordered = 0;

  for (int i = 0; i < N_PAIRS; i++)
    {
      g_autoptr (CugBuffer) temporary = new_temporary (graph, size), y = slice_of (all, 4 * i, 4);

      add_step (graph, x, temporary, i);
      add_step (graph, temporary, y, 0);
    }

  exec = instantiate_in (graph, PARALLEL, workspace);
  test_launch (exec);
  test_read (all, results, sizeof results);
  order = dot_order_new_for_executable (exec);
  for (int i = 0; i < N_PAIRS; i++)
    {
      g_assert_cmpint (results[i], ==, 10 + i);
      n_ordered += i > 0 && dot_order_has_path (order, 1, 2 * i);
    }

  g_assert_cmpuint (measure_workspace (graph, IN_PLACE), ==, size);
  g_assert_cmpuint (cug_workspace_get_size (workspace), <=, 2 * size + 64 * MIB);
  g_assert_false (dot_order_has_path (order, 1, 2));
  g_assert_cmpint (n_ordered == 0, ==, fits);
  if (!fits)
    assert_explains (exec, "*some keep their order*");
}

static void
test_parallel_puts_speed_first_within_its_budget (void)
{
  check_parallel_pairs (6 * MIB, TRUE);
}

static void
test_parallel_keeps_some_order_past_its_budget (void)
{
  check_parallel_pairs (16 * MIB, FALSE);
}

static void
count_notice (guint *count)
{
  (*count)++;
}

static void
test_grows_to_the_largest (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) small = new_chain_graph (x, y, 1, 4), large = new_chain_graph (x, y, 2, MIB);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) first = NULL, second = NULL, third = NULL;
  guint n_notices = 0;
  guint64 size;

  g_signal_connect_swapped (workspace, "notify::size", G_CALLBACK (count_notice), &n_notices);
  g_assert_cmpuint (cug_workspace_get_size (workspace), ==, 0);
  first = instantiate_in (small, IN_PLACE, workspace);
  g_assert_cmpuint (cug_workspace_get_size (workspace), ==, SLOT);
  second = instantiate_in (large, IN_PLACE, workspace);
  third = instantiate_in (small, IN_PLACE, workspace);
  g_object_get (workspace, "size", &size, NULL);
  g_assert_cmpuint (size, ==, 2 * MIB);
  g_assert_cmpuint (n_notices, ==, 2);
  g_assert_cmpint (launch_and_take (first, y), ==, 11);
  g_assert_cmpint (launch_and_take (second, y), ==, 12);
  g_assert_cmpint (launch_and_take (third, y), ==, 11);
}

/* Appends @digit to @log, which passes through a temporary. */
static CugGraphExec *
new_appender (
    CugBuffer *log, int digit, guint64 size, CugInstantiateFlags flags, CugWorkspace *workspace)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) temporary = new_temporary (graph, size);

  add_step (graph, log, temporary, 0);
  add_last (graph, "append", CUG_ARGS (temporary, digit));
  add_step (graph, temporary, log, 0);
  return instantiate_in (graph, flags, workspace);
}

static void
test_orders_launches_across_streams (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) one = new_appender (log, 1, 4, flags, workspace),
                           two = new_appender (log, 2, 4, flags, workspace);
  g_autoptr (CugStream) held = test_new_stream (), other = test_new_stream ();
  Gate *gate;

  test_launch (one);
  g_assert_cmpint (launch_and_take (two, log), ==, 12);
  gate = gate_new ();
  gate_hold (gate, held);
  assert_ok (cug_graph_exec_launch (one, held, &error));
  assert_ok (cug_graph_exec_launch (two, other, &error));
  assert_ok (cug_graph_exec_launch (one, held, &error));
  assert_ok (cug_graph_exec_launch (two, other, &error));
  g_usleep (20 * 1000);
  gate_open (gate);
  assert_ok (cug_stream_synchronize (other, &error));
  g_assert_cmpint (read_number (log), ==, 1212);
}

static void
test_grows_with_launches_in_flight (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) one = new_appender (log, 1, 4, flags, workspace),
                           two = new_appender (log, 2, 4, flags, workspace), three = NULL;
  g_autoptr (CugStream) held = test_new_stream (), other = test_new_stream ();
  Gate *gate;

  test_launch (one);
  g_assert_cmpint (launch_and_take (two, log), ==, 12);
  gate = gate_new ();
  gate_hold (gate, held);
  assert_ok (cug_graph_exec_launch (one, held, &error));
  assert_ok (cug_graph_exec_launch (two, other, &error));
  three = new_appender (log, 3, MIB, flags, workspace);
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  assert_ok (cug_graph_exec_launch (three, other, &error));
  assert_ok (cug_graph_exec_launch (one, held, &error));
  assert_ok (cug_graph_exec_launch (two, other, &error));
  gate_open (gate);
  assert_ok (cug_stream_synchronize (other, &error));
  g_assert_cmpint (take_number (log), ==, 12312);

  test_collect ();
  g_assert_cmpint (launch_and_take (one, log), ==, 1);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (one), ==, 0);
}

static void
test_loop_moves_to_the_grown_workspace (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph (), body = new_graph ();
  g_autoptr (CugBuffer) left = new_temporary (graph, 4), three = new_number (3),
                        log = new_number (0);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = NULL, large = NULL;

  require_feature (CONDITIONALS);
  add_step (graph, three, left, 0);
  add_last (body, "append", CUG_ARGS (log, 7));
  add_last (body, "add", CUG_ARGS (left, -1));
  add_loop (graph, left, body);
  exec = instantiate_in (graph, flags, workspace);
  g_assert_cmpint (launch_and_take (exec, log), ==, 777);
  large = new_appender (log, 1, MIB, flags, workspace);
  test_launch (large);
  g_assert_cmpint (launch_and_take (exec, log), ==, 1777);
}

static void
test_closed_is_refused_and_its_executables_go_on (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) graph = new_chain_graph (x, y, 2, 4);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = instantiate_in (graph, IN_PLACE, workspace);

  cug_workspace_close (workspace);
  cug_workspace_close (workspace);
  assert_fails (cug_graph_instantiate_with_workspace (graph, IN_PLACE, workspace, &error), CLOSED,
                "*workspace was closed*");
  g_assert_cmpuint (cug_workspace_get_size (workspace), ==, 0);
  g_clear_object (&workspace);
  test_collect ();
  g_assert_cmpint (launch_and_take (exec, y), ==, 12);
}

/* Both recorded launches use the same temporary of the definition, on branches with no order. */
static void
test_recorded_launch_has_temporaries_of_its_own (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        y2 = new_number (0);
  g_autoptr (CugGraph) graph = new_chain_graph (x, y, 1, 4), outer = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphBuilder) fork = checked (cug_graph_builder_fork (builder, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  add_input (graph, "x", x);
  add_output (graph, "y", y);
  exec = instantiate (graph, flags);
  assert_ok (cug_graph_exec_launch (exec, CUG_STREAM (builder), &error));
  assert_ok (cug_graph_exec_launch_with (exec, CUG_STREAM (fork), CUG_NAMES ("x", "y"),
                                         CUG_ARGS (x2, y2), &error));
  assert_ok (cug_graph_builder_join (builder, CUG_STREAM (fork), &error));
  outer = end_capture (builder);
  g_clear_object (&exec);
  g_assert_cmpuint (measure_workspace (outer, flags), ==, 2 * SLOT);
  g_assert_cmpint (read_number (y), ==, 11);
  g_assert_cmpint (read_number (y2), ==, 21);
}

static void
test_foreign_capture_outlives_the_workspace (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = new_appender (log, 7, 4, flags, workspace);
  g_autoptr (CugStream) stream = test_new_stream ();
  CUstream handle = get_handle (stream);
  CUgraph captured;

  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  foreign (StreamEndCapture (handle, &captured));
  g_clear_object (&exec);
  g_clear_object (&workspace);
  test_collect ();
  foreign_run (captured);
  foreign_run (captured);
  foreign (GraphDestroy (captured));
  g_assert_cmpint (read_number (log), ==, 77);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/workspaces/chain-of-50-takes-2", test_chain_of_50_takes_2);
  g_test_add_func ("/workspaces/only-ordered-temporaries-share",
                   test_only_ordered_temporaries_share);
  g_test_add_func ("/workspaces/tiny-temporary-holds-no-large-ones-apart",
                   test_tiny_temporary_holds_no_large_ones_apart);
  g_test_add_func ("/workspaces/programmatic-edge-is-no-order", test_programmatic_edge_is_no_order);
  g_test_add_func ("/workspaces/parallel-puts-speed-first-within-its-budget",
                   test_parallel_puts_speed_first_within_its_budget);
  g_test_add_func ("/workspaces/parallel-keeps-some-order-past-its-budget",
                   test_parallel_keeps_some_order_past_its_budget);
  g_test_add_func ("/workspaces/grows-to-the-largest", test_grows_to_the_largest);
  add_test_for_each_flag ("/workspaces/orders-launches-across-streams",
                          test_orders_launches_across_streams);
  add_test_for_each_flag ("/workspaces/grows-with-launches-in-flight",
                          test_grows_with_launches_in_flight);
  add_test_for_each_flag ("/workspaces/loop-moves-to-the-grown-workspace",
                          test_loop_moves_to_the_grown_workspace);
  g_test_add_func ("/workspaces/closed-is-refused-and-its-executables-go-on",
                   test_closed_is_refused_and_its_executables_go_on);
  add_test_for_each_flag ("/workspaces/recorded-launch-has-temporaries-of-its-own",
                          test_recorded_launch_has_temporaries_of_its_own);
  add_test_for_each_flag ("/workspaces/foreign-capture-outlives-the-workspace",
                          test_foreign_capture_outlives_the_workspace);

  return g_test_run ();
}
