/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "model.h"

/* One thread runs each, so that overlapping operands have one right result. */
const char model_kernels[] =
    "__global__ void mix (unsigned *out, int n_out, const unsigned *in, int n_in, unsigned k) {\n"
    "  for (int i = 0; i < n_out; i++)\n"
    "    out[i] = out[i] * 3 + (n_in > 0 ? in[i % n_in] : 0) + k * (i + 1);\n"
    "}\n"
    "__global__ void count_down (unsigned *left) { *left = *left - 1 < 4 ? *left - 1 : 0; }\n";

static guint32 *
get_words (const Span *span)
{
  return span->block != NULL ? span->block->words + span->offset : NULL;
}

static void
run_body (const Step *self, guint index)
{
  if (index < self->n_bodies)
    plan_run (self->bodies[index]);
}

void
step_run (const Step *self)
{
  guint32 *out = get_words (&self->output), *in = get_words (&self->input);

  if (self->disabled)
    return;

  switch (self->kind)
    {
    case STEP_FILL:
      for (guint i = 0; i < 4 * self->output.length; i++)
        ((guint8 *) out)[i] = ((const guint8 *) self->values)[i % self->width];
      break;
    case STEP_COPY:
      memcpy (out, in, sizeof *out * self->output.length);
      break;
    case STEP_MIX:
      for (guint i = 0; i < self->output.length; i++)
        out[i] = out[i] * 3 + (self->input.length > 0 ? in[i % self->input.length] : 0) +
                 self->values[0] * (i + 1);
      break;
    case STEP_COUNT_DOWN:
      --*out;
      break;
    case STEP_CHILD:
      run_body (self, 0);
      break;
    case STEP_IF:
      run_body (self, *in == 0);
      break;
    case STEP_SWITCH:
      run_body (self, *in);
      break;
    case STEP_WHILE:
      while (*in != 0)
        run_body (self, 0);
      break;
    }
}

void
step_foreach_span (Step *self, SpanFunc func, gpointer data)
{
  if (self->output.block != NULL)
    func (&self->output, TRUE, data);
  if (self->input.block != NULL)
    func (&self->input, FALSE, data);

  for (guint i = 0; i < self->n_bodies; i++)
    for (guint j = 0; j < self->bodies[i]->n_steps; j++)
      step_foreach_span (&self->bodies[i]->steps[j], func, data);
}

static gboolean
overlap (const Span *a, const Span *b)
{
  return a->block == b->block &&
         MAX (a->offset, b->offset) < MIN (a->offset + a->length, b->offset + b->length);
}

typedef struct
{
  Step *other;
  const Span *span;
  gboolean written;
  gboolean found;
} Search;

static void
compare_span (Span *span, gboolean written, gpointer data)
{
  Search *search = data;

  search->found |= (written || search->written) && overlap (span, search->span);
}

static void
search_other (Span *span, gboolean written, gpointer data)
{
  Search *search = data;

  search->span = span;
  search->written = written;
  if (!search->found)
    step_foreach_span (search->other, compare_span, search);
}

gboolean
step_conflicts (Step *self, Step *other)
{
  Search search = { other };

  step_foreach_span (self, search_other, &search);
  return search.found;
}

gboolean
step_is_valid (const Step *self)
{
  return self->kind != STEP_COPY || !overlap (&self->output, &self->input);
}

static void
print_span (const Span *span, GString *text)
{
  if (span->block != NULL)
    g_string_append_printf (text, " b%u[%u:%u]", span->block->id, span->offset,
                            span->offset + span->length);
}

void
step_print (const Step *self, GString *text)
{
  static const char *const names[] = { "fill",  "copy", "mix",    "count-down",
                                       "child", "if",   "switch", "while" };

  g_string_append (text, self->disabled ? "disabled " : "");
  g_string_append (text, names[self->kind]);
  print_span (&self->output, text);
  print_span (&self->input, text);
  if (self->kind == STEP_FILL || self->kind == STEP_MIX)
    g_string_append_printf (text, " %#x", self->values[0]);
  if (self->kind == STEP_FILL)
    g_string_append_printf (text, " width %u", self->width);
  if (self->after != 0)
    g_string_append_printf (text, " after %#x", self->after);
}

