/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A program is one version of its source, whatever becomes of its headers. */

#include <glib/gstdio.h>
#include <unistd.h>

#include "fixture.h"

#define KERNEL "\ntemplate <class T> __global__ void put (T *y) { *y = VALUE; }\n"

static void
write_file (TestFolder *folder, const char *name, const char *contents)
{
  g_object_unref (test_folder_write (folder, name, contents));
}

static CugProgram *
compile_file (GFile *file, const CugProgramOptions *options)
{
  return checked (cug_program_new_from_file (test_get_device (), file, options, &error));
}

static void
test_changed_header (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) file = test_folder_write (folder, "src/k.cu", "#include \"a/outer.h\"" KERNEL);
  g_autoptr (CugProgram) cold = NULL, warm = NULL, fresh = NULL;

  write_file (folder, "src/a/outer.h", "\xef\xbb\xbf#pragma once\r\n#include \"../../inner.h\"");
  write_file (folder, "inner.h", "#define VALUE 1\n");
  cold = compile_file (file, NULL);
  warm = compile_file (file, NULL);

  write_file (folder, "inner.h", "#define VALUE 2\n");
  fresh = compile_file (file, NULL);
  g_assert_cmpint (test_evaluate (fresh, "put<int>"), ==, 2);
  g_assert_cmpint (test_evaluate (cold, "put<int>"), ==, 1);
  g_assert_cmpint (test_evaluate (warm, "put<int>"), ==, 1);
}

static void
test_removed_files (void)
{
  TestFolder *folder = test_folder_new ();
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autofree char *path = g_build_filename (folder, "path", NULL);
  g_autofree char *working_folder = g_get_current_dir ();
  g_autofree char *source = g_strdup_printf ("#include <a.h>\n#include <b.h>\n#include \"%s/c.h\"\n"
                                             "#define VALUE (A + B + C)" KERNEL,
                                             folder);
  g_autoptr (CugProgram) program = NULL;

  write_file (folder, "path/a.h", "#define A 1\n");
  write_file (folder, "flag/b.h", "#define B 20\n");
  write_file (folder, "c.h", "#define C 300\n");
  cug_program_options_add_include_path (options, path);
  cug_program_options_add_flag (options, "-Iflag");

  g_assert_no_errno (g_chdir (folder));
  program = test_compile (source, options);
  g_assert_no_errno (g_chdir (working_folder));
  test_folder_free (folder);

  g_assert_cmpint (test_evaluate (program, "put<int>"), ==, 321);
}

static void
test_hidden_header (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) file = test_folder_write (folder, "k.cu", "#include \"value.h\"" KERNEL);
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autofree char *path = g_build_filename (folder, "path", NULL);
  g_autoptr (CugProgram) program = NULL;

  write_file (folder, "path/value.h", "#define VALUE 1\n");
  cug_program_options_add_include_path (options, path);
  program = compile_file (file, options);

  write_file (folder, "value.h", "#define VALUE 2\n");
  g_assert_cmpint (test_evaluate (program, "put<int>"), ==, 1);
}

static void
test_header_that_cannot_be_redirected (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autofree char *source =
      g_strdup_printf ("#define HEADER \"%s/value.h\"\n#include HEADER" KERNEL, folder);
  g_autoptr (CugProgram) program = NULL;

  write_file (folder, "value.h", "#define VALUE 1\n");
  program = test_compile (source, NULL);

  write_file (folder, "value.h", "#define VALUE 2\n");
  assert_fails (cug_program_get_kernel (program, "put<int>", &error), INVALID_ARGUMENT,
                "*value.h has changed since the program was made*");
}

static void
test_header_with_host_code (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) file = test_folder_write (folder, "k.cu", "#include \"common.h\"" KERNEL);
  g_autoptr (CugProgram) program = NULL;

  write_file (folder, "common.h",
              "#define VALUE 1\ninline void check () { if (cudaGetLastError ()) exit (1); }");
  program = compile_file (file, NULL);
  assert_matches (cug_program_get_log (program), "*host code was left out*common.h:2:*");

  write_file (folder, "common.h", "#define VALUE 2\n");
  g_assert_cmpint (test_evaluate (program, "put<int>"), ==, 1);
}

static void
test_probed_header (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) file = test_folder_write (
      folder, "k.cu",
      "#if __has_include (\"x.h\")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif" KERNEL);
  g_autofree char *path = g_build_filename (folder, "x.h", NULL);
  g_autoptr (CugProgram) without = compile_file (file, NULL);
  g_autoptr (CugProgram) with = NULL;

  write_file (folder, "x.h", "\n");
  with = compile_file (file, NULL);
  g_assert_cmpint (test_evaluate (without, "put<int>"), ==, 1);

  g_assert_no_errno (g_remove (path));
  g_assert_cmpint (test_evaluate (with, "put<int>"), ==, 2);
}

static void
make_link (TestFolder *folder, const char *name, const char *target)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);

  g_assert_no_errno (symlink (target, path));
}

static void
test_linked_header (void)
{
  TestFolder *folder = test_folder_new ();
  g_autoptr (GFile) file = test_folder_write (
      folder, "k.cu",
      "#include \"real/once.h\"\n#include \"link/once.h\"\n#include \"alias.h\"\n"
      "#include \"value.h\"" KERNEL);
  g_autoptr (CugProgram) program = NULL;

  write_file (folder, "real/once.h", "#pragma once\n__device__ int one () { return 1; }\n");
  write_file (folder, "value.h", "#define VALUE one ()\n");
  make_link (folder, "link", "real");
  make_link (folder, "alias.h", "real/once.h");
  program = compile_file (file, NULL);

  write_file (folder, "value.h", "#define VALUE 2\n");
  g_assert_cmpint (test_evaluate (program, "put<int>"), ==, 1);

  test_folder_free (folder);
  g_assert_cmpint (test_evaluate (program, "put<unsigned>"), ==, 1);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/kept-text/changed-header", test_changed_header);
  g_test_add_func ("/kept-text/removed-files", test_removed_files);
  g_test_add_func ("/kept-text/header-with-host-code", test_header_with_host_code);
  g_test_add_func ("/kept-text/probed-header", test_probed_header);
  g_test_add_func ("/kept-text/linked-header", test_linked_header);
  g_test_add_func ("/kept-text/hidden-header", test_hidden_header);
  g_test_add_func ("/kept-text/header-that-cannot-be-redirected",
                   test_header_that_cannot_be_redirected);

  return g_test_run ();
}
