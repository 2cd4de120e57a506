/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A port moves every kind of use of its bytes. */

#include "ports.h"

static void
test_moves_slices (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) old = test_allocate_filled (16, 0), new = test_allocate_filled (16, 0);
  g_autoptr (CugBuffer) second = slice_of (old, 4, 4), fourth = slice_of (old, 12, 4);
  g_autoptr (CugGraph) graph = new_append_graph (second, 7);
  g_autoptr (CugGraphExec) exec = NULL;
  int words[4];

  add_step (graph, second, fourth, 1);
  add_output (graph, "all", old);
  exec = instantiate (graph, flags);
  set_port (exec, "all", new);
  test_launch (exec);
  test_read (new, words, sizeof words);
  g_assert_cmpmem (words, sizeof words, ((int[]){ 0, 7, 0, 8 }), sizeof words);
  test_assert_bytes (old, 0, 16, 0);
}

static void
test_reaches_into_children (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        y2 = new_number (0);
  g_autoptr (CugGraph) inner = new_step_graph (x, y), middle = new_graph (), graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_child_graph (middle, ROOT, inner, &error));
  add_input (graph, "in", x);
  assert_ok (cug_graph_add_child_graph (graph, ROOT, middle, &error));
  add_output (graph, "out", y);
  add_input (graph, "k", 2);
  exec = instantiate (graph, flags);
  assert_fails (cug_graph_exec_get_port (exec, "x", &error), INVALID_ARGUMENT, "*no port “x”*");
  g_assert_cmpint (launch_and_take (exec, y), ==, 12);

  set_port (exec, "in", x2);
  set_port (exec, "out", y2);
  set_port (exec, "k", 3);
  g_assert_cmpint (launch_and_take (exec, y2), ==, 23);
  set_port (graph, "in", x2);
  g_assert_cmpint (run_and_take (graph, y), ==, 22);
  g_assert_cmpint (run_and_take (inner, y), ==, 11);
}

static void
test_reaches_into_a_loop_and_its_condition (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) left = new_number (2), log = new_number (0), left2 = new_number (3),
                        log2 = new_number (0);
  g_autoptr (CugGraph) graph = new_graph (), body = new_graph ();
  CugPort *digit = add_input (graph, "digit", 1);
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (CONDITIONALS);
  add_last (body, "append", CUG_ARGS (log, digit));
  add_last (body, "add", CUG_ARGS (left, -1));
  add_loop (graph, left, body);
  add_input (graph, "left", left);
  add_output (graph, "log", log);
  exec = instantiate (graph, flags);
  g_assert_cmpint (launch_and_take (exec, log), ==, 11);

  set_port (exec, "left", left2);
  set_port (exec, "log", log2);
  set_port (exec, "digit", 7);
  g_assert_cmpint (launch_and_take (exec, log2), ==, 777);
  g_assert_cmpint (read_number (log), ==, 0);
}

static void
test_chooses_a_branch (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) no = new_number (0), yes = new_number (1), log = new_number (0);
  g_autoptr (CugCondition) condition = checked (cug_condition_new_from_buffer (no, &error));
  g_autoptr (CugGraph) graph = new_append_graph (log, 1), body = new_append_graph (log, 2);
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (CONDITIONALS);
  assert_ok (cug_graph_add_if (graph, CUG_AFTER (get_node (graph, 0)), condition, body, &error));
  add_input (graph, "wanted", no);
  exec = instantiate (graph, flags);
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);
  set_port (exec, "wanted", yes);
  g_assert_cmpint (launch_and_take (exec, log), ==, 12);
  set_port (graph, "wanted", yes);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
}

static CugBuffer *
new_floats (const float values[4])
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CugBuffer *buffer = test_allocate (4 * sizeof (float));

  assert_ok (cug_buffer_write_data (buffer, values, 4 * sizeof (float), stream, &error));
  return buffer;
}

