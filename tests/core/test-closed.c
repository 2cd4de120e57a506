/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#define assert_closed(call) assert_fails (call, CLOSED, "?*")

/* @start is an _async call that ends in `store_result, &result`. */
#define assert_closed_async(start, finish)                                                         \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_autoptr (GAsyncResult) result = NULL;                                                        \
    start;                                                                                         \
    await_result (&result);                                                                        \
    assert_closed (finish);                                                                        \
  }                                                                                                \
  G_STMT_END

static CugStridedView *
view_of (CugBuffer *buffer)
{
  return checked (cug_strided_view_new (buffer, CUG_DATA_TYPE_INT32, DIMENSIONS (4), &error));
}

static void
check_view (CugStridedView *closed)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = test_allocate (16);
  g_autoptr (CugStridedView) open = view_of (buffer);

  assert_closed (cug_strided_view_fill (closed, CUG_ARG (1), stream, &error));
  assert_closed (cug_strided_view_copy_to (closed, open, stream, &error));
  assert_closed (cug_strided_view_copy_to (open, closed, stream, &error));
  assert_closed (
      cug_strided_view_export_dlpack (closed, CUG_DLPACK_FLAVOR_VERSIONED, NULL, &error));
}

/* The calls that take both a buffer and a stream, one of which is closed. */
static void
check_work (CugBuffer *buffer, CugStream *stream)
{
  g_autoptr (GBytes) bytes = new_random_bytes (16);
  g_autoptr (CugBuffer) other = test_allocate (16);
  guint8 data[16] = { 0 };

  assert_closed (cug_buffer_fill (buffer, 0, 1, stream, &error));
  assert_closed (cug_buffer_fill_pattern (buffer, bytes, stream, &error));
  assert_closed (cug_buffer_copy_to (buffer, other, stream, &error));
  assert_closed (cug_buffer_copy_from (buffer, other, stream, &error));
  assert_closed (cug_buffer_copy_batch (&buffer, 1, &other, 1, stream, &error));
  assert_closed (cug_buffer_copy_batch (&other, 1, &buffer, 1, stream, &error));
  assert_closed (cug_buffer_write (buffer, bytes, stream, &error));
  assert_closed (cug_buffer_write_data (buffer, data, sizeof data, stream, &error));
  assert_closed (cug_buffer_read (buffer, stream, &error));
  assert_closed (cug_buffer_read_data (buffer, data, sizeof data, stream, &error));
  assert_closed (cug_buffer_mark_used (buffer, stream, &error));
  assert_closed_async (cug_buffer_write_async (buffer, bytes, stream, NULL, store_result, &result),
                       cug_buffer_write_finish (buffer, result, &error));
  assert_closed_async (cug_buffer_read_async (buffer, stream, NULL, store_result, &result),
                       cug_buffer_read_finish (buffer, result, &error));
}

static void
check_buffer (CugBuffer *closed)
{
  g_autoptr (CugMemoryResource) resource = cug_device_get_memory_resource (test_get_device ());
  g_autoptr (CugStream) stream = test_new_stream ();

  g_assert_true (cug_buffer_is_closed (closed));
  g_assert_cmpuint (cug_buffer_get_address (closed), ==, 0);
  check_work (closed, stream);
  assert_closed (cug_buffer_slice (closed, 0, 0, &error));
  assert_closed (cug_buffer_map (closed, &error));
  assert_closed (cug_buffer_prefetch (closed, NULL, stream, &error));
  assert_closed (cug_buffer_advise (closed, CUG_ADVICE_READ_MOSTLY, NULL, &error));
  assert_closed (cug_buffer_discard (closed, stream, &error));
  assert_closed (cug_buffer_export_ipc (closed, &error));
  assert_closed (cug_memory_resource_deallocate (resource, closed, NULL, &error));
  assert_closed (cug_strided_view_new (closed, CUG_DATA_TYPE_INT8, DIMENSIONS (0), &error));
  assert_closed (cug_strided_view_new_strided (closed, CUG_DATA_TYPE_INT8, DIMENSIONS (0),
                                               DIMENSIONS (1), 0, &error));
  cug_buffer_close (closed);
}

static void
test_buffer (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate (16);
  g_autoptr (CugBuffer) slice = slice_of (buffer, 0, 16);
  g_autoptr (CugStridedView) view = view_of (slice);

  cug_buffer_close (buffer);
  test_collect ();
  check_buffer (slice);
  check_buffer (buffer);
  check_view (view);
}

