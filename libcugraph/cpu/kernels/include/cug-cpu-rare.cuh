/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The built-ins that few programs use. It is included only after the compiler has missed a name. */

#pragma once
#pragma GCC system_header

/* clang-format off */

/* Arithmetic that rounds in one direction. The volatiles keep it between the two changes of mode. */
extern "C" int fesetround (int) noexcept;

namespace __cug
{
#ifdef __aarch64__
enum Mode { mode_rn = 0, mode_ru = 0x400000, mode_rd = 0x800000, mode_rz = 0xc00000 };
#else
enum Mode { mode_rn = 0, mode_rd = 0x400, mode_ru = 0x800, mode_rz = 0xc00 };
#endif

template <class Real, class Operation> __CUG_UNWATCHED inline Real
in_mode (Mode mode, Real x, Real y, Real z, Operation operation)
{
  volatile Real operands[] = { x, y, z }, result;

  fesetround (mode);
  result = operation (operands[0], operands[1], operands[2]);
  fesetround (mode_rn);
  return result;
}
}

/* The operation is not watched, since other threads must not run while the mode is changed. */
#define __CUG_DIRECTED(name, mode, Real, parameters, x_, y_, z_, result) \
  struct name##_##mode##_operation { __CUG_UNWATCHED Real operator() (Real x, Real y, Real z) const { return result; } }; \
  __CUG_INLINE Real name##_##mode parameters { return __cug::in_mode<Real> (__cug::mode_##mode, x_, y_, z_, name##_##mode##_operation ()); }
