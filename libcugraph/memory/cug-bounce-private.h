/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-timeline-private.h"
#include "memory/cug-copy-private.h"

/* At these sizes, a pinned buffer of our own beats the driver's handling of pageable memory. */
#define CUG_LARGEST_BOUNCE (1 << 20)

static inline gboolean
cug_bounce_is_quicker (gsize size, gboolean upload)
{
  return upload ? size > (32 << 10) && size <= (128 << 10) : size <= CUG_LARGEST_BOUNCE;
}

/* Runs @copy, one of whose operands is the caller's memory, after the timeline's work, and waits.
 * Unless the bounce is quicker, only its flag is used, and the timeline must be idle. */
gboolean cug_bounce_transfer (
    CugDevice *device, CugTimeline *timeline, const CugCopy *copy, gboolean upload, GError **error);
