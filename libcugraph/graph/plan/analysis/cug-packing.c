/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each tenancy goes into the tightest gap among those that it coincides with. Taking the largest first
 * mostly comes close to the bytes that are needed at once. Lanes and other orders are tried too, and
 * the smallest result is kept. */

#include "graph/plan/analysis/cug-packing-private.h"

#include "cug-macros-private.h"

#include <string.h>

/* That costs what the coinciding pairs do. Beyond this many, tenancies only reuse each other's places. */
#define PAIRS_IN_ANY_CASE (1 << 21)
#define PAIRS_FOR_A_TENANCY 64

/* How many of the lanes that became free last a tenancy looks at. */
#define MOST_LANES_TRIED 32

/* An order is amended this often, or as often as takes this many tenancies and pairs in all. */
#define MOST_ROUNDS 8
#define WORK_OF_ROUNDS (1 << 19)

#define UNPLACED G_MAXUINT64

typedef struct
{
  CugTenancy *all;
  guint count;
  guint *by_first; /* indices */
  guint *by_last;
  guint *first_neighbour; /* for each, and then their total */
  guint *neighbours;      /* those that each coincides with */
  guint64 *best_offsets;  /* of the smallest result so far */
  guint64 best_total;
} Packing;

#define DEFINE_ORDER(name, expression)                                                             \
  static int name (gconstpointer first, gconstpointer second, gpointer all)                        \
  {                                                                                                \
    const CugTenancy *a = (CugTenancy *) all + *(const guint *) first;                             \
    const CugTenancy *b = (CugTenancy *) all + *(const guint *) second;                            \
    return expression;                                                                             \
  }

#define AREA(tenancy) ((double) (tenancy)->size * ((tenancy)->last - (tenancy)->first + 1))

/* clang-format off */
DEFINE_ORDER (order_by_first, CUG_COMPARE (a->first, b->first))
DEFINE_ORDER (order_by_last, CUG_COMPARE (a->last, b->last))
DEFINE_ORDER (order_by_offset, CUG_COMPARE (a->offset, b->offset))
DEFINE_ORDER (order_by_size, CUG_COMPARE (b->size, a->size))
DEFINE_ORDER (order_by_area, CUG_COMPARE (AREA (b), AREA (a)))
DEFINE_ORDER (order_by_duration, CUG_COMPARE (b->last - b->first, a->last - a->first))
/* clang-format on */

/* The sort is stable. @start may be NULL. */
static guint *
sort_indices (const Packing *self, const guint *start, GCompareDataFunc order)
{
  guint *indices = g_new (guint, self->count);

  for (guint i = 0; i < self->count; i++)
    indices[i] = start != NULL ? start[i] : i;

  g_qsort_with_data (indices, (int) self->count, sizeof *indices, order, self->all);
  return indices;
}

/* Gives the most bytes that are needed at once, and counts the pairs that coincide. */
static guint64
measure_peak (const Packing *self, guint64 *n_pairs)
{
  guint64 needed = 0, peak = 0;

  *n_pairs = 0;
  for (guint started = 0, ended = 0; started < self->count; started++)
    {
      const CugTenancy *tenancy = &self->all[self->by_first[started]];

      for (; self->all[self->by_last[ended]].last < tenancy->first; ended++)
        needed -= self->all[self->by_last[ended]].size;

      *n_pairs += started - ended;
      needed += tenancy->size;
      peak = MAX (peak, needed);
    }

  return peak;
}

static void
list_neighbours (Packing *self, guint64 n_pairs)
{
  guint *ends = self->first_neighbour = g_new0 (guint, self->count + 1);

  self->neighbours = g_new (guint, 2 * n_pairs + 1);

  /* The first round counts, and the second fills each list from its end. */
  for (guint round = 0; round < 2; round++)
    {
      for (guint i = 0; i < self->count; i++)
        for (guint j = i + 1, a = self->by_first[i];
             j < self->count && self->all[self->by_first[j]].first <= self->all[a].last; j++)
          {
            guint b = self->by_first[j];

            if (round == 0)
              {
                ends[a]++;
                ends[b]++;
                continue;
              }

            self->neighbours[--ends[a]] = b;
            self->neighbours[--ends[b]] = a;
          }

      for (guint i = 1; round == 0 && i <= self->count; i++)
        ends[i] += ends[i - 1];
    }
}

