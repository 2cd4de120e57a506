/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-structure-private.h"
#include "graph/model/cug-topology-private.h"
#include "memory/cug-temporary-private.h"

/* What stands between an executable's topology and the driver. It is built from the topology, changed
 * by passes and then emitted, and it alone holds what is derived. */

typedef struct _CugBlock CugBlock;
typedef struct _CugPlan CugPlan;
typedef struct _CugStep CugStep;

/* An edge of the plan, as the later step sees it. */
typedef struct
{
  CugStep *step;
  CUgraphEdgeData data;
} CugLink;

/* Where a step is in the driver's graph. A child is spliced into its parent, and has no node. */
typedef struct
{
  CUgraphNode node;
  CUgraphNode exit; /* what later steps wait for */
  guint64 handle;   /* a conditional's, or the address of an operation's scratch memory */
  CUgraphNodeType type;
  guint8 running;
  guint8 idle;    /* see CugDescription */
  guint8 pitched; /* a pitched copy of the driver's, which takes no new parameters */
} CugPlacement;

/* One piece of work that a launch does. */
struct _CugStep
{
  CugVertex *vertex;         /* what it stands for; NULL if a pass added it */
  const CugOperation *added; /* the operation of such a step; referenced */
  CugBlock *block;
  guint id;    /* its index among all steps of the plan */
  guint place; /* its index in the block's order, if it has one */
  guint first_link;
  guint n_links;
  guint last_edit; /* see cug-port-users.c */
  guint last_edit_of_node;

  /* A disabled conditional has none, nor has a child that is in the driver's graph already. */
  CugBlock **bodies;
  guint n_bodies;

  /* What the passes have decided. */
  CugForm form;
  CugStep *prelude;    /* runs just before it */
  CUfunction function; /* runs in place of its kernel */

  CugPlacement placement;
};

/* The steps of one topology: the root, a body or a child. */
struct _CugBlock
{
  CugPlan *plan;
  CugTopology *topology;
  CugStep *owner;        /* NULL for the root */
  CugStep *vertex_steps; /* by the vertices' indices */
  GPtrArray *order;      /* those and the joins, each after the steps that it is linked to */
  GArray *links;
  CUgraph driver_graph; /* of a conditional's body, once it is emitted */

  GPtrArray *prologue; /* steps that run before all others; may be NULL */
  CugStep *epilogue;   /* a step that runs after all others; may be NULL */

  /* A condition → the conditional whose handle a kernel here sets with it, or NULL if there are
   * several. One that is missing is looked for further out. */
  GHashTable *conditions;
};

struct _CugPlan
{
  CugContext *context;
  CugBlock *root;
  GPtrArray *steps;       /* all of them, at any depth */
  GPtrArray *blocks;      /* all of them, each before its bodies */
  GHashTable *nested;     /* topology → block, but for the root */
  GPtrArray *passes;      /* of CugPassRun */
  GPtrArray *collectives; /* those of the steps; NULL if there are none */

  GHashTable *offsets; /* temporary → its place in the workspace; NULL if there are none */
  guint64 workspace_size;
  guint64 workspace_address; /* where the driver's nodes have it */

  /* If this is not 0, the temporaries are laid out within it before PARALLEL runs. */
  guint64 workspace_budget;

  gboolean has_priorities;
  gboolean is_optimised; /* a pass has run that a flag asked for */

  /* Other code will instantiate the driver's graph, so no node can be disabled afterwards. */
  gboolean is_for_export;
};

/* What a change means for a plan. */
typedef enum
{
  CUG_VERDICT_HOLDS,
  CUG_VERDICT_REBUILD, /* it needs a new plan, for a reason that is the library's own */
  CUG_VERDICT_REFUSED, /* it needs a new plan, which the user must have allowed */
  CUG_VERDICT_FAILED,  /* a new plan would fail too */
} CugVerdict;

/* Sets the reason for a verdict of REBUILD or REFUSED, and returns that verdict. */
#define cug_verdict(reason, verdict, ...)                                                          \
  (cug_set_error (reason, CUG_CUDA_ERROR_UPDATE_REFUSED, __VA_ARGS__), CUG_VERDICT_##verdict)

/* An empty plan. */
CugPlan *cug_plan_new (CugContext *context);
void cug_plan_free (CugPlan *self);

/* A block with a step for each vertex, and with neither order nor links. */
CugBlock *cug_plan_add_block (CugPlan *self, CugTopology *topology, CugStep *owner);

/* A step that stands for no vertex, and is not in the block's order. Takes over a reference. */
CugStep *cug_block_add_step (CugBlock *self, const CugOperation *operation);

/* An empty step at the end of the order. */
CugStep *cug_block_add_join (CugBlock *self);

/* Renews the order, so that each step follows closely on those that only it waits for. */
void cug_block_sort (CugBlock *self);

/* NULL if the topology is no part of what runs. */
static inline CugBlock *
cug_plan_find_block (const CugPlan *self, const CugTopology *topology)
{
  return G_LIKELY (topology == self->root->topology) ? self->root
                                                     : g_hash_table_lookup (self->nested, topology);
}

/* How far into the workspace an operand of @temporary is. */
static inline guint64
cug_plan_get_offset (const CugPlan *self, const CugAllocation *temporary, const CugOperand *operand)
{
  return cug_pointer_to_address (g_hash_table_lookup (self->offsets, temporary)) +
         operand->address - temporary->address;
}

/* The address that the device gets for an operand. */
static inline guint64
cug_plan_resolve_address (const CugPlan *self, const CugOperand *operand)
{
  const CugAllocation *temporary = cug_operand_get_temporary (operand);

  return temporary != NULL
             ? self->workspace_address + cug_plan_get_offset (self, temporary, operand)
             : operand->address;
}

static inline CugStep *
cug_block_get (const CugBlock *self, guint place)
{
  return self->order->pdata[place];
}

static inline CugLink *
cug_step_get_link (const CugStep *self, guint index)
{
  return &g_array_index (self->block->links, CugLink, self->first_link + index);
}

static inline const CugOperation *
cug_step_get_operation (const CugStep *self)
{
  return G_LIKELY (self->vertex != NULL) ? self->vertex->operation : self->added;
}

/* Whether it and all that it is within are enabled. */
static inline gboolean
cug_step_is_enabled (const CugStep *self)
{
  for (; self != NULL; self = self->block->owner)
    if (self->vertex != NULL && !self->vertex->enabled)
      return FALSE;

  return TRUE;
}

/* Whether the driver's graph has its node already. */
static inline gboolean
cug_step_is_anchored (const CugStep *self)
{
  return self->vertex != NULL && self->vertex->anchor_is_real;
}

/* Names the step's node, if it has one, before the message. Returns FALSE. */
gboolean cug_step_blame (const CugStep *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugPlan, cug_plan_free)
