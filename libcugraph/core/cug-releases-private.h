/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-lifetime-private.h"

/* The queue of lifetimes that nothing holds any more. Only cug_releases_push() may be called from a
 * finalizer or with a lock held: the others run release functions, users' code among them. */

/* Stands for the calling thread, also after it has ended. */
CugHome *cug_home_get (void);
CugHome *cug_home_ref (CugHome *self);
void cug_home_unref (CugHome *self);
gboolean cug_home_has_ended (CugHome *self);

void cug_releases_push (CugLifetime *lifetime);

/* While a thread has a lock that users' code could ask for, its calls release nothing. */
void cug_releases_suspend (void);
void cug_releases_resume (void);

/* Drops a reference, which can run a binding's code: at once, or else when the thread resumes. So
 * resuming comes after unlocking. */
void cug_releases_drop_object (gpointer object);

/* Releases what can go without waiting. Cheap when there is nothing to do. */
void cug_releases_run (void);

/* Runs the queue, and releases what needs an idle device if none of our streams in @context has work. */
void cug_releases_run_if_idle (CugContext *context);

/* Runs the queue and empties the caches. With @wait, it first waits for all that is queued. */
gboolean cug_releases_collect (CugContext *context, gboolean wait, GError **error);

/* Before @size more bytes are taken: if the host has run far ahead of the device, gives the device a
 * moment to finish with dropped memory. Returns whether it did. */
gboolean cug_releases_relieve (guint64 size);

/* For a resource that has run out: waits for all dropped memory. */
gboolean cug_releases_await_memory (GError **error);

/* The last resort before OUT_OF_MEMORY: collects, and returns pools' reserves to the system. */
void cug_releases_reclaim (CugContext *context);
