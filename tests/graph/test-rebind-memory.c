/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* rebind() goes by memory: every use of the original moves, or the call is refused. */

#include "fixture.h"

static void
test_follows_a_buffer_to_another_parameter (void)
{
  g_autoptr (CugBuffer) in = new_number (10), out = new_number (0), other = new_number (50);
  g_autoptr (CugKernel) add_from = get_kernel ("add_from");
  g_autoptr (CugGraph) graph = new_graph ();
  CugKernelNode *node = add_last (graph, "copy", CUG_ARGS (in, out, (guint64) 1));
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  assert_ok (cug_kernel_node_set_kernel (get_exec_node (exec, node), add_from, CUG_ARGS (out, in),
                                         &error));
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (in), BUFFERS (other), &error));
  g_assert_cmpint (launch_and_take (exec, out), ==, 50);
  g_assert_cmpint (read_number (other), ==, 50);
}

static void
test_follows_a_window_that_a_setter_moved (void)
{
  g_autoptr (CugBuffer) old = test_allocate_filled (16, 0), new = test_allocate_filled (16, 0);
  g_autoptr (CugBuffer) first = slice_of (old, 0, 4), third = slice_of (old, 8, 4);
  g_autoptr (CugBuffer) new_third = slice_of (new, 8, 4);
  g_autoptr (CugGraph) graph = new_append_graph (first, 7);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, get_node (graph, 0)), 0,
                                           CUG_ARG (third), &error));
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (new), &error));
  g_assert_cmpint (launch_and_take (exec, new_third), ==, 7);
  test_assert_bytes (new, 0, 16, 0);
}

static void
test_unrelated_buffer_stands_for_the_one_it_replaced (void)
{
  g_autoptr (CugBuffer) original = new_number (0), given = new_number (0), new = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (original, 7);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, get_node (graph, 0)), 0,
                                           CUG_ARG (given), &error));
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (given), BUFFERS (new), &error),
                INVALID_ARGUMENT, "No node uses*");
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (original), BUFFERS (new), &error));
  g_assert_cmpint (launch_and_take (exec, new), ==, 7);
}

static CugBuffer *
wrap_int (int *host)
{
  return checked (cug_buffer_new_from_address (test_get_device (), (guintptr) host, sizeof *host,
                                               NULL, &error));
}

static void
test_moves_a_second_wrapper (void)
{
  static int old, new;
  g_autoptr (CugBuffer) first = wrap_int (&old), second = wrap_int (&old), other = wrap_int (&new);
  g_autoptr (CugBuffer) seven = new_number (7), out = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer store = checked (cug_graph_add_memcpy (graph, ROOT, first, seven, -1, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (store), out, second, -1, &error));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (first), BUFFERS (other), &error));
  g_assert_cmpint (launch_and_take (exec, out), ==, 7);
  g_assert_cmpint (new, ==, 7);
  g_assert_cmpint (old, ==, 0);
}

/* The graph writes 7 to @x, and reads that into @out in a way that cannot be moved. */
static void
assert_refused_whole (CugGraph *graph, CugBuffer *x, CugBuffer *out, const char *pattern)
{
  g_autoptr (CugGraphExec) exec = instantiate (graph, ALLOW_REBUILD);
  g_autoptr (CugBuffer) other = new_number (0);

  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (x), BUFFERS (other), &error), UPDATE_REFUSED,
                pattern);
  g_assert_cmpint (launch_and_take (exec, out), ==, 7);
}

static void
test_refused_for_an_integer (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (x, 7);
  guint64 address = cug_buffer_get_address (x);

  add_last (graph, "read_address", CUG_ARGS (address, out));
  assert_refused_whole (graph, x, out, "*in an integer or a struct*");
}

static void
test_refused_for_a_struct (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (x, 7);
  guint64 address = cug_buffer_get_address (x);
  g_autoptr (GBytes) link = g_bytes_new (&address, sizeof address);

  add_last (graph, "read_struct", CUG_ARGS (link, out));
  assert_refused_whole (graph, x, out, "*in an integer or a struct*");
}

static void
test_refused_for_marked_memory (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0);
  g_autoptr (CugBuffer) table = new_table (cug_buffer_get_address (x));
  g_autoptr (CugKernel) read_table = get_kernel ("read_table");
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, x, 7);
  assert_ok (cug_kernel_launch (read_table, CUG_STREAM (builder), ONE_THREAD, CUG_ARGS (table, out),
                                &error));
  assert_ok (cug_buffer_mark_used (x, CUG_STREAM (builder), &error));
  graph = end_capture (builder);
  assert_refused_whole (graph, x, out, "*mark_used()*");
}

