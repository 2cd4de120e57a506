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

/* What a program may draw beyond plain buffers. Each program takes a random subset. */
typedef enum
{
  DRAW_INTEGERS = 1 << 0,     /* addresses in 64-bit integers and in structs */
  DRAW_TABLES = 1 << 1,       /* addresses in device memory */
  DRAW_GLOBALS = 1 << 2,      /* kernels that change a global variable */
  DRAW_WRAPPERS = 1 << 3,     /* several buffers for one memory, ours or foreign */
  DRAW_SETTERS = 1 << 4,      /* rebind after a setter has moved a node within its own buffers */
  DRAW_CONDITIONS = 1 << 5,   /* updates that change or swap conditions */
  DRAW_PORTS = 1 << 6,        /* memory and number ports */
  DRAW_TEMPORARIES = 1 << 7,  /* temporaries, and shared workspaces */
  DRAW_DECLARATIONS = 1 << 8, /* declared access, and rebinding single nodes */
  DRAW_FILES = 1 << 9,        /* saving a graph, and running what is loaded */
} Draws;

/* Device memory whose address the library never handed out, so that it counts as foreign. */
typedef struct
{
  CugBuffer *owner;
  guint64 address;
} Arena;

typedef struct
{
  CugGraph *graph;
  Plan *plan;
} Definition;

typedef struct
{
  CugGraphExec *exec;
  CugInstantiateFlags flags;
  Plan *plan;
  GPtrArray *nodes;              /* its own, in the order of plan_list_steps() */
  gboolean has_unlaunched_ports; /* their values may not have reached its nodes yet */
} Executable;

typedef struct
{
  GRand *generator;
  GString *log;
  Draws draws;
  gboolean inspects; /* each launch is described, and checked at once */
  const Arena *arena;
  guint n_foreign_blocks;
  CugMemoryResource *resources[N_RESOURCES];
  CugStream *streams[N_STREAMS];
  GPtrArray *blocks; /* all that there ever were */
  GPtrArray *kept;   /* objects that are needed until the program's work is done */
  Block *buffers[N_BUFFERS];
  Block *variable; /* the one global variable that its kernels change */
  Factor factors[N_NUMBER_PORTS];
  GPtrArray *temporaries; /* those that are sure to be written before the step being drawn */
  CugWorkspace *workspace;
  CugBuffer *stand_ins[2];
  guint n_undeclared; /* recorded steps whose buffers must stay until they are declared */
  Definition graphs[N_GRAPHS];
  Executable executables[N_EXECUTABLES];
} Program;

static inline guint
choose (Program *self, guint count)
{
  return g_rand_int_range (self->generator, 0, (gint32) count);
}

#define one_in(self, count) (choose (self, count) == 0)
#define may_draw(self, kind) (((self)->draws & DRAW_##kind) != 0)
#define note(self, ...) g_string_append_printf ((self)->log, "\n  " __VA_ARGS__)

/* program-memory.c */

/* Only the model's record, with no memory behind it. */
Block *add_block (Program *self, guint length);
Block *new_block (Program *self, guint length);
void drop_block (Program *self, Block *block);
void check_block (Program *self, Block *block);
void check_block_on (Program *self, Block *block, guint stream);

/* Checks that @buffer holds the words of @span. */
void check_span_on (Program *self, const Span *span, CugBuffer *buffer, guint stream);
Span choose_span (Program *self, guint length);
Span choose_span_in (Program *self, Block *block, guint length);
void choose_pattern (Program *self, Step *step);
StepKind choose_kind (Program *self);
Step choose_step (Program *self, StepKind kind);
void enqueue_step (const Step *step, CugStream *stream);

/* Makes a stream wait for the others that @step conflicts with. */
void order_step (Program *self, Step *step, guint stream);

/* Gives a slot a new, filled block, and returns that. */
Block *renew_buffer (Program *self);

void replace_buffer (Program *self);
void read_buffer (Program *self);
void run_step (Program *self);
void replace_stream (Program *self);

/* program-addresses.c */
Arena make_arena (void);

/* Gives @block memory of the arena. Returns FALSE if that is used up. */
gboolean place_in_arena (Program *self, Block *block);
Wrapper choose_wrapper (Program *self);

/* A buffer for the span's words, or NULL if it is not on ROUTE_BUFFER. */
CugBuffer *slice_span (const Span *span);
guint64 get_span_address (const Span *span);

/* Puts @span on @route. With @may_mark, the caller marks the block if the span then asks for it. */
void reroute_span (Program *self, Span *span, Route route, gboolean may_mark);

/* At times hides an operand of a mix behind an address, or gives the mix a variable. */
void vary_step (Program *self, Step *step, gboolean may_mark);

/* program-kernels.c */
#define MIX_FACTOR 4 /* the index of that parameter */

