/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/graphs/cug-cpu-condition-private.h"

static void
condition_clear (gpointer self)
{
  cug_cpu_handle_remove (CUG_CPU_HANDLE_CONDITION, self);
}

void
cug_cpu_condition_unref (CugCpuCondition *self)
{
  g_rc_box_release_full (self, condition_clear);
}

void
cug_cpu_set_conditional (guint64 handle, guint value)
{
  G_GNUC_UNUSED g_auto (CugCpuCall) call = cug_cpu_call_begin ("cudaGraphSetConditional");
  CugCpuCondition *self = cug_address_to_pointer (handle);

  if (cug_cpu_handle_check (CUG_CPU_HANDLE_CONDITION, self) == CUDA_SUCCESS)
    self->value = value;
}

static gboolean
has_valid_size (const CUDA_CONDITIONAL_NODE_PARAMS *conditional)
{
  switch (conditional->type)
    {
    case CU_GRAPH_COND_TYPE_IF:
      return conditional->size == 1 || conditional->size == 2;
    case CU_GRAPH_COND_TYPE_WHILE:
      return conditional->size == 1;
    case CU_GRAPH_COND_TYPE_SWITCH:
      return conditional->size > 0;
    default:
      return FALSE;
    }
}

CUresult
cug_cpu_graph_prepare_conditional (CUgraph self, CugCpuOperation *operation)
{
  const CUDA_CONDITIONAL_NODE_PARAMS *conditional = &operation->parameters.conditional;
  CugCpuCondition *condition = cug_address_to_pointer (conditional->handle);
  CUgraph owner = self;

  CUG_CPU_CHECK_HANDLE (CONDITION, condition);
  CUG_CPU_REQUIRE (has_valid_size (conditional) && !condition->has_node &&
                   condition->context == conditional->ctx);

  while (owner != NULL && owner->id != condition->graph_id)
    owner = owner->parent;
  CUG_CPU_REQUIRE (owner != NULL);

  for (CUgraph graph = self; graph != NULL; graph = graph->parent)
    graph->is_exclusive = TRUE;
  condition->has_node = TRUE;
  operation->condition = g_rc_box_acquire (condition);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphConditionalHandleCreate (CUgraphConditionalHandle *handle,
                                      CUgraph graph,
                                      CUcontext context,
                                      unsigned int default_value,
                                      unsigned int flags)
{
  CugCpuCondition *self;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (GRAPH, graph);
  CUG_CPU_CHECK_HANDLE (CONTEXT, context);
  CUG_CPU_REQUIRE (handle != NULL && (flags & ~CU_GRAPH_COND_ASSIGN_DEFAULT) == 0);

  self = g_rc_box_new0 (CugCpuCondition);
  self->context = context;
  self->graph_id = graph->id;
  self->has_default = flags != 0;
  self->default_value = default_value;
  g_ptr_array_add (graph->conditions, self);
  cug_cpu_handle_add (CUG_CPU_HANDLE_CONDITION, self);

  *handle = cug_pointer_to_address (self);
  return CUDA_SUCCESS;
}
