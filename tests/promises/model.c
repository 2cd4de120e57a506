/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "model.h"

static guint32 *
get_words (const Span *span)
{
  return span->block != NULL ? span->block->words + span->offset : NULL;
}

static void
run_steps (const Plan *self)
{
  for (guint i = 0; i < self->n_steps; i++)
    step_run (&self->steps[i]);
}

static void
run_mix (const Step *self)
{
  guint32 *out = get_words (&self->output), *in = get_words (&self->input);
  guint32 *variable = get_words (&self->variable);
  guint32 factor = self->values[0];

  if (variable != NULL)
    {
      *variable = *variable * 5 + factor + 1;
      factor = *variable;
    }

  for (guint i = 0; i < self->output.length; i++)
    out[i] =
        out[i] * 3 + (self->input.length > 0 ? in[i % self->input.length] : 0) + factor * (i + 1);
}

static void
run_body (const Step *self, guint index)
{
  if (index < self->n_bodies)
    plan_enter (self->bodies[index]);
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
      run_mix (self);
      break;
    case STEP_COUNT_DOWN:
      --*out;
      break;
    case STEP_DECIDE:
      *out = *in % 3;
      break;
    case STEP_CHILD:
      run_steps (self->bodies[0]);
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
  if (self->variable.block != NULL)
    func (&self->variable, TRUE, data);

  for (guint i = 0; i < self->n_bodies; i++)
    for (guint j = 0; j < self->bodies[i]->n_steps; j++)
      step_foreach_span (&self->bodies[i]->steps[j], func, data);
}

void
plan_foreach_span (Plan *self, SpanFunc func, gpointer data)
{
  for (guint i = 0; i < self->n_steps; i++)
    step_foreach_span (&self->steps[i], func, data);
}

static void
list_span (Span *span, gboolean written, gpointer list)
{
  g_ptr_array_add (list, span);
}

GPtrArray *
plan_list_spans (Plan *self)
{
  GPtrArray *list = g_ptr_array_new ();

  plan_foreach_span (self, list_span, list);
  return list;
}

gboolean
span_is_named (const Span *self)
{
  return self->route == ROUTE_BUFFER || self->route == ROUTE_DECLARED;
}

gboolean
span_is_bare_address (const Span *self)
{
  return self->route == ROUTE_INTEGER || self->route == ROUTE_STRUCT;
}

gboolean
span_is_temporary (const Span *self)
{
  return self->block != NULL && self->block->is_temporary;
}

gboolean
step_is_declared (const Step *self)
{
  return self->output.route == ROUTE_DECLARED || self->input.route == ROUTE_DECLARED;
}

gboolean
spans_overlap (const Span *a, const Span *b)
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

  search->found |= (written || search->written) && spans_overlap (span, search->span);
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
step_owns_handle (const Step *self)
{
  for (guint i = 0; i < self->n_bodies; i++)
    for (guint j = 0; j < self->bodies[i]->n_steps; j++)
      if (step_owns_handle (&self->bodies[i]->steps[j]))
        return TRUE;

  return self->input.route == ROUTE_HANDLE;
}

gboolean
step_is_valid (const Step *self)
{
  return self->kind != STEP_COPY || !spans_overlap (&self->output, &self->input);
}

static void
print_span (const Span *span, GString *text)
{
  static const char *const routes[] = {
    [ROUTE_BUFFER] = "",      [ROUTE_INTEGER] = "integer:",   [ROUTE_STRUCT] = "struct:",
    [ROUTE_TABLE] = "table:", [ROUTE_VARIABLE] = "variable:", [ROUTE_DECLARED] = "declared:",
  };
  static const char *const wrappers[] = {
    [WRAPPER_NONE] = "",
    [WRAPPER_WHOLE] = "rewrapped:",
    [WRAPPER_EXACT] = "wrapped-exactly:",
  };

  if (span->block == NULL)
    return;

  if (span->route == ROUTE_HANDLE)
    {
      g_string_append_printf (text, " handle:b%u(default %u)", span->block->id,
                              span->block->default_value);
      return;
    }

  g_string_append_printf (text, " %s%s%sb%u[%u:%u]", span->is_marked ? "marked:" : "",
                          routes[span->route], wrappers[span->wrapper], span->block->id,
                          span->offset, span->offset + span->length);
  if (span->port != 0)
    g_string_append_printf (text, "(port %u)", span->port - 1);
  if (span->key != NULL && (span->key != span->block || span->key_offset != span->offset))
    g_string_append_printf (text, "(for b%u[%u:])", span->key->id, span->key_offset);
}

