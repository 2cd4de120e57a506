/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each kernel puts many built-ins through the same inputs, and keeps every bit of the results. */

#include <cuda_fp8.h>

struct Output
{
  float *next;

  __device__ explicit Output (float *y) : next (y + 256 * threadIdx.x) {}
  __device__ void operator() (unsigned word) { *next++ = word >> 16, *next++ = word & 0xffff; }
  __device__ void operator() (int word) { (*this) (unsigned (word)); }
  __device__ void operator() (float value) { (*this) (__float_as_uint (value)); }
  __device__ void operator() (double value) { (*this) (__double2hiint (value) ^ __double2loint (value)); }
  __device__ void operator() (half value) { *next++ = __half_as_ushort (value); }
  __device__ void operator() (half2 value) { (*this) (value.x), (*this) (value.y); }
};

__device__ unsigned word_of (const float *x, int which)
{
  const unsigned edges[] = { 0x80008000, 0x7f80ff00, 0x7fff8001, 0 };
  return threadIdx.x < 4 ? edges[(threadIdx.x + which / 2) % 4] : __float_as_uint (x[3 * threadIdx.x + which]) * 2654435761u;
}

__global__ void simd_in_a_word (const float *x, float *y)
{
  const unsigned a = word_of (x, 0), b = word_of (x, threadIdx.x % 2 + 1);
  Output out (y);

  out (__vabs2 (a)); out (__vabs4 (a)); out (__vabsss2 (a)); out (__vabsss4 (a)); out (__vneg2 (a));
  out (__vneg4 (a)); out (__vnegss2 (a)); out (__vnegss4 (a));
  out (__vadd2 (a, b)); out (__vadd4 (a, b)); out (__vsub2 (a, b)); out (__vsub4 (a, b)); out (__vaddss2 (a, b));
  out (__vaddss4 (a, b)); out (__vaddus2 (a, b)); out (__vaddus4 (a, b)); out (__vsubss2 (a, b));
  out (__vsubss4 (a, b)); out (__vsubus2 (a, b)); out (__vsubus4 (a, b)); out (__vhaddu2 (a, b));
  out (__vhaddu4 (a, b)); out (__vavgs2 (a, b)); out (__vavgs4 (a, b)); out (__vavgu2 (a, b)); out (__vavgu4 (a, b));
  out (__vabsdiffs2 (a, b)); out (__vabsdiffs4 (a, b)); out (__vabsdiffu2 (a, b)); out (__vabsdiffu4 (a, b));
  out (__vmins2 (a, b)); out (__vmins4 (a, b)); out (__vminu2 (a, b)); out (__vminu4 (a, b)); out (__vmaxs2 (a, b));
  out (__vmaxs4 (a, b)); out (__vmaxu2 (a, b)); out (__vmaxu4 (a, b)); out (__vcmpeq2 (a, b)); out (__vcmpeq4 (a, b));
  out (__vcmpne2 (a, b)); out (__vcmpne4 (a, b)); out (__vseteq2 (a, b)); out (__vseteq4 (a, b));
  out (__vsetne2 (a, b)); out (__vsetne4 (a, b)); out (__vcmplts2 (a, b)); out (__vcmplts4 (a, b));
  out (__vcmpleu2 (a, b)); out (__vcmpleu4 (a, b)); out (__vcmpgtu2 (a, b)); out (__vcmpgtu4 (a, b));
  out (__vcmpges2 (a, b)); out (__vcmpges4 (a, b)); out (__vsetltu2 (a, b)); out (__vsetltu4 (a, b));
  out (__vsetles2 (a, b)); out (__vsetles4 (a, b)); out (__vsetgts2 (a, b)); out (__vsetgts4 (a, b));
  out (__vsetgeu2 (a, b)); out (__vsetgeu4 (a, b)); out (__vsads2 (a, b)); out (__vsads4 (a, b));
  out (__vsadu2 (a, b)); out (__vsadu4 (a, b));
}

