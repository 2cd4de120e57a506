/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "foreign.h"

/* A captured 64-byte copy of 0x5A, whose builder is gone. */
typedef struct
{
  CugBuffer *source;
  CugBuffer *destination;
  CugGraph *graph;
  CugMemcpyNode *node;
} Copy;

static void
set_up_copy (Copy *self, gconstpointer is_foreign)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();

  self->source = test_allocate_filled (64, 0x5A);
  self->destination = test_allocate_filled (64, 0);
  if (is_foreign != NULL)
    foreign (MemcpyAsync (cug_buffer_get_address (self->destination),
                          cug_buffer_get_address (self->source), 64, get_handle (builder)));
  else
    assert_ok (cug_buffer_copy_to (self->source, self->destination, CUG_STREAM (builder), &error));

  self->graph = end_capture (builder);
  self->node = named (get_node (self->graph, 0), "the-copy");
  g_assert_true (CUG_IS_MEMCPY_NODE (self->node));
  g_assert_finalize_object (g_steal_pointer (&builder));
}

static void
tear_down_copy (Copy *self, gconstpointer unused)
{
  test_collect ();
  g_assert_finalize_object (self->graph);
  g_object_unref (self->source);
  g_object_unref (self->destination);
}

static void
assert_copies (CugGraphExec *exec, CugBuffer *destination, guint size, guint8 byte)
{
  fill_now (destination, 0);
  test_launch (exec);
  test_assert_bytes (destination, 0, size, byte);
  if (size < 64)
    test_assert_bytes (destination, size, 64 - size, 0);
}

static void
test_shrink_and_grow (Copy *copy, gconstpointer unused)
{
  g_autoptr (CugGraphExec) exec = instantiate (copy->graph, IN_PLACE), later = NULL;

  g_assert_cmpuint (cug_memcpy_node_get_size (copy->node), ==, 64);
  assert_prints (copy->node, "*64*device*unified addressing*device*unified addressing*");
  assert_ok (cug_memcpy_node_update (copy->node, NULL, NULL, 32, &error));
  assert_prints (copy->node, "*32*device*unified addressing*device*unified addressing*");
  later = instantiate (copy->graph, IN_PLACE);
  assert_copies (later, copy->destination, 32, 0x5A);
  assert_copies (exec, copy->destination, 64, 0x5A);

  assert_ok (cug_graph_exec_update (exec, copy->graph, &error));
  assert_copies (exec, copy->destination, 32, 0x5A);
  assert_ok (cug_memcpy_node_update (get_exec_node (exec, copy->node), NULL, NULL, 64, &error));
  assert_copies (exec, copy->destination, 64, 0x5A);
  g_assert_cmpuint (cug_memcpy_node_get_size (copy->node), ==, 32);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
}

static void
test_other_device_memory (Copy *copy, gconstpointer unused)
{
  g_autoptr (CugBuffer) source = test_allocate_filled (64, 0x11), destination = test_allocate (64);
  g_autoptr (CugGraphExec) whole = instantiate (copy->graph, IN_PLACE),
                           single = instantiate (copy->graph, IN_PLACE);
  CugMemcpyNode *node = get_exec_node (single, copy->node);

  g_assert_true (CUG_IS_MEMCPY_NODE (node) && node != copy->node);
  assert_ok (cug_memcpy_node_update (node, NULL, source, -1, &error));
  assert_copies (single, copy->destination, 64, 0x11);
  assert_ok (cug_memcpy_node_update (node, destination, NULL, -1, &error));
  assert_copies (single, destination, 64, 0x11);
  assert_copies (whole, copy->destination, 64, 0x5A);

  assert_ok (cug_memcpy_node_update (copy->node, destination, source, -1, &error));
  assert_ok (cug_graph_exec_update (whole, copy->graph, &error));
  assert_copies (whole, destination, 64, 0x11);
  g_assert_true (get_exec_node (single, copy->node) == node);
}

