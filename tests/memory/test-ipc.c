/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/fixture.h"

#include <glib/gstdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* The test exports. This same program, started with --importer, is the second process. */

#define IMPORTER_FD 3
#define SIZE (4 * KIB)

static GUnixConnection *
connect_to (int fd)
{
  g_autoptr (GSocket) socket = checked (g_socket_new_from_fd (fd, &error));

  return G_UNIX_CONNECTION (g_socket_connection_factory_create_connection (socket));
}

static void
send_bytes (GUnixConnection *connection, GBytes *taken)
{
  g_autoptr (GBytes) bytes = taken;
  GOutputStream *output = g_io_stream_get_output_stream (G_IO_STREAM (connection));
  gsize size = g_bytes_get_size (bytes);

  assert_ok (g_output_stream_write_all (output, &size, sizeof size, NULL, NULL, &error));
  assert_ok (
      g_output_stream_write_all (output, g_bytes_get_data (bytes, NULL), size, NULL, NULL, &error));
}

static void
receive_exactly (GUnixConnection *connection, gpointer data, gsize size)
{
  gsize received;

  assert_ok (g_input_stream_read_all (g_io_stream_get_input_stream (G_IO_STREAM (connection)), data,
                                      size, &received, NULL, &error));
  g_assert_cmpuint (received, ==, size);
}

static GBytes *
receive_bytes (GUnixConnection *connection)
{
  gpointer data;
  gsize size;

  receive_exactly (connection, &size, sizeof size);
  receive_exactly (connection, data = g_malloc (size), size);
  return g_bytes_new_take (data, size);
}

/* Returns when the other process has got here too. */
static void
meet (GUnixConnection *connection)
{
  send_bytes (connection, g_bytes_new_static ("!", 1));
  g_bytes_unref (receive_bytes (connection));
}

static GBytes *
damage (GBytes *descriptor, GRand *random)
{
  GByteArray *bytes = g_bytes_unref_to_array (g_bytes_ref (descriptor));
  guint place = g_rand_int_range (random, 0, (int) bytes->len);
  guint8 noise = g_rand_int_range (random, 1, 256);

  if (noise % 4 == 0)
    g_byte_array_set_size (bytes, place);
  else if (noise % 4 == 1)
    g_byte_array_append (bytes, &noise, 1);
  else
    bytes->data[place] ^= noise;
  return g_byte_array_free_to_bytes (bytes);
}

static void
check_bad_descriptors (
    CugMemoryResource *resource, int fd, GBytes *pool, GBytes *buffer, GBytes *event)
{
  g_autoptr (CugMemoryResource) own = new_resource (DEVICE);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  CugDevice *device = test_get_device ();

  assert_fails (cug_event_new_from_ipc (device, pool, &error), INVALID_ARGUMENT,
                "*for a pool, not an event:*");
  assert_fails (cug_buffer_new_from_ipc (resource, event, &error), INVALID_ARGUMENT,
                "*for an event, not a buffer:*");
  assert_fails (cug_buffer_new_from_ipc (own, buffer, &error), INVALID_ARGUMENT, "*another pool*");
  assert_fails (cug_pool_memory_resource_new_from_ipc (device, pool, -1, &error), INVALID_ARGUMENT,
                "-1 is not a file descriptor:*");

  for (int i = 0; i < 300; i++)
    {
      g_autoptr (GBytes) bad_pool = damage (pool, random);
      g_autoptr (GBytes) bad_buffer = damage (buffer, random);
      g_autoptr (GBytes) bad_event = damage (event, random);

      assert_fails (cug_pool_memory_resource_new_from_ipc (device, bad_pool, fd, &error),
                    INVALID_ARGUMENT, "*IPC descriptor*");
      assert_fails (cug_buffer_new_from_ipc (resource, bad_buffer, &error), INVALID_ARGUMENT,
                    "*IPC descriptor*");
      assert_fails (cug_event_new_from_ipc (device, bad_event, &error), INVALID_ARGUMENT,
                    "*IPC descriptor*");
    }
}

