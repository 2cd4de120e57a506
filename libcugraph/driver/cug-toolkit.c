/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-toolkit-private.h"

#include <dlfcn.h>

#include "cug-error-private.h"

static const char *
get_setting (const char *variable)
{
  const char *value = g_getenv (variable);

  return value != NULL && *value != '\0' ? value : NULL;
}

static void
add_versions (GPtrArray *candidates, const char *folder, const char *stem)
{
  static const int versions[] = { 13, 12 };

  for (gsize i = 0; i < G_N_ELEMENTS (versions); i++)
    g_ptr_array_add (candidates, g_strdup_printf ("%s%s.so.%d", folder, stem, versions[i]));
}

static void
add_toolkit (GPtrArray *candidates, const char *root, const char *stem)
{
  static const char *const folders[] = { "lib64/", "lib/" };

  for (gsize i = 0; root != NULL && i < G_N_ELEMENTS (folders); i++)
    {
      g_autofree char *folder = g_build_filename (root, folders[i], NULL);

      add_versions (candidates, folder, stem);
    }
}

GStrv
cug_toolkit_list_candidates (const CugToolkitLibrary *library)
{
  const char *chosen = get_setting (library->variable);
  GPtrArray *candidates = g_ptr_array_new ();

  if (chosen != NULL)
    g_ptr_array_add (candidates, g_strdup (chosen));
  else
    {
      add_versions (candidates, "", library->stem);
      add_toolkit (candidates, get_setting ("CUDA_HOME"), library->stem);
      add_toolkit (candidates, "/usr/local/cuda", library->stem);
    }

  g_ptr_array_add (candidates, NULL);
  return (GStrv) g_ptr_array_free (candidates, FALSE);
}

GModule *
cug_toolkit_open (const CugToolkitLibrary *library, GError **error)
{
  g_auto (GStrv) candidates = cug_toolkit_list_candidates (library);
  g_autofree char *reason = NULL;

  for (gsize i = 0; candidates[i] != NULL; i++)
    {
      GModule *module = g_module_open (candidates[i], G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);

      if (module != NULL)
        {
          g_module_make_resident (module);
          return module;
        }

      /* Why a file that exists does not load says more than that another is missing. */
      if (reason == NULL || g_file_test (candidates[i], G_FILE_TEST_EXISTS))
        {
          g_free (reason);
          reason = g_utf8_make_valid (g_module_error (), -1);
        }
    }

  return cug_fail_null (error, NOT_SUPPORTED,
                        "Cannot load %s (%s): install it from the CUDA toolkit, version 12 or 13, "
                        "and set CUDA_HOME to the toolkit or %s to the library's file",
                        library->title, reason, library->variable);
}

gboolean
cug_toolkit_resolve (const CugToolkitLibrary *library,
                     GModule *module,
                     const char *name,
                     gpointer *function,
                     GError **error)
{
  if (g_module_symbol (module, name, function))
    return TRUE;

  return cug_fail (error, NOT_SUPPORTED, "%s lacks %s: set %s to the file of %s 12 or 13",
                   g_module_name (module), name, library->variable, library->title);
}

const char *
cug_toolkit_get_path (gconstpointer function)
{
  Dl_info info;

  return dladdr (function, &info) != 0 ? info.dli_fname : "an unknown file";
}
