/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the compilers can show of a kernel: its variables, its textures and the order of its loads. */

#include "compile.h"
#include "driver/nvrtc/cug-ptx-overlap-private.h"

/* clang-format off */

static void
test_any_writable_data_counts (const CugCompiler *compiler)
{
  static const char *const sources[] = {
    SOURCE (struct Tally { mutable int count; };
            __device__ const Tally tallies[2] = { { 1 }, { 2 } };
            __global__ void run (int *x) { *x = tallies[*x].count++; }),
    SOURCE (struct Tally { mutable int count; };
            __device__ const Tally tally = { 1 };
            __global__ void run (const Tally **x) { *x = &tally; }),
    SOURCE (template <class T> __device__ T total;
            __global__ void run (int *x) { *x = total<int>++; }),
    SOURCE (namespace { __device__ int hidden; }
            __global__ void run (int *x) { *x = hidden++; }),
    SOURCE (namespace cuda { __device__ int count; }
            __global__ void run (int *x) { *x = cuda::count; }),
    SOURCE (__device__ int my__cug, __nv_count;
            __global__ void run (int *x) { *x = my__cug++ + __nv_count++; }),
    SOURCE (template <class T> __device__ T next () { static T last; return ++last; }
            __global__ void run (int *x) { *x = next<int> (); }),
  };

  for (gsize i = 0; i < G_N_ELEMENTS (sources); i++)
    {
      g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ sources[i] });

      g_test_message ("%s", sources[i]);
      g_assert_true (binary->has_mutable_globals);
    }
}

static void
test_constant_structs_do_not_count (const CugCompiler *compiler)
{
  g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ SOURCE (
    struct Tap { int offset; float weight; };
    __device__ const Tap taps[] = { { -1, 0.25f }, { 0, 0.5f }, { 1, 0.25f } };
    __global__ void run (float *x, int n)
    {
      for (int i = 0; i < n; i++)
        x[0] += x[taps[i].offset] * taps[i].weight;
    }
  ) });

  g_assert_false (binary->has_mutable_globals);
}

static void
test_the_heap_is_an_effect (const CugCompiler *compiler)
{
  g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ SOURCE (
    __device__ __noinline__ int *make () { return new int; }
    __global__ void allocates (int **x) { *x = make (); }
    __global__ void releases (void *x) { free (x); }
    __global__ void prints (float *x) { assert (x); printf ("%g", sinf (*x)); }
  ) });

  g_assert_cmpuint (test_find_symbol (binary->kernels, "allocates")->traits, ==, CUG_KERNEL_TRAIT_NO_TEXTURES);
  g_assert_cmpuint (test_find_symbol (binary->kernels, "releases")->traits, ==, CUG_KERNEL_TRAIT_NO_TEXTURES);
  g_assert_cmpuint (test_find_symbol (binary->kernels, "prints")->traits, ==, CUG_KERNEL_TRAITS_ALL);
}

static void
test_another_part_may_do_anything (const CugCompiler *compiler)
{
  g_autoptr (CugBinary) binary = test_compile (compiler, (TestRequest){ SOURCE (
    __device__ int elsewhere ();
    __global__ void calls (int *x) { *x = elsewhere (); }
    __global__ void alone (int *x) { x[threadIdx.x] = 1; }
  ), .options.relocatable = TRUE });

  g_assert_false (test_find_symbol (binary->kernels, "calls")->traits & CUG_KERNEL_TRAIT_NO_HIDDEN_EFFECTS);
  g_assert_cmpuint (test_find_symbol (binary->kernels, "alone")->traits, ==, CUG_KERNEL_TRAITS_ALL);
}

static const char loads[] = SOURCE (
  __device__ __noinline__ float sample (cudaTextureObject_t t) { return tex2D<float> (t, 0, 0); }
  extern "C" {
  __global__ void texture_in_call (cudaTextureObject_t t, float *y) { *y = sample (t); }
  __global__ void surface (cudaSurfaceObject_t s, int *y) { *y = surf1Dread<int> (s, 0); }
  __global__ void pointer (float (*f) (), float *y) { *y = f (); }
  __global__ void uniform (int *x) { asm ("{ .reg .pred p; setp.ne.u64 p, %1, 0; a: @p ldu.global.s32 %0, [%1]; }" : "=r"(*x) : "l"(x + 1)); }
  __global__ void early (int *x) { asm ("prefetch.global.L1 [%0];" :: "l"(x)); }
  __global__ void read_only (const float4 *__restrict__ x, float *y) { *y = __ldg (x).x + x[9].y; printf ("tex"); }
  __global__ void spelt_oddly (int *x) { asm ("ld.global.L1::evict_last /* tex */ .nc\n.s32 %0, [%1];" : "=r"(*x) : "l"(x + 1)); }
  });

