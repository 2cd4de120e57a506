/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Blocks of scratch memory flow along the links, so the steps that share one never run side by side.
 * Each list here has the addresses of blocks that no step still to come uses. */

#include "graph/plan/cug-scratch-private.h"

typedef struct
{
  guint n_waiting;
  GSList *spare;
} Progress;

/* The last step to wait for another takes all of its blocks, and the others one if they have none. */
static void
inherit_spare_blocks (const CugStep *step, Progress *progress, GSList **spare)
{
  for (guint i = 0; i < step->n_links; i++)
    {
      Progress *before = &progress[cug_step_get_link (step, i)->step->place];

      if (--before->n_waiting == 0)
        *spare = g_slist_concat (g_steal_pointer (&before->spare), *spare);
      else if (*spare == NULL && before->spare != NULL)
        {
          *spare = before->spare;
          before->spare = g_steal_pointer (&(*spare)->next);
        }
    }
}

static gboolean
place_for_step (CugStep *step, GSList **spare, CugLifetime *keeper, GError **error)
{
  const CugOperation *operation = cug_step_get_operation (step);

  if (operation->klass->new_scratch == NULL)
    return TRUE;

  if (*spare == NULL)
    {
      guint64 address;
      CugLifetime *memory = operation->klass->new_scratch (operation, &address, error);

      if (memory == NULL)
        return cug_step_blame (step, error);

      cug_lifetime_keep (keeper, memory);
      *spare = g_slist_prepend (NULL, cug_address_to_pointer (address));
    }

  step->placement.handle = cug_pointer_to_address ((*spare)->data);
  return TRUE;
}

static gboolean
place_for_block (CugBlock *block, GSList **spare, CugLifetime *keeper, GError **error)
{
  g_autofree Progress *progress = g_new0 (Progress, block->order->len);
  gboolean placed = TRUE;

  for (guint i = 0; i < block->links->len; i++)
    progress[g_array_index (block->links, CugLink, i).step->place].n_waiting++;

  for (guint i = 0; i < block->order->len && placed; i++)
    {
      CugStep *step = cug_block_get (block, i);
      GSList *own = g_steal_pointer (spare);

      inherit_spare_blocks (step, progress, &own);
      placed = place_for_step (step, &own, keeper, error);
      for (guint j = 0; j < step->n_bodies && placed; j++)
        placed = place_for_block (step->bodies[j], &own, keeper, error);
      progress[i].spare = own;
    }

  for (guint i = 0; i < block->order->len; i++)
    *spare = g_slist_concat (progress[i].spare, *spare);

  return placed;
}

gboolean
cug_plan_place_scratch (CugPlan *self, CugLifetime *keeper, GError **error)
{
  g_autoptr (GSList) spare = NULL;

  for (guint i = 0; i < self->steps->len; i++)
    if (cug_step_get_operation (self->steps->pdata[i])->klass->new_scratch != NULL)
      return place_for_block (self->root, &spare, keeper, error);

  return TRUE;
}
