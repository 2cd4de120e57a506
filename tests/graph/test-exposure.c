/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"
#include "promises/dot-order.h"

/* The order that PARALLEL keeps for kernels that may reach memory through integers. */

#define PARALLEL CUG_INSTANTIATE_FLAGS_PARALLEL
#define MORE_THAN_THE_LOG_HOLDS 3000

static const char source[] =
    "__global__ void produce (int *out) { *out = 7; }\n"
    "__global__ void by_table (const unsigned long long *table, int *out)\n"
    "{ *out = *(const int *) table[0]; }\n"
    "__global__ void by_pointer (const int *in, int *out) { *out = *in; }\n"
    "__global__ void count (long long *total) { *total += 1; }\n"
    "__global__ void untyped (void *data) {}\n";

static gpointer
add_kernel (
    CugGraph *graph, gpointer after, const char *name, const GValue *arguments, gsize n_arguments)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, name);
  CugNode *before = after;

  return checked (cug_graph_add_kernel (graph, &before, before != NULL, kernel, ONE_THREAD,
                                        arguments, n_arguments, &error));
}

static gboolean
has_path (CugGraphExec *exec, guint from, guint to)
{
  g_autoptr (DotOrder) order = dot_order_new_for_executable (exec);

  return dot_order_has_path (order, from, to);
}

static CugBuffer *
new_handed_out (void)
{
  CugBuffer *buffer = new_number (0);

  g_assert_cmpuint (cug_buffer_get_address (buffer), !=, 0);
  return buffer;
}

static void
set_argument (CugGraphExec *exec, gpointer node, guint index, CugBuffer *buffer)
{
  assert_ok (
      cug_kernel_node_set_argument (get_exec_node (exec, node), index, CUG_ARG (buffer), &error));
}

/* A chain in which node 0 writes .value, node 1 reads through .table, and node 2 writes .other, whose
 * address has been handed out. */
typedef struct
{
  CugBuffer *value;
  CugBuffer *table;
  CugBuffer *out;
  CugBuffer *other;
  CugGraph *graph;
  CugGraphExec *exec;
} Chain;

static Chain
make_chain (void)
{
  Chain self = {
    .value = new_number (0),
    .table = test_allocate (sizeof (guint64)),
    .out = new_number (0),
    .other = new_handed_out (),
    .graph = new_graph (),
  };
  gpointer last = add_kernel (self.graph, NULL, "produce", CUG_ARGS (self.value));

  last = add_kernel (self.graph, last, "by_table", CUG_ARGS (self.table, self.out));
  add_kernel (self.graph, last, "produce", CUG_ARGS (self.other));
  self.exec = instantiate (self.graph, PARALLEL);
  g_assert_false (has_path (self.exec, 0, 1));
  return self;
}

static void
clear_chain (Chain *self)
{
  g_object_unref (self->exec);
  g_object_unref (self->graph);
  g_object_unref (self->value);
  g_object_unref (self->table);
  g_object_unref (self->out);
  g_object_unref (self->other);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Chain, clear_chain)

static void
fill_table (Chain *self)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  guint64 address = cug_buffer_get_address (self->value);

  assert_ok (cug_buffer_write_data (self->table, &address, sizeof address, stream, &error));
}

static void
assert_update_orders_table (Chain *self)
{
  assert_ok (cug_graph_exec_update (self->exec, self->graph, &error));
  g_assert_true (has_path (self->exec, 0, 1));
  g_assert_cmpint (launch_and_take (self->exec, self->out), ==, 7);
}

static void
test_update_after_refused_setter (void)
{
  g_auto (Chain) chain = make_chain ();
  gpointer producer = get_exec_node (chain.exec, get_node (chain.graph, 0));
  g_autoptr (GError) error = NULL;

  fill_table (&chain);
  g_assert_false (cug_kernel_node_set_argument (producer, 0, CUG_ARG (chain.out), &error));
  g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_UPDATE_REFUSED);
  assert_update_orders_table (&chain);
}

static void
test_update_after_many_handouts (void)
{
  g_auto (Chain) chain = make_chain ();

  fill_table (&chain);
  for (guint i = 0; i < MORE_THAN_THE_LOG_HOLDS; i++)
    g_object_unref (new_handed_out ());
  assert_update_orders_table (&chain);
}

static void
test_replaced_output_needs_no_rebuild (void)
{
  g_auto (Chain) chain = make_chain ();
  g_autoptr (CugBuffer) last = g_object_ref (chain.value);

  for (guint i = 0; i < 3; i++)
    {
      g_autoptr (CugBuffer) next = new_number (0);

      g_assert_cmpuint (cug_buffer_get_address (last), !=, 0);
      set_argument (chain.exec, get_node (chain.graph, 0), 0, next);
      g_set_object (&last, next);
    }

  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (chain.exec), ==, 0);

  /* The definition still has the first buffer. */
  assert_ok (cug_graph_exec_update (chain.exec, chain.graph, &error));
  g_assert_true (has_path (chain.exec, 0, 1));
}

