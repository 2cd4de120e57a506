/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Every plan needs this pass. It says which conditional each condition stands for, and adds the
 * setters: built-in kernels that give a conditional's handle its value.
 *
 * A condition in memory is read before its node, and after each pass of a loop. Any other starts from
 * its default, which the driver applies once a launch and cannot change. So a body resets the handles
 * of its nodes when it is entered, and the root has a setter that runs only if the default is new. */

#include "graph/passes/cug-conditions-pass-private.h"

#include "kernel/cug-condition.h"
#include "memory/cug-layout-private.h"

typedef struct
{
  CugOperation operation;
  const CugStep *conditional;
  gboolean is_in_root;
  guint handle_default;
} Setter;

static guint
get_default (const CugStep *conditional)
{
  return cug_condition_get_default_value (
      cug_conditional_get_condition (conditional->vertex->operation));
}

static void
describe_setter (const CugOperation *operation, CugContext *context, CugDescription *description)
{
  const Setter *self = (const Setter *) operation;
  const CugStep *conditional = self->conditional;

  description->values.words[0] = conditional->placement.handle;
  description->values.words[1] = cug_plan_resolve_address (
      conditional->block->plan, &conditional->vertex->operation->operands[CUG_CONDITION_VALUE]);
  description->values.words[2] = get_default (conditional);
  description->idle = self->is_in_root && get_default (conditional) == self->handle_default;
  cug_describe_builtin (context, CUG_BUILTIN_SET_CONDITION, 1, description);
}

/* @setters maps each conditional to an array of its setters. */
static CugStep *
add_setter (GHashTable *setters, CugBlock *block, CugStep *conditional, gboolean is_in_root)
{
  static const CugOperationClass setter_class = { .name = "setting a condition",
                                                  .describe = describe_setter };
  const Setter setter = {
    .operation = { .klass = &setter_class, .size = sizeof setter },
    .conditional = conditional,
    .is_in_root = is_in_root,
    .handle_default = get_default (conditional),
  };
  CugStep *step = cug_block_add_step (block, cug_operation_copy (&setter.operation, NULL));

  g_ptr_array_add (g_hash_table_lookup (setters, conditional), step);
  return step;
}

static gboolean
is_spliced (const CugBlock *block)
{
  return block->owner != NULL && cug_operation_is_child (block->owner->vertex->operation);
}

static void
add_setters (GHashTable *setters, CugStep *conditional)
{
  const CugOperation *operation = conditional->vertex->operation;
  CugBlock *block = conditional->block;

  g_hash_table_insert (setters, conditional, g_ptr_array_new ());
  if (conditional->n_bodies == 0)
    return;

  if (cug_conditional_reads_memory (operation))
    {
      CugBlock *body = conditional->bodies[0];

      conditional->prelude = add_setter (setters, block, conditional, FALSE);
      if (cug_conditional_get_type (operation) == CU_GRAPH_COND_TYPE_WHILE)
        body->epilogue = add_setter (setters, body, conditional, FALSE);
      return;
    }

  while (is_spliced (block))
    block = block->owner->block;
  if (block->prologue == NULL)
    block->prologue = g_ptr_array_new ();
  g_ptr_array_add (block->prologue, add_setter (setters, block, conditional, block->owner == NULL));
}

/* The condition with which kernels set the step's handle, or NULL. */
static CugCondition *
get_handle_condition (const CugOperation *operation)
{
  if (!cug_operation_is_conditional (operation) || cug_conditional_reads_memory (operation))
    return NULL;

  return cug_conditional_get_condition (operation);
}

static gboolean
check_conditions_differ (const CugBlock *block, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < block->topology->count; i++)
    {
      const CugVertex *vertex = block->vertex_steps[i].vertex;
      CugCondition *condition = get_handle_condition (vertex->operation);

      if (condition != NULL && !g_hash_table_add (seen, condition))
        return cug_vertex_fail (
            vertex, error, INVALID_ARGUMENT,
            "Another node of the graph has the same condition: make one for each, or use a buffer");
    }

  return TRUE;
}

static GHashTable *
get_conditions (CugBlock *block)
{
  if (block->conditions == NULL)
    block->conditions = g_hash_table_new (NULL, NULL);

  return block->conditions;
}

