/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What <cuda_fp16.h> and <cuda_bf16.h> have in common. Arithmetic is done in a wider type and
 * rounded once, which gives the results of a GPU. */

#pragma once
#pragma GCC system_header

/* clang-format off */
namespace __cug
{
enum Rounding { round_rn, round_rz, round_rd, round_ru };

/* A 16-bit format with @digits bits after the point. */
template <int digits> struct Narrow
{
  static constexpr int bias = (1 << (14 - digits)) - 1;
  static constexpr unsigned infinity = 0x7fff >> digits << digits;

  static double power (int exponent) { return bit_cast<double> ((exponent + 1023ul) << 52); }

  static unsigned short
  encode (double value, Rounding rounding = round_rn)
  {
    const unsigned long bits = bit_cast<unsigned long> (value);
    const unsigned sign = bits >> 63 << 15;

    if (!__builtin_isfinite (value))
      return value != value ? 0x7fff : sign | infinity;

    const int exponent = min (max (int (bits >> 52 & 2047) - 1023, 1 - bias), bias + 1);
    const double units = min (fabs (value) * power (digits - exponent), double (2 << digits));
    const bool nearest = rounding == round_rn, outward = rounding == (sign ? round_rd : round_ru);
    const unsigned rounded = nearest ? rint (units) : outward ? ceil (units) : floor (units);

    /* A carry out of the digits moves on to the next exponent, as it should. */
    return sign | min (((exponent + bias - 1) << digits) + rounded, infinity - !(nearest || outward));
  }

  static float
  decode (unsigned bits)
  {
    const int exponent = (bits & 0x7fff) >> digits, fraction = bits & ((1 << digits) - 1);
    const float size = (bits & infinity) == infinity ? (fraction ? __builtin_nanf ("") : __builtin_inff ())
                       : (fraction | (exponent > 0) << digits) * power (max (exponent, 1) - bias - digits);

    return bits & 0x8000 ? -size : size;
  }
};
}

