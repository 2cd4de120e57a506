/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "arena.h"

/* What holds for every resource, and the rules for writing one. */

typedef struct
{
  const char *name;
  GType (*get_type) (void);
  CugMemoryKind kind;
  gboolean unpooled;
} Sample;

static const Sample samples[] = {
  { "device", cug_device_memory_resource_get_type, CUG_MEMORY_KIND_DEVICE },
  { "device-unpooled", cug_device_memory_resource_get_type, CUG_MEMORY_KIND_DEVICE, TRUE },
  { "pinned", cug_pinned_memory_resource_get_type, CUG_MEMORY_KIND_PINNED },
  { "pinned-unpooled", cug_pinned_memory_resource_get_type, CUG_MEMORY_KIND_PINNED, TRUE },
  { "unified", cug_unified_memory_resource_get_type, CUG_MEMORY_KIND_UNIFIED },
  { "unified-unpooled", cug_unified_memory_resource_get_type, CUG_MEMORY_KIND_UNIFIED, TRUE },
  { "virtual", cug_virtual_memory_resource_get_type, CUG_MEMORY_KIND_DEVICE },
  { "graph", cug_graph_memory_resource_get_type, CUG_MEMORY_KIND_DEVICE },
  { "tracking", cug_tracking_memory_resource_get_type, CUG_MEMORY_KIND_DEVICE },
  { "subclass", test_arena_get_type, CUG_MEMORY_KIND_PINNED },
};

static void
check_members (CugMemoryResource *resource, CugMemoryKind kind)
{
  gboolean device_accessible, host_accessible;
  int id;

  g_object_get (resource, "device-id", &id, "device-accessible", &device_accessible,
                "host-accessible", &host_accessible, NULL);
  g_assert_cmpint (id, ==,
                   kind == CUG_MEMORY_KIND_PINNED ? -1 : cug_device_get_id (test_get_device ()));
  g_assert_true (device_accessible);
  g_assert_cmpint (host_accessible, ==, kind != CUG_MEMORY_KIND_DEVICE);
}

/* Numbers @buffer's integers with a kernel. */
static void
launch_count (CugBuffer *buffer, CugStream *stream)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (
      "__global__ void count (int *out) { out[threadIdx.x] = threadIdx.x + 1; }", "count");

  assert_ok (
      cug_kernel_launch (kernel, stream, CUG_LAUNCH_CONFIG (1, 3), CUG_ARGS (buffer), &error));
}

static const int counted[] = { 1, 2, 3 };

static void
check_buffers (CugMemoryResource *resource, CugMemoryKind kind)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugStream) other_stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer =
      checked (cug_memory_resource_allocate (resource, sizeof counted, other_stream, &error));
  g_autoptr (CugBuffer) neighbour = allocate_from (resource, 1001);
  g_autoptr (CugBuffer) empty = allocate_from (resource, 0);
  g_autoptr (CugBuffer) slice = slice_of (buffer, 0, 4);
  g_autoptr (CugBuffer) foreign = test_allocate (4);

  g_assert_cmpuint (cug_buffer_get_size (buffer), ==, sizeof counted);
  g_assert_cmpuint (cug_buffer_get_size (empty), ==, 0);
  g_assert_cmpuint (cug_buffer_get_address (neighbour) % 256, ==, 0);
  g_assert_cmpint (cug_buffer_get_kind (buffer), ==, kind);
  g_assert_true (cug_buffer_get_device (buffer) == test_get_device ());
  g_assert_true (cug_buffer_get_memory_resource (slice) == resource);

  launch_count (buffer, stream);
  assert_ok (cug_buffer_fill (neighbour, 9, 1, stream, &error));
  assert_ok (cug_buffer_fill (empty, 9, 4, stream, &error));
  wait_for (stream);
  assert_contents (buffer, counted, sizeof counted);
  if (kind == CUG_MEMORY_KIND_DEVICE)
    assert_fails (cug_buffer_map (buffer, &error), INVALID_ARGUMENT,
                  "*cannot reach device memory*");
  else
    {
      g_autoptr (GBytes) mapping = checked (cug_buffer_map (buffer, &error));

      g_assert_cmpmem (g_bytes_get_data (mapping, NULL), g_bytes_get_size (mapping), counted,
                       sizeof counted);
    }

  assert_fails (cug_memory_resource_allocate (resource, G_MAXUINT64, NULL, &error), OUT_OF_MEMORY,
                "?*");
  assert_fails (cug_memory_resource_deallocate (resource, slice, NULL, &error), INVALID_ARGUMENT,
                "*slice*");
  assert_fails (cug_memory_resource_deallocate (resource, foreign, NULL, &error), INVALID_ARGUMENT,
                "*not allocated by*");
  assert_ok (cug_memory_resource_deallocate (resource, buffer, stream, &error));
  assert_fails (cug_memory_resource_deallocate (resource, buffer, stream, &error), CLOSED,
                "*closed*");

  cug_memory_resource_close (resource);
  cug_memory_resource_close (resource);
  test_collect ();
  assert_fails (cug_memory_resource_allocate (resource, 1, NULL, &error), CLOSED,
                "*resource was closed*");
  test_assert_bytes (neighbour, 0, 1001, 9);
}

