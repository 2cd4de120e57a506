/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gio/gio.h>

/* How a long job tells how far it is, and learns that it should stop. All members may be NULL. */
typedef struct
{
  GCancellable *cancellable;
  GFileProgressCallback func;
  gpointer data;
} CugProgress;

/* Fails if the job was cancelled. */
gboolean cug_progress_report (const CugProgress *self, guint64 done, guint64 total, GError **error);
