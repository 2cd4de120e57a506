/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/analysis/cug-exposure-private.h"

#include "memory/cug-address-book-private.h"

/* No memory lies below this, so most sizes and counts need no look-up. */
#define LOWEST_ADDRESS (1 << 20)

typedef struct
{
  guint64 start;
  guint64 end;
} Extent;

typedef struct
{
  CugContext *context;
  gboolean has_exposed_address;
} WordSearch;

void
cug_exposure_clear (CugExposure *self)
{
  g_clear_pointer (&self->ranges, g_array_unref);
}

gboolean
cug_exposure_refresh (CugExposure *self)
{
  guint edition = cug_address_book_get_edition ();
  g_autoptr (GPtrArray) listed = NULL;

  if (self->ranges != NULL && self->edition == edition)
    return FALSE;

  cug_exposure_clear (self);
  self->ranges = g_array_new (FALSE, FALSE, sizeof (Extent));
  self->edition = edition;

  listed = cug_address_book_list (self->context->backend);
  for (guint i = 0; i < listed->len; i++)
    {
      const CugAllocation *allocation = listed->pdata[i];
      Extent extent = { .start = allocation->address,
                        .end = allocation->address + allocation->size };
      Extent *last = self->ranges->len > 0
                         ? &g_array_index (self->ranges, Extent, self->ranges->len - 1)
                         : NULL;

      if (last != NULL && extent.start <= last->end)
        last->end = MAX (last->end, extent.end);
      else
        g_array_append_val (self->ranges, extent);
    }

  return TRUE;
}

static int
compare_extents (gconstpointer a, gconstpointer b)
{
  const Extent *first = a, *second = b;

  return (first->start >= second->end) - (first->end <= second->start);
}

static gboolean
has_exposed_operand (const CugExposure *self, const CugOperation *operation)
{
  CUG_FOR_EACH_OPERAND (operand, operation)
    {
      Extent extent = { .start = operand->address, .end = operand->address + operand->size };

      if (cug_operand_is_memory (operand) && operand->size > 0 &&
          g_array_binary_search (self->ranges, &extent, compare_extents, NULL))
        return TRUE;
    }

  return FALSE;
}

/* Ends the search at an address of memory that is not exposed. */
static gboolean
is_unlisted_address (guint64 word, gpointer data)
{
  WordSearch *search = data;
  g_autoptr (GPtrArray) found = NULL;

  if (word < LOWEST_ADDRESS)
    return FALSE;

  /* A kernel may be given the end of an array, and work backwards from there. */
  found = g_ptr_array_new_with_free_func (cug_lifetime_unhold);
  cug_address_book_find (search->context->backend, word, found);
  if (found->len == 0)
    cug_address_book_find (search->context->backend, word - 1, found);

  search->has_exposed_address |= found->len > 0;
  return found->len == 0 && cug_address_is_known_to_driver (search->context, word);
}

CugEffect
cug_exposure_judge (const CugExposure *self, const CugOperation *operation, const char **reason)
{
  WordSearch search = { .context = self->context };
  CugIndirection indirection;

  if (!cug_operation_has_flag (operation, CUG_OPERATION_REORDERABLE))
    {
      *reason = "its kind of node may do more than read and write memory";
      return CUG_EFFECT_UNKNOWN;
    }

  indirection = cug_operation_get_indirection (operation, reason);
  if (indirection == CUG_INDIRECTION_ANY)
    return CUG_EFFECT_UNKNOWN;

  if (cug_operation_find_word (operation, is_unlisted_address, &search))
    {
      *reason = "it takes an integer that is an address of other code's memory";
      return CUG_EFFECT_UNKNOWN;
    }

  if (search.has_exposed_address)
    {
      *reason = "it takes an integer that is an address";
      return CUG_EFFECT_INDIRECT;
    }

  if (!cug_exposure_is_watched (self))
    return indirection == CUG_INDIRECTION_NONE ? CUG_EFFECT_DIRECT : CUG_EFFECT_INDIRECT;
  if (indirection == CUG_INDIRECTION_TEXTURES ||
      (indirection == CUG_INDIRECTION_TABLES && self->ranges->len > 0))
    return CUG_EFFECT_INDIRECT;

  return has_exposed_operand (self, operation) ? CUG_EFFECT_EXPOSED : CUG_EFFECT_DIRECT;
}
