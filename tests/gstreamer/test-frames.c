/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the element makes of single frames, and in which memory. */

#include "allocations.h"
#include "fixture.h"

static const Filter square = { { 16, 8, 4 }, { 16, 8, 4 } };

/* Each frame takes another way to the ports than the one before it. */
static void
test_matches_host (gconstpointer data)
{
  const Filter *filter = data;
  g_autoptr (Rig) rig = rig_new (save_filters (filter, 1));

  rig_set_size (rig, filter->input);
  for (int i = 0; i < 4; i++)
    {
      g_object_set (rig->element, "zero-copy", i % 2 == 0, NULL);
      rig_assert_filters (rig, rig_acquire (rig, filter->input), filter, SAVED_GAIN);
      rig_assert_filters (rig, new_frame (filter->input), filter, SAVED_GAIN);
    }
}

static void
test_video_meta (void)
{
  const Size room = { 32, 16, 4 };
  const struct
  {
    gsize offset;
    int stride;
  } layouts[] = { { 0, 100 }, { 13, 67 }, { 64, 64 }, { 1, 64 }, { 7 * 80, -80 } };
  g_autoptr (Rig) rig = rig_new (save_filters (&square, 1));

  rig_set_size (rig, square.input);
  for (guint i = 0; i < 2 * G_N_ELEMENTS (layouts); i++)
    {
      GstBuffer *frame = i % 2 ? rig_acquire (rig, room) : new_frame (room);
      gsize offsets[GST_VIDEO_MAX_PLANES] = { layouts[i / 2].offset };
      int strides[GST_VIDEO_MAX_PLANES] = { layouts[i / 2].stride };

      gst_buffer_add_video_meta_full (frame, 0, GST_VIDEO_FORMAT_RGBA, 16, 8, 1, offsets, strides);
      rig_assert_filters (rig, frame, &square, SAVED_GAIN);
    }
}

static void
test_parts_of_memory (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&square, 1));
  g_autoptr (GstBuffer) large = NULL;
  GstBuffer *top, *bottom;

  rig_set_size (rig, square.input);
  large = rig_acquire (rig, (Size){ 16, 32, 4 });
  rig_assert_filters (rig, gst_buffer_copy_region (large, GST_BUFFER_COPY_MEMORY, 256, 512),
                      &square, SAVED_GAIN);

  top = gst_buffer_copy_region (large, GST_BUFFER_COPY_MEMORY, 1024, 256);
  bottom = gst_buffer_copy_region (large, GST_BUFFER_COPY_MEMORY, 0, 256);
  rig_assert_filters (rig, gst_buffer_append (top, bottom), &square, SAVED_GAIN);
}

static void
test_timestamps (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&square, 1));
  g_autoptr (GstBuffer) output = NULL;
  GstBuffer *input = new_frame (square.input);

  GST_BUFFER_PTS (input) = 1234;
  GST_BUFFER_DTS (input) = 1200;
  GST_BUFFER_DURATION (input) = 40;
  GST_BUFFER_OFFSET (input) = 7;
  gst_buffer_add_video_caption_meta (input, GST_VIDEO_CAPTION_TYPE_CEA608_RAW, (guint8 *) "ab", 2);
  gst_buffer_add_video_region_of_interest_meta (input, "face", 0, 0, 2, 2);

  rig_set_size (rig, square.input);
  output = gst_harness_push_and_pull (rig->harness, input);
  g_assert_cmpuint (GST_BUFFER_PTS (output), ==, 1234);
  g_assert_cmpuint (GST_BUFFER_DTS (output), ==, 1200);
  g_assert_cmpuint (GST_BUFFER_DURATION (output), ==, 40);
  g_assert_cmpuint (GST_BUFFER_OFFSET (output), ==, 7);
  g_assert_nonnull (gst_buffer_get_video_caption_meta (output));
  g_assert_null (gst_buffer_get_video_region_of_interest_meta (output));
}

static void
test_latency (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&square, 1));

  gst_harness_set_upstream_latency (rig->harness, 33 * GST_MSECOND);
  g_assert_cmpuint (gst_harness_query_latency (rig->harness), ==, 33 * GST_MSECOND);
}

static void
test_late_frames_are_dropped (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&square, 1));
  GstEvent *lateness = gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND, GST_SECOND);
  g_autoptr (GstBuffer) output = NULL;

  rig_set_size (rig, square.input);
  g_assert_true (gst_harness_push_upstream_event (rig->harness, lateness));
  for (int seconds = 1; seconds < 10; seconds += 8)
    {
      GstBuffer *frame = new_frame (square.input);

      GST_BUFFER_PTS (frame) = seconds * GST_SECOND;
      g_assert_cmpint (gst_harness_push (rig->harness, frame), ==, GST_FLOW_OK);
    }

  output = gst_harness_pull (rig->harness);
  g_assert_cmpuint (GST_BUFFER_PTS (output), ==, 9 * GST_SECOND);
}

