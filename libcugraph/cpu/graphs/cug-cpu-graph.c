/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/graphs/cug-cpu-graph-private.h"

#include "cpu/graphs/cug-cpu-allocation-node-private.h"
#include "cpu/graphs/cug-cpu-condition-private.h"
#include "cpu/graphs/cug-cpu-node-private.h"
#include "cpu/graphs/cug-cpu-user-object-private.h"

G_STATIC_ASSERT (sizeof (gpointer) == sizeof (guint64));

static gpointer
get_edge_key (CUgraphNode from, CUgraphNode to)
{
  return cug_address_to_pointer ((guint64) from->index << 32 | to->index);
}

static guint
hash_edge_key (gconstpointer key)
{
  return cug_pointer_to_address (key) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15) >> 32;
}

static void
node_free (gpointer data)
{
  CUgraphNode self = data;

  cug_cpu_handle_remove (CUG_CPU_HANDLE_NODE, self);
  cug_cpu_operation_unref (self->operation);
  g_array_unref (self->dependencies);
  g_clear_pointer (&self->attributes, g_array_unref);
  g_clear_pointer (&self->graphs, g_ptr_array_unref);
  g_free (self);
}

/* Takes @operation. */
static CUgraphNode
append_node (CUgraph graph, CugCpuOperation *operation)
{
  CUgraphNode self = g_new0 (struct CUgraphNode_st, 1);

  self->id = cug_cpu_next_id ();
  self->graph = graph;
  self->index = graph->nodes->len;
  self->operation = operation;
  self->dependencies = g_array_new (FALSE, FALSE, sizeof (CugCpuEdge));
  g_ptr_array_add (graph->nodes, self);
  cug_cpu_handle_add (CUG_CPU_HANDLE_NODE, self);
  return self;
}

static void
append_graph (CUgraphNode node, CUgraph graph)
{
  if (node->graphs == NULL)
    node->graphs = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_graph_free);
  g_ptr_array_add (node->graphs, graph);
}

static void
append_edge (CUgraphNode from, CUgraphNode to, const CUgraphEdgeData *data)
{
  CugCpuEdge edge = { .from = from, .data = data != NULL ? *data : (CUgraphEdgeData){ 0 } };

  g_hash_table_add (to->graph->edges, get_edge_key (from, to));
  g_array_append_val (to->dependencies, edge);
}

CUgraph
cug_cpu_graph_new (CUgraph parent)
{
  CUgraph self = g_new0 (struct CUgraph_st, 1);

  self->id = cug_cpu_next_id ();
  self->parent = parent;
  self->is_in_body = parent != NULL && parent->is_in_body;
  self->nodes = g_ptr_array_new_with_free_func (node_free);
  self->edges = g_hash_table_new (hash_edge_key, NULL);
  self->conditions = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_condition_unref);
  self->user_objects = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_user_object_unref);
  self->freed_blocks = g_hash_table_new (NULL, NULL);
  cug_cpu_handle_add (CUG_CPU_HANDLE_GRAPH, self);
  return self;
}

void
cug_cpu_graph_free (CUgraph self)
{
  cug_cpu_handle_remove (CUG_CPU_HANDLE_GRAPH, self);
  g_ptr_array_unref (self->nodes);
  g_hash_table_unref (self->edges);
  g_ptr_array_unref (self->conditions);
  g_ptr_array_unref (self->user_objects);
  g_hash_table_unref (self->freed_blocks);
  cug_cpu_mark_unref (self->last_launch);
  g_free (self);
}

static CUgraph
clone_graph (CUgraph original, CUgraph parent)
{
  CUgraph self = cug_cpu_graph_new (parent);

  for (guint i = 0; i < original->nodes->len; i++)
    {
      CUgraphNode node = original->nodes->pdata[i];
      CUgraphNode copy = append_node (self, cug_cpu_operation_ref (node->operation));

      if (node->attributes != NULL)
        copy->attributes = g_array_copy (node->attributes);
      if (node->graphs != NULL)
        append_graph (copy, clone_graph (node->graphs->pdata[0], self));
    }

  for (guint i = 0; i < original->nodes->len; i++)
    {
      GArray *edges = ((CUgraphNode) original->nodes->pdata[i])->dependencies;

      for (guint j = 0; j < edges->len; j++)
        {
          CugCpuEdge *edge = &g_array_index (edges, CugCpuEdge, j);

          append_edge (self->nodes->pdata[edge->from->index], self->nodes->pdata[i], &edge->data);
        }
    }

  for (guint i = 0; i < original->user_objects->len; i++)
    g_ptr_array_add (self->user_objects,
                     cug_cpu_user_object_ref (original->user_objects->pdata[i]));
  return self;
}

static CUresult
check_node_type (CUgraph self, CUgraphNodeType type)
{
  if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
    return self->is_in_body ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
  if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
    return self->parent != NULL ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;

  return CUDA_SUCCESS;
}

