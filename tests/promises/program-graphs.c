/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program builds, captures and reshapes graphs. */

#define MAX_DEPTH 2
#define MAX_EMBEDDED_STEPS 12

static Definition make_graph (Program *self, guint depth);

void
clear_definition (Definition *definition)
{
  g_clear_object (&definition->graph);
  g_clear_pointer (&definition->plan, plan_free);
}

void
clear_draft (Draft *draft)
{
  for (guint i = 0; i < draft->step.n_bodies; i++)
    g_object_unref (draft->bodies[i]);
}

void
add_body (Draft *draft, Definition body)
{
  draft->bodies[draft->step.n_bodies] = body.graph;
  draft->step.bodies[draft->step.n_bodies++] = body.plan;
}

static CugCondition *
new_condition (const Step *step)
{
  g_autoptr (CugBuffer) flag = NULL;
  CugCondition *condition = NULL;

  if (step->kind <= STEP_CHILD)
    return NULL;
  if (step->input.route == ROUTE_HANDLE)
    return g_object_ref (step->input.block->condition);

  flag = slice_span (&step->input);
  assert_ok (condition = cug_condition_new_from_buffer (flag, &error));
  return condition;
}

static gpointer
add_node (CugGraph *graph, GPtrArray *list, const Draft *draft, GError **error)
{
  const Step *step = &draft->step;
  g_auto (Call) call = make_call (step);
  g_autoptr (CugBuffer) output = step->kind <= STEP_COPY ? slice_span (&step->output) : NULL;
  g_autoptr (CugBuffer) input = step->kind == STEP_COPY ? slice_span (&step->input) : NULL;
  g_autoptr (CugCondition) condition = new_condition (step);
  g_autoptr (GBytes) pattern = g_bytes_new (step->values, step->width);
  CugNode *const *after = (CugNode **) list->pdata;
  CugGraph *const *bodies = draft->bodies;

  switch (step->kind)
    {
    case STEP_FILL:
      return cug_graph_add_memset_pattern (graph, after, list->len, output, pattern, error);
    case STEP_COPY:
      return cug_graph_add_memcpy (graph, after, list->len, output, input, -1, error);
    case STEP_MIX:
    case STEP_COUNT_DOWN:
    case STEP_DECIDE:
      return cug_graph_add_kernel (graph, after, list->len, call.kernel, CUG_LAUNCH_CONFIG (1, 1),
                                   call.arguments, call.n_arguments, error);
    case STEP_CHILD:
      return cug_graph_add_child_graph (graph, after, list->len, bodies[0], error);
    case STEP_IF:
      if (step->n_bodies == 1)
        return cug_graph_add_if (graph, after, list->len, condition, bodies[0], error);
      return cug_graph_add_if_else (graph, after, list->len, condition, bodies[0], bodies[1],
                                    error);
    case STEP_SWITCH:
      return cug_graph_add_switch (graph, after, list->len, condition, bodies, step->n_bodies,
                                   error);
    default:
      return cug_graph_add_while (graph, after, list->len, condition, bodies[0], error);
    }
}

guint
find_conflicts (Plan *plan, Step *step)
{
  guint conflicts = 0;

  for (guint i = 0; i < plan->n_steps; i++)
    conflicts |= (guint) step_conflicts (step, &plan->steps[i]) << i;
  return conflicts;
}

/* Notes in @plan the block that @step wants marked, and returns its buffer, or NULL. */
static CugBuffer *
take_mark (Plan *plan, const Step *step)
{
  const Span *span = step->output.is_marked ? &step->output : &step->input;

  if (!span->is_marked)
    return NULL;

  plan->marked = g_slist_prepend (plan->marked, span->block);
  return span->block->buffer;
}

void
append_after (Program *self, Definition *target, Draft *draft, guint after)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (target->graph);
  g_autoptr (GPtrArray) awaited = g_ptr_array_new ();
  Plan *plan = target->plan;
  Step *step = &draft->step;
  CugBuffer *marked = take_mark (plan, step);
  CugNode *node;

  step->after = after;
  for (guint i = 0; i < plan->n_steps; i++)
    if (after & 1U << i)
      g_ptr_array_add (awaited, nodes->pdata[i]);

  note (self, "add ");
  step_print (step, self->log);
  assert_ok (node = add_node (target->graph, awaited, draft, &error));
  declare_step (node, step);
  if (marked != NULL)
    assert_ok (cug_graph_keep_alive (target->graph, G_OBJECT (marked), &error));
  plan->steps[plan->n_steps++] = *step;
}