/* Nodes 0 and 1 each take a pointer to 64-bit integers of their own. Returns the last node. */
static gpointer
add_counters (CugGraph *graph)
{
  g_autoptr (CugBuffer) first = test_allocate (sizeof (gint64));
  g_autoptr (CugBuffer) second = test_allocate (sizeof (gint64));

  return add_kernel (graph, add_kernel (graph, NULL, "count", CUG_ARGS (first)), "count",
                     CUG_ARGS (second));
}

static void
test_tables_ignore_unrelated_memory (void)
{
  g_autoptr (CugBuffer) unrelated = new_handed_out ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  add_counters (graph);
  exec = instantiate (graph, PARALLEL);
  g_assert_false (has_path (exec, 0, 1));
}

static void
check_tables_become_ordered (CugGraph *graph, CugBuffer *marked, CugBuffer *handed_out)
{
  g_autoptr (CugGraphExec) updated = instantiate (graph, PARALLEL);
  g_autoptr (CugGraphExec) fresh = NULL;

  g_assert_false (has_path (updated, 0, 1));
  if (marked != NULL)
    assert_ok (cug_graph_keep_alive (graph, G_OBJECT (marked), &error));
  if (handed_out != NULL)
    g_assert_cmpuint (cug_buffer_get_address (handed_out), !=, 0);

  assert_ok (cug_graph_exec_update (updated, graph, &error));
  g_assert_true (has_path (updated, 0, 1));
  fresh = instantiate (graph, PARALLEL);
  g_assert_true (has_path (fresh, 0, 1));
}

static void
test_tables_reach_marked_memory (void)
{
  g_autoptr (CugBuffer) marked = new_handed_out ();
  g_autoptr (CugGraph) graph = new_graph ();

  add_counters (graph);
  check_tables_become_ordered (graph, marked, NULL);
}

static void
test_tables_reach_operand (gconstpointer kernel)
{
  g_autoptr (CugBuffer) operand = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();

  add_kernel (graph, add_counters (graph), kernel, CUG_ARGS (operand));
  check_tables_become_ordered (graph, NULL, operand);
}

static void
test_tables_reach_marks_of_child (void)
{
  g_autoptr (CugBuffer) marked = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraph) child = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  add_counters (graph);
  assert_ok (cug_graph_keep_alive (child, G_OBJECT (marked), &error));
  assert_ok (cug_graph_add_child_graph (graph, ROOT, child, &error));
  exec = instantiate (graph, PARALLEL);
  g_assert_true (has_path (exec, 0, 1));
}

/* Node 0 writes a buffer, node 1 reads another one, and node 2 reads a third. */
static void
test_changed_reader_conflicts_only_with_writers (void)
{
  g_autoptr (CugBuffer) written = new_number (0);
  g_autoptr (CugBuffer) shared = new_number (5);
  g_autoptr (CugBuffer) own = new_number (0);
  g_autoptr (CugBuffer) other_out = new_number (0);
  g_autoptr (CugBuffer) out = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;
  gpointer last = add_kernel (graph, NULL, "produce", CUG_ARGS (written));

  last = add_kernel (graph, last, "by_pointer", CUG_ARGS (shared, other_out));
  last = add_kernel (graph, last, "by_pointer", CUG_ARGS (own, out));
  exec = instantiate (graph, PARALLEL | ALLOW_REBUILD);

  set_argument (exec, last, 0, shared);
  g_assert_cmpint (launch_and_take (exec, out), ==, 5);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);

  set_argument (exec, last, 0, written);
  g_assert_true (has_path (exec, 0, 2));
  g_assert_false (has_path (exec, 1, 2));

  set_argument (exec, last, 1, shared);
  g_assert_true (has_path (exec, 1, 2));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/exposure/update-after-refused-setter", test_update_after_refused_setter);
  g_test_add_func ("/exposure/update-after-many-handouts", test_update_after_many_handouts);
  g_test_add_func ("/exposure/replaced-output-needs-no-rebuild",
                   test_replaced_output_needs_no_rebuild);
  g_test_add_func ("/exposure/tables/ignore-unrelated-memory", test_tables_ignore_unrelated_memory);
  g_test_add_func ("/exposure/tables/reach-marked-memory", test_tables_reach_marked_memory);
  g_test_add_func ("/exposure/tables/reach-marks-of-child", test_tables_reach_marks_of_child);
  g_test_add_data_func ("/exposure/tables/reach-operand", "produce", test_tables_reach_operand);
  g_test_add_data_func ("/exposure/tables/reach-operand-of-barrier", "untyped",
                        test_tables_reach_operand);
  g_test_add_func ("/exposure/changed-reader-conflicts-only-with-writers",
                   test_changed_reader_conflicts_only_with_writers);
  return g_test_run ();
}