static void
check_workspace (CugMemoryResource *resource)
{
  g_autoptr (CugBuffer) result = test_allocate_filled (sizeof counted, 0);
  g_autoptr (CugGraphBuilder) builder =
      checked (cug_graph_builder_new (test_get_device (), &error));
  g_autoptr (CugBuffer) workspace = NULL;
  CugStream *stream = CUG_STREAM (builder);

  assert_fails (cug_memory_resource_allocate (resource, 1, stream, &error), CAPTURE,
                "*not capturing*");
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_GLOBAL, &error));
  assert_ok (workspace = cug_memory_resource_allocate (resource, sizeof counted, stream, &error));
  launch_count (workspace, stream);
  assert_ok (cug_buffer_copy_to (workspace, result, stream, &error));
  cug_buffer_close (workspace);
  run_capture (builder);
  assert_contents (result, counted, sizeof counted);
}

static void
test_conformance (gconstpointer data)
{
  const Sample *sample = data;
  GType type = sample->get_type ();
  CugMemoryResource *resource;

  if (sample->kind == CUG_MEMORY_KIND_UNIFIED)
    require_feature (UNIFIED_MEMORY);
  if (type == CUG_TYPE_VIRTUAL_MEMORY_RESOURCE)
    require_feature (VIRTUAL_MEMORY);
  if (type == CUG_TYPE_GRAPH_MEMORY_RESOURCE)
    require_feature (DEVICE_POOLS);

  resource = type == CUG_TYPE_TRACKING_MEMORY_RESOURCE
                 ? new_tracker ()
                 : checked (g_initable_new (type, NULL, &error, sample->unpooled ? "pooled" : NULL,
                                            FALSE, NULL));
  check_members (resource, sample->kind);
  check_workspace (resource);
  check_buffers (resource, sample->kind);
  test_collect ();
  g_assert_finalize_object (resource);
}

static void
test_tracked_graph_memory (void)
{
  g_autoptr (CugMemoryResource) upstream = NULL;
  g_autoptr (CugMemoryResource) tracker = NULL;
  g_autoptr (CugGraphBuilder) builder = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  require_feature (DEVICE_POOLS);
  upstream = new_resource (GRAPH);
  assert_ok (tracker = cug_tracking_memory_resource_new (upstream, &error));
  builder = test_begin_capture ();

  assert_ok (buffer = cug_memory_resource_allocate (tracker, 64, CUG_STREAM (builder), &error));
  g_assert_true (CUG_IS_ALLOC_NODE (cug_graph_builder_get_last_node (builder)));
  cug_buffer_close (buffer);
  g_assert_true (CUG_IS_FREE_NODE (cug_graph_builder_get_last_node (builder)));
  run_capture (builder);
}

static void
init_class_without (gpointer klass, gpointer offset)
{
  g_autoptr (GTypeClass) complete = g_type_class_ref (TEST_TYPE_ARENA);
  gsize start = G_STRUCT_OFFSET (CugMemoryResourceClass, allocate);

  memcpy (G_STRUCT_MEMBER_P (klass, start), G_STRUCT_MEMBER_P (complete, start),
          sizeof (CugMemoryResourceClass) - start);
  G_STRUCT_MEMBER (gpointer, klass, GPOINTER_TO_SIZE (offset)) = NULL;
}

static void
check_missing_member (const char *member, gsize offset)
{
  g_autofree char *name = g_strconcat ("TestWithout_", member, NULL);
  g_autofree char *message = g_strdup_printf ("%s * %s() *", name, member);
  GTypeInfo info = { .class_size = sizeof (CugMemoryResourceClass),
                     .class_init = init_class_without,
                     .class_data = GSIZE_TO_POINTER (offset),
                     .instance_size = sizeof (CugMemoryResource) };
  GType type = g_type_register_static (CUG_TYPE_MEMORY_RESOURCE, name, &info, 0);
  g_autoptr (CugMemoryResource) resource = g_object_new (type, NULL);

  assert_fails (g_initable_new (type, NULL, &error, NULL), NOT_SUPPORTED, message);
  assert_fails (cug_memory_resource_allocate (resource, 1, NULL, &error), NOT_SUPPORTED, message);
  assert_fails (cug_tracking_memory_resource_new (resource, &error), NOT_SUPPORTED, message);
}

