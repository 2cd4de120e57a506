/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Source text, options and includes, good and bad. */

#include <glib/gstdio.h>
#include <string.h>

#include "compile.h"

#define KERNEL "__global__ void run (int) {}"
#define ODD_NAME "my \"caf\xc3\xa9\", -o $x #1"

static void
assert_compiles (const CugCompiler *compiler, TestRequest request)
{
  g_autoptr (CugBinary) binary = test_compile (compiler, request);

  g_assert_cmpuint (test_find_symbol (binary->kernels, "run")->parameters->len, ==, 1);
}

static void
test_source_forms (const CugCompiler *compiler)
{
  g_autoptr (CugBinary) empty = test_compile (compiler, (TestRequest){ "" });

  g_assert_cmpuint (empty->kernels->len, ==, 0);
  assert_compiles (compiler, (TestRequest){ "\xef\xbb\xbf#define A \\\r\n int\r\n// caf\xe9\r"
                                            "__global__ void run (A) {}" });
  assert_compiles (compiler, (TestRequest){ KERNEL " // \\", .name = "caf\xe9\n\\" });
  test_assert_refused (compiler, (TestRequest){ "\n\n\0" KERNEL, 3 + strlen (KERNEL) },
                       "test.cu:3:*NUL*");
}

static void
test_diagnostics (const CugCompiler *compiler)
{
  g_autoptr (CugBinary) warned = test_compile (compiler, (TestRequest){ "\n#warning mind\n" });

  test_assert_matches (warned->log, "*test.cu?2*mind*");
  test_assert_refused (compiler,
                       (TestRequest){ "\xef\xbb\xbf// one\r\n\r\n"
                                      "__global__ void run () { absent; /* caf\xe9 */ }",
                                      .name = ODD_NAME ".cu", .options.defines = LIST ("A", "B") },
                       "*\n" ODD_NAME ".cu?3*absent*");
  test_assert_refused (compiler, (TestRequest){ "#error caf\xe9" }, "*test.cu?1*caf*");
  test_assert_refused (compiler,
                       (TestRequest){ "__device__ void absent (); __global__ void run () "
                                      "{ absent (); }" },
                       "*absent*");
  test_assert_refused (compiler,
                       (TestRequest){ "__global__ void run (int *x) { __shared__ int all[12289]; "
                                      "all[*x] = 1; __syncthreads (); *x = all[x[1]]; }" },
                       "*too much shared data*");
}

static void
test_options (const CugCompiler *compiler)
{
  assert_compiles (
      compiler,
      (TestRequest){ "static_assert (FLAG == 1 && TWICE (2) == 4 && RAW == 7, \"\");\n"
                     "static_assert (sizeof (TEXT) == 9 && __cplusplus == 201402, \"\");\n"
                     "__global__ void run (T) { assert (absent); }",
                     .options = { .defines = LIST ("FLAG", "TWICE(x)=2 * (x)", "T=unsigned int",
                                                   "TEXT=\"a, -o=$b\"", "NDEBUG", "Value=3"),
                                  .flags = LIST ("-DRAW=7"),
                                  .standard = "c++14",
                                  .fast_math = TRUE,
                                  .line_info = TRUE } });
  assert_compiles (compiler, (TestRequest){ KERNEL, .options.standard = "c++11" });
  assert_compiles (compiler, (TestRequest){ KERNEL, .options.standard = "c++20" });
  test_assert_refused (compiler, (TestRequest){ KERNEL, .options.flags = LIST ("--no-such-flag") },
                       "*no-such-flag*");
}

static void
test_options_stay_text (const CugCompiler *compiler)
{
  const CugProgramOptions cases[] = {
    { .defines = LIST ("") },
    { .defines = LIST ("-O0") },
    { .defines = LIST ("A -DB") },
    { .defines = LIST ("A=1\n#error") },
    { .defines = LIST ("A=1\n") },
    { .defines = LIST ("A=\\") },
    { .instances = LIST ("") },
    { .instances = LIST ("run; int x = f<1>") },
    { .instances = LIST ("run<1> // >") },
    { .instances = LIST ("run<1)>(>") },
    { .instances = LIST ("run<\n#error\n>") },
    { .standard = "c++17 -O0" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (
          test_try_compile (compiler, (TestRequest){ KERNEL, .options = cases[i] }, &error));
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT);
    }

  assert_compiles (compiler, (TestRequest){ KERNEL, .options.include_paths = LIST ("--bad", "-") });
}

static void
test_standard_headers (const CugCompiler *compiler)
{
  assert_compiles (
      compiler,
      (TestRequest){
          "#include <assert.h>\n#include <cfloat>\n#include <cmath>\n#include <cstdint>\n"
          "#include <limits.h>\n#include <math.h>\n#include <stdint.h>\n#include <stdio.h>\n"
          "#include <stdlib.h>\n#include <string.h>\n#include <cuda_runtime.h>\n"
          "static_assert (INT_MAX == INT32_MAX && FLT_EPSILON * 8388608 == 1, \"\");\n"
          "static_assert (sizeof (sqrt (1.0f)) == 4 && sizeof (max (1.0f, 2.0)) == 8, \"\");\n"
          "__global__ void run (int64_t *x) { *x = isinf (INFINITY) + abs (*x) + __expf (M_PI); "
          "}" });
}

