/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/fixture.h"

#define SIZE (4 * GIB + 64)

/* Skips the test, and returns NULL, if there is no room. */
static CugBuffer *
allocate_large (void)
{
  g_autoptr (CugMemoryResource) resource = new_resource (DEVICE, "release-threshold", (gint64) 0);

  test_collect ();
  if (result_of (cug_device_get_free_memory (test_get_device (), &error)) >= 6 * GIB)
    return allocate_from (resource, SIZE);

  g_test_skip ("The device lacks 6 GiB of free memory");
  return NULL;
}

static void
test_markers (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = allocate_large ();
  g_autoptr (CugStridedView) markers = NULL;
  g_autoptr (CugBuffer) far = NULL;

  if (buffer == NULL)
    return;

  for (guint64 edge = 2 * GIB; edge < SIZE; edge += 2 * GIB)
    {
      g_autoptr (CugBuffer) window = slice_of (buffer, edge - 64, 128);

      assert_ok (cug_buffer_fill (window, 0x0202020202020202, 8, stream, &error));
    }

  /* Two bytes on each side of 2 GiB, and of 4 GiB. */
  assert_ok (markers = cug_strided_view_new_strided (buffer, CUG_DATA_TYPE_UINT8, DIMENSIONS (2, 4),
                                                     DIMENSIONS (2 * GIB, 1), 2 * GIB - 2, &error));
  assert_ok (cug_strided_view_fill (markers, CUG_ARG (3), stream, &error));
  far = slice_of (buffer, SIZE - 4, 4);
  assert_ok (cug_buffer_write_data (far, "\4\4\4\4", 4, stream, &error));

  for (guint64 edge = 2 * GIB; edge < SIZE; edge += 2 * GIB)
    {
      test_assert_bytes (buffer, edge - 60, 58, 2);
      test_assert_bytes (buffer, edge - 2, 4, 3);
      test_assert_bytes (buffer, edge + 2, 58, 2);
    }
  test_assert_bytes (buffer, SIZE - 4, 4, 4);
}

static void
test_whole_fills (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) buffer = allocate_large ();

  /* Width 1 is the driver's fill, and width 8 is a kernel. */
  for (guint width = 1; buffer != NULL && width <= 8; width *= 8)
    {
      assert_ok (
          cug_buffer_fill (buffer, width == 1 ? 1 : 0x0808080808080808, width, stream, &error));
      wait_for (stream);
      for (guint64 offset = 0; offset < SIZE; offset += GIB)
        test_assert_bytes (buffer, offset, 64, width);
    }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/over-4-gib/markers", test_markers);
  /* On the CPU device this touches 4 GiB of the host's pages, so it needs `-m slow`. */
  if (g_test_slow () || g_str_has_prefix (g_getenv ("CUG_DEVICE"), "cuda"))
    g_test_add_func ("/over-4-gib/whole-fills", test_whole_fills);

  return g_test_run ();
}
