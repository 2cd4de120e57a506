/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/streams/cug-cpu-event-private.h"

#include "cpu/memory/cug-cpu-pool-private.h"
#include "cpu/operations/cug-cpu-operation-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"
#include "cpu/streams/cug-cpu-counter-private.h"

#define ALL_FLAGS (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS)

static CUevent
event_new (guint flags, CugCpuCounter *counter)
{
  CUevent self = g_rc_box_new0 (struct CUevent_st);

  self->context = cug_cpu_context_get_current ();
  self->flags = flags;
  self->counter = counter;
  cug_cpu_handle_add (CUG_CPU_HANDLE_EVENT, self);
  return self;
}

static void
forget_record (CUevent self)
{
  g_clear_pointer (&self->mark, cug_cpu_mark_unref);
  g_clear_pointer (&self->frontier, cug_cpu_frontier_free);
  self->capture_id = 0;
}

static void
event_clear (gpointer data)
{
  CUevent self = data;

  forget_record (self);
  g_clear_pointer (&self->counter, cug_cpu_counter_unref);
}

void
cug_cpu_event_unref (CUevent self)
{
  g_rc_box_release_full (self, event_clear);
}

static void
event_destroy (CUevent self)
{
  cug_cpu_handle_remove (CUG_CPU_HANDLE_EVENT, self);
  cug_cpu_event_unref (self);
}

void
cug_cpu_destroy_events (CUcontext context)
{
  g_autoptr (GList) events = cug_cpu_list_handles (CUG_CPU_HANDLE_EVENT);

  for (GList *link = events; link != NULL; link = link->next)
    if (((CUevent) link->data)->context == context)
      event_destroy (link->data);
}

CugCpuMark *
cug_cpu_event_record (CUevent self)
{
  forget_record (self);
  if (self->counter != NULL)
    return cug_cpu_mark_new_shared (self->counter, cug_cpu_counter_record (self->counter));

  self->mark = cug_cpu_mark_new ();
  return cug_cpu_mark_ref (self->mark);
}

CugCpuMark *
cug_cpu_event_get_mark (CUevent self)
{
  if (self->counter != NULL)
    return cug_cpu_mark_new_shared (self->counter, cug_cpu_counter_get_latest (self->counter));

  return cug_cpu_mark_ref (self->mark);
}

/* A record in a capture stands for nodes, so the host can learn nothing from it. */
static CUresult
check_uncaptured (CUevent self)
{
  CugCpuCapture *capture;

  CUG_CPU_CHECK_HANDLE (EVENT, self);
  if (self->capture_id == 0)
    return CUDA_SUCCESS;

  capture = cug_cpu_capture_find (self->capture_id);
  if (capture != NULL)
    return cug_cpu_capture_break (capture, CUDA_ERROR_CAPTURED_EVENT);

  return cug_cpu_forbid (CUDA_ERROR_INVALID_VALUE,
                         "was given an event of a capture that has ended");
}

CUresult
cug_cpu_EventCreate (CUevent *event, unsigned int flags)
{
  CugCpuCounter *counter = NULL;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_REQUIRE (event != NULL && (flags & ~ALL_FLAGS) == 0);

  if (flags & CU_EVENT_INTERPROCESS)
    {
      CUG_CPU_REQUIRE (flags & CU_EVENT_DISABLE_TIMING);
      CUG_CPU_TRY (cug_cpu_counter_new (&counter));
    }

  *event = event_new (flags, counter);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_EventDestroy (CUevent event)
{
  CUresult result;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (EVENT, event);

  result = event->context->error;
  event_destroy (event);
  return result;
}

static void
reach_mark (CUcontext context, gpointer mark)
{
  cug_cpu_mark_reach (mark);
  cug_cpu_mark_unref (mark);
}

static void
wait_for_mark (CUcontext context, gpointer mark)
{
  cug_cpu_mark_wait (mark);
  cug_cpu_mark_unref (mark);
}

static CUresult
record_event (CUevent event, CUstream stream, guint flags)
{
  CUG_CPU_CHECK_HANDLE (EVENT, event);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));
  CUG_CPU_REQUIRE ((flags & ~CU_EVENT_RECORD_EXTERNAL) == 0);
  if (event->context != stream->context)
    return cug_cpu_forbid (CUDA_ERROR_INVALID_HANDLE, "was given an event of another context");

  if (flags & CU_EVENT_RECORD_EXTERNAL)
    {
      CUgraphNodeParams node = { .type = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                 .eventRecord.event = event };

      return stream->capture != NULL ? cug_cpu_submit (stream, &node) : CUDA_ERROR_ILLEGAL_STATE;
    }

  if (stream->capture != NULL)
    {
      forget_record (event);
      event->capture_id = stream->capture->id;
      event->frontier = cug_cpu_frontier_copy (stream->frontier);
    }
  else if (stream->tasks.length == 0)
    reach_mark (stream->context, cug_cpu_event_record (event));
  else
    cug_cpu_stream_push (stream, CUG_CPU_WORK_ANY, reach_mark, cug_cpu_event_record (event));

  return CUDA_SUCCESS;
}