static void
test_everyday_headers (const CugCompiler *compiler)
{
  assert_compiles (
      compiler,
      (TestRequest){
          "#include <cuda.h>\n#include <cuda_runtime_api.h>\n#include <device_functions.h>\n"
          "#include <device_launch_parameters.h>\n#include <math_constants.h>\n"
          "#include <vector_functions.h>\n#include <vector_types.h>\n"
          "static_assert (CUDART_PI == 4 * CUDART_PIO4 && CUDART_PI_F == float (CUDART_PI), "
          "\"\");\n"
          "__global__ void run (float2 *x) { x[threadIdx.x] = make_float2 (CUDART_INF_F, 0); }" });
}

static void
test_missing_toolkit_header (void)
{
  test_assert_refused (&cug_cpu_compiler, (TestRequest){ "#include <cuda/pipeline>" },
                       "*CPU device has only some*cuda/pipeline*");
}

static char *
write_file (const char *folder, const char *name, const char *text)
{
  char *path = g_build_filename (folder, name, NULL);
  g_autofree char *parent = g_path_get_dirname (path);

  g_assert_no_errno (g_mkdir_with_parents (parent, 0700));
  g_assert_true (g_file_set_contents (path, text, -1, NULL));
  return path;
}

static void
test_includes (const CugCompiler *compiler)
{
  g_autofree char *root = g_dir_make_tmp ("cug-includes-XXXXXX", NULL);
  g_autofree char *home = g_build_filename (root, "home", ODD_NAME, NULL);
  g_autofree char *far = g_build_filename (root, "far", ODD_NAME, NULL);
  const char *files[][3] = {
    { home, "parts/near one.h", "\xef\xbb\xbf#include \"sibling.h\"\r\n" },
    { home, "parts/sibling.h", "#define A 1" },
    { far, "far.h", "#define B 2\n" },
    { home, "named/by-macro.txt", "#define C 3\n" },
    { far, "part_7.h", "#define D 4\n" },
  };
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (CugBinary) binary = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++)
    g_ptr_array_add (paths, write_file (files[i][0], files[i][1], files[i][2]));

  binary = test_compile (
      compiler,
      (TestRequest){ "#include \"parts/near one.h\"\n#include <far.h>\n#include CHOSEN\n#include "
                     "<cuda_fp16.h>\n"
                     "#define QUOTE(x) #x\n#define PART(n) QUOTE (part_##n.h)\n#include PART (7)\n"
                     "static_assert (A + B + C + D == 10, \"\");",
                     .directory = home,
                     .options = { .defines = LIST ("CHOSEN=\"named/by-macro.txt\""),
                                  .include_paths = LIST (far) } });

  g_assert_cmpuint (binary->includes->len, ==, paths->len);
  for (guint i = 0; i < paths->len; i++)
    g_assert_true (
        g_ptr_array_find_with_equal_func (binary->includes, paths->pdata[i], g_str_equal, NULL));

  test_assert_refused (compiler, (TestRequest){ "#include \"far.h\"", .directory = home },
                       "*far.h*");

  for (guint i = 0; i < paths->len; i++)
    for (char *path = paths->pdata[i]; g_str_has_prefix (path, root) && g_remove (path) == 0;)
      *strrchr (path, '/') = '\0';
}

static void
test_identity_is_stable (const CugCompiler *compiler)
{
  g_autofree char *before = compiler->identify ();
  g_autofree char *after = NULL;

  assert_compiles (compiler, (TestRequest){ KERNEL });
  after = compiler->identify ();
  g_assert_nonnull (before);
  g_assert_cmpstr (before, ==, after);
}

static void
test_identifying_loads_nothing (void)
{
  g_autofree char *before = NULL;
  g_autofree char *after = NULL;
  g_autofree char *maps = NULL;

  if (!g_test_subprocess ())
    {
      if (!test_require_compiler (&cug_nvrtc_compiler))
        return;
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
      g_test_trap_assert_passed ();
      return;
    }

  before = cug_nvrtc_compiler.identify ();
  g_assert_true (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  g_assert_null (strstr (maps, "libnvrtc"));

  g_free (cug_nvrtc_compiler.describe (NULL));
  after = cug_nvrtc_compiler.identify ();
  g_assert_cmpstr (before, ==, after);
}

static void
test_missing_compilers (void)
{
  const CugCompiler *compilers[] = { &cug_cpu_compiler, &cug_nvrtc_compiler };
  const char *variables[] = { "CUG_CXX", "CUG_NVRTC" };

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
      g_test_trap_assert_passed ();
      return;
    }

  for (gsize i = 0; i < G_N_ELEMENTS (compilers); i++)
    {
      g_autoptr (GError) error = NULL;

      g_setenv (variables[i], "/no/such/compiler", TRUE);
      g_assert_null (compilers[i]->identify ());
      g_assert_null (test_try_compile (compilers[i], (TestRequest){ KERNEL }, &error));
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED);
      g_assert_nonnull (strstr (error->message, variables[i]));
      g_assert_nonnull (strstr (error->message, "/no/such/compiler"));
    }
}

