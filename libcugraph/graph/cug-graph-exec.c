/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-graph-exec.h"

#include "core/cug-async-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "graph/cug-capture-private.h"
#include "graph/cug-edit-private.h"
#include "graph/cug-executable-private.h"
#include "graph/cug-graph-private.h"
#include "graph/cug-source-private.h"
#include "graph/nodes/cug-node-private.h"

/**
 * CugGraphExec:
 *
 * A graph that is ready to launch, at a cost that does not grow with its nodes.
 *
 * It outlives its graph, and keeps all that it uses. Its launches run one after another, on
 * whichever streams. An update changes later launches only, and is all or nothing: if the driver
 * cannot apply it in place it fails with %CUG_CUDA_ERROR_UPDATE_REFUSED, unless the executable was
 * made with %CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD.
 *
 * Since: 1.0
 */
struct _CugGraphExec
{
  GObject parent_instance;

  CugDevice *device;
  CugExecutable *executable; /* owned, see cug_lifetime_disown() */
  GHashTable *lent;          /* the nodes that callers have borrowed */
};

typedef struct
{
  CugOperation operation;
  CugOperand operands[1];
  GArray *earlier; /* the uses to wait for, or NULL */
} Launch;

typedef struct
{
  CugTopology *topology;
  CugVertex *vertex; /* NULL if several have the identity */
} Place;

G_DEFINE_FINAL_TYPE (CugGraphExec, cug_graph_exec, G_TYPE_OBJECT)

static void
cug_graph_exec_finalize (GObject *object)
{
  CugGraphExec *self = CUG_GRAPH_EXEC (object);

  g_hash_table_unref (self->lent);
  cug_lifetime_disown (self->executable);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_graph_exec_parent_class)->finalize (object);
}

