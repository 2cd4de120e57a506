/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A ledger's entries: labels, declared access, the framework's streams, bad input and closing. */

#include "core/cug-device-private.h"
#include "framework.h"
#include "promises/dot-order.h"

#define assert_label(graph, index, text)                                                           \
  g_assert_cmpstr (cug_node_get_label (get_node (graph, index)), ==, text)
#define try_block(ledger, address, size, born, died)                                               \
  (cug_ledger_add_block (ledger, address, size, born, died, ARRAY, &error) >= 0)

static void
test_operators_label_their_nodes (void)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 10, ARRAY);

  framework_begin (fw);
  framework_add_to (fw, x, 1);
  assert_ok (cug_graph_builder_push_label (fw->builder, "layer", &error));
  framework_add_to (fw, x, 1);
  framework_launch (fw, "step", WORDS (x->address, x->address, 1));
  framework_report (fw, NULL, PLAIN, NO_WORDS, WORDS (x->address));
  assert_ok (cug_graph_builder_pop_label (fw->builder, &error));
  framework_launch (fw, "step", WORDS (x->address, x->address, 1));
  framework_mark (fw);
  framework_report (fw, "view", PLAIN, WORDS (x->address), NO_WORDS);
  g_assert_cmpint (fw->now, ==, 4);
  framework_relocate (fw, NULL);

  assert_label (fw->graph, 0, "add_to");
  assert_label (fw->graph, 1, "layer/add_to");
  assert_label (fw->graph, 2, "layer");
  assert_label (fw->graph, 3, NULL);
  assert_ledger_explains (fw, "*1 of 4 nodes stay undeclared*");
}

static void
test_readers_pass_each_other_and_writers_wait (void)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 10, ARRAY), *y, *z;

  framework_begin (fw);
  y = framework_step (fw, x, 1, ARRAY);
  z = framework_step (fw, x, 2, ARRAY);
  framework_add_to (fw, x, 100);
  framework_add_to (fw, y, 1000);
  framework_relocate (fw, NULL);

  g_assert_false (framework_keeps_order (fw, 0, 1));
  g_assert_true (framework_keeps_order (fw, 0, 2));
  g_assert_true (framework_keeps_order (fw, 1, 2));
  g_assert_true (framework_keeps_order (fw, 0, 3));
  g_assert_false (framework_keeps_order (fw, 2, 3));
  test_run (fw->graph);
  g_assert_cmpint (framework_read (fw, x->address), ==, 110);
  g_assert_cmpint (framework_read (fw, y->address), ==, 1011);
  g_assert_cmpint (framework_read (fw, z->address), ==, 12);
}

static void
test_memory_that_was_not_entered_keeps_order (void)
{
  g_autoptr (Framework) fw = framework_new (), other = framework_new ();
  Array *x = framework_new_number (fw, 10, ARRAY), *y;
  guint64 state = other->segment + 64;

  framework_begin (fw);
  framework_launch (fw, "step", WORDS (x->address, state, 1));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), NO_WORDS);
  y = framework_allocate (fw, BLOCK_SIZE, ARRAY);
  framework_launch (fw, "step", WORDS (state, y->address, 1));
  framework_report (fw, NULL, EXHAUSTIVE, NO_WORDS, NO_WORDS);
  framework_step (fw, x, 1, ARRAY);
  framework_relocate (fw, NULL);

  g_assert_true (framework_keeps_order (fw, 0, 1));
  g_assert_false (framework_keeps_order (fw, 1, 2));
  test_run (fw->graph);
  g_assert_cmpint (framework_read (fw, y->address), ==, 12);
}

static void
test_pinned_array_keeps_order (void)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (sizeof (int));
  Array *x = framework_new_number (fw, 10, ARRAY), *y;
  Array host = { .address = cug_buffer_get_address (pinned) };

  framework_begin (fw);
  framework_launch (fw, "step", WORDS (x->address, host.address, 1));
  framework_report (fw, NULL, EXHAUSTIVE, WORDS (x->address), WORDS (host.address));
  y = framework_step (fw, &host, 1, ARRAY);
  framework_relocate (fw, NULL);

  g_assert_true (framework_keeps_order (fw, 0, 1));
  test_run (fw->graph);
  g_assert_cmpint (framework_read (fw, y->address), ==, 12);
}

