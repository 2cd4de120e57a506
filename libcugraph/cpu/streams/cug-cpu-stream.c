/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/streams/cug-cpu-stream-private.h"

#include "cpu/memory/cug-cpu-pool-private.h"
#include "cpu/operations/cug-cpu-operation-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"

typedef struct
{
  CUstream stream;
  CUstreamCallback func;
  gpointer data;
} Callback;

CUstream
cug_cpu_stream_new (CUcontext context)
{
  CUstream self = g_rc_box_new0 (struct CUstream_st);

  self->id = cug_cpu_next_id ();
  self->context = context;
  return self;
}

void
cug_cpu_stream_unref (CUstream self)
{
  g_rc_box_release (self);
}

CUresult
cug_cpu_stream_check (CUstream self)
{
  if (self == NULL || self == CU_STREAM_LEGACY || self == CU_STREAM_PER_THREAD)
    return cug_cpu_forbid (CUDA_ERROR_INVALID_HANDLE, "was given a default stream");

  return cug_cpu_handle_check (CUG_CPU_HANDLE_STREAM, self);
}

CUresult
cug_cpu_stream_check_for_work (CUstream self)
{
  CUG_CPU_TRY (cug_cpu_stream_check (self));
  CUG_CPU_TRY (self->context->error);

  return self->capture != NULL && self->capture->broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                        : CUDA_SUCCESS;
}

CUresult
cug_cpu_stream_check_uncaptured (CUstream self)
{
  CUG_CPU_TRY (cug_cpu_stream_check (self));

  return self->capture != NULL
             ? cug_cpu_capture_break (self->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
             : CUDA_SUCCESS;
}

static void
stream_destroy (CUstream self)
{
  if (self->capture != NULL && self->capture->origin == self)
    cug_cpu_capture_abandon (self->capture);

  cug_cpu_handle_remove (CUG_CPU_HANDLE_STREAM, self);
  cug_cpu_stream_unref (self);
}

void
cug_cpu_destroy_streams (CUcontext context)
{
  g_autoptr (GList) streams = cug_cpu_list_handles (CUG_CPU_HANDLE_STREAM);

  for (GList *link = streams; link != NULL; link = link->next)
    if (((CUstream) link->data)->context == context)
      stream_destroy (link->data);
}

CUresult
cug_cpu_StreamCreateWithPriority (CUstream *stream, unsigned int flags, int priority)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_HEALTHY);
  CUG_CPU_REQUIRE (stream != NULL && (flags & ~CU_STREAM_NON_BLOCKING) == 0);

  *stream = cug_cpu_stream_new (cug_cpu_context_get_current ());
  (*stream)->priority = CLAMP (priority, CUG_CPU_GREATEST_PRIORITY, 0);
  cug_cpu_handle_add (CUG_CPU_HANDLE_STREAM, *stream);
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamDestroy (CUstream stream)
{
  CUresult result;

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check (stream));

  result = stream->context->error;
  stream_destroy (stream);
  return result;
}

CUresult
cug_cpu_StreamGetPriority (CUstream stream, int *priority)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check (stream));
  CUG_CPU_REQUIRE (priority != NULL);

  *priority = stream->priority;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamGetCtx (CUstream stream, CUcontext *context)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check (stream));
  CUG_CPU_REQUIRE (context != NULL);

  *context = stream->context;
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamQuery (CUstream stream)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_UNSAFE);
  CUG_CPU_TRY (cug_cpu_stream_check_uncaptured (stream));
  CUG_CPU_TRY (stream->context->error);

  return stream->tasks.length == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult
synchronize_stream (CUstream stream, gint64 deadline)
{
  G_GNUC_UNUSED g_auto (CugCpuCall) call = cug_cpu_call_begin ("cuStreamSynchronize");
  g_autoptr (CugCpuMark) end = NULL;
  CUcontext context;

  CUG_CPU_TRY (cug_cpu_call_check (CUG_CPU_CALL_UNSAFE));
  CUG_CPU_TRY (cug_cpu_stream_check_uncaptured (stream));

  context = stream->context;
  end = cug_cpu_stream_mark (stream);
  if (!cug_cpu_mark_wait_until (end, deadline))
    return CUDA_ERROR_NOT_READY;
  CUG_CPU_TRY (context->error);

  cug_cpu_trim_pools ();
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_StreamSynchronize (CUstream stream)
{
  return synchronize_stream (stream, CUG_CPU_NO_DEADLINE);
}

CUresult
cug_cpu_wait_for_stream (const CugDriver *driver, CUstream stream, gint64 deadline)
{
  return synchronize_stream (stream, deadline);
}

static void
run_callback (CUcontext context, gpointer data)
{
  g_autofree Callback *callback = data;
  CUresult status = context->error;

  cug_cpu_begin_host_function ();
  callback->func (callback->stream, status, callback->data);
  cug_cpu_end_host_function ();
}

CUresult
cug_cpu_StreamAddCallback (CUstream stream, CUstreamCallback func, void *data, unsigned int flags)
{
  Callback callback = { .stream = stream, .func = func, .data = data };

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_REQUIRE (func != NULL && flags == 0);
  CUG_CPU_TRY (cug_cpu_stream_check_uncaptured (stream));
  CUG_CPU_TRY (stream->context->error);

  cug_cpu_stream_push (stream, CUG_CPU_WORK_ANY, run_callback,
                       g_memdup2 (&callback, sizeof callback));
  return CUDA_SUCCESS;
}

CUresult
cug_cpu_LaunchHostFunc (CUstream stream, CUhostFn func, void *data)
{
  CUgraphNodeParams parameters = { .type = CU_GRAPH_NODE_TYPE_HOST,
                                   .host = { .fn = func, .userData = data } };

  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (stream));

  return cug_cpu_submit (stream, &parameters);
}
