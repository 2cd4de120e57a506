/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-lifetime-private.h"

#include "core/cug-releases-private.h"
#include "core/cug-timeline-private.h"

gpointer
cug_lifetime_new (const CugLifetimeClass *klass, gsize size, CugContext *context)
{
  /* g_malloc0() would call calloc(), which passes by the allocator's cache for each thread. */
  CugLifetime *self = memset (g_malloc (size), 0, size);

  self->klass = klass;
  self->context = context != NULL ? cug_lifetime_hold (context) : NULL;
  self->references = 1; /* shared by all holds */
  self->holds = 1;
  self->uses = &self->first_use;
  return self;
}

gpointer
cug_lifetime_ref (gpointer lifetime)
{
  g_atomic_int_inc (&((CugLifetime *) lifetime)->references);
  return lifetime;
}

void
cug_lifetime_unref (gpointer lifetime)
{
  CugLifetime *self = lifetime;

  if (!g_atomic_int_dec_and_test (&self->references))
    return;

  if (self->uses != &self->first_use)
    g_free (self->uses);
  g_free (self);
}

gpointer
cug_lifetime_hold (gpointer lifetime)
{
  g_atomic_int_inc (&((CugLifetime *) lifetime)->holds);
  return lifetime;
}

gboolean
cug_lifetime_try_hold (gpointer lifetime)
{
  CugLifetime *self = lifetime;
  int holds = g_atomic_int_get (&self->holds);

  while (holds > 0)
    if (g_atomic_int_compare_and_exchange_full (&self->holds, holds, holds + 1, &holds))
      return TRUE;

  return FALSE;
}

void
cug_lifetime_unhold (gpointer lifetime)
{
  CugLifetime *self = lifetime;

  if (g_atomic_int_dec_and_test (&self->holds))
    cug_releases_push (self);
}

void
cug_lifetime_close (gpointer lifetime)
{
  CugLifetime *self = lifetime;

  if (self != NULL && g_atomic_int_compare_and_exchange (&self->closed, FALSE, TRUE))
    cug_lifetime_unhold (self);
}

void
cug_lifetime_disown (gpointer lifetime)
{
  cug_lifetime_close (lifetime);
  g_clear_pointer (&lifetime, cug_lifetime_unref);
}

/* No driver call is made under this lock, so it is only ever held for a moment. Unlike g_bit_lock(),
 * it costs a launch no call. */
static void
lock_lifetime (CugLifetime *self)
{
  while (!g_atomic_int_compare_and_exchange (&self->lock, FALSE, TRUE))
    g_thread_yield ();
}

static void
unlock_lifetime (CugLifetime *self)
{
  __atomic_store_n (&self->lock, FALSE, __ATOMIC_RELEASE);
}

void
cug_lifetime_keep (gpointer lifetime, gpointer other)
{
  CugLifetime *self = lifetime;

  if (other == NULL)
    return;

  lock_lifetime (self);
  g_atomic_pointer_set (&self->kept, g_slist_prepend (self->kept, other));
  unlock_lifetime (self);
}

static void
forget_completed_uses (CugLifetime *self)
{
  for (guint i = self->n_uses; i-- > 0;)
    if (cug_timeline_has_completed (self->uses[i].timeline, self->uses[i].stamp))
      {
        cug_lifetime_unref (self->uses[i].timeline);
        self->uses[i] = self->uses[--self->n_uses];
      }
}

static void
merge_use (CugLifetime *self, CugUse use)
{
  for (guint i = 0; i < self->n_uses; i++)
    if (self->uses[i].timeline == use.timeline)
      {
        self->uses[i].stamp = MAX (self->uses[i].stamp, use.stamp);
        return;
      }

  forget_completed_uses (self);
  if (self->n_uses > 0)
    {
      if (self->uses == &self->first_use)
        self->uses = g_memdup2 (self->uses, sizeof (CugUse));
      self->uses = g_renew (CugUse, self->uses, self->n_uses + 1);
    }

  cug_lifetime_ref (use.timeline);
  self->uses[self->n_uses++] = use;
}

gboolean
cug_lifetime_add_use (CugLifetime *self, CugUse use)
{
  gboolean held;

  lock_lifetime (self);
  held = g_atomic_int_get (&self->holds) > 0;
  if (held)
    {
      merge_use (self, use);
      __atomic_store_n (&self->last_stamp, use.stamp, __ATOMIC_RELAXED);
    }
  unlock_lifetime (self);

  return held;
}

void
cug_lifetime_inherit_uses (CugLifetime *self, CugLifetime *other)
{
  /* Only executables are inherited from, and never by an older one, so the locks cannot cross. */
  lock_lifetime (other);
  lock_lifetime (self);
  for (guint i = 0; i < other->n_uses; i++)
    merge_use (self, other->uses[i]);
  unlock_lifetime (self);
  unlock_lifetime (other);
}

static void
clear_use (gpointer data)
{
  cug_lifetime_unref (((CugUse *) data)->timeline);
}

GArray *
cug_lifetime_list_uses (CugLifetime *self)
{
  GArray *uses = g_array_new (FALSE, FALSE, sizeof (CugUse));

  g_array_set_clear_func (uses, clear_use);
  lock_lifetime (self);
  forget_completed_uses (self);
  g_array_append_vals (uses, self->uses, self->n_uses);
  for (guint i = 0; i < self->n_uses; i++)
    cug_lifetime_ref (self->uses[i].timeline);
  unlock_lifetime (self);

  return uses;
}

const CugUse *
cug_lifetime_get_open_use (CugLifetime *self)
{
  /* Taking the lock lets a use that raced with the last hold land; no later one can. */
  lock_lifetime (self);
  forget_completed_uses (self);
  unlock_lifetime (self);

  return self->n_uses > 0 ? &self->uses[0] : NULL;
}

void
cug_lifetime_finish (CugLifetime *self)
{
  if (self->klass->release != NULL)
    self->klass->release (self);

  g_clear_slist (&self->kept, cug_lifetime_unhold);
  g_clear_pointer (&self->home, cug_home_unref);
  if (self->context != NULL)
    cug_lifetime_unhold (self->context);
  cug_lifetime_unref (self);
}
