/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Source that was written for nvcc. */

#include "compile.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define IGNORING_LEAKS(statement) (__lsan_disable (), (statement), __lsan_enable ())
#else
#define IGNORING_LEAKS(statement) (statement)
#endif

#define KERNEL(body) "\n__global__ void run (float *y) { " body " }\n"

static void
assert_has_kernel (const CugCompiler *compiler, const char *source, const char *log_pattern)
{
  g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ source });

  g_assert_cmpuint (test_find_symbol (binary->kernels, "run")->parameters->len, ==, 1);
  test_assert_matches (binary->log, log_pattern);
}

static void
test_names_that_need_no_include (const CugCompiler *compiler)
{
  assert_has_kernel (compiler,
                     KERNEL ("constexpr float low = -INFINITY; uint n = INT_MAX; ushort m = 1;"
                             "std::size_t size = std::max (n, 2u); clock_t now = clock ();"
                             "*y = low + M_PI_2 + m + size + now + sqrt (2) + pow (*y, 2.0) +"
                             "std::floor (*y) + std::numeric_limits<float>::min ();"),
                     "");
}

static void
test_standard_library (const CugCompiler *compiler)
{
  assert_has_kernel (
      compiler,
      "#include <algorithm>\n#include <array>\n#include <cfloat>\n#include <cmath>\n"
      "#include <complex>\n#include <cstddef>\n#include <cstdint>\n#include <cstdlib>\n"
      "#include <cublas_v2.h>\n#include <cuda/std/limits>\n#include <cufft.h>\n#include "
      "<iostream>\n"
      "#include <tuple>\n#include <type_traits>\n#include <utility>\n#include <vector>\n"
      "using namespace std;\n"
      "static_assert (is_same_v<decltype (std::sqrt (1.f)), float>);\n"
      "static_assert (is_same_v<decltype (std::sqrt (1)), double>);\n"
      "static_assert (is_same_v<decltype (UINT64_C (1)), uint64_t>);\n"
      "static_assert (cuda::std::numeric_limits<float>::digits == FLT_MANT_DIG);\n"
      "static_assert (offsetof (cufftComplex, y) == 4 && std::max ({ 1, 3, 2 }) == 3);" KERNEL (
          "array<float, 2> a{ y[0], y[1] }; swap (a[0], a[1]); auto [p, q] = make_tuple (1, 2);"
          "complex<float> z (a[0], a[1]);"
          "*y = std::abs (z) + abs (z) + sqrt (*y) + min (p, q) + std::isnormal (*y);"),
      "");
}

static void
test_own_definitions (const CugCompiler *compiler)
{
  static const char *const sources[] = {
    "typedef long long int64_t;\n#include <stdlib.h>\n" KERNEL ("*y = int64_t (M_PI);"),
    "#include <stdint.h>\ntypedef unsigned long uint64_t;" KERNEL ("*y = uint64_t (1);"),
    "typedef unsigned long uint; const float M_PI = 3;" KERNEL ("*y = uint (M_PI);"),
    "extern \"C\" __device__ __cudart_builtin__ void cudaGraphSetConditional ("
    "cudaGraphConditionalHandle, unsigned);" KERNEL ("cudaGraphSetConditional (*y, 1);"),
    "typedef unsigned long long ulong;" KERNEL ("*y = ulong (1) + uint (NAN);"),
    "#include <limits>\nstruct Fixed;\n"
    "namespace std { template <> struct numeric_limits<Fixed> { enum { digits = 8 }; }; }" KERNEL (
        "register int n = std::numeric_limits<Fixed>::digits; new (y) float (std::powf (n, 2));"),
    "constexpr float gain (float x) { return log (x); }" KERNEL ("*y = gain (*y);"),
  };

  for (gsize i = 0; i < G_N_ELEMENTS (sources); i++)
    assert_has_kernel (compiler, sources[i], "*");
}

