/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "docs/examples.h"
#include "promises/fixture.h"

#include <glib/gstdio.h>

static const char saxpy_source[] = "__global__ void saxpy (float a, const float *x, float *y) {\n"
                                   "  y[threadIdx.x] += a * x[threadIdx.x];\n"
                                   "}\n";

static CugBuffer *
new_floats (CugStream *stream)
{
  static const float values[] = { 1, 2, 3, 4 };
  CugBuffer *buffer = test_allocate (sizeof values);

  assert_ok (cug_buffer_write_data (buffer, values, sizeof values, stream, &error));
  return buffer;
}

static CugGraph *
new_saxpy_graph (CugKernel *saxpy, const CugLaunchConfig *config, CugBuffer *x, CugBuffer *y)
{
  CugGraph *graph = checked (cug_graph_new (test_get_device (), &error));
  CugPort *a = checked (cug_graph_add_input (graph, "a", CUG_ARG (2.0), &error));
  CugKernelNode *node =
      checked (cug_graph_add_kernel (graph, NULL, 0, saxpy, config, CUG_ARGS (a, x, y), &error));

  cug_node_set_name (CUG_NODE (node), "saxpy");
  assert_ok (cug_graph_add_input (graph, "x", CUG_ARG (x), &error));
  assert_ok (cug_graph_add_output (graph, "y", CUG_ARG (y), &error));
  return graph;
}

static void
discard_text (const char *text)
{
}

static void
run_example (const Example *example)
{
  CugDevice *device = test_get_device ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugMemoryResource) memory = cug_device_get_memory_resource (device);
  g_autoptr (CugKernel) saxpy = test_get_kernel (saxpy_source, "saxpy");
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new (1, 4);
  g_autoptr (CugBuffer) x = new_floats (stream);
  g_autoptr (CugBuffer) y = new_floats (stream);
  g_autoptr (CugGraph) graph = new_saxpy_graph (saxpy, config, x, y);
  g_autoptr (CugGraphExec) run =
      checked (cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  g_autoptr (GError) example_error = NULL;
  GPrintFunc print_tap = g_set_print_handler (discard_text);

  example_error = example->function (device, stream, memory, saxpy, config, x, y, graph, run, NULL);
  g_set_print_handler (print_tap);

  g_assert_no_error (example_error);
  assert_ok (cug_device_synchronize (device, &error));
}

static void
run_in_empty_folder (const Example *example)
{
  g_autofree char *previous = g_get_current_dir ();
  g_autofree char *folder = checked (g_dir_make_tmp ("cug-example-XXXXXX", &error));
  g_autoptr (GDir) files = NULL;
  const char *name;

  g_assert_no_errno (g_chdir (folder));
  run_example (example);

  files = checked (g_dir_open (".", 0, &error));
  while ((name = g_dir_read_name (files)) != NULL)
    g_assert_no_errno (g_remove (name));
  g_assert_no_errno (g_chdir (previous));
  g_assert_no_errno (g_rmdir (folder));
}

static gboolean
skip_without_nccl (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) id = cug_communicator_generate_id (test_get_device (), &error);

  if (!g_error_matches (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED))
    return FALSE;

  g_test_skip (error->message);
  return TRUE;
}

/* The first run makes what the library keeps for good, so whatever the second adds is a leak. The
 * sanitizers find those that hold nothing of the device's. */
static void
test_example_runs_and_leaks_nothing (gconstpointer data)
{
  const Example *example = data;
  CugCpuCounts before;

  if (example->needs_nccl && skip_without_nccl ())
    return;

  run_in_empty_folder (example);
  before = take_census ();
  run_in_empty_folder (example);
  assert_census (&before);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  for (const Example *example = examples; example->name != NULL; example++)
    {
      g_autofree char *path = g_strconcat ("/docs/examples/", example->name, NULL);

      g_test_add_data_func (path, example, test_example_runs_and_leaks_nothing);
    }

  return g_test_run ();
}
