/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-releases-private.h"
#include "core/cug-stream-private.h"
#include "cpu/cug-cpu-debug-private.h"
#include "foreign.h"

/* Rules of cuda.h that an ordinary run does not meet. Some tests stand between the library and the
 * driver, to bring about a race or to play another machine. */

static CugDriver *table, real;

static void
restore_driver (void)
{
  *table = real;
}

static void
break_capture (CUstream stream)
{
  if (cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CPU &&
      cug_cpu_is_debugging (CUG_CPU_DEBUG_FORBIDDEN))
    g_test_expect_message ("Cug", G_LOG_LEVEL_CRITICAL, "*cuStreamQuery*");
  g_assert_cmpint (try_foreign (StreamQuery (stream)), !=, CUDA_SUCCESS);
  g_test_assert_expected_messages ();
}

static guint n_reads_left;

static CUresult
read_too_late (CUstream stream,
               CUstreamCaptureStatus *status,
               cuuint64_t *id,
               CUgraph *graph,
               const CUgraphNode **frontier,
               const CUgraphEdgeData **edge_data,
               size_t *count)
{
  if (graph != NULL && n_reads_left-- == 0)
    break_capture (stream);

  return real.StreamGetCaptureInfo (stream, status, id, graph, frontier, edge_data, count);
}

/* As another thread might, once the library has asked for a capture's graph @n_reads times. */
static void
break_capture_after (guint n_reads)
{
  n_reads_left = n_reads;
  table->StreamGetCaptureInfo = read_too_late;
}

static void
test_broken_as_it_begins (void)
{
  g_autoptr (CugGraphBuilder) builder =
      checked (cug_graph_builder_new (test_get_device (), &error));

  break_capture_after (0);
  assert_fails (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_GLOBAL, &error), CAPTURE,
                "*INVALIDATED*");
  restore_driver ();
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_GLOBAL, &error));
  g_object_unref (end_capture (builder));
}

static void
test_foreign_capture_broken_meanwhile (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugStream) stream = test_new_stream ();
  CUstream handle = get_handle (stream);
  CUgraph captured;

  /* The graph is asked for to hold the operands, and again to add the child. */
  for (guint n_reads = 0; n_reads < 2; n_reads++)
    {
      foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
      break_capture_after (n_reads);
      assert_fails (cug_graph_exec_launch (exec, stream, &error), CAPTURE, "*INVALIDATED*");
      restore_driver ();
      g_assert_cmpint (try_foreign (StreamEndCapture (handle, &captured)), !=, CUDA_SUCCESS);
    }
}

static gpointer first_operand;

/* Answers, and then lets the capture break and drop what it held. A GPU may hold on until its end. */
static CUresult
answer_and_break (CUstream stream,
                  CUstreamCaptureStatus *status,
                  cuuint64_t *id,
                  CUgraph *graph,
                  const CUgraphNode **frontier,
                  const CUgraphEdgeData **edge_data,
                  size_t *count)
{
  CUresult result =
      real.StreamGetCaptureInfo (stream, status, id, graph, frontier, edge_data, count);

  restore_driver ();
  break_capture (stream);
  for (guint i = 0; i < 1000 && first_operand != NULL; i++)
    {
      g_usleep (1000);
      cug_releases_run ();
    }

  return result;
}

static void
test_broken_capture_drops_operands (void)
{
  g_autoptr (CugBuffer) second = new_number (0);
  g_autoptr (CugStream) stream = test_new_stream ();
  CUstream handle = get_handle (stream);
  gpointer second_operand = second;
  CUgraph captured;

  first_operand = new_number (0);
  g_object_add_weak_pointer (first_operand, &first_operand);
  g_object_add_weak_pointer (second_operand, &second_operand);
  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  assert_ok (cug_buffer_fill (first_operand, 1, 1, stream, &error));
  g_object_unref (first_operand);

  table->StreamGetCaptureInfo = answer_and_break;
  assert_fails (cug_buffer_fill (second, 1, 1, stream, &error), CAPTURE, "*INVALIDATED*");
  g_assert_cmpint (try_foreign (StreamEndCapture (handle, &captured)), !=, CUDA_SUCCESS);

  g_clear_object (&second);
  for (guint i = 0; i < 5000 && (first_operand != NULL || second_operand != NULL); i++)
    {
      g_usleep (1000);
      test_collect ();
    }

  g_assert_null (first_operand);
  g_assert_null (second_operand);
}

