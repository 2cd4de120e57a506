/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* From the parameters of a driver node to the operation that does the same. */

#include "graph/capture/cug-import-operation-private.h"

#include "core/cug-callback-private.h"
#include "core/cug-event-private.h"
#include "graph/capture/cug-allocation-nodes-private.h"
#include "kernel/cug-launch-words-private.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-copy-private.h"
#include "memory/cug-fill-private.h"

static GPtrArray *
find_allocations (const CugImportTarget *target, guint64 address)
{
  GPtrArray *found = g_ptr_array_new_with_free_func (cug_lifetime_unhold);

  cug_address_book_find (target->topology->lifetime.context->backend, address, found);
  return found;
}

/* Memory of ours is kept alive by the buffer. Of other memory we only learn the kind. */
static CugBuffer *
wrap_range (const CugImportTarget *target, guint64 address, guint64 size)
{
  g_autoptr (GPtrArray) found = find_allocations (target, address);
  CugAllocation *allocation = NULL;

  /* A wrapper of our own memory may be the smallest, and holds nothing of it. So all are kept. */
  for (guint i = 0; i < found->len; i++)
    {
      CugAllocation *candidate = cug_lifetime_hold (found->pdata[i]);

      if (allocation == NULL && size <= candidate->address + candidate->size - address)
        allocation = candidate;
      else
        cug_topology_keep (target->topology, candidate);
    }

  if (allocation == NULL)
    allocation =
        cug_allocation_new_foreign (target->topology->lifetime.context, address, size, NULL);

  return allocation != NULL
             ? cug_buffer_new_range (target->topology->device, allocation, address, size)
             : NULL;
}

/* One side of a driver's copy. */
typedef struct
{
  CUmemorytype tag;
  guint64 base;
  gsize x, y, z, pitch, height;
} Side;

