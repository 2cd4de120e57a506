/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program declares what a kernel reaches through a struct, and rebinds single nodes. */

/* It stands for another library's allocator, which gives many arrays one address in turn. */
void
make_stand_ins (Program *self)
{
  for (guint i = 0; i < G_N_ELEMENTS (self->stand_ins); i++)
    {
      self->stand_ins[i] = test_allocate (sizeof (guint32) * MAX_WORDS);
      g_ptr_array_add (self->kept, self->stand_ins[i]);
    }
}

static void
box_span (Span *span, CugBuffer *stand_in)
{
  span->route = ROUTE_DECLARED;
  span->stand_in = stand_in;
}

gboolean
box_operands (Program *self, Step *step)
{
  Span *span;

  if (!may_draw (self, DECLARATIONS) || step->kind != STEP_MIX || step->output.length == 0 ||
      step->input.length == 0 || one_in (self, 2))
    return FALSE;

  /* A word in two declared buffers could belong to either, so these start apart. */
  if (one_in (self, 3))
    {
      box_span (&step->output, self->stand_ins[0]);
      box_span (&step->input, self->stand_ins[1]);
      return TRUE;
    }

  /* A temporary has no address to put in a struct. */
  span = one_in (self, 2) ? &step->output : &step->input;
  box_span (span, span->block->is_temporary || one_in (self, 2) ? self->stand_ins[0] : NULL);
  return TRUE;
}

static CugBuffer *
slice_declared (const Span *span)
{
  Span plain = *span;

  plain.route = ROUTE_BUFFER;
  return slice_span (&plain);
}

/* The buffer whose address the struct was made with, or NULL if the span is not in a struct. */
static CugBuffer *
slice_boxed (const Span *span)
{
  if (span->route != ROUTE_DECLARED)
    return NULL;
  if (span->stand_in != NULL)
    return slice_of (span->stand_in, 0, sizeof (guint32) * span->length);

  return slice_declared (span);
}

static void
leave_stand_in (CugNode *node, const Span *span, CugBuffer *boxed)
{
  g_autoptr (CugBuffer) real = NULL;

  if (boxed == NULL || span->stand_in == NULL)
    return;

  real = slice_declared (span);
  assert_ok (cug_node_rebind (node, &boxed, 1, &real, 1, &error));
}

void
declare_step (CugNode *node, const Step *step)
{
  g_autoptr (CugBuffer) written = slice_boxed (&step->output);
  g_autoptr (CugBuffer) read = slice_boxed (&step->input);

  if (!step_is_declared (step))
    return;

  assert_ok (
      cug_node_declare_access (node, &read, read != NULL, &written, written != NULL, &error));
  leave_stand_in (node, &step->output, written);
  leave_stand_in (node, &step->input, read);
}

/* One of the blocks that @plan has an operand in, if that still has a buffer. */
static Block *
choose_used_block (Program *self, Plan *plan)
{
  g_autoptr (GPtrArray) spans = plan_list_spans (plan);
  const Span *span = spans->len > 0 ? spans->pdata[choose (self, spans->len)] : NULL;

  return span != NULL && span_is_named (span) && span->block->buffer != NULL ? span->block : NULL;
}

static void
move_span (Program *self, Step *step, Span *span, const NodeSwap *swap)
{
  const Span replaced = *span;

  if (span->block != swap->original || !span_is_named (span))
    return;

  span->block = swap->replacement;
  span->wrapper = WRAPPER_NONE;
  derive_key (self, step, span, &replaced);
}

/* Returns FALSE if an address that is not declared is in the way. */
static gboolean
move_operands (Program *self, Step *step, const NodeSwap *swap)
{
  if (step->was_claimed || span_is_bare_address (&step->output) ||
      span_is_bare_address (&step->input))
    return FALSE;

  move_span (self, step, &step->output, swap);
  move_span (self, step, &step->input, swap);
  for (guint i = 0; i < step->n_bodies; i++)
    for (guint j = 0; j < step->bodies[i]->n_steps; j++)
      if (!move_operands (self, &step->bodies[i]->steps[j], swap))
        return FALSE;

  return TRUE;
}

gboolean
choose_node_swap (Program *self, Plan *root, Step *step, NodeSwap *swap)
{
  swap->original = choose_used_block (self, &(Plan){ .steps = { *step }, .n_steps = 1 });
  swap->replacement =
      one_in (self, 2) ? choose_used_block (self, root) : self->buffers[choose (self, N_BUFFERS)];
  if (swap->original == NULL || swap->replacement == NULL ||
      swap->original->length != swap->replacement->length)
    return FALSE;

  note (self, "try b%u to b%u", swap->original->id, swap->replacement->id);
  return move_operands (self, step, swap);
}
