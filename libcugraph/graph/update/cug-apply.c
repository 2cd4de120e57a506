/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Applying changes: they are mapped to steps, each pass is asked whether it still holds, and then the
 * steps' driver nodes are patched. */

#include "graph/update/cug-apply-private.h"

#include "graph/passes/cug-pipeline-private.h"
#include "graph/plan/cug-build-private.h"
#include "graph/plan/cug-lowering-private.h"

/* The driver does not say why. Its usual reason is an operand from another class of memory. */
static CugVerdict
explain_refusal (const CugPatch *patch, GError **reason)
{
  const CugOperation *now = cug_step_get_operation (patch->step);
  const CugOperation *old = patch->before != NULL ? *patch->before : now;
  gboolean is_kernel = patch->step->placement.type == CU_GRAPH_NODE_TYPE_KERNEL;

  for (guint i = 0; !is_kernel && i < MIN (old->n_operands, now->n_operands); i++)
    {
      g_autoptr (GString) from = g_string_new (NULL);
      g_autoptr (GString) to = g_string_new (NULL);

      if (!cug_operand_is_memory (&old->operands[i]) || !cug_operand_is_memory (&now->operands[i]))
        continue;

      cug_operand_print_memory (&old->operands[i], from);
      cug_operand_print_memory (&now->operands[i], to);
      if (!g_string_equal (from, to))
        return cug_verdict (reason, REFUSED,
                            "The driver cannot replace its %s, %s memory, with %s memory",
                            now->operands[i].access == CUG_ACCESS_READ ? "source" : "destination",
                            from->str, to->str);
    }

  return cug_verdict (reason, REFUSED, "The driver cannot make this change in place");
}

static CugVerdict
judge_result (const CugPatch *patch, CUresult result, GError **reason)
{
  if (G_LIKELY (result == CUDA_SUCCESS))
    return CUG_VERDICT_HOLDS;
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED ||
      result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
    return explain_refusal (patch, reason);

  cug_context_fail (patch->step->block->plan->context, result, "update the node", reason);
  return CUG_VERDICT_FAILED;
}

static CugVerdict
check_node_type (const CugPlacement *placement, const CugDescription *now, GError **reason)
{
  if (G_LIKELY (now->node.type == placement->type))
    return CUG_VERDICT_HOLDS;
  if (now->idle || placement->idle)
    return cug_verdict (reason, REBUILD, "The driver has no node for an empty buffer");
  if (now->node.type == CU_GRAPH_NODE_TYPE_EMPTY || placement->type == CU_GRAPH_NODE_TYPE_EMPTY)
    return cug_verdict (reason, REFUSED, "The driver cannot enable or disable this type of node");

  return cug_verdict (reason, REFUSED, "Its new width or layout needs another type of driver node");
}

/* Finds what the driver would refuse in a new operation, or would not even notice. */
static CugVerdict
check_replacement (const CugPatch *patch, const CugDescription *now, GError **reason)
{
  const CugStep *step = patch->step;
  CugDescription before;

  if (step->placement.pitched || cug_description_is_pitched (now))
    return cug_verdict (reason, REBUILD, "The driver cannot change a pitched copy of host memory");
  if (now->node.type != CU_GRAPH_NODE_TYPE_KERNEL)
    return CUG_VERDICT_HOLDS;

  cug_operation_describe (*patch->before, step->block->plan->context, step->form, &before);
  if (memcmp (&before.attributes, &now->attributes,
              G_STRUCT_OFFSET (CugKernelAttributes, inherited) +
                  sizeof before.attributes.inherited) != 0)
    return cug_verdict (reason, REFUSED,
                        "The driver cannot change a kernel's cluster size, its cooperative flag, "
                        "or the attributes that other code gave it");

  return CUG_VERDICT_HOLDS;
}

static CugVerdict
patch_node (CugExecutable *self, const CugPatch *patch, GError **reason)
{
  const CugOperation *operation = cug_step_get_operation (patch->step);
  gboolean is_replaced = patch->before != NULL && *patch->before != operation;
  const CugDriver *driver = self->lifetime.context->driver;
  CugPlacement *placement = &patch->step->placement;
  CUresult result = CUDA_SUCCESS;
  g_auto (CugLowering) lowering;
  CugVerdict verdict;

  if (!cug_lowering_init (&lowering, patch->step, reason))
    return CUG_VERDICT_FAILED;

  verdict = check_node_type (placement, &lowering.description, reason);
  if (verdict == CUG_VERDICT_HOLDS && is_replaced)
    verdict = check_replacement (patch, &lowering.description, reason);
  if (verdict != CUG_VERDICT_HOLDS)
    return verdict;

  /* The driver takes no parameters for a pitched copy, not even its own, but can disable it. */
  if (placement->type != CU_GRAPH_NODE_TYPE_EMPTY &&
      (placement->type != CU_GRAPH_NODE_TYPE_MEMCPY || is_replaced))
    result = driver->GraphExecNodeSetParams (self->instance->exec, placement->node,
                                             &lowering.description.node);
  if (result == CUDA_SUCCESS && lowering.running != placement->running &&
      cug_node_type_can_be_disabled (placement->type))
    result = driver->GraphNodeSetEnabled (self->instance->exec, placement->node, lowering.running);
  if (result == CUDA_SUCCESS)
    cug_lowering_place (&lowering, placement);

  return judge_result (patch, result, reason);
}