static CUresult
add_no_node (CUgraphNode *node,
             CUgraph graph,
             const CUgraphNode *after,
             const CUgraphEdgeData *edge_data,
             size_t count,
             CUgraphNodeParams *parameters)
{
  g_test_fail_printf ("A node was added to the graph of a broken capture");
  return CUDA_ERROR_INVALID_VALUE;
}

static void
test_broken_graph_is_left_alone (void)
{
  enum
  {
    ALLOCATE,
    FREE,
    EXPOSE,
    N_STEPS
  };
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) log = new_number (0);

  require_feature (DEVICE_POOLS);
  resource = checked (cug_graph_memory_resource_new (test_get_device (), &error));
  for (guint step = 0; step < N_STEPS; step++)
    {
      g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
      g_autoptr (CugGraphBuilder) branch = checked (cug_graph_builder_fork (builder, &error));
      CugStream *stream = CUG_STREAM (builder);
      g_autoptr (CugBuffer) buffer =
          checked (cug_memory_resource_allocate (resource, 4, stream, &error));

      enqueue_append (branch, log, 1);
      assert_ok (cug_graph_builder_join (builder, CUG_STREAM (branch), &error));

      /* Behind the library's back, as a forbidden call in a strict capture is. */
      break_capture (cug_stream_get_timeline (stream, NULL)->handle);
      table->GraphAddNode = add_no_node;
      if (step == ALLOCATE)
        assert_fails (cug_memory_resource_allocate (resource, 4, stream, &error), CAPTURE,
                      "*broke*");
      else if (step == FREE)
        cug_buffer_close (buffer);
      else
        get_handle (branch);

      assert_fails (cug_graph_builder_end (builder, &error), CAPTURE, "*broke*");
      restore_driver ();
    }
}

static void
test_pitched_copy_is_disabled (void)
{
  g_autoptr (CugBuffer) from = test_allocate_filled (512, 7), to = test_allocate_filled (512, 0);
  g_autoptr (CugStridedView) source = new_matrix (from, CUG_DATA_TYPE_UINT8, 4, 64, 128, 1);
  g_autoptr (CugStridedView) destination = new_matrix (to, CUG_DATA_TYPE_UINT8, 4, 64, 128, 1);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;

  assert_ok (cug_strided_view_copy_to (source, destination, CUG_STREAM (builder), &error));
  graph = end_capture (builder);
  exec = instantiate (graph, IN_PLACE);
  for (int enabled = FALSE; enabled <= TRUE; enabled++)
    {
      assert_ok (cug_node_set_enabled (get_exec_node (exec, get_node (graph, 0)), enabled, &error));
      test_launch (exec);
      test_assert_bytes (to, 384, 64, enabled ? 7 : 0);
    }
}

static CUresult
leave_out_source_pitch (CUgraphNode node, CUDA_MEMCPY3D *copy)
{
  CUresult result = real.GraphMemcpyNodeGetParams (node, copy);

  copy->srcPitch = copy->srcHeight = 0;
  return result;
}

static void
test_copy_without_pitch_is_dense (void)
{
  g_autoptr (CugBuffer) from = test_allocate_filled (256, 1), to = test_allocate_filled (512, 0);
  g_autoptr (CugBuffer) last_row = checked (cug_buffer_slice (from, 192, 64, &error));
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;
  CUDA_MEMCPY3D copy = {
    .srcMemoryType = CU_MEMORYTYPE_DEVICE,
    .srcDevice = cug_buffer_get_address (from),
    .srcPitch = 64,
    .srcHeight = 2,
    .dstMemoryType = CU_MEMORYTYPE_DEVICE,
    .dstDevice = cug_buffer_get_address (to),
    .dstPitch = 128,
    .dstHeight = 2,
    .WidthInBytes = 64,
    .Height = 2,
    .Depth = 2,
  };

  assert_ok (cug_buffer_fill (last_row, 4, 1, CUG_STREAM (builder), &error));
  foreign (Memcpy3DAsync (&copy, get_handle (builder)));
  table->GraphMemcpyNodeGetParams = leave_out_source_pitch;
  graph = end_capture (builder);
  restore_driver ();

  test_run (graph);
  test_assert_bytes (to, 256, 64, 1);
  test_assert_bytes (to, 384, 64, 4);
}

