/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* A random program's buffers, and its work on streams. */

/* Small numbers are common, so that each branch of a conditional is taken. */
static guint32
choose_value (Program *self)
{
  return one_in (self, 2) ? choose (self, 3) : g_rand_int (self->generator);
}

Block *
add_block (Program *self, guint length)
{
  Block *block = g_new (Block, 1);

  *block = (Block){ .id = self->blocks->len, .length = length };
  g_ptr_array_add (self->blocks, block);
  return block;
}

Block *
new_block (Program *self, guint length)
{
  guint resource = choose (self, N_RESOURCES), stream = choose (self, N_STREAMS + 1);
  Block *block = add_block (self, length);

  if (may_draw (self, WRAPPERS) && one_in (self, 3) && place_in_arena (self, block))
    return block;

  /* The first two resources share a pool. */
  block->memory_class = MAX (resource, 1);
  note (self, "b%u = %u words from resource %u", block->id, length, resource);
  assert_ok (block->buffer = cug_memory_resource_allocate (
                 self->resources[resource], sizeof (guint32) * length,
                 stream < N_STREAMS ? self->streams[stream] : NULL, &error));
  return block;
}

void
drop_block (Program *self, Block *block)
{
  gboolean closing = one_in (self, 2) && !block->is_lent;

  note (self, "%s b%u", closing ? "close" : "drop", block->id);
  if (closing)
    cug_buffer_close (block->buffer);
  g_clear_object (&block->buffer);
}

Span
choose_span_in (Program *self, Block *block, guint length)
{
  Span span = { .block = block, .length = length };

  /* Only its address tells what an empty span of foreign memory belongs to, so it stays inside. */
  span.offset = choose (self, block->length - MAX (length, (guint) block->is_foreign) + 1);
  if (length > 0 && !block->is_temporary)
    span.wrapper = choose_wrapper (self);
  return span;
}

Span
choose_span (Program *self, guint length)
{
  Block *block = length > 0 ? choose_temporary (self) : NULL;

  if (block == NULL)
    block = self->buffers[choose (self, N_BUFFERS)];
  return choose_span_in (self, block, length);
}

static guint
choose_length (Program *self)
{
  /* Whether an empty slice belongs to a port depends on which wrapper of the memory each has. */
  gboolean may_be_empty = !may_draw (self, PORTS) || !may_draw (self, WRAPPERS);

  return may_be_empty && one_in (self, 16) ? 0 : 1 + choose (self, MAX_WORDS / 2);
}

void
choose_pattern (Program *self, Step *step)
{
  static const guint widths[] = { 1, 2, 4, 4, 4, 8, 12 };

  for (guint i = 0; i < G_N_ELEMENTS (step->values); i++)
    step->values[i] = choose_value (self);
  do
    step->width = widths[choose (self, G_N_ELEMENTS (widths))];
  while (4 * step->output.length % step->width != 0);
}

StepKind
choose_kind (Program *self)
{
  return one_in (self, 2) ? STEP_MIX : one_in (self, 2) ? STEP_FILL : STEP_COPY;
}

Step
choose_step (Program *self, StepKind kind)
{
  Step step = { kind };

  do
    {
      step.output = choose_span (self, choose_length (self));
      if (kind != STEP_FILL)
        step.input =
            choose_span (self, kind == STEP_COPY ? step.output.length : choose_length (self));
    }
  while (!step_is_valid (&step));

  choose_pattern (self, &step);
  return step;
}

void
enqueue_step (const Step *step, CugStream *stream)
{
  g_auto (Call) call = make_call (step);
  g_autoptr (CugBuffer) output = call.kernel == NULL ? slice_span (&step->output) : NULL;
  g_autoptr (CugBuffer) input = call.kernel == NULL ? slice_span (&step->input) : NULL;
  g_autoptr (GBytes) pattern = g_bytes_new (step->values, step->width);

  if (step->kind == STEP_FILL)
    assert_ok (cug_buffer_fill_pattern (output, pattern, stream, &error));
  else if (step->kind == STEP_COPY)
    assert_ok (cug_buffer_copy_to (input, output, stream, &error));
  else
    assert_ok (cug_kernel_launch (call.kernel, stream, CUG_LAUNCH_CONFIG (1, 1), call.arguments,
                                  call.n_arguments, &error));
}

