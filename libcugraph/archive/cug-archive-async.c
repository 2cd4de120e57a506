/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Saving and loading on another thread. The caller's code runs, and its objects are dropped, only in
 * the caller's main context. */

#include "archive/cug-archive-private.h"
#include "core/cug-async-private.h"
#include "core/cug-stream.h"
#include "core/cug-worker-task-private.h"
#include "graph/cug-graph.h"

typedef struct _Job Job;

/* Runs on the other thread, and returns NULL on failure. */
typedef gpointer (*JobFunc) (Job *self, const CugProgress *progress, GError **error);

struct _Job
{
  JobFunc run;
  GDestroyNotify free_result;
  CugDevice *device;
  GFile *file;
  GBytes *bytes;
  CugSave *save;

  GFileProgressCallback progress;
  gpointer progress_data;
  GDestroyNotify progress_destroy;
  GSource *reporter;
  goffset done;  /* atomic */
  goffset total; /* atomic */

  GTask *task; /* borrowed */
};

static gboolean
dispatch_progress_report (GSource *source, GSourceFunc callback, gpointer data)
{
  Job *self = data;

  g_source_set_ready_time (source, -1);
  self->progress (__atomic_load_n (&self->done, __ATOMIC_RELAXED),
                  __atomic_load_n (&self->total, __ATOMIC_RELAXED), self->progress_data);
  return G_SOURCE_CONTINUE;
}

static void
note_progress (goffset done, goffset total, gpointer data)
{
  Job *self = data;

  __atomic_store_n (&self->total, total, __ATOMIC_RELAXED);
  __atomic_store_n (&self->done, done, __ATOMIC_RELAXED);
  g_source_set_ready_time (self->reporter, 0);
}

static gpointer
run_job (gpointer data, GError **error)
{
  Job *self = data;
  CugProgress progress = {
    .cancellable = g_task_get_cancellable (self->task),
    .func = self->reporter != NULL ? note_progress : NULL,
    .data = self,
  };

  return self->run (self, &progress, error);
}

static void
finish_job (gpointer data)
{
  g_autofree Job *self = data;

  if (self->reporter != NULL)
    {
      if (g_source_get_ready_time (self->reporter) == 0)
        dispatch_progress_report (self->reporter, NULL, self);
      g_source_destroy (self->reporter);
      g_source_unref (self->reporter);
    }

  if (self->progress_destroy != NULL)
    self->progress_destroy (self->progress_data);
  g_clear_object (&self->device);
  g_clear_object (&self->file);
  g_clear_pointer (&self->bytes, g_bytes_unref);
  g_clear_pointer (&self->save, cug_save_free);
}

static Job *
job_new (JobFunc run,
         GDestroyNotify free_result,
         GFileProgressCallback progress,
         gpointer progress_data,
         GDestroyNotify progress_destroy)
{
  Job *self = g_new (Job, 1);

  *self = (Job){
    .run = run,
    .free_result = free_result,
    .progress = progress,
    .progress_data = progress_data,
    .progress_destroy = progress_destroy,
  };
  return self;
}

static void
attach_reporter (Job *self)
{
  static GSourceFuncs reporter_funcs = { .dispatch = dispatch_progress_report };

  self->reporter = g_source_new (&reporter_funcs, sizeof (GSource));
  g_source_set_callback (self->reporter, NULL, self, NULL);
  g_source_attach (self->reporter, g_task_get_context (self->task));
}

/* Takes over @self, @task and @refusal. If @refusal is not NULL, @task only fails with that error. */
static void
start_job (Job *self, GTask *task, GError *refusal)
{
  const CugWorkerTask worker = {
    .run = run_job,
    .free_result = self->free_result,
    .data = self,
    .free_data = finish_job,
  };

  /* Once a file has been replaced, a late cancellation must not make the saving seem to have failed. */
  g_task_set_check_cancellable (task, FALSE);
  self->task = task;

  if (refusal == NULL)
    cug_thread_check (&refusal);
  if (refusal == NULL && self->progress != NULL)
    attach_reporter (self);

  cug_worker_task_start (&worker, task, refusal);
}

