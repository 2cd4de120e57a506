/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-timeline-private.h"

#include "core/cug-fence-private.h"
#include "core/cug-spoiling-private.h"
#include "core/cug-wait-private.h"

#define ALL_STAMPS (G_MAXUINT64 - 1)

/* Beside a wait this long, the cost of a fence is small. */
#define BRIEF_WAIT (2 * G_TIME_SPAN_MILLISECOND)

static guint64
new_stamp (void)
{
  static guint64 last;

  return __atomic_add_fetch (&last, 1, __ATOMIC_RELAXED);
}

static void
release_timeline (CugLifetime *lifetime)
{
  CugTimeline *self = (CugTimeline *) lifetime;
  g_auto (CugScope) scope = { 0 };

  /* The lock keeps the context alive for anyone who found work not yet completed. */
  g_mutex_lock (&self->lock);
  cug_fences_advance (self, ALL_STAMPS);
  g_mutex_unlock (&self->lock);
  cug_context_remove_timeline (lifetime->context, self);

  if (self->owns_handle)
    {
      cug_scope_enter_anyway (&scope, lifetime->context);
      lifetime->context->driver->StreamDestroy (self->handle);
    }

  g_clear_pointer (&self->foreign_keeper, cug_lifetime_unref);
  g_rw_lock_clear (&self->gate);
}

static CugTimeline *
new_timeline (CugContext *context, CUstream handle, gboolean owns_handle)
{
  static const CugLifetimeClass timeline_class = { .release = release_timeline };
  CugTimeline *self = cug_lifetime_new (&timeline_class, sizeof *self, context);

  self->handle = handle;
  self->owns_handle = owns_handle;
  self->exposed = !owns_handle;
  self->stamp = new_stamp ();
  self->awaited_link.data = self;
  g_mutex_init (&self->lock);
  g_rw_lock_init (&self->gate);
  cug_context_add_timeline (context, self);

  return self;
}

CugTimeline *
cug_timeline_new (CugContext *context, int priority, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  CugTimeline *self;
  CUstream handle;
  CUresult result;

  if (!cug_scope_enter (&scope, context, error))
    return NULL;

  result = context->driver->StreamCreateWithPriority (&handle, CU_STREAM_NON_BLOCKING, priority);
  if (!cug_context_check (context, result, "create a stream", error))
    return NULL;

  self = new_timeline (context, handle, TRUE);
  if (priority != 0 &&
      !cug_context_check (context, context->driver->StreamGetPriority (handle, &self->priority),
                          "create a stream", error))
    g_clear_pointer (&self, cug_lifetime_unhold);

  return self;
}

CugTimeline *
cug_timeline_new_for_handle (CugContext *context, CUstream handle)
{
  return new_timeline (context, handle, FALSE);
}

guint64
cug_timeline_close_stamp (CugTimeline *self)
{
  guint64 closed = self->stamp;

  self->stamp = new_stamp ();
  return closed;
}

static gboolean
fence_timeline_locked (CugTimeline *self)
{
  CugContext *context = self->lifetime.context;
  g_auto (CugScope) scope = { 0 };

  if (cug_timeline_get_last_use (self).stamp <= cug_fences_get_reach (self))
    return TRUE;

  cug_scope_enter_anyway (&scope, context);
  if (cug_context_check (context, cug_fences_record (self), "record an event", NULL))
    return TRUE;

  if (cug_context_is_lost (context))
    cug_fences_advance (self, cug_timeline_close_stamp (self));
  return cug_context_is_lost (context);
}

void
cug_timeline_seal (CugTimeline *self)
{
  CugContext *context = self->lifetime.context;
  g_auto (CugScope) scope = { 0 };

  if (fence_timeline_locked (self))
    return;

  cug_scope_enter_anyway (&scope, context);
  cug_context_check (context, context->driver->StreamSynchronize (self->handle),
                     "wait for a stream", NULL);
  cug_fences_advance (self, cug_timeline_close_stamp (self));
}

