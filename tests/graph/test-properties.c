/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-object-private.h"
#include "fixture.h"

#define NOTIFIED_KEY "notified"

static void
note_property (GObject *object, GParamSpec *property, GPtrArray *names)
{
  g_ptr_array_add (names, (gpointer) property->name);
}

static gpointer
watch (gpointer object)
{
  GPtrArray *names = g_ptr_array_new ();

  g_object_set_data_full (object, NOTIFIED_KEY, names, (GDestroyNotify) g_ptr_array_unref);
  g_signal_connect (object, "notify", G_CALLBACK (note_property), names);
  return object;
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return g_strcmp0 (*(const char *const *) a, *(const char *const *) b);
}

/* The names that were notified since the last call, in alphabetical order. */
static char *
take_notified (gpointer object)
{
  GPtrArray *names = g_object_get_data (object, NOTIFIED_KEY);
  char *text;

  g_ptr_array_sort (names, compare_names);
  g_ptr_array_add (names, NULL);
  text = g_strjoinv (" ", (char **) names->pdata);
  g_ptr_array_set_size (names, 0);
  return text;
}

#define assert_notified(object, expected)                                                          \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autofree char *notified_ = take_notified (object);                                           \
    g_assert_cmpstr (notified_, ==, expected);                                                     \
  }                                                                                                \
  G_STMT_END

/* The first write notifies @expected, and the same again notifies nothing. */
#define assert_changes(object, name, value, expected)                                              \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_object_set (object, name, value, NULL);                                                      \
    assert_notified (object, expected);                                                            \
    g_object_set (object, name, value, NULL);                                                      \
    assert_notified (object, "");                                                                  \
  }                                                                                                \
  G_STMT_END

/* A second warning, or a critical, would be fatal. */
#define assert_refuses(object, name, value, pattern)                                               \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_test_expect_message ("Cug", G_LOG_LEVEL_WARNING, "Cannot set *:" name ": " pattern);         \
    g_object_set (object, name, value, NULL);                                                      \
    g_test_assert_expected_messages ();                                                            \
    assert_notified (object, "");                                                                  \
  }                                                                                                \
  G_STMT_END

static CugStridedView *
view_row (CugBuffer *buffer, CugDataType type)
{
  gint64 length = (gint64) (cug_buffer_get_size (buffer) / cug_data_type_get_size (type));

  return new_matrix (buffer, type, 1, length, length, 1);
}

static CugStridedView *
new_scalar (float value)
{
  g_autoptr (CugBuffer) buffer = NULL;
  int bits;

  memcpy (&bits, &value, sizeof bits);
  buffer = new_number (bits);
  return view_row (buffer, CUG_DATA_TYPE_FLOAT32);
}

static float
read_scalar (CugStridedView *view)
{
  float value;

  test_read (cug_strided_view_get_buffer (view), &value, sizeof value);
  return value;
}

static CugMemsetNode *
add_fill (CugGraph *graph, CugBuffer *buffer, gint64 value, guint width)
{
  return checked (cug_graph_add_memset (graph, ROOT, buffer, value, width, &error));
}

static void
test_enabled (Subject *subject, gconstpointer data)
{
  g_autoptr (CugBuffer) sum = new_number (0);
  CugNode *node = watch (subject_edit (subject, add_add (subject->graph, ROOT, sum, 5)));

  assert_changes (node, "enabled", FALSE, "enabled");
  subject_run (subject);
  g_assert_cmpint (take_number (sum), ==, 0);

  assert_changes (node, "enabled", TRUE, "enabled");
  subject_run (subject);
  g_assert_cmpint (take_number (sum), ==, 5);
}

static void
test_config (Subject *subject, gconstpointer data)
{
  g_autoptr (CugKernel) kernel =
      test_get_kernel ("__global__ void count (int *n) { atomicAdd (n, 1); }", "count");
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new (2, 3);
  g_autoptr (CugLaunchConfig) too_wide = cug_launch_config_new (1, 5000);
  g_autoptr (CugBuffer) count = new_number (0);
  CugKernelNode *node = checked (
      cug_graph_add_kernel (subject->graph, ROOT, kernel, ONE_THREAD, CUG_ARGS (count), &error));

  node = watch (subject_edit (subject, node));
  assert_changes (node, "config", config, "config");
  assert_refuses (node, "config", too_wide, "*5000*");
  assert_refuses (node, "config", NULL, "It takes a CugLaunchConfig, not NULL");
  subject_run (subject);
  g_assert_cmpint (read_number (count), ==, 6);
}

