/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gio/gio.h>

/* An _async call whose work takes a thread. g_task_run_in_thread() alone may drop the task's last
 * reference on that thread, and with it a binding's objects and callbacks. Here the thread has a task of
 * its own, so all that is the caller's is dropped in the caller's main context. */

typedef struct
{
  gpointer (*run) (gpointer data,
                   GError **error); /* on the other thread; returns NULL on failure */
  GDestroyNotify free_result;

  gpointer data;
  GDestroyNotify free_data; /* in the caller's main context, just before the task returns */
} CugWorkerTask;

/* Makes @task return what the worker does. If @refusal is not NULL, no thread starts, and @task fails
 * with that error instead. Takes over @task, @refusal and the worker's data. */
void cug_worker_task_start (const CugWorkerTask *worker, GTask *task, GError *refusal);

gpointer
cug_worker_task_finish (gpointer source, GAsyncResult *result, gpointer tag, GError **error);
