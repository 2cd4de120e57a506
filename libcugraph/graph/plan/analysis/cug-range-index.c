/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Two interval trees, as treaps: one for the ranges that are written and one for the others. Ranges
 * are ordered by their start and then by where they lie in memory, and a hash of that place is their
 * weight. */

#include "graph/plan/analysis/cug-range-index-private.h"

#include "cug-macros-private.h"
#include "graph/plan/analysis/cug-address-sort-private.h"

struct _CugRangeIndex
{
  CugRange *roots[2]; /* by .writes */
  GArray *initial;    /* the ranges that it was made with */
  GPtrArray *later;   /* those that it has needed since */
  CugRange *spare;
  CugRange **by_step;
};

int
cug_range_compare (gconstpointer a, gconstpointer b)
{
  const CugRange *first = a, *second = b;

  return CUG_COMPARE (first->start, second->start);
}

void
cug_step_list_ranges (CugStep *step, GArray *ranges)
{
  CugRange range;

  CUG_FOR_EACH_OPERAND (operand, cug_step_get_operation (step))
    if (cug_range_init (&range, step, operand))
      g_array_append_val (ranges, range);
}

static guint64
get_weight (const CugRange *range)
{
  guint64 mixed = cug_pointer_to_address (range) * G_GUINT64_CONSTANT (0x9E3779B97F4A7C15);

  return (mixed ^ mixed >> 32) * G_GUINT64_CONSTANT (0xD6E8FEB86659FD93);
}

static gboolean
lies_above (const CugRange *range, const CugRange *other)
{
  return range->start != other->start
             ? range->start > other->start
             : cug_pointer_to_address (range) > cug_pointer_to_address (other);
}

static CugRange *
measure_subtree (CugRange *root)
{
  root->highest_end = root->end;
  for (guint side = 0; side < 2; side++)
    if (root->subtrees[side] != NULL)
      root->highest_end = MAX (root->highest_end, root->subtrees[side]->highest_end);

  return root;
}

static CugRange *
insert_range (CugRange *root, CugRange *range)
{
  CugRange *child;
  guint side;

  if (root == NULL)
    return measure_subtree (range);

  side = lies_above (range, root);
  child = root->subtrees[side] = insert_range (root->subtrees[side], range);
  if (child != range || get_weight (child) <= get_weight (root))
    {
      root->highest_end = MAX (root->highest_end, range->end);
      return root;
    }

  root->subtrees[side] = child->subtrees[!side];
  child->subtrees[!side] = measure_subtree (root);
  return measure_subtree (child);
}

static CugRange *
merge_subtrees (CugRange *below, CugRange *above)
{
  if (below == NULL || above == NULL)
    return below != NULL ? below : above;

  if (get_weight (below) > get_weight (above))
    {
      below->subtrees[1] = merge_subtrees (below->subtrees[1], above);
      return measure_subtree (below);
    }

  above->subtrees[0] = merge_subtrees (below, above->subtrees[0]);
  return measure_subtree (above);
}

static CugRange *
remove_range (CugRange *root, const CugRange *range)
{
  guint side = lies_above (range, root);

  if (root == range)
    return merge_subtrees (root->subtrees[0], root->subtrees[1]);

  root->subtrees[side] = remove_range (root->subtrees[side], range);
  return root->highest_end > range->end ? root : measure_subtree (root);
}

/* Takes linear time. The stack has the path from the root to the highest range so far. */
static CugRange *
build_from_sorted (CugRange *ranges, const CugSortKey *keys, guint count)
{
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();
  CugRange *below = NULL;

  for (guint i = 0; i <= count; i++)
    {
      CugRange *next = i < count ? &ranges[keys[i].index] : NULL;

      below = NULL;
      while (stack->len > 0 &&
             (next == NULL || get_weight (stack->pdata[stack->len - 1]) < get_weight (next)))
        {
          CugRange *finished = g_ptr_array_steal_index_fast (stack, stack->len - 1);

          finished->subtrees[1] = below;
          below = measure_subtree (finished);
        }

      if (next != NULL)
        {
          next->subtrees[0] = below;
          g_ptr_array_add (stack, next);
        }
    }

  return below;
}