static void
assert_needs_rebuild (Copy *copy, CugBuffer *source, const char *message)
{
  g_autoptr (CugGraphExec) strict = instantiate (copy->graph, IN_PLACE), fresh = NULL;
  g_autoptr (CugGraphExec) whole = instantiate (copy->graph, ALLOW_REBUILD),
                           single = instantiate (copy->graph, ALLOW_REBUILD);

  fill_now (source, 0x22);
  assert_ok (cug_memcpy_node_update (copy->node, NULL, source, -1, &error));
  fresh = instantiate (copy->graph, IN_PLACE);
  assert_copies (fresh, copy->destination, 64, 0x22);

  assert_fails (cug_graph_exec_update (strict, copy->graph, &error), UPDATE_REFUSED, message);
  assert_fails (
      cug_memcpy_node_update (get_exec_node (strict, copy->node), NULL, source, 8, &error),
      UPDATE_REFUSED, message);
  g_assert_cmpuint (cug_memcpy_node_get_size (get_exec_node (strict, copy->node)), ==, 64);
  assert_copies (strict, copy->destination, 64, 0x5A);

  assert_ok (cug_graph_exec_update (whole, copy->graph, &error));
  assert_copies (whole, copy->destination, 64, 0x22);
  assert_ok (cug_memcpy_node_update (get_exec_node (single, copy->node), NULL, source, -1, &error));
  assert_copies (single, copy->destination, 64, 0x22);
  assert_ok (cug_memcpy_node_update (get_exec_node (single, copy->node), NULL, NULL, 8, &error));
  assert_copies (single, copy->destination, 8, 0x22);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (single), ==, 1);
  g_assert_cmpuint (cug_graph_exec_get_launch_count (single), ==, 2);
  g_assert_cmpint (cug_graph_exec_get_flags (single), ==, ALLOW_REBUILD);
}

static void
test_pinned_memory (Copy *copy, gconstpointer unused)
{
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (64);

  require_feature (DEVICE_POOLS);
  assert_needs_rebuild (copy, pinned, "*the-copy*pinned*");
}

static void
test_unified_memory (Copy *copy, gconstpointer unused)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) unified = NULL;

  require_feature (DEVICE_POOLS);
  require_feature (UNIFIED_MEMORY);
  resource = checked (cug_unified_memory_resource_new (test_get_device (), &error));
  unified = allocate_from (resource, 64);
  assert_needs_rebuild (copy, unified, "*the-copy*unified*");
}

static CugGraph *
capture_two_appends (CugBuffer *log, int first, int second)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();

  enqueue_append (builder, log, first);
  enqueue_append (builder, log, second);
  return end_capture (builder);
}

static void
test_from_new_capture (void)
{
  g_autoptr (CugBuffer) log = new_number (0), other_log = new_number (0);
  g_autoptr (CugGraph) first = capture_two_appends (log, 1, 2),
                       second = capture_two_appends (other_log, 3, 4);
  g_autoptr (CugGraphExec) exec = instantiate (first, IN_PLACE);

  assert_ok (cug_graph_exec_update (exec, second, &error));
  g_assert_cmpint (launch_and_take (exec, other_log), ==, 34);
  assert_ok (cug_kernel_node_set_argument (get_exec_node (exec, get_node (second, 1)), 1,
                                           CUG_ARG (5), &error));
  g_assert_cmpint (launch_and_take (exec, other_log), ==, 35);
  assert_ok (cug_graph_exec_update (exec, second, &error));
  g_assert_cmpint (launch_and_take (exec, other_log), ==, 34);
  g_assert_cmpint (read_number (log), ==, 0);
}

