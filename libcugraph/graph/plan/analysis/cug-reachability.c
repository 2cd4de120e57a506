/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/analysis/cug-reachability-private.h"

#include "cug-macros-private.h"

/* The earliest runs have what all work starts from, and the latest what it mostly asks about. */
#define N_EARLIEST_RUNS 4
#define N_LATEST_RUNS 28

typedef struct
{
  guint first;
  guint last;
} Run;

typedef struct
{
  guint first_run;
  guint8 n_runs;
  guint8 has_forgotten;
  guint search; /* the last one to reach it */
} Label;

struct _CugReachability
{
  const CugBlock *block;
  GArray *runs;
  guint n_searches;
  Label labels[];
};

static int
compare_runs (gconstpointer a, gconstpointer b)
{
  const Run *first = a, *second = b;

  return CUG_COMPARE (first->first, second->first);
}

/* @runs are sorted. */
static void
merge_runs (GArray *runs)
{
  Run *all = (Run *) runs->data;
  guint length = 1;

  for (guint i = 1; i < runs->len; i++)
    if (all[i].first <= all[length - 1].last + 1)
      all[length - 1].last = MAX (all[length - 1].last, all[i].last);
    else
      all[length++] = all[i];

  g_array_set_size (runs, length);
}

static void
label_step (CugReachability *self, const CugStep *step, GArray *runs)
{
  Label *label = &self->labels[step->place];

  g_array_set_size (runs, 0);
  for (guint i = 0; i < step->n_links; i++)
    {
      const Label *before = &self->labels[cug_step_get_link (step, i)->step->place];

      g_array_append_vals (runs, &g_array_index (self->runs, Run, before->first_run),
                           before->n_runs);
      label->has_forgotten |= before->has_forgotten;
    }

  if (step->n_links > 1)
    g_array_sort (runs, compare_runs);
  g_array_append_vals (runs, (&(Run){ .first = step->place, .last = step->place }), 1);
  merge_runs (runs);

  if (runs->len > N_EARLIEST_RUNS + N_LATEST_RUNS)
    {
      g_array_remove_range (runs, N_EARLIEST_RUNS, runs->len - N_EARLIEST_RUNS - N_LATEST_RUNS);
      label->has_forgotten = TRUE;
    }

  label->first_run = self->runs->len;
  label->n_runs = runs->len;
  g_array_append_vals (self->runs, runs->data, runs->len);
}

CugReachability *
cug_reachability_new (const CugBlock *block)
{
  CugReachability *self = g_malloc0 (sizeof *self + block->order->len * sizeof (Label));
  g_autoptr (GArray) runs = g_array_new (FALSE, FALSE, sizeof (Run));

  self->block = block;
  self->runs = g_array_sized_new (FALSE, FALSE, sizeof (Run), block->order->len);
  for (guint i = 0; i < block->order->len; i++)
    label_step (self, cug_block_get (block, i), runs);

  return self;
}

void
cug_reachability_free (CugReachability *self)
{
  g_array_unref (self->runs);
  g_free (self);
}

gboolean
cug_reachability_covers (const CugReachability *self, guint first, guint last, guint place)
{
  const Label *label = &self->labels[place];
  const Run *runs = &g_array_index (self->runs, Run, label->first_run);

  for (guint i = label->n_runs; i-- > 0;)
    if (runs[i].first <= first)
      return last <= runs[i].last;

  return FALSE;
}

guint
cug_reachability_count_leading (const CugReachability *self, guint place)
{
  const Run *earliest = &g_array_index (self->runs, Run, self->labels[place].first_run);

  return earliest->first == 0 ? earliest->last + 1 : 0;
}

gboolean
cug_reachability_has_path (CugReachability *self, guint from, guint to, gsize *budget)
{
  g_autoptr (GPtrArray) pending = NULL;

  if (cug_reachability_covers (self, from, from, to))
    return TRUE;
  if (from > to || !self->labels[to].has_forgotten)
    return FALSE;

  self->n_searches++;
  pending = g_ptr_array_new ();
  g_ptr_array_add (pending, cug_block_get (self->block, to));
  while (pending->len > 0)
    {
      const CugStep *step = g_ptr_array_steal_index_fast (pending, pending->len - 1);

      for (guint i = 0; i < step->n_links; i++)
        {
          CugStep *before = cug_step_get_link (step, i)->step;
          Label *label = &self->labels[before->place];

          if (*budget == 0)
            return FALSE;

          --*budget;
          if (before->place < from || label->search == self->n_searches)
            continue;
          if (cug_reachability_covers (self, from, from, before->place))
            return TRUE;

          label->search = self->n_searches;
          if (label->has_forgotten)
            g_ptr_array_add (pending, before);
        }
    }

  return FALSE;
}

/* Follows @skips to the first place at or after @place that has no answer yet, and shortens the way. */
static guint
find_unanswered (guint *skips, guint place)
{
  while (skips[place] != place)
    place = skips[place] = skips[skips[place]];

  return place;
}

/* Going backwards, each step answers for the places in the gaps of its label that no later one has. */
guint *
cug_reachability_find_last_strangers (const CugReachability *self)
{
  guint count = self->block->order->len;
  g_autofree guint *skips = g_new0 (guint, count + 1);
  guint *strangers = g_new (guint, count + 1);

  for (guint i = 0; i <= count; i++)
    strangers[i] = skips[i] = i;

  for (guint later = count; later-- > 0;)
    {
      const Label *label = &self->labels[later];
      const Run *runs = &g_array_index (self->runs, Run, label->first_run);

      for (guint i = 0, gap = 0; i < label->n_runs; gap = runs[i++].last + 1)
        for (guint place = find_unanswered (skips, gap); place < runs[i].first;
             place = find_unanswered (skips, place))
          {
            strangers[place] = later;
            skips[place] = place + 1;
          }
    }

  return strangers;
}