CUresult
cug_cpu_EventRecord (CUevent event, CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);

  return record_event (event, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult
cug_cpu_EventRecordWithFlags (CUevent event, CUstream stream, unsigned int flags)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);

  return record_event (event, stream, flags);
}

CUresult
cug_cpu_StreamWaitEvent (CUstream stream, CUevent event, unsigned int flags)
{
  CugCpuCapture *capture;
  CugCpuMark *mark;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (EVENT, event);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));
  CUG_CPU_REQUIRE ((flags & ~CU_EVENT_WAIT_EXTERNAL) == 0);

  if (flags & CU_EVENT_WAIT_EXTERNAL)
    {
      CUgraphNodeParams node = { .type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event };

      return stream->capture != NULL ? cug_cpu_submit (stream, &node) : CUDA_ERROR_ILLEGAL_STATE;
    }

  capture = cug_cpu_capture_find (event->capture_id);
  if (capture != NULL)
    return cug_cpu_capture_join (capture, stream, event->frontier);

  CUG_CPU_TRY (check_uncaptured (event));
  if (stream->capture != NULL && (event->mark != NULL || event->counter != NULL))
    return cug_cpu_capture_break (stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);

  mark = cug_cpu_event_get_mark (event);
  if (cug_cpu_mark_is_reached (mark))
    cug_cpu_mark_unref (mark);
  else
    cug_cpu_stream_push (stream, CUG_CPU_WORK_ANY, wait_for_mark, mark);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_EventQuery (CUevent event)
{
  CugCpuMark *mark;
  gboolean reached;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (check_uncaptured (event));
  CUG_CPU_TRY (cug_cpu_check_unsafe_call ());
  CUG_CPU_TRY (event->context->error);

  mark = cug_cpu_event_get_mark (event);
  reached = cug_cpu_mark_is_reached (mark);
  cug_cpu_mark_unref (mark);
  return reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult
synchronize_event (CUevent event, gint64 deadline)
{
  G_GNUC_UNUSED g_auto (CugCpuCall) call = cug_cpu_call_begin ("cuEventSynchronize");
  g_autoptr (CugCpuMark) mark = NULL;
  CUcontext context;

  CUG_CPU_TRY (cug_cpu_call_check (CUG_CPU_CALL_PLAIN));
  CUG_CPU_TRY (check_uncaptured (event));
  CUG_CPU_TRY (cug_cpu_check_unsafe_call ());

  context = event->context;
  mark = cug_cpu_event_get_mark (event);
  if (!cug_cpu_mark_wait_until (mark, deadline))
    return CUDA_ERROR_NOT_READY;

  cug_cpu_trim_pools ();
  return context->error;
}

CUresult
cug_cpu_EventSynchronize (CUevent event)
{
  return synchronize_event (event, CUG_CPU_NO_DEADLINE);
}

CUresult
cug_cpu_wait_for_event (const CugDriver *driver, CUevent event, gboolean may_sleep, gint64 deadline)
{
  return synchronize_event (event, deadline);
}

CUresult
cug_cpu_EventElapsedTime (float *milliseconds, CUevent start, CUevent end)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (milliseconds != NULL);
  CUG_CPU_TRY (check_uncaptured (start));
  CUG_CPU_TRY (check_uncaptured (end));
  CUG_CPU_TRY (end->context->error);

  if (start->mark == NULL || end->mark == NULL || start->context != end->context ||
      ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING))
    return CUDA_ERROR_INVALID_HANDLE;
  if (!start->mark->reached || !end->mark->reached)
    return CUDA_ERROR_NOT_READY;

  *milliseconds = (end->mark->nanoseconds - start->mark->nanoseconds) / 1e6;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_IpcGetEventHandle (CUipcEventHandle *handle, CUevent event)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_CHECK_HANDLE (EVENT, event);
  CUG_CPU_REQUIRE (handle != NULL);

  return event->counter != NULL ? cug_cpu_counter_export (event->counter, handle)
                                : CUDA_ERROR_INVALID_HANDLE;
}

CUresult
cug_cpu_IpcOpenEventHandle (CUevent *event, CUipcEventHandle handle)
{
  CugCpuCounter *counter;

  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_REQUIRE (event != NULL);
  CUG_CPU_TRY (cug_cpu_counter_import (&handle, &counter));

  *event = event_new (CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, counter);
  return CUDA_SUCCESS;
}
