/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Applying changes: they are mapped to steps, each pass is asked whether it still holds, and then the
 * steps' driver nodes are patched. */

#include "graph/update/cug-apply-private.h"

#include "graph/passes/cug-pipeline-private.h"
#include "graph/plan/cug-build-private.h"
#include "graph/update/cug-patch-private.h"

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

      if (base != NULL && G_UNLIKELY (g_atomic_int_get (&base->dormant)) && !base->temporary &&
          !cug_operation_uses_memory (change->vertex->operation, base))
        return cug_vertex_fail (
            change->vertex, error, UPDATE_REFUSED,
            "An executable's node cannot start to use the buffer of an alloc node");
    }

  return TRUE;
}

static gboolean
have_same_ports (const CugOperation *a, const CugOperation *b)
{
  for (guint i = 0; i < MAX (a->n_operands, b->n_operands); i++)
    if ((i < a->n_operands ? a->operands[i].port : 0) !=
        (i < b->n_operands ? b->operands[i].port : 0))
      return FALSE;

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

  if (self->port_users != NULL && !have_same_ports (old->operation, now))
    g_clear_pointer (&self->port_users, g_ptr_array_unref);
}

static void
exchange_states (CugChange *changes, gsize n_changes)
{
  for (gsize i = 0; i < n_changes; i++)
    cug_change_exchange (&changes[i]);
}

gboolean
cug_executable_apply (CugExecutable *self, CugChange *changes, gsize n_changes, GError **error)
{
  CugVerdict verdict = CUG_VERDICT_HOLDS;
  g_autoptr (GError) reason = NULL;
  g_auto (CugScope) scope = { 0 };
  CugAttempt attempt = { 0 };

  for (gsize i = 0; i < n_changes; i++)
    if (!check_graph_memory (&changes[i], error))
      return FALSE;
  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;
  if (!cug_executable_follow_workspace (self, error))
    return FALSE;

  exchange_states (changes, n_changes);
  g_array_set_size (self->patches, 0);
  for (gsize i = 0; i < n_changes && verdict == CUG_VERDICT_HOLDS; i++)
    verdict = map_change (self, &changes[i], &reason);
  if (verdict == CUG_VERDICT_HOLDS)
    verdict = cug_executable_patch (self, &attempt, &reason);

  if (verdict != CUG_VERDICT_HOLDS && !cug_executable_rebuild_for (self, verdict, reason, error))
    {
      exchange_states (changes, n_changes);
      cug_executable_unpatch (self, &attempt);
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

/* Such a number becomes an operand of the port, which takes a new operation. */
static gboolean
may_point_into_port (const CugPorts *ports, guint64 bits)
{
  for (guint i = 0; ports != NULL && i < cug_ports_count (ports); i++)
    {
      const CugPortRecord *port = cug_ports_get (ports, i);

      if (!port->is_number && bits - port->value.memory.address <= port->size)
        return TRUE;
    }

  return FALSE;
}

gboolean
cug_executable_poke (
    CugExecutable *self, CugTopology *topology, CugVertex *vertex, guint operand, guint64 bits)
{
  CugOperation *operation = vertex->operation;
  guint64 old = operation->operands[operand].address;
  g_auto (CugScope) scope = { 0 };
  gboolean is_taken;
  CugBlock *block;
  CugStep *step;

  if (g_atomic_int_get (&operation->references) != 1)
    return FALSE;
  if (may_point_into_port (self->root->ports, bits))
    return FALSE;
  if (!cug_scope_enter (&scope, self->lifetime.context, NULL) ||
      !cug_executable_follow_workspace (self, NULL))
    return FALSE;

  block = cug_plan_find_block (self->plan, topology);
  if (block == NULL)
    return FALSE;

  cug_executable_drop_spare (self);
  step = &block->vertex_steps[vertex->index];
  operation->operands[operand].address = bits;
  is_taken = passes_take_poke (self, step);
  if (is_taken &&
      cug_executable_patch_step (self, &(CugPatch){ .step = step }, NULL) == CUG_VERDICT_HOLDS)
    return TRUE;

  operation->operands[operand].address = old;
  if (is_taken && self->plan->is_optimised)
    cug_plan_revert_passes (self->plan, self->patches);
  return FALSE;
}