static void
test_flush (void)
{
  g_autoptr (Rig) rig = rig_new (save_filters (&square, 1));
  GstSegment segment;

  rig_set_size (rig, square.input);
  rig_assert_filters (rig, new_frame (square.input), &square, SAVED_GAIN);

  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_start ()));
  g_assert_cmpint (gst_harness_push (rig->harness, new_frame (square.input)), ==,
                   GST_FLOW_FLUSHING);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_stop (TRUE)));

  gst_segment_init (&segment, GST_FORMAT_TIME);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_segment (&segment)));
  rig_assert_filters (rig, new_frame (square.input), &square, SAVED_GAIN);
}

static void
test_change_of_caps (void)
{
  const Filter filters[] = { square, { { 9, 5, 3 }, { 30, 7, 1 } }, { { 16, 8, 1 }, { 4, 4, 4 } } };
  g_autoptr (Rig) rig = rig_new (save_filters (filters, 3));
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (rig->harness->srcpad, NULL);

  g_assert_cmpuint (gst_caps_get_size (taken), ==, 3);
  gst_child_proxy_set (GST_CHILD_PROXY (rig->element), "gain::number", 5.0, NULL);
  for (guint i = 0; i < 6; i++)
    {
      const Filter *filter = &filters[i % 3];
      GstVideoInfo info, expected = size_to_info (filter->output);
      g_autoptr (GstCaps) caps = NULL;

      rig_set_size (rig, filter->input);
      rig_assert_filters (rig, new_frame (filter->input), filter, 5);

      caps = gst_pad_get_current_caps (rig->harness->sinkpad);
      g_assert_true (gst_video_info_from_caps (&info, caps));
      g_assert_true (gst_video_info_is_equal (&info, &expected));
    }
}

static void
test_downstream_chooses (void)
{
  const Filter filters[] = { square, { square.input, { 8, 4, 1 } } };
  g_autoptr (Rig) rig = rig_new (save_filters (filters, 2));

  gst_harness_set_sink_caps_str (rig->harness, "video/x-raw, format=GRAY8");
  rig_set_size (rig, square.input);
  rig_assert_filters (rig, new_frame (square.input), &filters[1], SAVED_GAIN);
}

static guint64
get_address (GstBuffer *buffer)
{
  GstMapInfo map;
  guint64 address;

  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  address = GPOINTER_TO_SIZE (map.data);
  gst_buffer_unmap (buffer, &map);
  return address;
}

static CugMemoryKind
get_kind (GstBuffer *buffer)
{
  g_autoptr (CugBuffer) wrapper = checked (
      cug_buffer_new_from_address (test_get_device (), get_address (buffer), 1, NULL, &error));

  return cug_buffer_get_kind (wrapper);
}

static void
test_pinned_pools (void)
{
  const Filter filter = { square.input, square.output, "locate" };
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));

  rig_set_size (rig, filter.input);
  for (gboolean zero_copy = FALSE; zero_copy <= TRUE; zero_copy++)
    {
      g_autoptr (GstBuffer) input = rig_acquire (rig, filter.input);
      g_autoptr (GstBuffer) output = NULL;
      guint64 seen[2];

      g_object_set (rig->element, "zero-copy", zero_copy, NULL);
      output = gst_harness_push_and_pull (rig->harness, gst_buffer_ref (input));
      g_assert_cmpint (get_kind (input), ==, CUG_MEMORY_KIND_PINNED);
      g_assert_cmpint (get_kind (output), ==, CUG_MEMORY_KIND_PINNED);

      gst_buffer_extract (output, 0, seen, sizeof seen);
      g_assert_cmpint (seen[0] == get_address (input), ==, zero_copy);
      g_assert_cmpint (seen[1] == get_address (output), ==, zero_copy);
    }
}

static void
test_input_is_not_written (void)
{
  const Filter filter = { square.input, square.output, "clobber" };
  g_autoptr (Rig) rig = rig_new (save_filters (&filter, 1));
  g_autoptr (GstBuffer) input = NULL;

  g_object_set (rig->element, "zero-copy", TRUE, NULL);
  rig_set_size (rig, filter.input);
  input = rig_acquire (rig, filter.input);
  for (int i = 0; i < 2; i++)
    {
      g_autoptr (GstBuffer) output =
          gst_harness_push_and_pull (rig->harness, gst_buffer_ref (input));

      assert_mixed (input, output, &filter, SAVED_GAIN);
    }
}