static void
test_own_standard_names_under_nvrtc (void)
{
  if (test_require_compiler (&cug_nvrtc_compiler))
    assert_has_kernel (
        &cug_nvrtc_compiler,
        "#include <math.h>\nconst float M_PI_2 = 1.5f;\n"
        "namespace std { float sqrt (float x) { return x; } }" KERNEL ("*y = std::sqrt (M_PI_2);"),
        "");
}

static void
test_a_mistake_is_not_buried (const CugCompiler *compiler)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (
      test_try_compile (compiler, (TestRequest){ KERNEL ("*y = INFINITY +\n mistake;") }, &error));
  test_assert_matches (error->message, "*test.cu?3*mistake*");
  g_assert_false (g_regex_match_simple ("error.*INFINITY", error->message, 0, 0));
}

static const char whole_program[] = "#include <cstdio>\n"
                                    "#include <vector>\n"
                                    "namespace app {\n"
                                    "struct Timer { cudaEvent_t start; };\n"
                                    "}\n"
                                    "// int main () { \"\n"
                                    "float twice (float x) { return 2 * x; }\n"
                                    "extern \"C\" {\n"
                                    "__global__ void run (float *y) { *y = twice (*y); }\n"
                                    "void launch (float *y) { run<<<1, 1>>> (y); }\n"
                                    "}\n"
                                    "void again (float *y) { launch (y); }\n"
                                    "int main () {\n"
                                    "#define BRACE '}'\n"
                                    "  std::vector<float> v (1); app::Timer timer;\n"
                                    "  printf (\"}\"); again (v.data ());\n"
                                    "}\n";

static void
test_whole_program_gives_its_kernels (const CugCompiler *compiler)
{
  static const char *const line_ends[] = { "\n", "\r\n", "\r" };

  for (gsize i = 0; i < G_N_ELEMENTS (line_ends); i++)
    {
      g_autoptr (GString) source = g_string_new (whole_program);

      g_string_replace (source, "\n", line_ends[i], 0);
      if (i > 0)
        g_string_prepend (source, "\xef\xbb\xbf");
      assert_has_kernel (compiler, source->str, "*host code was left out, from test.cu:4:*");
    }
}

static void
test_host_code_that_looks_like_device_code (const CugCompiler *compiler)
{
  static const char *const sources[] = {
    "#define CUDA_API extern \"C\"" KERNEL ("") "CUDA_API void go () { run<<<1, 1>>> (0); }",
    "#define GPU_API" KERNEL ("") "GPU_API void make (void **p) { cudaMalloc (p, 4); }",
    KERNEL ("") "\nvoid go (int *p) { auto f = [=] __device__ (int i) { p[i] = threadIdx.x; };"
                "run<<<1, 1>>> (0); }",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (sources); i++)
    assert_has_kernel (compiler, sources[i], "*host code was left out, from test.cu:*");
}

static void
test_class_of_a_kernel_may_hold_a_stream (const CugCompiler *compiler)
{
  assert_has_kernel (compiler,
                     "typedef struct { int n; cudaStream_t stream; } Queue;\n"
                     "struct Job { Queue queue; cudaEvent_t done; };" KERNEL (
                         "Job job = {}; *y = job.queue.n;") "int main () { run<<<1, 1>>> (0); }",
                     "*host code was left out, from test.cu:4:*");
}

static void
test_host_code_is_named (const CugCompiler *compiler)
{
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) lines = NULL;

  g_assert_null (test_try_compile (compiler,
                                   (TestRequest){ "#include <no-such-window.h>" KERNEL (
                                       "") "int main () { run<<<1, 1>>> (0); }" },
                                   &error));
  test_assert_matches (error->message,
                       "*test.cu:3: “int main ()” is host code*__CUDACC_RTC__*no-such-window.h*");
  lines = g_strsplit (error->message, "\n", -1);
  g_assert_cmpuint (g_strv_length (lines), ==, 3);

  assert_has_kernel (compiler,
                     "#ifndef __CUDACC_RTC__\n#include <no-such-window.h>\n"
                     "int main () { run<<<1, 1>>> (0); }\n#endif" KERNEL (""),
                     "");
}

