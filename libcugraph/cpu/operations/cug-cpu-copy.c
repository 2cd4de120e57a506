/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/operations/cug-cpu-copy-private.h"

#include "cpu/streams/cug-cpu-stream-private.h"

/* An upload of more pageable memory than this waits for its stream, as on a GPU. */
#define MAX_STAGED_SIZE (1024 * 1024)

/* One end of a CUDA_MEMCPY3D. */
typedef struct
{
  CUmemorytype tag;
  gconstpointer host;
  guint64 device;
  gsize x, y, z;
  gsize pitch, height;
} End;

#define END_OF(copy, end)                                                                          \
  ((End){ .tag = copy->end##MemoryType,                                                            \
          .host = copy->end##Host,                                                                 \
          .device = copy->end##Device,                                                             \
          .x = copy->end##XInBytes,                                                                \
          .y = copy->end##Y,                                                                       \
          .z = copy->end##Z,                                                                       \
          .pitch = copy->end##Pitch,                                                               \
          .height = copy->end##Height })

static gboolean
advance_address (guint64 *address, gsize count, gsize step)
{
  guint64 distance;

  return g_uint64_checked_mul (&distance, count, step) &&
         g_uint64_checked_add (address, *address, distance);
}

static CUresult
resolve_copy_end (CugCpuOperand *operand, End end, const CUDA_MEMCPY3D *copy)
{
  guint64 *start = &operand->span.start;

  CUG_CPU_REQUIRE (end.tag == CU_MEMORYTYPE_HOST || end.tag == CU_MEMORYTYPE_DEVICE ||
                   end.tag == CU_MEMORYTYPE_UNIFIED);
  if (copy->Height > 1 || copy->Depth > 1)
    CUG_CPU_REQUIRE (
        end.pitch <= CUG_CPU_MAX_PITCH &&
        cug_cpu_span_contains (&(CugCpuSpan){ .size = end.pitch }, end.x, copy->WidthInBytes));
  if (copy->Depth > 1)
    CUG_CPU_REQUIRE (
        cug_cpu_span_contains (&(CugCpuSpan){ .size = end.height }, end.y, copy->Height));

  operand->pitch = end.pitch;
  *start = end.tag == CU_MEMORYTYPE_HOST ? cug_pointer_to_address (end.host) : end.device;
  CUG_CPU_REQUIRE (*start != 0 &&
                   g_size_checked_mul (&operand->layer_pitch, end.pitch, end.height));
  CUG_CPU_REQUIRE (advance_address (start, end.x, 1) && advance_address (start, end.y, end.pitch) &&
                   advance_address (start, end.z, operand->layer_pitch));
  CUG_CPU_TRY (cug_cpu_operand_resolve (operand, copy->WidthInBytes, copy->Height, copy->Depth));

  CUG_CPU_REQUIRE (end.tag != CU_MEMORYTYPE_DEVICE || operand->kind != CUG_CPU_MEMORY_PAGEABLE);
  CUG_CPU_REQUIRE (end.tag != CU_MEMORYTYPE_HOST || operand->kind != CUG_CPU_MEMORY_DEVICE);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_copy_prepare (CugCpuOperation *self)
{
  const CUDA_MEMCPY3D *copy = &self->parameters.memcpy.copyParams;

  CUG_CPU_REQUIRE (self->parameters.memcpy.flags == 0 && self->parameters.memcpy.reserved == 0);
  CUG_CPU_REQUIRE (copy->srcLOD == 0 && copy->dstLOD == 0 && copy->reserved0 == NULL &&
                   copy->reserved1 == NULL);
  CUG_CPU_TRY (resolve_copy_end (&self->source, END_OF (copy, src), copy));
  return resolve_copy_end (&self->destination, END_OF (copy, dst), copy);
}

static gpointer
get_row (const CugCpuOperand *operand, gsize y, gsize z)
{
  return cug_address_to_pointer (operand->span.start + y * operand->pitch +
                                 z * operand->layer_pitch);
}

static void
copy_rows (const CugCpuOperand *destination, const CugCpuOperand *source, const CUDA_MEMCPY3D *copy)
{
  for (gsize z = 0; z < copy->Depth; z++)
    for (gsize y = 0; y < copy->Height; y++)
      memmove (get_row (destination, y, z), get_row (source, y, z), copy->WidthInBytes);
}

void
cug_cpu_copy_run (const CugCpuOperation *self)
{
  copy_rows (&self->destination, &self->source, &self->parameters.memcpy.copyParams);
}

static void
stage_source (CugCpuOperation *self)
{
  const CUDA_MEMCPY3D *copy = &self->parameters.memcpy.copyParams;
  CugCpuOperand staged = { .pitch = copy->WidthInBytes,
                           .layer_pitch = copy->WidthInBytes * copy->Height };

  self->storage = g_aligned_alloc (copy->Depth, staged.layer_pitch, CUG_CPU_ALIGNMENT);
  staged.span.start = cug_pointer_to_address (self->storage);
  staged.span.size = copy->Depth * staged.layer_pitch;
  copy_rows (&staged, &self->source, copy);
  self->source = staged;
}

/* Takes @operation, and tells whether the caller must wait: pageable memory, and any source that
 * is @transient, is the caller's again once the call returns. */
static gboolean
enqueue_copy (CUstream stream, CugCpuOperation *operation, gboolean transient)
{
  gboolean must_wait = operation->destination.kind == CUG_CPU_MEMORY_PAGEABLE;

  if (!must_wait && operation->source.kind == CUG_CPU_MEMORY_PAGEABLE &&
      operation->source.span.size <= MAX_STAGED_SIZE)
    stage_source (operation);
  else
    must_wait |= transient || operation->source.kind == CUG_CPU_MEMORY_PAGEABLE;

  cug_cpu_enqueue (stream, operation);
  return must_wait;
}

static CUgraphNodeParams
describe_copy_node (const CUDA_MEMCPY3D *copy, CUstream stream)
{
  return (CUgraphNodeParams){ .type = CU_GRAPH_NODE_TYPE_MEMCPY,
                              .memcpy = { .copyCtx = stream->context, .copyParams = *copy } };
}

static CUDA_MEMCPY3D
describe_linear_copy (CUmemorytype tag, guint64 destination, guint64 source, gsize size)
{
  return (CUDA_MEMCPY3D){
    .srcMemoryType = tag,
    .srcDevice = source,
    .dstMemoryType = tag,
    .dstDevice = destination,
    .WidthInBytes = size,
    .Height = 1,
    .Depth = 1,
  };
}

static CUresult
submit_copy (CUDA_MEMCPY3D copy, CUstream stream)
{
  CUgraphNodeParams parameters;
  CugCpuOperation *operation;

  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));
  if (copy.WidthInBytes == 0 || copy.Height == 0 || copy.Depth == 0)
    return CUDA_SUCCESS;

  parameters = describe_copy_node (&copy, stream);
  if (stream->capture != NULL)
    return cug_cpu_submit (stream, &parameters);

  CUG_CPU_TRY (cug_cpu_operation_new (&parameters, &operation));
  return enqueue_copy (stream, operation, FALSE) ? cug_cpu_stream_wait (stream) : CUDA_SUCCESS;
}

CUresult
cug_cpu_MemcpyAsync (CUdeviceptr destination, CUdeviceptr source, size_t size, CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);

  return submit_copy (describe_linear_copy (CU_MEMORYTYPE_UNIFIED, destination, source, size),
                      stream);
}

