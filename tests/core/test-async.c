/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#define SIZE 64

typedef enum
{
  STREAM,
  EVENT,
  DEVICE,
  WRITE,
  READ,
  N_FORMS
} Form;

static const char *const form_names[] = { "stream", "event", "device", "write", "read" };

/* One asynchronous call. The buffer starts as ones, and a write makes it twos. */
typedef struct
{
  Form form;
  CugStream *stream;
  CugBuffer *buffer;
  CugEvent *event;
  GCancellable *cancellable;
  GAsyncResult *result;
} Call;

static void
clear_call (Call *call)
{
  g_clear_object (&call->stream);
  g_clear_object (&call->buffer);
  g_clear_object (&call->event);
  g_clear_object (&call->cancellable);
  g_clear_object (&call->result);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Call, clear_call)

static Call
prepare (Form form, CugStream *stream)
{
  return (Call){ form, g_object_ref (stream), test_allocate_filled (SIZE, 1),
                 checked (cug_event_new (test_get_device (), CUG_EVENT_FLAGS_NONE, &error)),
                 g_cancellable_new () };
}

static void
start (Call *call)
{
  g_autoptr (GBytes) twos = g_bytes_new_take (memset (g_malloc (SIZE), 2, SIZE), SIZE);

  if (call->form == STREAM)
    cug_stream_synchronize_async (call->stream, call->cancellable, store_result, &call->result);
  else if (call->form == DEVICE)
    cug_device_synchronize_async (test_get_device (), call->cancellable, store_result,
                                  &call->result);
  else if (call->form == WRITE)
    cug_buffer_write_async (call->buffer, twos, call->stream, call->cancellable, store_result,
                            &call->result);
  else if (call->form == READ)
    cug_buffer_read_async (call->buffer, call->stream, call->cancellable, store_result,
                           &call->result);
  else
    {
      assert_ok (cug_stream_record_event (call->stream, call->event, &error));
      cug_event_synchronize_async (call->event, call->cancellable, store_result, &call->result);
    }
  g_assert_null (call->result);
}

static gboolean
finish (Call *call, GError **error)
{
  GAsyncResult *result = await_result (&call->result);
  g_autoptr (GBytes) bytes = NULL;

  if (call->form == STREAM)
    return cug_stream_synchronize_finish (call->stream, result, error);
  if (call->form == EVENT)
    return cug_event_synchronize_finish (call->event, result, error);
  if (call->form == DEVICE)
    return cug_device_synchronize_finish (test_get_device (), result, error);
  if (call->form == WRITE)
    return cug_buffer_write_finish (call->buffer, result, error);

  if ((bytes = cug_buffer_read_finish (call->buffer, result, error)) == NULL)
    return FALSE;
  g_assert_cmpuint (g_bytes_get_size (bytes), ==, SIZE);
  for (guint i = 0; i < SIZE; i++)
    g_assert_cmpuint (((const guint8 *) g_bytes_get_data (bytes, NULL))[i], ==, 1);
  return TRUE;
}

/* The first use of pinned memory or of a callback may wait for running kernels on a GPU. */
static void
warm_up (CugStream *stream)
{
  g_auto (Call) call = prepare (READ, stream);

  start (&call);
  assert_ok (finish (&call, &error));
}

static void
test_completes (gconstpointer form)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_auto (Call) call = prepare (GPOINTER_TO_INT (form), stream);
  g_autoptr (TestGate) gate = NULL;

  warm_up (stream);
  gate = hold_stream (stream);
  start (&call);
  dispatch_pending ();
  g_assert_null (call.result);

  test_gate_open (gate);
  assert_ok (finish (&call, &error));
  test_assert_bytes (call.buffer, 0, SIZE, call.form == WRITE ? 2 : 1);
}

static void
test_cancel_ends_only_the_wait (gconstpointer form)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_auto (Call) call = prepare (GPOINTER_TO_INT (form), stream);
  g_autoptr (TestGate) gate = NULL;
  g_autoptr (GError) failure = NULL;

  warm_up (stream);
  gate = hold_stream (stream);
  start (&call);
  g_cancellable_cancel (call.cancellable);
  g_assert_false (finish (&call, &failure));
  g_assert_error (failure, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_false (result_of (cug_stream_is_done (stream, &error)));

  test_gate_open (gate);
  assert_ok (cug_device_synchronize (test_get_device (), &error));
  dispatch_pending ();
  test_assert_bytes (call.buffer, 0, SIZE, call.form == WRITE ? 2 : 1);
}

