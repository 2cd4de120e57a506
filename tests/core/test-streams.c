/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

static CugEvent *
new_event (CugEventFlags flags)
{
  return checked (cug_event_new (test_get_device (), flags, &error));
}

static void
test_runs_behind_the_caller (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = test_allocate_filled (64, 0);
  g_autoptr (TestGate) gate = hold_stream (stream);

  assert_ok (cug_buffer_fill (buffer, 1, 1, stream, &error));
  assert_ok (cug_buffer_fill (buffer, 2, 1, stream, &error));
  g_assert_false (result_of (cug_stream_is_done (stream, &error)));
  g_assert_false (cug_stream_is_capturing (stream));

  test_gate_open (gate);
  wait_for (stream);
  assert_ok (cug_stream_is_done (stream, &error));
  test_assert_bytes (buffer, 0, 64, 2);
}

static void
test_priority (void)
{
  g_autoptr (CugStream) stream =
      checked (cug_stream_new_with_priority (test_get_device (), -1, &error));
  g_autoptr (CugStream) extreme =
      checked (cug_stream_new_with_priority (test_get_device (), G_MININT, &error));
  guint64 handle = result_of (cug_stream_get_handle (stream, &error));
  g_autoptr (CugStream) wrapped =
      checked (cug_stream_new_from_handle (test_get_device (), handle, G_OBJECT (stream), &error));

  g_assert_cmpint (cug_stream_get_priority (stream), ==, -1);
  g_assert_cmpint (cug_stream_get_priority (wrapped), ==, -1);
  g_assert_true (cug_stream_get_device (wrapped) == test_get_device ());
  wait_for (extreme);
}

static void
test_ordering (gconstpointer by_event)
{
  g_autoptr (CugStream) producer = test_new_stream ();
  g_autoptr (CugStream) consumer = test_new_stream ();
  g_autoptr (CugBuffer) source = test_allocate_filled (64, 0);
  g_autoptr (CugBuffer) result = test_allocate_filled (64, 0);
  g_autoptr (TestGate) gate = hold_stream (producer);

  assert_ok (cug_buffer_fill (source, 7, 1, producer, &error));
  if (by_event)
    {
      g_autoptr (CugEvent) event = checked (cug_stream_record (producer, &error));

      assert_ok (cug_stream_wait_event (consumer, event, &error));
    }
  else
    assert_ok (cug_stream_wait_stream (consumer, producer, &error));
  assert_ok (cug_buffer_fill (result, 1, 1, consumer, &error));
  g_assert_false (result_of (cug_stream_is_done (consumer, &error)));

  test_gate_open (gate);
  assert_ok (cug_buffer_copy_to (source, result, consumer, &error));
  wait_for (consumer);
  test_assert_bytes (result, 0, 64, 7);
}

static void
test_closing_lets_work_finish (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = test_allocate_filled (64, 0);
  g_autoptr (TestGate) gate = hold_stream (stream);

  assert_ok (cug_buffer_fill (buffer, 3, 1, stream, &error));
  cug_stream_close (stream);
  test_gate_open (gate);
  assert_ok (cug_device_synchronize (test_get_device (), &error));
  test_assert_bytes (buffer, 0, 64, 3);
}

static void
test_wrapped_owner_outlasts_work (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (64, 0);
  g_autoptr (TestGate) gate = NULL;
  CugStream *stream;
  CUstream handle;
  int destroyed = 0;

  push_context ();
  call_driver (StreamCreateWithPriority (&handle, CU_STREAM_NON_BLOCKING, 0));
  assert_ok (stream = cug_stream_new_from_handle_full (test_get_device (), (guintptr) handle,
                                                       &destroyed, count_call, &error));
  g_assert_cmpuint (result_of (cug_stream_get_handle (stream, &error)), ==, (guintptr) handle);

  gate = hold_stream (stream);
  assert_ok (cug_buffer_fill (buffer, 4, 1, stream, &error));
  g_assert_finalize_object (stream);
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  g_assert_cmpint (destroyed, ==, 0);

  test_gate_open (gate);
  test_collect ();
  g_assert_cmpint (destroyed, ==, 1);
  test_assert_bytes (buffer, 0, 64, 4);
  call_driver (StreamDestroy (handle));
  pop_context ();
}

