/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Every plan needs this pass. It lays the temporaries out in a workspace, where two share bytes only
 * if all uses of one are fully ordered before all uses of the other.
 *
 * A temporary is needed from its first use to the horizon of its last, and those whose times are apart
 * can share. Within a branch that runs beside others, all times reach to where the branches join. So
 * there a temporary takes over the place of an earlier one of its size, if their uses are ordered.
 *
 * One step that nothing precedes, such as one that derives a constant from a weight, pushes all earlier
 * horizons out to itself. So the tiny temporaries of such steps are set apart, and the times of the
 * others reach only to the last temporary that they are not ordered before. */

#include "graph/passes/cug-temporaries-pass-private.h"

#include "cug-macros-private.h"
#include "graph/plan/analysis/cug-moments-private.h"
#include "graph/plan/analysis/cug-packing-private.h"
#include "memory/cug-temporary-private.h"

/* With more first or last uses than this that are not ordered, a temporary goes by its time alone. */
#define MOST_OUTER_USES 4

/* How many earlier temporaries of its size it looks at. */
#define MOST_CANDIDATES 16

/* The tiny temporaries together have at most this part of the largest one's size. */
#define TINY_FRACTION 16

/* How many pairs of temporaries may be compared in order to shorten their times. */
#define MOST_COMPARISONS (1 << 20)

typedef struct
{
  const CugStep *steps[MOST_OUTER_USES];
  guint count; /* may exceed that */
} Uses;

typedef struct
{
  const CugAllocation *allocation;
  const CugStep *first_user;
  gboolean is_written;
  gboolean is_apart; /* it shares no bytes */
  guint first;
  guint last;
  Uses firsts;
  Uses lasts;
  guint tenancy;
  guint previous; /* the index + 1 of the next candidate of its class */
} Temporary;

typedef struct
{
  CugPlan *plan;
  CugMoments *moments;
  GArray *temporaries; /* in order of first use */
  GHashTable *indices; /* allocation → its index + 1 */
  GHashTable
      *carried; /* a step at the end of a special link → indices of the temporaries before it */
} Layout;

static Temporary *
get_temporary (const Layout *self, guint index)
{
  return &g_array_index (self->temporaries, Temporary, index);
}

static gboolean
any_use_precedes (const Layout *self, const Uses *uses, const CugStep *step)
{
  for (guint i = 0; i < MIN (uses->count, MOST_OUTER_USES); i++)
    if (uses->steps[i] == step || cug_moments_are_ordered (self->moments, uses->steps[i], step))
      return TRUE;

  return FALSE;
}

static void
append_use (Uses *uses, const CugStep *step)
{
  if (uses->count < MOST_OUTER_USES)
    uses->steps[uses->count] = step;
  uses->count++;
}

/* A temporary that a loop uses lives for the whole loop. */
static const CugStep *
find_outermost_loop (const CugStep *step)
{
  const CugStep *found = step;

  for (; step != NULL; step = step->block->owner)
    if (cug_operation_is_conditional (cug_step_get_operation (step)) &&
        cug_conditional_get_type (step->vertex->operation) == CU_GRAPH_COND_TYPE_WHILE)
      found = step;

  return found;
}

static void
note_use (const Layout *self, Temporary *temporary, const CugStep *user)
{
  const CugStep *step = find_outermost_loop (user);
  Uses *lasts = &temporary->lasts;

  temporary->first = MIN (temporary->first, cug_moments_get_start (self->moments, step));
  temporary->last = MAX (temporary->last, cug_moments_get_horizon (self->moments, step));
  if (!any_use_precedes (self, &temporary->firsts, step))
    append_use (&temporary->firsts, step);

  for (guint i = lasts->count; lasts->count <= MOST_OUTER_USES && i-- > 0;)
    if (lasts->steps[i] == step || cug_moments_are_ordered (self->moments, lasts->steps[i], step))
      lasts->steps[i] = lasts->steps[--lasts->count];
  append_use (lasts, step);
}

static guint
find_temporary (Layout *self, const CugAllocation *allocation, const CugStep *user)
{
  guint number = GPOINTER_TO_UINT (g_hash_table_lookup (self->indices, allocation));
  Temporary fresh = { .allocation = allocation, .first_user = user, .first = G_MAXUINT };

  if (number > 0)
    return number - 1;

  g_array_append_val (self->temporaries, fresh);
  g_hash_table_insert (self->indices, (gpointer) allocation,
                       GUINT_TO_POINTER (self->temporaries->len));
  return self->temporaries->len - 1;
}