__global__ void integer_tricks (const float *x, float *y)
{
  const unsigned a = word_of (x, 0), b = word_of (x, 1), c = word_of (x, 2);
  bool high, low;
  Output out (y);

  out (__vimax3_s32 (a, b, c)); out (__vimax3_u32 (a, b, c)); out (__vimax3_s16x2 (a, b, c));
  out (__vimax3_u16x2 (a, b, c)); out (__vimax3_s32_relu (a, b, c)); out (__vimax3_s16x2_relu (a, b, c));
  out (__vimin3_s32 (a, b, c)); out (__vimin3_u32 (a, b, c)); out (__vimin3_s16x2 (a, b, c));
  out (__vimin3_u16x2 (a, b, c)); out (__vimin3_s32_relu (a, b, c)); out (__vimin3_s16x2_relu (a, b, c));
  out (__viaddmax_s32 (a, b, c)); out (__viaddmax_u32 (a, b, c)); out (__viaddmax_s16x2 (a, b, c));
  out (__viaddmax_u16x2 (a, b, c)); out (__viaddmax_s32_relu (a, b, c)); out (__viaddmax_s16x2_relu (a, b, c));
  out (__viaddmin_s32 (a, b, c)); out (__viaddmin_u32 (a, b, c)); out (__viaddmin_s16x2 (a, b, c));
  out (__viaddmin_u16x2 (a, b, c)); out (__viaddmin_s32_relu (a, b, c)); out (__viaddmin_s16x2_relu (a, b, c));
  out (__vimax_s32_relu (a, b)); out (__vimin_s16x2_relu (a, b));
  out (__vibmin_s16x2 (a, b, &high, &low)); out (2 * high + low); out (__vibmax_u32 (a, c, &low)); out (+low);
  out (__dp2a_lo (a, b, c)); out (__dp2a_hi (int (a), int (b), int (c))); out (__fns (a, b % 32, int (c % 9) - 4));
}

__global__ void directed_rounding (const float *x, float *y)
{
  const float a = x[threadIdx.x] / 3, b = x[threadIdx.x + 16] * 0.01f;
  Output out (y);

#define ROUND(mode) \
  out (__fadd_##mode (a, b)); out (__fsub_##mode (a, b)); out (__fmul_##mode (a, b)); out (__fdiv_##mode (a, b)); \
  out (__frcp_##mode (a)); out (__fsqrt_##mode (fabsf (a))); out (__fmaf_##mode (a, a, b)); \
  out (__dadd_##mode (a, 0.1)); out (__dmul_##mode (a, 0.1)); out (__ddiv_##mode (a, b)); out (__drcp_##mode (a)); \
  out (__dsqrt_##mode (fabs (a))); out (__fma_##mode (a, 0.1, b));
  ROUND (rn) ROUND (rz) ROUND (rd) ROUND (ru)
}

__global__ void half_extras (const float *x, float *y)
{
  const float edges[] = { 0.f, -0.f, NAN, INFINITY };
  const half2 a = __floats2half2_rn (x[threadIdx.x], edges[threadIdx.x % 4]);
  const half2 b = __floats2half2_rn (200 * x[threadIdx.x + 16], edges[threadIdx.x / 4]);
  Output out (y);

  out (__hmax2 (a, b)); out (__hmin2 (a, b)); out (__hmax2_nan (a, b)); out (__hmin2_nan (a, b));
  out (__heq2_mask (a, b)); out (__hltu2_mask (a, b)); out (__hge2_mask (a, b)); out (__hne2_mask (a, b));
  out (__hisnan2 (a)); out (__half2char_rz (b.x)); out (__half2uchar_rz (b.x)); out (half (__nv_bfloat16 (b.x)));
  out (__hcmadd (__lows2half2 (a, b), __lows2half2 (b, a), __low2half2 (a)));
}

__global__ void float8_codes (const float *x, float *y)
{
  const float edges[] = { 0.f, -0.f, NAN, INFINITY, -INFINITY, 448, 464, 465, 57344, 61440, 0x1p-10f, 0x1.8p-9f, 0x1p-17f, -1e9f, 17, 19 };
  const float value = threadIdx.x < 16 ? edges[threadIdx.x] : ldexpf (x[threadIdx.x], int (threadIdx.x % 36) - 18);
  float *out = y + 8 * threadIdx.x;

  for (auto format : { __NV_E4M3, __NV_E5M2 })
    {
      *out++ = __nv_cvt_float_to_fp8 (value, __NV_SATFINITE, format);
      *out++ = __nv_cvt_float_to_fp8 (value, __NV_NOSAT, format);
      *out++ = __nv_cvt_fp8_to_halfraw (threadIdx.x, format).x;
    }
}

__global__ void special_functions (const float *x, float *y)
{
  const float v = x[threadIdx.x];
  float *out = y + 8 * threadIdx.x;

  *out++ = erfcxf (v), *out++ = 100 * erfcx (40.0 + 20 * v), *out++ = cyl_bessel_i0f (3 * v);
  *out++ = cyl_bessel_i1 (30.0 * v) / exp (fabs (30.0 * v)), *out++ = normf (5, x + threadIdx.x), *out++ = rnormf (3, x + threadIdx.x);
}