static CUresult
check_child (CUgraph parent, CUgraph child)
{
  if (child->is_exclusive || child->conditions->len > 0)
    return CUDA_ERROR_NOT_SUPPORTED;

  for (guint i = 0; i < child->nodes->len; i++)
    {
      CUgraphNode node = child->nodes->pdata[i];

      CUG_CPU_TRY (check_node_type (parent, cug_cpu_node_get_type (node)));
      if (node->graphs != NULL)
        CUG_CPU_TRY (check_child (parent, node->graphs->pdata[0]));
    }

  return CUDA_SUCCESS;
}

CUresult
cug_cpu_graph_embed (CUgraph parent, CUgraph child, CUgraph *copy)
{
  CUG_CPU_CHECK_HANDLE (GRAPH, child);
  CUG_CPU_REQUIRE (child != parent);
  CUG_CPU_TRY (check_child (parent, child));

  *copy = clone_graph (child, parent);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_graph_check_nodes (CUgraph self, const CUgraphNode *nodes, gsize n_nodes)
{
  CUG_CPU_REQUIRE (nodes != NULL || n_nodes == 0);

  for (gsize i = 0; i < n_nodes; i++)
    {
      CUG_CPU_CHECK_HANDLE (NODE, nodes[i]);
      CUG_CPU_REQUIRE (nodes[i]->graph == self);
    }
  return CUDA_SUCCESS;
}

/* Only kernels have ports, and only an edge between two of them can be programmatic. */
static CUresult
check_edge (CUgraphNode from, CUgraphNodeType to, const CUgraphEdgeData *data)
{
  CUG_CPU_REQUIRE (data == NULL || cug_cpu_is_zero (data->reserved, sizeof data->reserved));
  if (data == NULL || cug_cpu_edge_is_plain (data))
    return CUDA_SUCCESS;

  CUG_CPU_REQUIRE (cug_cpu_node_get_type (from) == CU_GRAPH_NODE_TYPE_KERNEL);
  CUG_CPU_REQUIRE (data->to_port == 0 && data->from_port <= CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER);
  if (data->type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT)
    CUG_CPU_REQUIRE (data->from_port != CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
  else
    CUG_CPU_REQUIRE (data->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC &&
                     data->from_port != CU_GRAPH_KERNEL_NODE_PORT_DEFAULT &&
                     to == CU_GRAPH_NODE_TYPE_KERNEL);
  return CUDA_SUCCESS;
}

static CUresult
check_dependencies (const CUgraphNode *nodes,
                    const CUgraphEdgeData *edge_data,
                    gsize n_nodes,
                    CUgraphNodeType type)
{
  guint64 stamp = cug_cpu_next_id ();

  for (gsize i = 0; i < n_nodes; i++)
    {
      CUG_CPU_REQUIRE (nodes[i]->stamp != stamp);
      CUG_CPU_TRY (check_edge (nodes[i], type, edge_data != NULL ? &edge_data[i] : NULL));
      nodes[i]->stamp = stamp;
    }
  return CUDA_SUCCESS;
}

static void
add_bodies (CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS *conditional)
{
  for (guint i = 0; i < conditional->size; i++)
    {
      CUgraph body = cug_cpu_graph_new (node->graph);

      body->is_in_body = TRUE;
      append_graph (node, body);
    }

  conditional->phGraph_out = (CUgraph *) node->graphs->pdata;
}

/* The driver looks up the memory of a copy or a fill when its node is added, and no longer finds
 * memory for which the graph has a free node. */
static gboolean
is_operand_freed (CUgraph self, const CugCpuOperand *operand)
{
  return g_hash_table_size (self->freed_blocks) > 0 &&
         g_hash_table_contains (self->freed_blocks, cug_cpu_block_find (operand->span.start));
}

CUresult
cug_cpu_graph_add (CUgraph self,
                   const CUgraphNode *dependencies,
                   const CUgraphEdgeData *edge_data,
                   gsize n_dependencies,
                   CUgraphNodeParams *parameters,
                   CUgraphNode *node)
{
  g_autoptr (CugCpuOperation) operation = NULL;
  CUgraphNodeType type;
  CUgraph child = NULL;

  CUG_CPU_TRY (cug_cpu_operation_new (parameters, &operation));
  type = parameters->type;
  CUG_CPU_TRY (check_node_type (self, type));
  CUG_CPU_TRY (check_dependencies (dependencies, edge_data, n_dependencies, type));

  if (type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET)
    CUG_CPU_REQUIRE (!is_operand_freed (self, &operation->destination) &&
                     !is_operand_freed (self, &operation->source));
  if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
      parameters->graph.ownership != CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE)
    return CUDA_ERROR_NOT_SUPPORTED;

  if (type == CU_GRAPH_NODE_TYPE_GRAPH)
    CUG_CPU_TRY (cug_cpu_graph_embed (self, parameters->graph.graph, &child));
  else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    CUG_CPU_TRY (cug_cpu_graph_prepare_allocation (self, operation, dependencies, n_dependencies));
  else if (type == CU_GRAPH_NODE_TYPE_MEM_FREE)
    CUG_CPU_TRY (cug_cpu_graph_prepare_free (self, operation));
  else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    CUG_CPU_TRY (cug_cpu_graph_prepare_conditional (self, operation));

  *node = append_node (self, cug_cpu_operation_ref (operation));
  for (gsize i = 0; i < n_dependencies; i++)
    append_edge (dependencies[i], *node, edge_data != NULL ? &edge_data[i] : NULL);

  if (type == CU_GRAPH_NODE_TYPE_GRAPH)
    append_graph (*node, child);
  else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    parameters->alloc.dptr = operation->parameters.alloc.dptr;
  else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    add_bodies (*node, &parameters->conditional);
  return CUDA_SUCCESS;
}

static void
queue_unless_stamped (GPtrArray *queue, CUgraphNode node, guint64 stamp)
{
  if (node->stamp != stamp)
    g_ptr_array_add (queue, node);
  node->stamp = stamp;
}

void
cug_cpu_walk_ancestors (const CUgraphNode *nodes,
                        gsize n_nodes,
                        guint64 stamp,
                        gboolean (*func) (CUgraphNode node, gpointer data),
                        gpointer data)
{
  g_autoptr (GPtrArray) queue = g_ptr_array_new ();

  for (gsize i = 0; i < n_nodes; i++)
    queue_unless_stamped (queue, nodes[i], stamp);

  for (guint i = 0; i < queue->len; i++)
    {
      CUgraphNode node = queue->pdata[i];

      if (func != NULL && func (node, data))
        return;
      for (guint j = 0; j < node->dependencies->len; j++)
        queue_unless_stamped (queue, cug_cpu_node_get_dependency (node, j), stamp);
    }
}

CUresult
cug_cpu_GraphCreate (CUgraph *graph, unsigned int flags)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (graph != NULL && flags == 0);

  *graph = cug_cpu_graph_new (NULL);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphClone (CUgraph *clone, CUgraph original)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (GRAPH, original);
  CUG_CPU_REQUIRE (clone != NULL);
  CUG_CPU_TRY (check_child (original, original));

  *clone = clone_graph (original, NULL);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphDestroy (CUgraph graph)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (GRAPH, graph);
  if (graph->parent != NULL)
    return cug_cpu_forbid (CUDA_ERROR_INVALID_VALUE, "was given a graph that a node owns");
  if (graph->is_capturing)
    return cug_cpu_forbid (CUDA_ERROR_ILLEGAL_STATE, "was given a graph that is being captured");

  cug_cpu_graph_free (graph);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphAddNode (CUgraphNode *node,
                      CUgraph graph,
                      const CUgraphNode *dependencies,
                      const CUgraphEdgeData *edge_data,
                      size_t n_dependencies,
                      CUgraphNodeParams *parameters)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (GRAPH, graph);
  CUG_CPU_REQUIRE (node != NULL);
  CUG_CPU_TRY (cug_cpu_check_unused_bytes (parameters));
  CUG_CPU_TRY (cug_cpu_graph_check_nodes (graph, dependencies, n_dependencies));

  return cug_cpu_graph_add (graph, dependencies, edge_data, n_dependencies, parameters, node);
}

