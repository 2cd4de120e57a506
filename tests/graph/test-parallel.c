/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The order that PARALLEL keeps, and the order that it drops. */

#include "foreign.h"
#include "promises/dot-order.h"

static gboolean
is_ordered (CugGraphExec *exec, guint first, guint second)
{
  g_autoptr (DotOrder) order = dot_order_new_for_executable (exec);

  return dot_order_has_path (order, first, second);
}

static guint
count_edges (CugGraphExec *exec)
{
  g_autofree char *dot = checked (cug_graph_exec_to_dot (exec, &error));
  guint count = 0;

  for (const char *c = dot; *c != '\0'; c++)
    count += c[0] == '-' && c[1] == '>';

  return count;
}

/* Node 0 writes 7 to @x, and node 1 has memory of its own. The test adds a reader as node 2. */
static CugGraph *
new_writer_and_bystander (CugBuffer *x)
{
  g_autoptr (CugBuffer) other = new_number (0);
  CugGraph *graph = new_append_graph (x, 7);

  add_last (graph, "append", CUG_ARGS (other, 1));
  return graph;
}

static void
assert_reader_waits_only_for_writer (CugGraphExec *exec, CugBuffer *out)
{
  g_assert_true (is_ordered (exec, 0, 2));
  g_assert_false (is_ordered (exec, 1, 2));
  g_assert_cmpint (launch_and_take (exec, out), ==, 7);
}

static void
test_table_of_addresses_keeps_order (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0);
  g_autoptr (CugBuffer) table = new_table (cug_buffer_get_address (x));
  g_autoptr (CugGraph) graph = new_writer_and_bystander (x);
  g_autoptr (CugGraphExec) exec = NULL;

  add_last (graph, "read_table", CUG_ARGS (table, out));
  exec = instantiate (graph, PARALLEL);
  assert_reader_waits_only_for_writer (exec, out);
}

static void
test_integer_address_keeps_order (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0);
  g_autoptr (CugGraph) graph = new_writer_and_bystander (x);
  g_autoptr (CugGraphExec) exec = NULL;
  guint64 address = cug_buffer_get_address (x);

  add_last (graph, "read_address", CUG_ARGS (address, out));
  exec = instantiate (graph, PARALLEL);
  assert_reader_waits_only_for_writer (exec, out);
}

static void
test_size_is_not_an_address (void)
{
  g_autoptr (CugBuffer) x = new_number (0), in = new_number (5), out = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (x, 7);
  g_autoptr (CugGraphExec) exec = NULL;
  CugKernelNode *copy = add_last (graph, "copy", CUG_ARGS (in, out, (guint64) 1));

  g_assert_cmpuint (cug_buffer_get_address (x), !=, 0);
  exec = instantiate (graph, PARALLEL);
  g_assert_false (is_ordered (exec, 0, 1));
  g_assert_cmpint (launch_and_take (exec, out), ==, 5);

  /* Nor is one that is too large to be ruled out at a glance. */
  copy = get_exec_node (exec, copy);
  assert_ok (cug_kernel_node_set_argument (copy, 2, CUG_ARG ((guint64) 3000000), &error));
  g_assert_false (is_ordered (exec, 0, 1));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
}

static void
test_integer_that_becomes_an_address_gains_order (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0);
  g_autoptr (CugGraph) graph = new_writer_and_bystander (x);
  CugKernelNode *reader = add_last (graph, "read_address", CUG_ARGS ((guint64) 0, out));
  g_autoptr (CugGraphExec) exec = instantiate (graph, PARALLEL);
  guint64 address = cug_buffer_get_address (x);

  g_assert_false (is_ordered (exec, 0, 2));
  assert_ok (
      cug_kernel_node_set_argument (get_exec_node (exec, reader), 0, CUG_ARG (address), &error));
  assert_reader_waits_only_for_writer (exec, out);
}

static void
test_memory_handed_out_later_gains_order_in_update (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0), table = new_table (0);
  g_autoptr (CugGraph) graph = new_writer_and_bystander (x);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  guint64 address;

  add_last (graph, "read_table", CUG_ARGS (table, out));
  exec = instantiate (graph, PARALLEL);
  g_assert_false (is_ordered (exec, 0, 2));

  address = cug_buffer_get_address (x);
  assert_ok (cug_buffer_write_data (table, &address, sizeof address, stream, &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  assert_reader_waits_only_for_writer (exec, out);
}

static void
test_hidden_global_keeps_order (void)
{
  g_autoptr (CugKernel) count =
      test_get_kernel ("struct Tally { mutable int calls; };\n"
                       "__device__ const Tally tally = { 0 };\n"
                       "__global__ void count (int *out) { *out = ++tally.calls; }\n",
                       "count");
  g_autoptr (CugBuffer) first = new_number (0), second = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  assert_ok (cug_kernel_launch (count, CUG_STREAM (builder), ONE_THREAD, CUG_ARGS (first), &error));
  assert_ok (
      cug_kernel_launch (count, CUG_STREAM (builder), ONE_THREAD, CUG_ARGS (second), &error));
  graph = end_capture (builder);
  exec = instantiate (graph, PARALLEL);
  g_assert_true (is_ordered (exec, 0, 1));
  g_assert_cmpint (launch_and_take (exec, second), ==, 2);
  g_assert_cmpint (read_number (first), ==, 1);
}

static void
test_unordered_nodes_stay_unordered (void)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  for (guint i = 0; i < 8; i++)
    add_add (graph, ROOT, sum, 1);

  exec = instantiate (graph, PARALLEL);
  g_assert_cmpuint (count_edges (exec), ==, 0);
  g_assert_cmpint (launch_and_take (exec, sum), ==, 8);
}

