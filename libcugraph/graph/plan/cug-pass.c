/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/plan/cug-pass-private.h"

typedef struct
{
  const char *outcome;
  const char *reason;
  const CugVertex *first;
  guint count;
} Note;

CugPassRun *
cug_pass_run_new (const CugPass *pass, CugPlan *plan)
{
  CugPassRun *self = g_new0 (CugPassRun, 1);

  self->pass = pass;
  self->plan = plan;
  self->notes = g_array_new (FALSE, FALSE, sizeof (Note));
  return self;
}

void
cug_pass_run_free (gpointer run)
{
  CugPassRun *self = run;

  if (self->state != NULL)
    self->pass->free_state (self->state);
  g_array_unref (self->notes);
  g_free (self->summary);
  g_free (self);
}

void
cug_pass_run_note (CugPassRun *self, const CugStep *step, const char *outcome, const char *reason)
{
  Note fresh = { .outcome = outcome, .reason = reason, .first = step->vertex, .count = 1 };

  for (guint i = 0; i < self->notes->len; i++)
    {
      Note *note = &g_array_index (self->notes, Note, i);

      if (g_str_equal (note->outcome, outcome) && g_str_equal (note->reason, reason))
        {
          note->count++;
          return;
        }
    }

  g_array_append_val (self->notes, fresh);
}

void
cug_pass_run_explain (const CugPassRun *self, GString *text)
{
  g_string_append_printf (text, "%s: %s\n", self->pass->name, self->summary);

  for (guint i = 0; i < self->notes->len; i++)
    {
      const Note *note = &g_array_index (self->notes, Note, i);
      g_autofree char *first = cug_vertex_describe (note->first);

      if (note->count == 1)
        g_string_append_printf (text, "  1 node %s, %s: %s.\n", note->outcome, first, note->reason);
      else
        g_string_append_printf (text, "  %u nodes %s, such as %s: %s.\n", note->count,
                                note->outcome, first, note->reason);
    }
}
