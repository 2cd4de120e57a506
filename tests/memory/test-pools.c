/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/fixture.h"

/* The driver packs smaller blocks together, and they would share its hints. */
#define UNIFIED_SIZE (2 * MIB)

static guint64
get_figure (gpointer resource, const char *name)
{
  guint64 figure;

  g_object_get (resource, name, &figure, NULL);
  return figure;
}

static void
assert_usable (gpointer resource)
{
  g_autoptr (CugBuffer) buffer = allocate_from (resource, KIB);
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_buffer_fill (buffer, 0x0303030303030303, 8, stream, &error));
  wait_for (stream);
  test_assert_bytes (buffer, 0, KIB, 3);
}

static void
test_figures_and_limit (gconstpointer pooled)
{
  g_autoptr (CugMemoryResource) resource =
      new_resource (DEVICE, "pooled", GPOINTER_TO_INT (pooled), "max-size", (guint64) 1000);
  g_autoptr (CugBuffer) first = allocate_from (resource, 600);
  g_autoptr (CugBuffer) second = allocate_from (resource, 400);
  g_autoptr (CugBuffer) elsewhere = test_allocate (KIB);

  assert_fails (cug_memory_resource_allocate (resource, 1, NULL, &error), OUT_OF_MEMORY,
                "*max-size of 1000*");
  g_assert_cmpuint (get_figure (resource, "current-bytes"), ==, 1000);
  g_assert_cmpuint (get_figure (resource, "reserved-bytes"), >=, 1000);

  cug_buffer_close (first);
  g_assert_cmpuint (get_figure (resource, "current-bytes"), ==, 400);
  g_assert_cmpuint (get_figure (resource, "peak-bytes"), ==, 1000);
  cug_pool_memory_resource_reset_peak (CUG_POOL_MEMORY_RESOURCE (resource));
  g_assert_cmpuint (get_figure (resource, "peak-bytes"), ==, 400);
  g_object_unref (allocate_from (resource, 600));
}

static void
test_out_of_memory (gconstpointer pooled)
{
  g_autoptr (CugMemoryResource) resource =
      new_resource (DEVICE, "pooled", GPOINTER_TO_INT (pooled));
  guint64 size = 4 * cug_device_get_total_memory (test_get_device ());

  assert_fails (cug_memory_resource_allocate (resource, size, NULL, &error), OUT_OF_MEMORY,
                "*no room*device memory*");
  g_assert_cmpuint (get_figure (resource, "peak-bytes"), ==, 0);
  assert_usable (resource);
}

static void
test_threshold_and_trim (void)
{
  g_autoptr (CugPoolMemoryResource) keeping = NULL;
  g_autoptr (CugPoolMemoryResource) releasing = NULL;

  require_feature (DEVICE_POOLS);
  keeping = new_resource (DEVICE, "release-threshold", (gint64) GIB);
  releasing = new_resource (DEVICE, "release-threshold", (gint64) 0);
  g_object_unref (allocate_from (keeping, 64 * MIB));
  g_object_unref (allocate_from (releasing, 64 * MIB));
  test_collect ();
  g_assert_cmpuint (get_figure (releasing, "reserved-bytes"), ==, 0);
  g_assert_cmpuint (get_figure (keeping, "reserved-bytes"), >=, 64 * MIB);

  assert_ok (cug_pool_memory_resource_trim (keeping, 64 * MIB, &error));
  g_assert_cmpuint (get_figure (keeping, "reserved-bytes"), >=, 64 * MIB);
  assert_ok (cug_pool_memory_resource_trim (keeping, 0, &error));
  g_assert_cmpuint (get_figure (keeping, "reserved-bytes"), ==, 0);
}

static void
test_unpooled_never_waits (void)
{
  g_autoptr (CugPoolMemoryResource) resource = new_resource (DEVICE, "pooled", FALSE);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = allocate_from (resource, MIB);
  g_autoptr (TestGate) gate = hold_stream (stream);

  /* The driver's free would wait for the gate. */
  cug_buffer_close (buffer);
  assert_ok (cug_pool_memory_resource_trim (resource, 0, &error));
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));
  g_assert_cmpuint (get_figure (resource, "reserved-bytes"), ==, 0);
  g_assert_false (result_of (cug_stream_is_done (stream, &error)));
}

