/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "route.h"

#define GUARD 0xA5
#define SLOT (2 * KIB)

/* A buffer of guard bytes from each pooled and unpooled kind of memory that the device has. */
static GPtrArray *
allocate_each_kind (guint64 size)
{
  const GType types[] = { CUG_TYPE_DEVICE_MEMORY_RESOURCE, CUG_TYPE_PINNED_MEMORY_RESOURCE,
                          CUG_TYPE_UNIFIED_MEMORY_RESOURCE };
  guint n_types = cug_device_has_feature (test_get_device (), CUG_FEATURE_UNIFIED_MEMORY) ? 3 : 2;
  GPtrArray *buffers = g_ptr_array_new_with_free_func (g_object_unref);
  g_autofree guint8 *guards = memset (g_malloc (size), GUARD, size);

  for (guint i = 0; i < 2 * n_types; i++)
    {
      g_autoptr (CugMemoryResource) resource =
          checked (g_initable_new (types[i / 2], NULL, &error, "pooled", i % 2, NULL));

      g_ptr_array_add (buffers, allocate_from (resource, size));
      write_now (buffers->pdata[i], guards, size);
    }
  return buffers;
}

static void
repeat (guint8 *model, gsize size, gconstpointer pattern, gsize width)
{
  for (gsize i = 0; i < size; i++)
    model[i] = ((const guint8 *) pattern)[i % width];
}

static void
test_fill_integers (gconstpointer kind)
{
  static const struct
  {
    gint64 value;
    guint width;
    const char *bytes;
  } cases[] = {
    { 255, 1, "\xFF" },
    { -128, 1, "\x80" },
    { 0x1234, 2, "\x34\x12" },
    { -2, 2, "\xFE\xFF" },
    { 65535, 2, "\xFF\xFF" },
    { 0xDEADBEEF, 4, "\xEF\xBE\xAD\xDE" },
    { G_MININT32, 4, "\0\0\0\x80" },
    { -1, 4, "\xFF\xFF\xFF\xFF" },
    { 0x0102030405060708, 8, "\x08\x07\x06\x05\x04\x03\x02\x01" },
    { G_MININT64, 8, "\0\0\0\0\0\0\0\x80" },
  };
  static const guint counts[] = { 0, 1, 201 };
  guint8 model[G_N_ELEMENTS (cases) * G_N_ELEMENTS (counts) * SLOT];
  g_autoptr (GPtrArray) buffers = allocate_each_kind (sizeof model);
  Route route = route_begin (kind);

  memset (model, GUARD, sizeof model);
  for (guint i = 0; i < sizeof model / SLOT; i++)
    {
      guint k = i % G_N_ELEMENTS (cases), width = cases[k].width;
      guint64 offset = i * SLOT + 3 * (guint64) width,
              size = (guint64) counts[i / G_N_ELEMENTS (cases)] * width;

      repeat (model + offset, size, cases[k].bytes, width);
      for (guint b = 0; b < buffers->len; b++)
        {
          g_autoptr (CugBuffer) slice = slice_of (buffers->pdata[b], offset, size);

          assert_ok (route_fill (&route, slice, cases[k].value, width, &error));
        }
    }
  route_finish (&route);
  for (guint b = 0; b < buffers->len; b++)
    assert_contents (buffers->pdata[b], model, sizeof model);
}