static void
test_changed_topology (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = capture_two_appends (log, 1, 2),
                       changed = capture_two_appends (log, 3, 4);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE),
                           flexible = instantiate (graph, ALLOW_REBUILD);
  CugNode *first = get_node (changed, 0), *second = named (get_node (changed, 1), "loose");
  CugNode *extra = named (add_append (changed, CUG_AFTER (second), log, 5), "extra");

  assert_fails (cug_graph_exec_update (exec, changed, &error), UPDATE_REFUSED, "*extra*");
  assert_ok (cug_graph_remove_node (changed, extra, &error));
  assert_ok (cug_graph_remove_edge (changed, first, second, &error));
  assert_fails (cug_graph_exec_update (exec, changed, &error), UPDATE_REFUSED, "*loose*");
  assert_ok (cug_graph_remove_node (changed, second, &error));
  assert_fails (cug_graph_exec_update (exec, changed, &error), UPDATE_REFUSED, "*");
  named (checked (cug_graph_add_memset (changed, CUG_AFTER (first), log, 0, 1, &error)),
         "impostor");
  assert_fails (cug_graph_exec_update (exec, changed, &error), UPDATE_REFUSED, "*impostor*");
  assert_fails (cug_graph_exec_update (flexible, changed, &error), UPDATE_REFUSED, "*impostor*");
  g_assert_cmpint (launch_and_take (exec, log), ==, 12);
}

static void
test_all_or_nothing (void)
{
  g_autoptr (CugBuffer) log = new_number (0), out = new_number (0),
                        pinned = test_allocate_pinned (4);
  g_autoptr (CugGraph) graph = capture_two_appends (log, 1, 2);
  CugMemcpyNode *copy =
      checked (cug_graph_add_memcpy (graph, CUG_AFTER (get_node (graph, 1)), out, log, -1, &error));
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  require_feature (DEVICE_POOLS);
  assert_ok (cug_kernel_node_set_argument (get_node (graph, 0), 1, CUG_ARG (7), &error));
  assert_ok (cug_node_set_enabled (get_node (graph, 1), FALSE, &error));
  assert_ok (cug_memcpy_node_update (named (copy, "download"), pinned, NULL, -1, &error));
  assert_fails (cug_graph_exec_update (exec, graph, &error), UPDATE_REFUSED, "*download*");
  g_assert_true (cug_node_get_enabled (get_exec_node (exec, get_node (graph, 1))));
  g_assert_cmpint (launch_and_take (exec, out), ==, 12);
}

static void
test_rebuild_is_ordered (void)
{
  g_autoptr (CugBuffer) log = new_number (0), out = new_number (0),
                        pinned = test_allocate_pinned (4);
  g_autoptr (CugStream) first = test_new_stream (), second = test_new_stream ();
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  CugMemcpyNode *copy =
      checked (cug_graph_add_memcpy (graph, CUG_AFTER (get_node (graph, 0)), out, log, -1, &error));
  g_autoptr (CugGraphExec) exec = instantiate (graph, ALLOW_REBUILD);
  Gate *gate;

  require_feature (DEVICE_POOLS);
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);
  assert_ok (cug_kernel_node_set_argument (get_node (graph, 0), 1, CUG_ARG (2), &error));
  assert_ok (cug_memcpy_node_update (copy, pinned, NULL, -1, &error));

  gate = gate_new ();
  gate_hold (gate, first);
  assert_ok (cug_graph_exec_launch (exec, first, &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  assert_ok (cug_graph_exec_launch (exec, second, &error));
  g_usleep (50 * G_TIME_SPAN_MILLISECOND); /* Lets a launch that is not ordered get ahead. */
  gate_open (gate);

  assert_ok (cug_device_synchronize (test_get_device (), &error));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 1);
  g_assert_cmpint (read_number (out), ==, 1);
  g_assert_cmpint (read_number (pinned), ==, 12);
}

