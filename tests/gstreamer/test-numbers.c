/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Number ports as the element's children. */

#include <gst/controller/controller.h>

#include "fixture.h"

static const Filter filter = { { 8, 4, 4 }, { 8, 4, 4 } };

static double
get_gain (GstElement *element)
{
  double gain;

  gst_child_proxy_get (GST_CHILD_PROXY (element), "gain::number", &gain, NULL);
  return gain;
}

static void
set_gain (GstElement *element, double gain)
{
  gst_child_proxy_set (GST_CHILD_PROXY (element), "gain::number", gain, NULL);
}

static void
test_children_follow_location (void)
{
  g_autoptr (GstElement) element =
      gst_object_ref_sink (gst_element_factory_make ("cuggraph", NULL));
  GstChildProxy *proxy = GST_CHILD_PROXY (element);

  g_object_set (element, "location", save_filters (&filter, 1), NULL);
  g_assert_cmpuint (gst_child_proxy_get_children_count (proxy), ==, 1);
  g_assert_cmpfloat (get_gain (element), ==, SAVED_GAIN);

  set_gain (element, 7);
  g_object_set (element, "location", save_filters (&filter, 1), NULL);
  g_assert_cmpfloat (get_gain (element), ==, 7);

  g_object_set (element, "location", NULL, NULL);
  g_assert_cmpuint (gst_child_proxy_get_children_count (proxy), ==, 0);
}

static const char *
save_filter_with_gain (int gain)
{
  g_autoptr (CugGraph) graph = build_filter (&filter);

  cug_port_set_number (checked (cug_graph_get_port (graph, "gain", &error)), gain);
  return save_graphs (&graph, 1);
}

static void
test_unset_child_shows_the_new_file (void)
{
  g_autoptr (GstElement) element =
      gst_object_ref_sink (gst_element_factory_make ("cuggraph", NULL));

  for (int gain = 5; gain < 7; gain++)
    {
      g_object_set (element, "location", save_filter_with_gain (gain), NULL);
      g_assert_cmpfloat (get_gain (element), ==, gain);
    }
}

static void
count_notification (guint *n_notifications)
{
  (*n_notifications)++;
}

static void
test_only_changes_notify (void)
{
  const char *path = save_filters (&filter, 1);
  g_autoptr (GstElement) element =
      gst_object_ref_sink (gst_element_factory_make ("cuggraph", NULL));
  guint n_notifications = 0;

  g_signal_connect_swapped (element, "notify", G_CALLBACK (count_notification), &n_notifications);
  g_signal_connect_swapped (element, "deep-notify::number", G_CALLBACK (count_notification),
                            &n_notifications);
  for (int i = 0; i < 2; i++)
    {
      g_object_set (element, "location", path, "device", "cpu", "zero-copy", TRUE, NULL);
      set_gain (element, 7);
      g_assert_cmpuint (n_notifications, ==, 4);
    }
}

static void
test_set_while_playing (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));

  rig_set_size (rig, filter.input);
  for (int gain = 0; gain < 5; gain++)
    {
      set_gain (rig->element, gain);
      rig_assert_filters (rig, new_frame (filter.input), &filter, gain);
    }
}

static void
test_refused (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));

  rig_set_size (rig, filter.input);
  for (int i = 0; i < 3; i++)
    {
      set_gain (rig->element, i + 0.5);
      rig_assert_filters (rig, new_frame (filter.input), &filter, SAVED_GAIN);
      g_assert_cmpfloat (get_gain (rig->element), ==, SAVED_GAIN);
    }

  assert_one_message (rig->bus, GST_MESSAGE_WARNING, GST_RESOURCE_ERROR,
                      GST_RESOURCE_ERROR_SETTINGS, "*gain*0.5*");

  /* After a frame with no refusal, the next one is news again. */
  rig_assert_filters (rig, new_frame (filter.input), &filter, SAVED_GAIN);
  set_gain (rig->element, 7.5);
  rig_assert_filters (rig, new_frame (filter.input), &filter, SAVED_GAIN);
  assert_one_message (rig->bus, GST_MESSAGE_WARNING, GST_RESOURCE_ERROR,
                      GST_RESOURCE_ERROR_SETTINGS, "*gain*7.5*");

  set_gain (rig->element, 9);
  rig_assert_filters (rig, new_frame (filter.input), &filter, 9);
}

static void
test_control_source (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));
  g_autoptr (GstControlSource) ramp = gst_interpolation_control_source_new ();
  g_autoptr (GObject) child =
      gst_child_proxy_get_child_by_name (GST_CHILD_PROXY (rig->element), "gain");
  GstObject *gain = GST_OBJECT (child);
  GstSegment segment;

  /* The slope is exact in binary, since the port takes only whole numbers. */
  g_object_set (ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (ramp), 0, 10);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (ramp), 16 * 1024, 26);
  g_assert_true (gst_object_add_control_binding (
      gain, gst_direct_control_binding_new_absolute (gain, "number", ramp)));

  /* The source goes by stream time. */
  rig_set_size (rig, filter.input);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.time = 4 * 1024;
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_segment (&segment)));

  for (int i = 0; i < 8; i++)
    {
      GstBuffer *frame = new_frame (filter.input);

      GST_BUFFER_PTS (frame) = i * 1024;
      rig_assert_filters (rig, frame, &filter, 14 + i);
    }
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  g_test_add_func ("/numbers/children-follow-location", test_children_follow_location);
  g_test_add_func ("/numbers/unset-child-shows-the-new-file", test_unset_child_shows_the_new_file);
  g_test_add_func ("/numbers/only-changes-notify", test_only_changes_notify);
  g_test_add_func ("/numbers/set-while-playing", test_set_while_playing);
  g_test_add_func ("/numbers/refused", test_refused);
  g_test_add_func ("/numbers/control-source", test_control_source);
  return fixture_run ();
}
