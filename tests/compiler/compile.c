/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "compile.h"

#include <string.h>

typedef struct
{
  const CugCompiler *compiler;
  void (*test) (const CugCompiler *compiler);
} Case;

CugBinary *
test_try_compile (const CugCompiler *compiler, TestRequest request, GError **error)
{
  static char *empty[] = { NULL };
  CugProgramOptions *options = &request.options;
  GStrv *lists[] = { &options->defines, &options->include_paths, &options->instances,
                     &options->flags };
  g_autoptr (GBytes) source =
      g_bytes_new (request.source, request.size > 0 ? request.size : strlen (request.source));
  CugCompileRequest full = {
    source,  request.name != NULL ? request.name : "test.cu",      request.directory,
    options, request.architecture > 0 ? request.architecture : 90, request.wants_ptx
  };

  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++)
    if (*lists[i] == NULL)
      *lists[i] = empty;

  return compiler->compile (&full, error);
}

CugBinary *
test_compile (const CugCompiler *compiler, TestRequest request)
{
  g_autoptr (GError) error = NULL;
  CugBinary *binary = test_try_compile (compiler, request, &error);

  g_assert_no_error (error);
  g_assert_true (g_utf8_validate (binary->log, -1, NULL));
  return binary;
}

void
test_assert_matches (const char *text, const char *pattern)
{
  g_assert_true (g_utf8_validate (text, -1, NULL));
  if (!g_pattern_match_simple (pattern, text))
    g_error ("Expected “%s” but got “%s”", pattern, text);
}

void
test_assert_refused (const CugCompiler *compiler, TestRequest request, const char *pattern)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (test_try_compile (compiler, request, &error));
  g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_COMPILE);
  test_assert_matches (error->message, pattern);
}

const CugSymbol *
test_find_symbol (GPtrArray *symbols, const char *name)
{
  for (guint i = 0; i < symbols->len; i++)
    if (g_str_equal (((CugSymbol *) symbols->pdata[i])->name, name))
      return symbols->pdata[i];

  g_error ("The binary has no %s", name);
}

gboolean
test_require_compiler (const CugCompiler *compiler)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *description = compiler->describe (&error);

  if (description != NULL)
    return TRUE;

  if (test_get_backend ()->compiler == compiler)
    g_assert_no_error (error);

  g_test_skip (error->message);
  return FALSE;
}

static void
run_case (gconstpointer data)
{
  const Case *self = data;

  if (test_require_compiler (self->compiler))
    self->test (self->compiler);
}

void
test_add_for_compilers (const char *name, void (*test) (const CugCompiler *compiler))
{
  static GSList *all; /* GTest frees no data of the cases that a subprocess leaves out. */
  const Case cases[] = { { &cug_cpu_compiler, test }, { &cug_nvrtc_compiler, test } };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *path = g_strconcat (i == 0 ? "/cpu/" : "/nvrtc/", name, NULL);

      all = g_slist_prepend (all, g_memdup2 (&cases[i], sizeof (Case)));
      g_test_add_data_func (path, all->data, run_case);
    }
}