#define READ_SIDE(copy, side)                                                                      \
  {                                                                                                \
    .tag = (copy)->side##MemoryType,                                                               \
    .base = (copy)->side##MemoryType == CU_MEMORYTYPE_HOST                                         \
                ? cug_pointer_to_address ((copy)->side##Host)                                      \
                : (copy)->side##Device,                                                            \
    .x = (copy)->side##XInBytes, .y = (copy)->side##Y, .z = (copy)->side##Z,                       \
    .pitch = (copy)->side##Pitch, .height = (copy)->side##Height,                                  \
  }

static CugOperation *
read_copy (const CugImportTarget *target, const CUDA_MEMCPY3D *copy)
{
  Side sides[] = {
    [CUG_DESTINATION] = READ_SIDE (copy, dst), [CUG_SOURCE] = READ_SIDE (copy, src)
  };
  g_autoptr (GPtrArray) buffers = g_ptr_array_new_with_free_func (g_object_unref);
  CugLayout layout = { 0 };
  CugCopy result;

  /* A pitch or a height may be left out, and there is then no padding. */
  for (Side *side = sides; side < sides + 2; side++)
    {
      side->pitch = side->pitch != 0 ? side->pitch : side->x + copy->WidthInBytes;
      side->height = side->height != 0 ? side->height : side->y + copy->Height;
    }

  for (const Side *side = sides; side < sides + 2; side++)
    {
      guint64 start = side->base + side->x + (side->y + side->z * side->height) * side->pitch;
      guint64 extent =
          copy->WidthInBytes + (copy->Height - 1 + (copy->Depth - 1) * side->height) * side->pitch;
      CugBuffer *buffer =
          side->tag != CU_MEMORYTYPE_ARRAY ? wrap_range (target, start, extent) : NULL;

      if (buffer == NULL)
        return NULL;
      g_ptr_array_add (buffers, buffer);
    }

  cug_layout_append (&layout, copy->Depth, (gint64) (sides[0].pitch * sides[0].height),
                     (gint64) (sides[1].pitch * sides[1].height));
  cug_layout_append (&layout, copy->Height, (gint64) sides[0].pitch, (gint64) sides[1].pitch);
  cug_layout_append (&layout, copy->WidthInBytes, 1, 1);
  if (!cug_copy_init_buffers (&result, buffers->pdata[CUG_DESTINATION], buffers->pdata[CUG_SOURCE],
                              0, NULL))
    return NULL;

  cug_copy_set_layout (&result, &layout);
  result.tags[CUG_DESTINATION] = copy->dstMemoryType;
  result.tags[CUG_SOURCE] = copy->srcMemoryType;
  return cug_operation_copy (&result.operation, NULL);
}

static CugOperation *
read_fill (const CugImportTarget *target, const CUDA_MEMSET_NODE_PARAMS *fill)
{
  g_autoptr (CugBuffer) buffer = wrap_range (
      target, fill->dst, fill->width * fill->elementSize + (fill->height - 1) * fill->pitch);
  CugFill result;

  if (buffer == NULL || !cug_fill_init (&result, buffer, NULL) ||
      !cug_fill_set_integer (&result, fill->value & G_MAXUINT32 >> (32 - 8 * fill->elementSize),
                             fill->elementSize, NULL))
    return NULL;

  if (fill->height > 1)
    {
      result.strided = TRUE;
      result.operation.size = sizeof result;
      result.layout = (CugLayout){ 0 };
      cug_layout_append (&result.layout, fill->height, (gint64) fill->pitch, 0);
      cug_layout_append (&result.layout, fill->width, fill->elementSize, 0);
      cug_layout_append (&result.layout, fill->elementSize, 1, 1);
    }

  return cug_operation_copy (&result.operation, NULL);
}

/* A library's kernel is another function in each context, and its node may name any of them. */
static CUfunction
find_function (CugContext *context, const CUDA_KERNEL_NODE_PARAMS *parameters)
{
  const CugDriver *driver = context->driver;
  CUcontext popped;
  CUfunction handle;
  CUresult result;

  if (parameters->func != NULL)
    return parameters->func;
  if (driver->KernelGetFunction == NULL ||
      driver->CtxPushCurrent (parameters->ctx != NULL ? parameters->ctx : context->handle) !=
          CUDA_SUCCESS)
    return NULL;

  result = driver->KernelGetFunction (&handle, parameters->kern);
  driver->CtxPopCurrent (&popped);
  return result == CUDA_SUCCESS ? handle : NULL;
}

static CugKernel *
wrap_function (const CugImportTarget *target, const CUDA_KERNEL_NODE_PARAMS *parameters)
{
  CugContext *context = target->topology->lifetime.context;
  g_autoptr (CugFunction) function = NULL;
  CUfunction handle = find_function (context, parameters);
  CugKernel *kernel;

  if (handle == NULL)
    return NULL;

  kernel = g_hash_table_lookup (target->functions, handle);
  if (kernel != NULL)
    return kernel;

  function = cug_function_new (context, handle, NULL, NULL);
  if (function == NULL)
    return NULL;

  kernel = cug_kernel_new (target->topology->device, NULL, function);
  g_hash_table_insert (target->functions, handle, kernel);
  return kernel;
}

/* The arguments come one by one, or packed in a buffer that `extra` names. */
static gconstpointer
find_argument (const CugDriver *driver,
               const CUDA_KERNEL_NODE_PARAMS *parameters,
               CUfunction function,
               guint index)
{
  const guint8 *packed = NULL;
  size_t offset, size, available = 0;

  if (parameters->kernelParams != NULL)
    return parameters->kernelParams[index];

  for (void **extra = parameters->extra; extra != NULL && *extra != CU_LAUNCH_PARAM_END; extra += 2)
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
      packed = extra[1];
    else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
      available = *(size_t *) extra[1];

  return packed != NULL &&
                 driver->FuncGetParamInfo (function, index, &offset, &size) == CUDA_SUCCESS &&
                 offset + size <= available
             ? packed + offset
             : NULL;
}

static void
match_words (const CugImportTarget *target, const guint8 *argument, gsize size, GPtrArray *matched)
{
  for (gsize offset = 0; offset + sizeof (guint64) <= size; offset += sizeof (guint64))
    {
      g_autoptr (GPtrArray) found = NULL;
      guint64 word;

      memcpy (&word, argument + offset, sizeof word);
      if (!cug_address_book_may_have (word))
        continue;

      found = find_allocations (target, word);
      for (guint i = 0; i < found->len; i++)
        if (!g_ptr_array_find (matched, found->pdata[i], NULL))
          g_ptr_array_add (matched, cug_lifetime_hold (found->pdata[i]));
    }
}

static void
read_attributes (const CugDriver *driver, CUgraphNode node, CugLaunch *launch)
{
  CUlaunchAttributeValue value;

  launch->original = node;
  launch->is_foreign = TRUE;
  if (driver->GraphKernelNodeGetAttribute (node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value) ==
      CUDA_SUCCESS)
    memcpy (launch->inherited.cluster, &value.clusterDim, sizeof value.clusterDim);
  if (driver->GraphKernelNodeGetAttribute (node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value) ==
      CUDA_SUCCESS)
    launch->inherited.cooperative = value.cooperative;
  if (driver->GraphKernelNodeGetAttribute (node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value) ==
      CUDA_SUCCESS)
    launch->inherited.priority = value.priority;
  if (launch->inherited.cluster[0] != 0 &&
      driver->GraphKernelNodeGetAttribute (
          node, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, &value) == CUDA_SUCCESS)
    launch->inherited.cluster_policy = value.clusterSchedulingPolicyPreference;
}

/* Kernels know such a node by a handle that no copy of it has, and its attributes cannot be copied. */
static gboolean
is_device_updatable (const CugDriver *driver, CUgraphNode node)
{
  CUlaunchAttributeValue value = { 0 };

  return driver->GraphKernelNodeGetAttribute (
             node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value) == CUDA_SUCCESS &&
         value.deviceUpdatableKernelNode.deviceUpdatable != 0;
}

static CugOperation *
read_launch (const CugImportTarget *target,
             CUgraphNode node,
             const CUDA_KERNEL_NODE_PARAMS *parameters)
{
  const CugDriver *driver = target->topology->lifetime.context->driver;
  g_autoptr (GPtrArray) matched = g_ptr_array_new_with_free_func (cug_lifetime_unhold);
  g_autoptr (GPtrArray) arguments = g_ptr_array_new ();
  g_autofree CugLaunch *launch = NULL;
  CugKernel *kernel = wrap_function (target, parameters);
  CugLaunchShape shape;

  if (kernel == NULL || !cug_launch_measure (&shape, kernel, 0, NULL))
    return NULL;

  for (guint i = 0; i < shape.parameters->len; i++)
    {
      gconstpointer argument = find_argument (driver, parameters, kernel->function->handle, i);

      if (argument == NULL)
        return NULL;
      match_words (target, argument, g_array_index (shape.parameters, CugParameter, i).size,
                   matched);
      g_ptr_array_add (arguments, (gpointer) argument);
    }

  cug_launch_measure (&shape, kernel, matched->len, NULL);
  launch = g_malloc (shape.size);
  cug_launch_init (launch, &shape,
                   &(CugLaunchConfig){
                       .grid_x = parameters->gridDimX,
                       .grid_y = parameters->gridDimY,
                       .grid_z = parameters->gridDimZ,
                       .block_x = parameters->blockDimX,
                       .block_y = parameters->blockDimY,
                       .block_z = parameters->blockDimZ,
                       .shared_memory = parameters->sharedMemBytes,
                   });
  read_attributes (driver, node, launch);
  target->topology->tied |= is_device_updatable (driver, node);

  for (guint i = 0; i < arguments->len; i++)
    memcpy (cug_launch_get_pointers (launch)[i], arguments->pdata[i],
            g_array_index (shape.parameters, CugParameter, i).size);
  for (guint i = 0; i < matched->len; i++)
    {
      CugAllocation *allocation = matched->pdata[i];

      launch->operands[1 + arguments->len + i] = (CugOperand){
        .lifetime = &allocation->lifetime,
        .address = allocation->address,
        .size = allocation->size,
        .access = CUG_ACCESS_READ_WRITE,
        .tag = CUG_OPERAND_SUSPECTED,
      };
    }
  for (guint i = 0; i < arguments->len; i++)
    cug_launch_match_words (launch, i);

  return cug_operation_copy (&launch->operation, NULL);
}

static CugOperation *
read_event (const CugImportTarget *target, const CugOperationClass *klass, CUevent handle)
{
  g_autoptr (CugEvent) event = cug_event_new_for_handle (target->topology->device, handle);
  CugEventOperation result;

  return cug_event_operation_init (&result, klass, event, NULL)
             ? cug_operation_copy (&result.operation, NULL)
             : NULL;
}

static CugOperation *
read_alloc (const CugImportTarget *target, const CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
  g_autoptr (CugBuffer) buffer = cug_graph_buffer_new_foreign (
      target->topology->device, parameters->dptr, parameters->bytesize);
  CugOperand operand;

  return cug_buffer_to_operand (buffer, CUG_ACCESS_WRITE, &operand, NULL)
             ? cug_allocation_operation_new (&cug_alloc_class, &operand, NULL)
             : NULL;
}

/* The driver reuses addresses, so a free node belongs to the latest alloc node with its address. */
static CugOperation *
read_free (const CugImportTarget *target, CUdeviceptr address)
{
  for (guint i = target->topology->vertices->len; i-- > 0;)
    {
      const CugOperation *operation = cug_topology_get (target->topology, i)->operation;

      if (operation->klass == &cug_alloc_class && operation->operands[0].address == address)
        return cug_allocation_operation_new (&cug_free_class, &operation->operands[0], NULL);
    }

  return NULL;
}

CugOperation *
cug_import_operation (const CugImportTarget *target, CUgraphNode node, CUgraphNodeType type)
{
  const CugDriver *driver = target->topology->lifetime.context->driver;
  union
  {
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUDA_HOST_NODE_PARAMS host;
    CUDA_MEM_ALLOC_NODE_PARAMS alloc;
    CUdeviceptr address;
    CUevent event;
  } read;

  memset (&read, 0, sizeof read);

#define GET(function, member) (driver->function (node, &read.member) == CUDA_SUCCESS)
  switch (type)
    {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return GET (GraphKernelNodeGetParams, kernel) ? read_launch (target, node, &read.kernel)
                                                    : NULL;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return GET (GraphMemcpyNodeGetParams, copy) ? read_copy (target, &read.copy) : NULL;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return GET (GraphMemsetNodeGetParams, fill) ? read_fill (target, &read.fill) : NULL;
    case CU_GRAPH_NODE_TYPE_HOST:
      return GET (GraphHostNodeGetParams, host)
                 ? cug_callback_operation_new (CUG_CALLBACK_MODE_INLINE, read.host.fn,
                                               read.host.userData, NULL, NULL)
                 : NULL;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return GET (GraphEventRecordNodeGetEvent, event)
                 ? read_event (target, &cug_event_record_class, read.event)
                 : NULL;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return GET (GraphEventWaitNodeGetEvent, event)
                 ? read_event (target, &cug_event_wait_class, read.event)
                 : NULL;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return GET (GraphMemAllocNodeGetParams, alloc) ? read_alloc (target, &read.alloc) : NULL;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return GET (GraphMemFreeNodeGetParams, address) ? read_free (target, read.address) : NULL;
    default:
      return NULL;
    }
#undef GET
}
