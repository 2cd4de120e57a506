/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* The host's side of the network of ../kernels/network.cu: its numbers, and the right answer. */

#define N_COORDINATES 2
#define N_FREQUENCIES 64
#define N_FEATURES (2 * N_FREQUENCIES)
#define WIDTH 64
#define N_OUTPUTS 2
#define N_LAYERS 5

typedef struct
{
  gsize n_inputs;
  gsize n_outputs;
  gsize weights; /* where they start among the parameters */
  gsize bias;
} Layer;

typedef struct
{
  int n_points;
  float *points;
  gsize n_parameters;
  float *parameters; /* the frequencies, then each layer's weights and biases */
  Layer layers[N_LAYERS];
  double *reference; /* the result, computed in float64 */
} Model;

/* Random points and parameters, which are the same in each run. */
Model *model_new (int n_points);
void model_free (Model *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Model, model_free)
