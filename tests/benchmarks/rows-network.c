/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A pass of the demo's network, replayed back to back, beside the same pass run eagerly. */

#include "bench.h"
#include "pass.h"

#define N_POINTS 200

typedef struct
{
  Network *network;
  PassFunc enqueue;
  CugGraphExec *exec;
  guint n_passes;
} Passes;

static double
replay (gpointer data)
{
  Passes *self = data;

  return bench_time_replays (self->exec, self->n_passes);
}

static double
run_eagerly (gpointer data)
{
  Passes *self = data;
  double start = bench_now ();

  for (guint i = 0; i < self->n_passes; i++)
    assert_ok (self->enqueue (self->network, bench.stream, &error));
  bench_synchronize ();
  return (bench_now () - start) / self->n_passes;
}

static void
check (Passes *self)
{
  CugBuffer *buffer = self->network->result;
  float result[N_POINTS * N_OUTPUTS];

  assert_ok (cug_buffer_fill (buffer, 0xFF, 1, bench.stream, &error));
  bench_time_replays (self->exec, 1);
  assert_ok (cug_buffer_read_data (buffer, result, sizeof result, bench.stream, &error));
  for (gsize i = 0; i < G_N_ELEMENTS (result); i++)
    g_assert_cmpfloat_with_epsilon (result[i], self->network->model->reference[i], 1e-5);
}

static void
measure (const char *name, PassFunc enqueue, double bound)
{
  const Row row = { name,
                    "us",
                    bench.on_gpu ? 21 : 5,
                    replay,
                    run_eagerly,
                    "eager",
                    bound > 0 ? TARGET_AT_MOST : TARGET_NONE,
                    bound };
  Passes self = { .enqueue = enqueue, .n_passes = bench.on_gpu ? 500 : 2 };
  g_autoptr (Model) model = NULL;
  g_autoptr (CugMemoryResource) memory = cug_device_get_memory_resource (bench.device);
  g_autoptr (Network) network = NULL;
  g_autoptr (CugGraphBuilder) builder = NULL;
  g_autoptr (CugGraph) graph = NULL;

  if (!table_wants (name))
    return;

  model = model_new (N_POINTS);
  assert_ok (self.network = network = network_new (bench.device, memory, model, &error));
  assert_ok (builder = cug_graph_builder_new (bench.device, &error));
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  assert_ok (enqueue (network, CUG_STREAM (builder), &error));
  assert_ok (graph = cug_graph_builder_end (builder, &error));
  assert_ok (self.exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));

  table_measure (&row, &self);
  check (&self);
  g_object_unref (self.exec);
}

void
measure_network (void)
{
  measure ("network pass, six kernels", network_enqueue_kernels, 16);
  measure ("network pass, fused", network_enqueue_fused, 4.5);
}
