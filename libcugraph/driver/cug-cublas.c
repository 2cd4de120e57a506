/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-blas-library-private.h"
#include "driver/cug-toolkit-private.h"

#define SMALL_WORKSPACE ((gsize) 4 << 20)
#define LARGE_WORKSPACE ((gsize) 32 << 20)

/* Given the large workspace, cuBLAS takes up to 75% longer for float32 sums shorter than this. */
#define SHORTEST_LONG_SUM 256

/* The few constants and prototypes that we need, so that building needs no cuBLAS header. */
enum
{
  STATUS_SUCCESS = 0,
  STATUS_ALLOC_FAILED = 3,
  STATUS_INVALID_VALUE = 7,
  STATUS_ARCH_MISMATCH = 8,
  STATUS_NOT_SUPPORTED = 15,
};

enum
{
  REAL_32F = 0,
  REAL_64F = 1,
  REAL_16F = 2,
  REAL_16BF = 14,
  REAL_NONE = -1,
};

#define COMPUTE_32F 68 /* full precision: TF32 has a value of its own */
#define COMPUTE_64F 70
#define ALGORITHM_DEFAULT (-1)
#define MATH_DISALLOW_REDUCED_PRECISION_REDUCTION 16

/* clang-format off */
#define CUBLAS_FUNCTIONS(FUNCTION) \
  FUNCTION (int, Create_v2, (gpointer *handle)) \
  FUNCTION (int, Destroy_v2, (gpointer handle)) \
  FUNCTION (int, GetProperty, (int property, int *value)) \
  FUNCTION (const char *, GetStatusString, (int status)) \
  FUNCTION (int, SetMathMode, (gpointer handle, int mode)) \
  FUNCTION (int, SetStream_v2, (gpointer handle, CUstream stream)) \
  FUNCTION (int, SetWorkspace_v2, (gpointer handle, gpointer workspace, size_t size)) \
  FUNCTION (int, GemmEx, (gpointer handle, int transpose_a, int transpose_b, int m, int n, int k, \
                          gconstpointer alpha, gconstpointer a, int a_type, int lda, \
                          gconstpointer b, int b_type, int ldb, \
                          gconstpointer beta, gpointer c, int c_type, int ldc, \
                          int compute_type, int algorithm))
/* clang-format on */

static struct
{
#define DECLARE(result, name, parameters) result (*name) parameters;
  CUBLAS_FUNCTIONS (DECLARE)
} cublas;

static gboolean
resolve_cublas_functions (GError **error)
{
  static const CugToolkitLibrary library = {
    .title = "cuBLAS",
    .stem = "libcublas",
    .variable = "CUG_CUBLAS",
    .package = "cublas",
  };
  static const struct
  {
    const char *name;
    gpointer slot;
  } functions[] = {
#define LIST(result, name, parameters) { "cublas" #name, &cublas.name },
    CUBLAS_FUNCTIONS (LIST)
  };
  GModule *module = cug_toolkit_open (&library, error);

  if (module == NULL)
    return FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    if (!cug_toolkit_resolve (&library, module, functions[i].name, functions[i].slot, error))
      return FALSE;

  return TRUE;
}

static gboolean
load_cublas (GError **error)
{
  static GError *failure;
  static gsize once;

  if (g_once_init_enter (&once))
    {
      resolve_cublas_functions (&failure);
      g_once_init_leave (&once, 1);
    }

  if (failure != NULL)
    g_propagate_error (error, g_error_copy (failure));

  return failure == NULL;
}

static CugCudaError
classify_cublas_status (int status)
{
  switch (status)
    {
    case STATUS_ALLOC_FAILED:
      return CUG_CUDA_ERROR_OUT_OF_MEMORY;
    case STATUS_INVALID_VALUE:
      return CUG_CUDA_ERROR_INVALID_ARGUMENT;
    case STATUS_ARCH_MISMATCH:
    case STATUS_NOT_SUPPORTED:
      return CUG_CUDA_ERROR_NOT_SUPPORTED;
    default:
      return CUG_CUDA_ERROR_DRIVER;
    }
}

static gboolean
check_cublas (int status, const char *action, GError **error)
{
  if (status != STATUS_SUCCESS)
    g_set_error (error, CUG_CUDA_ERROR, classify_cublas_status (status),
                 "Cannot %s: %s (cuBLAS status %d)", action, cublas.GetStatusString (status),
                 status);

  return status == STATUS_SUCCESS;
}