static void
test_graph_keeps_our_buffer_that_an_operator_uses (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) ours = allocate_from (tracker, sizeof (int));
  g_autoptr (Framework) fw = framework_new ();
  Array *y;

  write_number (ours, 10);
  framework_begin (fw);
  y = framework_step (fw, &(Array){ .address = cug_buffer_get_address (ours) }, 1, ARRAY);
  framework_relocate (fw, NULL);
  cug_ledger_close (fw->ledger);
  g_clear_object (&ours);

  g_assert_cmpuint (count_live (tracker), ==, 1);
  test_run (fw->graph);
  g_assert_cmpint (framework_read (fw, y->address), ==, 11);
  cug_graph_close (fw->graph);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

static void
test_our_port_reaches_an_operator (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) first = new_number (10), second = new_block (20);
  g_autoptr (CugBuffer) number = slice_of (second, 0, sizeof (int));
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugGraphExec) exec = NULL;
  Array *y;

  framework_begin (fw);
  y = framework_step (fw, &(Array){ .address = cug_buffer_get_address (first) }, 1, ARRAY);
  framework_relocate (fw, NULL);
  add_input (fw->graph, "x", first);
  exec = instantiate (fw->graph, flags);
  set_port (exec, "x", number);
  test_launch (exec);
  g_assert_cmpint (framework_read (fw, y->address), ==, 21);
}

static void
test_own_stream_is_in_one_order_with_the_builder (void)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) log = new_number (0);
  guint64 address = cug_buffer_get_address (log);

  framework_begin_on_own_stream (fw);
  foreign_append (fw->handle, address, 1);
  assert_ok (cug_graph_builder_push_label (fw->builder, "inner", &error));
  enqueue_append (fw->builder, log, 2);
  foreign_append (fw->handle, address, 3);
  enqueue_append (fw->stream, log, 4);
  assert_ok (cug_graph_builder_pop_label (fw->builder, &error));
  foreign_append (get_handle (fw->builder), address, 5);
  framework_mark (fw);
  foreign_append (fw->handle, address, 6);
  g_assert_cmpint (read_number (log), ==, 0);
  fw->graph = end_capture (fw->builder);

  for (guint i = 1; i < 6; i++)
    assert_dependencies (get_node (fw->graph, i), CUG_AFTER (get_node (fw->graph, i - 1)));
  assert_label (fw->graph, 2, "inner");
  assert_label (fw->graph, 3, "inner");
  assert_label (fw->graph, 5, NULL);
  g_assert_cmpint (run_and_take (fw->graph, log), ==, 123456);

  foreign_append (fw->handle, address, 7);
  g_assert_cmpint (framework_read (fw, address), ==, 7);
}

/* No call of ours comes between the launches, so the driver sees two independent streams. */
static void
test_foreign_work_on_both_streams_keeps_its_order (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (DotOrder) order = NULL;
  guint64 address = cug_buffer_get_address (log);
  CUstream builders;

  framework_begin_on_own_stream (fw);
  builders = get_handle (fw->builder);
  foreign_append (fw->handle, address, 1);
  foreign_append (builders, address, 2);
  foreign_append (builders, address, 3);
  foreign_append (fw->handle, address, 4);
  foreign_append (builders, address, 5);
  enqueue_append (fw->builder, log, 6);
  fw->graph = end_capture (fw->builder);

  order = dot_order_new_for_graph (fw->graph);
  for (guint i = 0; i < 6; i++)
    for (guint j = 0; j < i; j++)
      g_assert_true (dot_order_has_path (order, i, j) || dot_order_has_path (order, j, i));

  exec = instantiate (fw->graph, flags);
  g_assert_cmpint (launch_and_take (exec, log), ==, 123456);
}

static void
test_our_kernel_runs_between_operators (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) buffer = NULL;
  Array *x = framework_new_number (fw, 0, PORT), *middle, *y;

  framework_begin_on_own_stream (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  buffer =
      checked (cug_buffer_new_from_address (test_get_device (), middle->address, 4, NULL, &error));
  enqueue_append (fw->builder, buffer, 7);
  y = framework_step (fw, middle, 1, PORT);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_fate (fw, middle, HELD);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 218);
}

