/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where the ranks' streams meet. Each rank offers one batch of calls at a time, and whichever
 * worker finds calls that belong together runs them for all. Since a rank offers nothing more until
 * its batch is over, ranks that would wait for each other for ever can be recognised. */

#include "cpu/collectives/cug-cpu-rendezvous-private.h"

typedef enum
{
  OFFER_WAITING,
  OFFER_RUNNING,
  OFFER_OVER,
} OfferState;

typedef struct
{
  const CugCpuTransfer *transfer;
  int rank;
  OfferState state;
} Offer;

struct _CugCpuVisit
{
  Offer *offers;
  guint n_offers;
};

/* Offers that end together. */
typedef struct
{
  Offer *offers[CUG_CPU_MAX_DEVICES];
  int n_offers;
} Meeting;

/* The rank's first waiting offer that has @pattern and @peer, or NULL. */
static Offer *
find_direct_offer (const CugCpuRank *rank, CugCpuPattern pattern, int peer)
{
  if (rank->visit == NULL || rank->has_left)
    return NULL;

  for (guint i = 0; i < rank->visit->n_offers; i++)
    {
      Offer *offer = &rank->visit->offers[i];

      if (offer->state == OFFER_WAITING && offer->transfer->pattern == pattern &&
          offer->transfer->peer == peer)
        return offer;
    }

  return NULL;
}

/* The rank's first waiting collective, or else any offer that waits, or NULL. */
static Offer *
find_any_offer (const CugCpuRank *rank)
{
  Offer *found = NULL;

  if (rank->visit == NULL || rank->has_left)
    return NULL;

  for (guint i = 0; i < rank->visit->n_offers; i++)
    {
      Offer *offer = &rank->visit->offers[i];

      if (offer->state != OFFER_WAITING)
        continue;
      if (cug_cpu_transfer_is_collective (offer->transfer))
        return offer;
      found = offer;
    }

  return found;
}

/* Finds two ranks that name each other, in calls of these patterns. */
static gboolean
find_pair (const CugCpuGroup *group, CugCpuPattern first, CugCpuPattern second, Meeting *meeting)
{
  meeting->n_offers = 2;
  for (int from = 0; from < group->size; from++)
    for (int to = 0; to < group->size; to++)
      {
        meeting->offers[0] = find_direct_offer (&group->ranks[from], first, to);
        meeting->offers[1] = find_direct_offer (&group->ranks[to], second, from);
        if (meeting->offers[0] != NULL && meeting->offers[1] != NULL)
          return TRUE;
      }

  return FALSE;
}

static gboolean
find_all_ranks (const CugCpuGroup *group, Meeting *meeting)
{
  meeting->n_offers = group->size;
  for (int i = 0; i < group->size; i++)
    {
      meeting->offers[i] = find_any_offer (&group->ranks[i]);
      if (meeting->offers[i] == NULL)
        return FALSE;
    }

  return TRUE;
}

/* Once no send has its receive, two ranks that both send, or both receive, are stuck. So is a whole
 * group that waits, unless it is for one collective. */
static gboolean
find_meeting (const CugCpuGroup *group, Meeting *meeting)
{
  return find_pair (group, CUG_CPU_SEND, CUG_CPU_RECEIVE, meeting) ||
         find_pair (group, CUG_CPU_SEND, CUG_CPU_SEND, meeting) ||
         find_pair (group, CUG_CPU_RECEIVE, CUG_CPU_RECEIVE, meeting) ||
         find_all_ranks (group, meeting);
}

static gboolean
offers_agree (const Offer *a, const Offer *b)
{
  if (!cug_cpu_transfer_is_collective (a->transfer) &&
      (a->transfer->peer != b->rank || b->transfer->peer != a->rank))
    return FALSE;

  return cug_cpu_transfers_agree (a->transfer, b->transfer);
}

/* An offer that disagrees with the first, or NULL. */
static const Offer *
find_dissenter (const Meeting *self)
{
  for (int i = 1; i < self->n_offers; i++)
    if (!offers_agree (self->offers[0], self->offers[i]))
      return self->offers[i];

  return NULL;
}

static void
report_disagreement (const Offer *a, const Offer *b)
{
  g_autofree char *a_call = cug_cpu_transfer_describe (a->transfer);
  g_autofree char *b_call = cug_cpu_transfer_describe (b->transfer);

  g_warning (
      "The ranks' calls disagree, and are skipped: rank %d calls %s, but rank %d calls %s. On "
      "GPUs this hangs or corrupts memory",
      a->rank, a_call, b->rank, b_call);
}

static void
hold_meeting (const Meeting *self)
{
  const CugCpuTransfer *parts[CUG_CPU_MAX_DEVICES];
  const Offer *dissenter = find_dissenter (self);

  for (int i = 0; i < self->n_offers; i++)
    {
      self->offers[i]->state = OFFER_RUNNING;
      parts[i] = self->offers[i]->transfer;
    }

  cug_cpu_unlock ();
  if (dissenter != NULL)
    report_disagreement (self->offers[0], dissenter);
  else
    cug_cpu_transfers_run (parts, self->n_offers);
  cug_cpu_lock ();

  for (int i = 0; i < self->n_offers; i++)
    self->offers[i]->state = OFFER_OVER;
}

static gboolean
has_offer (const CugCpuVisit *self, OfferState state)
{
  for (guint i = 0; i < self->n_offers; i++)
    if (self->offers[i].state == state)
      return TRUE;

  return FALSE;
}

void
cug_cpu_rendezvous (CugCpuRank *rank, const CugCpuTransfer *transfers, guint n_transfers)
{
  CugCpuGroup *group = rank->group;
  g_autofree Offer *offers = g_new (Offer, n_transfers);
  CugCpuVisit visit = { .offers = offers, .n_offers = n_transfers };
  Meeting meeting;

  for (guint i = 0; i < n_transfers; i++)
    offers[i] = (Offer){ .transfer = &transfers[i], .rank = rank->number, .state = OFFER_WAITING };

  while (rank->visit != NULL)
    cug_cpu_signal_wait (&group->changed);

  rank->visit = &visit;
  while (!rank->has_left && has_offer (&visit, OFFER_WAITING))
    if (find_meeting (group, &meeting))
      {
        hold_meeting (&meeting);
        cug_cpu_signal_emit (&group->changed);
      }
    else
      cug_cpu_signal_wait (&group->changed);

  /* Even a rank that has left must stay while a peer's worker has its memory. */
  while (has_offer (&visit, OFFER_RUNNING))
    cug_cpu_signal_wait (&group->changed);

  rank->visit = NULL;
  cug_cpu_signal_emit (&group->changed);
}
