/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program saves a graph, and runs what it loads. That has memory of its own, so the model
 * goes back to where it was afterwards. */

void
save_something (void)
{
  g_autoptr (CugArchive) archive = checked (cug_archive_new (test_get_device (), &error));
  g_autoptr (CugGraph) graph = checked (cug_graph_new (test_get_device (), &error));
  g_autoptr (CugBuffer) buffer = test_allocate_filled (1, 0);
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_graph_add_input (graph, "x", CUG_ARG (buffer), &error));
  assert_ok (cug_archive_add_graph (archive, "main", graph, &error));
  g_bytes_unref (checked (cug_archive_to_bytes (archive, stream, &error)));
}

static char *
name_block (const Block *block)
{
  return g_strdup_printf ("b%u", block->id);
}

/* It shares the memory of the other graph in its file, and so shows what that one did. */
static CugGraph *
new_window (Program *self)
{
  CugGraph *graph = checked (cug_graph_new (test_get_device (), &error));

  for (guint i = 0; i < N_BUFFERS; i++)
    {
      g_autofree char *name = name_block (self->buffers[i]);

      assert_ok (cug_graph_add_output (graph, name, CUG_ARG (self->buffers[i]->buffer), &error));
    }

  return graph;
}

static void
check_window (Program *self, CugGraph *window, guint stream)
{
  for (guint i = 0; i < N_BUFFERS; i++)
    {
      Block *block = self->buffers[i];
      g_autofree char *name = name_block (block);
      g_autoptr (CugBuffer) buffer =
          cug_port_get_buffer (checked (cug_graph_get_port (window, name, &error)));

      check_span_on (self, &(Span){ .block = block, .length = block->length }, buffer, stream);
    }
}

/* No file moves an address in a table, or one of memory that none of its graphs names. */
static gboolean
may_refuse_to_save (Plan *plan)
{
  g_autoptr (GPtrArray) spans = plan_list_spans (plan);

  for (guint i = 0; i < spans->len; i++)
    {
      const Span *span = spans->pdata[i];

      if (span->route == ROUTE_TABLE ||
          (span_is_bare_address (span) && span->block->buffer == NULL))
        return TRUE;
    }

  return FALSE;
}

/* Returns NULL if saving was refused. */
static CugArchive *
save_and_load (Program *self, Definition *source, guint stream)
{
  g_autoptr (CugArchive) archive = checked (cug_archive_new (test_get_device (), &error));
  g_autoptr (CugGraph) window = new_window (self);
  g_autoptr (GError) refusal = NULL;
  g_autoptr (GBytes) bytes = NULL;

  for (guint i = 0; i < N_STREAMS; i++)
    if (i != stream)
      assert_ok (cug_stream_wait_stream (self->streams[stream], self->streams[i], &error));

  assert_ok (cug_archive_add_graph (archive, "main", source->graph, &error));
  assert_ok (cug_archive_add_graph (archive, "window", window, &error));
  bytes = cug_archive_to_bytes (archive, self->streams[stream], &refusal);
  if (bytes != NULL)
    return checked (cug_archive_new_from_bytes (test_get_device (), bytes, &error));

  note (self, "refused: %s", refusal->message);
  g_assert_error (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED);
  g_assert_true (may_refuse_to_save (source->plan));
  return NULL;
}

static void
run_loaded (Program *self, CugArchive *archive, const Plan *definition, guint stream)
{
  g_autoptr (CugGraph) graph = checked (cug_archive_get_graph (archive, "main", &error));
  g_autoptr (CugGraph) window = checked (cug_archive_get_graph (archive, "window", &error));
  g_autoptr (CugGraphExec) exec =
      checked (cug_graph_instantiate (graph, choose_flags (self), &error));
  g_autoptr (Plan) plan = plan_copy (definition);

  plan_bind_ports (plan);
  assert_ok (cug_graph_exec_launch (exec, self->streams[stream], &error));
  plan_enter (plan);
  check_window (self, window, stream);
  check_ports (self, exec, plan);
}

void
reload_graph (Program *self)
{
  Definition *source = &self->graphs[choose (self, N_GRAPHS)];
  guint stream = choose (self, N_STREAMS);
  g_autoptr (CugArchive) archive = NULL;
  g_autofree Block *before = NULL;

  if (source->graph == NULL)
    return;

  note (self, "s%u: save g%td, and run what is loaded", stream, source - self->graphs);
  archive = save_and_load (self, source, stream);
  if (archive == NULL)
    return;

  before = g_new (Block, self->blocks->len);
  for (guint i = 0; i < self->blocks->len; i++)
    before[i] = *(Block *) self->blocks->pdata[i];

  run_loaded (self, archive, source->plan, stream);

  for (guint i = 0; i < self->blocks->len; i++)
    *(Block *) self->blocks->pdata[i] = before[i];
}
