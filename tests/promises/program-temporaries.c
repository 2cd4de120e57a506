/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program uses temporaries, and shares workspaces. */

#define MAX_STAGES 3

/* The words lie at the end of temporaries of several sizes, so that workspaces have to grow. */
static Block *
new_temporary (Program *self, gpointer owner)
{
  Block *block = add_block (self, one_in (self, 4) ? MAX_WORDS : MAX_WORDS / 2);
  gsize padding = one_in (self, 2) ? 0 : 128U << choose (self, 6);
  gsize size = sizeof (guint32) * block->length;
  g_autoptr (CugMemoryResource) resource = NULL;
  g_autoptr (CugBuffer) whole = NULL;

  note (self, "b%u = a temporary of %u words after %zu bytes", block->id, block->length, padding);
  if (CUG_IS_GRAPH (owner))
    assert_ok (whole = cug_graph_add_temporary (owner, padding + size, &error));
  else
    {
      assert_ok (resource = cug_temporary_memory_resource_new (test_get_device (), &error));
      assert_ok (whole = cug_memory_resource_allocate (resource, padding + size, owner, &error));
    }

  block->is_temporary = TRUE;
  block->buffer = padding > 0 ? slice_of (whole, padding, size) : g_object_ref (whole);
  g_ptr_array_add (self->kept, block->buffer);
  return block;
}

Step
open_temporary (Program *self, gpointer owner)
{
  Block *block = new_temporary (self, owner);
  Step step = { .kind = STEP_FILL, .output = { .block = block, .length = block->length } };

  if (block->length == MAX_WORDS / 2 && one_in (self, 2))
    {
      step.kind = STEP_COPY;
      step.input = choose_span (self, block->length);
    }

  choose_pattern (self, &step);
  g_ptr_array_add (self->temporaries, block);
  return step;
}

/* Mostly one of the latest, so that the others end early and their bytes are used again. */
Block *
choose_temporary (Program *self)
{
  guint count = self->temporaries->len;

  if (count == 0 || one_in (self, 2))
    return NULL;

  return self->temporaries
      ->pdata[count - 1 - choose (self, one_in (self, 3) ? count : MIN (count, 2))];
}

CugWorkspace *
choose_workspace (Program *self)
{
  if (!may_draw (self, TEMPORARIES) || one_in (self, 3))
    return NULL;

  /* Its executables go on sharing it. */
  if (self->workspace != NULL && one_in (self, 8))
    {
      note (self, "replace the workspace");
      if (one_in (self, 2))
        cug_workspace_close (self->workspace);
      g_clear_object (&self->workspace);
    }

  if (self->workspace == NULL)
    assert_ok (self->workspace = cug_workspace_new (test_get_device (), &error));
  return self->workspace;
}

static void
append_mix (Program *self, Definition *target, Block *output, Block *input)
{
  Draft draft = { .step = { .kind = STEP_MIX } };

  draft.step.output = choose_span_in (self, output, MAX_WORDS / 2);
  draft.step.input = choose_span_in (self, input, MAX_WORDS / 2);
  choose_pattern (self, &draft.step);
  append_after (self, target, &draft, find_conflicts (target->plan, &draft.step));
}

/* Gives @target a new temporary, which is filled after the steps of @after. */
static Block *
append_temporary (Program *self, Definition *target, guint after)
{
  Block *block = new_temporary (self, target->graph);
  Draft fill = { { STEP_FILL, { .block = block, .length = block->length } } };

  choose_pattern (self, &fill.step);
  append_after (self, target, &fill, after);
  return block;
}

/* The body writes another temporary after its last use of @input, which the next round still needs. */
static void
append_loop (Program *self, Definition *target, Block *output, Block *input)
{
  g_auto (Draft) child = { .step = { .kind = STEP_CHILD } };
  Definition body = new_definition ();

  note (self, "build {");
  append_mix (self, &body, output, input);
  append_mix (self, &body, output, append_temporary (self, &body, 1));
  note (self, "}");

  add_body (&child, enclose_in_loop (self, body));
  append_after (self, target, &child, find_conflicts (target->plan, &child.step));
}

/* Branches of temporaries that meet in @result, which is all the other memory that they use. */
static Definition *
define_branches (Program *self, Block *result)
{
  gboolean has_loops = cug_device_has_feature (test_get_device (), CUG_FEATURE_CONDITIONALS);
  Definition definition = new_definition ();

  note (self, "build {");
  for (guint n_branches = 1 + choose (self, 2); n_branches > 0; n_branches--)
    {
      Block *previous = NULL;

      for (guint n_stages = 1 + choose (self, MAX_STAGES); n_stages > 0; n_stages--)
        {
          guint last = previous != NULL ? 1U << definition.plan->n_steps >> 1 : 0;
          Block *block = append_temporary (self, &definition, last);

          if (previous != NULL)
            append_mix (self, &definition, block, previous);
          previous = block;
        }

      if (has_loops && one_in (self, 3))
        append_loop (self, &definition, result, previous);
      else
        append_mix (self, &definition, result, previous);
    }

  note (self, "}");
  return store_definition (self, definition);
}

/* Other launches mostly conflict, and so the program orders them. Only a workspace links these. */
void
share_workspace (Program *self)
{
  guint first = choose (self, N_BUFFERS), stream = choose (self, N_STREAMS);
  CugWorkspace *workspace = choose_workspace (self);
  Block *results[2];

  if (workspace == NULL)
    return;

  /* The first is launched before the second may make the workspace grow. */
  for (guint i = 0; i < G_N_ELEMENTS (results); i++)
    {
      results[i] = self->buffers[(first + i) % N_BUFFERS];
      instantiate_into (self, &self->executables[i], define_branches (self, results[i]), workspace);
      launch_on_stream (self, &self->executables[i], (stream + i) % N_STREAMS);
    }

  for (guint i = 0; i < 4; i++)
    launch_on_stream (self, &self->executables[i % 2], (stream + i % 2) % N_STREAMS);
  for (guint i = 0; i < G_N_ELEMENTS (results); i++)
    check_block (self, results[i]);
}