static CugRange *
build_tree (GArray *ranges, gboolean written)
{
  g_autofree CugSortKey *keys = g_new (CugSortKey, ranges->len);
  CugRange *all = (CugRange *) ranges->data;
  guint count = 0;

  for (guint i = 0; i < ranges->len; i++)
    if (all[i].writes == written)
      keys[count++] = (CugSortKey){ .address = all[i].start, .index = i };

  cug_sort_by_address (keys, count);
  return build_from_sorted (all, keys, count);
}

static void
list_with_step (CugRangeIndex *self, CugRange *range)
{
  range->next = self->by_step[range->step->id];
  self->by_step[range->step->id] = range;
}

CugRangeIndex *
cug_range_index_new (const CugPlan *plan, GArray *ranges)
{
  CugRangeIndex *self = g_new0 (CugRangeIndex, 1);

  self->initial = ranges;
  self->later = g_ptr_array_new_with_free_func (g_free);
  self->by_step = g_new0 (CugRange *, plan->steps->len);

  self->roots[FALSE] = build_tree (ranges, FALSE);
  self->roots[TRUE] = build_tree (ranges, TRUE);
  for (guint i = 0; i < self->initial->len; i++)
    list_with_step (self, &g_array_index (self->initial, CugRange, i));

  return self;
}

void
cug_range_index_free (CugRangeIndex *self)
{
  g_array_unref (self->initial);
  g_ptr_array_unref (self->later);
  g_free (self->by_step);
  g_free (self);
}

/* Takes the range out of a step's list that equals @wanted, if there is one. */
static CugRange *
take_equal_range (CugRange **list, const CugRange *wanted)
{
  for (; *list != NULL; list = &(*list)->next)
    {
      CugRange *range = *list;

      if (range->start == wanted->start && range->end == wanted->end &&
          range->writes == wanted->writes)
        {
          *list = range->next;
          return range;
        }
    }

  return NULL;
}

static CugRange *
add_range (CugRangeIndex *self, const CugRange *wanted)
{
  CugRange *range = self->spare;

  if (range != NULL)
    self->spare = range->next;
  else
    {
      range = g_new (CugRange, 1);
      g_ptr_array_add (self->later, range);
    }

  *range = *wanted;
  self->roots[range->writes] = insert_range (self->roots[range->writes], range);
  return range;
}

void
cug_range_index_renew (CugRangeIndex *self, CugStep *step, const GArray *ranges)
{
  CugRange *old = g_steal_pointer (&self->by_step[step->id]);

  for (guint i = 0; i < ranges->len; i++)
    {
      const CugRange *wanted = &g_array_index (ranges, CugRange, i);
      CugRange *unchanged = take_equal_range (&old, wanted);

      list_with_step (self, unchanged != NULL ? unchanged : add_range (self, wanted));
    }

  while (old != NULL)
    {
      CugRange *range = old;

      old = range->next;
      self->roots[range->writes] = remove_range (self->roots[range->writes], range);
      range->next = self->spare;
      self->spare = range;
    }
}

gboolean
cug_range_index_is_empty (const CugRangeIndex *self)
{
  return self->roots[FALSE] == NULL && self->roots[TRUE] == NULL;
}

const CugRange *
cug_range_index_get (const CugRangeIndex *self, const CugStep *step)
{
  return self->by_step[step->id];
}

static void
find_in_subtree (CugRange *root, guint64 start, guint64 end, guint64 lowest_start, GPtrArray *found)
{
  for (; root != NULL && root->highest_end > start; root = root->subtrees[1])
    {
      if (root->start < lowest_start)
        continue;

      find_in_subtree (root->subtrees[0], start, end, lowest_start, found);
      if (root->start >= end)
        return;
      if (root->end > start)
        g_ptr_array_add (found, root);
    }
}

void
cug_range_index_find (const CugRangeIndex *self,
                      gboolean written,
                      guint64 start,
                      guint64 end,
                      guint64 lowest_start,
                      GPtrArray *found)
{
  find_in_subtree (self->roots[written], start, end, lowest_start, found);
}
