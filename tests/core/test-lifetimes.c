/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#include <sys/wait.h>
#include <unistd.h>

static const char copy_source[] =
    "__global__ void copy (int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }";

static void
launch_copy (CugStream *stream, CugBuffer *to, CugBuffer *from)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (copy_source, "copy");

  assert_ok (cug_kernel_launch (kernel, stream, CUG_LAUNCH_CONFIG (1, KIB / 4), CUG_ARGS (to, from),
                                &error));
}

static void
test_held_kernel_keeps_its_data (gconstpointer pooled)
{
  g_autoptr (CugMemoryResource) resource =
      new_resource (DEVICE, "pooled", GPOINTER_TO_INT (pooled));
  g_autoptr (CugStream) a = test_new_stream ();
  g_autoptr (CugStream) b = test_new_stream ();
  g_autoptr (CugBuffer) result = test_allocate (KIB);
  g_autoptr (CugBuffer) data = checked (cug_memory_resource_allocate (resource, KIB, a, &error));
  g_autoptr (CugBuffer) spare = allocate_from (resource, KIB);
  g_autoptr (TestGate) gate = NULL;
  guint64 address = cug_buffer_get_address (data);

  assert_ok (cug_buffer_fill (data, 1, 1, a, &error));
  launch_copy (a, result, spare); /* A kernel's first launch may wait for the gate. */
  wait_for (a);
  gate = hold_stream (b);
  launch_copy (b, result, data);

  /* The block that was dropped last would be the first to be reused. */
  cug_buffer_close (spare);
  g_clear_object (&data);
  assert_ok (data = cug_memory_resource_allocate (resource, KIB, a, &error));
  g_assert_cmphex (cug_buffer_get_address (data), !=, address);
  assert_ok (cug_buffer_fill (data, 2, 1, a, &error));

  test_gate_open (gate);
  wait_for (b);
  test_assert_bytes (result, 0, KIB, 1);
}

static void
test_released_after_every_stream (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugStream) slow = test_new_stream ();
  g_autoptr (CugStream) quick = test_new_stream ();
  g_autoptr (CugBuffer) buffer = allocate_from (tracker, KIB);
  g_autoptr (CugBuffer) slice = slice_of (buffer, 8, 8);
  g_autoptr (TestGate) gate = hold_stream (slow);

  assert_ok (cug_buffer_mark_used (slice, slow, &error));
  assert_ok (cug_buffer_mark_used (buffer, quick, &error));
  wait_for (quick);
  cug_buffer_close (buffer);
  g_assert_cmpuint (count_live_bytes (tracker), ==, KIB);

  /* An ordinary call releases it, with no collect(). */
  test_gate_open (gate);
  wait_for (slow);
  g_assert_cmpuint (
      cug_tracking_memory_resource_get_allocation_count (CUG_TRACKING_MEMORY_RESOURCE (tracker)),
      ==, 0);
}

static void
test_graph_keeps_temporaries (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) result = test_allocate_filled (KIB, 0);
  g_autoptr (CugBuffer) squatter = NULL;
  g_autoptr (TestGate) gate = NULL;
  CugGraphBuilder *builder = test_begin_capture ();
  CugBuffer *temporary = allocate_from (tracker, KIB);
  CugGraphExec *exec;
  CugGraph *graph;

  write_now (temporary, memset (g_alloca (KIB), 5, KIB), KIB);
  launch_copy (CUG_STREAM (builder), result, temporary);
  g_object_unref (temporary);
  assert_ok (graph = cug_graph_builder_end (builder, &error));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  g_object_unref (builder);
  g_object_unref (graph);
  test_collect ();
  squatter = test_allocate_filled (KIB, 6);
  test_launch (exec);

  gate = hold_stream (stream);
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  g_assert_finalize_object (exec);
  g_assert_cmpuint (count_live_bytes (tracker), ==, KIB);
  test_gate_open (gate);
  test_collect ();
  g_assert_cmpuint (count_live_bytes (tracker), ==, 0);
  test_assert_bytes (result, 0, KIB, 5);
}

