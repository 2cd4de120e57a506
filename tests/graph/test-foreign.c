/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "foreign.h"

static void
test_typed_nodes (void)
{
  g_autoptr (CugBuffer) log = new_number (0), out = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  guint64 address = cug_buffer_get_address (log);
  CUstream stream = get_handle (builder);
  g_autoptr (CugGraph) graph = NULL, clone = NULL, parent = new_graph ();
  Calls calls = { 0 };

  foreign (MemsetD32Async (address, 1, 1, stream));
  g_assert_true (CUG_IS_MEMSET_NODE (cug_graph_builder_get_last_node (builder)));
  enqueue_append (builder, log, 2);
  foreign_append (stream, address, 3);
  foreign (LaunchHostFunc (stream, note_call, &calls));
  enqueue_append (builder, log, 4);
  foreign (MemcpyDtoDAsync (cug_buffer_get_address (out), address, 4, stream));
  graph = end_capture (builder);
  g_clear_object (&builder);

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 6);
  for (guint i = 1; i < 6; i++)
    assert_dependencies (get_node (graph, i), CUG_AFTER (get_node (graph, i - 1)));
  g_assert_cmpint (cug_memset_node_get_value (get_node (graph, 0)), ==, 1);
  g_assert_cmpuint (cug_memset_node_get_width (get_node (graph, 0)), ==, 4);
  g_assert_cmpuint (cug_buffer_get_address (cug_memset_node_get_destination (get_node (graph, 0))),
                    ==, address);
  g_assert_true (CUG_IS_KERNEL_NODE (get_node (graph, 2)));
  assert_prints (get_node (graph, 2), "*append*");
  g_assert_true (CUG_IS_HOST_NODE (get_node (graph, 3)));
  g_assert_cmpuint (cug_buffer_get_address (cug_memcpy_node_get_source (get_node (graph, 5))), ==,
                    address);
  assert_prints (get_node (graph, 5), "*device addressing*device addressing*");
  g_assert_cmpint (run_and_take (graph, out), ==, 1234);

  clone = checked (cug_graph_clone (graph, &error));
  g_clear_object (&graph);
  test_collect ();
  assert_ok (cug_memset_node_set_value (get_node (clone, 0), 5, 4, &error));
  assert_ok (cug_graph_add_child_graph (parent, ROOT, clone, &error));
  g_assert_cmpint (run_and_take (parent, out), ==, 5234);
  g_assert_cmpint (calls.n_calls, ==, 2);
}

static void
test_tag_survives (void)
{
  g_autoptr (CugBuffer) first = new_number (1), second = new_number (2), out = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  CugMemcpyNode *node;

  foreign (MemcpyDtoDAsync (cug_buffer_get_address (out), cug_buffer_get_address (first), 4,
                            get_handle (builder)));
  graph = end_capture (builder);
  exec = instantiate (graph, IN_PLACE);
  node = get_exec_node (exec, get_node (graph, 0));
  assert_ok (cug_memcpy_node_update (node, NULL, second, -1, &error));
  assert_prints (node, "*device addressing*device addressing*");
  g_assert_cmpint (launch_and_take (exec, out), ==, 2);
}

static CugGraph *
capture_foreign_append (CugBuffer *log, int digit)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();

  foreign_append (get_handle (builder), cug_buffer_get_address (log), digit);
  return end_capture (builder);
}

static void
test_update_from_new_capture (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) first = capture_foreign_append (log, 1),
                       second = capture_foreign_append (log, 2);
  g_autoptr (CugGraphExec) exec = instantiate (first, IN_PLACE);

  assert_ok (cug_graph_exec_update (exec, second, &error));
  g_assert_cmpint (launch_and_take (exec, log), ==, 2);
}