static void
test_fill_patterns (gconstpointer kind)
{
  static const guint widths[] = { 1, 2, 3, 4, 8, 12, 16, 32, 64, 65, 200 };
  static const guint offsets[] = { 16, 1, 6 };
  guint8 model[G_N_ELEMENTS (widths) * G_N_ELEMENTS (offsets) * SLOT];
  g_autoptr (GPtrArray) buffers = allocate_each_kind (sizeof model);
  Route route = route_begin (kind);

  memset (model, GUARD, sizeof model);
  for (guint i = 0; i < sizeof model / SLOT; i++)
    {
      guint64 width = widths[i % G_N_ELEMENTS (widths)], size = 9 * width;
      guint64 offset = i * SLOT + offsets[i / G_N_ELEMENTS (widths)];
      g_autoptr (GBytes) pattern = new_random_bytes (width);

      repeat (model + offset, size, g_bytes_get_data (pattern, NULL), width);
      for (guint b = 0; b < buffers->len; b++)
        {
          g_autoptr (CugBuffer) slice = slice_of (buffers->pdata[b], offset, size);

          assert_ok (route_fill_pattern (&route, slice, pattern, &error));
        }
    }
  route_finish (&route);
  for (guint b = 0; b < buffers->len; b++)
    assert_contents (buffers->pdata[b], model, sizeof model);
}

static void
test_refusals_write_nothing (gconstpointer kind)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (64, GUARD);
  g_autoptr (CugBuffer) odd = slice_of (buffer, 1, 16);
  g_autoptr (CugBuffer) overlapping = slice_of (buffer, 16, 16);
  g_autoptr (CugBuffer) ragged = slice_of (buffer, 32, 10);
  g_autoptr (GBytes) three = new_random_bytes (3);
  g_autoptr (GBytes) nothing = g_bytes_new (NULL, 0);
  Route route = route_begin (kind);

  assert_fails (route_fill (&route, buffer, 256, 1, &error), INVALID_ARGUMENT,
                "*value 256*width of 1*");
  assert_fails (route_fill (&route, buffer, -129, 1, &error), INVALID_ARGUMENT, "*value -129*");
  assert_fails (route_fill (&route, buffer, 65536, 2, &error), INVALID_ARGUMENT, "*value 65536*");
  assert_fails (route_fill (&route, buffer, 4 * GIB, 4, &error), INVALID_ARGUMENT,
                "*value 4294967296*");
  assert_fails (route_fill (&route, buffer, 0, 0, &error), INVALID_ARGUMENT, "*width*not 0*");
  assert_fails (route_fill (&route, buffer, 0, 3, &error), INVALID_ARGUMENT, "*width*not 3*");
  assert_fails (route_fill (&route, buffer, 0, 16, &error), INVALID_ARGUMENT, "*width*not 16*");
  assert_fails (route_fill (&route, odd, 0, 2, &error), INVALID_ARGUMENT, "*offset*");
  assert_fails (route_fill (&route, odd, 0, 8, &error), INVALID_ARGUMENT, "*offset*");
  assert_fails (route_fill (&route, ragged, 0, 4, &error), INVALID_ARGUMENT, "*size, 10*");
  assert_fails (route_fill_pattern (&route, buffer, three, &error), INVALID_ARGUMENT, "*size, 64*");
  assert_fails (route_fill_pattern (&route, buffer, nothing, &error), INVALID_ARGUMENT, "*empty*");
  assert_fails (route_copy (&route, odd, overlapping, &error), INVALID_ARGUMENT, "*overlap*");
  assert_fails (route_copy (&route, buffer, buffer, &error), INVALID_ARGUMENT, "*overlap*");
  assert_fails (route_copy (&route, ragged, odd, &error), INVALID_ARGUMENT, "*16*10*");
  route_finish (&route);
  test_assert_bytes (buffer, 0, 64, GUARD);
}

static void
test_copy_between_kinds (gconstpointer kind)
{
  g_autoptr (GPtrArray) sources = allocate_each_kind (101);
  guint8 model[6 * 128];
  g_autoptr (GPtrArray) destinations = allocate_each_kind (sizeof model);
  Route route = route_begin (kind);

  memset (model, GUARD, sizeof model);
  for (gsize s = 0; s < sources->len; s++)
    {
      for (gsize i = 0; i < 101; i++)
        model[s * 128 + 3 + i] = s + i;
      write_now (sources->pdata[s], model + s * 128 + 3, 101);
      for (guint d = 0; d < destinations->len; d++)
        {
          g_autoptr (CugBuffer) slice = slice_of (destinations->pdata[d], s * 128 + 3, 101);

          assert_ok (route_copy (&route, slice, sources->pdata[s], &error));
        }
    }
  route_finish (&route);
  for (guint d = 0; d < destinations->len; d++)
    assert_contents (destinations->pdata[d], model, sizeof model);
}

