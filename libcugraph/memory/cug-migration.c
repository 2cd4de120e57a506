/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-device-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "memory/cug-buffer-private.h"

/* Telling the driver where unified memory should be. */

typedef struct
{
  CugOperation operation;
  CugOperand operands[1];
  CUmemLocation location;
} Migration;

static gboolean
check_unified (CugBuffer *self, CugFeature feature, GError **error)
{
  if (!cug_buffer_check_open (self, error))
    return FALSE;
  if (self->allocation->kind != CUG_MEMORY_KIND_UNIFIED)
    return cug_fail (error, INVALID_ARGUMENT,
                     "Only unified memory can be prefetched, advised or discarded, and this is %s "
                     "memory: allocate from a UnifiedMemoryResource",
                     cug_enum_get_nick (CUG_TYPE_MEMORY_KIND, self->allocation->kind));

  return cug_device_require (self->device, feature, error);
}

static gboolean
find_location (CugBuffer *self, CugDevice *device, CUmemLocation *location, GError **error)
{
  *location = (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST };
  if (device == NULL)
    return TRUE;

  if (cug_device_resolve (&device, error) == NULL)
    return FALSE;
  if (device->context->backend != self->device->context->backend)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The location is another kind of device than the buffer's: pass a device of "
                     "the buffer's kind, or no device for the host");

  *location = (CUmemLocation){
    .type = CU_MEM_LOCATION_TYPE_DEVICE,
    .id = device->context->device,
  };
  return cug_device_require (device, CUG_FEATURE_PREFETCH, error);
}

static gboolean
check_migration (const CugOperation *self, CugContext *context, GError **error)
{
  return cug_operand_check_reach (&self->operands[0], context, CUG_REACH_KERNEL, "The buffer",
                                  error);
}

static gboolean
enqueue_prefetch (const CugOperation *self, const CugSite *site, GError **error)
{
  const CugOperand *memory = &self->operands[0];

  if (memory->size == 0)
    return TRUE;

  return cug_context_check (site->context,
                            site->driver->MemPrefetchAsync (memory->address, memory->size,
                                                            ((const Migration *) self)->location, 0,
                                                            site->stream),
                            "prefetch the buffer", error);
}

static gboolean
enqueue_discard (const CugOperation *self, const CugSite *site, GError **error)
{
  CUdeviceptr address = self->operands[0].address;
  size_t size = self->operands[0].size;

  /* The driver takes no discard on the legacy stream. Undefined contents may as well stay. */
  if (cug_stream_handle_is_legacy (site->stream) || size == 0)
    return TRUE;

  return cug_context_check (
      site->context, site->driver->MemDiscardBatchAsync (&address, &size, 1, 0, site->stream),
      "discard the buffer's contents", error);
}

static gboolean
submit_migration (CugBuffer *self,
                  const CugOperationClass *klass,
                  CugDevice *location,
                  CugStream *stream,
                  GError **error)
{
  g_auto (CugScope) scope = { 0 };
  Migration migration;

  CUG_OPERATION_INIT (&migration, klass);
  return find_location (self, location, &migration.location, error) &&
         cug_buffer_to_operand (self, CUG_ACCESS_READ, &migration.operands[0], error) &&
         cug_scope_enter (&scope, self->device->context, error) &&
         cug_stream_submit (stream, &migration.operation, error);
}

/**
 * cug_buffer_prefetch:
 * @self: a buffer of unified memory
 * @location: (nullable): a device, or %NULL for the host
 * @stream: the stream to order it in; a builder refuses it
 * @error: return location for an error
 *
 * Moves the memory before it is needed, rather than page by page when it is touched.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_buffer_prefetch (CugBuffer *self, CugDevice *location, CugStream *stream, GError **error)
{
  static const CugOperationClass prefetch_class = {
    .name = "prefetch",
    .check = check_migration,
    .enqueue = enqueue_prefetch,
  };

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (location == NULL || CUG_IS_DEVICE (location), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return check_unified (self, CUG_FEATURE_PREFETCH, error) &&
         submit_migration (self, &prefetch_class, location, stream, error);
}

/**
 * cug_buffer_discard:
 * @self: a buffer of unified memory
 * @stream: the stream to order it in; a builder refuses it
 * @error: return location for an error
 *
 * Says that the contents are no longer needed, so that they are never moved. They are undefined
 * until they are written.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_buffer_discard (CugBuffer *self, CugStream *stream, GError **error)
{
  static const CugOperationClass discard_class = {
    .name = "discard",
    .check = check_migration,
    .enqueue = enqueue_discard,
  };

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  return check_unified (self, CUG_FEATURE_DISCARD, error) &&
         submit_migration (self, &discard_class, NULL, stream, error);
}

/**
 * cug_buffer_advise:
 * @self: a buffer of unified memory
 * @advice: the hint
 * @location: (nullable): the device that it is about, or %NULL for the host
 * @error: return location for an error
 *
 * Tells the driver how the memory will be used. This changes speed, never results, and covers
 * whole pages.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_buffer_advise (CugBuffer *self, CugAdvice advice, CugDevice *location, GError **error)
{
  static const CUmem_advise advices[] = {
    [CUG_ADVICE_READ_MOSTLY] = CU_MEM_ADVISE_SET_READ_MOSTLY,
    [CUG_ADVICE_UNSET_READ_MOSTLY] = CU_MEM_ADVISE_UNSET_READ_MOSTLY,
    [CUG_ADVICE_PREFERRED_LOCATION] = CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
    [CUG_ADVICE_UNSET_PREFERRED_LOCATION] = CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
    [CUG_ADVICE_ACCESSED_BY] = CU_MEM_ADVISE_SET_ACCESSED_BY,
    [CUG_ADVICE_UNSET_ACCESSED_BY] = CU_MEM_ADVISE_UNSET_ACCESSED_BY,
  };
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  CUmemLocation place;

  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (location == NULL || CUG_IS_DEVICE (location), FALSE);

  if (!check_unified (self, CUG_FEATURE_PREFETCH, error) ||
      !cug_enum_check (CUG_TYPE_ADVICE, advice, error) ||
      !find_location (self, location, &place, error))
    return FALSE;

  hold = cug_buffer_hold (self, error);
  if (hold == NULL || !cug_scope_enter (&scope, hold->context, error))
    return FALSE;

  if (self->size == 0)
    return TRUE;

  return cug_context_check (
      hold->context, scope.driver->MemAdvise (self->address, self->size, advices[advice], place),
      "advise on the buffer", error);
}