static void
test_pitched_fill (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (1024, 0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  foreign (MemsetD2D8Async (cug_buffer_get_address (buffer), 512, 7, 100, 2, get_handle (builder)));
  graph = end_capture (builder);
  test_run (graph);
  for (guint row = 0; row < 2; row++)
    {
      test_assert_bytes (buffer, row * 512, 100, 7);
      test_assert_bytes (buffer, row * 512 + 100, 412, 0);
    }
}

static void
test_keeps_our_buffers (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) filled = allocate_from (tracker, 64), copied = allocate_from (tracker, 64);
  g_autoptr (CugBuffer) passed = allocate_from (tracker, 64), unused = allocate_from (tracker, 64);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CUstream stream = get_handle (builder);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  g_assert_cmpuint (cug_buffer_get_address (unused), !=, 0);
  foreign (MemsetD8Async (cug_buffer_get_address (filled), 1, 32, stream));
  foreign (MemcpyAsync (cug_buffer_get_address (copied) + 32, cug_buffer_get_address (copied), 8,
                        stream));
  foreign_append (stream, cug_buffer_get_address (passed) + 60, 1);
  g_clear_object (&filled);
  g_clear_object (&passed);
  g_clear_object (&unused);
  test_collect ();
  graph = end_capture (builder);
  g_clear_object (&copied);
  g_clear_object (&builder);
  g_assert_cmpuint (count_live (tracker), ==, 3);

  exec = instantiate (graph, IN_PLACE);
  g_clear_object (&graph);
  g_assert_cmpuint (count_live (tracker), ==, 3);
  test_launch (exec);
  g_clear_object (&exec);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

static void
test_fork (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;
  Calls calls = { 0 };
  CUstream stream, side;
  CUevent event;

  enqueue_append (builder, log, 1);
  stream = get_handle (builder);
  foreign (StreamCreateWithPriority (&side, CU_STREAM_NON_BLOCKING, 0));
  foreign (EventCreate (&event, CU_EVENT_DISABLE_TIMING));
  foreign (EventRecord (event, stream));
  foreign (StreamWaitEvent (side, event, 0));
  foreign_append (side, cug_buffer_get_address (log), 2);
  assert_ok (cug_stream_add_callback (CUG_STREAM (builder), CUG_CALLBACK_MODE_INLINE, note_call,
                                      &calls, NULL, &error));
  foreign (EventRecord (event, side));
  foreign (StreamWaitEvent (stream, event, 0));
  enqueue_append (builder, log, 3);
  graph = end_capture (builder);
  foreign (EventDestroy (event));
  foreign (StreamDestroy (side));

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 4);
  assert_dependencies (get_node (graph, 1), CUG_AFTER (get_node (graph, 0)));
  assert_dependencies (get_node (graph, 2), CUG_AFTER (get_node (graph, 0)));
  assert_dependencies (get_node (graph, 3), CUG_AFTER (get_node (graph, 1), get_node (graph, 2)));
  g_assert_cmpint (run_and_take (graph, log), ==, 123);
}

static void
test_unjoined_fork (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugStream) side = test_new_stream ();
  CUstream handle = get_handle (side);
  CUevent event;

  foreign (EventCreate (&event, CU_EVENT_DISABLE_TIMING));
  foreign (EventRecord (event, get_handle (builder)));
  foreign (StreamWaitEvent (handle, event, 0));
  foreign_append (handle, cug_buffer_get_address (log), 1);
  assert_fails (cug_graph_builder_end (builder, &error), CAPTURE, "*join*");
  foreign (EventDestroy (event));
  g_assert_false (cug_stream_is_capturing (CUG_STREAM (builder)));
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
}

static void
raise_flag (void *flag)
{
  g_atomic_int_set ((int *) flag, TRUE);
}

static void
test_attachments_live_on (void)
{
  static int destroyed;
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  CUstreamCaptureStatus status;
  CUuserObject object;
  CUgraph captured;

  foreign_append (get_handle (builder), cug_buffer_get_address (log), 1);
  foreign (StreamGetCaptureInfo (get_handle (builder), &status, NULL, &captured, NULL, NULL, NULL));
  foreign (
      UserObjectCreate (&object, &destroyed, raise_flag, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  foreign (GraphRetainUserObject (captured, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  graph = end_capture (builder);
  exec = instantiate (graph, IN_PLACE);
  g_clear_object (&builder);
  g_clear_object (&graph);
  test_collect ();
  g_assert_cmpint (launch_and_take (exec, log), ==, 1);
  g_assert_false (g_atomic_int_get (&destroyed));

  /* The driver runs the destructor on its own thread, some time later. */
  g_clear_object (&exec);
  test_collect ();
  for (guint i = 0; i < 5000 && !g_atomic_int_get (&destroyed); i++)
    g_usleep (1000);
  g_assert_true (g_atomic_int_get (&destroyed));
}

static void
test_in_foreign_capture (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) out = new_number (0), log = NULL;
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugGraphBuilder) builder = NULL;
  CUgraphExec exec;
  CUstream handle;
  CUgraph graph;

  foreign (StreamCreateWithPriority (&handle, CU_STREAM_NON_BLOCKING, 0));
  stream = checked (cug_stream_new_from_handle (test_get_device (), cug_pointer_to_address (handle),
                                                NULL, &error));
  builder = checked (cug_graph_builder_new_for_stream (stream, &error));
  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_GLOBAL));
  log = checked (cug_memory_resource_allocate (tracker, 4, stream, &error));
  assert_ok (cug_buffer_fill (log, 1, 4, stream, &error));
  enqueue_append (stream, log, 2);
  assert_fails (cug_stream_synchronize (stream, &error), CAPTURE, "*");
  assert_fails (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error), CAPTURE, "*");
  assert_ok (cug_buffer_copy_to (log, out, stream, &error));
  g_clear_object (&log);
  foreign (StreamEndCapture (handle, &graph));

  foreign (GraphInstantiateWithFlags (&exec, graph, 0));
  foreign (GraphDestroy (graph));
  g_assert_cmpuint (count_live (tracker), ==, 1);
  for (guint i = 0; i < 2; i++)
    {
      foreign (GraphLaunch (exec, handle));
      foreign (StreamSynchronize (handle));
      g_assert_cmpint (take_number (out), ==, 12);
    }

  foreign (GraphExecDestroy (exec));
  for (guint i = 0; i < 5000 && count_live (tracker) > 0; i++)
    g_usleep (1000);
  g_assert_cmpuint (count_live (tracker), ==, 0);
  g_clear_object (&builder);
  g_clear_object (&stream);
  foreign (StreamDestroy (handle));
}