/* A step may run beside the one that its programmatic link comes from, and so counts as a user of all
 * that this one uses. */
static void
carry_across_link (Layout *self, const CugStep *step, const CugStep *before)
{
  const GArray *earlier = g_hash_table_lookup (self->carried, before);
  GArray *own = g_hash_table_lookup (self->carried, step);
  guint first_new;

  if (own == NULL)
    {
      own = g_array_new (FALSE, FALSE, sizeof (guint));
      g_hash_table_insert (self->carried, (gpointer) step, own);
    }

  first_new = own->len;
  if (earlier != NULL)
    g_array_append_vals (own, earlier->data, earlier->len);

  CUG_FOR_EACH_OPERAND (operand, cug_step_get_operation (before))
    if (cug_operand_get_temporary (operand) != NULL)
      {
        guint index = find_temporary (self, cug_operand_get_temporary (operand), before);

        g_array_append_val (own, index);
      }

  for (guint i = first_new; i < own->len; i++)
    note_use (self, get_temporary (self, g_array_index (own, guint, i)), step);
}

static void
survey_step (Layout *self, const CugStep *step)
{
  for (guint i = 0; i < step->n_links; i++)
    if (cug_edge_data_is_special (cug_step_get_link (step, i)->data))
      carry_across_link (self, step, cug_step_get_link (step, i)->step);

  CUG_FOR_EACH_OPERAND (operand, cug_step_get_operation (step))
    if (cug_operand_get_temporary (operand) != NULL)
      {
        guint index = find_temporary (self, cug_operand_get_temporary (operand), step);

        get_temporary (self, index)->is_written |= (operand->access & CUG_ACCESS_WRITE) != 0;
        note_use (self, get_temporary (self, index), step);
      }
}

static gboolean
note_writes (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const Layout *self = data;

  CUG_FOR_EACH_OPERAND (operand, vertex->operation)
    {
      guint number = GPOINTER_TO_UINT (
          g_hash_table_lookup (self->indices, cug_operand_get_temporary (operand)));

      if (number > 0 && (operand->access & CUG_ACCESS_WRITE))
        get_temporary (self, number - 1)->is_written = TRUE;
    }

  return TRUE;
}

/* A writer in the body of a disabled conditional has no step, but counts as any disabled writer does. */
static gboolean
check_all_written (Layout *self, GError **error)
{
  for (guint i = 0; i < self->temporaries->len; i++)
    {
      const Temporary *temporary = get_temporary (self, i);

      if (!temporary->is_written)
        cug_topology_walk (self->plan->root->topology, note_writes, self);
      if (!temporary->is_written && temporary->allocation->size > 0)
        return cug_vertex_fail (
            temporary->first_user->vertex, error, INVALID_ARGUMENT,
            "It reads a temporary that no node writes. A temporary has no contents "
            "between launches: fill it first, or use an ordinary buffer");
    }

  return TRUE;
}

static gboolean
are_all_uses_ordered (const Layout *self, const Temporary *earlier, const Temporary *later)
{
  if (earlier->lasts.count > MOST_OUTER_USES || later->firsts.count > MOST_OUTER_USES)
    return FALSE;

  for (guint i = 0; i < earlier->lasts.count; i++)
    for (guint j = 0; j < later->firsts.count; j++)
      if (!cug_moments_are_ordered (self->moments, earlier->lasts.steps[i], later->firsts.steps[j]))
        return FALSE;

  return TRUE;
}

/* Takes an earlier temporary whose place @later can have out of a list of candidates, or gives NULL. */
static const Temporary *
take_predecessor (const Layout *self, guint *list, const GArray *tenancies, const Temporary *later)
{
  for (guint n_tried = 0; *list != 0 && n_tried < MOST_CANDIDATES;)
    {
      Temporary *earlier = get_temporary (self, *list - 1);
      gboolean is_over =
          g_array_index (tenancies, CugTenancy, earlier->tenancy).last < later->first;

      if (!is_over && !are_all_uses_ordered (self, earlier, later))
        {
          list = &earlier->previous;
          n_tried++;
          continue;
        }

      *list = earlier->previous;
      if (!is_over)
        return earlier;
    }

  return NULL;
}

static guint64
get_aligned_size (const Temporary *temporary)
{
  return (temporary->allocation->size + CUG_TEMPORARY_ALIGNMENT - 1) / CUG_TEMPORARY_ALIGNMENT *
         CUG_TEMPORARY_ALIGNMENT;
}

