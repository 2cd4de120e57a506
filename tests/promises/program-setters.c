/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program calls the setters of nodes, in definitions and in executables. */

typedef enum
{
  EDIT_ENABLED,
  EDIT_VALUE,
  EDIT_OUTPUT,
  EDIT_OPERANDS,
  EDIT_KERNEL,
  EDIT_REBIND,
} Edit;

void
derive_key (Program *self, Step *step, Span *fresh, const Span *replaced)
{
  gboolean is_unmoved = fresh->block == replaced->block && fresh->offset == replaced->offset;
  gboolean is_defined = FALSE;

  fresh->key = replaced->key;
  fresh->key_offset = replaced->key_offset;
  if (!span_is_named (fresh))
    return;

  for (const Span *defined = step->defined; defined < step->defined + 2; defined++)
    if (defined->block == fresh->block)
      {
        is_defined = TRUE;
        /* The node was given less than the block, or no buffer at all. */
        step->has_unclear_keys |= !span_is_named (defined) || defined->wrapper == WRAPPER_EXACT;
        /* Once its wrapper is gone, foreign memory at the same address may be other memory. */
        step->has_unclear_keys |= defined->block->is_foreign && defined->wrapper != WRAPPER_NONE;
      }

  if (!is_defined || (fresh->key == fresh->block && fresh->key_offset == fresh->offset))
    return;

  /* A setter that passes a rebound operand again may or may not count as giving it. */
  step->has_unclear_keys |= is_unmoved || !may_draw (self, SETTERS);
  fresh->key = fresh->block;
  fresh->key_offset = fresh->offset;
}

/* Other words for an operand, on the same route. They often lie in a block of the definition. */
static Span
choose_replacement (Program *self, const Step *step, const Span *old, guint length)
{
  Block *defined = step->defined[choose (self, 2)].block;
  Span span = choose_span (self, length);

  /* A temporary has no address to give. */
  if (defined != NULL && defined->is_temporary && old->route != ROUTE_BUFFER)
    defined = NULL;
  if (may_draw (self, SETTERS) && defined != NULL && defined->buffer != NULL && one_in (self, 2))
    span = choose_span_in (self, defined, length);

  reroute_span (self, &span, old->route, FALSE);
  return span;
}

static void
replace_span (Program *self, Step *step, Span *span, guint length)
{
  Span fresh = choose_replacement (self, step, span, length);

  derive_key (self, step, &fresh, span);
  *span = fresh;
}

/* Gives a mix a kernel whose operands come in the other order, or on other routes. */
static void
replace_kernel (Program *self, Step *step)
{
  const Step old = *step;
  Step fresh = choose_step (self, STEP_MIX);

  if (may_draw (self, SETTERS) && one_in (self, 2))
    {
      fresh.swapped = !old.swapped;
      fresh.output = choose_replacement (self, step, &fresh.output, fresh.output.length);
      fresh.input = choose_replacement (self, step, &fresh.input, fresh.input.length);
    }
  else
    vary_step (self, &fresh, FALSE);

  step->output = fresh.output;
  step->input = fresh.input;
  step->variable = fresh.variable;
  step->swapped = fresh.swapped;
  step->factor = fresh.factor;
  derive_key (self, step, &step->output, old.swapped == fresh.swapped ? &old.output : &old.input);
  derive_key (self, step, &step->input, old.swapped == fresh.swapped ? &old.input : &old.output);

  /* Where the kernels' parameters differ in kind, it is open which operand replaced which. */
  step->has_unclear_keys |=
      old.output.route != fresh.output.route || old.input.route != fresh.input.route;
}

static Edit
choose_edit (Program *self, const Step *step)
{
  Edit edit;

  if (may_draw (self, DECLARATIONS) && one_in (self, 4))
    return EDIT_REBIND;
  if (step->kind > STEP_MIX)
    return EDIT_ENABLED;

  edit = choose (self, step->kind == STEP_MIX ? EDIT_KERNEL + 1 : EDIT_KERNEL);
  /* Not every block could take the place of a whole temporary. */
  if (step->output.length > MAX_WORDS / 2)
    return edit == EDIT_ENABLED ? edit : EDIT_VALUE;
  if (step->kind == STEP_COPY && edit == EDIT_VALUE)
    return EDIT_OPERANDS;
  if (step->kind == STEP_FILL && edit == EDIT_OPERANDS)
    return EDIT_OUTPUT;
  if (edit == EDIT_OPERANDS && step_is_declared (step))
    return EDIT_REBIND;
  if (edit == EDIT_OUTPUT && step->output.route == ROUTE_DECLARED)
    return EDIT_REBIND;
  return edit;
}

/* Returns FALSE if it found no such edit. */
static gboolean
edit_step (Program *self, Plan *root, Step *step, Edit edit, NodeSwap *swap)
{
  Step sizes;

  switch (edit)
    {
    case EDIT_ENABLED:
      step->disabled = !step->disabled;
      break;
    case EDIT_VALUE:
      choose_pattern (self, step);
      step->factor = step->kind == STEP_MIX ? choose_factor (self) : NULL;
      break;
    case EDIT_OUTPUT:
      replace_span (self, step, &step->output, step->output.length);
      break;
    case EDIT_OPERANDS:
      sizes = choose_step (self, step->kind);
      replace_span (self, step, &step->output, sizes.output.length);
      replace_span (self, step, &step->input, sizes.input.length);
      break;
    case EDIT_KERNEL:
      replace_kernel (self, step);
      break;
    case EDIT_REBIND:
      return choose_node_swap (self, root, step, swap);
    }

  return TRUE;
}