/* It waits for what it conflicts with, and often for the last node too. */
static void
append (Program *self, Definition *target, Draft *draft)
{
  guint last = one_in (self, 3) ? 0 : 1U << target->plan->n_steps >> 1;

  append_after (self, target, draft, find_conflicts (target->plan, &draft->step) | last);
}

Definition
new_definition (void)
{
  Definition definition = { NULL, g_new0 (Plan, 1) };

  assert_ok (definition.graph = cug_graph_new (test_get_device (), &error));
  return definition;
}

/* The loop has a counter of its own, which only the graph keeps alive. */
Definition
enclose_in_loop (Program *self, Definition body)
{
  Span counter = { new_block (self, 1), 0, 1 };
  Definition whole = new_definition ();
  g_auto (Draft) loop = { { STEP_WHILE, .input = counter } };

  append (self, &body, &(Draft){ { STEP_COUNT_DOWN, counter, .fixed = TRUE } });
  add_body (&loop, body);
  append (self, &whole,
          &(Draft){ { STEP_FILL, counter, .values = { choose (self, 4) }, 4, .fixed = TRUE } });
  append (self, &whole, &loop);
  drop_block (self, counter.block);
  return whole;
}

static Definition
make_loop (Program *self, guint depth)
{
  return enclose_in_loop (self, make_graph (self, depth));
}

/* A handle may have only one conditional in a graph, so a plan that has one is not embedded. */
static gboolean
can_embed (Plan *plan)
{
  g_autoptr (GPtrArray) steps = plan_list_steps (plan);

  return steps->len <= MAX_EMBEDDED_STEPS &&
         !step_owns_handle (&(Step){ .bodies = { plan }, .n_bodies = 1 });
}

static Definition
make_body (Program *self, guint depth)
{
  Definition *old = &self->graphs[choose (self, N_GRAPHS)];

  if (old->plan == NULL || !can_embed (old->plan) || !one_in (self, 3))
    return make_graph (self, depth);

  note (self, "body: g%td", old - self->graphs);
  return (Definition){ g_object_ref (old->graph), plan_copy (old->plan) };
}

/* @owner is the graph or the builder that it is for. */
static Draft
make_draft (Program *self, gpointer owner, guint depth)
{
  gboolean branches = cug_device_has_feature (test_get_device (), CUG_FEATURE_BRANCHES);
  gboolean conditionals = cug_device_has_feature (test_get_device (), CUG_FEATURE_CONDITIONALS);
  Draft draft = { { STEP_CHILD } };
  StepKind kind;

  if (may_draw (self, TEMPORARIES) && one_in (self, 4))
    return (Draft){ .step = open_temporary (self, owner) };

  if (depth == MAX_DEPTH || !one_in (self, 5))
    {
      draft.step = choose_step (self, choose_kind (self));
      if (box_operands (self, &draft.step))
        draft.step.factor = choose_factor (self);
      else
        vary_step (self, &draft.step, TRUE);
      return draft;
    }

  kind = conditionals ? STEP_CHILD + choose (self, 4) : STEP_CHILD;
  if (kind == STEP_CHILD || kind == STEP_WHILE)
    {
      add_body (&draft, (kind == STEP_CHILD ? make_body : make_loop) (self, depth + 1));
      return draft;
    }

  draft.step.kind = branches ? kind : STEP_IF;
  for (guint n = branches ? 1 + choose (self, kind == STEP_IF ? 2 : MAX_BODIES) : 1; n > 0; n--)
    add_body (&draft, make_body (self, depth + 1));
  draft.step.input = choose_span (self, 1);
  return draft;
}

static void
record (CugGraphBuilder *builder, Plan *plan, const Draft *draft)
{
  const Step *step = &draft->step;
  g_autoptr (CugCondition) condition = new_condition (step);
  CugGraph *const *bodies = draft->bodies;
  CugBuffer *marked = take_mark (plan, step);

