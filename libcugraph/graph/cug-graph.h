/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/nodes/cug-nodes.h"

G_BEGIN_DECLS

#define CUG_TYPE_GRAPH (cug_graph_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugGraph, cug_graph, CUG, GRAPH, GObject)

CUG_AVAILABLE_IN_1_0
CugGraph *cug_graph_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_1
CugGraph *
cug_graph_new_from_handle (CugDevice *device, guint64 handle, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
CugGraph *cug_graph_clone (CugGraph *self, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_graph_get_device (CugGraph *self);
CUG_AVAILABLE_IN_1_0
guint cug_graph_get_node_count (CugGraph *self);
CUG_AVAILABLE_IN_1_0
GPtrArray *cug_graph_get_nodes (CugGraph *self);

CUG_AVAILABLE_IN_1_0
CugEmptyNode *
cug_graph_add_empty (CugGraph *self, CugNode *const *after, gsize n_after, GError **error);
CUG_AVAILABLE_IN_1_0
CugKernelNode *cug_graph_add_kernel (CugGraph *self,
                                     CugNode *const *after,
                                     gsize n_after,
                                     CugKernel *kernel,
                                     const CugLaunchConfig *config,
                                     const GValue *arguments,
                                     gsize n_arguments,
                                     GError **error);
CUG_AVAILABLE_IN_1_0
CugMemcpyNode *cug_graph_add_memcpy (CugGraph *self,
                                     CugNode *const *after,
                                     gsize n_after,
                                     CugBuffer *destination,
                                     CugBuffer *source,
                                     gint64 size,
                                     GError **error);
CUG_AVAILABLE_IN_1_0
CugMemcpyNode *cug_graph_add_memcpy_views (CugGraph *self,
                                           CugNode *const *after,
                                           gsize n_after,
                                           CugStridedView *destination,
                                           CugStridedView *source,
                                           GError **error);
CUG_AVAILABLE_IN_1_0
CugMemsetNode *cug_graph_add_memset (CugGraph *self,
                                     CugNode *const *after,
                                     gsize n_after,
                                     CugBuffer *destination,
                                     gint64 value,
                                     guint width,
                                     GError **error);
CUG_AVAILABLE_IN_1_0
CugMemsetNode *cug_graph_add_memset_pattern (CugGraph *self,
                                             CugNode *const *after,
                                             gsize n_after,
                                             CugBuffer *destination,
                                             GBytes *pattern,
                                             GError **error);
CUG_AVAILABLE_IN_1_0
CugMemsetNode *cug_graph_add_memset_view (CugGraph *self,
                                          CugNode *const *after,
                                          gsize n_after,
                                          CugStridedView *destination,
                                          const GValue *value,
                                          GError **error);
CUG_AVAILABLE_IN_1_0
CugGemmNode *cug_graph_add_gemm (CugGraph *self,
                                 CugNode *const *after,
                                 gsize n_after,
                                 CugBlas *blas,
                                 CugStridedView *a,
                                 CugStridedView *b,
                                 CugStridedView *c,
                                 double alpha,
                                 double beta,
                                 GError **error);
CUG_AVAILABLE_IN_1_0
CugHostNode *cug_graph_add_host (CugGraph *self,
                                 CugNode *const *after,
                                 gsize n_after,
                                 CugCallbackMode mode,
                                 CugHostFunc func,
                                 gpointer user_data,
                                 GDestroyNotify destroy,
                                 GError **error);
CUG_AVAILABLE_IN_1_0
CugEventRecordNode *cug_graph_add_event_record (
    CugGraph *self, CugNode *const *after, gsize n_after, CugEvent *event, GError **error);
CUG_AVAILABLE_IN_1_0
CugEventWaitNode *cug_graph_add_event_wait (
    CugGraph *self, CugNode *const *after, gsize n_after, CugEvent *event, GError **error);
CUG_AVAILABLE_IN_1_0
CugAllocNode *cug_graph_add_alloc (
    CugGraph *self, CugNode *const *after, gsize n_after, guint64 size, GError **error);
CUG_AVAILABLE_IN_1_0
CugFreeNode *cug_graph_add_free (
    CugGraph *self, CugNode *const *after, gsize n_after, CugBuffer *buffer, GError **error);
CUG_AVAILABLE_IN_1_0
CugChildGraphNode *cug_graph_add_child_graph (
    CugGraph *self, CugNode *const *after, gsize n_after, CugGraph *graph, GError **error);
CUG_AVAILABLE_IN_1_0
CugIfNode *cug_graph_add_if (CugGraph *self,
                             CugNode *const *after,
                             gsize n_after,
                             CugCondition *condition,
                             CugGraph *body,
                             GError **error);
CUG_AVAILABLE_IN_1_0
CugIfNode *cug_graph_add_if_else (CugGraph *self,
                                  CugNode *const *after,
                                  gsize n_after,
                                  CugCondition *condition,
                                  CugGraph *then_body,
                                  CugGraph *else_body,
                                  GError **error);
CUG_AVAILABLE_IN_1_0
CugWhileNode *cug_graph_add_while (CugGraph *self,
                                   CugNode *const *after,
                                   gsize n_after,
                                   CugCondition *condition,
                                   CugGraph *body,
                                   GError **error);
CUG_AVAILABLE_IN_1_0
CugSwitchNode *cug_graph_add_switch (CugGraph *self,
                                     CugNode *const *after,
                                     gsize n_after,
                                     CugCondition *condition,
                                     CugGraph *const *bodies,
                                     gsize n_bodies,
                                     GError **error);

CUG_AVAILABLE_IN_1_1
CugPort *
cug_graph_add_input (CugGraph *self, const char *name, const GValue *value, GError **error);
CUG_AVAILABLE_IN_1_1
CugPort *
cug_graph_add_output (CugGraph *self, const char *name, const GValue *value, GError **error);
CUG_AVAILABLE_IN_1_1
CugPort *cug_graph_get_port (CugGraph *self, const char *name, GError **error);
CUG_AVAILABLE_IN_1_1
GPtrArray *cug_graph_get_ports (CugGraph *self);
CUG_AVAILABLE_IN_1_1
CugBuffer *cug_graph_add_temporary (CugGraph *self, guint64 size, GError **error);
CUG_AVAILABLE_IN_1_1
GPtrArray *cug_graph_find_nodes (CugGraph *self, const char *pattern);

CUG_AVAILABLE_IN_1_0
gboolean cug_graph_add_edge (CugGraph *self, CugNode *before, CugNode *after, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_remove_edge (CugGraph *self, CugNode *before, CugNode *after, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_remove_node (CugGraph *self, CugNode *node, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_keep_alive (CugGraph *self, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean
cug_graph_keep_alive_full (CugGraph *self, gpointer data, GDestroyNotify destroy, GError **error);
CUG_AVAILABLE_IN_1_0
char *cug_graph_to_dot (CugGraph *self, GError **error);
CUG_AVAILABLE_IN_1_0
CugGraphExec *cug_graph_instantiate (CugGraph *self, CugInstantiateFlags flags, GError **error);
CUG_AVAILABLE_IN_1_1
CugGraphExec *cug_graph_instantiate_with_workspace (CugGraph *self,
                                                    CugInstantiateFlags flags,
                                                    CugWorkspace *workspace,
                                                    GError **error);
CUG_AVAILABLE_IN_1_0
void cug_graph_close (CugGraph *self);

G_END_DECLS