static gpointer
run_archive_load (Job *self, const CugProgress *progress, GError **error)
{
  return cug_archive_load (self->device, self->file, self->bytes, progress, error);
}

static gpointer
run_graph_load (Job *self, const CugProgress *progress, GError **error)
{
  return cug_graph_load (self->device, self->file, progress, error);
}

static gpointer
run_save_to_file (Job *self, const CugProgress *progress, GError **error)
{
  return GINT_TO_POINTER (cug_save_to_file (self->save, self->file, progress, error));
}

static gpointer
run_save_to_bytes (Job *self, const CugProgress *progress, GError **error)
{
  return cug_save_to_bytes (self->save, progress, error);
}

/**
 * cug_archive_new_from_file_async:
 * @device: the device to load it on
 * @file: a `.cug` file
 * @cancellable: (nullable): a cancellable
 * @progress: (nullable) (scope notified) (closure progress_data) (destroy progress_destroy): is told
 *   how many bytes are done, in the caller's main context
 * @progress_data: data for @progress
 * @progress_destroy: frees that
 * @callback: (scope async) (nullable) (closure user_data): called on completion
 * @user_data: data for @callback
 *
 * Is [ctor@Archive.new_from_file] on another thread.
 *
 * Since: 1.1
 */
void
cug_archive_new_from_file_async (CugDevice *device,
                                 GFile *file,
                                 GCancellable *cancellable,
                                 GFileProgressCallback progress,
                                 gpointer progress_data,
                                 GDestroyNotify progress_destroy,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data)
{
  GTask *task;
  Job *job;

  g_return_if_fail (CUG_IS_DEVICE (device));
  g_return_if_fail (G_IS_FILE (file));

  job = job_new (run_archive_load, g_object_unref, progress, progress_data, progress_destroy);
  job->device = g_object_ref (device);
  job->file = g_object_ref (file);

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_archive_new_from_file_async);
  start_job (job, task, NULL);
}

/**
 * cug_archive_new_from_file_finish:
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Finishes [func@Archive.new_from_file_async].
 *
 * Returns: (transfer full): the archive
 *
 * Since: 1.1
 */
CugArchive *
cug_archive_new_from_file_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_archive_new_from_file_async, error);
}

/**
 * cug_archive_new_from_bytes_async:
 * @device: the device to load it on
 * @bytes: the contents of a `.cug` file
 * @cancellable: (nullable): a cancellable
 * @progress: (nullable) (scope notified) (closure progress_data) (destroy progress_destroy): is told
 *   how many bytes are done, in the caller's main context
 * @progress_data: data for @progress
 * @progress_destroy: frees that
 * @callback: (scope async) (nullable) (closure user_data): called on completion
 * @user_data: data for @callback
 *
 * Is [ctor@Archive.new_from_bytes] on another thread.
 *
 * Since: 1.1
 */
void
cug_archive_new_from_bytes_async (CugDevice *device,
                                  GBytes *bytes,
                                  GCancellable *cancellable,
                                  GFileProgressCallback progress,
                                  gpointer progress_data,
                                  GDestroyNotify progress_destroy,
                                  GAsyncReadyCallback callback,
                                  gpointer user_data)
{
  GTask *task;
  Job *job;

  g_return_if_fail (CUG_IS_DEVICE (device));
  g_return_if_fail (bytes != NULL);

  job = job_new (run_archive_load, g_object_unref, progress, progress_data, progress_destroy);
  job->device = g_object_ref (device);
  job->bytes = g_bytes_ref (bytes);

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_archive_new_from_bytes_async);
  start_job (job, task, NULL);
}

/**
 * cug_archive_new_from_bytes_finish:
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Finishes [func@Archive.new_from_bytes_async].
 *
 * Returns: (transfer full): the archive
 *
 * Since: 1.1
 */
