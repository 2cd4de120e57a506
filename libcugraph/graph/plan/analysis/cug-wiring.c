/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/analysis/cug-wiring-private.h"

/* Each step knows which of the 512 before it are its ancestors. A redundant link that this misses
 * only costs the driver a little. */
#define WINDOW_WORDS 8
#define WINDOW (64 * WINDOW_WORDS)

/* A bundle up to this size is cheaper as links than as a join. */
#define LARGEST_WITHOUT_JOIN 8

/* How many of a step's needs are remembered for the steps after it. */
#define MOST_REMEMBERED_NEEDS 16

typedef struct
{
  guint64 window[WINDOW_WORDS]; /* bit d - 1: the step d positions earlier is an ancestor */
  guint n_leading;              /* so are all steps before this position */
  guint first_link;
  guint n_links;
  guint first_need;
  guint n_needs;
  CugBundle *alone;
} Wired;

struct _CugWiring
{
  CugBlock *block;
  Wired *steps; /* by position */
  guint n_steps;
  GArray *links;
  GPtrArray *needs;   /* what the steps remember */
  GPtrArray *pending; /* a heap of bundles, the latest at the top */
  GPtrArray *joined;  /* the bundles that have a join */
  guint round;        /* marks the bundles of one step or join */
};

CugWiring *
cug_wiring_new (CugBlock *block)
{
  CugWiring *self = g_new0 (CugWiring, 1);

  self->block = block;
  self->n_steps = block->order->len;
  self->steps = g_new0 (Wired, self->n_steps);
  self->links = g_array_sized_new (FALSE, FALSE, sizeof (CugLink), block->links->len);
  self->needs = g_ptr_array_new ();
  self->pending = g_ptr_array_new ();
  self->joined = g_ptr_array_new ();
  return self;
}

static void
push_pending (CugWiring *self, CugBundle *bundle)
{
  guint index = self->pending->len;
  CugBundle **heap;

  if (bundle->seen == self->round)
    return;

  bundle->seen = self->round;
  g_ptr_array_add (self->pending, bundle);
  heap = (CugBundle **) self->pending->pdata;
  for (; index > 0 && heap[(index - 1) / 2]->last < bundle->last; index = (index - 1) / 2)
    heap[index] = heap[(index - 1) / 2];
  heap[index] = bundle;
}

static CugBundle *
pop_latest (CugWiring *self)
{
  CugBundle *latest = g_ptr_array_steal_index_fast (self->pending, 0);
  CugBundle **heap = (CugBundle **) self->pending->pdata;
  guint length = self->pending->len;

  for (guint index = 0, child = 1; child < length; index = child, child = 2 * child + 1)
    {
      CugBundle *sinking = heap[index];

      if (child + 1 < length && heap[child + 1]->last > heap[child]->last)
        child++;
      if (heap[child]->last <= sinking->last)
        break;

      heap[index] = heap[child];
      heap[child] = sinking;
    }

  return latest;
}

gboolean
cug_wiring_leads (const CugWiring *self, guint from, guint to)
{
  const Wired *wired = &self->steps[to];
  guint bit = to - from - 1;

  return from < wired->n_leading || (bit < WINDOW && (wired->window[bit / 64] >> bit % 64 & 1));
}

void
cug_wiring_assume_leading (CugWiring *self, guint position, guint count)
{
  self->steps[position].n_leading = MAX (self->steps[position].n_leading, MIN (count, position));
}

static void
inherit_ancestors (CugWiring *self, guint from, guint to)
{
  const Wired *parent = &self->steps[from];
  Wired *wired = &self->steps[to];
  guint distance = to - from, words = distance / 64, bits = distance % 64;

  if (distance <= WINDOW)
    wired->window[(distance - 1) / 64] |= G_GUINT64_CONSTANT (1) << (distance - 1) % 64;

  for (guint i = words; i < WINDOW_WORDS; i++)
    {
      wired->window[i] |= parent->window[i - words] << bits;
      if (bits > 0 && i > words)
        wired->window[i] |= parent->window[i - words - 1] >> (64 - bits);
    }

  wired->n_leading = MAX (wired->n_leading, parent->n_leading + (parent->n_leading == from));
}

/* Whether the step at @position will wait for the bundle without a link of its own. Bundles are taken
 * from the latest on, so all that could imply this one have been dealt with. */
static gboolean
is_implied (const CugWiring *self, const CugBundle *bundle, guint position)
{
  guint witness = bundle->witness;

  if (bundle->implied == self->round || bundle->last < self->steps[position].n_leading)
    return TRUE;
  if (cug_bundle_is_single (bundle) && cug_wiring_leads (self, bundle->last, position))
    return TRUE;

  return witness != CUG_NOWHERE && (self->steps[witness].alone->seen == self->round ||
                                    cug_wiring_leads (self, witness, position));
}

