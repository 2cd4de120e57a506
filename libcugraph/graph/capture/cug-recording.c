/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Recording into the branches of an open capture. */

#include "graph/capture/cug-recording-private.h"

#include "core/cug-event-private.h"
#include "graph/capture/cug-allocation-nodes-private.h"
#include "graph/model/cug-driver-graph-private.h"

gboolean
cug_capture_check_usable (CugCapture *self, GError **error)
{
  if (!self->open)
    return cug_fail_not_capturing (error);

  return cug_capture_check_failure (self, error);
}

/* A stream that we do not know yet was drawn in by foreign code. */
static CugBranch *
enter_branch (CugCapture *self, CugTimeline *timeline, GError **error)
{
  CugBranch *branch;

  if (!cug_capture_check_usable (self, error))
    return NULL;

  branch = g_hash_table_lookup (self->branches, timeline);
  if (branch == NULL)
    branch = cug_branch_new (self, timeline, FALSE);

  return cug_branch_pull (self, branch, error) ? branch : NULL;
}

static gboolean
advance_branch (CugCapture *self, CugBranch *branch, CugVertex *vertex, GError **error)
{
  vertex->label = cug_name_acquire (cug_branch_get_host (branch)->label);
  cug_branch_set_last (cug_branch_get_host (branch), vertex);
  g_ptr_array_set_size (branch->frontier, 0);
  g_ptr_array_add (branch->frontier, vertex);

  if (vertex->anchor != NULL)
    g_hash_table_insert (self->importer.vertices, vertex->anchor, vertex);
  if (vertex->operation->klass == &cug_event_record_class)
    {
      CugEvent *event = vertex->operation->operands[0].object;

      g_hash_table_insert (self->events, event, vertex);
      cug_event_set_capture (event, self->recorder.id, FALSE);
    }

  return !branch->in_step || cug_branch_push (self, branch, error);
}

CugVertex *
cug_capture_add (CugCapture *self,
                 CugTimeline *timeline,
                 const CugAddition *addition,
                 GError **error)
{
  CugBranch *branch = enter_branch (self, timeline, error);
  CugVertex *vertex;

  if (branch == NULL)
    return NULL;

  vertex = cug_topology_add (self->topology, branch->frontier, addition, error);
  if (vertex == NULL)
    return NULL;

  vertex->priority = (gint16) timeline->priority;
  return advance_branch (self, branch, vertex, error) ? vertex : NULL;
}

static gboolean
record_mark (CugCapture *self, const CugOperand *operand, GError **error)
{
  g_autoptr (CugHold) hold = NULL;

  if (!cug_capture_check_usable (self, error))
    return FALSE;
  if (!cug_lifetime_try_hold (operand->lifetime))
    return cug_fail_operand_released (error);

  hold = operand->lifetime;
  cug_topology_mark_memory (self->topology, (CugAllocation *) hold, operand->address, operand->size,
                            TRUE);
  return TRUE;
}

gboolean
cug_capture_record (CugRecorder *recorder,
                    CugTimeline *timeline,
                    const CugOperation *operation,
                    GError **error)
{
  CugCapture *self = (CugCapture *) recorder;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (cug_operation_has_flag (operation, CUG_OPERATION_ONLY_MARKS))
    return record_mark (self, &operation->operands[0], error);

  return cug_capture_add (self, timeline, &(CugAddition){ .operation = operation }, error) != NULL;
}

static CugBranch *
draw_in_timeline (CugCapture *self, CugTimeline *timeline, GError **error)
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
  branch = cug_branch_new (self, timeline, TRUE);
  g_atomic_pointer_set (&timeline->recorder, cug_lifetime_hold (self));
  return branch;
}

