/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* CUG_MAX_NODES counts each embedded copy, and is met with an error. */

#include "fixture.h"
#include "graph/cug-graph-private.h"

#define assert_too_large(call)                                                                     \
  assert_fails (call, INVALID_ARGUMENT,                                                            \
                "*would have * nodes*the limit is " G_STRINGIFY (CUG_MAX_NODES) "*")

static CugGraph *
new_empty_nodes (guint count)
{
  CugGraph *graph = new_graph ();

  for (guint i = 0; i < count; i++)
    assert_ok (cug_graph_add_empty (graph, ROOT, &error));
  return graph;
}

/* A million real nodes are too much for a sanitizer, so these are only counted. */
static CugGraph *
new_graph_with_room_for (int count)
{
  CugGraph *graph = new_graph ();
  CugTopology *topology = checked (cug_graph_get_definition (graph, &error));

  g_atomic_int_add (&topology->family->n_vertices, CUG_MAX_NODES - count);
  return graph;
}

static void
assert_room_is (CugGraph *graph, guint count)
{
  for (guint i = 0; i < count; i++)
    assert_ok (cug_graph_add_empty (graph, ROOT, &error));
  assert_too_large (cug_graph_add_empty (graph, ROOT, &error));
}

static void
test_nesting_that_doubles_ends_in_an_error (void)
{
  g_autoptr (CugGraph) graph = new_empty_nodes (CUG_MAX_NODES >> 10);

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  g_test_skip ("Half a million nodes take too much memory under a sanitizer");
#else
  for (guint i = 0; i < 9; i++)
    assert_ok (cug_graph_add_child_graph (graph, ROOT, graph, &error));
  assert_too_large (cug_graph_add_child_graph (graph, ROOT, graph, &error));
#endif
}

static void
test_each_body_of_a_switch_counts (void)
{
  g_autoptr (CugGraph) body = new_empty_nodes (CUG_MAX_NODES >> 10), graph = new_graph ();
  g_autoptr (CugCondition) condition = cug_condition_new (0);
  CugGraph *bodies[1 << 10];

  require_feature (BRANCHES);
  for (gsize i = 0; i < G_N_ELEMENTS (bodies); i++)
    bodies[i] = body;
  assert_too_large (
      cug_graph_add_switch (graph, ROOT, condition, bodies, G_N_ELEMENTS (bodies), &error));
  assert_ok (cug_graph_add_switch (graph, ROOT, condition, bodies, 2, &error));
}

static void
test_child_counts_with_all_its_nodes (void)
{
  g_autoptr (CugGraph) graph = new_graph_with_room_for (25), inner = new_empty_nodes (10),
                       child = new_graph ();

  assert_ok (cug_graph_add_child_graph (child, ROOT, inner, &error));
  assert_ok (cug_graph_add_child_graph (graph, ROOT, child, &error));
  assert_ok (cug_graph_add_child_graph (graph, ROOT, child, &error));
  assert_too_large (cug_graph_add_child_graph (graph, ROOT, child, &error));
  assert_room_is (graph, 1);
}

static void
test_set_graph_counts_the_difference (void)
{
  g_autoptr (CugGraph) graph = new_graph_with_room_for (11), small = new_empty_nodes (4),
                       largest = new_empty_nodes (10), too_large = new_empty_nodes (11);
  CugChildGraphNode *node = checked (cug_graph_add_child_graph (graph, ROOT, small, &error));

  assert_too_large (cug_child_graph_node_set_graph (node, too_large, &error));
  assert_ok (cug_child_graph_node_set_graph (node, largest, &error));
  assert_room_is (graph, 0);
  assert_ok (cug_child_graph_node_set_graph (node, small, &error));
  assert_room_is (graph, 6);
}

static void
test_edit_of_a_body_counts_for_the_whole (void)
{
  g_autoptr (CugGraph) graph = new_graph_with_room_for (10), child = new_empty_nodes (4);
  g_autoptr (CugGraph) body = cug_child_graph_node_get_graph (
      checked (cug_graph_add_child_graph (graph, ROOT, child, &error)));

  assert_room_is (body, 5);
  assert_room_is (graph, 0);
  assert_ok (cug_graph_remove_node (body, get_node (body, 0), &error));
  assert_room_is (graph, 1);
}

static void
test_removed_child_gives_its_room_back (void)
{
  g_autoptr (CugGraph) graph = new_graph_with_room_for (10), child = new_empty_nodes (9);
  gpointer node = checked (cug_graph_add_child_graph (graph, ROOT, child, &error));

  assert_room_is (graph, 0);
  assert_ok (cug_graph_remove_node (graph, node, &error));
  assert_room_is (graph, 10);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/node-limit/nesting-that-doubles-ends-in-an-error",
                   test_nesting_that_doubles_ends_in_an_error);
  g_test_add_func ("/node-limit/each-body-of-a-switch-counts", test_each_body_of_a_switch_counts);
  g_test_add_func ("/node-limit/child-counts-with-all-its-nodes",
                   test_child_counts_with_all_its_nodes);
  g_test_add_func ("/node-limit/set-graph-counts-the-difference",
                   test_set_graph_counts_the_difference);
  g_test_add_func ("/node-limit/edit-of-a-body-counts-for-the-whole",
                   test_edit_of_a_body_counts_for_the_whole);
  g_test_add_func ("/node-limit/removed-child-gives-its-room-back",
                   test_removed_child_gives_its_room_back);

  return g_test_run ();
}