static void
link_to_bundle (CugWiring *self, CugBundle *bundle)
{
  if (bundle->step == NULL)
    {
      bundle->step = cug_block_add_join (self->block);
      g_ptr_array_add (self->joined, bundle);
    }

  g_array_append_vals (self->links, &(CugLink){ .step = bundle->step }, 1);
}

/* Beyond the window, the usual redundancy is that the steps of a chain all need one early writer. */
static void
imply_needs_of (CugWiring *self, guint position)
{
  const Wired *wired = &self->steps[position];

  for (guint i = 0; i < wired->n_needs; i++)
    ((CugBundle *) self->needs->pdata[wired->first_need + i])->implied = self->round;
}

static void
wait_for_bundle (CugWiring *self, CugBundle *bundle, guint position)
{
  gboolean implied = is_implied (self, bundle, position);

  if (cug_bundle_is_single (bundle))
    {
      if (!implied)
        link_to_bundle (self, bundle);
      inherit_ancestors (self, bundle->last, position);
      imply_needs_of (self, bundle->last);
    }
  else if (!implied && bundle->size > LARGEST_WITHOUT_JOIN && bundle->n_expansions > 0 &&
           bundle->last < position)
    link_to_bundle (self, bundle);
  else if (!implied)
    {
      bundle->n_expansions++;
      push_pending (self, bundle->parts[0]);
      push_pending (self, bundle->parts[1]);
    }

  bundle->witness = position;
}

static Wired *
begin_step (CugWiring *self, CugBundle *step)
{
  Wired *wired = &self->steps[step->last];

  wired->alone = step;
  wired->first_link = self->links->len;
  wired->first_need = self->needs->len;
  step->seen = ++self->round;
  return wired;
}

void
cug_wiring_wait (CugWiring *self, CugBundle *step, const GPtrArray *needs)
{
  Wired *wired = begin_step (self, step);

  for (guint i = 0; i < needs->len; i++)
    push_pending (self, needs->pdata[i]);
  while (self->pending->len > 0)
    wait_for_bundle (self, pop_latest (self), step->last);

  wired->n_links = self->links->len - wired->first_link;
  wired->n_needs = MIN (needs->len, MOST_REMEMBERED_NEEDS);
  for (guint i = 0; i < wired->n_needs; i++)
    g_ptr_array_add (self->needs, needs->pdata[i]);
}

void
cug_wiring_keep (CugWiring *self, CugBundle *step)
{
  Wired *wired = begin_step (self, step);

  wired->n_links = step->step->n_links;
  for (guint i = 0; i < wired->n_links; i++)
    {
      const CugLink *link = cug_step_get_link (step->step, i);

      g_array_append_vals (self->links, link, 1);

      /* A step may end before the one that a programmatic edge comes from. */
      if (!cug_edge_data_is_special (link->data))
        inherit_ancestors (self, link->step->place, step->last);
    }
}

/* A large part that was opened for a step and for another join gets a join of its own. */
static void
wire_join (CugWiring *self, const CugBundle *joined)
{
  CugStep *join = joined->step;

  self->round++;
  join->first_link = self->links->len;
  push_pending (self, joined->parts[0]);
  push_pending (self, joined->parts[1]);

  while (self->pending->len > 0)
    {
      CugBundle *bundle = pop_latest (self);

      if (bundle->step != NULL || (bundle->size > LARGEST_WITHOUT_JOIN && bundle->n_expansions > 1))
        {
          link_to_bundle (self, bundle);
          continue;
        }

      bundle->n_expansions++;
      push_pending (self, bundle->parts[0]);
      push_pending (self, bundle->parts[1]);
    }

  join->n_links = self->links->len - join->first_link;
}

void
cug_wiring_finish (CugWiring *self)
{
  for (guint i = 0; i < self->joined->len; i++)
    wire_join (self, self->joined->pdata[i]);

  for (guint i = 0; i < self->n_steps; i++)
    {
      cug_block_get (self->block, i)->first_link = self->steps[i].first_link;
      cug_block_get (self->block, i)->n_links = self->steps[i].n_links;
    }

  g_array_unref (self->block->links);
  self->block->links = self->links;
  cug_block_sort (self->block);

  g_ptr_array_unref (self->needs);
  g_ptr_array_unref (self->pending);
  g_ptr_array_unref (self->joined);
  g_free (self->steps);
  g_free (self);
}
