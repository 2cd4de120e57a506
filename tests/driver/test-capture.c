/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

static void
begin (CUstreamCaptureMode mode)
{
  assert_ok (cu->GraphDestroy (g_steal_pointer (&graph)));
  assert_ok (cu->StreamBeginCapture (stream, mode));
}

static CUresult
end (void)
{
  return cu->StreamEndCapture (stream, &graph);
}

static gsize
count_nodes (void)
{
  size_t count = G_MAXSIZE;

  assert_ok (cu->GraphGetNodes (graph, NULL, &count));
  return count;
}

static CUgraphNode
get_last_node (void)
{
  CUstreamCaptureStatus status;
  const CUgraphNode *nodes;
  size_t count = 0;

  assert_ok (cu->StreamGetCaptureInfo (stream, &status, NULL, NULL, &nodes, NULL, &count));
  g_assert_cmpuint (count, ==, 1);
  return count > 0 ? nodes[0] : NULL;
}

static CUgraphNodeType
get_last_type (void)
{
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;

  assert_ok (cu->GraphNodeGetType (get_last_node (), &type));
  return type;
}

static void
order (CUstream before, CUstream after)
{
  assert_ok (cu->EventRecord (event, before));
  assert_ok (cu->StreamWaitEvent (after, event, 0));
}

static void
test_work_runs_only_when_launched (void)
{
  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  assert_ok (cu->MemsetD32Async (a, 1, 1, stream));
  assert_ok (end ());
  g_assert_cmpuint (peek (a), ==, 0);
  launch ();
  g_assert_cmpuint (peek (a), ==, 1);
}

static void
test_empty_work_adds_no_node (void)
{
  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  assert_ok (cu->MemsetD8Async (a, 1, 0, stream));
  assert_ok (cu->MemcpyAsync (a, b, 0, stream));
  assert_ok (end ());
  g_assert_cmpuint (count_nodes (), ==, 0);
}

static void
test_copies_keep_their_tags (void)
{
  CUDA_MEMCPY3D unified = { 0 }, device = { 0 };

  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  assert_ok (cu->MemcpyAsync (a, b, 4, stream));
  assert_ok (cu->GraphMemcpyNodeGetParams (get_last_node (), &unified));
  assert_ok (cu->MemcpyDtoDAsync (a, b, 4, stream));
  assert_ok (cu->GraphMemcpyNodeGetParams (get_last_node (), &device));
  assert_ok (end ());
  g_assert_cmpint (unified.srcMemoryType, ==, CU_MEMORYTYPE_UNIFIED);
  g_assert_cmpint (device.dstMemoryType, ==, CU_MEMORYTYPE_DEVICE);
}

static CUresult
allocate (void)
{
  return cu->MemAlloc (&(CUdeviceptr){ 0 }, SIZE);
}

static CUresult
query_event (void)
{
  return cu->EventQuery (event);
}

static CUresult
synchronize_other (void)
{
  return cu->StreamSynchronize (other);
}

static CUresult
query_own (void)
{
  return cu->StreamQuery (stream);
}

/* Whether a capture in @mode survives @call. */
static gboolean
survives (CUstreamCaptureMode mode, CUresult (*call) (void))
{
  CUgraph captured = NULL;
  CUresult result;

  assert_ok (cu->StreamBeginCapture (stream, mode));
  result = call ();
  if (result == CUDA_SUCCESS)
    {
      assert_ok (cu->StreamEndCapture (stream, &captured));
      assert_ok (cu->GraphDestroy (captured));
      return TRUE;
    }

  assert_error (result, STREAM_CAPTURE_UNSUPPORTED);
  assert_error (cu->MemsetD8Async (a, 1, 1, stream), STREAM_CAPTURE_INVALIDATED);
  assert_error (cu->StreamEndCapture (stream, &captured), STREAM_CAPTURE_INVALIDATED);
  g_assert_null (captured);
  return FALSE;
}

