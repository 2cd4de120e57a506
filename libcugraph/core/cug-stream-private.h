/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-object-private.h"
#include "core/cug-stream.h"
#include "core/cug-submit-private.h"

struct _CugStream
{
  GObject parent_instance;

  CugSetup setup;
  CugDevice *device;
  int priority;
  CugTimeline *timeline; /* referenced, and held until closed; a builder may share it */
  int closed;
};

struct _CugStreamClass
{
  GObjectClass parent_class;

  gboolean only_records;

  /* Runs once, perhaps in the finalizer. */
  void (*close) (CugStream *self);
};

#define CUG_STREAM_GET_CLASS(self) ((const CugStreamClass *) G_OBJECT_GET_CLASS (self))

/* Gives a stream that is not set up yet its timeline, and takes over a hold on that. */
void cug_stream_adopt (CugStream *self, CugTimeline *timeline);

CugTimeline *cug_stream_ensure_timeline (CugStream *self, GError **error);

/* Fails if the stream is closed. It first frees the stream from the capture of a dropped builder. */
static inline CugTimeline *
cug_stream_get_timeline (CugStream *self, GError **error)
{
  return G_LIKELY (cug_setup_has_succeeded (&self->setup) && !g_atomic_int_get (&self->closed) &&
                   !g_atomic_int_get (&cug_recorders_any_abandoned))
             ? self->timeline
             : cug_stream_ensure_timeline (self, error);
}

/* Fails if the stream is closed, or captures its work so that there is nothing to wait for. */
CugTimeline *cug_stream_get_running_timeline (CugStream *self, GError **error);

/* Sets @recorder to a hold if the stream, which may be NULL, is in one of our captures. Fails if that
 * capture is not on @device, which is that of the resource that asks. */
gboolean cug_stream_find_recorder (CugStream *self,
                                   CugDevice *device,
                                   CugRecorder **recorder,
                                   GError **error);

static inline gboolean
cug_stream_submit (CugStream *self, const CugOperation *operation, GError **error)
{
  CugTimeline *timeline = cug_stream_get_timeline (self, error);

  return timeline != NULL && cug_timeline_submit (timeline, operation,
                                                  CUG_STREAM_GET_CLASS (self)->only_records, error);
}
