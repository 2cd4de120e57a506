/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Beginning and ending a capture. */

#include "graph/capture/cug-capture-private.h"

#include "core/cug-releases-private.h"
#include "graph/model/cug-driver-graph-private.h"

static void
release_capture (CugLifetime *lifetime)
{
  CugCapture *self = (CugCapture *) lifetime;

  g_hash_table_unref (self->branches);
  g_clear_pointer (&self->home, cug_home_unref);
  g_clear_error (&self->failure);
  g_object_unref (self->graph);
  cug_lifetime_unhold (self->topology);
  g_mutex_clear (&self->lock);
}

static void
abort_capture (CugRecorder *recorder)
{
  cug_capture_abort ((CugCapture *) recorder);
}

static const CugRecorderClass recorder_class = {
  .record = cug_capture_record,
  .follow = cug_capture_follow,
  .expose = cug_capture_expose,
  .abort = abort_capture,
};

static CugCapture *
new_capture (CugTopology *topology,
             CugGraph *graph,
             CugTimeline *timeline,
             const CugDriverCapture *begun)
{
  static const CugLifetimeClass capture_class = { .release = release_capture };
  CugContext *context = topology->lifetime.context;
  CugCapture *self = cug_lifetime_new (&capture_class, sizeof *self, context);

  topology->capturing = TRUE;
  topology->driver_graph = cug_driver_graph_new (context, begun->graph, FALSE);

  g_mutex_init (&self->lock);
  self->recorder.klass = &recorder_class;
  self->recorder.id = begun->id;
  self->open = TRUE;
  self->topology = cug_lifetime_hold (topology);
  self->graph = g_object_ref (graph);
  self->branches = g_hash_table_new_full (NULL, NULL, NULL, cug_branch_free);
  self->events = g_hash_table_new (NULL, NULL);
  self->allocators = g_hash_table_new (NULL, NULL);
  self->watch = cug_address_watch_begin ();
  self->origin = cug_branch_new (self, timeline, TRUE);
  self->origin->in_driver = TRUE;
  cug_importer_init (&self->importer, topology, topology->driver_graph);

  return self;
}

CugCapture *
cug_capture_begin (CugTopology *topology,
                   CugGraph *graph,
                   CugTimeline *timeline,
                   CugCaptureMode mode,
                   GError **error)
{
  static const CUstreamCaptureMode modes[] = {
    [CUG_CAPTURE_MODE_RELAXED] = CU_STREAM_CAPTURE_MODE_RELAXED,
    [CUG_CAPTURE_MODE_THREAD_LOCAL] = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
    [CUG_CAPTURE_MODE_GLOBAL] = CU_STREAM_CAPTURE_MODE_GLOBAL,
  };
  CugContext *context = topology->lifetime.context;
  g_auto (CugScope) scope = { 0 };
  g_autoptr (CugRecorder) other = NULL;
  g_autoptr (GRWLockWriterLocker) gate = NULL;
  g_autoptr (GMutexLocker) locker = NULL;
  CugDriverCapture begun;
  guint64 running;
  CugCapture *self;
  CUgraph abandoned;

  if (!cug_scope_enter_quickly (&scope, context, error))
    return NULL;

  gate = g_rw_lock_writer_locker_new (&timeline->gate);
  locker = g_mutex_locker_new (&timeline->lock);
  if (!cug_timeline_find_capture (timeline, &running, &other, error))
    return NULL;
  if (running != 0)
    return cug_fail_null (error, CAPTURE,
                          "The stream is already capturing: end that capture first");

  /* No fence can be recorded until the capture ends, so earlier work gets one now. */
  cug_timeline_seal (timeline);
  if (!cug_context_check (context, scope.driver->StreamBeginCapture (timeline->handle, modes[mode]),
                          "begin the capture", error))
    return NULL;

  if (!cug_context_check (context, cug_driver_read_capture (scope.driver, timeline->handle, &begun),
                          "begin the capture", error))
    {
      if (scope.driver->StreamEndCapture (timeline->handle, &abandoned) == CUDA_SUCCESS)
        scope.driver->GraphDestroy (abandoned);
      return NULL;
    }

  self = new_capture (topology, graph, timeline, &begun);
  if (mode != CUG_CAPTURE_MODE_RELAXED)
    self->home = cug_home_ref (cug_home_get ());
  g_atomic_pointer_set (&timeline->recorder, cug_lifetime_hold (self));
  cug_recorder_register (&self->recorder);

  return self;
}