static void
test_slice_closes_alone (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (16, 1);
  g_autoptr (CugBuffer) slice = slice_of (buffer, 0, 16);

  cug_buffer_close (slice);
  check_buffer (slice);
  test_assert_bytes (buffer, 0, 16, 1);
}

static void
test_stream (void)
{
  g_autoptr (CugMemoryResource) resource = cug_device_get_memory_resource (test_get_device ());
  g_autoptr (CugStream) closed = test_new_stream ();
  g_autoptr (CugStream) open = test_new_stream ();
  g_autoptr (CugEvent) event = checked (cug_stream_record (closed, &error));
  g_autoptr (CugBuffer) buffer = test_allocate_filled (16, 1);
  g_autoptr (CugBuffer) other = test_allocate_filled (16, 2);
  g_autoptr (CugStridedView) view = view_of (buffer);
  g_autoptr (CugStridedView) other_view = view_of (other);

  cug_stream_close (closed);
  cug_stream_close (closed);
  test_collect ();

  g_assert_false (cug_stream_is_capturing (closed));
  assert_closed (cug_stream_get_handle (closed, &error));
  assert_closed (cug_stream_is_done (closed, &error));
  assert_closed (cug_stream_synchronize (closed, &error));
  assert_closed (cug_stream_record (closed, &error));
  assert_closed (cug_stream_record_event (closed, event, &error));
  assert_closed (cug_stream_wait_event (closed, event, &error));
  assert_closed (cug_stream_wait_stream (closed, open, &error));
  assert_closed (cug_stream_wait_stream (open, closed, &error));
  assert_closed (
      cug_stream_add_callback (closed, CUG_CALLBACK_MODE_INLINE, g_free, NULL, NULL, &error));
  assert_closed_async (cug_stream_synchronize_async (closed, NULL, store_result, &result),
                       cug_stream_synchronize_finish (closed, result, &error));

  check_work (buffer, closed);
  assert_closed (cug_memory_resource_allocate (resource, 16, closed, &error));
  assert_closed (cug_memory_resource_deallocate (resource, buffer, closed, &error));
  assert_closed (cug_strided_view_fill (view, CUG_ARG (0), closed, &error));
  assert_closed (cug_strided_view_copy_to (other_view, view, closed, &error));
  assert_closed (cug_strided_view_export_dlpack (view, CUG_DLPACK_FLAVOR_LEGACY, closed, &error));
  test_assert_bytes (buffer, 0, 16, 1);
}

static void
test_event (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugEvent) closed = checked (cug_stream_record (stream, &error));
  g_autoptr (CugEvent) open = checked (cug_stream_record (stream, &error));

  cug_event_close (closed);
  cug_event_close (closed);
  test_collect ();

  assert_closed (cug_event_get_handle (closed, &error));
  assert_closed (cug_event_is_done (closed, &error));
  assert_closed (cug_event_synchronize (closed, &error));
  assert_closed (cug_event_export_ipc (closed, &error));
  assert_closed (cug_event_elapsed_since (closed, open, &error) != 0);
  assert_closed (cug_event_elapsed_since (open, closed, &error) != 0);
  assert_closed (cug_stream_record_event (stream, closed, &error));
  assert_closed (cug_stream_wait_event (stream, closed, &error));
  assert_closed_async (cug_event_synchronize_async (closed, NULL, store_result, &result),
                       cug_event_synchronize_finish (closed, result, &error));
}

static void
test_pool (void)
{
  g_autoptr (CugPoolMemoryResource) closed = new_resource (DEVICE);
  g_autoptr (GBytes) descriptor = new_random_bytes (16);
  CugMemoryResource *resource = CUG_MEMORY_RESOURCE (closed);
  int fd;

  cug_memory_resource_close (resource);
  test_collect ();

  assert_closed (cug_pool_memory_resource_trim (closed, 0, &error));
  assert_closed (cug_pool_memory_resource_export_ipc (closed, &fd, &error));
  assert_closed (
      cug_pool_memory_resource_set_peer_access (closed, test_get_device (), TRUE, &error));
  assert_closed (cug_buffer_new_from_ipc (resource, descriptor, &error));
  assert_closed (cug_tracking_memory_resource_new (resource, &error));
  cug_pool_memory_resource_reset_peak (closed);
  g_assert_false (cug_pool_memory_resource_has_peer_access (closed, test_get_device ()));
  g_assert_cmpuint (cug_pool_memory_resource_get_reserved_bytes (closed), ==, 0);
}