static CUcontext kernels_context;

static CUresult
give_library_kernel (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters)
{
  CUresult result = real.GraphKernelNodeGetParams (node, parameters);

  parameters->kern = (CUkernel) g_steal_pointer (&parameters->func);
  parameters->ctx = kernels_context;
  return result;
}

static CUresult
find_in_kernels_context (CUfunction *function, CUkernel kernel)
{
  CUcontext current;

  real.CtxGetCurrent (&current);
  g_assert_true (current == kernels_context);
  *function = (CUfunction) kernel;
  return CUDA_SUCCESS;
}

static void
test_library_kernel_keeps_its_context (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = NULL;
  g_autoptr (CugGraph) graph = NULL;
  CUcontext popped;

  g_assert_cmpint (real.CtxCreate (&kernels_context, 0, test_get_device ()->context->device), ==,
                   CUDA_SUCCESS);
  real.CtxPopCurrent (&popped);

  builder = test_begin_capture ();
  foreign_append (get_handle (builder), cug_buffer_get_address (log), 1);
  table->GraphKernelNodeGetParams = give_library_kernel;
  table->KernelGetFunction = find_in_kernels_context;
  graph = end_capture (builder);
  restore_driver ();

  g_assert_true (CUG_IS_KERNEL_NODE (get_node (graph, 0)));
  g_assert_cmpint (run_and_take (graph, log), ==, 1);
  g_assert_cmpint (real.CtxDestroy (kernels_context), ==, CUDA_SUCCESS);
}

static void
test_device_updatable_kernel_stays (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, log, 1);
  append_with_attribute (get_handle (builder), log, 2,
                         (CUlaunchAttribute){ CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                              .value.deviceUpdatableKernelNode = { 1 } });
  enqueue_append (builder, log, 3);
  graph = end_capture (builder);

  g_assert_cmpint (run_and_take (graph, log), ==, 123);
  assert_fails (cug_graph_clone (graph, &error), NOT_SUPPORTED, "*clone*");
}

static void
test_programmatic_edge_is_read (void)
{
  g_autoptr (CugBuffer) first = new_number (0), second = new_number (0);
  g_autoptr (CugGraphBuilder) builder = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autofree char *dot = NULL;

  if (cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA &&
      cug_device_get_compute_capability (test_get_device ()) < 90)
    {
      g_test_skip ("Programmatic edges need compute capability 9.0");
      return;
    }

  builder = test_begin_capture ();
  foreign_append (get_handle (builder), cug_buffer_get_address (first), 1);
  append_with_attribute (get_handle (builder), second, 2,
                         (CUlaunchAttribute){ CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                              .value.programmaticStreamSerializationAllowed = 1 });
  graph = end_capture (builder);

  dot = checked (cug_graph_to_dot (graph, &error));
  assert_matches (dot, "*n0 -> n1*programmatic*");
  g_assert_cmpint (run_and_take (graph, second), ==, 2);
  g_assert_cmpint (read_number (first), ==, 1);
}

/* The CPU device has no legacy stream, so one of its own stands in for that. */
static CUstream stand_in;

static CUresult
read_stand_in (CUstream stream,
               CUstreamCaptureStatus *status,
               cuuint64_t *id,
               CUgraph *graph,
               const CUgraphNode **frontier,
               const CUgraphEdgeData **edge_data,
               size_t *count)
{
  return real.StreamGetCaptureInfo (stand_in, status, id, graph, frontier, edge_data, count);
}

static CUresult
record_on_stand_in (CUevent event, CUstream stream)
{
  return real.EventRecord (event, stand_in);
}

static const CUstream legacy_handles[] = { NULL, CU_STREAM_LEGACY };

static CugStream *
wrap_legacy (CUstream handle, CugStream *spare)
{
  CugDevice *device = test_get_device ();
  CugStream *legacy = g_object_new (CUG_TYPE_STREAM, "device", device, NULL);

  if (cug_device_get_kind (device) == CUG_DEVICE_KIND_CPU)
    {
      stand_in = get_handle (spare);
      table->StreamGetCaptureInfo = read_stand_in;
      table->EventRecord = record_on_stand_in;
    }

  cug_stream_adopt (legacy, cug_timeline_new_for_handle (device->context, handle));
  return legacy;
}

