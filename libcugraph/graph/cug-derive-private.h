/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-topology-private.h"

/* From an executable's topology to a driver graph. The context is current throughout. */

/* Where a vertex is in the driver graph. Children are spliced into their parent, and have no node. */
struct _CugPlacement
{
  CUgraphNode node;
  CUgraphNode exit;       /* what its dependents wait for */
  CUgraphNode setters[2]; /* read a condition's buffer: before, and after each pass */
  guint64 value;          /* a conditional's handle, or an operation's workspace */
  CUgraphNodeType type;
  gboolean running;
  gboolean overlaps; /* it waits at its entry, and so may have programmatic edges */
};

static inline gboolean
cug_topology_overlaps_predecessor (const CugTopology *self, const CugVertex *vertex)
{
  const CugEdges *edges = cug_topology_get_predecessors (self, vertex);

  return self->placements[vertex->index].overlaps && edges->length == 1 &&
         self->placements[edges->items[0].vertex->index].overlaps;
}

/* A derived driver graph and its executable. It keeps the workspaces. */
typedef struct
{
  CugLifetime lifetime;
  CUgraph graph;
  CUgraphExec exec;
  CugSource *source; /* held, if .graph is its */
} CugInstance;

/* Replaces the placements. With a @source it adds to that graph, which can be done only once. */
CugInstance *cug_derive (CugTopology *root, CugSource *source, GError **error);

/* With no graph yet. */
CugInstance *cug_instance_new (CugContext *context);

/* For a source that has been derived into. */
CugInstance *cug_instance_new_for_source (CugSource *source);

/* Makes the driver's executable, with the nodes disabled that must not run. */
gboolean cug_instance_instantiate (CugInstance *self, CugTopology *root, GError **error);

/* A vertex as it should be in the driver now. */
typedef struct
{
  CugDescription description;
  gboolean running;
  gboolean overlaps;
  CugOperation *patched; /* the operation with its conditions' handles */
  CugContext *context;   /* set if the description has a child graph to destroy */
} CugLowering;

/* Not for children and conditionals. A workspace must be in the placement already. */
gboolean
cug_lower (CugLowering *self, CugTopology *topology, const CugVertex *vertex, GError **error);
void cug_lowering_clear (CugLowering *self);

/* Describes the kernel that sets a conditional's handle from its buffer, or to its default. */
void
cug_describe_setter (CugTopology *topology, const CugVertex *vertex, CugDescription *description);

/* The next topology out whose kernels can set this one's handles. A body resets its own when it is
 * entered, so that is only ever the parent of a child. */
static inline CugTopology *
cug_topology_get_condition_parent (const CugTopology *self)
{
  return self->owner != NULL && cug_vertex_get_kind (self->owner) == CUG_OPERATION_CHILD
             ? self->parent
             : NULL;
}

/* Whether it and all that it is within are enabled. */
gboolean cug_vertex_is_enabled (const CugTopology *topology, const CugVertex *vertex);

/* The driver also disables fills, but the nodes after a disabled one can then start before the
 * stream's earlier work has ended. */
static inline gboolean
cug_node_type_can_be_disabled (CUgraphNodeType type)
{
  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY;
}

/* The edges that the data needs, for each vertex by its index. */
CugEdges *cug_topology_infer_schedule (CugTopology *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugLowering, cug_lowering_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugInstance, cug_lifetime_unhold)