static void
test_default_resource_is_replaced (void)
{
  g_autoptr (CugMemoryResource) first = cug_device_get_memory_resource (test_get_device ());
  g_autoptr (CugMemoryResource) same = cug_device_get_memory_resource (test_get_device ());
  g_autoptr (CugBuffer) buffer = NULL;

  g_assert_true (first == same);
  cug_memory_resource_close (first);
  buffer = test_allocate (16);
  g_assert_true (cug_buffer_get_memory_resource (buffer) != first);
}

static void
read_every_property (gpointer object)
{
  guint count;
  g_autofree GParamSpec **properties =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (object), &count);

  for (guint i = 0; i < count; i++)
    {
      g_auto (GValue) value = G_VALUE_INIT;

      g_object_get_property (object, properties[i]->name, &value);
      g_assert_true (G_VALUE_HOLDS (&value, properties[i]->value_type));
    }
}

static void
test_unmade_set_themselves_up (void)
{
  g_autoptr (CugMemoryResource) resource = g_object_new (CUG_TYPE_PINNED_MEMORY_RESOURCE, NULL);
  g_autoptr (CugStream) stream = g_object_new (CUG_TYPE_STREAM, NULL);
  g_autoptr (CugEvent) event = g_object_new (CUG_TYPE_EVENT, NULL);
  g_autoptr (CugBuffer) buffer = allocate_from (resource, 16);

  assert_ok (cug_buffer_fill (buffer, 6, 1, stream, &error));
  assert_ok (cug_stream_record_event (stream, event, &error));
  assert_ok (cug_event_synchronize (event, &error));
  test_assert_bytes (buffer, 0, 16, 6);
  g_assert_true (cug_stream_get_device (stream) == test_get_device ());
}

static void
test_unmade_fail_cleanly (void)
{
  g_autoptr (CugMemoryResource) tracker = g_object_new (CUG_TYPE_TRACKING_MEMORY_RESOURCE, NULL);
  g_autoptr (CugDevice) device = g_object_new (CUG_TYPE_DEVICE, NULL);
  g_autoptr (CugBuffer) buffer = g_object_new (CUG_TYPE_BUFFER, NULL);
  g_autoptr (CugStridedView) view = g_object_new (CUG_TYPE_STRIDED_VIEW, NULL);

  check_buffer (buffer);
  check_view (view);
  assert_fails (cug_memory_resource_allocate (tracker, 1, NULL, &error), INVALID_ARGUMENT,
                "*upstream*");
  assert_fails (cug_stream_new (device, &error), CLOSED, "*Device.get_default()*");
  assert_closed (cug_event_new (device, CUG_EVENT_FLAGS_NONE, &error));
  assert_closed (cug_device_memory_resource_new (device, &error));
  assert_closed (cug_virtual_memory_resource_new (device, &error));
  assert_closed (cug_buffer_new_from_address (device, 0, 0, NULL, &error));
  assert_closed (cug_device_synchronize (device, &error));
  assert_closed (cug_device_collect (device, TRUE, &error));
  assert_closed (cug_device_get_free_memory (device, &error));
}

static void
test_unmade_have_properties (void)
{
  const GType types[] = { CUG_TYPE_DEVICE,
                          CUG_TYPE_STREAM,
                          CUG_TYPE_EVENT,
                          CUG_TYPE_BUFFER,
                          CUG_TYPE_STRIDED_VIEW,
                          CUG_TYPE_DEVICE_MEMORY_RESOURCE,
                          CUG_TYPE_PINNED_MEMORY_RESOURCE,
                          CUG_TYPE_UNIFIED_MEMORY_RESOURCE,
                          CUG_TYPE_VIRTUAL_MEMORY_RESOURCE,
                          CUG_TYPE_TRACKING_MEMORY_RESOURCE };

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    {
      GObject *object = g_object_new (types[i], NULL);

      read_every_property (object);
      g_assert_finalize_object (object);
      object = g_object_new (types[i], NULL);
      g_assert_finalize_object (object);
    }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/closed/buffer", test_buffer);
  g_test_add_func ("/closed/slice-closes-alone", test_slice_closes_alone);
  g_test_add_func ("/closed/stream", test_stream);
  g_test_add_func ("/closed/event", test_event);
  g_test_add_func ("/closed/pool", test_pool);
  g_test_add_func ("/closed/default-resource-is-replaced", test_default_resource_is_replaced);
  g_test_add_func ("/unmade/set-themselves-up", test_unmade_set_themselves_up);
  g_test_add_func ("/unmade/fail-cleanly", test_unmade_fail_cleanly);
  g_test_add_func ("/unmade/have-properties", test_unmade_have_properties);

  return g_test_run ();
}
