/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A library such as cuBLAS has one block of scratch memory for all of its operators, which keeps them
 * in order. Each copy of it is a lane in which they can pass each other. A copy is large, so lanes are
 * added only while they shorten the longest path. Each vertex counts as one unit of time. */

#include "graph/ledger/cug-lanes-private.h"

#define MOST_LANES 8

/* A path that is this much longer than the shortest is not worth more lanes. */
#define TOLERANCE 1.1

typedef struct
{
  guint written; /* when the last writer ends */
  guint used;    /* when all users have ended */
} LotTimes;

typedef struct
{
  CugAccounts *accounts;
  LotTimes *lots; /* by id */
  guint lane_ends[MOST_LANES];
  guint n_lanes;
  guint barrier; /* nothing starts before this */
  guint length;
} Schedule;

/* The lane that became free last, and else the one that becomes free first. */
static guint
choose_lane (const Schedule *self, guint ready)
{
  guint best = 0;

  for (guint i = 1; i < self->n_lanes; i++)
    {
      guint end = self->lane_ends[i], best_end = self->lane_ends[best];

      if (best_end > ready ? end < best_end : end > best_end && end <= ready)
        best = i;
    }

  return best;
}

static LotTimes *
get_times (const Schedule *self, const CugLotUse *use)
{
  return &self->lots[cug_lot_get_leader (use->lot)->id];
}

/* Runs vertices that follow each other: those of an operator, or one alone. */
static void
schedule_vertices (Schedule *self, guint first, guint end, gboolean needs_own_scratch)
{
  const CugVertexAccount *last = cug_accounts_get_vertex (self->accounts, end - 1);
  CugVertexAccount all = *cug_accounts_get_vertex (self->accounts, first);
  guint start = self->barrier, lane = 0, finish;
  gboolean has_scratch = FALSE;

  all.n_uses = last->first_use + last->n_uses - all.first_use;
  for (guint i = first; i < end; i++)
    all.is_declared &= cug_accounts_get_vertex (self->accounts, i)->is_declared;

  CUG_FOR_EACH_LOT_USE (use, self->accounts, &all)
    {
      const LotTimes *times = get_times (self, use);

      has_scratch |= use->is_scratch;
      if (!use->is_scratch)
        start = MAX (start, use->access & CUG_ACCESS_WRITE ? times->used : times->written);
    }

  if (has_scratch && all.is_declared && !needs_own_scratch)
    lane = choose_lane (self, start);
  if (has_scratch)
    start = MAX (start, self->lane_ends[lane]);

  finish = (all.is_declared ? start : self->length) + end - first;
  self->length = MAX (self->length, finish);
  if (has_scratch)
    self->lane_ends[lane] = finish;
  if (!all.is_declared)
    self->barrier = finish;

  CUG_FOR_EACH_LOT_USE (use, self->accounts, &all)
    {
      LotTimes *times = get_times (self, use);

      use->lane = use->is_scratch ? lane : 0;
      times->used = MAX (times->used, finish);
      if (use->access & CUG_ACCESS_WRITE)
        times->written = finish;
    }
}

/* Assigns the lanes, and returns the length of the longest path. */
static guint
schedule_with_lanes (CugAccounts *accounts, guint n_lanes)
{
  g_autofree LotTimes *lots = g_new0 (LotTimes, accounts->lots->len);
  Schedule self = { .accounts = accounts, .lots = lots, .n_lanes = n_lanes };
  guint next = accounts->first;

  for (guint i = 0; i < accounts->operators->len; i++)
    {
      const CugOperatorRecord *record = &g_array_index (accounts->operators, CugOperatorRecord, i);

      for (; next < record->first; next++)
        schedule_vertices (&self, next, next + 1, TRUE);
      schedule_vertices (&self, record->first, record->end, record->needs_own_scratch);
      next = record->end;
    }

  return self.length;
}

void
cug_accounts_assign_lanes (CugAccounts *self)
{
  guint shortest = schedule_with_lanes (self, MOST_LANES);

  self->n_lanes = 1;
  while (schedule_with_lanes (self, self->n_lanes) > TOLERANCE * shortest)
    self->n_lanes++;
}
