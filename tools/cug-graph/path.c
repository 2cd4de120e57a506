/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "path.h"

#include "failure.h"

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

  return g_file_test (folder, G_FILE_TEST_IS_DIR) ||
         fail (error, "There is no folder “%s”", folder);
}
