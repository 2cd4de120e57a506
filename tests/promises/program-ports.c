/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program gives its graphs ports, and sets them. */

#define N_PORTS (N_MEMORY_PORTS + N_NUMBER_PORTS)

static const char *const port_names[N_PORTS] = { "x", "y", "j", "k" };

/* New values for some ports, in the order in which they are set. */
typedef struct
{
  const char *names[N_PORTS + 1];
  GValue values[N_PORTS];
  guint count;
} Settings;

static void
clear_settings (Settings *settings)
{
  for (guint i = 0; i < settings->count; i++)
    g_value_unset (&settings->values[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Settings, clear_settings)

/* Bodies are built before the graph that they go into, so steps take these ports of the same name. */
void
make_factors (Program *self)
{
  CugGraph *owner = checked (cug_graph_new (test_get_device (), &error));

  g_ptr_array_add (self->kept, owner);
  for (guint i = 0; i < N_NUMBER_PORTS; i++)
    {
      self->factors[i].index = i;
      assert_ok (self->factors[i].port = cug_graph_add_input (owner, port_names[N_MEMORY_PORTS + i],
                                                              CUG_ARG (0xbad), &error));
    }
}

const Factor *
choose_factor (Program *self)
{
  if (!may_draw (self, PORTS) || one_in (self, 2))
    return NULL;

  return &self->factors[choose (self, N_NUMBER_PORTS)];
}

static void
append_memory (Program *self, Settings *settings, guint index, const Span *value)
{
  note (self, "port %s = b%u[%u:%u]", port_names[index], value->block->id, value->offset,
        value->offset + value->length);
  init_span_value (&settings->values[settings->count], value);
  settings->names[settings->count++] = port_names[index];
}

static void
append_number (Program *self, Settings *settings, Plan *plan, guint index)
{
  guint32 value = g_rand_int (self->generator);

  note (self, "port %s = %#x", port_names[N_MEMORY_PORTS + index], value);
  g_value_set_uint (g_value_init (&settings->values[settings->count], G_TYPE_UINT), value);
  settings->names[settings->count++] = port_names[N_MEMORY_PORTS + index];
  plan_set_number_port (plan, index, value);
}

static CugPort *
add_port (gpointer owner, const char *name, const GValue *value, GError **error)
{
  gboolean is_output = g_str_equal (name, "y");

  if (CUG_IS_GRAPH (owner))
    return (is_output ? cug_graph_add_output : cug_graph_add_input) (owner, name, value, error);

  return (is_output ? cug_graph_builder_add_output : cug_graph_builder_add_input) (owner, name,
                                                                                   value, error);
}

void
add_ports (Program *self, gpointer owner, Plan *plan)
{
  g_auto (Settings) settings = { 0 };
  Ports *ports = &plan->ports;
  guint first;

  if (!may_draw (self, PORTS) || ports->n_memory > 0)
    return;

  first = choose (self, N_BUFFERS);
  ports->n_memory = one_in (self, 8) ? 1 : N_MEMORY_PORTS;
  for (guint i = 0; i < ports->n_memory; i++)
    {
      Block *block = self->buffers[(first + i) % N_BUFFERS];

      ports->memory[i] = choose_span_in (self, block, block->length);
      append_memory (self, &settings, i, &ports->memory[i]);
    }
  for (guint i = 0; i < N_NUMBER_PORTS; i++)
    append_number (self, &settings, plan, i);

  for (guint i = 0; i < settings.count; i++)
    assert_ok (add_port (owner, settings.names[i], &settings.values[i], &error));
}

static void
move_port (Program *self, Settings *settings, Plan *plan, guint index, Span value)
{
  append_memory (self, settings, index, &value);
  plan_set_memory_port (plan, index, &value);
}

static gboolean
can_swap_ports (const Ports *ports)
{
  return ports->n_memory == 2 && ports->memory[0].length == ports->memory[1].length &&
         ports->memory[0].block->buffer != NULL && ports->memory[1].block->buffer != NULL;
}

static void
swap_ports (Program *self, Settings *settings, Plan *plan)
{
  const Ports old = plan->ports;
  guint first = choose (self, 2);

  move_port (self, settings, plan, first, old.memory[!first]);
  move_port (self, settings, plan, !first, old.memory[first]);
}

/* A block that no graph uses yet, at times, since most others would make the graph race. */
static Block *
choose_port_block (Program *self)
{
  return one_in (self, 2) ? renew_buffer (self) : self->buffers[choose (self, N_BUFFERS)];
}

/* Sets some ports of @plan. Only with @takes_slices may one get less than a whole block. */
static Settings
choose_settings (Program *self, Plan *plan, gboolean takes_slices)
{
  gboolean swaps = can_swap_ports (&plan->ports) && one_in (self, 3);
  Block *blocks[N_MEMORY_PORTS] = { NULL };
  Settings settings = { 0 };

  for (guint i = 0; !swaps && i < plan->ports.n_memory; i++)
    if (one_in (self, 2))
      blocks[i] = choose_port_block (self);

  if (swaps)
    swap_ports (self, &settings, plan);
  for (guint i = 0; i < plan->ports.n_memory; i++)
    {
      guint length = plan->ports.memory[i].length;

      if (blocks[i] == NULL || blocks[i]->buffer == NULL)
        continue;
      if (blocks[i]->length == length || (takes_slices && blocks[i]->length > length))
        move_port (self, &settings, plan, i, choose_span_in (self, blocks[i], length));
    }

  for (guint i = 0; i < N_NUMBER_PORTS; i++)
    if (one_in (self, 2))
      append_number (self, &settings, plan, i);

  return settings;
}

static CugPort *
get_port (gpointer owner, const char *name)
{
  if (CUG_IS_GRAPH (owner))
    return checked (cug_graph_get_port (owner, name, &error));

  return checked (cug_graph_exec_get_port (owner, name, &error));
}

static void
set_one_by_one (gpointer owner, const Settings *settings)
{
  for (guint i = 0; i < settings->count; i++)
    assert_ok (
        cug_port_set_value (get_port (owner, settings->names[i]), &settings->values[i], &error));
}

void
check_ports (Program *self, gpointer owner, const Plan *plan)
{
  const Ports *ports = &plan->ports;
  g_autoptr (CugBuffer) buffer = NULL;
  guint index;

  if (ports->n_memory == 0)
    return;

  for (guint i = 0; i < N_NUMBER_PORTS; i++)
    g_assert_cmpfloat (cug_port_get_number (get_port (owner, port_names[N_MEMORY_PORTS + i])), ==,
                       ports->numbers[i]);

  /* Reading waits for the launches, and so would hide their races if it were always done. */
  if (!one_in (self, 3))
    return;

  /* It goes by contents, since asking for an address changes what the library may assume. */
  index = choose (self, ports->n_memory);
  if (ports->memory[index].block->buffer == NULL)
    return;

  note (self, "look through port %s", port_names[index]);
  buffer = cug_port_get_buffer (get_port (owner, port_names[index]));
  check_span_on (self, &ports->memory[index], buffer, choose (self, N_STREAMS));
}

/* Whether a definition takes each of the settings that lead from @before to @after, in any order. */
static gboolean
is_valid_halfway (const Plan *before, const Plan *after)
{
  for (guint i = 0; i < before->ports.n_memory; i++)
    {
      g_autoptr (Plan) halfway = plan_copy (before);

      plan_set_memory_port (halfway, i, &after->ports.memory[i]);
      if (!plan_is_valid (halfway))
        return FALSE;
    }

  return TRUE;
}

/* In a definition, a port then stands for all the uses of its new bytes. */
void
set_graph_ports (Program *self)
{
  Definition *target = &self->graphs[choose (self, N_GRAPHS)];
  g_auto (Settings) settings = { 0 };
  g_autoptr (Plan) before = NULL;
  g_autoptr (Plan) plan = NULL;
  const Span *memory;

  if (target->graph == NULL)
    return;

  note (self, "set ports of g%td", target - self->graphs);
  before = plan_copy (target->plan);
  plan_bind_ports (before);
  plan = plan_copy (before);
  settings = choose_settings (self, plan, FALSE);
  memory = plan->ports.memory;
  if (memory[0].block == memory[1].block || !plan_is_valid (plan) || !plan_is_sound (plan) ||
      !is_valid_halfway (before, plan))
    {
      note (self, "they are not set");
      return;
    }

  if (settings.count == 0)
    return;

  set_one_by_one (target->graph, &settings);
  plan_bind_ports (plan);
  plan_free (target->plan);
  target->plan = g_steal_pointer (&plan);
  check_ports (self, target->graph, target->plan);
}

/* Only PARALLEL relies on memory being apart. */
static gboolean
may_refuse_ports (const Executable *target, Plan *plan)
{
  if (target->flags & (CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD | CUG_INSTANTIATE_FLAGS_OPTIMIZE))
    return FALSE;

  return (target->flags & CUG_INSTANTIATE_FLAGS_PARALLEL) && plan_has_aliased_port (plan);
}

static void
adopt_plan (Executable *target, const Plan *plan)
{
  plan_free (target->plan);
  target->plan = plan_copy (plan);
  target->has_unlaunched_ports = TRUE;
}

static void
launch_with_settings (Program *self, Executable *target, Plan *plan, const Settings *settings)
{
  guint stream = choose (self, N_STREAMS);
  g_autoptr (GError) refusal = NULL;

  note (self, "s%u: launch e%td with them", stream, target - self->executables);
  order_launch (self, plan, stream);
  if (cug_graph_exec_launch_with (target->exec, self->streams[stream], settings->names,
                                  settings->values, settings->count, &refusal))
    {
      g_assert_true (plan_is_valid (plan));
      adopt_plan (target, plan);
      conclude_launch (self, target, stream);
      return;
    }

  note (self, "refused: %s", refusal->message);
  if (plan_is_valid (plan))
    {
      g_assert_error (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_UPDATE_REFUSED);
      g_assert_true (may_refuse_ports (target, plan));
    }
  else
    g_assert_error (refusal, CUG_CUDA_ERROR, CUG_CUDA_ERROR_INVALID_ARGUMENT);

  launch_on_any_stream (self, target);
}

/* The last value is of the wrong kind, so none of them may be set. */
static void
launch_with_bad_value (Program *self, Executable *target, Settings *settings)
{
  GValue *last = &settings->values[settings->count - 1];
  g_autofree char *pattern = g_strdup_printf ("*“%s”*", settings->names[settings->count - 1]);

  note (self, "launch with them, but with a string for the last");
  g_value_unset (last);
  g_value_set_static_string (g_value_init (last, G_TYPE_STRING), "none");
  assert_fails (cug_graph_exec_launch_with (target->exec, self->streams[0], settings->names,
                                            settings->values, settings->count, &error),
                INVALID_ARGUMENT, pattern);
  launch_on_any_stream (self, target);
}

void
set_executable_ports (Program *self)
{
  Executable *target = choose_executable (self, "set ports of");
  g_auto (Settings) settings = { 0 };
  g_autoptr (Plan) plan = NULL;

  if (target == NULL)
    return;

  plan = plan_copy (target->plan);
  settings = choose_settings (self, plan, TRUE);
  if (settings.count > 0 && one_in (self, 10))
    launch_with_bad_value (self, target, &settings);
  else if (plan_is_valid (plan) && !plan_is_sound (plan))
    note (self, "they are not set");
  else if (!plan_is_valid (plan) || may_refuse_ports (target, plan) || one_in (self, 2))
    launch_with_settings (self, target, plan, &settings);
  else
    {
      set_one_by_one (target->exec, &settings);
      adopt_plan (target, plan);
      if (one_in (self, 3))
        launch_on_any_stream (self, target);
      else if (one_in (self, 2))
        edit_node_of (self, target);
    }

  check_ports (self, target->exec, target->plan);
}
