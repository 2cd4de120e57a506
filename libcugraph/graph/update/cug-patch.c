/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-patch-private.h"

#include "graph/passes/cug-pipeline-private.h"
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
  if (now->node.type != CU_GRAPH_NODE_TYPE_KERNEL || patch->before == NULL)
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
  gboolean is_replaced = patch->is_new || (patch->before != NULL && *patch->before != operation);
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
CugVerdict
cug_executable_patch_step (CugExecutable *self, const CugPatch *patch, GError **reason)
{
  const CugVertex *vertex = patch->step->vertex;
  CugVerdict verdict;

  if (patch->keeps_node || (vertex != NULL && vertex->n_bodies > 0))
    return CUG_VERDICT_HOLDS;

  verdict = patch_node (self, patch, reason);
  if (verdict != CUG_VERDICT_HOLDS)
    cug_step_blame (patch->step, reason);
  return verdict;
}

CugVerdict
cug_executable_patch (CugExecutable *self, CugAttempt *attempt, GError **reason)
{
  CugVerdict verdict = cug_plan_consult_passes (self->plan, self->patches, reason);

  /* Even with no patch, since the passes were asked about this plan alone. */
  cug_executable_drop_spare (self);

  attempt->passes_followed = verdict == CUG_VERDICT_HOLDS;
  while (verdict == CUG_VERDICT_HOLDS && attempt->n_patched < self->patches->len)
    {
      verdict = cug_executable_patch_step (
          self, &g_array_index (self->patches, CugPatch, attempt->n_patched), reason);

      /* A failure, unlike a refusal, may have come between a node's two driver calls. */
      attempt->n_patched += verdict == CUG_VERDICT_HOLDS || verdict == CUG_VERDICT_FAILED;
    }

  return verdict;
}

/* The driver took the old states before. If it does not now, only a rebuild can restore them. */
void
cug_executable_unpatch (CugExecutable *self, const CugAttempt *attempt)
{
  gboolean restored = TRUE;

  if (!attempt->passes_followed)
    return;

  cug_plan_revert_passes (self->plan, self->patches);
  for (guint i = 0; i < attempt->n_patched; i++)
    restored &= cug_executable_patch_step (self, &g_array_index (self->patches, CugPatch, i),
                                           NULL) == CUG_VERDICT_HOLDS;

  if (!restored && (self->root->tied || !cug_executable_rebuild (self, NULL)))
    self->broken = TRUE;
}

gboolean
cug_executable_rebuild_for (CugExecutable *self,
                            CugVerdict verdict,
                            const GError *reason,
                            GError **error)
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

/* After a failure the nodes have no one address, so that the next call moves them all again. */
gboolean
cug_executable_move_temporaries (CugExecutable *self, GError **error)
{
  g_autoptr (GError) reason = NULL;
  g_auto (CugScope) scope = { 0 };
  CugAttempt attempt = { 0 };
  CugVerdict verdict;

  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;

  g_array_set_size (self->patches, 0);
  for (guint i = 0; i < self->plan->steps->len; i++)
    {
      CugPatch patch = { .step = self->plan->steps->pdata[i], .is_new = TRUE };

      if (cug_operation_uses_temporaries (cug_step_get_operation (patch.step)))
        g_array_append_val (self->patches, patch);
    }

  self->plan->workspace_address = cug_work_area_get_address (self->work_area);
  verdict = cug_executable_patch (self, &attempt, &reason);
  if (verdict == CUG_VERDICT_REFUSED)
    verdict = CUG_VERDICT_REBUILD;
  if (verdict == CUG_VERDICT_HOLDS || cug_executable_rebuild_for (self, verdict, reason, error))
    return TRUE;

  self->plan->workspace_address = 0;
  return FALSE;
}
