/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Wait checks: each wait for the device can be ended, and all stays usable. */

#include "fixture.h"

#define assert_interrupted(call)                                                                   \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autoptr (GError) error = NULL;                                                               \
    g_assert_false (call);                                                                         \
    g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);                                      \
  }                                                                                                \
  G_STMT_END

static gboolean
refuse_to_wait (gpointer unused)
{
  return FALSE;
}

static void
test_each_wait_ends (void)
{
  g_autoptr (CugMemoryResource) limited = new_resource (DEVICE, "max-size", MIB);
  g_autoptr (CugBuffer) dropped = allocate_from (limited, MIB);
  g_autoptr (CugBuffer) buffer = test_allocate_filled (4, 1);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugEvent) event = NULL;
  g_autoptr (TestGate) gate = NULL;
  guint8 bytes[4] = { 0 };
  guint check;

  gate = hold_stream (stream);
  assert_ok (cug_buffer_fill (buffer, 7, 1, stream, &error));
  assert_ok (cug_buffer_fill (dropped, 0, 1, stream, &error));
  assert_ok (event = cug_stream_record (stream, &error));
  cug_buffer_close (dropped);

  check = cug_add_wait_check (refuse_to_wait, NULL, NULL);
  assert_interrupted (cug_stream_synchronize (stream, &error));
  assert_interrupted (cug_event_synchronize (event, &error));
  assert_interrupted (cug_device_synchronize (test_get_device (), &error));
  assert_interrupted (cug_device_collect (test_get_device (), TRUE, &error));
  assert_interrupted (cug_memory_resource_allocate (limited, MIB, NULL, &error));
  assert_interrupted (cug_buffer_write_data (buffer, bytes, sizeof bytes, stream, &error));
  assert_interrupted (cug_buffer_read_data (buffer, bytes, sizeof bytes, stream, &error));
  g_assert_true (cug_remove_wait_check (check));

  test_gate_open (gate);
  wait_for (stream);
  g_assert_cmpmem (bytes, sizeof bytes, "\0\0\0\0", 4);
  test_assert_bytes (buffer, 0, 4, 7);
  g_object_unref (allocate_from (limited, MIB));
}

typedef struct
{
  TestGate *gate;
  CugStream *stream;
  TestGate *later_gate;
  int n_calls;
} Opener;

static gboolean
open_at_third_call (gpointer data)
{
  Opener *self = data;

  if (++self->n_calls == 3)
    {
      test_gate_hold (self->later_gate, self->stream);
      test_gate_open (self->gate);
    }

  return TRUE;
}

static void
test_wait_goes_on_for_earlier_work_only (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (4, 1);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (TestGate) later_gate = test_gate_new ();
  g_autoptr (TestGate) gate = hold_stream (stream);
  Opener opener = { .gate = gate, .stream = stream, .later_gate = later_gate };
  guint check = cug_add_wait_check (open_at_third_call, &opener, NULL);

  assert_ok (cug_buffer_fill (buffer, 7, 1, stream, &error));
  wait_for (stream);
  g_assert_cmpint (opener.n_calls, >=, 3);
  g_assert_false (result_of (cug_stream_is_done (stream, &error)));
  cug_remove_wait_check (check);

  test_gate_open (later_gate);
  wait_for (stream);
  test_assert_bytes (buffer, 0, 4, 7);
}

static gpointer
add_check_and_end (gpointer n_destroyed)
{
  return GUINT_TO_POINTER (cug_add_wait_check (refuse_to_wait, n_destroyed, count_call));
}

static void
test_check_belongs_to_its_thread (void)
{
  int n_destroyed = 0;
  guint check = cug_add_wait_check (refuse_to_wait, &n_destroyed, count_call);

  run_on_thread (add_check_and_end, &n_destroyed);
  g_assert_cmpint (n_destroyed, ==, 1);
  g_assert_true (cug_remove_wait_check (check));
  g_assert_cmpint (n_destroyed, ==, 2);
  g_assert_false (cug_remove_wait_check (check));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/waits/each-ends", test_each_wait_ends);
  g_test_add_func ("/waits/earlier-work-only", test_wait_goes_on_for_earlier_work_only);
  g_test_add_func ("/waits/check-belongs-to-its-thread", test_check_belongs_to_its_thread);
  return g_test_run ();
}