static void
test_wide_encodings_are_named (const CugCompiler *compiler)
{
  static const char *const encodings[] = { "UTF-16", "UTF-16LE", "UTF-16BE",
                                           "UTF-32", "UTF-32LE", "UTF-32BE" };

  for (gsize i = 0; i < G_N_ELEMENTS (encodings); i++)
    {
      gsize size;
      g_autofree char *text = g_convert (KERNEL (""), -1, encodings[i], "UTF-8", NULL, &size, NULL);
      g_autofree char *pattern = g_strdup_printf ("test.cu is in %.6s*UTF-8", encodings[i]);

      test_assert_refused (compiler, (TestRequest){ text, size }, pattern);
    }
}

static void
test_parameters_have_a_limit (const CugCompiler *compiler)
{
  assert_has_kernel (compiler, "struct Big { char a[32764]; }; __global__ void run (Big) {}", "");

  /* NVRTC does not free its own memory after this error. */
  IGNORING_LEAKS (test_assert_refused (
      compiler, (TestRequest){ "struct Big { char a[32765]; }; __global__ void run (Big) {}" },
      "*32764*"));
}

static void
test_code_for_an_architecture (const CugCompiler *compiler)
{
  assert_has_kernel (compiler, "#if __CUDA_ARCH__ >= 530" KERNEL ("") "#endif", "");
}

static void
test_cpu_falls_back_from_ptx (void)
{
  static const char source[] = "#if __CUDA_ARCH__ >= 800\n"
                               "__global__ void newer () { asm volatile (\"trap;\"); }\n"
                               "#endif\n#if __CUDA_ARCH__ >= 530" KERNEL ("") "#endif";
  g_autoptr (CugBinary) chosen = NULL;

  if (!test_require_compiler (&cug_cpu_compiler))
    return;

  assert_has_kernel (&cug_cpu_compiler, source, "*__CUDA_ARCH__ is 700*test.cu:2*inline PTX*");
  assert_has_kernel (&cug_cpu_compiler,
                     KERNEL ("\n#ifdef __CUDA_ARCH__\n asm (\"trap;\");\n#endif\n"),
                     "*__CUDA_ARCH__ is undefined*");

  chosen = test_compile (&cug_cpu_compiler,
                         (TestRequest){ source, .options.defines = LIST ("__CUDA_ARCH__=800") });
  g_assert_cmpuint (chosen->kernels->len, ==, 1);
  test_assert_matches (chosen->log, "warning: newer is left out, since inline PTX*");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  test_add_for_compilers ("names-that-need-no-include", test_names_that_need_no_include);
  test_add_for_compilers ("standard-library", test_standard_library);
  test_add_for_compilers ("own-definitions", test_own_definitions);
  test_add_for_compilers ("a-mistake-is-not-buried", test_a_mistake_is_not_buried);
  test_add_for_compilers ("whole-program-gives-its-kernels", test_whole_program_gives_its_kernels);
  test_add_for_compilers ("host-code-that-looks-like-device-code",
                          test_host_code_that_looks_like_device_code);
  test_add_for_compilers ("class-of-a-kernel-may-hold-a-stream",
                          test_class_of_a_kernel_may_hold_a_stream);
  test_add_for_compilers ("host-code-is-named", test_host_code_is_named);
  test_add_for_compilers ("wide-encodings-are-named", test_wide_encodings_are_named);
  test_add_for_compilers ("parameters-have-a-limit", test_parameters_have_a_limit);
  test_add_for_compilers ("code-for-an-architecture", test_code_for_an_architecture);
  g_test_add_func ("/nvrtc/own-standard-names", test_own_standard_names_under_nvrtc);
  g_test_add_func ("/cpu/falls-back-from-ptx", test_cpu_falls_back_from_ptx);

  return g_test_run ();
}