gboolean
cug_timeline_fence (CugTimeline *self, gboolean may_wait)
{
  gboolean fenced = TRUE;

  if (may_wait)
    {
      g_mutex_lock (&self->lock);
      cug_timeline_seal (self);
    }
  else
    {
      if (!g_mutex_trylock (&self->lock))
        return FALSE;
      fenced = fence_timeline_locked (self);
    }
  g_mutex_unlock (&self->lock);

  return fenced;
}

gboolean
cug_timeline_poll (CugTimeline *self)
{
  guint64 stamp = cug_timeline_get_last_use (self).stamp;

  if (!cug_timeline_has_completed (self, stamp) && cug_fences_poll (self) &&
      cug_timeline_fence (self, FALSE))
    cug_fences_poll (self);

  return cug_timeline_has_completed (self, stamp);
}

gboolean
cug_timeline_wait (CugUse use, GError **error)
{
  if (cug_timeline_has_completed (use.timeline, use.stamp))
    return TRUE;

  if (cug_fences_get_reach (use.timeline) < use.stamp)
    cug_timeline_fence (use.timeline, TRUE);
  return cug_fences_wait (use, error);
}

gboolean
cug_timeline_find_capture (CugTimeline *self, guint64 *id, CugRecorder **recorder, GError **error)
{
  CugContext *context = self->lifetime.context;
  CUstreamCaptureStatus status;
  cuuint64_t found = 0;

  *id = 0;
  if (self->recorder != NULL)
    {
      *id = self->recorder->id;
      *recorder = cug_lifetime_hold (self->recorder);
      return TRUE;
    }

  if (!self->exposed)
    return TRUE;
  if (g_atomic_int_get (&self->lifetime.holds) == 0)
    return cug_fail (error, CLOSED, CUG_STREAM_CLOSED_MESSAGE);

  if (!cug_context_check (context,
                          context->driver->StreamGetCaptureInfo (self->handle, &status, &found,
                                                                 NULL, NULL, NULL, NULL),
                          "ask whether the stream is capturing", error))
    return FALSE;
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
    return cug_fail (error, CAPTURE,
                     "The stream is in a capture that has failed: end that capture before using "
                     "the stream again");

  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
    {
      *id = found;
      *recorder = cug_recorder_find (context->backend, found);
    }

  return TRUE;
}

gboolean
cug_timeline_get_capture (CugTimeline *self, guint64 *id, CugRecorder **recorder, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  g_autoptr (GMutexLocker) locker = NULL;

  if (!cug_scope_enter_quickly (&scope, self->lifetime.context, error))
    return FALSE;

  locker = g_mutex_locker_new (&self->lock);
  return cug_timeline_find_capture (self, id, recorder, error);
}

/* The lock is held. */
static gboolean
check_not_capturing (CugTimeline *self, GError **error)
{
  g_autoptr (CugRecorder) recorder = NULL;
  guint64 capture;

  if (!cug_timeline_find_capture (self, &capture, &recorder, error))
    return FALSE;

  if (capture != 0)
    return cug_fail (error, CAPTURE,
                     "Cannot wait or poll while the stream is capturing: nothing runs until the "
                     "graph is launched, so end the capture first");

  return TRUE;
}

typedef enum
{
  PATIENCE_NONE,
  PATIENCE_BRIEF,
  PATIENCE_ENDLESS,
} Patience;

static CUresult
wait_in_driver (CugTimeline *self, Patience patience)
{
  CugContext *context = self->lifetime.context;

  if (patience == PATIENCE_NONE)
    return context->driver->StreamQuery (self->handle);
  if (patience == PATIENCE_ENDLESS)
    return context->driver->StreamSynchronize (self->handle);

  return context->backend->timed_waits.stream (context->driver, self->handle,
                                               g_get_monotonic_time () + BRIEF_WAIT);
}

