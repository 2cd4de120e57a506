/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-timeline-private.h"
#include "graph/capture/cug-import-private.h"
#include "memory/cug-address-book-private.h"

/* One stream's part in a capture. */
typedef struct _CugBranch CugBranch;

struct _CugBranch
{
  CugTimeline *timeline; /* referenced, and held while the capture is open */
  GPtrArray *frontier;   /* the vertices that its next work comes after */
  CugVertex *last;       /* referenced */
  char *label;           /* a GRefString or NULL, which a fork starts with too */
  GSList *outer_labels;  /* what each push replaced */
  gboolean attached;     /* we drew it in, rather than foreign code */
  gboolean in_driver;    /* its driver stream is capturing */
  gboolean in_step;      /* foreign code has its handle */
  CugBranch *twin;       /* another whose work is in one order with its own, or NULL */
  gboolean is_guest;     /* its twin has the labels for both */
};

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

  CugTopology *topology; /* held */
  CugGraph *graph;       /* the handle that its builders share; referenced */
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

/* All of these need the capture's lock. */

CugBranch *cug_branch_new (CugCapture *capture, CugTimeline *timeline, gboolean attached);
void cug_branch_free (gpointer branch);
void cug_branch_pop_label (CugBranch *self);
void cug_branch_set_last (CugBranch *self, CugVertex *vertex);

/* Adds the vertices that its frontier lacks. */
void cug_branch_extend (CugCapture *capture, CugBranch *self, CugVertex *const *more, guint n_more);

static inline CugBranch *
cug_branch_get_host (CugBranch *self)
{
  return self->is_guest ? self->twin : self;
}

/* Reads what foreign code has added to the branch and its twin. */
gboolean cug_branch_pull (CugCapture *capture, CugBranch *self, GError **error);

/* Tells the driver what the next work of the branch and its twin comes after. */
gboolean cug_branch_push (CugCapture *capture, CugBranch *self, GError **error);

/* Makes the driver stream @waiter follow @other. The context is current. */
CUresult cug_capture_link (CugCapture *self, CUstream waiter, CUstream other);

/* The driver may destroy the graph of a broken capture before its end, and a strict capture can be
 * broken by code that has none of its streams. So this comes before each change to that graph. */
gboolean cug_capture_check_driver_graph (CugCapture *self, GError **error);

/* A failure of the driver leaves the capture unusable. Notes it, and reports the first one. */
gboolean cug_capture_fail (CugCapture *self, GError *taken, GError **error);

/* Reports the first failure, if there was one. */
gboolean cug_capture_check_failure (CugCapture *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCapture, cug_lifetime_unhold)
