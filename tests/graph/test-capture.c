/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

static void
test_empty (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  g_assert_null (cug_graph_builder_get_last_node (builder));
  graph = end_capture (builder);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 0);
  test_run (graph);
}

static void
test_records_and_replays (gconstpointer mode)
{
  g_autoptr (CugGraphBuilder) builder =
      checked (cug_graph_builder_new (test_get_device (), &error));
  g_autoptr (CugBuffer) log = new_number (9), copy = new_number (0);
  CugStream *stream = CUG_STREAM (builder);
  g_autoptr (CugGraph) graph = NULL, same = NULL;
  CugNode *fill, *launch, *last;

  assert_ok (cug_graph_builder_begin (builder, GPOINTER_TO_INT (mode), &error));
  g_assert_true (cug_stream_is_capturing (stream));
  assert_ok (cug_buffer_fill (log, 1, 4, stream, &error));
  fill = cug_graph_builder_get_last_node (builder);
  enqueue_append (stream, log, 2);
  launch = cug_graph_builder_get_last_node (builder);
  assert_ok (cug_buffer_copy_to (log, copy, stream, &error));
  last = cug_graph_builder_get_last_node (builder);
  graph = end_capture (builder);

  g_assert_false (cug_stream_is_capturing (stream));
  same = checked (cug_graph_builder_get_graph (builder, &error));
  g_assert_true (same == graph);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 3);
  g_assert_true (CUG_IS_MEMSET_NODE (fill) && fill == get_node (graph, 0));
  g_assert_true (CUG_IS_KERNEL_NODE (launch) && launch == get_node (graph, 1));
  g_assert_true (CUG_IS_MEMCPY_NODE (last) && last == get_node (graph, 2));
  assert_dependencies (fill, ROOT);
  assert_dependencies (launch, CUG_AFTER (fill));
  assert_dependencies (last, CUG_AFTER (launch));
  g_assert_cmpint (read_number (log), ==, 9);
  g_assert_cmpint (run_and_take (graph, copy), ==, 12);
}

static void
test_out_of_turn (void)
{
  g_autoptr (CugGraphBuilder) builder =
      checked (cug_graph_builder_new (test_get_device (), &error));
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) first = NULL, second = NULL;

  assert_fails (cug_buffer_fill (log, 7, 4, CUG_STREAM (builder), &error), CAPTURE, "*");
  assert_fails (cug_graph_builder_end (builder, &error), CAPTURE, "*");
  assert_fails (cug_graph_builder_get_graph (builder, &error), CAPTURE, "*");
  assert_fails (cug_graph_builder_fork (builder, &error), CAPTURE, "*");
  assert_fails (cug_graph_builder_begin (builder, 77, &error), INVALID_ARGUMENT, "*77*");
  cug_graph_builder_abort (builder);

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  enqueue_append (builder, log, 1);
  assert_fails (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error), CAPTURE, "*");
  first = end_capture (builder);
  assert_fails (cug_buffer_fill (log, 7, 4, CUG_STREAM (builder), &error), CAPTURE, "*");

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  enqueue_append (builder, log, 2);
  second = end_capture (builder);
  g_assert_cmpint (run_and_take (first, log), ==, 1);
  g_assert_cmpint (run_and_take (second, log), ==, 2);
}

static void
test_for_stream (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphBuilder) builder = checked (cug_graph_builder_new_for_stream (stream, &error));
  g_autoptr (CugGraphBuilder) rival = checked (cug_graph_builder_new_for_stream (stream, &error));
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (stream, log, 1);
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  g_assert_true (cug_stream_is_capturing (stream));
  enqueue_append (stream, log, 3);
  assert_fails (cug_stream_synchronize (stream, &error), CAPTURE, "*");
  assert_fails (cug_graph_builder_begin (rival, CUG_CAPTURE_MODE_RELAXED, &error), CAPTURE, "*");
  g_clear_object (&rival);
  enqueue_append (builder, log, 4);
  graph = end_capture (builder);
  g_clear_object (&builder);

  exec = instantiate (graph, IN_PLACE);
  enqueue_append (stream, log, 2);
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (log), ==, 1234);
}

static void
test_fork_and_join (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture (), left = NULL, right = NULL;
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, log, 1);
  left = checked (cug_graph_builder_fork (builder, &error));
  right = checked (cug_graph_builder_fork (left, &error));
  enqueue_add (left, log, 2);
  enqueue_add (right, log, 4);
  assert_dependencies (cug_graph_builder_get_last_node (left),
                       CUG_AFTER (cug_graph_builder_get_last_node (builder)));
  assert_ok (cug_graph_builder_join (left, CUG_STREAM (right), &error));
  assert_ok (cug_graph_builder_join (builder, CUG_STREAM (left), &error));
  enqueue_append (builder, log, 3);
  graph = end_capture (builder);

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 4);
  assert_dependencies (get_node (graph, 2), CUG_AFTER (get_node (graph, 0)));
  g_assert_false (cug_stream_is_capturing (CUG_STREAM (left)));
  assert_fails (cug_buffer_fill (log, 0, 4, CUG_STREAM (right), &error), CAPTURE, "*");
  g_assert_cmpint (run_and_take (graph, log), ==, 73);
}