/* clang-format on */

static void
test_textures_are_seen_for_each_kernel (void)
{
  static const struct
  {
    const char *name;
    gboolean may_use_textures;
  } kernels[] = {
    { "texture_in_call", TRUE },
    { "surface", TRUE },
    { "pointer", TRUE },
    { "read_only", FALSE },
  };
  g_autoptr (CugBinary) binary = NULL;

  if (!test_require_compiler (&cug_nvrtc_compiler))
    return;

  binary = test_compile (&cug_nvrtc_compiler, (TestRequest){ loads, .options.line_info = TRUE });
  for (gsize i = 0; i < G_N_ELEMENTS (kernels); i++)
    g_assert_cmpint (!(test_find_symbol (binary->kernels, kernels[i].name)->traits &
                       CUG_KERNEL_TRAIT_NO_TEXTURES),
                     ==, kernels[i].may_use_textures);
}

static void
test_only_ordered_loads_overlap (void)
{
  g_autoptr (CugBinary) binary = NULL;
  g_autoptr (CugPtx) ptx = NULL;
  g_autofree char *rewritten = NULL;

  if (!test_require_compiler (&cug_nvrtc_compiler))
    return;

  binary = test_compile (
      &cug_nvrtc_compiler,
      (TestRequest){ loads, .options.flags = LIST ("-arch=sm_80"), .wants_ptx = TRUE });
  ptx = cug_ptx_new (g_bytes_get_data (binary->image, NULL));

  test_assert_matches (cug_ptx_explain_no_overlap (ptx, "texture_in_call"), "*textures*");
  test_assert_matches (cug_ptx_explain_no_overlap (ptx, "surface"), "*surfaces*");
  test_assert_matches (cug_ptx_explain_no_overlap (ptx, "pointer"), "it calls code*");
  test_assert_matches (cug_ptx_explain_no_overlap (ptx, "uniform"), "it has a load*");
  test_assert_matches (cug_ptx_explain_no_overlap (ptx, "early"), "it has an instruction*");
  g_assert_null (cug_ptx_explain_no_overlap (ptx, "read_only"));
  g_assert_null (cug_ptx_explain_no_overlap (ptx, "spelt_oddly"));

  rewritten = cug_overlap_rewrite_ptx (g_bytes_get_data (binary->image, NULL));
  test_assert_matches (g_bytes_get_data (binary->image, NULL), "*.target sm_80\n*.nc*");
  test_assert_matches (rewritten, "*.target sm_90\n*");
  g_assert_null (strstr (rewritten, ".nc"));
}

static void
test_ptx_may_end_anywhere (void)
{
  static const char whole[] = ".version 8.0\n.target sm_90a\n.global .b8 t[2] = {1, 2};\n"
                              ".entry k(.param .u64 p) { /* c */ l: @!p call (r), f, (a); "
                              "{ mov.b64 {a, b}, c; } }\n.section .debug { .b8 \"x\" }";

  for (gsize size = 0; size < sizeof whole; size++)
    {
      g_autofree char *text = g_strndup (whole, size);
      g_autoptr (CugPtx) ptx = cug_ptx_new (text);

      if (strstr (text, "call") != NULL)
        g_assert_nonnull (cug_ptx_explain_no_overlap (ptx, "k"));
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  test_add_for_compilers ("any-writable-data-counts", test_any_writable_data_counts);
  test_add_for_compilers ("constant-structs-do-not-count", test_constant_structs_do_not_count);
  test_add_for_compilers ("the-heap-is-an-effect", test_the_heap_is_an_effect);
  test_add_for_compilers ("another-part-may-do-anything", test_another_part_may_do_anything);
  g_test_add_func ("/ptx/textures-are-seen-for-each-kernel",
                   test_textures_are_seen_for_each_kernel);
  g_test_add_func ("/ptx/only-ordered-loads-overlap", test_only_ordered_loads_overlap);
  g_test_add_func ("/ptx/may-end-anywhere", test_ptx_may_end_anywhere);

  return g_test_run ();
}