static void
test_foreign_branches_stay_unordered (void)
{
  g_autoptr (CugBuffer) cells = test_allocate_filled (8, 0), right = slice_of (cells, 4, 4);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugStream) side = test_new_stream ();
  CUstream stream = get_handle (builder), branch = get_handle (side);
  guint64 address = cug_buffer_get_address (cells);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (DotOrder) before = NULL, after = NULL;

  foreign_append (stream, address + 4, 1);
  foreign_wait (branch, stream);
  foreign_append (stream, address, 2);
  foreign_append (branch, address + 4, 3);
  foreign_wait (stream, branch);
  foreign_append (stream, address + 4, 4);
  graph = end_capture (builder);
  exec = instantiate (graph, PARALLEL);

  before = dot_order_new_for_graph (graph);
  after = dot_order_new_for_executable (exec);
  g_assert_cmpuint (count_edges (exec), ==, 4);
  for (guint i = 0; i < 4; i++)
    for (guint j = 0; j < 4; j++)
      g_assert_cmpint (dot_order_has_path (after, i, j), ==, dot_order_has_path (before, i, j));
  g_assert_cmpint (launch_and_take (exec, right), ==, 134);
}

/* The last node waits for the first only through the second, whose memory it stops using. */
static void
test_change_that_removes_an_overlap_is_in_place (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0), fresh = new_number (5);
  g_autoptr (CugGraph) graph = new_append_graph (x, 1);
  g_autoptr (CugGraphExec) exec = NULL;
  CugKernelNode *last;

  add_last (graph, "copy", CUG_ARGS (x, y, (guint64) 1));
  last = add_last (graph, "add_from", CUG_ARGS (y, x));
  exec = instantiate (graph, PARALLEL);
  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, last), 0, CUG_ARG (fresh), &error));
  g_assert_cmpint (launch_and_take (exec, fresh), ==, 6);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
}

/* Each of @count nodes writes a cell of one buffer, and then as many take the whole of it. */
static CugGraphExec *
instantiate_writers_and_readers (CugBuffer *sums, guint count)
{
  g_autoptr (CugBuffer) cells = test_allocate_filled (count * sizeof (int), 0);
  g_autoptr (CugKernel) add_from = get_kernel ("add_from");
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  for (guint i = 0; i < count; i++)
    {
      g_autoptr (CugBuffer) cell = slice_of (cells, i * sizeof (int), sizeof (int));

      enqueue_add (builder, cell, 0x07070707);
    }
  for (guint i = 0; i < count; i++)
    {
      g_autoptr (CugBuffer) sum = slice_of (sums, i * sizeof (int), sizeof (int));

      assert_ok (cug_kernel_launch (add_from, CUG_STREAM (builder), ONE_THREAD,
                                    CUG_ARGS (sum, cells), &error));
    }

  graph = end_capture (builder);
  return instantiate (graph, PARALLEL);
}

static void
test_many_writers_then_many_readers_have_few_edges (void)
{
  g_autoptr (CugBuffer) sums = test_allocate_filled (1000 * sizeof (int), 0);
  g_autoptr (CugGraphExec) small = instantiate_writers_and_readers (sums, 100);
  g_autoptr (CugGraphExec) large = instantiate_writers_and_readers (sums, 1000);
  g_autoptr (DotOrder) order = dot_order_new_for_executable (small);

  for (guint i = 0; i < 200; i++)
    for (guint j = 0; j < 200; j++)
      g_assert_cmpint (dot_order_has_path (order, i, j), ==, i < 100 && j >= 100);

  test_launch (large);
  test_assert_bytes (sums, 0, 1000 * sizeof (int), 7);

  /* One join would need an edge for each node. */
  g_assert_cmpuint (count_edges (large), <=, 3 * 2000);
}

static void
test_optimize_allows_a_rebuild (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (x, 1);
  CugKernelNode *second = add_last (graph, "append", CUG_ARGS (y, 2));
  g_autoptr (CugGraphExec) strict = instantiate (graph, PARALLEL),
                           exec = instantiate (graph, OPTIMIZE);

  assert_fails (
      cug_kernel_node_set_argument (get_exec_node (strict, second), 0, CUG_ARG (x), &error),
      UPDATE_REFUSED, "*overlaps*allow-rebuild*");
  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, second), 0, CUG_ARG (x), &error));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 1);
  g_assert_true (is_ordered (exec, 0, 1));
  g_assert_cmpint (launch_and_take (exec, x), ==, 12);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/parallel/table-of-addresses-keeps-order", test_table_of_addresses_keeps_order);
  g_test_add_func ("/parallel/integer-address-keeps-order", test_integer_address_keeps_order);
  g_test_add_func ("/parallel/size-is-not-an-address", test_size_is_not_an_address);
  g_test_add_func ("/parallel/integer-that-becomes-an-address-gains-order",
                   test_integer_that_becomes_an_address_gains_order);
  g_test_add_func ("/parallel/memory-handed-out-later-gains-order-in-update",
                   test_memory_handed_out_later_gains_order_in_update);
  g_test_add_func ("/parallel/hidden-global-keeps-order", test_hidden_global_keeps_order);
  g_test_add_func ("/parallel/unordered-nodes-stay-unordered", test_unordered_nodes_stay_unordered);
  g_test_add_func ("/parallel/foreign-branches-stay-unordered",
                   test_foreign_branches_stay_unordered);
  g_test_add_func ("/parallel/change-that-removes-an-overlap-is-in-place",
                   test_change_that_removes_an_overlap_is_in_place);
  g_test_add_func ("/parallel/optimize-allows-a-rebuild", test_optimize_allows_a_rebuild);
  g_test_add_func ("/parallel/many-writers-then-many-readers-have-few-edges",
                   test_many_writers_then_many_readers_have_few_edges);

  return g_test_run ();
}