static void
test_moves_products_through_a_temporary (CugInstantiateFlags flags)
{
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) x = test_allocate_filled (16, 0), y = test_allocate_filled (16, 0),
                        hidden = new_temporary (graph, 16);
  g_autoptr (CugBuffer) x2 = new_floats ((float[]){ 1, 2, 3, 4 }), y2 = test_allocate (16);
  g_autoptr (CugStridedView) in = new_matrix (x, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) square = new_matrix (hidden, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) out = new_matrix (y, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) in2 = new_matrix (x2, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  gpointer first = checked (cug_graph_add_gemm (graph, ROOT, blas, in, in, square, 1, 0, &error));
  g_autoptr (CugGraphExec) exec = NULL;
  float cube[4];

  assert_ok (cug_graph_add_gemm (graph, CUG_AFTER (first), blas, square, in, out, 1, 0, &error));
  add_input (graph, "x", in);
  add_output (graph, "y", out);
  exec = instantiate (graph, flags);
  set_port (exec, "x", in2);
  set_port (exec, "y", y2);
  test_launch (exec);
  test_read (y2, cube, sizeof cube);
  g_assert_cmpmem (cube, sizeof cube, ((float[]){ 37, 54, 81, 118 }), sizeof cube);
  test_assert_bytes (y, 0, 16, 0);
}

static void
test_moves_strided_copies_and_fills (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) x = test_allocate_filled (16, 0), y = test_allocate_filled (16, 0),
                        hidden = new_temporary (graph, 16);
  g_autoptr (CugBuffer) x2 = new_floats ((float[]){ 1, 2, 3, 4 }), y2 = test_allocate (16);
  g_autoptr (CugStridedView) transposed = new_matrix (x, CUG_DATA_TYPE_FLOAT32, 2, 2, 1, 2);
  g_autoptr (CugStridedView) between = new_matrix (hidden, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) column = new_matrix (y, CUG_DATA_TYPE_FLOAT32, 2, 1, 2, 1);
  gpointer last = checked (cug_graph_add_memcpy_views (graph, ROOT, between, transposed, &error));
  g_autoptr (CugGraphExec) exec = NULL;
  float result[4];

  last = checked (cug_graph_add_memcpy (graph, CUG_AFTER (last), y, hidden, -1, &error));
  assert_ok (cug_graph_add_memset_view (graph, CUG_AFTER (last), column, CUG_ARG (9.0), &error));
  add_input (graph, "x", x);
  add_output (graph, "y", y);
  exec = instantiate (graph, flags);
  set_port (exec, "x", x2);
  set_port (exec, "y", y2);
  test_launch (exec);
  test_read (y2, result, sizeof result);
  g_assert_cmpmem (result, sizeof result, ((float[]){ 9, 3, 9, 4 }), sizeof result);
  test_assert_bytes (y, 0, 16, 0);
}

static void
test_kernels_take_any_memory_in_reach (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), pinned = test_allocate_pinned (4);
  g_autoptr (CugBuffer) number = new_number (20), fixed = wrap_read_only (number);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);

  set_port (exec, "x", fixed);
  set_port (exec, "y", pinned);
  g_assert_cmpint (launch_and_take (exec, pinned), ==, 21);
}

static void
test_copies_take_pinned_and_pageable_memory (CugInstantiateFlags flags)
{
  static int in, out;
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), between = new_number (0);
  g_autoptr (CugBuffer) host_in = wrap_host (&in), host_out = wrap_host (&out),
                        pinned = test_allocate_pinned (4);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer load = checked (cug_graph_add_memcpy (graph, ROOT, between, x, -1, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (load), y, between, -1, &error));
  add_input (graph, "x", x);
  add_output (graph, "y", y);
  exec = instantiate (graph, flags);
  in = 20;
  out = 0;
  set_port (exec, "x", host_in);
  set_port (exec, "y", pinned);
  g_assert_cmpint (launch_and_take (exec, pinned), ==, 20);
  set_port (exec, "x", x);
  set_port (exec, "y", host_out);
  test_launch (exec);
  g_assert_cmpint (out, ==, 10);
  set_port (exec, "y", y);
  g_assert_cmpint (launch_and_take (exec, y), ==, 10);
}

