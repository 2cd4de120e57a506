/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/cug-cpu-debug-private.h"
#include "foreign.h"

static CugGraphBuilder *
begin_in_mode (CugCaptureMode mode)
{
  CugGraphBuilder *builder = checked (cug_graph_builder_new (test_get_device (), &error));

  assert_ok (cug_graph_builder_begin (builder, mode, &error));
  return builder;
}

static void
assert_captures_again (CugGraphBuilder *builder)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = NULL;

  g_assert_false (cug_stream_is_capturing (CUG_STREAM (builder)));
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_GLOBAL, &error));
  enqueue_append (builder, log, 5);
  graph = end_capture (builder);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 1);
  g_assert_cmpint (run_and_take (graph, log), ==, 5);
}

static void
assert_stream_runs (CugStream *stream)
{
  g_autoptr (CugBuffer) log = new_number (0);

  g_assert_false (cug_stream_is_capturing (stream));
  enqueue_append (stream, log, 6);
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (read_number (log), ==, 6);
}

static void
add_used_buffer (GPtrArray *objects,
                 GPtrArray *trackers,
                 CugMemoryResource *taken,
                 CugStream *stream)
{
  g_autoptr (CugMemoryResource) resource = taken;
  CugMemoryResource *tracker = checked (cug_tracking_memory_resource_new (resource, &error));
  CugBuffer *buffer = allocate_from (tracker, 4096);

  assert_ok (cug_buffer_fill (buffer, 0, 1, stream, &error));
  g_ptr_array_add (objects, buffer);
  g_ptr_array_add (trackers, tracker);
}

/* An executable, a program, a stream, an event and a buffer of each kind, all of them used. */
static GPtrArray *
new_bystanders (GPtrArray *trackers)
{
  GType types[] = { CUG_TYPE_DEVICE_MEMORY_RESOURCE, CUG_TYPE_PINNED_MEMORY_RESOURCE,
                    CUG_TYPE_UNIFIED_MEMORY_RESOURCE };
  GPtrArray *objects = g_ptr_array_new_with_free_func (g_object_unref);
  CugDevice *device = test_get_device ();
  CugStream *stream = test_new_stream ();
  CugProgram *program = checked (cug_program_new (device, "__global__ void idle () {}", &error));
  g_autoptr (CugKernel) idle = checked (cug_program_get_kernel (program, "idle", &error));
  g_autoptr (CugGraph) graph = new_graph ();
  CugGraphExec *exec;

  for (guint i = 0; i < (cug_device_has_feature (device, CUG_FEATURE_UNIFIED_MEMORY) ? 3 : 2); i++)
    for (int pooled = FALSE; pooled <= TRUE; pooled++)
      add_used_buffer (objects, trackers,
                       g_object_new (types[i], "device", device, "pooled", pooled, NULL), stream);

  assert_ok (cug_graph_add_kernel (graph, ROOT, idle, ONE_THREAD, NULL, 0, &error));
  assert_ok (cug_graph_add_memset (graph, ROOT, objects->pdata[0], 0, 1, &error));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_launch (exec, stream, &error));

  g_ptr_array_add (objects, checked (cug_stream_record (stream, &error)));
  g_ptr_array_add (objects, exec);
  g_ptr_array_add (objects, program);
  g_ptr_array_add (objects, stream);
  return objects;
}

static void
test_drops (gconstpointer mode)
{
  g_autoptr (GPtrArray) trackers = g_ptr_array_new_with_free_func (g_object_unref);
  GPtrArray *bystanders = new_bystanders (trackers);
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = begin_in_mode (GPOINTER_TO_INT (mode));
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, log, 1);
  g_ptr_array_unref (bystanders);
  test_collect ();
  enqueue_append (builder, log, 2);
  graph = end_capture (builder);

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 2);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
  for (guint i = 0; i < trackers->len; i++)
    g_assert_cmpuint (count_live (trackers->pdata[i]), ==, 0);
}

