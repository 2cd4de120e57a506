/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "fixture.h"
#include "model.h"

/* A random program: each of its actions is done to the library's objects and to their models. It
 * has no race, since it orders all work that conflicts, and nothing else. */

#define N_STREAMS 3
#define N_RESOURCES 4
#define N_BUFFERS 5
#define N_GRAPHS 2
#define N_EXECUTABLES 3

typedef struct
{
  CugGraph *graph;
  Plan *plan;
} Definition;

typedef struct
{
  CugGraphExec *exec;
  Plan *plan;
  GPtrArray *nodes; /* its own, in the order of plan_list_steps() */
} Executable;

typedef struct
{
  GRand *generator;
  GString *log;
  CugKernel *mix;
  CugKernel *count_down;
  CugMemoryResource *resources[N_RESOURCES];
  CugStream *streams[N_STREAMS];
  GPtrArray *blocks; /* all that there ever were */
  Block *buffers[N_BUFFERS];
  Definition graphs[N_GRAPHS];
  Executable executables[N_EXECUTABLES];
} Program;

static inline guint
choose (Program *self, guint count)
{
  return g_rand_int_range (self->generator, 0, (gint32) count);
}

#define one_in(self, count) (choose (self, count) == 0)
#define note(self, ...) g_string_append_printf ((self)->log, "\n  " __VA_ARGS__)

/* program-memory.c */
Block *new_block (Program *self, guint length);
void drop_block (Program *self, Block *block);
void check_block (Program *self, Block *block);
Span choose_span (Program *self, guint length);
CugBuffer *slice_span (const Span *span);
void choose_pattern (Program *self, Step *step);
StepKind choose_kind (Program *self);
Step choose_step (Program *self, StepKind kind);
void enqueue_step (Program *self, const Step *step, CugStream *stream);

/* Makes a stream wait for the others that @step conflicts with. */
void order_step (Program *self, Step *step, guint stream);

void replace_buffer (Program *self);
void read_buffer (Program *self);
void run_step (Program *self);
void replace_stream (Program *self);

/* program-graphs.c */
void clear_definition (Definition *definition);
GPtrArray *list_nodes (CugGraph *graph);

void replace_graph (Program *self);
void clone_graph (Program *self);
void reshape_graph (Program *self);

/* program-updates.c */
void clear_executable (Executable *executable);

void instantiate_graph (Program *self);
void launch_executable (Program *self);
void drop_executable (Program *self);
void edit_graph (Program *self);
void edit_executable (Program *self);
void update_executable (Program *self);
void rebind_executable (Program *self);
