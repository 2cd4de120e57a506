/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* What memory and graphs mean, worked out on the host. Nothing here calls the library. */

#define MAX_WORDS 24
#define MAX_STEPS 12
#define MAX_BODIES 3
#define N_MEMORY_PORTS 2
#define N_NUMBER_PORTS 2

/* One allocation. It outlives its buffer, as graphs may go on using the memory. A kernel's global
 * variable and a condition's handle are blocks too, of one word and with no buffer. */
typedef struct
{
  guint id;
  guint length;
  guint32 words[MAX_WORDS];
  guint memory_class;
  CugBuffer *buffer; /* NULL once it is dropped */
  guint writer;      /* masks of streams */
  guint readers;
  gboolean is_foreign; /* the library knows the memory only through wrappers */
  gboolean is_lent;    /* a graph has its address and does not keep it, so it is never closed */
  gboolean is_temporary;

  const char *variable_kernel; /* for a variable: the source of the kernel that has it */
  CugCondition *condition;     /* for a handle */
  guint32 default_value;
} Block;

/* How a step gets at its words. */
typedef enum
{
  ROUTE_BUFFER,
  ROUTE_INTEGER,
  ROUTE_STRUCT,
  ROUTE_DECLARED, /* in a struct, with the node's access declared */
  ROUTE_TABLE,
  ROUTE_VARIABLE,
  ROUTE_HANDLE,
} Route;

/* Which object stands for the words on ROUTE_BUFFER. */
typedef enum
{
  WRAPPER_NONE,  /* a slice of the block's buffer */
  WRAPPER_WHOLE, /* a slice of a new wrapper of the whole block */
  WRAPPER_EXACT, /* a new wrapper of just these words */
} Wrapper;

/* Words of a block. */
typedef struct
{
  Block *block;
  guint offset;
  guint length;
  Route route;
  Wrapper wrapper;
  CugBuffer *table;   /* on ROUTE_TABLE: it holds the address */
  gboolean is_marked; /* the graph is told to keep the block when the step is added */
  Block *key;         /* in an executable: the words that it stands for, by which rebind knows it */
  guint key_offset;
  guint port;          /* the index + 1 of the memory port that it moves with */
  CugBuffer *stand_in; /* on ROUTE_DECLARED: the struct points here until the node is rebound */
} Span;

/* A number port, as the factor of a mix. */
typedef struct
{
  guint index;
  CugPort *port;
} Factor;

/* The values of a graph's ports. It has either no port, or all the numbers and some memory. */
typedef struct
{
  Span memory[N_MEMORY_PORTS];
  guint n_memory;
  guint32 numbers[N_NUMBER_PORTS];
} Ports;

typedef enum
{
  STEP_FILL,
  STEP_COPY,
  STEP_MIX,
  STEP_COUNT_DOWN,
  STEP_DECIDE, /* sets a handle */
  STEP_CHILD,
  STEP_IF,
  STEP_SWITCH,
  STEP_WHILE,
} StepKind;

typedef struct _Plan Plan;

typedef struct
{
  StepKind kind;
  Span output;
  Span input; /* or the condition */
  guint32 values[3];
  guint width; /* of a fill: how many bytes of .values it repeats */
  gboolean disabled;
  gboolean fixed; /* it makes a loop end, so it is never edited */
  guint after;    /* a mask of earlier steps */
  Plan *bodies[MAX_BODIES];
  guint n_bodies;
  Span variable;        /* of a mix that also changes a global variable */
  gboolean swapped;     /* the mix's kernel takes its input first */
  const Factor *factor; /* the port that gives the mix its .values[0] */
  gboolean was_claimed; /* a port has taken a bare address of it for an operand */

  /* In an executable: the output and input of its definition, and whether setters have left the
   * keys in a state that docs/graphs.md does not define. */
  Span defined[2];
  gboolean has_unclear_keys;
} Step;

/* A graph. Edges only point forward, so the steps can run in their order. */
struct _Plan
{
  Step steps[MAX_STEPS];
  guint n_steps;
  GSList *marked; /* the blocks that it keeps through mark_used or keep_alive */
  Ports ports;    /* those of a body do not count */
};

typedef void (*SpanFunc) (Span *span, gboolean written, gpointer data);

gboolean spans_overlap (const Span *a, const Span *b);

/* Whether its node knows it for an operand. */
gboolean span_is_named (const Span *self);

/* Whether it is in an integer or a struct, and not declared. */
gboolean span_is_bare_address (const Span *self);

gboolean span_is_temporary (const Span *self);

gboolean step_is_declared (const Step *self);
void step_run (const Step *self);
void step_foreach_span (Step *self, SpanFunc func, gpointer data);
gboolean step_conflicts (Step *self, Step *other);

/* Whether it, or a step in its bodies, is a conditional on a handle. */
gboolean step_owns_handle (const Step *self);

/* FALSE for a copy that overlaps itself. */
gboolean step_is_valid (const Step *self);
void step_print (const Step *self, GString *text);

Plan *plan_copy (const Plan *self);
void plan_free (Plan *self);

/* Runs it as a launch or a body is run: its handles start at their defaults. */
void plan_enter (const Plan *self);
void plan_print (const Plan *self, guint indent, GString *text);
void plan_remove (Plan *self, guint index);

/* Each step, followed by those of its bodies. */
GPtrArray *plan_list_steps (Plan *self);
guint plan_get_ancestors (const Plan *self, guint index);
void plan_foreach_span (Plan *self, SpanFunc func, gpointer data);
GPtrArray *plan_list_spans (Plan *self);
gboolean plan_is_valid (Plan *self);

/* Whether it has one right result: it has no race, and reads no temporary before writing it. */
gboolean plan_is_sound (Plan *self);
gboolean plan_has_shape_of (const Plan *self, const Plan *other);

/* Whether rebind cannot move a use of @block: an integer or a struct has its address, or it is marked
 * and a step may reach memory that it does not name. */
gboolean plan_pins_block (Plan *self, const Block *block);

/* Whether docs/graphs.md says that an executable goes from @self to @other with no rebuild. */
gboolean plan_updates_in_place (Plan *self, Plan *other, CugInstantiateFlags flags);

/* model-ports.c */

/* Gives each operand to the port that has its words, and each factor its port's number. Returns
 * FALSE if an operand lies in two ports, or partly in one. */
gboolean step_bind_ports (Step *self, const Ports *ports);

/* FALSE once an executable's port has been set to words that the step uses in another way. */
gboolean step_has_clear_ports (Step *self, const Ports *ports);
void plan_bind_ports (Plan *self);
void plan_set_memory_port (Plan *self, guint index, const Span *value);
void plan_set_number_port (Plan *self, guint index, guint32 value);

/* Moves the ports as their operands have moved since @before. FALSE if that tears one apart. */
gboolean plan_follow_rebind (Plan *self, Plan *before);

/* Whether the block of a port is also used other than through that port. */
gboolean plan_has_aliased_port (Plan *self);

/* model-temporaries.c */
gboolean plan_may_read_unwritten (Plan *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Plan, plan_free)