/* A graph of one copy node needs a rebuild when its memory changes class. */
static void
test_copy_node (void)
{
  const gint64 shape[] = { 8, 16, 4 };
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBuffer) from = test_allocate_filled (512, 0);
  g_autoptr (CugBuffer) to = test_allocate_filled (512, 0);
  g_autoptr (CugStridedView) frame =
      checked (cug_strided_view_new (from, CUG_DATA_TYPE_UINT8, shape, 3, &error));
  g_autoptr (CugStridedView) result =
      checked (cug_strided_view_new (to, CUG_DATA_TYPE_UINT8, shape, 3, &error));
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (Rig) rig = NULL;

  assert_ok (cug_buffer_copy_to (from, to, CUG_STREAM (builder), &error));
  graph = checked (cug_graph_builder_end (builder, &error));
  assert_ok (cug_graph_add_input (graph, "frame", CUG_ARG (frame), &error));
  assert_ok (cug_graph_add_output (graph, "result", CUG_ARG (result), &error));

  rig = rig_new (save_graphs (&graph, 1));
  rig_set_size (rig, square.input);
  for (int i = 0; i < 8; i++)
    {
      g_autoptr (GstBuffer) input =
          i % 2 ? rig_acquire (rig, square.input) : new_frame (square.input);
      g_autoptr (GstBuffer) output = NULL;
      guint8 expected[512];

      g_object_set (rig->element, "zero-copy", i % 4 < 2, NULL);
      gst_buffer_extract (input, 0, expected, sizeof expected);
      output = gst_harness_push_and_pull (rig->harness, gst_buffer_ref (input));
      g_assert_cmpint (gst_buffer_memcmp (output, 0, expected, sizeof expected), ==, 0);
    }
}

/* The first round makes the output's pool and the staging memory. */
static void
assert_frames_allocate_nothing (const Filter *filter)
{
  const char *path = save_filters (filter, 1);
  g_autoptr (CugMemoryResource) memory = cug_device_get_memory_resource (test_get_device ());
  CugPoolMemoryResource *pool = CUG_POOL_MEMORY_RESOURCE (memory);
  g_autoptr (GstBuffer) pinned = NULL;
  g_autoptr (Rig) rig = NULL;
  int n_made;

  test_collect ();
  n_made = allocations_count_made ();
  rig = rig_new (path);
  g_assert_cmpint (allocations_count_made (), >, n_made);

  rig_set_size (rig, filter->input);
  pinned = rig_acquire (rig, filter->input);
  cug_pool_memory_resource_reset_peak (pool);
  for (int round = 0; round < 20; round++)
    {
      g_object_set (rig->element, "zero-copy", round % 2, NULL);
      rig_assert_filters (rig, gst_buffer_ref (pinned), filter, SAVED_GAIN);
      rig_assert_filters (rig, new_frame (filter->input), filter, SAVED_GAIN);
      if (round == 0)
        n_made = allocations_count_made ();
    }

  g_assert_cmpint (allocations_count_made (), ==, n_made);
  g_assert_cmpuint (cug_pool_memory_resource_get_peak_bytes (pool), ==, 0);
}

static void
test_no_device_allocation (void)
{
  assert_frames_allocate_nothing (&square);
  assert_frames_allocate_nothing (&(Filter){ { 33, 9, 3 }, { 7, 5, 1 } });
}

int
main (int argc, char **argv)
{
  static const struct
  {
    const char *path;
    Filter filter;
  } shapes[] = {
    { "/frames/host/rgba", { { 32, 6, 4 }, { 32, 6, 4 } } },
    { "/frames/host/padded-rgb", { { 33, 7, 3 }, { 33, 7, 3 } } },
    { "/frames/host/padded-gray", { { 5, 9, 1 }, { 5, 9, 1 } } },
    { "/frames/host/one-pixel", { { 1, 1, 1 }, { 1, 1, 3 } } },
    { "/frames/host/smaller-gray", { { 40, 30, 4 }, { 13, 11, 1 } } },
    { "/frames/host/larger-rgba", { { 7, 5, 3 }, { 64, 20, 4 } } },
    { "/frames/host/planar-ports", { { 12, 5, 3 }, { 9, 4, 3 }, .is_planar = TRUE } },
  };

  fixture_init (&argc, &argv);
  allocations_watch ();
  for (guint i = 0; i < G_N_ELEMENTS (shapes); i++)
    g_test_add_data_func (shapes[i].path, &shapes[i].filter, test_matches_host);
  g_test_add_func ("/frames/video-meta", test_video_meta);
  g_test_add_func ("/frames/parts-of-memory", test_parts_of_memory);
  g_test_add_func ("/frames/timestamps", test_timestamps);
  g_test_add_func ("/frames/latency", test_latency);
  g_test_add_func ("/frames/late-frames-are-dropped", test_late_frames_are_dropped);
  g_test_add_func ("/frames/flush", test_flush);
  g_test_add_func ("/frames/change-of-caps", test_change_of_caps);
  g_test_add_func ("/frames/downstream-chooses", test_downstream_chooses);
  g_test_add_func ("/frames/pinned-pools", test_pinned_pools);
  g_test_add_func ("/frames/input-is-not-written", test_input_is_not_written);
  g_test_add_func ("/frames/copy-node", test_copy_node);
  g_test_add_func ("/frames/no-device-allocation", test_no_device_allocation);
  return fixture_run ();
}
