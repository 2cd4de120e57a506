/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-object-private.h"
#include "core/cug-stream.h"
#include "core/cug-timeline-private.h"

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

/* Fails if the stream is closed. */
CugTimeline *cug_stream_get_timeline (CugStream *self, GError **error);

/* Also fails if the stream records its work, so that there is nothing to wait for. */
CugTimeline *cug_stream_get_running_timeline (CugStream *self, GError **error);

gboolean cug_stream_submit (CugStream *self, const CugOperation *operation, GError **error);
