/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "dot-order.h"
#include "program.h"

/* How a random program makes executables, runs them, and updates them from whole graphs. */

void
clear_executable (Executable *executable)
{
  g_clear_pointer (&executable->nodes, g_ptr_array_unref);
  g_clear_pointer (&executable->plan, plan_free);
  g_clear_object (&executable->exec);
  executable->has_unlaunched_ports = FALSE;
}

Executable *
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
  span->key = span_is_named (span) ? span->block : NULL;
  span->key_offset = span->offset;
}

static Plan *
take_snapshot (const Definition *definition)
{
  Plan *plan = plan_copy (definition->plan);
  g_autoptr (GPtrArray) steps = plan_list_steps (plan);

  plan_bind_ports (plan);
  plan_foreach_span (plan, set_key, NULL);
  for (guint i = 0; i < steps->len; i++)
    {
      Step *step = steps->pdata[i];

      step->defined[0] = step->output;
      step->defined[1] = step->input;
      step->has_unclear_keys = FALSE;
    }

  return plan;
}

CugInstantiateFlags
choose_flags (Program *self)
{
  g_autoptr (GFlagsClass) flags_class = g_type_class_ref (CUG_TYPE_INSTANTIATE_FLAGS);
  CugInstantiateFlags flags = g_rand_int (self->generator) & flags_class->mask;

  /* OPTIMIZE hides the other flags, so it is drawn less often. */
  return one_in (self, 3) ? flags : flags & ~CUG_INSTANTIATE_FLAGS_OPTIMIZE;
}

/* Tells what the model and the library each take the executable to be. */
static void
describe_executable (Program *self, Executable *target)
{
  g_autofree char *dot = checked (cug_graph_exec_to_dot (target->exec, &error));

  plan_print (target->plan, 6, self->log);
  g_string_append_printf (self->log, "\n%s", dot);
}

static gboolean
is_enabled_leaf (const Step *step)
{
  return !step->disabled && step->n_bodies == 0;
}

/* A lost edge changes a result only at times, but it always shows in the executable's drawing. */
static void
check_conflicts_are_ordered (Program *self, Executable *target)
{
  g_autoptr (DotOrder) order = NULL;
  Step *steps = target->plan->steps;

  if (!(target->flags & (CUG_INSTANTIATE_FLAGS_PARALLEL | CUG_INSTANTIATE_FLAGS_OPTIMIZE)))
    return;
  if (target->has_unlaunched_ports)
    return;

  order = dot_order_new_for_executable (target->exec);
  g_assert_cmpuint (dot_order_count_nodes (order), ==, target->plan->n_steps);
  for (guint to = 0; to < target->plan->n_steps; to++)
    for (guint from = 0; from < to; from++)
      if (is_enabled_leaf (&steps[from]) && is_enabled_leaf (&steps[to]) &&
          !dot_order_has_path (order, from, to) && step_conflicts (&steps[from], &steps[to]))
        {
          describe_executable (self, target);
          g_error ("Nodes %u and %u conflict, but the executable does not order them", from, to);
        }
}

void
instantiate_into (Program *self, Executable *target, Definition *source, CugWorkspace *workspace)
{
  CugInstantiateFlags flags = choose_flags (self);
  g_autofree char *flag_names = g_flags_to_string (CUG_TYPE_INSTANTIATE_FLAGS, flags);
  g_autoptr (GPtrArray) nodes = NULL;

  note (self, "e%td = g%td with %s%s", target - self->executables, source - self->graphs,
        flag_names, workspace != NULL ? " in the workspace" : "");
  clear_executable (target);
  if (workspace != NULL)
    assert_ok (target->exec =
                   cug_graph_instantiate_with_workspace (source->graph, flags, workspace, &error));
  else
    assert_ok (target->exec = cug_graph_instantiate (source->graph, flags, &error));
  target->flags = flags;
  target->plan = take_snapshot (source);
  target->nodes = g_ptr_array_new ();

  nodes = list_nodes (source->graph);
  for (guint i = 0; i < nodes->len; i++)
    {
      CugNode *own;

      assert_ok (own = cug_graph_exec_get_node (target->exec, nodes->pdata[i], &error));
      g_ptr_array_add (target->nodes, own);
    }

  check_conflicts_are_ordered (self, target);
}