static void
test_numa_node (void)
{
  g_autoptr (CugMemoryResource) resource = NULL;

  require_feature (PINNED_POOLS);
  assert_usable (resource = new_resource (PINNED, "numa-node", 0));
  assert_fails (try_resource (PINNED, "numa-node", 0, "pooled", FALSE), NOT_SUPPORTED, "*NUMA*");
  assert_fails (try_resource (PINNED, "numa-node", 4000), INVALID_ARGUMENT, "*NUMA node*");
}

static int
ask_about_range (CugBuffer *buffer, CUmem_range_attribute attribute)
{
  int value = 0;

  push_context ();
  call_driver (MemRangeGetAttribute (&value, sizeof value, attribute,
                                     cug_buffer_get_address (buffer),
                                     cug_buffer_get_size (buffer)));
  pop_context ();
  return value;
}

static void
test_preferred_location (void)
{
  require_feature (PREFETCH);

  for (CugLocation location = CUG_LOCATION_DEVICE; location <= CUG_LOCATION_HOST; location++)
    {
      g_autoptr (CugMemoryResource) pooled = new_resource (UNIFIED, "preferred-location", location);
      g_autoptr (CugMemoryResource) unpooled =
          new_resource (UNIFIED, "preferred-location", location, "pooled", FALSE);
      g_autoptr (CugBuffer) buffer = allocate_from (unpooled, UNIFIED_SIZE);

      g_assert_cmpint (ask_about_range (buffer, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION), ==,
                       location == CUG_LOCATION_HOST ? CU_DEVICE_CPU
                                                     : cug_device_get_id (test_get_device ()));
      assert_usable (pooled);
    }
  assert_fails (try_resource (UNIFIED, "preferred-location", CUG_LOCATION_DEVICE, "numa-node", 0),
                INVALID_ARGUMENT, "*both*");
}

static CugBuffer *
allocate_unified (gboolean pooled)
{
  g_autoptr (CugMemoryResource) resource = new_resource (UNIFIED, "pooled", pooled);

  return allocate_from (resource, UNIFIED_SIZE);
}

static void
test_prefetch_and_advise (void)
{
  CugDevice *device = test_get_device ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = NULL;
  g_autoptr (CugBuffer) empty = NULL;

  require_feature (PREFETCH);
  buffer = allocate_unified (FALSE);
  empty = slice_of (buffer, 0, 0);

  assert_ok (cug_buffer_fill (buffer, 4, 1, stream, &error));
  assert_ok (cug_buffer_prefetch (buffer, NULL, stream, &error));
  wait_for (stream);
  g_assert_cmpint (ask_about_range (buffer, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION), ==,
                   CU_DEVICE_CPU);
  assert_ok (cug_buffer_prefetch (buffer, device, stream, &error));
  assert_ok (cug_buffer_prefetch (empty, device, stream, &error));
  wait_for (stream);
  g_assert_cmpint (ask_about_range (buffer, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION), ==,
                   cug_device_get_id (device));

  for (CugAdvice advice = CUG_ADVICE_READ_MOSTLY; advice <= CUG_ADVICE_UNSET_ACCESSED_BY; advice++)
    {
      assert_ok (cug_buffer_advise (buffer, advice, device, &error));
      assert_ok (cug_buffer_advise (empty, advice, NULL, &error));
      g_assert_cmpint (ask_about_range (buffer, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY), ==,
                       advice == CUG_ADVICE_READ_MOSTLY);
      g_assert_cmpint (ask_about_range (buffer, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION) >= 0, ==,
                       advice == CUG_ADVICE_PREFERRED_LOCATION);
      g_assert_cmpint (ask_about_range (buffer, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) >= 0, ==,
                       advice == CUG_ADVICE_ACCESSED_BY);
    }
  test_assert_bytes (buffer, 0, UNIFIED_SIZE, 4);
}

static void
test_discard (gconstpointer pooled)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = NULL;
  g_autoptr (CugBuffer) middle = NULL;

  require_feature (DISCARD);
  buffer = allocate_unified (GPOINTER_TO_INT (pooled));
  middle = slice_of (buffer, 100, MIB);

  assert_ok (cug_buffer_fill (buffer, 1, 1, stream, &error));
  assert_ok (cug_buffer_discard (middle, stream, &error));
  assert_ok (cug_buffer_prefetch (buffer, NULL, stream, &error));
  assert_ok (cug_buffer_fill (middle, 2, 1, stream, &error));
  wait_for (stream);
  test_assert_bytes (buffer, 0, 100, 1);
  test_assert_bytes (middle, 0, MIB, 2);
  test_assert_bytes (buffer, MIB + 100, MIB - 100, 1);
}

