/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* What memory and graphs mean, worked out on the host. Nothing here calls the library. */

#define MAX_WORDS 24
#define MAX_STEPS 12
#define MAX_BODIES 3

/* One allocation. It outlives its buffer, as graphs may go on using the memory. */
typedef struct
{
  guint id;
  guint length;
  guint32 words[MAX_WORDS];
  guint memory_class;
  CugBuffer *buffer; /* NULL once it is dropped */
  guint writer;      /* masks of streams */
  guint readers;
} Block;

/* Words of a block. */
typedef struct
{
  Block *block;
  guint offset;
  guint length;
  Block *key; /* in an executable: where its definition had it, by which rebind knows it */
  guint key_offset;
} Span;

typedef enum
{
  STEP_FILL,
  STEP_COPY,
  STEP_MIX,
  STEP_COUNT_DOWN,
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
} Step;

/* A graph. Edges only point forward, so the steps can run in their order. */
struct _Plan
{
  Step steps[MAX_STEPS];
  guint n_steps;
};

typedef void (*SpanFunc) (Span *span, gboolean written, gpointer data);

extern const char model_kernels[];

void step_run (const Step *self);
void step_foreach_span (Step *self, SpanFunc func, gpointer data);
gboolean step_conflicts (Step *self, Step *other);

/* FALSE for a copy that overlaps itself. */
gboolean step_is_valid (const Step *self);
void step_print (const Step *self, GString *text);

Plan *plan_copy (const Plan *self);
void plan_free (Plan *self);
void plan_run (const Plan *self);
void plan_remove (Plan *self, guint index);

/* Each step, followed by those of its bodies. */
GPtrArray *plan_list_steps (Plan *self);
guint plan_get_ancestors (const Plan *self, guint index);
gboolean plan_has_race (Plan *self);
gboolean plan_has_shape_of (const Plan *self, const Plan *other);

/* Whether docs/graphs.md says that an executable goes from @self to @other with no rebuild. */
gboolean plan_updates_in_place (const Plan *self, const Plan *other, gboolean parallel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Plan, plan_free)
