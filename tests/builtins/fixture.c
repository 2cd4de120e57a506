/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

static void
set_up (Fixture *self, gconstpointer data)
{
  CUdevice device;

  self->backend = test_get_backend ();
  self->driver = &self->backend->driver;
  self->allocations = g_array_new (FALSE, FALSE, sizeof (CUdeviceptr));
  assert_success (self->driver->DeviceGet (&device, 0));
  assert_success (self->driver->DevicePrimaryCtxRetain (&self->context, device));
  assert_success (self->driver->CtxPushCurrent (self->context));
  assert_success (
      self->driver->StreamCreateWithPriority (&self->stream, CU_STREAM_NON_BLOCKING, 0));
}

static void
tear_down (Fixture *self, gconstpointer data)
{
  assert_success (self->driver->StreamSynchronize (self->stream));
  for (guint i = 0; i < self->allocations->len; i++)
    assert_success (self->driver->MemFree (g_array_index (self->allocations, CUdeviceptr, i)));

  assert_success (self->driver->StreamDestroy (self->stream));
  assert_success (self->driver->CtxPopCurrent (&self->context));
  g_array_unref (self->allocations);
}

void
fixture_add_test (const char *path, gconstpointer data, FixtureTest test)
{
  g_test_add (path, Fixture, data, set_up, test, tear_down);
}

guint64
fixture_allocate (Fixture *self, gsize size)
{
  CUdeviceptr address;

  assert_success (self->driver->MemAlloc (&address, size));
  g_array_append_val (self->allocations, address);
  return address;
}

static void
copy_and_wait (Fixture *self, guint64 destination, guint64 source, gsize size)
{
  assert_success (self->driver->MemcpyAsync (destination, source, size, self->stream));
  assert_success (self->driver->StreamSynchronize (self->stream));
}

guint64
fixture_upload (Fixture *self, gconstpointer data, gsize size)
{
  guint64 address = fixture_allocate (self, size);

  copy_and_wait (self, address, cug_pointer_to_address (data), size);
  return address;
}

void
fixture_assert_memory (Fixture *self, guint64 address, gconstpointer expected, gsize size)
{
  g_autofree guint8 *actual = g_malloc0 (size);
  const guint8 *wanted = expected;

  copy_and_wait (self, cug_pointer_to_address (actual), address, size);
  for (gsize i = 0; i < size; i++)
    if (actual[i] != wanted[i])
      g_error ("Byte %zu of %zu is 0x%02x, not 0x%02x", i, size, actual[i], wanted[i]);
}

void
fixture_run_graph (Fixture *self, CUgraph graph)
{
  CUgraphExec executable;

  assert_success (self->driver->GraphInstantiateWithFlags (&executable, graph, 0));
  assert_success (self->driver->GraphLaunch (executable, self->stream));
  assert_success (self->driver->StreamSynchronize (self->stream));
  assert_success (self->driver->GraphExecDestroy (executable));
  assert_success (self->driver->GraphDestroy (graph));
}
