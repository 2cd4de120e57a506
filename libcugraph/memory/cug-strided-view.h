/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CugDLPackFlavor:
 * @CUG_DLPACK_FLAVOR_VERSIONED: a `DLManagedTensorVersioned`
 * @CUG_DLPACK_FLAVOR_LEGACY: a `DLManagedTensor`
 *
 * Which of DLPack's two structs a tensor is.
 *
 * Since: 1.0
 */
typedef enum /*< underscore_name=cug_dlpack_flavor >*/
{
  CUG_DLPACK_FLAVOR_VERSIONED,
  CUG_DLPACK_FLAVOR_LEGACY,
} CugDLPackFlavor;

CUG_AVAILABLE_IN_1_0
guint cug_data_type_get_size (CugDataType data_type);

#define CUG_TYPE_STRIDED_VIEW (cug_strided_view_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugStridedView, cug_strided_view, CUG, STRIDED_VIEW, GObject)

CUG_AVAILABLE_IN_1_0
CugStridedView *cug_strided_view_new (CugBuffer *buffer,
                                      CugDataType data_type,
                                      const gint64 *shape,
                                      gsize n_dimensions,
                                      GError **error);
CUG_AVAILABLE_IN_1_0
CugStridedView *cug_strided_view_new_strided (CugBuffer *buffer,
                                              CugDataType data_type,
                                              const gint64 *shape,
                                              gsize n_dimensions,
                                              const gint64 *strides,
                                              gsize n_strides,
                                              guint64 offset,
                                              GError **error);
CUG_AVAILABLE_IN_1_0
CugStridedView *cug_strided_view_new_from_dlpack (CugDevice *device,
                                                  guint64 tensor,
                                                  CugDLPackFlavor flavor,
                                                  GError **error);
CUG_AVAILABLE_IN_1_0
guint64 cug_strided_view_export_dlpack (CugStridedView *self,
                                        CugDLPackFlavor flavor,
                                        CugStream *consumer,
                                        GError **error);
CUG_AVAILABLE_IN_1_0
void cug_strided_view_get_dlpack_device (CugStridedView *self, int *device_type, int *device_id);
CUG_AVAILABLE_IN_1_0
CugBuffer *cug_strided_view_get_buffer (CugStridedView *self);
CUG_AVAILABLE_IN_1_0
CugDataType cug_strided_view_get_data_type (CugStridedView *self);
CUG_AVAILABLE_IN_1_0
const gint64 *cug_strided_view_get_shape (CugStridedView *self, gsize *n_dimensions);
CUG_AVAILABLE_IN_1_0
const gint64 *cug_strided_view_get_strides (CugStridedView *self, gsize *n_dimensions);
CUG_AVAILABLE_IN_1_0
guint64 cug_strided_view_get_offset (CugStridedView *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_strided_view_get_element_count (CugStridedView *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_strided_view_is_contiguous (CugStridedView *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_strided_view_is_read_only (CugStridedView *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_strided_view_fill (CugStridedView *self,
                                const GValue *value,
                                CugStream *stream,
                                GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_strided_view_copy_to (CugStridedView *self,
                                   CugStridedView *destination,
                                   CugStream *stream,
                                   GError **error);

G_END_DECLS