typedef struct
{
  guint own;
  guint awaited;
} Ordering;

static void
order_span (Span *span, gboolean written, gpointer data)
{
  Ordering *ordering = data;
  Block *block = span->block;

  /* It is for the library to order the launches that share a workspace. */
  if (block->is_temporary)
    return;

  ordering->awaited |= block->writer | (written ? block->readers : 0);
  block->readers = written ? 0 : block->readers | ordering->own;
  if (written)
    block->writer = ordering->own;
}

void
order_step (Program *self, Step *step, guint stream)
{
  Ordering ordering = { 1U << stream };

  step_foreach_span (step, order_span, &ordering);
  for (guint i = 0; i < N_STREAMS; i++)
    if (i != stream && (ordering.awaited & 1U << i))
      assert_ok (cug_stream_wait_stream (self->streams[stream], self->streams[i], &error));
}

static void
run_on_any_stream (Program *self, Step *step)
{
  guint stream = choose (self, N_STREAMS);

  note (self, "s%u: ", stream);
  step_print (step, self->log);
  order_step (self, step, stream);
  enqueue_step (step, self->streams[stream]);
  step_run (step);
}

void
run_step (Program *self)
{
  Step step = choose_step (self, choose_kind (self));

  run_on_any_stream (self, &step);
}

Block *
renew_buffer (Program *self)
{
  Block **slot = &self->buffers[choose (self, N_BUFFERS)];
  Step fill = { STEP_FILL };

  if (*slot != NULL)
    drop_block (self, *slot);

  /* At the start, this fills every slot. */
  for (slot = self->buffers; slot < self->buffers + N_BUFFERS; slot++)
    if (*slot == NULL || (*slot)->buffer == NULL)
      {
        *slot = new_block (self, one_in (self, 4) ? MAX_WORDS : MAX_WORDS / 2);
        fill.output = (Span){ *slot, 0, (*slot)->length };
        choose_pattern (self, &fill);
        run_on_any_stream (self, &fill);
      }

  return fill.output.block;
}

void
replace_buffer (Program *self)
{
  renew_buffer (self);
}

void
check_span_on (Program *self, const Span *span, CugBuffer *buffer, guint stream)
{
  Block *block = span->block;
  guint32 words[MAX_WORDS];

  note (self, "s%u: read b%u", stream, block->id);
  order_step (self, &(Step){ .input = { block } }, stream);
  g_assert_cmpuint (cug_buffer_get_size (buffer), ==, sizeof *words * span->length);
  assert_ok (cug_buffer_read_data (buffer, words + span->offset, sizeof *words * span->length,
                                   self->streams[stream], &error));

  for (guint i = span->offset; i < span->offset + span->length; i++)
    if (words[i] != block->words[i])
      {
        note (self, "b%u[%u] is %#x, but should be %#x", block->id, i, words[i], block->words[i]);
        g_assert_cmphex (words[i], ==, block->words[i]);
      }
}

void
check_block_on (Program *self, Block *block, guint stream)
{
  check_span_on (self, &(Span){ .block = block, .length = block->length }, block->buffer, stream);
}

void
check_block (Program *self, Block *block)
{
  check_block_on (self, block, choose (self, N_STREAMS));
}

void
read_buffer (Program *self)
{
  check_block (self, self->buffers[choose (self, N_BUFFERS)]);
}

/* The old stream goes with its work pending. */
void
replace_stream (Program *self)
{
  guint index = choose (self, N_STREAMS);
  g_autoptr (CugStream) old = self->streams[index];

  note (self, "replace s%u", index);
  self->streams[index] = test_new_stream ();
  assert_ok (cug_stream_wait_stream (self->streams[index], old, &error));
  if (one_in (self, 2))
    cug_stream_close (old);
}
