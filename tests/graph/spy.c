/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "spy.h"

Sighting spied;

static CugDriver real;

static void
read_kernel (CUgraphNode node)
{
  g_autofree CUgraphNode *dependencies = NULL;
  g_autofree CUgraphEdgeData *edges = NULL;
  CUDA_KERNEL_NODE_PARAMS parameters = { 0 };
  CUlaunchAttributeValue value = { 0 };
  size_t count;
  int digit;

  foreign (GraphKernelNodeGetParams (node, &parameters));
  foreign (GraphKernelNodeGetAttribute (node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
  g_assert_cmpint (cug_driver_list_dependencies (&real, node, &dependencies, &edges, &count), ==,
                   CUDA_SUCCESS);

  digit = *(int *) parameters.kernelParams[1];
  g_assert_cmpuint (digit, <, G_N_ELEMENTS (spied.kernels));
  spied.kernels[digit].priority = value.priority;
  for (size_t i = 0; i < count; i++)
    if (edges[i].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
      spied.kernels[digit].n_programmatic_edges++;
    else
      spied.kernels[digit].n_full_edges++;
}

static CUresult
read_and_instantiate (CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
  g_autofree CUgraphNode *nodes = NULL;
  size_t count = 0;

  spied =
      (Sighting){ .uses_priorities = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) != 0 };
  foreign (GraphGetNodes (graph, NULL, &count));
  nodes = g_new (CUgraphNode, count);
  foreign (GraphGetNodes (graph, nodes, &count));
  for (size_t i = 0; i < count; i++)
    {
      CUgraphNodeType type;

      foreign (GraphNodeGetType (nodes[i], &type));
      if (type == CU_GRAPH_NODE_TYPE_KERNEL)
        read_kernel (nodes[i]);
    }

  return real.GraphInstantiateWithFlags (exec, graph, flags);
}

void
spy_start (void)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver;

  real = *table;
  table->GraphInstantiateWithFlags = read_and_instantiate;
}

void
spy_stop (void)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver;

  table->GraphInstantiateWithFlags = real.GraphInstantiateWithFlags;
}
