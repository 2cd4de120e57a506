/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Compiles a program again from the text that it was first made of. While its headers are as they
 * were, that is an ordinary compilation. Otherwise they are written to a mirror. */

#include "kernel/cug-recompile-private.h"

#include "driver/signature/cug-mirror-private.h"
#include "driver/signature/cug-source-text-private.h"
#include "kernel/cug-compile-cache-private.h"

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
                   const CugCompileRequest *request,
                   const CugBinary *first,
                   const char *working_folder,
                   GError **error)
{
  g_autoptr (CugMirror) mirror =
      cug_mirror_new (request, first->includes, first->include_texts, working_folder, error);
  g_autoptr (CugBinary) later = NULL;

  if (mirror == NULL)
    return NULL;

  later = compiler->compile (&mirror->request, error);
  if (later == NULL || !check_headers_outside (mirror->folder, first, later, error))
    return NULL;

  g_ptr_array_unref (later->includes);
  later->includes = g_ptr_array_ref (first->includes);
  later->include_texts = g_ptr_array_ref (first->include_texts);
  return g_steal_pointer (&later);
}

CugBinary *
cug_recompile (const CugCompiler *compiler,
               const CugCompileRequest *request,
               const CugBinary *first,
               const char *working_folder,
               GError **error)
{
  if (first->include_texts == NULL)
    return cug_fail_null (error, COMPILE,
                          "A header changed while the program was compiled: make it again");

  if (are_all_unchanged_on_disk (first))
    {
      g_autoptr (GError) cause = NULL;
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

  return compile_in_mirror (compiler, request, first, working_folder, error);
}