#define __CUG_DIRECTED_SET(prefix, fused, Real, suffix, mode) \
  __CUG_DIRECTED (prefix##add, mode, Real, (Real x, Real y), x, y, 0, x + y) \
  __CUG_DIRECTED (prefix##sub, mode, Real, (Real x, Real y), x, y, 0, x - y) \
  __CUG_DIRECTED (prefix##mul, mode, Real, (Real x, Real y), x, y, 0, x * y) \
  __CUG_DIRECTED (prefix##div, mode, Real, (Real x, Real y), x, y, 0, x / y) \
  __CUG_DIRECTED (prefix##rcp, mode, Real, (Real x), x, 0, 0, 1 / x) \
  __CUG_DIRECTED (prefix##sqrt, mode, Real, (Real x), x, 0, 0, sqrt##suffix (x)) \
  __CUG_DIRECTED (fused, mode, Real, (Real x, Real y, Real z), x, y, z, fma##suffix (x, y, z))
#define __CUG_DIRECTION(mode) \
  __CUG_DIRECTED_SET (__f, __fmaf, float, f, mode) __CUG_DIRECTED_SET (__d, __fma, double, , mode) \
  __CUG_INLINE float __fmaf_ieee_##mode (float x, float y, float z) { return __fmaf_##mode (x, y, z); }
__CUG_DIRECTION (rz) __CUG_DIRECTION (rd) __CUG_DIRECTION (ru)
__CUG_INLINE float __fmaf_ieee_rn (float x, float y, float z) { return fmaf (x, y, z); }

/* The rest of the mathematical functions. */
namespace __cug
{
/* Past 25, erfc() is too small to scale, and its asymptotic series has converged. */
inline double
erfcx (double x)
{
  double term = 1, sum = 1;

  if (!(x > 25))
    return exp (x * x) * erfc (x);
  for (int i = 1; i < 10; i++)
    sum += term *= (1 - 2 * i) / (2 * x * x);
  return sum / (x * sqrt (pi));
}

/* Every term of the power series has the same sign, so no digits are lost. */
inline double
bessel_i (int order, double x)
{
  double term = order == 0 ? 1 : x / 2, sum = term;

  for (int i = 1; fabs (term) > fabs (sum) * 1e-18; i++)
    sum += term *= x / 2 / i * (x / 2 / (i + order));
  return sum;
}

template <class Real> inline double
norm (int count, const Real *values)
{
  double length = 0;

  for (int i = 0; i < count; i++)
    length = hypot (length, double (values[i]));
  return length;
}
}

__CUG_EXTRA (erfcx, __cug::erfcx (x)) __CUG_EXTRA (cyl_bessel_i0, __cug::bessel_i (0, x)) __CUG_EXTRA (cyl_bessel_i1, __cug::bessel_i (1, x))
__CUG_INLINE float normf (int count, const float *values) { return __cug::norm (count, values); }
__CUG_INLINE double norm (int count, const double *values) { return __cug::norm (count, values); }
__CUG_INLINE float rnormf (int count, const float *values) { return 1 / __cug::norm (count, values); }
__CUG_INLINE double rnorm (int count, const double *values) { return 1 / __cug::norm (count, values); }

extern "C"
{
int __isnanf (float) noexcept;
int __isinff (float) noexcept;
int __finitef (float) noexcept;
int __signbitf (float) noexcept;
}

/* GCC's <cmath> lacked these before version 14. */
namespace std
{
using ::acosf; using ::asinf; using ::atanf; using ::atan2f; using ::ceilf; using ::cosf; using ::coshf;
using ::expf; using ::fabsf; using ::floorf; using ::fmodf; using ::frexpf; using ::ldexpf; using ::logf;
using ::log10f; using ::modff; using ::powf; using ::sinf; using ::sinhf; using ::sqrtf; using ::tanf;
using ::tanhf;
}

/* SIMD within a word. Each lane is worked out as a 64-bit number, and then cut to its width. */
namespace __cug
{
template <class Lane, class Operation> inline unsigned
for_lanes (unsigned x, unsigned y, unsigned z, Operation operation)
{
  const unsigned width = 8 * sizeof (Lane);
  unsigned result = 0;

  for (unsigned shift = 0; shift < 32; shift += width)
    result |= (operation (long (Lane (x >> shift)), long (Lane (y >> shift)), long (Lane (z >> shift))) & ((1L << width) - 1)) << shift;
  return result;
}

template <class Lane> inline long
clamp_to (long value)
{
  const long count = 1L << 8 * sizeof (Lane), low = Lane (-1) < 0 ? -count / 2 : 0;
  return min (max (value, low), low + count - 1);
}
}

#define __CUG_LANES(Result, name, Type, parameters, x_, y_, z_, result) \
  __CUG_INLINE Result name parameters \
  { typedef Type Lane; return __cug::for_lanes<Lane> (x_, y_, z_, [] (long a, long b, long c) -> long { return result; }); }
#define __CUG_SIMD_ONE(name, sign, result) \
  __CUG_LANES (unsigned, name##2, sign short, (unsigned x), x, 0, 0, result) __CUG_LANES (unsigned, name##4, sign char, (unsigned x), x, 0, 0, result)
#define __CUG_SIMD_TWO(name, sign, result) \
  __CUG_LANES (unsigned, name##2, sign short, (unsigned x, unsigned y), x, y, 0, result) \
  __CUG_LANES (unsigned, name##4, sign char, (unsigned x, unsigned y), x, y, 0, result)
#define __CUG_SIMD_BOTH(name, result) __CUG_SIMD_TWO (name##s, signed, result) __CUG_SIMD_TWO (name##u, unsigned, result)
#define __CUG_SIMD_ORDER(name, sign) __CUG_SIMD_BOTH (__vcmp##name, -(a sign b)) __CUG_SIMD_BOTH (__vset##name, a sign b)
#define __CUG_SIMD_SUM(sign) \
  __CUG_INLINE unsigned __vsad##sign##2 (unsigned x, unsigned y) { return x = __vabsdiff##sign##2 (x, y), (x & 0xffff) + (x >> 16); } \
  __CUG_INLINE unsigned __vsad##sign##4 (unsigned x, unsigned y) { return __dp4a (__vabsdiff##sign##4 (x, y), 0x01010101u, 0u); }

__CUG_SIMD_ONE (__vabs, signed, labs (a)) __CUG_SIMD_ONE (__vabsss, signed, __cug::clamp_to<Lane> (labs (a)))
__CUG_SIMD_ONE (__vneg, signed, -a) __CUG_SIMD_ONE (__vnegss, signed, __cug::clamp_to<Lane> (-a))
__CUG_SIMD_TWO (__vadd, signed, a + b) __CUG_SIMD_TWO (__vsub, signed, a - b)
__CUG_SIMD_TWO (__vaddss, signed, __cug::clamp_to<Lane> (a + b)) __CUG_SIMD_TWO (__vaddus, unsigned, __cug::clamp_to<Lane> (a + b))
__CUG_SIMD_TWO (__vsubss, signed, __cug::clamp_to<Lane> (a - b)) __CUG_SIMD_TWO (__vsubus, unsigned, __cug::clamp_to<Lane> (a - b))
__CUG_SIMD_TWO (__vhaddu, unsigned, (a + b) >> 1) __CUG_SIMD_BOTH (__vavg, (a + b + (a + b >= 0)) >> 1)
__CUG_SIMD_BOTH (__vabsdiff, labs (a - b)) __CUG_SIMD_BOTH (__vmin, min (a, b)) __CUG_SIMD_BOTH (__vmax, max (a, b))
__CUG_SIMD_TWO (__vcmpeq, signed, -(a == b)) __CUG_SIMD_TWO (__vcmpne, signed, -(a != b))
__CUG_SIMD_TWO (__vseteq, signed, a == b) __CUG_SIMD_TWO (__vsetne, signed, a != b)
__CUG_SIMD_ORDER (lt, <) __CUG_SIMD_ORDER (le, <=) __CUG_SIMD_ORDER (gt, >) __CUG_SIMD_ORDER (ge, >=)
__CUG_SIMD_SUM (s) __CUG_SIMD_SUM (u)

/* The functions for dynamic programming. */
#define __CUG_DPX_THREE(name, suffix, Word, Type, result) __CUG_LANES (Word, name##_##suffix, Type, (Word x, Word y, Word z), x, y, z, result)
#define __CUG_DPX_SET(name, suffix, Word, Type) \
  __CUG_DPX_THREE (__vi##name##3, suffix, Word, Type, name (name (a, b), c)) \
  __CUG_DPX_THREE (__viadd##name, suffix, Word, Type, name (long (Lane (a + b)), c))
#define __CUG_DPX_RELU(name, suffix, Word, Type) \
  __CUG_LANES (Word, __vi##name##_##suffix##_relu, Type, (Word x, Word y), x, y, 0, max (name (a, b), 0L)) \
  __CUG_DPX_THREE (__vi##name##3, suffix##_relu, Word, Type, max (name (name (a, b), c), 0L)) \
  __CUG_DPX_THREE (__viadd##name, suffix##_relu, Word, Type, max (name (long (Lane (a + b)), c), 0L))
#define __CUG_DPX_CHOICE(name, wins, sign, Word, Short) \
  __CUG_INLINE Word __vib##name##_##sign##32 (Word x, Word y, bool *is_first) { return *is_first = x wins y, name (x, y); } \
  __CUG_INLINE unsigned __vib##name##_##sign##16x2 (unsigned x, unsigned y, bool *high, bool *low) \
  { return *high = Short (x >> 16) wins Short (y >> 16), *low = Short (x) wins Short (y), __v##name##sign##2 (x, y); }
#define __CUG_DPX(name, wins) \
  __CUG_DPX_SET (name, s32, int, int) __CUG_DPX_SET (name, u32, unsigned, unsigned) \
  __CUG_DPX_SET (name, s16x2, unsigned, short) __CUG_DPX_SET (name, u16x2, unsigned, unsigned short) \
  __CUG_DPX_RELU (name, s32, int, int) __CUG_DPX_RELU (name, s16x2, unsigned, short) \
  __CUG_DPX_CHOICE (name, wins, s, int, short) __CUG_DPX_CHOICE (name, wins, u, unsigned, __cug::UnsignedShort)
namespace __cug { typedef unsigned short UnsignedShort; }
__CUG_DPX (min, <=) __CUG_DPX (max, >=)

/* Dot products and bits. */
#define __CUG_DOTS(Word, Short, Byte, Shorts, Bytes) \
  __CUG_INLINE Word __dp2a_lo (Word x, Word y, Word sum) { return unsigned (sum) + (Short) x * (Byte) y + (Short) (x >> 16) * (Byte) (y >> 8); } \
  __CUG_INLINE Word __dp2a_hi (Word x, Word y, Word sum) { return __dp2a_lo (x, Word (y >> 16), sum); } \
  __CUG_INLINE Word __dp2a_lo (Shorts x, Bytes y, Word sum) { return __dp2a_lo (__cug::bit_cast<Word> (x), __cug::bit_cast<Word> (y), sum); } \
  __CUG_INLINE Word __dp2a_hi (Shorts x, Bytes y, Word sum) { return __dp2a_hi (__cug::bit_cast<Word> (x), __cug::bit_cast<Word> (y), sum); }
__CUG_DOTS (int, short, signed char, short2, char4)
__CUG_DOTS (unsigned, unsigned short, unsigned char, ushort2, uchar4)

/* Finds the set bit that is @offset set bits on from @base, counting that one. */
__CUG_INLINE unsigned
__fns (unsigned mask, unsigned base, int offset)
{
  int count = abs (offset);

  if (offset == 0)
    return mask >> base & 1 ? base : ~0u;
  for (; base < 32; base += offset > 0 ? 1 : -1)
    if ((mask >> base & 1) && --count == 0)
      return base;
  return ~0u;
}

__CUG_INLINE unsigned short __nv_bswap16 (unsigned short x) { return __builtin_bswap16 (x); }
__CUG_INLINE unsigned __nv_bswap32 (unsigned x) { return __builtin_bswap32 (x); }
__CUG_INLINE unsigned long long __nv_bswap64 (unsigned long long x) { return __builtin_bswap64 (x); }
__CUG_INLINE void __prof_trigger (int) {}
__CUG_INLINE void __threadfence_cluster () { __threadfence (); }

/* A copy that has started is complete at once, and so is the kernel before this one. */
__CUG_INLINE void
__pipeline_memcpy_async (void *to, const void *from, size_t size, size_t n_zeros = 0)
{
  for (size_t i = 0; i < size; i++)
    ((char *) to)[i] = i < size - n_zeros ? ((const char *) from)[i] : 0;
}

__CUG_INLINE void __pipeline_commit () {}
__CUG_INLINE void __pipeline_wait_prior (size_t) {}
__CUG_INLINE void cudaGridDependencySynchronize () {}
__CUG_INLINE void cudaTriggerProgrammaticLaunchCompletion () {}

/* The vector types of CUDA 13 that state their alignment. */
#define __CUG_ALIGNED_VECTOR(name, Lane, bytes) \
  struct alignas (bytes) name##4_##bytes##a { Lane x, y, z, w; }; \
  template <class = void> constexpr name##4_##bytes##a make_##name##4_##bytes##a (Lane x, Lane y, Lane z, Lane w) { return { x, y, z, w }; }
#define __CUG_ALIGNED_VECTORS(name, Lane) __CUG_ALIGNED_VECTOR (name, Lane, 16) __CUG_ALIGNED_VECTOR (name, Lane, 32)
__CUG_ALIGNED_VECTORS (long, long) __CUG_ALIGNED_VECTORS (ulong, unsigned long) __CUG_ALIGNED_VECTORS (double, double)
__CUG_ALIGNED_VECTORS (longlong, long long) __CUG_ALIGNED_VECTORS (ulonglong, unsigned long long)

/* Types of the runtime that the declarations in shared headers mention. */
enum cudaError { cudaSuccess };
typedef cudaError cudaError_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct cudaArray *cudaArray_t;
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };

/* A program with textures compiles, so that its other kernels run. A thread that gets to one stops. */
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

#define __CUG_IMAGE(name) \
  template <class Texel = void, class... Arguments> inline Texel name (Arguments...) \
  { __cug::refuse ("Textures and surfaces cannot run on the CPU device."); }
#define __CUG_TEXTURE(shape) __CUG_IMAGE (tex##shape) __CUG_IMAGE (tex##shape##Lod) __CUG_IMAGE (tex##shape##Grad) __CUG_IMAGE (surf##shape##read) __CUG_IMAGE (surf##shape##write)
__CUG_TEXTURE (1D) __CUG_TEXTURE (2D) __CUG_TEXTURE (3D) __CUG_TEXTURE (1DLayered) __CUG_TEXTURE (2DLayered)
__CUG_TEXTURE (Cubemap) __CUG_TEXTURE (CubemapLayered) __CUG_IMAGE (tex1Dfetch) __CUG_IMAGE (tex2Dgather)
/* clang-format on */
