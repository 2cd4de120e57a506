/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-graph.h"

G_BEGIN_DECLS

#define CUG_TYPE_GRAPH_EXEC (cug_graph_exec_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugGraphExec, cug_graph_exec, CUG, GRAPH_EXEC, GObject)

CUG_AVAILABLE_IN_1_0
gboolean cug_graph_exec_launch (CugGraphExec *self, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_graph_exec_launch_with (CugGraphExec *self,
                                     CugStream *stream,
                                     const char *const *names,
                                     const GValue *values,
                                     gsize n_values,
                                     GError **error);
CUG_AVAILABLE_IN_1_0
void cug_graph_exec_launch_async (CugGraphExec *self,
                                  CugStream *stream,
                                  GCancellable *cancellable,
                                  GAsyncReadyCallback callback,
                                  gpointer user_data);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_exec_launch_finish (CugGraphExec *self, GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_exec_upload (CugGraphExec *self, CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_exec_update (CugGraphExec *self, CugGraph *graph, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_exec_rebind (CugGraphExec *self,
                                CugBuffer *const *originals,
                                gsize n_originals,
                                CugBuffer *const *replacements,
                                gsize n_replacements,
                                GError **error);
CUG_AVAILABLE_IN_1_0
CugNode *cug_graph_exec_get_node (CugGraphExec *self, CugNode *node, GError **error);
CUG_AVAILABLE_IN_1_1
GPtrArray *cug_graph_exec_get_nodes (CugGraphExec *self);
CUG_AVAILABLE_IN_1_1
GPtrArray *cug_graph_exec_find_nodes (CugGraphExec *self, const char *pattern);
CUG_AVAILABLE_IN_1_1
CugPort *cug_graph_exec_get_port (CugGraphExec *self, const char *name, GError **error);
CUG_AVAILABLE_IN_1_1
GPtrArray *cug_graph_exec_get_ports (CugGraphExec *self);
CUG_AVAILABLE_IN_1_1
gboolean cug_graph_exec_keep_alive (CugGraphExec *self, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_graph_exec_get_device (CugGraphExec *self);
CUG_AVAILABLE_IN_1_0
CugInstantiateFlags cug_graph_exec_get_flags (CugGraphExec *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_graph_exec_get_launch_count (CugGraphExec *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_graph_exec_get_rebuild_count (CugGraphExec *self);
CUG_AVAILABLE_IN_1_0
char *cug_graph_exec_to_dot (CugGraphExec *self, GError **error);
CUG_AVAILABLE_IN_1_1
char *cug_graph_exec_explain (CugGraphExec *self, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_graph_exec_close (CugGraphExec *self);

G_END_DECLS
