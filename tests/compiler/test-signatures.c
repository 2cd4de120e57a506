/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Both compilers describe the same source in the same way. */

#include <string.h>

#include "compile.h"

#define PARAMETER(kind, target, type, size, alignment, is_const)                                   \
  {                                                                                                \
    CUG_PARAMETER_KIND_##kind, CUG_PARAMETER_KIND_##target, CUG_DATA_TYPE_##type, size, alignment, \
        is_const                                                                                   \
  }
#define SCALAR(type, size) PARAMETER (SCALAR, UNKNOWN, type, size, size, FALSE)
#define VECTOR(type, size, alignment) PARAMETER (VECTOR, UNKNOWN, type, size, alignment, FALSE)
#define STRUCT(size, alignment) PARAMETER (STRUCT, UNKNOWN, NONE, size, alignment, FALSE)
#define POINTER(target, type, alignment, is_const)                                                 \
  PARAMETER (POINTER, target, type, 8, alignment, is_const)

static const struct
{
  const char *type;
  CugParameter expected;
} types[] = {
  { "bool", SCALAR (BOOL, 1) },
  { "signed char", SCALAR (INT8, 1) },
  { "uint8_t", SCALAR (UINT8, 1) },
  { "short", SCALAR (INT16, 2) },
  { "uint16_t", SCALAR (UINT16, 2) },
  { "const int", SCALAR (INT32, 4) },
  { "unsigned", SCALAR (UINT32, 4) },
  { "long", SCALAR (INT64, 8) },
  { "long long", SCALAR (INT64, 8) },
  { "int64_t", SCALAR (INT64, 8) },
  { "ptrdiff_t", SCALAR (INT64, 8) },
  { "size_t", SCALAR (UINT64, 8) },
  { "uintptr_t", SCALAR (UINT64, 8) },
  { "cudaGraphConditionalHandle", SCALAR (UINT64, 8) },
  { "float", SCALAR (FLOAT32, 4) },
  { "double", SCALAR (FLOAT64, 8) },
  { "half", SCALAR (FLOAT16, 2) },
  { "__nv_bfloat16", SCALAR (BFLOAT16, 2) },
  { "Signed", SCALAR (INT32, 4) },
  { "Small", SCALAR (UINT8, 1) },
  { "char3", VECTOR (INT8, 3, 1) },
  { "uchar4", VECTOR (UINT8, 4, 4) },
  { "short4", VECTOR (INT16, 8, 8) },
  { "int2", VECTOR (INT32, 8, 8) },
  { "dim3", VECTOR (UINT32, 12, 4) },
  { "float3", VECTOR (FLOAT32, 12, 4) },
  { "float4", VECTOR (FLOAT32, 16, 16) },
  { "double2", VECTOR (FLOAT64, 16, 16) },
  { "ulonglong2", VECTOR (UINT64, 16, 16) },
  { "half2", VECTOR (FLOAT16, 4, 4) },
  { "__nv_bfloat162", VECTOR (BFLOAT16, 4, 4) },
  { "Pair", STRUCT (16, 8) },
  { "Box<short, 3>", STRUCT (6, 2) },
  { "float *__restrict__", POINTER (SCALAR, FLOAT32, 4, FALSE) },
  { "const double *", POINTER (SCALAR, FLOAT64, 8, TRUE) },
  { "volatile int *", POINTER (SCALAR, INT32, 4, FALSE) },
  { "const volatile half *", POINTER (SCALAR, FLOAT16, 2, TRUE) },
  { "const float4 *", POINTER (VECTOR, FLOAT32, 16, TRUE) },
  { "const Row *", POINTER (SCALAR, FLOAT32, 4, TRUE) },
  { "Pair *", POINTER (STRUCT, NONE, 8, FALSE) },
  { "float *const *", POINTER (POINTER, NONE, 8, TRUE) },
  { "const float **", POINTER (POINTER, NONE, 8, FALSE) },
  { "const int &", POINTER (SCALAR, INT32, 4, TRUE) },
  { "Pair &", POINTER (STRUCT, NONE, 8, FALSE) },
  { "void *", POINTER (UNKNOWN, NONE, 1, FALSE) },
  { "const void *", POINTER (UNKNOWN, NONE, 1, TRUE) },
  { "Opaque *", POINTER (UNKNOWN, NONE, 1, FALSE) },
  { "Function *", POINTER (UNKNOWN, NONE, 1, FALSE) },
};

static void
test_parameters (const CugCompiler *compiler)
{
  g_autoptr (GString) source =
      g_string_new ("#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n"
                    "enum Signed { MINUS = -1 }; enum class Small : unsigned char { ONE };\n"
                    "struct Pair { char tag; double value; }; struct Opaque;\n"
                    "template <class T, int N> struct Box { T items[N]; };\n"
                    "typedef float Row[4]; typedef int Function (int);\n"
                    "__global__ void all (");
  g_autoptr (CugBinary) binary = NULL;
  GArray *parameters;

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    g_string_append_printf (source, "%s%s", i > 0 ? ", " : "", types[i].type);

  binary = test_compile (compiler, (TestRequest){ g_string_append (source, ") {}")->str });
  parameters = test_find_symbol (binary->kernels, "all")->parameters;
  g_assert_cmpuint (parameters->len, ==, G_N_ELEMENTS (types));

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (memcmp (&g_array_index (parameters, CugParameter, i), &types[i].expected,
                sizeof (CugParameter)) != 0)
      g_test_fail_printf ("%s is described wrongly", types[i].type);
}

