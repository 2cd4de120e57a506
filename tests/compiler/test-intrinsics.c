/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the built-in functions give. Each claim is CUDA C++ that must be true in every thread. */

#include "launch.h"

#define MAX_CLAIMS 64

static void
check_claims (const char *preamble, TestShape shape, char **claims)
{
  g_autoptr (GString) source = g_string_new (preamble);
  guint n_true[MAX_CLAIMS] = { 0 };

  g_string_append (source,
                   "__device__ bool near (double a, double b) { return fabs (a - b) < 1e-5; }\n"
                   "__global__ void run (unsigned *n_true) {\n"
                   "const int rank = threadIdx.x + blockDim.x * threadIdx.y;\n"
                   "const int lane = rank % 32; int flag = 0;\n");
  for (guint i = 0; claims[i] != NULL; i++)
    g_string_append_printf (source, "atomicAdd (&n_true[%u], (%s) ? 1 : 0);\n", i, claims[i]);

  g_assert_cmpuint (g_strv_length (claims), <=, MAX_CLAIMS);
  test_run (g_string_append (source, "}")->str, shape, ARGUMENTS (ARRAY (n_true)));

  for (guint i = 0; claims[i] != NULL; i++)
    if (n_true[i] != shape.grid[0] * shape.block[0] * MAX (shape.block[1], 1))
      {
        g_test_message ("True in only %u threads: %s", n_true[i], claims[i]);
        g_test_fail ();
      }
}

/* clang-format off */
static void
test_bits (void)
{
  check_claims ("", SHAPE (1, 1), LIST (
    "__popc (0xf0f1) == 9 && __popcll (~0ull) == 64",
    "__clz (0) == 32 && __clz (1) == 31 && __clzll (1ll << 40) == 23",
    "__ffs (0) == 0 && __ffs (8) == 4 && __ffsll (1ll << 40) == 41",
    "__brev (0x12345678) == 0x1e6a2c48 && __brevll (1) == 1ull << 63",
    "__byte_perm (0x33221100, 0x77665544, 0x0714) == 0x00771144",
    "__funnelshift_l (0xf0000000, 1, 36) == 0x1f && __funnelshift_rc (1, 2, 40) == 2",
    "__mulhi (-2, 1 << 30) == -1 && __umulhi (1u << 31, 6) == 3 && __umul64hi (1ull << 63, 4) == 2",
    "__mul24 (0xffffff, 5) == -5 && __umul24 (0x1000002, 3) == 6",
    "__sad (-3, 4, 1) == 8 && __rhadd (0x7fffffff, 0x7ffffffe) == 0x7fffffff",
    "__dp4a (0x01ff0203, 0x01020304, 10) == 27",
    "__float_as_uint (-1.0f) == 0xbf800000 && __int_as_float (0x40000000) == 2",
    "__double2hiint (1.0) == 0x3ff00000 && __hiloint2double (0x40000000, 0) == 2"));
}

static void
test_math (void)
{
  check_claims ("", SHAPE (1, 1), LIST (
    "__float2int_rn (2.5f) == 2 && __float2int_ru (2.1f) == 3 && __float2int_rd (-2.1f) == -3",
    "__float2int_rz (1e20f) == 0x7fffffff && __float2uint_rn (-5) == 0",
    "__int2float_rz (16777219) == 16777218 && __int2float_ru (16777217) == 16777218",
    "__double2float_rd (0.1) < 0.1 && __double2float_ru (0.1) > 0.1",
    "__saturatef (2) == 1 && __saturatef (-1) == 0 && __fmaf_rn (2, 3, 4) == 10",
    "near (rsqrtf (4), 0.5) && near (rcbrt (8.0), 0.5) && near (norm3df (2, 3, 6), 7)",
    "sinpif (3) == 0 && near (cospi (1.0), -1) && near (sinpi (-2.75), -0.70710678)",
    "near (erf (erfinv (0.3)), 0.3) && near (erfcinv (1e-10), 4.57282497)",
    "near (normcdf (1.0), 0.84134475) && near (normcdfinvf (0.975f), 1.95996398)",
    "near (__sinf (1), 0.84147098) && near (__logf (2), 0.69314718) && near (__powf (2, 0.5f), 1.41421356)",
    "near (tanhf (1), 0.76159416) && near (atan2 (1.0f, 1.0f), 0.78539816) && near (exp10f (-1), 0.1)",
    "min (-1, 2) == -1 && max (1u, 2u) == 2 && min (nanf (\"\"), 1.0f) == 1 && max (1.0f, nanf (\"\")) == 1",
    "abs (-2.5f) == 2.5f && abs (-(1ll << 40)) == 1ll << 40 && abs (-3) == 3",
    "isnan (nanf (\"\")) && isinf (__int_as_float (0x7f800000)) && signbit (-0.0) && isfinite (1.0f)"));
}

