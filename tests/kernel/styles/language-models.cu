/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <stdint.h>

namespace cg = cooperative_groups;

/* No kernel here calls it. */
__device__ inline unsigned lane_id ()
{
  unsigned lane;
  asm volatile ("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

template <class T, class Combine> __device__ T across_warp (T value, Combine combine)
{
#pragma unroll
  for (int bits = 16; bits > 0; bits >>= 1)
    value = combine (value, __shfl_xor_sync (0xffffffff, value, bits, 32));
  return value;
}

__global__ void softmax (const float *x, float *y)
{
  const float *row = x + blockIdx.x * 100;
  float top = -INFINITY, sum = 0;

  for (int i = threadIdx.x; i < 100; i += 32)
    top = fmaxf (top, 5 * row[i]);
  top = across_warp (top, [] (float a, float b) { return max (a, b); });
  for (int i = threadIdx.x; i < 100; i += 32)
    sum += expf (5 * row[i] - top);
  sum = across_warp (sum, [] (float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < 100; i += 32)
    y[blockIdx.x * 100 + i] = expf (5 * row[i] - top) / sum;
}

__global__ void layer_norm (const float *x, float *y)
{
  cg::thread_block_tile<32> warp = cg::tiled_partition<32> (cg::this_thread_block ());
  const int i = (blockIdx.x * warp.meta_group_size () + warp.meta_group_rank ()) * 32 + warp.thread_rank ();
  const float centred = __ldcs (x + i) - cg::reduce (warp, x[i], cg::plus<float>{}) / 32;

  __stcs (y + i, centred * rsqrtf (cg::reduce (warp, centred * centred, cg::plus<float>{}) / 32 + 1e-5f));
}

#if __CUDA_ARCH__ >= 800
__global__ void residual_in_bfloat16 (const float *x, float *y)
{
  const __nv_bfloat162 a = __float22bfloat162_rn (((const float2 *) x)[threadIdx.x]);
  const __nv_bfloat162 b = __float2bfloat162_rn (x[1024 + threadIdx.x]);

  ((float2 *) y)[threadIdx.x] = __bfloat1622float2 (__hmax2_nan (__hfma2 (a, b, a), __hneg2 (b)));
}
#endif

__global__ void gelu (const float *x, float *y)
{
  constexpr float scale = M_2_SQRTPI * M_SQRT1_2;
  const float v = 3 * x[threadIdx.x];

  y[threadIdx.x] = 0.5f * v * (1 + tanhf (scale * (v + 0.044715f * v * v * v)));
}

__global__ void rotary_embedding (const float *x, float *y)
{
  const int i = blockIdx.x * 64 + threadIdx.x;
  const float angle = blockIdx.x * powf (10000.f, -float (threadIdx.x) / 32);

  y[i] = x[i] * cosf (angle) - x[i + 32] * sinf (angle);
  y[i + 32] = x[i] * sinf (angle) + x[i + 32] * cosf (angle);
}

__global__ void attention (const float *x, float *y)
{
  const float *query = x + threadIdx.x * 16, *keys = x + 1024, *values = x + 2048;
  float top = -HUGE_VALF, total = 0, result[16] = {};

  for (unsigned j = 0; j <= threadIdx.x; j++)
    {
      float score = 0;
      for (int d = 0; d < 16; d++)
        score += query[d] * keys[j * 16 + d];
      const float next = std::fmax (top, score), fade = std::exp (top - next), weight = std::exp (score - next);
      for (int d = 0; d < 16; d++)
        result[d] = result[d] * fade + weight * values[j * 16 + d];
      total = total * fade + weight, top = next;
    }
  for (int d = 0; d < 16; d++)
    y[threadIdx.x * 16 + d] = result[d] / total;
}

struct QuantizedBlock { half scale; uint8_t nibbles[16]; };

__global__ void quantized_dot (const float *x, float *y)
{
  QuantizedBlock block;
  int sum = 0;

  block.scale = __habs (__float2half (x[threadIdx.x]));
  memcpy (block.nibbles, x + 1024 + 4 * threadIdx.x, sizeof block.nibbles);
  for (int i = 0; i < 4; i++)
    {
      int packed;
      memcpy (&packed, block.nibbles + 4 * i, 4);
      sum = __dp4a (int (__vsubss4 (packed & 0x0f0f0f0f, 0x08080808)), __float_as_int (x[3000 + i]), sum);
    }
  y[threadIdx.x] = __half2float (block.scale) * sum;
}

__global__ void cache_in_float8 (const float *x, float *y)
{
  const float4 values = ((const float4 *) x)[threadIdx.x];

  ((float4 *) y)[threadIdx.x] = float4 (__nv_fp8x4_e4m3 (values));
  y[1024 + threadIdx.x] = float (__nv_fp8_e5m2 (values.x * 70000));
}

__global__ void route_to_experts (const float *x, float *y)
{
  auto warp = cg::tiled_partition<32> (cg::this_thread_block ());
  auto peers = cg::labeled_partition (warp, int (fabsf (x[threadIdx.x]) * 4));

  y[threadIdx.x] = peers.thread_rank () + 32 * cg::exclusive_scan (peers, int (threadIdx.x)) + cg::inclusive_scan (warp, 1);
}

/* The last warp of the block is not full, and its missing lanes add nothing. */
__global__ void ragged_sum (const float *x, float *y)
{
  int sum = 100 * x[threadIdx.x];

  for (int step = 16; step > 0; step /= 2)
    sum += __shfl_down_sync (0xffffffff, sum, step);
  if (threadIdx.x % 32 == 0)
    y[threadIdx.x / 32] = sum;
}
