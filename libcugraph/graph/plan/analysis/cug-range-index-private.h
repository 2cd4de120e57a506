/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* The bytes that one operand of a step uses. */
typedef struct _CugRange CugRange;

struct _CugRange
{
  guint64 start;
  guint64 end;
  CugStep *step;
  gboolean writes;
  CugRange *next; /* of the same step */

  /*< private >*/
  guint64 highest_end; /* in its subtree */
  CugRange *subtrees[2];
};

/* Finds the steps that use some bytes, at a cost that grows with their number, and only with the
 * logarithm of the plan's size. */
typedef struct _CugRangeIndex CugRangeIndex;

/* Takes over an array of ranges of the plan's steps. */
CugRangeIndex *cug_range_index_new (const CugPlan *plan, GArray *ranges);
void cug_range_index_free (CugRangeIndex *self);

/* Replaces all ranges of a step with those of an array. */
void cug_range_index_renew (CugRangeIndex *self, CugStep *step, const GArray *ranges);

gboolean cug_range_index_is_empty (const CugRangeIndex *self);

/* The first of the step's ranges. */
const CugRange *cug_range_index_get (const CugRangeIndex *self, const CugStep *step);

/* Appends the written ranges, or else the others, that overlap @start to @end, but none that starts
 * below @lowest_start. */
void cug_range_index_find (const CugRangeIndex *self,
                           gboolean written,
                           guint64 start,
                           guint64 end,
                           guint64 lowest_start,
                           GPtrArray *found);

/* Makes @range the bytes that @operand uses. FALSE if it uses none. */
static inline gboolean
cug_range_init (CugRange *range, CugStep *step, const CugOperand *operand)
{
  const CugAllocation *temporary = cug_operand_get_temporary (operand);
  guint64 start = operand->address;

  /* Temporaries that have been laid out first conflict where they share bytes. */
  if (temporary != NULL && step->block->plan->workspace_budget > 0)
    start =
        CUG_FIRST_TEMPORARY_ADDRESS + cug_plan_get_offset (step->block->plan, temporary, operand);

  *range = (CugRange){
    .start = start,
    .end = start + operand->size,
    .step = step,
    .writes = (operand->access & CUG_ACCESS_WRITE) != 0,
  };
  return cug_operand_is_memory (operand) && operand->size > 0;
}

/* Appends the ranges of the step's operands. */
void cug_step_list_ranges (CugStep *step, GArray *ranges);

/* Orders ranges by their start. */
int cug_range_compare (gconstpointer a, gconstpointer b);
