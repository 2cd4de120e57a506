/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "path.h"

#include "archive/cug-whole-file-private.h"
#include "failure.h"

typedef struct
{
  const GOutputVector *parts;
  gsize n_parts;
} Contents;

GFile *
path_to_file (const char *path)
{
  const char *slash = strrchr (path, '/');
  g_autofree char *given_folder = g_path_get_dirname (path);
  g_autofree char *folder = realpath (given_folder, NULL);

  if (folder == NULL)
    return g_file_new_for_path (path);

  return g_file_new_build_filename (folder, slash != NULL ? slash + 1 : path, NULL);
}

gboolean
path_check_folder (const char *path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);

  if (!g_file_test (folder, G_FILE_TEST_IS_DIR))
    return fail (error, "There is no folder “%s”", folder);

  return TRUE;
}

static gboolean
write_contents (GOutputStream *output, gpointer data, GError **error)
{
  const Contents *contents = data;

  /* With GLib 2.74, g_output_stream_writev_all() prints a warning when a Unix stream fails. */
  for (gsize i = 0; i < contents->n_parts; i++)
    if (!g_output_stream_write_all (output, contents->parts[i].buffer, contents->parts[i].size,
                                    NULL, NULL, error))
      return FALSE;

  return TRUE;
}

static gboolean
names_open_descriptor (const char *path)
{
  return g_str_equal (path, "/dev/stdout") || g_str_equal (path, "/dev/stderr") ||
         g_str_has_prefix (path, "/dev/fd/") || g_str_has_prefix (path, "/proc/self/fd/");
}

gboolean
path_write (const char *path, const GOutputVector *parts, gsize n_parts, GError **error)
{
  g_autoptr (GFile) file = path_to_file (path);
  Contents contents = { .parts = parts, .n_parts = n_parts };

  /* Whoever holds the descriptor would never see a file that took the place of its own. */
  if (names_open_descriptor (path))
    return cug_file_write_in_place (file, write_contents, &contents, NULL, error);

  return cug_file_write_whole (file, write_contents, &contents, NULL, error);
}
