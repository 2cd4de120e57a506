/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program rebinds executables. */

#define MAX_SWAPS 2

typedef struct
{
  Block *original;
  Block *replacement;
  gboolean used;
  gboolean overflows; /* since a setter gave a node more words than it had */
} Swap;

static void
swap_span (Span *span, gboolean written, gpointer data)
{
  Swap *swap = data;

  /* An empty slice at the end that a setter has grown lies wholly outside its key. */
  if (span->key == swap->original && (span->key_offset < span->key->length || span->length == 0))
    {
      span->block = swap->replacement;
      span->offset = span->key_offset;
      span->wrapper = WRAPPER_NONE;
      swap->used = TRUE;
      swap->overflows |= span->offset + span->length > swap->original->length;
    }
}

/* Moves the spans of @plan. Returns whether the swaps are valid arguments for rebind. */
static gboolean
apply_swaps (Plan *plan, Swap *swaps, guint count)
{
  g_autoptr (Plan) before = plan_copy (plan);
  gboolean valid = TRUE;

  for (Swap *swap = swaps; swap < swaps + count; swap++)
    {
      plan_foreach_span (plan, swap_span, swap);
      valid &= swap->used && !swap->overflows;
      valid &= swap->original->length == swap->replacement->length;
    }

  return valid && plan_is_valid (plan) && plan_follow_rebind (plan, before);
}

/* An operand that has come to lie beside an address of its own node may be taken for its target. */
static gboolean
has_met_bare_address (const Span *operand, const Span *other)
{
  return span_is_bare_address (other) && span_is_named (operand) &&
         operand->block == other->block && operand->key != operand->block;
}

static gboolean
has_unclear_keys (Plan *plan)
{
  g_autoptr (GPtrArray) steps = plan_list_steps (plan);

  for (guint i = 0; i < steps->len; i++)
    {
      const Step *step = steps->pdata[i];

      if (step->has_unclear_keys || step->was_claimed)
        return TRUE;
      if (has_met_bare_address (&step->output, &step->input) ||
          has_met_bare_address (&step->input, &step->output))
        return TRUE;
    }

  return FALSE;
}

/* The block's buffer, or a new wrapper of its memory. */
static CugBuffer *
choose_buffer_of (Program *self, Block *block)
{
  Span whole = choose_span_in (self, block, block->length);

  g_string_append_printf (self->log, " %sb%u", whole.wrapper != WRAPPER_NONE ? "rewrapped:" : "",
                          block->id);
  return slice_span (&whole);
}

static void
call_rebind (Program *self, Executable *target, const Swap *swaps, guint count, GError **refusal)
{
  g_autoptr (GPtrArray) originals = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GPtrArray) replacements = g_ptr_array_new_with_free_func (g_object_unref);

  note (self, "rebind e%td:", target - self->executables);
  for (guint i = 0; i < count; i++)
    {
      g_string_append (self->log, i > 0 ? "," : "");
      g_ptr_array_add (originals, choose_buffer_of (self, swaps[i].original));
      g_string_append (self->log, " to");
      g_ptr_array_add (replacements, choose_buffer_of (self, swaps[i].replacement));
    }

  if (!cug_graph_exec_rebind (target->exec, (CugBuffer **) originals->pdata, count,
                              (CugBuffer **) replacements->pdata, count, refusal))
    g_assert_nonnull (*refusal);
}

/* Rebinds @original, and at times another block with it. */
void
rebind_block (Program *self, Executable *target, Block *original)
{
  Swap swaps[MAX_SWAPS] = {
    { .original = original },
    { .original = self->buffers[choose (self, N_BUFFERS)] },
  };
  guint count = one_in (self, 3) && swaps[1].original != original ? 2 : 1;
  g_autoptr (Plan) plan = plan_copy (target->plan);
  g_autoptr (GError) refusal = NULL;
  gboolean is_pinned = FALSE, valid;

  for (guint i = 0; i < count; i++)
    {
      swaps[i].replacement = self->buffers[choose (self, N_BUFFERS)];
      is_pinned |=
          swaps[i].replacement != swaps[i].original && plan_pins_block (plan, swaps[i].original);
    }

  valid = apply_swaps (plan, swaps, count);
  if (has_unclear_keys (plan) || (valid && !is_pinned && !plan_is_sound (plan)))
    return;

  call_rebind (self, target, swaps, count, &refusal);
  if (valid && !is_pinned)
    {
      conclude_update (self, target, plan, refusal);
      return;
    }

  note (self, "it must be refused, since %s",
        is_pinned ? "an integer, a struct or a mark refers to an original" : "it is invalid");
  if (valid ||
      (is_pinned && !g_error_matches (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT)))
    g_assert_error (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_UPDATE_REFUSED);
  else
    g_assert_error (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT);

  if (valid || one_in (self, 4))
    launch_on_any_stream (self, target);
}

void
rebind_executable (Program *self)
{
  Executable *target = &self->executables[choose (self, N_EXECUTABLES)];

  if (target->exec != NULL)
    rebind_block (self, target, self->buffers[choose (self, N_BUFFERS)]);
}