static void
test_missing_assembler (void)
{
  g_autofree char *compiler = g_find_program_in_path ("g++");

  if (compiler == NULL)
    {
      g_test_skip ("Only g++ is known to look for its assembler in PATH");
      return;
    }
  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
      g_test_trap_assert_passed ();
      return;
    }

  g_setenv ("CUG_CXX", compiler, TRUE);
  g_setenv ("PATH", "/no/such/folder", TRUE);
  test_assert_refused (&cug_cpu_compiler, (TestRequest){ KERNEL }, "*assembler: install binutils*");
}

static gpointer
compile_forever (gpointer n_compiled)
{
  for (;;)
    {
      CugBinary *binary = test_try_compile (&cug_nvrtc_compiler, (TestRequest){ KERNEL }, NULL);

      g_clear_pointer (&binary, cug_binary_unref);
      g_atomic_int_inc ((int *) n_compiled);
      g_usleep (100);
    }

  return NULL;
}

/* This runs after NVRTC's destructors, and gives the other thread time to run into their effects. */
static void
linger (void)
{
  g_usleep (G_USEC_PER_SEC / 5);
}

static void
test_exit_while_nvrtc_compiles (void)
{
  static int n_compiled;

  if (!g_test_subprocess ())
    {
      if (!test_require_compiler (&cug_nvrtc_compiler))
        return;
      g_test_trap_subprocess (NULL, 60 * G_USEC_PER_SEC, G_TEST_SUBPROCESS_DEFAULT);
      g_test_trap_assert_passed ();
      return;
    }

  g_assert_cmpint (atexit (linger), ==, 0);
  g_thread_unref (g_thread_new ("compiler", compile_forever, &n_compiled));
  while (g_atomic_int_get (&n_compiled) == 0)
    g_usleep (1000);
  g_usleep (5000);
}

static void
test_cpu_refusals (void)
{
  static const char *const cases[][2] = {
    { "__global__ void run (int x) {\n asm volatile (\"mov.u32 %0, %%laneid;\" : \"=r\"(x)); }",
      "*test.cu:2:*inline PTX cannot run on the CPU device*" },
    { "__global__ void run () { __asm__ (\"bar.sync 0;\"); }", "*inline PTX cannot run*" },
    { "__global__ void __cluster_dims__ (2, 1, 1) run () {}", "*clusters cannot run*" },
    { "#include <cooperative_groups.h>\n"
      "__global__ void run () { cooperative_groups::this_cluster ().sync (); }",
      "*clusters cannot run*" },
  };

  if (!test_require_compiler (&cug_cpu_compiler))
    return;

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    test_assert_refused (&cug_cpu_compiler, (TestRequest){ cases[i][0] }, cases[i][1]);
}

static void
test_toolkit_headers (void)
{
  if (!test_require_compiler (&cug_nvrtc_compiler))
    return;

  assert_compiles (
      &cug_nvrtc_compiler,
      (TestRequest){ "#include <stdint.h>\n#include <cooperative_groups.h>\n#include "
                     "<cub/block/block_reduce.cuh>\n"
                     "typedef cub::BlockReduce<int64_t, 128> Reduce;\n"
                     "__global__ void run (int64_t *x) { __shared__ Reduce::TempStorage storage;\n"
                     "  cudaGraphSetConditional (Reduce (storage).Sum (x[threadIdx.x]), 1); }" });
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  test_add_for_compilers ("source-forms", test_source_forms);
  test_add_for_compilers ("diagnostics", test_diagnostics);
  test_add_for_compilers ("options", test_options);
  test_add_for_compilers ("options-stay-text", test_options_stay_text);
  test_add_for_compilers ("standard-headers", test_standard_headers);
  test_add_for_compilers ("everyday-headers", test_everyday_headers);
  test_add_for_compilers ("includes", test_includes);
  test_add_for_compilers ("identity-is-stable", test_identity_is_stable);
  g_test_add_func ("/cpu/refusals", test_cpu_refusals);
  g_test_add_func ("/nvrtc/toolkit-headers", test_toolkit_headers);
  g_test_add_func ("/nvrtc/identifying-loads-nothing", test_identifying_loads_nothing);
  g_test_add_func ("/missing-compilers", test_missing_compilers);
  g_test_add_func ("/cpu/missing-toolkit-header", test_missing_toolkit_header);

  g_test_add_func ("/compiler/missing-assembler", test_missing_assembler);
  g_test_add_func ("/compiler/exit-while-nvrtc-compiles", test_exit_while_nvrtc_compiles);
  return g_test_run ();
}