gboolean
cug_capture_follow (CugRecorder *recorder,
                    CugTimeline *timeline,
                    CugTimeline *other,
                    CugEvent *event,
                    GError **error)
{
  CugCapture *self = (CugCapture *) recorder;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugBranch *branch, *followed = NULL;
  CugVertex *record;
  gboolean is_new;

  if (!cug_capture_check_usable (self, error))
    return FALSE;

  if (other != NULL)
    {
      followed = enter_branch (self, other, error);
      if (followed == NULL)
        return FALSE;
    }

  is_new = !g_hash_table_contains (self->branches, timeline);
  branch = draw_in_timeline (self, timeline, error);
  if (branch == NULL)
    return FALSE;

  record = followed == NULL ? g_hash_table_lookup (self->events, event) : NULL;
  if (followed != NULL)
    cug_branch_extend (self, branch, (CugVertex **) followed->frontier->pdata,
                       followed->frontier->len);
  else
    cug_branch_extend (self, branch, &record, record != NULL);

  if (is_new && (followed != NULL || record != NULL))
    branch->label = cug_name_acquire (followed != NULL ? followed->label : record->label);

  return !branch->in_step || cug_branch_push (self, branch, error);
}

void
cug_capture_expose (CugRecorder *recorder, CugTimeline *timeline)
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

gboolean
cug_capture_read_stream (CugCapture *self, CugTimeline *timeline, GError **error)
{
  return enter_branch (self, timeline, error) != NULL;
}

gboolean
cug_capture_catch_up (CugCapture *self, CugTimeline *timeline, GError **error)
{
  CugContext *context = self->recorder.lifetime.context;
  CugBranch *branch = enter_branch (self, timeline, error);
  g_auto (CugScope) scope = { 0 };
  GError *failure = NULL;
  size_t count = 0;
  CUgraph graph;

  if (branch == NULL)
    return FALSE;
  if (!branch->in_step)
    return TRUE;

  cug_scope_enter_anyway (&scope, context);
  graph = self->topology->driver_graph->handle;
  if (scope.driver->GraphGetNodes (graph, NULL, &count) == CUDA_SUCCESS &&
      count == g_hash_table_size (self->importer.vertices))
    return TRUE;

  self->importer.label = branch->label;
  cug_importer_read_all (&self->importer, graph, &failure);
  self->importer.label = NULL;
  return failure == NULL || cug_capture_fail (self, failure, error);
}

gboolean
cug_capture_pair (CugCapture *self, CugTimeline *timeline, CugTimeline *guest, GError **error)
{
  CugBranch *host = enter_branch (self, timeline, error), *twin;

  if (host == NULL)
    return FALSE;

  twin = g_hash_table_lookup (self->branches, guest);
  if (host->twin != NULL || (twin != NULL && twin->twin != NULL))
    return cug_fail (error, CAPTURE,
                     "Another ledger has the builder or the stream: settle or close that first");

  twin = draw_in_timeline (self, guest, error);
  if (twin == NULL)
    return FALSE;

  cug_branch_extend (self, host, (CugVertex **) twin->frontier->pdata, twin->frontier->len);
  host->twin = twin;
  twin->twin = host;
  host->in_step = twin->in_step = twin->is_guest = TRUE;
  return cug_branch_push (self, host, error);
}

void
cug_capture_part (CugCapture *self, CugTimeline *timeline)
{
  CugBranch *host = g_hash_table_lookup (self->branches, timeline);

  if (self->failure == NULL)
    cug_branch_pull (self, host, NULL);

  host->twin->is_guest = FALSE;
  host->twin->twin = NULL;
  host->twin = NULL;
}

gboolean
cug_capture_push_label (CugCapture *self, CugTimeline *timeline, const char *text, GError **error)
{
  CugBranch *branch = enter_branch (self, timeline, error);
  g_autofree char *path = NULL;

  if (branch == NULL)
    return FALSE;

  path = branch->label != NULL ? g_strconcat (branch->label, "/", text, NULL) : g_strdup (text);
  branch->outer_labels = g_slist_prepend (branch->outer_labels, branch->label);
  branch->label = cug_name_new (path);
  return TRUE;
}