static void
test_our_kernel_follows_the_ports (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) buffer = NULL;
  Array *x = framework_new_number (fw, 0, PORT), *y;

  framework_begin_on_own_stream (fw);
  y = framework_step (fw, x, 1, PORT);
  buffer = checked (cug_buffer_new_from_address (test_get_device (), y->address, 4, NULL, &error));
  enqueue_append (fw->builder, buffer, 7);
  framework_relocate (fw, NULL);

  assert_fate (fw, y, PORT);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 217);
}

static void
test_operators_on_a_side_stream_are_seen (CugInstantiateFlags flags)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugStream) stream = test_new_stream ();
  Array *x = framework_new_number (fw, 0, PORT), *aside, *y;
  CUstream side = get_handle (stream), own = fw->handle;

  framework_begin_on_own_stream (fw);
  foreign_wait (side, own);
  fw->handle = side;
  aside = framework_step (fw, x, 1, ARRAY);
  g_assert_cmpint (fw->now, ==, 1);
  fw->handle = own;
  y = framework_step (fw, x, 2, PORT);
  foreign_wait (own, side);
  framework_launch (fw, "mix", WORDS (aside->address, y->address, y->address, 1, 0));
  framework_report (fw, "mix", EXHAUSTIVE, WORDS (aside->address), WORDS (y->address));
  aside->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_label (fw->graph, 0, "step");
  assert_dependencies (get_node (fw->graph, 1), ROOT);
  assert_fate (fw, aside, TEMPORARY);
  g_assert_cmpint (framework_run (fw, flags, x, y, 20), ==, 3 * 21 + 5 * 22 + 1);
}

static CugDriver real_driver;
static guint n_listings;

static CUresult
count_listing (CUgraph graph, CUgraphNode *nodes, size_t *count)
{
  n_listings++;
  return real_driver.GraphGetNodes (graph, nodes, count);
}

/* Returns how often the report has asked the driver for the graph's nodes. */
static guint
add_self_contained_operator (Framework *fw, const Array *sum)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver;

  framework_mark (fw);
  framework_launch (fw, "step", WORDS (sum->address, sum->address, 1));

  real_driver = *table;
  n_listings = 0;
  table->GraphGetNodes = count_listing;
  framework_report (fw, "add", EXHAUSTIVE | CUG_OPERATOR_FLAGS_SELF_CONTAINED, NO_WORDS,
                    WORDS (sum->address));
  table->GraphGetNodes = real_driver.GraphGetNodes;
  return n_listings;
}

static void
test_self_contained_operator_is_found_on_either_stream (void)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugStream) stream = test_new_stream ();
  Array *x = framework_new_number (fw, 0, ARRAY);
  CUstream side = get_handle (stream), own = fw->handle;

  framework_begin_on_own_stream (fw);
  g_assert_cmpuint (add_self_contained_operator (fw, x), ==, 0);
  g_assert_cmpint (fw->now, ==, 1);

  foreign_wait (side, own);
  fw->handle = side;
  g_assert_cmpuint (add_self_contained_operator (fw, x), >, 0);
  g_assert_cmpint (fw->now, ==, 2);

  foreign_wait (own, side);
  framework_relocate (fw, NULL);
  assert_label (fw->graph, 0, "add");
  assert_label (fw->graph, 1, "add");
}

static void
test_declare_lets_the_capture_go_on (void)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (DotOrder) order = NULL;
  Array *x = framework_new_number (fw, 10, ARRAY), *middle, *y;

  framework_begin_on_own_stream (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  framework_step (fw, x, 2, ARRAY);
  y = framework_step (fw, middle, 3, ARRAY);
  middle->is_free = TRUE;
  framework_mark (fw);
  framework_enter_blocks (fw);
  assert_ok (cug_ledger_declare (fw->ledger, &error));
  assert_fate (fw, middle, IN_PLACE);

  /* The stream can be given to the next ledger. */
  g_object_unref (fw->ledger);
  enqueue_append (fw->builder, log, 5);
  fw->ledger = checked (cug_ledger_new (fw->builder, fw->stream, &error));
  framework_add_to (fw, y, 100);
  assert_ok (cug_ledger_declare (fw->ledger, &error));
  fw->graph = end_capture (fw->builder);

  order = dot_order_new_for_graph (fw->graph);
  g_assert_true (dot_order_has_path (order, 3, 4));
  g_assert_false (framework_keeps_order (fw, 0, 1));
  g_assert_true (framework_keeps_order (fw, 2, 4));
  g_assert_cmpint (run_and_take (fw->graph, log), ==, 5);
  g_assert_cmpint (framework_read (fw, middle->address), ==, 11);
  g_assert_cmpint (framework_read (fw, y->address), ==, 114);
}