static void
test_wrapped_destroyed_unseen (void)
{
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) buffer = allocate_from (tracker, 64);
  g_autoptr (CugStream) stream = NULL;
  CUstream handle;

  push_context ();
  call_driver (StreamCreateWithPriority (&handle, CU_STREAM_NON_BLOCKING, 0));
  assert_ok (stream =
                 cug_stream_new_from_handle (test_get_device (), (guintptr) handle, NULL, &error));
  assert_ok (cug_buffer_fill (buffer, 4, 1, stream, &error));
  call_driver (StreamDestroy (handle));
  pop_context ();

  cug_buffer_close (buffer);
  test_collect ();
  g_assert_cmpuint (count_live_bytes (tracker), ==, 0);
}

static void
test_per_thread_stream (void)
{
  assert_fails (cug_stream_new_from_handle (test_get_device (), (guintptr) CU_STREAM_PER_THREAD,
                                            NULL, &error),
                INVALID_ARGUMENT, "*per-thread*");
}

static void
test_legacy_stream (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate (64);
  g_autoptr (CugStream) legacy = NULL;

  if (cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CPU)
    {
      assert_fails (cug_stream_new_from_handle (test_get_device (), 0, NULL, &error), DRIVER,
                    "Only a GPU has*");
      return;
    }

  assert_ok (legacy = cug_stream_new_from_handle (test_get_device (), 0, NULL, &error));
  assert_ok (cug_buffer_fill (buffer, 5, 1, legacy, &error));
  wait_for (legacy);
  test_assert_bytes (buffer, 0, 64, 5);
}

static void
test_event_marks_its_work (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugEvent) event = new_event (CUG_EVENT_FLAGS_BLOCKING);
  g_autoptr (TestGate) gate = hold_stream (stream);

  assert_ok (cug_event_is_done (event, &error));
  assert_ok (cug_stream_record_event (stream, event, &error));
  g_assert_false (result_of (cug_event_is_done (event, &error)));
  test_gate_open (gate);
  assert_ok (cug_event_synchronize (event, &error));
  assert_ok (cug_event_is_done (event, &error));

  g_assert_cmpint (cug_event_get_flags (event), ==, CUG_EVENT_FLAGS_BLOCKING);
  g_assert_true (cug_event_get_device (event) == test_get_device ());
  call_driver (EventQuery (cug_address_to_pointer (cug_event_get_handle (event, NULL))));
}

static void
test_event_timing (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = test_allocate (16 * MIB);
  g_autoptr (CugEvent) start = new_event (CUG_EVENT_FLAGS_TIMING);
  g_autoptr (CugEvent) end = new_event (CUG_EVENT_FLAGS_TIMING);
  g_autoptr (CugEvent) untimed = checked (cug_stream_record (stream, &error));

  assert_ok (cug_stream_record_event (stream, start, &error));
  assert_fails (cug_event_elapsed_since (end, start, &error) != 0, INVALID_ARGUMENT, "*recorded*");
  assert_fails (cug_event_elapsed_since (untimed, start, &error) != 0, INVALID_ARGUMENT,
                "*timing flag*");

  assert_ok (cug_buffer_fill (buffer, 0, 4, stream, &error));
  assert_ok (cug_stream_record_event (stream, end, &error));
  g_assert_cmpfloat (result_of (cug_event_elapsed_since (end, start, &error)), >, 0);
}

static void
test_event_bad_flags (void)
{
  assert_fails (
      cug_event_new (test_get_device (), CUG_EVENT_FLAGS_IPC | CUG_EVENT_FLAGS_TIMING, &error),
      INVALID_ARGUMENT, "*both*");
  assert_fails (cug_event_new (test_get_device (), 0x80, &error), INVALID_ARGUMENT, "0x80*");
}

typedef struct
{
  CugStream *stream;
  GThread *called_on;
  GThread *destroyed_on;
  int calls;
  int destroyed;
} Witness;

static void
note_call (gpointer data)
{
  Witness *witness = data;

  g_assert_cmpint (witness->destroyed, ==, 0);
  witness->called_on = g_thread_self ();
  count_call (&witness->calls);
}

static void
note_destroy (gpointer data)
{
  Witness *witness = data;

  witness->destroyed_on = g_thread_self ();
  witness->destroyed++;
}

static void
test_inline_callback (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (TestGate) gate = hold_stream (stream);
  Witness witness = { 0 };

  assert_ok (cug_stream_add_callback (stream, CUG_CALLBACK_MODE_INLINE, note_call, &witness,
                                      note_destroy, &error));
  g_assert_cmpint (g_atomic_int_get (&witness.calls), ==, 0);
  test_gate_open (gate);
  wait_for (stream);
  g_assert_cmpint (g_atomic_int_get (&witness.calls), ==, 1);
  g_assert_true (witness.called_on != g_thread_self ());

  test_collect ();
  g_assert_cmpint (witness.destroyed, ==, 1);
  g_assert_true (witness.destroyed_on == g_thread_self ());
}