CugArchive *
cug_archive_new_from_bytes_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_archive_new_from_bytes_async, error);
}

/**
 * cug_graph_new_from_file_async:
 * @device: the device to load it on
 * @file: a `.cug` file
 * @cancellable: (nullable): a cancellable
 * @progress: (nullable) (scope notified) (closure progress_data) (destroy progress_destroy): is told
 *   how many bytes are done, in the caller's main context
 * @progress_data: data for @progress
 * @progress_destroy: frees that
 * @callback: (scope async) (nullable) (closure user_data): called on completion
 * @user_data: data for @callback
 *
 * Is [ctor@Graph.new_from_file] on another thread.
 *
 * Since: 1.1
 */
void
cug_graph_new_from_file_async (CugDevice *device,
                               GFile *file,
                               GCancellable *cancellable,
                               GFileProgressCallback progress,
                               gpointer progress_data,
                               GDestroyNotify progress_destroy,
                               GAsyncReadyCallback callback,
                               gpointer user_data)
{
  GTask *task;
  Job *job;

  g_return_if_fail (CUG_IS_DEVICE (device));
  g_return_if_fail (G_IS_FILE (file));

  job = job_new (run_graph_load, g_object_unref, progress, progress_data, progress_destroy);
  job->device = g_object_ref (device);
  job->file = g_object_ref (file);

  task = cug_task_new (NULL, cancellable, callback, user_data, cug_graph_new_from_file_async);
  start_job (job, task, NULL);
}

/**
 * cug_graph_new_from_file_finish:
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Finishes [func@Graph.new_from_file_async].
 *
 * Returns: (transfer full): the graph
 *
 * Since: 1.1
 */
CugGraph *
cug_graph_new_from_file_finish (GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (NULL, result, cug_graph_new_from_file_async, error);
}

/**
 * cug_archive_save_async:
 * @self: an archive
 * @file: where it goes
 * @stream: a stream that is not capturing
 * @cancellable: (nullable): a cancellable
 * @progress: (nullable) (scope notified) (closure progress_data) (destroy progress_destroy): is told
 *   how many bytes are done, in the caller's main context
 * @progress_data: data for @progress
 * @progress_destroy: frees that
 * @callback: (scope async) (nullable) (closure user_data): called on completion
 * @user_data: data for @callback
 *
 * Is [method@Archive.save] on another thread.
 *
 * The graphs are taken as they are now, and the memory as @stream's work so far leaves it. Enqueue
 * nothing that writes that memory until it has finished.
 *
 * Since: 1.1
 */
void
cug_archive_save_async (CugArchive *self,
                        GFile *file,
                        CugStream *stream,
                        GCancellable *cancellable,
                        GFileProgressCallback progress,
                        gpointer progress_data,
                        GDestroyNotify progress_destroy,
                        GAsyncReadyCallback callback,
                        gpointer user_data)
{
  GError *refusal = NULL;
  GTask *task;
  Job *job;

  g_return_if_fail (CUG_IS_ARCHIVE (self));
  g_return_if_fail (G_IS_FILE (file));
  g_return_if_fail (CUG_IS_STREAM (stream));

  job = job_new (run_save_to_file, NULL, progress, progress_data, progress_destroy);
  job->save = cug_archive_begin_save (self, stream, &refusal);
  job->file = g_object_ref (file);

  task = cug_task_new (self, cancellable, callback, user_data, cug_archive_save_async);
  start_job (job, task, refusal);
}

/**
 * cug_archive_save_finish:
 * @self: an archive
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Finishes [method@Archive.save_async].
 *
 * Returns: whether it did
 *
 * Since: 1.1
 */
gboolean
cug_archive_save_finish (CugArchive *self, GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (self, result, cug_archive_save_async, error) != NULL;
}