static void
test_two_setters_swap_two_ports (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0), between = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  add_step (graph, a, between, 1);
  assert_ok (
      cug_graph_add_memcpy (graph, CUG_AFTER (get_last_node (graph)), b, between, -1, &error));
  add_input (graph, "x", a);
  add_output (graph, "y", b);
  exec = instantiate (graph, flags);
  for (int round = 0; round < 6; round++)
    {
      CugBuffer *in = round % 2 ? b : a, *out = round % 2 ? a : b;

      set_port (exec, "x", in);
      set_port (exec, "y", out);
      test_launch (exec);
      g_assert_cmpint (read_number (out), ==, round + 1);
    }

  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
  set_port (graph, "x", b);
  set_port (graph, "y", a);
  write_number (b, 50);
  g_assert_cmpint (run_and_take (graph, a), ==, 51);
}

/* Appends 1 to “first”, and then 2 to “second”. */
static CugGraph *
new_two_logs_graph (CugBuffer *first, CugBuffer *second)
{
  CugGraph *graph = new_append_graph (first, 1);

  add_last (graph, "append", CUG_ARGS (second, 2));
  add_output (graph, "first", first);
  add_output (graph, "second", second);
  return graph;
}

static void
test_swapping_independent_ports_needs_no_rebuild (void)
{
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0);
  g_autoptr (CugGraph) graph = new_two_logs_graph (a, b);
  g_autoptr (CugGraphExec) exec = instantiate (graph, PARALLEL);

  set_port (exec, "first", b);
  set_port (exec, "second", a);
  g_assert_cmpint (launch_and_take (exec, a), ==, 2);
  g_assert_cmpint (read_number (b), ==, 1);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
}

static void
test_overlap_fails_a_parallel_launch (void)
{
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0);
  g_autoptr (CugGraph) graph = new_two_logs_graph (a, b);
  g_autoptr (CugGraphExec) exec = instantiate (graph, PARALLEL);
  g_autoptr (CugStream) stream = test_new_stream ();

  set_port (exec, "second", a);
  assert_fails (cug_graph_exec_launch (exec, stream, &error), UPDATE_REFUSED,
                "*“second”*overlaps*");
  set_port (exec, "second", b);
  assert_fails (
      cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("first"), CUG_ARGS (b), &error),
      UPDATE_REFUSED, "*“first”*overlaps*");
  g_assert_cmpint (launch_and_take (exec, a), ==, 1);
  g_assert_cmpint (read_number (b), ==, 2);
}

static void
test_overlap_rebuilds_a_parallel_launch_if_allowed (void)
{
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0);
  g_autoptr (CugGraph) graph = new_two_logs_graph (a, b);
  g_autoptr (CugGraphExec) exec = instantiate (graph, PARALLEL | ALLOW_REBUILD);

  set_port (exec, "second", a);
  g_assert_cmpint (launch_and_take (exec, a), ==, 12);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 1);
  set_port (exec, "first", b);
  g_assert_cmpint (launch_and_take (exec, a), ==, 2);
  g_assert_cmpint (read_number (b), ==, 1);
}

static void
test_moves_foreign_work (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), between = new_number (0),
                        x2 = new_number (20), y2 = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CUstream stream = get_handle (builder);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  foreign_step (builder, x, between, 1);
  foreign (
      MemcpyDtoDAsync (cug_buffer_get_address (y), cug_buffer_get_address (between), 4, stream));
  graph = end_capture (builder);
  add_input (graph, "x", x);
  add_output (graph, "y", y);
  exec = instantiate (graph, flags);
  set_port (exec, "x", x2);
  set_port (exec, "y", y2);
  g_assert_cmpint (launch_and_take (exec, y2), ==, 21);
  g_assert_cmpint (read_number (y), ==, 0);
}

static void
test_foreign_kernel_keeps_its_alignment (void)
{
  g_autoptr (CugBuffer) block = test_allocate_filled (2048, 0), y = new_number (0);
  guint64 start = -cug_buffer_get_address (block) % 1024;
  g_autoptr (CugBuffer) x = slice_of (block, start, 4), less = slice_of (block, start + 128, 4),
                        enough = slice_of (block, start + 256, 4);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  foreign_step (builder, x, y, 1);
  graph = end_capture (builder);
  write_number (less, 10);
  write_number (enough, 20);
  add_input (graph, "x", x);
  exec = instantiate (graph, IN_PLACE);
  assert_fails (try_set (exec, "x", less), INVALID_ARGUMENT, "*“x”*aligned to 256*");
  g_assert_cmpint (launch_and_take (exec, y), ==, 1);
  set_port (exec, "x", enough);
  g_assert_cmpint (launch_and_take (exec, y), ==, 21);
}

