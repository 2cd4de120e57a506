/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-fence-private.h"

#include "core/cug-releases-private.h"
#include "core/cug-timeline-private.h"
#include "core/cug-wait-private.h"

/* Beyond this, a new fence replaces the newest. The older ones stay, so a stream that is never idle
 * still shows progress. */
#define MAX_FENCES 16

#define POLLS_IN_A_TURN 16

struct _CugFence
{
  GList link;
  CugContext *context;
  CUevent event;
  guint64 stamp;
  guint users;          /* the timeline, and each thread that is asking the driver about it */
  CugLifetime *waiting; /* the lifetimes that are queued again when it has passed */
  CugFence *next_spare;
};

/* Guards all fences and the timelines' queues of them. It is never held across a driver call. */
static GMutex lock;

/* The timelines that have a fence with a waiting lifetime. */
static GQueue awaited = G_QUEUE_INIT;
static int any_awaited;
static guint64 waiting_bytes;

static void
drop_fence_locked (CugFence *fence)
{
  if (--fence->users > 0)
    return;

  fence->next_spare = fence->context->spare_fences;
  fence->context->spare_fences = fence;
}

static void
return_fence (CugFence *fence)
{
  CugContext *context = fence->context;

  g_mutex_lock (&lock);
  drop_fence_locked (fence);
  g_mutex_unlock (&lock);
  cug_lifetime_unhold (context);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugFence, return_fence)

static CugFence *
find_fence_locked (CugUse use)
{
  if (cug_timeline_has_completed (use.timeline, use.stamp))
    return NULL;

  for (GList *link = use.timeline->fences.head; link != NULL; link = link->next)
    if (((CugFence *) link->data)->stamp >= use.stamp)
      return link->data;

  return NULL;
}

/* Keeps a fence's event from being reused, and its context alive, until return_fence(). */
static CugFence *
borrow_fence (CugUse use)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  CugFence *fence = find_fence_locked (use);

  if (fence != NULL)
    {
      fence->users++;
      cug_lifetime_hold (fence->context);
    }

  return fence;
}

static CUresult
take_spare_fence (CugContext *context, CugFence **fence)
{
  CUevent event;
  CUresult result;

  g_mutex_lock (&lock);
  *fence = context->spare_fences;
  if (*fence != NULL)
    context->spare_fences = (*fence)->next_spare;
  g_mutex_unlock (&lock);

  if (*fence != NULL)
    return CUDA_SUCCESS;

  result = context->driver->EventCreate (&event, CU_EVENT_DISABLE_TIMING);
  if (result == CUDA_SUCCESS)
    {
      *fence = g_new (CugFence, 1);
      **fence = (CugFence){ .link.data = *fence, .context = context, .event = event };
    }

  return result;
}

CUresult
cug_fences_record (CugTimeline *timeline)
{
  CugContext *context = timeline->lifetime.context;
  g_autoptr (GMutexLocker) locker = NULL;
  CugFence *fence;
  CUresult result = take_spare_fence (context, &fence);

  if (result != CUDA_SUCCESS)
    return result;

  result = context->driver->EventRecord (fence->event, timeline->handle);
  locker = g_mutex_locker_new (&lock);
  fence->users = 1;
  if (result != CUDA_SUCCESS)
    {
      drop_fence_locked (fence);
      return result;
    }

  if (timeline->fences.length == MAX_FENCES)
    {
      CugFence *newest = g_queue_pop_tail_link (&timeline->fences)->data;

      fence->waiting = g_steal_pointer (&newest->waiting);
      drop_fence_locked (newest);
    }

  fence->stamp = cug_timeline_close_stamp (timeline);
  g_queue_push_tail_link (&timeline->fences, &fence->link);
  return CUDA_SUCCESS;
}

guint64
cug_fences_get_reach (CugTimeline *timeline)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  const CugFence *newest = g_queue_peek_tail (&timeline->fences);

  return newest != NULL ? newest->stamp : timeline->completed;
}

gboolean
cug_fences_attach (CugUse use, CugLifetime *lifetime)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  CugFence *fence = find_fence_locked (use);

  if (fence == NULL)
    return FALSE;

  lifetime->next = fence->waiting;
  fence->waiting = lifetime;
  waiting_bytes += lifetime->weight;
  if (use.timeline->n_waiting++ == 0)
    g_queue_push_tail_link (&awaited, &use.timeline->awaited_link);
  g_atomic_int_set (&any_awaited, TRUE);

  return TRUE;
}