CUresult
cug_cpu_MemcpyDtoDAsync (CUdeviceptr destination, CUdeviceptr source, size_t size, CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);

  return submit_copy (describe_linear_copy (CU_MEMORYTYPE_DEVICE, destination, source, size),
                      stream);
}

CUresult
cug_cpu_Memcpy3DAsync (const CUDA_MEMCPY3D *copy, CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);
  CUG_CPU_REQUIRE (copy != NULL);

  return submit_copy (*copy, stream);
}

static CUresult
submit_batch (const CUdeviceptr *destinations,
              const CUdeviceptr *sources,
              const size_t *sizes,
              gsize count,
              gboolean transient,
              CUstream stream)
{
  g_autoptr (GPtrArray) operations =
      g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_operation_unref);
  gboolean must_wait = FALSE;

  for (gsize i = 0; i < count; i++)
    {
      CUDA_MEMCPY3D copy =
          describe_linear_copy (CU_MEMORYTYPE_UNIFIED, destinations[i], sources[i], sizes[i]);
      CUgraphNodeParams parameters = describe_copy_node (&copy, stream);
      CugCpuOperation *operation;

      CUG_CPU_TRY (cug_cpu_operation_new (&parameters, &operation));
      g_ptr_array_add (operations, operation);
    }

  for (gsize i = 0; i < count; i++)
    must_wait |= enqueue_copy (stream, cug_cpu_operation_ref (operations->pdata[i]), transient);
  return must_wait ? cug_cpu_stream_wait (stream) : CUDA_SUCCESS;
}

CUresult
cug_cpu_MemcpyBatchAsync (CUdeviceptr *destinations,
                          CUdeviceptr *sources,
                          size_t *sizes,
                          size_t count,
                          CUmemcpyAttributes *attributes,
                          size_t *starts,
                          size_t n_attributes,
                          CUstream stream)
{
  gboolean transient = FALSE;

  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);
  CUG_CPU_TRY (cug_cpu_stream_check_uncaptured (stream));
  CUG_CPU_TRY (stream->context->error);
  CUG_CPU_REQUIRE (destinations != NULL && sources != NULL && sizes != NULL && attributes != NULL &&
                   starts != NULL);
  CUG_CPU_REQUIRE (n_attributes > 0 && starts[0] == 0);

  for (gsize i = 0; i < n_attributes; i++)
    {
      CUmemcpySrcAccessOrder order = attributes[i].srcAccessOrder;

      CUG_CPU_REQUIRE (starts[i] < count && (i == 0 || starts[i] > starts[i - 1]));
      CUG_CPU_REQUIRE (order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM &&
                       order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY);
      transient |= order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    }

  return submit_batch (destinations, sources, sizes, count, transient, stream);
}
