/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-clock-private.h"
#include "cpu/graphs/cug-cpu-condition-private.h"
#include "cpu/graphs/cug-cpu-executable-private.h"
#include "cpu/memory/cug-cpu-graph-memory-private.h"
#include "cpu/memory/cug-cpu-pool-private.h"
#include "cpu/streams/cug-cpu-event-private.h"

typedef struct
{
  CugCpuStep *step;
  CugCpuSetting setting;
} Change;

/* One launch of an executable. */
typedef struct
{
  CUgraphExec executable;
  CugCpuMark *previous;
  GArray *trace; /* or NULL */
  guint n_changes;
  Change *changes;
  CugCpuMark *marks[]; /* of the event steps, by slot */
} Replay;

static void run_schedule (Replay *self, CugCpuSchedule *schedule, CUcontext context);

static void
run_conditional (Replay *self, CugCpuStep *step, CUcontext context)
{
  CugCpuOperation *operation = step->running.operation;
  CUgraphConditionalNodeType type = operation->parameters.conditional.type;
  const guint *value = &operation->condition->value;
  guint body = type == CU_GRAPH_COND_TYPE_SWITCH ? *value : *value == 0;

  if (type != CU_GRAPH_COND_TYPE_WHILE)
    {
      if (body < step->schedules->len)
        run_schedule (self, step->schedules->pdata[body], context);
      return;
    }

  while (*value != 0 && context->error == CUDA_SUCCESS)
    {
      run_schedule (self, step->schedules->pdata[0], context);

      /* Even a body that does nothing must let other threads in. */
      cug_cpu_unlock ();
      cug_cpu_lock ();
    }
}

static void
run_traced (Replay *self, CugCpuStep *step, CUcontext context)
{
  CugTraceRecord record = { .node = step->node_id, .start = cug_cpu_get_time () };

  cug_cpu_operation_run (step->running.operation, context);
  record.end = cug_cpu_get_time ();
  g_array_append_val (self->trace, record);
}

/* After a fault operations do nothing, but events are still reached and memory is still freed. */
static void
run_step (Replay *self, CugCpuStep *step, CUcontext context)
{
  CugCpuOperation *operation = step->running.operation;

  switch (operation->parameters.type)
    {
    case CU_GRAPH_NODE_TYPE_EMPTY:
      break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
      run_schedule (self, step->schedules->pdata[0], context);
      break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      run_conditional (self, step, context);
      break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      cug_cpu_mark_reach (self->marks[step->slot]);
      break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      cug_cpu_mark_wait (self->marks[step->slot]);
      break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      cug_cpu_block_poison (operation->block);
      break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      cug_cpu_block_poison (operation->block);
      cug_cpu_block_finish_free (operation->block);
      break;
    default:
      if (step->running.enabled && self->trace != NULL)
        run_traced (self, step, context);
      else if (step->running.enabled)
        cug_cpu_operation_run (operation, context);
    }
}

static void
run_schedule (Replay *self, CugCpuSchedule *schedule, CUcontext context)
{
  for (guint i = 0; i < schedule->n_steps; i++)
    run_step (self, &schedule->steps[schedule->order[i]], context);
}

static void
run_replay (CUcontext context, gpointer data)
{
  g_autofree Replay *self = data;
  CUgraphExec executable = self->executable;

  cug_cpu_mark_wait (self->previous);
  cug_cpu_mark_unref (self->previous);

  for (guint i = 0; i < self->n_changes; i++)
    {
      cug_cpu_operation_unref (self->changes[i].step->running.operation);
      self->changes[i].step->running = self->changes[i].setting;
    }
  g_free (self->changes);

  for (guint i = 0; i < executable->conditions->len; i++)
    {
      CugCpuCondition *condition = executable->conditions->pdata[i];

      condition->value = condition->default_value;
    }

  run_schedule (self, executable->schedule, context);

  for (guint i = 0; i < executable->bound_steps->len; i++)
    cug_cpu_mark_unref (self->marks[i]);
  g_clear_pointer (&self->trace, g_array_unref);
  cug_cpu_executable_unref (executable);
}

/* A block's first step must find it in the right state; the graph itself orders the later ones. */
static CUresult
check_bound_steps (CUgraphExec self)
{
  g_autoptr (GHashTable) seen = NULL;
  gsize needed = 0;

  for (guint i = 0; i < self->bound_steps->len; i++)
    {
      CugCpuOperation *operation = ((CugCpuStep *) self->bound_steps->pdata[i])->next.operation;
      CUgraphNodeType type = operation->parameters.type;

      if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        {
          CUG_CPU_CHECK_HANDLE (EVENT, operation->event);
          continue;
        }

      if (seen == NULL)
        seen = g_hash_table_new (NULL, NULL);
      if (!g_hash_table_add (seen, operation->block))
        continue;

      if (type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        CUG_CPU_REQUIRE (operation->block->is_allocated);
      else if (operation->block->is_allocated)
        CUG_CPU_REQUIRE (self->frees_on_launch);
      else
        needed += operation->block->span.size;
    }

  return cug_cpu_check_room (needed);
}

/* As later calls see it, a launch records its events, allocates and frees as soon as it is enqueued. */
static CugCpuMark *
bind_step (CugCpuOperation *operation)
{
  switch (operation->parameters.type)
    {
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return cug_cpu_event_record (operation->event);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return cug_cpu_event_get_mark (operation->event);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      cug_cpu_block_begin_free (operation->block);
      return NULL;
    default:
      if (!operation->block->is_allocated)
        cug_cpu_graph_block_allocate (operation->block);
      return NULL;
    }
}

static Replay *
replay_new (CUgraphExec executable)
{
  GPtrArray *bound = executable->bound_steps;
  Replay *self = g_malloc (sizeof (Replay) + bound->len * sizeof (CugCpuMark *));

  self->executable = g_rc_box_acquire (executable);
  self->previous = g_steal_pointer (&executable->last_launch);
  self->trace = executable->trace != NULL ? g_array_ref (executable->trace) : NULL;
  self->n_changes = executable->changed_steps->len;
  self->changes = g_new (Change, self->n_changes);

  for (guint i = 0; i < self->n_changes; i++)
    {
      CugCpuStep *step = executable->changed_steps->pdata[i];

      self->changes[i] = (Change){ .step = step, .setting = step->next };
      cug_cpu_operation_ref (step->next.operation);
      step->is_changed = FALSE;
    }
  g_ptr_array_set_size (executable->changed_steps, 0);

  for (guint i = 0; i < bound->len; i++)
    self->marks[i] = bind_step (((CugCpuStep *) bound->pdata[i])->next.operation);
  return self;
}

static CUresult
check_launch (CUgraphExec executable, CUstream stream)
{
  CUG_CPU_CHECK_HANDLE (EXECUTABLE, executable);
  CUG_CPU_TRY (cug_cpu_stream_check_uncaptured (stream));

  return stream->context->error;
}

/* An executable is ready as soon as it is made. */
CUresult
cug_cpu_GraphUpload (CUgraphExec executable, CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);

  return check_launch (executable, stream);
}

CUresult
cug_cpu_GraphLaunch (CUgraphExec executable, CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_LAUNCH);
  CUG_CPU_TRY (check_launch (executable, stream));
  CUG_CPU_TRY (check_bound_steps (executable));

  cug_cpu_stream_push (stream, executable->has_kernels ? CUG_CPU_WORK_KERNELS : CUG_CPU_WORK_ANY,
                       run_replay, replay_new (executable));
  executable->last_launch = cug_cpu_stream_mark (stream);
  return CUDA_SUCCESS;
}
