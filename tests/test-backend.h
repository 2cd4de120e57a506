/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-backend-private.h"

#define assert_success(call) g_assert_cmpint ((call), ==, CUDA_SUCCESS)

/* The back end that CUG_DEVICE names, for suites that test below the public API. */
static inline CugBackend *
test_get_backend (void)
{
  const char *name = g_getenv ("CUG_DEVICE");
  g_autoptr (GError) error = NULL;
  CugBackend *backend;

  if (name == NULL || !g_str_has_prefix (name, "cuda"))
    return cug_cpu_backend_get ();

  backend = cug_cuda_backend_get (&error);
  g_assert_no_error (error);
  return backend;
}
