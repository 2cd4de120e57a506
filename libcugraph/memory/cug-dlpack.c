/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "memory/cug-dlpack-private.h"

#include "core/cug-device-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "memory/cug-address-book-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-strided-view-private.h"

typedef struct
{
  union
  {
    CugDLManagedTensor legacy;
    CugDLManagedTensorVersioned versioned;
  };
  gint64 shape[CUG_MAX_DIMENSIONS];
  gint64 strides[CUG_MAX_DIMENSIONS];
  CugLifetime *keepsake;
  CugBuffer *memory; /* a root of its own, so that closing the view's buffer does not reach it */
  CugTimeline *consumer; /* held */
} Export;

static const guint8 codes[] = {
  [CUG_DATA_TYPE_BOOL] = CUG_DLPACK_BOOL,
  [CUG_DATA_TYPE_INT8] = CUG_DLPACK_INT,
  [CUG_DATA_TYPE_UINT8] = CUG_DLPACK_UINT,
  [CUG_DATA_TYPE_INT16] = CUG_DLPACK_INT,
  [CUG_DATA_TYPE_UINT16] = CUG_DLPACK_UINT,
  [CUG_DATA_TYPE_INT32] = CUG_DLPACK_INT,
  [CUG_DATA_TYPE_UINT32] = CUG_DLPACK_UINT,
  [CUG_DATA_TYPE_INT64] = CUG_DLPACK_INT,
  [CUG_DATA_TYPE_UINT64] = CUG_DLPACK_UINT,
  [CUG_DATA_TYPE_FLOAT16] = CUG_DLPACK_FLOAT,
  [CUG_DATA_TYPE_BFLOAT16] = CUG_DLPACK_BFLOAT,
  [CUG_DATA_TYPE_FLOAT32] = CUG_DLPACK_FLOAT,
  [CUG_DATA_TYPE_FLOAT64] = CUG_DLPACK_FLOAT,
  [CUG_DATA_TYPE_COMPLEX64] = CUG_DLPACK_COMPLEX,
  [CUG_DATA_TYPE_COMPLEX128] = CUG_DLPACK_COMPLEX,
  [CUG_DATA_TYPE_FLOAT8_E4M3FN] = CUG_DLPACK_FLOAT8_E4M3FN,
  [CUG_DATA_TYPE_FLOAT8_E5M2] = CUG_DLPACK_FLOAT8_E5M2,
};

/**
 * cug_strided_view_get_dlpack_device:
 * @self: a view
 * @device_type: (out): a `DLDeviceType`
 * @device_id: (out): the device's ordinal
 *
 * Gets the device that an exported tensor names. The CPU device's own memory is `kDLExtDev`, so
 * that host libraries refuse it as they would a GPU's.
 *
 * Since: 1.0
 */
void
cug_strided_view_get_dlpack_device (CugStridedView *self, int *device_type, int *device_id)
{
  static const int types[][CUG_MEMORY_KIND_HOST + 1] = {
    [CUG_DEVICE_KIND_CUDA] = {
[CUG_MEMORY_KIND_DEVICE] = CUG_DLPACK_CUDA,
[CUG_MEMORY_KIND_PINNED] = CUG_DLPACK_CUDA_HOST,
[CUG_MEMORY_KIND_UNIFIED] = CUG_DLPACK_CUDA_MANAGED,
[CUG_MEMORY_KIND_HOST] = CUG_DLPACK_CPU,
},
    [CUG_DEVICE_KIND_CPU] = {
[CUG_MEMORY_KIND_DEVICE] = CUG_DLPACK_OTHER,
[CUG_MEMORY_KIND_PINNED] = CUG_DLPACK_CPU,
[CUG_MEMORY_KIND_UNIFIED] = CUG_DLPACK_CPU,
[CUG_MEMORY_KIND_HOST] = CUG_DLPACK_CPU,
},
  };

  g_return_if_fail (CUG_IS_STRIDED_VIEW (self));
  g_return_if_fail (device_type != NULL);
  g_return_if_fail (device_id != NULL);

  *device_type = CUG_DLPACK_OTHER;
  *device_id = 0;
  if (self->buffer == NULL)
    return;

  *device_type = types[cug_device_get_kind (self->buffer->device)][self->buffer->allocation->kind];
  if (*device_type != CUG_DLPACK_CPU && *device_type != CUG_DLPACK_CUDA_HOST)
    *device_id = cug_device_get_id (self->buffer->device);
}

