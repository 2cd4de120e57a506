/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "model.h"

/* What temporaries mean: they are blocks like any other, but a launch finds nothing in them. */

G_STATIC_ASSERT (MAX_WORDS < 32);

static guint32
get_word_mask (const Span *span)
{
  return ((1U << span->length) - 1) << span->offset;
}

static gboolean
was_written (const Span *span, const GPtrArray *writes)
{
  guint32 missing;

  if (!span_is_temporary (span))
    return TRUE;

  missing = get_word_mask (span);
  for (guint i = 0; i < writes->len; i++)
    if (((Span *) writes->pdata[i])->block == span->block)
      missing &= ~get_word_mask (writes->pdata[i]);

  /* An empty operand has no words to miss, but may be all that is left of its temporary. */
  return missing == 0 && span->length > 0;
}

/* @writes lists the spans that are sure to have been written. */
static gboolean
reads_only_written (Plan *self, GPtrArray *writes)
{
  for (Step *step = self->steps; step < self->steps + self->n_steps; step++)
    {
      guint n_sure = writes->len;

      if (!was_written (&step->input, writes))
        return FALSE;
      if (step->kind > STEP_COPY && !was_written (&step->output, writes))
        return FALSE;
      if (!step->disabled && span_is_temporary (&step->output))
        g_ptr_array_add (writes, &step->output);

      for (guint i = 0; i < step->n_bodies; i++)
        {
          if (!reads_only_written (step->bodies[i], writes))
            return FALSE;
          if (step->kind != STEP_CHILD || step->disabled)
            g_ptr_array_set_size (writes, (int) n_sure);
        }
    }

  return TRUE;
}

gboolean
plan_may_read_unwritten (Plan *self)
{
  g_autoptr (GPtrArray) writes = g_ptr_array_new ();

  return !reads_only_written (self, writes);
}