/* Returns the first class of size that is not tiny. */
static guint
find_tiny_classes (const Layout *self)
{
  guint64 totals[CUG_N_SIZE_CLASSES] = { 0 }, largest = 0, total = 0;
  guint first = 0;

  for (guint i = 0; i < self->temporaries->len; i++)
    {
      guint64 size = get_aligned_size (get_temporary (self, i));

      totals[cug_size_get_class (size)] += size;
      largest = MAX (largest, size);
    }

  while (first < CUG_N_SIZE_CLASSES - 1 && total + totals[first] <= largest / TINY_FRACTION)
    total += totals[first++];

  return first;
}

static int
compare_first_uses (gconstpointer a, gconstpointer b)
{
  guint first = (*(Temporary *const *) a)->first, second = (*(Temporary *const *) b)->first;

  return CUG_COMPARE (first, second);
}

/* @large is in order of first use. Returns whether the one at @index now ends sooner. */
static gboolean
shorten_time (const Layout *self, const GPtrArray *large, guint index, guint *n_comparisons)
{
  Temporary *temporary = large->pdata[index];
  guint end = index, last;

  while (end + 1 < large->len && ((Temporary *) large->pdata[end + 1])->first <= temporary->last)
    end++;

  *n_comparisons += end - index;
  last = end;
  while (last > index && are_all_uses_ordered (self, temporary, large->pdata[last]))
    last--;

  if (last == end)
    return FALSE;

  temporary->last = ((Temporary *) large->pdata[last])->first;
  return TRUE;
}

static void
set_tiny_apart (const Layout *self)
{
  g_autoptr (GPtrArray) large = g_ptr_array_new (), tiny = g_ptr_array_new ();
  guint first_large = find_tiny_classes (self), n_comparisons = 0;
  gboolean has_gained = FALSE;

  for (guint i = 0; i < self->temporaries->len; i++)
    {
      Temporary *temporary = get_temporary (self, i);
      gboolean is_tiny = cug_size_get_class (get_aligned_size (temporary)) < first_large;

      g_ptr_array_add (is_tiny ? tiny : large, temporary);
    }

  g_ptr_array_sort (large, compare_first_uses);
  for (guint i = 0; i < large->len && n_comparisons < MOST_COMPARISONS; i++)
    has_gained |= shorten_time (self, large, i, &n_comparisons);

  for (guint i = 0; has_gained && i < tiny->len; i++)
    ((Temporary *) tiny->pdata[i])->is_apart = TRUE;
}

static GArray *
list_tenancies (const Layout *self)
{
  GArray *tenancies = g_array_new (FALSE, FALSE, sizeof (CugTenancy));
  guint candidates[CUG_N_SIZE_CLASSES] = { 0 };

  for (guint i = 0; i < self->temporaries->len; i++)
    {
      Temporary *temporary = get_temporary (self, i);
      guint64 size = get_aligned_size (temporary);
      guint *list = &candidates[cug_size_get_class (size)];
      const Temporary *earlier;
      CugTenancy *tenancy;

      if (temporary->is_apart)
        continue;

      earlier = take_predecessor (self, list, tenancies, temporary);
      temporary->tenancy = earlier != NULL ? earlier->tenancy : tenancies->len;
      if (earlier == NULL)
        g_array_append_vals (tenancies, &(CugTenancy){ .first = temporary->first }, 1);

      tenancy = &g_array_index (tenancies, CugTenancy, temporary->tenancy);
      tenancy->last = MAX (tenancy->last, temporary->last);
      tenancy->size = MAX (tenancy->size, size);
      temporary->previous = *list;
      *list = i + 1;
    }

  return tenancies;
}

/* Bytes that are reused later leave PARALLEL more to run side by side. So this finds about the longest
 * delay that keeps the workspace within the plan's budget. */
static guint64
pack_within_budget (const Layout *self, GArray *tenancies)
{
  CugTenancy *all = (CugTenancy *) tenancies->data;
  guint delay = self->plan->workspace_budget > 0 ? self->plan->steps->len : 0;

  for (;; delay /= 2)
    {
      guint64 size;

      for (guint i = 0; i < tenancies->len; i++)
        all[i].last += delay;
      size = cug_pack_tenancies (all, tenancies->len);
      if (delay == 0 || size <= self->plan->workspace_budget)
        return size;

      for (guint i = 0; i < tenancies->len; i++)
        all[i].last -= delay;
    }
}

