/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Compiles a program again from the text that it was first made of. While its headers are as they
 * were, that is an ordinary compilation. Otherwise they are written to a mirror: a private folder
 * that stands for the root of the file system in every path that the compiler is given. */

#include "kernel/cug-recompile-private.h"

#include <errno.h>
#include <ftw.h>
#include <glib/gstdio.h>

#include "driver/signature/cug-source-text-private.h"
#include "kernel/cug-compile-cache-private.h"
#include "kernel/cug-program.h"

static gboolean
has_header (const CugBinary *binary, const char *path, GBytes *text)
{
  guint index;

  return g_ptr_array_find_with_equal_func (binary->includes, path, g_str_equal, &index) &&
         g_bytes_equal (binary->include_texts->pdata[index], text);
}

static gboolean
is_unchanged_on_disk (const CugBinary *first, const char *path)
{
  g_autoptr (GBytes) text = cug_read_header (path);

  return text != NULL && has_header (first, path, text);
}

static gboolean
are_all_unchanged_on_disk (const CugBinary *first)
{
  for (guint i = 0; i < first->includes->len; i++)
    if (!is_unchanged_on_disk (first, first->includes->pdata[i]))
      return FALSE;

  return TRUE;
}

static gboolean
read_same_headers (const CugBinary *first, const CugBinary *later)
{
  if (later->include_texts == NULL || later->includes->len != first->includes->len)
    return FALSE;

  for (guint i = 0; i < later->includes->len; i++)
    if (!has_header (first, later->includes->pdata[i], later->include_texts->pdata[i]))
      return FALSE;

  return TRUE;
}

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

/* Points each #include of an absolute path at the mirror. */
static char *
redirect_text (GBytes *bytes, const char *mirror)
{
  g_autoptr (GRegex) include =
      g_regex_new ("(#[ \\t]*include[ \\t]*[\"<])(/[^\">\\n]*)", G_REGEX_RAW, 0, NULL);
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

static gboolean
fill_mirror (const char *mirror, const CugBinary *first, GError **error)
{
  /* All copies exist before any text is redirected to them. */
  for (guint i = 0; i < first->includes->len; i++)
    if (!write_copy (mirror, first->includes->pdata[i], "", error))
      return FALSE;

  for (guint i = 0; i < first->includes->len; i++)
    {
      const char *path = first->includes->pdata[i];
      g_autofree char *text = redirect_text (first->include_texts->pdata[i], mirror);
      g_autoptr (GString) copy = g_string_new (NULL);

      cug_source_text_append (copy, path, text, strlen (text));
      if (!write_copy (mirror, path, copy->str, error))
        return FALSE;
    }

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

/* A macro can name a header in a way that leads past the mirror. */
static gboolean
check_headers_outside (const char *mirror,
                       const CugBinary *first,
                       const CugBinary *later,
                       GError **error)
{
  for (guint i = 0; i < later->includes->len; i++)
    {
      const char *path = later->includes->pdata[i];
      g_autofree char *name = g_filename_display_name (path);

      if (!g_str_has_prefix (path, mirror) && !is_unchanged_on_disk (first, path))
        return cug_fail (error, COMPILE,
                         "%s has changed since the program was made: make the program again", name);
    }

  return TRUE;
}

static CugBinary *
compile_in_mirror (const CugCompiler *compiler,
                   const CugCompileRequest *original,
                   const CugBinary *first,
                   const char *working_folder,
                   const char *mirror,
                   GError **error)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_copy (original->options);
  g_autofree char *text = redirect_text (original->source, mirror);
  g_autoptr (GBytes) source = g_bytes_new (text, strlen (text));
  g_autofree char *directory = NULL;
  g_autoptr (CugBinary) later = NULL;
  CugCompileRequest request = *original;

  if (original->directory != NULL)
    directory = mirror_folder (mirror, original->directory);
  for (char **path = options->include_paths; *path != NULL; path++)
    {
      g_autofree char *old = *path;

      *path = mirror_folder (mirror, old);
    }
  redirect_flags (options->flags, mirror, working_folder);

  request.source = source;
  request.directory = directory;
  request.options = options;
  later = compiler->compile (&request, error);
  if (later == NULL || !check_headers_outside (mirror, first, later, error))
    return NULL;

  g_ptr_array_unref (later->includes);
  later->includes = g_ptr_array_ref (first->includes);
  later->include_texts = g_ptr_array_ref (first->include_texts);
  return g_steal_pointer (&later);
}

static int
remove_mirror_entry (const char *path, const struct stat *status, int kind, struct FTW *walk)
{
  g_remove (path);
  return 0;
}

CugBinary *
cug_recompile (const CugCompiler *compiler,
               const CugCompileRequest *request,
               const CugBinary *first,
               const char *working_folder,
               GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autofree char *folder = NULL;
  g_autofree char *mirror = NULL;
  CugBinary *later;

  if (first->include_texts == NULL)
    return cug_fail_null (error, COMPILE,
                          "A header changed while the program was compiled: make it again");

  if (are_all_unchanged_on_disk (first))
    {
      g_autoptr (CugBinary) plain = cug_compile_cached (compiler, request, &cause);

      /* A new file may hide a header, and so be the cause of a failure. */
      if (plain != NULL && read_same_headers (first, plain))
        return g_steal_pointer (&plain);
      if (plain == NULL && first->includes->len == 0)
        {
          g_propagate_error (error, g_steal_pointer (&cause));
          return NULL;
        }
    }

  g_clear_error (&cause);
  folder = g_dir_make_tmp ("cug-headers-XXXXXX", &cause);
  if (folder == NULL)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The program's headers need a folder (%s): name one in TMPDIR",
                          cause->message);

  mirror = g_canonicalize_filename (folder, NULL);
  later = NULL;
  if (fill_mirror (mirror, first, error))
    later = compile_in_mirror (compiler, request, first, working_folder, mirror, error);

  nftw (mirror, remove_mirror_entry, 8, FTW_DEPTH | FTW_PHYS);
  return later;
}
