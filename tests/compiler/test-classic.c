/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Kernels as people write them, unchanged on both devices, each against a host reference. */

#include <math.h>
#include <stdlib.h>

#include "launch.h"

#define RANDOMIZE(array, low, high)                                                                \
  for (gsize item = 0; item < G_N_ELEMENTS (array); item++)                                        \
  (array)[item] = g_test_rand_double_range (low, high)

/* clang-format off */
static void
test_saxpy (void)
{
  static float x[100003], y[100003];

  RANDOMIZE (x, -1, 1);
  for (gsize i = 0; i < G_N_ELEMENTS (y); i++)
    y[i] = i % 7;

  test_run (SOURCE (
    __global__ void run (float a, const float *__restrict__ x, float *y, size_t n)
    {
      for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] += a * x[i];
    }
  ), SHAPE (150, 250), ARGUMENTS (VALUE (float, 2.5), ARRAY (x), ARRAY (y), VALUE (gsize, 100003)));

  for (gsize i = 0; i < G_N_ELEMENTS (y); i++)
    g_assert_cmpfloat_with_epsilon (y[i], i % 7 + 2.5 * x[i], 1e-5);
}

static void
test_tiled_matrix_product (void)
{
  enum { M = 50, N = 37, K = 70 };
  static float a[M * K], b[K * N], c[M * N];

  RANDOMIZE (a, -1, 1);
  RANDOMIZE (b, -1, 1);
  test_run (SOURCE (
    __global__ void run (const float *a, const float *b, float *c, int m, int n, int k)
    {
      __shared__ float left[16][16], right[16][16];
      int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
      float sum = 0;

      for (int start = 0; start < k; start += 16)
        {
          left[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
          right[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
          __syncthreads ();
          for (int i = 0; i < 16; i++)
            sum += left[y][i] * right[i][x];
          __syncthreads ();
        }
      if (row < m && column < n)
        c[row * n + column] = sum;
    }
  ), (TestShape){ { 3, 4 }, { 16, 16 } },
  ARGUMENTS (ARRAY (a), ARRAY (b), ARRAY (c), VALUE (int, M), VALUE (int, N), VALUE (int, K)));

  for (int i = 0; i < M * N; i++)
    {
      double sum = 0;

      for (int k = 0; k < K; k++)
        sum += (double) a[i / N * K + k] * b[k * N + i % N];
      g_assert_cmpfloat_with_epsilon (c[i], sum, 1e-4);
    }
}

static void
test_transpose (void)
{
  static int in[64 * 96], out[96 * 64];

  RANDOMIZE (in, 0, 1e6);
  test_run (SOURCE (
    __global__ void run (const int *in, int *out)
    {
      __shared__ int tile[32][33];
      int x = blockIdx.x * 32, y = blockIdx.y * 32;

      for (int i = threadIdx.y; i < 32; i += blockDim.y)
        tile[i][threadIdx.x] = in[(y + i) * 96 + x + threadIdx.x];
      __syncthreads ();
      for (int i = threadIdx.y; i < 32; i += blockDim.y)
        out[(x + i) * 64 + y + threadIdx.x] = tile[threadIdx.x][i];
    }
  ), (TestShape){ { 3, 2 }, { 32, 8 } }, ARGUMENTS (ARRAY (in), ARRAY (out)));

  for (int i = 0; i < 64 * 96; i++)
    g_assert_cmpint (out[i % 96 * 64 + i / 96], ==, in[i]);
}

static void
check_sum (const char *source, TestShape shape)
{
  static int values[50000];
  int total[1] = { 0 }, scratch[65] = { 0 }, expected = 0;

  RANDOMIZE (values, -1000, 1000);
  test_run (source, shape, ARGUMENTS (ARRAY (values), VALUE (int, 50000), ARRAY (total), ARRAY (scratch)));

  for (gsize i = 0; i < G_N_ELEMENTS (values); i++)
    expected += values[i];
  g_assert_cmpint (total[0], ==, expected);
}

static void
test_block_reduction (void)
{
  check_sum (SOURCE (
    __global__ void run (const int *values, int n, int *total, int *)
    {
      extern __shared__ int sums[];
      int i = blockIdx.x * blockDim.x + threadIdx.x;

      sums[threadIdx.x] = i < n ? values[i] : 0;
      for (unsigned step = blockDim.x / 2; step > 0; step /= 2)
        {
          __syncthreads ();
          if (threadIdx.x < step)
            sums[threadIdx.x] += sums[threadIdx.x + step];
        }
      if (threadIdx.x == 0)
        atomicAdd (total, sums[0]);
    }
  ), SHAPE (49, 1024, 4096));
}

static void
test_warp_reduction_by_the_last_block (void)
{
  check_sum (SOURCE (
    __device__ int add_up (int value)
    {
      static __shared__ int sums[32];

      for (int offset = warpSize / 2; offset > 0; offset /= 2)
        value += __shfl_down_sync (0xffffffff, value, offset);
      __syncthreads ();
      if (threadIdx.x % warpSize == 0)
        sums[threadIdx.x / warpSize] = value;
      __syncthreads ();
      return sums[0] + sums[1] + sums[2] + sums[3];
    }

    __global__ void run (const int *values, int n, int *total, volatile int *partial)
    {
      bool is_last = false;
      int sum = 0;

      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += __ldg (&values[i]);
      sum = add_up (sum);
      if (threadIdx.x == 0)
        {
          partial[blockIdx.x] = sum;
          __threadfence ();
          is_last = atomicInc ((unsigned *) &partial[64], 64) == gridDim.x - 1;
          __threadfence ();
        }
      if (!__syncthreads_or (is_last))
        return;

      sum = add_up (threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
      if (threadIdx.x == 0)
        *total = sum;
    }
  ), SHAPE (64, 128));
}

static void
test_cooperative_reduction (void)
{
  check_sum ("#include <cooperative_groups.h>\n" SOURCE (
    namespace cg = cooperative_groups;

    __global__ void run (const int *values, int n, int *total, int *partial)
    {
      __shared__ int sums[4];
      cg::grid_group grid = cg::this_grid ();
      cg::thread_block block = cg::this_thread_block ();
      cg::thread_block_tile<16> tile = cg::tiled_partition<16> (block);
      int sum = 0;

      for (int i = grid.thread_rank (); i < n; i += grid.size ())
        sum += values[i];
      for (int offset = tile.size () / 2; offset > 0; offset /= 2)
        sum += tile.shfl_xor (sum, offset);
      if (tile.thread_rank () == 0)
        sums[tile.meta_group_rank ()] = sum;
      grid.sync ();
      if (block.thread_rank () == 0)
        partial[blockIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
      cg::sync (grid);
      for (unsigned i = 0; grid.thread_rank () == 0 && i < gridDim.x; i++)
        *total += partial[i];
    }
  ), SHAPE (6, 64, .cooperative = TRUE));
}

static void
test_scan (void)
{
  static int in[3 * 512], out[3 * 512];
  int sum = 0;

  RANDOMIZE (in, 0, 100);
  test_run (SOURCE (
    __device__ int scan_warp (int value)
    {
      for (int offset = 1; offset < 32; offset *= 2)
        {
          int before = __shfl_up_sync (~0u, value, offset);
          value += threadIdx.x % 32 >= offset ? before : 0;
        }
      return value;
    }

    __global__ void run (const int *in, int *out)
    {
      __shared__ int totals[32];
      int i = blockIdx.x * blockDim.x + threadIdx.x, warp = threadIdx.x / 32, sum = scan_warp (in[i]);

      if (threadIdx.x % 32 == 31)
        totals[warp] = sum;
      __syncthreads ();
      if (warp == 0)
        totals[threadIdx.x] = scan_warp (threadIdx.x < blockDim.x / 32 ? totals[threadIdx.x] : 0);
      __syncthreads ();
      out[i] = sum + (warp > 0 ? totals[warp - 1] : 0);
    }
  ), SHAPE (3, 512), ARGUMENTS (ARRAY (in), ARRAY (out)));

  for (int i = 0; i < 3 * 512; i++)
    {
      sum = (i % 512 > 0 ? sum : 0) + in[i];
      g_assert_cmpint (out[i], ==, sum);
    }
}

static void
test_histogram (void)
{
  static guint8 bytes[200000];
  guint bins[256] = { 0 }, expected[256] = { 0 };

  RANDOMIZE (bytes, 0, 256);
  test_run (SOURCE (
    __global__ void run (const uchar4 *bytes, int n, unsigned *bins)
    {
      __shared__ unsigned local[256];

      local[threadIdx.x] = 0;
      __syncthreads ();
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        {
          uchar4 four = bytes[i];
          atomicAdd (&local[four.x], 1), atomicAdd (&local[four.y], 1);
          atomicAdd (&local[four.z], 1), atomicAdd (&local[four.w], 1);
        }
      __syncthreads ();
      atomicAdd (&bins[threadIdx.x], local[threadIdx.x]);
    }
  ), SHAPE (40, 256), ARGUMENTS (ARRAY (bytes), VALUE (int, 50000), ARRAY (bins)));

  for (gsize i = 0; i < G_N_ELEMENTS (bytes); i++)
    expected[bytes[i]]++;
  g_assert_cmpmem (bins, sizeof bins, expected, sizeof expected);
}

static void
test_stencil_in_three_dimensions (void)
{
  enum { X = 15, Y = 8, Z = 12, PLANE = X * Y };
  static double in[X * Y * Z], out[X * Y * Z];

  RANDOMIZE (in, 0, 1);
  test_run (SOURCE (
    __constant__ double weights[2] = { -6, 1 };

    __global__ void run (const double (*in)[8][15], double (*out)[8][15])
    {
      int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
      int z = blockIdx.z * blockDim.z + threadIdx.z;

      if (min (x, min (y, z)) > 0 && x < 14 && y < 7 && z < 11)
        out[z][y][x] = weights[0] * in[z][y][x] + weights[1] * (in[z][y][x - 1] + in[z][y][x + 1] +
                       in[z][y - 1][x] + in[z][y + 1][x] + in[z - 1][y][x] + in[z + 1][y][x]);
    }
  ), (TestShape){ { 3, 2, 4 }, { 5, 4, 3 } }, ARGUMENTS (ARRAY (in), ARRAY (out)));

  for (int i = 0; i < X * Y * Z; i++)
    if (i % X % (X - 1) == 0 || i / X % Y % (Y - 1) == 0 || i / PLANE % (Z - 1) == 0)
      g_assert_cmpfloat (out[i], ==, 0);
    else
      g_assert_cmpfloat_with_epsilon (out[i], in[i - 1] + in[i + 1] + in[i - X] + in[i + X] +
                                      in[i - PLANE] + in[i + PLANE] - 6 * in[i], 1e-12);
}

static void
test_softmax (void)
{
  static float in[20 * 100], out[20 * 100];

  RANDOMIZE (in, 90, 100);
  test_run (SOURCE (
    template <class Combine> __device__ float across_warp (float value, Combine combine)
    {
      for (int bit = 16; bit > 0; bit /= 2)
        value = combine (value, __shfl_xor_sync (~0u, value, bit));
      return value;
    }

    __global__ void run (const float *in, float *out, int n)
    {
      int row = (blockIdx.x * blockDim.y + threadIdx.y) * n;
      float top = -1e30f, sum = 0;

      for (int i = threadIdx.x; i < n; i += 32)
        top = fmaxf (top, in[row + i]);
      top = across_warp (top, [] (float a, float b) { return max (a, b); });
      for (int i = threadIdx.x; i < n; i += 32)
        sum += __expf (in[row + i] - top);
      sum = across_warp (sum, [] (float a, float b) { return a + b; });
      for (int i = threadIdx.x; i < n; i += 32)
        out[row + i] = expf (in[row + i] - top) / sum;
    }
  ), (TestShape){ { 5 }, { 32, 4 } }, ARGUMENTS (ARRAY (in), ARRAY (out), VALUE (int, 100)));

  for (int i = 0; i < 20 * 100; i++)
    {
      double sum = 0;

      for (int j = 0; j < 100; j++)
        sum += exp (in[i / 100 * 100 + j]);
      g_assert_cmpfloat_with_epsilon (out[i], exp (in[i]) / sum, 1e-5);
    }
}

static void
test_n_body (void)
{
  static float bodies[256 * 4], forces[256 * 3];

  RANDOMIZE (bodies, 0, 1);
  test_run (SOURCE (
    __global__ void run (const float4 *bodies, float3 *forces)
    {
      extern __shared__ float4 tile[];
      float4 self = bodies[blockIdx.x * blockDim.x + threadIdx.x];
      float3 force = make_float3 (0, 0, 0);

      for (unsigned part = 0; part < gridDim.x; part++)
        {
          tile[threadIdx.x] = bodies[part * blockDim.x + threadIdx.x];
          __syncthreads ();
          for (unsigned i = 0; i < blockDim.x; i++)
            {
              float3 to = { tile[i].x - self.x, tile[i].y - self.y, tile[i].z - self.z };
              float near = rsqrtf (to.x * to.x + to.y * to.y + to.z * to.z + 0.25f);
              float pull = tile[i].w * near * near * near;
              force.x += to.x * pull, force.y += to.y * pull, force.z += to.z * pull;
            }
          __syncthreads ();
        }
      forces[blockIdx.x * blockDim.x + threadIdx.x] = force;
    }
  ), SHAPE (4, 64, 64 * 16), ARGUMENTS (ARRAY (bodies), ARRAY (forces)));

  for (int i = 0; i < 256 * 3; i++)
    {
      const float *self = &bodies[i / 3 * 4];
      double force = 0;

      for (const float *other = bodies; other < bodies + 256 * 4; other += 4)
        {
          double distance = hypot (hypot (other[0] - self[0], other[1] - self[1]), other[2] - self[2]);

          force += other[3] * (other[i % 3] - self[i % 3]) / pow (distance * distance + 0.25, 1.5);
        }
      g_assert_cmpfloat_with_epsilon (forces[i], force, 5e-3);
    }
}

static int
compare_integers (const void *a, const void *b)
{
  return *(const int *) a - *(const int *) b;
}

static void
test_bitonic_sort (void)
{
  static int keys[1024], sorted[1024];

  RANDOMIZE (keys, 0, 5000);
  test_run (SOURCE (
    __global__ void run (const int *keys, int *sorted)
    {
      __shared__ int shared[1024];
      unsigned i = threadIdx.x;

      shared[i] = keys[i];
      __syncthreads ();
      for (unsigned size = 2; size <= 1024; size *= 2)
        for (unsigned step = size / 2; step > 0; step /= 2)
          {
            if ((i & step) == 0 && (shared[i] > shared[i | step]) == ((i & size) == 0))
              {
                int other = shared[i | step];
                shared[i | step] = shared[i];
                shared[i] = other;
              }
            __syncthreads ();
          }
      sorted[i] = shared[i];
    }
  ), SHAPE (1, 1024), ARGUMENTS (ARRAY (keys), ARRAY (sorted)));

  qsort (keys, 1024, sizeof (int), compare_integers);
  g_assert_cmpmem (sorted, sizeof sorted, keys, sizeof keys);
}

static void
test_compaction (void)
{
  static int in[4096], out[4096];
  int count[1] = { 0 }, expected = 0;

  RANDOMIZE (in, -1000, 1000);
  test_run (SOURCE (
    __global__ void run (const int *in, int *out, int *count)
    {
      int value = in[blockIdx.x * blockDim.x + threadIdx.x], lane = threadIdx.x % 32, start = 0;
      unsigned keepers = __ballot_sync (~0u, value > 0);

      if (value <= 0)
        return;
      if (lane == __ffs (keepers) - 1)
        start = atomicAdd (count, __popc (keepers));
      start = __shfl_sync (keepers, start, __ffs (keepers) - 1);
      out[start + __popc (keepers & ((1u << lane) - 1))] = value;
    }
  ), SHAPE (32, 128), ARGUMENTS (ARRAY (in), ARRAY (out), ARRAY (count)));

  for (int i = 0; i < 4096; i++)
    if (in[i] > 0)
      in[expected++] = in[i];
  qsort (in, expected, sizeof (int), compare_integers);
  qsort (out, count[0], sizeof (int), compare_integers);
  g_assert_cmpmem (out, count[0] * sizeof (int), in, expected * sizeof (int));
}

static void
test_dot_product_in_half_precision (void)
{
  static float a[2048], b[2048];
  float dot[1] = { 0 }, expected = 0;

  /* Small whole numbers, whose products a half holds exactly. */
  for (int i = 0; i < 2048; i++)
    expected += (a[i] = g_test_rand_int_range (-30, 30)) * (b[i] = g_test_rand_int_range (-30, 30));

  test_run ("#include <cuda_fp16.h>\n" SOURCE (
    __global__ void run (const float2 *a, const float2 *b, float *dot)
    {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      half2 product = __hmul2 (__float22half2_rn (a[i]), __float22half2_rn (b[i]));

      atomicAdd (dot, __half2float (__low2half (product) + __high2half (product)));
    }
  ), SHAPE (8, 128), ARGUMENTS (ARRAY (a), ARRAY (b), ARRAY (dot)));

  g_assert_cmpfloat (dot[0], ==, expected);
}
/* clang-format on */

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/classic/saxpy", test_saxpy);
  g_test_add_func ("/classic/tiled-matrix-product", test_tiled_matrix_product);
  g_test_add_func ("/classic/transpose", test_transpose);
  g_test_add_func ("/classic/block-reduction", test_block_reduction);
  g_test_add_func ("/classic/warp-reduction", test_warp_reduction_by_the_last_block);
  g_test_add_func ("/classic/cooperative-reduction", test_cooperative_reduction);
  g_test_add_func ("/classic/scan", test_scan);
  g_test_add_func ("/classic/histogram", test_histogram);
  g_test_add_func ("/classic/stencil", test_stencil_in_three_dimensions);
  g_test_add_func ("/classic/softmax", test_softmax);
  g_test_add_func ("/classic/n-body", test_n_body);
  g_test_add_func ("/classic/bitonic-sort", test_bitonic_sort);
  g_test_add_func ("/classic/compaction", test_compaction);
  g_test_add_func ("/classic/half-dot-product", test_dot_product_in_half_precision);

  return g_test_run ();
}
