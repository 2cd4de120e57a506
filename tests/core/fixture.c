/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

void
push_context (void)
{
  call_driver (CtxPushCurrent (test_get_device ()->context->handle));
}

void
pop_context (void)
{
  CUcontext popped;

  call_driver (CtxPopCurrent (&popped));
}

CUcontext
get_current_context (void)
{
  CUcontext current;

  call_driver (CtxGetCurrent (&current));
  return current;
}

GBytes *
new_random_bytes (gsize size)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (size);
  guint32 *words = g_new (guint32, size / 4 + 1);

  for (gsize i = 0; i <= size / 4; i++)
    words[i] = g_rand_int (random);
  return g_bytes_new_take (words, size);
}

void
write_now (CugBuffer *buffer, gconstpointer data, gsize size)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_buffer_write_data (buffer, data, size, stream, &error));
}

void
assert_contents (CugBuffer *buffer, gconstpointer expected, gsize size)
{
  g_autofree guint8 *found = g_malloc (size);
  const guint8 *bytes = expected;

  test_read (buffer, found, size);
  for (gsize i = 0; i < size; i++)
    if (found[i] != bytes[i])
      g_error ("Byte %zu of %zu is 0x%02X, not 0x%02X", i, size, found[i], bytes[i]);
}

void
wait_for (CugStream *stream)
{
  assert_ok (cug_stream_synchronize (stream, &error));
}

void
run_capture (CugGraphBuilder *builder)
{
  g_autoptr (CugGraph) graph = checked (cug_graph_builder_end (builder, &error));

  test_run (graph);
}

guint64
count_live_bytes (CugMemoryResource *tracker)
{
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  return cug_tracking_memory_resource_get_current_bytes (CUG_TRACKING_MEMORY_RESOURCE (tracker));
}

TestGate *
hold_stream (CugStream *stream)
{
  TestGate *gate = test_gate_new ();

  test_collect (); /* Some of what earlier tests dropped would wait for the gate. */
  test_gate_hold (gate, stream);
  return gate;
}

void
count_call (gpointer counter)
{
  g_atomic_int_inc ((int *) counter);
}

void
dispatch_pending (void)
{
  while (g_main_context_iteration (NULL, FALSE))
    continue;
}

void
run_on_thread (GThreadFunc func, gpointer data)
{
  g_thread_join (g_thread_new ("test", func, data));
}

gboolean
enter_subprocess (void)
{
  if (g_test_subprocess ())
    return TRUE;

  g_test_trap_subprocess (NULL, 120 * G_USEC_PER_SEC, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_stderr ("");
  g_test_trap_assert_stdout ("");
  g_test_trap_assert_passed ();
  return FALSE;
}
