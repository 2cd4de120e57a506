/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "program.h"

/* How a random program updates an executable from a graph that differs only in its conditions. The
 * graph has some kernels that set handles, followed by conditionals. */

#define N_SITES 2
#define MAX_DECIDERS 3

/* A conditional, without its condition. */
typedef struct
{
  StepKind kind;
  Step bodies[MAX_BODIES]; /* the one step of each */
  guint n_bodies;
  gboolean is_in_child;
} Site;

/* What the two graphs share. */
typedef struct
{
  Site sites[N_SITES];
  Span decider_inputs[MAX_DECIDERS];
  guint n_deciders;
  gboolean is_in_body; /* all of it is the body of a conditional that always runs it */
} Board;

/* What they differ in. */
typedef struct
{
  Span tested[N_SITES];
  Span decided[MAX_DECIDERS];
} Wiring;

static Span
new_handle (Program *self, guint default_value)
{
  Block *block = add_block (self, 1);

  block->default_value = default_value;
  block->condition = cug_condition_new (default_value);
  g_ptr_array_add (self->kept, block->condition);
  return (Span){ .block = block, .length = 1, .route = ROUTE_HANDLE };
}

static Board
choose_board (Program *self)
{
  gboolean branches = cug_device_has_feature (test_get_device (), CUG_FEATURE_BRANCHES);
  Board board = { 0 };

  board.is_in_body = one_in (self, 4);
  board.n_deciders = choose (self, MAX_DECIDERS + 1);
  for (guint i = 0; i < board.n_deciders; i++)
    board.decider_inputs[i] = choose_span (self, 1);

  for (Site *site = board.sites; site < board.sites + N_SITES; site++)
    {
      site->kind = branches && one_in (self, 2) ? STEP_SWITCH : STEP_IF;
      site->n_bodies = branches ? 1 + choose (self, site->kind == STEP_IF ? 2 : MAX_BODIES) : 1;
      site->is_in_child = !one_in (self, 3);
      for (guint i = 0; i < site->n_bodies; i++)
        site->bodies[i] = choose_step (self, STEP_MIX);
    }

  return board;
}

static void
choose_decided_handles (Program *self, Wiring *wiring)
{
  for (guint i = 0; i < MAX_DECIDERS; i++)
    {
      const Span *tested = &wiring->tested[choose (self, N_SITES)];

      wiring->decided[i] = tested->route == ROUTE_HANDLE ? *tested : wiring->tested[0];
    }
}

/* The first conditional always tests a handle, and the other at times a buffer. */
static Wiring
choose_wiring (Program *self)
{
  Wiring wiring = { 0 };

  wiring.tested[0] = new_handle (self, choose (self, 3));
  wiring.tested[1] = one_in (self, 6) ? choose_span (self, 1) : new_handle (self, choose (self, 3));
  choose_decided_handles (self, &wiring);
  return wiring;
}

/* Each kernel goes on deciding for the same conditional. */
static void
renew_handles (Program *self, Wiring *wiring)
{
  for (Span *tested = wiring->tested; tested < wiring->tested + N_SITES; tested++)
    if (tested->route == ROUTE_HANDLE && !one_in (self, 4))
      {
        Span fresh = new_handle (self, choose (self, 3));

        for (guint i = 0; i < MAX_DECIDERS; i++)
          if (wiring->decided[i].block == tested->block)
            wiring->decided[i] = fresh;
        *tested = fresh;
      }
}

/* Each kernel keeps its handle, and so decides for the other conditional. */
static void
swap_conditions (Wiring *wiring)
{
  Span first = wiring->tested[0];

  wiring->tested[0] = wiring->tested[1];
  wiring->tested[1] = first;
}

/* It waits for all earlier steps, so that the edges do not depend on the wiring. */
static void
append_last (Program *self, Definition *target, Draft *draft)
{
  append_after (self, target, draft, (1U << target->plan->n_steps) - 1);
}

