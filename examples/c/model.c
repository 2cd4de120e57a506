/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "model.h"

#include <math.h>

static void
randomize (float *values, gsize count, double limit, GRand *generator)
{
  for (gsize i = 0; i < count; i++)
    values[i] = (float) g_rand_double_range (generator, -limit, limit);
}

static void
evaluate (const Model *self, const float *point, double *result)
{
  const float *frequencies = self->parameters;
  double input[N_FEATURES] = { 0 }, output[WIDTH] = { 0 };

  for (gsize i = 0; i < N_FREQUENCIES; i++)
    {
      double turns =
          (double) point[0] * frequencies[i] + (double) point[1] * frequencies[N_FREQUENCIES + i];

      input[i] = sin (2 * G_PI * turns);
      input[N_FREQUENCIES + i] = cos (2 * G_PI * turns);
    }

  for (const Layer *layer = self->layers; layer < self->layers + N_LAYERS; layer++)
    {
      const float *weights = self->parameters + layer->weights;

      for (gsize column = 0; column < layer->n_outputs; column++)
        {
          output[column] = self->parameters[layer->bias + column];
          for (gsize row = 0; row < layer->n_inputs; row++)
            output[column] += input[row] * weights[row * layer->n_outputs + column];
        }
      for (gsize column = 0; column < layer->n_outputs; column++)
        input[column] = tanh (output[column]);
    }

  for (gsize i = 0; i < N_OUTPUTS; i++)
    result[i] = output[i];
}

Model *
model_new (int n_points)
{
  g_autoptr (GRand) generator = g_rand_new_with_seed (42);
  Model *self = g_new0 (Model, 1);

  self->n_parameters = (gsize) N_COORDINATES * N_FREQUENCIES;
  for (int i = 0; i < N_LAYERS; i++)
    {
      Layer *layer = &self->layers[i];

      layer->n_inputs = i == 0 ? N_FEATURES : WIDTH;
      layer->n_outputs = i == N_LAYERS - 1 ? N_OUTPUTS : WIDTH;
      layer->weights = self->n_parameters;
      layer->bias = layer->weights + layer->n_inputs * layer->n_outputs;
      self->n_parameters = layer->bias + layer->n_outputs;
    }

  self->parameters = g_new0 (float, self->n_parameters);
  randomize (self->parameters, self->layers[0].weights, 1, generator);
  for (const Layer *layer = self->layers; layer < self->layers + N_LAYERS; layer++)
    {
      /* Glorot's range keeps the activations from dying out or saturating. */
      randomize (self->parameters + layer->weights, layer->n_inputs * layer->n_outputs,
                 sqrt (6.0 / (double) (layer->n_inputs + layer->n_outputs)), generator);
      randomize (self->parameters + layer->bias, layer->n_outputs, 0.1, generator);
    }

  self->n_points = n_points;
  self->points = g_new0 (float, (gsize) n_points *N_COORDINATES);
  randomize (self->points, (gsize) n_points * N_COORDINATES, 1, generator);

  self->reference = g_new (double, (gsize) n_points *N_OUTPUTS);
  for (gsize i = 0; i < (gsize) n_points; i++)
    evaluate (self, &self->points[i * N_COORDINATES], &self->reference[i * N_OUTPUTS]);

  return self;
}

void
model_free (Model *self)
{
  g_free (self->points);
  g_free (self->parameters);
  g_free (self->reference);
  g_free (self);
}
