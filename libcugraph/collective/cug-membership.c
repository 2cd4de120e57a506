/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/cug-membership-private.h"

#include "core/cug-timeline-private.h"
#include "core/cug-wait-private.h"

#include <stdlib.h>
#include <unistd.h>

/* How long an abort lets another thread's call go on, and an exit lets NCCL finish its work. */
#define CALL_PATIENCE (200 * G_TIME_SPAN_MILLISECOND)
#define EXIT_PATIENCE (2 * G_TIME_SPAN_SECOND)

/* Destroying ends by itself unless a peer is stuck, and may crash if the exit goes on around it. */
#define DESTROY_PATIENCE (15 * G_TIME_SPAN_SECOND)

static GMutex errands_lock;
static GCond errand_done;
static guint n_farewells;
static guint n_destroying; /* of those */
static GSList *joined;     /* the memberships that own their handles, until they are released */
static pid_t joining_process;

/* NCCL's end of a handle. */
typedef struct
{
  CugContext *context;
  CugNcclResult (*end) (CugNcclComm handle);
  CugNcclComm handle;
  gboolean destroys;
  CugMembership *busy; /* referenced, if a call may be running; or NULL */
} Farewell;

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

static void
await_farewells (void)
{
  gint64 start = g_get_monotonic_time ();

  g_mutex_lock (&errands_lock);
  while (n_farewells > 0 &&
         g_cond_wait_until (&errand_done, &errands_lock,
                            start + (n_destroying > 0 ? DESTROY_PATIENCE : EXIT_PATIENCE)))
    continue;
  g_mutex_unlock (&errands_lock);
}

/* Each is referenced. */
static GPtrArray *
list_busy_memberships (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&errands_lock);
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
  static gboolean has_left;
  g_autoptr (GPtrArray) busy = NULL;

  /* A forked child has none of the threads. */
  if (has_left || getpid () != joining_process)
    return;

  has_left = TRUE;
  busy = list_busy_memberships ();
  if (busy->len > 0)
    g_usleep (EXIT_PATIENCE);
  for (guint i = 0; i < busy->len; i++)
    cug_membership_abort (busy->pdata[i]);

  await_farewells ();
}

static void
enrol (CugMembership *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&errands_lock);

  if (joining_process == 0)
    (void) atexit (leave_at_exit);
  joining_process = getpid ();
  if (self->owns_handle)
    joined = g_slist_prepend (joined, self);
}

/* A call that waits for a dead peer ends only by the abort, so this does not wait for ever. */
static void
await_running_call (CugMembership *self)
{
  gint64 deadline = g_get_monotonic_time () + CALL_PATIENCE;

  while (!g_mutex_trylock (&self->lock))
    {
      if (g_get_monotonic_time () > deadline)
        return;
      g_usleep (G_TIME_SPAN_MILLISECOND);
    }

  g_mutex_unlock (&self->lock);
}

static gpointer
run_farewell (gpointer data)
{
  g_autofree Farewell *self = data;
  CugScope scope = { 0 };

  if (self->busy != NULL)
    await_running_call (self->busy);
  g_clear_pointer (&self->busy, cug_lifetime_unref);

  cug_scope_enter_anyway (&scope, self->context);
  self->end (self->handle);
  cug_scope_leave (&scope);
  cug_lifetime_unhold (self->context);

  g_mutex_lock (&errands_lock);
  n_farewells--;
  n_destroying -= self->destroys;
  g_cond_broadcast (&errand_done);
  g_mutex_unlock (&errands_lock);
  return NULL;
}

static void
start_farewell (const Farewell *farewell)
{
  g_mutex_lock (&errands_lock);
  n_farewells++;
  n_destroying += farewell->destroys;
  g_mutex_unlock (&errands_lock);

  /* So that it runs before the clean-up of any library that was loaded since the joining. */
  if (farewell->destroys)
    (void) atexit (leave_at_exit);

  cug_lifetime_hold (farewell->context);
  g_thread_unref (
      g_thread_new ("cug-farewell", run_farewell, g_memdup2 (farewell, sizeof *farewell)));
}

/* An abort could lose what the peers have not received yet. */
static void
release_membership (CugLifetime *lifetime)
{
  CugMembership *self = (CugMembership *) lifetime;

  g_mutex_lock (&errands_lock);
  joined = g_slist_remove (joined, self);
  g_mutex_unlock (&errands_lock);

  /* From here on there is nothing left to abort. */
  if (g_atomic_int_compare_and_exchange (&self->is_aborted, FALSE, TRUE) && self->owns_handle)
    start_farewell (&(Farewell){ .context = lifetime->context,
                                 .end = self->nccl->CommDestroy,
                                 .destroys = TRUE,
                                 .handle = self->handle });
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
  enrol (self);
  return self;
}

static void
clear_attempt (gpointer data)
{
  Attempt *self = data;

  if (self->handle != NULL)
    start_farewell (&(Farewell){
        .context = self->context, .end = self->nccl->CommAbort, .handle = self->handle });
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

  g_mutex_lock (&errands_lock);
  self->is_over = TRUE;
  self->handle = error == NULL ? handle : NULL;
  self->error = error;
  g_cond_broadcast (&errand_done);
  g_mutex_unlock (&errands_lock);

  g_atomic_rc_box_release_full (self, clear_attempt);
  return NULL;
}

static gboolean
await_attempt (Attempt *self, GCancellable *cancellable, GError **error)
{
  for (;;)
    {
      gboolean is_over;

      g_mutex_lock (&errands_lock);
      if (!self->is_over)
        g_cond_wait_until (&errand_done, &errands_lock,
                           g_get_monotonic_time () + CUG_WAIT_CHECK_INTERVAL);
      is_over = self->is_over;
      g_mutex_unlock (&errands_lock);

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

void
cug_membership_abort (CugMembership *self)
{
  if (!g_atomic_int_compare_and_exchange (&self->is_aborted, FALSE, TRUE))
    return;

  cug_lifetime_spoil_uses (&self->lifetime);
  start_farewell (&(Farewell){
      .context = self->lifetime.context,
      .end = self->nccl->CommAbort,
      .handle = self->handle,
      .busy = cug_lifetime_ref (self),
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