static Definition
define_one_step (Program *self, Draft *draft)
{
  Definition definition = new_definition ();

  note (self, "build {");
  append_last (self, &definition, draft);
  note (self, "}");
  return definition;
}

static Draft
draft_conditional (Program *self, const Site *site, Span tested)
{
  Draft draft = { .step = { .kind = site->kind, .input = tested } };

  for (guint i = 0; i < site->n_bodies; i++)
    add_body (&draft, define_one_step (self, &(Draft){ .step = site->bodies[i] }));
  return draft;
}

static Draft
draft_child (Program *self, const Site *site, Span tested)
{
  g_auto (Draft) conditional = draft_conditional (self, site, tested);
  Draft child = { .step = { .kind = STEP_CHILD } };

  add_body (&child, define_one_step (self, &conditional));
  return child;
}

static Definition
enclose_in_body (Program *self, Definition body)
{
  g_auto (Draft) draft = { .step = { .kind = STEP_IF, .input = new_handle (self, 1) } };

  add_body (&draft, body);
  return define_one_step (self, &draft);
}

static Definition *
define_board (Program *self, const Board *board, const Wiring *wiring)
{
  Definition definition = new_definition ();

  note (self, "build {");
  for (guint i = 0; i < board->n_deciders; i++)
    {
      Step decider = {
        .kind = STEP_DECIDE,
        .output = wiring->decided[i],
        .input = board->decider_inputs[i],
      };

      append_last (self, &definition, &(Draft){ .step = decider });
    }

  for (guint i = 0; i < N_SITES; i++)
    {
      const Site *site = &board->sites[i];
      g_auto (Draft) draft = site->is_in_child ? draft_child (self, site, wiring->tested[i])
                                               : draft_conditional (self, site, wiring->tested[i]);

      append_last (self, &definition, &draft);
    }
  note (self, "}");

  if (board->is_in_body)
    definition = enclose_in_body (self, definition);
  return store_definition (self, definition);
}

/* Gives the children of @target the conditions of @wiring, without making a new graph. */
static void
replace_children (Program *self, Definition *target, const Board *board, const Wiring *wiring)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (target->graph);

  for (guint i = 0; i < N_SITES; i++)
    {
      g_auto (Draft) child = draft_child (self, &board->sites[i], wiring->tested[i]);
      guint index = board->n_deciders + i;
      Step *step = &target->plan->steps[index];

      note (self, "it becomes the graph of node %u of g%td", index, target - self->graphs);
      assert_ok (cug_child_graph_node_set_graph (nodes->pdata[index], child.bodies[0], &error));
      plan_free (step->bodies[0]);
      step->bodies[0] = child.step.bodies[0];
    }
}

/* Returns a graph with the shape of @definition and other conditions, which may be the same one. */
static Definition *
rewire_board (Program *self, Definition *definition, const Board *board, Wiring wiring)
{
  gboolean has_only_children =
      !board->is_in_body && board->sites[0].is_in_child && board->sites[1].is_in_child;

  switch (choose (self, 6))
    {
    case 0:
      wiring = choose_wiring (self);
      break;
    case 1:
      choose_decided_handles (self, &wiring);
      break;
    case 2:
    case 3:
      renew_handles (self, &wiring);
      break;
    default:
      swap_conditions (&wiring);
      if (has_only_children && one_in (self, 2))
        {
          replace_children (self, definition, board, &wiring);
          return definition;
        }
      break;
    }

  return define_board (self, board, &wiring);
}

void
update_conditions (Program *self)
{
  Definition *definition;
  Executable *target;
  Wiring wiring;
  Board board;

  if (!may_draw (self, CONDITIONS) ||
      !cug_device_has_feature (test_get_device (), CUG_FEATURE_CONDITIONALS))
    return;

  board = choose_board (self);
  wiring = choose_wiring (self);
  definition = define_board (self, &board, &wiring);
  target = instantiate_definition (self, definition);
  if (one_in (self, 2))
    launch_on_any_stream (self, target);

  update_from_definition (self, target, rewire_board (self, definition, &board, wiring));
}
