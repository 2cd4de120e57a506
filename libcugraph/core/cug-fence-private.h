/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

/* A fence is an event in a timeline: when it has passed, all work up to its stamp has completed.
 * Fences are recorded only when something needs to know, so most work is followed by none. */

/* Records a fence for the current stamp. The timeline is locked, and its stream not capturing. */
CUresult cug_fences_record (CugTimeline *timeline);

/* The stamp up to which the timeline's work is fenced or has completed. */
guint64 cug_fences_get_reach (CugTimeline *timeline);

/* Leaves @lifetime with the fence that covers @use, which queues it again on passing. FALSE if
 * there is no such fence. */
gboolean cug_fences_attach (CugUse use, CugLifetime *lifetime);

/* Notes that the work up to @stamp has completed. */
void cug_fences_advance (CugTimeline *timeline, guint64 stamp);

/* Asks the driver which fences have passed. Returns whether none is left. */
gboolean cug_fences_poll (CugTimeline *timeline);

/* Polls the timelines at whose fences lifetimes are left. Unless it is @thorough, it takes them in
 * turns and stops after a few busy ones, so that their number does not slow every call. */
void cug_fences_poll_awaited (gboolean thorough);

/* Both do nothing if no fence covers @use. */
gboolean cug_fences_wait (CugUse use, GError **error);
gboolean cug_fences_order_stream (CugUse use, CUstream stream, GError **error);

/* Waits for one fence at which a lifetime is left, if there is one on a device of @context's kind;
 * or on any, if that is NULL. */
gboolean cug_fences_wait_awaited (CugContext *context, gboolean *waited, GError **error);

/* The sum of the weights of all lifetimes that are left with a fence. */
guint64 cug_fences_get_waiting_bytes (void);

void cug_fences_destroy_spares (CugContext *context);
