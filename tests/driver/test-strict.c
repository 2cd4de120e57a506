/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-debug-private.h"
#include "fixture.h"

/* What only the CPU device does: strict mode, and several devices on one machine. */

#define POISON (0x01010101u * CUG_CPU_POISON)

static char *report; /* the last critical; read it once the streams are idle */

static gboolean
is_fatal (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  return g_strcmp0 (domain, "Cug") != 0;
}

static void
keep_report (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  g_free (report);
  report = g_strdup (message);
}

/* The test framework forgets the handler between tests. */
static void
expect_reports (void)
{
  g_test_log_set_fatal_handler (is_fatal, NULL);
}

static void
assert_reported (const char *pattern)
{
  g_autofree char *message = g_steal_pointer (&report);

  if (message == NULL || !g_pattern_match_simple (pattern, message))
    g_test_fail_printf ("Expected %s, got %s", pattern, message != NULL ? message : "nothing");
}

static void
test_fresh_and_freed_memory_is_poisoned (void)
{
  CUdeviceptr fresh;

  assert_ok (cu->MemAllocAsync (&fresh, SIZE, stream));
  g_assert_cmphex (peek (fresh), ==, POISON);
  assert_ok (cu->MemFreeAsync (fresh, stream));
  assert_ok (cu->MemFreeHost (words));
  g_assert_cmphex (words[0], ==, POISON);
}

static void
test_replay_of_freed_memory_is_reported (void)
{
  expect_reports ();
  add (graph, NULL, copy_of (a, b, 4));
  assert_ok (cu->MemFree (b));
  launch ();
  assert_error (cu->StreamSynchronize (stream), ILLEGAL_ADDRESS);
  assert_reported ("A copy uses freed memory*");
}

static void
keep_status (CUstream finished, CUresult status, gpointer result)
{
  *(CUresult *) result = status;
}