static gpointer
churn (gpointer stop)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  for (guint i = 0; !g_atomic_int_get ((int *) stop); i++)
    {
      g_autoptr (CugBuffer) buffer =
          i % 2 ? test_allocate (256 << i % 8) : test_allocate_pinned (256);

      assert_ok (cug_buffer_fill (buffer, 0, 1, stream, &error));
      if (i % 16 == 0)
        assert_ok (cug_stream_synchronize (stream, &error));
      if (i % 256 == 0)
        test_collect ();
    }

  return NULL;
}

static void
test_other_thread_allocates (void)
{
  g_autoptr (CugGraphBuilder) builder =
      checked (cug_graph_builder_new (test_get_device (), &error));
  g_autoptr (CugBuffer) log = new_number (0);
  int stop = FALSE;
  GThread *thread = g_thread_new ("churn", churn, &stop);

  for (guint i = 0; i < 3000; i++)
    {
      g_autoptr (CugGraph) graph = NULL;

      assert_ok (cug_graph_builder_begin (builder, i % 3, &error));
      enqueue_append (builder, log, 1);
      if (i % 2 == 0)
        foreign (MemsetD8Async (cug_buffer_get_address (log), 0, 4, get_handle (builder)));
      graph = end_capture (builder);
      g_assert_cmpuint (cug_graph_get_node_count (graph), ==, i % 2 == 0 ? 2 : 1);
    }

  g_atomic_int_set (&stop, TRUE);
  g_thread_join (thread);
}

static void
use_everything_first_in_a_capture (void)
{
  g_autoptr (CugGraphBuilder) builder = begin_in_mode (CUG_CAPTURE_MODE_GLOBAL);
  CugStream *stream = CUG_STREAM (builder);
  CUstream handle = get_handle (builder);
  g_autoptr (CugBuffer) ones = test_allocate (48), product = test_allocate (72),
                        log = test_allocate_pinned (4);
  g_autoptr (GBytes) pattern = g_bytes_new ((double[]){ 1, 1, 1 }, 24);
  g_autoptr (CugStridedView) a = new_matrix (ones, CUG_DATA_TYPE_FLOAT64, 3, 2, 2, 1);
  g_autoptr (CugStridedView) b = new_matrix (ones, CUG_DATA_TYPE_FLOAT64, 2, 3, 3, 1);
  g_autoptr (CugStridedView) c = new_matrix (product, CUG_DATA_TYPE_FLOAT64, 3, 3, 3, 1);
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));
  g_autoptr (CugGraph) graph = NULL;
  double result[9];

  foreign (MemsetD8Async (cug_buffer_get_address (log), 0, 4, handle));
  enqueue_append (builder, log, 1);
  assert_ok (cug_buffer_fill_pattern (ones, pattern, stream, &error));
  assert_ok (cug_blas_gemm (blas, a, b, c, 1, 0, stream, &error));
  graph = end_capture (builder);

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 4);
  g_assert_cmpint (run_and_take (graph, log), ==, 1);
  test_read (product, result, sizeof result);
  for (guint i = 0; i < G_N_ELEMENTS (result); i++)
    g_assert_cmpfloat (result[i], ==, 2);
}

static void
test_first_uses (void)
{
  if (g_test_subprocess ())
    {
      use_everything_first_in_a_capture ();
      return;
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed ();
}

static void
test_refusals (gconstpointer mode)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = begin_in_mode (GPOINTER_TO_INT (mode));
  g_autoptr (CugKernel) append = get_kernel ("append");
  CugStream *stream = CUG_STREAM (builder);
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, log, 1);
  assert_fails (cug_stream_synchronize (stream, &error), CAPTURE, "*");
  assert_fails (cug_stream_is_done (stream, &error), CAPTURE, "*");
  assert_fails (cug_buffer_read (log, stream, &error), CAPTURE, "*");
  assert_fails (cug_device_synchronize (test_get_device (), &error), CAPTURE, "*");
  assert_fails (cug_buffer_fill (log, 256, 1, stream, &error), INVALID_ARGUMENT, "*256*");
  assert_fails (
      cug_kernel_launch (append, stream, CUG_LAUNCH_CONFIG (1, 5000), CUG_ARGS (log, 1), &error),
      INVALID_ARGUMENT, "*5000*");
  enqueue_append (builder, log, 2);
  graph = end_capture (builder);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
}

