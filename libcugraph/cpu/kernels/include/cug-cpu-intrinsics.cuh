/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Intrinsics for bits, conversions, fast arithmetic and cached access. */

#pragma once

/* clang-format off */
#define __CUG_INLINE template <class = void> inline

__CUG_INLINE int __popc (unsigned x) { return __builtin_popcount (x); }
__CUG_INLINE int __popcll (unsigned long long x) { return __builtin_popcountll (x); }
__CUG_INLINE int __clz (int x) { return x == 0 ? 32 : __builtin_clz (x); }
__CUG_INLINE int __clzll (long long x) { return x == 0 ? 64 : __builtin_clzll (x); }
__CUG_INLINE int __ffs (int x) { return __builtin_ffs (x); }
__CUG_INLINE int __ffsll (long long x) { return __builtin_ffsll (x); }

__CUG_INLINE unsigned long long
__brevll (unsigned long long x)
{
  x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
  x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
  return __builtin_bswap64 ((x >> 4 & 0x0f0f0f0f0f0f0f0f) | (x & 0x0f0f0f0f0f0f0f0f) << 4);
}

__CUG_INLINE unsigned __brev (unsigned x) { return __brevll (x) >> 32; }

__CUG_INLINE unsigned
__byte_perm (unsigned low, unsigned high, unsigned selector)
{
  unsigned result = 0;

  for (int i = 0; i < 4; i++)
    result |= ((uint64_t (high) << 32 | low) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

__CUG_INLINE unsigned __funnelshift_lc (unsigned low, unsigned high, unsigned shift) { return (uint64_t (high) << 32 | low) << min (shift, 32u) >> 32; }
__CUG_INLINE unsigned __funnelshift_rc (unsigned low, unsigned high, unsigned shift) { return (uint64_t (high) << 32 | low) >> min (shift, 32u); }
__CUG_INLINE unsigned __funnelshift_l (unsigned low, unsigned high, unsigned shift) { return __funnelshift_lc (low, high, shift & 31); }
__CUG_INLINE unsigned __funnelshift_r (unsigned low, unsigned high, unsigned shift) { return __funnelshift_rc (low, high, shift & 31); }

__CUG_INLINE int __mulhi (int x, int y) { return int64_t (x) * y >> 32; }
__CUG_INLINE unsigned __umulhi (unsigned x, unsigned y) { return uint64_t (x) * y >> 32; }
__CUG_INLINE long long __mul64hi (long long x, long long y) { return __int128_t (x) * y >> 64; }
__CUG_INLINE unsigned long long __umul64hi (unsigned long long x, unsigned long long y) { return __uint128_t (x) * y >> 64; }
__CUG_INLINE int __mul24 (int x, int y) { return int64_t (int (unsigned (x) << 8) >> 8) * (int (unsigned (y) << 8) >> 8); }
__CUG_INLINE unsigned __umul24 (unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
__CUG_INLINE int __hadd (int x, int y) { return (int64_t (x) + y) >> 1; }
__CUG_INLINE int __rhadd (int x, int y) { return (int64_t (x) + y + 1) >> 1; }
__CUG_INLINE unsigned __uhadd (unsigned x, unsigned y) { return (uint64_t (x) + y) >> 1; }
__CUG_INLINE unsigned __urhadd (unsigned x, unsigned y) { return (uint64_t (x) + y + 1) >> 1; }
__CUG_INLINE unsigned __sad (int x, int y, unsigned z) { return unsigned (max (x, y)) - min (x, y) + z; }
__CUG_INLINE unsigned __usad (unsigned x, unsigned y, unsigned z) { return max (x, y) - min (x, y) + z; }

#define __CUG_DOT(Value, Byte) \
  __CUG_INLINE Value __dp4a (Value x, Value y, Value sum) \
  { \
    for (int shift = 0; shift < 32; shift += 8) \
      sum = unsigned (sum) + Byte (x >> shift) * Byte (y >> shift); \
    return sum; \
  }
__CUG_DOT (int, int8_t)
__CUG_DOT (unsigned, uint8_t)
__CUG_INLINE int __dp4a (char4 x, char4 y, int sum) { return __dp4a (__cug::bit_cast<int> (x), __cug::bit_cast<int> (y), sum); }
__CUG_INLINE unsigned __dp4a (uchar4 x, uchar4 y, unsigned sum) { return __dp4a (__cug::bit_cast<unsigned> (x), __cug::bit_cast<unsigned> (y), sum); }

#define __CUG_CAST(name, To, From) __CUG_INLINE To name (From x) { return __cug::bit_cast<To> (x); }
__CUG_CAST (__float_as_int, int, float) __CUG_CAST (__int_as_float, float, int)
__CUG_CAST (__float_as_uint, unsigned, float) __CUG_CAST (__uint_as_float, float, unsigned)
__CUG_CAST (__double_as_longlong, long long, double) __CUG_CAST (__longlong_as_double, double, long long)
__CUG_CAST (__double2loint, int, double)
__CUG_INLINE int __double2hiint (double x) { return __double_as_longlong (x) >> 32; }
__CUG_INLINE double __hiloint2double (int high, int low) { return __longlong_as_double (uint64_t (high) << 32 | unsigned (low)); }

namespace __cug
{
/* A GPU clamps where C++ leaves the result undefined. A NaN gives 0, or the top bit alone if
 * either type has 64 bits. */
template <class Integer, class Real> inline Integer
saturate (Real x)
{
  const Integer top = Integer (1ull << (8 * sizeof (Integer) - 1));
  const Integer low = top < 0 ? top : 0, high = Integer (~low);

  if (x != x)
    return sizeof (Integer) == 8 || sizeof (Real) == 8 ? top : 0;
  return x <= Real (low) ? low : x >= Real (high) ? high : Integer (x);
}

/* Rounds down or up. A long double holds every value of the types that are converted. */
template <class Real> inline Real
round_toward (long double exact, bool up)
{
  Real near = exact;
  return (up ? near < exact : near > exact) ? nextafter (near, Real (up ? __builtin_inf () : -__builtin_inf ())) : near;
}
}

#define __CUG_TO_INTEGER(name, Integer, Real) \
  __CUG_INLINE Integer name##_rn (Real x) { return __cug::saturate<Integer> (rint (x)); } \
  __CUG_INLINE Integer name##_rz (Real x) { return __cug::saturate<Integer> (trunc (x)); } \
  __CUG_INLINE Integer name##_rd (Real x) { return __cug::saturate<Integer> (floor (x)); } \
  __CUG_INLINE Integer name##_ru (Real x) { return __cug::saturate<Integer> (ceil (x)); }
#define __CUG_TO_REAL(name, Real, From) \
  __CUG_INLINE Real name##_rn (From x) { return x; } \
  __CUG_INLINE Real name##_rz (From x) { return __cug::round_toward<Real> (x, x < 0); } \
  __CUG_INLINE Real name##_rd (From x) { return __cug::round_toward<Real> (x, false); } \
  __CUG_INLINE Real name##_ru (From x) { return __cug::round_toward<Real> (x, true); }
#define __CUG_CONVERSIONS(name, Integer) \
  __CUG_TO_INTEGER (__float2##name, Integer, float) __CUG_TO_INTEGER (__double2##name, Integer, double) \
  __CUG_TO_REAL (__##name##2float, float, Integer) __CUG_TO_REAL (__##name##2double, double, Integer)

__CUG_CONVERSIONS (int, int) __CUG_CONVERSIONS (uint, unsigned)
__CUG_CONVERSIONS (ll, long long) __CUG_CONVERSIONS (ull, unsigned long long)
__CUG_TO_REAL (__double2float, float, double)

/* The volatile keeps a product from being fused with a later sum. */
#define __CUG_ARITHMETIC(prefix, Real) \
  __CUG_INLINE Real prefix##add_rn (Real x, Real y) { return x + y; } \
  __CUG_INLINE Real prefix##sub_rn (Real x, Real y) { return x - y; } \
  __CUG_INLINE Real prefix##mul_rn (Real x, Real y) { volatile Real product = x * y; return product; } \
  __CUG_INLINE Real prefix##div_rn (Real x, Real y) { return x / y; } \
  __CUG_INLINE Real prefix##rcp_rn (Real x) { return 1 / x; } \
  __CUG_INLINE Real prefix##sqrt_rn (Real x) { return sqrt (x); }
__CUG_ARITHMETIC (__f, float)
__CUG_ARITHMETIC (__d, double)

__CUG_INLINE float __fmaf_rn (float x, float y, float z) { return fmaf (x, y, z); }
__CUG_INLINE double __fma_rn (double x, double y, double z) { return fma (x, y, z); }
__CUG_INLINE float __frsqrt_rn (float x) { return rsqrtf (x); }
__CUG_INLINE float __saturatef (float x) { return x > 0 ? min (x, 1.0f) : 0; }
__CUG_INLINE float __fdividef (float x, float y) { return x / y; }
__CUG_INLINE float fdividef (float x, float y) { return x / y; }

/* The C library declares these names without exporting them, so they must be macros. */
#define __cosf(x) cosf (x)
#define __exp10f(x) exp10f (x)
#define __expf(x) expf (x)
#define __log10f(x) log10f (x)
#define __log2f(x) log2f (x)
#define __logf(x) logf (x)
#define __powf(x, y) powf (x, y)
#define __sincosf(x, sine, cosine) sincosf (x, sine, cosine)
#define __sinf(x) sinf (x)
#define __tanf(x) tanf (x)
#define __tanhf(x) tanhf (x)

/* Those that pass by a GPU's first cache are used to poll, so each one really reads. */
#define __CUG_LOAD(name, before) template <class Value> inline Value name (const Value *address) { before; return *address; }
#define __CUG_STORE(name) template <class Value> inline void name (Value *address, typename __cug::Same<Value>::type value) { *address = value; }
__CUG_LOAD (__ldg, ) __CUG_LOAD (__ldca, ) __CUG_LOAD (__ldcs, ) __CUG_LOAD (__ldlu, )
__CUG_LOAD (__ldcg, __threadfence_block ()) __CUG_LOAD (__ldcv, __threadfence_block ())
__CUG_STORE (__stwb) __CUG_STORE (__stcg) __CUG_STORE (__stcs) __CUG_STORE (__stwt)

#ifndef __clang__
#define __builtin_assume(condition) ((void) 0)
#endif
#define __assume(condition) ((void) 0)
#define alloca(size) __builtin_alloca (size)
/* clang-format on */