static void
test_fault_drops_work_and_sticks (void)
{
  CUfunction fill = get_builtin (CUG_BUILTIN_FILL_VECTORS);
  CUdeviceptr address, size = 16;
  void *arguments[] = { &address, &size, &size, &size };
  CUresult status = CUDA_SUCCESS;
  int n_calls = 0;

  expect_reports ();
  assert_ok (cu->MemAllocAsync (&address, SIZE, other));
  hold (stream);
  assert_ok (cu->LaunchKernel (fill, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
  assert_ok (cu->LaunchHostFunc (stream, count_call, &n_calls));
  assert_ok (cu->StreamAddCallback (stream, keep_status, &status, 0));
  assert_ok (cu->EventRecord (event, stream));
  assert_ok (cu->MemFreeAsync (address, other));
  let_go ();

  assert_error (cu->EventSynchronize (event), ILLEGAL_ADDRESS);
  assert_reported ("A launch of cug_fill_vectors uses freed memory*");
  assert_error (status, ILLEGAL_ADDRESS);
  g_assert_cmpint (n_calls, ==, 0);
  assert_error (cu->MemsetD8Async (a, 0, 1, other), ILLEGAL_ADDRESS);
}

static void
test_forbidden_calls_are_reported (void)
{
  expect_reports ();
  assert_error (cu->StreamSynchronize (NULL), INVALID_HANDLE);
  assert_reported ("*cuStreamSynchronize was given a default stream");

  assert_ok (cu->EventDestroy (event));
  assert_error (cu->EventRecord (event, stream), INVALID_HANDLE);
  assert_reported ("*cuEventRecord was given a null or dead handle");

  assert_ok (cu->StreamBeginCapture (stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  assert_error (cu->MemFree (a), STREAM_CAPTURE_UNSUPPORTED);
  assert_reported ("*cuMemFree broke a capture");
  assert_error (cu->StreamEndCapture (stream, NULL), STREAM_CAPTURE_INVALIDATED);
}

static void
test_graph_of_broken_capture_is_dead (void)
{
  CugDriverCapture capture;

  expect_reports ();
  assert_ok (cu->StreamBeginCapture (stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  assert_ok (cug_driver_read_capture (cu, stream, &capture));
  assert_ok (try_add (capture.graph, NULL, fill_of (a, 1)));
  assert_refused (cu->StreamQuery (stream));
  assert_error (try_add (capture.graph, NULL, fill_of (a, 1)), INVALID_VALUE);
  assert_reported ("*cuGraphAddNode was given a null or dead handle");
  assert_error (cu->StreamEndCapture (stream, NULL), STREAM_CAPTURE_INVALIDATED);
}

static void
test_unused_bytes_must_be_zero (void)
{
  CUmemPoolProps properties = { CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = { CU_MEM_LOCATION_TYPE_DEVICE }, .reserved[53] = 1 };
  CUgraphNode node = add (graph, NULL, fill_of (a, 1)), next;
  CUgraphNodeParams *fill = fill_of (a, 2);
  CUmemoryPool pool;

  expect_reports ();
  instantiate ();
  assert_error (cu->MemPoolCreate (&pool, &properties), INVALID_VALUE);
  assert_error (
      cu->GraphAddNode (&next, graph, &node, &(CUgraphEdgeData){ .reserved[4] = 1 }, 1, fill),
      INVALID_VALUE);

  fill->reserved1[sizeof fill->memset / sizeof *fill->reserved1] = 1;
  assert_error (try_add (graph, NULL, fill), INVALID_VALUE);
  assert_error (cu->GraphNodeSetParams (node, fill), INVALID_VALUE);
  assert_error (cu->GraphExecNodeSetParams (executable, node, fill), INVALID_VALUE);
  assert_reported ("*cuGraphExecNodeSetParams was given unused bytes that are not zero");
}

static void
test_kernel_nodes_have_limits (void)
{
  const CUlaunchAttributeID updatable = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
  CUlaunchAttributeValue yes = { .deviceUpdatableKernelNode = { 1 } }, no = { 0 };
  CUgraphEdgeData edge = { .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC };
  CUgraphNodeParams *kernel = start_node (CU_GRAPH_NODE_TYPE_KERNEL);
  guint64 zero = 0;
  void *arguments[] = { &a, &zero, &zero, &zero };
  CUlaunchConfig config = {
    1, 1, 1, 1, 1, 1, 0, stream, &(CUlaunchAttribute){ updatable, .value = yes }, 1
  };
  CUgraphNode first, second;

  kernel->kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
    get_builtin (CUG_BUILTIN_FILL_VECTORS), 1, 1, 1, 1, 1, 1, 0, arguments
  };
  first = add (graph, NULL, kernel);
  assert_error (cu->GraphAddNode (&second, graph, &first, &edge, 1, kernel), INVALID_VALUE);
  edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
  assert_ok (cu->GraphAddNode (&second, graph, &first, &edge, 1, kernel));

  assert_error (cu->LaunchKernelEx (&config, kernel->kernel.func, arguments, NULL), INVALID_VALUE);
  assert_ok (cu->GraphKernelNodeSetAttribute (first, updatable, &yes));
  assert_error (cu->GraphKernelNodeSetAttribute (first, updatable, &no), INVALID_VALUE);
  assert_error (cu->GraphKernelNodeCopyAttributes (second, first), INVALID_VALUE);
  assert_error (cu->GraphKernelNodeCopyAttributes (first, second), INVALID_VALUE);
  instantiate ();
  assert_refused (cu->GraphInstantiateWithFlags (&(CUgraphExec){ NULL }, graph, 0));
}

static void
count_devices (gpointer result)
{
  int count;

  *(CUresult *) result = cu->DeviceGetCount (&count);
}

static void
test_host_function_cannot_ask_about_devices (void)
{
  CUresult result = CUDA_SUCCESS;

  expect_reports ();
  assert_ok (cu->LaunchHostFunc (stream, count_devices, &result));
  assert_ok (cu->StreamSynchronize (stream));
  assert_error (result, NOT_PERMITTED);
  assert_reported ("*cuDeviceGetCount was called in a host function");
}

static void
test_counts_follow_callers (void)
{
  CugCpuCounts before, after;

  cug_cpu_get_live_counts (&before);
  instantiate ();
  assert_ok (cu->MemFree (a));
  assert_ok (cu->StreamDestroy (other));
  cug_cpu_get_live_counts (&after);
  g_assert_cmpuint (after.bytes, ==, before.bytes - SIZE);
  g_assert_cmpuint (after.blocks, ==, before.blocks - 1);
  g_assert_cmpuint (after.streams, ==, before.streams - 1);
  g_assert_cmpuint (after.executables, ==, before.executables + 1);
}

static void
test_peers_need_access (void)
{
  CUmemoryPool pool = create_pool (CU_MEM_LOCATION_TYPE_DEVICE, CU_MEM_HANDLE_TYPE_NONE, 0);
  CUmemAccessDesc access = { { CU_MEM_LOCATION_TYPE_DEVICE, 1 },
                             CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
  CUdeviceptr pooled;
  CUcontext peer;
  CUstream remote;

  assert_ok (cu->MemAllocFromPoolAsync (&pooled, SIZE, pool, stream));
  assert_ok (cu->CtxCreate (&peer, 0, 1));
  assert_ok (cu->StreamCreateWithPriority (&remote, CU_STREAM_NON_BLOCKING, 0));
  assert_error (cu->MemsetD32Async (a, 1, 1, remote), INVALID_VALUE);
  assert_ok (cu->CtxEnablePeerAccess (context, 0));
  assert_ok (cu->MemsetD32Async (a, 1, 1, remote));
  assert_error (cu->MemsetD32Async (pooled, 2, 1, remote), INVALID_VALUE);
  assert_ok (cu->MemPoolSetAccess (pool, &access, 1));
  assert_ok (cu->MemsetD32Async (pooled, 2, 1, remote));
  assert_ok (cu->CtxDestroy (peer));

  g_assert_cmpuint (peek (a), ==, 1);
  g_assert_cmpuint (peek (pooled), ==, 2);
  assert_ok (cu->MemFreeAsync (pooled, stream));
  assert_ok (cu->MemPoolDestroy (pool));
}

static void
test_exit_with_running_work_is_quiet (void)
{
  if (g_test_subprocess ())
    {
      hold (stream);
      assert_ok (cu->MemsetD8Async (a, 1, SIZE, stream));
      assert_ok (cu->StreamBeginCapture (other, CU_STREAM_CAPTURE_MODE_GLOBAL));
      exit (EXIT_SUCCESS);
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_passed ();
  g_test_trap_assert_stderr ("");
}

int
main (int argc, char **argv)
{
  g_setenv ("CUG_DEVICE", "cpu", TRUE);
  g_setenv ("CUG_CPU_DEVICES", "2", TRUE);
  fixture_init (&argc, &argv, "all");
  g_log_set_handler ("Cug", G_LOG_LEVEL_CRITICAL | G_LOG_FLAG_FATAL, keep_report, NULL);

  fixture_add ("/strict/fresh-and-freed-memory-is-poisoned",
               test_fresh_and_freed_memory_is_poisoned);
  fixture_add ("/strict/replay-of-freed-memory-is-reported",
               test_replay_of_freed_memory_is_reported);
  fixture_add ("/strict/fault-drops-work-and-sticks", test_fault_drops_work_and_sticks);
  fixture_add ("/strict/forbidden-calls-are-reported", test_forbidden_calls_are_reported);
  fixture_add ("/strict/graph-of-broken-capture-is-dead", test_graph_of_broken_capture_is_dead);
  fixture_add ("/strict/unused-bytes-must-be-zero", test_unused_bytes_must_be_zero);
  fixture_add ("/strict/kernel-nodes-have-limits", test_kernel_nodes_have_limits);
  fixture_add ("/strict/host-function-cannot-ask-about-devices",
               test_host_function_cannot_ask_about_devices);
  fixture_add ("/strict/counts-follow-callers", test_counts_follow_callers);
  fixture_add ("/strict/peers-need-access", test_peers_need_access);
  fixture_add ("/strict/exit-with-running-work-is-quiet", test_exit_with_running_work_is_quiet);

  return g_test_run ();
}
