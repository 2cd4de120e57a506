/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CugMemoryKind:
 * @CUG_MEMORY_KIND_DEVICE: on the device, out of the host's reach
 * @CUG_MEMORY_KIND_PINNED: on the host, and within the device's reach
 * @CUG_MEMORY_KIND_UNIFIED: managed memory, which moves to whoever uses it
 * @CUG_MEMORY_KIND_HOST: ordinary pageable memory, which the device can only copy
 *
 * Where memory is, and who can reach it.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_MEMORY_KIND_DEVICE,
  CUG_MEMORY_KIND_PINNED,
  CUG_MEMORY_KIND_UNIFIED,
  CUG_MEMORY_KIND_HOST,
} CugMemoryKind;

/**
 * CugAdvice:
 * @CUG_ADVICE_READ_MOSTLY: each reader keeps a copy
 * @CUG_ADVICE_UNSET_READ_MOSTLY: withdraws that
 * @CUG_ADVICE_PREFERRED_LOCATION: the pages stay at the location if they can
 * @CUG_ADVICE_UNSET_PREFERRED_LOCATION: withdraws that
 * @CUG_ADVICE_ACCESSED_BY: the location keeps the pages mapped wherever they are
 * @CUG_ADVICE_UNSET_ACCESSED_BY: withdraws that
 *
 * A hint on how unified memory will be used.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_ADVICE_READ_MOSTLY,
  CUG_ADVICE_UNSET_READ_MOSTLY,
  CUG_ADVICE_PREFERRED_LOCATION,
  CUG_ADVICE_UNSET_PREFERRED_LOCATION,
  CUG_ADVICE_ACCESSED_BY,
  CUG_ADVICE_UNSET_ACCESSED_BY,
} CugAdvice;

#define CUG_TYPE_BUFFER (cug_buffer_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugBuffer, cug_buffer, CUG, BUFFER, GObject)

CUG_AVAILABLE_IN_1_0
CugBuffer *cug_buffer_new_from_address (
    CugDevice *device, guint64 address, guint64 size, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
CugBuffer *cug_buffer_new_from_address_full (CugDevice *device,
                                             guint64 address,
                                             guint64 size,
                                             gpointer data,
                                             GDestroyNotify destroy,
                                             GError **error);
CUG_AVAILABLE_IN_1_1
CugBuffer *cug_buffer_new_from_address_read_only (
    CugDevice *device, guint64 address, guint64 size, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
guint64 cug_buffer_get_size (CugBuffer *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_buffer_get_address (CugBuffer *self);
CUG_AVAILABLE_IN_1_0
CugMemoryKind cug_buffer_get_kind (CugBuffer *self);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_buffer_get_device (CugBuffer *self);
CUG_AVAILABLE_IN_1_0
CugMemoryResource *cug_buffer_get_memory_resource (CugBuffer *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_is_closed (CugBuffer *self);
CUG_AVAILABLE_IN_1_0
CugBuffer *cug_buffer_slice (CugBuffer *self, guint64 offset, guint64 size, GError **error);
CUG_AVAILABLE_IN_1_0
GBytes *cug_buffer_map (CugBuffer *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_mark_used (CugBuffer *self, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_buffer_synchronize (CugBuffer *self, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_buffer_close (CugBuffer *self);

CUG_AVAILABLE_IN_1_0
gboolean
cug_buffer_fill (CugBuffer *self, gint64 value, guint width, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean
cug_buffer_fill_pattern (CugBuffer *self, GBytes *pattern, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_buffer_fill_number (
    CugBuffer *self, const GValue *value, CugDataType data_type, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean
cug_buffer_copy_to (CugBuffer *self, CugBuffer *destination, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean
cug_buffer_copy_from (CugBuffer *self, CugBuffer *source, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_copy_batch (CugBuffer *const *destinations,
                                gsize n_destinations,
                                CugBuffer *const *sources,
                                gsize n_sources,
                                CugStream *stream,
                                GError **error);

CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_write (CugBuffer *self, GBytes *bytes, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_write_data (
    CugBuffer *self, gconstpointer data, gsize size, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_buffer_write_numbers (CugBuffer *self,
                                   const double *numbers,
                                   gsize n_numbers,
                                   CugDataType data_type,
                                   CugStream *stream,
                                   GError **error);
CUG_AVAILABLE_IN_1_0
void cug_buffer_write_async (CugBuffer *self,
                             GBytes *bytes,
                             CugStream *stream,
                             GCancellable *cancellable,
                             GAsyncReadyCallback callback,
                             gpointer user_data);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_write_finish (CugBuffer *self, GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
GBytes *cug_buffer_read (CugBuffer *self, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_read_data (
    CugBuffer *self, gpointer data, gsize size, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_buffer_read_async (CugBuffer *self,
                            CugStream *stream,
                            GCancellable *cancellable,
                            GAsyncReadyCallback callback,
                            gpointer user_data);
CUG_AVAILABLE_IN_1_0
GBytes *cug_buffer_read_finish (CugBuffer *self, GAsyncResult *result, GError **error);

CUG_AVAILABLE_IN_1_0
gboolean
cug_buffer_prefetch (CugBuffer *self, CugDevice *location, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_advise (CugBuffer *self, CugAdvice advice, CugDevice *location, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_buffer_discard (CugBuffer *self, CugStream *stream, GError **error);

CUG_AVAILABLE_IN_1_0
CugBuffer *
cug_buffer_new_from_ipc (CugMemoryResource *resource, GBytes *descriptor, GError **error);
CUG_AVAILABLE_IN_1_0
GBytes *cug_buffer_export_ipc (CugBuffer *self, GError **error);

G_END_DECLS
