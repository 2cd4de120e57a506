/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-event-private.h"
#include "graph/cug-capture-private.h"
#include "graph/cug-edit-private.h"
#include "graph/cug-graph-private.h"
#include "graph/cug-source-private.h"
#include "memory/cug-allocation-private.h"

/* Recording into the branches of an open capture. */

static gboolean
check (CugCapture *capture, CUresult result, const char *action, GError **error)
{
  GError *failure = NULL;

  return cug_context_check (capture->recorder.lifetime.context, result, action, &failure) ||
         cug_capture_fail (capture, failure, error);
}

CUresult
cug_capture_link (CugCapture *self, CUstream waiter, CUstream other)
{
  const CugDriver *driver = self->recorder.lifetime.context->driver;
  CUresult result = self->link == NULL ? driver->EventCreate (&self->link, CU_EVENT_DISABLE_TIMING)
                                       : CUDA_SUCCESS;

  if (result == CUDA_SUCCESS)
    result = driver->EventRecord (self->link, other);

  return result == CUDA_SUCCESS ? driver->StreamWaitEvent (waiter, self->link, 0) : result;
}

static gboolean
read_branch (CugCapture *capture, const CugBranch *branch, CugDriverCapture *state, GError **error)
{
  CUresult result = cug_driver_read_capture (capture->recorder.lifetime.context->driver,
                                             branch->timeline->handle, state);

  if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
      (result == CUDA_SUCCESS && state->id != capture->recorder.id))
    return cug_capture_fail (
        capture, g_error_new_literal (CUG_CUDA_ERROR, CUG_CUDA_ERROR_CAPTURE, CUG_BROKEN_CAPTURE),
        error);

  return check (capture, result, "read the capture", error);
}

/* The driver may destroy the graph of a broken capture before its end, and a strict capture can be
 * broken by code that has none of its streams. So this comes before each change to that graph. */
static gboolean
check_source (CugCapture *self, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  CugDriverCapture state;

  cug_scope_enter_anyway (&scope, self->recorder.lifetime.context);
  return read_branch (self, self->origin, &state, error);
}

gboolean
cug_branch_pull (CugCapture *capture, CugBranch *self, GError **error)
{
  g_autofree CUgraphNode *nodes = NULL;
  g_auto (CugScope) scope = { 0 };
  guint n_imported = capture->importer.n_imported;
  GError *failure = NULL;
  CugDriverCapture state;

  if (!self->in_step)
    return TRUE;

  cug_scope_enter_anyway (&scope, capture->recorder.lifetime.context);
  if (!read_branch (capture, self, &state, error))
    return FALSE;

  nodes = g_memdup2 (state.frontier, state.frontier_size * sizeof (CUgraphNode));
  g_ptr_array_set_size (self->frontier, 0);
  for (size_t i = 0; i < state.frontier_size; i++)
    {
      CugVertex *vertex = cug_importer_resolve (&capture->importer, nodes[i], &failure);

      if (vertex == NULL)
        return cug_capture_fail (capture, failure, error);
      g_ptr_array_add (self->frontier, vertex);
    }

  if (capture->importer.n_imported > n_imported)
    {
      g_clear_pointer (&self->last, cug_vertex_unref);
      self->last = cug_vertex_ref (
          cug_topology_get (capture->topology, capture->topology->vertices->len - 1));
    }

  return TRUE;
}

static gboolean
ensure_anchor (CugCapture *capture, CugVertex *vertex, GError **error)
{
  g_autoptr (GPtrArray) anchors = NULL;
  GError *failure = NULL;

  if (vertex->anchor != NULL)
    return TRUE;

  anchors = cug_topology_find_anchors (capture->topology, &(GPtrArray){ (gpointer *) &vertex, 1 });
  if ((vertex->anchor = cug_topology_add_anchor (capture->topology, anchors,
                                                 &(CUgraphNodeParams){ CU_GRAPH_NODE_TYPE_EMPTY },
                                                 &failure)) == NULL)
    return cug_capture_fail (capture, failure, error);

  g_hash_table_insert (capture->importer.vertices, vertex->anchor, vertex);
  return TRUE;
}

gboolean
cug_branch_push (CugCapture *capture, CugBranch *self, GError **error)
{
  g_autoptr (GPtrArray) anchors = NULL;
  g_auto (CugScope) scope = { 0 };

  cug_scope_enter_anyway (&scope, capture->recorder.lifetime.context);
  if (!check_source (capture, error))
    return FALSE;

  for (guint i = 0; i < self->frontier->len; i++)
    if (!ensure_anchor (capture, self->frontier->pdata[i], error))
      return FALSE;

  if (!self->in_driver)
    {
      g_autoptr (GRWLockWriterLocker) gate = g_rw_lock_writer_locker_new (&self->timeline->gate);

      if (!check (
              capture,
              cug_capture_link (capture, self->timeline->handle, capture->origin->timeline->handle),
              "fork the capture", error))
        return FALSE;
      self->in_driver = TRUE;
    }

  anchors = cug_topology_find_anchors (capture->topology, self->frontier);
  return check (capture,
                scope.driver->StreamUpdateCaptureDependencies (
                    self->timeline->handle, (CUgraphNode *) anchors->pdata, NULL, anchors->len,
                    CU_STREAM_SET_CAPTURE_DEPENDENCIES),
                "add to the capture", error);
}