static void
cug_graph_exec_class_init (CugGraphExecClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_graph_exec_finalize;

  /**
   * CugGraphExec:device:
   *
   * The device that it runs on.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "device", CUG_TYPE_DEVICE, G_CALLBACK (cug_graph_exec_get_device));

  /**
   * CugGraphExec:flags:
   *
   * How it was made.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "flags", CUG_TYPE_INSTANTIATE_FLAGS,
                        G_CALLBACK (cug_graph_exec_get_flags));

  /**
   * CugGraphExec:launch-count:
   *
   * How often it has been launched. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "launch-count", G_TYPE_UINT64,
                        G_CALLBACK (cug_graph_exec_get_launch_count));

  /**
   * CugGraphExec:rebuild-count:
   *
   * How many updates needed a rebuild. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "rebuild-count", G_TYPE_UINT64,
                        G_CALLBACK (cug_graph_exec_get_rebuild_count));
}

static void
cug_graph_exec_init (CugGraphExec *self)
{
  self->lent = g_hash_table_new_full (NULL, NULL, g_object_unref, NULL);
}

static CugExecutableLock *
lock (CugGraphExec *self, GError **error)
{
  g_return_val_if_fail (CUG_IS_GRAPH_EXEC (self), NULL);

  return self->executable != NULL || cug_fail_unmade (error, "executable", "Graph.instantiate()")
             ? cug_executable_lock (self->executable, error)
             : NULL;
}

/**
 * cug_graph_instantiate:
 * @self: a graph
 * @flags: how to make it
 * @error: return location for an error
 *
 * Makes an executable from the graph as it is now. A graph can have many.
 *
 * Returns: (transfer full): the executable
 *
 * Since: 1.0
 */
CugGraphExec *
cug_graph_instantiate (CugGraph *self, CugInstantiateFlags flags, GError **error)
{
  CugExecutable *executable;
  CugTopology *topology;
  CugGraphExec *exec;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  if (flags & ~(CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD | CUG_INSTANTIATE_FLAGS_PARALLEL |
                CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS | CUG_INSTANTIATE_FLAGS_OVERLAP))
    return cug_fail_null (error, INVALID_ARGUMENT, "0x%x holds no instantiate flags", flags);

  cug_releases_run ();
  if ((topology = cug_graph_get_definition (self, error)) == NULL ||
      (executable = cug_executable_new (topology, flags, error)) == NULL)
    return NULL;

  exec = g_object_new (CUG_TYPE_GRAPH_EXEC, NULL);
  exec->device = g_object_ref (topology->device);
  exec->executable = cug_lifetime_ref (executable);
  return exec;
}

static inline gboolean
check_device (const CugExecutable *executable, const CugContext *context, GError **error)
{
  return executable->lifetime.context->handle == context->handle ||
         cug_fail (error, INVALID_ARGUMENT,
                   "The stream belongs to another device than the executable");
}

static gboolean
check_launch (const CugOperation *self, CugContext *context, GError **error)
{
  const CugExecutable *executable = (const CugExecutable *) self->operands[0].lifetime;

  if (G_UNLIKELY (executable->broken))
    return cug_fail (error, DRIVER,
                     "The driver failed in the middle of an update of this executable: instantiate "
                     "the graph again");

  return check_device (executable, context, error);
}

static CUgraphExec
get_handle (const CugOperation *self)
{
  return ((const CugExecutable *) self->operands[0].lifetime)->instance->exec;
}

static gboolean
enqueue_launch (const CugOperation *operation, const CugSite *site, GError **error)
{
  const Launch *self = (const Launch *) operation;

  if (self->earlier != NULL && !cug_uses_order_stream (self->earlier, site->stream, error))
    return FALSE;

  return cug_context_check (site->context,
                            site->driver->GraphLaunch (get_handle (operation), site->stream),
                            "launch the graph", error);
}

static gboolean
enqueue_upload (const CugOperation *self, const CugSite *site, GError **error)
{
  return cug_context_check (site->context,
                            site->driver->GraphUpload (get_handle (self), site->stream),
                            "upload the graph", error);
}

static gboolean
launch_now (CugExecutable *executable, CugStream *stream, GError **error)
{
  static const CugOperationClass launch_class = { CUG_OPERATION_EAGER, "launch", check_launch,
                                                  enqueue_launch };
  g_autoptr (GArray) earlier =
      executable->rebuilt ? cug_lifetime_list_uses (&executable->lifetime) : NULL;
  Launch launch = { .operands = { { &executable->lifetime } }, .earlier = earlier };

  if (earlier != NULL)
    cug_uses_fence (earlier);

  CUG_OPERATION_INIT (&launch, &launch_class);
  if (!cug_stream_submit (stream, &launch.operation, error))
    return FALSE;

  if (executable->root->pinned && executable->launch_count == 0)
    cug_topology_wake_allocations (executable->root);
  executable->rebuilt = FALSE;
  __atomic_store_n (&executable->launch_count, executable->launch_count + 1, __ATOMIC_RELAXED);
  return TRUE;
}

static gboolean
enqueue_as_child (const CugOperation *self, const CugSite *site, GError **error)
{
  CUgraphNodeParams parameters = { CU_GRAPH_NODE_TYPE_GRAPH };
  CugDriverCapture capture;
  CUgraphNode node;
  CUresult result = cug_driver_read_capture (site->driver, site->stream, &capture);

  parameters.graph.graph = ((const CugInstance *) self->operands[0].lifetime)->graph;
  if (result == CUDA_SUCCESS)
    result = site->driver->GraphAddNode (&node, capture.graph, capture.frontier, NULL,
                                         capture.frontier_size, &parameters);
  if (result == CUDA_SUCCESS)
    result = site->driver->StreamUpdateCaptureDependencies (site->stream, &node, NULL, 1,
                                                            CU_STREAM_SET_CAPTURE_DEPENDENCIES);

  return cug_context_check (
      site->context, result,
      "add the graph to a foreign capture, which takes none with conditionals", error);
}

static gboolean
launch_into_foreign_capture (CugExecutable *executable, CugStream *stream, GError **error)
{
  static const CugOperationClass child_class = { CUG_OPERATION_CHILD, "child graph",
                                                 .enqueue = enqueue_as_child };
  g_autoptr (CugTopology) snapshot =
      cug_topology_copy (executable->root, CUG_COPY_SNAPSHOT, 0, FALSE);
  g_autoptr (CugInstance) instance = NULL;
  g_auto (CugScope) scope = { 0 };
  Launch launch = { 0 };

  snapshot->never_instantiated = TRUE;
  if (!cug_scope_enter (&scope, executable->lifetime.context, error) ||
      (instance = cug_derive (snapshot, NULL, error)) == NULL)
    return FALSE;

  cug_lifetime_keep (instance, g_steal_pointer (&snapshot));
  launch.operands[0].lifetime = &instance->lifetime;
  CUG_OPERATION_INIT (&launch, &child_class);
  return cug_stream_submit (stream, &launch.operation, error);
}

static gboolean
launch_into_capture (CugExecutable *executable,
                     CugStream *stream,
                     CugRecorder *recorder,
                     GError **error)
{
  CugStructure child;

  if (executable->root->pinned)
    return cug_fail_pinned (error, "embed");
  if (!check_device (executable, stream->device->context, error))
    return FALSE;
  if (recorder == NULL)
    return launch_into_foreign_capture (executable, stream, error);

  return cug_structure_init (&child, CUG_OPERATION_CHILD, NULL, error) &&
         cug_capture_add ((CugCapture *) recorder, stream->timeline, &child.operation,
                          &(GPtrArray){ (gpointer *) &executable->root, 1 }, error) != NULL;
}

/**
 * cug_graph_exec_launch:
 * @self: an executable
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Launches the graph. In a capture, this records a copy of it as it is now, and does not count as
 * a launch.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_graph_exec_launch (CugGraphExec *self, CugStream *stream, GError **error)
{
  g_autoptr (CugExecutableLock) executable = NULL;
  g_autoptr (CugRecorder) recorder = NULL;
  CugTimeline *timeline;
  guint64 capture = 0;

  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  if ((timeline = cug_stream_get_timeline (stream, error)) == NULL ||
      (executable = lock (self, error)) == NULL)
    return FALSE;
  if (G_UNLIKELY (cug_timeline_may_be_capturing (timeline)) &&
      !cug_timeline_get_capture (timeline, &capture, &recorder, error))
    return FALSE;

  return G_LIKELY (capture == 0) ? launch_now (executable, stream, error)
                                 : launch_into_capture (executable, stream, recorder, error);
}

/**
 * cug_graph_exec_launch_async:
 * @self: an executable
 * @stream: the stream that runs it
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Launches the graph before it returns, and reports when that launch has completed.
 *
 * Since: 1.0
 */
void
cug_graph_exec_launch_async (CugGraphExec *self,
                             CugStream *stream,
                             GCancellable *cancellable,
                             GAsyncReadyCallback callback,
                             gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  CugTimeline *timeline;
  GError *error = NULL;

  g_return_if_fail (CUG_IS_GRAPH_EXEC (self));
  g_return_if_fail (CUG_IS_STREAM (stream));

  task = cug_task_new (self, cancellable, callback, user_data, cug_graph_exec_launch_async);
  if ((timeline = cug_stream_get_running_timeline (stream, &error)) != NULL &&
      cug_graph_exec_launch (self, stream, &error))
    cug_task_return_after (task, timeline);
  else
    g_task_return_error (task, error);
}

/**
 * cug_graph_exec_launch_finish:
 * @self: an executable
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@GraphExec.launch_async].
 *
 * Returns: whether the launch succeeded
 *
 * Since: 1.0
 */
gboolean
cug_graph_exec_launch_finish (CugGraphExec *self, GAsyncResult *result, GError **error)
{
  return cug_task_finish (self, result, cug_graph_exec_launch_async, error);
}

/**
 * cug_graph_exec_upload:
 * @self: an executable
 * @stream: the stream to order it in
 * @error: return location for an error
 *
 * Sends the graph to the device now, so that the first launch is as quick as the others. A graph
 * whose kernels update its own nodes needs this before its first launch, and after each update.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_graph_exec_upload (CugGraphExec *self, CugStream *stream, GError **error)
{
  static const CugOperationClass upload_class = { CUG_OPERATION_EAGER, "graph upload", check_launch,
                                                  enqueue_upload };
  g_autoptr (CugExecutableLock) executable = NULL;
  g_auto (CugScope) scope = { 0 };
  Launch upload = { 0 };

  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  if ((executable = lock (self, error)) == NULL ||
      !cug_scope_enter (&scope, executable->lifetime.context, error))
    return FALSE;

  upload.operands[0].lifetime = &executable->lifetime;
  CUG_OPERATION_INIT (&upload, &upload_class);
  return cug_stream_submit (stream, &upload.operation, error);
}

/**
 * cug_graph_exec_update:
 * @self: an executable
 * @graph: a graph with the same types of node, in the same order and with the same edges
 * @error: return location for an error
 *
 * Makes later launches do what @graph does now. That also undoes changes made through
 * [method@GraphExec.get_node] and [method@GraphExec.rebind]. Only the nodes that differ cost a
 * driver call.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_graph_exec_update (CugGraphExec *self, CugGraph *graph, GError **error)
{
  g_autoptr (CugExecutableLock) executable = NULL;
  CugTopology *definition;

  g_return_val_if_fail (CUG_IS_GRAPH (graph), FALSE);

  return (executable = lock (self, error)) != NULL &&
         (definition = cug_graph_get_definition (graph, error)) != NULL &&
         cug_executable_update (executable, executable->root, definition, error);
}

/**
 * cug_graph_exec_rebind:
 * @self: an executable
 * @originals: (array length=n_originals): buffers of the definition, also if they were rebound
 *   before
 * @n_originals: the length of @originals
 * @replacements: (array length=n_replacements): a buffer of the same size for each
 * @n_replacements: the length of @replacements
 * @error: return location for an error
 *
 * Swaps buffers in every node at once, in bodies too, with slices and views at their offsets. It
 * is refused if a kernel that other code launched refers to one. An address that was copied into a
 * struct or into memory is not seen.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_graph_exec_rebind (CugGraphExec *self,
                       CugBuffer *const *originals,
                       gsize n_originals,
                       CugBuffer *const *replacements,
                       gsize n_replacements,
                       GError **error)
{
  g_autoptr (CugExecutableLock) executable = lock (self, error);

  if (executable == NULL)
    return FALSE;
  if (n_originals != n_replacements)
    return cug_fail (error, INVALID_ARGUMENT, "There are %zu replacements for %zu originals",
                     n_replacements, n_originals);

  return cug_executable_rebind (executable, originals, replacements, n_originals, error);
}

static gboolean
add_to_index (CugTopology *topology, CugVertex *vertex, gpointer index)
{
  const guint64 names[] = { vertex->identity.id, vertex->identity.origin, vertex->latest.id,
                            vertex->latest.origin };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    {
      Place *place = g_hash_table_lookup (index, cug_address_to_pointer (names[i]));

      if (place == NULL)
        g_hash_table_insert (index, cug_address_to_pointer (names[i]),
                             g_memdup2 (&(Place){ topology, vertex }, sizeof (Place)));
      else if (place->vertex != vertex)
        place->vertex = NULL;
    }

  return TRUE;
}

/**
 * cug_graph_exec_get_node:
 * @self: an executable
 * @node: a node of the graph that it was made or last updated from; or one that was copied, once,
 *   into a body or child of that
 * @error: return location for an error
 *
 * Gets the executable's own form of a node. It has the same class, and its setters change later
 * launches and leave the definition alone.
 *
 * Returns: (transfer none): the node, which works while the executable is open
 *
 * Since: 1.0
 */
CugNode *
cug_graph_exec_get_node (CugGraphExec *self, CugNode *node, GError **error)
{
  g_autoptr (CugExecutableLock) executable = NULL;
  g_autofree char *label = NULL;
  const Place *place;
  CugNode *own;

  g_return_val_if_fail (CUG_IS_NODE (node), NULL);

  if ((executable = lock (self, error)) == NULL || !cug_node_check_made (node, error))
    return NULL;

  if (executable->index == NULL)
    {
      executable->index = g_hash_table_new_full (NULL, NULL, NULL, g_free);
      cug_topology_walk (executable->root, add_to_index, executable->index);
    }

  if ((place = g_hash_table_lookup (executable->index,
                                    cug_address_to_pointer (node->vertex->identity.id))) == NULL)
    place = g_hash_table_lookup (executable->index,
                                 cug_address_to_pointer (node->vertex->identity.origin));

  if (place != NULL && place->vertex != NULL)
    {
      own = cug_vertex_get_node (place->topology, place->vertex);
      g_hash_table_add (self->lent, own);
      return own;
    }

  label = cug_vertex_get_label (node->vertex);
  return cug_fail_null (
      error, INVALID_ARGUMENT,
      place == NULL
          ? "The %s belongs to another graph, or was added after the executable was made"
          : "The %s was copied in more than once: pass the node of the body or child that you mean",
      label);
}

/**
 * cug_graph_exec_get_device:
 * @self: an executable
 *
 * Gets the device that it runs on.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_graph_exec_get_device (CugGraphExec *self)
{
  g_return_val_if_fail (CUG_IS_GRAPH_EXEC (self), NULL);

  return self->device;
}

/**
 * cug_graph_exec_get_flags:
 * @self: an executable
 *
 * Gets how it was made.
 *
 * Returns: the flags
 *
 * Since: 1.0
 */
CugInstantiateFlags
cug_graph_exec_get_flags (CugGraphExec *self)
{
  g_return_val_if_fail (CUG_IS_GRAPH_EXEC (self), 0);

  return self->executable != NULL ? self->executable->flags : CUG_INSTANTIATE_FLAGS_NONE;
}

/**
 * cug_graph_exec_get_launch_count:
 * @self: an executable
 *
 * Counts its launches, whether they have completed or not.
 *
 * Returns: the count
 *
 * Since: 1.0
 */
guint64
cug_graph_exec_get_launch_count (CugGraphExec *self)
{
  g_return_val_if_fail (CUG_IS_GRAPH_EXEC (self), 0);

  return self->executable != NULL
             ? __atomic_load_n (&self->executable->launch_count, __ATOMIC_RELAXED)
             : 0;
}

/**
 * cug_graph_exec_get_rebuild_count:
 * @self: an executable
 *
 * Counts the updates that the driver could not apply in place.
 *
 * Returns: the count
 *
 * Since: 1.0
 */
guint64
cug_graph_exec_get_rebuild_count (CugGraphExec *self)
{
  g_return_val_if_fail (CUG_IS_GRAPH_EXEC (self), 0);

  return self->executable != NULL
             ? __atomic_load_n (&self->executable->rebuild_count, __ATOMIC_RELAXED)
             : 0;
}

/**
 * cug_graph_exec_to_dot:
 * @self: an executable
 * @error: return location for an error
 *
 * Draws what a launch would run now, with the edges that really apply.
 *
 * Returns: (transfer full): the text, for Graphviz
 *
 * Since: 1.0
 */
char *
cug_graph_exec_to_dot (CugGraphExec *self, GError **error)
{
  g_autoptr (CugExecutableLock) executable = lock (self, error);

  return executable != NULL ? cug_topology_to_dot (executable->root) : NULL;
}

/**
 * cug_graph_exec_close:
 * @self: an executable
 *
 * Releases it and what it keeps once its launches have completed, without waiting for that. Later
 * use of it or of its nodes fails with %CUG_CUDA_ERROR_CLOSED.
 *
 * Since: 1.0
 */
void
cug_graph_exec_close (CugGraphExec *self)
{
  g_return_if_fail (CUG_IS_GRAPH_EXEC (self));

  cug_lifetime_close (self->executable);
  cug_releases_run ();
}
