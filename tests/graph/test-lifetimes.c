/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

static void
test_temporaries (void)
{
  static const char source[] =
      "__global__ void twice (int *out, const int *in) { *out = 2 * *in; }";
  g_autoptr (CugProgram) program = checked (cug_program_new (test_get_device (), source, &error));
  g_autoptr (CugKernel) twice = checked (cug_program_get_kernel (program, "twice", &error));
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) temporary = allocate_from (tracker, 4), out = new_number (0),
                        successor = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  Gate *gate;

  write_number (temporary, 21);
  assert_ok (cug_kernel_launch (twice, CUG_STREAM (builder), ONE_THREAD, CUG_ARGS (out, temporary),
                                &error));
  cug_buffer_close (temporary);
  cug_kernel_close (twice);
  cug_program_close (program);
  graph = end_capture (builder);
  g_clear_object (&builder);
  g_assert_cmpuint (count_live (tracker), ==, 1);
  successor = new_number (-1);

  exec = instantiate (graph, IN_PLACE);
  g_clear_object (&graph);
  g_assert_cmpuint (count_live (tracker), ==, 1);
  g_assert_cmpint (launch_and_take (exec, out), ==, 42);

  gate = gate_new ();
  gate_hold (gate, stream);
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  g_assert_finalize_object (g_steal_pointer (&exec));
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  g_assert_cmpuint (
      cug_tracking_memory_resource_get_allocation_count (CUG_TRACKING_MEMORY_RESOURCE (tracker)),
      ==, 1);
  gate_open (gate);
  g_assert_cmpuint (count_live (tracker), ==, 0);
  g_assert_cmpint (read_number (out), ==, 42);
}

static void
test_callback (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  Calls calls = { 0 };

  assert_ok (cug_stream_add_callback (CUG_STREAM (builder), CUG_CALLBACK_MODE_INLINE, note_call,
                                      &calls, note_destroy, &error));
  graph = end_capture (builder);
  exec = instantiate (graph, IN_PLACE);
  g_clear_object (&builder);
  g_clear_object (&graph);
  test_collect ();
  g_assert_cmpint (calls.n_destroys, ==, 0);

  for (guint i = 0; i < 5; i++)
    assert_ok (cug_graph_exec_launch (exec, stream, &error));
  g_clear_object (&exec);
  test_collect ();
  g_assert_cmpint (calls.n_calls, ==, 5);
  g_assert_cmpint (calls.n_destroys, ==, 1);
  g_assert_true (calls.destroyer == g_thread_self ());
}

static void
test_keep_alive (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL, clone = NULL, parent = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;
  Calls calls = { 0 };
  g_autoptr (GObject) first = g_object_new (G_TYPE_OBJECT, NULL),
                      second = g_object_new (G_TYPE_OBJECT, NULL);

  g_object_set_data_full (first, "calls", &calls, note_destroy);
  g_object_set_data_full (second, "calls", &calls, note_destroy);
  assert_ok (cug_graph_builder_keep_alive (builder, first, &error));
  graph = end_capture (builder);
  assert_ok (cug_graph_keep_alive (graph, second, &error));
  assert_ok (cug_graph_keep_alive_full (graph, &calls, note_destroy, &error));
  clone = checked (cug_graph_clone (graph, &error));
  assert_ok (cug_graph_add_child_graph (parent, ROOT, clone, &error));
  exec = instantiate (parent, IN_PLACE);

  g_clear_object (&first);
  g_clear_object (&second);
  g_clear_object (&builder);
  g_clear_object (&graph);
  g_clear_object (&clone);
  g_clear_object (&parent);
  test_collect ();
  g_assert_cmpint (calls.n_destroys, ==, 0);
  g_clear_object (&exec);
  test_collect ();
  g_assert_cmpint (calls.n_destroys, ==, 3);
}

static void
test_keep_alive_and_close (void)
{
  g_autoptr (CugProgram) program =
      checked (cug_program_new (test_get_device (), "__device__ int number = 7;", &error));
  g_autoptr (CugBuffer) variable = checked (cug_program_get_global (program, "number", &error));
  g_autoptr (CugGraph) graph = checked (cug_graph_new (test_get_device (), &error));
  guint64 address = cug_buffer_get_address (variable);
  g_autoptr (CugBuffer) wrapper = NULL;

  assert_ok (cug_graph_keep_alive (graph, G_OBJECT (program), &error));
  cug_buffer_close (variable);
  cug_program_close (program);
  test_collect ();

  assert_fails (cug_graph_keep_alive (graph, G_OBJECT (variable), &error), CLOSED,
                "*before close()");
  assert_ok (wrapper = cug_buffer_new_from_address (test_get_device (), address, 4, NULL, &error));
  test_assert_bytes (wrapper, 0, 1, 7);
}

static void
test_only_node_and_executable (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) log = allocate_from (tracker, 4);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugNode) node = g_object_ref (
                          add_append (graph, CUG_AFTER (get_node (graph, 0)), log, 2)),
                      own = NULL;
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  write_number (log, 0);
  g_object_run_dispose (G_OBJECT (tracker));
  g_clear_object (&tracker);
  g_clear_object (&graph);
  test_collect ();

  own = g_object_ref (get_exec_node (exec, node));
  assert_ok (cug_kernel_node_set_argument (CUG_KERNEL_NODE (own), 1, CUG_ARG (3), &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 13);
  assert_prints (node, "*append*");

  g_assert_finalize_object (g_steal_pointer (&exec));
  assert_fails (cug_kernel_node_set_argument (CUG_KERNEL_NODE (own), 1, CUG_ARG (4), &error),
                CLOSED, "*");
}

