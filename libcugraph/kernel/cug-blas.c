/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernel/cug-blas-private.h"

#include "core/cug-device-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-heap-private.h"
#include "memory/cug-strided-view-private.h"

typedef struct
{
  CugLifetime lifetime;
  GMutex lock;
  gpointer handle;
} Library;

/**
 * CugBlas:
 *
 * Matrix products: through cuBLAS on a GPU, and through a plain kernel on the CPU device. A product
 * is work like any other, so it can be captured, updated and saved with its graph.
 *
 * ```c
 * const gint64 shape[] = { 2, 2 };
 * g_autoptr (CugBlas) blas = cug_blas_new (device, &error);
 * g_autoptr (CugStridedView) a = cug_strided_view_new (x, CUG_DATA_TYPE_FLOAT32, shape, 2, &error);
 * g_autoptr (CugStridedView) c = cug_strided_view_new (y, CUG_DATA_TYPE_FLOAT32, shape, 2, &error);
 *
 * cug_blas_gemm (blas, a, a, c, 1.0, 0.0, stream, &error); // c = a × a
 * ```
 *
 * The matrices are [class@StridedView]s. Each stream, and each branch of an executable, gets
 * scratch memory of its own.
 *
 * See [Matrix products](graphs.html#matrix-products).
 *
 * Since: 1.0
 */
struct _CugBlas
{
  GObject parent_instance;

  CugSetup setup;
  CugDevice *device;
  Library *library; /* the device's */
  int closed;
};

/* A view as BLAS sees it: column-major, or the transpose of that. */
typedef struct
{
  gint64 rows, columns;
  gboolean row_major;
  gint64 leading;
} Matrix;

static void
release_blas_library (CugLifetime *lifetime)
{
  Library *self = (Library *) lifetime;
  g_auto (CugScope) scope = { 0 };

  cug_scope_enter_anyway (&scope, lifetime->context);
  lifetime->context->backend->blas->close (self->handle);
  g_mutex_clear (&self->lock);
}

/* Closing cuBLAS waits for the whole context, which no capture survives. So a device has one
 * handle, and keeps it. */
static gpointer
open_blas_library (CugDevice *device, gconstpointer unused, GError **error)
{
  static const CugLifetimeClass library_class = { .release = release_blas_library, .blocks = TRUE };
  g_auto (CugScope) scope = { 0 };
  gpointer handle;
  Library *self;

  if (!cug_scope_enter (&scope, device->context, error))
    return NULL;

  handle = device->context->backend->blas->open (error);
  if (handle == NULL)
    return NULL;

  self = cug_lifetime_new (&library_class, sizeof *self, device->context);
  self->handle = handle;
  g_mutex_init (&self->lock);
  return self;
}

static gboolean
set_up_blas (gpointer object, GError **error)
{
  static GMutex lock; /* so that no second handle is opened, only to be closed */
  g_autoptr (GMutexLocker) locker = NULL;
  CugBlas *self = object;

  if (cug_device_resolve (&self->device, error) == NULL)
    return FALSE;

  locker = g_mutex_locker_new (&lock);
  self->library = cug_device_get_shared (self->device, g_quark_from_static_string ("cug-blas"),
                                         open_blas_library, NULL, error);
  return self->library != NULL;
}

CUG_DEFINE_INITABLE (CugBlas, set_up_blas)

G_DEFINE_FINAL_TYPE_WITH_CODE (CugBlas,
                               cug_blas,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init))

static void
cug_blas_finalize (GObject *object)
{
  CugBlas *self = CUG_BLAS (object);

  cug_setup_clear (&self->setup);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_blas_parent_class)->finalize (object);
}

