/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A file is written whole or not at all. */

#include "archive/cug-archive-private.h"
#include "archive/fixture.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#define OLD_CONTENTS "the old file"

/* The writer reports progress once within so much. */
#define LARGE_SIZE (33 * MIB)

#define NOBODY 65534

static GError *
try_to_save (CugGraph *graph, GFile *file, GCancellable *cancellable)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  GError *error = NULL;
  gboolean is_saved = cug_graph_save (graph, file, stream, cancellable, &error);

  g_assert_cmpint (is_saved, ==, error == NULL);
  return error;
}

static GFile *
new_old_file (void)
{
  GFile *file = new_scratch_file ();

  assert_ok (g_file_set_contents (g_file_peek_path (file), OLD_CONTENTS, -1, &error));
  return file;
}

static void
assert_is_old (GFile *file)
{
  g_autofree char *contents = NULL;

  assert_ok (g_file_load_contents (file, NULL, &contents, NULL, NULL, &error));
  g_assert_cmpstr (contents, ==, OLD_CONTENTS);
}

static void
assert_is_alone (GFile *file)
{
  g_autofree char *path = g_path_get_dirname (g_file_peek_path (file));
  g_autoptr (GDir) folder = checked (g_dir_open (path, 0, &error));

  g_assert_cmpstr (g_dir_read_name (folder), ==, "graph.cug");
  g_assert_cmpstr (g_dir_read_name (folder), ==, NULL);
}

static void
test_replacing_keeps_mode_and_link (void)
{
  g_autoptr (GFile) file = new_old_file (), link = new_scratch_file ();
  g_autoptr (CugGraph) graph = new_graph_of_size (4), loaded = NULL;
  GStatBuf status;

  g_assert_no_errno (g_chmod (g_file_peek_path (file), 0640));
  assert_ok (g_file_make_symbolic_link (link, g_file_peek_path (file), NULL, &error));
  g_assert_no_error (try_to_save (graph, link, NULL));

  loaded = load_graph (file);
  assert_port (loaded, "weights", 0x01010101);
  assert_is_alone (file);
  g_assert_true (g_file_test (g_file_peek_path (link), G_FILE_TEST_IS_SYMLINK));
  g_assert_no_errno (g_stat (g_file_peek_path (file), &status));
  g_assert_cmphex (status.st_mode & 0777, ==, 0640);
}

static void
test_replacing_keeps_owner (void)
{
  g_autoptr (GFile) file = new_old_file ();
  g_autoptr (CugGraph) graph = new_graph_of_size (4);
  GStatBuf status;

  if (chown (g_file_peek_path (file), NOBODY, NOBODY) != 0)
    {
      g_test_skip ("Only the superuser can give a file away");
      return;
    }

  g_assert_no_error (try_to_save (graph, file, NULL));
  g_assert_no_errno (g_stat (g_file_peek_path (file), &status));
  g_assert_cmpuint (status.st_uid, ==, NOBODY);
  g_assert_cmpuint (status.st_gid, ==, NOBODY);
}

static void
test_read_only_file (void)
{
  g_autoptr (GFile) file = new_old_file ();
  g_autoptr (CugGraph) graph = new_graph_of_size (4);
  g_autoptr (GError) error = NULL;

  g_assert_no_errno (g_chmod (g_file_peek_path (file), 0444));
  if (g_access (g_file_peek_path (file), W_OK) == 0)
    {
      g_test_skip ("The superuser may write any file");
      return;
    }

  error = try_to_save (graph, file, NULL);
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED);
  assert_is_old (file);
}

static void
test_bad_places (void)
{
  g_autoptr (GFile) file = new_scratch_file (), folder = g_file_get_parent (file);
  g_autoptr (GFile) below = g_file_get_child (file, "lost.cug");
  g_autoptr (CugGraph) graph = new_graph_of_size (4);
  g_autoptr (GError) missing = try_to_save (graph, below, NULL);
  g_autoptr (GError) taken = try_to_save (graph, folder, NULL);

  g_assert_error (missing, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
  assert_matches (missing->message, "*lost.cug*");
  g_assert_error (taken, G_IO_ERROR, G_IO_ERROR_IS_DIRECTORY);
}

static void
test_full_device (void)
{
  g_autoptr (GFile) full = g_file_new_for_path ("/dev/full");
  g_autoptr (CugGraph) graph = new_graph_of_size (4);
  g_autoptr (GError) error = NULL;

  if (g_file_query_file_type (full, G_FILE_QUERY_INFO_NONE, NULL) != G_FILE_TYPE_SPECIAL)
    {
      g_test_skip ("There is no /dev/full");
      return;
    }

  error = try_to_save (graph, full, NULL);
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_NO_SPACE);
  assert_matches (error->message, "Cannot write /dev/full: *");
}