/* A child or a conditional has nothing of its own to patch. */
static CugVerdict
patch_step (CugExecutable *self, const CugPatch *patch, GError **reason)
{
  const CugVertex *vertex = patch->step->vertex;
  CugVerdict verdict;

  if (vertex != NULL && vertex->n_bodies > 0)
    return CUG_VERDICT_HOLDS;

  verdict = patch_node (self, patch, reason);
  if (verdict != CUG_VERDICT_HOLDS)
    cug_step_blame (patch->step, reason);
  return verdict;
}

/* With @with_bodies, all the steps within it are patched too. */
static CugVerdict
add_patch (GArray *patches, CugPatch patch, gboolean with_bodies, GError **reason)
{
  CugStep *step = patch.step;
  CugVerdict verdict = cug_step_check_shape (
      step, patch.before != NULL ? *patch.before : step->vertex->operation, reason);

  if (verdict != CUG_VERDICT_HOLDS)
    cug_step_blame (step, reason);

  g_array_append_val (patches, patch);
  for (guint i = 0; with_bodies && i < step->n_bodies; i++)
    for (guint j = 0; j < step->bodies[i]->topology->count && verdict == CUG_VERDICT_HOLDS; j++)
      verdict = add_patch (patches, (CugPatch){ .step = &step->bodies[i]->vertex_steps[j] }, TRUE,
                           reason);

  return verdict;
}

/* @old has been exchanged already. */
static CugVerdict
map_change (CugExecutable *self, const CugChange *old, GError **reason)
{
  const CugVertex *vertex = old->vertex;
  CugBlock *block = cug_plan_find_block (self->plan, old->topology);
  gboolean is_toggled = old->enabled != vertex->enabled;
  CugVerdict verdict = CUG_VERDICT_HOLDS;

  if (block != NULL && old->edge_data != NULL)
    verdict = cug_verdict (reason, REBUILD, "The driver cannot change a programmatic edge");
  else if (block != NULL && old->priority != vertex->priority && !self->root->tied)
    verdict = cug_verdict (reason, REBUILD, "The driver cannot change a priority");
  else if (!is_toggled && old->operation == vertex->operation)
    return CUG_VERDICT_HOLDS;
  else if (block != NULL)
    return add_patch (
        self->patches,
        (CugPatch){ .step = &block->vertex_steps[vertex->index], .before = &old->operation },
        is_toggled, reason);
  else if (old->topology->frozen)
    verdict =
        cug_verdict (reason, REFUSED, "The driver cannot change a child that other code captured");

  /* What is left is in the body of a disabled conditional, which the driver does not have. */
  if (verdict != CUG_VERDICT_HOLDS)
    cug_vertex_blame (vertex, reason);
  return verdict;
}

/* Whether a node may use graph memory is settled when the graph is instantiated. */
static gboolean
check_graph_memory (const CugChange *change, GError **error)
{
  CUG_FOR_EACH_OPERAND (operand, change->operation)
    {
      const CugAllocation *base =
          cug_operand_is_memory (operand) ? cug_operand_get_allocation (operand)->base : NULL;

      if (base != NULL && G_UNLIKELY (g_atomic_int_get (&base->dormant)) &&
          !cug_operation_uses_memory (change->vertex->operation, base))
        return cug_vertex_fail (
            change->vertex, error, UPDATE_REFUSED,
            "An executable's node cannot start to use the buffer of an alloc node");
    }

  return TRUE;
}

static void
retire_operands (CugExecutable *self, const CugChange *old)
{
  const CugOperation *now = old->vertex->operation;

  for (guint i = 0; i < old->operation->n_operands; i++)
    {
      CugLifetime *lifetime = old->operation->operands[i].lifetime;

      if (lifetime != NULL && (i >= now->n_operands || now->operands[i].lifetime != lifetime))
        cug_lifetime_inherit_uses (lifetime, &self->lifetime);
    }
}

