/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* To the driver, an aborted collective ends like any other work. So it is our waits that must fail. */

#include "core/cug-timeline-private.h"

static int is_any_spoiled; /* atomic; it spares all other programs a search */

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

gboolean
cug_timeline_check_unspoiled (CugTimeline *self, GError **error)
{
  if (G_UNLIKELY (g_atomic_int_get (&self->is_spoiled)) &&
      g_atomic_int_compare_and_exchange (&self->is_spoiled, TRUE, FALSE))
    return fail_as_spoiled (error);

  return TRUE;
}

gboolean
cug_lifetime_check_unspoiled (CugLifetime *lifetime, GError **error)
{
  g_autoptr (GArray) uses = NULL;

  if (G_LIKELY (!g_atomic_int_get (&is_any_spoiled)))
    return TRUE;

  uses = cug_lifetime_list_uses (lifetime);
  for (guint i = 0; i < uses->len; i++)
    if (g_atomic_int_get (&g_array_index (uses, CugUse, i).timeline->is_spoiled))
      return fail_as_spoiled (error);

  return TRUE;
}
