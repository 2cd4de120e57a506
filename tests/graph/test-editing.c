/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <pthread.h>

#include "fixture.h"

#define MANY 100000

static guint
count_occurrences (const char *text, const char *part)
{
  gsize length = strlen (part);
  guint count = 0;

  for (; *text != '\0'; text++)
    count += *text == *part && strncmp (text, part, length) == 0;

  return count;
}

static void
test_edges (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  CugNode *one = named (add_append (graph, ROOT, log, 1), "one");
  CugNode *two = named (add_append (graph, CUG_AFTER (one, one), log, 2), "two");

  assert_dependencies (two, CUG_AFTER (one));
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
  assert_ok (cug_graph_remove_edge (graph, one, two, &error));
  assert_fails (cug_graph_remove_edge (graph, one, two, &error), INVALID_ARGUMENT, "*two*");
  assert_ok (cug_graph_add_edge (graph, two, one, &error));
  assert_dependencies (two, ROOT);
  assert_dependencies (one, CUG_AFTER (two));
  g_assert_true (get_node (graph, 0) == one);
  g_assert_cmpint (run_and_take (graph, log), ==, 21);
}

static void
test_cycle (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  CugNode *head = named (add_append (graph, ROOT, log, 1), "head");
  CugEmptyNode *middle = checked (cug_graph_add_empty (graph, CUG_AFTER (head), &error));
  CugNode *tail = named (add_append (graph, CUG_AFTER (middle), log, 2), "tail");

  assert_fails (cug_graph_add_edge (graph, tail, head, &error), INVALID_ARGUMENT, "*tail*");
  assert_fails (cug_graph_add_edge (graph, head, head, &error), INVALID_ARGUMENT, "*head*");
  assert_dependencies (head, ROOT);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
}

static void
test_node_of_other_graph (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1), other = new_append_graph (log, 2);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugNode *own = named (get_node (graph, 0), "own"),
          *stranger = named (get_node (other, 0), "stranger");
  g_autoptr (GPtrArray) dependents = NULL;

  assert_fails (cug_graph_add_empty (graph, CUG_AFTER (own, stranger), &error), INVALID_ARGUMENT,
                "*stranger*");
  assert_fails (cug_graph_add_edge (graph, own, stranger, &error), INVALID_ARGUMENT, "*stranger*");
  assert_fails (cug_graph_add_edge (graph, stranger, own, &error), INVALID_ARGUMENT, "*stranger*");
  assert_fails (cug_graph_remove_edge (graph, stranger, own, &error), INVALID_ARGUMENT,
                "*stranger*");
  assert_fails (cug_graph_remove_node (graph, stranger, &error), INVALID_ARGUMENT, "*stranger*");
  assert_fails (cug_graph_exec_get_node (exec, stranger, &error), INVALID_ARGUMENT, "*stranger*");
  assert_fails (cug_graph_remove_node (graph, get_exec_node (exec, own), &error), INVALID_ARGUMENT,
                "*");

  dependents = cug_node_get_dependents (own);
  g_assert_cmpuint (dependents->len, ==, 0);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 1);
  g_assert_cmpint (run_and_take (other, log), ==, 2);
}

static void
test_remove_node (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  CugNode *one = add_append (graph, ROOT, log, 1);
  g_autoptr (CugNode) two =
      g_object_ref (named (add_append (graph, CUG_AFTER (one), log, 2), "two"));
  CugNode *three = add_append (graph, CUG_AFTER (two), log, 3);
  g_autoptr (CugGraphExec) earlier = instantiate (graph, IN_PLACE);

  assert_ok (cug_graph_remove_node (graph, two, &error));
  assert_dependencies (two, ROOT);
  assert_dependencies (three, ROOT);
  assert_fails (cug_graph_remove_node (graph, two, &error), INVALID_ARGUMENT, "*two*");
  assert_fails (cug_graph_add_edge (graph, one, two, &error), INVALID_ARGUMENT, "*two*");
  assert_ok (cug_graph_add_edge (graph, one, three, &error));
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 2);
  g_assert_true (get_node (graph, 1) == three);
  g_assert_cmpint (run_and_take (graph, log), ==, 13);
  g_assert_cmpint (launch_and_take (earlier, log), ==, 123);
}

static void
test_edit_captured (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, log, 1);
  enqueue_append (builder, log, 2);
  graph = end_capture (builder);
  assert_ok (cug_graph_remove_node (graph, get_node (graph, 0), &error));
  add_append (graph, CUG_AFTER (get_node (graph, 0)), log, 3);
  g_assert_cmpint (run_and_take (graph, log), ==, 23);
}

