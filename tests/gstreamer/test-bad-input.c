/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each failure posts one error that names its cause, and the pipeline can still be stopped. */

#include "watch.h"

#define PIPELINE "videotestsrc num-buffers=3 ! cuggraph name=filter ! fakesink"

static const Filter filter = { { 8, 4, 4 }, { 8, 4, 4 } };

/* The same pipeline then plays with good settings. */
static void
assert_does_not_start (
    const char *path, const char *device, GQuark domain, int code, const char *pattern)
{
  g_autoptr (GstElement) pipeline = new_pipeline (PIPELINE, path);
  GstChildProxy *proxy = GST_CHILD_PROXY (pipeline);
  Watch watch = { &filter, SAVED_GAIN };

  gst_child_proxy_set (proxy, "filter::device", device, NULL);
  g_assert_cmpint (gst_element_set_state (pipeline, GST_STATE_PLAYING), ==,
                   GST_STATE_CHANGE_FAILURE);
  assert_one_message (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR, domain, code, pattern);
  g_assert_cmpint (gst_element_set_state (pipeline, GST_STATE_NULL), ==, GST_STATE_CHANGE_SUCCESS);

  gst_child_proxy_set (proxy, "filter::location", save_filters (&filter, 1), "filter::device", NULL,
                       NULL);
  watch_attach (&watch, pipeline);
  play_to_end (pipeline);
  g_assert_cmpuint (watch.n_frames, ==, 3);
}

static void
test_missing_file (void)
{
  assert_does_not_start (NULL, NULL, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                         "*set the property location*");
  assert_does_not_start ("", NULL, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                         "*set the property location*");
  assert_does_not_start (new_path (), NULL, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                         "*.cug*No such file*");
}

static void
test_damaged_file (void)
{
  const char *path = save_filters (&filter, 1);
  g_autofree char *bytes = NULL;
  gsize size;

  assert_ok (g_file_get_contents (path, &bytes, &size, &error));
  assert_ok (g_file_set_contents (path, bytes, size / 2, &error));
  assert_does_not_start (path, NULL, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ,
                         "*cut short*");

  bytes[size - 1] ^= 1;
  assert_ok (g_file_set_contents (path, bytes, size, &error));
  assert_does_not_start (path, NULL, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ, "*damaged*");
}

static void
test_unknown_device (void)
{
  assert_does_not_start (save_filters (&filter, 1), "abacus", GST_RESOURCE_ERROR,
                         GST_RESOURCE_ERROR_OPEN_READ, "*abacus*");
}

static void
add_typed_input (CugGraph *graph, CugDataType type, const gint64 *shape, gsize n_dimensions)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (256, 0);
  g_autoptr (CugStridedView) view =
      checked (cug_strided_view_new (buffer, type, shape, n_dimensions, &error));

  assert_ok (cug_graph_add_input (graph, "extra", CUG_ARG (view), &error));
}

static void
test_ports_do_not_fit (void)
{
  const gint64 shape[] = { 4, 4, 4 };
  g_autoptr (CugBuffer) plain = test_allocate_filled (256, 0);
  CugGraph *graphs[6];
  g_autoptr (Rig) rig = NULL;

  for (int i = 0; i < 3; i++)
    graphs[i] = checked (cug_graph_new (test_get_device (), &error));
  add_typed_input (graphs[0], CUG_DATA_TYPE_FLOAT32, shape, 3);
  add_typed_input (graphs[1], CUG_DATA_TYPE_UINT8, (gint64[]){ 16, 16 }, 2);
  assert_ok (cug_graph_add_output (graphs[2], "bytes", CUG_ARG (plain), &error));
  graphs[3] = build_filter (&(Filter){ filter.input, { 8, 4, 2 } });
  graphs[4] = build_filter (&filter);
  add_typed_input (graphs[4], CUG_DATA_TYPE_UINT8, shape, 3);
  graphs[5] = build_filter (&filter);

  assert_does_not_start (save_graphs (graphs, 5), NULL, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                         "*.cug: No graph can filter video."
                         "*“graph0”, the input “extra” is float32 [4, 4, 4]."
                         "*“graph0”, there is no typed output."
                         "*“graph1”, the input “extra” is uint8 [16, 16]."
                         "*“graph2”, there is no typed input."
                         "*“graph2”, the output “bytes” has no type*a view."
                         "*“graph3”, the output “result” is uint8 [4, 8, 2]."
                         "*“graph4”, there is more than one typed input: “frame” and “extra”."
                         "*fits if*[height, width, channels]*");

  /* Beside one that fits, they do no harm. */
  rig = rig_new (save_graphs (graphs, 6));
  rig_set_size (rig, filter.input);
  rig_assert_filters (rig, new_frame (filter.input), &filter, SAVED_GAIN);

  for (guint i = 0; i < G_N_ELEMENTS (graphs); i++)
    g_object_unref (graphs[i]);
}

