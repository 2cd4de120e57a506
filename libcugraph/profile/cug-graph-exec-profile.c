/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-async-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "core/cug-worker-task-private.h"
#include "graph/cug-graph-exec-private.h"
#include "graph/cug-port-private.h"
#include "graph/update/cug-replay-private.h"
#include "profile/cug-profile-private.h"
#include "profile/cug-timing-private.h"

#define MOST_LAUNCHES 1000000

/* The arguments of a call. In an asynchronous one, the task keeps @exec and @cancellable alive. */
typedef struct
{
  CugGraphExec *exec;
  CugStream *stream;
  guint launches;
  GCancellable *cancellable;
} Request;

static gboolean
check_request (const Request *self, GError **error)
{
  g_autoptr (GError) refusal = NULL;

  if (self->launches == 0 || self->launches > MOST_LAUNCHES)
    return cug_fail (error, INVALID_ARGUMENT,
                     "A profile cannot have %u launches: ask for 1 to %u, such as 100",
                     self->launches, MOST_LAUNCHES);
  if (cug_stream_get_running_timeline (self->stream, &refusal) != NULL)
    return TRUE;

  g_propagate_prefixed_error (error, g_steal_pointer (&refusal), "Cannot profile on this stream: ");
  return FALSE;
}

/* Pending ports and a workspace that has moved may change the plan, so they come first. */
static CugExecutableLock *
lock_for_launches (const Request *self, CugPortWatch *watch, GError **error)
{
  g_autoptr (CugExecutableLock) executable = cug_graph_exec_lock (self->exec, error);
  gboolean is_ready;

  if (executable == NULL)
    return NULL;

  cug_port_watch_add_pending (watch, executable);
  is_ready = cug_executable_upload (executable, self->stream, error);
  cug_port_watch_finish (watch);
  return is_ready ? g_steal_pointer (&executable) : NULL;
}

static CugProfile *
make_profile (const Request *self, GError **error)
{
  g_auto (CugPortWatch) watch = { 0 };
  g_autoptr (CugExecutableLock) executable = NULL;
  CugOutline *outline;

  if (!check_request (self, error))
    return NULL;

  cug_releases_run ();
  executable = lock_for_launches (self, &watch, error);
  if (executable == NULL)
    return NULL;

  outline =
      cug_executable_time (executable, self->stream, self->launches, self->cancellable, error);
  return outline != NULL ? cug_profile_new (outline, self->exec) : NULL;
}

/**
 * cug_graph_exec_profile:
 * @self: an executable
 * @stream: the stream to launch it on, which must not be capturing
 * @launches: how often, from 1 to 1,000,000
 * @error: return location for an error
 *
 * Launches the graph, waits for it, and times each node as it really runs. The launches change memory as
 * any others do. Other threads' calls on the executable wait until they are over.
 *
 * On a GPU this takes CUPTI, and fails with %CUG_CUDA_ERROR_NOT_SUPPORTED if that is missing, if another
 * profiler is using it, or if it cannot time the nodes within conditionals.
 *
 * Returns: (transfer full): the profile
 *
 * Since: 1.1
 */
CugProfile *
cug_graph_exec_profile (CugGraphExec *self, CugStream *stream, guint launches, GError **error)
{
  g_return_val_if_fail (CUG_IS_GRAPH_EXEC (self), NULL);
  g_return_val_if_fail (CUG_IS_STREAM (stream), NULL);

  return make_profile (&(Request){ .exec = self, .stream = stream, .launches = launches }, error);
}

static void
free_request (gpointer data)
{
  Request *self = data;

  g_object_unref (self->stream);
  g_free (self);
}

static gpointer
profile_in_thread (gpointer request, GError **error)
{
  return make_profile (request, error);
}

/**
 * cug_graph_exec_profile_async:
 * @self: an executable
 * @stream: the stream to launch it on, which must not be capturing
 * @launches: how often, from 1 to 1,000,000
 * @cancellable: (nullable): ends it after the launch that is running
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Is [method@GraphExec.profile] on another thread. Work that is put on @stream meanwhile runs between the
 * launches.
 *
 * Since: 1.1
 */
void
cug_graph_exec_profile_async (CugGraphExec *self,
                              CugStream *stream,
                              guint launches,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  CugWorkerTask worker = {
    .run = profile_in_thread,
    .free_result = g_object_unref,
    .free_data = free_request,
  };
  GError *refusal = NULL;
  Request *request;
  GTask *task;

  g_return_if_fail (CUG_IS_GRAPH_EXEC (self));
  g_return_if_fail (CUG_IS_STREAM (stream));

  request = g_new (Request, 1);
  *request = (Request){
    .exec = self,
    .stream = g_object_ref (stream),
    .launches = launches,
    .cancellable = cancellable,
  };
  worker.data = request;
  check_request (request, &refusal);

  task = cug_task_new (self, cancellable, callback, user_data, cug_graph_exec_profile_async);
  cug_worker_task_start (&worker, task, refusal);
}

/**
 * cug_graph_exec_profile_finish:
 * @self: an executable
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@GraphExec.profile_async].
 *
 * Returns: (transfer full): the profile
 *
 * Since: 1.1
 */
CugProfile *
cug_graph_exec_profile_finish (CugGraphExec *self, GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (self, result, cug_graph_exec_profile_async, error);
}
