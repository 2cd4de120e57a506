/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs the forward pass of a neural network on a stream, captures the very same calls into a graph,
 * and replays that. The pass is in pass.c, and its kernels are in ../kernels/network.cu. */

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "pass.h"

#define TOLERANCE 1e-5
#define MAX_POINTS (1 << 24)
#define N_BATCHES 5
#define DEVICE_DEFAULT G_MININT

typedef struct
{
  const char *name;
  PassFunc enqueue;
} Variant;

static const Variant variants[] = {
  { "kernels", network_enqueue_kernels },
  { "blas", network_enqueue_blas },
  { "fused", network_enqueue_fused },
};

static char *variant_name;
static char *dot_path;
static int n_points = 200;
static int n_passes = DEVICE_DEFAULT;

static const GOptionEntry options[] = {
  { "variant", 0, 0, G_OPTION_ARG_STRING, &variant_name, "kernels, blas, fused or all (all)",
    "NAME" },
  { "points", 0, 0, G_OPTION_ARG_INT, &n_points, "The number of input points (200)", "N" },
  { "repeat", 0, 0, G_OPTION_ARG_INT, &n_passes,
    "The number of passes to time (1000 on a GPU, 10 on the CPU device)", "N" },
  { "dot", 0, 0, G_OPTION_ARG_FILENAME, &dot_path,
    "Where to write the first variant's graph (network.dot)", "FILE" },
  G_OPTION_ENTRY_NULL,
};

static CugGraph *
capture (Network *network, const Variant *variant, CugDevice *device, GError **error)
{
  g_autoptr (CugGraphBuilder) builder = cug_graph_builder_new (device, error);

  if (builder == NULL || !cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_GLOBAL, error) ||
      !cug_graph_builder_add_input (builder, "points", CUG_ARG (network->points), error) ||
      !cug_graph_builder_add_output (builder, "result", CUG_ARG (network->result), error) ||
      !variant->enqueue (network, CUG_STREAM (builder), error))
    return NULL;

  return cug_graph_builder_end (builder, error);
}

/* One way to run the pass, and what came of it. */
typedef struct
{
  Network *network;
  const Variant *variant;
  CugGraphExec *exec; /* NULL to run eagerly */
  CugBuffer *output;
  float *result;
  double microseconds;
} Trial;

static gboolean
enqueue_passes (Trial *trial, int count, CugStream *stream, GError **error)
{
  for (int i = 0; i < count; i++)
    if (trial->exec != NULL ? !cug_graph_exec_launch (trial->exec, stream, error)
                            : !trial->variant->enqueue (trial->network, stream, error))
      return FALSE;

  return TRUE;
}

static int
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

/* Runs passes back to back. The median batch leaves out the cost of the first use. */
static gboolean
run_trial (Trial *trial, CugStream *stream, GError **error)
{
  gsize size = cug_buffer_get_size (trial->output);
  int n_batches = MIN (N_BATCHES, n_passes);
  double times[N_BATCHES];

  /* All ones is a NaN, so an earlier trial's result cannot pass for this one's. */
  if (!cug_buffer_fill (trial->output, 0xFF, 1, stream, error))
    return FALSE;

  for (int batch = 0; batch < n_batches; batch++)
    {
      int count = n_passes / n_batches + (batch < n_passes % n_batches);
      gint64 start = g_get_monotonic_time ();

      if (!enqueue_passes (trial, count, stream, error) || !cug_stream_synchronize (stream, error))
        return FALSE;
      times[batch] = (double) (g_get_monotonic_time () - start) / count;
    }

  qsort (times, n_batches, sizeof *times, compare_times);
  trial->microseconds = times[n_batches / 2];
  return cug_buffer_read_data (trial->output, trial->result, size, stream, error);
}

/* Unlike fmax(), this keeps a NaN. */
static double
worse (double so_far, double difference)
{
  return isnan (so_far) || so_far > fabs (difference) ? so_far : fabs (difference);
}

static gboolean
report (const Trial *eager, const Trial *replayed, CugGraph *graph, GError **error)
{
  const double *reference = eager->network->model->reference;
  guint64 n_launches = cug_graph_exec_get_launch_count (replayed->exec);
  double from_eager = 0, from_reference = 0;

  for (int i = 0; i < n_points * N_OUTPUTS; i++)
    {
      from_eager = worse (from_eager, replayed->result[i] - eager->result[i]);
      from_reference = worse (from_reference, replayed->result[i] - reference[i]);
    }

  g_print ("%-8s %5u %9" G_GUINT64_FORMAT " %14.2f %14.2f %14.1e %16.1e\n", eager->variant->name,
           cug_graph_get_node_count (graph), n_launches, eager->microseconds,
           replayed->microseconds, from_eager, from_reference);

  if (from_eager < TOLERANCE && from_reference < TOLERANCE && n_launches == (guint64) n_passes)
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED,
               "The variant “%s” should have %d launches, and differences under %g",
               eager->variant->name, n_passes, TOLERANCE);
  return FALSE;
}