static void
test_clone (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1), clone = NULL;
  CugNode *off = named (add_append (graph, CUG_AFTER (get_node (graph, 0)), log, 2), "off");

  assert_ok (cug_node_set_enabled (off, FALSE, &error));
  clone = checked (cug_graph_clone (graph, &error));
  g_assert_true (cug_graph_get_device (clone) == test_get_device ());
  g_assert_cmpstr (cug_node_get_name (get_node (clone, 1)), ==, "off");
  assert_dependencies (get_node (clone, 1), CUG_AFTER (get_node (clone, 0)));

  assert_ok (cug_kernel_node_set_argument (get_node (clone, 0), 1, CUG_ARG (5), &error));
  add_append (clone, CUG_AFTER (get_node (clone, 1)), log, 6);
  g_assert_cmpint (run_and_take (graph, log), ==, 1);
  g_clear_object (&graph);
  g_assert_cmpint (run_and_take (clone, log), ==, 56);
}

static void
test_own_child (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);

  assert_ok (cug_graph_add_child_graph (graph, CUG_AFTER (get_node (graph, 0)), graph, &error));
  g_assert_cmpint (run_and_take (graph, log), ==, 11);
}

static void
test_dot (void)
{
  g_autoptr (CugBuffer) log = new_number (0), device = test_allocate (777),
                        pinned = test_allocate_pinned (777);
  g_autoptr (CugGraph) graph = new_graph (), child = new_append_graph (log, 1);
  CugNode *upload =
      named (checked (cug_graph_add_memcpy (graph, ROOT, device, pinned, -1, &error)), "upload");
  g_autoptr (CugGraphExec) exec = NULL;
  g_autofree char *dot = NULL, *exec_dot = NULL;

  assert_ok (cug_graph_add_child_graph (graph, CUG_AFTER (upload), child, &error));
  assert_prints (upload, "*upload*777*pinned*device*");
  dot = checked (cug_graph_to_dot (graph, &error));
  assert_matches (dot, "digraph*upload*777*pinned*device*}\n");
  assert_matches (dot, "*subgraph*cluster*append*");
  assert_matches (dot, "*->*");

  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_memcpy_node_update (get_exec_node (exec, upload), NULL, NULL, 555, &error));
  exec_dot = checked (cug_graph_exec_to_dot (exec, &error));
  assert_matches (exec_dot, "digraph*upload*555*");
}

/* DOT without the contents of its quoted strings. */
static char *
get_dot_structure (CugGraph *graph)
{
  g_autofree char *dot = checked (cug_graph_to_dot (graph, &error));
  g_autoptr (GRegex) string = g_regex_new ("\"([^\"\\\\]|\\\\.)*\"", 0, 0, NULL);

  g_assert_true (g_utf8_validate (dot, -1, NULL));
  return g_regex_replace_literal (string, dot, -1, 0, "\"\"", 0, NULL);
}

static void
test_dot_names_stay_text (void)
{
  static const char *const names[] = { "\"]; x -> y; z [label=\"",
                                       "ends in \\",
                                       "\\\"}",
                                       "two\nlines\r",
                                       "<b>{a|b}</b>",
                                       "%s%n",
                                       "größe",
                                       "\xff\xfe" };
  g_autoptr (CugGraph) graph = new_graph (), child = new_graph ();
  CugNode *plain = named (checked (cug_graph_add_empty (graph, ROOT, &error)), "a");
  CugNode *cluster = named (checked (cug_graph_add_child_graph (graph, ROOT, child, &error)), "b");
  g_autofree char *expected = get_dot_structure (graph);

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autofree char *structure = NULL;

      cug_node_set_name (plain, names[i]);
      cug_node_set_name (cluster, names[i]);
      structure = get_dot_structure (graph);
      g_assert_cmpstr (structure, ==, expected);
    }
}

