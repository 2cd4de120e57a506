/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Labels, and finding nodes by them. */

#include "ports.h"

#define push(builder, text) assert_ok (cug_graph_builder_push_label (builder, text, &error))
#define pop(builder) assert_ok (cug_graph_builder_pop_label (builder, &error))
#define assert_label(graph, index, text)                                                           \
  g_assert_cmpstr (cug_node_get_label (get_node (graph, index)), ==, text)

static guint
count_found (gpointer owner, const char *pattern)
{
  g_autoptr (GPtrArray) nodes = CUG_IS_GRAPH (owner) ? cug_graph_find_nodes (owner, pattern)
                                                     : cug_graph_exec_find_nodes (owner, pattern);

  return nodes->len;
}

static void
test_open_labels_are_joined (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL, clone = NULL;

  enqueue_append (builder, log, 1);
  push (builder, "layer3");
  enqueue_append (builder, log, 2);
  push (builder, "attention");
  enqueue_append (builder, log, 3);
  pop (builder);
  enqueue_append (builder, log, 4);
  pop (builder);
  assert_fails (cug_graph_builder_pop_label (builder, &error), INVALID_ARGUMENT, "*no open label*");
  enqueue_append (builder, log, 5);
  graph = end_capture (builder);
  clone = checked (cug_graph_clone (graph, &error));

  assert_label (clone, 0, NULL);
  assert_label (clone, 1, "layer3");
  assert_label (clone, 2, "layer3/attention");
  assert_label (clone, 3, "layer3");
  assert_label (clone, 4, NULL);
  assert_prints (get_node (graph, 2), "*“layer3/attention”*");
  g_assert_cmpint (run_and_take (graph, log), ==, 12345);
}

static void
test_end_with_the_capture (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) first = NULL, second = NULL;

  push (builder, "left open");
  enqueue_append (builder, log, 1);
  first = end_capture (builder);
  assert_fails (cug_graph_builder_push_label (builder, "idle", &error), CAPTURE, "*");
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  enqueue_append (builder, log, 2);
  second = end_capture (builder);
  assert_label (first, 0, "left open");
  assert_label (second, 0, NULL);
}

static void
test_reach_foreign_nodes_and_forks (void)
{
  g_autoptr (CugBuffer) log = new_number (0), other = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture (), fork = NULL;
  CUstream stream = get_handle (builder);
  g_autoptr (CugGraph) graph = NULL;

  foreign_append (stream, cug_buffer_get_address (log), 1);
  push (builder, "outer");
  foreign_append (stream, cug_buffer_get_address (log), 2);
  fork = checked (cug_graph_builder_fork (builder, &error));
  pop (builder);
  push (fork, "side");
  enqueue_append (fork, other, 3);
  foreign_append (stream, cug_buffer_get_address (log), 4);
  assert_ok (cug_graph_builder_join (builder, CUG_STREAM (fork), &error));
  graph = end_capture (builder);

  assert_label (graph, 0, NULL);
  assert_label (graph, 1, "outer");
  assert_label (graph, 2, "outer/side");
  assert_label (graph, 3, NULL);
}

static void
count_notice (guint *count)
{
  (*count)++;
}

static void
test_property_is_writable_and_notifies_a_change (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugGraphExec) exec = NULL;
  CugNode *node = get_node (graph, 0);
  guint n_notices = 0;

  g_signal_connect_swapped (node, "notify", G_CALLBACK (count_notice), &n_notices);
  g_object_set (node, "label", "a/b", NULL);
  g_object_set (node, "label", "a/b", NULL);
  g_assert_cmpuint (n_notices, ==, 1);
  exec = instantiate (graph, IN_PLACE);
  g_object_set (node, "label", NULL, NULL);
  g_assert_cmpuint (n_notices, ==, 2);
  assert_label (graph, 0, NULL);
  g_assert_cmpstr (cug_node_get_label (get_exec_node (exec, node)), ==, "a/b");
}

static void
test_errors_show_them (void)
{
  g_autoptr (CugBuffer) log = new_number (0), unused = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1), other = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;
  gpointer node = get_node (graph, 0);

  cug_node_set_label (node, "layer3");
  exec = instantiate (graph, IN_PLACE);
  cug_node_set_label (CUG_NODE (checked (cug_graph_add_memset (other, ROOT, log, 1, 4, &error))),
                      "layer3");
  assert_fails (cug_graph_exec_update (exec, other, &error), UPDATE_REFUSED, "*in “layer3”*");
  assert_fails (cug_node_rebind (node, CUG_BUFFERS (unused), CUG_BUFFERS (log), &error),
                INVALID_ARGUMENT, "*in “layer3”*");
}

