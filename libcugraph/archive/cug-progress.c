/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-progress-private.h"

#include "core/cug-wait-private.h"

gboolean
cug_progress_report (const CugProgress *self, guint64 done, guint64 total, GError **error)
{
  if (self->func != NULL)
    self->func ((goffset) done, (goffset) total, self->data);

  return !g_cancellable_set_error_if_cancelled (self->cancellable, error) && cug_wait_check (error);
}
