/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-graph.h"
#include "graph/model/cug-edit-private.h"
#include "graph/update/cug-executable-private.h"

/* Returns a reference on the graph that stands for @self, which is made if there is none. @executable
 * is the one that it is part of, or NULL. */
CugGraph *cug_topology_get_graph (CugTopology *self, CugExecutable *executable);

/* For reading it as a whole: fails if it is closed or part of an executable. */
CugTopology *cug_graph_get_definition (CugGraph *self, GError **error);

/* Also fails if its vertices and edges cannot change. */
CugTopology *cug_graph_get_editable (CugGraph *self, GError **error);

/* For reading a definition, or a part of an executable, whose lock it then takes. */
CugTopology *cug_graph_enter (CugGraph *self, CugExecutableLock **lock, GError **error);

/* Takes over a reference on a node or a port, which the graph keeps, and returns the object. */
gpointer cug_graph_lend (CugGraph *self, gpointer object);

/* The node of @vertex, which the graph keeps. NULL gives NULL. */
gpointer cug_graph_lend_node (CugGraph *self, CugVertex *vertex);

/* The vertex of @node, if that is in this graph. */
CugVertex *cug_graph_find_vertex (CugGraph *self, CugNode *node, GError **error);

/* A child, a conditional or an empty node that is about to be added. */
typedef struct
{
  CugAddition addition;
  CugStructure structure;
  CugTopology **bodies;
} CugNesting;

/* @self starts zeroed. @condition is for conditionals alone. */
gboolean cug_nesting_init (CugNesting *self,
                           const CugOperationClass *klass,
                           CugCondition *condition,
                           CugGraph *const *graphs,
                           gsize n_graphs,
                           GError **error);
void cug_nesting_clear (CugNesting *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugNesting, cug_nesting_clear)