static guint64
find_tightest_gap (Packing *self, guint index)
{
  guint *neighbours = &self->neighbours[self->first_neighbour[index]];
  guint count = self->first_neighbour[index + 1] - self->first_neighbour[index];
  guint64 size = self->all[index].size, top = 0, best = UNPLACED, best_room = G_MAXUINT64;

  g_qsort_with_data (neighbours, (int) count, sizeof *neighbours, order_by_offset, self->all);
  for (guint i = 0; i < count && self->all[neighbours[i]].offset != UNPLACED; i++)
    {
      const CugTenancy *other = &self->all[neighbours[i]];

      if (other->offset >= top + size && other->offset - top < best_room)
        {
          best = top;
          best_room = other->offset - top;
        }

      top = MAX (top, other->offset + other->size);
    }

  return best != UNPLACED ? best : top;
}

static guint64
pack_in_order (Packing *self, const guint *indices)
{
  guint64 total = 0;

  for (guint i = 0; i < self->count; i++)
    self->all[i].offset = UNPLACED;

  for (guint i = 0; i < self->count; i++)
    {
      CugTenancy *tenancy = &self->all[indices[i]];

      tenancy->offset = find_tightest_gap (self, indices[i]);
      total = MAX (total, tenancy->offset + tenancy->size);
    }

  return total;
}

/* Takes the free lane that is the tightest for @size, or else the one that has to grow the least. */
static guint
take_lane (GArray *free_lanes, const guint64 *widths, guint64 size)
{
  const guint *lanes = (guint *) free_lanes->data;
  guint best = free_lanes->len - 1, lane;

  for (guint i = free_lanes->len - MIN (free_lanes->len, MOST_LANES_TRIED); i < free_lanes->len;
       i++)
    {
      guint64 width = widths[lanes[i]], best_width = widths[lanes[best]];

      if (best_width < size ? width > best_width : width >= size && width < best_width)
        best = i;
    }

  lane = lanes[best];
  g_array_remove_index_fast (free_lanes, best);
  return lane;
}

/* There are as many lanes as tenancies at one time, and each is as wide as its largest. That suits
 * sizes that are alike, among which gaps tend to be just too small. */
static guint64
pack_into_lanes (Packing *self)
{
  g_autoptr (GArray) free_lanes = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autofree guint *lane_of = g_new (guint, self->count);
  g_autofree guint64 *widths = g_new0 (guint64, self->count);
  g_autofree guint64 *starts = g_new0 (guint64, self->count + 1);
  guint n_lanes = 0;

  for (guint started = 0, ended = 0; started < self->count; started++)
    {
      guint index = self->by_first[started];
      const CugTenancy *tenancy = &self->all[index];

      for (; self->all[self->by_last[ended]].last < tenancy->first; ended++)
        g_array_append_val (free_lanes, lane_of[self->by_last[ended]]);

      lane_of[index] =
          free_lanes->len > 0 ? take_lane (free_lanes, widths, tenancy->size) : n_lanes++;
      widths[lane_of[index]] = MAX (widths[lane_of[index]], tenancy->size);
    }

  for (guint lane = 0; lane < n_lanes; lane++)
    starts[lane + 1] = starts[lane] + widths[lane];
  for (guint i = 0; i < self->count; i++)
    self->all[i].offset = starts[lane_of[i]];

  return starts[n_lanes];
}

/* Notes the present offsets, if they are the best so far. */
static void
keep_if_best (Packing *self, guint64 total)
{
  if (total >= self->best_total)
    return;

  self->best_total = total;
  for (guint i = 0; i < self->count; i++)
    self->best_offsets[i] = self->all[i].offset;
}

