/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* The other ways in which a random program reaches its memory: wrappers, integers and tables. */

#define ARENA_SLOTS 64
#define ARENA_SLOT_SIZE 256

Arena
make_arena (void)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBuffer) table = test_allocate (sizeof (guint64));
  Arena arena = { .owner = test_allocate_filled (ARENA_SLOTS * ARENA_SLOT_SIZE, 0) };

  store_address (arena.owner, table, stream);
  test_read (table, &arena.address, sizeof arena.address);
  return arena;
}

/* A program uses no slot twice: only the address tells two foreign memories apart. */
gboolean
place_in_arena (Program *self, Block *block)
{
  guint64 address = self->arena->address + self->n_foreign_blocks * ARENA_SLOT_SIZE;

  if (self->n_foreign_blocks == ARENA_SLOTS)
    return FALSE;

  self->n_foreign_blocks++;
  block->is_foreign = TRUE;
  block->memory_class = 1;
  note (self, "b%u = %u words of foreign memory", block->id, block->length);
  assert_ok (block->buffer = cug_buffer_new_from_address (test_get_device (), address,
                                                          sizeof (guint32) * block->length,
                                                          G_OBJECT (self->arena->owner), &error));
  return TRUE;
}

Wrapper
choose_wrapper (Program *self)
{
  if (!may_draw (self, WRAPPERS) || one_in (self, 2))
    return WRAPPER_NONE;

  return one_in (self, 2) ? WRAPPER_WHOLE : WRAPPER_EXACT;
}

guint64
get_span_address (const Span *span)
{
  if (span->route == ROUTE_DECLARED && span->stand_in != NULL)
    return cug_buffer_get_address (span->stand_in);

  return cug_buffer_get_address (span->block->buffer) + sizeof (guint32) * span->offset;
}

static CugBuffer *
wrap_span (const Span *span)
{
  CugBuffer *wrapper;

  assert_ok (wrapper = cug_buffer_new_from_address (test_get_device (), get_span_address (span),
                                                    sizeof (guint32) * span->length,
                                                    G_OBJECT (span->block->buffer), &error));
  return wrapper;
}

CugBuffer *
slice_span (const Span *span)
{
  g_autoptr (CugBuffer) whole = NULL;

  if (span->block == NULL || span->route != ROUTE_BUFFER)
    return NULL;
  if (span->wrapper == WRAPPER_EXACT)
    return wrap_span (span);

  if (span->wrapper == WRAPPER_WHOLE)
    whole = wrap_span (&(Span){ .block = span->block, .length = span->block->length });
  else
    whole = g_object_ref (span->block->buffer);

  if (span->length == span->block->length)
    return g_steal_pointer (&whole);
  return slice_of (whole, sizeof (guint32) * span->offset, sizeof (guint32) * span->length);
}

/* The address of a marked block is stored by a kernel, so that only the mark can give it away. */
static CugBuffer *
make_table (Program *self, const Span *span)
{
  CugBuffer *table = test_allocate (sizeof (guint64));
  guint stream = choose (self, N_STREAMS);

  g_ptr_array_add (self->kept, table);
  if (span->is_marked)
    {
      g_autoptr (CugBuffer) words = slice_span (span);

      order_step (self, &(Step){ .input = *span }, stream);
      store_address (words, table, self->streams[stream]);
    }
  else
    assert_ok (cug_buffer_write_data (table, &(guint64){ get_span_address (span) },
                                      sizeof (guint64), self->streams[stream], &error));

  assert_ok (cug_stream_synchronize (self->streams[stream], &error));
  return table;
}

void
reroute_span (Program *self, Span *span, Route route, gboolean may_mark)
{
  if (route == ROUTE_BUFFER)
    return;

  /* An address just past the end would not lie in the block. */
  span->offset = MIN (span->offset, span->block->length - 1);
  span->wrapper = WRAPPER_NONE;
  span->is_marked = may_mark && one_in (self, 3);
  if (route == ROUTE_TABLE)
    span->table = make_table (self, span);
  span->route = route;

  if (!span->is_marked && !span->block->is_lent)
    {
      span->block->is_lent = TRUE;
      g_ptr_array_add (self->kept, g_object_ref (span->block->buffer));
    }
}

void
vary_step (Program *self, Step *step, gboolean may_mark)
{
  Span *span = one_in (self, 2) ? &step->output : &step->input;

  if (step->kind != STEP_MIX)
    return;

  step->factor = choose_factor (self);
  if (span->block->is_temporary)
    return;

  if (may_draw (self, INTEGERS) && one_in (self, 4))
    reroute_span (self, span, one_in (self, 4) ? ROUTE_STRUCT : ROUTE_INTEGER, may_mark);
  else if (may_draw (self, TABLES) && one_in (self, 4))
    reroute_span (self, span, ROUTE_TABLE, may_mark);
  else if (may_draw (self, GLOBALS) && one_in (self, 2))
    step->variable = (Span){ .block = self->variable, .length = 1, .route = ROUTE_VARIABLE };
}