static CugGraph *
run_variant (Network *network, const Variant *variant, CugStream *stream, GError **error)
{
  g_autofree float *eager_result = g_new (float, (gsize) n_points *N_OUTPUTS);
  g_autofree float *replayed_result = g_new (float, (gsize) n_points *N_OUTPUTS);
  Trial eager = { network, variant, NULL, network->result, eager_result };
  Trial replayed = { network, variant, NULL, NULL, replayed_result };
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugBuffer) output = NULL;

  if (!run_trial (&eager, stream, error) ||
      !(graph = capture (network, variant, cug_stream_get_device (stream), error)) ||
      !(exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, error)))
    return NULL;

  /* The port sends the replays' result elsewhere, with no new capture. */
  replayed.exec = exec;
  replayed.output = output = cug_memory_resource_allocate (
      network->memory, cug_buffer_get_size (eager.output), stream, error);
  if (output == NULL ||
      !cug_port_set_buffer (cug_graph_exec_get_port (exec, "result", NULL), output, error) ||
      !run_trial (&replayed, stream, error) || !report (&eager, &replayed, graph, error))
    return NULL;

  return g_steal_pointer (&graph);
}

static gboolean
write_dot (CugGraph *graph, GError **error)
{
  const char *path = dot_path != NULL ? dot_path : "network.dot";
  g_autofree char *name = g_filename_display_name (path);
  g_autofree char *dot = cug_graph_to_dot (graph, error);

  if (dot == NULL || !g_file_set_contents (path, dot, -1, error))
    return FALSE;

  g_print ("\nThe first graph is in %s\n", name);
  return TRUE;
}

static gboolean
is_chosen (const Variant *variant)
{
  return variant_name == NULL || g_str_equal (variant_name, "all") ||
         g_str_equal (variant_name, variant->name);
}

static gboolean
run (GError **error)
{
  CugDevice *device = cug_device_get_default (error);
  g_autoptr (Model) model = model_new (n_points);
  g_autoptr (CugMemoryResource) memory = NULL;
  g_autoptr (Network) network = NULL;
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugGraph) first_graph = NULL;

  if (device == NULL || !(memory = cug_temporary_memory_resource_new (device, error)) ||
      !(network = network_new (device, memory, model, error)) ||
      !(stream = cug_stream_new (device, error)))
    return FALSE;

  if (n_passes == DEVICE_DEFAULT)
    n_passes = cug_device_get_kind (device) == CUG_DEVICE_KIND_CUDA ? 1000 : 10;

  g_print ("Device: %s\n", cug_device_get_name (device));
  g_print ("Network: %d points, %d Fourier features, %d hidden layers of %d, %d outputs\n\n",
           n_points, N_FEATURES, N_LAYERS - 1, WIDTH, N_OUTPUTS);
  g_print (
      "Variant  Nodes  Launches  Eager us/pass  Graph us/pass  Graph - eager  Graph - float64\n");

  for (const Variant *variant = variants; variant < variants + G_N_ELEMENTS (variants); variant++)
    {
      g_autoptr (CugGraph) graph = NULL;

      if (!is_chosen (variant))
        continue;
      if (!(graph = run_variant (network, variant, stream, error)))
        return FALSE;
      if (first_graph == NULL)
        first_graph = g_steal_pointer (&graph);
    }

  return write_dot (first_graph, error);
}

static gboolean
parse_options (int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  gboolean is_known = FALSE;

  g_option_context_set_summary (context, "Captures a neural network into a graph, and replays it.\n"
                                         "CUG_DEVICE names the device: cpu, cuda or cuda:N.");
  g_option_context_add_main_entries (context, options, NULL);
  if (!g_option_context_parse (context, &argc, &argv, error))
    return FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (variants); i++)
    is_known |= is_chosen (&variants[i]);

  if (argc > 1)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "Unknown argument “%s”", argv[1]);
  else if (!is_known)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                 "--variant is kernels, blas, fused or all, not “%s”", variant_name);
  else if (n_points < 1 || n_points > MAX_POINTS)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                 "--points is from 1 to %d, not %d", MAX_POINTS, n_points);
  else if (n_passes < 1 && n_passes != DEVICE_DEFAULT)
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "--repeat is at least 1, not %d",
                 n_passes);
  else
    return TRUE;

  return FALSE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  if (parse_options (argc, argv, &error) && run (&error))
    return EXIT_SUCCESS;

  g_printerr ("%s: %s\n", g_get_prgname (), error->message);
  return EXIT_FAILURE;
}
