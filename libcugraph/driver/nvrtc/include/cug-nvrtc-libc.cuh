/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Stands in for the C library's headers, which NVRTC lacks. Their functions are built in and most
 * of their types are in the prelude. It is read once for each header, which says what it wants. */

#ifndef __CUG_LIBC
#define __CUG_LIBC

/* The toolkit's <cuda/std/…> define the same values again, in other words. */
#pragma nv_diag_suppress 47

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL

#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULONG_MAX

#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

/* Only a newer NVRTC can make these constant expressions. */
#if defined(__has_builtin)
#if __has_builtin(__builtin_bit_cast)
#define __CUG_FLOAT_OF(bits) __builtin_bit_cast (float, bits)
#endif
#endif
#ifndef __CUG_FLOAT_OF
#define __CUG_FLOAT_OF(bits) __int_as_float (bits)
#endif

#define INFINITY __CUG_FLOAT_OF (0x7f800000)
#define NAN __CUG_FLOAT_OF (0x7fffffff)
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#endif

/* The rest is left out for a source that has defined some of these names itself. */
#ifndef __CUG_PLAIN_HEADERS
/* clang-format off */

#if defined(__CUG_WANTS_LIMITS) && !defined(__CUG_HAS_LIMITS)
#define __CUG_HAS_LIMITS
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#endif

#if defined(__CUG_WANTS_FLOAT) && !defined(__CUG_HAS_FLOAT)
#define __CUG_HAS_FLOAT
#define FLT_RADIX 2
#define FLT_EVAL_METHOD 0
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_DECIMAL_DIG 9
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_TRUE_MIN 0x1p-149f
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_DECIMAL_DIG 17
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_TRUE_MIN 0x1p-1074
#endif

#if defined(__CUG_WANTS_STDINT) && !defined(__CUG_HAS_STDINT)
#define __CUG_HAS_STDINT
#define INT8_C(number) number
#define INT16_C(number) number
#define INT32_C(number) number
#define INT64_C(number) number##LL
#define INTMAX_C(number) number##LL
#define UINT8_C(number) number
#define UINT16_C(number) number
#define UINT32_C(number) number##U
#define UINT64_C(number) number##ULL
#define UINTMAX_C(number) number##ULL
#define INT_LEAST8_MIN INT8_MIN
#define INT_LEAST8_MAX INT8_MAX
#define UINT_LEAST8_MAX UINT8_MAX
#define INT_LEAST16_MIN INT16_MIN
#define INT_LEAST16_MAX INT16_MAX
#define UINT_LEAST16_MAX UINT16_MAX
#define INT_LEAST32_MIN INT32_MIN
#define INT_LEAST32_MAX INT32_MAX
#define UINT_LEAST32_MAX UINT32_MAX
#define INT_LEAST64_MIN INT64_MIN
#define INT_LEAST64_MAX INT64_MAX
#define UINT_LEAST64_MAX UINT64_MAX
#define INT_FAST8_MIN INT8_MIN
#define INT_FAST8_MAX INT8_MAX
#define UINT_FAST8_MAX UINT8_MAX
#define INT_FAST16_MIN INT16_MIN
#define INT_FAST16_MAX INT16_MAX
#define UINT_FAST16_MAX UINT16_MAX
#define INT_FAST32_MIN INT32_MIN
#define INT_FAST32_MAX INT32_MAX
#define UINT_FAST32_MAX UINT32_MAX
#define INT_FAST64_MIN INT64_MIN
#define INT_FAST64_MAX INT64_MAX
#define UINT_FAST64_MAX UINT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MIN LONG_MIN
#define PTRDIFF_MAX LONG_MAX
#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"

/* These must agree with the toolkit's, which declares them again. */
#define __CUG_WIDTH(bits, Exact) \
  typedef signed Exact int_least##bits##_t; typedef unsigned Exact uint_least##bits##_t; \
  typedef signed Exact int_fast##bits##_t; typedef unsigned Exact uint_fast##bits##_t; \
  namespace std \
  { \
  typedef signed Exact int##bits##_t; typedef unsigned Exact uint##bits##_t; \
  using ::int_least##bits##_t; using ::uint_least##bits##_t; using ::int_fast##bits##_t; using ::uint_fast##bits##_t; \
  }
__CUG_WIDTH (8, char) __CUG_WIDTH (16, short) __CUG_WIDTH (32, int) __CUG_WIDTH (64, long long)
typedef long long intmax_t;
typedef unsigned long long uintmax_t;
namespace std { using ::intmax_t; using ::uintmax_t; using ::size_t; typedef long long intptr_t; typedef unsigned long long uintptr_t; }
#endif

#if defined(__CUG_WANTS_STDDEF) && !defined(__CUG_HAS_STDDEF)
#define __CUG_HAS_STDDEF
#ifndef offsetof
#define offsetof(Type, member) ((size_t) __INTADDR__ (&((Type *) 0)->member))
#endif
namespace std
{
typedef long ptrdiff_t;
typedef decltype (nullptr) nullptr_t;
using ::size_t; using ::printf; using ::malloc; using ::free; using ::memcpy; using ::memset;
using ::abs; using ::labs; using ::llabs;
#if __cplusplus >= 201703L
enum class byte : unsigned char {};
#endif
}
#endif

