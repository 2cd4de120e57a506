/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/streams/cug-cpu-capture-private.h"

#include "cpu/graphs/cug-cpu-graph-private.h"

static GList *captures;

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/* Unlike a thread's address, this is never reused. */
static guint64
get_thread_id (void)
{
  static _Thread_local guint64 id;

  if (id == 0)
    id = cug_cpu_next_id ();
  return id;
}

static CugCpuFrontier *
frontier_new (void)
{
  CugCpuFrontier *self = g_new (CugCpuFrontier, 1);

  self->nodes = g_array_new (FALSE, FALSE, sizeof (CUgraphNode));
  self->edge_data = g_array_new (FALSE, FALSE, sizeof (CUgraphEdgeData));
  return self;
}

/* A node bears the stamp of the last frontier that was extended with it, so that repeats are found
 * without a search. */
static void
frontier_extend (CugCpuFrontier *self,
                 const CUgraphNode *nodes,
                 const CUgraphEdgeData *edge_data,
                 gsize n_nodes)
{
  guint64 stamp = cug_cpu_next_id ();

  for (guint i = 0; i < self->nodes->len; i++)
    g_array_index (self->nodes, CUgraphNode, i)->stamp = stamp;

  for (gsize i = 0; i < n_nodes; i++)
    {
      CUgraphEdgeData data = edge_data != NULL ? edge_data[i] : (CUgraphEdgeData){ 0 };

      if (nodes[i]->stamp == stamp)
        continue;
      nodes[i]->stamp = stamp;
      g_array_append_vals (self->nodes, &nodes[i], 1);
      g_array_append_val (self->edge_data, data);
    }
}

static void
frontier_merge (CugCpuFrontier *self, const CugCpuFrontier *other)
{
  frontier_extend (self, (CUgraphNode *) other->nodes->data,
                   (CUgraphEdgeData *) other->edge_data->data, other->nodes->len);
}

CugCpuFrontier *
cug_cpu_frontier_copy (const CugCpuFrontier *self)
{
  CugCpuFrontier *copy = frontier_new ();

  frontier_merge (copy, self);
  return copy;
}

void
cug_cpu_frontier_free (CugCpuFrontier *self)
{
  g_array_unref (self->nodes);
  g_array_unref (self->edge_data);
  g_free (self);
}

static void
add_stream (CugCpuCapture *self, CUstream stream)
{
  stream->capture = self;
  stream->frontier = frontier_new ();
  g_ptr_array_add (self->streams, g_rc_box_acquire (stream));
}

static void
release_stream (gpointer data)
{
  CUstream stream = data;

  stream->capture = NULL;
  g_clear_pointer (&stream->frontier, cug_cpu_frontier_free);
  cug_cpu_stream_unref (stream);
}

static CUgraph
finish_capture (CugCpuCapture *self)
{
  CUgraph graph = self->graph;

  graph->is_capturing = FALSE;
  captures = g_list_remove (captures, self);
  g_ptr_array_unref (self->streams);
  g_free (self);
  return graph;
}

void
cug_cpu_capture_abandon (CugCpuCapture *self)
{
  cug_cpu_graph_free (finish_capture (self));
}

CugCpuCapture *
cug_cpu_capture_find (guint64 id)
{
  for (GList *link = captures; link != NULL; link = link->next)
    if (((CugCpuCapture *) link->data)->id == id)
      return link->data;

  return NULL;
}

/* The driver may destroy the graph at this point, so its handle and user objects go now. */
static void
invalidate_capture (CugCpuCapture *self)
{
  self->broken = TRUE;
  cug_cpu_handle_remove (CUG_CPU_HANDLE_GRAPH, self->graph);
  g_ptr_array_set_size (self->graph->user_objects, 0);
}

CUresult
cug_cpu_capture_break (CugCpuCapture *self, CUresult result)
{
  invalidate_capture (self);
  return cug_cpu_forbid (result, "broke a capture");
}

