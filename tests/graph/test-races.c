/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Two threads at one node, or at one graph. */

#include "foreign.h"

typedef struct
{
  CugMemsetNode *node;
  CugMemoryResource *tracker;
  guint n_changes;
  int is_done;
} Changer;

/* The node alone owns each buffer and each name. */
static gpointer
change_node (gpointer data)
{
  Changer *self = data;

  for (guint i = 0; i < self->n_changes; i++)
    {
      g_autoptr (CugBuffer) buffer = allocate_from (self->tracker, 4);

      assert_ok (cug_memset_node_set_destination (self->node, buffer, &error));
      cug_node_set_name (CUG_NODE (self->node), i % 2 == 0 ? "fill, even" : "fill, odd");
    }

  test_collect ();
  g_atomic_int_set (&self->is_done, TRUE);
  return NULL;
}

static CugMemsetNode *
add_fill (Subject *subject, CugMemoryResource *tracker)
{
  g_autoptr (CugBuffer) buffer = test_allocate (4), own = allocate_from (tracker, 4);
  gpointer node = checked (cug_graph_add_memset (subject->graph, ROOT, buffer, 7, 4, &error));

  node = named (subject_edit (subject, node), "fill, first");
  assert_ok (cug_memset_node_set_destination (node, own, &error));
  return node;
}

static void
test_getters_result_outlives_a_setter (Subject *subject, gconstpointer way)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  Changer changer = { .node = add_fill (subject, tracker), .tracker = tracker, .n_changes = 2 };
  gpointer buffer = cug_memset_node_get_destination (changer.node);
  const char *name = cug_node_get_name (CUG_NODE (changer.node));

  g_object_add_weak_pointer (buffer, &buffer);
  g_thread_join (g_thread_new ("changer", change_node, &changer));
  g_assert_nonnull (buffer);
  g_assert_cmpuint (cug_buffer_get_size (buffer), ==, 4);
  g_assert_cmpstr (name, ==, "fill, first");

  /* What was lent goes once this thread has moved on. */
  g_assert_cmpuint (count_live (tracker), ==, 1);
  g_assert_null (buffer);
}

static void
test_getters_run_beside_setters (Subject *subject, gconstpointer way)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  Changer changer = { .node = add_fill (subject, tracker), .tracker = tracker, .n_changes = 500 };
  GThread *thread = g_thread_new ("changer", change_node, &changer);

  while (!g_atomic_int_get (&changer.is_done))
    {
      CugBuffer *buffer = cug_memset_node_get_destination (changer.node);
      const char *name = cug_node_get_name (CUG_NODE (changer.node));

      g_thread_yield ();
      assert_matches (name, "fill, *");
      g_assert_cmpuint (cug_buffer_get_size (buffer), ==, 4);
    }

  g_thread_join (thread);
  subject_run (subject);
  g_assert_cmpint (read_number (cug_memset_node_get_destination (changer.node)), ==, 7);
}

/* Adds 100 to @sum, by way of memory that the graph allocates. */
static CugGraph *
new_allocating_graph (CugBuffer *sum)
{
  CugGraph *graph = new_graph ();
  CugAllocNode *alloc = checked (cug_graph_add_alloc (graph, ROOT, 4, &error));
  CugBuffer *scratch = cug_alloc_node_get_buffer (alloc);
  gpointer last = checked (cug_graph_add_memset (graph, CUG_AFTER (alloc), scratch, 0, 4, &error));

  for (guint i = 0; i < 100; i++)
    last = add_add (graph, CUG_AFTER (last), scratch, 1);
  last = add_last (graph, "add_from", CUG_ARGS (sum, scratch));
  assert_ok (cug_graph_add_free (graph, CUG_AFTER (last), scratch, &error));
  return graph;
}

static gpointer
try_instantiating (gpointer graph)
{
  g_autoptr (GError) error = NULL;
  CugGraphExec *exec = cug_graph_instantiate (graph, IN_PLACE, &error);

  if (exec == NULL)
    assert_matches (error->message, "*second executable*");
  return exec;
}

static void
test_one_of_two_threads_instantiates_allocation_nodes (void)
{
  g_autoptr (CugBuffer) sum = new_number (0);

  for (guint round = 0; round < 10; round++)
    {
      g_autoptr (CugGraph) graph = new_allocating_graph (sum);
      GThread *thread = g_thread_new ("rival", try_instantiating, graph);
      g_autoptr (CugGraphExec) ours = try_instantiating (graph), theirs = g_thread_join (thread);

      g_assert_true ((ours == NULL) != (theirs == NULL));
      g_assert_cmpint (launch_and_take (ours != NULL ? ours : theirs, sum), ==, 100);
    }
}

static CugDriver *table, real;
static CugGraph *contested;

static CUresult
let_a_rival_in (CUgraphNode *node,
                CUgraph graph,
                const CUgraphNode *after,
                const CUgraphEdgeData *edge_data,
                size_t n_after,
                CUgraphNodeParams *parameters)
{
  table->GraphAddNode = real.GraphAddNode;
  g_assert_null (
      g_thread_join (g_thread_new ("rival", try_instantiating, g_steal_pointer (&contested))));
  return real.GraphAddNode (node, graph, after, edge_data, n_after, parameters);
}

static void
test_rival_in_the_middle_of_instantiating_is_refused (void)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) graph = new_allocating_graph (sum);
  g_autoptr (CugGraphExec) exec = NULL;

  table = (CugDriver *) test_get_device ()->context->driver;
  real = *table;
  contested = graph;
  table->GraphAddNode = let_a_rival_in;
  exec = instantiate (graph, IN_PLACE);
  g_assert_null (contested);
  g_assert_cmpint (launch_and_take (exec, sum), ==, 100);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/races/one-of-two-threads-instantiates-allocation-nodes",
                   test_one_of_two_threads_instantiates_allocation_nodes);
  g_test_add_func ("/races/rival-in-the-middle-of-instantiating-is-refused",
                   test_rival_in_the_middle_of_instantiating_is_refused);
  add_test_for_each_way ("/races/getters-result-outlives-a-setter",
                         test_getters_result_outlives_a_setter);
  add_test_for_each_way ("/races/getters-run-beside-setters", test_getters_run_beside_setters);

  return g_test_run ();
}
