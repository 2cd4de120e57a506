/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-releases-private.h"

#include "core/cug-fence-private.h"
#include "core/cug-timeline-private.h"
#include "core/cug-wait-private.h"

#define TOLERATED_BYTES (G_GUINT64_CONSTANT (256) << 20)
#define RELIEF_TIME (250 * G_TIME_SPAN_MILLISECOND)

struct _CugHome
{
  CugLifetime *queue;
  int ended;
};

static void leave_home (gpointer data);

static GPrivate current_home = G_PRIVATE_INIT (leave_home);
static CugLifetime *dropped;
static int n_sent_home;
static CUG_THREAD_LOCAL guint n_suspensions;

static void
push_lifetime (CugLifetime **queue, CugLifetime *lifetime)
{
  do
    lifetime->next = g_atomic_pointer_get (queue);
  while (!g_atomic_pointer_compare_and_exchange (queue, lifetime->next, lifetime));
}

static CugLifetime *
take_all_lifetimes (CugLifetime **queue)
{
  return g_atomic_pointer_get (queue) != NULL ? g_atomic_pointer_exchange (queue, NULL) : NULL;
}

static CugLifetime *
pop_lifetime (CugLifetime **list)
{
  CugLifetime *first = *list;

  if (first != NULL)
    *list = first->next;
  return first;
}

void
cug_releases_push (CugLifetime *lifetime)
{
  push_lifetime (&dropped, lifetime);
}

/* Moves what waits at @home to the common queue, from where the right thread releases it. */
static void
empty_home (CugHome *home)
{
  CugLifetime *list = take_all_lifetimes (&home->queue);

  for (CugLifetime *lifetime; (lifetime = pop_lifetime (&list)) != NULL;)
    {
      g_atomic_int_add (&n_sent_home, -1);
      push_lifetime (&dropped, lifetime);
    }
}

static void
leave_home (gpointer data)
{
  CugHome *home = data;

  g_atomic_int_set (&home->ended, TRUE);
  empty_home (home);
  cug_home_unref (home);
}

CugHome *
cug_home_get (void)
{
  CugHome *home = g_private_get (&current_home);

  if (home == NULL)
    {
      home = g_atomic_rc_box_new0 (CugHome);
      g_private_set (&current_home, home);
    }

  return home;
}

CugHome *
cug_home_ref (CugHome *self)
{
  return g_atomic_rc_box_acquire (self);
}

void
cug_home_unref (CugHome *self)
{
  g_atomic_rc_box_release (self);
}

gboolean
cug_home_has_ended (CugHome *self)
{
  return g_atomic_int_get (&self->ended);
}

static gboolean
send_home (CugLifetime *lifetime)
{
  CugHome *home = lifetime->home;

  if (home == NULL || home == g_private_get (&current_home) || g_atomic_int_get (&home->ended))
    return FALSE;

  cug_home_ref (home);
  g_atomic_int_inc (&n_sent_home);
  push_lifetime (&home->queue, lifetime);
  if (g_atomic_int_get (&home->ended))
    empty_home (home);
  cug_home_unref (home);

  return TRUE;
}

/* Releases @lifetime or leaves it where it will be found again. FALSE means: try later. */
static gboolean
release_or_park (CugLifetime *lifetime, gboolean may_wait)
{
  for (const CugUse *use; (use = cug_lifetime_get_open_use (lifetime)) != NULL;)
    {
      CugUse open = *use;

      if (cug_fences_attach (open, lifetime))
        return TRUE;
      if (!cug_timeline_has_completed (open.timeline, open.stamp) &&
          !cug_timeline_fence (open.timeline, may_wait))
        return FALSE;
    }

  if (lifetime->klass->blocks)
    push_lifetime (&lifetime->context->awaiting_idle, lifetime);
  else if (!send_home (lifetime))
    cug_lifetime_finish (lifetime);

  return TRUE;
}

/* The objects that wait for this thread to resume. A few take no allocation. */
static _Thread_local gpointer few_dropped[32];
static CUG_THREAD_LOCAL guint n_few_dropped;
static CUG_THREAD_LOCAL GSList *more_dropped;

void
cug_releases_drop_object (gpointer object)
{
  if (n_suspensions == 0)
    g_object_unref (object);
  else if (n_few_dropped < G_N_ELEMENTS (few_dropped))
    few_dropped[n_few_dropped++] = object;
  else
    more_dropped = g_slist_prepend (more_dropped, object);
}

void
cug_releases_suspend (void)
{
  n_suspensions++;
}

void
cug_releases_resume (void)
{
  if (--n_suspensions > 0)
    return;

  while (n_few_dropped > 0)
    g_object_unref (few_dropped[--n_few_dropped]);
  if (G_UNLIKELY (more_dropped != NULL))
    g_slist_free_full (g_steal_pointer (&more_dropped), g_object_unref);
}

