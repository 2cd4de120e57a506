/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

/* The data of a test that runs with both kinds of condition. */
#define BY_BUFFER NULL
#define BY_HANDLE GINT_TO_POINTER (TRUE)

static CugCondition *
new_condition (gconstpointer kind, CugBuffer *value)
{
  return kind == BY_BUFFER ? checked (cug_condition_new_from_buffer (value, &error))
                           : cug_condition_new (0);
}

/* A condition from a buffer reads the value by itself. */
static void
enqueue_decision (CugGraphBuilder *builder, CugCondition *condition, CugBuffer *value)
{
  g_autoptr (CugKernel) decide = get_kernel ("decide");

  if (cug_condition_get_buffer (condition) == NULL)
    assert_ok (cug_kernel_launch (decide, CUG_STREAM (builder), ONE_THREAD,
                                  CUG_ARGS (condition, value), &error));
}

/* for (left = count; left != 0; left--) body */
static CugGraph *
new_loop (gconstpointer kind, int count, CugGraph *work)
{
  g_autoptr (CugBuffer) left = new_number (0);
  g_autoptr (CugCondition) more = new_condition (kind, left);
  g_autoptr (CugGraphBuilder) inner = test_begin_capture (), outer = test_begin_capture ();
  g_autoptr (CugGraph) body = NULL;

  assert_ok (cug_graph_builder_embed (inner, work, &error));
  enqueue_add (inner, left, -1);
  enqueue_decision (inner, more, left);
  body = end_capture (inner);

  assert_ok (cug_buffer_fill (left, count, 4, CUG_STREAM (outer), &error));
  enqueue_decision (outer, more, left);
  assert_ok (cug_graph_builder_add_while (outer, more, body, &error));
  return end_capture (outer);
}

static void
test_if (gconstpointer kind)
{
  g_autoptr (CugBuffer) log = new_number (0), value = new_number (0);
  g_autoptr (CugCondition) condition = new_condition (kind, value);
  g_autoptr (CugGraph) body = new_append_graph (log, 2), graph = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphExec) exec = NULL;
  CugConditionalNode *node;

  require_feature (CONDITIONALS);
  enqueue_append (builder, log, 1);
  enqueue_decision (builder, condition, value);
  node =
      CUG_CONDITIONAL_NODE (checked (cug_graph_builder_add_if (builder, condition, body, &error)));
  enqueue_append (builder, log, 3);
  graph = end_capture (builder);

  g_assert_true (CUG_IS_IF_NODE (node));
  g_assert_true (cug_conditional_node_get_condition (node) == condition);
  g_assert_cmpuint (cug_conditional_node_get_body_count (node), ==, 1);
  assert_fails (cug_conditional_node_get_body (node, 1, &error), INVALID_ARGUMENT, "*1*");
  exec = instantiate (graph, IN_PLACE);
  g_assert_cmpint (launch_and_take (exec, log), ==, 13);
  write_number (value, 256);
  g_assert_cmpint (launch_and_take (exec, log), ==, 123);
  write_number (value, 0);
  g_assert_cmpint (launch_and_take (exec, log), ==, 13);
}

static void
test_if_else_and_switch (gconstpointer kind)
{
  static const int expected[] = { 21, 12, 13, 1 };
  g_autoptr (CugBuffer) log = new_number (0), value = new_number (0);
  g_autoptr (CugCondition) first = new_condition (kind, value),
                           second = new_condition (kind, value);
  g_autoptr (CugGraph) one = new_append_graph (log, 1), two = new_append_graph (log, 2),
                       three = new_append_graph (log, 3);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CugGraph *cases[] = { one, two, three };
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  require_feature (BRANCHES);
  enqueue_decision (builder, first, value);
  assert_ok (cug_graph_builder_add_if_else (builder, first, one, two, &error));
  enqueue_decision (builder, second, value);
  assert_fails (cug_graph_builder_add_switch (builder, second, cases, 0, &error), INVALID_ARGUMENT,
                "*");
  assert_ok (cug_graph_builder_add_switch (builder, second, cases, 3, &error));
  graph = end_capture (builder);

  exec = instantiate (graph, IN_PLACE);
  for (int i = 0; i < 4; i++)
    {
      write_number (value, i);
      g_assert_cmpint (launch_and_take (exec, log), ==, expected[i]);
    }
}

static void
test_while (gconstpointer kind)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) work = new_graph (), never = NULL, often = NULL;

  require_feature (CONDITIONALS);
  add_add (work, ROOT, sum, 1);
  never = new_loop (kind, 0, work);
  often = new_loop (kind, 1000, work);
  g_assert_cmpint (run_and_take (never, sum), ==, 0);
  g_assert_cmpint (run_and_take (often, sum), ==, 1000);
}

