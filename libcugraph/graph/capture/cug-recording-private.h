/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/capture/cug-branch-private.h"
#include "graph/model/cug-edit-private.h"

extern const CugRecorderClass cug_capture_recorder_class;

/* These need the capture's lock, which also keeps the vertices that they return. */
gboolean cug_capture_check_usable (CugCapture *self, GError **error);
CugVertex *cug_capture_add (CugCapture *self,
                            CugTimeline *timeline,
                            const CugAddition *addition,
                            GError **error);
CugVertex *cug_capture_get_last_vertex (CugCapture *self, CugTimeline *timeline);

/* Records an alloc node. It takes the lock. */
CugBuffer *
cug_capture_allocate (CugCapture *self, CugTimeline *timeline, guint64 size, GError **error);
