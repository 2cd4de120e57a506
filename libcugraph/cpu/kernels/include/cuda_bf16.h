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
/* clang-format on */