static void
test_nested_and_copied (gconstpointer kind)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) work = new_graph (), inner = NULL, middle = NULL, outer = NULL, clone = NULL,
                       parent = new_graph ();
  g_autoptr (GPtrArray) execs = g_ptr_array_new_with_free_func (g_object_unref);
  CugChildGraphNode *first;

  require_feature (CONDITIONALS);
  add_add (work, ROOT, sum, 1);
  inner = new_loop (kind, 2, work);
  middle = new_loop (kind == BY_BUFFER ? BY_HANDLE : BY_BUFFER, 3, inner);
  outer = new_loop (kind, 5, middle);
  clone = checked (cug_graph_clone (outer, &error));
  for (guint i = 0; i < 4; i++)
    g_ptr_array_add (execs, instantiate (i % 2 ? outer : clone, IN_PLACE));
  for (guint i = 0; i < 8; i++)
    g_assert_cmpint (launch_and_take (execs->pdata[i % 4], sum), ==, 30);

  first = checked (cug_graph_add_child_graph (parent, ROOT, outer, &error));
  assert_ok (cug_graph_add_child_graph (parent, CUG_AFTER (first), outer, &error));
  g_assert_cmpint (run_and_take (parent, sum), ==, 60);
}

static void
test_default_is_reset (void)
{
  g_autoptr (CugBuffer) log = new_number (0), left = new_number (0);
  g_autoptr (CugCondition) more = cug_condition_new (1);
  g_autoptr (CugKernel) count_down = get_kernel ("count_down");
  g_autoptr (CugGraph) body = new_append_graph (log, 1), inner = new_graph (), outer = NULL;
  CugMemsetNode *start = checked (cug_graph_add_memset (inner, ROOT, left, 2, 4, &error));
  g_autoptr (CugGraphExec) exec = NULL;
  CugWhileNode *loop;

  require_feature (CONDITIONALS);
  g_assert_cmpuint (cug_condition_get_default_value (more), ==, 1);
  assert_ok (
      cug_graph_add_kernel (body, ROOT, count_down, ONE_THREAD, CUG_ARGS (more, left), &error));
  loop = checked (cug_graph_add_while (inner, CUG_AFTER (start), more, body, &error));
  add_append (inner, CUG_AFTER (loop), log, 2);
  outer = new_loop (BY_BUFFER, 3, inner);
  exec = instantiate (outer, IN_PLACE);
  g_assert_cmpint (launch_and_take (exec, log), ==, 112112112);
  g_assert_cmpint (launch_and_take (exec, log), ==, 112112112);
}

static void
test_empty_bodies (void)
{
  g_autoptr (CugBuffer) log = new_number (0), value = new_number (0);
  g_autoptr (CugCondition) condition = new_condition (BY_BUFFER, value);
  g_autoptr (CugGraph) empty = new_graph (), body = new_append_graph (log, 1), graph = new_graph ();
  CugIfNode *branch;
  CugSwitchNode *choice;

  require_feature (BRANCHES);
  branch = checked (cug_graph_add_if_else (graph, ROOT, condition, empty, body, &error));
  choice = checked (cug_graph_add_switch (graph, CUG_AFTER (branch), condition, &empty, 1, &error));
  add_append (graph, CUG_AFTER (choice), log, 2);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
  write_number (value, 1);
  g_assert_cmpint (run_and_take (graph, log), ==, 2);
}

static void
test_body_updates (Subject *subject, gconstpointer unused)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugCondition) always = cug_condition_new (1);
  g_autoptr (CugGraph) first = new_append_graph (log, 1), second = new_append_graph (log, 3),
                       live = NULL;
  CugConditionalNode *node;

  require_feature (CONDITIONALS);
  node = subject_edit (subject,
                       checked (cug_graph_add_if (subject->graph, ROOT, always, first, &error)));
  subject_run (subject);
  live = checked (cug_conditional_node_get_body (node, 0, &error));
  assert_ok (cug_kernel_node_set_argument (get_node (live, 0), 1, CUG_ARG (2), &error));
  subject_run (subject);
  assert_ok (cug_conditional_node_set_body (node, 0, second, &error));
  assert_fails (cug_conditional_node_set_body (node, 5, first, &error), INVALID_ARGUMENT, "*5*");
  subject_run (subject);
  g_assert_cmpint (run_and_take (first, log), ==, 1231);
}

static void
test_update_from_new_capture (gconstpointer kind)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) one = new_append_graph (log, 1), three = new_append_graph (log, 3),
                       first = NULL, second = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (CONDITIONALS);
  first = new_loop (kind, 2, one);
  second = new_loop (kind, 3, three);
  exec = instantiate (first, IN_PLACE);
  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, get_node (one, 0)), 1, CUG_ARG (2),
                                           &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 22);
  assert_ok (cug_graph_exec_update (exec, second, &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 333);
}

