/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-thread-private.h"

#include <pthread.h>

gboolean cug_process_is_forked;
CUG_THREAD_LOCAL gboolean cug_thread_is_in_callback;

static void
note_fork (void)
{
  cug_process_is_forked = TRUE;
}

void
cug_process_watch_forks (void)
{
  static gsize once;

  if (g_once_init_enter (&once))
    {
      pthread_atfork (NULL, NULL, note_fork);
      g_once_init_leave (&once, 1);
    }
}

gboolean
cug_thread_fail (GError **error)
{
  if (cug_process_is_forked)
    return cug_fail (error, FORKED,
                     "A device cannot be used in a child of fork(): fork before opening one, or "
                     "start a new program");

  return cug_fail (
      error, NOT_SUPPORTED,
      "An inline callback cannot call the library: add it with the main-context mode instead");
}
