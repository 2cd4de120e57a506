/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-graph-exec-private.h"

#include "core/cug-async-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "graph/cug-graph-private.h"
#include "graph/cug-port-private.h"
#include "graph/cug-workspace-private.h"
#include "graph/nodes/cug-node-search-private.h"
#include "graph/nodes/cug-notices-private.h"
#include "graph/passes/cug-pipeline-private.h"
#include "graph/plan/cug-plan-dot-private.h"
#include "graph/update/cug-compare-private.h"
#include "graph/update/cug-instantiate-private.h"
#include "graph/update/cug-rebind-private.h"
#include "graph/update/cug-replay-private.h"

/**
 * CugGraphExec:
 *
 * A graph that is ready to launch, at a cost that does not grow with its nodes.
 *
 * Make one once with [method@Graph.instantiate], and launch it often. Give it new data through its
 * [class@Port]s, which is far quicker than instantiating again:
 *
 * ```c
 * g_autoptr (CugGraphExec) fast =
 *     cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, &error);
 *
 * for (int i = 0; i < 10; i++)
 *   cug_graph_exec_launch_with (fast, stream, CUG_NAMES ("a"), CUG_ARGS (i), &error);
 * cug_stream_synchronize (stream, &error);
 * ```
 *
 * It outlives its graph, and keeps all that it uses. Its launches run one after another, on
 * whichever streams. An update changes later launches only, and is all or nothing: if the driver
 * cannot apply it in place it fails with %CUG_CUDA_ERROR_UPDATE_REFUSED, unless the executable was
 * made with %CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD or %CUG_INSTANTIATE_FLAGS_OPTIMIZE.
 *
 * [method@GraphExec.explain] says what was optimised, and [method@GraphExec.profile] where the
 * time goes.
 *
 * See [Updates](graphs.html#updates).
 *
 * Since: 1.0
 */
struct _CugGraphExec
{
  GObject parent_instance;

  CugDevice *device;
  CugExecutable *executable; /* owned, see cug_lifetime_disown() */
  GHashTable *lent;          /* the nodes and ports that callers have borrowed */
};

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

CugExecutableLock *
cug_graph_exec_lock (CugGraphExec *self, GError **error)
{
  g_return_val_if_fail (CUG_IS_GRAPH_EXEC (self), NULL);

  if (G_UNLIKELY (self->executable == NULL))
    return cug_fail_null (error, CLOSED,
                          "This executable is empty: get one from Graph.instantiate()");

  return cug_executable_lock (self->executable, error);
}

gpointer
cug_graph_exec_lend (CugGraphExec *self, gpointer object)
{
  g_hash_table_add (self->lent, object);
  return object;
}

/* Takes the lock and the changes that were applied under it, or NULL if none were. */
static gboolean
unlock_and_notify (CugExecutableLock *lock, GArray *changes)
{
  gboolean applied = changes != NULL;
  GArray *notices = NULL;

  if (applied)
    cug_notices_add_all (&notices, changes);

  cug_executable_unlock (lock);
  g_clear_pointer (&changes, g_array_unref);
  cug_notices_send (notices);
  return applied;
}

static CugGraphExec *
instantiate_graph (CugGraph *self, CugInstantiateFlags flags, CugWorkArea *shared, GError **error)
{
  CugExecutable *executable;
  CugTopology *topology;
  CugGraphExec *exec;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  if (flags >= 2 * CUG_INSTANTIATE_FLAGS_OPTIMIZE)
    return cug_fail_null (error, INVALID_ARGUMENT, "0x%x is no combination of instantiate flags",
                          flags);

  cug_releases_run ();
  topology = cug_graph_get_definition (self, error);
  if (topology == NULL)
    return NULL;

  if (shared != NULL && shared->lifetime.context->handle != topology->lifetime.context->handle)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "The workspace belongs to another device than the graph: make one for each device");

  executable = cug_topology_instantiate (topology, flags, shared, error);
  if (executable == NULL)
    return NULL;

  exec = g_object_new (CUG_TYPE_GRAPH_EXEC, NULL);
  exec->device = g_object_ref (topology->device);
  exec->executable = cug_lifetime_ref (executable);
  return exec;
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
  return instantiate_graph (self, flags, NULL, error);
}

