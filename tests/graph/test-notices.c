/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A change notifies exactly the properties that it changed, and a refused one changes none. */

#include "fixture.h"

static void
note_property (GObject *node, GParamSpec *property, GPtrArray *names)
{
  g_ptr_array_add (names, (gpointer) property->name);
}

static gpointer
watched (gpointer node)
{
  GPtrArray *names = g_ptr_array_new ();

  g_object_set_data_full (node, "notified", names, (GDestroyNotify) g_ptr_array_unref);
  g_signal_connect (node, "notify", G_CALLBACK (note_property), names);
  return node;
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (*(const char *const *) a, *(const char *const *) b);
}

/* The properties that were notified since the last call, sorted. The next call frees the text. */
static const char *
take_notices (gpointer node)
{
  GPtrArray *names = g_object_get_data (node, "notified");
  char *text;

  g_ptr_array_sort (names, compare_names);
  g_ptr_array_add (names, NULL);
  text = g_strjoinv (" ", (char **) names->pdata);
  g_ptr_array_set_size (names, 0);
  g_object_set_data_full (node, "taken", text, g_free);
  return text;
}

static CugGraph *
new_copy_graph (const char *name, CugBuffer *destination, CugBuffer *source)
{
  CugGraph *graph = new_graph ();

  named (checked (cug_graph_add_memcpy (graph, ROOT, destination, source, -1, &error)), name);
  return graph;
}

static void
test_refused_update_changes_no_name (void)
{
  g_autoptr (CugBuffer) in = new_number (7), out = new_number (0),
                        pinned = test_allocate_pinned (4);
  g_autoptr (CugGraph) old = new_copy_graph ("old", out, in),
                       refused = new_copy_graph ("new", out, pinned),
                       renamed = new_copy_graph ("new", out, in);
  g_autoptr (CugGraphExec) exec = instantiate (old, IN_PLACE);
  CugNode *node = watched (get_exec_node (exec, get_node (old, 0)));

  require_feature (DEVICE_POOLS);
  assert_fails (cug_graph_exec_update (exec, refused, &error), UPDATE_REFUSED, "*");
  g_assert_cmpstr (cug_node_get_name (node), ==, "old");
  g_assert_cmpstr (take_notices (node), ==, "");
  g_assert_cmpint (launch_and_take (exec, out), ==, 7);

  assert_ok (cug_graph_exec_update (exec, renamed, &error));
  g_assert_cmpstr (cug_node_get_name (node), ==, "new");
  g_assert_cmpstr (take_notices (node), ==, "name");
}

static void
test_update_notifies_what_changed (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0), z = new_number (0);
  g_autoptr (CugGraph) graph = new_copy_graph ("copy", y, x);
  CugMemsetNode *fill = checked (cug_graph_add_memset (graph, ROOT, z, 1, 4, &error));
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugNode *running_copy = watched (get_exec_node (exec, get_node (graph, 0)));
  CugNode *running_fill = watched (get_exec_node (exec, fill));

  assert_ok (cug_memset_node_set_value (fill, 2, 4, &error));
  assert_ok (cug_node_set_enabled (get_node (graph, 0), FALSE, &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_assert_cmpstr (take_notices (running_copy), ==, "enabled");
  g_assert_cmpstr (take_notices (running_fill), ==, "pattern value");
}

static void
test_rebind_notifies_what_moved (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0), other = new_number (0);
  g_autoptr (CugGraph) graph = new_copy_graph ("copy", y, x);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugNode *node = watched (get_exec_node (exec, get_node (graph, 0)));

  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (x), BUFFERS (other), &error));
  g_assert_cmpstr (take_notices (node), ==, "source");
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (x, y), BUFFERS (other, x), &error));
  g_assert_cmpstr (take_notices (node), ==, "destination");
}

static void
test_fill_setters (Subject *subject, gconstpointer way)
{
  g_autoptr (CugBuffer) small = test_allocate (4), large = test_allocate (8);
  gpointer fill = checked (cug_graph_add_memset (subject->graph, ROOT, small, 1, 4, &error));

  fill = watched (subject_edit (subject, fill));
  assert_ok (cug_memset_node_set_value (fill, 1, 4, &error));
  g_assert_cmpstr (take_notices (fill), ==, "");
  assert_ok (cug_memset_node_set_value (fill, 2, 4, &error));
  g_assert_cmpstr (take_notices (fill), ==, "pattern value");
  assert_ok (cug_memset_node_set_destination (fill, large, &error));
  g_assert_cmpstr (take_notices (fill), ==, "destination size");
  cug_node_set_name (fill, "fill");
  cug_node_set_name (fill, "fill");
  g_assert_cmpstr (take_notices (fill), ==, "name");
}

static void
test_kernel_setters (Subject *subject, gconstpointer way)
{
  g_autoptr (CugKernel) add = get_kernel ("add"), copy = get_kernel ("copy");
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0);
  gpointer node = watched (subject_edit (subject, add_append (subject->graph, ROOT, x, 1)));

  assert_ok (cug_kernel_node_set_kernel (node, add, CUG_ARGS (x, 1), &error));
  g_assert_cmpstr (take_notices (node), ==, "kernel");
  assert_ok (cug_kernel_node_set_config (node, ONE_THREAD, &error));
  g_assert_cmpstr (take_notices (node), ==, "");
  assert_ok (cug_kernel_node_set_config (node, CUG_LAUNCH_CONFIG (2, 1), &error));
  g_assert_cmpstr (take_notices (node), ==, "config");
  assert_ok (cug_kernel_node_set_kernel (node, copy, CUG_ARGS (x, y, (guint64) 1), &error));
  g_assert_cmpstr (take_notices (node), ==, "argument-count kernel");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/notices/refused-update-changes-no-name", test_refused_update_changes_no_name);
  g_test_add_func ("/notices/update-notifies-what-changed", test_update_notifies_what_changed);
  g_test_add_func ("/notices/rebind-notifies-what-moved", test_rebind_notifies_what_moved);
  add_test_for_each_way ("/notices/fill-setters", test_fill_setters);
  add_test_for_each_way ("/notices/kernel-setters", test_kernel_setters);

  return g_test_run ();
}