static void
test_child_graph (Subject *subject, gconstpointer data)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) first = new_append_graph (log, 1), second = new_append_graph (log, 2);
  g_autoptr (CugGraph) own = NULL;
  CugChildGraphNode *node =
      checked (cug_graph_add_child_graph (subject->graph, ROOT, first, &error));

  node = watch (subject_edit (subject, node));
  g_object_set (node, "graph", second, NULL);
  assert_notified (node, subject->way == BY_GET_NODE ? "" : "graph");

  g_object_get (node, "graph", &own, NULL);
  assert_changes (node, "graph", own, "");
  assert_refuses (node, "graph", NULL, "It takes a CugGraph, not NULL");
  subject_run (subject);
  g_assert_cmpint (read_number (log), ==, 2);
}

static void
test_events (void)
{
  g_autoptr (CugEvent) first = new_event (), second = new_event (), closed = new_event ();
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer record = watch (checked (cug_graph_add_event_record (graph, ROOT, first, &error)));
  gpointer wait = watch (checked (cug_graph_add_event_wait (graph, ROOT, first, &error)));

  cug_event_close (closed);
  assert_changes (record, "event", second, "event");
  assert_changes (wait, "event", second, "event");
  assert_refuses (record, "event", closed, "*closed*");
  assert_refuses (wait, "event", NULL, "It takes a CugEvent, not NULL");
  g_assert_true (cug_event_record_node_get_event (record) == second);
  g_assert_true (cug_event_wait_node_get_event (wait) == second);
}

static void
test_fill_value (Subject *subject, gconstpointer data)
{
  g_autoptr (CugBuffer) number = new_number (0);
  CugMemsetNode *node = watch (subject_edit (subject, add_fill (subject->graph, number, 1, 2)));

  assert_changes (node, "value", (gint64) 0x102, "pattern value");
  assert_refuses (node, "value", (gint64) 0x10000, "The value 65536 does not fit a width of 2*");
  subject_run (subject);
  g_assert_cmphex (read_number (number), ==, 0x1020102);

  assert_changes (node, "width", 4, "pattern width");
  assert_refuses (node, "width", 1, "The value 258 does not fit a width of 1*");
  assert_refuses (node, "width", 3, "*1, 2, 4 or 8 bytes, not 3*");
  subject_run (subject);
  g_assert_cmphex (read_number (number), ==, 0x102);
}

static void
test_fill_pattern (void)
{
  static const guint8 zeros[96];
  g_autoptr (GBytes) pattern = g_bytes_new_static ("\7\7\7", 3);
  g_autoptr (GBytes) long_pattern = g_bytes_new_static (zeros, sizeof zeros);
  g_autoptr (CugBuffer) buffer = test_allocate (sizeof zeros);
  g_autoptr (CugGraph) graph = new_graph ();
  CugMemsetNode *node = watch (add_fill (graph, buffer, 1, 1));

  assert_changes (node, "pattern", pattern, "pattern value width");
  assert_changes (node, "width", 3, "");
  assert_refuses (node, "pattern", NULL, "It takes a GBytes, not NULL");
  assert_refuses (node, "pattern", long_pattern, "*96 bytes*use set_pattern()");
  test_run (graph);
  test_assert_bytes (buffer, 0, sizeof zeros, 7);

  assert_ok (cug_memset_node_set_pattern (node, long_pattern, &error));
  assert_notified (node, "pattern value width");
  assert_changes (node, "pattern", long_pattern, "");
}

static void
test_fill_destination (Subject *subject, gconstpointer data)
{
  g_autoptr (CugBuffer) first = new_number (0), second = new_number (0), third = new_number (0);
  g_autoptr (CugStridedView) view = view_row (third, CUG_DATA_TYPE_INT32);
  g_autoptr (CugStridedView) bytes = view_row (third, CUG_DATA_TYPE_UINT8);
  CugMemsetNode *node = watch (subject_edit (subject, add_fill (subject->graph, first, 7, 4)));

  assert_changes (node, "destination", second, "destination");
  assert_refuses (node, "destination", NULL, "It takes a CugBuffer, not NULL");
  subject_run (subject);
  g_assert_cmpint (read_number (second), ==, 7);

  assert_changes (node, "destination-view", view, "destination destination-view");
  assert_refuses (node, "destination-view", bytes, "*not of the new view's type");
  subject_run (subject);
  g_assert_cmpint (read_number (third), ==, 7);
  g_assert_cmpint (read_number (first), ==, 0);
}

