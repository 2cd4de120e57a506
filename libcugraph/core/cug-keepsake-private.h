/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* Lifetimes that stand for plain data, or for an owner of the caller's. */

typedef struct _CugLifetime CugLifetime;

/* Something of the caller's that must outlast a resource. @destroy may be a binding's code, so it
 * runs on the calling thread, in a later ordinary call, unless it was declared thread-safe.
 * Returns NULL if @destroy is NULL. */
CugLifetime *cug_owner_new (gpointer data, GDestroyNotify destroy);
CugLifetime *cug_owner_new_for_object (gpointer object);

/* Data of our own that must outlast a resource. Any thread may destroy it. */
CugLifetime *cug_keepsake_new (gpointer data, GDestroyNotify destroy);
