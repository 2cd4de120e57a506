/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-swaps-private.h"

#include "cug-macros-private.h"
#include "memory/cug-buffer-private.h"

/* Of two that start together, the larger comes first. */
static int
compare_swaps (gconstpointer a, gconstpointer b)
{
  const CugSwap *first = a, *second = b;

  if (first->start.address != second->start.address)
    return first->start.address > second->start.address ? 1 : -1;

  return CUG_COMPARE (second->size, first->size);
}

static gboolean
swap_meets (const CugSwap *swap, guint64 address, guint64 size)
{
  return cug_swap_contains (swap, address, size) ||
         cug_ranges_overlap (swap->start.address, swap->size, address, size);
}

CugSwap *
cug_swaps_find (const GArray *swaps, const CugOrigin *start, guint64 size)
{
  CugSwap *all = (CugSwap *) swaps->data;
  guint low = 0, high = swaps->len;

  while (low < high)
    {
      guint middle = (low + high) / 2;

      if (all[middle].start.address < start->address + MAX (size, 1))
        low = middle + 1;
      else
        high = middle;
    }

  /* Empty buffers and those of alloc nodes can have one address without being one memory. */
  for (guint i = low; i-- > 0 && swap_meets (&all[i], start->address, size);)
    if (cug_origins_are_related (&all[i].start, start))
      return &all[i];

  return NULL;
}

static gboolean
append_swap (GArray *swaps, CugBuffer *original, CugBuffer *replacement, GError **error)
{
  CugSwap swap = { .index = swaps->len };

  if (!cug_buffer_check_open (original, error) ||
      !cug_buffer_to_operand (replacement, CUG_ACCESS_READ, &swap.replacement, error))
    return FALSE;

  swap.start = cug_origin_of (original->allocation, original->address);
  swap.size = cug_buffer_get_size (original);
  if (swap.size != swap.replacement.size)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A replacement must have its original's size. At index %zu, the original has "
                     "%" G_GUINT64_FORMAT " bytes and the replacement has %" G_GUINT64_FORMAT
                     " bytes: pass a slice of the larger one",
                     swap.index, swap.size, swap.replacement.size);

  g_array_append_val (swaps, swap);
  return TRUE;
}

/* Two wrappers of one memory may both be named, if they go the same way. */
static gboolean
says_the_same (const CugSwaps *given, const CugSwap *outer, const CugSwap *inner)
{
  return given->originals[outer->index] != given->originals[inner->index] &&
         cug_swap_contains (outer, inner->start.address, inner->size) &&
         outer->replacement.address - outer->start.address ==
             inner->replacement.address - inner->start.address;
}

GArray *
cug_swaps_list (const CugSwaps *self, GError **error)
{
  g_autoptr (GArray) swaps = g_array_new (FALSE, FALSE, sizeof (CugSwap));
  guint length = 0;
  CugSwap *all;

  if (self->n_originals != self->n_replacements)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "There are %zu replacements for %zu originals: give one for each",
                          self->n_replacements, self->n_originals);

  for (gsize i = 0; i < self->n_originals; i++)
    {
      g_return_val_if_fail (
          CUG_IS_BUFFER (self->originals[i]) && CUG_IS_BUFFER (self->replacements[i]), NULL);

      if (!append_swap (swaps, self->originals[i], self->replacements[i], error))
        return NULL;
    }

  g_array_sort (swaps, compare_swaps);
  all = (CugSwap *) swaps->data;
  for (guint i = 0; i < swaps->len; i++)
    {
      const CugSwap *below = length > 0 ? &all[length - 1] : NULL;

      if (below == NULL || !cug_origins_are_related (&all[i].start, &below->start) ||
          all[i].start.address >= below->start.address + MAX (below->size, 1))
        all[length++] = all[i];
      else if (!says_the_same (self, below, &all[i]))
        return cug_fail_null (error, INVALID_ARGUMENT,
                              "Originals %zu and %zu overlap: name each byte only once",
                              below->index, all[i].index);
    }

  return g_array_set_size (g_steal_pointer (&swaps), length);
}
