/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/graphs/cug-cpu-node-private.h"

#include "cpu/operations/cug-cpu-launch-private.h"

/* Opens each function that reads a node of one kind into @result. */
#define ENTER_NODE(node, kind, result)                                                             \
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);                                                              \
  CUG_CPU_CHECK_HANDLE (NODE, node);                                                               \
  CUG_CPU_REQUIRE (cug_cpu_node_get_type (node) == CU_GRAPH_NODE_TYPE_##kind && result != NULL)

CUresult
cug_cpu_check_unused_bytes (const CUgraphNodeParams *parameters)
{
  static const gsize sizes[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = sizeof parameters->kernel,
    [CU_GRAPH_NODE_TYPE_MEMCPY] = sizeof parameters->memcpy,
    [CU_GRAPH_NODE_TYPE_MEMSET] = sizeof parameters->memset,
    [CU_GRAPH_NODE_TYPE_HOST] = sizeof parameters->host,
    [CU_GRAPH_NODE_TYPE_GRAPH] = sizeof parameters->graph,
    [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = sizeof parameters->eventWait,
    [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = sizeof parameters->eventRecord,
    [CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL] = sizeof parameters->extSemSignal,
    [CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT] = sizeof parameters->extSemWait,
    [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = sizeof parameters->alloc,
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = sizeof parameters->free,
    [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = sizeof parameters->memOp,
    [CU_GRAPH_NODE_TYPE_CONDITIONAL] = sizeof parameters->conditional,
  };
  gsize end;

  CUG_CPU_REQUIRE (parameters != NULL && (gsize) parameters->type < G_N_ELEMENTS (sizes));
  end = G_STRUCT_OFFSET (CUgraphNodeParams, reserved1) + sizes[parameters->type];
  if (!cug_cpu_is_zero (parameters->reserved0, sizeof parameters->reserved0) ||
      !cug_cpu_is_zero ((const guint8 *) parameters + end, sizeof *parameters - end))
    return cug_cpu_forbid (CUDA_ERROR_INVALID_VALUE, "was given unused bytes that are not zero");

  return CUDA_SUCCESS;
}

CUresult
cug_cpu_operation_new_replacement (const CugCpuOperation *self,
                                   const CUgraphNodeParams *parameters,
                                   CugCpuOperation **replacement)
{
  g_autoptr (CugCpuOperation) operation = NULL;
  CUgraphNodeType type = self->parameters.type;

  CUG_CPU_REQUIRE (parameters != NULL && parameters->type == type &&
                   type != CU_GRAPH_NODE_TYPE_EMPTY);
  if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
      type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return CUDA_ERROR_NOT_SUPPORTED;

  CUG_CPU_TRY (cug_cpu_operation_new (parameters, &operation));
  if (type == CU_GRAPH_NODE_TYPE_KERNEL)
    CUG_CPU_TRY (cug_cpu_launch_set_cooperative (operation, self->shape.cooperative));

  *replacement = g_steal_pointer (&operation);
  return CUDA_SUCCESS;
}

static void
replace_operation (CUgraphNode self, CugCpuOperation *operation)
{
  cug_cpu_operation_unref (self->operation);
  self->operation = cug_cpu_operation_ref (operation);
}

static CUlaunchAttribute *
find_attribute (CUgraphNode self, CUlaunchAttributeID id)
{
  for (guint i = 0; self->attributes != NULL && i < self->attributes->len; i++)
    if (g_array_index (self->attributes, CUlaunchAttribute, i).id == id)
      return &g_array_index (self->attributes, CUlaunchAttribute, i);

  return NULL;
}

static gboolean
is_device_updatable (CUgraphNode self)
{
  const CUlaunchAttribute *attribute =
      find_attribute (self, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE);

  return attribute != NULL && attribute->value.deviceUpdatableKernelNode.deviceUpdatable;
}

static CUresult
set_cooperative (CUgraphNode self, gboolean cooperative)
{
  g_autoptr (CugCpuOperation) operation = NULL;

  if (cooperative == self->operation->shape.cooperative)
    return CUDA_SUCCESS;

  CUG_CPU_TRY (cug_cpu_operation_new (&self->operation->parameters, &operation));
  CUG_CPU_TRY (cug_cpu_launch_set_cooperative (operation, cooperative));
  replace_operation (self, operation);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_node_set_attribute (CUgraphNode self,
                            CUlaunchAttributeID id,
                            const CUlaunchAttributeValue *value)
{
  CUlaunchAttribute attribute = { .id = id, .value = *value };
  CUlaunchAttribute *existing = find_attribute (self, id);

  CUG_CPU_TRY (cug_cpu_launch_attribute_check (id, value));
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
    return set_cooperative (self, value->cooperative != 0);

  /* No kernel here can update a node, but the limits that come with allowing it apply. */
  if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
    {
      CUG_CPU_REQUIRE (value->deviceUpdatableKernelNode.deviceUpdatable ||
                       !is_device_updatable (self));
      self->graph->is_exclusive |= value->deviceUpdatableKernelNode.deviceUpdatable;
    }

  if (self->attributes == NULL)
    self->attributes = g_array_new (FALSE, FALSE, sizeof attribute);
  if (existing != NULL)
    *existing = attribute;
  else
    g_array_append_val (self->attributes, attribute);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphNodeSetParams (CUgraphNode node, CUgraphNodeParams *parameters)
{
  CugCpuOperation *operation;
  CUgraph child;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (NODE, node);
  CUG_CPU_TRY (cug_cpu_check_unused_bytes (parameters));
  CUG_CPU_REQUIRE (parameters->type == cug_cpu_node_get_type (node));

  if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
    {
      CUG_CPU_TRY (cug_cpu_graph_embed (node->graph, parameters->graph.graph, &child));
      g_ptr_array_set_size (node->graphs, 0);
      g_ptr_array_add (node->graphs, child);
      return CUDA_SUCCESS;
    }

  CUG_CPU_TRY (cug_cpu_operation_new_replacement (node->operation, parameters, &operation));
  replace_operation (node, operation);
  cug_cpu_operation_unref (operation);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphNodeGetType (CUgraphNode node, CUgraphNodeType *type)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (NODE, node);
  CUG_CPU_REQUIRE (type != NULL);

  *type = cug_cpu_node_get_type (node);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphNodeGetDependencies (CUgraphNode node,
                                  CUgraphNode *dependencies,
                                  CUgraphEdgeData *edge_data,
                                  size_t *n_dependencies)
{
  GArray *edges;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (NODE, node);
  CUG_CPU_REQUIRE (n_dependencies != NULL &&
                   (dependencies != NULL ? *n_dependencies > 0 : edge_data == NULL));

  edges = node->dependencies;
  for (gsize i = 0; dependencies != NULL && i < *n_dependencies; i++)
    {
      CugCpuEdge edge = i < edges->len ? g_array_index (edges, CugCpuEdge, i) : (CugCpuEdge){ 0 };

      dependencies[i] = edge.from;
      if (edge_data != NULL)
        edge_data[i] = edge.data;
      else if (!cug_cpu_edge_is_plain (&edge.data))
        return CUDA_ERROR_LOSSY_QUERY;
    }

  *n_dependencies = dependencies != NULL ? MIN (*n_dependencies, edges->len) : edges->len;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphKernelNodeGetParams (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel)
{
  G_STATIC_ASSERT (sizeof *kernel == sizeof node->operation->parameters.kernel);

  ENTER_NODE (node, KERNEL, kernel);

  memcpy (kernel, &node->operation->parameters.kernel, sizeof *kernel);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphKernelNodeGetAttribute (CUgraphNode node,
                                     CUkernelNodeAttrID id,
                                     CUkernelNodeAttrValue *value)
{
  CUlaunchAttribute *attribute;

  ENTER_NODE (node, KERNEL, value);

  memset (value, 0, sizeof *value);
  CUG_CPU_REQUIRE (cug_cpu_launch_attribute_check (id, value) == CUDA_SUCCESS);

  attribute = find_attribute (node, id);
  if (attribute != NULL)
    *value = attribute->value;
  else if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
    value->cooperative = node->operation->shape.cooperative;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphKernelNodeSetAttribute (CUgraphNode node,
                                     CUkernelNodeAttrID id,
                                     const CUkernelNodeAttrValue *value)
{
  ENTER_NODE (node, KERNEL, value);

  return cug_cpu_node_set_attribute (node, id, value);
}

CUresult
cug_cpu_GraphKernelNodeCopyAttributes (CUgraphNode destination, CUgraphNode source)
{
  GArray *attributes;

  ENTER_NODE (destination, KERNEL, source);
  CUG_CPU_CHECK_HANDLE (NODE, source);
  CUG_CPU_REQUIRE (cug_cpu_node_get_type (source) == CU_GRAPH_NODE_TYPE_KERNEL);
  CUG_CPU_REQUIRE (!is_device_updatable (source) && !is_device_updatable (destination));
  CUG_CPU_TRY (set_cooperative (destination, source->operation->shape.cooperative));

  attributes = source->attributes != NULL ? g_array_copy (source->attributes) : NULL;
  g_clear_pointer (&destination->attributes, g_array_unref);
  destination->attributes = attributes;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphMemcpyNodeGetParams (CUgraphNode node, CUDA_MEMCPY3D *copy)
{
  ENTER_NODE (node, MEMCPY, copy);

  *copy = node->operation->parameters.memcpy.copyParams;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphMemsetNodeGetParams (CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *fill)
{
  ENTER_NODE (node, MEMSET, fill);

  /* The second version only adds a context at the end. */
  memcpy (fill, &node->operation->parameters.memset, sizeof *fill);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphHostNodeGetParams (CUgraphNode node, CUDA_HOST_NODE_PARAMS *host)
{
  ENTER_NODE (node, HOST, host);

  host->fn = node->operation->parameters.host.fn;
  host->userData = node->operation->parameters.host.userData;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphChildGraphNodeGetGraph (CUgraphNode node, CUgraph *graph)
{
  ENTER_NODE (node, GRAPH, graph);

  *graph = node->graphs->pdata[0];
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphEventRecordNodeGetEvent (CUgraphNode node, CUevent *event)
{
  ENTER_NODE (node, EVENT_RECORD, event);

  *event = node->operation->event;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphEventWaitNodeGetEvent (CUgraphNode node, CUevent *event)
{
  ENTER_NODE (node, WAIT_EVENT, event);

  *event = node->operation->event;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphMemAllocNodeGetParams (CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *allocation)
{
  G_STATIC_ASSERT (sizeof *allocation == sizeof node->operation->parameters.alloc);

  ENTER_NODE (node, MEM_ALLOC, allocation);

  memcpy (allocation, &node->operation->parameters.alloc, sizeof *allocation);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphMemFreeNodeGetParams (CUgraphNode node, CUdeviceptr *address)
{
  ENTER_NODE (node, MEM_FREE, address);

  *address = node->operation->parameters.free.dptr;
  return CUDA_SUCCESS;
}
