/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How a file's memory reaches the device. */

#include "archive/cug-archive-private.h"
#include "archive/cug-regions-private.h"
#include "archive/fixture.h"

/* The loader's first slab, and part of a second. */
#define TWO_SLABS (137 * MIB)

static CugBuffer *
add_counting_input (CugGraph *graph, const char *name, CugBuffer *buffer)
{
  gsize size = cug_buffer_get_size (buffer);
  g_autofree guint32 *numbers = g_malloc (size);
  g_autoptr (CugStream) stream = test_new_stream ();

  for (guint i = 0; i < size / sizeof *numbers; i++)
    numbers[i] = i;
  assert_ok (cug_buffer_write_data (buffer, numbers, size, stream, &error));
  add_input (graph, name, buffer);
  return buffer;
}

static void
assert_port_equals (CugGraph *graph, const char *name, CugBuffer *expected)
{
  gsize size = cug_buffer_get_size (expected);
  g_autoptr (CugBuffer) buffer = cug_port_get_buffer (port_of (graph, name));
  g_autofree guint8 *ours = g_malloc (size), *theirs = g_malloc (size);

  test_read (buffer, ours, size);
  test_read (expected, theirs, size);
  g_assert_cmpmem (ours, size, theirs, size);
}

static void
test_cancelled_load (void)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  CugProgress progress = {
    .cancellable = cancellable,
    .func = cancel_once_under_way,
    .data = cancellable,
  };
  g_autoptr (CugGraph) graph = new_graph_of_size (4);
  g_autoptr (GError) during = NULL, before = NULL;
  g_autoptr (GFile) file = save_graph (graph);

  g_assert_null (cug_graph_load (test_get_device (), file, &progress, &during));
  g_assert_error (during, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_null (cug_graph_new_from_file (test_get_device (), file, cancellable, &before));
  g_assert_error (before, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
list_report (goffset done, goffset total, gpointer reports)
{
  g_array_append_val (reports, done);
}

static void
test_load_in_slabs (void)
{
  g_autoptr (GArray) reports = g_array_new (FALSE, FALSE, sizeof (goffset));
  CugProgress progress = { .func = list_report, .data = reports };
  g_autoptr (CugGraph) graph = new_graph (), loaded = NULL;
  g_autoptr (CugBuffer) weights = add_counting_input (graph, "weights", test_allocate (TWO_SLABS));
  g_autoptr (GFile) file = save_graph (graph);

  loaded = checked (cug_graph_load (test_get_device (), file, &progress, &error));
  assert_port_equals (loaded, "weights", weights);

  g_assert_cmpuint (reports->len, ==, 4);
  g_assert_cmpint (g_array_index (reports, goffset, 1), ==, 128 * MIB);
  g_assert_cmpint (g_array_index (reports, goffset, 2), ==, TWO_SLABS);
}

/* The code comes first in the file, so that the memory starts within a piece. */
static void
test_slabs_start_with_pieces (void)
{
  g_autoptr (GArray) reports = g_array_new (FALSE, FALSE, sizeof (goffset));
  CugProgress progress = { .func = list_report, .data = reports };
  g_autoptr (CugBuffer) x = new_number (1), y = new_number (2);
  g_autoptr (CugGraph) graph = new_step_graph (x, y), loaded = NULL;
  g_autoptr (CugBuffer) weights = add_counting_input (graph, "weights", test_allocate (21 * MIB));
  g_autoptr (GFile) file = save_graph (graph);
  goffset first_slab, code;

  loaded = checked (cug_graph_load (test_get_device (), file, &progress, &error));
  assert_port_equals (loaded, "weights", weights);

  g_assert_cmpuint (reports->len, ==, 4);
  first_slab = g_array_index (reports, goffset, 1);
  code = g_array_index (reports, goffset, 3) - g_array_index (reports, goffset, 2);
  g_assert_cmpint ((code + first_slab) % CUG_PIECE_SIZE, ==, 0);
}

static void
test_slabs_follow_the_speed (void)
{
  const GTimeSpan millisecond = G_TIME_SPAN_MILLISECOND;

  g_assert_cmpuint (cug_regions_size_next_slab (128 * MIB, 25 * millisecond), ==, 512 * MIB);
  g_assert_cmpuint (cug_regions_size_next_slab (1024 * MIB, 400 * millisecond), ==, 256 * MIB);
  g_assert_cmpuint (cug_regions_size_next_slab (128 * MIB, G_TIME_SPAN_MINUTE), ==, 128 * MIB);
  g_assert_cmpuint (cug_regions_size_next_slab (128 * MIB, 0), ==, (guint64) 2048 * MIB);
}

/* The verifier starts no thread for three pieces, so the upload compares the two whole ones. */
static void
test_upload_finds_damage (void)
{
  g_autoptr (CugGraph) graph = new_graph (), loaded = NULL;
  g_autoptr (CugBuffer) weights = add_counting_input (graph, "weights", test_allocate (11 * MIB));
  gsize size;
  g_autofree guint8 *data = g_bytes_unref_to_data (graph_to_bytes (graph), &size);
  g_autoptr (GBytes) bytes = g_bytes_new_static (data, size);

  for (gsize place = MIB / 2; place < size; place += MIB)
    {
      g_autofree char *pattern =
          g_strdup_printf ("*damaged*byte %zu on*", place - place % CUG_PIECE_SIZE);

      data[place] ^= 1;
      assert_fails (cug_archive_new_from_bytes (test_get_device (), bytes, &error),
                    INVALID_ARGUMENT, pattern);
      data[place] ^= 1;
    }

  loaded = graph_from_bytes (bytes);
  assert_port_equals (loaded, "weights", weights);
}

static void
damage_once_uploaded (goffset done, goffset total, gpointer file)
{
  g_autoptr (GFileIOStream) io = NULL;

  if (done == 0)
    return;

  io = checked (g_file_open_readwrite (file, NULL, &error));
  assert_ok (g_seekable_seek (G_SEEKABLE (io), 5 * MIB, G_SEEK_SET, NULL, &error));
  assert_ok (g_output_stream_write_all (g_io_stream_get_output_stream (G_IO_STREAM (io)), "damage",
                                        6, NULL, NULL, &error));
}

static void
test_uploaded_piece_is_read_once (void)
{
  g_autoptr (CugGraph) graph = new_graph (), loaded = NULL;
  g_autoptr (CugBuffer) weights = add_counting_input (graph, "weights", test_allocate (11 * MIB));
  g_autoptr (GFile) file = save_graph (graph);
  CugProgress progress = { .func = damage_once_uploaded, .data = file };

  loaded = checked (cug_graph_load (test_get_device (), file, &progress, &error));
  assert_port_equals (loaded, "weights", weights);
  assert_fails (cug_graph_new_from_file (test_get_device (), file, NULL, &error), INVALID_ARGUMENT,
                "*damaged*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/archive/loading/cancelled", test_cancelled_load);
  g_test_add_func ("/archive/loading/in-slabs", test_load_in_slabs);
  g_test_add_func ("/archive/loading/slabs-start-with-pieces", test_slabs_start_with_pieces);
  g_test_add_func ("/archive/loading/slabs-follow-the-speed", test_slabs_follow_the_speed);
  g_test_add_func ("/archive/loading/upload-finds-damage", test_upload_finds_damage);
  g_test_add_func ("/archive/loading/uploaded-piece-is-read-once",
                   test_uploaded_piece_is_read_once);

  return g_test_run ();
}