static void
run_releases (gboolean may_wait)
{
  CugLifetime *postponed = NULL;
  CugLifetime *list;

  cug_fences_poll_awaited (may_wait);
  if (n_suspensions > 0)
    return;
  if (g_atomic_int_get (&n_sent_home) > 0)
    empty_home (cug_home_get ());

  while ((list = take_all_lifetimes (&dropped)) != NULL)
    for (CugLifetime *lifetime; (lifetime = pop_lifetime (&list)) != NULL;)
      if (!release_or_park (lifetime, may_wait))
        push_lifetime (&postponed, lifetime);

  for (CugLifetime *lifetime; (lifetime = pop_lifetime (&postponed)) != NULL;)
    push_lifetime (&dropped, lifetime);
}

void
cug_releases_run (void)
{
  if (cug_thread_check (NULL))
    run_releases (FALSE);
}

static void
release_awaiting_idle (CugContext *context)
{
  CugLifetime *list = take_all_lifetimes (&context->awaiting_idle);

  for (CugLifetime *lifetime; (lifetime = pop_lifetime (&list)) != NULL;)
    cug_lifetime_finish (lifetime);
}

/* Contexts that are not the caller's may have nobody left who would call for them. */
static void
release_if_idle (gpointer context, gpointer unused)
{
  while (g_atomic_pointer_get (&((CugContext *) context)->awaiting_idle) != NULL &&
         cug_context_is_idle (context))
    {
      release_awaiting_idle (context);
      run_releases (FALSE);
    }
}

void
cug_releases_run_if_idle (CugContext *context)
{
  if (!cug_thread_check (NULL))
    return;

  run_releases (FALSE);
  cug_context_foreach_wrapped (release_if_idle, NULL);
  release_if_idle (context, NULL);
}

static gboolean
drain_releases (CugContext *context, gboolean out_of_memory, GError **error)
{
  for (;;)
    {
      gboolean waited = FALSE;

      run_releases (TRUE);
      if (!cug_fences_wait_awaited (context, &waited, error))
        return FALSE;
      if (waited)
        continue;

      cug_context_shed_caches (context, out_of_memory);
      run_releases (TRUE);
      if (g_atomic_pointer_get (&context->awaiting_idle) == NULL)
        return TRUE;
      if (!cug_context_wait (context, error))
        return FALSE;

      release_awaiting_idle (context);
    }
}

gboolean
cug_releases_collect (CugContext *context, gboolean wait, GError **error)
{
  if (!cug_thread_check (error) || (wait && !drain_releases (context, FALSE, error)))
    return FALSE;

  cug_fences_poll_awaited (TRUE);
  run_releases (FALSE);
  cug_context_shed_caches (context, FALSE);
  cug_releases_run_if_idle (context);
  return TRUE;
}

gboolean
cug_releases_relieve (guint64 size)
{
  /* The bytes that were waiting when a wait last timed out. They must not stall every later call. */
  static guint64 stuck;
  guint64 waiting = cug_fences_get_waiting_bytes ();
  gint64 deadline, next_check;

  if (waiting <= TOLERATED_BYTES)
    __atomic_store_n (&stuck, 0, __ATOMIC_RELAXED);
  if (waiting <= MAX (MAX (TOLERATED_BYTES, size), 2 * __atomic_load_n (&stuck, __ATOMIC_RELAXED)))
    return FALSE;

  /* It polls, since the device may in turn be waiting for the caller. */
  deadline = g_get_monotonic_time () + RELIEF_TIME;
  next_check = g_get_monotonic_time () + CUG_WAIT_CHECK_INTERVAL;
  while (cug_fences_get_waiting_bytes () >= waiting)
    {
      if (g_get_monotonic_time () > deadline)
        {
          __atomic_store_n (&stuck, waiting, __ATOMIC_RELAXED);
          return FALSE;
        }

      if (g_get_monotonic_time () > next_check)
        {
          if (!cug_wait_check (NULL))
            return FALSE;
          next_check += CUG_WAIT_CHECK_INTERVAL;
        }

      g_usleep (20);
      run_releases (FALSE);
    }

  return TRUE;
}

gboolean
cug_releases_await_memory (GError **error)
{
  gboolean waited = TRUE;

  run_releases (TRUE);
  while (waited && cug_fences_get_waiting_bytes () > 0)
    {
      if (!cug_fences_wait_awaited (NULL, &waited, error))
        return FALSE;
      run_releases (TRUE);
    }

  return TRUE;
}

void
cug_releases_reclaim (CugContext *context)
{
  if (cug_thread_check (NULL))
    drain_releases (context, TRUE, NULL);
}