void
cug_fences_advance (CugTimeline *timeline, guint64 stamp)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  CugFence *fence;

  if (stamp > timeline->completed)
    __atomic_store_n (&timeline->completed, stamp, __ATOMIC_RELEASE);

  while ((fence = g_queue_peek_head (&timeline->fences)) != NULL && fence->stamp <= stamp)
    {
      g_queue_pop_head_link (&timeline->fences);
      while (fence->waiting != NULL)
        {
          CugLifetime *lifetime = fence->waiting;

          fence->waiting = lifetime->next;
          waiting_bytes -= lifetime->weight;
          if (--timeline->n_waiting == 0)
            g_queue_unlink (&awaited, &timeline->awaited_link);
          cug_releases_push (lifetime);
        }
      drop_fence_locked (fence);
    }

  g_atomic_int_set (&any_awaited, awaited.length > 0);
}

/* Asks the driver about @fence. A lost device runs nothing more, so there all work has ended. */
static gboolean
query_fence (CugTimeline *timeline, CugFence *fence, gboolean wait, GError **error)
{
  CugContext *context = fence->context;
  g_auto (CugScope) scope = { 0 };
  CUresult result;

  cug_scope_enter_anyway (&scope, context);
  if (!wait)
    result = context->driver->EventQuery (fence->event);
  else if (!cug_wait_for_event (context, fence->event, FALSE, &result, error))
    return FALSE;

  if (result == CUDA_ERROR_NOT_READY)
    return FALSE;

  if (cug_result_is_fatal (result))
    cug_context_fail (context, result, "wait for a stream", NULL);
  else if (!cug_context_check (context, result, "wait for a stream", error))
    return FALSE;

  cug_fences_advance (timeline, fence->stamp);
  return TRUE;
}

gboolean
cug_fences_poll (CugTimeline *timeline)
{
  for (;;)
    {
      guint64 completed = __atomic_load_n (&timeline->completed, __ATOMIC_ACQUIRE);
      g_autoptr (CugFence) oldest = borrow_fence ((CugUse){
          .timeline = timeline,
          .stamp = completed + 1,
      });

      if (oldest == NULL)
        return TRUE;
      if (!query_fence (timeline, oldest, FALSE, NULL))
        return FALSE;
    }
}

/* Returns whether it found @count timelines, and none of them had a fence left. */
static gboolean
poll_next_awaited (guint count)
{
  g_autoptr (GPtrArray) timelines = g_ptr_array_new_with_free_func (cug_lifetime_unref);
  guint n_finished = 0;

  g_mutex_lock (&lock);
  while (timelines->len < MIN (count, awaited.length))
    {
      GList *link = g_queue_pop_head_link (&awaited);

      g_queue_push_tail_link (&awaited, link);
      g_ptr_array_add (timelines, cug_lifetime_ref (link->data));
    }
  g_mutex_unlock (&lock);

  for (guint i = 0; i < timelines->len; i++)
    n_finished += cug_fences_poll (timelines->pdata[i]);

  return n_finished == count;
}

void
cug_fences_poll_awaited (gboolean thorough)
{
  gboolean more = g_atomic_int_get (&any_awaited);

  while (more)
    more = poll_next_awaited (thorough ? G_MAXUINT : POLLS_IN_A_TURN);
}

gboolean
cug_fences_wait (CugUse use, GError **error)
{
  g_autoptr (CugFence) fence = borrow_fence (use);

  return fence == NULL || query_fence (use.timeline, fence, TRUE, error);
}

gboolean
cug_fences_order_stream (CugUse use, CUstream stream, GError **error)
{
  g_autoptr (CugFence) fence = borrow_fence (use);

  return fence == NULL ||
         cug_context_check (fence->context,
                            fence->context->driver->StreamWaitEvent (stream, fence->event, 0),
                            "order two streams", error);
}

/* The caller gets a reference on the use's timeline, which is NULL if no lifetime waits. */
static CugUse
dup_awaited_use (CugContext *context)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  for (GList *link = awaited.head; link != NULL; link = link->next)
    {
      CugTimeline *timeline = link->data;

      for (GList *fences = timeline->fences.tail; fences != NULL; fences = fences->prev)
        {
          const CugFence *fence = fences->data;

          if (fence->waiting != NULL &&
              (context == NULL || fence->context->backend == context->backend))
            return (CugUse){ .timeline = cug_lifetime_ref (timeline), .stamp = fence->stamp };
        }
    }

  return (CugUse){ 0 };
}

gboolean
cug_fences_wait_awaited (CugContext *context, gboolean *waited, GError **error)
{
  CugUse use = dup_awaited_use (context);
  gboolean done;

  *waited = use.timeline != NULL;
  if (!*waited)
    return TRUE;

  done = cug_fences_wait (use, error);
  cug_lifetime_unref (use.timeline);
  return done;
}

guint64
cug_fences_get_waiting_bytes (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return waiting_bytes;
}

void
cug_fences_destroy_spares (CugContext *context)
{
  while (context->spare_fences != NULL)
    {
      g_autofree CugFence *fence = context->spare_fences;

      context->spare_fences = fence->next_spare;
      context->driver->EventDestroy (fence->event);
    }
}
