/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-stretch-private.h"

#include "cug-macros-private.h"
#include "memory/cug-staging-private.h"

#define SCAN_SIZE (8 * CUG_PIECE_SIZE)

CugStretch
cug_stretch_of_operand (const CugOperand *operand)
{
  const CugAllocation *allocation = cug_operand_get_allocation (operand);

  return (CugStretch){
    .start = operand->address,
    .end = operand->address + operand->size,
    .kind = allocation->kind,
    .traits = allocation->traits,
    .allocation = allocation,
  };
}

static int
compare_stretches (gconstpointer a, gconstpointer b)
{
  const CugStretch *first = a, *second = b;

  if (first->start != second->start)
    return first->start < second->start ? -1 : 1;
  return CUG_COMPARE (second->end, first->end);
}

static gboolean
is_continued_by (const CugStretch *self, const CugStretch *next)
{
  if (next->start != self->end)
    return next->start < self->end;

  return next->end == next->start ||
         (next->allocation != NULL && next->allocation == self->allocation);
}

static void
absorb_stretch (CugStretch *self, const CugStretch *next)
{
  gboolean are_both_blank = (self->traits & next->traits & CUG_ALLOCATION_BLANK) != 0;

  self->traits |= next->traits;
  if (!are_both_blank)
    self->traits &= ~CUG_ALLOCATION_BLANK;

  if (next->end > self->end)
    {
      self->end = next->end;
      self->allocation = next->allocation;
    }
}

void
cug_stretches_unite (GArray *stretches)
{
  CugStretch *last = NULL;
  guint count = 0;

  g_array_sort (stretches, compare_stretches);
  for (guint i = 0; i < stretches->len; i++)
    {
      CugStretch next = g_array_index (stretches, CugStretch, i);

      if (last != NULL && is_continued_by (last, &next))
        {
          absorb_stretch (last, &next);
          continue;
        }

      last = &g_array_index (stretches, CugStretch, count);
      *last = next;
      count++;
    }

  g_array_set_size (stretches, count);
}

const CugStretch *
cug_stretches_find (const GArray *stretches, guint64 address)
{
  guint low = 0, high = stretches->len;
  const CugStretch *below;

  while (low < high)
    {
      guint middle = low + (high - low) / 2;

      if (g_array_index (stretches, CugStretch, middle).start <= address)
        low = middle + 1;
      else
        high = middle;
    }

  below = low > 0 ? &g_array_index (stretches, CugStretch, low - 1) : NULL;
  return below != NULL && address <= below->end ? below : NULL;
}

static gboolean
fetch_from_host (gpointer device, guint64 address, gpointer destination, gsize size, GError **error)
{
  memcpy (destination, cug_address_to_pointer (address), size);
  return TRUE;
}

static gboolean
fetch_from_device (
    gpointer device, guint64 address, gpointer destination, gsize size, GError **error)
{
  return cug_staging_transfer (device, address, destination, size, FALSE, error);
}

CugFetchFunc
cug_stretch_get_fetch_func (const CugStretch *self)
{
  gboolean is_on_host = self->kind == CUG_MEMORY_KIND_PINNED || self->kind == CUG_MEMORY_KIND_HOST;

  return is_on_host ? fetch_from_host : fetch_from_device;
}

gboolean
cug_stretch_scan (const CugStretch *self,
                  CugDevice *device,
                  CugStoredWordFunc func,
                  gpointer data,
                  GError **error)
{
  g_autofree guint64 *words = g_malloc (MIN (SCAN_SIZE, self->end - self->start));
  guint64 address = self->start + -self->start % sizeof *words; /* the first aligned one */
  CugFetchFunc fetch = cug_stretch_get_fetch_func (self);

  while (address + sizeof *words <= self->end)
    {
      gsize count = MIN (SCAN_SIZE, self->end - address) / sizeof *words;

      if (!fetch (device, address, words, count * sizeof *words, error))
        return FALSE;

      for (gsize i = 0; i < count; i++, address += sizeof *words)
        if (cug_word_may_be_address (words[i]) &&
            !func (address - self->start, words[i], data, error))
          return FALSE;
    }

  return TRUE;
}
