/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a port is, on a definition and on an executable. */

#include "ports.h"

static void
test_launch_with_sets_ports_for_good (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        y2 = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);
  g_autoptr (CugStream) stream = test_new_stream ();

  g_assert_cmpint (launch_and_take (exec, y), ==, 11);
  assert_ok (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("y", "k", "x"),
                                         CUG_ARGS (y2, 3, x2), &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (take_number (y2), ==, 23);
  g_assert_cmpint (launch_and_take (exec, y2), ==, 23);
  g_assert_cmpint (read_number (y), ==, 0);
  g_assert_cmpuint (cug_graph_exec_get_launch_count (exec), ==, 3);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
}

static void
test_launch_with_takes_many_values (void)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_auto (GStrv) names = g_new0 (char *, 41);
  GValue values[40];

  for (guint i = 0; i < G_N_ELEMENTS (values); i++)
    {
      CugPort *port;

      names[i] = g_strdup_printf ("k%u", i);
      values[i] = *CUG_ARG (2);
      port = add_input (graph, names[i], 0);
      add_last (graph, "add", CUG_ARGS (sum, port));
    }

  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_launch_with (exec, stream, (const char *const *) names, values,
                                         G_N_ELEMENTS (values), &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (sum), ==, 80);
  assert_fails (cug_graph_exec_get_port (exec, "z", &error), INVALID_ARGUMENT, "*“k31” and 8 more");
}

static void
test_builder_names_uses_before_and_after (void)
{
  g_autoptr (CugBuffer) log = new_number (0), other = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugKernel) append = get_kernel ("append");
  CugPort *digit = checked (cug_graph_builder_add_input (builder, "digit", CUG_ARG (2), &error));
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  enqueue_append (builder, log, 1);
  assert_ok (cug_graph_builder_add_output (builder, "log", CUG_ARG (log), &error));
  assert_ok (
      cug_kernel_launch (append, CUG_STREAM (builder), ONE_THREAD, CUG_ARGS (log, digit), &error));
  assert_fails (cug_port_set_value (digit, CUG_ARG (3), &error), CAPTURE, "*“digit”*end()*");
  graph = end_capture (builder);
  g_assert_true (port_of (graph, "digit") == digit);

  exec = instantiate (graph, IN_PLACE);
  set_port (exec, "log", other);
  g_assert_cmpint (launch_and_take (exec, other), ==, 12);
  g_assert_cmpint (read_number (log), ==, 0);
}

static void
test_lists_ports_in_order (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (GPtrArray) defined = cug_graph_get_ports (graph),
                        own = cug_graph_exec_get_ports (exec);
  const char *names[] = { "k", "x", "y" };

  g_assert_cmpuint (defined->len, ==, 3);
  g_assert_cmpuint (own->len, ==, 3);
  for (guint i = 0; i < 3; i++)
    {
      g_autofree char *name = NULL;
      CugPortDirection direction;

      g_object_get (own->pdata[i], "name", &name, "direction", &direction, NULL);
      g_assert_cmpstr (name, ==, names[i]);
      g_assert_cmpint (direction, ==, i < 2 ? CUG_PORT_DIRECTION_INPUT : CUG_PORT_DIRECTION_OUTPUT);
      g_assert_true (defined->pdata[i] == port_of (graph, name));
      g_assert_true (own->pdata[i] == port_of (exec, name));
      g_assert_true (own->pdata[i] != defined->pdata[i]);
    }
}

static void
test_definition_and_executables_are_apart (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        x3 = new_number (30);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) first = instantiate (graph, IN_PLACE),
                           second = instantiate (graph, IN_PLACE);

  set_port (first, "x", x2);
  set_port (first, "k", 2);
  g_assert_cmpint (run_and_take (graph, y), ==, 11);
  set_port (graph, "x", x3);
  set_port (graph, "k", 3);
  g_assert_cmpint (launch_and_take (first, y), ==, 22);
  g_assert_cmpint (launch_and_take (second, y), ==, 11);
  g_assert_cmpint (run_and_take (graph, y), ==, 33);
}