static void
test_copy_buffers (Subject *subject, gconstpointer data)
{
  g_autoptr (CugBuffer) old_to = new_number (0), old_from = new_number (1);
  g_autoptr (CugBuffer) to = new_number (0), from = new_number (0x1020304);
  CugMemcpyNode *node =
      checked (cug_graph_add_memcpy (subject->graph, ROOT, old_to, old_from, -1, &error));

  node = watch (subject_edit (subject, node));
  assert_changes (node, "size", (guint64) 2, "size");
  assert_changes (node, "destination", to, "destination");
  assert_changes (node, "source", from, "source");
  assert_refuses (node, "size", (guint64) 5, "*5*");
  assert_refuses (node, "size", G_MAXUINT64, "No buffer has 18446744073709551615 bytes*");
  assert_refuses (node, "source", NULL, "It takes a CugBuffer, not NULL");
  subject_run (subject);
  g_assert_cmphex (read_number (to), ==, 0x304);
}

static void
test_copy_views (Subject *subject, gconstpointer data)
{
  g_autoptr (CugStridedView) old_to = new_scalar (0), old_from = new_scalar (1);
  g_autoptr (CugStridedView) to = new_scalar (0), from = new_scalar (2);
  CugMemcpyNode *node =
      checked (cug_graph_add_memcpy_views (subject->graph, ROOT, old_to, old_from, &error));

  node = watch (subject_edit (subject, node));
  assert_changes (node, "destination-view", to, "destination destination-view");
  assert_changes (node, "source-view", from, "source source-view");
  assert_refuses (node, "source-view", NULL, "It takes a CugStridedView, not NULL");
  subject_run (subject);
  g_assert_cmpfloat (read_scalar (to), ==, 2);
}

static void
test_gemm (Subject *subject, gconstpointer data)
{
  g_autoptr (CugStridedView) one = new_scalar (1), old_c = new_scalar (0);
  g_autoptr (CugStridedView) a = new_scalar (2), b = new_scalar (3), c = new_scalar (4);
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));
  CugGemmNode *node =
      checked (cug_graph_add_gemm (subject->graph, ROOT, blas, one, one, old_c, 1, 0, &error));

  subject->flags = ALLOW_REBUILD;
  node = watch (subject_edit (subject, node));
  assert_changes (node, "alpha", 10.0, "alpha");
  assert_changes (node, "beta", 0.5, "beta");
  assert_changes (node, "a", a, "a");
  assert_changes (node, "b", b, "b");
  assert_changes (node, "c", c, "c");
  assert_refuses (node, "a", NULL, "It takes a CugStridedView, not NULL");
  subject_run (subject);
  g_assert_cmpfloat (read_scalar (c), ==, 62);
}

/* The CPU device needs no NCCL. */
static void
test_collective (void)
{
  CugDevice *device = cug_device_get_cpu ();
  g_autoptr (CugMemoryResource) memory = cug_device_get_memory_resource (device);
  g_autoptr (CugBuffer) from = allocate_from (memory, 4), to = allocate_from (memory, 4);
  g_autoptr (CugStridedView) a = view_row (from, CUG_DATA_TYPE_INT32), source = NULL;
  g_autoptr (CugStridedView) b = view_row (to, CUG_DATA_TYPE_INT32), destination = NULL;
  g_autoptr (GBytes) id = checked (cug_communicator_generate_id (device, &error));
  g_autoptr (CugCommunicator) made =
      checked (cug_communicator_new (device, id, 0, 1, NULL, &error));
  g_autoptr (CugGraphBuilder) builder = checked (cug_graph_builder_new (device, &error));
  g_autoptr (CugCommunicator) communicator = NULL;
  g_autoptr (CugDevice) its_device = NULL;
  g_autoptr (CugGraph) graph = NULL;
  int rank, size;

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  assert_ok (cug_communicator_all_gather (made, a, b, CUG_STREAM (builder), &error));
  graph = end_capture (builder);

  g_object_get (get_node (graph, 0), "communicator", &communicator, "source", &source,
                "destination", &destination, NULL);
  g_assert_true (communicator == made);
  g_assert_true (source == a);
  g_assert_true (destination == b);
  watch (get_node (graph, 0));
  assert_refuses (get_node (graph, 0), "enabled", FALSE, "*disabled*");

  g_object_get (communicator, "device", &its_device, "rank", &rank, "size", &size, NULL);
  g_assert_true (its_device == device);
  g_assert_cmpint (rank, ==, 0);
  g_assert_cmpint (size, ==, 1);
}

static void
test_several_at_once (void)
{
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  CugMemsetNode *node = watch (add_fill (graph, number, 1, 1));

  g_object_set (node, "width", 4, "value", (gint64) 1000, "enabled", TRUE, NULL);
  assert_notified (node, "pattern value width");
  g_assert_cmpint (run_and_take (graph, number), ==, 1000);
}

