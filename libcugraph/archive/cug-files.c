/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-files-private.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gfiledescriptorbased.h>
#include <unistd.h>

#define ATTRIBUTES G_FILE_ATTRIBUTE_STANDARD_TYPE "," G_FILE_ATTRIBUTE_UNIX_MODE

GBytes *
cug_file_map (GFile *file, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileInputStream) input = NULL;
  g_autoptr (GMappedFile) mapping = NULL;

  if (g_file_query_file_type (file, G_FILE_QUERY_INFO_NONE, cancellable) == G_FILE_TYPE_SPECIAL)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "It is a device or a pipe: read it, and use Archive.new_from_bytes()");
  if (!g_file_is_native (file))
    return g_file_load_bytes (file, cancellable, NULL, error);

  input = g_file_read (file, cancellable, error);
  if (input == NULL)
    return NULL;

  mapping = g_mapped_file_new_from_fd (
      g_file_descriptor_based_get_fd (G_FILE_DESCRIPTOR_BASED (input)), FALSE, error);
  return mapping != NULL ? g_mapped_file_get_bytes (mapping) : NULL;
}

static GFile *
follow_links (GFile *file)
{
  g_autofree char *path = g_file_is_native (file) ? realpath (g_file_peek_path (file), NULL) : NULL;

  return path != NULL ? g_file_new_for_path (path) : g_object_ref (file);
}

static GFile *
name_sibling (GFile *file)
{
  g_autofree char *unique = g_uuid_string_random ();
  g_autofree char *name = g_strconcat (".cug-", unique, NULL);
  g_autoptr (GFile) folder = g_file_get_parent (file);

  return g_file_get_child (folder != NULL ? folder : file, name);
}

/* Otherwise a crash after the renaming could leave neither the old contents nor the new. */
static gboolean
flush_to_disk (GOutputStream *output, GError **error)
{
  if (!G_IS_FILE_DESCRIPTOR_BASED (output) ||
      fsync (g_file_descriptor_based_get_fd (G_FILE_DESCRIPTOR_BASED (output))) == 0)
    return TRUE;

  g_set_error (error, G_IO_ERROR, g_io_error_from_errno (errno), "Error writing to file: %s",
               g_strerror (errno));
  return FALSE;
}

/* @old describes what @file replaces, or is NULL. */
static gboolean
write_through_sibling (GFile *file,
                       GFileInfo *old,
                       CugWriteFunc func,
                       gpointer data,
                       GCancellable *cancellable,
                       GError **error)
{
  g_autoptr (GFile) sibling = name_sibling (file);
  g_autoptr (GOutputStream) output = (GOutputStream *) g_file_create (
      sibling, old != NULL ? G_FILE_CREATE_PRIVATE : G_FILE_CREATE_NONE, cancellable, error);

  if (output == NULL)
    {
      g_autofree char *name = g_file_get_parse_name (file);

      g_prefix_error (error, "Cannot write %s: ", name);
      return FALSE;
    }

  /* Not every file system has modes. */
  if (old != NULL)
    g_file_set_attributes_from_info (sibling, old, G_FILE_QUERY_INFO_NONE, NULL, NULL);

  if (func (output, data, error) && flush_to_disk (output, error) &&
      g_output_stream_close (output, cancellable, error) &&
      g_file_move (sibling, file, G_FILE_COPY_OVERWRITE | G_FILE_COPY_NO_FALLBACK_FOR_MOVE,
                   cancellable, NULL, NULL, error))
    return TRUE;

  g_file_delete (sibling, NULL, NULL);
  return FALSE;
}

gboolean
cug_file_write_whole (
    GFile *file, CugWriteFunc func, gpointer data, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFileInfo) old =
      g_file_query_info (file, ATTRIBUTES, G_FILE_QUERY_INFO_NONE, cancellable, NULL);
  g_autoptr (GOutputStream) output = NULL;

  if (old == NULL || g_file_info_get_file_type (old) == G_FILE_TYPE_REGULAR)
    {
      g_autoptr (GFile) target = follow_links (file);

      if (old != NULL)
        g_file_info_remove_attribute (old, G_FILE_ATTRIBUTE_STANDARD_TYPE);
      return write_through_sibling (target, old, func, data, cancellable, error);
    }

  /* A device or a pipe must not be replaced, and a folder is refused here. */
  output = (GOutputStream *) g_file_append_to (file, G_FILE_CREATE_NONE, cancellable, error);
  return output != NULL && func (output, data, error) &&
         g_output_stream_close (output, cancellable, error);
}

void
cug_file_blame (GFile *file, GError **error)
{
  g_autofree char *name = g_file_get_parse_name (file);

  if (error != NULL && (*error)->domain != G_IO_ERROR)
    g_prefix_error (error, "%s: ", name);
}
