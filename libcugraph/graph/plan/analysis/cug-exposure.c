/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/analysis/cug-exposure-private.h"

#include "memory/cug-address-book-private.h"

/* No memory lies below this, so most sizes and counts need no look-up. */
#define LOWEST_ADDRESS (1 << 20)

typedef struct
{
  CugContext *context;
  gboolean has_exposed_address;
} WordSearch;

typedef struct
{
  CugStep *step;
  GArray *ranges;
} WordListing;

/* A kernel may be given the end of an array, and work backwards from there. */
static gboolean
get_word_extent (guint64 word, CugExtent *extent)
{
  *extent = (CugExtent){ .start = word - 1, .end = word + 1 };
  return word >= LOWEST_ADDRESS && word < G_MAXUINT64;
}

static gboolean
has_exposed_operand (const CugOperation *operation, CugContext *context)
{
  CUG_FOR_EACH_OPERAND (operand, operation)
    {
      CugExtent extent = { .start = operand->address, .end = operand->address + operand->size };

      if (!cug_operand_is_memory (operand) || operand->size == 0)
        continue;
      if (g_atomic_int_get (&cug_operand_get_allocation (operand)->published) ||
          cug_address_book_overlaps (context->backend, extent))
        return TRUE;
    }

  return FALSE;
}

static gboolean
is_exposed_address (guint64 word, gpointer data)
{
  const CugContext *context = data;
  CugExtent extent;

  return get_word_extent (word, &extent) && cug_address_book_overlaps (context->backend, extent);
}

/* Ends the search at an address of memory that is not exposed. */
static gboolean
is_unlisted_address (guint64 word, gpointer data)
{
  WordSearch *search = data;

  if (!is_exposed_address (word, search->context))
    return word >= LOWEST_ADDRESS && cug_address_is_known_to_driver (search->context, word);

  search->has_exposed_address = TRUE;
  return FALSE;
}

CugEffect
cug_operation_judge_effect (const CugOperation *self,
                            CugContext *context,
                            CugExposure exposure,
                            const char **reason)
{
  WordSearch search = { .context = context };
  CugIndirection indirection;

  if (!cug_operation_has_flag (self, CUG_OPERATION_REORDERABLE))
    {
      *reason = "its kind of node may do more than read and write memory";
      return CUG_EFFECT_UNKNOWN;
    }

  indirection = cug_operation_get_indirection (self, reason);
  if (indirection == CUG_INDIRECTION_ANY)
    return CUG_EFFECT_UNKNOWN;

  if (cug_operation_find_word (self, is_unlisted_address, &search))
    {
      *reason = "it takes an integer that is an address of other code's memory";
      return CUG_EFFECT_UNKNOWN;
    }

  if (search.has_exposed_address)
    {
      *reason = "it takes an integer that is an address";
      return CUG_EFFECT_INDIRECT;
    }

  if (exposure == CUG_EXPOSURE_IGNORED)
    return indirection == CUG_INDIRECTION_NONE ? CUG_EFFECT_DIRECT : CUG_EFFECT_INDIRECT;
  if (indirection == CUG_INDIRECTION_TEXTURES ||
      (indirection == CUG_INDIRECTION_TABLES && exposure == CUG_EXPOSURE_PRESENT))
    return CUG_EFFECT_INDIRECT;

  return has_exposed_operand (self, context) ? CUG_EFFECT_EXPOSED : CUG_EFFECT_DIRECT;
}

gboolean
cug_operation_names_exposed (const CugOperation *self, CugContext *context)
{
  const char *reason;

  return cug_operation_get_indirection (self, &reason) == CUG_INDIRECTION_TEXTURES ||
         has_exposed_operand (self, context) ||
         cug_operation_find_word (self, is_exposed_address, context);
}

static gboolean
list_word_range (guint64 word, gpointer data)
{
  const WordListing *listing = data;
  CugExtent extent;

  if (get_word_extent (word, &extent))
    {
      CugRange range = { .start = extent.start, .end = extent.end, .step = listing->step };

      g_array_append_val (listing->ranges, range);
    }

  return FALSE;
}

void
cug_step_list_word_ranges (CugStep *step, GArray *ranges)
{
  WordListing listing = { .step = step, .ranges = ranges };

  cug_operation_find_word (cug_step_get_operation (step), list_word_range, &listing);
}
