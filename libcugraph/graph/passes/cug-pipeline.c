/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/passes/cug-pipeline-private.h"

#include "graph/passes/cug-collectives-pass-private.h"
#include "graph/passes/cug-conditions-pass-private.h"
#include "graph/passes/cug-overlap-pass-private.h"
#include "graph/passes/cug-parallel-pass-private.h"
#include "graph/passes/cug-small-pass-private.h"
#include "graph/passes/cug-temporaries-pass-private.h"
#include "graph/plan/cug-build-private.h"

/* What PARALLEL may add to twice the workspace that the definition's order needs. */
#define WORKSPACE_ALLOWANCE (64 << 20)

/* PARALLEL replaces the links, so all that reads them comes later. The links that OVERLAP makes still
 * order the kernels' uses of memory, unlike those of other code, and so it follows the layout. */
static const CugPass *const pipeline[] = {
  &cug_collectives_pass, &cug_parallel_pass, &cug_temporaries_pass,
  &cug_small_pass,       &cug_overlap_pass,  &cug_conditions_pass,
};

static gboolean
is_asked_for (const CugPass *pass, CugInstantiateFlags flags)
{
  return (flags & (pass->flag | CUG_INSTANTIATE_FLAGS_OPTIMIZE)) != 0;
}

static gboolean
run_pass (CugPlan *self, const CugPass *pass, CugInstantiateFlags flags, GError **error)
{
  CugPassRun *run;

  if (pass->flag != 0 && (self->root->topology->tied || !is_asked_for (pass, flags)))
    return TRUE;

  run = cug_pass_run_new (pass, self);
  g_ptr_array_add (self->passes, run);
  self->is_optimised |= pass->flag != 0;
  return pass->run (run, error);
}

/* With a budget for the workspace, the layout comes first. */
static CugPlan *
run_pipeline (CugTopology *snapshot, CugInstantiateFlags flags, guint64 budget, GError **error)
{
  g_autoptr (CugPlan) self = cug_plan_build (snapshot);
  const CugPass *first = budget > 0 ? &cug_temporaries_pass : NULL;

  self->passes = g_ptr_array_new_with_free_func (cug_pass_run_free);
  self->workspace_budget = budget;
  if (first != NULL && !run_pass (self, first, flags, error))
    return NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (pipeline); i++)
    if (pipeline[i] != first && !run_pass (self, pipeline[i], flags, error))
      return NULL;

  return g_steal_pointer (&self);
}

CugPlan *
cug_plan_prepare (CugTopology *snapshot, CugInstantiateFlags flags, GError **error)
{
  g_autoptr (CugPlan) self = run_pipeline (snapshot, flags, 0, error);
  g_autoptr (CugPlan) sequential = NULL;
  guint64 budget;

  if (self == NULL || self->workspace_size <= WORKSPACE_ALLOWANCE ||
      !is_asked_for (&cug_parallel_pass, flags))
    return g_steal_pointer (&self);

  sequential = run_pipeline (snapshot, CUG_INSTANTIATE_FLAGS_NONE, 0, error);
  if (sequential == NULL)
    return NULL;

  budget = 2 * sequential->workspace_size + WORKSPACE_ALLOWANCE;
  return self->workspace_size <= budget ? g_steal_pointer (&self)
                                        : run_pipeline (snapshot, flags, budget, error);
}

static void
make_passes_follow (CugPlan *self, GArray *patches)
{
  for (guint i = 0; i < self->passes->len; i++)
    {
      CugPassRun *run = self->passes->pdata[i];

      if (run->pass->follow != NULL)
        run->pass->follow (run, patches);
    }
}

CugVerdict
cug_plan_consult_passes (CugPlan *self, GArray *patches, GError **reason)
{
  for (guint i = 0; i < self->passes->len; i++)
    {
      CugPassRun *run = self->passes->pdata[i];
      CugVerdict verdict = run->pass->holds (run, patches, reason);

      if (verdict != CUG_VERDICT_HOLDS)
        return verdict;
    }

  make_passes_follow (self, patches);
  return CUG_VERDICT_HOLDS;
}

void
cug_plan_revert_passes (CugPlan *self, GArray *patches)
{
  make_passes_follow (self, patches);
}

static const CugPassRun *
find_run (const CugPlan *self, const CugPass *pass)
{
  for (guint i = 0; i < self->passes->len; i++)
    if (((CugPassRun *) self->passes->pdata[i])->pass == pass)
      return self->passes->pdata[i];

  return NULL;
}

char *
cug_plan_explain (const CugPlan *self, CugInstantiateFlags flags)
{
  GString *text = g_string_new (NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (pipeline); i++)
    {
      const CugPass *pass = pipeline[i];
      const CugPassRun *run = find_run (self, pass);

      if (run != NULL && run->summary != NULL)
        cug_pass_run_explain (run, text);
      else if (run == NULL && !is_asked_for (pass, flags))
        g_string_append_printf (text, "%s: not asked for.\n", pass->name);
      else if (run == NULL)
        g_string_append_printf (text,
                                "%s: not applied, since the graph has allocation nodes, or foreign "
                                "nodes that cannot be read back.\n",
                                pass->name);
    }

  return g_string_free (text, FALSE);
}