static void
test_only_a_slice_survives (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  GObject *resource = new_resource (DEVICE, "release-threshold", (gint64) 0);
  CugBuffer *buffer = allocate_from (resource, KIB);
  CugBuffer *slice = slice_of (buffer, 16, 16);

  g_object_add_weak_pointer (G_OBJECT (buffer), (gpointer *) &buffer);
  g_object_run_dispose (resource);
  g_object_unref (resource);
  g_object_unref (buffer);
  test_collect ();

  assert_ok (cug_buffer_fill (slice, 7, 1, stream, &error));
  wait_for (stream);
  test_assert_bytes (slice, 0, 16, 7);
  g_assert_finalize_object (slice);
  g_assert_null (buffer);
}

static void
test_tight_loop_is_flat (void)
{
  g_autoptr (CugPoolMemoryResource) resource = new_resource (DEVICE);
  g_autoptr (CugStream) stream = test_new_stream ();

  for (int i = 0; i < 40; i++)
    {
      g_autoptr (CugBuffer) buffer = allocate_from (resource, 64 * MIB);
      g_autoptr (CugBuffer) part = slice_of (buffer, 0, MIB);

      assert_ok (cug_buffer_fill (part, i, 1, stream, &error));
      cug_buffer_close (buffer);
    }
  g_assert_cmpuint (cug_pool_memory_resource_get_peak_bytes (resource), <=, GIB);
  test_collect ();
  g_assert_cmpuint (cug_pool_memory_resource_get_current_bytes (resource), ==, 0);
  assert_ok (cug_pool_memory_resource_trim (resource, 0, &error));
}

static void
test_pending_frees_are_drained (void)
{
  g_autoptr (CugMemoryResource) resource = new_resource (DEVICE, "max-size", 64 * KIB);
  g_autoptr (CugStream) stream = test_new_stream ();

  for (int i = 0; i < 5000; i++)
    {
      g_autoptr (CugBuffer) buffer = allocate_from (resource, 64 * KIB);

      assert_ok (cug_buffer_fill (buffer, i, 4, stream, &error));
    }
}

static void
test_hundreds_of_resources (void)
{
  g_autoptr (GPtrArray) buffers = g_ptr_array_new_with_free_func (g_object_unref);

  for (int i = 0; i < 400; i++)
    {
      g_autoptr (CugMemoryResource) device = new_resource (DEVICE);
      g_autoptr (CugMemoryResource) pinned = new_resource (PINNED);

      g_ptr_array_add (buffers, allocate_from (device, 64));
      g_ptr_array_add (buffers, allocate_from (pinned, 64));
      g_ptr_array_add (buffers, new_resource (DEVICE, "release-threshold", (gint64) 0));
    }
}

static gpointer
churn (gpointer tracker)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  for (int i = 0; i < 200; i++)
    {
      g_autoptr (CugBuffer) buffer = allocate_from (tracker, 8);
      g_autoptr (CugBuffer) dropped = allocate_from (tracker, 8);
      gint64 mark = (gint64) (guintptr) stream + i, found;

      assert_ok (cug_buffer_fill (buffer, mark, 8, stream, &error));
      assert_ok (cug_buffer_read_data (buffer, &found, sizeof found, stream, &error));
      g_assert_cmpint (found, ==, mark);
      assert_ok (cug_buffer_fill (dropped, 0, 1, stream, &error));
    }
  return NULL;
}

static void
test_threads_share_a_resource (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  GThread *threads[4];

  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new ("churn", churn, tracker);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);
  test_collect ();
  g_assert_cmpuint (count_live_bytes (tracker), ==, 0);
}

static void
assert_exits_cleanly (pid_t child)
{
  int status;

  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_cmpint (status, ==, 0);
}