static gboolean
query_stream (CugTimeline *self, Patience patience, gboolean *done, GError **error)
{
  CugContext *context = self->lifetime.context;
  g_autoptr (GRWLockReaderLocker) gate = g_rw_lock_reader_locker_new (&self->gate);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  guint64 stamp;
  CUresult result;

  if (!check_not_capturing (self, error))
    return FALSE;

  stamp = cug_timeline_close_stamp (self);
  g_clear_pointer (&locker, g_mutex_locker_free);
  result = wait_in_driver (self, patience);

  /* A transfer that watches a flag sees the end of the work before the driver does. */
  if (result == CUDA_ERROR_NOT_READY && !g_atomic_int_get (&self->exposed) &&
      cug_timeline_has_completed (self, cug_timeline_get_last_use (self).stamp))
    result = CUDA_SUCCESS;

  *done = result == CUDA_SUCCESS;
  if (*done)
    cug_fences_advance (self, stamp);

  return result == CUDA_ERROR_NOT_READY ||
         cug_context_check (context, result, "wait for the stream", error);
}

/* A stream that another thread keeps busy is never seen idle, and the wait checks must run with no
 * lock held. So a long wait is for a fence, which also follows other code's work. */
static gboolean
wait_for_new_fence (CugTimeline *self, GError **error)
{
  CugContext *context = self->lifetime.context;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugUse use = { .timeline = self, .stamp = self->stamp };
  CUresult result;

  if (!check_not_capturing (self, error))
    return FALSE;

  result = cug_fences_record (self);
  if (!cug_context_check (context, result, "wait for the stream", error))
    return FALSE;

  g_clear_pointer (&locker, g_mutex_locker_free);
  return cug_fences_wait (use, error) && cug_context_check_alive (context, error);
}

static gboolean
await_stream (CugTimeline *self, Patience patience, gboolean *done, GError **error)
{
  int earlier_reports = cug_spoiling_count_reports ();
  g_autoptr (CugHold) hold = cug_lifetime_try_hold (self) ? &self->lifetime : NULL;
  g_auto (CugScope) scope = { 0 };

  if (hold == NULL)
    return cug_fail (error, CLOSED, CUG_STREAM_CLOSED_MESSAGE);
  if (!cug_scope_enter (&scope, self->lifetime.context, error) ||
      !query_stream (self, patience, done, error))
    return FALSE;

  if (patience == PATIENCE_NONE && !*done)
    return TRUE;
  if (patience == PATIENCE_BRIEF && !*done && !wait_for_new_fence (self, error))
    return FALSE;

  return cug_timeline_check_unspoiled (self, earlier_reports, error);
}

gboolean
cug_timeline_synchronize (CugTimeline *self, GError **error)
{
  gboolean done;

  return await_stream (self, cug_wait_is_checked () ? PATIENCE_BRIEF : PATIENCE_ENDLESS, &done,
                       error);
}

gboolean
cug_timeline_synchronize_unchecked (CugTimeline *self, GError **error)
{
  gboolean done;

  return await_stream (self, PATIENCE_ENDLESS, &done, error);
}

gboolean
cug_timeline_query (CugTimeline *self, gboolean *done, GError **error)
{
  return await_stream (self, PATIENCE_NONE, done, error);
}

CUstream
cug_timeline_expose (CugTimeline *self)
{
  g_autoptr (CugRecorder) recorder = NULL;

  if (!cug_thread_check (NULL))
    return self->handle;

  g_mutex_lock (&self->lock);
  if (!self->exposed && self->recorder != NULL)
    recorder = cug_lifetime_hold (self->recorder);
  cug_timeline_seal (self);
  g_atomic_int_set (&self->exposed, TRUE);
  g_mutex_unlock (&self->lock);

  if (recorder != NULL)
    recorder->klass->expose (recorder, self);

  return self->handle;
}
