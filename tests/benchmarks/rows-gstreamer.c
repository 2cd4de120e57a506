/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A 1080p RGBA frame through the element cuggraph, beside the driver's own upload, kernel and
 * download of pinned memory. */

#include <glib/gstdio.h>
#include <gst/check/gstharness.h>

#include "bench.h"

#define WIDTH 1920
#define HEIGHT 1080
#define FRAME_SIZE ((gsize) WIDTH * HEIGHT * 4)
#define BLOCK_WIDTH 32
#define BLOCK_HEIGHT 8
#define CAPS "video/x-raw, format=RGBA, width=1920, height=1080, framerate=60/1"

G_STATIC_ASSERT (WIDTH % BLOCK_WIDTH == 0 && HEIGHT % BLOCK_HEIGHT == 0);

/* It reads each pixel four times, as filters do. */
static const char source[] =
    "__global__ void edges (const unsigned *in, unsigned *out) {\n"
    "  int x = blockIdx.x * blockDim.x + threadIdx.x, w = gridDim.x * blockDim.x;\n"
    "  int y = blockIdx.y * blockDim.y + threadIdx.y, h = gridDim.y * blockDim.y;\n"
    "  out[y * w + x] = (in[y * w + max (x - 1, 0)] ^ in[y * w + min (x + 1, w - 1)]) +\n"
    "                   (in[max (y - 1, 0) * w + x] ^ in[min (y + 1, h - 1) * w + x]);\n"
    "}";

typedef struct
{
  CugKernel *kernel;
  CugBuffer *input;
  CugBuffer *output;
  guint n_frames; /* in a sample */

  GstHarness *harness;
  GstBuffer *frame;
  GstBuffer *result;

  gpointer raw_frame;
  gpointer raw_result;
} Video;

static void
save_graph (Video *self, const char *path)
{
  const gint64 shape[] = { HEIGHT, WIDTH, 4 };
  g_autoptr (CugGraph) graph = checked (cug_graph_new (bench.device, &error));
  g_autoptr (CugStridedView) input =
      checked (cug_strided_view_new (self->input, CUG_DATA_TYPE_UINT8, shape, 3, &error));
  g_autoptr (CugStridedView) output =
      checked (cug_strided_view_new (self->output, CUG_DATA_TYPE_UINT8, shape, 3, &error));
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new_3d (
      WIDTH / BLOCK_WIDTH, HEIGHT / BLOCK_HEIGHT, 1, BLOCK_WIDTH, BLOCK_HEIGHT, 1);
  g_autoptr (GFile) file = g_file_new_for_path (path);

  assert_ok (cug_graph_add_input (graph, "frame", CUG_ARG (input), &error));
  assert_ok (cug_graph_add_output (graph, "result", CUG_ARG (output), &error));
  assert_ok (cug_graph_add_kernel (graph, NULL, 0, self->kernel, config,
                                   CUG_ARGS (self->input, self->output), &error));
  assert_ok (cug_graph_save (graph, file, bench.stream, NULL, &error));
}

static void
open_video (Video *self)
{
  g_autofree char *path = g_build_filename (g_getenv ("CUG_CACHE_DIR"), "video.cug", NULL);
  g_autoptr (GstElement) element = NULL;

  self->kernel = bench_compile (bench.device, source, "edges");
  self->input = bench_allocate (FRAME_SIZE);
  self->output = bench_allocate (FRAME_SIZE);
  self->n_frames = bench.on_gpu ? 20 : 1;
  save_graph (self, path);

  element =
      gst_object_ref_sink (gst_element_factory_make_full ("cuggraph", "location", path, NULL));
  self->harness = gst_harness_new_with_element (element, "sink", "src");
  gst_harness_set_src_caps_str (self->harness, CAPS);
  g_remove (path);

  bench_enter_context ();
  RAW (MemHostAlloc, &self->raw_frame, FRAME_SIZE, 0);
  RAW (MemHostAlloc, &self->raw_result, FRAME_SIZE, 0);
  bench_leave_context ();
}

static void
close_video (Video *self)
{
  bench_enter_context ();
  RAW (MemFreeHost, self->raw_frame);
  RAW (MemFreeHost, self->raw_result);
  bench_leave_context ();

  gst_harness_teardown (self->harness);
  g_object_unref (self->output);
  g_object_unref (self->input);
  g_object_unref (self->kernel);
}

