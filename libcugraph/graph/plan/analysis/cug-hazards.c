/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The ends of all touches cut memory into cells, over which lies a binary tree of spans. */

#include "graph/plan/analysis/cug-hazards-private.h"

#include "graph/plan/analysis/cug-address-sort-private.h"

typedef struct
{
  CugBundle *writers; /* the last of each of its cells */
  CugBundle *readers; /* of the whole span, since any of it was written */
  guint8 is_split;    /* its halves know more, and .writers is only the union of theirs */
  guint8 is_stale;    /* that union must be made again */
} Span;

#define N_RECENT_READS 32
#define MOST_PIECES 64 /* two spans at each level of the tree */

/* The writers that a read of several spans needed. */
typedef struct
{
  CugBundle *pieces[MOST_PIECES];
  guint n_pieces;
  CugBundle *united; /* made when a second read needs the same */
} RecentRead;

struct _CugHazards
{
  const CugReachability *order;
  CugBundles *bundles;
  Span *spans;        /* the whole is at 1, and the halves of i are at 2i and 2i + 1 */
  guint n_cells;      /* a power of two */
  RecentRead *recent; /* NULL until a read has several pieces */
};

/* One walk down the tree. */
typedef struct
{
  CugHazards *hazards;
  guint first_cell;
  guint end_cell;
  CugBundle *steps; /* what the cells get as their writers, or as more readers */
  GPtrArray *needs;
} Visit;

/* Tells each touch its cells, and returns the number of cuts. */
static guint
cut_into_cells (GArray *touches)
{
  gsize n_ends = 2 * (gsize) touches->len;
  g_autofree CugSortKey *ends = g_new (CugSortKey, n_ends);
  CugTouch *all = (CugTouch *) touches->data;
  guint n_cuts = 0;

  for (gsize i = 0; i < n_ends; i++)
    ends[i] = (CugSortKey){ .address = i % 2 == 0 ? all[i / 2].start : all[i / 2].end, .index = i };

  cug_sort_by_address (ends, n_ends);
  for (gsize i = 0; i < n_ends; i++)
    {
      n_cuts += i == 0 || ends[i].address != ends[i - 1].address;
      all[ends[i].index / 2].cells[ends[i].index % 2] = n_cuts - 1;
    }

  return n_cuts;
}

CugHazards *
cug_hazards_new (GArray *touches, const CugReachability *order, CugBundles *bundles)
{
  CugHazards *self = g_new (CugHazards, 1);

  self->recent = NULL;
  self->order = order;
  self->bundles = bundles;
  self->n_cells = 1U << g_bit_storage (cut_into_cells (touches));
  self->spans = g_new0 (Span, 2 * (gsize) self->n_cells);
  return self;
}

void
cug_hazards_free (CugHazards *self)
{
  g_free (self->spans);
  g_free (self->recent);
  g_free (self);
}

static void
need_bundle (const Visit *visit, CugBundle *bundle)
{
  if (bundle != NULL)
    g_ptr_array_add (visit->needs, bundle);
}

static void
split_span (CugHazards *self, guint index)
{
  Span *span = &self->spans[index];

  if (!span->is_split)
    self->spans[2 * index] = self->spans[2 * index + 1] = (Span){ .writers = span->writers };
  span->is_split = TRUE;
}

static CugBundle *
get_span_writers (CugHazards *self, guint index)
{
  Span *span = &self->spans[index];

  if (span->is_stale)
    span->writers = cug_bundle_unite (self->bundles, get_span_writers (self, 2 * index),
                                      get_span_writers (self, 2 * index + 1));
  span->is_stale = FALSE;
  return span->writers;
}

static void
read_span (const Visit *visit, guint index, guint first_cell, guint n_cells)
{
  CugHazards *self = visit->hazards;
  guint middle = first_cell + n_cells / 2;
  Span *span = &self->spans[index];

  if (visit->first_cell <= first_cell && first_cell + n_cells <= visit->end_cell)
    {
      need_bundle (visit, get_span_writers (self, index));
      span->readers = cug_bundle_unite (self->bundles, span->readers, visit->steps);
      return;
    }

  split_span (self, index);
  if (visit->first_cell < middle)
    read_span (visit, 2 * index, first_cell, n_cells / 2);
  if (visit->end_cell > middle)
    read_span (visit, 2 * index + 1, middle, n_cells / 2);
}

