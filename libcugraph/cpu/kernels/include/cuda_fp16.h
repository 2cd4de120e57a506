/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's own form of this header: the toolkit's needs the rest of the toolkit. */

#pragma once
#pragma GCC system_header

#include <cug-cpu-half.cuh>

/* clang-format off */
__CUG_HALF_TYPES (__half, __half2, 10)
__CUG_HALF_CONVERSIONS (__half, __half2, half)
__CUG_HALF_FUNCTIONS (__half, __half2)

typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

#define CUDART_INF_FP16 __ushort_as_half (0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half (0x7fff)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half (0x0001)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half (0x7bff)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half (0x8000)
#define CUDART_ZERO_FP16 __ushort_as_half (0x0000)
#define CUDART_ONE_FP16 __ushort_as_half (0x3c00)
/* clang-format on */
