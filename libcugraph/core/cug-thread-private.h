/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"

/* Whether the calling thread may use a device at all. */

/* For the few thread-local bytes that each call reads. This model of storage needs no function call. */
#define CUG_THREAD_LOCAL __attribute__ ((tls_model ("initial-exec"))) _Thread_local

extern gboolean cug_process_is_forked;
extern CUG_THREAD_LOCAL gboolean cug_thread_is_in_callback;

__attribute__ ((cold)) gboolean cug_thread_fail (GError **error);

/* Refuses a forked process, and a thread that runs an inline callback. */
static inline gboolean
cug_thread_check (GError **error)
{
  return G_LIKELY (!cug_process_is_forked && !cug_thread_is_in_callback) || cug_thread_fail (error);
}

/* From here on, a child of fork() is refused. */
void cug_process_watch_forks (void);
