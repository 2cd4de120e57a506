/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <cassert>
#include <cublas_v2.h>
#include <cuda_pipeline.h>
#include <limits>
#include <mma.h>

template <typename T, unsigned threads> __device__ void sum_last_warp (volatile T *cells, unsigned t)
{
  if (threads >= 64) cells[t] += cells[t + 32];
  if (t < 16) cells[t] += cells[t + 16];
  if (t < 8) cells[t] += cells[t + 8];
  if (t < 4) cells[t] += cells[t + 4];
  if (t < 2) cells[t] += cells[t + 2];
  if (t < 1) cells[t] += cells[t + 1];
}

__global__ void dot_product (const float *x, float *y)
{
  __shared__ float cells[256];
  const unsigned t = threadIdx.x, i = blockIdx.x * 256 + t;

  cells[t] = x[i] * x[i + 2048];
  __syncthreads ();
  for (unsigned half = 128; half > 32; half >>= 1)
    {
      if (t < half)
        cells[t] += cells[t + half];
      __syncthreads ();
    }
  if (t < 32)
    sum_last_warp<float, 256> (cells, t);
  if (t == 0)
    y[blockIdx.x] = cells[0];
}

__global__ void tiled_product (const float *x, float *y)
{
  __shared__ float a[16][16], b[16][16];
  const int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;

  assert (blockDim.x == 16);
  for (int start = 0; start < 64; start += 16)
    {
      __pipeline_memcpy_async (&a[threadIdx.y][threadIdx.x], &x[row * 64 + start + threadIdx.x], sizeof (float));
      __pipeline_commit ();
      b[threadIdx.y][threadIdx.x] = x[(start + threadIdx.y) * 64 + column];
      __pipeline_wait_prior (0);
      __syncthreads ();
      for (int k = 0; k < 16; k++)
        sum += a[threadIdx.y][k] * b[k][threadIdx.x];
      __syncthreads ();
    }
  y[row * 64 + column] = sum;
}

#if __CUDA_ARCH__ >= 700
__global__ void tensor_product (const float *x, float *y)
{
  using namespace nvcuda;
  __shared__ __align__ (32) half factors[2][16 * 32];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;

  for (int i = threadIdx.x; i < 1024; i += 32)
    factors[i / 512][i % 512] = __float2half (x[i]);
  __syncthreads ();
  wmma::fill_fragment (c, 1.0f);
  for (int start = 0; start < 32; start += 16)
    {
      wmma::load_matrix_sync (a, factors[0] + start, 32);
      wmma::load_matrix_sync (b, factors[1] + start, 32);
      wmma::mma_sync (c, a, b, c);
    }
  for (int i = 0; i < c.num_elements; i++)
    c.x[i] *= 0.5f;
  wmma::store_matrix_sync (y, c, 16, wmma::mem_col_major);
}
#endif

/* A warp for each row, whose lanes leave the loop at different times. */
__global__ void sparse_rows (const float *x, float *y)
{
  __shared__ volatile float partial[128 + 16];
  const int lane = threadIdx.x & 31, row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;

  partial[threadIdx.x] = 0;
  for (int j = row * row + lane; j < (row + 1) * (row + 1) + 40; j += 32)
    partial[threadIdx.x] += x[j] * x[j * 7 % 4096];
  for (int step = 16; step > 0; step /= 2)
    if (lane < step)
      partial[threadIdx.x] += partial[threadIdx.x + step];
  y[row * 32 + lane] = partial[threadIdx.x - lane];
}

__global__ void find_pivot (const float *x, float *y)
{
  float best = std::numeric_limits<float>::lowest ();
  int place = -1;

  for (int i = threadIdx.x; i < 1000; i += 32)
    if (fabs (x[blockIdx.x * 1000 + i]) > best)
      best = fabs (x[blockIdx.x * 1000 + i]), place = i;
  for (int step = 16; step > 0; step /= 2)
    {
      float other = __shfl_down_sync (~0u, best, step);
      int other_place = __shfl_down_sync (~0u, place, step);
      if (other > best)
        best = other, place = other_place;
    }
  if (threadIdx.x == 0)
    y[blockIdx.x] = place;
}

__global__ void cholesky (const float *x, float *y)
{
  __shared__ float a[16][16];
  const int column = threadIdx.x, row = threadIdx.y;

  a[row][column] = x[row * 16 + column] + x[column * 16 + row] + (row == column) * 32;
  for (int k = 0; k < 16; k++)
    {
      __syncthreads ();
      const float pivot = sqrtf (a[k][k]), left = a[row][k] / pivot, top = a[column][k] / pivot;
      __syncthreads ();
      if (row >= column && column >= k)
        a[row][column] = column == k ? left : a[row][column] - left * top;
    }
  y[row * 16 + column] = row >= column ? a[row][column] : 0;
}

__global__ void bitonic_sort (const float *x, float *y)
{
  extern __shared__ float keys[];
  const unsigned t = threadIdx.x;

  keys[t] = x[t];
  for (unsigned size = 2; size <= blockDim.x; size <<= 1)
    for (unsigned stride = size / 2; stride > 0; stride >>= 1)
      {
        __syncthreads ();
        const float mine = keys[t], other = keys[t ^ stride];
        __syncthreads ();
        keys[t] = ((t & size) == 0) == ((t & stride) == 0) ? fminf (mine, other) : fmaxf (mine, other);
      }
  y[t] = keys[t];
}

__device__ unsigned blocks_done;

__global__ void last_block_sums (const float *x, float *y)
{
  volatile float *partial = y + 1;
  float sum = x[blockIdx.x * 32 + threadIdx.x];

  for (int bits = 16; bits > 0; bits /= 2)
    sum += __shfl_xor_sync (~0u, sum, bits);
  if (threadIdx.x > 0)
    return;

  partial[blockIdx.x] = sum;
  __threadfence ();
  if (atomicInc (&blocks_done, gridDim.x - 1) == gridDim.x - 1)
    for (unsigned i = 0; i < gridDim.x; i++)
      y[0] += partial[i];
}