static void
cug_blas_class_init (CugBlasClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_blas_finalize;

  /**
   * CugBlas:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugBlas, device));
}

static void
cug_blas_init (CugBlas *self)
{
}

static gboolean
read_matrix (const CugOperand *operand, Matrix *matrix)
{
  const CugStridedView *view = operand->object;
  gint64 size = cug_data_type_get_size (view->data_type);

  *matrix = (Matrix){ .rows = view->shape[0], .columns = view->shape[1] };
  for (guint inner = 0; inner < 2; inner++)
    {
      gint64 length = view->shape[inner], count = view->shape[!inner];

      matrix->row_major = inner == 1;
      matrix->leading =
          count > 1 && view->count > 0 ? view->strides[!inner] / size : MAX (length, 1);
      if ((length <= 1 || view->count == 0 || view->strides[inner] == size) &&
          matrix->leading >= length && MAX (matrix->leading, count) <= G_MAXINT)
        return TRUE;
    }

  return FALSE;
}

static gboolean
check_gemm_shapes (const CugOperation *self, GError **error)
{
  CugStridedView *a = self->operands[CUG_GEMM_A].object;
  CugStridedView *b = self->operands[CUG_GEMM_B].object;
  CugStridedView *c = self->operands[CUG_GEMM_C].object;
  g_autofree char *a_text = NULL;
  g_autofree char *b_text = NULL;
  g_autofree char *c_text = NULL;

  if (a->n_dimensions == 2 && b->n_dimensions == 2 && c->n_dimensions == 2 &&
      a->data_type == c->data_type && b->data_type == c->data_type && a->shape[1] == b->shape[0] &&
      a->shape[0] == c->shape[0] && b->shape[1] == c->shape[1])
    return TRUE;

  a_text = cug_strided_view_describe (a);
  b_text = cug_strided_view_describe (b);
  c_text = cug_strided_view_describe (c);
  return cug_fail (
      error, INVALID_ARGUMENT,
      "Cannot multiply %s by %s into %s: they must be [m][k], [k][n] and [m][n] of one type",
      a_text, b_text, c_text);
}

static gboolean
check_gemm (const CugOperation *self, CugContext *context, GError **error)
{
  static const char *const roles[] = {
    [CUG_GEMM_A] = "Matrix a",
    [CUG_GEMM_B] = "Matrix b",
    [CUG_GEMM_C] = "Matrix c",
  };
  const CugOperand *c = &self->operands[CUG_GEMM_C];
  CugDataType type = ((CugStridedView *) c->object)->data_type;
  Matrix matrix;

  if (self->operands[CUG_GEMM_BLAS].lifetime->context->handle != context->handle)
    return cug_fail (error, INVALID_ARGUMENT,
                     "This Blas belongs to another device: make one on this device");
  if (!check_gemm_shapes (self, error))
    return FALSE;
  if (!context->backend->blas->supports (type))
    return cug_fail (error, NOT_SUPPORTED,
                     "This device has no matrix product for %s: use float32 or float64",
                     cug_enum_get_nick (CUG_TYPE_DATA_TYPE, type));

  for (guint i = CUG_GEMM_A; i <= CUG_GEMM_C; i++)
    {
      const CugOperand *operand = &self->operands[i];

      if (!read_matrix (operand, &matrix))
        return cug_fail (error, INVALID_ARGUMENT,
                         "%s is neither row-major nor column-major, or exceeds 2³¹ in a dimension: "
                         "copy it to a contiguous view, or multiply it in parts",
                         roles[i]);
      if (operand != c && cug_ranges_overlap (operand->address, operand->size, c->address, c->size))
        return cug_fail (error, INVALID_ARGUMENT,
                         "%s overlaps the result: multiply into other memory", roles[i]);
      if (!cug_operand_check_reach (operand, context, CUG_REACH_KERNEL, roles[i], error))
        return FALSE;
    }

  return TRUE;
}

static gsize
get_scratch_size (const CugOperation *self)
{
  const CugDevice *device = ((CugBlas *) self->operands[CUG_GEMM_BLAS].object)->device;

  return device->context->backend->blas->get_scratch_size (device->compute_capability);
}

static gboolean
enqueue_gemm (const CugOperation *operation, const CugSite *site, GError **error)
{
  const CugGemmOperation *self = (const CugGemmOperation *) operation;
  Library *library = (Library *) self->operands[CUG_GEMM_BLAS].lifetime;
  g_autoptr (GMutexLocker) locker = NULL;
  g_auto (CugScope) scope = { 0 };
  Matrix matrices[3], *c = &matrices[CUG_GEMM_C];
  guint first, second;
  CugGemm gemm;

  if (!site->for_node && !cug_operation_check_resident (operation, error))
    return FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (matrices); i++)
    read_matrix (&self->operands[i], &matrices[i]);
  if (c->rows == 0 || c->columns == 0)
    return TRUE;
  if (!cug_scope_enter (&scope, site->context, error))
    return FALSE;

  /* A row-major C = A·B is the column-major Cᵀ = Bᵀ·Aᵀ. */
  first = c->row_major ? CUG_GEMM_B : CUG_GEMM_A;
  second = c->row_major ? CUG_GEMM_A : CUG_GEMM_B;

  gemm = (CugGemm){
    .data_type = ((CugStridedView *) self->operands[CUG_GEMM_C].object)->data_type,
    .transpose_a = matrices[first].row_major != c->row_major,
    .transpose_b = matrices[second].row_major != c->row_major,
    .m = (int) (c->row_major ? c->columns : c->rows),
    .n = (int) (c->row_major ? c->rows : c->columns),
    .k = (int) matrices[CUG_GEMM_A].columns,
    .lda = (int) matrices[first].leading,
    .ldb = (int) matrices[second].leading,
    .ldc = (int) c->leading,
    .alpha = self->alpha,
    .beta = self->beta,
    .a = self->operands[first].address,
    .b = self->operands[second].address,
    .c = self->operands[CUG_GEMM_C].address,
    .scratch_size = get_scratch_size (operation),
  };

  locker = g_mutex_locker_new (&library->lock);
  return site->context->backend->blas->gemm (library->handle, site->stream, &gemm, site->scratch,
                                             error);
}

