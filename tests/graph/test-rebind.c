/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "foreign.h"

static void
test_every_node (void)
{
  g_autoptr (CugBuffer) old = test_allocate_filled (16, 0), new = test_allocate_filled (16, 0);
  g_autoptr (CugBuffer) log = slice_of (old, 4, 4), copy = slice_of (old, 12, 4);
  g_autoptr (CugGraph) child = new_append_graph (log, 3), graph = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphExec) exec = NULL, sibling = NULL;
  int seen[4], expected[] = { 0, 123, 0, 123 };

  assert_ok (cug_buffer_fill (log, 1, 4, CUG_STREAM (builder), &error));
  enqueue_append (builder, log, 2);
  assert_ok (cug_graph_builder_embed (builder, child, &error));
  assert_ok (cug_buffer_copy_to (log, copy, CUG_STREAM (builder), &error));
  graph = end_capture (builder);
  exec = instantiate (graph, IN_PLACE);
  sibling = instantiate (graph, IN_PLACE);

  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (new), &error));
  test_launch (exec);
  test_read (new, seen, sizeof seen);
  g_assert_cmpmem (seen, sizeof seen, expected, sizeof expected);
  test_assert_bytes (old, 0, 16, 0);
  g_assert_cmpuint (cug_buffer_get_address (cug_memcpy_node_get_destination (
                        get_exec_node (exec, get_node (graph, 3)))),
                    ==, cug_buffer_get_address (new) + 12);
  g_assert_cmpint (launch_and_take (sibling, copy), ==, 123);
}

/* As when NumPy or PyTorch hands one of our buffers back as an array. */
static void
test_wrapped_address (void)
{
  g_autoptr (CugBuffer) old = new_number (0), new = new_number (0);
  g_autoptr (CugBuffer) alias = checked (cug_buffer_new_from_address (
      test_get_device (), cug_buffer_get_address (old), 4, NULL, &error));
  g_autoptr (CugGraph) graph = new_append_graph (old, 1);
  g_autoptr (CugGraphExec) exec = NULL;

  add_append (graph, CUG_AFTER (get_node (graph, 0)), alias, 2);
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (new), &error));
  g_assert_cmpint (launch_and_take (exec, new), ==, 12);
  g_assert_cmpint (read_number (old), ==, 0);
}

static void
test_keys (void)
{
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0), c = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (a, 1);
  g_autoptr (CugGraphExec) exec = NULL;

  add_append (graph, CUG_AFTER (get_node (graph, 0)), b, 2);
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (a, b), BUFFERS (b, a), &error));
  g_assert_cmpint (launch_and_take (exec, a), ==, 2);
  g_assert_cmpint (take_number (b), ==, 1);

  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (a), BUFFERS (c), &error));
  g_assert_cmpint (launch_and_take (exec, c), ==, 1);
  g_assert_cmpint (take_number (a), ==, 2);

  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (a, b), BUFFERS (a, b), &error));
  g_assert_cmpint (launch_and_take (exec, a), ==, 1);
  g_assert_cmpint (take_number (b), ==, 2);
}

static void
test_keeps_other_changes (void)
{
  g_autoptr (CugBuffer) old = new_number (0), new = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (old, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugKernelNode *node = get_exec_node (exec, get_node (graph, 0));

  assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (2), &error));
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (new), &error));
  test_launch (exec);
  assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (3), &error));
  g_assert_cmpint (launch_and_take (exec, new), ==, 23);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (old), &error));
  g_assert_cmpint (launch_and_take (exec, old), ==, 3);
}