static gpointer
build_print_and_free (gpointer unused)
{
  g_autoptr (CugGraph) graph = new_graph (), clone = NULL;
  CugNode *first = named (checked (cug_graph_add_empty (graph, ROOT, &error)), "first"),
          *last = first;
  g_autofree char *dot = NULL;

  for (guint i = 1; i < MANY; i++)
    last = CUG_NODE (checked (cug_graph_add_empty (graph, CUG_AFTER (last), &error)));

  assert_fails (cug_graph_add_edge (graph, last, first, &error), INVALID_ARGUMENT, "*first*");
  clone = checked (cug_graph_clone (graph, &error));
  g_assert_cmpuint (cug_graph_get_node_count (clone), ==, MANY);
  dot = checked (cug_graph_to_dot (clone, &error));
  g_assert_cmpuint (count_occurrences (dot, "->"), ==, MANY - 1);
  return NULL;
}

static void
test_long_chain (void)
{
  pthread_attr_t attributes;
  pthread_t thread;

  /* Too little stack for even one frame a node. */
  test_get_device ();
  pthread_attr_init (&attributes);
  g_assert_cmpint (pthread_attr_setstacksize (&attributes, 1 << 20), ==, 0);
  g_assert_cmpint (pthread_create (&thread, &attributes, build_print_and_free, NULL), ==, 0);
  pthread_join (thread, NULL);
  pthread_attr_destroy (&attributes);
}

static void
test_wide_fan (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (GPtrArray) leaves = NULL, joined = NULL;
  CugEmptyNode *root = checked (cug_graph_add_empty (graph, ROOT, &error)), *sink;

  for (guint i = 0; i < MANY; i++)
    assert_ok (cug_graph_add_empty (graph, CUG_AFTER (root), &error));

  leaves = cug_node_get_dependents (CUG_NODE (root));
  sink = checked (cug_graph_add_empty (graph, (CugNode **) leaves->pdata, leaves->len, &error));
  joined = cug_node_get_dependencies (CUG_NODE (sink));
  g_assert_cmpuint (joined->len, ==, MANY);
}

static void
test_long_capture (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugKernel) add = get_kernel ("add");
  g_autoptr (CugGraph) graph = NULL;

  for (guint i = 0; i < MANY; i++)
    assert_ok (
        cug_kernel_launch (add, CUG_STREAM (builder), ONE_THREAD, CUG_ARGS (sum, 1), &error));
  graph = end_capture (builder);
  g_assert_cmpint (run_and_take (graph, sum), ==, MANY);
}

static void
test_nesting_limit (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) deep = new_append_graph (log, 1), top = new_graph (), empty = new_graph (),
                       live = NULL;
  g_autoptr (CugGraph) shallower = NULL;
  CugChildGraphNode *node;

  for (guint depth = 0; depth < CUG_MAX_NESTING; depth++)
    {
      g_set_object (&shallower, deep);
      g_object_unref (deep);
      deep = new_graph ();
      assert_ok (cug_graph_add_child_graph (deep, ROOT, shallower, &error));
    }

  g_assert_cmpint (run_and_take (deep, log), ==, 1);
  assert_fails (cug_graph_add_child_graph (top, ROOT, deep, &error), INVALID_ARGUMENT,
                "*" G_STRINGIFY (CUG_MAX_NESTING) "*");
  g_assert_cmpuint (cug_graph_get_node_count (top), ==, 0);

  node = checked (cug_graph_add_child_graph (top, ROOT, empty, &error));
  live = cug_child_graph_node_get_graph (node);
  assert_fails (cug_graph_add_child_graph (live, ROOT, shallower, &error), INVALID_ARGUMENT,
                "*" G_STRINGIFY (CUG_MAX_NESTING) "*");
  assert_fails (cug_child_graph_node_set_graph (node, deep, &error), INVALID_ARGUMENT,
                "*" G_STRINGIFY (CUG_MAX_NESTING) "*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/editing/edges", test_edges);
  g_test_add_func ("/editing/cycle-is-refused", test_cycle);
  g_test_add_func ("/editing/node-of-other-graph-is-refused", test_node_of_other_graph);
  g_test_add_func ("/editing/remove-node", test_remove_node);
  g_test_add_func ("/editing/captured-graph", test_edit_captured);
  g_test_add_func ("/editing/clone-is-independent", test_clone);
  g_test_add_func ("/editing/graph-as-its-own-child", test_own_child);
  g_test_add_func ("/editing/dot", test_dot);
  g_test_add_func ("/editing/dot-names-stay-text", test_dot_names_stay_text);
  g_test_add_func ("/editing/long-chain", test_long_chain);
  g_test_add_func ("/editing/wide-fan", test_wide_fan);
  g_test_add_func ("/editing/long-capture", test_long_capture);
  g_test_add_func ("/editing/nesting-limit", test_nesting_limit);

  return g_test_run ();
}