  if (step->kind == STEP_CHILD)
    assert_ok (cug_graph_builder_embed (builder, bodies[0], &error));
  else if (step->kind == STEP_SWITCH)
    assert_ok (cug_graph_builder_add_switch (builder, condition, bodies, step->n_bodies, &error));
  else if (step->kind == STEP_IF && step->n_bodies == 2)
    assert_ok (cug_graph_builder_add_if_else (builder, condition, bodies[0], bodies[1], &error));
  else if (step->kind == STEP_IF)
    assert_ok (cug_graph_builder_add_if (builder, condition, bodies[0], &error));
  else
    enqueue_step (step, CUG_STREAM (builder));

  if (marked != NULL)
    assert_ok (cug_buffer_mark_used (marked, CUG_STREAM (builder), &error));
  plan->steps[plan->n_steps++] = *step;
}

/* A capture may leave out redundant edges, so the plan takes the graph's if they order alike. */
static void
adopt_edges (Definition *captured)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (captured->graph);

  g_assert_cmpuint (nodes->len, ==, captured->plan->n_steps);
  for (guint i = 0; i < nodes->len; i++)
    {
      g_autoptr (GPtrArray) dependencies = cug_node_get_dependencies (nodes->pdata[i]);
      Step *step = &captured->plan->steps[i];
      guint ancestors = step->after;

      step->after = 0;
      for (guint j = 0; j < nodes->len; j++)
        step->after |= (guint) g_ptr_array_find (dependencies, nodes->pdata[j], NULL) << j;
      g_assert_cmphex (plan_get_ancestors (captured->plan, i), ==, ancestors);
    }
}

static void
declare_captured (Program *self, Definition *captured)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (captured->graph);

  for (guint i = 0; i < nodes->len; i++)
    {
      declare_step (nodes->pdata[i], &captured->plan->steps[i]);
      self->n_undeclared -= step_is_declared (&captured->plan->steps[i]);
    }
}

static Definition
capture_graph (Program *self, guint depth, guint n_steps)
{
  g_autoptr (CugGraphBuilder) origin = NULL;
  g_autoptr (CugGraphBuilder) fork = NULL;
  Definition result = { NULL, g_new0 (Plan, 1) };
  CugCaptureMode mode = choose (self, 3);
  guint done[2] = { 0 }; /* what each branch comes after */

  note (self, "capture in mode %u {", mode);
  assert_ok (origin = cug_graph_builder_new (test_get_device (), &error));
  assert_ok (cug_graph_builder_begin (origin, mode, &error));

  for (guint i = 0; i < n_steps; i++)
    {
      g_auto (Draft) draft = make_draft (self, origin, depth);
      guint branch = fork != NULL ? choose (self, 2) : 0;
      CugGraphBuilder *builders[] = { origin, fork };

      if (find_conflicts (result.plan, &draft.step) & ~done[branch])
        {
          assert_ok (cug_stream_wait_stream (CUG_STREAM (builders[branch]),
                                             CUG_STREAM (builders[!branch]), &error));
          done[branch] |= done[!branch];
        }

      draft.step.after = done[branch];
      note (self, "record on branch %u: ", branch);
      step_print (&draft.step, self->log);
      record (builders[branch], result.plan, &draft);
      done[branch] |= 1U << i;
      self->n_undeclared += step_is_declared (&draft.step);
      if (depth == 0 && one_in (self, 4))
        add_ports (self, builders[branch], result.plan);

      if (fork == NULL && one_in (self, 5))
        {
          assert_ok (fork = cug_graph_builder_fork (origin, &error));
          done[1] = done[0];
        }

      /* Life goes on beside the capture. */
      if (one_in (self, 8))
        (self->n_undeclared == 0 && one_in (self, 2) ? replace_buffer : drop_executable) (self);
    }

  if (fork != NULL)
    assert_ok (cug_graph_builder_join (origin, CUG_STREAM (fork), &error));
  assert_ok (result.graph = cug_graph_builder_end (origin, &error));
  adopt_edges (&result);
  declare_captured (self, &result);
  return result;
}

static Definition
build_graph (Program *self, guint depth, guint n_steps)
{
  Definition result = new_definition ();

  note (self, "build {");
  for (guint i = 0; i < n_steps; i++)
    {
      g_auto (Draft) draft = make_draft (self, result.graph, depth);

      append (self, &result, &draft);
      if (depth == 0 && one_in (self, 4))
        add_ports (self, result.graph, result.plan);
    }

  return result;
}

