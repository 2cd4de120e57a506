/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-plan-private.h"

/* A step as the one driver node that it should be now. Emitting and updating both go through here, so
 * they cannot differ. The context is current. */
typedef struct
{
  CugOperation *patched; /* the operation with its conditions' handles and temporaries' addresses */
  CugContext *context;   /* set if the description has a child graph to destroy */
  gboolean running;
  CugDescription description;
  guint64 room[256]; /* for .patched, if it fits */
} CugLowering;

/* It sets up @self, which must be cleared whatever the outcome. It is not for children and
 * conditionals. The step's scratch memory and the plan's handles must be placed already. */
gboolean cug_lowering_init (CugLowering *self, const CugStep *step, GError **error);
void cug_lowering_clear (CugLowering *self);

/* Notes that the driver's node is now as @self says. */
void cug_lowering_place (const CugLowering *self, CugPlacement *placement);

/* The priority of the stream that the step, or else the nearest step around it, was captured from. */
int cug_step_get_priority (const CugStep *self);

/* The driver also disables fills, but the nodes after a disabled one can then start before the
 * stream's earlier work has ended. */
static inline gboolean
cug_node_type_can_be_disabled (CUgraphNodeType type)
{
  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY;
}

static inline gboolean
cug_description_is_pitched (const CugDescription *self)
{
  const CUDA_MEMCPY3D *copy = &self->node.memcpy.copyParams;

  return self->node.type == CU_GRAPH_NODE_TYPE_MEMCPY && (copy->Height > 1 || copy->Depth > 1);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugLowering, cug_lowering_clear)
