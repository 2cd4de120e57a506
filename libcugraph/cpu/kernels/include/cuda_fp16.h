/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's own form of this header: the toolkit's needs the rest of the toolkit. */

#pragma once
#pragma GCC system_header

#include <cug-cpu-half.cuh>

/* clang-format off */
__CUG_HALF_TYPES (__half, __half2, 10)
__CUG_HALF_CONVERSIONS (__half, __half2, half)
__CUG_HALF_FUNCTIONS (__half, __half2)

typedef __half half;
typedef __half2 half2;
/* clang-format on */
