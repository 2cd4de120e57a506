/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "network-replay.h"

#include <stdlib.h>

#include "network-result.h"

#define N_BATCHES 5

/* One way to run the pass. */
typedef struct
{
  Network *network;
  const Variant *variant;
  CugGraphExec *exec; /* NULL to run eagerly */
  CugBuffer *output;
  int n_passes;
  double microseconds; /* what a pass took */
} Trial;

static CugGraph *
capture_pass (Network *network, const Variant *variant, CugDevice *device, GError **error)
{
  g_autoptr (CugGraphBuilder) builder = cug_graph_builder_new (device, error);

  if (builder == NULL || !cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_GLOBAL, error) ||
      !cug_graph_builder_add_input (builder, "points", CUG_ARG (network->points), error) ||
      !cug_graph_builder_add_output (builder, "result", CUG_ARG (network->result), error) ||
      !variant->enqueue (network, CUG_STREAM (builder), error))
    return NULL;

  return cug_graph_builder_end (builder, error);
}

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

/* Runs passes back to back, and returns their result. The median batch leaves out the cost of the
 * first use. */
static GArray *
run_trial (Trial *trial, CugStream *stream, GError **error)
{
  int n_batches = MIN (N_BATCHES, trial->n_passes);
  double times[N_BATCHES];

  if (!result_spoil (trial->output, stream, error))
    return NULL;

  for (int batch = 0; batch < n_batches; batch++)
    {
      int count = trial->n_passes / n_batches + (batch < trial->n_passes % n_batches);
      gint64 start = g_get_monotonic_time ();

      if (!enqueue_passes (trial, count, stream, error) || !cug_stream_synchronize (stream, error))
        return NULL;
      times[batch] = (double) (g_get_monotonic_time () - start) / count;
    }

  qsort (times, n_batches, sizeof *times, compare_times);
  trial->microseconds = times[n_batches / 2];
  return result_read (trial->output, stream, error);
}

void
replay_print_headings (void)
{
  g_print (
      "Variant  Nodes  Launches  Eager us/pass  Graph us/pass  Graph - eager  Graph - float64\n");
}

static gboolean
compare_trials (Trial *eager, Trial *replayed, guint n_nodes, CugStream *stream, GError **error)
{
  g_autoptr (GArray) eager_result = run_trial (eager, stream, error);
  g_autoptr (GArray) result = eager_result != NULL ? run_trial (replayed, stream, error) : NULL;
  guint64 n_launches = cug_graph_exec_get_launch_count (replayed->exec);
  double from_eager, from_reference;

  if (result == NULL)
    return FALSE;

  from_eager = result_compare (result, &g_array_index (eager_result, double, 0));
  from_reference = result_compare (result, eager->network->model->reference);
  g_print ("%-8s %5u %9" G_GUINT64_FORMAT " %14.2f %14.2f %14.1e %16.1e\n", eager->variant->name,
           n_nodes, n_launches, eager->microseconds, replayed->microseconds, from_eager,
           from_reference);

  if (from_eager < TOLERANCE && from_reference < TOLERANCE &&
      n_launches == (guint64) replayed->n_passes)
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED,
               "The variant “%s” should have %d launches, and differences under %g",
               eager->variant->name, replayed->n_passes, TOLERANCE);
  return FALSE;
}

CugGraph *
replay_variant (
    Network *network, const Variant *variant, int n_passes, CugStream *stream, GError **error)
{
  Trial eager = {
    .network = network,
    .variant = variant,
    .output = network->result,
    .n_passes = n_passes,
  };
  Trial replayed = eager;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugBuffer) output = NULL;

  /* The first pass of a variant may set things up, which is no part of its graph. */
  if (!variant->enqueue (network, stream, error))
    return NULL;

  graph = capture_pass (network, variant, cug_stream_get_device (stream), error);
  if (graph == NULL)
    return NULL;

  exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, error);
  if (exec == NULL)
    return NULL;

  /* The port sends the replays' result elsewhere, with no new capture. */
  output = cug_memory_resource_allocate (network->memory, cug_buffer_get_size (network->result),
                                         stream, error);
  if (output == NULL ||
      !cug_port_set_buffer (cug_graph_exec_get_port (exec, "result", NULL), output, error))
    return NULL;

  replayed.exec = exec;
  replayed.output = output;
  if (!compare_trials (&eager, &replayed, cug_graph_get_node_count (graph), stream, error))
    return NULL;

  return g_steal_pointer (&graph);
}
