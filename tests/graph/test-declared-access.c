/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Declaring what an opaque node touches, moving one node's memory, and copying other code's graphs. */

#include "ports.h"
#include "promises/dot-order.h"

#define declare(node, in, out)                                                                     \
  assert_ok (cug_node_declare_access (node, CUG_BUFFERS (in), CUG_BUFFERS (out), &error))
#define try_move(node, from, to)                                                                   \
  cug_node_rebind (node, CUG_BUFFERS (from), CUG_BUFFERS (to), &error)

static gpointer
add_struct_reader (CugGraph *graph, CugBuffer *in, CugBuffer *out)
{
  guint64 address = cug_buffer_get_address (in);
  g_autoptr (GBytes) link = g_bytes_new (&address, sizeof address);

  return add_last (graph, "read_struct", CUG_ARGS (link, out));
}

/* Other code's two steps: from @a to @b, and from @c to @d. */
static CugGraph *
capture_two_steps (CugBuffer *a, CugBuffer *b, CugBuffer *c, CugBuffer *d)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();

  foreign_step (builder, a, b, 1);
  foreign_step (builder, c, d, 2);
  return end_capture (builder);
}

static gboolean
stays_in_order (CugGraph *graph)
{
  g_autoptr (CugGraphExec) exec = instantiate (graph, PARALLEL);
  g_autoptr (DotOrder) order = dot_order_new_for_executable (exec);

  test_launch (exec);
  return dot_order_has_path (order, 0, 1);
}

static void
test_foreign_kernels_take_part_in_parallel (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), z = new_number (0);
  g_autoptr (CugGraph) graph = capture_two_steps (x, y, x, z);

  g_assert_true (stays_in_order (graph));
  declare (get_node (graph, 0), x, y);
  g_assert_true (stays_in_order (graph));
  declare (get_node (graph, 1), x, z);
  g_assert_false (stays_in_order (graph));
  g_assert_cmpint (read_number (y), ==, 11);
  g_assert_cmpint (read_number (z), ==, 12);
}

static void
test_later_declaration_replaces_the_first (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), z = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer first = add_struct_reader (graph, x, y), second = add_struct_reader (graph, x, z);

  declare (first, x, y);
  assert_ok (cug_node_declare_access (second, CUG_BUFFERS (x, y), NULL, 0, &error));
  g_assert_true (stays_in_order (graph));
  assert_ok (cug_node_declare_access (second, CUG_BUFFERS (x), NULL, 0, &error));
  g_assert_false (stays_in_order (graph));
}

static void
test_node_keeps_the_buffers_alive (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) x = allocate_from (tracker, 4), y = new_number (0);
  g_autoptr (CugBuffer) table = new_table (cug_buffer_get_address (x));
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  write_number (x, 10);
  declare (add_last (graph, "read_table", CUG_ARGS (table, y)), x, y);
  g_clear_object (&x);
  exec = instantiate (graph, IN_PLACE);
  g_clear_object (&graph);
  g_assert_cmpuint (count_live (tracker), ==, 1);
  g_assert_cmpint (launch_and_take (exec, y), ==, 10);
  g_clear_object (&exec);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

static void
test_port_moves_a_pointer_in_a_struct (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = test_allocate_filled (8, 0), high = slice_of (x, 4, 4),
                        y = new_number (0);
  g_autoptr (CugBuffer) x2 = test_allocate_filled (8, 0), high2 = slice_of (x2, 4, 4);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  write_number (high2, 20);
  declare (add_struct_reader (graph, high, y), x, y);
  add_input (graph, "x", x);
  exec = instantiate (graph, flags);
  set_port (exec, "x", x2);
  g_assert_cmpint (launch_and_take (exec, y), ==, 20);
}

