/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Wrapped memory and streams: their owners, their devices, and their number. */

#include <semaphore.h>

#include "core/fixture.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-buffer-private.h"

static CugBuffer *
wrap (CugDevice *device, CugBuffer *buffer, guint64 offset, guint64 size)
{
  return checked (cug_buffer_new_from_address (device, cug_buffer_get_address (buffer) + offset,
                                               size, NULL, &error));
}

static guint
count_found (typeof (cug_address_book_find) *find, guint64 address)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func (cug_lifetime_unhold);

  find (test_get_device ()->context->backend, address, found);
  return found->len;
}

static void
test_wrapping_passes_over_other_wrappers (void)
{
  g_autoptr (GPtrArray) wrappers = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (CugBuffer) buffer = test_allocate (100);
  guint64 address = cug_buffer_get_address (buffer);

  for (guint size = 1; size <= 100; size++)
    g_ptr_array_add (wrappers, wrap (test_get_device (), buffer, 0, size));

  for (guint offset = 0; offset < 100; offset++)
    {
      g_assert_cmpuint (count_found (cug_address_book_find_own, address + offset), ==, 1);
      g_assert_cmpuint (count_found (cug_address_book_find, address + offset), ==, 101 - offset);
    }
  g_assert_cmpuint (count_found (cug_address_book_find, address + 100), ==, 0);
}

static void
test_grown_buffer_is_found (void)
{
  g_autoptr (CugVirtualMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) buffer = NULL;
  guint64 address;

  require_feature (VIRTUAL_MEMORY);
  resource = new_resource (VIRTUAL);
  buffer = allocate_from (resource, 8);
  address = cug_buffer_get_address (buffer);
  assert_ok (cug_virtual_memory_resource_grow (resource, buffer, MIB, &error));
  g_assert_cmpuint (count_found (cug_address_book_find, address + MIB - 1), ==, 1);

  cug_buffer_close (buffer);
  test_collect ();
  g_assert_cmpuint (count_found (cug_address_book_find, address), ==, 0);
}

static PFN_cuEventQuery_v2000 real_query;
static int n_queries;

static CUresult
count_query (CUevent event)
{
  n_queries++;
  return real_query (event);
}

static void
test_busy_stream_wrappers_are_polled_in_turns (void)
{
  CugDriver *driver = (CugDriver *) test_get_device ()->context->driver;
  g_autoptr (CugBuffer) buffer = test_allocate_filled (4, 0);
  g_autoptr (CugStream) stream = test_new_stream ();
  guint64 handle = checked (cug_stream_get_handle (stream, &error));
  g_autoptr (TestGate) gate = hold_stream (stream);
  const int n_wrappers = 200;
  int n_released = 0;

  real_query = driver->EventQuery;
  driver->EventQuery = count_query;
  for (int i = 0; i < n_wrappers; i++)
    {
      g_autoptr (CugStream) wrapper = checked (cug_stream_new_from_handle_full (
          test_get_device (), handle, &n_released, count_call, &error));

      assert_ok (cug_buffer_fill (buffer, i, 1, wrapper, &error));
    }
  driver->EventQuery = real_query;
  g_assert_cmpint (n_queries, <, 20 * n_wrappers);
  g_assert_cmpint (n_released, ==, 0);

  test_gate_open (gate);
  wait_for (stream);
  g_assert_cmpint (n_released, >, n_wrappers / 2);
  test_collect ();
  g_assert_cmpint (n_released, ==, n_wrappers);
}

static void
count_on_any_thread (gpointer counter)
{
  g_atomic_int_add ((int *) counter, 2);
}

typedef struct
{
  CugBuffer *memory;
  CugBuffer *frames[2];
  sem_t wrapped;
  sem_t may_end;
  int released;
} Streamer;

static gpointer
wrap_frames_and_idle (gpointer data)
{
  const GDestroyNotify functions[] = { count_call, count_on_any_thread };
  Streamer *self = data;
  guint64 address = cug_buffer_get_address (self->memory);

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    assert_ok (self->frames[i] = cug_buffer_new_from_address_full (
                   test_get_device (), address, 4, &self->released, functions[i], &error));

  sem_post (&self->wrapped);
  sem_wait (&self->may_end);
  return NULL;
}

static void
test_thread_safe_owner_needs_no_home (void)
{
  g_autoptr (CugBuffer) memory = test_allocate (4);
  Streamer streamer = { .memory = memory };
  GThread *thread;

  sem_init (&streamer.wrapped, FALSE, 0);
  sem_init (&streamer.may_end, FALSE, 0);
  cug_declare_thread_safe (count_on_any_thread);
  thread = g_thread_new ("streamer", wrap_frames_and_idle, &streamer);
  sem_wait (&streamer.wrapped);
  for (gsize i = 0; i < G_N_ELEMENTS (streamer.frames); i++)
    g_object_unref (streamer.frames[i]);
  test_collect ();
  g_assert_cmpint (streamer.released, ==, 2);

  sem_post (&streamer.may_end);
  g_thread_join (thread);
  test_collect ();
  g_assert_cmpint (streamer.released, ==, 3);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/wrappers/pass-over-each-other", test_wrapping_passes_over_other_wrappers);
  g_test_add_func ("/wrappers/grown-buffer-is-found", test_grown_buffer_is_found);
  g_test_add_func ("/wrappers/polled-in-turns", test_busy_stream_wrappers_are_polled_in_turns);
  g_test_add_func ("/wrappers/thread-safe-owner", test_thread_safe_owner_needs_no_home);
  return g_test_run ();
}