/* The kernel and the arguments of a step. Both are empty for a step that is no kernel. */
typedef struct
{
  CugKernel *kernel;
  GValue arguments[5];
  guint n_arguments;
} Call;

void load_kernels (Draws draws);
void choose_variable (Program *self);

/* Has a kernel write the address of @buffer to @table, so that it is not handed out, and waits. */
void store_address (CugBuffer *buffer, CugBuffer *table, CugStream *stream);
void init_span_value (GValue *value, const Span *span);
void init_factor_value (GValue *value, const Step *step);
Call make_call (const Step *step);
void clear_call (Call *call);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Call, clear_call)

/* program-graphs.c */

/* A step with the graphs of its bodies. */
typedef struct
{
  Step step;
  CugGraph *bodies[MAX_BODIES];
} Draft;

void clear_draft (Draft *draft);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Draft, clear_draft)

/* Takes @body. */
void add_body (Draft *draft, Definition body);

/* A mask of the steps of @plan that @step must wait for. */
guint find_conflicts (Plan *plan, Step *step);

/* @after is a mask of the steps to wait for. @target takes the plans of the draft's bodies. */
void append_after (Program *self, Definition *target, Draft *draft, guint after);
Definition new_definition (void);

/* Takes @body, and returns a graph that runs it up to three times. */
Definition enclose_in_loop (Program *self, Definition body);

/* Takes @definition, and returns the slot that it went to. */
Definition *store_definition (Program *self, Definition definition);
void clear_definition (Definition *definition);
GPtrArray *list_nodes (CugGraph *graph);

void replace_graph (Program *self);
void clone_graph (Program *self);
void reshape_graph (Program *self);

/* program-updates.c */
void clear_executable (Executable *executable);

/* Any combination of the flags that the library has. */
CugInstantiateFlags choose_flags (Program *self);

/* Returns NULL if it chose an empty slot. */
Executable *choose_executable (Program *self, const char *action);
Executable *instantiate_definition (Program *self, Definition *source);

/* @workspace may be NULL. */
void
instantiate_into (Program *self, Executable *target, Definition *source, CugWorkspace *workspace);

/* What comes before and after the call that launches. */
void order_launch (Program *self, Plan *plan, guint stream);
void conclude_launch (Program *self, Executable *target, guint stream);

void launch_on_stream (Program *self, Executable *target, guint stream);
void launch_on_any_stream (Program *self, Executable *target);
void update_from_definition (Program *self, Executable *target, Definition *source);

/* Takes a copy of @plan if the update was applied, and otherwise checks that @error was allowed.
 * It mostly launches, to see what the executable does now. */
void conclude_update (Program *self, Executable *target, Plan *plan, const GError *error);

void instantiate_graph (Program *self);
void launch_executable (Program *self);
void drop_executable (Program *self);
void update_executable (Program *self);

/* program-setters.c */

/* Decides what @fresh stands for, now that a setter has put it in the place of @replaced. */
void derive_key (Program *self, Step *step, Span *fresh, const Span *replaced);
void edit_graph (Program *self);
void edit_node_of (Program *self, Executable *target);
void edit_executable (Program *self);

/* program-rebind.c */
void rebind_block (Program *self, Executable *target, Block *original);
void rebind_executable (Program *self);

/* program-conditions.c */
void update_conditions (Program *self);

/* program-files.c */
void save_something (void);
void reload_graph (Program *self);

/* program-ports.c */
void make_factors (Program *self);

/* Returns NULL for a plain number. */
const Factor *choose_factor (Program *self);

/* @owner is a graph or a builder. Does nothing if @plan has its ports already. */
void add_ports (Program *self, gpointer owner, Plan *plan);

/* Checks that the ports of a graph or an executable have the values of @plan. */
void check_ports (Program *self, gpointer owner, const Plan *plan);
void set_graph_ports (Program *self);
void set_executable_ports (Program *self);

/* program-temporaries.c */

/* A step that writes all of a new temporary of @owner, a graph or a builder. */
Step open_temporary (Program *self, gpointer owner);

/* Each often returns NULL. */
Block *choose_temporary (Program *self);
CugWorkspace *choose_workspace (Program *self);

void share_workspace (Program *self);

/* program-declarations.c */
typedef struct
{
  Block *original;
  Block *replacement;
} NodeSwap;

void make_stand_ins (Program *self);

/* At times puts operands of a mix on ROUTE_DECLARED, and then its new node needs declare_step(). */
gboolean box_operands (Program *self, Step *step);
void declare_step (CugNode *node, const Step *step);

/* Moves operands of @step, which is in @root. On FALSE, @root is of no more use. */
gboolean choose_node_swap (Program *self, Plan *root, Step *step, NodeSwap *swap);