static void
test_fork (void)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (CugBuffer) buffer = NULL;
  g_autoptr (CugEvent) event = NULL;
  pid_t child;

  if (!enter_subprocess ())
    return;

  /* Types and objects alone start nothing. */
  stream = g_object_new (CUG_TYPE_STREAM, NULL);
  if ((child = fork ()) == 0)
    {
      wait_for (stream);
      _exit (0);
    }
  assert_exits_cleanly (child);

  resource = cug_device_get_memory_resource (test_get_device ());
  buffer = test_allocate_filled (KIB, 1);
  assert_ok (event = cug_stream_record (stream, &error));
  if ((child = fork ()) == 0)
    {
      assert_fails (cug_device_get_default (&error), FORKED, "*fork()*");
      assert_fails (cug_stream_new (cug_device_get_cpu (), &error), FORKED, "*fork()*");
      assert_fails (cug_stream_synchronize (stream, &error), FORKED, "*fork()*");
      assert_fails (cug_event_is_done (event, &error), FORKED, "*fork()*");
      assert_fails (cug_buffer_fill (buffer, 2, 1, stream, &error), FORKED, "*fork()*");
      assert_fails (cug_buffer_read (buffer, stream, &error), FORKED, "*fork()*");
      assert_fails (cug_memory_resource_allocate (resource, 1, NULL, &error), FORKED, "*fork()*");
      cug_buffer_close (buffer);
      cug_stream_close (stream);
      g_object_unref (event);
      cug_memory_resource_close (resource);
      _exit (0);
    }
  assert_exits_cleanly (child);
  test_assert_bytes (buffer, 0, KIB, 1);
}

static void
test_exit_with_live_objects (void)
{
  static GPtrArray *alive;
  static int calls;
  CugGraphBuilder *builder;
  CugStream *stream;
  CugBuffer *buffer;
  CugGraph *graph;

  if (!enter_subprocess ())
    return;

  alive = g_ptr_array_new ();
  g_ptr_array_add (alive, stream = test_new_stream ());
  g_ptr_array_add (alive, buffer = test_allocate (KIB));
  g_ptr_array_add (alive, test_allocate_pinned (KIB));
  g_ptr_array_add (alive, new_tracker ());
  g_ptr_array_add (alive, test_get_kernel (copy_source, "copy"));
  g_ptr_array_add (alive, checked (cug_stream_record (stream, &error)));
  g_ptr_array_add (
      alive, checked (cug_strided_view_new (buffer, CUG_DATA_TYPE_INT8, DIMENSIONS (4), &error)));
  g_ptr_array_add (alive, graph = checked (cug_graph_new (test_get_device (), &error)));
  g_ptr_array_add (alive,
                   checked (cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error)));
  g_ptr_array_add (alive, builder = test_begin_capture ());

  assert_ok (cug_buffer_fill (buffer, 1, 1, CUG_STREAM (builder), &error));
  assert_ok (cug_buffer_fill (buffer, 2, 1, stream, &error));
  assert_ok (cug_stream_add_callback (stream, CUG_CALLBACK_MODE_MAIN_CONTEXT, count_call, &calls,
                                      count_call, &error));
  cug_stream_synchronize_async (stream, NULL, NULL, NULL);
  exit (0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_data_func ("/lifetime/held-kernel-keeps-its-data/pooled", GINT_TO_POINTER (TRUE),
                        test_held_kernel_keeps_its_data);
  g_test_add_data_func ("/lifetime/held-kernel-keeps-its-data/unpooled", GINT_TO_POINTER (FALSE),
                        test_held_kernel_keeps_its_data);
  g_test_add_func ("/lifetime/released-after-every-stream", test_released_after_every_stream);
  g_test_add_func ("/lifetime/graph-keeps-temporaries", test_graph_keeps_temporaries);
  g_test_add_func ("/lifetime/only-a-slice-survives", test_only_a_slice_survives);
  g_test_add_func ("/lifetime/tight-loop-is-flat", test_tight_loop_is_flat);
  g_test_add_func ("/lifetime/pending-frees-are-drained", test_pending_frees_are_drained);
  g_test_add_func ("/process/hundreds-of-resources", test_hundreds_of_resources);
  g_test_add_func ("/process/threads-share-a-resource", test_threads_share_a_resource);
  g_test_add_func ("/process/fork", test_fork);
  g_test_add_func ("/process/exit-with-live-objects", test_exit_with_live_objects);

  return g_test_run ();
}
