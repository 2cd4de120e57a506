/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

#include "model.h"

/* A model on a device, and three ways to enqueue its forward pass. */

typedef enum
{
  KERNEL_FEATURES,
  KERNEL_FIRST_LAYER,
  KERNEL_HIDDEN_LAYER,
  KERNEL_OUTPUT_LAYER,
  KERNEL_ACTIVATE,
  KERNEL_ADD_BIAS,
  KERNEL_FUSED,
  N_KERNELS,
} Kernel;

typedef struct
{
  const Model *model;
  CugMemoryResource *memory;
  CugKernel *kernels[N_KERNELS];
  CugBlas *blas; /* made by the first pass that needs it */

  CugBuffer *points;
  CugBuffer *parameters;
  CugBuffer *weights[N_LAYERS]; /* slices of the parameters */
  CugBuffer *biases[N_LAYERS];
  CugBuffer *result;
} Network;

Network *
network_new (CugDevice *device, CugMemoryResource *memory, const Model *model, GError **error);
void network_free (Network *self);

/* None of them knows whether the stream runs its work or records it. */
typedef gboolean (*PassFunc) (Network *self, CugStream *stream, GError **error);

gboolean network_enqueue_kernels (Network *self, CugStream *stream, GError **error);
gboolean network_enqueue_blas (Network *self, CugStream *stream, GError **error);
gboolean network_enqueue_fused (Network *self, CugStream *stream, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Network, network_free)
