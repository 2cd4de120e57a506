/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A step is watched at the bytes whose exposure would make its effect grow. Each change first reads
 * the address book's log, and only the steps that are watched at the new bytes are judged again. */

#include "graph/plan/analysis/cug-effects-private.h"

#include "memory/cug-address-book-private.h"

typedef struct
{
  guint8 effect;
  guint8 is_suspect;
} Judgement;

struct _CugEffects
{
  CugPlan *plan;
  CugExposure exposure;
  Judgement *judgements; /* by the steps' ids */
  guint n_steps;

  CugRangeIndex *watched;
  guint64 edition;     /* of the address book, up to which its log has been read */
  GPtrArray *suspects; /* steps that must be judged again */

  /* Room to work in. */
  GArray *extents;
  GArray *ranges;
  GPtrArray *found;
};

CugEffect
cug_effects_get (const CugEffects *self, const CugStep *step)
{
  return step->id < self->n_steps ? self->judgements[step->id].effect : CUG_EFFECT_UNKNOWN;
}

static CugEffect
judge_step (const CugEffects *self, const CugStep *step, const char **reason)
{
  return cug_operation_judge_effect (cug_step_get_operation (step), self->plan->context,
                                     self->exposure, reason);
}

static gboolean
plan_has_marks (const CugPlan *plan)
{
  return g_atomic_int_get (&plan->root->topology->family->has_marks);
}

static gboolean
plan_has_exposed_memory (const CugPlan *plan)
{
  for (guint i = 0; i < plan->steps->len; i++)
    if (cug_operation_names_exposed (cug_step_get_operation (plan->steps->pdata[i]), plan->context))
      return TRUE;

  return plan_has_marks (plan);
}

/* FALSE if a step shows that exposure cannot be ignored. */
static gboolean
judge_all_steps (CugEffects *self, CugPassRun *run)
{
  const char *reason;

  g_array_set_size (run->notes, 0);
  for (guint i = 0; i < self->n_steps; i++)
    {
      const CugStep *step = self->plan->steps->pdata[i];
      CugEffect effect = judge_step (self, step, &reason);

      if (effect == CUG_EFFECT_INDIRECT && self->exposure == CUG_EXPOSURE_IGNORED)
        return FALSE;

      self->judgements[i].effect = effect;
      if (effect == CUG_EFFECT_INDIRECT)
        cug_pass_run_note (run, step, "ordered with all users of handed-out memory", reason);
      if (effect != CUG_EFFECT_UNKNOWN)
        continue;

      cug_pass_run_note (run, step, "kept in place", reason);
      for (const CugStep *outer = step->block->owner; outer != NULL; outer = outer->block->owner)
        self->judgements[outer->id].effect = CUG_EFFECT_UNKNOWN;
    }

  return TRUE;
}

/* While exposed memory is absent, any step that comes to name some gives the tables a target. */
static void
list_watched_ranges (const CugEffects *self, CugStep *step, GArray *ranges)
{
  gboolean is_absent = self->exposure == CUG_EXPOSURE_ABSENT;
  CugEffect effect = cug_effects_get (self, step);

  if (is_absent || effect < CUG_EFFECT_INDIRECT)
    cug_step_list_word_ranges (step, ranges);
  if (is_absent || (effect == CUG_EFFECT_DIRECT && self->exposure == CUG_EXPOSURE_PRESENT))
    cug_step_list_ranges (step, ranges);
}

CugEffects *
cug_effects_new (CugPassRun *run)
{
  GArray *watched = g_array_new (FALSE, FALSE, sizeof (CugRange));
  CugEffects *self = g_new (CugEffects, 1);
  CugPlan *plan = run->plan;

  *self = (CugEffects){
    .plan = plan,
    .exposure = CUG_EXPOSURE_IGNORED,
    .judgements = g_new0 (Judgement, plan->steps->len),
    .n_steps = plan->steps->len,
    .edition = cug_address_book_get_edition (),
    .suspects = g_ptr_array_new (),
    .extents = g_array_new (FALSE, FALSE, sizeof (CugExtent)),
    .ranges = g_array_new (FALSE, FALSE, sizeof (CugRange)),
    .found = g_ptr_array_new (),
  };

  if (!judge_all_steps (self, run))
    {
      self->exposure = plan_has_exposed_memory (plan) ? CUG_EXPOSURE_PRESENT : CUG_EXPOSURE_ABSENT;
      judge_all_steps (self, run);
    }

  for (guint i = 0; i < self->n_steps; i++)
    list_watched_ranges (self, plan->steps->pdata[i], watched);
  self->watched = cug_range_index_new (plan, watched);
  return self;
}

void
cug_effects_free (CugEffects *self)
{
  g_free (self->judgements);
  cug_range_index_free (self->watched);
  g_ptr_array_unref (self->suspects);
  g_array_unref (self->extents);
  g_array_unref (self->ranges);
  g_ptr_array_unref (self->found);
  g_free (self);
}

