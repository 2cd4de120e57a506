/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-toolkit-private.h"

#include <dlfcn.h>

#include "driver/cug-backend-private.h"

#define OLDEST_MAJOR 12
#define NEWEST_MAJOR 13

static const char *
get_setting (const char *variable)
{
  const char *value = g_getenv (variable);

  return value != NULL && *value != '\0' ? value : NULL;
}

int
cug_toolkit_get_driver_major (void)
{
  const CugBackend *backend = cug_cuda_backend_get (NULL);
  int version = 0;

  if (backend != NULL)
    backend->driver.DriverGetVersion (&version);
  return version / 1000;
}

/* A driver runs the code of its own and of older toolkits, but not that of a newer major version. */
static int
get_newest_major (int driver_major)
{
  return driver_major != 0 ? CLAMP (driver_major, OLDEST_MAJOR, NEWEST_MAJOR) : NEWEST_MAJOR;
}

static char *
make_soname (const CugToolkitLibrary *library, int major)
{
  return g_strdup_printf ("%s.so.%d", library->stem,
                          library->own_major != 0 ? library->own_major : major);
}

static void
add_versions (GPtrArray *candidates,
              const char *folder,
              const CugToolkitLibrary *library,
              int newest)
{
  for (int major = library->own_major != 0 ? OLDEST_MAJOR : newest; major >= OLDEST_MAJOR; major--)
    {
      g_autofree char *soname = make_soname (library, major);

      g_ptr_array_add (candidates, g_strconcat (folder, soname, NULL));
    }
}

static void
add_toolkit (GPtrArray *candidates, const char *root, const CugToolkitLibrary *library, int newest)
{
  const char *folders[] = { "lib64/", "lib/", library->extra_folder, NULL };

  for (gsize i = 0; root != NULL && folders[i] != NULL; i++)
    {
      g_autofree char *folder = g_build_filename (root, folders[i], NULL);

      add_versions (candidates, folder, library, newest);
    }
}

/* Whether the process has a library of this name, which then stays loaded for good. */
static gboolean
keep_if_loaded (const char *soname)
{
  return dlopen (soname, RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

static void
add_loaded_versions (GPtrArray *candidates, const CugToolkitLibrary *library, int newest)
{
  for (int major = newest; major >= OLDEST_MAJOR; major--)
    {
      g_autofree char *soname = make_soname (library, major);

      if (keep_if_loaded (soname))
        g_ptr_array_add (candidates, g_steal_pointer (&soname));
    }
}

/* These come before the system's copy: PyTorch gets whichever copy of a name was loaded first, and
 * may not work with another than its own. */
static void
add_python_packages (GPtrArray *candidates, const CugToolkitLibrary *library, int newest)
{
  const char *setting = get_setting ("CUG_NVIDIA_PACKAGES");
  const char *packages[] = { "cu" G_STRINGIFY (NEWEST_MAJOR), library->package, NULL };
  g_auto (GStrv) roots = NULL;

  if (setting == NULL)
    return;

  /* A path would bring a second copy. */
  if (!library->is_self_contained)
    add_loaded_versions (candidates, library, newest);

  roots = g_strsplit (setting, G_SEARCHPATH_SEPARATOR_S, -1);
  for (char **root = roots; *root != NULL; root++)
    for (gsize i = 0; **root != '\0' && packages[i] != NULL; i++)
      {
        g_autofree char *folder = g_build_filename (*root, packages[i], "lib/", NULL);

        add_versions (candidates, folder, library, newest);
      }
}

static void
add_usual_places (GPtrArray *candidates, const CugToolkitLibrary *library, int newest)
{
  const char *home = get_setting ("CUDA_HOME");

  if (library->is_self_contained)
    add_toolkit (candidates, home, library, newest);
  add_python_packages (candidates, library, newest);
  add_versions (candidates, "", library, newest);
  if (!library->is_self_contained)
    add_toolkit (candidates, home, library, newest);

  add_toolkit (candidates, "/usr/local/cuda", library, newest);
  for (int major = newest; major >= OLDEST_MAJOR; major--)
    {
      g_autofree char *soname = make_soname (library, major);

      g_ptr_array_add (candidates, g_strdup_printf ("/usr/local/cuda-%d/lib64/%s", major, soname));
    }
}

GStrv
cug_toolkit_list_candidates (const CugToolkitLibrary *library, int driver_major)
{
  const char *chosen = get_setting (library->variable);
  GPtrArray *candidates = g_ptr_array_new ();

  if (chosen != NULL)
    g_ptr_array_add (candidates, g_strdup (chosen));
  else
    add_usual_places (candidates, library, get_newest_major (driver_major));

  g_ptr_array_add (candidates, NULL);
  return (GStrv) g_ptr_array_free (candidates, FALSE);
}

GModule *
cug_toolkit_open (const CugToolkitLibrary *library, GError **error)
{
  int driver_major = cug_toolkit_get_driver_major ();
  g_auto (GStrv) candidates = cug_toolkit_list_candidates (library, driver_major);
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

  if (library->own_major != 0)
    return cug_fail_null (
        error, NOT_SUPPORTED,
        "Cannot load %s (%s): install it from NVIDIA, or set %s to the library's file",
        library->title, reason, library->variable);

  return cug_fail_null (error, NOT_SUPPORTED,
                        "Cannot load %s (%s): install it from the CUDA toolkit, version %s, "
                        "and set CUDA_HOME to the toolkit or %s to the library's file",
                        library->title, reason,
                        driver_major == OLDEST_MAJOR ? "12 to suit the driver" : "12 or 13",
                        library->variable);
}

GModule *
cug_toolkit_open_loaded (const CugToolkitLibrary *library)
{
  if (get_setting (library->variable) != NULL)
    return NULL;

  for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--)
    {
      g_autofree char *soname = make_soname (library, major);

      if (keep_if_loaded (soname))
        return g_module_open (soname, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
    }

  return NULL;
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
