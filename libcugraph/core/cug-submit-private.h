/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-timeline-private.h"

/* The three ways that an operation can go from a stream: to the device, to one of our captures, or
 * into a capture that foreign code began. */

/* Checks @operation and enqueues or records it. With @only_records, it is refused outside our
 * captures. */
gboolean cug_timeline_submit (CugTimeline *self,
                              const CugOperation *operation,
                              gboolean only_records,
                              GError **error);
