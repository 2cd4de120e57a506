/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"

typedef struct _CugRecorder CugRecorder;

/* None of these is called with a timeline locked. */
typedef struct
{
  /* Adds @operation after what @timeline has recorded so far. */
  gboolean (*record) (CugRecorder *self,
                      CugTimeline *timeline,
                      const CugOperation *operation,
                      GError **error);

  /* Orders @timeline's later work after what @other has recorded, or after the node that last
   * recorded @event. A timeline that is not capturing yet joins the capture. */
  gboolean (*follow) (CugRecorder *self,
                      CugTimeline *timeline,
                      CugTimeline *other,
                      CugEvent *event,
                      GError **error);

  /* Foreign code is about to get @timeline's handle. */
  void (*expose) (CugRecorder *self, CugTimeline *timeline);
} CugRecorderClass;

/* Receives the operations of the streams in one of our captures. */
struct _CugRecorder
{
  CugLifetime lifetime;
  const CugRecorderClass *klass;
  guint64 id; /* the driver's id of the capture */
};

/* A recorder is registered while its capture is open. */
void cug_recorder_register (CugRecorder *self);
void cug_recorder_unregister (CugRecorder *self);

/* Returns a hold, or NULL if that capture is foreign or has ended. */
CugRecorder *cug_recorder_find (const CugBackend *backend, guint64 id);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugRecorder, cug_lifetime_unhold)
