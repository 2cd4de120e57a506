/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-timeline-private.h"
#include "memory/cug-copy-private.h"

/* Up to these sizes, a pinned buffer of our own beats the driver's handling of pageable memory. */
#define CUG_LARGEST_BOUNCED_WRITE (256 << 10)
#define CUG_LARGEST_BOUNCED_READ (1 << 20)

/* Runs @copy, one of whose operands is the caller's memory, after the timeline's work, and waits. */
gboolean cug_bounce_transfer (
    CugDevice *device, CugTimeline *timeline, const CugCopy *copy, gboolean upload, GError **error);
