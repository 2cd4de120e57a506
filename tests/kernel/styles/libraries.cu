/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <cub/cub.cuh>
#include <curand_kernel.h>
#include <thrust/complex.h>

static_assert (sizeof (curandState) == 48 && sizeof (curandStatePhilox4_32_10_t) == 64, "");

__global__ void random_bits (const float *, float *y)
{
  curandState first;
  curandStatePhilox4_32_10_t second;

  curand_init (0x123456789abcdefULL, threadIdx.x * 1000003ULL, threadIdx.x * 7, &first);
  curand_init (0x123456789abcdefULL, threadIdx.x * 1000003ULL, threadIdx.x * 7, &second);
  for (float *out = y + 16 * threadIdx.x; out < y + 16 * (threadIdx.x + 1); out += 4)
    {
      out[0] = curand (&first) >> 8, out[1] = curand4 (&second).z >> 8;
      out[2] = 1e7f * curand_uniform (&first), out[3] = 1e7 * curand_uniform_double (&second);
    }
}

__global__ void random_walk (const float *, float *y)
{
  curandState first;
  curandStatePhilox4_32_10_t second;

  curand_init (7, threadIdx.x, 0, &first);
  curand_init (7, threadIdx.x, 0, &second);
  for (int i = 0; i < 5; i++)
    {
      y[4 * threadIdx.x] += curand_normal (&first);
      y[4 * threadIdx.x + 1] += curand_normal_double (&first);
      y[4 * threadIdx.x + 2] += curand_normal4 (&second).w;
      y[4 * threadIdx.x + 3] += curand_log_normal (&second, 0.f, 0.5f);
    }
}

__global__ void root_mean_square (const float *x, float *y)
{
  using Reduce = cub::BlockReduce<float, 200>;
  using Choose = cub::BlockReduce<cub::KeyValuePair<int, float>, 200>;
  __shared__ Reduce::TempStorage sums;
  __shared__ Choose::TempStorage choices;
  const float value = x[blockIdx.x * 200 + threadIdx.x];
  const float sum = Reduce (sums).Sum (value * value, 170);
  const int best = Choose (choices).Reduce ({ int (threadIdx.x), value }, cub::ArgMax ()).key;

  if (threadIdx.x == 0)
    y[2 * blockIdx.x] = sqrtf (sum), y[2 * blockIdx.x + 1] = best;
}

__global__ void compact (const float *x, float *y)
{
  __shared__ cub::BlockScan<int, 128>::TempStorage block;
  __shared__ cub::WarpScan<int>::TempStorage warps[4];
  int places[2] = { x[2 * threadIdx.x] > 0, x[2 * threadIdx.x + 1] > 0 }, total, highest;

  cub::BlockScan<int, 128> (block).ExclusiveSum (places, places, total);
  cub::WarpScan<int> (warps[threadIdx.x / 32]).InclusiveScan (int (100 * x[threadIdx.x]), highest, [] (int a, int b) { return max (a, b); });
  for (int i = 0; i < 2; i++)
    if (x[2 * threadIdx.x + i] > 0)
      y[places[i]] = x[2 * threadIdx.x + i];
  y[256 + threadIdx.x] = total + highest;
}

__global__ void phase_retrieval (const float *x, float *y)
{
  const thrust::complex<float> wave = ((const thrust::complex<float> *) x)[threadIdx.x];

  ((thrust::complex<float> *) y)[threadIdx.x] = thrust::polar (2.f, thrust::arg (wave)) * thrust::conj (wave) / (1 + thrust::abs (wave));
}