/**
 * cug_graph_instantiate_with_workspace:
 * @self: a graph
 * @flags: how to make it
 * @workspace: where its temporaries go
 * @error: return location for an error
 *
 * Is [method@Graph.instantiate] with a workspace that other executables may share. It grows if this one
 * needs more. The launches of all that share it run one after another.
 *
 * Returns: (transfer full): the executable
 *
 * Since: 1.1
 */
CugGraphExec *
cug_graph_instantiate_with_workspace (CugGraph *self,
                                      CugInstantiateFlags flags,
                                      CugWorkspace *workspace,
                                      GError **error)
{
  g_autoptr (CugWorkArea) area = NULL;
  CugGraphExec *exec;
  guint64 size;

  g_return_val_if_fail (CUG_IS_WORKSPACE (workspace), NULL);

  area = cug_workspace_hold (workspace, error);
  if (area == NULL)
    return NULL;

  size = cug_workspace_get_size (workspace);
  exec = instantiate_graph (self, flags, area, error);
  if (cug_workspace_get_size (workspace) != size)
    g_object_notify (G_OBJECT (workspace), "size");
  return exec;
}

/* Takes the lock. */
static gboolean
launch_with_pending_ports (CugExecutableLock *lock, CugStream *stream, GError **error)
{
  g_auto (CugPortWatch) watch = { 0 };
  g_autoptr (CugExecutableLock) executable = lock;
  gboolean is_launched;

  cug_port_watch_add_pending (&watch, executable);
  is_launched = cug_executable_launch (executable, stream, NULL, 0, error);
  cug_port_watch_finish (&watch);
  return is_launched;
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
  CugExecutableLock *executable;
  gboolean is_launched;

  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  if (cug_stream_get_timeline (stream, error) == NULL)
    return FALSE;

  executable = cug_graph_exec_lock (self, error);
  if (executable == NULL)
    return FALSE;
  if (G_UNLIKELY (executable->pending_ports->len > 0))
    return launch_with_pending_ports (executable, stream, error);

  is_launched = cug_executable_launch (executable, stream, NULL, 0, error);
  cug_executable_unlock (executable);
  return is_launched;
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
  timeline = cug_stream_get_running_timeline (stream, &error);
  if (timeline != NULL && cug_graph_exec_launch (self, stream, &error))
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
  g_autoptr (CugExecutableLock) executable = NULL;

  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  executable = cug_graph_exec_lock (self, error);
  return executable != NULL && cug_executable_upload (executable, stream, error);
}

/**
 * cug_graph_exec_update:
 * @self: an executable
 * @graph: a graph with the same types of node, in the same order, with the same edges and ports
 * @error: return location for an error
 *
 * Makes later launches do what @graph does now. That also undoes changes made through
 * [method@GraphExec.get_node], [method@GraphExec.rebind] and its ports. Only the nodes that differ
 * or use a port cost a driver call.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_graph_exec_update (CugGraphExec *self, CugGraph *graph, GError **error)
{
  g_auto (CugPortWatch) watch = { 0 };
  CugExecutableLock *executable;
  CugTopology *definition;

  g_return_val_if_fail (CUG_IS_GRAPH (graph), FALSE);

  definition = cug_graph_get_definition (graph, error);
  if (definition == NULL)
    return FALSE;

  executable = cug_graph_exec_lock (self, error);
  if (executable == NULL)
    return FALSE;

  for (guint i = 0; i < cug_ports_count (executable->root->ports); i++)
    cug_port_watch_add (&watch, executable, i, TRUE);

  return unlock_and_notify (
      executable, cug_executable_update (executable, executable->root, definition, error));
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
 * Swaps buffers in every node at once, in bodies too. Every operand within an original's bytes moves
 * to the same offset in its replacement, however it was sliced or wrapped.
 *
 * It is refused if a use cannot be moved: an address within an original in a kernel that other code
 * launched, in an integer or in a struct, or marked memory that a node may reach through an address.
 * An address that is stored in memory is not seen unless its buffer is marked. A port moves with its
 * bytes, and must move whole.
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
  const CugSwaps swaps = {
    .originals = originals,
    .n_originals = n_originals,
    .replacements = replacements,
    .n_replacements = n_replacements,
  };
  CugExecutableLock *executable = cug_graph_exec_lock (self, error);

  return executable != NULL &&
         unlock_and_notify (executable, cug_executable_rebind (executable, &swaps, error));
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
  CugTopology *topology;
  CugVertex *vertex;

  g_return_val_if_fail (CUG_IS_NODE (node), NULL);

  executable = cug_graph_exec_lock (self, error);
  if (executable == NULL || !cug_node_check_made (node, error))
    return NULL;

  vertex = cug_lineage_find (executable->lineage, executable->root, node->vertex, &topology, error);
  if (vertex == NULL)
    return NULL;

  return cug_graph_exec_lend (self, cug_vertex_get_node (executable, topology, vertex));
}

/**
 * cug_graph_exec_get_nodes:
 * @self: an executable
 *
 * Lists its own nodes in order of creation, without those in bodies and children.
 *
 * Returns: (transfer container) (element-type CugNode): the nodes; none if it is closed
 *
 * Since: 1.1
 */