static void
test_half_types (void)
{
  check_claims ("#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n"
                "#define BITS(x) __half_as_ushort (x)\n", SHAPE (1, 1), LIST (
    "BITS (__float2half (1)) == 0x3c00 && BITS (__float2half (-0.0f)) == 0x8000",
    "BITS (__float2half (65519)) == 0x7bff && BITS (__float2half (65520)) == 0x7c00",
    "BITS (__float2half_rz (1e9f)) == 0x7bff && BITS (__float2half_rd (-1e9f)) == 0xfc00",
    "BITS (__float2half (2049)) == 0x6800 && BITS (__float2half (2051)) == 0x6802",
    "BITS (__float2half (6e-8f)) == 1 && BITS (__float2half (2e-8f)) == 0 && BITS (__float2half_ru (1e-20f)) == 1",
    "__half2float (__ushort_as_half (0x03ff)) == 1023.0f / 16777216",
    "__hisnan (__float2half (nanf (\"\"))) && __hisinf (__ushort_as_half (0xfc00)) == -1",
    "float (half (1.5f) * half (3) - half (0.5)) == 4 && half (1) < half (2)",
    "__half2int_rn (__hfma (half (2), half (3), half (0.5f))) == 6",
    "__high2float (__hadd2 (__floats2half2_rn (1, 2), __float2half2_rn (3))) == 5",
    "__bfloat16_as_ushort (__float2bfloat16 (3.14159f)) == 0x4049",
    "__bfloat162float (__float2bfloat16 (257)) == 256 && __bfloat162float (__float2bfloat16_ru (257)) == 258",
    "float (__hmax (__nv_bfloat16 (1.0f), __nv_bfloat16 (2.0f))) == 2"));
}

static void
test_warps_and_barriers (void)
{
  check_claims ("#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n"
                "#define TILE cooperative_groups::tiled_partition<8> (cooperative_groups::this_thread_block ())\n",
                (TestShape){ { 3 }, { 16, 6 } }, LIST (
    "__shfl_sync (~0u, rank, 5) == rank - lane + 5",
    "__shfl_sync (~0u, lane, 9, 8) == lane / 8 * 8 + 1",
    "__shfl_up_sync (~0u, lane, 3, 16) == (lane % 16 < 3 ? lane : lane - 3)",
    "__shfl_down_sync (~0u, lane + 0.5, 3, 8) == (lane % 8 > 4 ? lane : lane + 3) + 0.5",
    "__shfl_xor_sync (~0u, 1ll << 40 | lane, 5) == (1ll << 40 | (lane ^ 5))",
    "float (__shfl_xor_sync (~0u, half (lane), 1)) == (lane ^ 1)",
    "lane % 2 ? __shfl_sync (0xaaaaaaaa, lane, 3) == 3 : __ballot_sync (0x55555555, lane < 4) == 5",
    "__ballot_sync (~0u, lane % 3 == 0) == 0x49249249",
    "!!__any_sync (~0u, rank == 40) == (rank / 32 == 1)",
    "!!__all_sync (~0u, rank != 40) == (rank / 32 != 1)",
    "__match_any_sync (~0u, lane / 4) == 15u << lane / 4 * 4",
    "__match_all_sync (~0u, rank / 32, &flag) == ~0u && flag",
    "__match_all_sync (~0u, lane, &flag) == 0 && !flag",
    "(__syncwarp (), __activemask () >> lane & 1)",
    "__syncthreads_count (rank % 3 == 0) == 32",
    "!!__syncthreads_and (rank < 96) + 2 * !!__syncthreads_and (rank != 7) == 1",
    "!!__syncthreads_or (rank == 95) + 2 * !!__syncthreads_or (0) == 1",
    "TILE.ballot (lane % 8 < 2) == 3",
    "TILE.shfl (lane, 2) == lane / 8 * 8 + 2",
    "TILE.meta_group_rank () == rank / 8 && TILE.meta_group_size () == 12"));
}

