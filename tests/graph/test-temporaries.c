/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a temporary is, and where it may be used. */

#include "ports.h"

static CugMemoryResource *
new_temporaries (void)
{
  return checked (cug_temporary_memory_resource_new (test_get_device (), &error));
}

/* Computes @y as @x plus 3. */
static void
enqueue_layers (gpointer stream, CugBuffer *x, CugBuffer *y)
{
  g_autoptr (CugMemoryResource) memory = new_temporaries ();
  g_autoptr (CugBuffer) hidden = checked (cug_memory_resource_allocate (memory, 4, stream, &error));
  g_autoptr (CugKernel) step = get_kernel ("step");

  g_assert_cmpint (cug_buffer_get_address (hidden) == 0, ==, cug_stream_is_capturing (stream));
  g_assert_cmpint (cug_buffer_get_kind (hidden), ==, CUG_MEMORY_KIND_DEVICE);
  assert_ok (cug_kernel_launch (step, stream, ONE_THREAD, CUG_ARGS (x, hidden, 1), &error));
  assert_ok (cug_kernel_launch (step, stream, ONE_THREAD, CUG_ARGS (hidden, y, 2), &error));
  cug_buffer_close (hidden);
}

static void
test_same_code_runs_eagerly_and_captured (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphBuilder) builder = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  enqueue_layers (stream, x, y);
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (take_number (y), ==, 13);

  builder = test_begin_capture ();
  enqueue_layers (builder, x, y);
  graph = end_capture (builder);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 2);
  assert_prints (get_node (graph, 0), "*temporary*");
  exec = instantiate (graph, flags);
  g_assert_cmpint (launch_and_take (exec, y), ==, 13);
}

static void
test_slices_are_copied_and_filled (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) whole = new_temporary (graph, 8), high = slice_of (whole, 4, 4),
                        y = test_allocate (8);
  g_autoptr (CugGraphExec) exec = NULL;
  int words[2];

  g_assert_cmpuint (cug_buffer_get_address (high), ==, 0);
  assert_ok (cug_graph_add_memset (graph, ROOT, whole, 5, 4, &error));
  add_last (graph, "append", CUG_ARGS (high, 6));
  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (get_last_node (graph)), y, whole, -1, &error));
  exec = instantiate (graph, flags);
  test_launch (exec);
  test_read (y, words, sizeof words);
  g_assert_cmpint (words[0], ==, 5);
  g_assert_cmpint (words[1], ==, 56);
}

static void
test_refused_outside_a_graph (void)
{
  const char *pattern = "*temporary has memory only within a launch*";
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) temporary = new_temporary (graph, 4), y = new_number (7);
  g_autoptr (CugStridedView) view = new_matrix (temporary, CUG_DATA_TYPE_INT32, 1, 1, 1, 1);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugKernel) step = get_kernel ("step");
  int value = 0;

  assert_fails (cug_buffer_read (temporary, stream, &error), INVALID_ARGUMENT, pattern);
  assert_fails (cug_buffer_write_data (temporary, &value, 4, stream, &error), INVALID_ARGUMENT,
                pattern);
  assert_fails (cug_buffer_fill (temporary, 1, 4, stream, &error), INVALID_ARGUMENT, pattern);
  assert_fails (cug_buffer_copy_to (temporary, y, stream, &error), INVALID_ARGUMENT, pattern);
  assert_fails (cug_buffer_copy_batch (CUG_BUFFERS (y), CUG_BUFFERS (temporary), stream, &error),
                INVALID_ARGUMENT, pattern);
  assert_fails (cug_kernel_launch (step, stream, ONE_THREAD, CUG_ARGS (temporary, y, 1), &error),
                INVALID_ARGUMENT, pattern);
  assert_fails (cug_strided_view_fill (view, CUG_ARG (1), stream, &error), INVALID_ARGUMENT,
                pattern);
  assert_fails (cug_strided_view_export_dlpack (view, CUG_DLPACK_FLAVOR_VERSIONED, NULL, &error),
                INVALID_ARGUMENT, pattern);
  assert_fails (cug_buffer_mark_used (temporary, stream, &error), INVALID_ARGUMENT, pattern);
  assert_fails (cug_buffer_map (temporary, &error), INVALID_ARGUMENT, "*");
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (y), ==, 7);
}

