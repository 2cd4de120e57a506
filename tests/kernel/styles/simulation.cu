/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <cmath>
#include <cstdint>
#include <cuComplex.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__constant__ float lattice_weights[9] = { 4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                                          1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36 };
__constant__ int2 lattice_steps[9] = { { 0, 0 }, { 1, 0 },  { 0, 1 },   { -1, 0 }, { 0, -1 },
                                       { 1, 1 }, { -1, 1 }, { -1, -1 }, { 1, -1 } };

inline __host__ __device__ float3 operator- (float3 a, float3 b) { return make_float3 (a.x - b.x, a.y - b.y, a.z - b.z); }
inline __host__ __device__ float dot (float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

__global__ void gravity (const float *x, float *y)
{
  extern __shared__ float4 bodies[];
  const uint i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 *all = reinterpret_cast<const float4 *> (x);
  const float3 me = make_float3 (all[i].x, all[i].y, all[i].z);
  float pull = 0;

  for (uint tile = 0; tile < gridDim.x; tile++)
    {
      bodies[threadIdx.x] = all[tile * blockDim.x + threadIdx.x];
      __syncthreads ();
#pragma unroll 8
      for (uint j = 0; j < blockDim.x; j++)
        {
          float3 d = make_float3 (bodies[j].x, bodies[j].y, bodies[j].z) - me;
          float inverse = rsqrtf (dot (d, d) + 0.1f);
          pull += std::abs (bodies[j].w) * d.x * inverse * inverse * inverse;
        }
      __syncthreads ();
    }
  y[i] = pull;
}

__global__ void heat (const float *__restrict__ x, float *__restrict__ y)
{
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  auto at = [=] (int r, int c) { return __ldg (&x[min (max (r, 0), 63) * 64 + min (max (c, 0), 63)]); };

  y[row * 64 + column] = 0.2f * (at (row, column) + at (row - 1, column) + at (row + 1, column) + at (row, column - 1) + at (row, column + 1));
}

__global__ void lattice_boltzmann (const float *x, float *y)
{
  const int cell = threadIdx.x;
  float f[9], density = 0, u = 0, v = 0;

  for (int q = 0; q < 9; q++)
    {
      f[q] = lattice_weights[q] * (1.5f + x[q * 256 + cell]);
      density += f[q], u += f[q] * lattice_steps[q].x, v += f[q] * lattice_steps[q].y;
    }
  u /= density, v /= density;
  for (int q = 0; q < 9; q++)
    {
      float along = 3 * (u * lattice_steps[q].x + v * lattice_steps[q].y);
      float rest = lattice_weights[q] * density * (1 + along + along * along / 2 - 1.5f * (u * u + v * v));
      y[q * 256 + ((cell / 16 + lattice_steps[q].y) & 15) * 16 + ((cell + lattice_steps[q].x) & 15)] = f[q] + 0.6f * (rest - f[q]);
    }
}

__global__ void monte_carlo (const float *, float *y)
{
  std::uint64_t state = UINT64_C (0x9e3779b97f4a7c15) * (blockIdx.x * blockDim.x + threadIdx.x + 1);
  auto warp = cg::tiled_partition<32> (cg::this_thread_block ());
  int hits = 0;

  for (int i = 0; i < 100; i++)
    {
      state = state * 6364136223846793005ULL + 1;
      std::uint32_t a = state >> 49, b = state >> 33 & INT16_MAX;
      hits += a * a + b * b < 1u << 30;
    }
  hits = cg::reduce (warp, hits, cg::plus<int> ());
  if (warp.thread_rank () == 0)
    atomicAdd (&y[blockIdx.x], float (hits));
}

__global__ void option_prices (const float *x, float *y)
{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double price = 30 + 10 * x[i], years = 1.5 + x[i + 1024];
  const double d = (log (price / 30) + 0.065 * years) / (0.3 * sqrt (years));

  y[i] = price * normcdf (d) - 30 * exp (-0.02 * years) * 0.5 * erfc ((0.3 * std::sqrt (years) - d) * M_SQRT1_2);
}

__global__ void wave_function (const float *x, float *y)
{
  const int i = threadIdx.x;
  float sine, cosine;

  __sincosf (float (M_PI_4) * x[2048 + i], &sine, &cosine);
  cuFloatComplex turned = cuCmulf (((const cuComplex *) x)[i], make_cuFloatComplex (cosine, sine));
  ((cuComplex *) y)[i] = cuCdivf (cuConjf (turned), make_cuComplex (1 + cuCabsf (turned), 0.5f));
}

__global__ void pair_energy (const float *x, float *y)
{
  __shared__ double sums[128];
  const int t = threadIdx.x;
  double energy = 0;

  for (int j = 0; j < 128; j++)
    if (j != t)
      energy += pow (1.0 + norm3df (x[3 * t] - x[3 * j], x[3 * t + 1] - x[3 * j + 1], x[3 * t + 2] - x[3 * j + 2]), -6);
  sums[t] = energy;
  __syncthreads ();
  if (t < 64)
    sums[t] += sums[t + 64];
  __syncthreads ();
  if (t < 32)
    {
      volatile double *v = sums;
      v[t] += v[t + 32]; v[t] += v[t + 16]; v[t] += v[t + 8];
      v[t] += v[t + 4]; v[t] += v[t + 2]; v[t] += v[t + 1];
    }
  if (t == 0)
    y[0] = sums[0];
}

__global__ void game_of_life (const float *x, float *y)
{
  __shared__ bool cells[2][16][16];
  const int column = threadIdx.x, row = threadIdx.y;

  cells[0][row][column] = x[row * 16 + column] > 0.3f;
  for (int step = 0; step < 6; step++)
    {
      y[256 + step] = __syncthreads_count (cells[step & 1][row][column]);
      int n = 0;
      for (int k = 0; k < 9; k++)
        n += cells[step & 1][(row + k / 3 - 1) & 15][(column + k % 3 - 1) & 15];
      cells[~step & 1][row][column] = n == 3 || (n == 4 && cells[step & 1][row][column]);
    }
  y[row * 16 + column] = cells[0][row][column];
}

__global__ void count_survivors (const float *x, float *y)
{
  if (x[threadIdx.x] > 0)
    {
      cg::coalesced_group alive = cg::coalesced_threads ();
      y[threadIdx.x] = alive.thread_rank () + 100 * alive.size () + cg::reduce (alive, int (threadIdx.x), cg::greater<int> ());
    }
}