void
step_print (const Step *self, GString *text)
{
  static const char *const names[] = {
    [STEP_FILL] = "fill",     [STEP_COPY] = "copy",
    [STEP_MIX] = "mix",       [STEP_COUNT_DOWN] = "count-down",
    [STEP_DECIDE] = "decide", [STEP_CHILD] = "child",
    [STEP_IF] = "if",         [STEP_SWITCH] = "switch",
    [STEP_WHILE] = "while",
  };

  g_string_append (text, self->disabled ? "disabled " : "");
  g_string_append (text, names[self->kind]);
  print_span (&self->output, text);
  print_span (&self->input, text);
  print_span (&self->variable, text);
  g_string_append (text, self->swapped ? " input-first" : "");
  if (self->kind == STEP_FILL || self->kind == STEP_MIX)
    g_string_append_printf (text, " %#x", self->values[0]);
  if (self->factor != NULL)
    g_string_append_printf (text, "(number %u)", self->factor->index);
  if (self->kind == STEP_FILL)
    g_string_append_printf (text, " width %u", self->width);
  if (self->after != 0)
    g_string_append_printf (text, " after %#x", self->after);
}

Plan *
plan_copy (const Plan *self)
{
  Plan *copy = g_memdup2 (self, sizeof *self);

  copy->marked = g_slist_copy (self->marked);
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
  g_slist_free (self->marked);
  g_free (self);
}

/* A child is part of its parent, so its handles are reset with the parent's. */
static void
reset_handles (const Plan *self)
{
  for (const Step *step = self->steps; step < self->steps + self->n_steps; step++)
    if (step->kind == STEP_CHILD)
      reset_handles (step->bodies[0]);
    else if (step->input.route == ROUTE_HANDLE)
      step->input.block->words[0] = step->input.block->default_value;
}

void
plan_enter (const Plan *self)
{
  reset_handles (self);
  run_steps (self);
}

