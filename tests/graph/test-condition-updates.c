/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* After an update, conditions work as they do in a fresh executable. */

#include "fixture.h"

static CugGraph *
new_switch (CugBuffer *log, guint default_value)
{
  g_autoptr (CugGraph) one = new_append_graph (log, 1), two = new_append_graph (log, 2),
                       three = new_append_graph (log, 3);
  g_autoptr (CugCondition) condition = cug_condition_new (default_value);
  CugGraph *graph = new_graph (), *bodies[] = { one, two, three };

  assert_ok (cug_graph_add_switch (graph, ROOT, condition, bodies, G_N_ELEMENTS (bodies), &error));
  return graph;
}

static void
test_new_default_is_taken_in_place (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) first = NULL, second = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (BRANCHES);
  first = new_switch (log, 0);
  second = new_switch (log, 2);
  exec = instantiate (first, IN_PLACE);
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);

  assert_ok (cug_graph_exec_update (exec, second, &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 3);
  g_assert_cmpint (launch_and_take (exec, log), ==, 3);
  assert_ok (cug_graph_exec_update (exec, first, &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
}

static CugGraph *
new_guarded_append (CugCondition *condition, CugBuffer *log, int digit)
{
  g_autoptr (CugGraph) body = new_append_graph (log, digit);
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_if (graph, ROOT, condition, body, &error));
  return graph;
}

static void
test_kernel_follows_its_condition_to_another_node (void)
{
  g_autoptr (CugCondition) raised = cug_condition_new (0), other = cug_condition_new (0);
  g_autoptr (CugBuffer) log = new_number (0), yes = new_number (1);
  g_autoptr (CugGraph) graph = new_graph (), left = NULL, right = NULL, new_left = NULL,
                       new_right = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CugChildGraphNode *first, *second;
  CugKernelNode *decide;

  require_feature (CONDITIONALS);
  left = new_guarded_append (raised, log, 1);
  right = new_guarded_append (other, log, 2);
  decide = add_last (graph, "decide", CUG_ARGS (raised, yes));
  first = checked (cug_graph_add_child_graph (graph, CUG_AFTER (decide), left, &error));
  second = checked (cug_graph_add_child_graph (graph, CUG_AFTER (first), right, &error));
  exec = instantiate (graph, ALLOW_REBUILD);
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);

  new_left = new_guarded_append (other, log, 1);
  new_right = new_guarded_append (raised, log, 2);
  assert_ok (cug_child_graph_node_set_graph (first, new_left, &error));
  assert_ok (cug_child_graph_node_set_graph (second, new_right, &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 2);
  g_assert_cmpint (run_and_take (graph, log), ==, 2);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/condition-updates/new-default-is-taken-in-place",
                   test_new_default_is_taken_in_place);
  g_test_add_func ("/condition-updates/kernel-follows-its-condition-to-another-node",
                   test_kernel_follows_its_condition_to_another_node);

  return g_test_run ();
}