static void
test_refused_in_capture (gconstpointer form)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_auto (Call) call = prepare (GPOINTER_TO_INT (form), CUG_STREAM (builder));

  start (&call);
  assert_fails (finish (&call, &error), CAPTURE, "?*");
  assert_ok (cug_buffer_fill (call.buffer, 3, 1, call.stream, &error));
  run_capture (builder);
  test_assert_bytes (call.buffer, 0, SIZE, 3);
}

static void
test_enqueued_before_returning (void)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_auto (Call) call = prepare (READ, stream);

  g_main_context_push_thread_default (context);
  start (&call);
  assert_ok (cug_buffer_fill (call.buffer, 9, 1, stream, &error));
  wait_for (stream);
  dispatch_pending ();
  g_assert_null (call.result);
  assert_ok (finish (&call, &error));
  g_main_context_pop_thread_default (context);
}

static void
test_trap (void)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugKernel) kernel = NULL;
  g_autoptr (CugStream) stream = NULL;
  g_autoptr (TestGate) gate = NULL;
  g_autoptr (GError) cause = NULL;
  Call calls[N_FORMS];
  int called = 0, destroyed = 0;

  if (!enter_subprocess ())
    return;

  resource = cug_device_get_memory_resource (test_get_device ());
  stream = test_new_stream ();
  kernel = test_get_kernel ("__global__ void trap (int really) { if (really) __trap (); }", "trap");
  assert_ok (cug_kernel_launch (kernel, stream, CUG_LAUNCH_CONFIG (1, 1), CUG_ARGS (0), &error));
  warm_up (stream);
  for (Form form = 0; form < N_FORMS; form++)
    calls[form] = prepare (form, stream);

  gate = hold_stream (stream);
  assert_ok (cug_kernel_launch (kernel, stream, CUG_LAUNCH_CONFIG (1, 1), CUG_ARGS (1), &error));
  assert_ok (cug_stream_add_callback (stream, CUG_CALLBACK_MODE_INLINE, count_call, &called, NULL,
                                      &error));
  for (Form form = 0; form < N_FORMS; form++)
    start (&calls[form]);
  test_gate_open (gate);

  g_assert_false (cug_stream_synchronize (stream, &cause));
  g_assert_error (cause, CUG_CUDA_ERROR, CUG_CUDA_ERROR_DEVICE_LOST);
  for (Form form = 0; form < N_FORMS; form++)
    assert_fails (finish (&calls[form], &error), DEVICE_LOST, cause->message);
  assert_fails (cug_stream_new (test_get_device (), &error), DEVICE_LOST, cause->message);
  assert_fails (cug_memory_resource_allocate (resource, SIZE, NULL, &error), DEVICE_LOST,
                cause->message);
  assert_fails (cug_buffer_fill (calls[0].buffer, 0, 1, stream, &error), DEVICE_LOST,
                cause->message);
  assert_fails (cug_event_is_done (calls[0].event, &error), DEVICE_LOST, cause->message);
  assert_fails (cug_device_synchronize (test_get_device (), &error), DEVICE_LOST, cause->message);
  assert_fails (cug_stream_add_callback (stream, CUG_CALLBACK_MODE_INLINE, count_call, &destroyed,
                                         count_call, &error),
                DEVICE_LOST, cause->message);

  for (Form form = 0; form < N_FORMS; form++)
    clear_call (&calls[form]);
  test_collect ();
  g_assert_cmpint (g_atomic_int_get (&called), ==, 0);
  g_assert_cmpint (destroyed, ==, 1);
}

static void
add_for_each_form (const char *behaviour, GTestDataFunc test)
{
  for (Form form = 0; form < N_FORMS; form++)
    {
      g_autofree char *path = g_strdup_printf ("/async/%s/%s", behaviour, form_names[form]);

      g_test_add_data_func (path, GINT_TO_POINTER (form), test);
    }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_for_each_form ("completes", test_completes);
  add_for_each_form ("cancel-ends-only-the-wait", test_cancel_ends_only_the_wait);
  add_for_each_form ("refused-in-capture", test_refused_in_capture);
  g_test_add_func ("/async/enqueued-before-returning", test_enqueued_before_returning);
  g_test_add_func ("/async/trap", test_trap);

  return g_test_run ();
}
