/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's own form of this header. Quotients and moduli are worked out in a wider type,
 * so that they do not overflow on the way. */

#pragma once
#pragma GCC system_header

/* clang-format off */
typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __CUG_COMPLEX(Complex, Real, Wide, suffix) \
  inline Complex make_##Complex (Real real, Real imaginary) { return { real, imaginary }; } \
  inline Real cuCreal##suffix (Complex z) { return z.x; } \
  inline Real cuCimag##suffix (Complex z) { return z.y; } \
  inline Real cuCabs##suffix (Complex z) { return hypot##suffix (z.x, z.y); } \
  inline Complex cuConj##suffix (Complex z) { return { z.x, -z.y }; } \
  inline Complex cuCadd##suffix (Complex a, Complex b) { return { a.x + b.x, a.y + b.y }; } \
  inline Complex cuCsub##suffix (Complex a, Complex b) { return { a.x - b.x, a.y - b.y }; } \
  inline Complex cuCmul##suffix (Complex a, Complex b) { return { a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x }; } \
  inline Complex cuCfma##suffix (Complex a, Complex b, Complex c) { return cuCadd##suffix (cuCmul##suffix (a, b), c); } \
  inline Complex cuCdiv##suffix (Complex a, Complex b) \
  { \
    const Wide x = b.x, y = b.y, square = x * x + y * y; \
    return { Real ((a.x * x + a.y * y) / square), Real ((a.y * x - a.x * y) / square) }; \
  }
__CUG_COMPLEX (cuFloatComplex, float, double, f)
__CUG_COMPLEX (cuDoubleComplex, double, long double, )

inline cuComplex make_cuComplex (float real, float imaginary) { return { real, imaginary }; }
inline cuDoubleComplex cuComplexFloatToDouble (cuFloatComplex z) { return { z.x, z.y }; }
inline cuFloatComplex cuComplexDoubleToFloat (cuDoubleComplex z) { return { float (z.x), float (z.y) }; }
/* clang-format on */