static void
test_zero_bytes (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) empty = test_allocate (0);
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (0);
  g_autoptr (GBytes) mapping = checked (cug_buffer_map (pinned, &error));
  g_autoptr (GBytes) bytes = checked (cug_buffer_read (empty, stream, &error));
  g_autoptr (GAsyncResult) result = NULL;

  g_assert_cmpuint (g_bytes_get_size (mapping) + g_bytes_get_size (bytes), ==, 0);
  assert_ok (cug_buffer_write (empty, bytes, stream, &error));
  assert_ok (cug_buffer_copy_batch (&empty, 1, &pinned, 1, stream, &error));
  assert_ok (cug_buffer_copy_batch (NULL, 0, NULL, 0, stream, &error));
  cug_buffer_write_async (empty, bytes, stream, NULL, store_result, &result);
  assert_ok (cug_buffer_write_finish (empty, await_result (&result), &error));

  for (RouteKind kind = ROUTE_STREAM; kind <= ROUTE_NODES; kind++)
    {
      Route route = route_begin (GINT_TO_POINTER (kind));

      assert_ok (route_copy (&route, empty, pinned, &error));
      assert_ok (route_fill (&route, empty, 1, 8, &error));
      route_finish (&route);
    }
}

static void
test_slices (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate (100);
  g_autoptr (CugBuffer) slice = slice_of (buffer, 10, 50);
  g_autoptr (CugBuffer) nested = slice_of (slice, 45, 5);
  g_autoptr (CugBuffer) end = slice_of (buffer, 100, 0);

  g_assert_cmphex (cug_buffer_get_address (nested), ==, cug_buffer_get_address (buffer) + 55);
  g_assert_cmpuint (cug_buffer_get_size (end), ==, 0);
  assert_fails (cug_buffer_slice (slice, 45, 6, &error), INVALID_ARGUMENT,
                "*6 bytes at offset 45*50*");
  assert_fails (cug_buffer_slice (buffer, 101, 0, &error), INVALID_ARGUMENT, "*does not fit*");
  assert_fails (cug_buffer_slice (buffer, 2, G_MAXUINT64, &error), INVALID_ARGUMENT,
                "*does not fit*");
  assert_fails (cug_buffer_slice (buffer, G_MAXUINT64, 2, &error), INVALID_ARGUMENT,
                "*does not fit*");
}

static void
check_round_trip (CugBuffer *whole, guint64 size)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = slice_of (whole, 3, size);
  g_autoptr (GBytes) bytes = new_random_bytes (size);
  g_autoptr (GBytes) found = NULL;

  /* Both transfers must follow the work that is on the stream. */
  assert_ok (cug_buffer_fill (whole, GUARD, 1, stream, &error));
  assert_ok (cug_buffer_write (buffer, bytes, stream, &error));
  assert_ok (found = cug_buffer_read (buffer, stream, &error));
  g_assert_true (g_bytes_equal (found, bytes));
  test_assert_bytes (whole, 0, 3, GUARD);
  test_assert_bytes (whole, 3 + size, 3, GUARD);

  assert_ok (cug_buffer_fill (whole, 1, 1, stream, &error));
  g_bytes_unref (found);
  assert_ok (found = cug_buffer_read (buffer, stream, &error));
  g_assert_cmpuint (((const guint8 *) g_bytes_get_data (found, NULL))[size - 1], ==, 1);
}

