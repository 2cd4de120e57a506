/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Which of the toolkits and Python packages on a machine give the libraries, and NVRTC's headers. */

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/cug-blas-library-private.h"
#include "driver/cug-cupti-private.h"
#include "driver/cug-nccl-private.h"
#include "driver/cug-toolkit-private.h"
#include "driver/nvrtc/cug-nvrtc-library-private.h"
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
test_packages_come_between_home_and_the_loader (void)
{
  g_auto (GStrv) candidates = NULL;
  g_autofree char *joined = NULL;

  g_setenv ("CUDA_HOME", "/home", TRUE);
  g_setenv ("CUG_NVIDIA_PACKAGES", "/first::/second", TRUE);
  candidates = cug_toolkit_list_candidates (&library, 12);
  g_unsetenv ("CUG_NVIDIA_PACKAGES");

  joined = g_strjoinv (" ", candidates);
  g_assert_true (g_str_has_prefix (joined, "/home/lib64/libtest.so.12 /home/lib/libtest.so.12 "
                                           "/first/cu13/lib/libtest.so.12 "
                                           "/second/cu13/lib/libtest.so.12 libtest.so.12 "));
}

static void
test_loaded_copy_comes_before_packages (void)
{
  static const CugToolkitLibrary loaded = {
    .title = "C", .stem = "libc", .variable = "CUG_TEST_LIBRARY", .own_major = 6
  };
  g_auto (GStrv) candidates = NULL;

  g_setenv ("CUG_NVIDIA_PACKAGES", "/packages", TRUE);
  candidates = cug_toolkit_list_candidates (&loaded, 12);
  g_unsetenv ("CUG_NVIDIA_PACKAGES");

  g_assert_cmpstr (candidates[0], ==, "libc.so.6");
  g_assert_cmpstr (candidates[1], ==, "/packages/cu13/lib/libc.so.6");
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

static void
test_headers_come_from_packages (void)
{
  g_autofree char *parent = g_dir_make_tmp ("cug-packages-XXXXXX", NULL);
  g_autofree char *runtime = make_toolkit (parent, "cuda_runtime", 72040);
  g_autofree char *cccl = make_toolkit (parent, "cuda_cccl", 72040);
  g_autofree char *nvrtc = g_build_filename (runtime, "..", "cuda_nvrtc", NULL);
  g_autofree char *package = g_canonicalize_filename (nvrtc, NULL);
  g_autofree char *libraries = g_build_filename (package, "lib", NULL);
  g_autofree char *found = NULL;

  write_file (libraries, "libnvrtc.so", "");
  found = list_folders (package, "");
  g_assert_cmpstr (found, ==, "/cuda_runtime/include /cuda_cccl/include");

  g_assert_no_errno (nftw (parent, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

/* Where the packages for one major version of CUDA put each library. */
typedef struct
{
  int major;
  const char *nvrtc, *cublas, *cupti, *nccl;
} Layout;

static const Layout layouts[] = {
  {
      .major = 12,
      .nvrtc = "cuda_nvrtc/lib/libnvrtc.so.12",
      .cublas = "cublas/lib/libcublas.so.12",
      .cupti = "cuda_cupti/lib/libcupti.so.12",
      .nccl = "nccl/lib/libnccl.so.2",
  },
  {
      .major = 13,
      .nvrtc = "cu13/lib/libnvrtc.so.13",
      .cublas = "cu13/lib/libcublas.so.13",
      .cupti = "cu13/lib/libcupti.so.13",
      .nccl = "nccl/lib/libnccl.so.2",
  },
};

/* Any library will do: the error about a function that it lacks then names its file. */
static void
install_mock (const char *root, const char *name)
{
  g_autofree char *path = g_build_filename (root, name, NULL);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autoptr (GFile) source = g_file_new_for_path (cug_toolkit_get_path (g_module_supported));
  g_autoptr (GFile) mock = g_file_new_for_path (path);

  g_assert_no_errno (g_mkdir_with_parents (folder, 0700));
  g_assert_true (g_file_copy (source, mock, G_FILE_COPY_NONE, NULL, NULL, NULL, NULL));
}

static void
assert_opened (const char *root, const char *name, GError **error)
{
  g_autofree char *expected = g_strdup_printf ("%s/%s lacks ", root, name);

  g_assert_nonnull (*error);
  g_assert_nonnull (strstr ((*error)->message, expected));
  g_clear_error (error);
}

static void
open_from_packages (const Layout *layout)
{
  g_autofree char *root = g_dir_make_tmp ("cug-packages-XXXXXX", NULL);
  const char *variables[] = { "CUDA_HOME", "CUG_NVRTC", "CUG_CUBLAS", "CUG_CUPTI", "CUG_NCCL" };
  GError *error = NULL;
  gpointer function;

  for (gsize i = 0; i < G_N_ELEMENTS (variables); i++)
    g_unsetenv (variables[i]);
  g_setenv ("CUG_NVIDIA_PACKAGES", root, TRUE);
  install_mock (root, layout->nvrtc);
  install_mock (root, layout->cublas);
  install_mock (root, layout->cupti);
  install_mock (root, layout->nccl);

  g_assert_null (cug_nvrtc_get (&error));
  assert_opened (root, layout->nvrtc, &error);
  g_assert_null (cug_cublas_library.describe (&error));
  assert_opened (root, layout->cublas, &error);
  g_assert_false (cug_cupti_resolve ("cuptiGetVersion", &function, &error));
  assert_opened (root, layout->cupti, &error);
  g_assert_null (cug_nccl_load (&error));
  assert_opened (root, layout->nccl, &error);

  g_assert_no_errno (nftw (root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

/* A process opens each library once, so each layout has a process of its own. */
static void
test_libraries_come_from_packages (gconstpointer data)
{
  const Layout *layout = data;
  int driver_major = cug_toolkit_get_driver_major ();

  if (driver_major != 0 && driver_major < layout->major)
    {
      g_test_skip ("The driver is too old for these packages");
    }
  else if (g_test_subprocess ())
    {
      open_from_packages (layout);
    }
  else
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_unsetenv ("CUG_NVIDIA_PACKAGES");
  g_test_add_func ("/toolkit/library-suits-the-driver", test_library_suits_the_driver);
  g_test_add_func ("/toolkit/home-comes-first", test_home_comes_before_a_loaded_copy);
  g_test_add_func ("/toolkit/headers-suit-the-library", test_headers_suit_the_library);
  g_test_add_func ("/toolkit/packages/order", test_packages_come_between_home_and_the_loader);
  g_test_add_func ("/toolkit/packages/loaded-copy-first", test_loaded_copy_comes_before_packages);
  g_test_add_func ("/toolkit/packages/headers", test_headers_come_from_packages);
  g_test_add_data_func ("/toolkit/packages/cuda-12", &layouts[0],
                        test_libraries_come_from_packages);
  g_test_add_data_func ("/toolkit/packages/cuda-13", &layouts[1],
                        test_libraries_come_from_packages);
  return g_test_run ();
}
