/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/cug-membership-private.h"

#include "collective/cug-farewell-private.h"
#include "core/cug-keepsake-private.h"
#include "core/cug-spoiling-private.h"
#include "core/cug-timeline-private.h"
#include "core/cug-wait-private.h"

#include <stdlib.h>
#include <unistd.h>

/* How long an exit lets NCCL finish the work that nobody has waited for. */
#define EXIT_PATIENCE (2 * G_TIME_SPAN_SECOND)

static GMutex members_lock;
static GCond attempt_ended;
static GSList *joined;      /* the memberships that own their handles, until they are released */
static int joining_process; /* atomic */
static int is_exiting;      /* atomic, and set under the lock */

/* An attempt to join, which the caller and the thread share. The lock guards the last three members. */
typedef struct
{
  CugContext *context;
  const CugNccl *nccl;
  CugNcclId id;
  int rank;
  int size;

  gboolean is_over;
  CugNcclComm handle;
  GError *error;
} Attempt;

/* Each is referenced. */
static GPtrArray *
list_busy_memberships (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&members_lock);
  GPtrArray *busy = g_ptr_array_new_with_free_func (cug_lifetime_unref);

  for (GSList *link = joined; link != NULL; link = link->next)
    {
      g_autoptr (GArray) uses = cug_lifetime_list_uses (link->data);

      if (uses->len > 0 && cug_membership_check_unaborted (link->data, NULL))
        g_ptr_array_add (busy, cug_lifetime_ref (link->data));
    }

  return busy;
}

/* NCCL's own clean-up, which runs after this, waits for a kernel that may wait for ever. */
static void
leave_at_exit (void)
{
  g_autoptr (GPtrArray) busy = NULL;
  gboolean was_exiting;

  /* A forked child has none of the threads. */
  if (getpid () != g_atomic_int_get (&joining_process))
    return;

  g_mutex_lock (&members_lock);
  was_exiting = g_atomic_int_exchange (&is_exiting, TRUE);
  g_mutex_unlock (&members_lock);
  if (was_exiting)
    return;

  busy = list_busy_memberships ();
  if (busy->len > 0)
    g_usleep (EXIT_PATIENCE);
  for (guint i = 0; i < busy->len; i++)
    cug_membership_abort (busy->pdata[i]);

  cug_farewell_await_all ();
}

/* An exit runs the latest handler first. So this one is added anew whenever NCCL gets work that must
 * come before the clean-up of all libraries that are loaded by then. */
static void
watch_exit (void)
{
  g_atomic_int_set (&joining_process, getpid ());
  if (!g_atomic_int_get (&is_exiting))
    (void) atexit (leave_at_exit);
}

static void
start_farewell (const CugFarewell *farewell)
{
  watch_exit ();
  cug_farewell_start (farewell);
}

static void
enrol_membership (CugMembership *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&members_lock);

  joined = g_slist_prepend (joined, self);
}

/* An abort could lose what the peers have not received yet. */
static void
release_membership (CugLifetime *lifetime)
{
  CugMembership *self = (CugMembership *) lifetime;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&members_lock);

  joined = g_slist_remove (joined, self);

  /* From here on there is nothing left to abort. */
  if (!g_atomic_int_compare_and_exchange (&self->is_aborted, FALSE, TRUE) || !self->owns_handle)
    return;

  /* Nothing would wait for the farewell any more, and the process's end leaves the group too. */
  if (g_atomic_int_get (&is_exiting))
    return;

  start_farewell (&(CugFarewell){
      .context = lifetime->context,
      .end = self->nccl->CommDestroy,
      .handle = self->handle,
  });
}

static CugMembership *
new_membership (CugContext *context,
                const CugNccl *nccl,
                CugNcclComm handle,
                gboolean owns_handle,
                int rank,
                int size)
{
  static const CugLifetimeClass membership_class = { .release = release_membership };
  CugMembership *self = cug_lifetime_new (&membership_class, sizeof *self, context);

  self->nccl = nccl;
  self->handle = handle;
  self->owns_handle = owns_handle;
  self->rank = rank;
  self->size = size;
  if (owns_handle)
    {
      watch_exit ();
      enrol_membership (self);
    }

  return self;
}

static void
clear_attempt (gpointer data)
{
  Attempt *self = data;

  if (self->handle != NULL && !g_atomic_int_get (&is_exiting))
    {
      start_farewell (&(CugFarewell){
          .context = self->context,
          .end = self->nccl->CommAbort,
          .handle = self->handle,
      });
    }

  g_clear_error (&self->error);
  cug_lifetime_unhold (self->context);
}