static void
test_broken_by_foreign_code (void)
{
  g_autoptr (CugStream) stream = test_new_stream (), side = test_new_stream ();
  g_autoptr (CugGraphBuilder) builder = checked (cug_graph_builder_new_for_stream (stream, &error));
  g_autoptr (CugBuffer) log = new_number (0);

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  enqueue_append (builder, log, 1);
  assert_ok (cug_stream_wait_stream (side, stream, &error));
  if (cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CPU &&
      cug_cpu_is_debugging (CUG_CPU_DEBUG_FORBIDDEN))
    g_test_expect_message ("Cug", G_LOG_LEVEL_CRITICAL, "*cuStreamQuery*");
  g_assert_cmpint (try_foreign (StreamQuery (get_handle (builder))), !=, CUDA_SUCCESS);
  g_test_assert_expected_messages ();
  assert_fails (cug_buffer_fill (log, 7, 4, stream, &error), CAPTURE, "*");
  assert_fails (cug_graph_builder_end (builder, &error), CAPTURE, "*");

  assert_stream_runs (stream);
  assert_stream_runs (side);
  assert_captures_again (builder);
  g_assert_cmpint (read_number (log), ==, 0);
}

static void
test_unjoined_fork (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphBuilder) branch = checked (cug_graph_builder_fork (builder, &error));
  g_autoptr (CugStream) side = test_new_stream ();
  g_autoptr (CugBuffer) log = new_number (0);

  assert_ok (cug_stream_wait_stream (side, CUG_STREAM (builder), &error));
  enqueue_append (branch, log, 1);
  assert_ok (cug_graph_builder_join (builder, CUG_STREAM (branch), &error));
  enqueue_append (branch, log, 2);
  named (cug_graph_builder_get_last_node (branch), "straggler");
  assert_fails (cug_graph_builder_end (builder, &error), CAPTURE, "*straggler*");

  g_assert_false (cug_stream_is_capturing (CUG_STREAM (branch)));
  assert_stream_runs (side);
  assert_captures_again (builder);
}

static void
abort_builder (CugGraphBuilder **builder)
{
  cug_graph_builder_abort (*builder);
  assert_fails (cug_graph_builder_end (*builder, &error), CAPTURE, "*");
  assert_captures_again (*builder);
}

static void
close_builder (CugGraphBuilder **builder)
{
  cug_stream_close (CUG_STREAM (*builder));
}

static void
drop_builder (CugGraphBuilder **builder)
{
  g_clear_object (builder);
}

static void
test_given_up (gconstpointer give_up)
{
  g_autoptr (CugStream) stream = test_new_stream (), side = test_new_stream ();
  g_autoptr (CugGraphBuilder) builder = checked (cug_graph_builder_new_for_stream (stream, &error));
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) log = allocate_from (tracker, 4);

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_GLOBAL, &error));
  enqueue_append (builder, log, 1);
  assert_ok (cug_stream_wait_stream (side, stream, &error));
  enqueue_append (side, log, 2);
  g_clear_object (&log);
  ((void (*) (CugGraphBuilder **)) give_up) (&builder);

  g_assert_cmpuint (count_live (tracker), ==, 0);
  assert_stream_runs (stream);
  assert_stream_runs (side);
  assert_ok (cug_device_synchronize (test_get_device (), &error));
}

