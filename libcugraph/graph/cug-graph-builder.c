/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-graph-builder-private.h"

#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "graph/capture/cug-capture-private.h"
#include "graph/cug-graph-private.h"

/**
 * CugGraphBuilder:
 *
 * A stream that records its work as a [class@Graph], so that the same code can run eagerly or be
 * captured.
 *
 * Use it to turn a sequence that you launch again and again into one launch:
 *
 * ```c
 * g_autoptr (CugGraphBuilder) builder = cug_graph_builder_new (device, &error);
 * g_autoptr (CugGraph) step = NULL;
 *
 * cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error);
 * cug_buffer_copy_to (x, y, CUG_STREAM (builder), &error);
 * cug_kernel_launch (saxpy, CUG_STREAM (builder), config, CUG_ARGS (2.5, x, y), &error);
 * step = cug_graph_builder_end (builder, &error);
 * ```
 *
 * Between [method@GraphBuilder.begin] and [method@GraphBuilder.end] it takes all that a stream
 * does, and other libraries' work on its handle too. At other times it refuses work. A refused
 * call leaves the capture usable. One thread at a time may use a builder.
 *
 * [method@GraphBuilder.fork] starts a branch that may run side by side with this one, and
 * [method@GraphBuilder.add_input] names a [class@Port].
 *
 * See [Capture](capture.html).
 *
 * Since: 1.0
 */
struct _CugGraphBuilder
{
  CugStream parent_instance;

  CugCapture *capture; /* the latest; held */
  CugHold *guard;      /* aborts that capture when it is released; a fork has none */
  gboolean is_fork;
};

struct _CugGraphBuilderClass
{
  CugStreamClass parent_class;
};

G_DEFINE_FINAL_TYPE (CugGraphBuilder, cug_graph_builder, CUG_TYPE_STREAM)

static void
forget_capture (CugStream *stream)
{
  CugGraphBuilder *self = (CugGraphBuilder *) stream;

  if (self->guard != NULL)
    cug_recorder_abandon (&self->capture->recorder);

  g_clear_pointer (&self->guard, cug_lifetime_unhold);
  g_clear_pointer (&self->capture, cug_lifetime_unhold);
}

static void
cug_graph_builder_class_init (CugGraphBuilderClass *klass)
{
  klass->parent_class.only_records = TRUE;
  klass->parent_class.close = forget_capture;

  /**
   * CugGraphBuilder:last-node:
   *
   * The node that it recorded last. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "last-node", CUG_TYPE_NODE,
                        G_CALLBACK (cug_graph_builder_get_last_node));
}

static void
cug_graph_builder_init (CugGraphBuilder *self)
{
}

/* An open capture is held by its streams, so the guard needs only a reference. */
static void
abort_if_open (gpointer capture)
{
  if (cug_lifetime_try_hold (capture))
    {
      cug_capture_abort (capture);
      cug_lifetime_unhold (capture);
    }

  cug_lifetime_unref (capture);
}

static CugTimeline *
get_timeline (CugGraphBuilder *self, GError **error)
{
  CugTimeline *timeline = cug_stream_get_timeline (&self->parent_instance, error);

  return timeline != NULL && cug_thread_check (error) ? timeline : NULL;
}

CugCapture *
cug_graph_builder_get_capture (CugGraphBuilder *self, GError **error)
{
  CugTimeline *timeline;
  CugRecorder *recorder = NULL;
  guint64 id;

  g_return_val_if_fail (CUG_IS_GRAPH_BUILDER (self), NULL);

  timeline = get_timeline (self, error);
  if (timeline == NULL || !cug_timeline_get_capture (timeline, &id, &recorder, error))
    return NULL;

  if (recorder == NULL)
    (void) cug_fail_not_capturing (error);
  return (CugCapture *) recorder;
}

/**
 * cug_graph_builder_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes a builder with a stream of its own.
 *
 * Returns: (transfer full): the builder
 *
 * Since: 1.0
 */
CugGraphBuilder *
cug_graph_builder_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_GRAPH_BUILDER, NULL, error, "device", device, NULL);
}

/**
 * cug_graph_builder_new_for_stream:
 * @stream: a stream
 * @error: return location for an error
 *
 * Makes a builder that captures @stream. While it does, work sent to @stream is recorded too.
 *
 * Returns: (transfer full): the builder
 *
 * Since: 1.0
 */
