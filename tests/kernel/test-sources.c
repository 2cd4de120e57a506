/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Making a program from source: strings, files, options, the cache and the compiler. */

#include <stdlib.h>
#include <string.h>

#include "fixture.h"

#define ANSWER(expression) "__global__ void run (int *out) { *out = " expression "; }\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static int
evaluate (const char *source, const CugProgramOptions *options)
{
  g_autoptr (CugProgram) program = test_compile (source, options);

  return test_evaluate (program, "run");
}

static int
evaluate_file (GFile *file, const CugProgramOptions *options)
{
  g_autoptr (CugProgram) program = NULL;

  assert_ok (program = cug_program_new_from_file (test_get_device (), file, options, &error));
  return test_evaluate (program, "run");
}

static void
test_string (void)
{
  g_autoptr (CugProgram) program = test_compile (ANSWER ("42"), NULL);

  g_assert_true (cug_program_get_device (program) == test_get_device ());
  g_assert_cmpstr (cug_program_get_log (program), ==, "");
  g_assert_cmpint (test_evaluate (program, "run"), ==, 42);
  g_assert_finalize_object (g_steal_pointer (&program));
}

static void
test_empty (void)
{
  g_autoptr (CugProgram) program = test_compile ("", NULL);
  g_auto (GStrv) names = cug_program_list_kernels (program);

  g_assert_null (names[0]);
  assert_fails (cug_program_get_kernel (program, "run", &error), INVALID_ARGUMENT, "*run*none*");
}

static void
test_error_has_log (void)
{
  assert_fails (cug_program_new (test_get_device (), "\n\n" ANSWER ("mistake"), &error), COMPILE,
                "*program.cu?3*mistake*");
}

static void
test_warning_is_logged (void)
{
  /* The second program comes from the cache. */
  for (int i = 0; i < 2; i++)
    {
      g_autoptr (CugProgram) program = test_compile ("#warning take care\n" ANSWER ("1"), NULL);

      assert_matches (cug_program_get_log (program), "*program.cu?1*take care*");
    }
}

static void
test_properties (void)
{
  g_autoptr (GBytes) source = g_bytes_new_static (ANSWER ("7"), strlen (ANSWER ("7")));
  g_autoptr (CugProgram) lazy = g_object_new (CUG_TYPE_PROGRAM, "source", source, NULL);
  g_autoptr (CugProgram) blank = g_object_new (CUG_TYPE_PROGRAM, NULL);
  g_auto (GStrv) names = cug_program_list_kernels (lazy);

  g_assert_cmpstrv (names, ((const char *[]){ "run", NULL }));
  g_assert_cmpint (test_evaluate (lazy, "run"), ==, 7);
  assert_fails (cug_program_get_kernel (blank, "run", &error), INVALID_ARGUMENT, "*source*");
}

/* Each has its kernel on line 3, with VALUE still to be defined. */
static const char *const odd_files[] = {
  BYTE_ORDER_MARK "\n\n" ANSWER ("VALUE"),
  "#define ONE \\\r\n  1\r\n__global__ void run (int *out) { *out = VALUE * ONE; }\r\n",
  "// caf\xE9\n/* \xFF\xFE */\n" ANSWER ("VALUE"),
  "\n\n" ANSWER ("VALUE") "// no last newline",
};

static void
test_odd_files (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();

  cug_program_options_add_define (options, "VALUE", "5");
  for (gsize i = 0; i < G_N_ELEMENTS (odd_files); i++)
    {
      g_autoptr (GFile) file = test_folder_write (folder, "déjà vu/my kernel.cu", odd_files[i]);

      g_assert_cmpint (evaluate_file (file, options), ==, 5);
      assert_fails (cug_program_new_from_file (test_get_device (), file, NULL, &error), COMPILE,
                    "*my kernel.cu?3*VALUE*");
    }
}

