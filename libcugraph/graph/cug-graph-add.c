/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Adding each kind of node to a graph. */

#include "graph/cug-graph-add-private.h"

#include "core/cug-callback-private.h"
#include "core/cug-event-private.h"
#include "core/cug-releases-private.h"
#include "graph/capture/cug-allocation-nodes-private.h"
#include "graph/cug-graph-private.h"
#include "kernel/cug-blas-private.h"
#include "kernel/cug-condition.h"
#include "kernel/cug-launch-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-copy-private.h"
#include "memory/cug-fill-private.h"
#include "memory/cug-strided-view.h"
#include "memory/cug-temporary-private.h"

static GPtrArray *
find_vertices (
    CugGraph *self, CugNode *const *nodes, gsize n_nodes, CugTopology **topology, GError **error)
{
  g_autoptr (GPtrArray) vertices = g_ptr_array_new ();

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  g_return_val_if_fail (nodes != NULL || n_nodes == 0, NULL);

  *topology = cug_graph_get_editable (self, error);
  if (*topology == NULL)
    return NULL;

  for (gsize i = 0; i < n_nodes; i++)
    {
      CugVertex *vertex;

      g_return_val_if_fail (CUG_IS_NODE (nodes[i]), NULL);

      vertex = cug_graph_find_vertex (self, nodes[i], error);
      if (vertex == NULL)
        return NULL;
      g_ptr_array_add (vertices, vertex);
    }

  return g_steal_pointer (&vertices);
}

static gpointer
add_vertex (CugGraph *self,
            CugNode *const *after,
            gsize n_after,
            const CugAddition *addition,
            GError **error)
{
  CugTopology *topology;
  g_autoptr (GPtrArray) vertices = find_vertices (self, after, n_after, &topology, error);

  if (vertices == NULL)
    return NULL;

  return cug_graph_lend_node (self, cug_topology_add (topology, vertices, addition, error));
}

gpointer
cug_graph_add_operation (CugGraph *self,
                         CugNode *const *after,
                         gsize n_after,
                         const CugOperation *operation,
                         GError **error)
{
  return add_vertex (self, after, n_after, &(CugAddition){ .operation = operation }, error);
}

static gpointer
add_structure (CugGraph *self,
               CugNode *const *after,
               gsize n_after,
               const CugOperationClass *klass,
               CugCondition *condition,
               CugGraph *const *graphs,
               gsize n_graphs,
               GError **error)
{
  g_auto (CugNesting) nesting = { 0 };

  if (!cug_nesting_init (&nesting, klass, condition, graphs, n_graphs, error))
    return NULL;

  return add_vertex (self, after, n_after, &nesting.addition, error);
}

static gpointer
add_event (CugGraph *self,
           CugNode *const *after,
           gsize n_after,
           const CugOperationClass *klass,
           CugEvent *event,
           GError **error)
{
  CugEventOperation operation;

  g_return_val_if_fail (CUG_IS_EVENT (event), NULL);

  if (!cug_event_operation_init (&operation, klass, event, error))
    return NULL;

  return cug_graph_add_operation (self, after, n_after, &operation.operation, error);
}

