/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-topology-private.h"

/* Returns a reference on the graph that stands for @self, which is made if there is none. */
CugGraph *cug_topology_get_graph (CugTopology *self);

/* For reading it as a whole: fails if it is closed, being captured, or part of an executable. */
CugTopology *cug_graph_get_definition (CugGraph *self, GError **error);

/* The same for several, as an array that borrows them. */
GPtrArray *cug_graphs_get_definitions (CugGraph *const *graphs, gsize n_graphs, GError **error);

/* Also fails if its vertices and edges cannot change. */
CugTopology *cug_graph_get_editable (CugGraph *self, GError **error);

/* The node of @vertex, which the graph keeps. NULL gives NULL. */
gpointer cug_graph_lend_node (CugGraph *self, CugVertex *vertex);

/* A lifetime that keeps @object, and its memory even if it is a buffer that gets closed. */
CugLifetime *cug_graph_new_owner (GObject *object);

/* The vertex of @node, if that is in this graph. */
CugVertex *cug_graph_find_vertex (CugGraph *self, CugNode *node, GError **error);