CUresult
cug_cpu_check_unsafe_call (void)
{
  CUresult result = CUDA_SUCCESS;

  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
    return CUDA_SUCCESS;

  for (GList *link = captures; link != NULL; link = link->next)
    {
      CugCpuCapture *capture = link->data;
      gboolean is_own =
          capture->thread == get_thread_id () && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
      gboolean is_global = capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;

      if (is_own || is_global)
        result = cug_cpu_capture_break (capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }

  return result;
}

CUresult
cug_cpu_check_no_capture (CUcontext context)
{
  CUresult result = CUDA_SUCCESS;

  for (GList *link = captures; link != NULL; link = link->next)
    if (((CugCpuCapture *) link->data)->origin->context == context)
      result = cug_cpu_capture_break (link->data, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

  return result;
}

CUresult
cug_cpu_capture_join (CugCpuCapture *self, CUstream stream, const CugCpuFrontier *frontier)
{
  if (stream->capture != NULL && stream->capture != self)
    {
      invalidate_capture (self);
      return cug_cpu_capture_break (stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
  if (self->broken)
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;

  if (stream->capture == NULL)
    add_stream (self, stream);
  frontier_merge (stream->frontier, frontier);
  return CUDA_SUCCESS;
}

static void
clear_frontier (CUstream stream)
{
  g_array_set_size (stream->frontier->nodes, 0);
  g_array_set_size (stream->frontier->edge_data, 0);
}

CUresult
cug_cpu_capture_node (CUstream stream, CUgraphNodeParams *parameters, CUgraphNode *node)
{
  CugCpuFrontier *frontier = stream->frontier;
  CUgraphNode added;

  CUG_CPU_TRY (cug_cpu_graph_add (stream->capture->graph, (CUgraphNode *) frontier->nodes->data,
                                  (CUgraphEdgeData *) frontier->edge_data->data,
                                  frontier->nodes->len, parameters, &added));

  clear_frontier (stream);
  frontier_extend (frontier, &added, NULL, 1);
  if (node != NULL)
    *node = added;
  return CUDA_SUCCESS;
}

/* Whether the origin waits, through any path, for all that the forks did. */
static gboolean
is_joined (CugCpuCapture *self)
{
  GArray *ends = self->origin->frontier->nodes;
  guint64 stamp;

  if (self->streams->len == 1)
    return TRUE;

  stamp = cug_cpu_next_id ();
  cug_cpu_walk_ancestors ((CUgraphNode *) ends->data, ends->len, stamp, NULL, NULL);

  for (guint i = 0; i < self->streams->len; i++)
    {
      GArray *nodes = ((CUstream) self->streams->pdata[i])->frontier->nodes;

      for (guint j = 0; j < nodes->len; j++)
        if (g_array_index (nodes, CUgraphNode, j)->stamp != stamp)
          return FALSE;
    }

  return TRUE;
}

static CUstreamCaptureStatus
get_capture_status (CUstream stream)
{
  if (stream->capture == NULL)
    return CU_STREAM_CAPTURE_STATUS_NONE;

  return stream->capture->broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                 : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

CUresult
cug_cpu_ThreadExchangeStreamCaptureMode (CUstreamCaptureMode *mode)
{
  CUstreamCaptureMode previous = thread_mode;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (mode != NULL && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);

  thread_mode = *mode;
  *mode = previous;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamBeginCapture (CUstream stream, CUstreamCaptureMode mode)
{
  CugCpuCapture *self;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check (stream));
  CUG_CPU_REQUIRE (mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
  CUG_CPU_TRY (stream->context->error);
  if (stream->capture != NULL)
    return CUDA_ERROR_ILLEGAL_STATE;

  self = g_new0 (CugCpuCapture, 1);
  self->id = cug_cpu_next_id ();
  self->thread = get_thread_id ();
  self->mode = mode;
  self->graph = cug_cpu_graph_new (NULL);
  self->graph->is_capturing = TRUE;
  self->origin = stream;
  self->streams = g_ptr_array_new_with_free_func (release_stream);
  add_stream (self, stream);
  captures = g_list_prepend (captures, self);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamEndCapture (CUstream stream, CUgraph *graph)
{
  CugCpuCapture *self;
  CUresult result;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check (stream));

  if (graph != NULL)
    *graph = NULL;

  self = stream->capture;
  if (self == NULL)
    return CUDA_ERROR_ILLEGAL_STATE;
  if (self->origin != stream)
    return cug_cpu_capture_break (self, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  if (self->mode != CU_STREAM_CAPTURE_MODE_RELAXED && self->thread != get_thread_id ())
    return cug_cpu_capture_break (self, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);

  if (self->broken)
    result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  else
    result = is_joined (self) ? stream->context->error : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;

  if (result == CUDA_SUCCESS && graph != NULL)
    *graph = finish_capture (self);
  else
    cug_cpu_capture_abandon (self);
  return result;
}

CUresult
cug_cpu_StreamIsCapturing (CUstream stream, CUstreamCaptureStatus *status)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check (stream));
  CUG_CPU_REQUIRE (status != NULL);

  *status = get_capture_status (stream);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamGetCaptureInfo (CUstream stream,
                              CUstreamCaptureStatus *status,
                              cuuint64_t *id,
                              CUgraph *graph,
                              const CUgraphNode **dependencies,
                              const CUgraphEdgeData **edge_data,
                              size_t *n_dependencies)
{
  CugCpuFrontier *frontier;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check (stream));
  CUG_CPU_REQUIRE (status != NULL && (edge_data == NULL || dependencies != NULL));

  *status = get_capture_status (stream);
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
    return CUDA_SUCCESS;

  frontier = stream->frontier;
  for (guint i = 0; dependencies != NULL && edge_data == NULL && i < frontier->nodes->len; i++)
    if (!cug_cpu_edge_is_plain (&g_array_index (frontier->edge_data, CUgraphEdgeData, i)))
      return CUDA_ERROR_LOSSY_QUERY;

  if (id != NULL)
    *id = stream->capture->id;
  if (graph != NULL)
    *graph = stream->capture->graph;
  if (dependencies != NULL)
    *dependencies = (CUgraphNode *) frontier->nodes->data;
  if (edge_data != NULL)
    *edge_data = (CUgraphEdgeData *) frontier->edge_data->data;
  if (n_dependencies != NULL)
    *n_dependencies = frontier->nodes->len;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamUpdateCaptureDependencies (CUstream stream,
                                         CUgraphNode *dependencies,
                                         const CUgraphEdgeData *edge_data,
                                         size_t n_dependencies,
                                         unsigned int flags)
{
  CugCpuFrontier *updated;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));
  CUG_CPU_REQUIRE (flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  if (stream->capture == NULL)
    return CUDA_ERROR_ILLEGAL_STATE;
  CUG_CPU_TRY (cug_cpu_graph_check_nodes (stream->capture->graph, dependencies, n_dependencies));

  /* The caller's arrays may be the frontier's own. */
  updated = frontier_new ();
  if (flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES)
    frontier_merge (updated, stream->frontier);
  frontier_extend (updated, dependencies, edge_data, n_dependencies);

  cug_cpu_frontier_free (stream->frontier);
  stream->frontier = updated;
  return CUDA_SUCCESS;
}