/**
 * cug_graph_add_empty:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @error: return location for an error
 *
 * Adds a node that only orders others.
 *
 * In C, `CUG_AFTER (a, b)` gives @after and @n_after.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugEmptyNode *
cug_graph_add_empty (CugGraph *self, CugNode *const *after, gsize n_after, GError **error)
{
  return add_structure (self, after, n_after, &cug_empty_class, NULL, NULL, 0, error);
}

/**
 * cug_graph_add_kernel:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @kernel: the kernel
 * @config: the grid and the block
 * @arguments: (array length=n_arguments) (nullable): one value for each parameter
 * @n_arguments: the length of @arguments
 * @error: return location for an error
 *
 * Adds a launch, as [method@Kernel.launch] describes it.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugKernelNode *
cug_graph_add_kernel (CugGraph *self,
                      CugNode *const *after,
                      gsize n_after,
                      CugKernel *kernel,
                      const CugLaunchConfig *config,
                      const GValue *arguments,
                      gsize n_arguments,
                      GError **error)
{
  g_autoptr (CugOperation) launch = NULL;

  g_return_val_if_fail (CUG_IS_KERNEL (kernel), NULL);
  g_return_val_if_fail (config != NULL, NULL);

  launch = cug_launch_new (kernel, config, arguments, n_arguments, error);
  if (launch == NULL)
    return NULL;

  return cug_graph_add_operation (self, after, n_after, launch, error);
}

/**
 * cug_graph_add_memcpy:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @destination: the buffer to copy to
 * @source: the buffer to copy from
 * @size: how many bytes, from the start; or -1 for all, if the two sizes are equal
 * @error: return location for an error
 *
 * Adds a copy. The node keeps the whole buffers, so its size can change later.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugMemcpyNode *
cug_graph_add_memcpy (CugGraph *self,
                      CugNode *const *after,
                      gsize n_after,
                      CugBuffer *destination,
                      CugBuffer *source,
                      gint64 size,
                      GError **error)
{
  CugCopy copy;

  g_return_val_if_fail (CUG_IS_BUFFER (destination), NULL);
  g_return_val_if_fail (CUG_IS_BUFFER (source), NULL);

  if (!cug_copy_init_buffers (&copy, destination, source, size, error))
    return NULL;

  return cug_graph_add_operation (self, after, n_after, &copy.operation, error);
}

/**
 * cug_graph_add_memcpy_views:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @destination: the view to copy to
 * @source: the view to copy from
 * @error: return location for an error
 *
 * Adds a copy, as [method@StridedView.copy_to] describes it.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugMemcpyNode *
cug_graph_add_memcpy_views (CugGraph *self,
                            CugNode *const *after,
                            gsize n_after,
                            CugStridedView *destination,
                            CugStridedView *source,
                            GError **error)
{
  CugCopy copy;

  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (destination), NULL);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (source), NULL);

  if (!cug_copy_init_views (&copy, destination, source, error))
    return NULL;

  return cug_graph_add_operation (self, after, n_after, &copy.operation, error);
}

/**
 * cug_graph_add_memset:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @destination: the buffer
 * @value: an integer that fits @width, signed or unsigned
 * @width: 1, 2, 4 or 8 bytes
 * @error: return location for an error
 *
 * Adds a fill, as [method@Buffer.fill] describes it.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugMemsetNode *
cug_graph_add_memset (CugGraph *self,
                      CugNode *const *after,
                      gsize n_after,
                      CugBuffer *destination,
                      gint64 value,
                      guint width,
                      GError **error)
{
  CugFill fill;

  g_return_val_if_fail (CUG_IS_BUFFER (destination), NULL);

  if (!cug_fill_init (&fill, destination, error))
    return NULL;
  if (!cug_fill_set_integer (&fill, value, width, error))
    return NULL;

  return cug_graph_add_operation (self, after, n_after, &fill.operation, error);
}

/**
 * cug_graph_add_memset_pattern:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @destination: the buffer
 * @pattern: bytes whose length divides the buffer's size
 * @error: return location for an error
 *
 * Adds a fill, as [method@Buffer.fill_pattern] describes it.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugMemsetNode *
cug_graph_add_memset_pattern (CugGraph *self,
                              CugNode *const *after,
                              gsize n_after,
                              CugBuffer *destination,
                              GBytes *pattern,
                              GError **error)
{
  g_autoptr (CugBuffer) storage = NULL;
  CugFill fill;

  g_return_val_if_fail (CUG_IS_BUFFER (destination), NULL);
  g_return_val_if_fail (pattern != NULL, NULL);

  if (!cug_fill_init (&fill, destination, error))
    return NULL;
  if (!cug_fill_set_pattern (&fill, pattern, &storage, error))
    return NULL;

  return cug_graph_add_operation (self, after, n_after, &fill.operation, error);
}

/**
 * cug_graph_add_memset_view:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @destination: the view
 * @value: a number, or the `GBytes` of one element
 * @error: return location for an error
 *
 * Adds a fill, as [method@StridedView.fill] describes it.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugMemsetNode *
cug_graph_add_memset_view (CugGraph *self,
                           CugNode *const *after,
                           gsize n_after,
                           CugStridedView *destination,
                           const GValue *value,
                           GError **error)
{
  CugFill fill;

  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (destination), NULL);
  g_return_val_if_fail (value != NULL, NULL);

  if (!cug_fill_init_view (&fill, destination, error))
    return NULL;
  if (!cug_fill_set_element (&fill, value, error))
    return NULL;

  return cug_graph_add_operation (self, after, n_after, &fill.operation, error);
}

/**
 * cug_graph_add_gemm:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @blas: what computes it
 * @a: an m×k matrix
 * @b: a k×n matrix
 * @c: an m×n matrix
 * @alpha: the factor of the product
 * @beta: the factor of what @c held
 * @error: return location for an error
 *
 * Adds a matrix product, as [method@Blas.gemm] describes it.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugGemmNode *
cug_graph_add_gemm (CugGraph *self,
                    CugNode *const *after,
                    gsize n_after,
                    CugBlas *blas,
                    CugStridedView *a,
                    CugStridedView *b,
                    CugStridedView *c,
                    double alpha,
                    double beta,
                    GError **error)
{
  CugGemmOperation gemm;

  g_return_val_if_fail (CUG_IS_BLAS (blas), NULL);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (a), NULL);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (b), NULL);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (c), NULL);

  if (!cug_gemm_init (&gemm, blas, a, b, c, alpha, beta, error))
    return NULL;

  return cug_graph_add_operation (self, after, n_after, &gemm.operation, error);
}

/**
 * cug_graph_add_host:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @mode: where @func runs
 * @func: (scope notified) (closure user_data) (destroy destroy): the function
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, on this thread, inside a later call
 * @error: return location for an error
 *
 * Adds a call of @func, which happens in each launch.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugHostNode *
cug_graph_add_host (CugGraph *self,
                    CugNode *const *after,
                    gsize n_after,
                    CugCallbackMode mode,
                    CugHostFunc func,
                    gpointer user_data,
                    GDestroyNotify destroy,
                    GError **error)
{
  g_autoptr (CugOperation) call = NULL;

  g_return_val_if_fail (func != NULL, NULL);

  cug_releases_run ();
  call = cug_callback_operation_new (mode, func, user_data, destroy, error);
  if (call == NULL)
    return NULL;

  return cug_graph_add_operation (self, after, n_after, call, error);
}

/**
 * cug_graph_add_event_record:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @event: an event of the same device
 * @error: return location for an error
 *
 * Adds a node that records @event in each launch.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugEventRecordNode *
cug_graph_add_event_record (
    CugGraph *self, CugNode *const *after, gsize n_after, CugEvent *event, GError **error)
{
  return add_event (self, after, n_after, &cug_event_record_class, event, error);
}

/**
 * cug_graph_add_event_wait:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @event: an event
 * @error: return location for an error
 *
 * Adds a node that waits for the work that @event stands for at each launch.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugEventWaitNode *
cug_graph_add_event_wait (
    CugGraph *self, CugNode *const *after, gsize n_after, CugEvent *event, GError **error)
{
  return add_event (self, after, n_after, &cug_event_wait_class, event, error);
}

/**
 * cug_graph_add_alloc:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @size: the size in bytes
 * @error: return location for an error
 *
 * Adds a node that allocates device memory in each launch, at one address. Nodes that use its
 * buffer must come after it. Unless the graph frees it, the buffer can be used outside after a
 * launch.
 *
 * The driver's limits apply to such a graph: one executable at a time, no clone, no embedding, no
 * removal, and no new node after it has been instantiated.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugAllocNode *
cug_graph_add_alloc (
    CugGraph *self, CugNode *const *after, gsize n_after, guint64 size, GError **error)
{
  CugTopology *topology;
  g_autoptr (GPtrArray) vertices = find_vertices (self, after, n_after, &topology, error);

  return vertices != NULL
             ? cug_graph_lend_node (
                   self, cug_topology_add_alloc (topology, vertices, size, 0, NULL, error))
             : NULL;
}

/**
 * cug_graph_add_free:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @buffer: the buffer of one of its alloc nodes
 * @error: return location for an error
 *
 * Adds a node that frees @buffer. It must come after all nodes that use it.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugFreeNode *
cug_graph_add_free (
    CugGraph *self, CugNode *const *after, gsize n_after, CugBuffer *buffer, GError **error)
{
  g_autoptr (GPtrArray) vertices = NULL;
  CugTopology *topology;
  CugOperand operand;

  g_return_val_if_fail (CUG_IS_BUFFER (buffer), NULL);

  vertices = find_vertices (self, after, n_after, &topology, error);
  if (vertices == NULL || !cug_buffer_to_operand (buffer, CUG_ACCESS_WRITE, &operand, error))
    return NULL;

  return cug_graph_lend_node (self, cug_topology_add_free (topology, vertices, &operand, error));
}

/**
 * cug_graph_add_child_graph:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @graph: the graph to copy in
 * @error: return location for an error
 *
 * Adds a copy of @graph, as it is now, as one node.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugChildGraphNode *
cug_graph_add_child_graph (
    CugGraph *self, CugNode *const *after, gsize n_after, CugGraph *graph, GError **error)
{
  return add_structure (self, after, n_after, &cug_child_class, NULL, &graph, 1, error);
}

/**
 * cug_graph_add_if:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @condition: what decides
 * @body: the graph to copy in
 * @error: return location for an error
 *
 * Adds a node that runs @body if @condition is not 0. A body holds only kernels, copies, fills,
 * products, empty nodes, children and conditionals.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugIfNode *
cug_graph_add_if (CugGraph *self,
                  CugNode *const *after,
                  gsize n_after,
                  CugCondition *condition,
                  CugGraph *body,
                  GError **error)
{
  return add_structure (self, after, n_after, &cug_if_class.operation, condition, &body, 1, error);
}

/**
 * cug_graph_add_if_else:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @condition: what decides
 * @then_body: what runs if it is not 0
 * @else_body: what runs if it is 0
 * @error: return location for an error
 *
 * Adds a node that runs one of two bodies.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugIfNode *
cug_graph_add_if_else (CugGraph *self,
                       CugNode *const *after,
                       gsize n_after,
                       CugCondition *condition,
                       CugGraph *then_body,
                       CugGraph *else_body,
                       GError **error)
{
  return add_structure (self, after, n_after, &cug_if_class.operation, condition,
                        (CugGraph *[]){ then_body, else_body }, 2, error);
}

/**
 * cug_graph_add_while:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @condition: what decides, before each pass
 * @body: the graph to copy in
 * @error: return location for an error
 *
 * Adds a node that runs @body for as long as @condition is not 0.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugWhileNode *
cug_graph_add_while (CugGraph *self,
                     CugNode *const *after,
                     gsize n_after,
                     CugCondition *condition,
                     CugGraph *body,
                     GError **error)
{
  return add_structure (self, after, n_after, &cug_while_class.operation, condition, &body, 1,
                        error);
}

/**
 * cug_graph_add_switch:
 * @self: a graph
 * @after: (array length=n_after) (nullable): the nodes that it runs after
 * @n_after: the length of @after
 * @condition: the index of the body to run
 * @bodies: (array length=n_bodies): the graphs to copy in
 * @n_bodies: the length of @bodies
 * @error: return location for an error
 *
 * Adds a node that runs one body, or none if the index is beyond the last.
 *
 * Returns: (transfer none): the node
 *
 * Since: 1.0
 */
CugSwitchNode *
cug_graph_add_switch (CugGraph *self,
                      CugNode *const *after,
                      gsize n_after,
                      CugCondition *condition,
                      CugGraph *const *bodies,
                      gsize n_bodies,
                      GError **error)
{
  return add_structure (self, after, n_after, &cug_switch_class.operation, condition, bodies,
                        n_bodies, error);
}

/**
 * cug_graph_add_temporary:
 * @self: a graph
 * @size: the size in bytes
 * @error: return location for an error
 *
 * Makes a buffer for an intermediate result. It has no memory of its own, the address 0, and no contents
 * between launches: each executable finds it a place in its [class@Workspace], which it shares with the
 * temporaries that are not needed at the same time.
 *
 * It can be an operand of nodes, in any graph or body, and some node must write it. Any other use is
 * refused.
 *
 * Returns: (transfer full): the temporary
 *
 * Since: 1.1
 */
CugBuffer *
cug_graph_add_temporary (CugGraph *self, guint64 size, GError **error)
{
  CugTopology *topology;

  g_return_val_if_fail (CUG_IS_GRAPH (self), NULL);

  topology = cug_graph_get_definition (self, error);
  return topology != NULL ? cug_buffer_new_temporary (topology->device, size, error) : NULL;
}
