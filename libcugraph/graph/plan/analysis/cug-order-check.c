/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/analysis/cug-order-check-private.h"

void
cug_order_check_init (CugOrderCheck *self, CugReachability *links, gsize budget)
{
  *self = (CugOrderCheck){
    .links = links,
    .budget = budget,
    .witnesses = g_hash_table_new (NULL, NULL),
    .pending = g_ptr_array_new (),
  };
}

void
cug_order_check_clear (CugOrderCheck *self)
{
  g_clear_pointer (&self->witnesses, g_hash_table_unref);
  g_clear_pointer (&self->pending, g_ptr_array_unref);
}

static gboolean
comes_before (CugOrderCheck *self, const CugStep *earlier, const CugStep *later)
{
  return cug_reachability_has_path (self->links, earlier->place, later->place, &self->budget);
}

static const CugStep *
search_for_gap (CugOrderCheck *self, CugBundle *whole, const CugStep *step)
{
  self->round++;
  g_ptr_array_set_size (self->pending, 0);
  g_ptr_array_add (self->pending, whole);

  while (self->pending->len > 0)
    {
      CugBundle *bundle = g_ptr_array_steal_index_fast (self->pending, self->pending->len - 1);
      const CugStep *witness;

      if (bundle->seen == self->round)
        continue;

      bundle->seen = self->round;
      if (cug_bundle_is_single (bundle))
        {
          if (self->budget == 0 || !comes_before (self, bundle->step, step))
            return bundle->step;

          self->budget -= self->budget > 0;
          continue;
        }

      witness = g_hash_table_lookup (self->witnesses, bundle);
      if (witness == NULL || !comes_before (self, witness, step))
        {
          g_ptr_array_add (self->pending, bundle->parts[0]);
          g_ptr_array_add (self->pending, bundle->parts[1]);
        }
    }

  return NULL;
}

/* A join that comes after the whole bundle also serves the other steps that wait for that join. */
static const CugStep *
choose_witness (CugOrderCheck *self, CugBundle *bundle, const CugStep *step)
{
  for (guint i = 0; i < MIN (step->n_links, 64); i++)
    {
      const CugStep *before = cug_step_get_link (step, i)->step;

      if (before->vertex == NULL && search_for_gap (self, bundle, before) == NULL)
        return before;
    }

  return step;
}

const CugStep *
cug_order_check_find_gap (CugOrderCheck *self, CugBundle *bundle, const CugStep *step)
{
  const CugStep *witness = g_hash_table_lookup (self->witnesses, bundle);
  const CugStep *gap;

  if (witness != NULL && comes_before (self, witness, step))
    return NULL;

  gap = search_for_gap (self, bundle, step);
  if (gap == NULL && !cug_bundle_is_single (bundle))
    g_hash_table_insert (self->witnesses, bundle, (gpointer) choose_witness (self, bundle, step));

  return gap;
}