CugGraphBuilder *
cug_graph_builder_new_for_stream (CugStream *stream, GError **error)
{
  CugGraphBuilder *self;
  CugTimeline *timeline;

  g_return_val_if_fail (CUG_IS_STREAM (stream), NULL);

  timeline = cug_stream_get_timeline (stream, error);
  if (timeline == NULL)
    return NULL;
  if (!cug_lifetime_try_hold (timeline))
    return cug_fail_null (error, CLOSED, CUG_STREAM_CLOSED_MESSAGE);

  self = g_object_new (CUG_TYPE_GRAPH_BUILDER, "device", stream->device, "priority",
                       stream->priority, NULL);
  cug_stream_adopt (&self->parent_instance, timeline);
  return self;
}

/**
 * cug_graph_builder_begin:
 * @self: a builder
 * @mode: how strictly other libraries are watched
 * @error: return location for an error
 *
 * Starts to record a new graph.
 *
 * Returns: whether it did
 *
 * Since: 1.0
 */
gboolean
cug_graph_builder_begin (CugGraphBuilder *self, CugCaptureMode mode, GError **error)
{
  g_autoptr (CugTopology) topology = NULL;
  g_autoptr (CugGraph) graph = NULL;
  CugTimeline *timeline;
  CugCapture *capture;

  g_return_val_if_fail (CUG_IS_GRAPH_BUILDER (self), FALSE);

  timeline = get_timeline (self, error);
  if (timeline == NULL || !cug_enum_check (CUG_TYPE_CAPTURE_MODE, mode, error))
    return FALSE;

  cug_releases_run ();
  topology = cug_topology_new (self->parent_instance.device);
  graph = cug_topology_get_graph (topology, NULL);
  capture = cug_capture_begin (topology, graph, timeline, mode, error);
  if (capture == NULL)
    return FALSE;

  forget_capture (&self->parent_instance);
  self->capture = capture;
  self->is_fork = FALSE;
  self->guard = (capture->home != NULL ? cug_owner_new : cug_keepsake_new) (
      cug_lifetime_ref (capture), abort_if_open);
  return TRUE;
}

/**
 * cug_graph_builder_end:
 * @self: a builder
 * @error: return location for an error
 *
 * Stops recording.
 *
 * If other code broke the capture or a fork was not joined, this fails with the first cause. The
 * builder and all its streams then work again.
 *
 * Returns: (transfer full): the graph, which outlives the builder
 *
 * Since: 1.0
 */
CugGraph *
cug_graph_builder_end (CugGraphBuilder *self, GError **error)
{
  gboolean ended;

  g_return_val_if_fail (CUG_IS_GRAPH_BUILDER (self), NULL);

  if (get_timeline (self, error) == NULL)
    return NULL;
  if (self->capture == NULL)
    {
      (void) cug_fail_not_capturing (error);
      return NULL;
    }
  if (self->is_fork)
    return cug_fail_null (
        error, CAPTURE,
        "A fork cannot end the capture: join it, and end the builder that began it");

  ended = cug_capture_end (self->capture, error);
  cug_releases_run ();
  return ended ? g_object_ref (self->capture->graph) : NULL;
}

/**
 * cug_graph_builder_abort:
 * @self: a builder
 *
 * Stops recording and drops what was recorded, for the forks too. It does nothing if no capture is
 * open.
 *
 * A capture that is not relaxed stops in the next call on the thread that began it.
 *
 * Since: 1.0
 */
void
cug_graph_builder_abort (CugGraphBuilder *self)
{
  g_return_if_fail (CUG_IS_GRAPH_BUILDER (self));

  if (get_timeline (self, NULL) == NULL || self->capture == NULL)
    return;

  cug_capture_abort (self->capture);
  g_clear_pointer (&self->guard, cug_lifetime_unhold);
  cug_releases_run ();
}

/**
 * cug_graph_builder_get_graph:
 * @self: a builder
 * @error: return location for an error
 *
 * Gets what the last [method@GraphBuilder.end] returned.
 *
 * Returns: (transfer full): the graph
 *
 * Since: 1.0
 */
CugGraph *
cug_graph_builder_get_graph (CugGraphBuilder *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_val_if_fail (CUG_IS_GRAPH_BUILDER (self), NULL);

  if (get_timeline (self, error) == NULL)
    return NULL;
  if (self->capture == NULL)
    return cug_fail_null (error, CAPTURE,
                          "This builder has captured nothing yet: call begin() and end() first");

  locker = g_mutex_locker_new (&self->capture->lock);
  if (self->capture->open)
    return cug_fail_null (error, CAPTURE, "The graph is still being captured: call end() first");

  return cug_capture_check_failure (self->capture, error) ? g_object_ref (self->capture->graph)
                                                          : NULL;
}