static void
suspect_step (CugEffects *self, CugStep *step)
{
  if (!self->judgements[step->id].is_suspect)
    g_ptr_array_add (self->suspects, step);
  self->judgements[step->id].is_suspect = TRUE;
}

static void
suspect_watchers (CugEffects *self, const CugExtent *extent)
{
  g_ptr_array_set_size (self->found, 0);
  cug_range_index_find (self->watched, TRUE, extent->start, extent->end, 0, self->found);
  cug_range_index_find (self->watched, FALSE, extent->start, extent->end, 0, self->found);

  for (guint i = 0; i < self->found->len; i++)
    suspect_step (self, ((CugRange *) self->found->pdata[i])->step);
}

static void
gather_suspects (CugEffects *self)
{
  guint64 edition = cug_address_book_get_edition ();

  if (edition == self->edition || cug_range_index_is_empty (self->watched))
    {
      self->edition = edition;
      return;
    }

  if (!cug_address_book_read_log (&self->edition, g_array_set_size (self->extents, 0)))
    for (guint i = 0; i < self->n_steps; i++)
      if (cug_range_index_get (self->watched, self->plan->steps->pdata[i]) != NULL)
        suspect_step (self, self->plan->steps->pdata[i]);

  for (guint i = 0; i < self->extents->len; i++)
    suspect_watchers (self, &g_array_index (self->extents, CugExtent, i));
}

/* A patched step stays a suspect. Only its new operation has been judged, and if the change is refused
 * it gets its old one back. */
static void
acquit_suspects (CugEffects *self, const GArray *patches)
{
  GPtrArray *kept = self->found;

  g_ptr_array_set_size (kept, 0);
  for (guint i = 0; i < patches->len; i++)
    {
      CugStep *step = cug_patches_get_step (patches, i);

      if (step->id < self->n_steps && self->judgements[step->id].is_suspect)
        g_ptr_array_add (kept, step);
    }

  for (guint i = 0; i < self->suspects->len; i++)
    self->judgements[((CugStep *) self->suspects->pdata[i])->id].is_suspect = FALSE;
  g_ptr_array_set_size (self->suspects, 0);

  for (guint i = 0; i < kept->len; i++)
    suspect_step (self, kept->pdata[i]);
}

static CugVerdict
refuse_first_exposure (GError **reason)
{
  return cug_verdict (reason, REBUILD,
                      "The graph now has handed-out memory, which a table of addresses may reach");
}

/* Which integers are addresses is the library's own concern, so a change in that never needs a flag. */
static CugVerdict
check_effect (const CugEffects *self, const CugStep *step, GError **reason)
{
  CugEffect judged = cug_effects_get (self, step), effect;
  const char *cause = NULL;

  if (judged == CUG_EFFECT_UNKNOWN && self->exposure == CUG_EXPOSURE_ABSENT &&
      cug_operation_names_exposed (cug_step_get_operation (step), self->plan->context))
    return refuse_first_exposure (reason);
  if (judged == CUG_EFFECT_UNKNOWN)
    return CUG_VERDICT_HOLDS;

  effect = judge_step (self, step, &cause);
  if (effect <= judged)
    return CUG_VERDICT_HOLDS;

  return cug_verdict (reason, REBUILD, "A node now needs more order, since %s",
                      effect == CUG_EFFECT_EXPOSED ? "its memory has been handed out" : cause);
}

CugVerdict
cug_effects_hold (CugEffects *self, const GArray *patches, GError **reason)
{
  CugVerdict verdict = CUG_VERDICT_HOLDS;

  if (self->exposure == CUG_EXPOSURE_ABSENT && plan_has_marks (self->plan))
    return refuse_first_exposure (reason);

  gather_suspects (self);
  for (guint i = 0; i < self->suspects->len && verdict == CUG_VERDICT_HOLDS; i++)
    verdict = check_effect (self, self->suspects->pdata[i], reason);
  for (guint i = 0; i < patches->len && verdict == CUG_VERDICT_HOLDS; i++)
    verdict = check_effect (self, cug_patches_get_step (patches, i), reason);

  if (verdict == CUG_VERDICT_HOLDS && self->suspects->len > 0)
    acquit_suspects (self, patches);
  return verdict;
}

void
cug_effects_follow (CugEffects *self, const GArray *patches)
{
  for (guint i = 0; i < patches->len; i++)
    {
      CugStep *step = cug_patches_get_step (patches, i);

      if (step->id >= self->n_steps)
        continue;

      g_array_set_size (self->ranges, 0);
      list_watched_ranges (self, step, self->ranges);
      cug_range_index_renew (self->watched, step, self->ranges);
    }
}
