/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/capture/cug-branch-private.h"
#include "graph/model/cug-edit-private.h"

/* The methods of the recorder, which take the capture's lock. */
gboolean cug_capture_record (CugRecorder *recorder,
                             CugTimeline *timeline,
                             const CugOperation *operation,
                             GError **error);
gboolean cug_capture_follow (CugRecorder *recorder,
                             CugTimeline *timeline,
                             CugTimeline *other,
                             CugEvent *event,
                             GError **error);
void cug_capture_expose (CugRecorder *recorder, CugTimeline *timeline);

/* These need the capture's lock, which also keeps the vertices that they return. */
gboolean cug_capture_check_usable (CugCapture *self, GError **error);
CugVertex *cug_capture_add (CugCapture *self,
                            CugTimeline *timeline,
                            const CugAddition *addition,
                            GError **error);
gboolean
cug_capture_push_label (CugCapture *self, CugTimeline *timeline, const char *text, GError **error);
gboolean cug_capture_pop_label (CugCapture *self, CugTimeline *timeline, GError **error);
CugVertex *cug_capture_get_last_vertex (CugCapture *self, CugTimeline *timeline);

/* Reads what foreign code has captured on one stream, and on those that it has joined to that. */
gboolean cug_capture_read_stream (CugCapture *self, CugTimeline *timeline, GError **error);

/* Also reads the streams that are not joined yet, which takes time in proportion to the graph. */
gboolean cug_capture_catch_up (CugCapture *self, CugTimeline *timeline, GError **error);

/* Until they part, work on @guest and on @timeline is in one order. */
gboolean
cug_capture_pair (CugCapture *self, CugTimeline *timeline, CugTimeline *guest, GError **error);
void cug_capture_part (CugCapture *self, CugTimeline *timeline);

/* Records an alloc node. It takes the lock. */
CugBuffer *
cug_capture_allocate (CugCapture *self, CugTimeline *timeline, guint64 size, GError **error);
