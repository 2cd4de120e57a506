/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-timeline-private.h"

/* GIO waits. They take no thread: the driver tells us when a stream gets there, also after a fault. */

GTask *cug_task_new (gpointer source_object,
                     GCancellable *cancellable,
                     GAsyncReadyCallback callback,
                     gpointer user_data,
                     gpointer tag);
gboolean
cug_task_finish (gpointer source_object, GAsyncResult *result, gpointer tag, GError **error);

/* Makes @task return TRUE when the work now on @timeline has completed. */
void cug_task_return_after (GTask *task, CugTimeline *timeline);

/* Makes @task return TRUE when the work in @uses, an array of CugUse, has completed, and so has what
 * the operation @wait waits for. Either may be NULL. */
void cug_task_return_after_uses (GTask *task,
                                 CugContext *context,
                                 GArray *uses,
                                 const CugOperation *wait);

/* Fences each of an array of CugUse, after which a stream can be made to wait for them all. */
void cug_uses_fence (GArray *uses);
gboolean cug_uses_order_stream (GArray *uses, CUstream stream, GError **error);