static void
free_export (gpointer data)
{
  Export *self = data;

  /* Consumers let go of a tensor when they have enqueued their last use, not when it has run. */
  if (self->consumer != NULL)
    cug_allocation_mark_used (self->memory->allocation, self->consumer, FALSE, NULL);

  g_clear_pointer (&self->consumer, cug_lifetime_unhold);
  g_object_unref (self->memory);
  g_free (self);
}

/* On any thread, perhaps in a garbage collector. */
static void
delete_export (gpointer data)
{
  cug_lifetime_unhold (((Export *) data)->keepsake);
}

/**
 * cug_strided_view_export_dlpack:
 * @self: a view
 * @flavor: which struct to make
 * @consumer: (nullable): the stream that the consumer will use it on, if that is known
 * @error: return location for an error
 *
 * Shares the view with another library, without a copy.
 *
 * The memory stays until the tensor's deleter has been called, on any thread, and the work that is
 * then on @consumer has completed. Ordering the consumer's work after ours is the caller's job.
 *
 * Returns: the address of the struct, which the caller owns; or 0 on error
 *
 * Since: 1.0
 */
guint64
cug_strided_view_export_dlpack (CugStridedView *self,
                                CugDLPackFlavor flavor,
                                CugStream *consumer,
                                GError **error)
{
  g_autofree Export *export = g_new0 (Export, 1);
  CugDLTensor tensor = { .lanes = 1, .shape = export->shape, .strides = export->strides };
  CugHold *hold;
  guint size;

  g_return_val_if_fail (CUG_IS_STRIDED_VIEW (self), 0);
  g_return_val_if_fail (consumer == NULL || CUG_IS_STREAM (consumer), 0);

  if (!cug_enum_check (CUG_TYPE_DLPACK_FLAVOR, flavor, error) ||
      !cug_strided_view_check_open (self, error) ||
      (consumer != NULL && cug_stream_get_timeline (consumer, error) == NULL))
    return 0;
  if (flavor == CUG_DLPACK_FLAVOR_LEGACY && cug_strided_view_is_read_only (self))
    return cug_fail (error, INVALID_ARGUMENT,
                     "A legacy DLPack tensor cannot say that it is read-only: export a versioned "
                     "one, or a copy");

  size = cug_data_type_get_size (self->data_type);
  for (guint i = 0; i < self->n_dimensions; i++)
    {
      if (self->shape[i] > 1 && self->strides[i] % size != 0)
        return cug_fail (error, INVALID_ARGUMENT,
                         "DLPack counts strides in elements, and stride %u is not a whole number "
                         "of them: export a contiguous copy",
                         i);
      export->shape[i] = self->shape[i];
      export->strides[i] = self->strides[i] / size;
    }

  hold = cug_buffer_hold (self->buffer, error);
  if (hold == NULL)
    return 0;

  cug_address_book_add (self->buffer->allocation);
  export->memory = cug_buffer_new (self->buffer->device, hold);
  if (consumer != NULL && cug_lifetime_try_hold (consumer->timeline))
    export->consumer = consumer->timeline;
  export->keepsake = cug_keepsake_new (export, free_export);

  tensor.data =
      self->count > 0 ? cug_address_to_pointer (self->buffer->address + self->offset) : NULL;
  tensor.n_dimensions = (gint32) self->n_dimensions;
  tensor.code = codes[self->data_type];
  tensor.bits = 8 * size;
  cug_strided_view_get_dlpack_device (self, &tensor.device_type, &tensor.device_id);

  if (flavor == CUG_DLPACK_FLAVOR_LEGACY)
    export->legacy = (CugDLManagedTensor){
      .tensor = tensor,
      .manager = export,
      .deleter = delete_export,
    };
  else
    export->versioned = (CugDLManagedTensorVersioned){
      .major = 1,
      .minor = tensor.code >= CUG_DLPACK_FLOAT8_E4M3FN ? 1 : 0,
      .manager = export,
      .deleter = delete_export,
      .flags = cug_strided_view_is_read_only (self) ? CUG_DLPACK_READ_ONLY : 0,
      .tensor = tensor,
    };

  return cug_pointer_to_address (g_steal_pointer (&export));
}

