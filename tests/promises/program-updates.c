/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program runs executables, and changes them and their definitions. */

typedef enum
{
  EDIT_ENABLED,
  EDIT_VALUE,
  EDIT_OUTPUT,
  EDIT_OPERANDS,
} Edit;

void
clear_executable (Executable *executable)
{
  g_clear_pointer (&executable->nodes, g_ptr_array_unref);
  g_clear_pointer (&executable->plan, plan_free);
  g_clear_object (&executable->exec);
}

/* Returns NULL if it chose an empty slot. */
static Executable *
choose_executable (Program *self, const char *action)
{
  guint index = choose (self, N_EXECUTABLES);

  if (self->executables[index].exec == NULL)
    return NULL;

  note (self, "%s e%u", action, index);
  return &self->executables[index];
}

void
drop_executable (Program *self)
{
  Executable *target = choose_executable (self, "drop");

  if (target == NULL)
    return;

  if (one_in (self, 2))
    cug_graph_exec_close (target->exec);
  clear_executable (target);
}

static void
set_key (Span *span, gboolean written, gpointer unused)
{
  span->key = span->block;
  span->key_offset = span->offset;
}

static Plan *
take_snapshot (const Definition *definition)
{
  Plan *plan = plan_copy (definition->plan);

  step_foreach_span (&(Step){ .bodies = { plan }, .n_bodies = 1 }, set_key, NULL);
  return plan;
}

void
instantiate_graph (Program *self)
{
  Definition *source = &self->graphs[choose (self, N_GRAPHS)];
  Executable *target = &self->executables[choose (self, N_EXECUTABLES)];
  CugInstantiateFlags flags = choose (self, 2 * CUG_INSTANTIATE_FLAGS_OVERLAP);
  g_autoptr (GPtrArray) nodes = NULL;

  if (source->graph == NULL)
    return;

  /* Which kernels overlap depends on the GPU, so the model cannot tell which updates are refused. */
  if (!(flags & CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD))
    flags &= ~CUG_INSTANTIATE_FLAGS_OVERLAP;

  note (self, "e%td = g%td with flags %u", target - self->executables, source - self->graphs,
        flags);
  clear_executable (target);
  assert_ok (target->exec = cug_graph_instantiate (source->graph, flags, &error));
  target->plan = take_snapshot (source);
  target->nodes = g_ptr_array_new ();

  nodes = list_nodes (source->graph);
  for (guint i = 0; i < nodes->len; i++)
    {
      CugNode *own;

      assert_ok (own = cug_graph_exec_get_node (target->exec, nodes->pdata[i], &error));
      g_ptr_array_add (target->nodes, own);
    }
}

static void
launch (Program *self, Executable *target)
{
  Step whole = { STEP_CHILD, .bodies = { target->plan }, .n_bodies = 1 };
  guint stream = choose (self, N_STREAMS);

  note (self, "s%u: launch e%td", stream, target - self->executables);
  order_step (self, &whole, stream);
  assert_ok (cug_graph_exec_launch (target->exec, self->streams[stream], &error));
  step_run (&whole);
}

void
launch_executable (Program *self)
{
  Executable *target = &self->executables[choose (self, N_EXECUTABLES)];

  if (target->exec != NULL)
    launch (self, target);
}

/* Takes @plan if the update was applied, and launches to see what the executable does now. */
static void
conclude (Program *self, Executable *target, const Plan *plan, const GError *error)
{
  CugInstantiateFlags flags = cug_graph_exec_get_flags (target->exec);

  if (error == NULL)
    {
      plan_free (target->plan);
      target->plan = plan_copy (plan);
    }
  else
    {
      note (self, "refused: %s", error->message);
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_UPDATE_REFUSED);
      g_assert_false (flags & CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD);
      g_assert_false (
          plan_updates_in_place (target->plan, plan, flags & CUG_INSTANTIATE_FLAGS_PARALLEL));
    }

  if (!one_in (self, 3))
    launch (self, target);
}

static void
set_span (Span *span, Span fresh)
{
  *span = (Span){ fresh.block, fresh.offset, fresh.length, span->key, span->key_offset };
}

static Edit
edit_step (Program *self, Step *step)
{
  Edit edit = step->kind > STEP_MIX ? EDIT_ENABLED : choose (self, 4);
  Step fresh;

  if (edit == EDIT_ENABLED)
    step->disabled = !step->disabled;
  else if (edit == EDIT_VALUE && step->kind != STEP_COPY)
    choose_pattern (self, step);
  else if (edit == EDIT_OUTPUT || step->kind == STEP_FILL)
    {
      set_span (&step->output, choose_span (self, step->output.length));
      return EDIT_OUTPUT;
    }
  else
    {
      fresh = choose_step (self, step->kind);
      set_span (&step->output, fresh.output);
      set_span (&step->input, fresh.input);
      return EDIT_OPERANDS;
    }

  return edit;
}