static void
test_launch_keeps_its_operands (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) sum = new_number (0), old = allocate_from (tracker, 4),
                        new = new_number (20);
  g_autoptr (CugKernel) add_from = get_kernel ("add_from");
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraph) graph = new_graph ();
  CugKernelNode *node = checked (
      cug_graph_add_kernel (graph, ROOT, add_from, ONE_THREAD, CUG_ARGS (sum, old), &error));
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  Gate *gate;

  write_number (old, 1);
  assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (new), &error));
  g_clear_object (&old);
  g_assert_cmpuint (count_live (tracker), ==, 1);
  g_assert_cmpint (launch_and_take (exec, sum), ==, 1);

  gate = gate_new ();
  gate_hold (gate, stream);
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  g_assert_cmpuint (
      cug_tracking_memory_resource_get_allocation_count (CUG_TRACKING_MEMORY_RESOURCE (tracker)),
      ==, 1);
  gate_open (gate);

  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (sum), ==, 21);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

static void
test_many_updates (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) first = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (first, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugKernelNode *node = get_exec_node (exec, get_node (graph, 0));
  g_autoptr (CugStream) stream = test_new_stream ();

  for (guint i = 0; i < 100000; i++)
    {
      g_autoptr (CugBuffer) fresh = allocate_from (tracker, 4);

      if (i >= 50000)
        assert_ok (cug_kernel_node_set_argument (node, 0, CUG_ARG (fresh), &error));
      else
        assert_ok (cug_graph_exec_rebind (exec, BUFFERS (first), BUFFERS (fresh), &error));
      if (i % 100 == 0)
        {
          assert_ok (cug_buffer_fill (fresh, 0, 4, stream, &error));
          assert_ok (cug_graph_exec_launch (exec, stream, &error));
        }
      if (i % 1000 == 0)
        assert_ok (cug_stream_synchronize (stream, &error));
    }

  g_assert_cmpuint (
      cug_tracking_memory_resource_get_peak_bytes (CUG_TRACKING_MEMORY_RESOURCE (tracker)), <=,
      4 * 2000);
  g_assert_cmpuint (count_live (tracker), ==, 1);
}

static void
test_close_releases (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) log = allocate_from (tracker, 4);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  write_number (log, 0);
  cug_graph_close (graph);
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);
  g_clear_object (&log);
  g_assert_cmpuint (count_live (tracker), ==, 1);
  cug_graph_exec_close (exec);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

static void
test_beyond_four_gibibytes (void)
{
  const guint64 limit = G_GUINT64_CONSTANT (4) << 30;
  g_autoptr (CugBuffer) huge = test_allocate (limit + 64), other = test_allocate (limit + 64);
  g_autoptr (CugBuffer) middle = slice_of (huge, limit / 2 - 8, 16),
                        end = slice_of (huge, limit - 8, 16);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer node = checked (cug_graph_add_memset (graph, ROOT, middle, 0x5A, 1, &error));

  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (node), end, middle, -1, &error));
  test_run (graph);
  test_assert_bytes (huge, limit - 8, 16, 0x5A);

  node = checked (cug_graph_add_memcpy (graph, ROOT, other, huge, -1, &error));
  g_assert_cmpuint (cug_memcpy_node_get_size (node), ==, limit + 64);
  assert_fails (cug_memcpy_node_update (node, NULL, NULL, G_MAXINT64, &error), INVALID_ARGUMENT,
                "*9223372036854775807*");
  assert_fails (cug_memcpy_node_update (node, NULL, NULL, -2, &error), INVALID_ARGUMENT, "*-2*");
}

static void
test_keep_alive_reaches_an_earlier_executable (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) x = allocate_from (tracker, 4), out = new_number (0);
  g_autoptr (CugBuffer) table = new_table (cug_buffer_get_address (x));
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  write_number (x, 7);
  add_last (graph, "read_table", CUG_ARGS (table, out));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_keep_alive (graph, G_OBJECT (x), &error));
  g_clear_object (&x);
  g_clear_object (&graph);
  g_assert_cmpuint (count_live (tracker), ==, 1);
  g_assert_cmpint (launch_and_take (exec, out), ==, 7);
  g_clear_object (&exec);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/lifetimes/temporaries", test_temporaries);
  g_test_add_func ("/lifetimes/callback", test_callback);
  g_test_add_func ("/lifetimes/keep-alive", test_keep_alive);
  g_test_add_func ("/lifetimes/keep-alive-and-close", test_keep_alive_and_close);
  g_test_add_func ("/lifetimes/only-node-and-executable", test_only_node_and_executable);
  g_test_add_func ("/lifetimes/launch-keeps-its-operands", test_launch_keeps_its_operands);
  g_test_add_func ("/lifetimes/many-updates", test_many_updates);
  g_test_add_func ("/lifetimes/close-releases", test_close_releases);
  g_test_add_func ("/lifetimes/beyond-four-gibibytes", test_beyond_four_gibibytes);
  g_test_add_func ("/lifetimes/keep-alive-reaches-an-earlier-executable",
                   test_keep_alive_reaches_an_earlier_executable);

  return g_test_run ();
}
