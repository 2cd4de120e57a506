/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-keepsake-private.h"
#include "cug-error-private.h"

typedef struct _CugContext CugContext;
typedef struct _CugHome CugHome;
typedef struct _CugLifetime CugLifetime;
typedef struct _CugTimeline CugTimeline;

typedef struct
{
  /* Gives the resource back. Runs once, inside an ordinary call, with no lock held. */
  void (*release) (CugLifetime *self);

  /* For a cache, see cug_context_add_cache(): gives back what is kept for reuse. */
  void (*shed) (CugLifetime *self, gboolean out_of_memory);

  /* Whether release() can wait for other work on the device, so that it needs an idle one. */
  gboolean blocks;
} CugLifetimeClass;

/* The work of @timeline up to @stamp uses the resource. */
typedef struct
{
  CugTimeline *timeline;
  guint64 stamp;
} CugUse;

/* The first member of whatever a device may be using: memory, code, an event, a callback.
 *
 * A hold keeps the resource; a reference keeps only this record. When the last hold goes, the
 * lifetime is queued, and a later ordinary call releases it once its uses have completed. Dropping
 * either takes no lock and makes no driver call, so finalizers and driver threads may do it. */
struct _CugLifetime
{
  const CugLifetimeClass *klass;
  CugContext *context; /* held until release; may be NULL */
  CugHome *home;       /* the only thread that may release it, or NULL */
  int references;
  int holds;
  int closed;
  int lock;       /* a spin lock for .uses and .kept */
  guint64 weight; /* the bytes that its release makes available */
  guint64 last_stamp;
  guint n_uses;
  CugUse *uses;
  CugUse first_use;
  GSList *kept;      /* lifetimes that are held until this one is released */
  CugLifetime *next; /* in whichever queue it waits */
};

/* Allocates @size zeroed bytes that start with a lifetime, and gives the caller its one hold. */
gpointer cug_lifetime_new (const CugLifetimeClass *klass, gsize size, CugContext *context);

gpointer cug_lifetime_ref (gpointer lifetime);
void cug_lifetime_unref (gpointer lifetime);

/* Adds to a hold that is known to exist. */
gpointer cug_lifetime_hold (gpointer lifetime);

/* Fails once the last hold has gone. */
gboolean cug_lifetime_try_hold (gpointer lifetime);
void cug_lifetime_unhold (gpointer lifetime);

/* A public object owns one hold until it is closed, and one reference until it is finalized, which
 * cug_lifetime_disown() stands for. Both functions take NULL. */
void cug_lifetime_close (gpointer lifetime);
void cug_lifetime_disown (gpointer lifetime);

static inline gboolean
cug_lifetime_is_closed (gconstpointer lifetime)
{
  return g_atomic_int_get (&((const CugLifetime *) lifetime)->closed);
}

/* Takes over a hold on @other, which may be NULL. */
void cug_lifetime_keep (gpointer lifetime, gpointer other);

/* Notes a use; fails if the last hold has gone. See cug_timeline_note_use() for the fast path. */
gboolean cug_lifetime_add_use (CugLifetime *self, CugUse use);

/* Makes @self outlast the work that @other has been used by so far. */
void cug_lifetime_inherit_uses (CugLifetime *self, CugLifetime *other);

/* Returns an array of CugUse that references their timelines. */
GArray *cug_lifetime_list_uses (CugLifetime *self);

/* For the release queue: the use to wait for next, after forgetting the completed ones. */
const CugUse *cug_lifetime_get_open_use (CugLifetime *self);

/* For the release queue: runs release() and drops what the lifetime kept. */
void cug_lifetime_finish (CugLifetime *self);

/* For g_autoptr(): a hold. */
typedef CugLifetime CugHold;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugHold, cug_lifetime_unhold)