static void
test_local_includes (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) file = test_folder_write (folder, "à côté/main.cu",
                                              "#include \"parts/outer.h\"\n" ANSWER ("INNER + 10"));

  g_object_unref (test_folder_write (folder, "à côté/parts/outer.h", "#include \"inner.h\"\n"));
  g_object_unref (test_folder_write (folder, "à côté/parts/inner.h", "#define INNER 1\n"));
  g_assert_cmpint (evaluate_file (file, NULL), ==, 11);

  /* The cache must notice an edit that keeps the size, however soon it comes. */
  g_object_unref (test_folder_write (folder, "à côté/parts/inner.h", "#define INNER 2\n"));
  g_assert_cmpint (evaluate_file (file, NULL), ==, 12);

  g_object_unref (test_folder_write (folder, "à côté/parts/inner.h", "\n#error broken\n"));
  assert_fails (cug_program_new_from_file (test_get_device (), file, NULL, &error), COMPILE,
                "*inner.h?2*broken*");
}

static void
test_missing_file (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) file = g_file_new_build_filename (folder, "absent.cu", NULL);
  g_autoptr (GError) error = NULL;

  g_assert_null (cug_program_new_from_file (test_get_device (), file, NULL, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
  assert_matches (error->message, "*absent.cu*");
}

static void
test_defines (void)
{
  static const char source[] = ANSWER ("FLAG + SUM + sizeof TEXT");
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgramOptions) copy = NULL;

  cug_program_options_add_define (options, "FLAG", NULL);
  cug_program_options_add_define (options, "TEXT", "\"$a 'b'\"");
  copy = cug_program_options_copy (options);
  cug_program_options_add_define (options, "SUM", "(10 + 20)");
  cug_program_options_add_define (copy, "SUM", "100");

  g_assert_cmpint (evaluate (source, options), ==, 1 + 30 + 7);
  g_assert_cmpint (evaluate (source, copy), ==, 1 + 100 + 7);
}

static void
test_include_path (void)
{
  static const char source[] = "#include <setting.h>\n" ANSWER ("SETTING");
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();

  g_object_unref (test_folder_write (folder, "setting.h", "#define SETTING 9\n"));
  assert_fails (cug_program_new_full (test_get_device (), source, options, &error), COMPILE,
                "*setting.h*");
  cug_program_options_add_include_path (options, folder);
  g_assert_cmpint (evaluate (source, options), ==, 9);
}

static void
test_standard (void)
{
  static const char source[] = ANSWER ("__cplusplus / 100");
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();

  g_assert_cmpint (evaluate (source, options), ==, 2017);
  cug_program_options_set_standard (options, "c++20");
  g_assert_cmpint (evaluate (source, options), ==, 2020);
}

static void
test_code_options (void)
{
  static const char source[] = ANSWER ("(int) (expf (*out + 2.0f) / 0.01f)");
  void (*const setters[]) (CugProgramOptions *, gboolean) = {
    cug_program_options_set_fast_math,
    cug_program_options_set_line_info,
  };
  g_autoptr (CugProgram) plain = test_compile (source, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (setters); i++)
    {
      g_autoptr (CugProgramOptions) options = cug_program_options_new ();
      g_autoptr (CugProgram) program = NULL;

      setters[i](options, TRUE);
      program = test_compile (source, options);
      g_assert_cmpint (test_evaluate (program, "run"), ==, 738);
      g_assert_false (
          g_bytes_equal (cug_program_get_binary (program), cug_program_get_binary (plain)));
    }
}

static void
test_flags (void)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();

  cug_program_options_add_flag (options, "-DRAW=8");
  g_assert_cmpint (evaluate (ANSWER ("RAW"), options), ==, 8);

  cug_program_options_add_flag (options, "--no-such-flag");
  assert_fails (cug_program_new_full (test_get_device (), ANSWER ("RAW"), options, &error), COMPILE,
                "*no-such-flag*");
}

static GAsyncResult *
await (GAsyncResult **slot)
{
  g_assert_null (*slot);
  return await_result (slot);
}