/* A block knows the conditions of its own nodes, and behind those the ones of its children. */
static void
resolve_conditions (CugPlan *plan)
{
  for (guint i = 0; i < plan->blocks->len; i++)
    g_clear_pointer (&((CugBlock *) plan->blocks->pdata[i])->conditions, g_hash_table_unref);

  for (guint i = plan->blocks->len; i-- > 0;)
    {
      CugBlock *block = plan->blocks->pdata[i];
      gpointer condition, conditional;
      GHashTableIter iter;

      for (guint j = 0; j < block->topology->count; j++)
        {
          condition = get_handle_condition (block->vertex_steps[j].vertex->operation);
          if (condition != NULL)
            g_hash_table_insert (get_conditions (block), condition, &block->vertex_steps[j]);
        }

      if (block->conditions == NULL || !is_spliced (block))
        continue;

      g_hash_table_iter_init (&iter, block->conditions);
      while (g_hash_table_iter_next (&iter, &condition, &conditional))
        {
          GHashTable *outer = get_conditions (block->owner->block);

          g_hash_table_insert (outer, condition,
                               g_hash_table_contains (outer, condition) ? NULL : conditional);
        }
    }
}

static gboolean
check_all_conditions_differ (const CugPlan *plan, GError **error)
{
  for (guint i = 0; i < plan->blocks->len; i++)
    if (!check_conditions_differ (plan->blocks->pdata[i], error))
      return FALSE;

  return TRUE;
}

static gboolean
run_conditions (CugPassRun *run, GError **error)
{
  CugPlan *plan = run->plan;

  for (guint i = 0, n_steps = plan->steps->len; i < n_steps; i++)
    {
      CugStep *step = plan->steps->pdata[i];

      if (!cug_operation_is_conditional (cug_step_get_operation (step)))
        continue;

      if (run->state == NULL)
        run->state = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
      add_setters (run->state, step);
    }

  if (run->state == NULL)
    return TRUE;

  resolve_conditions (plan);
  return check_all_conditions_differ (plan, error);
}

static gboolean
has_another_condition (const CugPatch *patch)
{
  return patch->before != NULL && get_handle_condition (*patch->before) !=
                                      get_handle_condition (cug_step_get_operation (patch->step));
}

static CugVerdict
conditions_hold (CugPassRun *run, const GArray *patches, GError **reason)
{
  gboolean is_renamed = FALSE;

  for (guint i = 0; run->state != NULL && i < patches->len; i++)
    {
      const CugPatch *patch = &g_array_index (patches, CugPatch, i);

      if (!has_another_condition (patch))
        continue;

      is_renamed = TRUE;
      if (cug_conditional_reads_memory (*patch->before) !=
          cug_conditional_reads_memory (patch->step->vertex->operation))
        {
          (void) cug_fail (reason, UPDATE_REFUSED,
                           "The driver cannot change a condition between a handle and a buffer");
          cug_step_blame (patch->step, reason);
          return CUG_VERDICT_REFUSED;
        }
    }

  return !is_renamed || check_all_conditions_differ (run->plan, reason) ? CUG_VERDICT_HOLDS
                                                                        : CUG_VERDICT_FAILED;
}

/* A conditional keeps its handle. If conditions move, it is the kernels that get other handles. */
static void
conditions_follow (CugPassRun *run, GArray *patches)
{
  gboolean is_renamed = FALSE;

  for (guint i = 0, n_patches = patches->len; run->state != NULL && i < n_patches; i++)
    {
      const GPtrArray *setters =
          g_hash_table_lookup (run->state, cug_patches_get_step (patches, i));

      is_renamed |= has_another_condition (&g_array_index (patches, CugPatch, i));
      for (guint j = 0; setters != NULL && j < setters->len; j++)
        cug_patches_add (patches, setters->pdata[j]);
    }

  if (!is_renamed)
    return;

  resolve_conditions (run->plan);
  for (guint i = 0; i < run->plan->steps->len; i++)
    if (cug_operation_sets_condition (cug_step_get_operation (run->plan->steps->pdata[i])))
      cug_patches_add (patches, run->plan->steps->pdata[i]);
}

const CugPass cug_conditions_pass = {
  .name = "conditions",
  .run = run_conditions,
  .holds = conditions_hold,
  .follow = conditions_follow,
  .free_state = (GDestroyNotify) g_hash_table_unref,
};
