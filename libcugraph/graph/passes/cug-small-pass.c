/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* SMALL_AS_KERNELS runs small fills and copies as kernels, which start sooner than the copy engines
 * do. A step that is a kernel stays one, whatever size an update gives it. */

#include "graph/passes/cug-small-pass-private.h"

#include "kernel/cug-launch-private.h"

#define SMALL_SIZE (32 << 10)

static gboolean
may_have_forms (const CugOperation *operation)
{
  return operation->klass->describe != NULL && cug_operation_as_launch (operation) == NULL;
}

static gboolean
can_be_kernel (const CugStep *step)
{
  CugDescription description;

  cug_operation_describe (cug_step_get_operation (step), step->block->plan->context,
                          CUG_FORM_KERNEL, &description);
  return description.node.type == CU_GRAPH_NODE_TYPE_KERNEL;
}

/* Returns 0 for a node that is no fill or copy of the driver's. */
static guint64
count_transferred_bytes (const CUgraphNodeParams *node)
{
  const CUDA_MEMCPY3D *copy = &node->memcpy.copyParams;

  if (node->type == CU_GRAPH_NODE_TYPE_MEMSET)
    return node->memset.width * node->memset.height * node->memset.elementSize;

  return node->type == CU_GRAPH_NODE_TYPE_MEMCPY ? copy->WidthInBytes * copy->Height * copy->Depth
                                                 : 0;
}

static gboolean
run_small (CugPassRun *run, GError **error)
{
  guint n_transfers = 0, n_small = 0;

  for (guint i = 0; i < run->plan->steps->len; i++)
    {
      CugStep *step = run->plan->steps->pdata[i];
      CugDescription usual;
      guint64 size;

      if (step->vertex == NULL || !may_have_forms (step->vertex->operation))
        continue;

      cug_operation_describe (step->vertex->operation, run->plan->context, step->form, &usual);
      size = count_transferred_bytes (&usual.node);
      n_transfers += size > 0;

      if (size > SMALL_SIZE)
        cug_pass_run_note (run, step, "left to the driver", "it writes more than 32 KiB");
      else if (can_be_kernel (step))
        {
          step->form = CUG_FORM_KERNEL;
          n_small += size > 0;
        }
      else if (size > 0)
        cug_pass_run_note (run, step, "left to the driver", "no kernel can reach its memory");
    }

  run->summary =
      g_strdup_printf ("%u of %u fills and copies run as kernels.", n_small, n_transfers);
  return TRUE;
}

static CugVerdict
small_holds (CugPassRun *run, const GArray *patches, GError **reason)
{
  for (guint i = 0; i < patches->len; i++)
    {
      const CugStep *step = cug_patches_get_step (patches, i);

      if (step->form != CUG_FORM_KERNEL || can_be_kernel (step))
        continue;

      (void) cug_fail (reason, UPDATE_REFUSED,
                       "It runs as a kernel, which cannot reach its new memory");
      cug_step_blame (step, reason);
      return g_array_index (patches, CugPatch, i).is_new ? CUG_VERDICT_REBUILD
                                                         : CUG_VERDICT_REFUSED;
    }

  return CUG_VERDICT_HOLDS;
}

const CugPass cug_small_pass = {
  .name = "SMALL_AS_KERNELS",
  .flag = CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS,
  .run = run_small,
  .holds = small_holds,
};
