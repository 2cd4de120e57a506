/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device.h"
#include "memory/cug-buffer.h"

/* Below this, the driver's own copy of pageable memory is as fast. */
#define CUG_STAGING_THRESHOLD (8 << 20)

#define CUG_STAGING_CHUNK_SIZE ((gsize) 4 << 20)

static inline gboolean
cug_memory_kind_is_staged (CugMemoryKind kind)
{
  return kind == CUG_MEMORY_KIND_DEVICE || kind == CUG_MEMORY_KIND_UNIFIED;
}

/* Moves @size bytes between device and pageable memory, through pinned chunks on several threads.
 * It is ordered with no stream, and done when it returns. */
gboolean cug_staging_transfer (
    CugDevice *device, guint64 address, gpointer data, gsize size, gboolean upload, GError **error);

/* Copies the next bytes of an upload into a chunk, on any of the threads. */
typedef void (*CugStageFunc) (guint8 *chunk, const guint8 *source, gsize size, gpointer data);

/* An upload for a caller that has its own use for the bytes, while they are in the cache. */
gboolean cug_staging_upload_with (CugDevice *device,
                                  guint64 address,
                                  gconstpointer source,
                                  gsize size,
                                  CugStageFunc stage,
                                  gpointer stage_data,
                                  GError **error);
