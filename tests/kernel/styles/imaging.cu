/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <algorithm>
#include <cfloat>
#include <cstdio>
#include <iostream>

typedef unsigned char uchar;
typedef long long int64_t;

#define PIXEL const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y

static __device__ __forceinline__ float fetch (const float *image, int row, int column)
{
  return 0.5f + 0.5f * image[std::clamp (row, 0, 63) * 64 + std::clamp (column, 0, 63)];
}

extern "C" __global__ void sobel (const float *x, float *y)
{
  PIXEL;
  float across = 0, down = 0;

  for (int k = -1; k <= 1; k++)
    {
      across += (2 - abs (k)) * (fetch (x, row + k, column + 1) - fetch (x, row + k, column - 1));
      down += (2 - abs (k)) * (fetch (x, row + 1, column + k) - fetch (x, row - 1, column + k));
    }
  y[row * 64 + column] = hypotf (across, down);
}

extern "C" __global__ void median (const float *x, float *y)
{
  PIXEL;
  float window[9];

  for (int k = 0; k < 9; k++)
    window[k] = fetch (x, row + k / 3 - 1, column + k % 3 - 1);
  for (int i = 0; i < 5; i++)
    for (int j = i + 1; j < 9; j++)
      {
        const float low = std::min (window[i], window[j]);
        window[j] = std::max (window[i], window[j]), window[i] = low;
      }
  y[row * 64 + column] = window[4];
}

extern "C" __global__ void bilateral (const float *x, float *y)
{
  PIXEL;
  float sum = 0, total = FLT_MIN;

  for (int r = -2; r <= 2; r++)
    for (int c = -2; c <= 2; c++)
      {
        float value = fetch (x, row + r, column + c), difference = value - fetch (x, row, column);
        float weight = __expf (-(r * r + c * c) / 8.f - 10 * pow (difference, 2));
        sum += weight * value, total += weight;
      }
  y[row * 64 + column] = __fdividef (sum, total);
}

extern "C" __global__ void rotate (const float *x, float *y)
{
  PIXEL;
  const float u = 32 + (column - 32) * cospif (0.125f) - (row - 32) * sinpif (0.125f);
  const float v = 32 + (column - 32) * sinpif (0.125f) + (row - 32) * cospif (0.125f);
  const int c = __float2int_rd (u), r = floor (v);
  auto mix = [] (float a, float b, float t) { return fmaf (t, b - a, a); };

  y[row * 64 + column] = mix (mix (fetch (x, r, c), fetch (x, r, c + 1), u - c), mix (fetch (x, r + 1, c), fetch (x, r + 1, c + 1), u - c), v - r);
}

extern "C" __global__ void histogram (const float *x, float *y)
{
  __shared__ unsigned bins[64];

  if (threadIdx.x < 64)
    bins[threadIdx.x] = 0;
  __syncthreads ();
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < 4096; i += gridDim.x * blockDim.x)
    atomicInc (&bins[uchar (__saturatef (fabsf (x[i])) * 255) >> 2], UINT_MAX);
  __syncthreads ();
  if (threadIdx.x < 64)
    atomicAdd (y + threadIdx.x, bins[threadIdx.x]);
}

extern "C" __global__ void block_match (const float *x, float *y)
{
  const uchar4 *pixels = (const uchar4 *) x;
  unsigned best = ~0u;

  for (int shift = 1; shift < 16; shift++)
    best = umin (best, __vsadu4 (*(const unsigned *) &pixels[threadIdx.x], *(const unsigned *) &pixels[threadIdx.x + shift]) << 4 | shift);
  y[threadIdx.x] = best;
}

/* Each warp sums one row of the image, in steps that not all of its lanes take. */
extern "C" __global__ void integral_rows (const float *x, float *y)
{
  __shared__ volatile int sums[8][32];
  const int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;

  sums[warp][lane] = __float2int_rn (100 * x[threadIdx.x]);
  for (int step = 1; step < warpSize; step *= 2)
    {
      int left = 0;
      if (lane >= step)
        left = sums[warp][lane - step];
      sums[warp][lane] += left;
    }
  y[threadIdx.x] = sums[warp][lane];
}

extern "C" __global__ void __launch_bounds__ (256) cosine_transform (const float *x, float *y)
{
  __shared__ float tile[16][17];
  PIXEL;
  float sum = 0;

  tile[threadIdx.y][threadIdx.x] = x[row * 64 + column];
  __syncthreads ();
  for (int k = 0; k < 16; k++)
    sum += tile[threadIdx.y][k] * cos (M_PI / 16 * (k + 0.5) * threadIdx.x);
  y[column * 64 + row] = sum / sqrt (8);
}

int main ()
{
  float *x, *y;

  cudaMalloc (&x, 4096 * sizeof (float));
  cudaMalloc (&y, 4096 * sizeof (float));
  sobel<<<dim3 (4, 4), dim3 (16, 16)>>> (x, y);
  std::cout << cudaGetErrorString (cudaDeviceSynchronize ()) << std::endl;
}
