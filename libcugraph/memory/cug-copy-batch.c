/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-device-private.h"
#include "core/cug-stream-private.h"
#include "cug-macros-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-copy-private.h"

/* Its operands are pairs of a destination and a source. It is never copied. */
static gboolean
enqueue_batch (const CugOperation *self, const CugSite *site, GError **error)
{
  CUmemcpyAttributes attributes = { .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM };
  g_autofree CUdeviceptr *destinations = g_new (CUdeviceptr, self->n_operands / 2);
  g_autofree CUdeviceptr *sources = g_new (CUdeviceptr, self->n_operands / 2);
  g_autofree size_t *sizes = g_new (size_t, self->n_operands / 2);
  size_t count = 0, first = 0;

  for (guint i = 0; i < self->n_operands; i += 2)
    if (self->operands[i].size > 0)
      {
        destinations[count] = self->operands[i + CUG_DESTINATION].address;
        sources[count] = self->operands[i + CUG_SOURCE].address;
        sizes[count++] = self->operands[i].size;
      }

  if (count == 0)
    return TRUE;

  return cug_context_check (site->context,
                            site->driver->MemcpyBatchAsync (destinations, sources, sizes, count,
                                                            &attributes, &first, 1, site->stream),
                            "copy the batch", error);
}

static int
compare_addresses (gconstpointer a, gconstpointer b)
{
  const CugOperand *first = a, *second = b;

  return CUG_COMPARE (first->address, second->address);
}

/* The copies of a batch run in any order, so none may write what another touches. */
static gboolean
check_copies_independent (const CugOperation *batch, GError **error)
{
  g_autofree CugOperand *sorted =
      g_memdup2 (batch->operands, batch->n_operands * sizeof (CugOperand));
  guint64 touched_end = 0, written_end = 0;

  qsort (sorted, batch->n_operands, sizeof (CugOperand), compare_addresses);
  for (const CugOperand *operand = sorted; operand < sorted + batch->n_operands; operand++)
    {
      gboolean writes = operand->access == CUG_ACCESS_WRITE;

      if (operand->size == 0)
        continue;
      if (operand->address < (writes ? touched_end : written_end))
        return cug_fail (error, INVALID_ARGUMENT,
                         "A destination overlaps another buffer of the batch, whose copies run in "
                         "any order: make that copy separately");

      touched_end = MAX (touched_end, operand->address + operand->size);
      if (writes)
        written_end = operand->address + operand->size;
    }

  return TRUE;
}

/**
 * cug_buffer_copy_batch:
 * @destinations: (array length=n_destinations): the buffers to copy to
 * @n_destinations: the length of @destinations
 * @sources: (array length=n_sources): a buffer of the same size for each
 * @n_sources: the length of @sources
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Copies many buffers with one call, in any order. All pairs are checked before any is copied. On
 * a builder each becomes a node.
 *
 * Returns: whether they were enqueued
 *
 * Since: 1.0
 */
gboolean
cug_buffer_copy_batch (CugBuffer *const *destinations,
                       gsize n_destinations,
                       CugBuffer *const *sources,
                       gsize n_sources,
                       CugStream *stream,
                       GError **error)
{
  static const CugOperationClass batch_class = { .name = "batch of copies",
                                                 .enqueue = enqueue_batch };
  g_autofree CugOperand *operands = NULL;
  CugOperation batch = { .klass = &batch_class };
  CugContext *context;
  CugCopy copy;

  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  if (n_destinations != n_sources || n_sources > G_MAXINT)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "There are %zu destinations for %zu sources: pass one destination for each source",
        n_destinations, n_sources);
  if (cug_stream_get_timeline (stream, error) == NULL)
    return FALSE;
  if (n_sources == 0)
    return TRUE;

  context = stream->device->context;
  operands = g_new (CugOperand, 2 * n_sources);
  batch.operands = operands;
  for (gsize i = 0; i < n_sources; i++)
    {
      g_return_val_if_fail (CUG_IS_BUFFER (destinations[i]) && CUG_IS_BUFFER (sources[i]), FALSE);

      if (!cug_copy_init_buffers (&copy, destinations[i], sources[i], -1, error) ||
          !cug_operation_check (&copy.operation, context, error))
        {
          g_prefix_error (error, "Copy %zu: ", i);
          return FALSE;
        }

      operands[batch.n_operands++] = copy.operands[CUG_DESTINATION];
      operands[batch.n_operands++] = copy.operands[CUG_SOURCE];
    }

  if (!check_copies_independent (&batch, error))
    return FALSE;

  if (!cug_stream_is_capturing (stream))
    {
      if (!cug_operation_check_resident (&batch, error))
        return FALSE;

      /* The driver takes no batch on the legacy stream. */
      if (context->driver->MemcpyBatchAsync != NULL && stream->timeline->owns_handle)
        return cug_stream_submit (stream, &batch, error);
    }

  for (gsize i = 0; i < n_sources; i++)
    if (!cug_buffer_copy_to (sources[i], destinations[i], stream, error))
      return FALSE;

  return TRUE;
}
