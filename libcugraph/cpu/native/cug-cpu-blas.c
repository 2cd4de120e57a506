/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/native/cug-cpu-gemm-private.h"

static char *
describe_cpu_blas (GError **error)
{
  return g_strdup ("built-in matrix product (float32, float64)");
}

/* The handle is the kernel. Its module stays loaded, since a graph may outlive every handle. */
static gpointer
open_cpu_blas (GError **error)
{
  static GMutex mutex;
  static CUmodule module;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mutex);
  CUfunction function = NULL;
  CUresult result = CUDA_SUCCESS;

  if (module == NULL)
    result = cug_cpu_ModuleLoadDataEx (&module, cug_cpu_native_kernels, 0, NULL, NULL);
  if (result == CUDA_SUCCESS)
    result = cug_cpu_ModuleGetFunction (&function, module, CUG_CPU_GEMM_NAME);

  if (!cug_driver_check (&cug_cpu_backend_get ()->driver, result, "load the matrix product", error))
    return NULL;

  return function;
}

static void
close_cpu_blas (gpointer handle)
{
}

static gboolean
cpu_blas_supports (CugDataType data_type)
{
  return data_type == CUG_DATA_TYPE_FLOAT32 || data_type == CUG_DATA_TYPE_FLOAT64;
}

static gboolean
enqueue_cpu_gemm (
    gpointer handle, CUstream stream, const CugGemm *gemm, guint64 scratch, GError **error)
{
  void *parameters[] = { (gpointer) gemm };
  CUresult result;

  if (!cpu_blas_supports (gemm->data_type))
    return cug_fail (error, NOT_SUPPORTED,
                     "The CPU device multiplies only float32 and float64 matrices: convert the "
                     "matrices, or use a GPU");

  result = cug_cpu_LaunchKernel (handle, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
  return cug_driver_check (&cug_cpu_backend_get ()->driver, result, "multiply matrices", error);
}

static gsize
get_cpu_scratch_size (guint compute_capability)
{
  return 0;
}

const CugBlasLibrary cug_cpu_blas_library = {
  .get_scratch_size = get_cpu_scratch_size,
  .describe = describe_cpu_blas,
  .open = open_cpu_blas,
  .close = close_cpu_blas,
  .supports = cpu_blas_supports,
  .gemm = enqueue_cpu_gemm,
};