static void
test_rebind_needs_a_declaration (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), between = new_number (0), y = new_number (0),
                        x2 = new_number (20);
  g_autoptr (CugGraph) graph = capture_two_steps (x, between, between, y);
  g_autoptr (CugGraphExec) opaque = instantiate (graph, flags), declared = NULL;

  assert_fails (cug_graph_exec_rebind (opaque, CUG_BUFFERS (x), CUG_BUFFERS (x2), &error),
                UPDATE_REFUSED, "*declare_access()*");
  assert_fails (try_move (get_node (graph, 0), x, x2), UPDATE_REFUSED, "*declare_access()*");
  g_assert_cmpint (launch_and_take (opaque, y), ==, 13);

  declare (get_node (graph, 0), x, between);
  declared = instantiate (graph, flags);
  assert_ok (cug_graph_exec_rebind (declared, CUG_BUFFERS (x), CUG_BUFFERS (x2), &error));
  g_assert_cmpint (launch_and_take (declared, y), ==, 23);
}

static void
test_temporary_takes_the_place_of_a_buffer (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), between = new_number (0), y = new_number (0);
  g_autoptr (CugGraph) graph = capture_two_steps (x, between, between, y);
  g_autoptr (CugBuffer) temporary = new_temporary (graph, 4);
  g_autoptr (CugGraphExec) exec = NULL;

  declare (get_node (graph, 0), x, between);
  declare (get_node (graph, 1), between, y);
  assert_ok (try_move (get_node (graph, 0), between, temporary));
  assert_ok (try_move (get_node (graph, 1), between, temporary));
  exec = instantiate (graph, flags);
  g_assert_cmpint (launch_and_take (exec, y), ==, 13);
  g_assert_cmpint (read_number (between), ==, 0);
}

static void
test_node_rebind_leaves_the_other_nodes (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), z = new_number (0),
                        x2 = new_number (20), x3 = new_number (30);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer first = add_struct_reader (graph, x, y), second = add_step (graph, x, z, 0);
  g_autoptr (CugGraphExec) exec = NULL;

  declare (first, x, y);
  assert_ok (try_move (first, x, x2));
  exec = instantiate (graph, IN_PLACE);
  g_assert_cmpint (launch_and_take (exec, y), ==, 20);
  g_assert_cmpint (take_number (z), ==, 10);
  assert_ok (try_move (get_exec_node (exec, second), x, x3));
  g_assert_cmpint (launch_and_take (exec, y), ==, 20);
  g_assert_cmpint (take_number (z), ==, 30);
  g_assert_cmpint (run_and_take (graph, z), ==, 10);
}

static void
test_bad_input_changes_nothing (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), closed = new_number (0),
                        large = test_allocate (8);
  g_autoptr (CugBuffer) number = new_number (20), fixed = wrap_read_only (number);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugEvent) event = new_event ();
  gpointer node = add_struct_reader (graph, x, y);
  gpointer record = checked (cug_graph_add_event_record (graph, ROOT, event, &error));

  cug_buffer_close (closed);
  declare (node, x, y);
  assert_fails (cug_node_declare_access (node, CUG_BUFFERS (closed), NULL, 0, &error), CLOSED, "*");
  assert_fails (cug_node_declare_access (node, NULL, 0, CUG_BUFFERS (fixed), &error),
                INVALID_ARGUMENT, "*read-only*");
  assert_fails (cug_node_declare_access (record, CUG_BUFFERS (x), NULL, 0, &error), NOT_SUPPORTED,
                "*node 1*");
  assert_fails (try_move (node, x, large), INVALID_ARGUMENT, "*");
  assert_fails (cug_node_rebind (node, CUG_BUFFERS (x, y), CUG_BUFFERS (number, fixed), &error),
                INVALID_ARGUMENT, "*read-only*");
  assert_fails (try_move (node, number, x), INVALID_ARGUMENT, "*does not use original 0*");
  g_assert_cmpint (run_and_take (graph, y), ==, 10);
}

static CugGraph *
copy_foreign_graph (CUgraph handle, GObject *owner, GError **error)
{
  return cug_graph_new_from_handle (test_get_device (), cug_pointer_to_address (handle), owner,
                                    error);
}

