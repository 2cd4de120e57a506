/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/graphs/cug-cpu-executable-private.h"
#include "cpu/graphs/cug-cpu-node-private.h"

static CUresult
find_step (CUgraphExec self, CUgraphNode node, CugCpuStep **step)
{
  CUG_CPU_CHECK_HANDLE (EXECUTABLE, self);
  CUG_CPU_CHECK_HANDLE (NODE, node);
  CUG_CPU_TRY (self->context->error);

  *step = g_hash_table_lookup (self->steps, &node->id);
  return *step != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void
note_change (CUgraphExec self, CugCpuStep *step)
{
  if (!step->is_changed)
    g_ptr_array_add (self->changed_steps, step);
  step->is_changed = TRUE;
}

static void
set_operation (CUgraphExec self, CugCpuStep *step, CugCpuOperation *operation)
{
  cug_cpu_operation_ref (operation);
  cug_cpu_operation_unref (step->next.operation);
  step->next.operation = operation;
  note_change (self, step);
}

/* Unpooled memory is one class, whatever its kind; each kind of pooled memory is another. */
static gboolean
is_same_memory_class (const CugCpuOperand *a, const CugCpuOperand *b)
{
  if (a->is_pooled != b->is_pooled)
    return FALSE;
  if (a->is_pooled || a->kind == CUG_CPU_MEMORY_PAGEABLE || b->kind == CUG_CPU_MEMORY_PAGEABLE)
    return a->kind == b->kind;

  return TRUE;
}

static gboolean
can_replace_copy (const CugCpuOperation *old, const CugCpuOperation *new)
{
  const CUDA_MEMCPY3D *a = &old->parameters.memcpy.copyParams;
  const CUDA_MEMCPY3D *b = &new->parameters.memcpy.copyParams;

  return a->Height == 1 && a->Depth == 1 && b->Height == 1 && b->Depth == 1 &&
         a->srcMemoryType == b->srcMemoryType && a->dstMemoryType == b->dstMemoryType &&
         is_same_memory_class (&old->source, &new->source) &&
         is_same_memory_class (&old->destination, &new->destination);
}

static gboolean
can_replace_fill (const CugCpuOperation *old, const CugCpuOperation *new)
{
  const CUDA_MEMSET_NODE_PARAMS_v2 *a = &old->parameters.memset;
  const CUDA_MEMSET_NODE_PARAMS_v2 *b = &new->parameters.memset;

  if (a->height != b->height)
    return FALSE;

  return a->height == 1 ||
         (a->width == b->width && a->pitch == b->pitch && a->elementSize == b->elementSize);
}

static gboolean
can_replace_operation (const CugCpuOperation *old, const CugCpuOperation *new)
{
  if (old->context != new->context)
    return FALSE;

  switch (old->parameters.type)
    {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return old->shape.cooperative == new->shape.cooperative;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return can_replace_copy (old, new);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return can_replace_fill (old, new);
    default:
      return TRUE;
    }
}

/* Within a child, a pitched copy may stay as it is. */
static gboolean
is_same_copy (const CugCpuOperation *old, const CugCpuOperation *new)
{
  const CUDA_MEMCPY3D *a = &old->parameters.memcpy.copyParams;
  const CUDA_MEMCPY3D *b = &new->parameters.memcpy.copyParams;

  return old->parameters.type == CU_GRAPH_NODE_TYPE_MEMCPY && a->WidthInBytes == b->WidthInBytes &&
         a->Height == b->Height && a->Depth == b->Depth &&
         memcmp (&old->source, &new->source, sizeof old->source) == 0 &&
         memcmp (&old->destination, &new->destination, sizeof old->destination) == 0;
}

static gboolean
can_replace_child (CugCpuSchedule *schedule, CUgraph graph)
{
  g_autoptr (GArray) topology = cug_cpu_graph_describe_topology (graph);

  if (graph->is_exclusive || topology->len != schedule->topology->len)
    return FALSE;
  if (topology->len > 0 &&
      memcmp (topology->data, schedule->topology->data, topology->len * sizeof (guint)) != 0)
    return FALSE;

  for (guint i = 0; i < schedule->n_steps; i++)
    {
      CugCpuStep *step = &schedule->steps[i];
      CUgraphNode node = graph->nodes->pdata[i];

      if (!can_replace_operation (step->next.operation, node->operation) &&
          !is_same_copy (step->next.operation, node->operation))
        return FALSE;
      if (step->schedules != NULL &&
          !can_replace_child (step->schedules->pdata[0], node->graphs->pdata[0]))
        return FALSE;
    }

  return TRUE;
}

static void
replace_child (CUgraphExec self, CugCpuSchedule *schedule, CUgraph graph)
{
  cug_cpu_executable_hold_user_objects (self, graph);

  for (guint i = 0; i < schedule->n_steps; i++)
    {
      CugCpuStep *step = &schedule->steps[i];
      CUgraphNode node = graph->nodes->pdata[i];

      if (step->schedules != NULL)
        replace_child (self, step->schedules->pdata[0], node->graphs->pdata[0]);
      else
        set_operation (self, step, node->operation);
    }
}

static CUresult
update_step (CUgraphExec self, CugCpuStep *step, const CUgraphNodeParams *parameters)
{
  g_autoptr (CugCpuOperation) operation = NULL;

  CUG_CPU_TRY (cug_cpu_operation_new_replacement (step->next.operation, parameters, &operation));

  if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
    {
      CUG_CPU_CHECK_HANDLE (GRAPH, parameters->graph.graph);
      CUG_CPU_REQUIRE (can_replace_child (step->schedules->pdata[0], parameters->graph.graph));
      replace_child (self, step->schedules->pdata[0], parameters->graph.graph);
      return CUDA_SUCCESS;
    }

  CUG_CPU_REQUIRE (can_replace_operation (step->next.operation, operation));
  set_operation (self, step, operation);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphExecNodeSetParams (CUgraphExec executable,
                                CUgraphNode node,
                                CUgraphNodeParams *parameters)
{
  CugCpuStep *step;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (find_step (executable, node, &step));

  CUG_CPU_TRY (cug_cpu_check_unused_bytes (parameters));
  return update_step (executable, step, parameters);
}

CUresult
cug_cpu_GraphNodeSetEnabled (CUgraphExec executable, CUgraphNode node, unsigned int enabled)
{
  CUgraphNodeType type;
  CugCpuStep *step;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (find_step (executable, node, &step));

  type = cug_cpu_node_get_type (node);
  CUG_CPU_REQUIRE (type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
                   type == CU_GRAPH_NODE_TYPE_MEMSET);

  step->next.enabled = enabled != 0;
  note_change (executable, step);
  return CUDA_SUCCESS;
}