static double
time_element (gpointer data)
{
  Video *self = data;
  double start = bench_now ();

  for (guint i = 0; i < self->n_frames; i++)
    {
      gst_clear_buffer (&self->result);
      g_assert_cmpint (gst_harness_push (self->harness, gst_buffer_ref (self->frame)), ==,
                       GST_FLOW_OK);
      self->result = gst_harness_pull (self->harness);
    }

  return (bench_now () - start) / self->n_frames;
}

static double
time_driver (gpointer data)
{
  Video *self = data;
  CUfunction function =
      cug_address_to_pointer (checked (cug_kernel_get_handle (self->kernel, &error)));
  CUdeviceptr input = cug_buffer_get_address (self->input);
  CUdeviceptr output = cug_buffer_get_address (self->output);
  gpointer arguments[] = { &input, &output };
  double start = bench_now ();

  for (guint i = 0; i < self->n_frames; i++)
    {
      RAW (MemcpyAsync, input, GPOINTER_TO_SIZE (self->raw_frame), FRAME_SIZE, bench.raw_stream);
      RAW (LaunchKernel, function, WIDTH / BLOCK_WIDTH, HEIGHT / BLOCK_HEIGHT, 1, BLOCK_WIDTH,
           BLOCK_HEIGHT, 1, 0, bench.raw_stream, arguments, NULL);
      RAW (MemcpyAsync, GPOINTER_TO_SIZE (self->raw_result), output, FRAME_SIZE, bench.raw_stream);
      RAW (StreamSynchronize, bench.raw_stream);
    }

  return (bench_now () - start) / self->n_frames;
}

/* The memory that the element proposes, which is where a source draws. */
static GstBuffer *
allocate_proposed (Video *self)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, FALSE);
  g_autoptr (GstAllocator) allocator = NULL;

  g_assert_true (gst_pad_peer_query (self->harness->srcpad, query));
  gst_query_parse_nth_allocation_param (query, 0, &allocator, NULL);
  return gst_buffer_new_allocate (allocator, FRAME_SIZE, NULL);
}

/* Takes @frame. Also checks that both sides made the same of a picture that is new to them. */
static void
measure_frame (Video *self, const Row *row, GstBuffer *frame)
{
  g_autofree guint32 *pixels = g_malloc (FRAME_SIZE);
  guint32 seed = g_str_hash (row->name);

  for (gsize i = 0; i < FRAME_SIZE / sizeof *pixels; i++)
    pixels[i] = (guint32) (i * i) * seed;
  gst_buffer_fill (frame, 0, pixels, FRAME_SIZE);
  if (!bench.is_alone)
    memcpy (self->raw_frame, pixels, FRAME_SIZE);

  self->frame = frame;
  if (table_measure (row, self) && !bench.is_alone)
    g_assert_cmpint (gst_buffer_memcmp (self->result, 0, self->raw_result, FRAME_SIZE), ==, 0);

  gst_clear_buffer (&self->frame);
  gst_clear_buffer (&self->result);
}

static gboolean
has_element (void)
{
  g_autoptr (GstElementFactory) factory = NULL;

  gst_init (NULL, NULL);
  factory = gst_element_factory_find ("cuggraph");
  if (factory == NULL)
    g_printerr ("The rows of GStreamer are left out: no folder of GST_PLUGIN_PATH has cuggraph\n");
  return factory != NULL;
}

void
measure_gstreamer (void)
{
  const Row common = { .repeats = bench.on_gpu ? 21 : 5,
                       .ours = time_element,
                       .baseline = time_driver };
  Row standard = common, direct = common, pageable = common;
  Video self = { 0 };

  standard.name = "gstreamer: 1080p RGBA";
  standard.target = TARGET_TIMES;
  standard.bound = 1.2;
  pageable.name = "gstreamer: 1080p RGBA, pageable";
  direct.name = "gstreamer: 1080p RGBA, zero-copy=true";

  if (!table_wants (standard.name) && !table_wants (pageable.name) && !table_wants (direct.name))
    return;
  if (!has_element ())
    return;

  open_video (&self);
  measure_frame (&self, &standard, allocate_proposed (&self));
  measure_frame (&self, &pageable, gst_buffer_new_allocate (NULL, FRAME_SIZE, NULL));
  g_object_set (self.harness->element, "zero-copy", TRUE, NULL);
  measure_frame (&self, &direct, allocate_proposed (&self));
  close_video (&self);
}
