/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-spoiling-private.h"

static int is_any_spoiled; /* atomic; it spares all other programs a search */
static int n_reports;      /* atomic */

void
cug_lifetime_spoil_uses (CugLifetime *lifetime)
{
  g_autoptr (GArray) uses = cug_lifetime_list_uses (lifetime);

  g_atomic_int_set (&is_any_spoiled, TRUE);
  for (guint i = 0; i < uses->len; i++)
    g_atomic_int_set (&g_array_index (uses, CugUse, i).timeline->is_spoiled, TRUE);
}

static gboolean
fail_as_spoiled (GError **error)
{
  return cug_fail (error, CLOSED,
                   "A communicator was aborted while the stream had its collectives, so their "
                   "results are incomplete: make a new one, and repeat the work");
}

int
cug_spoiling_count_reports (void)
{
  return g_atomic_int_get (&n_reports);
}

static gboolean
spoils_wait (CugTimeline *timeline, int earlier_reports)
{
  return g_atomic_int_get (&timeline->is_spoiled) ||
         g_atomic_int_get (&timeline->last_report) > earlier_reports;
}

gboolean
cug_timeline_check_unspoiled (CugTimeline *self, int earlier_reports, GError **error)
{
  if (G_LIKELY (!spoils_wait (self, earlier_reports)))
    return TRUE;

  /* In this order, so that another thread's wait sees one or the other. */
  if (g_atomic_int_get (&self->is_spoiled))
    {
      g_atomic_int_set (&self->last_report, g_atomic_int_add (&n_reports, 1) + 1);
      g_atomic_int_set (&self->is_spoiled, FALSE);
    }

  return fail_as_spoiled (error);
}

gboolean
cug_lifetime_check_unspoiled (CugLifetime *lifetime, int earlier_reports, GError **error)
{
  g_autoptr (GArray) uses = NULL;

  if (G_LIKELY (!g_atomic_int_get (&is_any_spoiled)))
    return TRUE;

  uses = cug_lifetime_list_uses (lifetime);
  for (guint i = 0; i < uses->len; i++)
    if (spoils_wait (g_array_index (uses, CugUse, i).timeline, earlier_reports))
      return fail_as_spoiled (error);

  return TRUE;
}