/* Half of the file fits. Then the process gets SIGXFSZ, which kills it unless it is ignored. */
static GError *
save_beyond_limit (GFile *file, void (*handler) (int))
{
  g_autoptr (CugGraph) graph = new_graph_of_size (MIB);

  /* The device may use files for its own memory. */
  g_bytes_unref (graph_to_bytes (graph));

  signal (SIGXFSZ, handler);
  g_assert_no_errno (setrlimit (RLIMIT_CORE, &(struct rlimit){ 0 }));
  g_assert_no_errno (setrlimit (RLIMIT_FSIZE, &(struct rlimit){ MIB / 2, MIB / 2 }));
  return try_to_save (graph, file, NULL);
}

static void
test_full_disk (void)
{
  g_autoptr (GFile) file = NULL;

  if (get_handed_file () != NULL)
    {
      g_autoptr (GError) error = save_beyond_limit (get_handed_file (), SIG_IGN);

      g_assert_nonnull (error);
      g_assert_cmpuint (error->domain, ==, G_IO_ERROR);
      return;
    }

  file = new_old_file ();
  run_in_fresh_process (file, NULL, NULL);
  assert_is_old (file);
  assert_is_alone (file);
}

static gboolean
has_unnamed_files (GFile *file)
{
  g_autofree char *folder = g_path_get_dirname (g_file_peek_path (file));
  int descriptor = open (folder, O_TMPFILE | O_WRONLY, 0600);

  return descriptor >= 0 && g_close (descriptor, NULL);
}

static void
test_killed_process (void)
{
  g_autoptr (GSubprocess) process = NULL;
  g_autoptr (GFile) file = NULL;

  if (get_handed_file () != NULL)
    {
      g_assert_no_error (save_beyond_limit (get_handed_file (), SIG_DFL));
      return;
    }

  file = new_old_file ();
  process = start_fresh_process (file, NULL, NULL);
  assert_ok (g_subprocess_wait (process, NULL, &error));
  g_assert_true (g_subprocess_get_if_signaled (process));
  g_assert_cmpint (g_subprocess_get_term_sig (process), ==, SIGXFSZ);
  assert_is_old (file);
  if (has_unnamed_files (file))
    assert_is_alone (file);
}

/* The private forms report on the working thread, so the moment is certain. */
static void
test_cancelled_save (gconstpointer size)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  CugProgress progress = {
    .cancellable = cancellable,
    .func = cancel_once_under_way,
    .data = cancellable,
  };
  g_autoptr (CugGraph) graph = new_graph_of_size (GPOINTER_TO_SIZE (size));
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugSave) save = checked (cug_graph_begin_save (graph, stream, &error));
  g_autoptr (GError) during = NULL, before = NULL;
  g_autoptr (GFile) file = new_old_file ();

  g_assert_false (cug_save_to_file (save, file, &progress, &during));
  g_assert_error (during, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  before = try_to_save (graph, file, cancellable);
  g_assert_error (before, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  assert_is_old (file);
  assert_is_alone (file);
}

static void
test_link_to_new_file (void)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  CugProgress progress = {
    .cancellable = cancellable,
    .func = cancel_once_under_way,
    .data = cancellable,
  };
  g_autoptr (CugGraph) graph = new_graph_of_size (4), loaded = NULL;
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugSave) save = checked (cug_graph_begin_save (graph, stream, &error));
  g_autoptr (GFile) file = new_scratch_file (), folder = g_file_get_parent (file);
  g_autoptr (GFile) link = g_file_get_child (folder, "latest.cug");

  assert_ok (g_file_make_symbolic_link (link, "graph.cug", NULL, &error));
  g_assert_false (cug_save_to_file (save, link, &progress, NULL));
  g_assert_false (g_file_query_exists (file, NULL));

  g_assert_no_error (try_to_save (graph, link, NULL));
  loaded = load_graph (file);
  assert_port (loaded, "weights", 0x01010101);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/archive/writing/replacing-keeps-mode-and-link",
                   test_replacing_keeps_mode_and_link);
  g_test_add_func ("/archive/writing/replacing-keeps-owner", test_replacing_keeps_owner);
  g_test_add_func ("/archive/writing/read-only-file", test_read_only_file);
  g_test_add_func ("/archive/writing/link-to-new-file", test_link_to_new_file);
  g_test_add_func ("/archive/writing/bad-places", test_bad_places);
  g_test_add_func ("/archive/writing/full-device", test_full_device);
  g_test_add_func ("/archive/writing/full-disk", test_full_disk);
  g_test_add_func ("/archive/writing/killed-process", test_killed_process);
  g_test_add_data_func ("/archive/writing/cancelled-halfway", GSIZE_TO_POINTER (LARGE_SIZE),
                        test_cancelled_save);
  g_test_add_data_func ("/archive/writing/cancelled-at-the-end", GSIZE_TO_POINTER (4),
                        test_cancelled_save);

  return g_test_run ();
}
