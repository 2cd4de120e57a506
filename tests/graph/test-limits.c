/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#define MAX_EDGES (4 * CUG_MAX_NODES)
#define WIDTH 512

/* Two layers of nodes, with an edge from each of the first to each of the second. */
static CugGraph *
new_dense_graph (void)
{
  CugGraph *graph = new_graph ();
  CugNode *first[WIDTH];

  for (guint i = 0; i < WIDTH; i++)
    first[i] = CUG_NODE (checked (cug_graph_add_empty (graph, ROOT, &error)));
  for (guint i = 0; i < WIDTH; i++)
    assert_ok (cug_graph_add_empty (graph, first, WIDTH, &error));

  return graph;
}

static void
assert_too_many_edges (GError **error)
{
  g_assert_error (*error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT);
  g_assert_nonnull (strstr ((*error)->message, " edges"));
  g_clear_error (error);
}

static void
test_edges_of_each_copy_count (void)
{
  g_autoptr (CugGraph) dense = new_dense_graph ();
  g_autoptr (CugGraph) graph = new_graph ();
  CugNode *first = CUG_NODE (checked (cug_graph_add_empty (graph, ROOT, &error)));
  GError *refusal = NULL;
  CugNode *child = NULL;

  for (guint i = 0; i < MAX_EDGES / (WIDTH * WIDTH); i++)
    child = CUG_NODE (checked (cug_graph_add_child_graph (graph, ROOT, dense, &error)));

  g_assert_null (cug_graph_add_child_graph (graph, ROOT, dense, &refusal));
  assert_too_many_edges (&refusal);
  g_assert_null (cug_graph_add_empty (graph, &first, 1, &refusal));
  assert_too_many_edges (&refusal);
  g_assert_false (cug_graph_add_edge (graph, first, child, &refusal));
  assert_too_many_edges (&refusal);

  assert_ok (cug_graph_remove_node (graph, child, &error));
  assert_ok (cug_graph_add_child_graph (graph, ROOT, dense, &error));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/limits/edges-of-each-copy-count", test_edges_of_each_copy_count);
  return g_test_run ();
}