static CUresult
refuse_to_read (CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *parameters)
{
  return CUDA_ERROR_NOT_SUPPORTED;
}

/* A GPU records the write as a node that we cannot read. The CPU device records a fill, so reading
 * fills is made to fail. */
static CugGraph *
capture_unreadable_write (guint64 address, guint value)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver, real = *table;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CugGraph *graph;

  table->GraphMemsetNodeGetParams = refuse_to_read;
  foreign (StreamWriteValue32 (get_handle (builder), address, value, 0));
  graph = end_capture (builder);
  table->GraphMemsetNodeGetParams = real.GraphMemsetNodeGetParams;
  return graph;
}

/* The driver launches no graph that writes a value to a pool's memory. */
static void
test_unreadable_node_keeps_handed_out_buffers (void)
{
  g_autoptr (CugMemoryResource) unpooled =
      checked (cug_virtual_memory_resource_new (test_get_device (), &error));
  g_autoptr (CugMemoryResource) tracker = new_tracker_of (unpooled);
  g_autoptr (CugBuffer) written = allocate_from (tracker, 4), other = allocate_from (tracker, 4);
  g_autoptr (CugBuffer) hidden = allocate_from (tracker, 4), out = new_number (0);
  guint64 address = cug_buffer_get_address (written);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  if (test_get_device ()->context->driver->StreamWriteValue32 == NULL)
    {
      g_test_skip ("The driver has no memory operations on streams");
      return;
    }

  g_assert_cmpuint (cug_buffer_get_address (other), !=, 0);
  graph = capture_unreadable_write (address, 7);
  g_assert_true (CUG_IS_FOREIGN_NODE (get_node (graph, 0)));
  exec = instantiate (graph, IN_PLACE);
  g_clear_object (&graph);
  g_clear_object (&written);
  g_clear_object (&other);
  g_clear_object (&hidden);
  g_assert_cmpuint (count_live (tracker), ==, 2);

  test_launch (exec);
  graph = new_graph ();
  add_last (graph, "read_address", CUG_ARGS (address, out));
  g_assert_cmpint (run_and_take (graph, out), ==, 7);
  g_clear_object (&graph);
  g_clear_object (&exec);
  g_assert_cmpuint (count_live (tracker), ==, 0);
}

/* Libraries set the limit before each launch, to what that one needs. */
static void
test_lowered_shared_memory_limit (void)
{
  g_autoptr (CugKernel) append = get_kernel ("append");
  CUfunction function = cug_address_to_pointer (checked (cug_kernel_get_handle (append, &error)));
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  guint64 address = cug_buffer_get_address (log);
  CUstream stream = get_handle (builder);
  g_autoptr (CugGraph) graph = NULL;

  for (int digit = 1; digit <= 2; digit++)
    {
      int size = digit == 1 ? 60 << 10 : 50 << 10;
      void *parameters[] = { &address, &digit };

      foreign (FuncSetAttribute (function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, size));
      foreign (LaunchKernel (function, 1, 1, 1, 1, 1, 1, size, stream, parameters, NULL));
    }

  graph = end_capture (builder);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/foreign/typed-nodes", test_typed_nodes);
  g_test_add_func ("/foreign/tag-survives-update", test_tag_survives);
  g_test_add_func ("/foreign/pitched-fill", test_pitched_fill);
  g_test_add_func ("/foreign/keeps-our-buffers", test_keeps_our_buffers);
  g_test_add_func ("/foreign/fork", test_fork);
  g_test_add_func ("/foreign/attachments-live-on", test_attachments_live_on);
  g_test_add_func ("/foreign/our-work-in-its-capture", test_in_foreign_capture);
  g_test_add_func ("/foreign/unjoined-fork", test_unjoined_fork);
  g_test_add_func ("/foreign/update-from-new-capture", test_update_from_new_capture);
  g_test_add_func ("/foreign/unreadable-node-keeps-handed-out-buffers",
                   test_unreadable_node_keeps_handed_out_buffers);
  g_test_add_func ("/foreign/lowered-shared-memory-limit", test_lowered_shared_memory_limit);

  return g_test_run ();
}