static void
test_refused_for_memory_kept_after_instantiation (void)
{
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0), other = new_number (0);
  g_autoptr (CugBuffer) table = new_table (cug_buffer_get_address (x));
  g_autoptr (CugGraph) graph = new_append_graph (x, 7);
  g_autoptr (CugGraphExec) exec = NULL;

  add_last (graph, "read_table", CUG_ARGS (table, out));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_keep_alive (graph, G_OBJECT (x), &error));
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (x), BUFFERS (other), &error), UPDATE_REFUSED,
                "*keep_alive()*");
  g_assert_cmpint (launch_and_take (exec, out), ==, 7);
}

/* The graph adds 1 to @x, which it also keeps, beside a node that cannot reach that. */
static void
assert_kept_memory_moves (CugGraph *graph)
{
  g_autoptr (CugBuffer) x = new_number (1), out = new_number (0), other = new_number (50);
  g_autoptr (CugGraphExec) exec = NULL;

  add_last (graph, "step", CUG_ARGS (x, out, 1));
  assert_ok (cug_graph_keep_alive (graph, G_OBJECT (x), &error));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (x), BUFFERS (other), &error));
  g_assert_cmpint (launch_and_take (exec, out), ==, 51);
}

static void
test_kept_memory_moves_beside_an_event (void)
{
  g_autoptr (CugEvent) event = new_event ();
  g_autoptr (CugGraph) graph = new_graph ();

  assert_ok (cug_graph_add_event_record (graph, ROOT, event, &error));
  assert_kept_memory_moves (graph);
}

static void
test_kept_memory_moves_beside_a_callback (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  Calls calls = { 0 };

  assert_ok (
      cug_graph_add_host (graph, ROOT, CUG_CALLBACK_MODE_INLINE, note_call, &calls, NULL, &error));
  assert_kept_memory_moves (graph);
}

static void
test_kept_memory_moves_beside_a_wide_counter (void)
{
  g_autoptr (CugKernel) count =
      test_get_kernel ("__global__ void count (long long *n) { *n += 1; }", "count");
  g_autoptr (CugBuffer) counter = test_allocate_filled (8, 0);
  g_autoptr (CugGraph) graph = new_graph ();

  assert_ok (cug_graph_add_kernel (graph, ROOT, count, ONE_THREAD, CUG_ARGS (counter), &error));
  assert_kept_memory_moves (graph);
}

static void
test_refused_for_an_end_pointer (void)
{
  static const char source[] = "struct End { const int *end; };\n"
                               "__global__ void span (const int *start, End end, int *out)\n"
                               "{ *out = 6 + (end.end - start); }\n";
  g_autoptr (CugKernel) span = test_get_kernel (source, "span");
  g_autoptr (CugBuffer) x = new_number (0), out = new_number (0);
  guint64 address = cug_buffer_get_address (x) + 4;
  g_autoptr (GBytes) end = g_bytes_new (&address, sizeof address);
  g_autoptr (CugGraph) graph = new_graph ();

  assert_ok (cug_graph_add_kernel (graph, ROOT, span, ONE_THREAD, CUG_ARGS (x, end, out), &error));
  assert_refused_whole (graph, x, out, "*at the end of memory*");
}

static void
test_refused_for_an_integer_into_its_nodes_replacement (void)
{
  g_autoptr (CugBuffer) x = test_allocate (8), y = test_allocate_filled (8, 0),
                        z = test_allocate (8);
  g_autoptr (CugBuffer) decoy = new_number (0), low = slice_of (y, 0, 4), high = slice_of (y, 4, 4);
  g_autoptr (CugGraph) graph = new_graph ();
  guint64 first = cug_buffer_get_address (decoy), second = cug_buffer_get_address (high);
  gpointer reader = add_last (graph, "read_address", CUG_ARGS (first, x));
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  write_number (high, 7);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (x), BUFFERS (y), &error));
  assert_ok (
      cug_kernel_node_set_argument (get_exec_node (exec, reader), 0, CUG_ARG (second), &error));
  assert_fails (cug_graph_exec_rebind (exec, BUFFERS (x), BUFFERS (z), &error), UPDATE_REFUSED,
                "*memory that would move*");
  g_assert_cmpint (launch_and_take (exec, low), ==, 7);
}

static void
test_takes_both_wrappers_as_originals (void)
{
  static int old, new;
  g_autoptr (CugBuffer) first = wrap_int (&old), second = wrap_int (&old), other = wrap_int (&new);
  g_autoptr (CugBuffer) seven = new_number (7), out = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer store = checked (cug_graph_add_memcpy (graph, ROOT, first, seven, -1, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (store), out, second, -1, &error));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (first, second), BUFFERS (other, other), &error));
  g_assert_cmpint (launch_and_take (exec, out), ==, 7);
  g_assert_cmpint (new, ==, 7);
  g_assert_cmpint (old, ==, 0);
}