static void
test_migration_refused (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (8);
  g_autoptr (CugBuffer) unified = NULL;

  require_feature (PREFETCH);
  unified = allocate_unified (TRUE);

  assert_fails (cug_buffer_prefetch (pinned, NULL, stream, &error), INVALID_ARGUMENT,
                "*is pinned memory:*");
  assert_fails (cug_buffer_discard (pinned, stream, &error), INVALID_ARGUMENT,
                "*is pinned memory:*");
  assert_fails (cug_buffer_advise (pinned, 0, NULL, &error), INVALID_ARGUMENT,
                "*is pinned memory:*");
  assert_fails (cug_buffer_advise (unified, 77, NULL, &error), INVALID_ARGUMENT,
                "77 is not a value*");
  assert_fails (cug_buffer_prefetch (unified, NULL, CUG_STREAM (builder), &error), CAPTURE,
                "*prefetch*");
  run_capture (builder);
}

static void
test_fallback (void)
{
  const GType types[] = { CUG_TYPE_DEVICE_MEMORY_RESOURCE, CUG_TYPE_PINNED_MEMORY_RESOURCE,
                          CUG_TYPE_UNIFIED_MEMORY_RESOURCE };
  g_autoptr (CugBuffer) unified = NULL;

  if (!enter_subprocess ())
    return;

  g_setenv ("CUG_DISABLE_FEATURES",
            "device-pools,pinned-pools,unified-pools,prefetch,virtual-memory,ipc-events", TRUE);
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    {
      g_autoptr (CugPoolMemoryResource) resource =
          checked (g_initable_new (types[i], NULL, &error, NULL));

      g_assert_false (cug_pool_memory_resource_get_pooled (resource));
      assert_usable (resource);
    }

  unified = allocate_unified (TRUE);
  assert_fails (cug_buffer_advise (unified, CUG_ADVICE_READ_MOSTLY, NULL, &error), NOT_SUPPORTED,
                "*prefetch*");
  assert_fails (try_resource (VIRTUAL), NOT_SUPPORTED, "*virtual-memory*");
  assert_fails (try_resource (DEVICE, "ipc", TRUE), NOT_SUPPORTED, "*lacks the feature*");
  assert_fails (cug_event_new (test_get_device (), CUG_EVENT_FLAGS_IPC, &error), NOT_SUPPORTED,
                "*ipc-events*");
}

static void
test_peers (void)
{
  CugDevice *own, *peer;
  g_autoptr (CugMemoryResource) peer_resource = NULL;
  g_autoptr (CugStream) peer_stream = NULL;
  g_autoptr (CugBuffer) peer_buffer = NULL;
  g_autoptr (CugEvent) event = NULL;
  gboolean on_gpu = g_str_has_prefix (g_getenv ("CUG_DEVICE"), "cuda");

  if (on_gpu && !(cug_device_get_count (NULL) > 1 &&
                  cug_device_can_access_peer (cug_device_get (1, NULL), cug_device_get (0, NULL))))
    {
      g_test_skip ("The host lacks a second GPU with peer access");
      return;
    }
  if (!enter_subprocess ())
    return;

  g_setenv ("CUG_CPU_DEVICES", "2", TRUE);
  g_setenv ("CUG_DEVICE", on_gpu ? "cuda:0" : "cpu:0", TRUE);
  own = test_get_device ();
  assert_ok (peer = cug_device_lookup (on_gpu ? "cuda:1" : "cpu:1", &error));
  assert_ok (peer_stream = cug_stream_new (peer, &error));
  peer_resource = cug_device_get_memory_resource (peer);
  peer_buffer = allocate_from (peer_resource, 8);
  g_assert_cmpint (cug_memory_resource_get_device_id (peer_resource), ==, 1);

  for (int pooled = FALSE; pooled <= TRUE; pooled++)
    {
      g_autoptr (CugPoolMemoryResource) pool = new_resource (DEVICE, "pooled", pooled);
      g_autoptr (CugBuffer) buffer = allocate_from (pool, 8);

      write_now (buffer, "12345678", 8);

      /* Copies cross devices; kernels and fills need access. */
      assert_ok (cug_buffer_copy_to (buffer, peer_buffer, peer_stream, &error));
      wait_for (peer_stream);
      assert_contents (peer_buffer, "12345678", 8);
      g_assert_false (cug_pool_memory_resource_has_peer_access (pool, peer));
      assert_fails (cug_buffer_fill (buffer, -1, 8, peer_stream, &error), INVALID_ARGUMENT,
                    "*device 0*device 1*peer access*");

      assert_ok (cug_pool_memory_resource_set_peer_access (pool, peer, TRUE, &error));
      g_assert_true (cug_pool_memory_resource_has_peer_access (pool, peer));
      assert_ok (cug_buffer_fill (buffer, -1, 8, peer_stream, &error));
      assert_ok (cug_pool_memory_resource_set_peer_access (pool, peer, FALSE, &error));
      assert_fails (cug_buffer_fill (buffer, 0, 8, peer_stream, &error), INVALID_ARGUMENT,
                    "*peer access*");
      wait_for (peer_stream);
      test_assert_bytes (buffer, 0, 8, 0xFF);
      assert_fails (cug_pool_memory_resource_set_peer_access (pool, own, TRUE, &error),
                    INVALID_ARGUMENT, "*another device*");
    }

  assert_ok (event = cug_event_new (own, CUG_EVENT_FLAGS_NONE, &error));
  assert_ok (cug_stream_wait_event (peer_stream, event, &error));
  assert_fails (cug_stream_record_event (peer_stream, event, &error), INVALID_ARGUMENT,
                "*another device*");
}