static void
test_bad_input (void)
{
  g_autoptr (CugBuffer) old = new_number (0), new = new_number (0), unused = new_number (0),
                        closed = new_number (0);
  g_autoptr (CugBuffer) small = test_allocate (3), wide = test_allocate (8),
                        misaligned = slice_of (wide, 1, 4);
  g_autoptr (CugGraph) graph = new_append_graph (old, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  cug_buffer_close (closed);
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (new, wide), &error),
                INVALID_ARGUMENT, "*2*");
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (small), &error),
                INVALID_ARGUMENT, "*3*");
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (misaligned), &error),
                INVALID_ARGUMENT, "*align*");
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (old, unused), BUFFERS (new, new), &error),
                INVALID_ARGUMENT, "*");
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (old, old), BUFFERS (new, unused), &error),
                INVALID_ARGUMENT, "*");
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (closed), &error), CLOSED, "*");
  g_assert_cmpint (launch_and_take (exec, old), ==, 1);
}

static void
test_all_or_nothing (void)
{
  g_autoptr (CugBuffer) log = new_number (0), out = new_number (0), new_log = new_number (0),
                        pinned = test_allocate_pinned (4);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugGraphExec) exec = NULL, flexible = NULL;

  require_feature (DEVICE_POOLS);
  named (
      checked (cug_graph_add_memcpy (graph, CUG_AFTER (get_node (graph, 0)), out, log, -1, &error)),
      "download");
  exec = instantiate (graph, IN_PLACE);
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (log, out), BUFFERS (new_log, pinned), &error),
                UPDATE_REFUSED, "*download*");
  assert_fails (
      cug_graph_exec_rebind (exec, BUFFERS (log, out), BUFFERS (new_log, new_log), &error),
      INVALID_ARGUMENT, "*overlap*");
  g_assert_cmpint (launch_and_take (exec, out), ==, 1);
  g_assert_cmpint (read_number (new_log), ==, 0);

  flexible = instantiate (graph, ALLOW_REBUILD);
  assert_ok (
      cug_graph_exec_rebind (flexible, BUFFERS (log, out), BUFFERS (new_log, pinned), &error));
  g_assert_cmpint (launch_and_take (flexible, pinned), ==, 1);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (flexible), ==, 1);
}

static void
test_loop (void)
{
  g_autoptr (CugBuffer) left = new_number (1), log = new_number (0), new_left = new_number (3),
                        new_log = new_number (0);
  g_autoptr (CugCondition) more = checked (cug_condition_new_from_buffer (left, &error));
  g_autoptr (CugGraph) body = new_append_graph (log, 1), graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (CONDITIONALS);
  add_add (body, ROOT, left, -1);
  assert_ok (cug_graph_add_while (graph, ROOT, more, body, &error));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (
      cug_graph_exec_rebind (exec, BUFFERS (left, log), BUFFERS (new_left, new_log), &error));
  write_number (left, 0);
  g_assert_cmpint (launch_and_take (exec, new_log), ==, 111);
  g_assert_cmpint (read_number (log), ==, 0);
}

static void
test_foreign_nodes (void)
{
  g_autoptr (CugBuffer) filled = new_number (0), log = new_number (0), new = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  foreign (MemsetD32Async (cug_buffer_get_address (filled), 7, 1, get_handle (builder)));
  foreign_append (get_handle (builder), cug_buffer_get_address (log), 1);
  graph = end_capture (builder);
  named (get_node (graph, 1), "opaque");
  exec = instantiate (graph, ALLOW_REBUILD);

  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (log), BUFFERS (new), &error), UPDATE_REFUSED,
                "*opaque*");
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (filled), BUFFERS (new), &error));
  g_assert_cmpint (launch_and_take (exec, new), ==, 7);
  g_assert_cmpint (read_number (log), ==, 1);
  g_assert_cmpint (read_number (filled), ==, 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/rebind/every-node-and-slice", test_every_node);
  g_test_add_func ("/rebind/keys-are-the-definitions-buffers", test_keys);
  g_test_add_func ("/rebind/keeps-other-changes", test_keeps_other_changes);
  g_test_add_func ("/rebind/bad-input", test_bad_input);
  g_test_add_func ("/rebind/all-or-nothing", test_all_or_nothing);
  g_test_add_func ("/rebind/loop", test_loop);
  g_test_add_func ("/rebind/wrapped-address", test_wrapped_address);
  g_test_add_func ("/rebind/foreign-nodes", test_foreign_nodes);

  return g_test_run ();
}