static void
test_enqueued_launches_keep_their_values (CugInstantiateFlags flags)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) x = allocate_from (tracker, 4), y = new_number (0), x2 = new_number (20),
                        y2 = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (x2, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);
  g_autoptr (CugStream) stream = test_new_stream ();
  Gate *gate;

  write_number (x, 10);
  test_launch (exec);
  gate = gate_new ();
  gate_hold (gate, stream);
  assert_ok (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("x"), CUG_ARGS (x), &error));
  cug_buffer_close (x);
  cug_port_set_number (port_of (exec, "k"), 5);
  assert_ok (
      cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("x", "y"), CUG_ARGS (x2, y2), &error));
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  g_assert_cmpuint (
      cug_tracking_memory_resource_get_allocation_count (CUG_TRACKING_MEMORY_RESOURCE (tracker)),
      ==, 1);
  gate_open (gate);

  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (y), ==, 11);
  g_assert_cmpint (read_number (y2), ==, 25);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

static void
test_getters_outlive_the_value (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), other = new_number (20),
                        got = NULL;
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_auto (GValue) value = G_VALUE_INIT;

  assert_ok (cug_port_set_buffer (port_of (exec, "x"), other, &error));
  g_clear_object (&other);
  got = cug_port_get_buffer (port_of (exec, "x"));
  assert_ok (cug_port_get_value (port_of (exec, "x"), &value, &error));
  g_assert_null (cug_port_get_view (port_of (exec, "x")));
  g_assert_null (cug_port_get_buffer (port_of (exec, "k")));
  g_clear_object (&exec);
  test_collect ();

  g_assert_cmpint (read_number (got), ==, 20);
  assert_same_bytes (g_value_get_object (&value), got);
}

static void
test_typed_port_gives_a_view_of_a_buffer (void)
{
  g_autoptr (CugBuffer) x = test_allocate (24), other = test_allocate (24);
  g_autoptr (CugStridedView) matrix = new_matrix (x, CUG_DATA_TYPE_INT32, 2, 3, 1, 2), got = NULL;
  g_autoptr (CugGraph) graph = new_graph ();
  CugPort *port = add_input (graph, "x", matrix);
  g_auto (GValue) value = G_VALUE_INIT;
  gsize n;

  set_port (graph, "x", other);
  got = cug_port_get_view (port);
  assert_same_bytes (cug_strided_view_get_buffer (got), other);
  g_assert_cmpint (cug_strided_view_get_data_type (got), ==, CUG_DATA_TYPE_INT32);
  g_assert_cmpint (cug_strided_view_get_shape (got, &n)[1], ==, 3);
  g_assert_cmpint (cug_strided_view_get_strides (got, &n)[1], ==, 8);
  assert_ok (cug_port_get_value (port, &value, &error));
  g_assert_true (CUG_IS_STRIDED_VIEW (g_value_get_object (&value)));
}

static void
test_number_is_converted_by_each_signature (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) out = test_allocate (3 * sizeof (double)), sum = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  CugPort *n = add_input (graph, "n", 2);
  g_autoptr (CugGraphExec) exec = NULL;
  double stored[3];

  add_last (graph, "store", CUG_ARGS (out, n, n, n));
  add_last (graph, "add", CUG_ARGS (sum, n));
  exec = instantiate (graph, flags);
  g_object_set (port_of (exec, "n"), "number", 7.0, NULL);
  g_assert_cmpint (launch_and_take (exec, sum), ==, 7);
  test_read (out, stored, sizeof stored);
  for (guint i = 0; i < 3; i++)
    g_assert_cmpfloat (stored[i], ==, 7);
}

static void
test_number_is_kept_exactly (void)
{
  const gint64 odd = ((gint64) 1 << 53) + 1;
  g_autoptr (CugGraph) graph = new_graph ();
  CugPort *n = add_input (graph, "n", 0.5);
  g_auto (GValue) value = G_VALUE_INIT, integer = G_VALUE_INIT;

  set_port (graph, "n", odd);
  assert_ok (cug_port_get_value (n, &value, &error));
  g_assert_true (g_value_transform (&value, g_value_init (&integer, G_TYPE_INT64)));
  g_assert_cmpint (g_value_get_int64 (&integer), ==, odd);
}

static void
test_port_outside_a_graph_passes_its_value (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugKernel) step = get_kernel ("step");
  CugPort *in = port_of (exec, "x"), *k = port_of (exec, "k");

  set_port (exec, "k", 4);
  set_port (exec, "x", x2);
  assert_ok (cug_kernel_launch (step, stream, ONE_THREAD, CUG_ARGS (in, y, k), &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (y), ==, 24);
}