static void
test_tracking (void)
{
  g_autoptr (CugMemoryResource) resource = new_tracker ();
  CugTrackingMemoryResource *tracker = CUG_TRACKING_MEMORY_RESOURCE (resource);
  g_autoptr (CugBuffer) first = allocate_from (resource, 10);
  g_autoptr (CugBuffer) second = allocate_from (resource, 200);
  g_autoptr (CugBuffer) third = allocate_from (resource, 3000);
  g_autoptr (GVariant) expected =
      g_variant_new_parsed ("[(%t, uint64 10), (%t, 3000)]", cug_buffer_get_address (first),
                            cug_buffer_get_address (third));
  g_autoptr (GVariant) live = NULL;

  cug_buffer_close (second);
  live = cug_tracking_memory_resource_list_allocations (tracker);
  g_assert_cmpvariant (live, expected);
  g_assert_cmpuint (cug_tracking_memory_resource_get_allocation_count (tracker), ==, 2);
  g_assert_cmpuint (get_figure (tracker, "current-bytes"), ==, 3010);
  g_assert_cmpuint (get_figure (tracker, "peak-bytes"), ==, 3210);
  g_assert_cmpuint (
      get_figure (cug_tracking_memory_resource_get_upstream (tracker), "current-bytes"), ==, 3010);
  cug_tracking_memory_resource_reset_peak (tracker);
  g_assert_cmpuint (get_figure (tracker, "peak-bytes"), ==, 3010);
}

static void
test_tracking_limit (void)
{
  g_autoptr (CugMemoryResource) upstream = new_resource (PINNED, "max-size", (guint64) 500);
  g_autoptr (CugMemoryResource) tracker =
      checked (cug_tracking_memory_resource_new (upstream, &error));
  g_autoptr (CugBuffer) buffer = NULL;
  int notified = 0;

  g_signal_connect_swapped (tracker, "notify::limit", G_CALLBACK (count_call), &notified);
  g_object_set (tracker, "limit", (guint64) 100, NULL);
  g_object_set (tracker, "limit", (guint64) 100, NULL);
  g_assert_cmpint (notified, ==, 1);
  g_assert_true (cug_memory_resource_is_host_accessible (tracker));

  buffer = allocate_from (tracker, 100);
  assert_fails (cug_memory_resource_allocate (tracker, 1, NULL, &error), OUT_OF_MEMORY,
                "*limit of 100*");
  cug_tracking_memory_resource_set_limit (CUG_TRACKING_MEMORY_RESOURCE (tracker), 0);
  assert_fails (cug_memory_resource_allocate (tracker, 401, NULL, &error), OUT_OF_MEMORY,
                "*max-size of 500*");
  g_assert_cmpuint (get_figure (tracker, "current-bytes"), ==, 100);
  g_assert_cmpuint (get_figure (tracker, "peak-bytes"), ==, 100);
}