static void
test_bad_blocks_are_refused (void)
{
  g_autoptr (Framework) fw = framework_new ();
  guint64 address = fw->segment;

  framework_begin (fw);
  assert_fails (try_block (fw->ledger, address, 0, -1, -1), INVALID_ARGUMENT, "*0 bytes*");
  assert_fails (try_block (fw->ledger, G_MAXUINT64 - 1, 4, -1, -1), INVALID_ARGUMENT, "*4 bytes*");
  assert_fails (try_block (fw->ledger, address, 4, 3, 2), INVALID_ARGUMENT, "*born at node 3*");
  assert_fails (try_block (fw->ledger, address, 4, -2, -1), INVALID_ARGUMENT, "*born at node -2*");
  g_assert_cmpint (result_of (cug_ledger_add_block (fw->ledger, address, 4, -1, -1, PORT, &error)),
                   ==, 0);

  g_assert_null (cug_ledger_get_port_memory (fw->ledger, 0));
  assert_ledger_explains (fw, "");
  framework_relocate (fw, NULL);
  g_assert_nonnull (cug_ledger_get_port_memory (fw->ledger, 0));
  g_assert_null (cug_ledger_get_port_memory (fw->ledger, 1));
  g_assert_cmpint (cug_ledger_get_fate (fw->ledger, -1), ==, CUG_BLOCK_FATE_UNUSED);
}

static void
test_block_outside_of_memory_changes_nothing (void)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x = framework_new_number (fw, 10, ARRAY), *middle, *y;

  framework_begin (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  y = framework_step (fw, middle, 1, ARRAY);
  middle->is_free = TRUE;
  framework_mark (fw);
  fw->graph = end_capture (fw->builder);
  framework_enter_blocks (fw);
  result_of (cug_ledger_add_block (fw->ledger, 8, 8, -1, -1, PORT, &error));

  assert_fails (cug_ledger_relocate (fw->ledger, NULL, &error), INVALID_ARGUMENT,
                "*not one range of allocated memory*");
  assert_fate (fw, middle, IN_PLACE);
  test_run (fw->graph);
  g_assert_cmpint (framework_read (fw, middle->address), ==, 11);
  g_assert_cmpint (framework_read (fw, y->address), ==, 12);
}

static void
test_calls_out_of_order_are_refused (void)
{
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugGraphBuilder) idle = checked (cug_graph_builder_new (test_get_device (), &error));
  g_autoptr (CugGraphBuilder) other = test_begin_capture ();
  Array *x = framework_new_number (fw, 0, PORT), *y;

  assert_fails (cug_ledger_new (idle, NULL, &error), CAPTURE, "*");
  framework_begin_on_own_stream (fw);
  assert_fails (cug_ledger_new (fw->builder, fw->stream, &error), CAPTURE, "Another ledger*");
  assert_fails (cug_ledger_new (other, fw->stream, &error), CAPTURE, "*different captures*");
  y = framework_step (fw, x, 1, PORT);
  framework_enter_blocks (fw);
  assert_fails (cug_ledger_declare (fw->ledger, &error), INVALID_ARGUMENT, "*call relocate()");
  assert_fails (cug_ledger_relocate (fw->ledger, NULL, &error), CAPTURE, "*call end() first");

  fw->graph = end_capture (fw->builder);
  assert_fails (cug_ledger_mark (fw->ledger, &error) >= 0, CAPTURE, "*");
  assert_ok (cug_ledger_relocate (fw->ledger, NULL, &error));
  assert_fails (cug_ledger_relocate (fw->ledger, NULL, &error), CLOSED, "*is settled*");
  assert_fails (try_block (fw->ledger, fw->segment, 4, -1, -1), CLOSED, "*is settled*");
  g_assert_cmpint (framework_run (fw, IN_PLACE, x, y, 20), ==, 21);
}