/* Transfers of 8 MiB and more are staged, in chunks of 4 MiB. */
static void
test_transfers (void)
{
  static const guint64 sizes[] = { 1,           32 * KIB + 1, 128 * KIB,    MIB,          MIB + 1,
                                   8 * MIB - 1, 8 * MIB,      70 * MIB + 5, 128 * MIB + 3 };
  g_autoptr (CugBuffer) device = test_allocate (129 * MIB);
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (9 * MIB);

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    check_round_trip (device, sizes[i]);
  check_round_trip (pinned, 8 * MIB + 1);
}

static void
test_transfers_unified (void)
{
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) buffer = NULL;

  require_feature (UNIFIED_MEMORY);
  resource = new_resource (UNIFIED);
  check_round_trip (buffer = allocate_from (resource, 9 * MIB), 8 * MIB + 1);
}

static gpointer
transfer_on_thread (gpointer size)
{
  g_autoptr (CugBuffer) buffer = test_allocate (GPOINTER_TO_SIZE (size) + 6);

  check_round_trip (buffer, GPOINTER_TO_SIZE (size));
  return NULL;
}

static void
test_transfers_side_by_side (void)
{
  GThread *thread = g_thread_new ("transfer", transfer_on_thread, GSIZE_TO_POINTER (17 * MIB));

  transfer_on_thread (GSIZE_TO_POINTER (18 * MIB));
  g_thread_join (thread);
}

static void
test_transfers_on_builder (void)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (4, 0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  CugStream *stream = CUG_STREAM (builder);
  char text[] = "abcd";

  assert_ok (cug_buffer_write_data (buffer, text, 4, stream, &error));
  text[0] = 'X';
  assert_fails (cug_buffer_read (buffer, stream, &error), CAPTURE, "?*");
  assert_fails (cug_buffer_write_data (buffer, text, 3, stream, &error), INVALID_ARGUMENT,
                "*3 bytes*4*");
  assert_fails (cug_buffer_read_data (buffer, text, 5, stream, &error), INVALID_ARGUMENT,
                "*5 bytes*4*");
  test_assert_bytes (buffer, 0, 4, 0);
  run_capture (builder);
  assert_contents (buffer, "abcd", 4);
}

static void
test_batch (gconstpointer kind)
{
  g_autoptr (CugBuffer) buffer = test_allocate_filled (8, '.');
  g_autoptr (CugBuffer) device = test_allocate_filled (2, 'd');
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (3);
  g_autoptr (CugBuffer) first = slice_of (buffer, 0, 2);
  g_autoptr (CugBuffer) second = slice_of (buffer, 2, 3);
  g_autoptr (CugBuffer) third = slice_of (buffer, 6, 2);
  g_autoptr (CugBuffer) spared = test_allocate_filled (2, GUARD);
  CugBuffer *destinations[] = { first, second, third }, *sources[] = { device, pinned, device };
  Route route = route_begin (kind);

  write_now (pinned, "pin", 3);
  assert_ok (cug_buffer_copy_batch (destinations, 3, sources, 3, route.stream, &error));

  destinations[0] = destinations[2] = spared;
  assert_fails (cug_buffer_copy_batch (destinations, 3, sources, 3, route.stream, &error),
                INVALID_ARGUMENT, "*overlaps*");
  assert_fails (cug_buffer_copy_batch (destinations, 2, sources, 3, route.stream, &error),
                INVALID_ARGUMENT, "*2 destinations for 3*");
  sources[1] = device;
  assert_fails (cug_buffer_copy_batch (destinations, 2, sources, 2, route.stream, &error),
                INVALID_ARGUMENT, "Copy 1: *");
  route_finish (&route);
  assert_contents (buffer, "ddpin.dd", 8);
  test_assert_bytes (spared, 0, 2, GUARD);
}

