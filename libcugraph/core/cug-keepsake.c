/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-keepsake-private.h"

#include "core/cug-context-private.h"
#include "core/cug-device.h"
#include "core/cug-releases-private.h"

typedef struct
{
  CugLifetime lifetime;
  gpointer data;
  GDestroyNotify destroy;
} Keepsake;

G_LOCK_DEFINE_STATIC (thread_safe_functions);
static GSList *thread_safe_functions;

static void
release_keepsake (CugLifetime *lifetime)
{
  Keepsake *self = (Keepsake *) lifetime;

  self->destroy (self->data);
}

CugLifetime *
cug_keepsake_new (gpointer data, GDestroyNotify destroy)
{
  static const CugLifetimeClass keepsake_class = { .release = release_keepsake };
  Keepsake *self = cug_lifetime_new (&keepsake_class, sizeof *self, NULL);

  self->data = data;
  self->destroy = destroy;
  return &self->lifetime;
}

/**
 * cug_declare_thread_safe: (skip)
 * @destroy: a function that frees data
 *
 * Says that @destroy may run on any thread, wherever the library is given it from now on.
 *
 * Otherwise it runs only on the thread that gave it, which must call the library again or end. That
 * suits a binding's code, but not a streaming thread that may go idle while it has frames out.
 *
 * Since: 1.1
 */
void
cug_declare_thread_safe (GDestroyNotify destroy)
{
  g_return_if_fail (destroy != NULL);

  G_LOCK (thread_safe_functions);
  if (g_slist_find (thread_safe_functions, destroy) == NULL)
    thread_safe_functions = g_slist_prepend (thread_safe_functions, destroy);
  G_UNLOCK (thread_safe_functions);
}

static gboolean
is_thread_safe (GDestroyNotify destroy)
{
  gboolean found;

  /* After a fork, a thread that no longer exists may have the lock. */
  if (cug_process_is_forked)
    return FALSE;

  G_LOCK (thread_safe_functions);
  found = g_slist_find (thread_safe_functions, destroy) != NULL;
  G_UNLOCK (thread_safe_functions);
  return found;
}

CugLifetime *
cug_owner_new (gpointer data, GDestroyNotify destroy)
{
  CugLifetime *self;

  if (destroy == NULL)
    return NULL;

  self = cug_keepsake_new (data, destroy);
  if (!is_thread_safe (destroy))
    self->home = cug_home_ref (cug_home_get ());
  return self;
}

/* The object may be a binding's, whatever C code has declared of g_object_unref(). */
static void
unref_owner (gpointer object)
{
  g_object_unref (object);
}

CugLifetime *
cug_owner_new_for_object (gpointer object)
{
  return object != NULL ? cug_owner_new (g_object_ref (object), unref_owner) : NULL;
}