static void
test_refused_in_a_foreign_capture (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) temporary = new_temporary (graph, 4), y = new_number (0),
                        x = new_number (10);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugMemoryResource) memory = new_temporaries ();
  g_autoptr (CugBuffer) ordinary = NULL;
  CUstream handle = get_handle (stream);
  CUgraph captured;

  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  assert_fails (cug_buffer_fill (temporary, 1, 4, stream, &error), INVALID_ARGUMENT, "*temporary*");
  ordinary = checked (cug_memory_resource_allocate (memory, 4, stream, &error));
  assert_ok (cug_buffer_copy_to (x, ordinary, stream, &error));
  assert_ok (cug_buffer_copy_to (ordinary, y, stream, &error));
  foreign (StreamEndCapture (handle, &captured));
  foreign_run (captured);
  foreign (GraphDestroy (captured));
  g_assert_cmpint (read_number (y), ==, 10);
}

static void
test_refused_if_never_written (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) temporary = new_temporary (graph, 4), y = new_number (0);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  gpointer reader = named (add_step (graph, temporary, y, 1), "reader");
  gpointer fill;

  assert_fails (cug_graph_instantiate_with_workspace (graph, flags, workspace, &error),
                INVALID_ARGUMENT, "*“reader”*temporary that no node writes*");
  g_assert_cmpuint (cug_workspace_get_size (workspace), ==, 0);

  fill = checked (cug_graph_add_memset (graph, ROOT, temporary, 5, 4, &error));
  assert_ok (cug_graph_add_edge (graph, fill, reader, &error));
  g_assert_cmpint (run_and_take (graph, y), ==, 6);
}

static void
test_refused_if_larger_than_the_device (void)
{
  g_autoptr (CugGraph) graph = new_graph ();

  assert_fails (cug_graph_add_temporary (graph, G_MAXUINT64, &error), OUT_OF_MEMORY, "*temporary*");
}

static void
test_has_none_of_the_limits_of_allocation_nodes (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) graph = new_chain_graph (x, y, 3, 4), parent = new_graph ();
  g_autoptr (CugGraph) clone = checked (cug_graph_clone (graph, &error));
  g_autoptr (CugGraphExec) first = instantiate (graph, flags), second = instantiate (graph, flags);

  assert_ok (cug_graph_add_child_graph (parent, ROOT, graph, &error));
  assert_ok (cug_graph_remove_node (graph, add_step (graph, x, y, 50), &error));
  g_assert_cmpint (launch_and_take (first, y), ==, 13);
  g_assert_cmpint (launch_and_take (second, y), ==, 13);
  g_assert_cmpint (run_and_take (clone, y), ==, 13);
  g_assert_cmpint (run_and_take (parent, y), ==, 13);
}

static void
test_passes_between_a_parent_and_its_child (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph (), child = new_graph ();
  g_autoptr (CugBuffer) in = new_temporary (graph, 4), out = new_temporary (child, 4),
                        x = new_number (10), y = new_number (0);
  g_autoptr (CugGraphExec) exec = NULL;

  add_step (child, in, out, 2);
  add_step (graph, x, in, 1);
  assert_ok (cug_graph_add_child_graph (graph, CUG_AFTER (get_last_node (graph)), child, &error));
  add_step (graph, out, y, 4);
  exec = instantiate (graph, flags);
  g_assert_cmpint (launch_and_take (exec, y), ==, 17);
}

/* In one pass through the body, the last use of @carried comes before the first of @scratch. */
static void
test_lives_for_a_whole_loop (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph (), body = new_graph ();
  g_autoptr (CugBuffer) left = new_temporary (graph, 4), carried = new_temporary (graph, 4),
                        scratch = new_temporary (body, 4);
  g_autoptr (CugBuffer) three = new_number (3), log = new_number (0);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (CONDITIONALS);
  add_step (graph, three, left, 0);
  add_step (graph, three, carried, 97);
  add_last (body, "add_from", CUG_ARGS (log, carried));
  add_step (body, left, scratch, -1);
  add_step (body, scratch, left, 0);
  add_loop (graph, left, body);
  exec = instantiate_in (graph, flags, workspace);
  g_assert_cmpuint (cug_workspace_get_size (workspace), ==, 3 * SLOT);
  for (guint i = 0; i < 2; i++)
    g_assert_cmpint (launch_and_take (exec, log), ==, 300);
}

