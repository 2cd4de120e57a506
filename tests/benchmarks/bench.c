/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "bench.h"

#include <dlfcn.h>
#include <ftw.h>
#include <locale.h>
#include <stdio.h>

static int
remove_entry (const char *path, const struct stat *status, int kind, struct FTW *walk)
{
  return remove (path);
}

static int
fail (const char *message)
{
  g_printerr ("%s: %s\n", g_get_prgname (), message);
  return EXIT_FAILURE;
}

static int
print_library_path (void)
{
  Dl_info info;

  if (dladdr (cug_device_get_default, &info) == 0)
    return fail ("The library's file is not known");

  g_print ("%s\n", info.dli_fname);
  return EXIT_SUCCESS;
}

int
main (int argc, char **argv)
{
  gboolean as_tsv = FALSE, names_library = FALSE;
  g_auto (GStrv) filters = NULL;
  g_auto (GStrv) skipped = NULL;
  const GOptionEntry options[] = {
    { "tsv", 0, 0, G_OPTION_ARG_NONE, &as_tsv, "Print tab-separated values, for a script" },
    { "skip", 0, 0, G_OPTION_ARG_STRING_ARRAY, &skipped, "Leave out rows whose names contain it",
      "TEXT" },
    { "alone", 0, 0, G_OPTION_ARG_NONE, &bench.is_alone,
      "Measure no baselines, which works with any build of the library" },
    { "library", 0, 0, G_OPTION_ARG_NONE, &names_library, "Only print the library's path" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &filters, NULL, "[FILTER...]" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;
  g_autofree char *cache = NULL;

  setlocale (LC_CTYPE, "");
  g_option_context_set_summary (
      context, "Measures the library beside the raw driver, on the device that CUG_DEVICE names.\n"
               "With filters, only the rows whose names contain one of them are measured.\n"
               "A wrong result fails the run; a missed target does not.");
  g_option_context_add_main_entries (context, options, NULL);
  if (!g_option_context_parse (context, &argc, &argv, &error))
    return fail (error->message);
  if (names_library)
    return print_library_path ();

  /* A cache of its own makes every run start cold, and leaves the user's alone. */
  if (!(cache = g_dir_make_tmp ("cug-bench-XXXXXX", &error)))
    return fail (error->message);
  g_setenv ("CUG_CACHE_DIR", cache, TRUE);

  if ((bench.device = cug_device_get_default (&error)))
    {
      bench_open ();
      table_begin ((const char *const *) filters, (const char *const *) skipped, as_tsv);
      measure_calls ();
      measure_memory ();
      measure_graphs ();
      measure_lowering ();
      measure_network ();
      measure_programs ();
      measure_growth ();
      measure_ports ();
      measure_temporaries ();
      measure_files ();
      measure_collectives ();
#ifdef WITH_GSTREAMER
      measure_gstreamer ();
#endif
      bench_close ();
    }

  nftw (cache, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  if (error != NULL)
    return fail (error->message);
  return table_end () > 0 ? EXIT_SUCCESS : fail ("No row has such a name");
}
