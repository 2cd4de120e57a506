/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Saving and loading a graph that is nearly all weights. The file stays in the page cache. */

#include <string.h>
#include <unistd.h>

#include "bench.h"

#define MIB ((gsize) 1 << 20)
#define N_LAYERS 64

typedef struct
{
  gsize size;
  guint64 *weights;
  CugBuffer *buffer;
  CugGraph *graph;
  GFile *file;
  double saving_memory;
} Model;

static double
write_weights (gpointer data)
{
  Model *self = data;
  double start = bench_now ();

  assert_ok (cug_buffer_write_data (self->buffer, self->weights, self->size, bench.stream, &error));
  bench_synchronize ();
  return (bench_now () - start) / 1000;
}

/* The pinned memory of transfers counts, whichever row has caused it. */
static double
end_weighing (void)
{
  return (heap_end_peak () + (double) get_pinned_bytes ()) / MIB;
}

/* Each layer is a port, so that the loaded graph shows it. */
static void
model_init (Model *self)
{
  gsize layer_size = self->size / N_LAYERS;
  g_autofree char *path = NULL;

  self->weights = g_malloc (self->size);
  for (gsize i = 0; i < self->size / sizeof (guint64); i++)
    self->weights[i] = i * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  self->buffer = bench_allocate (self->size);
  write_weights (self);

  self->graph = checked (cug_graph_new (bench.device, &error));
  for (guint i = 0; i < N_LAYERS; i++)
    {
      g_autoptr (CugBuffer) layer =
          checked (cug_buffer_slice (self->buffer, i * layer_size, layer_size, &error));
      g_autofree char *name = g_strdup_printf ("layer%u", i);

      assert_ok (cug_graph_add_input (self->graph, name, CUG_ARG (layer), &error));
    }

  close (checked (g_file_open_tmp ("cug-bench-XXXXXX.cug", &path, &error)));
  self->file = g_file_new_for_path (path);
  heap_begin_peak ();
  assert_ok (cug_graph_save (self->graph, self->file, bench.stream, NULL, &error));
  self->saving_memory = end_weighing ();
}

static void
model_clear (Model *self)
{
  assert_ok (g_file_delete (self->file, NULL, &error));
  g_object_unref (self->file);
  g_object_unref (self->graph);
  g_object_unref (self->buffer);
  g_free (self->weights);
}

static CugGraph *
load_model (Model *self)
{
  return checked (cug_graph_new_from_file (bench.device, self->file, NULL, &error));
}

static double
time_loading (gpointer data)
{
  g_autoptr (CugGraph) graph = NULL;
  double start;

  assert_ok (cug_device_collect (bench.device, TRUE, &error));
  start = bench_now ();
  graph = load_model (data);
  return (bench_now () - start) / 1000;
}

static double
weigh_loading (gpointer data)
{
  g_autoptr (CugGraph) graph = NULL;

  heap_begin_peak ();
  graph = load_model (data);
  return end_weighing ();
}

static double
weigh_saving (gpointer data)
{
  return ((Model *) data)->saving_memory;
}

static void
check_model (Model *self)
{
  gsize layer_size = self->size / N_LAYERS;
  g_autoptr (CugGraph) graph = load_model (self);
  g_autoptr (GPtrArray) ports = cug_graph_get_ports (graph);
  g_autofree guint8 *copy = g_malloc (layer_size);

  g_assert_cmpuint (ports->len, ==, N_LAYERS);
  for (guint i = 0; i < N_LAYERS; i++)
    {
      g_autoptr (CugBuffer) layer = cug_port_get_buffer (ports->pdata[i]);

      assert_ok (cug_buffer_read_data (layer, copy, layer_size, bench.stream, &error));
      g_assert_true (memcmp (copy, (guint8 *) self->weights + i * layer_size, layer_size) == 0);
    }
}

/* Sets the model up when a row first needs it. */
static void
measure (Row row, const char *verb, Model *model)
{
  g_autofree char *name = g_strdup_printf ("file: %s %s of weights%s", verb,
                                           bench.on_gpu ? "4 GiB" : "128 MiB", row.name);

  if (!table_wants (name))
    return;

  if (model->graph == NULL)
    model_init (model);
  row.name = name;
  table_measure (&row, model);
}

void
measure_files (void)
{
  Model model = { .size = bench.on_gpu ? 4096 * MIB : 128 * MIB };
  Row timing = {
    .name = "",
    .unit = "ms",
    .repeats = 3,
    .ours = time_loading,
    .baseline = write_weights,
    .baseline_name = "write_data",
    .target = TARGET_TIMES,
    .bound = 1 / 0.8,
  };
  Row weighing = {
    .name = ", host memory",
    .unit = "MiB",
    .repeats = 1,
    .target = TARGET_AT_MOST,
    .bound = 256,
  };

  measure (timing, "load", &model);
  if (heap_is_watched () && !bench.is_alone)
    {
      weighing.ours = weigh_loading;
      measure (weighing, "load", &model);
      weighing.ours = weigh_saving;
      measure (weighing, "save", &model);
    }

  if (model.graph != NULL)
    {
      check_model (&model);
      model_clear (&model);
    }
}
