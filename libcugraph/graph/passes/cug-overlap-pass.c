/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* OVERLAP launches a kernel while the one before it still runs. Both become their overlapping forms,
 * which wait at their entry for all that came before, and the link between them becomes programmatic. */

#include "graph/passes/cug-overlap-pass-private.h"

#include "kernel/cug-launch-private.h"

/* Returns why the step, which is a kernel, cannot be at either end of a programmatic link, or NULL. */
static const char *
find_obstacle (const CugStep *step)
{
  const CugLaunch *launch = cug_operation_as_launch (cug_step_get_operation (step));

  if (!cug_step_is_enabled (step))
    return "it is disabled";
  if (step->block->topology->in_body)
    return "it is in the body of a conditional";
  if (cug_operation_sets_condition (&launch->operation))
    return "it sets a condition";

  return cug_launch_explain_no_overlap (launch);
}

static void
use_overlapping_form (CugStep *step)
{
  step->function = cug_launch_get_overlapping ((const CugLaunch *) cug_step_get_operation (step));
}

static gboolean
is_kernel (const CugStep *step)
{
  return cug_operation_as_launch (cug_step_get_operation (step)) != NULL;
}

static gboolean
run_overlap (CugPassRun *run, GError **error)
{
  const CUgraphEdgeData programmatic = {
    .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
    .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
  };
  guint n_kernels = 0, n_overlapping = 0;

  for (guint i = 0; i < run->plan->steps->len; i++)
    {
      CugStep *step = run->plan->steps->pdata[i];
      const char *obstacle = NULL;
      CugLink *link;

      if (!is_kernel (step))
        continue;

      n_kernels++;
      link = step->n_links == 1 ? cug_step_get_link (step, 0) : NULL;
      if (link == NULL || !is_kernel (link->step))
        obstacle = "it does not follow just one other kernel";
      if (obstacle == NULL)
        obstacle = find_obstacle (step);

      if (obstacle != NULL)
        cug_pass_run_note (run, step, "not launched early", obstacle);
      else if (find_obstacle (link->step) != NULL)
        cug_pass_run_note (run, link->step, "not overlapped by the next kernel",
                           find_obstacle (link->step));
      else
        {
          use_overlapping_form (link->step);
          use_overlapping_form (step);
          link->data = programmatic;
          n_overlapping++;
        }
    }

  run->summary = g_strdup_printf ("%u of %u kernels are launched while the one before still runs.",
                                  n_overlapping, n_kernels);
  return TRUE;
}

/* A programmatic link is safe only as long as the kernels at its ends wait. */
static CugVerdict
overlap_holds (CugPassRun *run, const GArray *patches, GError **reason)
{
  for (guint i = 0; i < patches->len; i++)
    {
      const CugStep *step = cug_patches_get_step (patches, i);
      const char *obstacle = step->function != NULL ? find_obstacle (step) : NULL;

      if (obstacle == NULL)
        continue;

      (void) cug_fail (reason, UPDATE_REFUSED,
                       "Its launch overlaps its neighbours', which it can no longer do, since %s",
                       obstacle);
      cug_step_blame (step, reason);
      return cug_step_is_enabled (step) ? CUG_VERDICT_REBUILD : CUG_VERDICT_REFUSED;
    }

  return CUG_VERDICT_HOLDS;
}

static void
overlap_follow (CugPassRun *run, GArray *patches)
{
  for (guint i = 0; i < patches->len; i++)
    if (cug_patches_get_step (patches, i)->function != NULL)
      use_overlapping_form (cug_patches_get_step (patches, i));
}

const CugPass cug_overlap_pass = {
  .name = "OVERLAP",
  .flag = CUG_INSTANTIATE_FLAGS_OVERLAP,
  .run = run_overlap,
  .holds = overlap_holds,
  .follow = overlap_follow,
};