#define __CUG_HALF_TYPES(Half, Pair, digits) \
  struct Half##_raw { unsigned short x; }; \
  struct Pair##_raw { unsigned short x, y; }; \
  struct Half \
  { \
    typedef __cug::Narrow<digits> __format; \
    unsigned short __x; \
    Half () = default; \
    constexpr Half (Half##_raw raw) : __x (raw.x) {} \
    template <class Value, class = typename __cug::If<!__is_class (Value), void>::type, class = decltype (static_cast<double> (Value ()))> \
    Half (Value value) : __x (__format::encode (value)) {} \
    template <class Other, class = typename Other::__format> explicit Half (Other other, int = 0) : Half (float (other)) {} \
    operator float () const { return __format::decode (__x); } \
    operator Half##_raw () const { return { __x }; } \
    operator Half##_raw () const volatile { return { __x }; } \
    Half &operator= (const Half##_raw &raw) { return __x = raw.x, *this; } \
    void operator= (const Half##_raw &raw) volatile { __x = raw.x; } \
  }; \
  struct alignas (4) Pair \
  { \
    Half x, y; \
    Pair () = default; \
    constexpr Pair (Half low, Half high) : x (low), y (high) {} \
    constexpr Pair (Pair##_raw raw) : x (Half##_raw{ raw.x }), y (Half##_raw{ raw.y }) {} \
    operator Pair##_raw () const { return { x.__x, y.__x }; } \
  };

#define __CUG_HALF_ROUNDED(Half, name, mode, to_whole) \
  inline Half __float2##name##_##mode (float value) { return Half##_raw{ Half::__format::encode (value, __cug::round_##mode) }; } \
  __CUG_HALF_INTEGER (Half, name, mode, to_whole, short, short) \
  __CUG_HALF_INTEGER (Half, name, mode, to_whole, ushort, unsigned short) \
  __CUG_HALF_INTEGER (Half, name, mode, to_whole, int, int) \
  __CUG_HALF_INTEGER (Half, name, mode, to_whole, uint, unsigned) \
  __CUG_HALF_INTEGER (Half, name, mode, to_whole, ll, long long) \
  __CUG_HALF_INTEGER (Half, name, mode, to_whole, ull, unsigned long long)
#define __CUG_HALF_INTEGER(Half, name, mode, to_whole, other, Integer) \
  __CUG_INLINE Half __##other##2##name##_##mode (Integer value) { return Half##_raw{ Half::__format::encode (value, __cug::round_##mode) }; } \
  __CUG_INLINE Integer __##name##2##other##_##mode (Half value) { return __cug::saturate<Integer> (to_whole (value)); }

/* @name is the type as the names of functions spell it. */
#define __CUG_HALF_CONVERSIONS(Half, Pair, name) \
  __CUG_HALF_ROUNDED (Half, name, rn, rintf) __CUG_HALF_ROUNDED (Half, name, rz, truncf) \
  __CUG_HALF_ROUNDED (Half, name, rd, floorf) __CUG_HALF_ROUNDED (Half, name, ru, ceilf) \
  inline Half __float2##name (float value) { return value; } \
  inline signed char __##name##2char_rz (Half value) { return __cug::saturate<signed char> (truncf (value)); } \
  inline unsigned char __##name##2uchar_rz (Half value) { return __cug::saturate<unsigned char> (truncf (value)); } \
  inline Half __double2##name (double value) { return value; } \
  inline float __##name##2float (Half value) { return value; } \
  inline short __##name##_as_short (Half value) { return value.__x; } \
  inline unsigned short __##name##_as_ushort (Half value) { return value.__x; } \
  inline Half __ushort_as_##name (unsigned short bits) { return Half##_raw{ bits }; } \
  inline Half __short_as_##name (short bits) { return __ushort_as_##name (bits); } \
  inline Pair make_##name##2 (Half low, Half high) { return { low, high }; } \
  inline Pair __halves2##name##2 (Half low, Half high) { return { low, high }; } \
  inline Pair __##name##2##name##2 (Half value) { return { value, value }; } \
  inline Pair __float2##name##2_rn (float value) { return { value, value }; } \
  inline Pair __floats2##name##2_rn (float low, float high) { return { low, high }; } \
  inline Pair __float22##name##2_rn (float2 value) { return { value.x, value.y }; } \
  inline float2 __##name##22float2 (Pair value) { return { value.x, value.y }; } \
  inline Half __low2##name (Pair value) { return value.x; } \
  inline Half __high2##name (Pair value) { return value.y; } \
  inline float __low2float (Pair value) { return value.x; } \
  inline float __high2float (Pair value) { return value.y; } \
  inline Pair __low2##name##2 (Pair value) { return { value.x, value.x }; } \
  inline Pair __high2##name##2 (Pair value) { return { value.y, value.y }; } \
  inline Pair __lows2##name##2 (Pair a, Pair b) { return { a.x, b.x }; } \
  inline Pair __highs2##name##2 (Pair a, Pair b) { return { a.y, b.y }; } \
  inline Pair __lowhigh2highlow (Pair value) { return { value.y, value.x }; }

#define __CUG_HALF_ONE(Half, Pair, one, two, result) \
  inline Half one (Half value) { float x = value; return result; } \
  inline Pair two (Pair value) { return { one (value.x), one (value.y) }; }
#define __CUG_HALF_TWO(Half, Pair, one, two, result) \
  inline Half one (Half a, Half b) { double x = float (a), y = float (b); return result; } \
  inline Pair two (Pair a, Pair b) { return { one (a.x, b.x), one (a.y, b.y) }; }
#define __CUG_HALF_THREE(Half, Pair, one, two, result) \
  inline Half one (Half a, Half b, Half c) { double x = double (float (a)) * float (b) + float (c); return result; } \
  inline Pair two (Pair a, Pair b, Pair c) { return { one (a.x, b.x, c.x), one (a.y, b.y, c.y) }; }
#define __CUG_HALF_MATH(Half, Pair, name) __CUG_HALF_ONE (Half, Pair, h##name, h2##name, name##f (x))
#define __CUG_HALF_OPERATOR(Half, Pair, one, two, sign) \
  __CUG_HALF_TWO (Half, Pair, one, two, x sign y) \
  __CUG_HALF_TWO (Half, Pair, one##_rn, two##_rn, x sign y) \
  __CUG_HALF_TWO (Half, Pair, one##_sat, two##_sat, __saturatef (x sign y)) \
  inline Half operator sign (const Half &a, const Half &b) { return one (a, b); } \
  inline Pair operator sign (const Pair &a, const Pair &b) { return two (a, b); } \
  inline Half &operator sign##= (Half &a, const Half &b) { return a = one (a, b); } \
  inline Pair &operator sign##= (Pair &a, const Pair &b) { return a = two (a, b); }
#define __CUG_HALF_TEST(Half, Pair, name, result) \
  inline bool __h##name (Half a, Half b) { float x = a, y = b; return result; } \
  inline Pair __h##name##2 (Pair a, Pair b) { return { __h##name (a.x, b.x), __h##name (a.y, b.y) }; } \
  inline unsigned __h##name##2_mask (Pair a, Pair b) { return __h##name (a.x, b.x) * 0xffffu | __h##name (a.y, b.y) * 0xffff0000u; } \
  inline bool __hb##name##2 (Pair a, Pair b) { return __h##name (a.x, b.x) && __h##name (a.y, b.y); }
#define __CUG_HALF_ORDER(Half, Pair, name, sign, operation) \
  __CUG_HALF_TEST (Half, Pair, name, x sign y && !__builtin_isunordered (x, y)) \
  __CUG_HALF_TEST (Half, Pair, name##u, x sign y || __builtin_isunordered (x, y)) \
  inline bool operator sign (const Half &a, const Half &b) { return __h##operation (a, b); } \
  inline bool operator sign (const Pair &a, const Pair &b) { return __hb##operation##2 (a, b); }

#define __CUG_HALF_FUNCTIONS(Half, Pair) \
  __CUG_HALF_OPERATOR (Half, Pair, __hadd, __hadd2, +) __CUG_HALF_OPERATOR (Half, Pair, __hsub, __hsub2, -) \
  __CUG_HALF_OPERATOR (Half, Pair, __hmul, __hmul2, *) __CUG_HALF_OPERATOR (Half, Pair, __hdiv, __h2div, /) \
  __CUG_HALF_THREE (Half, Pair, __hfma, __hfma2, x) \
  __CUG_HALF_THREE (Half, Pair, __hfma_sat, __hfma2_sat, __saturatef (x)) \
  __CUG_HALF_THREE (Half, Pair, __hfma_relu, __hfma2_relu, x < 0 ? 0 : x) \
  __CUG_HALF_TWO (Half, Pair, __hmin, __hmin2, x == y && __builtin_signbit (x) ? x : x == y ? y : fmin (x, y)) \
  __CUG_HALF_TWO (Half, Pair, __hmax, __hmax2, x == y && __builtin_signbit (x) ? y : x == y ? x : fmax (x, y)) \
  __CUG_HALF_TWO (Half, Pair, __hmin_nan, __hmin2_nan, __builtin_isunordered (x, y) ? x + y : float (__hmin (a, b))) \
  __CUG_HALF_TWO (Half, Pair, __hmax_nan, __hmax2_nan, __builtin_isunordered (x, y) ? x + y : float (__hmax (a, b))) \
  __CUG_HALF_ONE (Half, Pair, htanh_approx, h2tanh_approx, tanhf (x)) \
  __CUG_HALF_ONE (Half, Pair, __hneg, __hneg2, -x) __CUG_HALF_ONE (Half, Pair, __habs, __habs2, fabsf (x)) \
  __CUG_HALF_ONE (Half, Pair, hrcp, h2rcp, 1 / x) \
  __CUG_HALF_MATH (Half, Pair, ceil) __CUG_HALF_MATH (Half, Pair, floor) __CUG_HALF_MATH (Half, Pair, rint) \
  __CUG_HALF_MATH (Half, Pair, trunc) __CUG_HALF_MATH (Half, Pair, sqrt) __CUG_HALF_MATH (Half, Pair, rsqrt) \
  __CUG_HALF_MATH (Half, Pair, sin) __CUG_HALF_MATH (Half, Pair, cos) __CUG_HALF_MATH (Half, Pair, tanh) \
  __CUG_HALF_MATH (Half, Pair, exp) __CUG_HALF_MATH (Half, Pair, exp2) __CUG_HALF_MATH (Half, Pair, exp10) \
  __CUG_HALF_MATH (Half, Pair, log) __CUG_HALF_MATH (Half, Pair, log2) __CUG_HALF_MATH (Half, Pair, log10) \
  __CUG_HALF_ORDER (Half, Pair, eq, ==, eq) __CUG_HALF_ORDER (Half, Pair, ne, !=, neu) \
  __CUG_HALF_ORDER (Half, Pair, lt, <, lt) __CUG_HALF_ORDER (Half, Pair, le, <=, le) \
  __CUG_HALF_ORDER (Half, Pair, gt, >, gt) __CUG_HALF_ORDER (Half, Pair, ge, >=, ge) \
  inline Half operator- (const Half &value) { return __hneg (value); } \
  inline Pair operator- (const Pair &value) { return __hneg2 (value); } \
  inline Half operator+ (const Half &value) { return value; } \
  inline Pair operator+ (const Pair &value) { return value; } \
  inline Half &operator++ (Half &value) { return value += Half (1); } \
  inline Half &operator-- (Half &value) { return value -= Half (1); } \
  inline Half operator++ (Half &value, int) { Half old = value; return ++value, old; } \
  inline Half operator-- (Half &value, int) { Half old = value; return --value, old; } \
  inline Pair &operator++ (Pair &value) { return value += Pair (1, 1); } \
  inline Pair &operator-- (Pair &value) { return value -= Pair (1, 1); } \
  inline Pair operator++ (Pair &value, int) { Pair old = value; return ++value, old; } \
  inline Pair operator-- (Pair &value, int) { Pair old = value; return --value, old; } \
  inline Pair __hcmadd (Pair a, Pair b, Pair c) \
  { return { __hfma (-a.y, b.y, __hfma (a.x, b.x, c.x)), __hfma (a.y, b.x, __hfma (a.x, b.y, c.y)) }; } \
  inline bool __hisnan (Half value) { return value != value; } \
  inline Pair __hisnan2 (Pair value) { return { __hisnan (value.x), __hisnan (value.y) }; } \
  inline int __hisinf (Half value) { return __builtin_isinf_sign (float (value)); } \
  __CUG_UNWATCHED inline Half atomicAdd (Half *address, Half value) \
  { \
    __CUG_NOTIFY (ATOMIC, address, sizeof value); \
    return Half##_raw{ __cug::update (&address->__x, [value] (unsigned short old) { return (Half (Half##_raw{ old }) + value).__x; }) }; \
  } \
  inline Pair atomicAdd (Pair *address, Pair value) { return { atomicAdd (&address->x, value.x), atomicAdd (&address->y, value.y) }; }
/* clang-format on */
