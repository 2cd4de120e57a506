/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/streams/cug-cpu-stream-private.h"

/* A stream has a thread of its own for as long as it has work. Threads are kept for the next busy
 * stream, the most recent first, since that one may not have gone to sleep yet. */
#define MAX_IDLE_WORKERS 16

#define MAX_DELAY_MICROSECONDS 300

typedef struct
{
  GList link;
  CugCpuWork work;
  CugCpuTaskFunc func;
  gpointer data;
  CugCpuMark *end; /* made when someone asks */
} Task;

typedef struct
{
  CUstream stream;
  CugCpuSignal signal;
} Worker;

static GQueue busy_streams;
static Worker *idle_workers[MAX_IDLE_WORKERS];
static guint n_idle_workers;

static void
delay_at_random (void)
{
  guint microseconds;

  if (!cug_cpu_is_debugging (CUG_CPU_DEBUG_DELAY) || cug_cpu_get_random (4) != 0)
    return;

  microseconds = cug_cpu_get_random (MAX_DELAY_MICROSECONDS);
  cug_cpu_unlock ();
  g_usleep (microseconds);
  cug_cpu_lock ();
}

static void
run_tasks (CUstream stream)
{
  Task *task;

  while ((task = g_queue_peek_head (&stream->tasks)) != NULL)
    {
      delay_at_random ();
      task->func (stream->context, task->data);

      g_queue_unlink (&stream->tasks, &task->link);
      stream->n_kernels -= task->work == CUG_CPU_WORK_KERNELS;
      if (task->end != NULL)
        cug_cpu_mark_reach (task->end);
      cug_cpu_mark_unref (task->end);
      g_free (task);
    }

  g_queue_unlink (&busy_streams, &stream->busy_link);
  cug_cpu_stream_unref (stream);
}

static gpointer
run_worker (gpointer stream)
{
  Worker self = { .stream = stream, .signal = CUG_CPU_SIGNAL_INIT };

  cug_cpu_lock ();
  for (;;)
    {
      run_tasks (g_steal_pointer (&self.stream));
      if (n_idle_workers == MAX_IDLE_WORKERS)
        break;

      idle_workers[n_idle_workers++] = &self;
      while (self.stream == NULL)
        cug_cpu_signal_wait (&self.signal);
    }
  cug_cpu_unlock ();

  pthread_cond_destroy (&self.signal.condition);
  return NULL;
}

static void
assign_worker (CUstream stream)
{
  Worker *worker;

  stream->busy_link.data = g_rc_box_acquire (stream);
  g_queue_push_tail_link (&busy_streams, &stream->busy_link);

  if (n_idle_workers == 0)
    {
      g_thread_unref (g_thread_new ("cug-stream", run_worker, stream));
      return;
    }

  worker = idle_workers[--n_idle_workers];
  worker->stream = stream;
  cug_cpu_signal_emit (&worker->signal);
}

void
cug_cpu_stream_push (CUstream self, CugCpuWork work, CugCpuTaskFunc func, gpointer data)
{
  Task *task = g_new (Task, 1);

  *task = (Task){ .link.data = task, .work = work, .func = func, .data = data };
  g_queue_push_tail_link (&self->tasks, &task->link);
  self->n_kernels += work == CUG_CPU_WORK_KERNELS;
  if (self->tasks.length == 1)
    assign_worker (self);
}

static CugCpuMark *
mark_task (Task *task)
{
  if (task->end == NULL)
    task->end = cug_cpu_mark_new ();
  return cug_cpu_mark_ref (task->end);
}

CugCpuMark *
cug_cpu_stream_mark (CUstream self)
{
  return self->tasks.length > 0 ? mark_task (g_queue_peek_tail (&self->tasks)) : NULL;
}

CUresult
cug_cpu_stream_wait (CUstream self)
{
  g_autoptr (CugCpuMark) end = cug_cpu_stream_mark (self);
  CUcontext context = self->context;

  cug_cpu_mark_wait (end);
  return context->error;
}

static CugCpuMark *
mark_last_kernel (CUstream stream)
{
  GList *link = stream->tasks.tail;

  if (stream->n_kernels == 0)
    return NULL;

  while (((Task *) link->data)->work != CUG_CPU_WORK_KERNELS)
    link = link->prev;
  return mark_task (link->data);
}

void
cug_cpu_wait_for_streams (CUcontext context, CugCpuWork work)
{
  g_autoptr (GPtrArray) ends = g_ptr_array_new_with_free_func ((GDestroyNotify) cug_cpu_mark_unref);

  for (GList *link = busy_streams.head; link != NULL; link = link->next)
    {
      CUstream stream = link->data;

      if (stream->context != NULL && (context == NULL || stream->context == context))
        g_ptr_array_add (ends, work == CUG_CPU_WORK_ANY ? cug_cpu_stream_mark (stream)
                                                        : mark_last_kernel (stream));
    }

  for (guint i = 0; i < ends->len; i++)
    cug_cpu_mark_wait (ends->pdata[i]);
}