static void
print_gemm (const CugOperation *self, GString *text)
{
  g_autofree char *a = cug_strided_view_describe (self->operands[CUG_GEMM_A].object);
  g_autofree char *b = cug_strided_view_describe (self->operands[CUG_GEMM_B].object);

  g_string_append_printf (text, "%s × %s", a, b);
}

static void
print_gemm_briefly (const CugOperation *self, GString *text)
{
  g_string_append (text, "gemm of ");
  print_gemm (self, text);
}

static CugLifetime *
new_gemm_scratch (const CugOperation *self, guint64 *address, GError **error)
{
  CugBlas *blas = self->operands[CUG_GEMM_BLAS].object;
  g_autoptr (CugBuffer) buffer = cug_device_allocate_scratch (
      blas->device, CUG_MEMORY_KIND_DEVICE, MAX (get_scratch_size (self), 1), error);

  if (buffer == NULL)
    return NULL;

  *address = buffer->address;
  return cug_lifetime_hold (buffer->allocation);
}

const CugOperationClass cug_gemm_class = {
  .name = "gemm",
  .flags = CUG_OPERATION_DEVICE_WORK,
  .colour = CUG_COLOUR_COMPUTE,
  .check = check_gemm,
  .enqueue = enqueue_gemm,
  .print = print_gemm,
  .print_briefly = print_gemm_briefly,
  .new_scratch = new_gemm_scratch,
};

gboolean
cug_gemm_init (CugGemmOperation *self,
               CugBlas *blas,
               CugStridedView *a,
               CugStridedView *b,
               CugStridedView *c,
               double alpha,
               double beta,
               GError **error)
{
  if (!cug_setup_ensure (&blas->setup, set_up_blas, blas, error))
    return FALSE;
  if (g_atomic_int_get (&blas->closed))
    return cug_fail (error, CLOSED, "This Blas was closed: make a new one");

  CUG_OPERATION_INIT (self, &cug_gemm_class);
  self->operands[CUG_GEMM_BLAS] = (CugOperand){
    .lifetime = &blas->library->lifetime,
    .object = blas,
  };
  self->alpha = alpha;
  self->beta = beta;
  return cug_strided_view_to_operand (a, CUG_ACCESS_READ, &self->operands[CUG_GEMM_A], error) &&
         cug_strided_view_to_operand (b, CUG_ACCESS_READ, &self->operands[CUG_GEMM_B], error) &&
         cug_strided_view_to_operand (c, CUG_ACCESS_READ_WRITE, &self->operands[CUG_GEMM_C], error);
}

/**
 * cug_blas_new:
 * @device: the device
 * @error: return location for an error
 *
 * Prepares matrix products. On a GPU, the first call opens cuBLAS.
 *
 * Returns: (transfer full): the object
 *
 * Since: 1.0
 */
CugBlas *
cug_blas_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_BLAS, NULL, error, "device", device, NULL);
}

/**
 * cug_blas_get_device:
 * @self: a Blas
 *
 * Gets the device.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_blas_get_device (CugBlas *self)
{
  g_return_val_if_fail (CUG_IS_BLAS (self), NULL);

  return self->device;
}

/**
 * cug_blas_gemm:
 * @self: a Blas
 * @a: an m×k matrix
 * @b: a k×n matrix
 * @c: an m×n matrix that overlaps neither
 * @alpha: the factor of the product
 * @beta: the factor of what @c held; if it is 0, that is not read
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Computes c = alpha · a · b + beta · c.
 *
 * The three have one type: float32 or float64, and on a GPU also float16 or bfloat16. Each may be
 * row-major or column-major, with padding; to transpose one, swap its shape and its strides.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_blas_gemm (CugBlas *self,
               CugStridedView *a,
               CugStridedView *b,
               CugStridedView *c,
               double alpha,
               double beta,
               CugStream *stream,
               GError **error)
{
  CugGemmOperation gemm;

  g_return_val_if_fail (CUG_IS_BLAS (self), FALSE);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (a), FALSE);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (b), FALSE);
  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (c), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return cug_gemm_init (&gemm, self, a, b, c, alpha, beta, error) &&
         cug_stream_submit (stream, &gemm.operation, error);
}

/**
 * cug_blas_close:
 * @self: a Blas
 *
 * Makes later use fail with %CUG_CUDA_ERROR_CLOSED. Products that are enqueued or recorded still
 * run.
 *
 * Since: 1.0
 */
void
cug_blas_close (CugBlas *self)
{
  g_return_if_fail (CUG_IS_BLAS (self));

  g_atomic_int_set (&self->closed, TRUE);
}
