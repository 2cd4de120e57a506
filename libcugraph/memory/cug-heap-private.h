/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-pool-private.h"

/* A pool, with a cache of the blocks that the device has finished with, and the figures of one
 * resource. Each block holds its heap. */
typedef struct _CugHeap CugHeap;

/* Takes over a hold on @pool. A @limit of 0 is none. */
CugHeap *cug_heap_new (CugPool *pool, guint64 limit);
CugPool *cug_heap_get_pool (CugHeap *self);
CugBuffer *cug_heap_allocate (CugHeap *self, CugDevice *device, guint64 size, GError **error);

/* Opens a block that another process allocated, and knows as @name. The driver maps a block only
 * once, so buffers for the same one share that mapping. */
CugBuffer *cug_heap_import (CugHeap *self,
                            CugDevice *device,
                            guint64 name,
                            CUmemPoolPtrExportData *data,
                            guint64 size,
                            GError **error);

/* The heap that allocated a buffer's memory, or NULL. */
CugHeap *cug_heap_of (CugBuffer *buffer);

void cug_heap_empty_cache (CugHeap *self);
void cug_heap_get_figures (CugHeap *self, guint64 *current, guint64 *peak, guint64 *cached);
void cug_heap_reset_peak (CugHeap *self);

/* Memory for the library's own needs. */
CugBuffer *
cug_device_allocate_scratch (CugDevice *device, CugMemoryKind kind, guint64 size, GError **error);

/* Device memory that lasts long. It takes no more than its size, and goes back to the system. */
CugBuffer *cug_device_allocate_block (CugDevice *device, guint64 size, GError **error);

gboolean cug_device_has_pools (CugDevice *device, CugMemoryKind kind);