/* Spells each symbol as its name and the sizes of its parameters. */
static void
assert_symbols (GPtrArray *symbols, const char *expected)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < symbols->len; i++)
    {
      const CugSymbol *symbol = symbols->pdata[i];

      g_string_append_printf (text, "%s%s", i > 0 ? "; " : "", symbol->name);
      for (guint j = 0; symbol->parameters != NULL && j < symbol->parameters->len; j++)
        g_string_append_printf (text, " %u",
                                g_array_index (symbol->parameters, CugParameter, j).size);
    }

  g_assert_cmpstr (text->str, ==, expected);
}

/* clang-format off */
static void
test_kernel_names (const CugCompiler *compiler)
{
  g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ SOURCE (
    __device__ int helper (int x) { return x; }
    __global__ void plain () {}
    extern "C" __global__ void with_c (short) {}
    static __global__ void local (int) {}
    namespace { __global__ void anonymous (char) {} }
    namespace outer { namespace inner { __global__ void nested (double) {} } }
    namespace outer { extern "C" __global__ void nested_c (char, int) {} }
    __global__ void twice (double) {}
    __global__ void twice (float) {}
    __global__ void shadowed (int) {}
    __device__ void shadowed (float, float) {}
    template <class T, unsigned N> __global__ void scale (T) {}
    template __global__ void scale<double, 8> (double);
    template <class T> __global__ void unused (T) {}
  ), .options.instances = LIST ("scale<float,2*2>", "scale< char, 1 >", "scale<float, 4>",
                                "scale<float, 4>") });

  assert_symbols (binary->kernels,
                  "anonymous 1; local 4; nested_c 1 4; outer::inner::nested 8; plain; "
                  "scale< char, 1 > 1; scale<double, 8> 8; scale<float, 4> 4; scale<float,2*2> 4; "
                  "shadowed 4; twice 8; twice 4; with_c 2");
  g_assert_cmpstr (test_find_symbol (binary->kernels, "with_c")->symbol, ==, "with_c");
  g_assert_cmpstr (test_find_symbol (binary->kernels, "scale<float,2*2>")->symbol, ==,
                   "_Z5scaleIfLj4EEvT_");
}

static void
test_variables (const CugCompiler *compiler)
{
  static const struct { const char *source, *variables; gboolean is_mutable; } cases[] = {
    { SOURCE (__device__ int counter;
              __constant__ float weights[4];
              namespace space { __device__ double total = 1; }
              static __device__ int hidden;
              __global__ void run () { hidden++; }),
      "counter; hidden; space::total; weights", TRUE },
    { SOURCE (__device__ const int table[] = { 3, 1, 2 };
              constexpr int width = 4;
              __global__ void run (int *x)
              {
                __shared__ int tile[width];
                extern __shared__ int more[];
                assert (x != nullptr);
                printf ("%d %g", table[*x] + tile[*x] + more[*x], sin (1.0 * *x));
              }),
      "", FALSE },
    { SOURCE (__global__ void run (int *x) { static int calls; *x = calls++; }), "", TRUE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ cases[i].source });

      assert_symbols (binary->variables, cases[i].variables);
      g_assert_cmpint (binary->has_mutable_globals, ==, cases[i].is_mutable);
    }
}

static void
test_unspeakable_kernel_spares_the_others (const CugCompiler *compiler)
{
  g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ SOURCE (
    template <class T> __global__ void wrap (T) {}
    namespace { struct Twin { int x; }; typedef Twin Hidden; }
    struct Twin { char x; };
    template __global__ void wrap<Hidden> (Hidden);
    __global__ void plain (int) {}
  ) });

  g_assert_cmpuint (test_find_symbol (binary->kernels, "plain")->parameters->len, ==, 1);
  test_assert_matches (binary->log, "*wrap<Twin> cannot be named*");
}
/* clang-format on */

static void
test_bad_instances (const CugCompiler *compiler)
{
  const char *source = "template <class T> __device__ void helper (T) {}";

  test_assert_refused (compiler, (TestRequest){ source, .options.instances = LIST ("absent<int>") },
                       "*absent*");
  test_assert_refused (compiler, (TestRequest){ source, .options.instances = LIST ("helper<int>") },
                       "*helper<int>*");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  test_add_for_compilers ("parameters", test_parameters);
  test_add_for_compilers ("kernel-names", test_kernel_names);
  test_add_for_compilers ("variables", test_variables);
  test_add_for_compilers ("unspeakable-kernel-spares-the-others",
                          test_unspeakable_kernel_spares_the_others);
  test_add_for_compilers ("bad-instances", test_bad_instances);

  return g_test_run ();
}