static void
run_importer (void)
{
  g_autoptr (GUnixConnection) exporter = connect_to (IMPORTER_FD);
  int fd = checked (g_unix_connection_receive_fd (exporter, NULL, &error));
  g_autoptr (GBytes) shared_pool = receive_bytes (exporter);
  g_autoptr (GBytes) shared_buffer = receive_bytes (exporter);
  g_autoptr (GBytes) shared_slice = receive_bytes (exporter);
  g_autoptr (GBytes) shared_empty = receive_bytes (exporter);
  g_autoptr (GBytes) shared_event = receive_bytes (exporter);
  CugDevice *device = test_get_device ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugMemoryResource) resource = CUG_MEMORY_RESOURCE (
      checked (cug_pool_memory_resource_new_from_ipc (device, shared_pool, fd, &error)));
  g_autoptr (CugBuffer) buffer =
      checked (cug_buffer_new_from_ipc (resource, shared_buffer, &error));
  g_autoptr (CugBuffer) slice = checked (cug_buffer_new_from_ipc (resource, shared_slice, &error));
  g_autoptr (CugBuffer) empty = checked (cug_buffer_new_from_ipc (resource, shared_empty, &error));
  g_autoptr (CugEvent) event = checked (cug_event_new_from_ipc (device, shared_event, &error));

  check_bad_descriptors (resource, fd, shared_pool, shared_buffer, shared_event);
  assert_ok (g_close (fd, &error));
  assert_fails (cug_memory_resource_allocate (resource, 1, NULL, &error), NOT_SUPPORTED,
                "*process that made*");
  assert_fails (cug_buffer_export_ipc (buffer, &error), INVALID_ARGUMENT, "*this process made*");
  g_assert_cmpuint (cug_buffer_get_size (empty), ==, 0);
  meet (exporter);

  meet (exporter); /* Its stream is held. */
  g_assert_false (result_of (cug_event_is_done (event, &error)));
  assert_ok (cug_stream_wait_event (stream, event, &error));
  meet (exporter);
  wait_for (stream);
  test_assert_bytes (buffer, 0, SIZE, 1);

  /* The two share one mapping, which must outlast the first to close. */
  cug_buffer_close (buffer);
  test_collect ();
  assert_ok (cug_buffer_fill (slice, 2, 1, stream, &error));
  cug_buffer_close (slice);
  cug_event_close (event);
  test_collect ();
}

static GSubprocess *
start_importer (GUnixConnection **connection)
{
  g_autoptr (GSubprocessLauncher) launcher = g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_NONE);
  g_autofree char *program = checked (g_file_read_link ("/proc/self/exe", &error));
  int ends[2];

  g_assert_no_errno (socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
  g_subprocess_launcher_take_fd (launcher, ends[1], IMPORTER_FD);
  *connection = connect_to (ends[0]);
  return checked (g_subprocess_launcher_spawn (launcher, &error, program, "--importer", NULL));
}