Plan *
plan_copy (const Plan *self)
{
  Plan *copy = g_memdup2 (self, sizeof *self);

  for (Step *step = copy->steps; step < copy->steps + copy->n_steps; step++)
    for (guint i = 0; i < step->n_bodies; i++)
      step->bodies[i] = plan_copy (step->bodies[i]);
  return copy;
}

static void
step_clear (Step *self)
{
  for (guint i = 0; i < self->n_bodies; i++)
    plan_free (self->bodies[i]);
}

void
plan_free (Plan *self)
{
  for (guint i = 0; i < self->n_steps; i++)
    step_clear (&self->steps[i]);
  g_free (self);
}

void
plan_run (const Plan *self)
{
  for (guint i = 0; i < self->n_steps; i++)
    step_run (&self->steps[i]);
}

void
plan_remove (Plan *self, guint index)
{
  guint below = (1U << index) - 1;

  step_clear (&self->steps[index]);
  self->n_steps--;
  for (guint i = index; i < self->n_steps; i++)
    {
      Step *step = &self->steps[i];

      *step = step[1];
      step->after = (step->after & below) | (step->after >> 1 & ~below);
    }
}

static void
list_steps (Plan *self, GPtrArray *list)
{
  for (Step *step = self->steps; step < self->steps + self->n_steps; step++)
    {
      g_ptr_array_add (list, step);
      for (guint i = 0; i < step->n_bodies; i++)
        list_steps (step->bodies[i], list);
    }
}

GPtrArray *
plan_list_steps (Plan *self)
{
  GPtrArray *list = g_ptr_array_new ();

  list_steps (self, list);
  return list;
}

guint
plan_get_ancestors (const Plan *self, guint index)
{
  guint ancestors = self->steps[index].after;

  for (guint i = index; i-- > 0;)
    if (ancestors & 1U << i)
      ancestors |= self->steps[i].after;
  return ancestors;
}

gboolean
plan_has_race (Plan *self)
{
  for (guint i = 0; i < self->n_steps; i++)
    {
      guint ancestors = plan_get_ancestors (self, i);
      Step *step = &self->steps[i];

      for (guint j = 0; j < i; j++)
        if (!(ancestors & 1U << j) && step_conflicts (step, &self->steps[j]))
          return TRUE;
      for (guint j = 0; j < step->n_bodies; j++)
        if (plan_has_race (step->bodies[j]))
          return TRUE;
    }

  return FALSE;
}

static StepKind
get_node_class (const Step *step)
{
  return step->kind == STEP_COUNT_DOWN ? STEP_MIX : step->kind;
}

gboolean
plan_has_shape_of (const Plan *self, const Plan *other)
{
  if (self->n_steps != other->n_steps)
    return FALSE;

  for (guint i = 0; i < self->n_steps; i++)
    {
      const Step *a = &self->steps[i], *b = &other->steps[i];

      if (get_node_class (a) != get_node_class (b) || a->after != b->after ||
          a->n_bodies != b->n_bodies)
        return FALSE;
      for (guint j = 0; j < a->n_bodies; j++)
        if (!plan_has_shape_of (a->bodies[j], b->bodies[j]))
          return FALSE;
    }

  return TRUE;
}

static gboolean
has_conditional (const Step *step)
{
  for (guint i = 0; step->kind == STEP_CHILD && i < step->bodies[0]->n_steps; i++)
    if (has_conditional (&step->bodies[0]->steps[i]))
      return TRUE;

  return step->kind > STEP_CHILD;
}

static gboolean
moves_in_place (const Step *step, const Span *a, const Span *b, gboolean parallel)
{
  if (a->block == b->block && a->offset == b->offset && a->length == b->length)
    return TRUE;

  return !parallel && (step->kind > STEP_COPY || a->block->memory_class == b->block->memory_class);
}

gboolean
plan_updates_in_place (const Plan *self, const Plan *other, gboolean parallel)
{
  for (guint i = 0; i < self->n_steps; i++)
    {
      const Step *a = &self->steps[i], *b = &other->steps[i];

      if (!moves_in_place (a, &a->output, &b->output, parallel) ||
          !moves_in_place (a, &a->input, &b->input, parallel) ||
          (a->kind == STEP_FILL && (a->width > 4) != (b->width > 4)) ||
          (a->disabled != b->disabled && has_conditional (a)))
        return FALSE;
      for (guint j = 0; j < a->n_bodies; j++)
        if (!plan_updates_in_place (a->bodies[j], b->bodies[j], parallel))
          return FALSE;
    }

  return TRUE;
}