/**
 * cug_graph_builder_fork:
 * @self: a builder
 * @error: return location for an error
 *
 * Starts a branch that runs beside this builder's later work. It must be joined before the capture
 * ends.
 *
 * Returns: (transfer full): a builder for the branch
 *
 * Since: 1.0
 */
CugGraphBuilder *
cug_graph_builder_fork (CugGraphBuilder *self, GError **error)
{
  g_autoptr (CugCapture) capture = cug_graph_builder_get_capture (self, error);
  g_autoptr (CugGraphBuilder) fork = NULL;

  if (capture == NULL)
    return NULL;

  fork =
      g_initable_new (CUG_TYPE_GRAPH_BUILDER, NULL, error, "device", self->parent_instance.device,
                      "priority", self->parent_instance.priority, NULL);
  if (fork == NULL)
    return NULL;
  if (!capture->recorder.klass->follow (&capture->recorder, fork->parent_instance.timeline,
                                        self->parent_instance.timeline, NULL, error))
    return NULL;

  fork->capture = g_steal_pointer (&capture);
  fork->is_fork = TRUE;
  return g_steal_pointer (&fork);
}

/**
 * cug_graph_builder_join:
 * @self: a builder
 * @other: another branch of the same capture
 * @error: return location for an error
 *
 * Makes this builder's later work wait for all that @other has recorded.
 *
 * Returns: whether it does
 *
 * Since: 1.0
 */
gboolean
cug_graph_builder_join (CugGraphBuilder *self, CugStream *other, GError **error)
{
  g_autoptr (CugRecorder) recorder = NULL;
  g_autoptr (CugCapture) capture = NULL;
  guint64 id;

  g_return_val_if_fail (CUG_IS_STREAM (other), FALSE);

  capture = cug_graph_builder_get_capture (self, error);
  if (capture == NULL || cug_stream_get_timeline (other, error) == NULL ||
      !cug_timeline_get_capture (other->timeline, &id, &recorder, error))
    return FALSE;
  if (recorder != &capture->recorder)
    return cug_fail (error, CAPTURE,
                     "Only a branch of the same capture can be joined: get one from fork()");

  return recorder->klass->follow (recorder, self->parent_instance.timeline, other->timeline, NULL,
                                  error);
}

/**
 * cug_graph_builder_get_last_node:
 * @self: a builder
 *
 * Gets the node that was last recorded on this builder, to name it or to find it in an executable.
 *
 * Returns: (transfer none) (nullable): the node, which belongs to the graph
 *
 * Since: 1.0
 */
CugNode *
cug_graph_builder_get_last_node (CugGraphBuilder *self)
{
  g_autoptr (CugCapture) open = cug_graph_builder_get_capture (self, NULL);
  g_autoptr (GMutexLocker) locker = NULL;
  CugCapture *capture;

  g_return_val_if_fail (CUG_IS_GRAPH_BUILDER (self), NULL);

  capture = open != NULL ? open : self->capture;
  if (get_timeline (self, NULL) == NULL || capture == NULL)
    return NULL;

  locker = g_mutex_locker_new (&capture->lock);
  return cug_graph_lend_node (
      capture->graph, cug_capture_get_last_vertex (capture, self->parent_instance.timeline));
}

/**
 * cug_graph_builder_keep_alive:
 * @self: a builder
 * @owner: an object that the recorded work needs
 * @error: return location for an error
 *
 * Is [method@Graph.keep_alive] for the graph that is being captured.
 *
 * Returns: whether it is kept
 *
 * Since: 1.0
 */
gboolean
cug_graph_builder_keep_alive (CugGraphBuilder *self, GObject *owner, GError **error)
{
  g_autoptr (CugCapture) capture = NULL;
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_val_if_fail (G_IS_OBJECT (owner), FALSE);

  capture = cug_graph_builder_get_capture (self, error);
  if (capture == NULL)
    return FALSE;

  locker = g_mutex_locker_new (&capture->lock);
  if (!cug_capture_check_usable (capture, error))
    return FALSE;

  return cug_topology_keep_owner (capture->topology, owner, error);
}

/**
 * cug_graph_builder_push_label:
 * @self: a builder
 * @text: any text
 * @error: return location for an error
 *
 * Opens a label within those that are open. Each node that this builder records until
 * [method@GraphBuilder.pop_label] has them in its [property@Node:label], and so do other libraries'
 * nodes, and those of forks that are made meanwhile. The capture's end closes all labels.
 *
 * Returns: whether it was opened
 *
 * Since: 1.1
 */