static void
share (CugPoolMemoryResource *resource)
{
  g_autoptr (GUnixConnection) importer = NULL;
  g_autoptr (GSubprocess) process = start_importer (&importer);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = allocate_from (resource, SIZE);
  g_autoptr (CugBuffer) slice = slice_of (buffer, 100, 50);
  g_autoptr (CugBuffer) empty = allocate_from (resource, 0);
  g_autoptr (CugEvent) event =
      checked (cug_event_new (test_get_device (), CUG_EVENT_FLAGS_IPC, &error));
  g_autoptr (TestGate) gate = NULL;
  int fd;
  GBytes *pool = checked (cug_pool_memory_resource_export_ipc (resource, &fd, &error));

  assert_ok (cug_buffer_fill (buffer, 0, 1, stream, &error));
  assert_ok (cug_stream_record_event (stream, event, &error));
  wait_for (stream);
  assert_fails (cug_pool_memory_resource_new_from_ipc (test_get_device (), pool, fd, &error),
                INVALID_ARGUMENT, "*made by this process*");
  assert_ok (g_unix_connection_send_fd (importer, fd, NULL, &error));
  assert_ok (g_close (fd, &error));
  send_bytes (importer, pool);
  send_bytes (importer, checked (cug_buffer_export_ipc (buffer, &error)));
  send_bytes (importer, checked (cug_buffer_export_ipc (slice, &error)));
  send_bytes (importer, checked (cug_buffer_export_ipc (empty, &error)));
  send_bytes (importer, checked (cug_event_export_ipc (event, &error)));
  meet (importer);

  gate = hold_stream (stream);
  assert_ok (cug_buffer_fill (buffer, 1, 1, stream, &error));
  assert_ok (cug_stream_record_event (stream, event, &error));
  meet (importer);
  meet (importer); /* It has seen that the event is pending. */
  test_gate_open (gate);

  assert_ok (g_subprocess_wait_check (process, NULL, &error));
  test_assert_bytes (buffer, 0, 100, 1);
  test_assert_bytes (buffer, 100, 50, 2);
  test_assert_bytes (buffer, 150, SIZE - 150, 1);
}

static void
test_second_process (gconstpointer pinned)
{
  g_autoptr (CugPoolMemoryResource) resource = NULL;

  require_feature (IPC_MEMORY);
  require_feature (IPC_EVENTS);
  if (pinned)
    require_feature (PINNED_POOLS);
  share (resource =
             pinned ? new_resource (PINNED, "ipc", TRUE) : new_resource (DEVICE, "ipc", TRUE));
}

static void
test_not_shareable (void)
{
  g_autoptr (CugPoolMemoryResource) resource = new_resource (DEVICE);
  g_autoptr (CugMemoryResource) tracker = new_tracker ();
  g_autoptr (CugBuffer) buffer = allocate_from (resource, 8);
  g_autoptr (CugEvent) event =
      checked (cug_event_new (test_get_device (), CUG_EVENT_FLAGS_NONE, &error));
  g_autoptr (GBytes) noise = new_random_bytes (200);
  g_autoptr (GBytes) nothing = g_bytes_new (NULL, 0);
  int fd;

  assert_fails (cug_pool_memory_resource_export_ipc (resource, &fd, &error), INVALID_ARGUMENT,
                "*ipc property*");
  g_assert_cmpint (fd, ==, -1);
  assert_fails (cug_buffer_export_ipc (buffer, &error), INVALID_ARGUMENT, "*ipc property*");
  assert_fails (cug_event_export_ipc (event, &error), INVALID_ARGUMENT, "*IPC flag*");
  assert_fails (try_resource (DEVICE, "ipc", TRUE, "pooled", FALSE), INVALID_ARGUMENT,
                "Only pooled*");
  assert_fails (cug_buffer_new_from_ipc (tracker, noise, &error), INVALID_ARGUMENT,
                "*new_from_ipc()*");
  assert_fails (cug_buffer_new_from_ipc (CUG_MEMORY_RESOURCE (resource), noise, &error),
                INVALID_ARGUMENT, "*not an IPC descriptor*");
  assert_fails (cug_buffer_new_from_ipc (CUG_MEMORY_RESOURCE (resource), nothing, &error),
                INVALID_ARGUMENT, "*cut short*");
}

int
main (int argc, char **argv)
{
  if (g_strcmp0 (argv[1], "--importer") == 0)
    {
      run_importer ();
      return 0;
    }

  test_init (&argc, &argv);

  g_test_add_data_func ("/ipc/second-process/device", GINT_TO_POINTER (FALSE), test_second_process);
  g_test_add_data_func ("/ipc/second-process/pinned", GINT_TO_POINTER (TRUE), test_second_process);
  g_test_add_func ("/ipc/not-shareable", test_not_shareable);

  return g_test_run ();
}
