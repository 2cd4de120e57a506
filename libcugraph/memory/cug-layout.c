/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-layout-private.h"

#include "memory/cug-allocation-private.h"

#define BLOCK_SIZE 256
#define MAX_BLOCKS (1 << 30)

void
cug_layout_append (CugLayout *self, guint64 length, gint64 destination_stride, gint64 source_stride)
{
  guint i = self->n_dimensions++;

  self->shape[i] = length;
  self->strides[CUG_DESTINATION][i] = destination_stride;
  self->strides[CUG_SOURCE][i] = source_stride;
}

/* Walks a dimension from its other end, so that the destination goes upwards. */
static void
reverse_dimension (CugLayout *self, guint i)
{
  for (guint side = 0; side < 2; side++)
    {
      self->offsets[side] += (self->shape[i] - 1) * (guint64) self->strides[side][i];
      self->strides[side][i] = -self->strides[side][i];
    }
}

static gboolean
continues_last_dimension (const CugLayout *outer, const CugLayout *inner, guint i)
{
  guint last = outer->n_dimensions - 1;

  for (guint side = 0; side < 2; side++)
    if ((guint64) outer->strides[side][last] != inner->shape[i] * (guint64) inner->strides[side][i])
      return FALSE;

  return TRUE;
}

void
cug_layout_simplify (CugLayout *self)
{
  const gint64 *strides = self->strides[CUG_DESTINATION];
  guint order[CUG_STRIDED_COPY_DIMENSIONS];
  guint bytes = self->n_dimensions - 1, n = 0;
  CugLayout result = { 0 };

  if (cug_layout_count_bytes (self) == 0)
    {
      cug_layout_append (&result, 0, 1, 1);
      *self = result;
      return;
    }

  for (guint i = 0; i < bytes; i++)
    {
      guint place = n;

      if (self->shape[i] == 1)
        continue;
      if (strides[i] < 0)
        reverse_dimension (self, i);

      for (; place > 0 && strides[order[place - 1]] < strides[i]; place--)
        order[place] = order[place - 1];
      order[place] = i;
      n++;
    }
  order[n++] = bytes;

  for (guint k = 0; k < n; k++)
    {
      guint i = order[k];
      guint64 length = self->shape[i];

      if (k > 0 && continues_last_dimension (&result, self, i))
        length *= result.shape[--result.n_dimensions];
      cug_layout_append (&result, length, strides[i], self->strides[CUG_SOURCE][i]);
    }

  memcpy (result.offsets, self->offsets, sizeof result.offsets);
  *self = result;
}

guint64
cug_layout_count_bytes (const CugLayout *self)
{
  guint64 count = 1;

  for (guint i = 0; i < self->n_dimensions; i++)
    count *= self->shape[i];

  return count;
}

gboolean
cug_layout_overlaps_itself (const CugLayout *self)
{
  guint64 extent = 1;

  for (guint i = self->n_dimensions; i-- > 0 && self->shape[i] > 0;)
    {
      if ((guint64) self->strides[CUG_DESTINATION][i] < extent)
        return TRUE;
      extent += (self->shape[i] - 1) * (guint64) self->strides[CUG_DESTINATION][i];
    }

  return FALSE;
}

/* Whether two bytes of the layout lie @distance apart. As each dimension spans less than a step of
 * the one before, only the two nearest multiples of a stride can be part of the sum. */
static gboolean
has_bytes_apart (const CugLayout *self, guint dimension, guint64 distance)
{
  guint64 stride, steps;

  if (dimension == self->n_dimensions)
    return distance == 0;

  stride = self->strides[CUG_DESTINATION][dimension];
  steps = distance / stride;
  return (steps < self->shape[dimension] &&
          has_bytes_apart (self, dimension + 1, distance % stride)) ||
         (steps + 1 < self->shape[dimension] &&
          has_bytes_apart (self, dimension + 1, stride - distance % stride));
}

gboolean
cug_layout_sides_overlap (const CugLayout *self, const CugOperand operands[2])
{
  guint64 to = operands[CUG_DESTINATION].address + self->offsets[CUG_DESTINATION];
  guint64 from = operands[CUG_SOURCE].address + self->offsets[CUG_SOURCE];

  if (!cug_ranges_overlap (operands[0].address, operands[0].size, operands[1].address,
                           operands[1].size))
    return FALSE;

  return memcmp (self->strides[0], self->strides[1], self->n_dimensions * sizeof (gint64)) != 0 ||
         has_bytes_apart (self, 0, MAX (to, from) - MIN (to, from));
}

void
cug_describe_builtin (CugContext *context,
                      CugBuiltin builtin,
                      guint64 count,
                      CugDescription *description)
{
  for (guint i = 0; i < G_N_ELEMENTS (description->parameters); i++)
    description->parameters[i] = &description->values.words[i];

  description->node.type = CU_GRAPH_NODE_TYPE_KERNEL;
  description->node.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
    .func = context->builtins[builtin],
    .gridDimX = CLAMP ((count + BLOCK_SIZE - 1) / BLOCK_SIZE, 1, MAX_BLOCKS),
    .gridDimY = 1,
    .gridDimZ = 1,
    .blockDimX = count == 1 ? 1 : BLOCK_SIZE,
    .blockDimY = 1,
    .blockDimZ = 1,
    .kernelParams = description->parameters,
  };
}

void
cug_layout_describe (const CugLayout *self,
                     CugContext *context,
                     guint64 destination,
                     guint64 source,
                     CugDescription *description)
{
  CugStridedCopy *copy = &description->values.strided;
  guint last = self->n_dimensions - 1;
  guint64 misalignment;

  *copy = (CugStridedCopy){
    .destination = destination + self->offsets[CUG_DESTINATION],
    .source = source != 0 ? source + self->offsets[CUG_SOURCE] : 0,
    .n_dimensions = self->n_dimensions,
  };
  memcpy (copy->shape, self->shape, sizeof copy->shape);
  memcpy (copy->destination_strides, self->strides[CUG_DESTINATION],
          sizeof copy->destination_strides);
  memcpy (copy->source_strides, self->strides[CUG_SOURCE], sizeof copy->source_strides);

  /* The widest unit that every address and the run's length are multiples of. */
  misalignment = 16 | copy->destination | copy->source | self->shape[last];
  for (guint i = 0; i < last; i++)
    misalignment |= (guint64) (copy->destination_strides[i] | copy->source_strides[i]);
  copy->unit = misalignment & -misalignment;
  copy->destination_strides[last] = copy->unit;
  copy->source_strides[last] = copy->unit;
  copy->shape[last] /= copy->unit;
  copy->count = cug_layout_count_bytes (self) / copy->unit;

  cug_describe_builtin (context, CUG_BUILTIN_COPY_STRIDED, copy->count, description);
}

gboolean
cug_enqueue_builtin (CugDescription *description,
                     const CugSite *site,
                     const char *action,
                     GError **error)
{
  const CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &description->node.kernel;

  return cug_context_check (site->context,
                            site->driver->LaunchKernel (kernel->func, kernel->gridDimX, 1, 1,
                                                        kernel->blockDimX, 1, 1, 0, site->stream,
                                                        kernel->kernelParams, NULL),
                            action, error);
}
