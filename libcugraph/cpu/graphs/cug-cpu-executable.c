/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/graphs/cug-cpu-executable-private.h"

#include "cpu/graphs/cug-cpu-condition-private.h"
#include "cpu/graphs/cug-cpu-user-object-private.h"

static void
schedule_free (gpointer data)
{
  CugCpuSchedule *self = data;

  for (guint i = 0; i < self->n_steps; i++)
    {
      CugCpuStep *step = &self->steps[i];

      g_clear_pointer (&step->next.operation, cug_cpu_operation_unref);
      g_clear_pointer (&step->running.operation, cug_cpu_operation_unref);
      g_clear_pointer (&step->schedules, g_ptr_array_unref);
    }

  g_clear_pointer (&self->topology, g_array_unref);
  g_free (self->steps);
  g_free (self->order);
  g_free (self);
}

static void
executable_clear (gpointer data)
{
  CUgraphExec self = data;

  g_clear_pointer (&self->schedule, schedule_free);
  g_hash_table_unref (self->steps);
  g_ptr_array_unref (self->bound_steps);
  g_ptr_array_unref (self->changed_steps);
  g_ptr_array_unref (self->conditions);
  g_hash_table_unref (self->user_objects);
  cug_cpu_mark_unref (self->last_launch);
}

void
cug_cpu_executable_unref (CUgraphExec self)
{
  g_rc_box_release_full (self, executable_clear);
}

void
cug_cpu_executable_hold_user_objects (CUgraphExec self, CUgraph graph)
{
  for (guint i = 0; i < graph->user_objects->len; i++)
    if (!g_hash_table_contains (self->user_objects, graph->user_objects->pdata[i]))
      g_hash_table_add (self->user_objects,
                        cug_cpu_user_object_ref (graph->user_objects->pdata[i]));
}

GArray *
cug_cpu_graph_describe_topology (CUgraph graph)
{
  GArray *numbers = g_array_new (FALSE, FALSE, sizeof (guint));

  for (guint i = 0; i < graph->nodes->len; i++)
    {
      CUgraphNode node = graph->nodes->pdata[i];
      guint head[] = { cug_cpu_node_get_type (node), node->dependencies->len };

      g_array_append_vals (numbers, head, G_N_ELEMENTS (head));
      for (guint j = 0; j < node->dependencies->len; j++)
        g_array_append_val (numbers, cug_cpu_node_get_dependency (node, j)->index);
    }

  return numbers;
}

/* Places the nodes from last to first, and fails on a cycle. In strict mode any valid order may
 * come out, which shows up missing edges. */
static gboolean
sort_nodes (GPtrArray *nodes, guint *order)
{
  g_autofree guint *n_dependents = g_new0 (guint, nodes->len);
  g_autoptr (GPtrArray) ready = g_ptr_array_new ();
  gboolean shuffle = cug_cpu_is_debugging (CUG_CPU_DEBUG_DELAY);
  guint n_left = nodes->len;

  for (guint i = 0; i < nodes->len; i++)
    for (guint j = 0; j < ((CUgraphNode) nodes->pdata[i])->dependencies->len; j++)
      n_dependents[cug_cpu_node_get_dependency (nodes->pdata[i], j)->index]++;

  for (guint i = 0; i < nodes->len; i++)
    if (n_dependents[i] == 0)
      g_ptr_array_add (ready, nodes->pdata[i]);

  while (ready->len > 0)
    {
      CUgraphNode node = g_ptr_array_steal_index_fast (
          ready, shuffle ? cug_cpu_get_random (ready->len) : ready->len - 1);

      order[--n_left] = node->index;
      for (guint j = 0; j < node->dependencies->len; j++)
        {
          CUgraphNode dependency = cug_cpu_node_get_dependency (node, j);

          if (--n_dependents[dependency->index] == 0)
            g_ptr_array_add (ready, dependency);
        }
    }

  return n_left == 0;
}

static CUresult build_schedule (CUgraphExec self, CUgraph graph, CugCpuSchedule *schedule);

