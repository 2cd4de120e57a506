/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/analysis/cug-moments-private.h"

#include "graph/plan/analysis/cug-reachability-private.h"

typedef struct
{
  guint start;
  guint end; /* the moment of the last step within it, or its own */
  guint horizon;
  const CugReachability *order; /* its block's */
} Moment;

struct _CugMoments
{
  GPtrArray *steps;
  GPtrArray *orders;
  Moment *moments; /* by the steps' ids */
};

/* A horizon is first that within the step's own block, or 0 if it is the step's own end. */
static void
number_block (CugMoments *self, CugBlock *block)
{
  g_autofree guint *last_strangers = NULL;
  CugReachability *order;

  cug_block_sort (block);
  order = cug_reachability_new (block);
  g_ptr_array_add (self->orders, order);

  for (guint i = 0; i < block->order->len; i++)
    {
      CugStep *step = cug_block_get (block, i);
      Moment *moment = &self->moments[step->id];

      moment->order = order;
      moment->start = self->steps->len;
      g_ptr_array_add (self->steps, step);
      for (guint j = 0; j < step->n_bodies; j++)
        number_block (self, step->bodies[j]);
      moment->end = self->steps->len - 1;
    }

  last_strangers = cug_reachability_find_last_strangers (order);
  for (guint i = 0; i < block->order->len; i++)
    if (last_strangers[i] > i)
      self->moments[cug_block_get (block, i)->id].horizon =
          self->moments[cug_block_get (block, last_strangers[i])->id].end;
}

CugMoments *
cug_moments_new (CugPlan *plan)
{
  CugMoments *self = g_new (CugMoments, 1);

  self->steps = g_ptr_array_sized_new (plan->steps->len);
  self->orders = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_reachability_free);
  self->moments = g_new0 (Moment, plan->steps->len);
  number_block (self, plan->root);
  return self;
}

void
cug_moments_free (CugMoments *self)
{
  g_ptr_array_unref (self->steps);
  g_ptr_array_unref (self->orders);
  g_free (self->moments);
  g_free (self);
}

const GPtrArray *
cug_moments_get_steps (const CugMoments *self)
{
  return self->steps;
}

guint
cug_moments_get_start (const CugMoments *self, const CugStep *step)
{
  return self->moments[step->id].start;
}

guint
cug_moments_get_horizon (const CugMoments *self, const CugStep *step)
{
  guint horizon = self->moments[step->id].end;

  for (; step != NULL; step = step->block->owner)
    horizon = MAX (horizon, self->moments[step->id].horizon);

  return horizon;
}

gboolean
cug_moments_are_ordered (const CugMoments *self, const CugStep *earlier, const CugStep *later)
{
  if (self->moments[earlier->id].end >= self->moments[later->id].start)
    return FALSE;

  while (earlier->block != later->block)
    if (earlier->block->topology->depth > later->block->topology->depth)
      earlier = earlier->block->owner;
    else
      later = later->block->owner;

  /* If the two have met, they were in different bodies of one conditional. */
  return cug_reachability_covers (self->moments[later->id].order, earlier->place, earlier->place,
                                  later->place);
}