static void
test_ended_threads_are_not_waited_for (void)
{
  int out[70] = { 0 };

  test_run (SOURCE (
    __global__ void run (int *out)
    {
      __shared__ int values[70];
      int i = threadIdx.x;

      values[i] = i;
      if (i % 3 == 0 || i > 66)
        return;
      __syncthreads ();
      out[i] = values[66 - i];
    }
  ), SHAPE (1, 70), ARGUMENTS (ARRAY (out)));

  for (int i = 0; i < 70; i++)
    g_assert_cmpint (out[i], ==, i % 3 == 0 || i > 66 ? 0 : 66 - i);
}

static void
test_atomics (void)
{
  enum { N = 200 * 100 };
  int integers[] = { 0, 0, N, 0, -1, 0, 0, 0, 0, 0 };
  const int expected[] = { 2 * N, -N, 5, N - 1, ~0xff, 0xff, N, N % 7, 7 - N % 7, 3 * N };
  guint64 wide[1] = { 0 };
  double reals[1] = { 0 };

  test_run (SOURCE (
    __global__ void run (int *x, uint64_t *wide, double *reals)
    {
      int i = blockIdx.x * blockDim.x + threadIdx.x;

      atomicAdd (&x[0], 2), atomicSub (&x[1], 1), atomicMin (&x[2], i + 5), atomicMax (&x[3], i);
      atomicAnd (&x[4], ~(1 << i % 8)), atomicOr (&x[5], 1 << i % 8), atomicXor (&x[6], i + 1);
      atomicInc ((unsigned *) &x[7], 6), atomicDec ((unsigned *) &x[8], 6);
      for (int seen = 0, guess = -1; i % 100 == 0 && seen != guess;)
        guess = seen, seen = atomicCAS (&x[9], guess, guess + 300);
      atomicAdd (wide, 1ull << 32), atomicAdd (reals, 0.5);
    }
  ), SHAPE (200, 100), ARGUMENTS (ARRAY (integers), ARRAY (wide), ARRAY (reals)));

  g_assert_cmpmem (integers, sizeof integers, expected, sizeof expected);
  g_assert_cmpuint (wide[0], ==, (guint64) N << 32);
  g_assert_cmpfloat (reals[0], ==, N * 0.5);
}

static void
test_references (void)
{
  int in[1] = { 7 }, out[1] = { 0 };

  test_run ("__global__ void run (const int &in, int &out) { out = 2 * in; }", SHAPE (1, 1),
            ARGUMENTS (ARRAY (in), ARRAY (out)));

  g_assert_cmpint (out[0], ==, 14);
}

static void
test_sleeping_lets_the_block_run (void)
{
  gint64 out[2] = { 0 };

  test_run (SOURCE (
    __global__ void run (volatile long long *out)
    {
      long long start = clock64 ();

      if (threadIdx.x == 63)
        out[0] = 42;
      if (threadIdx.x != 0)
        return;
      do
        __nanosleep (1000);
      while (out[0] == 0 && clock64 () - start < 10000000000);
      out[1] = clock64 () > start ? out[0] : -1;
    }
  ), SHAPE (1, 64), ARGUMENTS (ARRAY (out)));

  g_assert_cmpint (out[1], ==, 42);
}
/* clang-format on */

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/intrinsics/bits", test_bits);
  g_test_add_func ("/intrinsics/math", test_math);
  g_test_add_func ("/intrinsics/half-types", test_half_types);
  g_test_add_func ("/intrinsics/warps-and-barriers", test_warps_and_barriers);
  g_test_add_func ("/intrinsics/ended-threads", test_ended_threads_are_not_waited_for);
  g_test_add_func ("/intrinsics/atomics", test_atomics);
  g_test_add_func ("/intrinsics/references", test_references);
  g_test_add_func ("/intrinsics/sleep", test_sleeping_lets_the_block_run);

  return g_test_run ();
}
