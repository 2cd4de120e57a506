/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-timeline-private.h"
#include "graph/cug-graph-builder.h"
#include "graph/cug-import-private.h"
#include "memory/cug-address-book-private.h"

/* One stream's part in a capture. */
typedef struct
{
  CugTimeline *timeline; /* referenced, and held while the capture is open */
  GPtrArray *frontier;   /* the vertices that its next work comes after */
  CugVertex *last;       /* referenced */
  gboolean attached;     /* we drew it in, rather than foreign code */
  gboolean in_driver;    /* its driver stream is capturing */
  gboolean in_step;      /* foreign code has its handle */
} CugBranch;

/* A capture of the driver's, with our record of it.
 *
 * Our operations become vertices at once, and cost no driver call. Only a stream that foreign code
 * has the handle of is kept in step with the driver: before each operation its foreign nodes are
 * read, and after it an empty node stands in for ours. */
typedef struct
{
  CugRecorder recorder;
  GMutex lock;

  gboolean open;
  GError *failure; /* the first */
  CugHome *home;   /* the thread that must end it, if it is strict */

  CugGraph *graph;
  CugTopology *topology;
  CugBranch *origin;
  GHashTable *branches;   /* timeline → CugBranch */
  GHashTable *events;     /* event → the vertex that last recorded it */
  GHashTable *allocators; /* alloc vertex → its CugBranch */
  CugImporter importer;
  CugAddressWatch *watch;
  CUevent link; /* draws driver streams in, and joins them */
} CugCapture;

#define CUG_BROKEN_CAPTURE                                                                         \
  "Other code broke the capture, by a call that is not allowed during one, such as a wait for "    \
  "the device"

extern const CugRecorderClass cug_capture_recorder_class;

CugCapture *
cug_capture_begin (CugDevice *device, CugTimeline *timeline, CugCaptureMode mode, GError **error);

/* Ends the capture whatever the outcome, unless this is the wrong thread. */
gboolean cug_capture_end (CugCapture *self, GError **error);

/* From the wrong thread, this only dooms the capture. */
void cug_capture_abort (CugCapture *self);

/* All of these take the lock. Nodes are borrowed from the graph. */
CugNode *cug_capture_add (CugCapture *self,
                          CugTimeline *timeline,
                          const CugOperation *operation,
                          GPtrArray *bodies,
                          GError **error);
CugBuffer *
cug_capture_allocate (CugCapture *self, CugTimeline *timeline, guint64 size, GError **error);
CugNode *cug_capture_get_last_node (CugCapture *self, CugTimeline *timeline);
gboolean cug_capture_keep (CugCapture *self, CugLifetime *taken, GError **error);

/* The rest is for the files of the capture itself, with the lock held and the context current. */
CugBranch *cug_capture_add_branch (CugCapture *self, CugTimeline *timeline, gboolean attached);

/* Reads what foreign code has added to the branch, and tells the driver what we have. */
gboolean cug_branch_pull (CugCapture *capture, CugBranch *self, GError **error);
gboolean cug_branch_push (CugCapture *capture, CugBranch *self, GError **error);

/* Makes the driver stream @waiter follow @other. */
CUresult cug_capture_link (CugCapture *self, CUstream waiter, CUstream other);

/* A failure of the driver leaves the capture unusable. Notes it, and reports the first one. */
gboolean cug_capture_fail (CugCapture *self, GError *taken, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCapture, cug_lifetime_unhold)