/* Readers of one range then wait for one bundle, and so share a join. */
static void
unite_repeated_needs (const Visit *visit, guint first_need)
{
  CugBundle **pieces = (CugBundle **) visit->needs->pdata + first_need;
  guint n_pieces = visit->needs->len - first_need;
  CugHazards *self = visit->hazards;
  RecentRead *recent;

  if (self->recent == NULL)
    self->recent = g_new0 (RecentRead, N_RECENT_READS);

  recent = &self->recent[(31 * visit->first_cell + visit->end_cell) % N_RECENT_READS];
  if (recent->n_pieces != n_pieces ||
      memcmp (recent->pieces, pieces, n_pieces * sizeof (gpointer)) != 0)
    {
      memcpy (recent->pieces, pieces, n_pieces * sizeof (gpointer));
      recent->n_pieces = n_pieces;
      recent->united = NULL;
      return;
    }

  if (recent->united == NULL)
    for (guint i = 0; i < n_pieces; i++)
      recent->united = cug_bundle_unite (self->bundles, recent->united, pieces[i]);

  g_ptr_array_set_size (visit->needs, (int) first_need);
  g_ptr_array_add (visit->needs, recent->united);
}

static void
need_all_users (const Visit *visit, guint index)
{
  const Span *span = &visit->hazards->spans[index];

  need_bundle (visit, span->readers);
  if (!span->is_split)
    {
      need_bundle (visit, span->writers);
      return;
    }

  need_all_users (visit, 2 * index);
  need_all_users (visit, 2 * index + 1);
}

static void
write_span (const Visit *visit, guint index, guint first_cell, guint n_cells)
{
  CugHazards *self = visit->hazards;
  guint middle = first_cell + n_cells / 2;
  Span *span = &self->spans[index];

  if (visit->first_cell <= first_cell && first_cell + n_cells <= visit->end_cell)
    {
      need_all_users (visit, index);
      *span = (Span){ .writers = visit->steps };
      return;
    }

  split_span (self, index);
  for (guint half = 2 * index; span->readers != NULL && half <= 2 * index + 1; half++)
    self->spans[half].readers =
        cug_bundle_unite (self->bundles, self->spans[half].readers, span->readers);
  span->readers = NULL;
  span->is_stale = TRUE;

  if (visit->first_cell < middle)
    write_span (visit, 2 * index, first_cell, n_cells / 2);
  if (visit->end_cell > middle)
    write_span (visit, 2 * index + 1, middle, n_cells / 2);
}

gboolean
cug_hazards_add (CugHazards *self, const CugTouch *touch, CugBundle *step, GPtrArray *needs)
{
  Visit visit = {
    .hazards = self,
    .first_cell = touch->cells[0],
    .end_cell = touch->cells[1],
    .steps = step,
    .needs = needs,
  };
  guint n_earlier = needs->len;
  gboolean ordered = TRUE;

  if (touch->writes)
    write_span (&visit, 1, 0, self->n_cells);
  else
    read_span (&visit, 1, 0, self->n_cells);

  for (guint i = n_earlier; i < needs->len && ordered; i++)
    ordered = cug_bundle_precedes (needs->pdata[i], self->order, touch->position);
  if (ordered && !touch->writes && needs->len > n_earlier + 1)
    unite_repeated_needs (&visit, n_earlier);
  if (ordered)
    return TRUE;

  /* A writer stands for the earlier users only if it comes after them. So these stay beside it. */
  if (touch->writes)
    {
      for (guint i = n_earlier; i < needs->len; i++)
        visit.steps = cug_bundle_unite (self->bundles, visit.steps, needs->pdata[i]);
      write_span (&visit, 1, 0, self->n_cells);
    }

  g_ptr_array_set_size (needs, (int) n_earlier);
  return FALSE;
}
