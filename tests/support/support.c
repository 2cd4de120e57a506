/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "support/support.h"

/* A gate that is never opened must not hang a GPU. */
static const char hold_source[] =
    "__global__ void hold (volatile int *open) {\n"
    "  for (long long start = clock64 (); !*open; __nanosleep (1000))\n"
    "    if (clock64 () - start > 40000000000LL)\n"
    "      __trap ();\n"
    "}\n";

struct _TestGate
{
  CugKernel *kernel;
  CugBuffer *flag;
  GBytes *mapping;
};

void
test_init (int *argc, char ***argv)
{
  g_setenv ("CUG_DEVICE", "cpu", FALSE);
  g_test_init (argc, argv, NULL);
}

CugDevice *
test_get_device (void)
{
  CugDevice *device;

  assert_ok (device = cug_device_get_default (&error));
  return device;
}

gboolean
test_can_overlap (void)
{
  return cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA &&
         cug_device_get_compute_capability (test_get_device ()) >= 90;
}

CugStream *
test_new_stream (void)
{
  CugStream *stream;

  assert_ok (stream = cug_stream_new (test_get_device (), &error));
  return stream;
}

CugGraphBuilder *
test_begin_capture (void)
{
  CugGraphBuilder *builder;

  assert_ok (builder = cug_graph_builder_new (test_get_device (), &error));
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  return builder;
}

CugBuffer *
test_allocate (guint64 size)
{
  g_autoptr (CugMemoryResource) resource = cug_device_get_memory_resource (test_get_device ());
  CugBuffer *buffer;

  assert_ok (buffer = cug_memory_resource_allocate (resource, size, NULL, &error));
  return buffer;
}

CugBuffer *
test_allocate_pinned (guint64 size)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  CugBuffer *buffer;

  assert_ok (resource = cug_pinned_memory_resource_new (test_get_device (), &error));
  assert_ok (buffer = cug_memory_resource_allocate (resource, size, NULL, &error));
  return buffer;
}

CugBuffer *
test_allocate_filled (guint64 size, guint8 byte)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  CugBuffer *buffer = test_allocate (size);

  assert_ok (cug_buffer_fill (buffer, byte, 1, stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  return buffer;
}

CugBuffer *
allocate_from (gpointer resource, guint64 size)
{
  return checked (cug_memory_resource_allocate (resource, size, NULL, &error));
}

CugBuffer *
slice_of (CugBuffer *buffer, guint64 offset, guint64 size)
{
  return checked (cug_buffer_slice (buffer, offset, size, &error));
}

CugMemoryResource *
new_tracker_of (CugMemoryResource *upstream)
{
  return checked (cug_tracking_memory_resource_new (upstream, &error));
}

CugMemoryResource *
new_tracker (void)
{
  g_autoptr (CugMemoryResource) upstream = cug_device_get_memory_resource (test_get_device ());

  return new_tracker_of (upstream);
}

CugKernel *
test_get_kernel (const char *source, const char *name)
{
  static GMutex lock;
  static GHashTable *programs;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  CugProgram *program;
  CugKernel *kernel;

  if (programs == NULL)
    programs = g_hash_table_new (g_str_hash, g_str_equal);

  if ((program = g_hash_table_lookup (programs, source)) == NULL)
    {
      assert_ok (program = cug_program_new (test_get_device (), source, &error));
      g_hash_table_insert (programs, g_strdup (source), program);
    }

  assert_ok (kernel = cug_program_get_kernel (program, name, &error));
  return kernel;
}

void
test_read (CugBuffer *buffer, gpointer data, gsize size)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_buffer_read_data (buffer, data, size, stream, &error));
}

void
test_assert_bytes (CugBuffer *buffer, guint64 offset, guint64 size, guint8 byte)
{
  g_autofree guint8 *data = g_malloc (size);
  g_autoptr (CugBuffer) slice = NULL;

  assert_ok (slice = cug_buffer_slice (buffer, offset, size, &error));
  test_read (slice, data, size);
  for (guint64 i = 0; i < size; i++)
    if (data[i] != byte)
      g_error ("Byte %" G_GUINT64_FORMAT " is 0x%02X, not 0x%02X", offset + i, data[i], byte);
}

void
test_launch (CugGraphExec *exec)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
}

void
test_run (CugGraph *graph)
{
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  test_launch (exec);
}

void
test_collect (void)
{
  assert_ok (cug_device_collect (test_get_device (), TRUE, &error));
}

void
store_result (GObject *source, GAsyncResult *result, gpointer slot)
{
  g_assert_null (*(GAsyncResult **) slot);
  *(GAsyncResult **) slot = g_object_ref (result);
}

GAsyncResult *
await_result (GAsyncResult **slot)
{
  while (*slot == NULL)
    g_main_context_iteration (g_main_context_get_thread_default (), TRUE);
  return *slot;
}

static void
set_flag (TestGate *self, int value)
{
  g_atomic_int_set ((int *) g_bytes_get_data (self->mapping, NULL), value);
}

TestGate *
test_gate_new (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  TestGate *self = g_new (TestGate, 1);

  self->kernel = test_get_kernel (hold_source, "hold");
  self->flag = test_allocate_pinned (sizeof (int));
  assert_ok (self->mapping = cug_buffer_map (self->flag, &error));

  set_flag (self, TRUE);
  test_gate_hold (self, stream);
  assert_ok (cug_stream_synchronize (stream, &error));
  set_flag (self, FALSE);

  return self;
}

void
test_gate_hold (TestGate *self, CugStream *stream)
{
  assert_ok (cug_kernel_launch (self->kernel, stream, CUG_LAUNCH_CONFIG (1, 1),
                                CUG_ARGS (self->flag), &error));
}

void
test_gate_open (TestGate *self)
{
  set_flag (self, TRUE);
}

void
test_gate_free (TestGate *self)
{
  test_gate_open (self);
  g_bytes_unref (self->mapping);
  g_object_unref (self->flag);
  g_object_unref (self->kernel);
  g_free (self);
}
