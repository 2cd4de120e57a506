/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"
#include "core/cug-wait.h"

/* How long a thread with wait checks waits before it asks them again. */
#define CUG_WAIT_CHECK_INTERVAL (20 * G_TIME_SPAN_MILLISECOND)

/* The calling thread's checks, or NULL if it has none. */
extern CUG_THREAD_LOCAL GHookList *cug_wait_checks;

/* Whether this thread must wait in steps, and not in the driver's own waits, which nothing ends. */
static inline gboolean
cug_wait_is_checked (void)
{
  return cug_wait_checks != NULL;
}

/* Asks the checks, which are users' code. Fails with G_IO_ERROR_CANCELLED if one ends the wait. */
gboolean cug_wait_check (GError **error);

/* Waits for @event, with the context current, and stores the driver's answer in @result. Fails only
 * as cug_wait_check() does. */
gboolean cug_wait_for_event (
    CugContext *context, CUevent event, gboolean may_sleep, CUresult *result, GError **error);
