/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/operations/cug-cpu-operation-private.h"
#include "cpu/streams/cug-cpu-mark-private.h"

typedef struct
{
  CUgraphNode from;
  CUgraphEdgeData data;
} CugCpuEdge;

struct CUgraphNode_st
{
  guint64 id;
  CUgraph graph;
  guint index;
  guint64 stamp; /* scratch for whoever walks the graph */
  CugCpuOperation *operation;
  GArray *dependencies; /* of CugCpuEdge */
  GArray *attributes;   /* of CUlaunchAttribute; NULL until a kernel has one */
  GPtrArray *graphs;    /* a child or the bodies; NULL for other kinds */
};

struct CUgraph_st
{
  guint64 id;
  CUgraph parent;
  gboolean is_in_body;
  gboolean is_capturing;
  GPtrArray *nodes;
  GHashTable *edges; /* each a pair of indices, to refuse a repeat without a search */
  GPtrArray *conditions;
  GPtrArray *user_objects;
  GHashTable *freed_blocks;

  /* Allocation, free, conditional and device-updatable nodes allow no clone, and one executable. */
  gboolean is_exclusive;
  guint n_executables;
  CugCpuMark *last_launch; /* of the last such executable, whose state the next one shares */
};

static inline CUgraphNodeType
cug_cpu_node_get_type (CUgraphNode self)
{
  return self->operation->parameters.type;
}

static inline CUgraphNode
cug_cpu_node_get_dependency (CUgraphNode self, guint index)
{
  return g_array_index (self->dependencies, CugCpuEdge, index).from;
}

static inline gboolean
cug_cpu_edge_is_plain (const CUgraphEdgeData *data)
{
  return data->from_port == 0 && data->to_port == 0 && data->type == 0;
}

CUgraph cug_cpu_graph_new (CUgraph parent);
void cug_cpu_graph_free (CUgraph self);

/* Checks that @child may be embedded in @parent, and gives a copy of it. */
CUresult cug_cpu_graph_embed (CUgraph parent, CUgraph child, CUgraph *copy);

CUresult cug_cpu_graph_check_nodes (CUgraph self, const CUgraphNode *nodes, gsize n_nodes);
CUresult cug_cpu_graph_add (CUgraph self,
                            const CUgraphNode *dependencies,
                            const CUgraphEdgeData *edge_data,
                            gsize n_dependencies,
                            CUgraphNodeParams *parameters,
                            CUgraphNode *node);

/* Stamps @nodes and all that they depend on, the nearest first, until @func, if any, returns TRUE. */
void cug_cpu_walk_ancestors (const CUgraphNode *nodes,
                             gsize n_nodes,
                             guint64 stamp,
                             gboolean (*func) (CUgraphNode node, gpointer data),
                             gpointer data);
