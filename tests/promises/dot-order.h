/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* The order of a graph's top-level nodes, read from its Graphviz text. They are numbered from 0, in
 * order of creation. Steps that the library added have no number, but paths lead through them. */

typedef struct _DotOrder DotOrder;

DotOrder *dot_order_new_for_graph (CugGraph *graph);
DotOrder *dot_order_new_for_executable (CugGraphExec *exec);
void dot_order_free (DotOrder *self);

guint dot_order_count_nodes (const DotOrder *self);
gboolean dot_order_has_path (const DotOrder *self, guint from, guint to);

/* Whether there is a path with no other node on it. */
gboolean dot_order_has_edge (const DotOrder *self, guint from, guint to);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (DotOrder, dot_order_free)
