/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-worker-task-private.h"

static void
return_result_or_error (GTask *task, const CugWorkerTask *worker, gpointer result, GError *error)
{
  if (result != NULL)
    g_task_return_pointer (task, result, worker->free_result);
  else
    g_task_return_error (task, error);
}

static void
run_worker_task (GTask *inner, gpointer source, gpointer data, GCancellable *cancellable)
{
  const CugWorkerTask *worker = data;
  GError *error = NULL;
  gpointer result = worker->run (worker->data, &error);

  return_result_or_error (inner, worker, result, error);
}

static void
complete_worker_task (GObject *source, GAsyncResult *inner, gpointer data)
{
  g_autoptr (GTask) task = data;
  const CugWorkerTask *worker = g_task_get_task_data (G_TASK (inner));
  GError *error = NULL;
  gpointer result = g_task_propagate_pointer (G_TASK (inner), &error);

  worker->free_data (worker->data);
  return_result_or_error (task, worker, result, error);
}

void
cug_worker_task_start (const CugWorkerTask *worker, GTask *task, GError *refusal)
{
  g_autoptr (GTask) inner = g_task_new (NULL, NULL, complete_worker_task, task);

  g_task_set_task_data (inner, g_memdup2 (worker, sizeof *worker), g_free);
  if (refusal != NULL)
    g_task_return_error (inner, refusal);
  else
    g_task_run_in_thread (inner, run_worker_task);
}

gpointer
cug_worker_task_finish (gpointer source, GAsyncResult *result, gpointer tag, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, source), NULL);
  g_return_val_if_fail (g_async_result_is_tagged (result, tag), NULL);

  return g_task_propagate_pointer (G_TASK (result), error);
}
