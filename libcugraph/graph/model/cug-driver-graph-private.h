/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* A graph of the driver's that a topology cannot do without: foreign code captured into it, or it has
 * allocation nodes, whose addresses are its own. A vertex's node in it is that vertex's anchor. */
struct _CugDriverGraph
{
  CugLifetime lifetime;
  CUgraph handle;
  gboolean owned; /* FALSE until its capture has ended */

  /* The rest is for a tied topology. Only the thread that has set .claimed may use it. */
  int claimed;
  int instantiated;  /* atomic: the driver has an executable of it */
  gboolean spoiled;  /* completing it failed halfway */
  CugLifetime *user; /* the executable last made from it; referenced */
};

CugDriverGraph *cug_driver_graph_new (CugContext *context, CUgraph handle, gboolean owned);

/* The anchors of some vertices, or else of their nearest ancestors that have one. */
GPtrArray *
cug_topology_find_anchors (CugTopology *self, CugVertex *const *vertices, guint n_vertices);

/* Adds a node to the driver graph after an array of anchors. The context is current. */
CUgraphNode cug_topology_add_anchor (CugTopology *self,
                                     GPtrArray *anchors,
                                     CUgraphNodeParams *parameters,
                                     GError **error);
