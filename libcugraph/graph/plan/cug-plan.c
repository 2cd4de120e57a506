/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/cug-plan-private.h"

static void
free_block (gpointer data)
{
  CugBlock *self = data;

  g_free (self->vertex_steps);
  g_ptr_array_unref (self->order);
  g_array_unref (self->links);
  g_clear_pointer (&self->prologue, g_ptr_array_unref);
  g_clear_pointer (&self->conditions, g_hash_table_unref);
  g_free (self);
}

CugPlan *
cug_plan_new (CugContext *context)
{
  CugPlan *self = g_new0 (CugPlan, 1);

  self->context = context;
  self->steps = g_ptr_array_new ();
  self->blocks = g_ptr_array_new_with_free_func (free_block);
  self->nested = g_hash_table_new (NULL, NULL);
  return self;
}

void
cug_plan_free (CugPlan *self)
{
  g_clear_pointer (&self->passes, g_ptr_array_unref);

  for (guint i = 0; i < self->steps->len; i++)
    {
      CugStep *step = self->steps->pdata[i];

      g_free (step->bodies);
      if (step->vertex != NULL)
        continue;

      if (step->added != cug_structure_get_empty ())
        cug_operation_unref ((CugOperation *) step->added);
      g_free (step);
    }

  g_ptr_array_unref (self->steps);
  g_ptr_array_unref (self->blocks);
  g_hash_table_unref (self->nested);
  g_clear_pointer (&self->collectives, g_ptr_array_unref);
  g_clear_pointer (&self->offsets, g_hash_table_unref);
  g_free (self);
}

static void
enlist_step (CugBlock *block, CugStep *step)
{
  step->block = block;
  step->id = block->plan->steps->len;
  g_ptr_array_add (block->plan->steps, step);
}

CugBlock *
cug_plan_add_block (CugPlan *self, CugTopology *topology, CugStep *owner)
{
  CugBlock *block = g_new (CugBlock, 1);

  *block = (CugBlock){
    .plan = self,
    .topology = topology,
    .owner = owner,
    .vertex_steps = g_new0 (CugStep, topology->count),
    .order = g_ptr_array_sized_new (topology->count),
    .links = g_array_new (FALSE, FALSE, sizeof (CugLink)),
  };

  for (guint i = 0; i < topology->count; i++)
    {
      block->vertex_steps[i].vertex = cug_topology_get (topology, i);
      enlist_step (block, &block->vertex_steps[i]);
    }

  g_ptr_array_add (self->blocks, block);
  if (owner != NULL)
    g_hash_table_insert (self->nested, topology, block);
  else
    self->root = block;

  return block;
}

CugStep *
cug_block_add_step (CugBlock *self, const CugOperation *operation)
{
  CugStep *step = g_new0 (CugStep, 1);

  step->added = operation;
  enlist_step (self, step);
  return step;
}

CugStep *
cug_block_add_join (CugBlock *self)
{
  CugStep *join = cug_block_add_step (self, cug_structure_get_empty ());

  join->place = self->order->len;
  g_ptr_array_add (self->order, join);
  return join;
}

/* Appends the step's ancestors to @sorted, depth first, and then the step. A step's cursor is 0 until
 * it is reached, and then one more than the index of its next link. */
static void
sort_from_step (CugStep *last, guint *cursors, GPtrArray *stack, GPtrArray *sorted)
{
  g_ptr_array_add (stack, last);
  cursors[last->place] = 1;

  while (stack->len > 0)
    {
      CugStep *step = stack->pdata[stack->len - 1];
      CugStep *before;

      if (cursors[step->place] > step->n_links)
        {
          g_ptr_array_add (sorted, g_ptr_array_steal_index_fast (stack, stack->len - 1));
          continue;
        }

      before = cug_step_get_link (step, cursors[step->place]++ - 1)->step;
      if (cursors[before->place] == 0)
        {
          cursors[before->place] = 1;
          g_ptr_array_add (stack, before);
        }
    }
}

void
cug_block_sort (CugBlock *self)
{
  g_autofree guint *cursors = g_new0 (guint, self->order->len);
  g_autofree guint8 *is_awaited = g_new0 (guint8, self->order->len);
  g_autoptr (GPtrArray) stack = g_ptr_array_new ();
  GPtrArray *sorted = g_ptr_array_sized_new (self->order->len);

  for (guint i = 0; i < self->links->len; i++)
    is_awaited[g_array_index (self->links, CugLink, i).step->place] = TRUE;
  for (guint i = 0; i < self->order->len; i++)
    if (!is_awaited[i])
      sort_from_step (cug_block_get (self, i), cursors, stack, sorted);

  g_ptr_array_unref (self->order);
  self->order = sorted;
  for (guint i = 0; i < sorted->len; i++)
    cug_block_get (self, i)->place = i;
}

gboolean
cug_step_blame (const CugStep *self, GError **error)
{
  while (self != NULL && self->vertex == NULL)
    self = self->block->owner;

  return self != NULL && cug_vertex_blame (self->vertex, error);
}