#if defined(__CUG_WANTS_TYPES) && !defined(__CUG_HAS_TYPES)
#define __CUG_HAS_TYPES
#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define CLOCKS_PER_SEC 1000000L
typedef unsigned char u_char, u_int8_t;
typedef unsigned short ushort, u_short, u_int16_t;
typedef unsigned int uint, u_int, u_int32_t;
typedef unsigned long ulong, u_long, u_int64_t;
typedef long ssize_t;
typedef long long time_t;
namespace std { typedef long clock_t; using ::clock; }
#endif

#if defined(__CUG_WANTS_MATH) && !defined(__CUG_HAS_MATH)
#define __CUG_HAS_MATH
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double) INFINITY)
#define MAXFLOAT FLT_MAX
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN10 2.30258509299404568402
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_Ef ((float) M_E)
#define M_LOG2Ef ((float) M_LOG2E)
#define M_LOG10Ef ((float) M_LOG10E)
#define M_LN2f ((float) M_LN2)
#define M_LN10f ((float) M_LN10)
#define M_PIf ((float) M_PI)
#define M_PI_2f ((float) M_PI_2)
#define M_PI_4f ((float) M_PI_4)
#define M_1_PIf ((float) M_1_PI)
#define M_2_PIf ((float) M_2_PI)
#define M_2_SQRTPIf ((float) M_2_SQRTPI)
#define M_SQRT2f ((float) M_SQRT2)
#define M_SQRT1_2f ((float) M_SQRT1_2)
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4

namespace __cug
{
/* Only numbers have a real type. An integer's is double, as is that of a mixed pair. */
template <class Value> struct Real {};
template <> struct Real<float> { typedef float type; };
template <> struct Real<double> { typedef double type; };
template <class Value> Real<float> real_of (const Value *, const float *);
template <class Value, class = decltype (Value () % 1)> Real<double> real_of (const Value *, const void *);
template <class Value> Real<double> real_of (const Value *, const double *);
template <class Value> using RealOf = typename decltype (real_of ((Value *) 0, (Value *) 0))::type;
template <class First, class Second> using RealOfBoth = decltype (RealOf<First> () + RealOf<Second> ());
}

#define __CUG_FUNCTIONS(One, Two) \
  One (acos) One (acosh) One (asin) One (asinh) One (atan) One (atanh) One (cbrt) One (ceil) One (cos) One (cosh) \
  One (erf) One (erfc) One (exp) One (exp2) One (expm1) One (fabs) One (floor) One (ilogb) One (lgamma) \
  One (llrint) One (llround) One (log) One (log10) One (log1p) One (log2) One (logb) One (lrint) One (lround) \
  One (nearbyint) One (rint) One (round) One (sin) One (sinh) One (sqrt) One (tan) One (tanh) One (tgamma) \
  One (trunc) Two (atan2) Two (copysign) Two (fdim) Two (fmax) Two (fmin) Two (fmod) Two (hypot) Two (nextafter) \
  Two (pow) Two (remainder)
#define __CUG_SAME(name) using ::name; using ::name##f;
#define __CUG_ONE(name) \
  template <class Value, class Real = __cug::RealOf<Value>> auto name (Value x) -> decltype (::name (0.0)) { return ::name (Real (x)); }
#define __CUG_TWO(name) \
  template <class First, class Second, class Real = __cug::RealOfBoth<First, Second>> Real name (First x, Second y) { return ::name (Real (x), Real (y)); }
#define __CUG_TESTS __CUG_ONE (isfinite) __CUG_ONE (isinf) __CUG_ONE (isnan) __CUG_ONE (signbit)
#define __CUG_COMPARE(name, result) template <class First, class Second> constexpr bool name (First x, Second y) { return result; }

/* The forms for integers and mixed pairs are global only on request, since they would take over
 * calls such as fmax (x, 0), which NVRTC works out in single precision. */
#ifdef __CUG_WANTS_GLOBAL_MATH
__CUG_FUNCTIONS (__CUG_ONE, __CUG_TWO) __CUG_TESTS
#else
namespace std { __CUG_FUNCTIONS (__CUG_ONE, __CUG_TWO) __CUG_TESTS }
#endif

namespace std
{
__CUG_FUNCTIONS (__CUG_SAME, __CUG_SAME)
__CUG_SAME (fma) __CUG_SAME (frexp) __CUG_SAME (ldexp) __CUG_SAME (modf) __CUG_SAME (nan) __CUG_SAME (remquo)
__CUG_SAME (scalbln) __CUG_SAME (scalbn)
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit; using ::size_t;

__CUG_COMPARE (isgreater, x > y) __CUG_COMPARE (isgreaterequal, x >= y) __CUG_COMPARE (isless, x < y)
__CUG_COMPARE (islessequal, x <= y) __CUG_COMPARE (islessgreater, x < y || x > y) __CUG_COMPARE (isunordered, x != x || y != y)

template <class Value, class Real = __cug::RealOf<Value>> int
fpclassify (Value value)
{
  const Real size = ::fabs (Real (value)), least = sizeof (Real) == 4 ? FLT_MIN : DBL_MIN;
  return ::isnan (size) ? FP_NAN : ::isinf (size) ? FP_INFINITE : size == 0 ? FP_ZERO : size < least ? FP_SUBNORMAL : FP_NORMAL;
}

template <class Value, class = __cug::RealOf<Value>> bool isnormal (Value value) { return std::fpclassify (value) == FP_NORMAL; }
}

#ifdef __CUG_WANTS_GLOBAL_MATH
using std::fpclassify; using std::isnormal; using std::isunordered; using std::isgreater; using std::isgreaterequal;
using std::isless; using std::islessequal; using std::islessgreater;
#endif
#endif

/* clang-format on */
#endif