static void
test_works_beside_allocation_nodes (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        y2 = new_number (0), hidden = NULL;
  g_autoptr (CugGraph) graph = new_graph ();
  CugPort *k = add_input (graph, "k", 1);
  g_autoptr (CugGraphExec) exec = NULL;
  CugBuffer *scratch;

  require_feature (DEVICE_POOLS);
  hidden = new_temporary (graph, 4);
  scratch = cug_alloc_node_get_buffer (checked (cug_graph_add_alloc (graph, ROOT, 4, &error)));
  add_step (graph, x, scratch, k);
  add_step (graph, scratch, hidden, k);
  add_step (graph, hidden, y, k);
  assert_ok (cug_graph_add_free (graph, CUG_AFTER (get_last_node (graph)), scratch, &error));
  add_input (graph, "x", x);
  add_output (graph, "y", y);
  exec = instantiate (graph, flags);
  g_assert_cmpint (launch_and_take (exec, y), ==, 13);
  set_port (exec, "x", x2);
  set_port (exec, "y", y2);
  set_port (exec, "k", 2);
  g_assert_cmpint (launch_and_take (exec, y2), ==, 26);
}

static void
test_capture_records_the_values_of_each_launch (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) a = new_number (10), b = new_number (0), c = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (a, b), outer = NULL;
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();

  assert_ok (cug_graph_exec_launch (exec, CUG_STREAM (builder), &error));
  assert_ok (cug_graph_exec_launch_with (exec, CUG_STREAM (builder), CUG_NAMES ("x", "y", "k"),
                                         CUG_ARGS (b, c, 5), &error));
  outer = end_capture (builder);
  set_port (exec, "k", 100);
  g_assert_cmpint (run_and_take (outer, c), ==, 16);
  g_assert_cmpint (launch_and_take (exec, c), ==, 111);
}

static void
test_foreign_capture_records_the_values_of_each_launch (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) a = new_number (10), b = new_number (0), c = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (a, b);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);
  g_autoptr (CugStream) stream = test_new_stream ();
  CUstream handle = get_handle (stream);
  CUgraph captured;

  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  assert_ok (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("x", "y", "k"),
                                         CUG_ARGS (b, c, 5), &error));
  foreign (StreamEndCapture (handle, &captured));
  set_port (exec, "k", 100);
  foreign_run (captured);
  foreign (GraphDestroy (captured));
  g_assert_cmpint (read_number (c), ==, 16);
}

static void
test_disabled_node_follows_its_ports (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);
  CugNode *node = get_exec_node (exec, get_node (graph, 0));

  assert_ok (cug_node_set_enabled (node, FALSE, &error));
  set_port (exec, "x", x2);
  set_port (exec, "k", 2);
  g_assert_cmpint (launch_and_take (exec, y), ==, 0);
  assert_ok (cug_node_set_enabled (node, TRUE, &error));
  g_assert_cmpint (launch_and_take (exec, y), ==, 22);
}

static void
test_swaps_the_two_ends_of_a_copy (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) a = new_number (1), b = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memcpy (graph, ROOT, b, a, -1, &error));
  add_input (graph, "x", a);
  add_output (graph, "y", b);
  exec = instantiate (graph, flags);
  write_number (b, 2);
  set_port (exec, "x", b);
  set_port (exec, "y", a);
  g_assert_cmpint (launch_and_take (exec, a), ==, 2);
}

static void
test_update_drops_a_value_that_waits_for_the_launch (void)
{
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0), waiting = NULL;
  g_autoptr (CugGraph) graph = new_two_logs_graph (a, b);
  g_autoptr (CugGraphExec) exec = instantiate (graph, PARALLEL);

  set_port (exec, "second", a);
  waiting = cug_port_get_buffer (port_of (exec, "second"));
  assert_same_bytes (waiting, a);
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_assert_cmpint (launch_and_take (exec, a), ==, 1);
  g_assert_cmpint (read_number (b), ==, 2);
}

