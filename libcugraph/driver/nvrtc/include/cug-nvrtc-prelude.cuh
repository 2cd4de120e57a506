/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Comes before the user's source under NVRTC. */

#pragma once

#include <cug-signature.cuh>

/* clang-format off */

/* The driver resolves it when it loads the program. */
extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional (cudaGraphConditionalHandle, unsigned);

/* The symbol of an instance spells out the words of a signature. */
template <class Words> __global__ void __cug_report () {}
/* clang-format on */