void
plan_print (const Plan *self, guint indent, GString *text)
{
  for (guint i = 0; i < self->n_steps; i++)
    {
      const Step *step = &self->steps[i];

      g_string_append_printf (text, "\n%*s%u: ", (int) indent, "", i);
      step_print (step, text);
      for (guint j = 0; j < step->n_bodies; j++)
        {
          g_string_append_printf (text, "\n%*sbody %u", (int) indent + 2, "", j);
          plan_print (step->bodies[j], indent + 4, text);
        }
    }

  for (const GSList *link = self->marked; link != NULL; link = link->next)
    g_string_append_printf (text, "\n%*skeeps b%u", (int) indent, "", ((Block *) link->data)->id);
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

static gboolean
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

gboolean
plan_is_sound (Plan *self)
{
  return !plan_has_race (self) && !plan_may_read_unwritten (self);
}

gboolean
plan_is_valid (Plan *self)
{
  g_autoptr (GPtrArray) steps = plan_list_steps (self);

  for (guint i = 0; i < steps->len; i++)
    if (!step_is_valid (steps->pdata[i]))
      return FALSE;

  return TRUE;
}

static StepKind
get_node_class (const Step *step)
{
  return step->kind == STEP_COUNT_DOWN || step->kind == STEP_DECIDE ? STEP_MIX : step->kind;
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
span_pins_block (const Span *span, const Block *block)
{
  return span->block == block && span_is_bare_address (span);
}

static gboolean
plan_marks_block (const Plan *self, const Block *block)
{
  for (const Step *step = self->steps; step < self->steps + self->n_steps; step++)
    for (guint i = 0; i < step->n_bodies; i++)
      if (plan_marks_block (step->bodies[i], block))
        return TRUE;

  return g_slist_find (self->marked, block) != NULL;
}

static gboolean
may_hide_addresses (const Span *span)
{
  return span->route == ROUTE_STRUCT || span->route == ROUTE_TABLE;
}

gboolean
plan_pins_block (Plan *self, const Block *block)
{
  g_autoptr (GPtrArray) steps = plan_list_steps (self);
  gboolean is_marked = plan_marks_block (self, block);

  for (guint i = 0; i < steps->len; i++)
    {
      const Step *step = steps->pdata[i];

      if (span_pins_block (&step->output, block) || span_pins_block (&step->input, block))
        return TRUE;
      if (is_marked && (may_hide_addresses (&step->output) || may_hide_addresses (&step->input) ||
                        step->variable.block != NULL || step->kind == STEP_DECIDE))
        return TRUE;
    }

  return FALSE;
}

static gboolean
has_conditional (const Step *step)
{
  for (guint i = 0; step->kind == STEP_CHILD && i < step->bodies[0]->n_steps; i++)
    if (has_conditional (&step->bodies[0]->steps[i]))
      return TRUE;

  return step->kind > STEP_CHILD;
}

/* The steps of two plans of one shape, as plan_list_steps() gives them. */
typedef struct
{
  GPtrArray *before;
  GPtrArray *after;
  gboolean parallel;
  gboolean overlap;
} Update;

/* The index of the conditional that tests @handle, or G_MAXUINT. */
static guint
find_handle_owner (GPtrArray *steps, const Block *handle)
{
  for (guint i = 0; i < steps->len; i++)
    if (((Step *) steps->pdata[i])->input.block == handle)
      return i;

  return G_MAXUINT;
}

/* A conditional may get a new handle, with any default, but not that of another conditional. */
static gboolean
handle_changes_in_place (const Update *update, const Block *before, const Block *after)
{
  guint owner = find_handle_owner (update->before, before);
  guint former_owner = find_handle_owner (update->before, after);

  return find_handle_owner (update->after, after) == owner &&
         (former_owner == owner || former_owner == G_MAXUINT);
}

static gboolean
moves_in_place (const Update *update, const Step *step, const Span *a, const Span *b)
{
  if (a->route == ROUTE_HANDLE || b->route == ROUTE_HANDLE)
    return a->route == b->route && handle_changes_in_place (update, a->block, b->block);
  if (a->block == b->block && a->offset == b->offset && a->length == b->length &&
      a->route == b->route && a->table == b->table)
    return TRUE;
  if (a->block != b->block && (span_is_temporary (a) || span_is_temporary (b)))
    return FALSE;

  return !update->parallel &&
         (step->kind > STEP_COPY || a->block->memory_class == b->block->memory_class);
}

static gboolean
step_updates_in_place (const Update *update, const Step *a, const Step *b)
{
  if (a->kind == STEP_FILL && (a->width > 4) != (b->width > 4))
    return FALSE;
  if (a->disabled != b->disabled && (has_conditional (a) || update->overlap))
    return FALSE;

  return moves_in_place (update, a, &a->output, &b->output) &&
         moves_in_place (update, a, &a->input, &b->input) &&
         moves_in_place (update, a, &a->variable, &b->variable);
}

gboolean
plan_updates_in_place (Plan *self, Plan *other, CugInstantiateFlags flags)
{
  g_autoptr (GPtrArray) before = plan_list_steps (self);
  g_autoptr (GPtrArray) after = plan_list_steps (other);
  const Update update = {
    .before = before,
    .after = after,
    .parallel = (flags & CUG_INSTANTIATE_FLAGS_PARALLEL) != 0,
    .overlap = (flags & CUG_INSTANTIATE_FLAGS_OVERLAP) != 0,
  };

  for (guint i = 0; i < before->len; i++)
    if (!step_updates_in_place (&update, before->pdata[i], after->pdata[i]))
      return FALSE;

  return TRUE;
}