static void
test_values_survive_a_rebuild (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        x3 = new_number (30);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugBuffer) first = new_temporary (graph, 4), second = new_temporary (graph, 4);
  gpointer last = add_step (graph, y, first, 0);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  set_port (exec, "x", x2);
  set_port (exec, "k", 2);
  assert_ok (
      cug_kernel_node_set_argument (get_exec_node (exec, last), 1, CUG_ARG (second), &error));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 1);
  g_assert_cmpint (launch_and_take (exec, y), ==, 22);
  set_port (exec, "x", x3);
  g_assert_cmpint (launch_and_take (exec, y), ==, 32);
}

static void
test_overlap_of_two_new_values_is_seen (void)
{
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0), c = new_number (0);
  g_autoptr (CugGraph) graph = new_two_logs_graph (a, b);
  g_autoptr (CugGraphExec) exec = instantiate (graph, PARALLEL);
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_fails (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("first", "second"),
                                            CUG_ARGS (c, c), &error),
                UPDATE_REFUSED, "*“first”*overlaps*");
  g_assert_cmpint (launch_and_take (exec, a), ==, 1);
  g_assert_cmpint (read_number (b), ==, 2);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/port-users/moves-slices", test_moves_slices);
  add_test_for_each_flag ("/port-users/reaches-into-children", test_reaches_into_children);
  add_test_for_each_flag ("/port-users/reaches-into-a-loop-and-its-condition",
                          test_reaches_into_a_loop_and_its_condition);
  add_test_for_each_flag ("/port-users/chooses-a-branch", test_chooses_a_branch);
  add_test_for_each_flag ("/port-users/moves-products-through-a-temporary",
                          test_moves_products_through_a_temporary);
  add_test_for_each_flag ("/port-users/moves-strided-copies-and-fills",
                          test_moves_strided_copies_and_fills);
  add_test_for_each_flag ("/port-users/kernels-take-any-memory-in-reach",
                          test_kernels_take_any_memory_in_reach);
  add_test_for_each_flag ("/port-users/copies-take-pinned-and-pageable-memory",
                          test_copies_take_pinned_and_pageable_memory);
  add_test_for_each_flag ("/port-users/two-setters-swap-two-ports",
                          test_two_setters_swap_two_ports);
  g_test_add_func ("/port-users/swapping-independent-ports-needs-no-rebuild",
                   test_swapping_independent_ports_needs_no_rebuild);
  g_test_add_func ("/port-users/overlap-fails-a-parallel-launch",
                   test_overlap_fails_a_parallel_launch);
  g_test_add_func ("/port-users/overlap-rebuilds-a-parallel-launch-if-allowed",
                   test_overlap_rebuilds_a_parallel_launch_if_allowed);
  add_test_for_each_flag ("/port-users/moves-foreign-work", test_moves_foreign_work);
  g_test_add_func ("/port-users/foreign-kernel-keeps-its-alignment",
                   test_foreign_kernel_keeps_its_alignment);
  add_test_for_each_flag ("/port-users/works-beside-allocation-nodes",
                          test_works_beside_allocation_nodes);
  add_test_for_each_flag ("/port-users/capture-records-the-values-of-each-launch",
                          test_capture_records_the_values_of_each_launch);
  add_test_for_each_flag ("/port-users/foreign-capture-records-the-values-of-each-launch",
                          test_foreign_capture_records_the_values_of_each_launch);
  add_test_for_each_flag ("/port-users/disabled-node-follows-its-ports",
                          test_disabled_node_follows_its_ports);
  add_test_for_each_flag ("/port-users/swaps-the-two-ends-of-a-copy",
                          test_swaps_the_two_ends_of_a_copy);
  g_test_add_func ("/port-users/update-drops-a-value-that-waits-for-the-launch",
                   test_update_drops_a_value_that_waits_for_the_launch);
  g_test_add_func ("/port-users/values-survive-a-rebuild", test_values_survive_a_rebuild);
  g_test_add_func ("/port-users/overlap-of-two-new-values-is-seen",
                   test_overlap_of_two_new_values_is_seen);

  return g_test_run ();
}