static gboolean
edit_kernel_node (CugKernelNode *node, const Step *step, Edit edit, GError **error)
{
  g_auto (GValue) value = G_VALUE_INIT;
  g_auto (Call) call = { 0 };

  if (edit == EDIT_VALUE)
    {
      init_factor_value (&value, step);
      return cug_kernel_node_set_argument (node, MIX_FACTOR, &value, error);
    }
  if (edit == EDIT_OUTPUT)
    {
      init_span_value (&value, &step->output);
      return cug_kernel_node_set_argument (node, step->swapped ? 2 : 0, &value, error);
    }

  call = make_call (step);
  if (edit == EDIT_OPERANDS)
    return cug_kernel_node_set_arguments (node, call.arguments, call.n_arguments, error);
  return cug_kernel_node_set_kernel (node, call.kernel, call.arguments, call.n_arguments, error);
}

static gboolean
edit_node (gpointer node, const Step *step, Edit edit, const NodeSwap *swap, GError **error)
{
  g_autoptr (GBytes) pattern = g_bytes_new (step->values, step->width);
  g_autoptr (CugBuffer) output = NULL;
  g_autoptr (CugBuffer) input = NULL;

  if (edit == EDIT_ENABLED)
    return cug_node_set_enabled (node, !step->disabled, error);
  if (edit == EDIT_REBIND)
    return cug_node_rebind (node, &swap->original->buffer, 1, &swap->replacement->buffer, 1, error);
  if (step->kind == STEP_MIX)
    return edit_kernel_node (node, step, edit, error);
  if (edit == EDIT_VALUE)
    return cug_memset_node_set_pattern (node, pattern, error);

  output = slice_span (&step->output);
  if (step->kind == STEP_FILL)
    return cug_memset_node_set_destination (node, output, error);

  input = edit == EDIT_OPERANDS ? slice_span (&step->input) : NULL;
  return cug_memcpy_node_update (node, output, input, 4L * step->output.length, error);
}

/* Tries to edit one of @nodes, and the same step of @plan. Returns that step, or NULL if no valid
 * edit was tried, and then @plan is of no more use. */
static const Step *
edit_any (Program *self, Plan *plan, GPtrArray *nodes, gboolean is_executable, GError **refusal)
{
  static const char *const names[] = {
    [EDIT_ENABLED] = "enabled",   [EDIT_VALUE] = "value",   [EDIT_OUTPUT] = "output",
    [EDIT_OPERANDS] = "operands", [EDIT_KERNEL] = "kernel", [EDIT_REBIND] = "buffers",
  };
  g_autoptr (GPtrArray) steps = plan_list_steps (plan);
  guint index = choose (self, MAX (steps->len, 1));
  Step *step = steps->len > 0 ? steps->pdata[index] : NULL;
  NodeSwap swap;
  Edit edit;

  g_assert_cmpuint (nodes->len, ==, steps->len);
  if (step == NULL || step->fixed)
    return NULL;

  if (is_executable && !step_has_clear_ports (step, &plan->ports))
    return NULL;

  edit = choose_edit (self, step);
  if (!edit_step (self, plan, step, edit, &swap) || !plan_is_sound (plan))
    return NULL;
  if (is_executable && !step_bind_ports (step, &plan->ports))
    return NULL;

  note (self, "set %s of node %u: ", names[edit], index);
  step_print (step, self->log);
  if (!plan_is_valid (plan))
    {
      assert_fails (edit_node (nodes->pdata[index], step, edit, &swap, &error), INVALID_ARGUMENT,
                    "*overlap*");
      return NULL;
    }

  if (!edit_node (nodes->pdata[index], step, edit, &swap, refusal))
    g_assert_nonnull (*refusal);
  return step;
}

void
edit_graph (Program *self)
{
  Definition *target = &self->graphs[choose (self, N_GRAPHS)];
  g_autoptr (GPtrArray) nodes = NULL;
  g_autoptr (GError) refusal = NULL;
  g_autoptr (Plan) plan = NULL;

  if (target->graph == NULL)
    return;

  note (self, "edit g%td", target - self->graphs);
  nodes = list_nodes (target->graph);
  plan = plan_copy (target->plan);
  if (edit_any (self, plan, nodes, FALSE, &refusal) == NULL)
    return;

  g_assert_no_error (refusal);
  plan_free (target->plan);
  target->plan = g_steal_pointer (&plan);
}

void
edit_node_of (Program *self, Executable *target)
{
  g_autoptr (GError) refusal = NULL;
  g_autoptr (Plan) plan = NULL;
  const Step *step;
  Block *defined;

  plan = plan_copy (target->plan);
  step = edit_any (self, plan, target->nodes, TRUE, &refusal);
  if (step == NULL)
    return;

  conclude_update (self, target, plan, refusal);

  defined = step->defined[choose (self, 2)].block;
  if (may_draw (self, SETTERS) && defined != NULL && defined->buffer != NULL)
    rebind_block (self, target, defined);
}

void
edit_executable (Program *self)
{
  Executable *target = choose_executable (self, "edit");

  if (target != NULL)
    edit_node_of (self, target);
}
