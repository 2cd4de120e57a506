/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/cug-plan-dot-private.h"

#include "graph/model/cug-dot-private.h"

static void
append_step_name (const CugDrawing *drawing, const CugStep *step)
{
  if (step->vertex != NULL)
    g_string_append_printf (drawing->text, "%s%u", drawing->prefix, step->vertex->index);
  else
    g_string_append_printf (drawing->text, "s%u", step->id);
}

static gboolean
draw_links (const CugDrawing *drawing, gpointer plan)
{
  const CugBlock *block = cug_plan_find_block (plan, drawing->topology);

  if (block == NULL)
    return FALSE;

  for (guint i = 0; i < block->order->len; i++)
    {
      const CugStep *step = cug_block_get (block, i);

      if (step->vertex == NULL)
        g_string_append_printf (drawing->text, "%*ss%u [shape=point];\n", drawing->indent, "",
                                step->id);

      for (guint j = 0; j < step->n_links; j++)
        {
          const CugLink *link = cug_step_get_link (step, j);

          g_string_append_printf (drawing->text, "%*s", drawing->indent, "");
          append_step_name (drawing, link->step);
          g_string_append (drawing->text, " -> ");
          append_step_name (drawing, step);
          cug_drawing_end_edge (drawing, link->data);
        }
    }

  return TRUE;
}

char *
cug_plan_to_dot (CugPlan *self, const CugTopology *topology)
{
  return cug_topology_to_dot (topology, draw_links, self);
}