static gboolean
rebuild_if_allowed (CugExecutable *self, CugVerdict verdict, const GError *reason, GError **error)
{
  const CugInstantiateFlags allowing =
      CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD | CUG_INSTANTIATE_FLAGS_OPTIMIZE;

  if (verdict == CUG_VERDICT_FAILED)
    {
      g_propagate_error (error, g_error_copy (reason));
      return FALSE;
    }

  if (self->root->tied)
    return cug_fail (
        error, UPDATE_REFUSED,
        "%s. A graph with allocation nodes or unreadable foreign nodes cannot be rebuilt",
        reason->message);
  if (verdict == CUG_VERDICT_REFUSED && !(self->flags & allowing))
    return cug_fail (error, UPDATE_REFUSED,
                     "%s: instantiate the graph again, or with the allow-rebuild flag",
                     reason->message);

  return cug_executable_rebuild (self, error);
}

static void
exchange_states (CugChange *changes, gsize n_changes)
{
  for (gsize i = 0; i < n_changes; i++)
    cug_change_exchange (&changes[i]);
}

/* The driver took the old states before. If it does not now, only a rebuild can restore them. */
static void
restore_nodes (CugExecutable *self, guint n_patched)
{
  gboolean restored = TRUE;

  cug_plan_revert_passes (self->plan, self->patches);
  for (guint i = 0; i < n_patched; i++)
    restored &=
        patch_step (self, &g_array_index (self->patches, CugPatch, i), NULL) == CUG_VERDICT_HOLDS;

  if (!restored && (self->root->tied || !cug_executable_rebuild (self, NULL)))
    self->broken = TRUE;
}

gboolean
cug_executable_apply (CugExecutable *self, CugChange *changes, gsize n_changes, GError **error)
{
  CugVerdict verdict = CUG_VERDICT_HOLDS;
  g_autoptr (GError) reason = NULL;
  g_auto (CugScope) scope = { 0 };
  gboolean passes_followed;
  guint n_patched = 0;

  for (gsize i = 0; i < n_changes; i++)
    if (!check_graph_memory (&changes[i], error))
      return FALSE;
  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;

  exchange_states (changes, n_changes);
  g_array_set_size (self->patches, 0);
  for (gsize i = 0; i < n_changes && verdict == CUG_VERDICT_HOLDS; i++)
    verdict = map_change (self, &changes[i], &reason);
  if (verdict == CUG_VERDICT_HOLDS)
    verdict = cug_plan_consult_passes (self->plan, self->patches, &reason);

  passes_followed = verdict == CUG_VERDICT_HOLDS;
  while (verdict == CUG_VERDICT_HOLDS && n_patched < self->patches->len)
    {
      verdict = patch_step (self, &g_array_index (self->patches, CugPatch, n_patched), &reason);

      /* A failure, unlike a refusal, may have come between a node's two driver calls. */
      n_patched += verdict == CUG_VERDICT_HOLDS || verdict == CUG_VERDICT_FAILED;
    }

  if (verdict != CUG_VERDICT_HOLDS && !rebuild_if_allowed (self, verdict, reason, error))
    {
      exchange_states (changes, n_changes);
      if (passes_followed)
        restore_nodes (self, n_patched);
      return FALSE;
    }

  for (gsize i = 0; i < n_changes; i++)
    retire_operands (self, &changes[i]);

  return TRUE;
}

/* Only an optimisation can care about a number. */
static gboolean
passes_take_poke (CugExecutable *self, CugStep *step)
{
  if (!self->plan->is_optimised)
    return TRUE;

  g_array_set_size (self->patches, 0);
  cug_patches_add (self->patches, step);
  return cug_plan_consult_passes (self->plan, self->patches, NULL) == CUG_VERDICT_HOLDS;
}

gboolean
cug_executable_poke (
    CugExecutable *self, CugTopology *topology, CugVertex *vertex, guint operand, guint64 bits)
{
  CugBlock *block = cug_plan_find_block (self->plan, topology);
  CugOperation *operation = vertex->operation;
  guint64 old = operation->operands[operand].address;
  g_auto (CugScope) scope = { 0 };
  gboolean is_taken;
  CugStep *step;

  if (block == NULL || g_atomic_int_get (&operation->references) != 1)
    return FALSE;
  if (!cug_scope_enter (&scope, self->lifetime.context, NULL))
    return FALSE;

  step = &block->vertex_steps[vertex->index];
  operation->operands[operand].address = bits;
  is_taken = passes_take_poke (self, step);
  if (is_taken && patch_node (self, &(CugPatch){ .step = step }, NULL) == CUG_VERDICT_HOLDS)
    return TRUE;

  operation->operands[operand].address = old;
  if (is_taken && self->plan->is_optimised)
    cug_plan_revert_passes (self->plan, self->patches);
  return FALSE;
}
