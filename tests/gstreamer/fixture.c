/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#include <glib/gstdio.h>

#define BLOCK_SIZE 64

static const char source[] =
    "#define PARAMETERS(In) In *in, unsigned char *out, int iw, int ih, int ic, \\\n"
    "  int ow, int oh, int oc, bool planar, int gain\n"
    "__device__ int at (int x, int y, int c, int w, int h, int n, bool planar) {\n"
    "  return planar ? (c * h + y) * w + x : (y * w + x) * n + c;\n"
    "}\n"
    "__global__ void mix (PARAMETERS (const unsigned char)) {\n"
    "  int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % ow, y = i / ow;\n"
    "  if (gain == " LOSING_GAIN ") __trap ();\n"
    "  for (int c = 0; y < oh && c < oc; c++)\n"
    "    out[at (x, y, c, ow, oh, oc, planar)] =\n"
    "      c + gain * in[at (x * iw / ow, y * ih / oh, c % ic, iw, ih, ic, planar)];\n"
    "}\n"
    "__global__ void clobber (PARAMETERS (unsigned char)) {\n"
    "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  for (int c = 0; i < ow * oh && c < oc; c++) {\n"
    "    out[i * oc + c] = c + gain * in[i * oc + c];\n"
    "    in[i * oc + c] = 0;\n"
    "  }\n"
    "}\n"
    "__global__ void locate (PARAMETERS (const unsigned char)) {\n"
    "  if (blockIdx.x + threadIdx.x == 0) {\n"
    "    ((const void **) out)[0] = in;\n"
    "    ((const void **) out)[1] = out;\n"
    "  }\n"
    "}\n";

static char *folder;
static GPtrArray *paths;

void
fixture_init (int *argc, char ***argv)
{
  test_init (argc, argv);
  gst_init (NULL, NULL);
  paths = g_ptr_array_new_with_free_func (g_free);
}

int
fixture_run (void)
{
  int status = g_test_run ();

  for (guint i = 0; i < paths->len; i++)
    g_remove (paths->pdata[i]);
  if (folder != NULL)
    g_rmdir (folder);
  return status;
}

const char *
new_path (void)
{
  if (folder == NULL)
    folder = checked (g_dir_make_tmp ("cug-gstreamer-XXXXXX", &error));

  g_ptr_array_add (paths, g_strdup_printf ("%s/%u.cug", folder, paths->len));
  return paths->pdata[paths->len - 1];
}

static CugStridedView *
new_view (Size size, gboolean is_planar)
{
  const gint64 shape[] = { size.height, size.width, size.n_channels };
  const gint64 planes[] = { size.width, 1, size.width * size.height };
  g_autoptr (CugBuffer) buffer = test_allocate_filled (shape[0] * shape[1] * shape[2], 0);

  if (is_planar)
    return checked (
        cug_strided_view_new_strided (buffer, CUG_DATA_TYPE_UINT8, shape, 3, planes, 3, 0, &error));
  return checked (cug_strided_view_new (buffer, CUG_DATA_TYPE_UINT8, shape, 3, &error));
}

CugGraph *
build_filter (const Filter *filter)
{
  Size in = filter->input, out = filter->output;
  g_autoptr (CugStridedView) frame = new_view (in, filter->is_planar);
  g_autoptr (CugStridedView) result = new_view (out, filter->is_planar);
  CugKernel *kernel = test_get_kernel (source, filter->kernel != NULL ? filter->kernel : "mix");
  CugGraph *graph = checked (cug_graph_new (test_get_device (), &error));
  CugPort *gain = checked (cug_graph_add_input (graph, "gain", CUG_ARG (SAVED_GAIN), &error));
  guint n_blocks = (out.width * out.height + BLOCK_SIZE - 1) / BLOCK_SIZE;

  assert_ok (cug_graph_add_input (graph, "frame", CUG_ARG (frame), &error));
  assert_ok (cug_graph_add_output (graph, "result", CUG_ARG (result), &error));
  assert_ok (cug_graph_add_kernel (graph, NULL, 0, kernel, CUG_LAUNCH_CONFIG (n_blocks, BLOCK_SIZE),
                                   CUG_ARGS (cug_strided_view_get_buffer (frame),
                                             cug_strided_view_get_buffer (result), in.width,
                                             in.height, in.n_channels, out.width, out.height,
                                             out.n_channels, filter->is_planar, gain),
                                   &error));
  g_object_unref (kernel);
  return graph;
}

const char *
save_graphs (CugGraph *const *graphs, guint n_graphs)
{
  const char *path = new_path ();
  g_autoptr (CugArchive) archive = checked (cug_archive_new (test_get_device (), &error));
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = g_file_new_for_path (path);

  for (guint i = 0; i < n_graphs; i++)
    {
      g_autofree char *name = g_strdup_printf ("graph%u", i);

      assert_ok (cug_archive_add_graph (archive, name, graphs[i], &error));
    }

  assert_ok (cug_archive_save (archive, file, stream, NULL, &error));
  return path;
}

const char *
save_filters (const Filter *filters, guint n_filters)
{
  g_autoptr (GPtrArray) graphs = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < n_filters; i++)
    g_ptr_array_add (graphs, build_filter (&filters[i]));
  return save_graphs ((CugGraph **) graphs->pdata, graphs->len);
}

