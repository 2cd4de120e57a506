/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/capture/cug-recording-private.h"

/* Starts to record @timeline's work in @topology, which is new, and whose handle is @graph. */
CugCapture *cug_capture_begin (CugTopology *topology,
                               CugGraph *graph,
                               CugTimeline *timeline,
                               CugCaptureMode mode,
                               GError **error);

/* Ends the capture whatever the outcome, unless this is the wrong thread. */
gboolean cug_capture_end (CugCapture *self, GError **error);

/* From the wrong thread, this only dooms the capture. */
void cug_capture_abort (CugCapture *self);