static gpointer
run_attempt (gpointer data)
{
  Attempt *self = data;
  CugScope scope = { 0 };
  CugNcclComm handle = NULL;
  GError *error = NULL;

  if (cug_scope_enter (&scope, self->context, &error))
    cug_nccl_check (self->nccl,
                    self->nccl->CommInitRank (&handle, self->size, self->id, self->rank),
                    "join the communicator", &error);
  cug_scope_leave (&scope);

  g_mutex_lock (&members_lock);
  self->is_over = TRUE;
  self->handle = error == NULL ? handle : NULL;
  self->error = error;
  g_cond_broadcast (&attempt_ended);
  g_mutex_unlock (&members_lock);

  g_atomic_rc_box_release_full (self, clear_attempt);
  return NULL;
}

static gboolean
await_attempt (Attempt *self, GCancellable *cancellable, GError **error)
{
  for (;;)
    {
      gboolean is_over;

      g_mutex_lock (&members_lock);
      if (!self->is_over)
        g_cond_wait_until (&attempt_ended, &members_lock,
                           g_get_monotonic_time () + CUG_WAIT_CHECK_INTERVAL);
      is_over = self->is_over;
      g_mutex_unlock (&members_lock);

      if (is_over)
        return TRUE;
      if (g_cancellable_set_error_if_cancelled (cancellable, error) ||
          (cug_wait_is_checked () && !cug_wait_check (error)))
        return FALSE;
    }
}

/* Nothing ends NCCL's wait for a peer. So an attempt that is given up goes on, and aborts what it gets. */
CugMembership *
cug_membership_join (CugContext *context,
                     const CugNcclId *id,
                     int rank,
                     int size,
                     GCancellable *cancellable,
                     GError **error)
{
  const CugNccl *nccl = context->backend->load_nccl (error);
  CugMembership *self = NULL;
  Attempt *attempt;

  if (nccl == NULL || g_cancellable_set_error_if_cancelled (cancellable, error))
    return NULL;

  attempt = g_atomic_rc_box_new (Attempt);
  *attempt = (Attempt){
    .context = cug_lifetime_hold (context),
    .nccl = nccl,
    .id = *id,
    .rank = rank,
    .size = size,
  };
  g_thread_unref (g_thread_new ("cug-joining", run_attempt, g_atomic_rc_box_acquire (attempt)));

  if (await_attempt (attempt, cancellable, error))
    {
      if (attempt->error != NULL)
        g_propagate_error (error, g_steal_pointer (&attempt->error));
      else
        self = new_membership (context, nccl, g_steal_pointer (&attempt->handle), TRUE, rank, size);
    }

  g_atomic_rc_box_release_full (attempt, clear_attempt);
  return self;
}

CugMembership *
cug_membership_adopt (CugContext *context, CugNcclComm handle, GError **error)
{
  static const char action[] = "read the communicator";
  const CugNccl *nccl = context->backend->load_nccl (error);
  int rank, size, ordinal;

  if (nccl == NULL || !cug_nccl_check (nccl, nccl->CommUserRank (handle, &rank), action, error) ||
      !cug_nccl_check (nccl, nccl->CommCount (handle, &size), action, error) ||
      !cug_nccl_check (nccl, nccl->CommCuDevice (handle, &ordinal), action, error))
    return NULL;
  if (ordinal != context->device)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The communicator is on device %d, and not on %d: pass that device",
                          ordinal, context->device);

  return new_membership (context, nccl, handle, FALSE, rank, size);
}

static void
uncount_capture (gpointer data)
{
  CugMembership *self = data;

  g_atomic_int_add (&self->n_captures, -1);
  cug_lifetime_unref (self);
}

CugLifetime *
cug_membership_count_capture (CugMembership *self)
{
  g_atomic_int_inc (&self->n_captures);
  return cug_keepsake_new (cug_lifetime_ref (self), uncount_capture);
}

void
cug_membership_abort (CugMembership *self)
{
  if (!g_atomic_int_compare_and_exchange (&self->is_aborted, FALSE, TRUE))
    return;

  cug_lifetime_spoil_uses (&self->lifetime);
  start_farewell (&(CugFarewell){
      .context = self->lifetime.context,
      .end = self->nccl->CommAbort,
      .handle = self->handle,
      .membership = &self->lifetime,
      .call_lock = &self->lock,
      .n_awaited_captures = &self->n_captures,
  });
}

gboolean
cug_membership_check_unaborted (const CugMembership *self, GError **error)
{
  if (G_UNLIKELY (g_atomic_int_get (&self->is_aborted)))
    return cug_fail (error, CLOSED,
                     "The communicator was aborted: make a new one, and capture its graphs again");

  return TRUE;
}