static Definition
make_graph (Program *self, guint depth)
{
  guint n_steps = choose (self, depth == 0 ? MAX_STEPS - 2 : 4);
  guint n_outer = self->temporaries->len;
  Definition result = (one_in (self, 2) ? capture_graph : build_graph) (self, depth, n_steps);

  note (self, "}");
  g_ptr_array_set_size (self->temporaries, (int) n_outer);
  return result;
}

Definition *
store_definition (Program *self, Definition definition)
{
  Definition *slot = &self->graphs[choose (self, N_GRAPHS)];

  add_ports (self, definition.graph, definition.plan);
  note (self, "it becomes g%td", slot - self->graphs);
  if (slot->graph != NULL && one_in (self, 2))
    cug_graph_close (slot->graph);
  clear_definition (slot);
  *slot = definition;
  return slot;
}

void
replace_graph (Program *self)
{
  store_definition (self, make_graph (self, 0));
}

void
clone_graph (Program *self)
{
  Definition *source = &self->graphs[choose (self, N_GRAPHS)];
  CugGraph *clone;

  if (source->graph == NULL)
    return;

  note (self, "clone g%td", source - self->graphs);
  assert_ok (clone = cug_graph_clone (source->graph, &error));
  store_definition (self, (Definition){ clone, plan_copy (source->plan) });
}

/* Removes a node, or the edge that leads to it from an earlier one, or adds that edge. */
static void
cut_or_connect (Program *self, Definition *target)
{
  g_autoptr (GPtrArray) list = cug_graph_get_nodes (target->graph);
  g_autoptr (Plan) plan = plan_copy (target->plan);
  guint to = choose (self, plan->n_steps), from = choose (self, to + 1);
  CugNode **nodes = (CugNode **) list->pdata;

  /* A kernel may set the node's handle, which would then not exist. */
  if (from == to && step_owns_handle (&plan->steps[to]))
    return;

  if (from == to)
    plan_remove (plan, to);
  else
    plan->steps[to].after ^= 1U << from;
  if (!plan_is_sound (plan))
    return;

  note (self, "remove node, or toggle edge: %u, %u", from, to);
  if (from == to)
    assert_ok (cug_graph_remove_node (target->graph, nodes[to], &error));
  else if (plan->steps[to].after & 1U << from)
    assert_ok (cug_graph_add_edge (target->graph, nodes[from], nodes[to], &error));
  else
    assert_ok (cug_graph_remove_edge (target->graph, nodes[from], nodes[to], &error));

  plan_free (target->plan);
  target->plan = g_steal_pointer (&plan);
}

void
reshape_graph (Program *self)
{
  Definition *target = &self->graphs[choose (self, N_GRAPHS)];

  if (target->graph == NULL)
    return;

  note (self, "reshape g%td", target - self->graphs);
  if (target->plan->n_steps < MAX_STEPS && one_in (self, 3))
    append (self, target, &(Draft){ choose_step (self, STEP_MIX) });
  else if (target->plan->n_steps > 0)
    cut_or_connect (self, target);
}

static void
collect_nodes (CugGraph *graph, GPtrArray *list)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (graph);

  for (guint i = 0; i < nodes->len; i++)
    {
      gpointer node = nodes->pdata[i];
      guint n_bodies = CUG_IS_CONDITIONAL_NODE (node) ? cug_conditional_node_get_body_count (node)
                                                      : (guint) CUG_IS_CHILD_GRAPH_NODE (node);

      g_ptr_array_add (list, g_object_ref (node));
      for (guint j = 0; j < n_bodies; j++)
        {
          g_autoptr (CugGraph) body = NULL;

          assert_ok (body = CUG_IS_CHILD_GRAPH_NODE (node)
                                ? cug_child_graph_node_get_graph (node)
                                : cug_conditional_node_get_body (node, j, &error));
          collect_nodes (body, list);
        }
    }
}

GPtrArray *
list_nodes (CugGraph *graph)
{
  GPtrArray *list = g_ptr_array_new_with_free_func (g_object_unref);

  collect_nodes (graph, list);
  return list;
}
