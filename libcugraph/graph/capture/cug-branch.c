/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeping the branches of a capture in step with the driver. */

#include "graph/capture/cug-branch-private.h"

#include "graph/model/cug-driver-graph-private.h"
#include "graph/model/cug-edit-private.h"

CugBranch *
cug_branch_new (CugCapture *capture, CugTimeline *timeline, gboolean attached)
{
  CugBranch *self = g_new (CugBranch, 1);

  *self = (CugBranch){
    .timeline = cug_lifetime_ref (cug_lifetime_hold (timeline)),
    .frontier = g_ptr_array_new (),
    .attached = attached,
    .in_driver = !attached,
    .in_step = g_atomic_int_get (&timeline->exposed),
  };
  g_hash_table_insert (capture->branches, timeline, self);
  return self;
}

void
cug_branch_pop_label (CugBranch *self)
{
  g_ref_string_release (self->label);
  self->label = self->outer_labels->data;
  self->outer_labels = g_slist_delete_link (self->outer_labels, self->outer_labels);
}

void
cug_branch_free (gpointer branch)
{
  CugBranch *self = branch;

  while (self->outer_labels != NULL)
    cug_branch_pop_label (self);

  g_clear_pointer (&self->label, g_ref_string_release);
  cug_lifetime_unref (self->timeline);
  g_ptr_array_unref (self->frontier);
  g_clear_pointer (&self->last, cug_vertex_unref);
  g_free (self);
}

void
cug_branch_set_last (CugBranch *self, CugVertex *vertex)
{
  g_clear_pointer (&self->last, cug_vertex_unref);
  self->last = cug_vertex_ref (vertex);
}

gboolean
cug_capture_check_failure (CugCapture *self, GError **error)
{
  if (self->failure != NULL)
    g_propagate_error (error, g_error_copy (self->failure));

  return self->failure == NULL;
}

gboolean
cug_capture_fail (CugCapture *self, GError *taken, GError **error)
{
  if (self->failure == NULL)
    self->failure = taken;
  else
    g_error_free (taken);

  return cug_capture_check_failure (self, error);
}

static gboolean
check_capture_result (CugCapture *capture, CUresult result, const char *action, GError **error)
{
  GError *failure = NULL;

  if (!cug_context_check (capture->recorder.lifetime.context, result, action, &failure))
    return cug_capture_fail (capture, failure, error);

  return TRUE;
}

CUresult
cug_capture_link (CugCapture *self, CUstream waiter, CUstream other)
{
  const CugDriver *driver = self->recorder.lifetime.context->driver;
  CUresult result = CUDA_SUCCESS;

  if (self->link == NULL)
    result = driver->EventCreate (&self->link, CU_EVENT_DISABLE_TIMING);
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

  return check_capture_result (capture, result, "read the capture", error);
}

gboolean
cug_capture_check_driver_graph (CugCapture *self, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  CugDriverCapture state;

  cug_scope_enter_anyway (&scope, self->recorder.lifetime.context);
  return read_branch (self, self->origin, &state, error);
}

static gboolean
pull_stream (CugCapture *capture, CugBranch *self, GError **error)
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
      CugVertex *vertex;

      capture->importer.label = cug_branch_get_host (self)->label;
      vertex = cug_importer_resolve (&capture->importer, nodes[i], &failure);
      capture->importer.label = NULL;
      if (vertex == NULL)
        return cug_capture_fail (capture, failure, error);
      g_ptr_array_add (self->frontier, vertex);
    }

  if (capture->importer.n_imported > n_imported)
    cug_branch_set_last (
        cug_branch_get_host (self),
        cug_topology_get (capture->topology, capture->topology->vertices->len - 1));

  return TRUE;
}

static gboolean
ensure_anchor (CugCapture *capture, CugVertex *vertex, GError **error)
{
  CUgraphNodeParams empty = { .type = CU_GRAPH_NODE_TYPE_EMPTY };
  g_autoptr (GPtrArray) anchors = NULL;
  GError *failure = NULL;

  if (vertex->anchor != NULL)
    return TRUE;

  anchors = cug_topology_find_anchors (capture->topology, &vertex, 1);
  vertex->anchor = cug_topology_add_anchor (capture->topology, anchors, &empty, &failure);
  if (vertex->anchor == NULL)
    return cug_capture_fail (capture, failure, error);

  g_hash_table_insert (capture->importer.vertices, vertex->anchor, vertex);
  return TRUE;
}

