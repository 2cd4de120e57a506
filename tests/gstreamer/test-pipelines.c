/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The element among others. */

#include "watch.h"

static const Filter padded = { { 35, 18, 3 }, { 21, 10, 1 } };
static const Filter square = { { 32, 16, 4 }, { 32, 16, 4 } };

static void
assert_plays (const char *description, const Filter *filter, int gain)
{
  g_autoptr (GstElement) pipeline = new_pipeline (description, save_filters (filter, 1));
  Watch watch = { filter, gain };

  watch_attach (&watch, pipeline);
  play_to_end (pipeline);
  g_assert_cmpuint (watch.n_frames, ==, 20);
}

static void
test_caps_from_file (void)
{
  assert_plays (
      "videotestsrc pattern=snow num-buffers=20 ! cuggraph name=filter gain::number=2 ! fakesink",
      &padded, 2);
}

static void
test_converters (void)
{
  assert_plays (
      "videotestsrc pattern=snow num-buffers=20 ! video/x-raw,format=I420,width=64,height=48 "
      "! videoconvert ! videoscale ! queue ! cuggraph name=filter ! queue ! videoconvert "
      "! video/x-raw,format=NV12 ! fakesink",
      &padded, SAVED_GAIN);
}

static void
test_tee (void)
{
  assert_plays (
      "videotestsrc pattern=snow num-buffers=20 ! tee name=both ! queue ! cuggraph name=filter "
      "! fakesink both. ! queue ! fakesink",
      &square, SAVED_GAIN);
}

static void
test_two_in_a_row (void)
{
  const char *path = save_filters (&square, 1);
  g_autoptr (GstElement) pipeline =
      new_pipeline ("videotestsrc pattern=snow num-buffers=20 ! cuggraph name=first ! queue "
                    "! cuggraph name=filter gain::number=5 ! fakesink",
                    path);
  Watch watch = { &square, 5 };

  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "first::location", path, NULL);
  watch_attach (&watch, pipeline);
  play_to_end (pipeline);
  g_assert_cmpuint (watch.n_frames, ==, 20);
}

static void
await_preroll (GstElement *pipeline)
{
  g_assert_cmpint (gst_element_get_state (pipeline, NULL, NULL, 120 * GST_SECOND), ==,
                   GST_STATE_CHANGE_SUCCESS);
}

static void
seek (GstElement *pipeline, GstClockTime time)
{
  g_assert_true (gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, time));
  await_preroll (pipeline);
}

static void
test_seeks (void)
{
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc pattern=snow ! video/x-raw,framerate=25/1 ! cuggraph name=filter ! fakesink",
      save_filters (&square, 1));
  Watch watch = { &square, SAVED_GAIN };

  watch_attach (&watch, pipeline);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  await_preroll (pipeline);
  for (int i = 0; i < 20; i++)
    seek (pipeline, i * GST_SECOND);

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  await_preroll (pipeline);
  for (int i = 9; i >= 0; i--)
    {
      seek (pipeline, i * GST_SECOND);
      g_assert_cmpuint (watch.last_time, ==, i * GST_SECOND);
    }

  assert_no_complaint (GST_ELEMENT_BUS (pipeline));
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_clear_buffer (&watch.input);
}

static void
test_live_latency (void)
{
  g_autoptr (GstElement) pipeline =
      new_pipeline ("videotestsrc is-live=true ! video/x-raw,framerate=25/1 ! cuggraph name=filter "
                    "! fakesink sync=true processing-deadline=0",
                    save_filters (&square, 1));
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime latency;
  gboolean is_live;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  await_preroll (pipeline);
  g_assert_true (gst_element_query (pipeline, query));
  gst_query_parse_latency (query, &is_live, &latency, NULL);
  g_assert_true (is_live);
  g_assert_cmpuint (latency, ==, GST_SECOND / 25);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  g_test_add_func ("/pipelines/caps-from-file", test_caps_from_file);
  g_test_add_func ("/pipelines/converters", test_converters);
  g_test_add_func ("/pipelines/tee", test_tee);
  g_test_add_func ("/pipelines/two-in-a-row", test_two_in_a_row);
  g_test_add_func ("/pipelines/seeks", test_seeks);
  g_test_add_func ("/pipelines/live-latency", test_live_latency);
  return fixture_run ();
}
