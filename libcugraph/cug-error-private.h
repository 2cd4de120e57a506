/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error.h"

/* Sets @error and returns FALSE, so that a check can end in one statement. */
#define cug_fail(error, code, ...)                                                                 \
  (g_set_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_##code, __VA_ARGS__), FALSE)

/* The same for functions that return a pointer. */
#define cug_fail_null(error, code, ...)                                                            \
  (g_set_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_##code, __VA_ARGS__), NULL)
