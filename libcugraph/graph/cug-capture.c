/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-capture-private.h"

#include "core/cug-releases-private.h"
#include "graph/cug-graph-private.h"
#include "graph/cug-source-private.h"

/* Beginning and ending a capture. */

static void
free_branch (gpointer data)
{
  CugBranch *self = data;

  cug_lifetime_unref (self->timeline);
  g_ptr_array_unref (self->frontier);
  g_clear_pointer (&self->last, cug_vertex_unref);
  g_free (self);
}

CugBranch *
cug_capture_add_branch (CugCapture *self, CugTimeline *timeline, gboolean attached)
{
  CugBranch *branch = g_new (CugBranch, 1);

  *branch = (CugBranch){ cug_lifetime_ref (cug_lifetime_hold (timeline)),
                         g_ptr_array_new (),
                         NULL,
                         attached,
                         !attached,
                         g_atomic_int_get (&timeline->exposed) };
  g_hash_table_insert (self->branches, timeline, branch);
  return branch;
}

static void
release_capture (CugLifetime *lifetime)
{
  CugCapture *self = (CugCapture *) lifetime;

  g_hash_table_unref (self->branches);
  g_clear_pointer (&self->home, cug_home_unref);
  g_clear_error (&self->failure);
  g_object_unref (self->graph);
  g_mutex_clear (&self->lock);
}

static CugCapture *
new_capture (CugDevice *device, CugTimeline *timeline, guint64 id, CUgraph graph)
{
  static const CugLifetimeClass capture_class = { .release = release_capture };
  CugCapture *self = cug_lifetime_new (&capture_class, sizeof *self, device->context);
  g_autoptr (CugTopology) topology = cug_topology_new (device);

  topology->capturing = TRUE;
  topology->source = cug_source_new (device->context, graph, FALSE);

  g_mutex_init (&self->lock);
  self->recorder.klass = &cug_capture_recorder_class;
  self->recorder.id = id;
  self->open = TRUE;
  self->topology = topology;
  self->graph = cug_topology_get_graph (topology);
  self->branches = g_hash_table_new_full (NULL, NULL, NULL, free_branch);
  self->events = g_hash_table_new (NULL, NULL);
  self->allocators = g_hash_table_new (NULL, NULL);
  self->watch = cug_address_watch_begin ();
  self->origin = cug_capture_add_branch (self, timeline, TRUE);
  self->origin->in_driver = TRUE;
  cug_importer_init (&self->importer, topology, topology->source);

  return self;
}

CugCapture *
cug_capture_begin (CugDevice *device, CugTimeline *timeline, CugCaptureMode mode, GError **error)
{
  static const CUstreamCaptureMode modes[] = { CU_STREAM_CAPTURE_MODE_RELAXED,
                                               CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                               CU_STREAM_CAPTURE_MODE_GLOBAL };
  CugContext *context = device->context;
  g_auto (CugScope) scope = { 0 };
  g_autoptr (CugRecorder) other = NULL;
  g_autoptr (GRWLockWriterLocker) gate = NULL;
  g_autoptr (GMutexLocker) locker = NULL;
  CugDriverCapture begun;
  guint64 running;
  CugCapture *self;
  CUgraph graph;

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
      if (scope.driver->StreamEndCapture (timeline->handle, &graph) == CUDA_SUCCESS)
        scope.driver->GraphDestroy (graph);
      return NULL;
    }

  self = new_capture (device, timeline, begun.id, begun.graph);
  if (mode != CUG_CAPTURE_MODE_RELAXED)
    self->home = cug_home_ref (cug_home_get ());
  g_atomic_pointer_set (&timeline->recorder, cug_lifetime_hold (self));
  cug_recorder_register (&self->recorder);

  return self;
}

gboolean
cug_capture_fail (CugCapture *self, GError *taken, GError **error)
{
  if (self->failure == NULL)
    self->failure = taken;
  else
    g_clear_error (&taken);

  g_propagate_error (error, g_error_copy (self->failure));
  return FALSE;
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
            g_autofree char *label = cug_vertex_get_label (vertex);

            return cug_fail (error, CAPTURE,
                             "The fork that ends in %s was not joined: call join() before end()",
                             label);
          }
      }

  return TRUE;
}

/* Brings each driver stream to the origin, also after a failure, so that all leave the capture. */
static void
gather (CugCapture *self)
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

  self->topology->source->owned = result == CUDA_SUCCESS;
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

static gboolean
freeze (CugTopology *topology, CugVertex *vertex, gpointer unused)
{
  for (guint i = 0; i < vertex->n_bodies; i++)
    vertex->bodies[i]->frozen = TRUE;

  return TRUE;
}

/* Unless the graph is pinned to it, the source matters only for what foreign code attached to it. */
static void
settle_source (CugCapture *self)
{
  CugTopology *topology = self->topology;

  if (self->importer.n_imported > 0)
    cug_topology_keep (topology, cug_lifetime_hold (topology->source));
  if (!topology->pinned)
    g_clear_pointer (&topology->source, cug_lifetime_unhold);

  for (guint i = 0; i < topology->vertices->len; i++)
    {
      CugVertex *vertex = cug_topology_get (topology, i);

      if (!topology->pinned)
        {
          vertex->anchor = NULL;
          vertex->anchor_is_real = FALSE;
        }
      else if (vertex->anchor_is_real)
        cug_vertex_walk (topology, vertex, freeze, NULL);
    }
}

static void
detach (gpointer key, gpointer value, gpointer capture)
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
is_home (CugCapture *self)
{
  return self->home == NULL || self->home == cug_home_get ();
}

static void
finish (CugCapture *self)
{
  CugContext *context = self->recorder.lifetime.context;
  g_auto (CugScope) scope = { 0 };

  if (cug_context_is_lost (context))
    cug_capture_fail (self, g_error_copy (context->loss), NULL);

  cug_scope_enter_anyway (&scope, context);
  gather (self);
  end_in_driver (self);

  self->open = self->topology->capturing = FALSE;
  cug_recorder_unregister (&self->recorder);
  g_hash_table_foreach (self->branches, detach, self);
  if (self->failure == NULL)
    settle_source (self);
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
  if (!is_home (self))
    return cug_fail (error, CAPTURE,
                     "Only a relaxed capture can end on another thread than the one that began it");

  finish (self);
  return self->failure == NULL || cug_capture_fail (self, NULL, error);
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
  if (is_home (self) || cug_home_has_ended (self->home))
    finish (self);
}