static void
test_node_in_child (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) child = new_append_graph (log, 1), graph = new_graph (), live = NULL;
  CugChildGraphNode *first = checked (cug_graph_add_child_graph (graph, ROOT, child, &error));
  CugNode *node = named (get_node (child, 0), "inner");
  g_autoptr (CugGraphExec) once = instantiate (graph, IN_PLACE), twice = NULL;

  assert_ok (cug_kernel_node_set_argument (get_exec_node (once, node), 1, CUG_ARG (2), &error));
  g_assert_cmpint (launch_and_take (once, log), ==, 2);

  assert_ok (cug_graph_add_child_graph (graph, CUG_AFTER (first), child, &error));
  twice = instantiate (graph, IN_PLACE);
  assert_fails (cug_graph_exec_get_node (twice, node, &error), INVALID_ARGUMENT, "*inner*");
  live = cug_child_graph_node_get_graph (first);
  assert_ok (cug_kernel_node_set_argument (get_exec_node (twice, get_node (live, 0)), 1,
                                           CUG_ARG (3), &error));
  g_assert_cmpint (launch_and_take (twice, log), ==, 31);
}

static void
add_copy_test (const char *name, void (*test) (Copy *, gconstpointer))
{
  g_autofree char *own = g_strconcat ("/updates/own-copy/", name, NULL);
  g_autofree char *other = g_strconcat ("/updates/foreign-copy/", name, NULL);

  g_test_add (own, Copy, NULL, set_up_copy, test, tear_down_copy);
  g_test_add (other, Copy, GINT_TO_POINTER (TRUE), set_up_copy, test, tear_down_copy);
}

#define N_TERMS 50

/* Between two updates, both sides get fewer or more edits than an update can remember. */
static void
test_edits_between_updates (void)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (GRand) random = g_rand_new_with_seed (8);
  CugNode *nodes[N_TERMS];
  int amounts[N_TERMS] = { 0 };

  for (guint i = 0; i < N_TERMS; i++)
    nodes[i] = add_add (graph, nodes + i - (i > 0), i > 0, sum, 0);
  exec = instantiate (graph, IN_PLACE);

  for (int round = 0; round < 100; round++)
    {
      int expected = 0;

      for (int n = g_rand_int_range (random, 0, round % 4 == 0 ? 150 : 6); n > 0; n--)
        {
          int i = g_rand_int_range (random, 0, N_TERMS), amount = g_rand_int_range (random, 1, 999);
          gboolean in_graph = g_rand_boolean (random);
          CugNode *node = in_graph ? nodes[i] : get_exec_node (exec, nodes[i]);

          if (amount % 5 == 0)
            assert_ok (cug_node_set_enabled (node, !cug_node_get_enabled (node), &error));
          else if (amount % 5 == 1)
            cug_node_set_name (node, amount % 2 == 0 ? "even" : "odd");
          else
            {
              assert_ok (cug_kernel_node_set_argument (CUG_KERNEL_NODE (node), 1, CUG_ARG (amount),
                                                       &error));
              amounts[i] = in_graph ? amount : amounts[i];
            }
        }

      assert_ok (cug_graph_exec_update (exec, graph, &error));
      for (guint i = 0; i < N_TERMS; i++)
        {
          expected += cug_node_get_enabled (nodes[i]) ? amounts[i] : 0;
          g_assert_cmpstr (cug_node_get_name (get_exec_node (exec, nodes[i])), ==,
                           cug_node_get_name (nodes[i]));
        }
      g_assert_cmpint (launch_and_take (exec, sum), ==, expected);
    }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_copy_test ("shrink-and-grow", test_shrink_and_grow);
  add_copy_test ("other-device-memory", test_other_device_memory);
  add_copy_test ("pinned-memory", test_pinned_memory);
  add_copy_test ("unified-memory", test_unified_memory);
  g_test_add_func ("/updates/from-new-capture", test_from_new_capture);
  g_test_add_func ("/updates/changed-topology-is-refused", test_changed_topology);
  g_test_add_func ("/updates/rebuild-is-ordered", test_rebuild_is_ordered);
  g_test_add_func ("/updates/edits-between-updates", test_edits_between_updates);
  g_test_add_func ("/updates/node-in-child", test_node_in_child);
  g_test_add_func ("/updates/refused/all-or-nothing", test_all_or_nothing);

  return g_test_run ();
}