static void
test_finds_by_name_label_and_kernel (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1), child = new_append_graph (log, 2);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (GPtrArray) found = NULL, all = NULL;

  cug_node_set_label (get_node (graph, 0), "layer1/norm");
  cug_node_set_label (named (get_node (child, 0), "inner"), "layer2/norm");
  assert_ok (cug_graph_add_child_graph (graph, CUG_AFTER (get_node (graph, 0)), child, &error));
  add_last (graph, "add", CUG_ARGS (log, 0));
  exec = instantiate (graph, flags);
  for (guint i = 0; i < 2; i++)
    {
      gpointer owner = i == 0 ? (gpointer) graph : exec;

      g_assert_cmpuint (count_found (owner, "layer?/*"), ==, 2);
      g_assert_cmpuint (count_found (owner, "append"), ==, 2);
      g_assert_cmpuint (count_found (owner, "a*d"), ==, 3);
      g_assert_cmpuint (count_found (owner, "layer1"), ==, 0);
      g_assert_cmpuint (count_found (owner, "\xff*"), ==, 0);
    }

  all = cug_graph_exec_get_nodes (exec);
  g_assert_cmpuint (all->len, ==, 3);
  g_assert_true (all->pdata[2] == get_exec_node (exec, get_node (graph, 2)));
  found = cug_graph_exec_find_nodes (exec, "inner");
  g_assert_cmpuint (found->len, ==, 1);
  assert_ok (cug_kernel_node_set_argument (found->pdata[0], 1, CUG_ARG (7), &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 17);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
}

static CugGraph *
new_labelled_graph (const char *const *labels)
{
  CugGraph *graph = new_graph ();

  for (; *labels != NULL; labels++)
    cug_node_set_label (CUG_NODE (checked (cug_graph_add_empty (graph, ROOT, &error))), *labels);

  return graph;
}

/* What gives Graphviz text its structure: a “c” for each cluster, an “n” for each node, and braces. */
static char *
outline_dot (const char *dot)
{
  GString *outline = g_string_new (NULL);
  gboolean is_quoted = FALSE;

  g_assert_true (g_utf8_validate (dot, -1, NULL));
  for (const char *c = dot; *c != '\0'; c++)
    if (is_quoted && *c == '\\')
      c++;
    else if (*c == '"')
      is_quoted = !is_quoted;
    else if (is_quoted)
      g_assert_false (g_ascii_iscntrl (*c));
    else if (*c == '{' || *c == '}')
      g_string_append_c (outline, *c);
    else if (g_str_has_prefix (c, "subgraph cluster"))
      g_string_append_c (outline, 'c');
    else if (g_str_has_prefix (c, "[label="))
      g_string_append_c (outline, 'n');

  g_assert_false (is_quoted);
  return g_string_free (outline, FALSE);
}

static void
assert_outline (const char *const *labels, const char *pattern)
{
  g_autoptr (CugGraph) graph = new_labelled_graph (labels);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autofree char *defined = checked (cug_graph_to_dot (graph, &error));
  g_autofree char *planned = checked (cug_graph_exec_to_dot (exec, &error));
  g_autofree char *first = outline_dot (defined), *second = outline_dot (planned);

  assert_matches (first, pattern);
  g_assert_cmpstr (second, ==, first);
}

static void
test_dot_has_one_cluster_for_each (void)
{
  assert_outline (CUG_NAMES ("a/x", "a-b", "a", "b", "a/x", "a/y"), "{c{nc{nn}c{n}}c{n}c{n}}");
}

static void
test_dot_quotes_any_text (void)
{
  const char *texts[] = { "\"; } n9 [label=\"", "ends in \\", "two\nlines\r\t",
                          "\xff\xfe",           "<b>&amp;",   "%s%n" };

  for (guint i = 0; i < G_N_ELEMENTS (texts); i++)
    assert_outline (CUG_NAMES (texts[i]), "{c{n}}");
}

static void
test_dot_limits_its_depth (void)
{
  g_autofree char *slashes = g_strnfill (100000, '/');
  g_autoptr (CugGraph) graph = new_labelled_graph (CUG_NAMES (slashes));
  g_autofree char *dot = checked (cug_graph_to_dot (graph, &error));
  g_autofree char *outline = outline_dot (dot);

  assert_matches (outline, "{c{*n*}}");
  g_assert_cmpuint (strlen (outline), <, 200);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/labels/open-labels-are-joined", test_open_labels_are_joined);
  g_test_add_func ("/labels/end-with-the-capture", test_end_with_the_capture);
  g_test_add_func ("/labels/reach-foreign-nodes-and-forks", test_reach_foreign_nodes_and_forks);
  g_test_add_func ("/labels/property-is-writable-and-notifies-a-change",
                   test_property_is_writable_and_notifies_a_change);
  g_test_add_func ("/labels/errors-show-them", test_errors_show_them);
  add_test_for_each_flag ("/labels/finds-by-name-label-and-kernel",
                          test_finds_by_name_label_and_kernel);
  g_test_add_func ("/labels/dot-has-one-cluster-for-each", test_dot_has_one_cluster_for_each);
  g_test_add_func ("/labels/dot-quotes-any-text", test_dot_quotes_any_text);
  g_test_add_func ("/labels/dot-limits-its-depth", test_dot_limits_its_depth);

  return g_test_run ();
}
