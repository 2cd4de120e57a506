/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-files-private.h"

#include <gio/gfiledescriptorbased.h>

GBytes *
cug_file_map (GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileInputStream) input = NULL;
  g_autoptr (GMappedFile) mapping = NULL;

  if (g_file_query_file_type (file, G_FILE_QUERY_INFO_NONE, cancellable) == G_FILE_TYPE_SPECIAL)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "It is a device or a pipe: copy its contents to a regular file first");
  if (!g_file_is_native (file))
    return g_file_load_bytes (file, cancellable, NULL, error);

  input = g_file_read (file, cancellable, error);
  if (input == NULL)
    return NULL;

  mapping = g_mapped_file_new_from_fd (
      g_file_descriptor_based_get_fd (G_FILE_DESCRIPTOR_BASED (input)), FALSE, error);
  return mapping != NULL ? g_mapped_file_get_bytes (mapping) : NULL;
}

void
cug_file_blame (GFile *file, GError **error)
{
  g_autofree char *name = g_file_get_parse_name (file);

  if (error != NULL && (*error)->domain != G_IO_ERROR)
    g_prefix_error (error, "%s: ", name);
}