/* All of a joined branch's work comes before the end of the origin's. */
static gboolean
check_joined (CugCapture *self, GError **error)
{
  guint mark = cug_topology_mark_all (self->topology, self->origin->frontier);
  GHashTableIter iter;
  CugBranch *branch;

  g_hash_table_iter_init (&iter, self->branches);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &branch))
    for (guint i = 0; branch->attached && i < branch->frontier->len; i++)
      {
        const CugVertex *vertex = branch->frontier->pdata[i];

        if (vertex->dependents.length == 0 && vertex->mark != mark)
          {
            g_autofree char *description = cug_vertex_describe (vertex);

            return cug_fail (error, CAPTURE,
                             "The fork that ends in %s was not joined: call join() before end()",
                             description);
          }
      }

  return TRUE;
}

/* Brings each driver stream to the origin, also after a failure, so that all leave the capture. */
static void
gather_branches (CugCapture *self)
{
  CugContext *context = self->recorder.lifetime.context;
  GError *failure = NULL;
  GHashTableIter iter;
  CugBranch *branch;

  g_hash_table_iter_init (&iter, self->branches);
  while (self->failure == NULL && g_hash_table_iter_next (&iter, NULL, (gpointer *) &branch))
    if (branch->attached)
      cug_branch_pull (self, branch, NULL);

  if (self->failure == NULL && !check_joined (self, &failure))
    cug_capture_fail (self, g_steal_pointer (&failure), NULL);

  g_hash_table_iter_init (&iter, self->branches);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &branch))
    if (branch != self->origin && branch->attached && branch->in_driver &&
        !cug_context_check (
            context,
            cug_capture_link (self, self->origin->timeline->handle, branch->timeline->handle),
            "join a fork", &failure))
      cug_capture_fail (self, g_steal_pointer (&failure), NULL);

  if (self->failure == NULL && g_hash_table_size (self->importer.vertices) > 0)
    cug_branch_push (self, self->origin, NULL);
}

static void
end_in_driver (CugCapture *self)
{
  CugContext *context = self->recorder.lifetime.context;
  GError *failure = NULL;
  CUgraph graph = NULL;
  CUresult result = context->driver->StreamEndCapture (self->origin->timeline->handle, &graph);

  self->topology->driver_graph->owned = result == CUDA_SUCCESS;
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
    (void) cug_fail (&failure, CAPTURE,
                     "Other code forked a stream from the capture, and it was not joined");
  else if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED || result == CUDA_ERROR_ILLEGAL_STATE)
    (void) cug_fail (&failure, CAPTURE, CUG_BROKEN_CAPTURE);
  else if (cug_context_check (context, result, "end the capture", &failure) &&
           self->failure == NULL)
    cug_importer_read_all (&self->importer, graph, &failure);

  if (failure != NULL)
    cug_capture_fail (self, failure, NULL);
  g_clear_pointer (&self->link, context->driver->EventDestroy);
}

static void
detach_branch (gpointer key, gpointer value, gpointer capture)
{
  CugTimeline *timeline = key;

  if (((CugBranch *) value)->attached)
    {
      g_mutex_lock (&timeline->lock);
      g_atomic_pointer_set (&timeline->recorder, NULL);
      g_mutex_unlock (&timeline->lock);
      cug_lifetime_unhold (capture);
    }

  cug_lifetime_unhold (timeline);
}

static gboolean
is_home_thread (CugCapture *self)
{
  return self->home == NULL || self->home == cug_home_get ();
}

static void
finish_capture (CugCapture *self)
{
  CugContext *context = self->recorder.lifetime.context;
  g_auto (CugScope) scope = { 0 };

  if (cug_context_is_lost (context))
    cug_capture_fail (self, g_error_copy (context->loss), NULL);

  cug_scope_enter_anyway (&scope, context);
  gather_branches (self);
  end_in_driver (self);

  self->open = self->topology->capturing = FALSE;
  cug_recorder_unregister (&self->recorder);
  g_hash_table_foreach (self->branches, detach_branch, self);
  if (self->failure == NULL)
    cug_importer_finish (&self->importer);
  else
    cug_topology_close (self->topology);

  cug_importer_clear (&self->importer);
  g_clear_pointer (&self->events, g_hash_table_unref);
  g_clear_pointer (&self->allocators, g_hash_table_unref);
  g_clear_pointer (&self->watch, cug_address_watch_end);
}

gboolean
cug_capture_end (CugCapture *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!self->open)
    return cug_fail_not_capturing (error);
  if (!is_home_thread (self))
    return cug_fail (error, CAPTURE,
                     "Only a relaxed capture can end on another thread than the one that began it");

  finish_capture (self);
  return cug_capture_check_failure (self, error);
}

void
cug_capture_abort (CugCapture *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!self->open)
    return;

  cug_capture_fail (
      self, g_error_new_literal (CUG_CUDA_ERROR, CUG_CUDA_ERROR_CAPTURE, "The capture was aborted"),
      NULL);
  if (is_home_thread (self) || cug_home_has_ended (self->home))
    finish_capture (self);
}