static gboolean
edit_node (gpointer node, const Step *step, Edit edit, GError **error)
{
  g_autoptr (CugBuffer) output = edit >= EDIT_OUTPUT ? slice_span (&step->output) : NULL;
  g_autoptr (CugBuffer) input = edit == EDIT_OPERANDS ? slice_span (&step->input) : NULL;
  g_autoptr (GBytes) pattern = g_bytes_new (step->values, step->width);

  if (edit == EDIT_ENABLED)
    return cug_node_set_enabled (node, !step->disabled, error);
  if (step->kind == STEP_COPY)
    return cug_memcpy_node_update (node, output, input, 4L * step->output.length, error);
  if (step->kind == STEP_FILL)
    return edit == EDIT_VALUE ? cug_memset_node_set_pattern (node, pattern, error)
                              : cug_memset_node_set_destination (node, output, error);
  if (edit == EDIT_VALUE)
    return cug_kernel_node_set_argument (node, 4, CUG_ARG (step->values[0]), error);
  if (edit == EDIT_OUTPUT)
    return cug_kernel_node_set_argument (node, 0, CUG_ARG (output), error);

  return cug_kernel_node_set_arguments (
      node, CUG_ARGS (output, step->output.length, input, step->input.length, step->values[0]),
      error);
}

/* Tries to edit one of @nodes. Returns what @old would become, or NULL if that is nothing. */
static Plan *
edit_any (Program *self, const Plan *old, GPtrArray *nodes, GError **refusal)
{
  g_autoptr (Plan) plan = plan_copy (old);
  g_autoptr (GPtrArray) steps = plan_list_steps (plan);
  guint index = choose (self, MAX (steps->len, 1));
  Step *step;
  Edit edit;

  g_assert_cmpuint (nodes->len, ==, steps->len);
  if (steps->len == 0 || (step = steps->pdata[index])->fixed)
    return NULL;

  edit = edit_step (self, step);
  if (plan_has_race (plan))
    return NULL;

  note (self, "edit %u of node %u: ", edit, index);
  step_print (step, self->log);
  if (!step_is_valid (step))
    {
      assert_fails (edit_node (nodes->pdata[index], step, edit, &error), INVALID_ARGUMENT,
                    "*overlap*");
      return NULL;
    }

  if (!edit_node (nodes->pdata[index], step, edit, refusal))
    g_assert_nonnull (*refusal);
  return g_steal_pointer (&plan);
}

void
edit_graph (Program *self)
{
  Definition *target = &self->graphs[choose (self, N_GRAPHS)];
  g_autoptr (GPtrArray) nodes = NULL;
  g_autoptr (GError) refusal = NULL;
  Plan *plan;

  if (target->graph == NULL)
    return;

  note (self, "edit g%td", target - self->graphs);
  nodes = list_nodes (target->graph);
  if ((plan = edit_any (self, target->plan, nodes, &refusal)) == NULL)
    return;

  g_assert_no_error (refusal);
  plan_free (target->plan);
  target->plan = plan;
}

void
edit_executable (Program *self)
{
  Executable *target = choose_executable (self, "edit");
  g_autoptr (GError) refusal = NULL;
  g_autoptr (Plan) plan = NULL;

  if (target != NULL && (plan = edit_any (self, target->plan, target->nodes, &refusal)) != NULL)
    conclude (self, target, plan, refusal);
}

void
update_executable (Program *self)
{
  Definition *source = &self->graphs[choose (self, N_GRAPHS)];
  Executable *target = choose_executable (self, "update");
  g_autoptr (GError) refusal = NULL;
  g_autoptr (Plan) plan = NULL;

  if (target == NULL || source->graph == NULL)
    return;

  note (self, "from g%td", source - self->graphs);
  if (!plan_has_shape_of (target->plan, source->plan))
    {
      assert_fails (cug_graph_exec_update (target->exec, source->graph, &error), UPDATE_REFUSED,
                    "*topology*");
      return;
    }

  if (!cug_graph_exec_update (target->exec, source->graph, &refusal))
    g_assert_nonnull (refusal);
  plan = take_snapshot (source);
  conclude (self, target, plan, refusal);
}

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
      swap->used = TRUE;
      swap->overflows |= span->offset + span->length > swap->original->length;
    }
}

/* Rebinds one buffer, or two at once. */
void
rebind_executable (Program *self)
{
  Executable *target = choose_executable (self, "rebind");
  guint count = 1 + one_in (self, 3), first = choose (self, N_BUFFERS);
  CugBuffer *originals[2], *replacements[2];
  g_autoptr (GPtrArray) steps = NULL;
  g_autoptr (GError) refusal = NULL;
  g_autoptr (Plan) plan = NULL;
  gboolean valid = TRUE;

  if (target == NULL)
    return;

  plan = plan_copy (target->plan);
  for (guint i = 0; i < count; i++)
    {
      Swap swap = { self->buffers[(first + i) % N_BUFFERS], choose_span (self, 0).block };

      note (self, "b%u to b%u", swap.original->id, swap.replacement->id);
      step_foreach_span (&(Step){ .bodies = { plan }, .n_bodies = 1 }, swap_span, &swap);
      valid &= swap.used && !swap.overflows && swap.original->length == swap.replacement->length;
      originals[i] = swap.original->buffer;
      replacements[i] = swap.replacement->buffer;
    }

  steps = plan_list_steps (plan);
  for (guint i = 0; i < steps->len; i++)
    valid &= step_is_valid (steps->pdata[i]);
  if (valid && plan_has_race (plan))
    {
      note (self, "left out: it would race");
      return;
    }

  if (!cug_graph_exec_rebind (target->exec, originals, count, replacements, count, &refusal))
    g_assert_nonnull (refusal);
  if (valid)
    conclude (self, target, plan, refusal);
  else
    g_assert_error (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT);
}