static void
test_handle_is_copied_as_typed_nodes (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (0), between = new_number (0), y = new_number (0),
                        x2 = new_number (0), y2 = new_number (0);
  g_autoptr (CugStream) stream = test_new_stream ();
  CUstream handle = get_handle (stream);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CUgraph captured;

  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  foreign (MemsetD32Async (cug_buffer_get_address (x), 10, 1, handle));
  foreign_step (stream, x, between, 1);
  foreign (
      MemcpyDtoDAsync (cug_buffer_get_address (y), cug_buffer_get_address (between), 4, handle));
  foreign (StreamEndCapture (handle, &captured));
  graph = checked (copy_foreign_graph (captured, NULL, &error));

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 3);
  g_assert_true (CUG_IS_MEMSET_NODE (get_node (graph, 0)));
  g_assert_true (CUG_IS_KERNEL_NODE (get_node (graph, 1)));
  g_assert_true (CUG_IS_MEMCPY_NODE (get_node (graph, 2)));
  assert_dependencies (get_node (graph, 2), CUG_AFTER (get_node (graph, 1)));
  assert_ok (cug_memset_node_set_value (get_node (graph, 0), 20, 4, &error));
  foreign_run (captured);
  foreign (GraphDestroy (captured));
  g_assert_cmpint (take_number (y), ==, 11);

  add_output (graph, "x", x);
  add_output (graph, "y", y);
  exec = instantiate (graph, flags);
  set_port (exec, "x", x2);
  set_port (exec, "y", y2);
  g_assert_cmpint (launch_and_take (exec, y2), ==, 21);
  g_assert_cmpint (read_number (x), ==, 10);
}

static void
test_handles_owner_lives_as_long_as_an_executable (void)
{
  gpointer owner = g_object_new (G_TYPE_OBJECT, NULL);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CUgraph empty;

  g_object_add_weak_pointer (owner, &owner);
  foreign (GraphCreate (&empty, 0));
  graph = checked (copy_foreign_graph (empty, owner, &error));
  foreign (GraphDestroy (empty));
  g_object_unref (owner);
  exec = instantiate (graph, IN_PLACE);
  g_clear_object (&graph);
  test_launch (exec);
  test_collect ();
  g_assert_nonnull (owner);
  g_clear_object (&exec);
  test_collect ();
  g_assert_null (owner);
}

static void
test_handles_that_cannot_be_copied (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CUstream handle = get_handle (stream);
  CUdeviceptr scratch;
  CUgraph captured;

  assert_fails (copy_foreign_graph (NULL, NULL, &error), INVALID_ARGUMENT, "*no graph's handle*");
  require_feature (DEVICE_POOLS);
  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  foreign (MemAllocAsync (&scratch, 256, handle));
  foreign (MemFreeAsync (scratch, handle));
  foreign (StreamEndCapture (handle, &captured));
  assert_fails (copy_foreign_graph (captured, NULL, &error), NOT_SUPPORTED, "*allocation*");
  foreign (GraphDestroy (captured));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/declared-access/foreign-kernels-take-part-in-parallel",
                   test_foreign_kernels_take_part_in_parallel);
  g_test_add_func ("/declared-access/later-declaration-replaces-the-first",
                   test_later_declaration_replaces_the_first);
  g_test_add_func ("/declared-access/node-keeps-the-buffers-alive",
                   test_node_keeps_the_buffers_alive);
  add_test_for_each_flag ("/declared-access/port-moves-a-pointer-in-a-struct",
                          test_port_moves_a_pointer_in_a_struct);
  add_test_for_each_flag ("/declared-access/rebind-needs-a-declaration",
                          test_rebind_needs_a_declaration);
  add_test_for_each_flag ("/declared-access/temporary-takes-the-place-of-a-buffer",
                          test_temporary_takes_the_place_of_a_buffer);
  g_test_add_func ("/declared-access/node-rebind-leaves-the-other-nodes",
                   test_node_rebind_leaves_the_other_nodes);
  g_test_add_func ("/declared-access/bad-input-changes-nothing", test_bad_input_changes_nothing);
  add_test_for_each_flag ("/declared-access/handle-is-copied-as-typed-nodes",
                          test_handle_is_copied_as_typed_nodes);
  g_test_add_func ("/declared-access/handles-owner-lives-as-long-as-an-executable",
                   test_handles_owner_lives_as_long_as_an_executable);
  g_test_add_func ("/declared-access/handles-that-cannot-be-copied",
                   test_handles_that_cannot_be_copied);

  return g_test_run ();
}