/* Moves those that reach beyond @goal to the front of an order. */
static void
promote_highest (const Packing *self, guint *indices, guint64 goal)
{
  g_autofree guint *others = g_new (guint, self->count);
  guint n_promoted = 0, n_others = 0;

  for (guint i = 0; i < self->count; i++)
    if (self->all[indices[i]].offset + self->all[indices[i]].size > goal)
      indices[n_promoted++] = indices[i];
    else
      others[n_others++] = indices[i];

  memcpy (&indices[n_promoted], others, n_others * sizeof *others);
}

static guint64
pack_tightly (Packing *self, guint64 peak, guint64 n_pairs)
{
  static const GCompareDataFunc orders[] = { order_by_size, order_by_area, order_by_duration,
                                             order_by_first };
  guint64 goal = peak + peak / 8, tolerable = peak + peak / 5;
  guint64 n_rounds = MIN (MOST_ROUNDS, WORK_OF_ROUNDS / (self->count + n_pairs + 1));

  self->best_offsets = g_new (guint64, self->count);
  self->best_total = G_MAXUINT64;
  keep_if_best (self, pack_into_lanes (self));
  for (gsize i = 0; i < G_N_ELEMENTS (orders) && self->best_total > (i == 0 ? peak : goal); i++)
    {
      g_autofree guint *indices = sort_indices (self, self->by_first, orders[i]);

      keep_if_best (self, pack_in_order (self, indices));
    }

  for (gsize i = 0; n_rounds > 1 && i < G_N_ELEMENTS (orders) && self->best_total > tolerable; i++)
    {
      g_autofree guint *indices = sort_indices (self, self->by_first, orders[i]);

      for (guint round = 0; round < n_rounds && self->best_total > tolerable; round++)
        {
          keep_if_best (self, pack_in_order (self, indices));
          promote_highest (self, indices, tolerable);
        }
    }

  for (guint i = 0; i < self->count; i++)
    self->all[i].offset = self->best_offsets[i];
  return self->best_total;
}

/* Each place has room for the largest of its class of size. */
static guint64
pack_by_class (Packing *self)
{
  g_autofree guint *next_free = g_new (guint, self->count);
  guint64 largest[CUG_N_SIZE_CLASSES] = { 0 }, total = 0;
  guint first_free[CUG_N_SIZE_CLASSES] = { 0 }; /* an index + 1 */

  for (guint i = 0; i < self->count; i++)
    {
      guint class = cug_size_get_class (self->all[i].size);

      largest[class] = MAX (largest[class], self->all[i].size);
    }

  for (guint started = 0, ended = 0; started < self->count; started++)
    {
      CugTenancy *tenancy = &self->all[self->by_first[started]];
      guint class = cug_size_get_class (tenancy->size);

      for (; self->all[self->by_last[ended]].last < tenancy->first; ended++)
        {
          guint *list = &first_free[cug_size_get_class (self->all[self->by_last[ended]].size)];

          next_free[self->by_last[ended]] = *list;
          *list = self->by_last[ended] + 1;
        }

      if (first_free[class] == 0)
        {
          tenancy->offset = total;
          total += largest[class];
          continue;
        }

      tenancy->offset = self->all[first_free[class] - 1].offset;
      first_free[class] = next_free[first_free[class] - 1];
    }

  return total;
}

guint64
cug_pack_tenancies (CugTenancy *tenancies, guint count)
{
  Packing self = { .all = tenancies, .count = count };
  guint64 n_pairs, peak, total;

  self.by_first = sort_indices (&self, NULL, order_by_first);
  self.by_last = sort_indices (&self, NULL, order_by_last);
  peak = measure_peak (&self, &n_pairs);

  if (n_pairs > PAIRS_IN_ANY_CASE + PAIRS_FOR_A_TENANCY * (guint64) count)
    total = pack_by_class (&self);
  else
    {
      list_neighbours (&self, n_pairs);
      total = pack_tightly (&self, peak, n_pairs);
    }

  g_free (self.by_first);
  g_free (self.by_last);
  g_free (self.first_neighbour);
  g_free (self.neighbours);
  g_free (self.best_offsets);
  return total;
}