static CUresult
build_step (CUgraphExec self, CUgraphNode node, CugCpuStep *step)
{
  CUgraphNodeType type = cug_cpu_node_get_type (node);

  step->next =
      (CugCpuSetting){ .operation = cug_cpu_operation_ref (node->operation), .enabled = TRUE };
  step->running =
      (CugCpuSetting){ .operation = cug_cpu_operation_ref (node->operation), .enabled = TRUE };
  step->node_id = node->id;
  g_hash_table_insert (self->steps, &step->node_id, step);
  self->has_kernels |= type == CU_GRAPH_NODE_TYPE_KERNEL;

  if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
      type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
    {
      step->slot = self->bound_steps->len;
      g_ptr_array_add (self->bound_steps, step);
    }

  if (node->graphs == NULL)
    return CUDA_SUCCESS;

  step->schedules = g_ptr_array_new_with_free_func (schedule_free);
  for (guint i = 0; i < node->graphs->len; i++)
    {
      CugCpuSchedule *schedule = g_new0 (CugCpuSchedule, 1);

      g_ptr_array_add (step->schedules, schedule);
      schedule->topology = cug_cpu_graph_describe_topology (node->graphs->pdata[i]);
      CUG_CPU_TRY (build_schedule (self, node->graphs->pdata[i], schedule));
    }
  return CUDA_SUCCESS;
}

static CUresult
build_schedule (CUgraphExec self, CUgraph graph, CugCpuSchedule *schedule)
{
  schedule->n_steps = graph->nodes->len;
  schedule->steps = g_new0 (CugCpuStep, schedule->n_steps);
  schedule->order = g_new (guint, schedule->n_steps);
  CUG_CPU_REQUIRE (sort_nodes (graph->nodes, schedule->order));

  for (guint i = 0; i < graph->conditions->len; i++)
    {
      CugCpuCondition *condition = graph->conditions->pdata[i];

      CUG_CPU_REQUIRE (condition->has_node);
      if (condition->has_default)
        g_ptr_array_add (self->conditions, g_rc_box_acquire (condition));
    }
  cug_cpu_executable_hold_user_objects (self, graph);

  for (guint i = 0; i < schedule->n_steps; i++)
    CUG_CPU_TRY (build_step (self, graph->nodes->pdata[schedule->order[i]],
                             &schedule->steps[schedule->order[i]]));
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphInstantiateWithFlags (CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
  CUgraphExec self;
  CUresult result;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY | CUG_CPU_CALL_UNSAFE);
  CUG_CPU_CHECK_HANDLE (GRAPH, graph);
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) ||
      (graph->is_exclusive && graph->n_executables > 0))
    return CUDA_ERROR_NOT_SUPPORTED;
  CUG_CPU_REQUIRE ((flags & ~(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                              CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)) == 0);
  CUG_CPU_REQUIRE (executable != NULL && !graph->is_in_body);

  self = g_rc_box_new0 (struct CUgraphExec_st);
  self->context = cug_cpu_context_get_current ();
  self->frees_on_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
  self->schedule = g_new0 (CugCpuSchedule, 1);
  self->graph = graph;
  self->graph_id = graph->id;
  self->steps = g_hash_table_new (g_int64_hash, g_int64_equal);
  self->bound_steps = g_ptr_array_new ();
  self->changed_steps = g_ptr_array_new ();
  self->conditions = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_condition_unref);
  self->user_objects =
      g_hash_table_new_full (NULL, NULL, (GDestroyNotify) cug_cpu_user_object_unref, NULL);
  self->last_launch = cug_cpu_mark_ref (graph->last_launch);

  result = build_schedule (self, graph, self->schedule);
  if (result != CUDA_SUCCESS)
    {
      cug_cpu_executable_unref (self);
      return result;
    }

  graph->n_executables++;
  cug_cpu_handle_add (CUG_CPU_HANDLE_EXECUTABLE, self);
  *executable = self;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_GraphExecDestroy (CUgraphExec executable)
{
  CUresult result;
  CUgraph graph;

  CUG_CPU_ENTER (CUG_CPU_CALL_UNSAFE);
  CUG_CPU_CHECK_HANDLE (EXECUTABLE, executable);

  graph = executable->graph;
  if (cug_cpu_handle_is_live (CUG_CPU_HANDLE_GRAPH, graph) && graph->id == executable->graph_id)
    {
      graph->n_executables--;
      g_clear_pointer (&graph->last_launch, cug_cpu_mark_unref);
      if (graph->is_exclusive)
        graph->last_launch = cug_cpu_mark_ref (executable->last_launch);
    }

  result = executable->context->error;
  cug_cpu_handle_remove (CUG_CPU_HANDLE_EXECUTABLE, executable);
  cug_cpu_executable_unref (executable);
  return result;
}
