/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Every plan needs this pass, which changes nothing. Ranks wait for each other in a collective, so each
 * must run all of a communicator's, and in one order. It sees the definition's links, and PARALLEL keeps
 * what they order. */

#include "graph/passes/cug-collectives-pass-private.h"

#include "graph/plan/analysis/cug-reachability-private.h"

static gboolean
is_collective (const CugStep *step)
{
  return cug_operation_has_flag (cug_step_get_operation (step), CUG_OPERATION_COLLECTIVE);
}

/* The latest collective of each communicator, as a block is walked in its order. */
typedef struct
{
  const CugBlock *block;
  CugReachability *reachability; /* made when it is first needed */
  GHashTable *latest;            /* from a communicator's lifetime to a step of the block */
} Walk;

/* @step is @outer, which is of the walk's block, or lies within it. */
static gboolean
check_follows_latest (Walk *self, const CugStep *outer, const CugStep *step, GError **error)
{
  CugLifetime *communicator;
  const CugStep *latest;
  gsize budget = G_MAXSIZE;
  g_autofree char *other = NULL;

  for (guint i = 0; i < step->n_bodies; i++)
    for (guint j = 0; j < step->bodies[i]->order->len; j++)
      if (!check_follows_latest (self, outer, cug_block_get (step->bodies[i], j), error))
        return FALSE;

  if (!is_collective (step))
    return TRUE;

  communicator = cug_step_get_operation (step)->operands[0].lifetime;
  latest = g_hash_table_lookup (self->latest, communicator);
  g_hash_table_insert (self->latest, communicator, (gpointer) outer);
  if (latest == NULL || latest == outer)
    return TRUE;

  if (self->reachability == NULL)
    self->reachability = cug_reachability_new (self->block);
  if (cug_reachability_has_path (self->reachability, latest->place, outer->place, &budget))
    return TRUE;

  other = cug_vertex_describe (latest->vertex);
  return cug_vertex_fail (outer->vertex, error, INVALID_ARGUMENT,
                          "Nothing orders it with %s, which uses the same communicator, so ranks "
                          "could wait for each other for ever: add an edge between the two",
                          other);
}

static gboolean
check_block_order (const CugBlock *block, GError **error)
{
  g_autoptr (GHashTable) latest = g_hash_table_new (NULL, NULL);
  Walk walk = { .block = block, .latest = latest };
  gboolean is_ordered = TRUE;

  for (guint i = 0; i < block->order->len && is_ordered; i++)
    is_ordered =
        check_follows_latest (&walk, cug_block_get (block, i), cug_block_get (block, i), error);

  g_clear_pointer (&walk.reachability, cug_reachability_free);
  return is_ordered;
}

static gboolean
run_collectives (CugPassRun *run, GError **error)
{
  CugPlan *plan = run->plan;

  for (guint i = 0; i < plan->steps->len; i++)
    {
      CugStep *step = plan->steps->pdata[i];

      if (!is_collective (step))
        continue;
      if (!cug_step_is_enabled (step))
        return cug_vertex_fail (
            step->vertex, error, INVALID_ARGUMENT,
            "Its peers would wait for it, so no child around it can be disabled");

      if (plan->collectives == NULL)
        plan->collectives = g_ptr_array_new ();
      g_ptr_array_add (plan->collectives, step);
    }

  for (guint i = 0; plan->collectives != NULL && i < plan->blocks->len; i++)
    if (!check_block_order (plan->blocks->pdata[i], error))
      return FALSE;

  return TRUE;
}

/* NCCL ties what it has prepared to the graph that it was captured in, and an update in place would not
 * keep that. */
static CugVerdict
collectives_hold (CugPassRun *run, const GArray *patches, GError **reason)
{
  for (guint i = 0; run->plan->collectives != NULL && i < patches->len; i++)
    if (is_collective (cug_patches_get_step (patches, i)))
      return cug_verdict (reason, REBUILD, "NCCL cannot change a collective that it has captured");

  return CUG_VERDICT_HOLDS;
}

const CugPass cug_collectives_pass = {
  .name = "collectives",
  .run = run_collectives,
  .holds = collectives_hold,
};