static char *
place_temporaries (const Layout *self)
{
  g_autoptr (GArray) tenancies = list_tenancies (self);
  g_autofree char *packed = NULL, *apart = NULL;
  CugPlan *plan = self->plan;
  guint64 total = 0;

  plan->workspace_size = pack_within_budget (self, tenancies);
  plan->offsets = g_hash_table_ref (self->indices);
  for (guint i = 0; i < self->temporaries->len; i++)
    {
      const Temporary *temporary = get_temporary (self, i);
      guint64 offset = plan->workspace_size;

      if (temporary->is_apart)
        plan->workspace_size += get_aligned_size (temporary);
      else
        offset = g_array_index (tenancies, CugTenancy, temporary->tenancy).offset;

      total += temporary->allocation->size;
      g_hash_table_insert (plan->offsets, (gpointer) temporary->allocation,
                           cug_address_to_pointer (offset));
    }

  packed = g_format_size_full (plan->workspace_size, G_FORMAT_SIZE_IEC_UNITS);
  apart = g_format_size_full (total, G_FORMAT_SIZE_IEC_UNITS);
  return g_strdup_printf ("%u of them, which have %s in all, take %s of the workspace.%s",
                          self->temporaries->len, apart, packed,
                          plan->workspace_budget > 0
                              ? " To stay that small, some keep their order under PARALLEL."
                              : "");
}

static gboolean
has_temporaries (const CugPlan *plan)
{
  for (guint i = 0; i < plan->steps->len; i++)
    if (cug_operation_uses_temporaries (cug_step_get_operation (plan->steps->pdata[i])))
      return TRUE;

  return FALSE;
}

static gboolean
run_temporaries (CugPassRun *run, GError **error)
{
  g_autoptr (CugMoments) moments = NULL;
  g_autoptr (GHashTable) indices = NULL, carried = NULL;
  g_autoptr (GArray) temporaries = NULL;
  const GPtrArray *steps;
  Layout layout;

  if (!has_temporaries (run->plan))
    return TRUE;

  moments = cug_moments_new (run->plan);
  temporaries = g_array_new (FALSE, FALSE, sizeof (Temporary));
  indices = g_hash_table_new (NULL, NULL);
  carried = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  layout = (Layout){
    .plan = run->plan,
    .moments = moments,
    .temporaries = temporaries,
    .indices = indices,
    .carried = carried,
  };

  steps = cug_moments_get_steps (moments);
  for (guint i = 0; i < steps->len; i++)
    survey_step (&layout, steps->pdata[i]);
  if (!check_all_written (&layout, error))
    return FALSE;

  if (run->plan->workspace_budget == 0)
    set_tiny_apart (&layout);
  run->summary = place_temporaries (&layout);
  return TRUE;
}

/* The union of the operation's accesses to a temporary. */
static CugAccess
get_access_to (const CugOperation *operation, const CugAllocation *temporary)
{
  CugAccess access = CUG_ACCESS_NONE;

  CUG_FOR_EACH_OPERAND (operand, operation)
    if (cug_operand_get_temporary (operand) == temporary)
      access |= operand->access;

  return access;
}

static gboolean
has_accesses_of (const CugOperation *operation, const CugOperation *other)
{
  CUG_FOR_EACH_OPERAND (operand, other)
    {
      const CugAllocation *temporary = cug_operand_get_temporary (operand);

      if (temporary != NULL &&
          get_access_to (operation, temporary) != get_access_to (other, temporary))
        return FALSE;
    }

  return TRUE;
}

static CugVerdict
temporaries_hold (CugPassRun *run, const GArray *patches, GError **reason)
{
  for (guint i = 0; i < patches->len; i++)
    {
      const CugPatch *patch = &g_array_index (patches, CugPatch, i);
      const CugOperation *now = cug_step_get_operation (patch->step);

      if (patch->before == NULL ||
          (has_accesses_of (now, *patch->before) && has_accesses_of (*patch->before, now)))
        continue;

      (void) cug_fail (reason, UPDATE_REFUSED,
                       "It uses other temporaries, which need a new layout");
      cug_step_blame (patch->step, reason);
      return CUG_VERDICT_REBUILD;
    }

  return CUG_VERDICT_HOLDS;
}

const CugPass cug_temporaries_pass = {
  .name = "Temporaries",
  .run = run_temporaries,
  .holds = temporaries_hold,
};
