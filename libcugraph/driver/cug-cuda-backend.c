/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-backend-private.h"

CugBackend *
cug_cuda_backend_get (GError **error)
{
  static CugBackend backend = {
    .kind = CUG_DEVICE_KIND_CUDA,
    .compiler = &cug_nvrtc_compiler,
    .blas = &cug_cublas_library,
    .builtins = cug_cuda_builtins,
  };
  static GError *failure;
  static gsize once;

  if (g_once_init_enter (&once))
    {
      cug_driver_load (&backend.driver, &failure);
      g_once_init_leave (&once, 1);
    }

  if (failure == NULL)
    return &backend;

  g_propagate_error (error, g_error_copy (failure));
  return NULL;
}