static void
test_bad_options (void)
{
  g_autoptr (CugProgramOptions) define = cug_program_options_new ();
  g_autoptr (CugProgramOptions) standard = cug_program_options_new ();

  cug_program_options_add_define (define, "TWO WORDS", "1");
  assert_fails (cug_program_new_full (test_get_device (), "", define, &error), INVALID_ARGUMENT,
                "*TWO WORDS*");
  cug_program_options_set_standard (standard, "fortran 77");
  assert_fails (cug_program_new_full (test_get_device (), "", standard, &error), INVALID_ARGUMENT,
                "*fortran 77*");
}

static CugProgram *
compile_async (const char *source, GCancellable *cancellable, GError **error)
{
  CugProgramOptions *options = cug_program_options_new ();
  char *copy = g_strdup (source);
  g_autoptr (GAsyncResult) result = NULL;

  cug_program_options_add_define (options, "VALUE", "3");
  cug_program_new_async (test_get_device (), copy, options, cancellable, store_result, &result);
  cug_program_options_free (options);
  g_free (copy);

  return cug_program_new_finish (await (&result), error);
}

static void
test_async (void)
{
  g_autoptr (CugProgram) program = NULL;

  assert_ok (program = compile_async (ANSWER ("VALUE"), NULL, &error));
  g_assert_cmpint (test_evaluate (program, "run"), ==, 3);
  assert_fails (compile_async (ANSWER ("mistake"), NULL, &error), COMPILE, "*mistake*");
}

static CugProgram *
compile_file_async (GFile *file, const CugProgramOptions *options, GError **error)
{
  g_autoptr (GAsyncResult) result = NULL;

  cug_program_new_from_file_async (test_get_device (), file, options, NULL, store_result, &result);
  return cug_program_new_from_file_finish (await (&result), error);
}

static CugProgram *
load_async (GBytes *binary, const CugProgramOptions *options, GError **error)
{
  g_autoptr (GAsyncResult) result = NULL;

  cug_program_new_from_binary_async (test_get_device (), binary, options, NULL, store_result,
                                     &result);
  return cug_program_new_from_binary_finish (await (&result), error);
}

/* Takes @part, so that only the operation keeps it. */
static CugProgram *
link_async (CugProgram *part, GError **error)
{
  g_autoptr (GAsyncResult) result = NULL;

  cug_program_link_async (&part, 1, NULL, store_result, &result);
  g_object_unref (part);
  return cug_program_link_finish (await (&result), error);
}

static void
test_async_stages (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) file = test_folder_write (folder, "part.cu", ANSWER ("8"));
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) part = NULL, loaded = NULL, program = NULL;

  cug_program_options_set_relocatable (options, TRUE);
  assert_ok (part = compile_file_async (file, options, &error));
  assert_ok (loaded = load_async (cug_program_get_binary (part), options, &error));
  assert_ok (program = link_async (g_steal_pointer (&loaded), &error));
  g_assert_cmpint (test_evaluate (program, "run"), ==, 8);
}

static void
test_async_refusals (void)
{
  g_autoptr (GFile) file = g_file_new_for_path ("/dev/null/kernel.cu");
  g_autoptr (GBytes) empty = g_bytes_new (NULL, 0);
  g_autoptr (GError) missing = NULL;

  g_assert_null (compile_file_async (file, NULL, &missing));
  g_assert_error (missing, G_IO_ERROR, G_IO_ERROR_NOT_DIRECTORY);
  assert_fails (load_async (empty, NULL, &error), COMPILE, "*GPU binar*");
  assert_fails (link_async (test_compile (ANSWER ("1"), NULL), &error), INVALID_ARGUMENT,
                "*not relocatable*");
}

static void
test_async_cancelled (void)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;

  g_cancellable_cancel (cancellable);
  g_assert_null (compile_async (ANSWER ("VALUE"), cancellable, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

/* What a fresh process says when it compiles and runs a kernel. */
static int
run_as_child (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CugProgram) program = cug_program_new (test_get_device (), ANSWER ("6 * 7"), &error);
  g_autofree char *libraries = NULL;

  if (program == NULL)
    {
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED);
      g_print ("%s\n", error->message);
      return EXIT_SUCCESS;
    }

  g_print ("The answer is %d\n", test_evaluate (program, "run"));
  g_assert_true (g_file_get_contents ("/proc/self/maps", &libraries, NULL, NULL));
  if (strstr (libraries, "libnvrtc") != NULL)
    g_print ("NVRTC was loaded\n");
  return EXIT_SUCCESS;
}