static void
wait_for (CugStream *stream, CugStream *other, gboolean through_event)
{
  g_autoptr (CugEvent) event = through_event ? checked (cug_stream_record (other, &error)) : NULL;

  assert_ok (through_event ? cug_stream_wait_event (stream, event, &error)
                           : cug_stream_wait_stream (stream, other, &error));
}

static void
test_plain_stream_joins (gconstpointer through_event)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugStream) side = test_new_stream ();
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, log, 1);
  wait_for (side, CUG_STREAM (builder), through_event != NULL);
  g_assert_true (cug_stream_is_capturing (side));
  enqueue_append (side, log, 2);
  wait_for (CUG_STREAM (builder), side, through_event != NULL);
  enqueue_append (builder, log, 3);
  graph = end_capture (builder);

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, through_event != NULL ? 5 : 3);
  enqueue_append (side, log, 9);
  assert_ok (cug_stream_synchronize (side, &error));
  g_assert_cmpint (run_and_take (graph, log), ==, 9123);
}

static void
test_two_captures (void)
{
  g_autoptr (CugGraphBuilder) one = test_begin_capture (), two = test_begin_capture ();
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) first = NULL, second = NULL;

  enqueue_append (one, log, 1);
  enqueue_append (two, log, 2);
  assert_fails (cug_graph_builder_join (one, CUG_STREAM (two), &error), CAPTURE, "*");
  assert_fails (cug_stream_wait_stream (CUG_STREAM (two), CUG_STREAM (one), &error), CAPTURE, "*");
  first = end_capture (one);
  second = end_capture (two);
  g_assert_cmpint (run_and_take (first, log), ==, 1);
  g_assert_cmpint (run_and_take (second, log), ==, 2);
}

static void
test_outside_event (void)
{
  g_autoptr (CugStream) producer = test_new_stream ();
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugEvent) ready = NULL;
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (producer, log, 1);
  ready = checked (cug_stream_record (producer, &error));
  assert_ok (cug_stream_wait_event (CUG_STREAM (builder), ready, &error));
  enqueue_append (builder, log, 2);
  graph = end_capture (builder);

  g_assert_true (CUG_IS_EVENT_WAIT_NODE (get_node (graph, 0)));
  g_assert_true (cug_event_wait_node_get_event (get_node (graph, 0)) == ready);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
}

static void
test_memory_of_other_stream (void)
{
  g_autoptr (CugMemoryResource) memory = cug_device_get_memory_resource (test_get_device ());
  g_autoptr (CugStream) other = test_new_stream ();
  g_autoptr (CugBuffer) input =
      checked (cug_memory_resource_allocate (memory, 1 << 20, other, &error));
  g_autoptr (CugBuffer) output = test_allocate (1 << 20), workspace = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  assert_ok (cug_buffer_fill (input, 0x5A, 1, other, &error));
  workspace =
      checked (cug_memory_resource_allocate (memory, 1 << 20, CUG_STREAM (builder), &error));
  assert_ok (cug_buffer_copy_to (input, workspace, CUG_STREAM (builder), &error));
  assert_ok (cug_buffer_copy_to (workspace, output, CUG_STREAM (builder), &error));
  g_clear_object (&workspace);
  graph = end_capture (builder);

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 2);
  assert_ok (cug_stream_synchronize (other, &error));
  test_run (graph);
  test_assert_bytes (output, 0, 1 << 20, 0x5A);
}

static void
test_write_takes_a_copy (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) graph = NULL;
  static int value;

  value = 42;
  assert_ok (cug_buffer_write_data (number, &value, sizeof value, CUG_STREAM (builder), &error));
  value = 13;
  graph = end_capture (builder);
  g_assert_cmpint (read_number (number), ==, 0);
  g_assert_cmpint (run_and_take (graph, number), ==, 42);
  g_assert_cmpint (run_and_take (graph, number), ==, 42);
}

