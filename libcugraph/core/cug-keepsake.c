/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Lifetimes that stand for plain data, or for an owner of the caller's. */

#include "core/cug-releases-private.h"

typedef struct
{
  CugLifetime lifetime;
  gpointer data;
  GDestroyNotify destroy;
} Keepsake;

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

CugLifetime *
cug_owner_new (gpointer data, GDestroyNotify destroy)
{
  CugLifetime *self;

  if (destroy == NULL)
    return NULL;

  self = cug_keepsake_new (data, destroy);
  self->home = cug_home_ref (cug_home_get ());
  return self;
}

CugLifetime *
cug_owner_new_for_object (gpointer object)
{
  return object != NULL ? cug_owner_new (g_object_ref (object), g_object_unref) : NULL;
}