static void
test_clone_has_ports_of_its_own (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), other = new_number (20);
  g_autoptr (CugGraph) graph = new_step_graph (x, y), clone = NULL;

  set_port (graph, "k", 2);
  clone = checked (cug_graph_clone (graph, &error));
  g_assert_cmpint (run_and_take (clone, y), ==, 12);
  set_port (clone, "x", other);
  set_port (clone, "k", 3);
  g_assert_cmpint (run_and_take (clone, y), ==, 23);
  g_assert_cmpint (run_and_take (graph, y), ==, 12);
}

static void
test_update_resets_the_values (CugInstantiateFlags flags)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        x3 = new_number (30);
  g_autoptr (CugGraph) graph = new_step_graph (x, y), second = new_step_graph (x3, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, flags);
  CugPort *in = port_of (exec, "x");

  set_port (exec, "x", x2);
  set_port (exec, "k", 2);
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_assert_cmpint (launch_and_take (exec, y), ==, 11);
  g_assert_cmpfloat (cug_port_get_number (port_of (exec, "k")), ==, 1);

  assert_ok (cug_graph_exec_update (exec, second, &error));
  g_assert_cmpint (launch_and_take (exec, y), ==, 31);
  assert_ok (cug_port_set_buffer (in, x2, &error));
  g_assert_cmpint (launch_and_take (exec, y), ==, 21);
}

static void
test_rebind_moves_a_port_whole (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        x3 = new_number (30), got = NULL;
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);

  assert_ok (cug_graph_exec_rebind (exec, CUG_BUFFERS (x), CUG_BUFFERS (x2), &error));
  got = cug_port_get_buffer (port_of (exec, "x"));
  assert_same_bytes (got, x2);
  g_assert_cmpint (launch_and_take (exec, y), ==, 21);
  set_port (exec, "x", x3);
  g_assert_cmpint (launch_and_take (exec, y), ==, 31);
}

static void
test_setter_takes_a_node_off_and_on_a_port (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), x2 = new_number (20),
                        apart = new_number (50);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugKernelNode *node = get_exec_node (exec, get_node (graph, 0));
  CugPort *k = port_of (exec, "k");

  assert_ok (cug_kernel_node_set_argument (node, 0, CUG_ARG (apart), &error));
  assert_ok (cug_kernel_node_set_argument (node, 2, CUG_ARG (7), &error));
  set_port (exec, "x", x2);
  set_port (exec, "k", 2);
  g_assert_cmpint (launch_and_take (exec, y), ==, 57);

  assert_ok (cug_kernel_node_set_argument (node, 0, CUG_ARG (x2), &error));
  assert_ok (cug_kernel_node_set_argument (node, 2, CUG_ARG (k), &error));
  set_port (exec, "x", x);
  set_port (exec, "k", 3);
  g_assert_cmpint (launch_and_take (exec, y), ==, 13);
}

static void
note_property (GObject *object, GParamSpec *property, GString *names)
{
  g_string_append_printf (names, "%s;", property->name);
}

static void
test_number_notifies_only_when_it_changes (void)
{
  g_autoptr (GString) names = g_string_new (NULL);
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugStream) stream = test_new_stream ();
  CugPort *ports[] = { port_of (exec, "k"), port_of (graph, "k") };

  for (guint i = 0; i < G_N_ELEMENTS (ports); i++)
    {
      g_signal_connect (ports[i], "notify", G_CALLBACK (note_property), names);
      g_object_set (ports[i], "number", 1.0, NULL);
      g_assert_cmpstr (names->str, ==, "");
      g_object_set (ports[i], "number", 2.0, NULL);
      assert_ok (cug_port_set_value (ports[i], CUG_ARG (2), &error));
      assert_fails (cug_port_set_value (ports[i], CUG_ARG (2.5), &error), INVALID_ARGUMENT,
                    "*“k”*");
      g_assert_cmpstr (names->str, ==, "number;");
      g_string_truncate (names, 0);
    }

  assert_ok (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("k"), CUG_ARGS (3), &error));
  assert_ok (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("k"), CUG_ARGS (3), &error));
  g_assert_cmpstr (names->str, ==, "number;");
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_assert_cmpstr (names->str, ==, "number;number;");
  assert_ok (cug_stream_synchronize (stream, &error));
}

