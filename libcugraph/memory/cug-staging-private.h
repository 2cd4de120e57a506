/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-device.h"

/* Below this, the driver's own copy of pageable memory is as fast. */
#define CUG_STAGING_THRESHOLD (8 << 20)

/* Moves @size bytes between device and pageable memory, through pinned chunks on several threads.
 * It is ordered with no stream, and done when it returns. */
gboolean cug_staging_transfer (
    CugDevice *device, guint64 address, gpointer data, gsize size, gboolean upload, GError **error);
