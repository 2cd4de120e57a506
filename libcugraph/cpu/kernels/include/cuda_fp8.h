/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's own form of this header: the formats E4M3 and E5M2, alone and in twos and fours. */

#pragma once
#pragma GCC system_header

#include <cuda_bf16.h>

/* clang-format off */
typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned int __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

/* The code after the largest number is infinity in E5M2, and NaN in E4M3, which has no infinity. */
inline __nv_fp8_storage_t
__nv_cvt_double_to_fp8 (double value, __nv_saturation_t saturation, __nv_fp8_interpretation_t format)
{
  const int digits = format == __NV_E4M3 ? 3 : 2, bias = format == __NV_E4M3 ? 7 : 15;
  const unsigned limit = (format == __NV_E4M3 ? 0x7e : 0x7b) + (saturation == __NV_NOSAT);

  if (value != value)
    return 0x7f;

  const double size = min (fabs (value), 1e6);
  const int exponent = size == 0 ? 1 - bias : max (ilogb (size), 1 - bias);
  const unsigned code = ((exponent + bias - 1) << digits) + unsigned (rint (ldexp (size, digits - exponent)));

  return (__builtin_signbit (value) ? 0x80 : 0) | min (code, limit);
}

inline __half_raw
__nv_cvt_fp8_to_halfraw (__nv_fp8_storage_t code, __nv_fp8_interpretation_t format)
{
  const unsigned short sign = (code & 0x80) << 8, size = code & 0x7f;

  if (size > (format == __NV_E4M3 ? 0x7e : 0x7c))
    return { 0x7fff };
  if (format == __NV_E5M2)
    return { (unsigned short) (code << 8) };

  /* In the low bits of a half's exponent, the number is too small by the difference of the biases. */
  return __half (256 * float (__ushort_as_half (sign | size << 7)));
}

#define __CUG_FP8_FROM(name, Value, wide) \
  inline __nv_fp8_storage_t __nv_cvt_##name##_to_fp8 (Value x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) \
  { return __nv_cvt_double_to_fp8 (wide, saturation, format); }
#define __CUG_FP8_FROM_PAIR(name, Pair, low, high) \
  inline __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2 (Pair x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) \
  { return __nv_cvt_double_to_fp8 (low, saturation, format) | __nv_cvt_double_to_fp8 (high, saturation, format) << 8; }
__CUG_FP8_FROM (float, float, x) __CUG_FP8_FROM (halfraw, __half_raw, float (__half (x)))
__CUG_FP8_FROM (bfloat16raw, __nv_bfloat16_raw, float (__nv_bfloat16 (x)))
__CUG_FP8_FROM_PAIR (double, double2, x.x, x.y) __CUG_FP8_FROM_PAIR (float, float2, x.x, x.y)
__CUG_FP8_FROM_PAIR (halfraw, __half2_raw, __low2float (__half2 (x)), __high2float (__half2 (x)))
__CUG_FP8_FROM_PAIR (bfloat16raw, __nv_bfloat162_raw, __low2float (__nv_bfloat162 (x)), __high2float (__nv_bfloat162 (x)))

inline __half2_raw
__nv_cvt_fp8x2_to_halfraw2 (__nv_fp8x2_storage_t codes, __nv_fp8_interpretation_t format)
{ return { __nv_cvt_fp8_to_halfraw (codes, format).x, __nv_cvt_fp8_to_halfraw (codes >> 8, format).x }; }

#define __CUG_FP8_TO_INTEGER(Integer) \
  explicit operator Integer () const { return __cug::saturate<Integer> (truncf (float (*this))); }
#define __CUG_FP8_TYPES(name, format) \
  struct __nv_fp8_##name \
  { \
    __nv_fp8_storage_t __x; \
    __nv_fp8_##name () = default; \
    template <class Value, class = decltype (double (Value ()))> explicit __nv_fp8_##name (Value value) \
      : __x (__nv_cvt_double_to_fp8 (double (value), __NV_SATFINITE, format)) {} \
    explicit operator __half () const { return __nv_cvt_fp8_to_halfraw (__x, format); } \
    explicit operator float () const { return operator __half (); } \
    explicit operator double () const { return float (*this); } \
    explicit operator __nv_bfloat16 () const { return float (*this); } \
    explicit operator bool () const { return (__x & 0x7f) != 0; } \
    __CUG_FP8_TO_INTEGER (char) __CUG_FP8_TO_INTEGER (signed char) __CUG_FP8_TO_INTEGER (unsigned char) \
    __CUG_FP8_TO_INTEGER (short) __CUG_FP8_TO_INTEGER (unsigned short) __CUG_FP8_TO_INTEGER (int) \
    __CUG_FP8_TO_INTEGER (unsigned) __CUG_FP8_TO_INTEGER (long) __CUG_FP8_TO_INTEGER (unsigned long) \
    __CUG_FP8_TO_INTEGER (long long) __CUG_FP8_TO_INTEGER (unsigned long long) \
  }; \
  struct __nv_fp8x2_##name \
  { \
    __nv_fp8x2_storage_t __x; \
    __nv_fp8x2_##name () = default; \
    template <class Pair, class = decltype (double (Pair ().y))> explicit __nv_fp8x2_##name (Pair pair) \
      : __x (__nv_cvt_double2_to_fp8x2 ({ double (pair.x), double (pair.y) }, __NV_SATFINITE, format)) {} \
    explicit operator __half2 () const { return __nv_cvt_fp8x2_to_halfraw2 (__x, format); } \
    explicit operator float2 () const { return __half22float2 (operator __half2 ()); } \
  }; \
  struct __nv_fp8x4_##name \
  { \
    __nv_fp8x4_storage_t __x; \
    __nv_fp8x4_##name () = default; \
    template <class Pair> explicit __nv_fp8x4_##name (Pair low, Pair high) \
      : __x (__nv_fp8x2_##name (low).__x | unsigned (__nv_fp8x2_##name (high).__x) << 16) {} \
    template <class Four, class = decltype (double (Four ().w))> explicit __nv_fp8x4_##name (Four four) \
      : __nv_fp8x4_##name (double2{ four.x, four.y }, double2{ four.z, four.w }) {} \
    explicit operator float4 () const \
    { \
      const __half2 low = __nv_cvt_fp8x2_to_halfraw2 (__x, format), high = __nv_cvt_fp8x2_to_halfraw2 (__x >> 16, format); \
      return { low.x, low.y, high.x, high.y }; \
    } \
  };
__CUG_FP8_TYPES (e4m3, __NV_E4M3)
__CUG_FP8_TYPES (e5m2, __NV_E5M2)
/* clang-format on */
