/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which of the toolkits on a machine give NVRTC and its headers. */

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/cug-toolkit-private.h"
#include "driver/nvrtc/cug-nvrtc-toolkit-headers-private.h"

static const CugToolkitLibrary library = {
  .title = "Test", .stem = "libtest", .variable = "CUG_TEST_LIBRARY", .is_self_contained = TRUE
};

static void
test_library_suits_the_driver (void)
{
  g_auto (GStrv) for_old = NULL;
  g_auto (GStrv) for_new = NULL;

  g_unsetenv ("CUDA_HOME");
  for_old = cug_toolkit_list_candidates (&library, 12);
  for_new = cug_toolkit_list_candidates (&library, 14);

  g_assert_cmpstr (for_old[0], ==, "libtest.so.12");
  for (char **candidate = for_old; *candidate != NULL; candidate++)
    g_assert_true (g_str_has_suffix (*candidate, ".so.12"));

  g_assert_cmpstr (for_new[0], ==, "libtest.so.13");
  g_assert_cmpstr (for_new[1], ==, "libtest.so.12");
}

static void
test_home_comes_before_a_loaded_copy (void)
{
  g_auto (GStrv) candidates = NULL;

  g_setenv ("CUDA_HOME", "/opt/toolkit", TRUE);
  candidates = cug_toolkit_list_candidates (&library, 13);
  g_assert_cmpstr (candidates[0], ==, "/opt/toolkit/lib64/libtest.so.13");
}

static void
write_file (const char *folder, const char *name, const char *text)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);

  g_assert_no_errno (g_mkdir_with_parents (folder, 0700));
  g_assert_true (g_file_set_contents (path, text, -1, NULL));
}

/* Returns the toolkit's root. */
static char *
make_toolkit (const char *parent, const char *name, int version)
{
  g_autofree char *root = g_build_filename (parent, name, NULL);
  g_autofree char *headers = g_build_filename (root, "include", NULL);
  g_autofree char *libraries = g_build_filename (root, "lib", NULL);
  g_autofree char *definition = g_strdup_printf ("#define CUDART_VERSION  %d\n", version);

  write_file (headers, "cuda_fp16.h", "");
  write_file (headers, "cuda_runtime_api.h", definition);
  write_file (libraries, "libnvrtc.so", "");
  return realpath (root, NULL);
}

/* The versions are of no real toolkit, so that the machine's own are never chosen. */
static char *
list_folders (const char *toolkit, const char *home)
{
  g_autofree char *path = g_build_filename (toolkit, "lib", "libnvrtc.so", NULL);
  g_autofree char *parent = g_path_get_dirname (toolkit);
  g_autofree char *joined = NULL;
  g_auto (GStrv) folders = NULL;
  GString *text;

  g_setenv ("CUDA_HOME", home, TRUE);
  folders = cug_nvrtc_find_include_folders (path, 72, 4);
  joined = g_strjoinv (" ", folders);
  text = g_string_new (joined);
  g_string_replace (text, parent, "", 0);
  return g_string_free (text, FALSE);
}

static int
remove_entry (const char *path, const struct stat *status, int type, struct FTW *place)
{
  return remove (path);
}

static void
test_headers_suit_the_library (void)
{
  g_autofree char *parent = g_dir_make_tmp ("cug-toolkits-XXXXXX", NULL);
  g_autofree char *own = make_toolkit (parent, "own", 72040);
  g_autofree char *twin = make_toolkit (parent, "twin", 72040);
  g_autofree char *near = make_toolkit (parent, "near", 72090);
  g_autofree char *newer = make_toolkit (parent, "newer", 73000);
  const struct
  {
    const char *beside_library, *home, *expected;
  } cases[] = {
    { own, newer, "/own/include" },
    { newer, own, "/own/include" },
    { own, near, "/own/include /near/include" },
    { own, twin, "/twin/include /own/include" },
    { newer, newer, "" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *found = list_folders (cases[i].beside_library, cases[i].home);

      g_assert_cmpstr (found, ==, cases[i].expected);
    }

  g_assert_no_errno (nftw (parent, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/toolkit/library-suits-the-driver", test_library_suits_the_driver);
  g_test_add_func ("/toolkit/home-comes-first", test_home_comes_before_a_loaded_copy);
  g_test_add_func ("/toolkit/headers-suit-the-library", test_headers_suit_the_library);
  return g_test_run ();
}