static gboolean
check_usable (CugCapture *self, GError **error)
{
  if (!self->open)
    return cug_fail_not_capturing (error);

  return self->failure == NULL || cug_capture_fail (self, NULL, error);
}

/* A stream that we do not know yet was drawn in by foreign code. */
static CugBranch *
enter_branch (CugCapture *self, CugTimeline *timeline, GError **error)
{
  CugBranch *branch;

  if (!check_usable (self, error))
    return NULL;

  if ((branch = g_hash_table_lookup (self->branches, timeline)) == NULL)
    branch = cug_capture_add_branch (self, timeline, FALSE);

  return cug_branch_pull (self, branch, error) ? branch : NULL;
}

static gboolean
advance (CugCapture *self, CugBranch *branch, CugVertex *vertex, GError **error)
{
  g_clear_pointer (&branch->last, cug_vertex_unref);
  branch->last = cug_vertex_ref (vertex);
  g_ptr_array_set_size (branch->frontier, 0);
  g_ptr_array_add (branch->frontier, vertex);

  if (vertex->anchor != NULL)
    g_hash_table_insert (self->importer.vertices, vertex->anchor, vertex);
  if (cug_vertex_get_kind (vertex) == CUG_OPERATION_EVENT_RECORD)
    {
      g_hash_table_insert (self->events, vertex->operation->operands[0].object, vertex);
      cug_event_set_capture (vertex->operation->operands[0].object, self->recorder.id, FALSE);
    }

  return !branch->in_step || cug_branch_push (self, branch, error);
}

static CugVertex *
add_locked (CugCapture *self,
            CugTimeline *timeline,
            const CugOperation *operation,
            GPtrArray *bodies,
            GError **error)
{
  CugBranch *branch = enter_branch (self, timeline, error);
  CugVertex *vertex =
      branch != NULL ? cug_topology_add (self->topology, branch->frontier, operation, bodies, error)
                     : NULL;

  return vertex != NULL && advance (self, branch, vertex, error) ? vertex : NULL;
}

CugNode *
cug_capture_add (CugCapture *self,
                 CugTimeline *timeline,
                 const CugOperation *operation,
                 GPtrArray *bodies,
                 GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return cug_graph_lend_node (self->graph, add_locked (self, timeline, operation, bodies, error));
}

gboolean
cug_capture_keep (CugCapture *self, CugLifetime *taken, GError **error)
{
  g_autoptr (CugHold) hold = taken;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!check_usable (self, error))
    return FALSE;

  cug_topology_keep (self->topology, g_steal_pointer (&hold));
  return TRUE;
}

static gboolean
record (CugRecorder *recorder, CugTimeline *timeline, const CugOperation *operation, GError **error)
{
  CugCapture *self = (CugCapture *) recorder;
  g_autoptr (GMutexLocker) locker = NULL;

  if (operation->klass->kind == CUG_OPERATION_USE)
    return cug_lifetime_try_hold (operation->operands[0].lifetime)
               ? cug_capture_keep (self, operation->operands[0].lifetime, error)
               : cug_fail_operand_released (error);

  locker = g_mutex_locker_new (&self->lock);
  return add_locked (self, timeline, operation, NULL, error) != NULL;
}

static CugBranch *
draw_in (CugCapture *self, CugTimeline *timeline, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  g_autoptr (CugRecorder) recorder = NULL;
  g_autoptr (GMutexLocker) locker = NULL;
  CugBranch *branch;
  guint64 id;

  if (timeline->lifetime.context->handle != self->recorder.lifetime.context->handle)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "A stream of another device cannot join the capture");
  if (!cug_scope_enter (&scope, timeline->lifetime.context, error))
    return NULL;

  locker = g_mutex_locker_new (&timeline->lock);
  if (!cug_timeline_find_capture (timeline, &id, &recorder, error))
    return NULL;

  if (id == self->recorder.id)
    {
      g_clear_pointer (&locker, g_mutex_locker_free);
      return enter_branch (self, timeline, error);
    }

  if (id != 0)
    return cug_fail_null (error, CAPTURE,
                          "The two streams are in different captures, which cannot be joined: end "
                          "one, and embed its graph");
  if (cug_stream_handle_is_legacy (timeline->handle))
    return cug_fail_null (error, CAPTURE, "The legacy default stream cannot join a capture");

  cug_timeline_seal (timeline);
  branch = cug_capture_add_branch (self, timeline, TRUE);
  g_atomic_pointer_set (&timeline->recorder, cug_lifetime_hold (self));
  return branch;
}

static void
merge (CugCapture *self, GPtrArray *frontier, const GPtrArray *more)
{
  guint mark = cug_topology_mark_all (self->topology, frontier);

  for (guint i = 0, n = more->len; i < n; i++)
    if (((CugVertex *) more->pdata[i])->mark != mark)
      g_ptr_array_add (frontier, more->pdata[i]);
}