Rig *
rig_new (const char *path)
{
  Rig *self = g_new (Rig, 1);

  self->bus = gst_bus_new ();
  self->element = gst_element_factory_make_full ("cuggraph", "location", path, NULL);
  g_assert_nonnull (self->element);
  gst_object_ref_sink (self->element);
  gst_element_set_bus (self->element, self->bus);
  self->harness = gst_harness_new_with_element (self->element, "sink", "src");
  return self;
}

void
rig_free (Rig *self)
{
  assert_no_complaint (self->bus);
  gst_bus_set_flushing (self->bus, TRUE);
  gst_harness_teardown (self->harness);
  gst_object_unref (self->element);
  gst_object_unref (self->bus);
  g_free (self);
}

void
rig_set_size (Rig *self, Size size)
{
  gst_harness_set_src_caps (self->harness, size_to_caps (size));
}

GstBuffer *
rig_acquire (Rig *self, Size size)
{
  g_autoptr (GstCaps) caps = size_to_caps (size);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstBufferPool) pool = NULL;
  GstBuffer *buffer;

  g_assert_true (gst_pad_peer_query (self->harness->srcpad, query));
  g_assert_true (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL));
  gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  g_assert_true (gst_buffer_pool_set_active (pool, TRUE));
  g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), ==, GST_FLOW_OK);
  g_assert_true (gst_buffer_pool_set_active (pool, FALSE));
  return randomize (buffer);
}

void
rig_assert_filters (Rig *self, GstBuffer *input, const Filter *filter, int gain)
{
  g_autoptr (GstBuffer) original = gst_buffer_copy_deep (input);
  g_autoptr (GstBuffer) output = NULL;

  g_assert_cmpint (gst_harness_push (self->harness, input), ==, GST_FLOW_OK);
  output = gst_harness_pull (self->harness);
  assert_mixed (original, output, filter, gain);
}

GstVideoInfo
size_to_info (Size size)
{
  const GstVideoFormat formats[] = {
    [1] = GST_VIDEO_FORMAT_GRAY8, [3] = GST_VIDEO_FORMAT_RGB, [4] = GST_VIDEO_FORMAT_RGBA
  };
  GstVideoInfo info;

  g_assert_true (
      gst_video_info_set_format (&info, formats[size.n_channels], size.width, size.height));
  info.fps_n = 25;
  return info;
}

GstCaps *
size_to_caps (Size size)
{
  GstVideoInfo info = size_to_info (size);

  return gst_video_info_to_caps (&info);
}

GstBuffer *
randomize (GstBuffer *buffer)
{
  GstMapInfo map;

  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_WRITE));
  for (gsize i = 0; i < map.size; i++)
    map.data[i] = (guint8) g_test_rand_int ();
  gst_buffer_unmap (buffer, &map);
  return buffer;
}

GstBuffer *
new_frame (Size size)
{
  return randomize (gst_buffer_new_allocate (NULL, size_to_info (size).size, NULL));
}

static const guint8 *
find_pixel (GstVideoFrame *frame, int x, int y)
{
  return (guint8 *) GST_VIDEO_FRAME_PLANE_DATA (frame, 0) +
         y * GST_VIDEO_FRAME_PLANE_STRIDE (frame, 0) + x * GST_VIDEO_FRAME_COMP_PSTRIDE (frame, 0);
}

void
assert_mixed (GstBuffer *input, GstBuffer *output, const Filter *filter, int gain)
{
  Size in = filter->input, out = filter->output;
  GstVideoInfo input_info = size_to_info (in), output_info = size_to_info (out);
  GstVideoFrame from, to;

  g_assert_true (gst_video_frame_map (&from, &input_info, input, GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&to, &output_info, output, GST_MAP_READ));
  for (int y = 0; y < out.height; y++)
    for (int x = 0; x < out.width; x++)
      {
        const guint8 *pixel =
            find_pixel (&from, x * in.width / out.width, y * in.height / out.height);

        for (int c = 0; c < out.n_channels; c++)
          g_assert_cmpuint (find_pixel (&to, x, y)[c], ==,
                            (guint8) (c + gain * pixel[c % in.n_channels]));
      }

  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
}

void
assert_one_message (GstBus *bus, GstMessageType type, GQuark domain, int code, const char *pattern)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, type);
  g_autoptr (GError) error = NULL;

  g_assert_nonnull (message);
  if (type == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  else
    gst_message_parse_warning (message, &error, NULL);

  g_assert_error (error, domain, code);
  assert_matches (error->message, pattern);
  assert_no_complaint (bus);
}

void
assert_no_complaint (GstBus *bus)
{
  GstMessage *message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);

  if (message != NULL)
    g_error ("The bus has %s", gst_structure_to_string (gst_message_get_structure (message)));
}

GstElement *
new_pipeline (const char *description, const char *path)
{
  GstElement *pipeline = gst_object_ref_sink (checked (gst_parse_launch (description, &error)));

  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "filter::location", path, NULL);
  return pipeline;
}

GstMessage *
await_end (GstElement *pipeline)
{
  GstMessage *message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), 120 * GST_SECOND,
                                                    GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  g_assert_nonnull (message);
  return message;
}