static void
test_binding (void)
{
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  CugMemsetNode *node = watch (add_fill (graph, number, 1, 4));
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  CugMemsetNode *running = watch (get_exec_node (exec, node));

  g_object_bind_property (node, "value", running, "value", G_BINDING_BIDIRECTIONAL);
  assert_ok (cug_memset_node_set_value (node, 2, 4, &error));
  assert_notified (node, "pattern value");
  assert_notified (running, "pattern value");
  g_assert_cmpint (launch_and_take (exec, number), ==, 2);

  assert_changes (running, "value", (gint64) 3, "pattern value");
  assert_notified (node, "pattern value");
  g_assert_cmpint (run_and_take (graph, number), ==, 3);
}

static void
test_closed_and_empty (void)
{
  g_autoptr (GObject) empty = watch (g_object_new (CUG_TYPE_GEMM_NODE, NULL));
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (GObject) node = watch (g_object_ref (add_fill (graph, number, 1, 4)));

  cug_graph_close (graph);
  assert_refuses (node, "value", (gint64) 2, "The graph was closed");
  assert_refuses (node, "width", 4, "The graph was closed");
  assert_refuses (node, "enabled", FALSE, "The graph was closed");
  assert_refuses (empty, "alpha", 2.0, "This node is empty*");
}

static void
test_limit (void)
{
  g_autoptr (CugMemoryResource) tracker = watch (new_tracker ());

  assert_changes (tracker, "limit", (guint64) 100, "limit");
  cug_tracking_memory_resource_set_limit (CUG_TRACKING_MEMORY_RESOURCE (tracker), 100);
  assert_notified (tracker, "");
}

G_DECLARE_FINAL_TYPE (TestSlider, test_slider, TEST, SLIDER, GObject)

struct _TestSlider
{
  GObject parent_instance;
  double position;
};

G_DEFINE_FINAL_TYPE (TestSlider, test_slider, G_TYPE_OBJECT)

static double
test_slider_get_position (TestSlider *self)
{
  return self->position;
}

static void
test_slider_set_position (TestSlider *self, double position)
{
  if (self->position == position)
    return;

  self->position = position;
  g_object_notify (G_OBJECT (self), "position");
}

static void
test_slider_class_init (TestSliderClass *klass)
{
  cug_class_add_accessors (
      klass, g_param_spec_double ("position", NULL, NULL, 0, 1, 0, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (test_slider_get_position), G_CALLBACK (test_slider_set_position));
}

static void
test_slider_init (TestSlider *self)
{
}

static void
test_slider_drives_a_factor (void)
{
  g_autoptr (TestSlider) slider = watch (g_object_new (test_slider_get_type (), NULL));
  g_autoptr (CugStridedView) a = new_scalar (4), c = new_scalar (0);
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));
  g_autoptr (CugGraph) graph = new_graph ();
  CugGemmNode *node = checked (cug_graph_add_gemm (graph, ROOT, blas, a, a, c, 1, 0, &error));

  g_object_bind_property (slider, "position", node, "alpha", G_BINDING_DEFAULT);
  assert_changes (slider, "position", 0.25, "position");
  test_run (graph);
  g_assert_cmpfloat (read_scalar (c), ==, 4);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_way ("/properties/enabled", test_enabled);
  add_test_for_each_way ("/properties/kernel/config", test_config);
  add_test_for_each_way ("/properties/child/graph", test_child_graph);
  g_test_add_func ("/properties/events", test_events);
  add_test_for_each_way ("/properties/fill/value-and-width-keep-each-other", test_fill_value);
  g_test_add_func ("/properties/fill/pattern", test_fill_pattern);
  add_test_for_each_way ("/properties/fill/destination", test_fill_destination);
  add_test_for_each_way ("/properties/copy/buffers", test_copy_buffers);
  add_test_for_each_way ("/properties/copy/views", test_copy_views);
  add_test_for_each_way ("/properties/gemm", test_gemm);
  g_test_add_func ("/properties/collective", test_collective);
  g_test_add_func ("/properties/several-at-once-notify-once-each", test_several_at_once);
  g_test_add_func ("/properties/binding/in-both-directions", test_binding);
  g_test_add_func ("/properties/binding/slider-drives-a-factor", test_slider_drives_a_factor);
  g_test_add_func ("/properties/closed-and-empty-nodes-refuse", test_closed_and_empty);
  g_test_add_func ("/properties/limit-notifies-only-a-change", test_limit);

  return g_test_run ();
}
