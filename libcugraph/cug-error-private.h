/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error.h"

/* g_set_error() for our domain. Being cold, it moves the failing paths out of the hot calls' way. */
void cug_set_error (GError **error, CugCudaError code, const char *format, ...) G_GNUC_PRINTF (3, 4)
    __attribute__ ((cold));

/* Sets @error and returns FALSE, so that a check can end in one statement. */
#define cug_fail(error, code, ...)                                                                 \
  (cug_set_error (error, CUG_CUDA_ERROR_##code, __VA_ARGS__), FALSE)

/* Sets @error and returns NULL, for functions that return a pointer. */
#define cug_fail_null(error, code, ...)                                                            \
  (cug_set_error (error, CUG_CUDA_ERROR_##code, __VA_ARGS__), NULL)