Executable *
instantiate_definition (Program *self, Definition *source)
{
  Executable *target = &self->executables[choose (self, N_EXECUTABLES)];

  instantiate_into (self, target, source, choose_workspace (self));
  return target;
}

void
instantiate_graph (Program *self)
{
  Definition *source = &self->graphs[choose (self, N_GRAPHS)];

  if (source->graph != NULL)
    instantiate_definition (self, source);
}

void
order_launch (Program *self, Plan *plan, guint stream)
{
  order_step (self, &(Step){ .kind = STEP_CHILD, .bodies = { plan }, .n_bodies = 1 }, stream);
}

void
conclude_launch (Program *self, Executable *target, guint stream)
{
  plan_enter (target->plan);
  if (target->has_unlaunched_ports)
    {
      target->has_unlaunched_ports = FALSE;
      check_conflicts_are_ordered (self, target);
    }

  if (!self->inspects)
    return;

  describe_executable (self, target);
  for (guint i = 0; i < N_BUFFERS; i++)
    check_block_on (self, self->buffers[i], stream);
}

void
launch_on_stream (Program *self, Executable *target, guint stream)
{
  note (self, "s%u: launch e%td", stream, target - self->executables);
  order_launch (self, target->plan, stream);
  assert_ok (cug_graph_exec_launch (target->exec, self->streams[stream], &error));
  conclude_launch (self, target, stream);
}

void
launch_on_any_stream (Program *self, Executable *target)
{
  launch_on_stream (self, target, choose (self, N_STREAMS));
}

void
launch_executable (Program *self)
{
  Executable *target = &self->executables[choose (self, N_EXECUTABLES)];

  if (target->exec != NULL)
    launch_on_any_stream (self, target);
}

static gboolean
may_refuse_update (const Executable *target, Plan *plan)
{
  if (target->flags & (CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD | CUG_INSTANTIATE_FLAGS_OPTIMIZE))
    return FALSE;

  return target->has_unlaunched_ports || !plan_updates_in_place (target->plan, plan, target->flags);
}

void
conclude_update (Program *self, Executable *target, Plan *plan, const GError *error)
{
  if (error == NULL)
    {
      plan_free (target->plan);
      target->plan = plan_copy (plan);
    }
  else
    {
      note (self, "refused: %s", error->message);
      g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_UPDATE_REFUSED);
      g_assert_true (may_refuse_update (target, plan));
    }

  check_conflicts_are_ordered (self, target);
  if (!one_in (self, 3))
    launch_on_any_stream (self, target);
  check_ports (self, target->exec, target->plan);
}

void
update_from_definition (Program *self, Executable *target, Definition *source)
{
  g_autoptr (GError) refusal = NULL;
  g_autoptr (Plan) plan = NULL;

  note (self, "update e%td from g%td", target - self->executables, source - self->graphs);
  if (target->plan->ports.n_memory != source->plan->ports.n_memory)
    {
      assert_fails (cug_graph_exec_update (target->exec, source->graph, &error), UPDATE_REFUSED,
                    "*port “y”*");
      return;
    }

  if (!plan_has_shape_of (target->plan, source->plan))
    {
      assert_fails (cug_graph_exec_update (target->exec, source->graph, &error), UPDATE_REFUSED,
                    "*topology*");
      return;
    }

  if (!cug_graph_exec_update (target->exec, source->graph, &refusal))
    g_assert_nonnull (refusal);
  plan = take_snapshot (source);
  conclude_update (self, target, plan, refusal);

  /* A fresh executable in its place is held to the same model. */
  if (refusal == NULL && one_in (self, 8))
    launch_on_any_stream (self, instantiate_definition (self, source));
}

void
update_executable (Program *self)
{
  Definition *source = &self->graphs[choose (self, N_GRAPHS)];
  Executable *target = &self->executables[choose (self, N_EXECUTABLES)];

  if (target->exec != NULL && source->graph != NULL)
    update_from_definition (self, target, source);
}