static void
test_caps_are_sent (void)
{
  const Size other = { 17, 4, 4 };
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));

  rig_set_size (rig, other);
  for (int i = 0; i < 3; i++)
    g_assert_cmpint (gst_harness_push (rig->harness, new_frame (other)), ==,
                     GST_FLOW_NOT_NEGOTIATED);
  assert_one_message (rig->bus, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                      "No graph of the file takes video/x-raw, format=(string)RGBA, width=(int)17, "
                      "height=(int)4. Its graphs take*width=(int)8*videoscale*");
}

/* A source such as appsrc sends its caps without asking. */
static void
test_output_of_sent_caps_is_refused (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));
  g_autoptr (GstCaps) caps = size_to_caps (filter.input);

  gst_harness_set_sink_caps_str (rig->harness, "video/x-raw, format=RGB");
  gst_pad_push_event (rig->harness->srcpad, gst_event_new_caps (caps));
  assert_one_message (rig->bus, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                      "The next element takes nothing*RGBA*after the element");
}

/* The source posts the error, after the element's warning. */
static void
assert_does_not_negotiate (const char *description, const char *pattern)
{
  g_autoptr (GstElement) pipeline = new_pipeline (description, save_filters (&filter, 1));
  GstBus *bus = GST_ELEMENT_BUS (pipeline);
  g_autoptr (GstMessage) warning = NULL;
  g_autoptr (GstMessage) end = NULL;
  g_autoptr (GError) cause = NULL;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  warning =
      gst_bus_timed_pop_filtered (bus, 120 * GST_SECOND, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
  gst_message_parse_warning (warning, &cause, NULL);
  assert_matches (cause->message, pattern);

  end = await_end (pipeline);
  g_assert_cmpstr (GST_MESSAGE_TYPE_NAME (end), ==, "error");
  g_assert_cmpint (gst_element_set_state (pipeline, GST_STATE_READY), ==, GST_STATE_CHANGE_SUCCESS);
  assert_no_complaint (bus);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

static void
test_caps_are_asked_for (void)
{
  assert_does_not_negotiate (
      "videotestsrc ! video/x-raw,width=17 ! cuggraph name=filter ! fakesink",
      "No graph*width=(int)17*graphs take*width=(int)8*");
  assert_does_not_negotiate (
      "videotestsrc ! video/x-raw,width=17 ! videoconvert ! cuggraph name=filter ! fakesink",
      "No graph of the file takes video/x-raw, format=(string){ RGBA, RGB, GRAY8 }, "
      "width=(int)17*");
}

/* timeoverlay asks in this way, and then draws on the frame itself. */
static void
test_trial_of_a_feature_is_no_failure (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));
  g_autoptr (GstCaps) trial = gst_caps_from_string (
      "video/x-raw(memory:SystemMemory, meta:GstVideoOverlayComposition), format=RGBA");
  g_autoptr (GstCaps) answer = gst_pad_peer_query_caps (rig->harness->srcpad, trial);

  g_assert_true (gst_caps_is_empty (answer));
  assert_no_complaint (rig->bus);

  rig_set_size (rig, filter.input);
  rig_assert_filters (rig, new_frame (filter.input), &filter, SAVED_GAIN);
}

static void
test_location_is_fixed_while_playing (void)
{
  const char *path = save_filters (&filter, 1);
  g_autoptr (Rig) rig = rig_new (path);
  g_autofree char *location = NULL;

  g_test_expect_message (NULL, G_LOG_LEVEL_WARNING, "*location*only in the states NULL and READY");
  g_object_set (rig->element, "location", new_path (), NULL);
  g_test_assert_expected_messages ();

  g_object_get (rig->element, "location", &location, NULL);
  g_assert_cmpstr (location, ==, path);
  rig_set_size (rig, filter.input);
  rig_assert_filters (rig, new_frame (filter.input), &filter, SAVED_GAIN);
}

static void
test_output_is_refused (void)
{
  assert_does_not_negotiate (
      "videotestsrc ! cuggraph name=filter ! video/x-raw,format=RGB ! fakesink",
      "The next element takes nothing*RGBA*after the element");
}