static void
test_legacy_stream_stays_out_of_capture (void)
{
  g_autoptr (CugStream) stream = test_new_stream (), spare = test_new_stream ();
  CUstream handle = get_handle (stream);
  g_autoptr (CugEvent) event = NULL;
  CUgraph captured;

  foreign (StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  event = checked (cug_stream_record (stream, &error));
  for (gsize i = 0; i < G_N_ELEMENTS (legacy_handles); i++)
    {
      g_autoptr (CugStream) legacy = wrap_legacy (legacy_handles[i], spare);

      assert_fails (cug_stream_wait_event (legacy, event, &error), CAPTURE, "*legacy*join*");
    }

  restore_driver ();
  foreign (StreamEndCapture (handle, &captured));
  foreign (GraphDestroy (captured));
}

static void
test_discard_on_legacy_stream (void)
{
  CugDevice *device = test_get_device ();
  g_autoptr (CugStream) own = test_new_stream ();
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  require_feature (DISCARD);
  resource = g_object_new (CUG_TYPE_UNIFIED_MEMORY_RESOURCE, "device", device, NULL);
  buffer = allocate_from (resource, 1 << 21);
  for (gsize i = 0; i < G_N_ELEMENTS (legacy_handles); i++)
    {
      g_autoptr (CugStream) legacy = wrap_legacy (legacy_handles[i], own);

      assert_ok (cug_buffer_discard (buffer, legacy, &error));
    }

  restore_driver ();
}

static int n_devices;

static CUresult
count_one_more (int *count)
{
  *count = n_devices + 1;
  return CUDA_SUCCESS;
}

static CUresult
deny_the_last (int *value, CUdevice_attribute attribute, CUdevice device)
{
  *value = 0;
  return device < n_devices ? real.DeviceGetAttribute (value, attribute, device) : CUDA_SUCCESS;
}

static void
test_one_device_restricts_unified_memory (void)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) from = NULL, to = NULL;
  g_autoptr (CugDevice) device = NULL;
  g_autoptr (CugGraph) graph = NULL;

  require_feature (UNIFIED_MEMORY);
  foreign (DeviceGetCount (&n_devices));
  table->DeviceGetCount = count_one_more;
  table->DeviceGetAttribute = deny_the_last;
  device = checked (cug_device_new_for_context (cug_device_get_context_handle (test_get_device ()),
                                                NULL, &error));
  restore_driver ();
  g_assert_false (cug_device_has_feature (device, CUG_FEATURE_DISCARD));

  resource =
      g_object_new (CUG_TYPE_UNIFIED_MEMORY_RESOURCE, "device", device, "pooled", FALSE, NULL);
  from = allocate_from (resource, 4);
  to = allocate_from (resource, 4);
  write_number (from, 5);
  graph = new_graph ();
  assert_prints (checked (cug_graph_add_memcpy (graph, ROOT, to, from, -1, &error)),
                 "*device addressing*device addressing*");
  g_assert_cmpint (run_and_take (graph, to), ==, 5);
}

static CUresult
deny_concurrency (int *value, CUdevice_attribute attribute, CUdevice device)
{
  *value = 0;
  return attribute != CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS
             ? real.DeviceGetAttribute (value, attribute, device)
             : CUDA_SUCCESS;
}

static void
test_location_needs_concurrency (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugDevice) location = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  require_feature (PREFETCH);
  table->DeviceGetAttribute = deny_concurrency;
  location = checked (cug_device_new_for_context (
      cug_device_get_context_handle (test_get_device ()), NULL, &error));
  restore_driver ();

  resource = g_object_new (CUG_TYPE_UNIFIED_MEMORY_RESOURCE, "device", test_get_device (), NULL);
  buffer = allocate_from (resource, 4);
  assert_fails (cug_buffer_prefetch (buffer, location, stream, &error), NOT_SUPPORTED,
                "*prefetch*");
  assert_fails (cug_buffer_advise (buffer, CUG_ADVICE_ACCESSED_BY, location, &error), NOT_SUPPORTED,
                "*prefetch*");
}