/**
 * cug_archive_to_bytes_async:
 * @self: an archive
 * @stream: a stream that is not capturing
 * @cancellable: (nullable): a cancellable
 * @progress: (nullable) (scope notified) (closure progress_data) (destroy progress_destroy): is told
 *   how many bytes are done, in the caller's main context
 * @progress_data: data for @progress
 * @progress_destroy: frees that
 * @callback: (scope async) (nullable) (closure user_data): called on completion
 * @user_data: data for @callback
 *
 * Is [method@Archive.to_bytes] on another thread.
 *
 * The graphs are taken as they are now, and the memory as @stream's work so far leaves it. Enqueue
 * nothing that writes that memory until it has finished.
 *
 * Since: 1.1
 */
void
cug_archive_to_bytes_async (CugArchive *self,
                            CugStream *stream,
                            GCancellable *cancellable,
                            GFileProgressCallback progress,
                            gpointer progress_data,
                            GDestroyNotify progress_destroy,
                            GAsyncReadyCallback callback,
                            gpointer user_data)
{
  GError *refusal = NULL;
  GTask *task;
  Job *job;

  g_return_if_fail (CUG_IS_ARCHIVE (self));
  g_return_if_fail (CUG_IS_STREAM (stream));

  job = job_new (run_save_to_bytes, (GDestroyNotify) g_bytes_unref, progress, progress_data,
                 progress_destroy);
  job->save = cug_archive_begin_save (self, stream, &refusal);

  task = cug_task_new (self, cancellable, callback, user_data, cug_archive_to_bytes_async);
  start_job (job, task, refusal);
}

/**
 * cug_archive_to_bytes_finish:
 * @self: an archive
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Finishes [method@Archive.to_bytes_async].
 *
 * Returns: (transfer full): what the file would hold
 *
 * Since: 1.1
 */
GBytes *
cug_archive_to_bytes_finish (CugArchive *self, GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (self, result, cug_archive_to_bytes_async, error);
}

/**
 * cug_graph_save_async:
 * @self: a graph
 * @file: where it goes
 * @stream: a stream that is not capturing
 * @cancellable: (nullable): a cancellable
 * @progress: (nullable) (scope notified) (closure progress_data) (destroy progress_destroy): is told
 *   how many bytes are done, in the caller's main context
 * @progress_data: data for @progress
 * @progress_destroy: frees that
 * @callback: (scope async) (nullable) (closure user_data): called on completion
 * @user_data: data for @callback
 *
 * Is [method@Graph.save] on another thread.
 *
 * The graph is taken as it is now, and the memory as @stream's work so far leaves it. Enqueue
 * nothing that writes that memory until it has finished.
 *
 * Since: 1.1
 */
void
cug_graph_save_async (CugGraph *self,
                      GFile *file,
                      CugStream *stream,
                      GCancellable *cancellable,
                      GFileProgressCallback progress,
                      gpointer progress_data,
                      GDestroyNotify progress_destroy,
                      GAsyncReadyCallback callback,
                      gpointer user_data)
{
  GError *refusal = NULL;
  GTask *task;
  Job *job;

  g_return_if_fail (CUG_IS_GRAPH (self));
  g_return_if_fail (G_IS_FILE (file));
  g_return_if_fail (CUG_IS_STREAM (stream));

  job = job_new (run_save_to_file, NULL, progress, progress_data, progress_destroy);
  job->save = cug_graph_begin_save (self, stream, &refusal);
  job->file = g_object_ref (file);

  task = cug_task_new (self, cancellable, callback, user_data, cug_graph_save_async);
  start_job (job, task, refusal);
}

/**
 * cug_graph_save_finish:
 * @self: a graph
 * @result: what the callback was given
 * @error: return location for an error
 *
 * Finishes [method@Graph.save_async].
 *
 * Returns: whether it did
 *
 * Since: 1.1
 */
gboolean
cug_graph_save_finish (CugGraph *self, GAsyncResult *result, GError **error)
{
  return cug_worker_task_finish (self, result, cug_graph_save_async, error) != NULL;
}