static char *
describe_cublas (GError **error)
{
  int version[3] = { 0 };

  if (!load_cublas (error))
    return NULL;

  /* The first three properties are the major, minor and patch version. */
  for (int i = 0; i < 3; i++)
    cublas.GetProperty (i, &version[i]);

  return g_strdup_printf ("cuBLAS %d.%d.%d (%s)", version[0], version[1], version[2],
                          cug_toolkit_get_path (cublas.GetProperty));
}

static void
close_cublas (gpointer handle)
{
  cublas.Destroy_v2 (handle);
}

static gpointer
open_cublas (GError **error)
{
  gpointer handle = NULL;

  if (!load_cublas (error) || !check_cublas (cublas.Create_v2 (&handle), "start cuBLAS", error))
    return NULL;

  /* Otherwise partial sums of half types may be rounded to that type. */
  if (!check_cublas (cublas.SetMathMode (handle, MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                     "set the precision of cuBLAS", error))
    g_clear_pointer (&handle, close_cublas);

  return handle;
}

static int
convert_data_type (CugDataType data_type)
{
  switch (data_type)
    {
    case CUG_DATA_TYPE_FLOAT16:
      return REAL_16F;
    case CUG_DATA_TYPE_BFLOAT16:
      return REAL_16BF;
    case CUG_DATA_TYPE_FLOAT32:
      return REAL_32F;
    case CUG_DATA_TYPE_FLOAT64:
      return REAL_64F;
    default:
      return REAL_NONE;
    }
}

static gboolean
cublas_supports (CugDataType data_type)
{
  return convert_data_type (data_type) != REAL_NONE;
}

static int
call_gemm (gpointer handle, const CugGemm *gemm)
{
  const int type = convert_data_type (gemm->data_type);
  const gboolean is_double = type == REAL_64F;
  const float narrow_alpha = (float) gemm->alpha;
  const float narrow_beta = (float) gemm->beta;
  gconstpointer alpha = is_double ? (gconstpointer) &gemm->alpha : &narrow_alpha;
  gconstpointer beta = is_double ? (gconstpointer) &gemm->beta : &narrow_beta;

  return cublas.GemmEx (handle, !!gemm->transpose_a, !!gemm->transpose_b, gemm->m, gemm->n, gemm->k,
                        alpha, cug_address_to_pointer (gemm->a), type, gemm->lda,
                        cug_address_to_pointer (gemm->b), type, gemm->ldb, beta,
                        cug_address_to_pointer (gemm->c), type, gemm->ldc,
                        is_double ? COMPUTE_64F : COMPUTE_32F, ALGORITHM_DEFAULT);
}

/* These are the sizes that the manual of cuBLAS recommends: the larger from Hopper on. */
static gsize
get_cublas_workspace_size (guint compute_capability)
{
  return compute_capability >= 90 ? LARGE_WORKSPACE : SMALL_WORKSPACE;
}

static gboolean
enqueue_cublas_gemm (
    gpointer handle, CUstream stream, const CugGemm *gemm, guint64 workspace, GError **error)
{
  gsize offered = gemm->k < SHORTEST_LONG_SUM ? SMALL_WORKSPACE : gemm->scratch_size;
  CugGemm product = *gemm;
  int status;

  if (!cublas_supports (gemm->data_type))
    return cug_fail (error, NOT_SUPPORTED,
                     "cuBLAS multiplies only float16, bfloat16, float32 and float64 matrices: "
                     "convert the matrices to one of those types");

  /* An empty product only scales C, but cuBLAS checks the operands that it will not read. */
  if (gemm->k == 0)
    {
      product.alpha = 0;
      product.transpose_a = product.transpose_b = FALSE;
      product.a = product.b = gemm->c;
      product.lda = product.ldb = gemm->ldc;
    }

  /* Setting the stream forgets the workspace, and without one a capture gains allocation nodes. */
  status = cublas.SetStream_v2 (handle, stream);
  if (!check_cublas (status, "give cuBLAS its stream", error))
    return FALSE;

  status = cublas.SetWorkspace_v2 (handle, cug_address_to_pointer (workspace), offered);
  if (!check_cublas (status, "give cuBLAS its workspace", error))
    return FALSE;

  return check_cublas (call_gemm (handle, &product), "multiply matrices", error);
}

const CugBlasLibrary cug_cublas_library = {
  .get_scratch_size = get_cublas_workspace_size,
  .describe = describe_cublas,
  .open = open_cublas,
  .close = close_cublas,
  .supports = cublas_supports,
  .gemm = enqueue_cublas_gemm,
};