static CUresult
lag_behind (CUstream stream)
{
  return CUDA_ERROR_NOT_READY;
}

static guint n_flags;

static CUresult
count_flag (CUstream stream, CUdeviceptr address, cuuint32_t value, guint flags)
{
  n_flags++;
  return real.StreamWriteValue32 (stream, address, value, flags);
}

/* A small transfer sees its flag before the driver knows that the stream is done. */
static void
test_stream_is_done_after_transfer (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = test_allocate (sizeof (int));
  int number = 7;

  table->StreamQuery = lag_behind;
  table->StreamWriteValue32 = count_flag;
  assert_ok (cug_buffer_write_data (buffer, &number, sizeof number, stream, &error));
  assert_ok (cug_stream_is_done (stream, &error));
  assert_ok (cug_buffer_fill (buffer, 0, 1, stream, &error));
  g_assert_false (cug_stream_is_done (stream, NULL));
  g_assert_cmpuint (n_flags, ==, 1);

  /* Other code asks the driver itself, and may have added work. */
  g_assert_cmpuint (cug_stream_get_handle (stream, NULL), !=, 0);
  assert_ok (cug_buffer_read_data (buffer, &number, sizeof number, stream, &error));
  g_assert_cmpuint (n_flags, ==, 1);
  g_assert_false (cug_stream_is_done (stream, NULL));
  restore_driver ();
}

static void
test_results_are_classified (void)
{
  static const struct
  {
    CUresult result;
    CugCudaError code;
  } cases[] = {
    { CUDA_ERROR_EXTERNAL_DEVICE, CUG_CUDA_ERROR_DEVICE_LOST },
    { CUDA_ERROR_MPS_CLIENT_TERMINATED, CUG_CUDA_ERROR_DEVICE_LOST },
    { CUDA_ERROR_TENSOR_MEMORY_LEAK, CUG_CUDA_ERROR_DEVICE_LOST },
    { CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER, CUG_CUDA_ERROR_NOT_SUPPORTED },
    { CUDA_ERROR_INVALID_SOURCE, CUG_CUDA_ERROR_COMPILE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;

      cug_driver_set_error (table, cases[i].result, "go on", &error);
      g_assert_error (error, CUG_CUDA_ERROR, (int) cases[i].code);
    }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  table = (CugDriver *) test_get_device ()->context->driver;
  real = *table;

  g_test_add_func ("/driver-rules/capture-broken-as-it-begins", test_broken_as_it_begins);
  g_test_add_func ("/driver-rules/foreign-capture-broken-meanwhile",
                   test_foreign_capture_broken_meanwhile);
  g_test_add_func ("/driver-rules/broken-capture-drops-operands",
                   test_broken_capture_drops_operands);
  g_test_add_func ("/driver-rules/broken-graph-is-left-alone", test_broken_graph_is_left_alone);
  g_test_add_func ("/driver-rules/pitched-copy-is-disabled", test_pitched_copy_is_disabled);
  g_test_add_func ("/driver-rules/copy-without-pitch-is-dense", test_copy_without_pitch_is_dense);
  g_test_add_func ("/driver-rules/library-kernel-keeps-its-context",
                   test_library_kernel_keeps_its_context);
  g_test_add_func ("/driver-rules/device-updatable-kernel-stays",
                   test_device_updatable_kernel_stays);
  g_test_add_func ("/driver-rules/programmatic-edge-is-read", test_programmatic_edge_is_read);
  g_test_add_func ("/driver-rules/legacy-stream-stays-out-of-capture",
                   test_legacy_stream_stays_out_of_capture);
  g_test_add_func ("/driver-rules/discard-on-legacy-stream", test_discard_on_legacy_stream);
  g_test_add_func ("/driver-rules/one-device-restricts-unified-memory",
                   test_one_device_restricts_unified_memory);
  g_test_add_func ("/driver-rules/location-needs-concurrency", test_location_needs_concurrency);
  g_test_add_func ("/driver-rules/stream-is-done-after-transfer",
                   test_stream_is_done_after_transfer);
  g_test_add_func ("/driver-rules/results-are-classified", test_results_are_classified);

  return g_test_run ();
}
