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

  /* Gives the capture up. If this thread may not end it, it refuses work until one that may does. */
  void (*abort) (CugRecorder *self);
} CugRecorderClass;

/* Receives the operations of the streams in one of our captures. */
struct _CugRecorder
{
  CugLifetime lifetime;
  const CugRecorderClass *klass;
  guint64 id;    /* the driver's id of the capture */
  int is_open;   /* atomic */
  int abandoned; /* atomic */
};

/* A recorder is registered while its capture is open. */
void cug_recorder_register (CugRecorder *self);
void cug_recorder_unregister (CugRecorder *self);

/* Notes that nobody is left to end the capture. It takes no lock, so a finalizer may call it. */
void cug_recorder_abandon (CugRecorder *self);

/* Not 0 while an abandoned capture may still be open. Atomic. */
extern int cug_recorders_any_abandoned;

/* Aborts those captures, so that their streams run work again. No capture may be locked. */
void cug_recorders_abort_abandoned (void);

/* Returns a hold, or NULL if that capture is foreign or has ended. */
CugRecorder *cug_recorder_find (const CugBackend *backend, guint64 id);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugRecorder, cug_lifetime_unhold)
