/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-recorder-private.h"

G_LOCK_DEFINE_STATIC (recorders);
static GSList *recorders;

void
cug_recorder_register (CugRecorder *self)
{
  G_LOCK (recorders);
  recorders = g_slist_prepend (recorders, cug_lifetime_hold (self));
  G_UNLOCK (recorders);
}

void
cug_recorder_unregister (CugRecorder *self)
{
  G_LOCK (recorders);
  recorders = g_slist_remove (recorders, self);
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
