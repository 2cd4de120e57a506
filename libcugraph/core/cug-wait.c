/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Waits that the waiting thread can end early. */

#include "core/cug-wait-private.h"

static void free_checks (gpointer data);

CUG_THREAD_LOCAL GHookList *cug_wait_checks;
static GPrivate own_checks = G_PRIVATE_INIT (free_checks);

static void
free_checks (gpointer data)
{
  cug_wait_checks = NULL;
  g_hook_list_clear (data);
  g_free (data);
}

/**
 * cug_add_wait_check:
 * @func: (scope notified) (closure user_data) (destroy destroy): the function to ask
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, when the check is removed or the thread ends
 *
 * Calls @func about every 20 ms while the calling thread waits for a device, in any call.
 *
 * When @func returns %FALSE, the call fails with %G_IO_ERROR_CANCELLED. That ends the wait, though
 * not the work, and every object stays usable. A call may wait more than once, so @func should give
 * the same answer until the call has returned.
 *
 * Waits inside the driver, as when it loads code or its queue of launches is full, are not checked.
 *
 * Returns: an id for [func@remove_wait_check], which is never 0
 *
 * Since: 1.1
 */
guint
cug_add_wait_check (CugWaitFunc func, gpointer user_data, GDestroyNotify destroy)
{
  GHookList *checks = g_private_get (&own_checks);
  GHook *hook;

  g_return_val_if_fail (func != NULL, 0);

  if (checks == NULL)
    {
      checks = g_new (GHookList, 1);
      g_hook_list_init (checks, sizeof (GHook));
      g_private_set (&own_checks, checks);
    }

  hook = g_hook_alloc (checks);
  hook->func = func;
  hook->data = user_data;
  hook->destroy = destroy;
  g_hook_append (checks, hook);
  cug_wait_checks = checks;
  return hook->hook_id;
}

/**
 * cug_remove_wait_check:
 * @id: what [func@add_wait_check] returned on this thread
 *
 * Stops calling a function while this thread waits.
 *
 * Returns: whether the thread had such a check
 *
 * Since: 1.1
 */
gboolean
cug_remove_wait_check (guint id)
{
  GHookList *checks = cug_wait_checks;

  if (checks == NULL || id == 0 || !g_hook_destroy (checks, id))
    return FALSE;

  if (checks->hooks == NULL)
    cug_wait_checks = NULL;
  return TRUE;
}

static void
ask_check (GHook *hook, gpointer data)
{
  gboolean *goes_on = data;

  if (*goes_on)
    *goes_on = ((CugWaitFunc) hook->func) (hook->data);
}

gboolean
cug_wait_check (GError **error)
{
  gboolean goes_on = TRUE;

  if (cug_wait_is_checked ())
    g_hook_list_marshal (cug_wait_checks, FALSE, ask_check, &goes_on);

  if (!goes_on)
    g_set_error_literal (error, G_IO_ERROR, G_IO_ERROR_CANCELLED,
                         "The wait was interrupted, and the device is still working: wait again "
                         "before using its results");
  return goes_on;
}

gboolean
cug_wait_for_event (
    CugContext *context, CUevent event, gboolean may_sleep, CUresult *result, GError **error)
{
  while (cug_wait_is_checked ())
    {
      gint64 deadline = g_get_monotonic_time () + CUG_WAIT_CHECK_INTERVAL;

      *result = context->backend->timed_waits.event (context->driver, event, may_sleep, deadline);
      if (*result != CUDA_ERROR_NOT_READY)
        return TRUE;
      if (!cug_wait_check (error))
        return FALSE;

      /* Beside the time that has passed, a nap's delay is now small. */
      may_sleep = TRUE;
    }

  *result = context->driver->EventSynchronize (event);
  return TRUE;
}
