/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/nvrtc/cug-nvrtc-exit-private.h"

#include <dlfcn.h>
#include <unistd.h>

typedef int (*ThreadAtExitFunc) (GDestroyNotify func, gpointer data, gpointer library_address);

static GMutex lock;
static GCond all_left;
static guint n_inside;
static pid_t exiting_thread;
static int process; /* atomic; the one that has entered, if any has */

static void
wait_for_compilations (void)
{
  g_autoptr (GMutexLocker) locker = NULL;
  int entered = g_atomic_int_get (&process);

  /* A child of fork() has none of the threads that were counted. */
  if (entered != 0 && entered != getpid ())
    return;

  locker = g_mutex_locker_new (&lock);
  exiting_thread = gettid ();
  while (n_inside > 0)
    g_cond_wait (&all_left, &lock);
}

static void
end_main_thread (gpointer unused)
{
  wait_for_compilations ();
}

/* NVRTC registers destructors while it compiles, and exit() runs the latest first. Only the
 * destructors of the exiting thread's own variables come before them all. */
__attribute__ ((constructor)) static void
watch_main_thread (void)
{
  ThreadAtExitFunc at_thread_exit =
      (ThreadAtExitFunc) dlsym (RTLD_DEFAULT, "__cxa_thread_atexit_impl");

  if (at_thread_exit != NULL && gettid () == getpid ())
    at_thread_exit (end_main_thread, NULL, &lock);
}

gboolean
cug_nvrtc_enter (GError **error)
{
  g_autoptr (GMutexLocker) locker = NULL;

  g_atomic_int_set (&process, getpid ());
  locker = g_mutex_locker_new (&lock);
  if (exiting_thread != 0 && exiting_thread != gettid ())
    return cug_fail (error, CLOSED, "The process is exiting, so nothing more can be compiled");

  n_inside++;
  return TRUE;
}

void
cug_nvrtc_leave (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (--n_inside == 0)
    g_cond_broadcast (&all_left);
}
