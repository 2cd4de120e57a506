/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-recorder-private.h"

G_LOCK_DEFINE_STATIC (recorders);
static GSList *recorders;

int cug_recorders_any_abandoned;

void
cug_recorder_register (CugRecorder *self)
{
  G_LOCK (recorders);
  recorders = g_slist_prepend (recorders, cug_lifetime_hold (self));
  g_atomic_int_set (&self->is_open, TRUE);
  G_UNLOCK (recorders);
}

void
cug_recorder_unregister (CugRecorder *self)
{
  G_LOCK (recorders);
  recorders = g_slist_remove (recorders, self);
  g_atomic_int_set (&self->is_open, FALSE);
  G_UNLOCK (recorders);
  cug_lifetime_unhold (self);
}

CugRecorder *
cug_recorder_find (const CugBackend *backend, guint64 id)
{
  CugRecorder *found = NULL;

  G_LOCK (recorders);
  for (GSList *link = recorders; link != NULL && found == NULL; link = link->next)
    {
      CugRecorder *recorder = link->data;

      if (recorder->id == id && recorder->lifetime.context->backend == backend)
        found = cug_lifetime_hold (recorder);
    }
  G_UNLOCK (recorders);

  return found;
}

void
cug_recorder_abandon (CugRecorder *self)
{
  if (!g_atomic_int_get (&self->is_open))
    return;

  g_atomic_int_set (&self->abandoned, TRUE);
  g_atomic_int_inc (&cug_recorders_any_abandoned);
}

void
cug_recorders_abort_abandoned (void)
{
  int n_abandoned = g_atomic_int_get (&cug_recorders_any_abandoned);
  GSList *held = NULL;

  if (n_abandoned == 0 || !cug_thread_check (NULL))
    return;

  G_LOCK (recorders);
  for (GSList *link = recorders; link != NULL; link = link->next)
    if (g_atomic_int_get (&((CugRecorder *) link->data)->abandoned))
      held = g_slist_prepend (held, cug_lifetime_hold (link->data));
  G_UNLOCK (recorders);

  /* It stays set until none is found, since another thread must not overtake the aborts below. */
  if (held == NULL)
    g_atomic_int_compare_and_exchange (&cug_recorders_any_abandoned, n_abandoned, 0);

  for (GSList *link = held; link != NULL; link = link->next)
    ((CugRecorder *) link->data)->klass->abort (link->data);
  g_slist_free_full (held, cug_lifetime_unhold);
}
