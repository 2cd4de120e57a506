/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "pass.h"

static const char source[] = {
#include "network.cu.inc"
};

static gboolean
load_kernels (Network *self, CugDevice *device, GError **error)
{
  static const char *const names[N_KERNELS] = {
    "features", "first_layer", "hidden_layer", "output_layer", "activate", "add_bias", "fused",
  };
  g_autoptr (CugProgram) program = cug_program_new (device, source, error);

  for (int i = 0; i < N_KERNELS; i++)
    if (program == NULL || !(self->kernels[i] = cug_program_get_kernel (program, names[i], error)))
      return FALSE;

  return TRUE;
}

static CugBuffer *
upload (Network *self, const float *values, gsize count, CugStream *stream, GError **error)
{
  gsize size = count * sizeof (float);
  g_autoptr (CugBuffer) buffer = cug_memory_resource_allocate (self->memory, size, stream, error);

  if (buffer == NULL || !cug_buffer_write_data (buffer, values, size, stream, error))
    return NULL;
  return g_steal_pointer (&buffer);
}

static CugBuffer *
slice_parameters (Network *self, gsize first, gsize count, GError **error)
{
  return cug_buffer_slice (self->parameters, first * sizeof (float), count * sizeof (float), error);
}

/* A row of floats for each point. */
static CugBuffer *
allocate_rows (Network *self, gsize width, CugStream *stream, GError **error)
{
  return cug_memory_resource_allocate (self->memory, self->model->n_points * width * sizeof (float),
                                       stream, error);
}

Network *
network_new (CugDevice *device, CugMemoryResource *memory, const Model *model, GError **error)
{
  g_autoptr (Network) self = g_new0 (Network, 1);
  /* Not the stream that will run or record the pass: memory is good on any. */
  g_autoptr (CugStream) stream = cug_stream_new (device, error);
  gsize n_coordinates = (gsize) model->n_points * N_COORDINATES;

  self->model = model;
  self->memory = g_object_ref (memory);
  if (stream == NULL || !load_kernels (self, device, error) ||
      !(self->points = upload (self, model->points, n_coordinates, stream, error)) ||
      !(self->parameters = upload (self, model->parameters, model->n_parameters, stream, error)) ||
      !(self->result = allocate_rows (self, N_OUTPUTS, stream, error)))
    return NULL;

  for (int i = 0; i < N_LAYERS; i++)
    {
      const Layer *layer = &model->layers[i];
      gsize n_weights = layer->n_inputs * layer->n_outputs;

      if (!(self->weights[i] = slice_parameters (self, layer->weights, n_weights, error)) ||
          !(self->biases[i] = slice_parameters (self, layer->bias, layer->n_outputs, error)))
        return NULL;
    }

  return g_steal_pointer (&self);
}

void
network_free (Network *self)
{
  for (int i = 0; i < N_LAYERS; i++)
    {
      g_clear_object (&self->weights[i]);
      g_clear_object (&self->biases[i]);
    }
  for (int i = 0; i < N_KERNELS; i++)
    g_clear_object (&self->kernels[i]);
  g_clear_object (&self->result);
  g_clear_object (&self->parameters);
  g_clear_object (&self->points);
  g_clear_object (&self->blas);
  g_clear_object (&self->memory);
  g_free (self);
}

/* Every kernel takes two points to a block of 256 threads. */
static gboolean
launch (Network *self,
        Kernel kernel,
        CugStream *stream,
        const GValue *arguments,
        gsize n_arguments,
        GError **error)
{
  return cug_kernel_launch (self->kernels[kernel], stream,
                            CUG_LAUNCH_CONFIG ((self->model->n_points + 1) / 2, 256), arguments,
                            n_arguments, error);
}

static CugStridedView *
view_matrix (CugBuffer *buffer, gsize rows, gsize columns, GError **error)
{
  const gint64 shape[] = { (gint64) rows, (gint64) columns };

  return cug_strided_view_new (buffer, CUG_DATA_TYPE_FLOAT32, shape, G_N_ELEMENTS (shape), error);
}

static gboolean
enqueue_layer_blas (Network *self,
                    int index,
                    CugBuffer *input,
                    CugBuffer *output,
                    CugStream *stream,
                    GError **error)
{
  const Layer *layer = &self->model->layers[index];
  int n = self->model->n_points;
  g_autoptr (CugStridedView) a = NULL, b = NULL, c = NULL;

  return (a = view_matrix (input, n, layer->n_inputs, error)) &&
         (b = view_matrix (self->weights[index], layer->n_inputs, layer->n_outputs, error)) &&
         (c = view_matrix (output, n, layer->n_outputs, error)) &&
         cug_blas_gemm (self->blas, a, b, c, 1, 0, stream, error) &&
         launch (self, index == N_LAYERS - 1 ? KERNEL_ADD_BIAS : KERNEL_ACTIVATE, stream,
                 CUG_ARGS (output, self->biases[index], n), error);
}

/* The activations are allocated as the pass goes. On a stream they are ordinary memory, which is
 * released after its last use. On a builder they are temporaries, which share a workspace. */
static gboolean
enqueue_layers (Network *self, gboolean with_blas, CugStream *stream, GError **error)
{
  int n = self->model->n_points;
  g_autoptr (CugBuffer) input = allocate_rows (self, N_FEATURES, stream, error);
  gboolean ok =
      input != NULL && launch (self, KERNEL_FEATURES, stream,
                               CUG_ARGS (self->points, self->parameters, input, n), error);

  for (int i = 0; ok && i < N_LAYERS; i++)
    {
      gboolean is_last = i == N_LAYERS - 1;
      Kernel kernel = is_last ? KERNEL_OUTPUT_LAYER
                      : i > 0 ? KERNEL_HIDDEN_LAYER
                              : KERNEL_FIRST_LAYER;
      g_autoptr (CugBuffer) output =
          is_last ? g_object_ref (self->result) : allocate_rows (self, WIDTH, stream, error);

      if (output == NULL)
        return FALSE;

      ok = with_blas
               ? enqueue_layer_blas (self, i, input, output, stream, error)
               : launch (self, kernel, stream,
                         CUG_ARGS (input, self->weights[i], self->biases[i], output, n), error);
      g_set_object (&input, output);
    }

  return ok;
}

gboolean
network_enqueue_kernels (Network *self, CugStream *stream, GError **error)
{
  return enqueue_layers (self, FALSE, stream, error);
}

gboolean
network_enqueue_blas (Network *self, CugStream *stream, GError **error)
{
  if (self->blas == NULL)
    self->blas = cug_blas_new (cug_stream_get_device (stream), error);

  return self->blas != NULL && enqueue_layers (self, TRUE, stream, error);
}

gboolean
network_enqueue_fused (Network *self, CugStream *stream, GError **error)
{
  return launch (self, KERNEL_FUSED, stream,
                 CUG_ARGS (self->points, self->parameters, self->result, self->model->n_points),
                 error);
}