static char *
ask_child (TestFolder *folder, const char *host_compiler, const char *nvrtc)
{
  g_autoptr (GSubprocessLauncher) launcher =
      g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE);
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *cache = g_build_filename (folder, "cache", NULL);
  g_autoptr (GSubprocess) child = NULL;
  char *output = NULL;

  g_subprocess_launcher_setenv (launcher, "CUG_CACHE_DIR", cache, TRUE);
  g_subprocess_launcher_unsetenv (launcher, "CUG_CACHE_SIZE");
  g_subprocess_launcher_setenv (launcher, "CUG_CXX", host_compiler, TRUE);
  if (nvrtc != NULL)
    g_subprocess_launcher_setenv (launcher, "CUG_NVRTC", nvrtc, TRUE);

  assert_ok (child = g_subprocess_launcher_spawn (launcher, &error, program, "--child", NULL));
  assert_ok (g_subprocess_communicate_utf8 (child, NULL, NULL, &output, NULL, &error));
  g_assert_true (g_subprocess_get_successful (child));
  return output;
}

static void
test_missing_compiler (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autofree char *absent = g_build_filename (folder, "absent", NULL);
  g_autofree char *output = ask_child (folder, absent, absent);

  assert_matches (output, cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA
                              ? "*NVRTC*absent*"
                              : "*C++ compiler*absent*");
}

static void
test_warm_start (void)
{
  g_autoptr (TestFolder) folder = test_folder_new ();
  g_autoptr (GFile) compiler =
      test_folder_write (folder, "compiler", "#!/bin/sh\n: >\"$0.ran\"\nexec c++ \"$@\"\n");
  g_autoptr (GFile) trace = g_file_new_build_filename (folder, "compiler.ran", NULL);
  g_autofree char *cold = ask_child (folder, g_file_peek_path (compiler), NULL);
  gboolean ran_host_compiler = g_file_delete (trace, NULL, NULL);
  g_autofree char *warm = ask_child (folder, g_file_peek_path (compiler), NULL);

  g_assert_cmpstr (
      cold, ==, ran_host_compiler ? "The answer is 42\n" : "The answer is 42\nNVRTC was loaded\n");
  g_assert_cmpstr (warm, ==, "The answer is 42\n");
  g_assert_false (g_file_query_exists (trace, NULL));
}

int
main (int argc, char **argv)
{
  if (argc == 2 && g_str_equal (argv[1], "--child"))
    return run_as_child ();

  test_init (&argc, &argv);

  g_test_add_func ("/source/string", test_string);
  g_test_add_func ("/source/empty", test_empty);
  g_test_add_func ("/source/error-has-log", test_error_has_log);
  g_test_add_func ("/source/warning-is-logged", test_warning_is_logged);
  g_test_add_func ("/source/properties", test_properties);
  g_test_add_func ("/file/odd-files", test_odd_files);
  g_test_add_func ("/file/local-includes", test_local_includes);
  g_test_add_func ("/file/missing", test_missing_file);
  g_test_add_func ("/options/defines", test_defines);
  g_test_add_func ("/options/include-path", test_include_path);
  g_test_add_func ("/options/standard", test_standard);
  g_test_add_func ("/options/fast-math-and-line-info", test_code_options);
  g_test_add_func ("/options/flags", test_flags);
  g_test_add_func ("/options/bad", test_bad_options);
  g_test_add_func ("/compiler/missing", test_missing_compiler);
  g_test_add_func ("/compiler/not-loaded-when-warm", test_warm_start);
  g_test_add_func ("/async/cancelled", test_async_cancelled);
  g_test_add_func ("/async/compiles", test_async);
  g_test_add_func ("/async/refusals", test_async_refusals);
  g_test_add_func ("/async/stages", test_async_stages);

  return g_test_run ();
}