static void
test_chooses_a_branch (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph (), body = new_graph ();
  g_autoptr (CugBuffer) wanted = new_temporary (graph, 4), x = new_number (0), y = new_number (0);
  g_autoptr (CugCondition) condition = checked (cug_condition_new_from_buffer (wanted, &error));
  CugPort *k = add_input (graph, "k", 0);
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (CONDITIONALS);
  add_step (body, wanted, y, 10);
  add_step (graph, x, wanted, k);
  assert_ok (cug_graph_add_if (graph, CUG_AFTER (get_last_node (graph)), condition, body, &error));
  exec = instantiate (graph, flags);
  g_assert_cmpint (launch_and_take (exec, y), ==, 0);
  set_port (exec, "k", 2);
  g_assert_cmpint (launch_and_take (exec, y), ==, 12);
}

static void
test_update_lays_out_another_graphs (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20);
  g_autoptr (CugGraph) graph = new_chain_graph (x, y, 3, 4),
                       larger = new_chain_graph (x2, y, 3, MIB);
  g_autoptr (CugWorkspace) workspace = new_workspace ();
  g_autoptr (CugGraphExec) exec = instantiate_in (graph, flags | ALLOW_REBUILD, workspace);

  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
  assert_ok (cug_graph_exec_update (exec, larger, &error));
  g_assert_cmpint (launch_and_take (exec, y), ==, 23);
  g_assert_cmpuint (cug_workspace_get_size (workspace), ==, 2 * MIB);
}

/* The first temporary shares its bytes with the third until the last node reads it. */
static void
test_setter_that_lengthens_a_life_needs_a_new_layout (CugInstantiateFlags flags)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugBuffer) a = new_temporary (graph, 4), b = new_temporary (graph, 4),
                        c = new_temporary (graph, 4);
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraphExec) exec = NULL;
  gpointer last;

  add_step (graph, x, a, 1);
  add_step (graph, a, b, 1);
  add_step (graph, b, c, 1);
  last = add_step (graph, c, y, 0);
  exec = instantiate (graph, flags);
  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, last), 0, CUG_ARG (a), &error));
  g_assert_cmpint (launch_and_take (exec, y), ==, 11);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 1);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/temporaries/same-code-runs-eagerly-and-captured",
                          test_same_code_runs_eagerly_and_captured);
  add_test_for_each_flag ("/temporaries/slices-are-copied-and-filled",
                          test_slices_are_copied_and_filled);
  g_test_add_func ("/temporaries/refused-outside-a-graph", test_refused_outside_a_graph);
  g_test_add_func ("/temporaries/refused-in-a-foreign-capture", test_refused_in_a_foreign_capture);
  add_test_for_each_flag ("/temporaries/refused-if-never-written", test_refused_if_never_written);
  g_test_add_func ("/temporaries/refused-if-larger-than-the-device",
                   test_refused_if_larger_than_the_device);
  add_test_for_each_flag ("/temporaries/has-none-of-the-limits-of-allocation-nodes",
                          test_has_none_of_the_limits_of_allocation_nodes);
  add_test_for_each_flag ("/temporaries/passes-between-a-parent-and-its-child",
                          test_passes_between_a_parent_and_its_child);
  add_test_for_each_flag ("/temporaries/lives-for-a-whole-loop", test_lives_for_a_whole_loop);
  add_test_for_each_flag ("/temporaries/chooses-a-branch", test_chooses_a_branch);
  add_test_for_each_flag ("/temporaries/update-lays-out-another-graphs",
                          test_update_lays_out_another_graphs);
  add_test_for_each_flag ("/temporaries/setter-that-lengthens-a-life-needs-a-new-layout",
                          test_setter_that_lengthens_a_life_needs_a_new_layout);

  return g_test_run ();
}