static void
test_virtual_grows_in_place (void)
{
  g_autoptr (CugVirtualMemoryResource) resource = NULL;
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = NULL;
  g_autoptr (CugBuffer) head = NULL;
  g_autoptr (CugBuffer) tail = NULL;
  guint64 address;
  int notified = 0;

  require_feature (VIRTUAL_MEMORY);
  resource = new_resource (VIRTUAL, "max-size", 7 * MIB);
  buffer = allocate_from (resource, 100);
  head = slice_of (buffer, 0, 100);
  address = cug_buffer_get_address (buffer);
  g_signal_connect_swapped (buffer, "notify::size", G_CALLBACK (count_call), &notified);

  assert_ok (cug_buffer_fill (buffer, 1, 1, stream, &error));
  assert_ok (cug_virtual_memory_resource_grow (resource, buffer, 3 * MIB + 1, &error));
  assert_ok (cug_virtual_memory_resource_grow (resource, buffer, 7 * MIB, &error));
  assert_ok (cug_virtual_memory_resource_grow (resource, buffer, 7 * MIB, &error)); /* no change */
  g_assert_cmphex (cug_buffer_get_address (buffer), ==, address);
  g_assert_cmpint (notified, ==, 2);
  tail = slice_of (buffer, 100, 7 * MIB - 100);
  assert_ok (cug_buffer_fill (tail, 2, 1, stream, &error));
  wait_for (stream);
  test_assert_bytes (head, 0, 100, 1);
  test_assert_bytes (tail, 0, 7 * MIB - 100, 2);

  assert_fails (cug_virtual_memory_resource_grow (resource, buffer, 7 * MIB + 1, &error),
                OUT_OF_MEMORY, "*max-size*");
  assert_fails (cug_virtual_memory_resource_grow (resource, buffer, 1, &error), INVALID_ARGUMENT,
                "*shrink*");
  assert_fails (cug_virtual_memory_resource_grow (resource, head, 200, &error), INVALID_ARGUMENT,
                "*whole buffer*");
  g_assert_cmpuint (cug_buffer_get_size (buffer), ==, 7 * MIB);
  cug_buffer_close (buffer);
  assert_fails (cug_virtual_memory_resource_grow (resource, buffer, 7 * MIB, &error), CLOSED, "?*");
}

static guint
get_memory_type (guint64 address)
{
  guint type = 0;

  push_context ();
  call_driver (PointerGetAttributes (1, &(CUpointer_attribute){ CU_POINTER_ATTRIBUTE_MEMORY_TYPE },
                                     &(void *){ &type }, address));
  pop_context ();
  return type;
}

static void
test_virtual_unmaps_all (void)
{
  g_autoptr (CugVirtualMemoryResource) resource = NULL;
  CugBuffer *buffer;
  guint64 address;

  require_feature (VIRTUAL_MEMORY);
  resource = new_resource (VIRTUAL);
  buffer = allocate_from (resource, 1);
  address = cug_buffer_get_address (buffer);
  assert_ok (cug_virtual_memory_resource_grow (resource, buffer, 5 * MIB, &error));
  g_assert_cmpuint (get_memory_type (address + 4 * MIB), ==, CU_MEMORYTYPE_DEVICE);

  g_assert_finalize_object (buffer);
  test_collect ();
  g_assert_cmpuint (get_memory_type (address), ==, 0);
  g_assert_cmpuint (get_memory_type (address + 4 * MIB), ==, 0);
}

static void
add_both (const char *path, GTestDataFunc test)
{
  g_autofree char *pooled = g_strconcat (path, "/pooled", NULL);
  g_autofree char *unpooled = g_strconcat (path, "/unpooled", NULL);

  g_test_add_data_func (pooled, GINT_TO_POINTER (TRUE), test);
  g_test_add_data_func (unpooled, GINT_TO_POINTER (FALSE), test);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_both ("/pool/figures-and-limit", test_figures_and_limit);
  add_both ("/pool/out-of-memory", test_out_of_memory);
  g_test_add_func ("/pool/threshold-and-trim", test_threshold_and_trim);
  g_test_add_func ("/pool/unpooled-never-waits", test_unpooled_never_waits);
  g_test_add_func ("/pool/numa-node", test_numa_node);
  g_test_add_func ("/pool/fallback", test_fallback);
  g_test_add_func ("/pool/peers", test_peers);
  g_test_add_func ("/unified/preferred-location", test_preferred_location);
  g_test_add_func ("/unified/prefetch-and-advise", test_prefetch_and_advise);
  add_both ("/unified/discard", test_discard);
  g_test_add_func ("/unified/migration-refused", test_migration_refused);
  g_test_add_func ("/tracking/figures", test_tracking);
  g_test_add_func ("/tracking/limit", test_tracking_limit);
  g_test_add_func ("/virtual/grows-in-place", test_virtual_grows_in_place);
  g_test_add_func ("/virtual/unmaps-all", test_virtual_unmaps_all);

  return g_test_run ();
}
