/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/signature/cug-mirror-private.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "driver/signature/cug-scratch-folder-private.h"
#include "driver/signature/cug-source-text-private.h"

static gboolean
redirect_include (const GMatchInfo *match, GString *result, gpointer mirror)
{
  g_autofree char *directive = g_match_info_fetch (match, 1);
  g_autofree char *path = g_match_info_fetch (match, 2);
  g_autofree char *copy = g_strconcat (mirror, path, NULL);

  g_string_append (result, directive);
  g_string_append (result, g_file_test (copy, G_FILE_TEST_EXISTS) ? copy : path);
  return FALSE;
}

/* Points each #include and __has_include of an absolute path at the mirror. */
static char *
redirect_text (GBytes *bytes, const char *mirror)
{
  g_autoptr (GRegex) include =
      g_regex_new ("((?:#[ \\t]*|__has_)include[ \\t(]*[\"<])(/[^\">\\n]*)", G_REGEX_RAW, 0, NULL);
  gsize size;
  const char *text = g_bytes_get_data (bytes, &size);

  return g_regex_replace_eval (include, size > 0 ? text : "", (gssize) size, 0, 0, redirect_include,
                               (gpointer) mirror, NULL);
}

static gboolean
write_copy (const char *mirror, const char *path, const char *text, GError **error)
{
  g_autofree char *copy = g_strconcat (mirror, path, NULL);
  g_autofree char *folder = g_path_get_dirname (copy);
  g_autofree char *plain_path = g_canonicalize_filename (path, NULL);
  g_autofree char *plain_copy = g_canonicalize_filename (copy, NULL);
  g_autofree char *expected = g_strconcat (mirror, plain_path, NULL);
  g_autofree char *name = g_filename_display_name (path);

  if (!g_str_equal (plain_copy, expected))
    return cug_fail (error, COMPILE, "The path %s leads above the root folder", name);

  g_remove (copy);
  if (g_mkdir_with_parents (folder, 0700) != 0 ||
      !g_file_set_contents_full (copy, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
    return cug_fail (error, NOT_SUPPORTED, "Cannot write a copy of %s: %s", name,
                     g_strerror (errno));

  return TRUE;
}

/* Once a path has gone from the disk, only the equal texts are left to judge by. */
static gboolean
is_same_file (GPtrArray *paths, GPtrArray *texts, guint a, guint b)
{
  g_autofree char *real_a = NULL, *real_b = NULL;

  if (!g_bytes_equal (texts->pdata[a], texts->pdata[b]))
    return FALSE;

  real_a = realpath (paths->pdata[a], NULL);
  real_b = realpath (paths->pdata[b], NULL);
  return real_a == NULL || real_b == NULL || g_str_equal (real_a, real_b);
}

/* The first of @paths that names the same file as the one at @index. */
static const char *
find_original (GPtrArray *paths, GPtrArray *texts, guint index)
{
  for (guint i = 0; i < index; i++)
    if (is_same_file (paths, texts, i, index))
      return paths->pdata[i];

  return paths->pdata[index];
}

/* For #pragma once, a file with two paths must stay one file. */
static gboolean
link_copy (const char *mirror, const char *path, const char *original, GError **error)
{
  g_autofree char *joined = g_strconcat (mirror, path, NULL);
  g_autofree char *joined_original = g_strconcat (mirror, original, NULL);
  g_autofree char *copy = g_canonicalize_filename (joined, NULL);
  g_autofree char *target = g_canonicalize_filename (joined_original, NULL);
  g_autofree char *name = g_filename_display_name (path);

  if (g_str_equal (copy, target))
    return TRUE;

  if (g_remove (copy) != 0 || symlink (target, copy) != 0)
    return cug_fail (error, NOT_SUPPORTED, "Cannot write a copy of %s: %s", name,
                     g_strerror (errno));

  return TRUE;
}

static gboolean
fill_mirror (const char *mirror, GPtrArray *paths, GPtrArray *texts, GError **error)
{
  /* All copies exist before any text is redirected to them. */
  for (guint i = 0; i < paths->len; i++)
    if (!write_copy (mirror, paths->pdata[i], "", error))
      return FALSE;

  for (guint i = 0; i < paths->len; i++)
    {
      const char *path = paths->pdata[i];
      g_autofree char *text = redirect_text (texts->pdata[i], mirror);
      g_autoptr (GString) copy = g_string_new (NULL);

      cug_source_text_append (copy, path, text, strlen (text));
      if (!write_copy (mirror, path, copy->str, error))
        return FALSE;
    }

  for (guint i = 0; i < paths->len; i++)
    if (!link_copy (mirror, paths->pdata[i], find_original (paths, texts, i), error))
      return FALSE;

  return TRUE;
}

/* Replaces the path that starts at @offset in *@text, if the mirror has such a file or folder. */
static void
redirect_path (char **text, gsize offset, const char *mirror, const char *working_folder)
{
  g_autofree char *old = *text;
  g_autofree char *path = g_canonicalize_filename (old + offset, working_folder);
  g_autofree char *copy = g_strconcat (mirror, path, NULL);

  if (g_file_test (copy, G_FILE_TEST_EXISTS))
    *text = g_strdup_printf ("%.*s%s", (int) offset, old, copy);
  else
    *text = g_steal_pointer (&old);
}

static void
redirect_flags (char **flags, const char *mirror, const char *working_folder)
{
  static const char *const names[] = { "--include-path", "--pre-include", "-include", "-iquote",
                                       "-I" };

  for (char **flag = flags; *flag != NULL; flag++)
    for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
      {
        gsize offset = strlen (names[i]);

        if (!g_str_has_prefix (*flag, names[i]))
          continue;

        offset += strspn (*flag + offset, "= ");
        if ((*flag)[offset] != '\0')
          redirect_path (flag, offset, mirror, working_folder);
        else if (flag[1] != NULL)
          redirect_path (++flag, 0, mirror, working_folder);
        break;
      }
}

/* Makes the folder too, since an #include may pass through it on the way to another. */
static char *
mirror_folder (const char *mirror, const char *folder)
{
  g_autofree char *path = g_canonicalize_filename (folder, NULL);
  char *copy = g_strconcat (mirror, path, NULL);

  g_mkdir_with_parents (copy, 0700);
  return copy;
}

static void
redirect_request (CugMirror *self, const CugCompileRequest *request, const char *working_folder)
{
  char *text = redirect_text (request->source, self->folder);

  self->options = *request->options;
  self->options.include_paths = g_strdupv (request->options->include_paths);
  self->options.flags = g_strdupv (request->options->flags);
  redirect_flags (self->options.flags, self->folder, working_folder);
  for (char **path = self->options.include_paths; *path != NULL; path++)
    {
      g_autofree char *old = *path;

      *path = mirror_folder (self->folder, old);
    }

  if (request->directory != NULL)
    self->directory = mirror_folder (self->folder, request->directory);

  self->request = *request;
  self->request.source = g_bytes_new_take (text, strlen (text));
  self->request.directory = self->directory;
  self->request.options = &self->options;
}

CugMirror *
cug_mirror_new (const CugCompileRequest *request,
                GPtrArray *paths,
                GPtrArray *texts,
                const char *working_folder,
                GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autofree char *folder = cug_scratch_folder_make (&cause);
  g_autoptr (CugMirror) self = NULL;

  if (folder == NULL)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The program's headers need a folder (%s): name one in TMPDIR",
                          cause->message);

  self = g_new0 (CugMirror, 1);
  self->folder = g_steal_pointer (&folder);
  if (!fill_mirror (self->folder, paths, texts, error))
    return NULL;

  redirect_request (self, request, working_folder);
  return g_steal_pointer (&self);
}

void
cug_mirror_free (CugMirror *self)
{
  cug_scratch_folder_remove (self->folder);
  g_clear_pointer (&self->request.source, g_bytes_unref);
  g_strfreev (self->options.include_paths);
  g_strfreev (self->options.flags);
  g_free (self->directory);
  g_free (self->folder);
  g_free (self);
}
