/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/cug-whole-file-private.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gfiledescriptorbased.h>
#include <gio/gunixoutputstream.h>
#include <unistd.h>

/* What a file passes on to the one that replaces it. */
#define KEPT_ATTRIBUTES                                                                            \
  G_FILE_ATTRIBUTE_UNIX_MODE "," G_FILE_ATTRIBUTE_UNIX_UID "," G_FILE_ATTRIBUTE_UNIX_GID

#define OWN_DESCRIPTORS "/proc/self/fd"

/* As in Linux. */
#define MOST_LINKS_FOLLOWED 40

static gboolean
fail_with_errno (int code, GError **error)
{
  g_set_error_literal (error, G_IO_ERROR, g_io_error_from_errno (code), g_strerror (code));
  return FALSE;
}

/* realpath() alone would not do, since the last link may name a file that is not there yet. */
static GFile *
follow_links (GFile *file, GError **error)
{
  g_autofree char *path = g_file_is_native (file) ? g_file_get_path (file) : NULL;

  if (path == NULL)
    return g_object_ref (file);

  for (guint i = 0; i <= MOST_LINKS_FOLLOWED; i++)
    {
      g_autofree char *given_folder = g_path_get_dirname (path);
      g_autofree char *name = g_path_get_basename (path);
      g_autofree char *target = g_file_read_link (path, NULL);
      g_autofree char *folder = realpath (given_folder, NULL);

      if (folder == NULL)
        {
          fail_with_errno (errno, error);
          return NULL;
        }
      if (target == NULL)
        return g_file_new_build_filename (folder, name, NULL);

      g_free (path);
      path = g_build_filename (g_path_is_absolute (target) ? "/" : folder, target, NULL);
    }

  fail_with_errno (ELOOP, error);
  return NULL;
}

static GFile *
name_sibling (GFile *file)
{
  g_autofree char *unique = g_uuid_string_random ();
  g_autofree char *name = g_strconcat (".cug-", unique, NULL);
  g_autoptr (GFile) folder = g_file_get_parent (file);

  return g_file_get_child (folder != NULL ? folder : file, name);
}

static int
get_descriptor (GOutputStream *output)
{
  return g_file_descriptor_based_get_fd (G_FILE_DESCRIPTOR_BASED (output));
}

/* A file with no name vanishes if the process is killed. Returns NULL where there can be none. */
static GOutputStream *
create_unnamed_file (GFile *sibling, gboolean is_private)
{
  g_autofree char *folder = NULL;
  int descriptor;

  if (!g_file_is_native (sibling) || !g_file_test (OWN_DESCRIPTORS, G_FILE_TEST_IS_DIR))
    return NULL;

  folder = g_path_get_dirname (g_file_peek_path (sibling));
  descriptor = open (folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, is_private ? 0600 : 0666);
  return descriptor >= 0 ? g_unix_output_stream_new (descriptor, TRUE) : NULL;
}

static gboolean
link_unnamed_file (GOutputStream *unnamed, GFile *sibling, GError **error)
{
  g_autofree char *path = g_strdup_printf (OWN_DESCRIPTORS "/%d", get_descriptor (unnamed));

  if (linkat (AT_FDCWD, path, AT_FDCWD, g_file_peek_path (sibling), AT_SYMLINK_FOLLOW) != 0)
    return fail_with_errno (errno, error);

  return TRUE;
}

/* Without this, a crash after the renaming could leave neither the old contents nor the new. */
static gboolean
flush_to_disk (GOutputStream *output, GError **error)
{
  if (G_IS_FILE_DESCRIPTOR_BASED (output) && fsync (get_descriptor (output)) != 0)
    return fail_with_errno (errno, error);

  return TRUE;
}

static gboolean
write_sibling (GFile *sibling,
               gboolean is_private,
               CugWriteFunc func,
               gpointer data,
               GCancellable *cancellable,
               GError **error)
{
  GFileCreateFlags flags = is_private ? G_FILE_CREATE_PRIVATE : G_FILE_CREATE_NONE;
  g_autoptr (GOutputStream) output = create_unnamed_file (sibling, is_private);
  gboolean is_unnamed = output != NULL;

  if (!is_unnamed)
    output = (GOutputStream *) g_file_create (sibling, flags, cancellable, error);
  if (output == NULL || !func (output, data, error) || !flush_to_disk (output, error))
    return FALSE;
  if (is_unnamed && !link_unnamed_file (output, sibling, error))
    return FALSE;

  return g_output_stream_close (output, cancellable, error);
}

/* Renaming asks only for the folder's permission, and would replace a file that is read-only. */
static gboolean
check_may_replace (GFile *file, GError **error)
{
  if (!g_file_is_native (file))
    return TRUE;
  if (faccessat (AT_FDCWD, g_file_peek_path (file), W_OK, AT_EACCESS) != 0 && errno != ENOENT)
    return fail_with_errno (errno, error);

  return TRUE;
}

static gboolean
write_through_sibling (
    GFile *file, CugWriteFunc func, gpointer data, GCancellable *cancellable, GError **error)
{
  g_autoptr (GFile) target = follow_links (file, error);
  g_autoptr (GFile) sibling = NULL;
  g_autoptr (GFileInfo) old = NULL;

  if (target == NULL || !check_may_replace (target, error))
    return FALSE;

  sibling = name_sibling (target);
  old = g_file_query_info (target, KEPT_ATTRIBUTES, G_FILE_QUERY_INFO_NONE, cancellable, NULL);
  if (write_sibling (sibling, old != NULL, func, data, cancellable, error))
    {
      /* Not every file system has modes, and not everyone may give a file away. */
      if (old != NULL)
        g_file_set_attributes_from_info (sibling, old, G_FILE_QUERY_INFO_NONE, NULL, NULL);
      if (g_file_move (sibling, target, G_FILE_COPY_OVERWRITE | G_FILE_COPY_NO_FALLBACK_FOR_MOVE,
                       cancellable, NULL, NULL, error))
        return TRUE;
    }

  g_file_delete (sibling, NULL, NULL);
  return FALSE;
}

static gboolean
blame_writing (GFile *file, GError **error)
{
  g_autofree char *name = g_file_get_parse_name (file);

  g_prefix_error (error, "Cannot write %s: ", name);
  return FALSE;
}

gboolean
cug_file_write_in_place (
    GFile *file, CugWriteFunc func, gpointer data, GCancellable *cancellable, GError **error)
{
  g_autoptr (GOutputStream) output =
      (GOutputStream *) g_file_append_to (file, G_FILE_CREATE_NONE, cancellable, error);

  if (output == NULL || !func (output, data, error) ||
      !g_output_stream_close (output, cancellable, error))
    return blame_writing (file, error);

  return TRUE;
}

gboolean
cug_file_write_whole (
    GFile *file, CugWriteFunc func, gpointer data, GCancellable *cancellable, GError **error)
{
  GFileType type = g_file_query_file_type (file, G_FILE_QUERY_INFO_NONE, cancellable);

  /* A device or a pipe must not be replaced, and a folder is refused as it is opened. */
  if (type == G_FILE_TYPE_SPECIAL || type == G_FILE_TYPE_DIRECTORY)
    return cug_file_write_in_place (file, func, data, cancellable, error);
  if (!write_through_sibling (file, func, data, cancellable, error))
    return blame_writing (file, error);

  return TRUE;
}