static void
test_embed (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) child = new_append_graph (log, 2), graph = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CugChildGraphNode *node;

  enqueue_append (builder, log, 1);
  node = checked (cug_graph_builder_embed (builder, child, &error));
  g_assert_true (cug_graph_builder_get_last_node (builder) == CUG_NODE (node));
  assert_ok (cug_kernel_node_set_argument (get_node (child, 0), 1, CUG_ARG (3), &error));
  assert_ok (cug_graph_builder_embed (builder, child, &error));
  g_clear_object (&child);
  enqueue_append (builder, log, 4);
  graph = end_capture (builder);
  g_assert_cmpint (run_and_take (graph, log), ==, 1234);
}

static void
test_launch_on_builder (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) inner = new_append_graph (log, 9), graph = NULL;
  g_autoptr (CugGraphExec) exec = instantiate (inner, IN_PLACE);
  CugKernelNode *node = get_exec_node (exec, get_node (inner, 0));
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();

  enqueue_append (builder, log, 1);
  assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (2), &error));
  assert_ok (cug_graph_exec_launch (exec, CUG_STREAM (builder), &error));
  g_assert_true (CUG_IS_CHILD_GRAPH_NODE (cug_graph_builder_get_last_node (builder)));
  assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (8), &error));
  g_clear_object (&exec);
  enqueue_append (builder, log, 3);
  graph = end_capture (builder);
  g_assert_cmpint (run_and_take (graph, log), ==, 123);
}

static void
test_callbacks (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;
  Calls direct = { 0 }, posted = { 0 };

  assert_ok (cug_stream_add_callback (CUG_STREAM (builder), CUG_CALLBACK_MODE_INLINE, note_call,
                                      &direct, NULL, &error));
  assert_ok (cug_stream_add_callback (CUG_STREAM (builder), CUG_CALLBACK_MODE_MAIN_CONTEXT,
                                      note_call, &posted, NULL, &error));
  graph = end_capture (builder);
  g_assert_cmpint (cug_host_node_get_mode (get_node (graph, 0)), ==, CUG_CALLBACK_MODE_INLINE);
  g_assert_cmpint (cug_host_node_get_mode (get_node (graph, 1)), ==,
                   CUG_CALLBACK_MODE_MAIN_CONTEXT);

  test_run (graph);
  test_run (graph);
  g_assert_cmpint (direct.n_calls, ==, 2);
  g_assert_true (direct.caller != g_thread_self ());
  g_assert_cmpint (posted.n_calls, ==, 0);
  while (g_main_context_iteration (NULL, FALSE))
    ;
  g_assert_cmpint (posted.n_calls, ==, 2);
  g_assert_true (posted.caller == g_thread_self ());
}

static void
test_launch_async (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GAsyncResult) result = NULL;

  assert_ok (cug_graph_exec_upload (exec, stream, &error));
  g_assert_cmpuint (cug_graph_exec_get_launch_count (exec), ==, 0);
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  cug_graph_exec_launch_async (exec, stream, NULL, store_result, &result);
  g_assert_cmpuint (cug_graph_exec_get_launch_count (exec), ==, 2);
  await_result (&result);

  assert_ok (cug_graph_exec_launch_finish (exec, result, &error));
  g_assert_cmpint (read_number (log), ==, 11);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/capture/empty", test_empty);
  g_test_add_data_func ("/capture/replays/relaxed", GINT_TO_POINTER (CUG_CAPTURE_MODE_RELAXED),
                        test_records_and_replays);
  g_test_add_data_func ("/capture/replays/thread-local",
                        GINT_TO_POINTER (CUG_CAPTURE_MODE_THREAD_LOCAL), test_records_and_replays);
  g_test_add_data_func ("/capture/replays/global", GINT_TO_POINTER (CUG_CAPTURE_MODE_GLOBAL),
                        test_records_and_replays);
  g_test_add_func ("/capture/calls-out-of-turn-are-refused", test_out_of_turn);
  g_test_add_func ("/capture/for-stream", test_for_stream);
  g_test_add_func ("/capture/fork-and-join", test_fork_and_join);
  g_test_add_data_func ("/capture/plain-stream-joins/by-wait-stream", NULL,
                        test_plain_stream_joins);
  g_test_add_data_func ("/capture/plain-stream-joins/by-event", GINT_TO_POINTER (TRUE),
                        test_plain_stream_joins);
  g_test_add_func ("/capture/two-captures-cannot-be-joined", test_two_captures);
  g_test_add_func ("/capture/outside-event-becomes-a-node", test_outside_event);
  g_test_add_func ("/capture/memory-of-other-stream", test_memory_of_other_stream);
  g_test_add_func ("/capture/write-takes-a-copy", test_write_takes_a_copy);
  g_test_add_func ("/capture/embed", test_embed);
  g_test_add_func ("/capture/launch-on-builder", test_launch_on_builder);
  g_test_add_func ("/capture/callbacks", test_callbacks);
  g_test_add_func ("/capture/launch-async", test_launch_async);

  return g_test_run ();
}