static void
test_changed_graph_is_refused (void)
{
  g_autoptr (Framework) edited = framework_new (), aborted = framework_new ();
  Array *x = framework_new_number (edited, 10, ARRAY);

  framework_begin (edited);
  framework_add_to (edited, x, 1);
  edited->graph = end_capture (edited->builder);
  assert_ok (cug_graph_remove_node (edited->graph, get_node (edited->graph, 0), &error));
  assert_fails (cug_ledger_relocate (edited->ledger, NULL, &error), INVALID_ARGUMENT,
                "*has changed*");

  framework_begin_on_own_stream (aborted);
  framework_add_to (aborted, x, 1);
  cug_graph_builder_abort (aborted->builder);
  assert_fails (cug_ledger_mark (aborted->ledger, &error) >= 0, CAPTURE, "*");
  assert_fails (cug_ledger_declare (aborted->ledger, &error), CLOSED, "*has failed*");
  cug_ledger_close (aborted->ledger);
}

static void
test_close_lets_go_of_the_stream_and_the_graph (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) log = allocate_from (tracker, sizeof (int));
  g_autoptr (Framework) fw = framework_new ();
  g_autoptr (CugLedger) next = NULL;

  framework_begin_on_own_stream (fw);
  foreign_append (fw->handle, cug_buffer_get_address (log), 1);
  cug_ledger_close (fw->ledger);
  cug_ledger_close (fw->ledger);
  assert_fails (cug_ledger_mark (fw->ledger, &error) >= 0, CLOSED, "*was closed*");
  assert_fails (cug_ledger_declare (fw->ledger, &error), CLOSED, "*was closed*");
  assert_ledger_explains (fw, "");

  next = checked (cug_ledger_new (fw->builder, fw->stream, &error));
  g_assert_cmpint (result_of (cug_ledger_mark (next, &error)), ==, 1);
  g_object_unref (end_capture (fw->builder));
  g_clear_object (&fw->builder);
  g_clear_object (&log);
  g_assert_cmpuint (count_live (tracker), ==, 1);
  cug_ledger_close (next);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/ledger/operators-label-their-nodes", test_operators_label_their_nodes);
  g_test_add_func ("/ledger/readers-pass-each-other-and-writers-wait",
                   test_readers_pass_each_other_and_writers_wait);
  g_test_add_func ("/ledger/memory-that-was-not-entered-keeps-order",
                   test_memory_that_was_not_entered_keeps_order);
  g_test_add_func ("/ledger/pinned-array-keeps-order", test_pinned_array_keeps_order);
  g_test_add_func ("/ledger/graph-keeps-our-buffer-that-an-operator-uses",
                   test_graph_keeps_our_buffer_that_an_operator_uses);
  add_test_for_each_flag ("/ledger/our-port-reaches-an-operator",
                          test_our_port_reaches_an_operator);
  g_test_add_func ("/ledger/own-stream-is-in-one-order-with-the-builder",
                   test_own_stream_is_in_one_order_with_the_builder);
  add_test_for_each_flag ("/ledger/foreign-work-on-both-streams-keeps-its-order",
                          test_foreign_work_on_both_streams_keeps_its_order);
  add_test_for_each_flag ("/ledger/our-kernel-runs-between-operators",
                          test_our_kernel_runs_between_operators);
  add_test_for_each_flag ("/ledger/our-kernel-follows-the-ports",
                          test_our_kernel_follows_the_ports);
  add_test_for_each_flag ("/ledger/operators-on-a-side-stream-are-seen",
                          test_operators_on_a_side_stream_are_seen);
  g_test_add_func ("/ledger/self-contained-operator-is-found-on-either-stream",
                   test_self_contained_operator_is_found_on_either_stream);
  g_test_add_func ("/ledger/declare-lets-the-capture-go-on", test_declare_lets_the_capture_go_on);
  g_test_add_func ("/ledger/bad-blocks-are-refused", test_bad_blocks_are_refused);
  g_test_add_func ("/ledger/block-outside-of-memory-changes-nothing",
                   test_block_outside_of_memory_changes_nothing);
  g_test_add_func ("/ledger/calls-out-of-order-are-refused", test_calls_out_of_order_are_refused);
  g_test_add_func ("/ledger/changed-graph-is-refused", test_changed_graph_is_refused);
  g_test_add_func ("/ledger/close-lets-go-of-the-stream-and-the-graph",
                   test_close_lets_go_of_the_stream_and_the_graph);

  return g_test_run ();
}