gboolean
cug_graph_builder_push_label (CugGraphBuilder *self, const char *text, GError **error)
{
  g_autoptr (CugCapture) capture = NULL;
  g_autoptr (GMutexLocker) locker = NULL;

  g_return_val_if_fail (text != NULL, FALSE);

  capture = cug_graph_builder_get_capture (self, error);
  if (capture == NULL)
    return FALSE;

  locker = g_mutex_locker_new (&capture->lock);
  return cug_capture_push_label (capture, self->parent_instance.timeline, text, error);
}

/**
 * cug_graph_builder_pop_label:
 * @self: a builder
 * @error: return location for an error
 *
 * Closes the label that this builder opened last.
 *
 * Returns: whether it had one
 *
 * Since: 1.1
 */
gboolean
cug_graph_builder_pop_label (CugGraphBuilder *self, GError **error)
{
  g_autoptr (CugCapture) capture = cug_graph_builder_get_capture (self, error);
  g_autoptr (GMutexLocker) locker = NULL;

  if (capture == NULL)
    return FALSE;

  locker = g_mutex_locker_new (&capture->lock);
  return cug_capture_pop_label (capture, self->parent_instance.timeline, error);
}

static gpointer
add_structure (CugGraphBuilder *self,
               const CugOperationClass *klass,
               CugCondition *condition,
               CugGraph *const *graphs,
               gsize n_graphs,
               GError **error)
{
  g_autoptr (CugCapture) capture = cug_graph_builder_get_capture (self, error);
  g_auto (CugNesting) nesting = { 0 };
  g_autoptr (GMutexLocker) locker = NULL;
  CugVertex *vertex;

  if (capture == NULL || !cug_nesting_init (&nesting, klass, condition, graphs, n_graphs, error))
    return NULL;

  locker = g_mutex_locker_new (&capture->lock);
  vertex = cug_capture_add (capture, self->parent_instance.timeline, &nesting.addition, error);
  return cug_graph_lend_node (capture->graph, vertex);
}

/**
 * cug_graph_builder_embed:
 * @self: a builder
 * @graph: the graph to copy in
 * @error: return location for an error
 *
 * Records a copy of @graph, as it is now, as one node.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugChildGraphNode *
cug_graph_builder_embed (CugGraphBuilder *self, CugGraph *graph, GError **error)
{
  return add_structure (self, &cug_child_class, NULL, &graph, 1, error);
}

/**
 * cug_graph_builder_add_if:
 * @self: a builder
 * @condition: what decides
 * @body: the graph to copy in
 * @error: return location for an error
 *
 * Records what [method@Graph.add_if] adds.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugIfNode *
cug_graph_builder_add_if (CugGraphBuilder *self,
                          CugCondition *condition,
                          CugGraph *body,
                          GError **error)
{
  return add_structure (self, &cug_if_class.operation, condition, &body, 1, error);
}

/**
 * cug_graph_builder_add_if_else:
 * @self: a builder
 * @condition: what decides
 * @then_body: what runs if it is not 0
 * @else_body: what runs if it is 0
 * @error: return location for an error
 *
 * Records what [method@Graph.add_if_else] adds.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugIfNode *
cug_graph_builder_add_if_else (CugGraphBuilder *self,
                               CugCondition *condition,
                               CugGraph *then_body,
                               CugGraph *else_body,
                               GError **error)
{
  return add_structure (self, &cug_if_class.operation, condition,
                        (CugGraph *[]){ then_body, else_body }, 2, error);
}

/**
 * cug_graph_builder_add_while:
 * @self: a builder
 * @condition: what decides, before each pass
 * @body: the graph to copy in
 * @error: return location for an error
 *
 * Records what [method@Graph.add_while] adds.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugWhileNode *
cug_graph_builder_add_while (CugGraphBuilder *self,
                             CugCondition *condition,
                             CugGraph *body,
                             GError **error)
{
  return add_structure (self, &cug_while_class.operation, condition, &body, 1, error);
}

/**
 * cug_graph_builder_add_switch:
 * @self: a builder
 * @condition: the index of the body to run
 * @bodies: (array length=n_bodies): the graphs to copy in
 * @n_bodies: the length of @bodies
 * @error: return location for an error
 *
 * Records what [method@Graph.add_switch] adds.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugSwitchNode *
cug_graph_builder_add_switch (CugGraphBuilder *self,
                              CugCondition *condition,
                              CugGraph *const *bodies,
                              gsize n_bodies,
                              GError **error)
{
  return add_structure (self, &cug_switch_class.operation, condition, bodies, n_bodies, error);
}
