/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* A topology as it is being drawn for Graphviz. A vertex is named by the prefix and its index. */
typedef struct
{
  GString *text;
  const CugTopology *topology;
  const char *prefix;
  int indent;
} CugDrawing;

/* Draws other edges than the topology's own, or returns FALSE if it has none for this one. */
typedef gboolean (*CugDrawEdgesFunc) (const CugDrawing *drawing, gpointer data);

/* @draw_edges may be NULL. */
char *cug_topology_to_dot (const CugTopology *self, CugDrawEdgesFunc draw_edges, gpointer data);

/* Ends the line of an edge whose two ends have been written. */
void cug_drawing_end_edge (const CugDrawing *self, CUgraphEdgeData data);

/* Appends any text within the quotes of a label. */
void cug_dot_append_text (GString *dot, const char *text);
