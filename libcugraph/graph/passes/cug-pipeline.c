/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/passes/cug-pipeline-private.h"

#include "graph/passes/cug-conditions-pass-private.h"
#include "graph/passes/cug-overlap-pass-private.h"
#include "graph/passes/cug-parallel-pass-private.h"
#include "graph/passes/cug-small-pass-private.h"
#include "graph/plan/cug-build-private.h"

/* PARALLEL replaces the links, so all that reads them comes later. */
static const CugPass *const pipeline[] = {
  &cug_parallel_pass,
  &cug_small_pass,
  &cug_overlap_pass,
  &cug_conditions_pass,
};

static gboolean
is_asked_for (const CugPass *pass, CugInstantiateFlags flags)
{
  return (flags & (pass->flag | CUG_INSTANTIATE_FLAGS_OPTIMIZE)) != 0;
}

CugPlan *
cug_plan_prepare (CugTopology *snapshot, CugInstantiateFlags flags, GError **error)
{
  g_autoptr (CugPlan) self = cug_plan_build (snapshot);

  self->passes = g_ptr_array_new_with_free_func (cug_pass_run_free);
  for (gsize i = 0; i < G_N_ELEMENTS (pipeline); i++)
    {
      const CugPass *pass = pipeline[i];
      CugPassRun *run;

      if (pass->flag != 0 && (snapshot->tied || !is_asked_for (pass, flags)))
        continue;

      run = cug_pass_run_new (pass, self);
      g_ptr_array_add (self->passes, run);
      self->is_optimised |= pass->flag != 0;
      if (!pass->run (run, error))
        return NULL;
    }

  return g_steal_pointer (&self);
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