static gboolean
follow (CugRecorder *recorder,
        CugTimeline *timeline,
        CugTimeline *other,
        CugEvent *event,
        GError **error)
{
  CugCapture *self = (CugCapture *) recorder;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugBranch *branch, *followed = NULL;
  gpointer marker;

  if (!check_usable (self, error) ||
      (other != NULL && (followed = enter_branch (self, other, error)) == NULL) ||
      (branch = draw_in (self, timeline, error)) == NULL)
    return FALSE;

  if (followed != NULL)
    merge (self, branch->frontier, followed->frontier);
  else if ((marker = g_hash_table_lookup (self->events, event)) != NULL)
    merge (self, branch->frontier, &(GPtrArray){ &marker, 1 });

  return !branch->in_step || cug_branch_push (self, branch, error);
}

static void
expose (CugRecorder *recorder, CugTimeline *timeline)
{
  CugCapture *self = (CugCapture *) recorder;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugBranch *branch = g_hash_table_lookup (self->branches, timeline);

  /* Even a failed capture must take the stream, or foreign work on it would run at once. */
  if (self->open && !branch->in_step)
    {
      branch->in_step = TRUE;
      cug_branch_push (self, branch, NULL);
    }
}

const CugRecorderClass cug_capture_recorder_class = { record, follow, expose };

CugNode *
cug_capture_get_last_node (CugCapture *self, CugTimeline *timeline)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugBranch *branch = g_hash_table_lookup (self->branches, timeline);

  if (branch == NULL)
    return NULL;
  if (self->open && self->failure == NULL)
    cug_branch_pull (self, branch, NULL);

  return self->failure == NULL ? cug_graph_lend_node (self->graph, branch->last) : NULL;
}

static gboolean
does_not_use (CugTopology *topology, CugVertex *vertex, gpointer allocation)
{
  return !cug_operation_uses_memory (vertex->operation, allocation);
}

static gboolean
is_joined (CugCapture *self, const CugBranch *branch)
{
  for (guint i = 0; i < branch->frontier->len; i++)
    if (((CugVertex *) branch->frontier->pdata[i])->dependents.length == 0 &&
        !g_ptr_array_find (self->origin->frontier, branch->frontier->pdata[i], NULL))
      return FALSE;

  return TRUE;
}

/* The free node goes on the branch that allocated, unless that has been joined. It also comes after
 * the uses on other branches. */
static void
add_free (CugCapture *self, CugVertex *alloc)
{
  const CugOperand *buffer = &alloc->operation->operands[0];
  CugBranch *allocator = g_hash_table_lookup (self->allocators, alloc);
  CugBranch *branch = is_joined (self, allocator) ? self->origin : allocator;
  g_autoptr (GPtrArray) after = g_ptr_array_copy (branch->frontier, NULL, NULL);
  guint mark = cug_topology_mark_all (self->topology, after);
  GError *failure = NULL;
  CugVertex *vertex;

  /* A capture's edges all point forwards, so going backwards marks what is ordered already. */
  for (guint i = self->topology->vertices->len; i-- > alloc->index;)
    {
      vertex = cug_topology_get (self->topology, i);
      if (vertex->mark != mark &&
          cug_vertex_walk (self->topology, vertex, does_not_use, buffer->lifetime))
        continue;

      if (vertex->mark != mark)
        g_ptr_array_add (after, vertex);
      for (guint j = 0; j < vertex->dependencies.length; j++)
        vertex->dependencies.items[j].vertex->mark = mark;
    }

  if ((vertex = cug_topology_add_free (self->topology, after, buffer, &failure)) != NULL)
    advance (self, branch, vertex, NULL);
  else
    cug_capture_fail (self, failure, NULL);
}

static void
buffer_closed (CugContext *context, guint64 id, guint index)
{
  g_autoptr (CugCapture) self = (CugCapture *) cug_recorder_find (context->backend, id);
  g_autoptr (GMutexLocker) locker = self != NULL ? g_mutex_locker_new (&self->lock) : NULL;
  GHashTableIter iter;
  CugBranch *branch;

  if (self == NULL || !check_usable (self, NULL) || !check_source (self, NULL))
    return;

  g_hash_table_iter_init (&iter, self->branches);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &branch))
    if (branch->attached && !cug_branch_pull (self, branch, NULL))
      return;

  add_free (self, cug_topology_get (self->topology, index));
}

CugBuffer *
cug_capture_allocate (CugCapture *self, CugTimeline *timeline, guint64 size, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugBranch *branch = enter_branch (self, timeline, error);
  CugVertex *vertex = branch != NULL && check_source (self, error)
                          ? cug_topology_add_alloc (self->topology, branch->frontier, size,
                                                    self->recorder.id, buffer_closed, error)
                          : NULL;

  if (vertex == NULL || !advance (self, branch, vertex, error))
    return NULL;

  g_hash_table_insert (self->allocators, vertex, branch);
  return g_object_ref (vertex->operation->operands[0].object);
}