static void
test_unsafe_calls_break_strict_captures (void)
{
  CUresult (*calls[]) (void) = { allocate, query_event, synchronize_other };

  assert_ok (cu->EventRecord (event, other));
  assert_ok (cu->EventSynchronize (event));
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    {
      g_assert_false (survives (CU_STREAM_CAPTURE_MODE_GLOBAL, calls[i]));
      g_assert_false (survives (CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, calls[i]));
      g_assert_true (survives (CU_STREAM_CAPTURE_MODE_RELAXED, calls[i]));
    }
}

static void
test_relaxed_thread_breaks_nothing (void)
{
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

  assert_ok (cu->ThreadExchangeStreamCaptureMode (&mode));
  g_assert_cmpint (mode, ==, CU_STREAM_CAPTURE_MODE_GLOBAL);
  g_assert_true (survives (CU_STREAM_CAPTURE_MODE_GLOBAL, allocate));
  assert_ok (cu->ThreadExchangeStreamCaptureMode (&mode));
}

static gpointer
allocate_in_context (gpointer data)
{
  assert_ok (cu->CtxPushCurrent (context));
  return GINT_TO_POINTER (allocate ());
}

static CUresult
allocate_elsewhere (void)
{
  return GPOINTER_TO_INT (g_thread_join (g_thread_new ("test", allocate_in_context, NULL)));
}

static void
test_other_threads_break_only_global_captures (void)
{
  g_assert_false (survives (CU_STREAM_CAPTURE_MODE_GLOBAL, allocate_elsewhere));
  g_assert_true (survives (CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, allocate_elsewhere));
}

static void
test_waiting_for_a_capture_breaks_it (void)
{
  g_assert_false (survives (CU_STREAM_CAPTURE_MODE_RELAXED, query_own));
  g_assert_false (survives (CU_STREAM_CAPTURE_MODE_RELAXED, cu->CtxSynchronize));
}

static void
test_fork_and_join (void)
{
  size_t n_dependencies = 0;

  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  order (stream, other);
  assert_ok (cu->MemsetD32Async (a, 1, 1, other));
  assert_ok (cu->MemsetD32Async (b, 2, 1, stream));
  order (other, stream);
  assert_ok (cu->MemcpyAsync (b, a, 4, stream));
  assert_ok (cu->GraphNodeGetDependencies (get_last_node (), NULL, NULL, &n_dependencies));
  assert_ok (end ());
  g_assert_cmpuint (n_dependencies, ==, 2);
  launch ();
  g_assert_cmpuint (peek (b), ==, 1);
}

static void
test_unjoined_fork_fails (void)
{
  CUstreamCaptureStatus status;

  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  order (stream, other);
  assert_ok (cu->MemsetD32Async (a, 1, 1, other));
  assert_error (end (), STREAM_CAPTURE_UNJOINED);
  assert_ok (cu->StreamIsCapturing (other, &status));
  g_assert_cmpint (status, ==, CU_STREAM_CAPTURE_STATUS_NONE);
}

static void
test_outside_event_breaks_isolation (void)
{
  assert_ok (cu->EventRecord (event, other));
  begin (CU_STREAM_CAPTURE_MODE_RELAXED);
  assert_error (cu->StreamWaitEvent (stream, event, 0), STREAM_CAPTURE_ISOLATION);
  assert_error (end (), STREAM_CAPTURE_INVALIDATED);
}

static void
test_external_events_become_nodes (void)
{
  assert_ok (cu->EventRecord (event, other));
  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  assert_ok (cu->StreamWaitEvent (stream, event, CU_EVENT_WAIT_EXTERNAL));
  g_assert_cmpint (get_last_type (), ==, CU_GRAPH_NODE_TYPE_WAIT_EVENT);
  assert_ok (cu->EventRecordWithFlags (event, stream, CU_EVENT_RECORD_EXTERNAL));
  g_assert_cmpint (get_last_type (), ==, CU_GRAPH_NODE_TYPE_EVENT_RECORD);
  assert_ok (end ());
}

static void
test_captured_event_cannot_be_queried (void)
{
  begin (CU_STREAM_CAPTURE_MODE_RELAXED);
  assert_ok (cu->EventRecord (event, stream));
  assert_error (cu->EventQuery (event), CAPTURED_EVENT);
  assert_error (end (), STREAM_CAPTURE_INVALIDATED);
}

