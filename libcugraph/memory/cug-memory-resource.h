/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_MEMORY_RESOURCE (cug_memory_resource_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_DERIVABLE_TYPE (CugMemoryResource, cug_memory_resource, CUG, MEMORY_RESOURCE, GObject)

/**
 * CugMemoryResourceClass:
 * @parent_class: the parent class
 * @allocate: returns a block of at least the size: a buffer or a slice from elsewhere, or wrapped
 *   memory
 * @deallocate: takes a block back, once, after its last use has completed; the stream is %NULL
 * @get_device_id: returns the ordinal of the memory's device, or -1
 * @is_device_accessible: returns whether kernels can use the memory
 * @is_host_accessible: returns whether the host can use the memory
 *
 * The five members that every resource must have.
 *
 * Since: 1.0
 */
struct _CugMemoryResourceClass
{
  GObjectClass parent_class;

  CugBuffer *(*allocate) (CugMemoryResource *self, guint64 size, CugStream *stream, GError **error);
  gboolean (*deallocate) (CugMemoryResource *self,
                          CugBuffer *buffer,
                          CugStream *stream,
                          GError **error);
  int (*get_device_id) (CugMemoryResource *self);
  gboolean (*is_device_accessible) (CugMemoryResource *self);
  gboolean (*is_host_accessible) (CugMemoryResource *self);

  /*< private >*/
  gpointer padding[8];
};

CUG_AVAILABLE_IN_1_0
CugBuffer *cug_memory_resource_allocate (CugMemoryResource *self,
                                         guint64 size,
                                         CugStream *stream,
                                         GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_memory_resource_deallocate (CugMemoryResource *self,
                                         CugBuffer *buffer,
                                         CugStream *stream,
                                         GError **error);
CUG_AVAILABLE_IN_1_0
int cug_memory_resource_get_device_id (CugMemoryResource *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_memory_resource_is_device_accessible (CugMemoryResource *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_memory_resource_is_host_accessible (CugMemoryResource *self);
CUG_AVAILABLE_IN_1_0
void cug_memory_resource_close (CugMemoryResource *self);

G_END_DECLS
