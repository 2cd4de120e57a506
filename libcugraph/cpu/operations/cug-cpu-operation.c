/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/operations/cug-cpu-operation-private.h"

#include "cpu/graphs/cug-cpu-condition-private.h"
#include "cpu/graphs/cug-cpu-graph-private.h"
#include "cpu/memory/cug-cpu-virtual-private.h"
#include "cpu/operations/cug-cpu-copy-private.h"
#include "cpu/operations/cug-cpu-fill-private.h"
#include "cpu/operations/cug-cpu-launch-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"
#include "cpu/streams/cug-cpu-event-private.h"

static gboolean
is_block_present (CugCpuBlock *block)
{
  return block != NULL && block->n_holds > 0;
}

/* Neighbouring mappings of virtual memory act as one. */
static gboolean
block_covers_span (CugCpuBlock *block, const CugCpuSpan *span)
{
  guint64 last = span->start + span->size - 1;

  while (block != NULL && block->origin == CUG_CPU_ORIGIN_VIRTUAL)
    {
      if (block->access == 0 && block->kind == CUG_CPU_MEMORY_DEVICE)
        return FALSE;
      if (cug_cpu_span_contains (&block->span, last, 1))
        return TRUE;

      block = cug_cpu_block_find (block->span.start + block->span.size);
    }

  return block != NULL && cug_cpu_span_contains (&block->span, span->start, span->size);
}

static void
report_bad_access (const char *work, guint64 address, const char *problem)
{
  if (cug_cpu_is_debugging (CUG_CPU_DEBUG_POISON))
    g_critical ("A %s uses %s memory at 0x%" G_GINT64_MODIFIER "x", work, problem, address);
}

CUresult
cug_cpu_operand_resolve (CugCpuOperand *self, gsize width, gsize height, gsize depth)
{
  CugCpuSpan *span = &self->span;
  CugCpuBlock *block = cug_cpu_block_find (span->start);
  CugCpuSpan variable;
  gsize rows, layers;

  CUG_CPU_REQUIRE (span->start != 0 && width > 0 && height > 0 && depth > 0);
  CUG_CPU_REQUIRE (g_size_checked_mul (&rows, height - 1, self->pitch) &&
                   g_size_checked_mul (&layers, depth - 1, self->layer_pitch));
  CUG_CPU_REQUIRE (g_size_checked_add (&span->size, rows, layers) &&
                   g_size_checked_add (&span->size, span->size, width) &&
                   span->size <= G_MAXUINT64 - span->start);

  if (block != NULL)
    {
      /* A graph's memory has its address before it is there. */
      if (!is_block_present (block) && block->origin != CUG_CPU_ORIGIN_GRAPH)
        {
          report_bad_access ("copy or fill", span->start, "freed");
          return CUDA_ERROR_INVALID_VALUE;
        }

      CUG_CPU_REQUIRE (block_covers_span (block, span));
      self->kind = block->kind;
      self->is_pooled = block->origin != CUG_CPU_ORIGIN_UNPOOLED;
    }
  else if (cug_cpu_find_variable (span->start, &variable.start, &variable.size))
    {
      CUG_CPU_REQUIRE (cug_cpu_span_contains (&variable, span->start, span->size));
      self->kind = CUG_CPU_MEMORY_DEVICE;
    }
  else
    CUG_CPU_REQUIRE (!cug_cpu_address_is_reserved (span->start));

  return CUDA_SUCCESS;
}

static CUresult
choose_context (CugCpuOperation *self, CUcontext *context)
{
  if (*context == NULL)
    {
      CUG_CPU_TRY (cug_cpu_call_check (CUG_CPU_CALL_CONTEXT));
      *context = cug_cpu_context_get_current ();
    }

  CUG_CPU_CHECK_HANDLE (CONTEXT, *context);
  self->context = *context;
  return CUDA_SUCCESS;
}

static CUresult
hold_event (CugCpuOperation *self, CUevent event)
{
  CUG_CPU_REQUIRE (cug_cpu_handle_check (CUG_CPU_HANDLE_EVENT, event) == CUDA_SUCCESS);

  self->event = g_rc_box_acquire (event);
  return CUDA_SUCCESS;
}

