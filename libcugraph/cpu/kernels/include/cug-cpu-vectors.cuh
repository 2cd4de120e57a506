/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The vector types, with the sizes and alignments that they have on a GPU. */

#pragma once

/* clang-format off */
#define __CUG_VECTORS(name, Lane) \
  struct name##1 { Lane x; }; \
  struct alignas (2 * sizeof (Lane)) name##2 { Lane x, y; }; \
  struct name##3 { Lane x, y, z; }; \
  struct alignas (sizeof (Lane) < 4 ? 4 * sizeof (Lane) : 16) name##4 { Lane x, y, z, w; }; \
  template <class = void> constexpr name##1 make_##name##1 (Lane x) { return { x }; } \
  template <class = void> constexpr name##2 make_##name##2 (Lane x, Lane y) { return { x, y }; } \
  template <class = void> constexpr name##3 make_##name##3 (Lane x, Lane y, Lane z) { return { x, y, z }; } \
  template <class = void> constexpr name##4 make_##name##4 (Lane x, Lane y, Lane z, Lane w) { return { x, y, z, w }; }

__CUG_VECTORS (char, signed char)
__CUG_VECTORS (uchar, unsigned char)
__CUG_VECTORS (short, short)
__CUG_VECTORS (ushort, unsigned short)
__CUG_VECTORS (int, int)
__CUG_VECTORS (uint, unsigned)
__CUG_VECTORS (long, long)
__CUG_VECTORS (ulong, unsigned long)
__CUG_VECTORS (longlong, long long)
__CUG_VECTORS (ulonglong, unsigned long long)
__CUG_VECTORS (float, float)
__CUG_VECTORS (double, double)

struct dim3
{
  unsigned x, y, z;

  constexpr dim3 (unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x (width), y (height), z (depth) {}
  constexpr dim3 (uint3 other) : x (other.x), y (other.y), z (other.z) {}
  constexpr operator uint3 () const { return { x, y, z }; }
};
/* clang-format on */
