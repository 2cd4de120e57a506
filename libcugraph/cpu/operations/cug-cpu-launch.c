/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/operations/cug-cpu-launch-private.h"

#include "cpu/graphs/cug-cpu-graph-private.h"
#include "cpu/graphs/cug-cpu-node-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"

#define ARGUMENT_ALIGNMENT 64

static CUresult
read_extra (void **extra, const guint8 **buffer, gsize *size)
{
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
    {
      CUG_CPU_REQUIRE (extra[1] != NULL && (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER ||
                                            extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE));
      if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
        *buffer = extra[1];
      else
        *size = *(size_t *) extra[1];
    }

  return CUDA_SUCCESS;
}

/* The storage holds the arguments as the kernel lays them out, and then a pointer to each. */
static CUresult
copy_arguments (CugCpuOperation *self)
{
  CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &self->parameters.kernel;
  const guint8 *buffer = NULL;
  gsize buffer_size = 0, count = 0, offset, size, padded;
  void **pointers;

  for (; cug_cpu_FuncGetParamInfo (kernel->func, count, &offset, &size) == CUDA_SUCCESS; count++)
    self->arguments_size = offset + size;

  CUG_CPU_REQUIRE (kernel->kernelParams == NULL || kernel->extra == NULL);
  if (kernel->extra != NULL)
    CUG_CPU_TRY (read_extra (kernel->extra, &buffer, &buffer_size));
  CUG_CPU_REQUIRE (count == 0 || kernel->kernelParams != NULL ||
                   (buffer != NULL && buffer_size >= self->arguments_size));

  padded = cug_cpu_round_up (self->arguments_size, sizeof (void *));
  self->storage = g_aligned_alloc0 (1, padded + (count + 1) * sizeof (void *), ARGUMENT_ALIGNMENT);
  pointers = G_STRUCT_MEMBER_P (self->storage, padded);

  for (gsize i = 0; i < count; i++)
    {
      gconstpointer argument;

      CUG_CPU_TRY (cug_cpu_FuncGetParamInfo (kernel->func, i, &offset, &size));
      argument = buffer != NULL ? buffer + offset : kernel->kernelParams[i];
      CUG_CPU_REQUIRE (argument != NULL);
      pointers[i] = memcpy (G_STRUCT_MEMBER_P (self->storage, offset), argument, size);
    }

  kernel->kernelParams = pointers;
  kernel->extra = NULL;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_launch_prepare (CugCpuOperation *self)
{
  const CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &self->parameters.kernel;

  if (kernel->func == NULL)
    return CUDA_ERROR_INVALID_HANDLE;

  self->shape = (CugCpuShape){
    .grid = { kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ },
    .block = { kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ },
    .shared_memory = kernel->sharedMemBytes,
  };
  CUG_CPU_TRY (cug_cpu_function_check_shape (kernel->func, &self->shape));
  return copy_arguments (self);
}

CUresult
cug_cpu_launch_set_cooperative (CugCpuOperation *self, gboolean cooperative)
{
  self->shape.cooperative = cooperative;
  return cooperative ? cug_cpu_function_check_shape (self->parameters.kernel.func, &self->shape)
                     : CUDA_SUCCESS;
}

CUresult
cug_cpu_launch_attribute_check (CUlaunchAttributeID id, const CUlaunchAttributeValue *value)
{
  switch (id)
    {
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      return (value->clusterDim.x | value->clusterDim.y | value->clusterDim.z) == 0
                 ? CUDA_SUCCESS
                 : CUDA_ERROR_NOT_SUPPORTED;

    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      return (guint) value->deviceUpdatableKernelNode.deviceUpdatable <= 1
                 ? CUDA_SUCCESS
                 : CUDA_ERROR_INVALID_VALUE;

    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
      return CUDA_ERROR_NOT_SUPPORTED;

    default:
      /* Apart from the cooperative one, the others are hints. */
      return id <= CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ? CUDA_SUCCESS
                                                                        : CUDA_ERROR_INVALID_VALUE;
    }
}

static gboolean
has_launch_flag (const CUlaunchConfig *config, CUlaunchAttributeID id)
{
  gboolean is_set = FALSE;

  for (guint i = 0; i < config->numAttrs; i++)
    if (config->attrs[i].id == id)
      is_set = config->attrs[i].value.cooperative != 0; /* each flag is an int in this place */
  return is_set;
}

static void
make_edges_programmatic (CUgraphNode node)
{
  for (guint i = 0; i < node->dependencies->len; i++)
    {
      CugCpuEdge *edge = &g_array_index (node->dependencies, CugCpuEdge, i);

      if (cug_cpu_node_get_type (edge->from) == CU_GRAPH_NODE_TYPE_KERNEL)
        edge->data = (CUgraphEdgeData){ .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                        .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC };
    }
}

static CUresult
capture_kernel (const CUlaunchConfig *config, CugCpuOperation *operation)
{
  CUlaunchAttributeValue priority = { .priority = config->hStream->priority };
  CUgraphNode node;

  CUG_CPU_TRY (cug_cpu_capture_node (config->hStream, &operation->parameters, &node));
  if (priority.priority != 0)
    CUG_CPU_TRY (cug_cpu_node_set_attribute (node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &priority));
  for (guint i = 0; i < config->numAttrs; i++)
    CUG_CPU_TRY (cug_cpu_node_set_attribute (node, config->attrs[i].id, &config->attrs[i].value));

  if (has_launch_flag (config, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION))
    make_edges_programmatic (node);
  return CUDA_SUCCESS;
}

static CUresult
launch_kernel (const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra)
{
  CUgraphNodeParams parameters = {
    .type = CU_GRAPH_NODE_TYPE_KERNEL,
    .kernel = { .func = function,
                .gridDimX = config->gridDimX,
                .gridDimY = config->gridDimY,
                .gridDimZ = config->gridDimZ,
                .blockDimX = config->blockDimX,
                .blockDimY = config->blockDimY,
                .blockDimZ = config->blockDimZ,
                .sharedMemBytes = config->sharedMemBytes,
                .kernelParams = arguments,
                .extra = extra },
  };
  g_autoptr (CugCpuOperation) operation = NULL;
  CUstream stream = config->hStream;

  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));
  for (guint i = 0; i < config->numAttrs; i++)
    CUG_CPU_TRY (cug_cpu_launch_attribute_check (config->attrs[i].id, &config->attrs[i].value));

  parameters.kernel.ctx = stream->context;
  CUG_CPU_TRY (cug_cpu_operation_new (&parameters, &operation));
  CUG_CPU_TRY (cug_cpu_launch_set_cooperative (
      operation, has_launch_flag (config, CU_LAUNCH_ATTRIBUTE_COOPERATIVE)));
  if (stream->capture != NULL)
    return capture_kernel (config, operation);

  CUG_CPU_REQUIRE (!has_launch_flag (config, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE));

  cug_cpu_enqueue (stream, g_steal_pointer (&operation));
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_LaunchKernel (CUfunction function,
                      unsigned int grid_x,
                      unsigned int grid_y,
                      unsigned int grid_z,
                      unsigned int block_x,
                      unsigned int block_y,
                      unsigned int block_z,
                      unsigned int shared_memory,
                      CUstream stream,
                      void **arguments,
                      void **extra)
{
  CUlaunchConfig config = {
    .gridDimX = grid_x,
    .gridDimY = grid_y,
    .gridDimZ = grid_z,
    .blockDimX = block_x,
    .blockDimY = block_y,
    .blockDimZ = block_z,
    .sharedMemBytes = shared_memory,
    .hStream = stream,
  };

  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);

  return launch_kernel (&config, function, arguments, extra);
}

CUresult
cug_cpu_LaunchKernelEx (const CUlaunchConfig *config,
                        CUfunction function,
                        void **arguments,
                        void **extra)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);
  CUG_CPU_REQUIRE (config != NULL && (config->attrs != NULL || config->numAttrs == 0));

  return launch_kernel (config, function, arguments, extra);
}