GPtrArray *
cug_graph_exec_get_nodes (CugGraphExec *self)
{
  g_autoptr (CugExecutableLock) executable = cug_graph_exec_lock (self, NULL);
  GPtrArray *nodes = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; executable != NULL && i < executable->root->count; i++)
    {
      CugNode *node = cug_vertex_get_node (executable, executable->root,
                                           cug_topology_get (executable->root, i));

      g_ptr_array_add (nodes, g_object_ref (cug_graph_exec_lend (self, node)));
    }

  return nodes;
}

/**
 * cug_graph_exec_find_nodes:
 * @self: an executable
 * @pattern: text in which `*` stands for any characters, and `?` for one
 *
 * Is [method@Graph.find_nodes] for the executable's own nodes.
 *
 * Returns: (transfer container) (element-type CugNode): the nodes, in order of creation
 *
 * Since: 1.1
 */
GPtrArray *
cug_graph_exec_find_nodes (CugGraphExec *self, const char *pattern)
{
  g_autoptr (CugExecutableLock) executable = NULL;

  g_return_val_if_fail (pattern != NULL, NULL);

  executable = cug_graph_exec_lock (self, NULL);
  return executable != NULL ? cug_topology_find_nodes (executable->root, executable, pattern)
                            : g_ptr_array_new ();
}

/**
 * cug_graph_exec_keep_alive:
 * @self: an executable
 * @owner: an object that its work needs
 * @error: return location for an error
 *
 * Keeps @owner until this executable and its launches are gone, as [method@Graph.keep_alive] does for a
 * graph.
 *
 * Returns: whether it is kept
 *
 * Since: 1.1
 */
gboolean
cug_graph_exec_keep_alive (CugGraphExec *self, GObject *owner, GError **error)
{
  g_autoptr (CugExecutableLock) executable = NULL;

  g_return_val_if_fail (G_IS_OBJECT (owner), FALSE);

  executable = cug_graph_exec_lock (self, error);
  return executable != NULL && cug_topology_keep_owner (executable->root, owner, error);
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
  g_autoptr (CugExecutableLock) executable = cug_graph_exec_lock (self, error);

  return executable != NULL ? cug_plan_to_dot (executable->plan, executable->root) : NULL;
}

/**
 * cug_graph_exec_explain:
 * @self: an executable
 * @error: return location for an error
 *
 * Says what each optimisation did when the executable was last built, and which nodes it left alone
 * and why. The text is for people, and its wording may change.
 *
 * Returns: (transfer full): a few lines of text
 *
 * Since: 1.1
 */
char *
cug_graph_exec_explain (CugGraphExec *self, GError **error)
{
  g_autoptr (CugExecutableLock) executable = cug_graph_exec_lock (self, error);

  return executable != NULL ? cug_plan_explain (executable->plan, executable->flags) : NULL;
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