static void
test_forbidden_nodes (void)
{
  g_autoptr (CugGraph) graph = new_graph (), empty = new_graph (), live = NULL;
  g_autoptr (CugGraph) calls = new_graph (), records = new_graph (), waits = new_graph (),
                       hides = new_graph (), allocates = new_graph ();
  CugGraph *bodies[] = { calls, records, waits, hides };
  g_autoptr (CugCondition) always = cug_condition_new (1);
  g_autoptr (CugEvent) event = new_event ();
  CugConditionalNode *node;

  require_feature (CONDITIONALS);
  named (checked (cug_graph_add_host (calls, ROOT, CUG_CALLBACK_MODE_INLINE, note_call, NULL, NULL,
                                      &error)),
         "culprit");
  named (checked (cug_graph_add_event_record (records, ROOT, event, &error)), "culprit");
  named (checked (cug_graph_add_event_wait (waits, ROOT, event, &error)), "culprit");
  named (checked (cug_graph_add_alloc (allocates, ROOT, 64, &error)), "culprit");
  assert_ok (cug_graph_add_child_graph (hides, ROOT, calls, &error));

  node = CUG_CONDITIONAL_NODE (checked (cug_graph_add_if (graph, ROOT, always, empty, &error)));
  for (guint i = 0; i < G_N_ELEMENTS (bodies); i++)
    {
      g_autoptr (CugCondition) never = cug_condition_new (0);

      assert_fails (cug_graph_add_while (graph, ROOT, never, bodies[i], &error), INVALID_ARGUMENT,
                    "*culprit*");
      assert_fails (cug_conditional_node_set_body (node, 0, bodies[i], &error), INVALID_ARGUMENT,
                    "*culprit*");
    }

  assert_fails (cug_conditional_node_set_body (node, 0, allocates, &error), NOT_SUPPORTED,
                "*culprit*");
  live = checked (cug_conditional_node_get_body (node, 0, &error));
  assert_fails (cug_graph_add_alloc (live, ROOT, 64, &error), INVALID_ARGUMENT, "*alloc*");
  assert_fails (cug_graph_add_event_record (live, ROOT, event, &error), INVALID_ARGUMENT, "*");
  assert_fails (cug_graph_add_child_graph (live, ROOT, calls, &error), INVALID_ARGUMENT,
                "*culprit*");
  g_assert_cmpuint (cug_graph_get_node_count (live), ==, 0);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 1);
  test_run (graph);
}

static void
test_bad_conditions (void)
{
  g_autoptr (CugBuffer) value = new_number (1), small = test_allocate (3), wide = test_allocate (8),
                        odd = slice_of (wide, 1, 4);
  g_autoptr (CugCondition) orphan = cug_condition_new (0),
                           from_buffer = new_condition (BY_BUFFER, value);
  g_autoptr (CugKernel) decide = get_kernel ("decide");
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraph) graph = new_graph ();

  require_feature (CONDITIONALS);
  assert_fails (cug_condition_new_from_buffer (small, &error), INVALID_ARGUMENT, "*3*");
  assert_fails (cug_condition_new_from_buffer (odd, &error), INVALID_ARGUMENT, "*");
  assert_fails (cug_kernel_launch (decide, stream, ONE_THREAD, CUG_ARGS (orphan, value), &error),
                INVALID_ARGUMENT, "*");
  assert_fails (
      cug_graph_add_kernel (graph, ROOT, decide, ONE_THREAD, CUG_ARGS (from_buffer, value), &error),
      INVALID_ARGUMENT, "*");

  named (checked (cug_graph_add_kernel (graph, ROOT, decide, ONE_THREAD, CUG_ARGS (orphan, value),
                                        &error)),
         "setter");
  assert_fails (cug_graph_instantiate (graph, IN_PLACE, &error), INVALID_ARGUMENT, "*setter*");
}

static void
test_dot (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) work = new_append_graph (log, 1), loop = NULL;
  g_autofree char *dot = NULL;

  require_feature (CONDITIONALS);
  loop = new_loop (BY_BUFFER, 1, work);
  assert_prints (get_node (loop, 1), "*while*");
  dot = checked (cug_graph_to_dot (loop, &error));
  assert_matches (dot, "*subgraph*cluster*subgraph*cluster*append*");
}

static void
add_test_for_each_kind (const char *name, GTestDataFunc test)
{
  g_autofree char *by_buffer = g_strconcat ("/control-flow/by-buffer/", name, NULL);
  g_autofree char *by_handle = g_strconcat ("/control-flow/by-handle/", name, NULL);

  g_test_add_data_func (by_buffer, BY_BUFFER, test);
  g_test_add_data_func (by_handle, BY_HANDLE, test);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_way ("/control-flow/body-updates", test_body_updates);
  add_test_for_each_kind ("if", test_if);
  add_test_for_each_kind ("if-else-and-switch", test_if_else_and_switch);
  add_test_for_each_kind ("while", test_while);
  add_test_for_each_kind ("nested-and-copied", test_nested_and_copied);
  add_test_for_each_kind ("update-from-new-capture", test_update_from_new_capture);
  g_test_add_func ("/control-flow/default-is-reset-on-entry", test_default_is_reset);
  g_test_add_func ("/control-flow/empty-bodies", test_empty_bodies);
  g_test_add_func ("/control-flow/forbidden-nodes", test_forbidden_nodes);
  g_test_add_func ("/control-flow/bad-conditions", test_bad_conditions);
  g_test_add_func ("/control-flow/dot", test_dot);

  return g_test_run ();
}
