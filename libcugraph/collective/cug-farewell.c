/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/cug-farewell-private.h"

/* How long an abort lets another thread's call go on. */
#define CALL_PATIENCE (200 * G_TIME_SPAN_MILLISECOND)

/* How long an exit waits for a farewell that can end, and for one that a live graph holds up. The
 * second has only to stop the kernels, and then does nothing. */
#define CLEAN_UP_PATIENCE (15 * G_TIME_SPAN_SECOND)
#define HELD_UP_PATIENCE (2 * G_TIME_SPAN_SECOND)

static GMutex farewells_lock;
static GCond farewell_ended;
static GSList *farewells;

/* A call that waits for a dead peer ends only by the abort, so this does not wait for ever. */
static void
await_running_call (GMutex *call_lock)
{
  gint64 deadline = g_get_monotonic_time () + CALL_PATIENCE;

  while (!g_mutex_trylock (call_lock))
    {
      if (g_get_monotonic_time () > deadline)
        return;
      g_usleep (G_TIME_SPAN_MILLISECOND);
    }

  g_mutex_unlock (call_lock);
}

static gpointer
run_farewell (gpointer data)
{
  CugFarewell *self = data;
  CugScope scope = { 0 };

  if (self->call_lock != NULL)
    await_running_call (self->call_lock);

  cug_scope_enter_anyway (&scope, self->context);
  self->end (self->handle);
  cug_scope_leave (&scope);
  cug_lifetime_unhold (self->context);

  g_mutex_lock (&farewells_lock);
  farewells = g_slist_remove (farewells, self);
  g_clear_pointer (&self->membership, cug_lifetime_unref);
  g_free (self);
  g_cond_broadcast (&farewell_ended);
  g_mutex_unlock (&farewells_lock);
  return NULL;
}

void
cug_farewell_start (const CugFarewell *farewell)
{
  CugFarewell *self = g_memdup2 (farewell, sizeof *farewell);

  cug_lifetime_hold (self->context);
  if (self->membership != NULL)
    cug_lifetime_ref (self->membership);

  g_mutex_lock (&farewells_lock);
  farewells = g_slist_prepend (farewells, self);
  g_mutex_unlock (&farewells_lock);

  g_thread_unref (g_thread_new ("cug-farewell", run_farewell, self));
}

static gboolean
is_held_up_by_graph (const CugFarewell *self)
{
  return self->n_awaited_captures != NULL && g_atomic_int_get (self->n_awaited_captures) > 0;
}

/* The lock is held. */
static GTimeSpan
get_exit_patience (void)
{
  for (GSList *link = farewells; link != NULL; link = link->next)
    if (!is_held_up_by_graph (link->data))
      return CLEAN_UP_PATIENCE;

  return farewells != NULL ? HELD_UP_PATIENCE : 0;
}

void
cug_farewell_await_all (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&farewells_lock);
  gint64 start = g_get_monotonic_time ();

  while (g_get_monotonic_time () < start + get_exit_patience ())
    g_cond_wait_until (&farewell_ended, &farewells_lock, start + get_exit_patience ());
}
