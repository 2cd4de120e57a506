/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What each pattern does with the ranks' memory. */

#include "cpu/collectives/cug-cpu-transfer-private.h"

#include "cpu/cug-cpu-context-private.h"

gboolean
cug_cpu_transfers_agree (const CugCpuTransfer *a, const CugCpuTransfer *b)
{
  if (a->count != b->count || a->type != b->type)
    return FALSE;
  if (!cug_cpu_transfer_is_collective (a) && !cug_cpu_transfer_is_collective (b))
    return a->pattern != b->pattern;

  return a->pattern == b->pattern && a->reduction == b->reduction && a->peer == b->peer;
}

char *
cug_cpu_transfer_describe (const CugCpuTransfer *self)
{
  static const char *const reductions[] = {
    [CUG_REDUCTION_SUM] = "sum", [CUG_REDUCTION_PRODUCT] = "product", [CUG_REDUCTION_MAX] = "max",
    [CUG_REDUCTION_MIN] = "min", [CUG_REDUCTION_AVERAGE] = "average",
  };
  const char *reduction = reductions[self->reduction];
  const char *type = cug_cpu_element_get_name (self->type);

  /* The library passes whatever it only moves as bytes. */
  gsize bytes = self->count * cug_cpu_element_get_size (self->type);

  switch (self->pattern)
    {
    case CUG_CPU_ALL_REDUCE:
      return g_strdup_printf ("all_reduce (%s) of %zu %s", reduction, self->count, type);
    case CUG_CPU_REDUCE:
      return g_strdup_printf ("reduce (%s) of %zu %s to rank %d", reduction, self->count, type,
                              self->peer);
    case CUG_CPU_BROADCAST:
      return g_strdup_printf ("broadcast of %zu bytes from rank %d", bytes, self->peer);
    case CUG_CPU_ALL_GATHER:
      return g_strdup_printf ("all_gather of %zu bytes from each rank", bytes);
    case CUG_CPU_REDUCE_SCATTER:
      return g_strdup_printf ("reduce_scatter (%s) of %zu %s to each rank", reduction, self->count,
                              type);
    case CUG_CPU_SEND:
      return g_strdup_printf ("send of %zu bytes to rank %d", bytes, self->peer);
    default:
      return g_strdup_printf ("receive of %zu bytes from rank %d", bytes, self->peer);
    }
}

/* Reduces the count of elements that starts @offset bytes into each source. */
static void
reduce_sources (const CugCpuTransfer *const *parts, int n_parts, gsize offset, guint8 *destination)
{
  const CugCpuTransfer *first = parts[0];
  gsize size = cug_cpu_element_get_size (first->type);
  const guint8 *elements[CUG_CPU_MAX_DEVICES];

  for (gsize position = 0; position < first->count * size; position += size)
    {
      for (int i = 0; i < n_parts; i++)
        elements[i] = parts[i]->source + offset + position;
      cug_cpu_reduce_element (first->type, first->reduction, elements, n_parts,
                              destination + position);
    }
}

static void
copy_to_destinations (
    const CugCpuTransfer *const *parts, int n_parts, gsize offset, const guint8 *source, gsize size)
{
  for (int i = 0; i < n_parts; i++)
    memmove (parts[i]->destination + offset, source, size);
}

/* No step overwrites what a later one reads, so the in-place forms need no copy. */
void
cug_cpu_transfers_run (const CugCpuTransfer *const *parts, int n_parts)
{
  const CugCpuTransfer *first = parts[0];
  gsize size = first->count * cug_cpu_element_get_size (first->type);

  if (size == 0)
    return;

  switch (first->pattern)
    {
    case CUG_CPU_ALL_REDUCE:
      reduce_sources (parts, n_parts, 0, first->destination);
      copy_to_destinations (parts, n_parts, 0, first->destination, size);
      break;
    case CUG_CPU_REDUCE:
      reduce_sources (parts, n_parts, 0, parts[first->peer]->destination);
      break;
    case CUG_CPU_BROADCAST:
      copy_to_destinations (parts, n_parts, 0, parts[first->peer]->source, size);
      break;
    case CUG_CPU_ALL_GATHER:
      for (int i = 0; i < n_parts; i++)
        copy_to_destinations (parts, n_parts, i * size, parts[i]->source, size);
      break;
    case CUG_CPU_REDUCE_SCATTER:
      for (int i = 0; i < n_parts; i++)
        reduce_sources (parts, n_parts, i * size, parts[i]->destination);
      break;
    default:
      memmove (parts[1]->destination, first->source, size);
    }
}