/* Other code's allocator hands out the address of a closed buffer of the definition again. */
static void
test_reused_address_is_no_original (void)
{
  static int host[] = { 1, 9, 0, 50 };
  g_autoptr (CugBuffer) x = wrap_int (&host[0]), gone = wrap_int (&host[1]),
                        out = wrap_int (&host[2]);
  g_autoptr (CugBuffer) other = wrap_int (&host[3]), reused = NULL;
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer copy = checked (cug_graph_add_memcpy (graph, ROOT, gone, x, -1, &error));
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  copy = get_exec_node (exec, copy);
  assert_ok (cug_memcpy_node_update (copy, out, x, -1, &error));
  cug_graph_close (graph);
  cug_buffer_close (gone);
  reused = wrap_int (&host[1]);
  assert_ok (cug_memcpy_node_update (copy, out, reused, -1, &error));
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (x), BUFFERS (other), &error));
  test_launch (exec);
  g_assert_cmpint (host[2], ==, 50);
}

/* Gathers four half rows, from @new in the place of @old. Gives the number of rebuilds. */
static guint64
rebind_pitched_copy (CugBuffer *old, CugBuffer *new)
{
  g_autoptr (CugBuffer) out = test_allocate_filled (256, 0);
  g_autoptr (CugStridedView) from = new_matrix (old, CUG_DATA_TYPE_FLOAT32, 4, 16, 32, 1);
  g_autoptr (CugStridedView) to = new_matrix (out, CUG_DATA_TYPE_FLOAT32, 4, 16, 16, 1);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  fill_now (old, 1);
  fill_now (new, 2);
  for (guint row = 0; row < 4; row++)
    {
      g_autoptr (CugBuffer) half = slice_of (new, 128 * row, 64);

      fill_now (half, 10 + row);
    }

  assert_ok (cug_graph_add_memcpy_views (graph, ROOT, to, from, &error));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (old), BUFFERS (new), &error));
  test_launch (exec);
  for (guint row = 0; row < 4; row++)
    test_assert_bytes (out, 64 * row, 64, 10 + row);

  return cug_graph_exec_get_rebuild_count (exec);
}

static void
test_pitched_copy_moves_in_place (void)
{
  g_autoptr (CugBuffer) old = test_allocate (512), new = test_allocate (512);

  g_assert_cmpuint (rebind_pitched_copy (old, new), ==, 0);
}

static void
test_pitched_copy_of_pinned_memory_rebuilds_with_no_flag (void)
{
  g_autoptr (CugBuffer) old = test_allocate_pinned (512), new = test_allocate_pinned (512);

  g_assert_cmpuint (rebind_pitched_copy (old, new), ==, 1);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/rebind-memory/follows-a-buffer-to-another-parameter",
                   test_follows_a_buffer_to_another_parameter);
  g_test_add_func ("/rebind-memory/follows-a-window-that-a-setter-moved",
                   test_follows_a_window_that_a_setter_moved);
  g_test_add_func ("/rebind-memory/unrelated-buffer-stands-for-the-one-it-replaced",
                   test_unrelated_buffer_stands_for_the_one_it_replaced);
  g_test_add_func ("/rebind-memory/moves-a-second-wrapper", test_moves_a_second_wrapper);
  g_test_add_func ("/rebind-memory/refused-for-an-integer", test_refused_for_an_integer);
  g_test_add_func ("/rebind-memory/refused-for-a-struct", test_refused_for_a_struct);
  g_test_add_func ("/rebind-memory/refused-for-marked-memory", test_refused_for_marked_memory);
  g_test_add_func ("/rebind-memory/pitched-copy-moves-in-place", test_pitched_copy_moves_in_place);
  g_test_add_func ("/rebind-memory/pitched-copy-of-pinned-memory-rebuilds-with-no-flag",
                   test_pitched_copy_of_pinned_memory_rebuilds_with_no_flag);
  g_test_add_func ("/rebind-memory/refused-for-memory-kept-after-instantiation",
                   test_refused_for_memory_kept_after_instantiation);
  g_test_add_func ("/rebind-memory/kept-memory-moves-beside-an-event",
                   test_kept_memory_moves_beside_an_event);
  g_test_add_func ("/rebind-memory/kept-memory-moves-beside-a-callback",
                   test_kept_memory_moves_beside_a_callback);
  g_test_add_func ("/rebind-memory/kept-memory-moves-beside-a-wide-counter",
                   test_kept_memory_moves_beside_a_wide_counter);
  g_test_add_func ("/rebind-memory/refused-for-an-end-pointer", test_refused_for_an_end_pointer);
  g_test_add_func ("/rebind-memory/refused-for-an-integer-into-its-nodes-replacement",
                   test_refused_for_an_integer_into_its_nodes_replacement);
  g_test_add_func ("/rebind-memory/takes-both-wrappers-as-originals",
                   test_takes_both_wrappers_as_originals);
  g_test_add_func ("/rebind-memory/reused-address-is-no-original",
                   test_reused_address_is_no_original);

  return g_test_run ();
}