static gboolean
fork_in_driver (CugCapture *capture, CugBranch *self, GError **error)
{
  g_autoptr (GRWLockWriterLocker) gate = g_rw_lock_writer_locker_new (&self->timeline->gate);
  CUresult result =
      cug_capture_link (capture, self->timeline->handle, capture->origin->timeline->handle);

  self->in_driver = check_capture_result (capture, result, "fork the capture", error);
  return self->in_driver;
}

static gboolean
push_stream (CugCapture *capture, CugBranch *self, GError **error)
{
  g_autoptr (GPtrArray) anchors = NULL;
  g_auto (CugScope) scope = { 0 };
  CUresult result;

  cug_scope_enter_anyway (&scope, capture->recorder.lifetime.context);
  if (!cug_capture_check_driver_graph (capture, error))
    return FALSE;

  for (guint i = 0; i < self->frontier->len; i++)
    if (!ensure_anchor (capture, self->frontier->pdata[i], error))
      return FALSE;

  if (!self->in_driver && !fork_in_driver (capture, self, error))
    return FALSE;

  anchors = cug_topology_find_anchors (capture->topology, (CugVertex **) self->frontier->pdata,
                                       self->frontier->len);
  result = scope.driver->StreamUpdateCaptureDependencies (
      self->timeline->handle, (CUgraphNode *) anchors->pdata, NULL, anchors->len,
      CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  return check_capture_result (capture, result, "add to the capture", error);
}

gboolean
cug_branch_push (CugCapture *capture, CugBranch *self, GError **error)
{
  if (!push_stream (capture, self, error))
    return FALSE;
  if (self->twin == NULL)
    return TRUE;

  g_ptr_array_set_size (self->twin->frontier, 0);
  g_ptr_array_extend (self->twin->frontier, self->frontier, NULL, NULL);
  return push_stream (capture, self->twin, error);
}

void
cug_branch_extend (CugCapture *capture, CugBranch *self, CugVertex *const *more, guint n_more)
{
  guint mark = cug_topology_mark_all (capture->topology, self->frontier);

  for (guint i = 0; i < n_more; i++)
    if (more[i]->mark != mark)
      g_ptr_array_add (self->frontier, more[i]);
}

static gboolean
has_frontier (const CugBranch *self, const GPtrArray *frontier)
{
  if (self->frontier->len != frontier->len)
    return FALSE;

  for (guint i = 0; i < frontier->len; i++)
    if (self->frontier->pdata[i] != frontier->pdata[i])
      return FALSE;

  return TRUE;
}

/* Other code takes a branch and its twin for one stream, and has used both. The driver lists nodes in
 * the order in which they were made. */
static void
chain_vertices_from (CugCapture *capture, guint first)
{
  CUgraph graph = capture->topology->driver_graph->handle;
  size_t count = g_hash_table_size (capture->importer.vertices);
  g_autofree CUgraphNode *nodes = NULL;
  g_auto (CugScope) scope = { 0 };
  CugVertex *previous = NULL;

  cug_scope_enter_anyway (&scope, capture->recorder.lifetime.context);
  scope.driver->GraphGetNodes (graph, NULL, &count);
  nodes = g_new0 (CUgraphNode, count);
  scope.driver->GraphGetNodes (graph, nodes, &count);
  for (size_t i = 0; i < count; i++)
    {
      CugVertex *vertex = g_hash_table_lookup (capture->importer.vertices, nodes[i]);

      if (vertex == NULL || vertex->index < first)
        continue;
      if (previous != NULL)
        cug_topology_add_edge (capture->topology, previous, vertex, NULL);
      previous = vertex;
    }
}

gboolean
cug_branch_pull (CugCapture *capture, CugBranch *self, GError **error)
{
  g_autoptr (GPtrArray) shared = NULL;
  guint first_new = capture->topology->vertices->len;
  CugBranch *twin = self->twin;

  if (twin == NULL)
    return pull_stream (capture, self, error);

  shared = g_ptr_array_copy (self->frontier, NULL, NULL);
  if (!pull_stream (capture, self, error) || !pull_stream (capture, twin, error))
    return FALSE;
  if (has_frontier (self, shared))
    return has_frontier (twin, shared) || cug_branch_push (capture, twin, error);

  if (!has_frontier (twin, shared))
    {
      chain_vertices_from (capture, first_new);
      cug_branch_extend (capture, self, (CugVertex **) twin->frontier->pdata, twin->frontier->len);
    }

  return cug_branch_push (capture, self, error);
}
