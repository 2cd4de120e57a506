/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The mathematical functions. <cmath> would more than double the time to compile. */

#pragma once

/* clang-format off */
namespace __cug
{
template <class Value, class Result = Value> struct IfFloat {};
template <class Result> struct IfFloat<float, Result> { typedef Result type; };

template <class Value, class Result = Value> struct IfReal : IfFloat<Value, Result> {};
template <class Result> struct IfReal<double, Result> { typedef Result type; };

constexpr double pi = 3.14159265358979323846;
}

/* A GPU's compiler lets a constexpr function call these. */
#if __cplusplus >= 201402L
#define __CUG_CONSTEXPR constexpr
#else
#define __CUG_CONSTEXPR inline
#endif

/* The C library's pair of functions, and the overload for float. */
#define __CUG_LIBM(name, Double, Float, doubles, floats, overload, arguments) \
  extern "C" Double name doubles noexcept; \
  extern "C" Float name##f floats noexcept; \
  template <class Value> __CUG_CONSTEXPR typename __cug::IfFloat<Value, Float>::type name overload { return name##f arguments; }
#define __CUG_ONE(name) __CUG_LIBM (name, double, float, (double), (float), (Value x), (x))
#define __CUG_TWO(name) __CUG_LIBM (name, double, float, (double, double), (float, float), (Value x, Value y), (x, y))
#define __CUG_TO(Result, name) __CUG_LIBM (name, Result, Result, (double), (float), (Value x), (x))
#define __CUG_WITH(Other, name) __CUG_LIBM (name, double, float, (double, Other), (float, Other), (Value x, Other y), (x, y))

__CUG_ONE (acos) __CUG_ONE (acosh) __CUG_ONE (asin) __CUG_ONE (asinh) __CUG_ONE (atan) __CUG_ONE (atanh)
__CUG_ONE (cbrt) __CUG_ONE (ceil) __CUG_ONE (cos) __CUG_ONE (cosh) __CUG_ONE (erf) __CUG_ONE (erfc)
__CUG_ONE (exp) __CUG_ONE (exp10) __CUG_ONE (exp2) __CUG_ONE (expm1) __CUG_ONE (fabs) __CUG_ONE (floor)
__CUG_ONE (j0) __CUG_ONE (j1) __CUG_ONE (lgamma) __CUG_ONE (log) __CUG_ONE (log10) __CUG_ONE (log1p)
__CUG_ONE (log2) __CUG_ONE (logb) __CUG_ONE (nearbyint) __CUG_ONE (rint) __CUG_ONE (round) __CUG_ONE (sin)
__CUG_ONE (sinh) __CUG_ONE (sqrt) __CUG_ONE (tan) __CUG_ONE (tanh) __CUG_ONE (tgamma) __CUG_ONE (trunc)
__CUG_ONE (y0) __CUG_ONE (y1)
__CUG_TWO (atan2) __CUG_TWO (copysign) __CUG_TWO (fdim) __CUG_TWO (fmax) __CUG_TWO (fmin) __CUG_TWO (fmod)
__CUG_TWO (hypot) __CUG_TWO (nextafter) __CUG_TWO (pow) __CUG_TWO (remainder)
__CUG_TO (int, ilogb) __CUG_TO (long, lrint) __CUG_TO (long, lround) __CUG_TO (long long, llrint) __CUG_TO (long long, llround)
__CUG_WITH (int, ldexp) __CUG_WITH (int, scalbn) __CUG_WITH (long, scalbln) __CUG_WITH (int *, frexp)
__CUG_LIBM (fma, double, float, (double, double, double), (float, float, float), (Value x, Value y, Value z), (x, y, z))
__CUG_LIBM (modf, double, float, (double, double *), (float, float *), (Value x, Value *y), (x, y))
__CUG_LIBM (remquo, double, float, (double, double, int *), (float, float, int *), (Value x, Value y, int *z), (x, y, z))
__CUG_LIBM (sincos, void, void, (double, double *, double *), (float, float *, float *), (Value x, Value *y, Value *z), (x, y, z))

extern "C"
{
double jn (int, double) noexcept;
double yn (int, double) noexcept;
double nan (const char *) noexcept;
float jnf (int, float) noexcept;
float ynf (int, float) noexcept;
float nanf (const char *) noexcept;
int abs (int) noexcept;
long labs (long) noexcept;
long long llabs (long long) noexcept;
}

namespace __cug
{
/* The argument is reduced exactly, so whole and half turns give exact results. */
inline double
sinpi (double x)
{
  double turn = remainder (x, 2.0);
  return sin (pi * (fabs (turn) > 0.5 ? copysign (1.0, turn) - turn : turn));
}

inline double cospi (double x) { return sin (pi * (0.5 - fabs (remainder (x, 2.0)))); }

/* Newton's method on the logarithm, which is concave, so it converges from any start. */
inline double
erfcinv (double y)
{
  if (!(y > 0 && y < 2))
    return y == 0 ? __builtin_inf () : y == 2 ? -__builtin_inf () : __builtin_nan ("");
  if (y > 1)
    return -erfcinv (2 - y);

  double x = sqrt (-log (y));
  for (int i = 0; i < 8; i++)
    x += log (erfc (x) / y) * erfc (x) * exp (x * x / 2) * exp (x * x / 2) * sqrt (pi) / 2;
  return x;
}

/* One more step gives back the digits of a small argument that 1 - y has lost. */
inline double
erfinv (double y)
{
  double x = copysign (erfcinv (1 - fabs (y)), y);
  return fabs (y) < 0.5 ? x - (erf (x) - y) * exp (x * x) * sqrt (pi) / 2 : x;
}
}

/* What CUDA adds, worked out in double precision. */
#define __CUG_EXTRA(name, result) \
  template <class = void> inline float name##f (float value) { double x = value; return result; } \
  template <class = void> inline double name (double x) { return result; } \
  template <class Value> inline typename __cug::IfFloat<Value>::type name (Value x) { return name##f (x); }

__CUG_EXTRA (rsqrt, 1 / sqrt (x)) __CUG_EXTRA (rcbrt, 1 / cbrt (x))
__CUG_EXTRA (sinpi, __cug::sinpi (x)) __CUG_EXTRA (cospi, __cug::cospi (x))
__CUG_EXTRA (erfinv, __cug::erfinv (x)) __CUG_EXTRA (erfcinv, __cug::erfcinv (x))
__CUG_EXTRA (normcdf, erfc (-x / sqrt (2.0)) / 2) __CUG_EXTRA (normcdfinv, -sqrt (2.0) * __cug::erfcinv (2 * x))

#define __CUG_EXTRAS(Value, suffix) \
  template <class = void> inline void sincospi##suffix (Value x, Value *sine, Value *cosine) { *sine = __cug::sinpi (x), *cosine = __cug::cospi (x); } \
  template <class = void> inline Value rhypot##suffix (Value x, Value y) { return 1 / hypot (x, y); } \
  template <class = void> inline Value norm3d##suffix (Value x, Value y, Value z) { return hypot (hypot (x, y), z); } \
  template <class = void> inline Value norm4d##suffix (Value x, Value y, Value z, Value w) { return hypot (hypot (x, y), hypot (z, w)); } \
  template <class = void> inline Value rnorm3d##suffix (Value x, Value y, Value z) { return 1 / norm3d##suffix (x, y, z); } \
  template <class = void> inline Value rnorm4d##suffix (Value x, Value y, Value z, Value w) { return 1 / norm4d##suffix (x, y, z, w); }
__CUG_EXTRAS (float, f)
__CUG_EXTRAS (double, )

#define __CUG_TEST(name) \
  template <class Value> inline typename __cug::IfReal<Value, bool>::type name (Value x) { return __builtin_##name (x); }
__CUG_TEST (isnan) __CUG_TEST (isinf) __CUG_TEST (isfinite) __CUG_TEST (signbit)

template <class Value> inline typename __cug::IfReal<Value>::type abs (Value x) { return fabs (x); }
template <class Value> inline auto abs (Value x) -> typename __cug::If<sizeof (x | 0) == 8, Value>::type { return x < 0 ? -x : x; }

/* As fmin() and fmax(), these prefer a number to a NaN. */
#define __CUG_EXTREME(name, wins) \
  template <class First, class Second, class Value = decltype (First () * Second ()), \
            class = typename __cug::If<!__is_class (Value), void>::type> \
  constexpr Value name (First a, Second b) { return Value (a) wins Value (b) || b != b ? a : b; } \
  template <class = void> inline unsigned u##name (unsigned a, unsigned b) { return name (a, b); } \
  template <class = void> inline long long ll##name (long long a, long long b) { return name (a, b); } \
  template <class = void> inline unsigned long long ull##name (unsigned long long a, unsigned long long b) { return name (a, b); }
__CUG_EXTREME (min, <)
__CUG_EXTREME (max, >)
/* clang-format on */