static void
assert_frame_is_refused (GstBuffer *frame, const char *pattern)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));

  rig_set_size (rig, filter.input);
  g_assert_cmpint (gst_harness_push (rig->harness, frame), ==, GST_FLOW_ERROR);
  assert_one_message (rig->bus, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                      pattern);
}

static void
test_short_frame (void)
{
  GstBuffer *frame = new_frame (filter.input);

  gst_buffer_add_video_meta (frame, 0, GST_VIDEO_FORMAT_RGBA, 8, 4)->stride[0] = 64;
  assert_frame_is_refused (frame, "*128 bytes do not hold 4 rows of 32 bytes*stride 64");
  assert_frame_is_refused (new_frame ((Size){ 8, 3, 4 }), "*96 bytes*128 bytes");
}

static void
test_meta_contradicts_caps (void)
{
  GstBuffer *gray = new_frame (filter.input), *narrow = new_frame (filter.input);

  gst_buffer_add_video_meta (gray, 0, GST_VIDEO_FORMAT_GRAY8, 8, 4);
  assert_frame_is_refused (gray, "*GRAY8 of 8x4*caps say RGBA of 8x4");
  gst_buffer_add_video_meta (narrow, 0, GST_VIDEO_FORMAT_RGBA, 7, 4);
  assert_frame_is_refused (narrow, "*RGBA of 7x4*caps say RGBA of 8x4");
}

/* A device stays lost for the rest of its process. */
static void
test_lost_device (void)
{
  g_autoptr (GstElement) pipeline = NULL;
  g_autoptr (GstMessage) end = NULL;
  g_autoptr (Rig) rig = NULL;
  const char *path;

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 120 * G_USEC_PER_SEC, G_TEST_SUBPROCESS_DEFAULT);
      g_test_trap_assert_passed ();
      return;
    }

  path = save_filters (&filter, 1);
  rig = rig_new (path);
  rig_set_size (rig, filter.input);
  rig_assert_filters (rig, new_frame (filter.input), &filter, SAVED_GAIN);

  pipeline = new_pipeline (
      "videotestsrc ! cuggraph name=filter gain::number=" LOSING_GAIN " ! fakesink", path);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  end = await_end (pipeline);
  g_assert_cmpstr (GST_MESSAGE_TYPE_NAME (end), ==, "error");
  g_assert_cmpstr (GST_MESSAGE_SRC_NAME (end), ==, "filter");
  g_assert_cmpint (gst_element_set_state (pipeline, GST_STATE_NULL), ==, GST_STATE_CHANGE_SUCCESS);

  for (int i = 0; i < 3; i++)
    g_assert_cmpint (gst_harness_push (rig->harness, new_frame (filter.input)), ==, GST_FLOW_ERROR);
  assert_one_message (rig->bus, GST_MESSAGE_ERROR, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED,
                      "*device*");

  g_assert_cmpint (gst_element_set_state (pipeline, GST_STATE_PLAYING), ==,
                   GST_STATE_CHANGE_FAILURE);
  assert_one_message (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR, GST_RESOURCE_ERROR,
                      GST_RESOURCE_ERROR_OPEN_READ, "*device*");
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  g_test_add_func ("/bad-input/missing-file", test_missing_file);
  g_test_add_func ("/bad-input/damaged-file", test_damaged_file);
  g_test_add_func ("/bad-input/unknown-device", test_unknown_device);
  g_test_add_func ("/bad-input/ports-do-not-fit", test_ports_do_not_fit);
  g_test_add_func ("/bad-input/caps-are-sent", test_caps_are_sent);
  g_test_add_func ("/bad-input/caps-are-asked-for", test_caps_are_asked_for);
  g_test_add_func ("/bad-input/output-is-refused", test_output_is_refused);
  g_test_add_func ("/bad-input/output-of-sent-caps-is-refused",
                   test_output_of_sent_caps_is_refused);
  g_test_add_func ("/bad-input/trial-of-a-feature-is-no-failure",
                   test_trial_of_a_feature_is_no_failure);
  g_test_add_func ("/bad-input/location-is-fixed-while-playing",
                   test_location_is_fixed_while_playing);
  g_test_add_func ("/bad-input/short-frame", test_short_frame);
  g_test_add_func ("/bad-input/meta-contradicts-caps", test_meta_contradicts_caps);
  g_test_add_func ("/bad-input/lost-device", test_lost_device);
  return fixture_run ();
}