gboolean
cug_capture_pop_label (CugCapture *self, CugTimeline *timeline, GError **error)
{
  CugBranch *branch = enter_branch (self, timeline, error);

  if (branch == NULL)
    return FALSE;
  if (branch->outer_labels == NULL)
    return cug_fail (error, INVALID_ARGUMENT,
                     "This builder has no open label: call pop_label() once for each push_label()");

  cug_branch_pop_label (branch);
  return TRUE;
}

CugVertex *
cug_capture_get_last_vertex (CugCapture *self, CugTimeline *timeline)
{
  CugBranch *branch = g_hash_table_lookup (self->branches, timeline);

  if (branch == NULL)
    return NULL;
  if (self->open && self->failure == NULL)
    cug_branch_pull (self, branch, NULL);

  return self->failure == NULL ? branch->last : NULL;
}

static gboolean
does_not_use_memory (CugTopology *topology, CugVertex *vertex, gpointer allocation)
{
  return !cug_operation_uses_memory (vertex->operation, allocation);
}

static gboolean
is_branch_joined (CugCapture *self, const CugBranch *branch)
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
record_free (CugCapture *self, CugVertex *alloc)
{
  const CugOperand *buffer = &alloc->operation->operands[0];
  CugBranch *allocator = g_hash_table_lookup (self->allocators, alloc);
  CugBranch *branch = is_branch_joined (self, allocator) ? self->origin : allocator;
  g_autoptr (GPtrArray) after = g_ptr_array_copy (branch->frontier, NULL, NULL);
  guint mark = cug_topology_mark_all (self->topology, after);
  GError *failure = NULL;
  CugVertex *vertex;

  /* A capture's edges all point forwards, so going backwards marks what is ordered already. */
  for (guint i = self->topology->vertices->len; i-- > alloc->index;)
    {
      vertex = cug_topology_get (self->topology, i);
      if (vertex->mark != mark &&
          cug_vertex_walk (self->topology, vertex, does_not_use_memory, buffer->lifetime))
        continue;

      if (vertex->mark != mark)
        g_ptr_array_add (after, vertex);
      for (guint j = 0; j < vertex->dependencies.length; j++)
        vertex->dependencies.items[j].vertex->mark = mark;
    }

  vertex = cug_topology_add_free (self->topology, after, buffer, &failure);
  if (vertex != NULL)
    advance_branch (self, branch, vertex, NULL);
  else
    cug_capture_fail (self, failure, NULL);
}

static void
on_graph_buffer_closed (CugContext *context, guint64 id, guint index)
{
  g_autoptr (CugCapture) self = (CugCapture *) cug_recorder_find (context->backend, id);
  g_autoptr (GMutexLocker) locker = NULL;
  GHashTableIter iter;
  CugBranch *branch;

  if (self == NULL)
    return;

  locker = g_mutex_locker_new (&self->lock);
  if (!cug_capture_check_usable (self, NULL) || !cug_capture_check_driver_graph (self, NULL))
    return;

  g_hash_table_iter_init (&iter, self->branches);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &branch))
    if (branch->attached && !cug_branch_pull (self, branch, NULL))
      return;

  record_free (self, cug_topology_get (self->topology, index));
}

CugBuffer *
cug_capture_allocate (CugCapture *self, CugTimeline *timeline, guint64 size, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CugBranch *branch = enter_branch (self, timeline, error);
  CugVertex *vertex;

  if (branch == NULL || !cug_capture_check_driver_graph (self, error))
    return NULL;

  vertex = cug_topology_add_alloc (self->topology, branch->frontier, size, self->recorder.id,
                                   on_graph_buffer_closed, error);
  if (vertex == NULL || !advance_branch (self, branch, vertex, error))
    return NULL;

  g_hash_table_insert (self->allocators, vertex, branch);
  return g_object_ref (vertex->operation->operands[0].object);
}