static void
test_one_thread_runs_two_captures (void)
{
  CUgraph inner = NULL;

  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  assert_ok (cu->StreamBeginCapture (other, CU_STREAM_CAPTURE_MODE_GLOBAL));
  assert_ok (cu->MemsetD32Async (a, 1, 1, other));
  assert_ok (cu->StreamEndCapture (other, &inner));
  assert_ok (end ());
  g_assert_cmpuint (count_nodes (), ==, 0);
  assert_ok (cu->GraphDestroy (inner));
}

static void
test_node_is_spliced_in (void)
{
  CUstreamCaptureStatus status;
  CUgraph growing = NULL;
  CUgraphNode node;

  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  assert_ok (cu->StreamGetCaptureInfo (stream, &status, NULL, &growing, NULL, NULL, NULL));
  node = add (growing, NULL, fill_of (a, 3));
  assert_ok (cu->StreamUpdateCaptureDependencies (stream, &node, NULL, 1,
                                                  CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  g_assert_true (get_last_node () == node);
  assert_ok (cu->MemcpyAsync (b, a, 4, stream));
  assert_ok (end ());
  launch ();
  g_assert_cmpuint (peek (b), ==, 3);
}

static void
test_allocations_become_nodes (void)
{
  CUdeviceptr address = 0;

  begin (CU_STREAM_CAPTURE_MODE_GLOBAL);
  assert_ok (cu->MemAllocAsync (&address, SIZE, stream));
  g_assert_cmpint (get_last_type (), ==, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  assert_ok (cu->MemsetD32Async (address, 4, 1, stream));
  assert_ok (cu->MemcpyAsync (a, address, 4, stream));
  assert_ok (cu->MemFreeAsync (address, stream));
  g_assert_cmpint (get_last_type (), ==, CU_GRAPH_NODE_TYPE_MEM_FREE);
  assert_ok (end ());
  launch ();
  launch ();
  g_assert_cmpuint (peek (a), ==, 4);
}

static void
end_on_wrong_thread (void)
{
  assert_ok (cu->CtxPushCurrent (context));
  assert_error (end (), STREAM_CAPTURE_WRONG_THREAD);
}

static void
test_strict_capture_ends_on_its_thread (void)
{
  begin (CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  run_in_thread (end_on_wrong_thread);
  assert_refused (end ());
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv, "delay");

  fixture_add ("/capture/work-runs-only-when-launched", test_work_runs_only_when_launched);
  fixture_add ("/capture/empty-work-adds-no-node", test_empty_work_adds_no_node);
  fixture_add ("/capture/copies-keep-their-tags", test_copies_keep_their_tags);
  fixture_add ("/capture/unsafe-calls-break-strict-captures",
               test_unsafe_calls_break_strict_captures);
  fixture_add ("/capture/relaxed-thread-breaks-nothing", test_relaxed_thread_breaks_nothing);
  fixture_add ("/capture/other-threads-break-only-global-captures",
               test_other_threads_break_only_global_captures);
  fixture_add ("/capture/waiting-for-a-capture-breaks-it", test_waiting_for_a_capture_breaks_it);
  fixture_add ("/capture/fork-and-join", test_fork_and_join);
  fixture_add ("/capture/unjoined-fork-fails", test_unjoined_fork_fails);
  fixture_add ("/capture/outside-event-breaks-isolation", test_outside_event_breaks_isolation);
  fixture_add ("/capture/external-events-become-nodes", test_external_events_become_nodes);
  fixture_add ("/capture/captured-event-cannot-be-queried", test_captured_event_cannot_be_queried);
  fixture_add ("/capture/one-thread-runs-two-captures", test_one_thread_runs_two_captures);
  fixture_add ("/capture/node-is-spliced-in", test_node_is_spliced_in);
  fixture_add ("/capture/allocations-become-nodes", test_allocations_become_nodes);
  fixture_add ("/capture/strict-capture-ends-on-its-thread",
               test_strict_capture_ends_on_its_thread);

  return g_test_run ();
}