static void
test_dropped_builder_swallows_nothing (gconstpointer mode)
{
  for (guint first = 0; first < 3; first++)
    {
      g_autoptr (CugStream) stream = test_new_stream (), side = test_new_stream ();
      CugGraphBuilder *builder = checked (cug_graph_builder_new_for_stream (stream, &error));
      g_autoptr (CugStream) wrapper = checked (cug_stream_new_from_handle (
          test_get_device (), cug_stream_get_handle (stream, NULL), G_OBJECT (stream), &error));
      CugStream *target = (CugStream *[]){ stream, side, wrapper }[first];
      g_autoptr (CugBuffer) buffer = test_allocate_filled (4, 0);

      assert_ok (cug_graph_builder_begin (builder, GPOINTER_TO_UINT (mode), &error));
      assert_ok (cug_stream_wait_stream (side, stream, &error));
      g_object_unref (builder);

      assert_ok (cug_buffer_fill (buffer, 7, 1, target, &error));
      assert_ok (cug_stream_synchronize (target, &error));
      test_assert_bytes (buffer, 0, 4, 7);
    }
}

static gpointer
end_in_vain (gpointer builder)
{
  assert_fails (cug_graph_builder_end (builder, &error), CAPTURE, "*thread*");
  return NULL;
}

static gpointer
end_here (gpointer builder)
{
  return end_capture (builder);
}

static gpointer
drop_here (gpointer builder)
{
  g_object_unref (builder);
  return NULL;
}

static void
test_other_thread_ends (void)
{
  g_autoptr (CugGraphBuilder) builder = begin_in_mode (CUG_CAPTURE_MODE_THREAD_LOCAL);
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) strict = NULL, relaxed = NULL;

  enqueue_append (builder, log, 1);
  g_thread_join (g_thread_new ("end", end_in_vain, builder));
  strict = end_capture (builder);
  g_assert_cmpint (run_and_take (strict, log), ==, 1);

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  enqueue_append (builder, log, 2);
  relaxed = g_thread_join (g_thread_new ("end", end_here, builder));
  g_assert_cmpint (run_and_take (relaxed, log), ==, 2);
}

static void
drop_builder_elsewhere (CugGraphBuilder **builder)
{
  g_thread_join (g_thread_new ("drop", drop_here, g_steal_pointer (builder)));
}

int
main (int argc, char **argv)
{
  static const char *const modes[] = { "relaxed", "thread-local", "global" };

  test_init (&argc, &argv);

  g_test_add_func ("/capture/survives/first-uses", test_first_uses);
  for (guint mode = 0; mode < G_N_ELEMENTS (modes); mode++)
    {
      g_autofree char *drops = g_strconcat ("/capture/survives/drops/", modes[mode], NULL);
      g_autofree char *dropped = g_strconcat ("/capture/recovers/at-next-work/", modes[mode], NULL);
      g_autofree char *refusals = g_strconcat ("/capture/survives/refusals/", modes[mode], NULL);

      g_test_add_data_func (dropped, GUINT_TO_POINTER (mode),
                            test_dropped_builder_swallows_nothing);
      g_test_add_data_func (drops, GUINT_TO_POINTER (mode), test_drops);
      g_test_add_data_func (refusals, GUINT_TO_POINTER (mode), test_refusals);
    }
  g_test_add_func ("/capture/survives/other-thread-allocates", test_other_thread_allocates);
  g_test_add_func ("/capture/survives/other-thread-ends", test_other_thread_ends);
  g_test_add_func ("/capture/recovers/broken-by-foreign-code", test_broken_by_foreign_code);
  g_test_add_func ("/capture/recovers/unjoined-fork", test_unjoined_fork);
  g_test_add_data_func ("/capture/recovers/aborted", abort_builder, test_given_up);
  g_test_add_data_func ("/capture/recovers/closed", close_builder, test_given_up);
  g_test_add_data_func ("/capture/recovers/dropped", drop_builder, test_given_up);
  g_test_add_data_func ("/capture/recovers/dropped-on-other-thread", drop_builder_elsewhere,
                        test_given_up);

  return g_test_run ();
}
