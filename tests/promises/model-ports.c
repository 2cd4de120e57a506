/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "model.h"

/* What ports mean: which operands belong to them, and how those move. */

typedef struct
{
  const Ports *ports;
  gboolean is_clear;
  gboolean has_changed;
} Binding;

/* An empty slice is a place in its block, which may be the end of a port. */
static gboolean
span_meets_port (const Span *span, const Span *port)
{
  if (span->length > 0)
    return spans_overlap (span, port);

  return span->block == port->block && span->offset - port->offset <= port->length;
}

/* A port also moves an address in an integer or a struct, but not one in device memory. */
static void
bind_span (Span *span, gboolean written, gpointer data)
{
  Binding *binding = data;
  Span reach = *span;
  guint owner = 0;

  if (span_is_bare_address (span))
    reach.length = 1;
  else if (!span_is_named (span))
    return;

  for (guint i = 0; i < binding->ports->n_memory; i++)
    {
      const Span *port = &binding->ports->memory[i];

      if (!span_meets_port (&reach, port))
        continue;

      binding->is_clear &= owner == 0 && span->offset >= port->offset &&
                           span->offset + span->length <= port->offset + port->length;
      owner = i + 1;
    }

  binding->has_changed |= span->port != owner;
  span->port = owner;
}

static void
bind_step (Step *self, Binding *binding)
{
  bind_span (&self->output, TRUE, binding);
  bind_span (&self->input, FALSE, binding);
  self->was_claimed |= (self->output.port != 0 && span_is_bare_address (&self->output)) ||
                       (self->input.port != 0 && span_is_bare_address (&self->input));
  if (self->factor != NULL)
    self->values[0] = binding->ports->numbers[self->factor->index];

  for (guint i = 0; i < self->n_bodies; i++)
    for (guint j = 0; j < self->bodies[i]->n_steps; j++)
      bind_step (&self->bodies[i]->steps[j], binding);
}

gboolean
step_bind_ports (Step *self, const Ports *ports)
{
  Binding binding = { .ports = ports, .is_clear = TRUE };

  bind_step (self, &binding);
  return binding.is_clear;
}

static void
try_binding (Span *span, gboolean written, gpointer binding)
{
  Span copy = *span;

  bind_span (&copy, written, binding);
}

gboolean
step_has_clear_ports (Step *self, const Ports *ports)
{
  Binding binding = { .ports = ports, .is_clear = TRUE };

  step_foreach_span (self, try_binding, &binding);
  return binding.is_clear && !binding.has_changed;
}

void
plan_bind_ports (Plan *self)
{
  for (guint i = 0; i < self->n_steps; i++)
    g_assert_true (step_bind_ports (&self->steps[i], &self->ports));
}

typedef struct
{
  guint port;
  const Span *from;
  const Span *to;
} Move;

static void
move_user (Span *span, gboolean written, gpointer data)
{
  const Move *move = data;

  if (span->port != move->port)
    return;

  span->block = move->to->block;
  span->offset += move->to->offset - move->from->offset;
  span->wrapper = WRAPPER_NONE;
}

void
plan_set_memory_port (Plan *self, guint index, const Span *value)
{
  Move move = { .port = index + 1, .from = &self->ports.memory[index], .to = value };

  plan_foreach_span (self, move_user, &move);
  self->ports.memory[index] = *value;
}

void
plan_set_number_port (Plan *self, guint index, guint32 value)
{
  g_autoptr (GPtrArray) steps = plan_list_steps (self);

  self->ports.numbers[index] = value;
  for (guint i = 0; i < steps->len; i++)
    {
      Step *step = steps->pdata[i];

      if (step->factor != NULL && step->factor->index == index)
        step->values[0] = value;
    }
}

static gboolean
follow_users (Plan *self, guint index, const GPtrArray *before, const GPtrArray *after)
{
  const Span old = self->ports.memory[index];
  Span *port = &self->ports.memory[index];
  gboolean is_first = TRUE;

  for (guint i = 0; i < before->len; i++)
    {
      const Span *was = before->pdata[i], *is = after->pdata[i];
      int start = (int) is->offset - (int) (was->offset - old.offset);

      if (was->port != index + 1)
        continue;
      if (start < 0 || start + old.length > is->block->length)
        return FALSE;
      if (!is_first && (port->block != is->block || port->offset != (guint) start))
        return FALSE;

      *port = (Span){ .block = is->block, .offset = start, .length = old.length };
      is_first = FALSE;
    }

  return TRUE;
}

gboolean
plan_follow_rebind (Plan *self, Plan *before)
{
  g_autoptr (GPtrArray) old_spans = plan_list_spans (before);
  g_autoptr (GPtrArray) new_spans = plan_list_spans (self);
  gboolean are_whole = TRUE;

  for (guint i = 0; i < self->ports.n_memory; i++)
    are_whole &= follow_users (self, i, old_spans, new_spans);
  return are_whole;
}

gboolean
plan_has_aliased_port (Plan *self)
{
  g_autoptr (GPtrArray) spans = plan_list_spans (self);

  for (guint i = 0; i < self->ports.n_memory; i++)
    for (guint j = 0; j < spans->len; j++)
      {
        const Span *span = spans->pdata[j];

        if (span->port != i + 1 && span->block == self->ports.memory[i].block)
          return TRUE;
      }

  return FALSE;
}