static CUresult
prepare_operation (CugCpuOperation *self)
{
  CUgraphNodeParams *parameters = &self->parameters;

  switch (parameters->type)
    {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      CUG_CPU_TRY (choose_context (self, &parameters->kernel.ctx));
      return cug_cpu_launch_prepare (self);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      CUG_CPU_TRY (choose_context (self, &parameters->memcpy.copyCtx));
      return cug_cpu_copy_prepare (self);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      CUG_CPU_TRY (choose_context (self, &parameters->memset.ctx));
      return cug_cpu_fill_prepare (self);
    case CU_GRAPH_NODE_TYPE_HOST:
      return parameters->host.fn != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return hold_event (self, parameters->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return hold_event (self, parameters->eventWait.event);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return choose_context (self, &parameters->conditional.ctx);
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return CUDA_ERROR_NOT_SUPPORTED;
    default:
      return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult
cug_cpu_operation_new (const CUgraphNodeParams *parameters, CugCpuOperation **operation)
{
  g_autoptr (CugCpuOperation) self = g_rc_box_new0 (CugCpuOperation);

  self->parameters = *parameters;
  CUG_CPU_TRY (prepare_operation (self));

  *operation = g_steal_pointer (&self);
  return CUDA_SUCCESS;
}

CugCpuOperation *
cug_cpu_operation_ref (CugCpuOperation *self)
{
  return g_rc_box_acquire (self);
}

static void
operation_clear (gpointer data)
{
  CugCpuOperation *self = data;
  CUgraphNodeType type = self->parameters.type;

  if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
    g_clear_pointer (&self->event, cug_cpu_event_unref);
  else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
    g_clear_pointer (&self->block, cug_cpu_block_unref);
  else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    g_clear_pointer (&self->condition, cug_cpu_condition_unref);

  g_aligned_free (self->storage);
}

void
cug_cpu_operation_unref (CugCpuOperation *self)
{
  g_rc_box_release_full (self, operation_clear);
}

static gboolean
check_operand (const CugCpuOperand *operand, const char *work)
{
  CugCpuBlock *block;
  CugCpuSpan variable;

  if (operand->kind == CUG_CPU_MEMORY_PAGEABLE)
    return TRUE;

  block = cug_cpu_block_find (operand->span.start);
  if (block != NULL ? is_block_present (block) && block_covers_span (block, &operand->span)
                    : cug_cpu_find_variable (operand->span.start, &variable.start, &variable.size))
    return TRUE;

  report_bad_access (work, operand->span.start, "freed");
  return FALSE;
}

/* A kernel need not follow a pointer that it is given, so only strict mode looks at them. */
static gboolean
check_arguments (const CugCpuOperation *self)
{
  const guint64 *words = self->storage;

  if (!cug_cpu_is_debugging (CUG_CPU_DEBUG_POISON))
    return TRUE;

  for (gsize i = 0; i < self->arguments_size / sizeof *words; i++)
    {
      CugCpuBlock *block = cug_cpu_block_find (words[i]);
      g_autofree char *work = NULL;
      const char *name = "?";

      if (block == NULL ||
          (is_block_present (block) && cug_cpu_block_is_accessible (block, self->context)))
        continue;

      /* This may be the end of a mapping that comes just before. */
      if (words[i] == block->span.start && is_block_present (cug_cpu_block_find (words[i] - 1)))
        continue;

      cug_cpu_FuncGetName (&name, self->parameters.kernel.func);
      work = g_strdup_printf ("launch of %s", name);
      report_bad_access (work, words[i], is_block_present (block) ? "unreachable" : "freed");
      return FALSE;
    }

  return TRUE;
}

static gboolean
check_memory (const CugCpuOperation *self)
{
  switch (self->parameters.type)
    {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return check_arguments (self);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return check_operand (&self->source, "copy") && check_operand (&self->destination, "copy");
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return check_operand (&self->destination, "fill");
    default:
      return TRUE;
    }
}

void
cug_cpu_operation_run (CugCpuOperation *self, CUcontext context)
{
  const CUgraphNodeParams *parameters = &self->parameters;
  CUresult result = CUDA_SUCCESS;

  if (context->error != CUDA_SUCCESS)
    return;

  if (!check_memory (self))
    {
      cug_cpu_context_fault (context, CUDA_ERROR_ILLEGAL_ADDRESS);
      return;
    }

  if (parameters->type == CU_GRAPH_NODE_TYPE_HOST)
    {
      cug_cpu_begin_host_function ();
      parameters->host.fn (parameters->host.userData);
      cug_cpu_end_host_function ();
      return;
    }

  cug_cpu_unlock ();
  if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL)
    result = cug_cpu_function_run (parameters->kernel.func, &self->shape,
                                   parameters->kernel.kernelParams, cug_cpu_set_conditional);
  else if (parameters->type == CU_GRAPH_NODE_TYPE_MEMCPY)
    cug_cpu_copy_run (self);
  else
    cug_cpu_fill_run (self);
  cug_cpu_lock ();

  if (result != CUDA_SUCCESS)
    cug_cpu_context_fault (context, result);
}

static void
run_and_unref_operation (CUcontext context, gpointer operation)
{
  cug_cpu_operation_run (operation, context);
  cug_cpu_operation_unref (operation);
}

void
cug_cpu_enqueue (CUstream stream, CugCpuOperation *operation)
{
  gboolean is_kernel = operation->parameters.type == CU_GRAPH_NODE_TYPE_KERNEL;

  cug_cpu_stream_push (stream, is_kernel ? CUG_CPU_WORK_KERNELS : CUG_CPU_WORK_ANY,
                       run_and_unref_operation, operation);
}

CUresult
cug_cpu_submit (CUstream stream, CUgraphNodeParams *parameters)
{
  CugCpuOperation *operation;

  if (stream->capture != NULL)
    return cug_cpu_capture_node (stream, parameters, NULL);

  CUG_CPU_TRY (cug_cpu_operation_new (parameters, &operation));
  cug_cpu_enqueue (stream, operation);
  return CUDA_SUCCESS;
}