static gboolean
check_tensor_device (const CugDLTensor *tensor, CugDevice *device, GError **error)
{
  gboolean is_gpu = cug_device_get_kind (device) == CUG_DEVICE_KIND_CUDA;

  /* The host can reach these, so any device can at least copy them. */
  if (tensor->device_type == CUG_DLPACK_CPU || tensor->device_type == CUG_DLPACK_CUDA_HOST ||
      tensor->device_type == CUG_DLPACK_CUDA_MANAGED)
    return TRUE;
  if (tensor->device_type == (is_gpu ? CUG_DLPACK_CUDA : CUG_DLPACK_OTHER) &&
      tensor->device_id == cug_device_get_id (device))
    return TRUE;

  return cug_fail (error, INVALID_ARGUMENT,
                   "The tensor is on DLPack device (%d, %d), not on %s %d: move it there, or use "
                   "the device that it is on",
                   tensor->device_type, tensor->device_id, device->name,
                   cug_device_get_id (device));
}

static CugStridedView *
wrap_tensor (CugDevice *device, const CugDLTensor *tensor, GError **error)
{
  CugShape shape = {
    .data_type = CUG_DATA_TYPE_NONE,
    .n_dimensions = tensor->n_dimensions,
    .shape = tensor->shape,
  };
  g_autoptr (CugBuffer) buffer = NULL;
  gint64 strides[CUG_MAX_DIMENSIONS];
  guint64 below, above;

  for (CugDataType type = CUG_DATA_TYPE_BOOL; type < G_N_ELEMENTS (codes); type++)
    if (tensor->lanes == 1 && tensor->code == codes[type] &&
        tensor->bits == 8 * cug_data_type_get_size (type))
      shape.data_type = type;
  if (shape.data_type == CUG_DATA_TYPE_NONE)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "A view cannot have DLPack's type %u with %u bits and %u lanes: view the "
                          "tensor as integers in its own library first",
                          tensor->code, tensor->bits, tensor->lanes);
  if (tensor->n_dimensions < 0 || (tensor->n_dimensions > 0 && tensor->shape == NULL))
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The tensor has no shape: check the code that filled in its struct");

  shape.strides = tensor->strides != NULL ? strides : NULL;
  for (gsize i = 0; tensor->strides != NULL && i < MIN (shape.n_dimensions, CUG_MAX_DIMENSIONS);
       i++)
    if (__builtin_mul_overflow (tensor->strides[i], tensor->bits / 8, &strides[i]))
      return cug_fail_null (error, INVALID_ARGUMENT, CUG_STRIDES_OVERFLOW_FORMAT, i);

  if (!check_tensor_device (tensor, device, error) ||
      !cug_shape_measure (&shape, &below, &above, error))
    return NULL;

  buffer = cug_buffer_new_from_address (
      device, cug_pointer_to_address (tensor->data) + tensor->byte_offset - below, below + above,
      NULL, error);
  if (buffer == NULL)
    return NULL;

  return cug_strided_view_new_for_shape (buffer, &shape, below, error);
}

/**
 * cug_strided_view_new_from_dlpack:
 * @device: the device that will use it
 * @tensor: the address of a managed tensor
 * @flavor: which struct that is
 * @error: return location for an error
 *
 * Views another library's array, without a copy.
 *
 * On success the view owns the tensor, and calls its deleter on this thread, inside a later call,
 * after our last use has completed. On failure the caller still owns it.
 *
 * Returns: (transfer full): the view
 *
 * Since: 1.0
 */
CugStridedView *
cug_strided_view_new_from_dlpack (CugDevice *device,
                                  guint64 tensor,
                                  CugDLPackFlavor flavor,
                                  GError **error)
{
  CugDLManagedTensorVersioned *versioned = cug_address_to_pointer (tensor);
  CugDLManagedTensor *legacy = cug_address_to_pointer (tensor);
  gboolean is_legacy = flavor == CUG_DLPACK_FLAVOR_LEGACY;
  CugStridedView *self;

  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  if (!cug_enum_check (CUG_TYPE_DLPACK_FLAVOR, flavor, error))
    return NULL;
  if (tensor == 0)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "The tensor's address is 0: pass the address of a managed tensor's struct");
  if (!is_legacy && versioned->major != 1)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The tensor is of DLPack %u, and only version 1 can be read: ask its "
                          "library for that version",
                          versioned->major);

  self = wrap_tensor (device, is_legacy ? &legacy->tensor : &versioned->tensor, error);
  if (self == NULL)
    return NULL;

  self->buffer->allocation->read_only |=
      !is_legacy && (versioned->flags & CUG_DLPACK_READ_ONLY) != 0;
  cug_lifetime_keep (self->buffer->allocation,
                     cug_owner_new (legacy, is_legacy ? legacy->deleter : versioned->deleter));
  return self;
}