static void
test_nodes_notify_what_a_port_moved (void)
{
  g_autoptr (GString) names = g_string_new (NULL);
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0), other = new_number (20);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer copy = checked (cug_graph_add_memcpy (graph, ROOT, y, x, -1, &error));
  g_autoptr (CugGraphExec) exec = NULL;

  add_input (graph, "x", x);
  exec = instantiate (graph, IN_PLACE);
  g_signal_connect (copy, "notify", G_CALLBACK (note_property), names);
  g_signal_connect (get_exec_node (exec, copy), "notify", G_CALLBACK (note_property), names);
  set_port (exec, "x", x);
  set_port (graph, "x", x);
  g_assert_cmpstr (names->str, ==, "");
  set_port (exec, "x", other);
  g_assert_cmpstr (names->str, ==, "source;");
  set_port (graph, "x", other);
  g_assert_cmpstr (names->str, ==, "source;source;");
  assert_same_bytes (cug_memcpy_node_get_source (get_exec_node (exec, copy)), other);
}

static void
test_binding_drives_a_number (void)
{
  g_autoptr (CugBuffer) x = new_number (10), y = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (x, y), panel = new_graph ();
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugPort *slider = add_input (panel, "slider", 4.0);

  g_object_bind_property (slider, "number", port_of (exec, "k"), "number",
                          G_BINDING_SYNC_CREATE | G_BINDING_BIDIRECTIONAL);
  g_assert_cmpint (launch_and_take (exec, y), ==, 14);
  g_object_set (slider, "number", 6.0, NULL);
  g_assert_cmpint (launch_and_take (exec, y), ==, 16);
  set_port (exec, "k", 8);
  g_assert_cmpfloat (cug_port_get_number (slider), ==, 8);
}

static void
test_executable_keeps_an_owner (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  gpointer owner = g_object_new (G_TYPE_OBJECT, NULL);

  g_object_add_weak_pointer (owner, &owner);
  assert_ok (cug_graph_exec_keep_alive (exec, owner, &error));
  g_object_unref (owner);
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);
  test_collect ();
  g_assert_nonnull (owner);
  g_clear_object (&exec);
  test_collect ();
  g_assert_null (owner);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/ports/launch-with-sets-ports-for-good",
                          test_launch_with_sets_ports_for_good);
  g_test_add_func ("/ports/launch-with-takes-many-values", test_launch_with_takes_many_values);
  g_test_add_func ("/ports/builder-names-uses-before-and-after",
                   test_builder_names_uses_before_and_after);
  g_test_add_func ("/ports/lists-ports-in-order", test_lists_ports_in_order);
  g_test_add_func ("/ports/definition-and-executables-are-apart",
                   test_definition_and_executables_are_apart);
  add_test_for_each_flag ("/ports/enqueued-launches-keep-their-values",
                          test_enqueued_launches_keep_their_values);
  g_test_add_func ("/ports/getters-outlive-the-value", test_getters_outlive_the_value);
  g_test_add_func ("/ports/typed-port-gives-a-view-of-a-buffer",
                   test_typed_port_gives_a_view_of_a_buffer);
  add_test_for_each_flag ("/ports/number-is-converted-by-each-signature",
                          test_number_is_converted_by_each_signature);
  g_test_add_func ("/ports/number-is-kept-exactly", test_number_is_kept_exactly);
  g_test_add_func ("/ports/port-outside-a-graph-passes-its-value",
                   test_port_outside_a_graph_passes_its_value);
  g_test_add_func ("/ports/clone-has-ports-of-its-own", test_clone_has_ports_of_its_own);
  add_test_for_each_flag ("/ports/update-resets-the-values", test_update_resets_the_values);
  g_test_add_func ("/ports/rebind-moves-a-port-whole", test_rebind_moves_a_port_whole);
  g_test_add_func ("/ports/setter-takes-a-node-off-and-on-a-port",
                   test_setter_takes_a_node_off_and_on_a_port);
  g_test_add_func ("/ports/number-notifies-only-when-it-changes",
                   test_number_notifies_only_when_it_changes);
  g_test_add_func ("/ports/nodes-notify-what-a-port-moved", test_nodes_notify_what_a_port_moved);
  g_test_add_func ("/ports/binding-drives-a-number", test_binding_drives_a_number);
  g_test_add_func ("/ports/executable-keeps-an-owner", test_executable_keeps_an_owner);

  return g_test_run ();
}
