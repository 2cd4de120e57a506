/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Edges that run against the order in which their nodes were made. */

#include "fixture.h"

#define N_NODES 24

static CugNode *
add_empty (CugGraph *graph, CugNode *const *after, gsize n_after)
{
  return CUG_NODE (checked (cug_graph_add_empty (graph, after, n_after, &error)));
}

static void
test_spliced_nodes_run_in_place_and_close_no_cycle (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  CugNode *by_digit[10];

  for (int digit = 1; digit < 10; digit += 2)
    by_digit[digit] = add_last (graph, "append", CUG_ARGS (log, digit));
  for (int digit = 2; digit < 10; digit += 2)
    {
      by_digit[digit] = add_append (graph, CUG_AFTER (by_digit[digit - 1]), log, digit);
      assert_ok (cug_graph_add_edge (graph, by_digit[digit], by_digit[digit + 1], &error));
    }

  for (int later = 2; later < 10; later++)
    for (int earlier = 1; earlier < later; earlier++)
      assert_fails (cug_graph_add_edge (graph, by_digit[later], by_digit[earlier], &error),
                    INVALID_ARGUMENT, "*cycle*");
  g_assert_cmpint (run_and_take (graph, log), ==, 123456789);
}

static void
test_one_link_is_spliced_again_and_again (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  CugNode *previous = add_empty (graph, ROOT), *last = add_empty (graph, CUG_AFTER (previous));

  for (guint i = 0; i < 300; i++)
    {
      CugNode *node = add_empty (graph, CUG_AFTER (previous));

      assert_ok (cug_graph_add_edge (graph, node, last, &error));
      assert_fails (cug_graph_add_edge (graph, last, node, &error), INVALID_ARGUMENT, "*cycle*");
      assert_fails (cug_graph_add_edge (graph, node, previous, &error), INVALID_ARGUMENT,
                    "*cycle*");
      previous = node;
    }
}

/* Bit j of successors[i] is the edge from i to j. */
static gboolean
leads_to (const guint32 *successors, guint from, guint to)
{
  guint32 reached = 1U << from;

  for (guint round = 0; round < N_NODES; round++)
    for (guint i = 0; i < N_NODES; i++)
      if (reached & 1U << i)
        reached |= successors[i];

  return (reached & 1U << to) != 0;
}

static void
edit_at_random (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  guint32 successors[N_NODES] = { 0 };
  CugNode *nodes[N_NODES] = { add_empty (graph, ROOT) };
  int count = 1;

  for (guint step = 0; step < 300; step++)
    {
      guint from = g_test_rand_int_range (0, count), to = g_test_rand_int_range (0, count);

      if (count < N_NODES && (from == to || step % 8 == 0))
        {
          successors[from] |= 1U << count;
          nodes[count++] = add_empty (graph, CUG_AFTER (nodes[from]));
        }
      else if (successors[from] & 1U << to)
        {
          assert_ok (cug_graph_remove_edge (graph, nodes[from], nodes[to], &error));
          successors[from] &= ~(1U << to);
        }
      else if (leads_to (successors, to, from))
        assert_fails (cug_graph_add_edge (graph, nodes[from], nodes[to], &error), INVALID_ARGUMENT,
                      "*cycle*");
      else
        {
          assert_ok (cug_graph_add_edge (graph, nodes[from], nodes[to], &error));
          successors[from] |= 1U << to;
        }
    }
}

static void
test_random_edge_is_refused_only_for_a_cycle (void)
{
  for (guint i = 0; i < 50; i++)
    edit_at_random ();
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/splicing/spliced-nodes-run-in-place-and-close-no-cycle",
                   test_spliced_nodes_run_in_place_and_close_no_cycle);
  g_test_add_func ("/splicing/one-link-is-spliced-again-and-again",
                   test_one_link_is_spliced_again_and_again);
  g_test_add_func ("/splicing/random-edge-is-refused-only-for-a-cycle",
                   test_random_edge_is_refused_only_for_a_cycle);

  return g_test_run ();
}