static void
test_map (void)
{
  g_autoptr (CugMemoryResource) pinned = new_resource (PINNED);
  g_autoptr (CugMemoryResource) tracker =
      checked (cug_tracking_memory_resource_new (pinned, &error));
  g_autoptr (CugBuffer) buffer = allocate_from (tracker, 4);
  g_autoptr (CugBuffer) slice = slice_of (buffer, 1, 2);
  GBytes *mapping = checked (cug_buffer_map (slice, &error));
  char *text = (char *) g_bytes_get_data (mapping, NULL);

  write_now (buffer, "abcd", 4);
  text[0] = 'B';
  assert_contents (buffer, "aBcd", 4);

  cug_buffer_close (buffer);
  g_assert_cmpuint (count_live_bytes (tracker), ==, 4);
  g_assert_cmpmem (text, g_bytes_get_size (mapping), "Bc", 2);
  g_bytes_unref (mapping);
  test_collect ();
  g_assert_cmpuint (count_live_bytes (tracker), ==, 0);
}

static void
test_wrap_finds_the_kind (void)
{
  g_autoptr (GPtrArray) buffers = allocate_each_kind (64);

  for (guint i = 0; i < buffers->len; i++)
    {
      g_autoptr (CugBuffer) wrapped = checked (cug_buffer_new_from_address (
          test_get_device (), cug_buffer_get_address (buffers->pdata[i]) + 8, 56, buffers->pdata[i],
          &error));

      g_assert_cmpint (cug_buffer_get_kind (wrapped), ==, cug_buffer_get_kind (buffers->pdata[i]));
      g_assert_null (cug_buffer_get_memory_resource (wrapped));
      test_assert_bytes (wrapped, 0, 56, GUARD);
    }
  assert_fails (cug_buffer_new_from_address (test_get_device (), 0, 8, NULL, &error),
                INVALID_ARGUMENT, "*not one range*");
  assert_fails (cug_buffer_new_from_address (test_get_device (), G_MAXUINT64 - 3, 8, NULL, &error),
                INVALID_ARGUMENT, "*overflows*");
}

static void
test_wrap_pageable (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) device = test_allocate_filled (4, 'd');
  char text[] = "....";
  int destroyed = 0;
  CugBuffer *host = checked (cug_buffer_new_from_address_full (test_get_device (), (guintptr) text,
                                                               4, &destroyed, count_call, &error));

  g_assert_cmpint (cug_buffer_get_kind (host), ==, CUG_MEMORY_KIND_HOST);
  assert_fails (cug_buffer_fill (host, 0, 1, stream, &error), INVALID_ARGUMENT, "*pageable*");
  assert_ok (cug_buffer_copy_to (device, host, stream, &error));
  g_assert_finalize_object (host);
  g_assert_cmpint (destroyed, ==, 0);
  test_collect ();
  g_assert_cmpint (destroyed, ==, 1);
  g_assert_cmpstr (text, ==, "dddd");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_for_each_route ("/buffer/fill-integers", test_fill_integers);
  add_for_each_route ("/buffer/fill-patterns", test_fill_patterns);
  add_for_each_route ("/buffer/refusals-write-nothing", test_refusals_write_nothing);
  add_for_each_route ("/buffer/copy-between-kinds", test_copy_between_kinds);
  g_test_add_func ("/buffer/zero-bytes", test_zero_bytes);
  g_test_add_func ("/buffer/slices", test_slices);
  g_test_add_func ("/buffer/transfers/sizes", test_transfers);
  g_test_add_func ("/buffer/transfers/unified", test_transfers_unified);
  g_test_add_func ("/buffer/transfers/side-by-side", test_transfers_side_by_side);
  g_test_add_func ("/buffer/transfers/on-builder", test_transfers_on_builder);
  g_test_add_data_func ("/buffer/batch/stream", GINT_TO_POINTER (ROUTE_STREAM), test_batch);
  g_test_add_data_func ("/buffer/batch/capture", GINT_TO_POINTER (ROUTE_CAPTURE), test_batch);
  g_test_add_func ("/buffer/map", test_map);
  g_test_add_func ("/buffer/wrap/finds-the-kind", test_wrap_finds_the_kind);
  g_test_add_func ("/buffer/wrap/pageable", test_wrap_pageable);

  return g_test_run ();
}
