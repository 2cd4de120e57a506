/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's own form of this header: the toolkit's needs the rest of the toolkit. */

#pragma once
#pragma GCC system_header

#include <cuda_fp16.h>

/* clang-format off */
__CUG_HALF_TYPES (__nv_bfloat16, __nv_bfloat162, 7)
__CUG_HALF_CONVERSIONS (__nv_bfloat16, __nv_bfloat162, bfloat16)
__CUG_HALF_FUNCTIONS (__nv_bfloat16, __nv_bfloat162)

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_INF_BF16 __ushort_as_bfloat16 (0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16 (0x7fff)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16 (0x0001)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16 (0x7f7f)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16 (0x8000)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16 (0x0000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16 (0x3f80)
/* clang-format on */
