/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-recorder-private.h"

/* A driver stream, and what we know of its progress.
 *
 * Work is labelled with the timeline's current stamp, which changes only when a fence or a wait
 * closes it. Stamps grow, and no two timelines share one, so noting a use is mostly one comparison.
 * All work also uses the timeline itself, which therefore outlasts it. */
struct _CugTimeline
{
  CugLifetime lifetime;
  CUstream handle;
  gboolean owns_handle;
  GList context_link;
  int priority; /* as the driver has clamped it */

  /* Held from noting an operation's uses until it is enqueued, so that no fence comes between. */
  GMutex lock;
  guint64 stamp;
  CugRecorder *recorder; /* held */
  guint64 scratch;       /* the address of its scratch memory, or 0 */

  /* Foreign code has the handle, and may capture or destroy the stream at any time. So each piece
   * of work is fenced at once, and we never touch the stream except to enqueue. */
  int exposed;

  /* The foreign capture that we last enqueued into, and what its graph keeps alive for us. */
  guint64 foreign_capture;
  CugLifetime *foreign_keeper; /* referenced */

  /* Read-locked while we ask the driver about the stream, which would break a capture of it. */
  GRWLock gate;

  /* See cug-spoiling-private.h. Both are atomic. */
  int is_spoiled;  /* some of its work was aborted, and no wait has reported that yet */
  int last_report; /* the count of reports after its own last one */

  /* See cug-fence.c. */
  guint64 completed;
  GQueue fences;
  GList awaited_link;
  guint n_waiting;
};

CugTimeline *cug_timeline_new (CugContext *context, int priority, GError **error);
CugTimeline *cug_timeline_new_for_handle (CugContext *context, CUstream handle);

static inline gboolean
cug_timeline_has_completed (CugTimeline *self, guint64 stamp)
{
  return __atomic_load_n (&self->completed, __ATOMIC_ACQUIRE) >= stamp;
}

static inline gboolean
cug_stream_handle_is_legacy (CUstream handle)
{
  return handle == NULL || handle == CU_STREAM_LEGACY;
}

/* Covers all work so far. It does not reference the timeline. */
static inline CugUse
cug_timeline_get_last_use (CugTimeline *self)
{
  return (CugUse){
    .timeline = self,
    .stamp = __atomic_load_n (&self->lifetime.last_stamp, __ATOMIC_RELAXED),
  };
}

/* With the lock held. Fails if @lifetime's last hold has gone. */
static inline gboolean
cug_timeline_note_use (CugTimeline *self, CugLifetime *lifetime)
{
  if (G_LIKELY (__atomic_load_n (&lifetime->last_stamp, __ATOMIC_RELAXED) == self->stamp))
    return g_atomic_int_get (&lifetime->holds) > 0;

  return cug_lifetime_add_use (lifetime, (CugUse){ .timeline = self, .stamp = self->stamp });
}

/* With the lock held: returns the current stamp, and starts a new one. */
guint64 cug_timeline_close_stamp (CugTimeline *self);

/* With the lock held: leaves no work unfenced, by waiting for it if no fence can be had. */
void cug_timeline_seal (CugTimeline *self);

/* Fences the work so far. FALSE if that failed, or the lock was taken and @may_wait is FALSE. */
gboolean cug_timeline_fence (CugTimeline *self, gboolean may_wait);

/* Whether all our work has completed, and a wait for it. Both are safe during a capture. */
gboolean cug_timeline_poll (CugTimeline *self);
gboolean cug_timeline_wait (CugUse use, GError **error);

/* These wait for the whole stream, or ask whether it is done, and are refused during a capture. No
 * wait check ends the unchecked wait, which is for work that uses the caller's own memory. */
gboolean cug_timeline_synchronize (CugTimeline *self, GError **error);
gboolean cug_timeline_synchronize_unchecked (CugTimeline *self, GError **error);
gboolean cug_timeline_query (CugTimeline *self, gboolean *done, GError **error);

/* With the lock held and the context current. @id is 0 outside a capture. @recorder gets a hold if
 * the capture is ours. */
gboolean
cug_timeline_find_capture (CugTimeline *self, guint64 *id, CugRecorder **recorder, GError **error);

/* If this is FALSE the stream is not capturing, and the driver need not be asked. */
static inline gboolean
cug_timeline_may_be_capturing (CugTimeline *self)
{
  return g_atomic_pointer_get (&self->recorder) != NULL || g_atomic_int_get (&self->exposed);
}

/* As cug_timeline_find_capture(), but it takes the lock and makes the context current itself. */
gboolean
cug_timeline_get_capture (CugTimeline *self, guint64 *id, CugRecorder **recorder, GError **error);

CUstream cug_timeline_expose (CugTimeline *self);

#define CUG_STREAM_CLOSED_MESSAGE "The stream was closed: make a new one"

#define cug_fail_not_capturing(error)                                                              \
  cug_fail (error, CAPTURE, "This builder is not capturing: call begin() first")