static void
call_library (gpointer data)
{
  Witness *witness = data;

  assert_fails (cug_stream_synchronize (witness->stream, &error), NOT_SUPPORTED,
                "*inline callback*");
  assert_fails (cug_stream_record (witness->stream, &error), NOT_SUPPORTED, "*inline callback*");
  assert_fails (cug_device_get_default (&error), NOT_SUPPORTED, "*inline callback*");
  count_call (&witness->calls);
}

static void
test_inline_callback_cannot_call (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  Witness witness = { stream };

  assert_ok (cug_stream_add_callback (stream, CUG_CALLBACK_MODE_INLINE, call_library, &witness,
                                      NULL, &error));
  wait_for (stream);
  g_assert_cmpint (g_atomic_int_get (&witness.calls), ==, 1);
}

static void
test_main_context_callback (void)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (CugStream) stream = test_new_stream ();
  Witness witness = { 0 };

  g_main_context_push_thread_default (context);
  assert_ok (cug_stream_add_callback (stream, CUG_CALLBACK_MODE_MAIN_CONTEXT, note_call, &witness,
                                      note_destroy, &error));
  g_main_context_pop_thread_default (context);

  /* The stream does not wait for the call, and the data does. */
  wait_for (stream);
  test_collect ();
  dispatch_pending ();
  g_assert_cmpint (witness.calls + witness.destroyed, ==, 0);

  g_assert_true (g_main_context_iteration (context, FALSE));
  test_collect ();
  g_assert_cmpint (witness.calls, ==, 1);
  g_assert_cmpint (witness.destroyed, ==, 1);
  g_assert_true (witness.called_on == g_thread_self ());
}

static void
test_refused_callback_is_destroyed (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  Witness witness = { 0 };

  assert_fails (cug_stream_add_callback (stream, 9, note_call, &witness, note_destroy, &error),
                INVALID_ARGUMENT, "9 is not a value*");
  test_collect ();
  g_assert_cmpint (witness.calls, ==, 0);
  g_assert_cmpint (witness.destroyed, ==, 1);
}

static void
test_recorded_callback (void)
{
  CugGraphBuilder *builder = test_begin_capture ();
  Witness witness = { 0 };
  CugGraphExec *exec;
  CugGraph *graph;

  assert_ok (cug_stream_add_callback (CUG_STREAM (builder), CUG_CALLBACK_MODE_INLINE, note_call,
                                      &witness, note_destroy, &error));
  assert_ok (graph = cug_graph_builder_end (builder, &error));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  g_object_unref (builder);
  g_object_unref (graph);
  test_collect ();

  for (int i = 0; i < 5; i++)
    test_launch (exec);
  g_assert_cmpint (g_atomic_int_get (&witness.calls), ==, 5);
  g_assert_finalize_object (exec);
  test_collect ();
  g_assert_cmpint (witness.destroyed, ==, 1);
  g_assert_true (witness.destroyed_on == g_thread_self ());
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/stream/runs-behind-the-caller", test_runs_behind_the_caller);
  g_test_add_func ("/stream/priority", test_priority);
  g_test_add_data_func ("/stream/waits-for-stream", GINT_TO_POINTER (FALSE), test_ordering);
  g_test_add_data_func ("/stream/waits-for-event", GINT_TO_POINTER (TRUE), test_ordering);
  g_test_add_func ("/stream/closing-lets-work-finish", test_closing_lets_work_finish);
  g_test_add_func ("/stream/wrapped/owner-outlasts-work", test_wrapped_owner_outlasts_work);
  g_test_add_func ("/stream/wrapped/destroyed-unseen", test_wrapped_destroyed_unseen);
  g_test_add_func ("/stream/wrapped/per-thread", test_per_thread_stream);
  g_test_add_func ("/stream/wrapped/legacy", test_legacy_stream);
  g_test_add_func ("/event/marks-its-work", test_event_marks_its_work);
  g_test_add_func ("/event/timing", test_event_timing);
  g_test_add_func ("/event/bad-flags", test_event_bad_flags);
  g_test_add_func ("/callback/inline", test_inline_callback);
  g_test_add_func ("/callback/inline-cannot-call", test_inline_callback_cannot_call);
  g_test_add_func ("/callback/main-context", test_main_context_callback);
  g_test_add_func ("/callback/refused-is-destroyed", test_refused_callback_is_destroyed);
  g_test_add_func ("/callback/recorded", test_recorded_callback);

  return g_test_run ();
}
