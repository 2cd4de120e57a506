/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/analysis/cug-bundle-private.h"

#define CHUNK_LENGTH 128
#define LONGEST_SEARCH 256

void
cug_bundles_clear (CugBundles *self)
{
  g_clear_pointer (&self->chunks, g_ptr_array_unref);
  self->n_left = 0;
}

static CugBundle *
allocate_bundle (CugBundles *self)
{
  if (self->chunks == NULL)
    self->chunks = g_ptr_array_new_with_free_func (g_free);

  if (self->n_left == 0)
    {
      g_ptr_array_add (self->chunks, g_new (CugBundle, CHUNK_LENGTH));
      self->n_left = CHUNK_LENGTH;
    }

  return (CugBundle *) self->chunks->pdata[self->chunks->len - 1] + CHUNK_LENGTH - self->n_left--;
}

CugBundle *
cug_bundle_new (CugBundles *bundles, CugStep *step, guint position)
{
  CugBundle *self = allocate_bundle (bundles);

  *self = (CugBundle){
    .step = step,
    .first = position,
    .last = position,
    .size = 1,
    .witness = CUG_NOWHERE,
  };
  return self;
}

CugBundle *
cug_bundle_unite (CugBundles *bundles, CugBundle *a, CugBundle *b)
{
  CugBundle *self;

  if (a == NULL || b == NULL || a == b)
    return a != NULL ? a : b;

  self = allocate_bundle (bundles);
  *self = (CugBundle){
    .parts = { a->last <= b->last ? a : b, a->last <= b->last ? b : a },
    .first = MIN (a->first, b->first),
    .last = MAX (a->last, b->last),
    .size = MIN (a->size + b->size, G_MAXUINT16),
    .witness = CUG_NOWHERE,
  };
  return self;
}

gboolean
cug_bundle_precedes (const CugBundle *self, const CugReachability *order, guint position)
{
  const CugBundle *pending[LONGEST_SEARCH + 1];
  guint n_pending = 0, n_opened = 0;

  pending[n_pending++] = self;
  while (n_pending > 0)
    {
      const CugBundle *bundle = pending[--n_pending];

      if (cug_reachability_covers (order, bundle->first, bundle->last, position))
        continue;
      if (bundle->witness != CUG_NOWHERE &&
          cug_reachability_covers (order, bundle->witness, bundle->witness, position))
        continue;
      if (cug_bundle_is_single (bundle) || n_opened++ == LONGEST_SEARCH)
        return FALSE;

      /* The latest step is the likeliest to be no ancestor, so it is looked at first. */
      pending[n_pending++] = bundle->parts[0];
      pending[n_pending++] = bundle->parts[1];
    }

  return TRUE;
}