static void
test_incomplete (void)
{
#define CHECK(member)                                                                              \
  check_missing_member (#member, G_STRUCT_OFFSET (CugMemoryResourceClass, member))
  g_assert_true (G_TYPE_IS_ABSTRACT (CUG_TYPE_MEMORY_RESOURCE));
  CHECK (allocate);
  CHECK (deallocate);
  CHECK (get_device_id);
  CHECK (is_device_accessible);
  CHECK (is_host_accessible);
}

static void
test_flawed_allocate (void)
{
  g_autoptr (TestArena) arena = g_object_new (TEST_TYPE_ARENA, NULL);
  CugMemoryResource *resource = CUG_MEMORY_RESOURCE (arena);

  assert_fails (cug_memory_resource_allocate (resource, 2 * MIB, NULL, &error), OUT_OF_MEMORY,
                "The arena is full");
  arena->flaw = TEST_FLAW_FAILS;
  assert_fails (cug_memory_resource_allocate (resource, 8, NULL, &error), NOT_SUPPORTED,
                "Not today");
  arena->flaw = TEST_FLAW_SILENT;
  assert_fails (cug_memory_resource_allocate (resource, 8, NULL, &error), OUT_OF_MEMORY,
                "TestArena*no buffer*");
  arena->flaw = TEST_FLAW_CLOSED;
  assert_fails (cug_memory_resource_allocate (resource, 8, NULL, &error), INVALID_ARGUMENT,
                "TestArena*no open buffer:*");
  arena->flaw = TEST_FLAW_SHORT;
  assert_fails (cug_memory_resource_allocate (resource, 8, NULL, &error), INVALID_ARGUMENT,
                "TestArena*7 bytes*8*");
  g_assert_cmpint (arena->n_returned, ==, 1);
}

static void
test_deallocate_follows_last_use (void)
{
  g_autoptr (TestArena) arena = g_object_new (TEST_TYPE_ARENA, NULL);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) busy = allocate_from (arena, 8);
  g_autoptr (CugBuffer) neighbour = allocate_from (arena, 8);
  g_autoptr (TestGate) gate = hold_stream (stream);

  assert_ok (cug_memory_resource_deallocate (CUG_MEMORY_RESOURCE (arena), busy, stream, &error));
  g_assert_cmpint (arena->n_returned, ==, 0);

  /* A finalizer runs none of the user's code. */
  g_clear_object (&neighbour);
  g_assert_cmpint (arena->n_returned, ==, 0);
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  g_assert_cmpint (arena->n_returned, ==, 1);

  test_gate_open (gate);
  test_collect ();
  g_assert_cmpint (arena->n_returned, ==, 2);
}

static gpointer
close_and_collect (gpointer buffer)
{
  cug_buffer_close (buffer);
  test_collect ();
  return NULL;
}

static void
test_deallocate_on_own_thread (void)
{
  g_autoptr (TestArena) arena = g_object_new (TEST_TYPE_ARENA, NULL);
  g_autoptr (CugBuffer) buffer = allocate_from (arena, 8);

  run_on_thread (close_and_collect, buffer);
  g_assert_cmpint (arena->n_returned, ==, 0);
  test_collect ();
  g_assert_cmpint (arena->n_returned, ==, 1);
  g_assert_true (arena->returned_on == g_thread_self ());
}

static void
test_deallocate_thread_safe (void)
{
  g_autoptr (TestArena) arena = g_object_new (TEST_TYPE_ARENA, "thread-safe", TRUE, NULL);
  g_autoptr (CugBuffer) buffer = allocate_from (arena, 8);

  run_on_thread (close_and_collect, buffer);
  g_assert_cmpint (arena->n_returned, ==, 1);
  g_assert_true (arena->returned_on != g_thread_self ());
}

static gpointer
make_arena (gpointer slot)
{
  return *(gpointer *) slot = g_object_new (TEST_TYPE_ARENA, NULL);
}

static void
test_deallocate_after_thread_ended (void)
{
  g_autoptr (TestArena) arena = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  run_on_thread (make_arena, &arena);
  close_and_collect (buffer = allocate_from (arena, 8));
  g_assert_cmpint (arena->n_returned, ==, 1);
}

static void
allocate_and_count (gpointer counter)
{
  g_object_unref (test_allocate (8));
  count_call (counter);
}

static void
test_reentrant (void)
{
  g_autoptr (CugBuffer) buffer = NULL;
  int calls = 0;

  test_collect ();
  g_object_unref (checked (cug_buffer_new_from_address_full (test_get_device (), 0, 0, &calls,
                                                             allocate_and_count, &error)));
  buffer = test_allocate (8);
  g_assert_cmpint (calls, ==, 1);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  for (gsize i = 0; i < G_N_ELEMENTS (samples); i++)
    {
      g_autofree char *path = g_strconcat ("/conformance/", samples[i].name, NULL);

      g_test_add_data_func (path, &samples[i], test_conformance);
    }
  g_test_add_func ("/tracking/graph-memory", test_tracked_graph_memory);
  g_test_add_func ("/subclass/incomplete", test_incomplete);
  g_test_add_func ("/subclass/flawed-allocate", test_flawed_allocate);
  g_test_add_func ("/subclass/deallocate/follows-last-use", test_deallocate_follows_last_use);
  g_test_add_func ("/subclass/deallocate/on-own-thread", test_deallocate_on_own_thread);
  g_test_add_func ("/subclass/deallocate/thread-safe", test_deallocate_thread_safe);
  g_test_add_func ("/subclass/deallocate/after-thread-ended", test_deallocate_after_thread_ended);
  g_test_add_func ("/subclass/reentrant", test_reentrant);

  return g_test_run ();
}
