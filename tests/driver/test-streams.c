/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

static void
allocate_without_context (void)
{
  CUdeviceptr address;
  CUcontext current = context;

  assert_ok (cu->CtxGetCurrent (&current));
  g_assert_null (current);
  assert_error (cu->MemAlloc (&address, SIZE), INVALID_CONTEXT);
  assert_error (cu->CtxPopCurrent (&current), INVALID_CONTEXT);
}

static void
test_new_thread_has_no_context (void)
{
  run_in_thread (allocate_without_context);
}

static void
test_contexts_stack (void)
{
  CUcontext primary, found;

  assert_ok (cu->DevicePrimaryCtxRetain (&primary, 0));
  assert_ok (cu->CtxPushCurrent (primary));
  assert_ok (cu->StreamGetCtx (stream, &found));
  g_assert_true (found == context);
  assert_ok (cu->CtxPopCurrent (&found));
  g_assert_true (found == primary);
  assert_ok (cu->CtxGetCurrent (&found));
  g_assert_true (found == context);
}

static void
test_priority_is_clamped (void)
{
  int least, greatest, priority;
  CUstream urgent;

  assert_ok (cu->CtxGetStreamPriorityRange (&least, &greatest));
  assert_ok (cu->StreamCreateWithPriority (&urgent, CU_STREAM_NON_BLOCKING, -100));
  assert_ok (cu->StreamGetPriority (urgent, &priority));
  g_assert_cmpint (priority, ==, greatest);
  g_assert_cmpint (greatest, <, least);
}

static void
test_streams_are_independent (void)
{
  hold (other);
  assert_ok (cu->MemsetD32Async (a, 1, 1, other));
  assert_ok (cu->MemsetD32Async (b, 2, 1, stream));
  assert_ok (cu->StreamSynchronize (stream));
  assert_error (cu->StreamQuery (other), NOT_READY);
  let_go ();
  assert_ok (cu->StreamSynchronize (other));
  g_assert_cmpuint (peek (a), ==, 1);
}

static void
test_destroyed_stream_finishes (void)
{
  hold (other);
  assert_ok (cu->MemsetD32Async (a, 1, 1, other));
  assert_ok (cu->StreamDestroy (other));
  let_go ();
  assert_ok (cu->CtxSynchronize ());
  g_assert_cmpuint (peek (a), ==, 1);
}

static void
test_wait_takes_the_record_of_its_time (void)
{
  CUstream idle;

  assert_ok (cu->StreamCreateWithPriority (&idle, CU_STREAM_NON_BLOCKING, 0));
  hold (other);
  assert_ok (cu->MemsetD32Async (a, 1, 1, other));
  assert_ok (cu->EventRecord (event, other));
  assert_error (cu->EventQuery (event), NOT_READY);
  assert_ok (cu->StreamWaitEvent (stream, event, 0));
  assert_ok (cu->MemcpyAsync (b, a, 4, stream));
  assert_ok (cu->EventRecord (event, idle));
  assert_ok (cu->EventSynchronize (event));
  assert_error (cu->StreamQuery (stream), NOT_READY);
  let_go ();
  g_assert_cmpuint (peek (b), ==, 1);
}

static void
test_unrecorded_event_is_done_but_has_no_time (void)
{
  float milliseconds;

  assert_ok (cu->EventQuery (event));
  assert_error (cu->EventElapsedTime (&milliseconds, event, event), INVALID_HANDLE);
}

static void
test_elapsed_time_needs_both_events (void)
{
  float milliseconds = 0;
  CUevent end;

  assert_ok (cu->EventCreate (&end, 0));
  assert_ok (cu->EventRecord (event, stream));
  assert_ok (cu->EventSynchronize (event));
  hold (stream);
  assert_ok (cu->EventRecord (end, stream));
  assert_error (cu->EventElapsedTime (&milliseconds, event, end), NOT_READY);
  let_go ();
  assert_ok (cu->EventSynchronize (end));
  assert_ok (cu->EventElapsedTime (&milliseconds, event, end));
  g_assert_cmpfloat (milliseconds, >, 0);
}

static void
query_other (gpointer result)
{
  *(CUresult *) result = cu->StreamQuery (other);
}

static void
test_host_function_may_not_call_the_driver (void)
{
  CUresult result = CUDA_SUCCESS;

  if (cu != &cug_cpu_backend_get ()->driver)
    {
      g_test_skip ("A GPU's driver forbids this too, but does not detect it");
      return;
    }

  assert_ok (cu->LaunchHostFunc (stream, query_other, &result));
  assert_ok (cu->StreamSynchronize (stream));
  assert_error (result, NOT_PERMITTED);
}

static void
test_launch_copies_its_arguments (void)
{
  CUfunction fill = get_builtin (CUG_BUILTIN_FILL_VECTORS);
  guint64 values[] = { a, 16, 7, 0 };
  void *arguments[] = { &values[0], &values[1], &values[2], &values[3] };
  size_t size = sizeof values;
  void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, values, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                    CU_LAUNCH_PARAM_END };

  assert_ok (cu->LaunchKernel (fill, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
  hold (stream);
  values[0] = b;
  values[2] = 8;
  assert_ok (cu->LaunchKernel (fill, 1, 1, 1, 32, 1, 1, 0, stream, NULL, extra));
  values[2] = 9;
  let_go ();
  g_assert_cmpuint (peek (a), ==, 7);
  g_assert_cmpuint (peek (b), ==, 8);
  assert_error (cu->LaunchKernel (fill, 1, 1, 1, 32, 1, 1, 0, stream, arguments, extra),
                INVALID_VALUE);
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv, "delay");

  fixture_add ("/streams/new-thread-has-no-context", test_new_thread_has_no_context);
  fixture_add ("/streams/contexts-stack", test_contexts_stack);
  fixture_add ("/streams/priority-is-clamped", test_priority_is_clamped);
  fixture_add ("/streams/streams-are-independent", test_streams_are_independent);
  fixture_add ("/streams/destroyed-stream-finishes", test_destroyed_stream_finishes);
  fixture_add ("/streams/wait-takes-the-record-of-its-time",
               test_wait_takes_the_record_of_its_time);
  fixture_add ("/streams/unrecorded-event-is-done-but-has-no-time",
               test_unrecorded_event_is_done_but_has_no_time);
  fixture_add ("/streams/elapsed-time-needs-both-events", test_elapsed_time_needs_both_events);
  fixture_add ("/streams/host-function-may-not-call-the-driver",
               test_host_function_may_not_call_the_driver);
  fixture_add ("/streams/launch-copies-its-arguments", test_launch_copies_its_arguments);

  return g_test_run ();
}