/* An edge that closes a cycle is taken; instantiation finds it. */
CUresult
cug_cpu_GraphAddDependencies (CUgraph graph,
                              const CUgraphNode *from,
                              const CUgraphNode *to,
                              const CUgraphEdgeData *edge_data,
                              size_t n_edges)
{
  g_autoptr (GHashTable) added = g_hash_table_new (hash_edge_key, NULL);

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (GRAPH, graph);
  CUG_CPU_TRY (cug_cpu_graph_check_nodes (graph, from, n_edges));
  CUG_CPU_TRY (cug_cpu_graph_check_nodes (graph, to, n_edges));

  for (gsize i = 0; i < n_edges; i++)
    {
      gpointer key = get_edge_key (from[i], to[i]);

      CUG_CPU_REQUIRE (from[i] != to[i] && !g_hash_table_contains (graph->edges, key));
      CUG_CPU_REQUIRE (!g_hash_table_contains (added, key));
      g_hash_table_add (added, key);
      CUG_CPU_TRY (check_edge (from[i], cug_cpu_node_get_type (to[i]),
                               edge_data != NULL ? &edge_data[i] : NULL));
    }

  for (gsize i = 0; i < n_edges; i++)
    append_edge (from[i], to[i], edge_data != NULL ? &edge_data[i] : NULL);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphGetNodes (CUgraph graph, CUgraphNode *nodes, size_t *n_nodes)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (GRAPH, graph);
  CUG_CPU_REQUIRE (n_nodes != NULL && (nodes == NULL || *n_nodes > 0));

  for (gsize i = 0; nodes != NULL && i < *n_nodes; i++)
    nodes[i] = i < graph->nodes->len ? graph->nodes->pdata[i] : NULL;
  *n_nodes = nodes != NULL ? MIN (*n_nodes, graph->nodes->len) : graph->nodes->len;
  return CUDA_SUCCESS;
}
