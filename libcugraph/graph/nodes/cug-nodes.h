/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-stream.h"
#include "graph/nodes/cug-node.h"

G_BEGIN_DECLS

#define CUG_TYPE_EMPTY_NODE (cug_empty_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugEmptyNode, cug_empty_node, EMPTY_NODE)

#define CUG_TYPE_KERNEL_NODE (cug_kernel_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugKernelNode, cug_kernel_node, KERNEL_NODE)

CUG_AVAILABLE_IN_1_0
CugKernel *cug_kernel_node_get_kernel (CugKernelNode *self);
CUG_AVAILABLE_IN_1_0
CugLaunchConfig *cug_kernel_node_get_config (CugKernelNode *self);
CUG_AVAILABLE_IN_1_0
guint cug_kernel_node_get_argument_count (CugKernelNode *self);
CUG_AVAILABLE_IN_1_0
gboolean
cug_kernel_node_get_argument (CugKernelNode *self, guint index, GValue *value, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_kernel_node_set_argument (CugKernelNode *self,
                                       guint index,
                                       const GValue *value,
                                       GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_kernel_node_set_arguments (CugKernelNode *self,
                                        const GValue *arguments,
                                        gsize n_arguments,
                                        GError **error);
CUG_AVAILABLE_IN_1_0
gboolean
cug_kernel_node_set_config (CugKernelNode *self, const CugLaunchConfig *config, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_kernel_node_set_kernel (CugKernelNode *self,
                                     CugKernel *kernel,
                                     const GValue *arguments,
                                     gsize n_arguments,
                                     GError **error);

#define CUG_TYPE_MEMCPY_NODE (cug_memcpy_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugMemcpyNode, cug_memcpy_node, MEMCPY_NODE)

CUG_AVAILABLE_IN_1_0
CugBuffer *cug_memcpy_node_get_destination (CugMemcpyNode *self);
CUG_AVAILABLE_IN_1_0
CugBuffer *cug_memcpy_node_get_source (CugMemcpyNode *self);
CUG_AVAILABLE_IN_1_0
CugStridedView *cug_memcpy_node_get_destination_view (CugMemcpyNode *self);
CUG_AVAILABLE_IN_1_0
CugStridedView *cug_memcpy_node_get_source_view (CugMemcpyNode *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_memcpy_node_get_size (CugMemcpyNode *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_memcpy_node_update (
    CugMemcpyNode *self, CugBuffer *destination, CugBuffer *source, gint64 size, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_memcpy_node_update_views (CugMemcpyNode *self,
                                       CugStridedView *destination,
                                       CugStridedView *source,
                                       GError **error);

#define CUG_TYPE_MEMSET_NODE (cug_memset_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugMemsetNode, cug_memset_node, MEMSET_NODE)

CUG_AVAILABLE_IN_1_0
CugBuffer *cug_memset_node_get_destination (CugMemsetNode *self);
CUG_AVAILABLE_IN_1_0
CugStridedView *cug_memset_node_get_destination_view (CugMemsetNode *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_memset_node_get_size (CugMemsetNode *self);
CUG_AVAILABLE_IN_1_0
gint64 cug_memset_node_get_value (CugMemsetNode *self);
CUG_AVAILABLE_IN_1_0
guint cug_memset_node_get_width (CugMemsetNode *self);
CUG_AVAILABLE_IN_1_0
GBytes *cug_memset_node_get_pattern (CugMemsetNode *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_memset_node_set_value (CugMemsetNode *self, gint64 value, guint width, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_memset_node_set_pattern (CugMemsetNode *self, GBytes *pattern, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_memset_node_set_element (CugMemsetNode *self, const GValue *value, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean
cug_memset_node_set_destination (CugMemsetNode *self, CugBuffer *destination, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_memset_node_set_destination_view (CugMemsetNode *self,
                                               CugStridedView *destination,
                                               GError **error);

#define CUG_TYPE_COLLECTIVE_NODE (cug_collective_node_get_type ())

CUG_AVAILABLE_IN_1_1
CUG_DECLARE_INTERNAL_TYPE (CugCollectiveNode, cug_collective_node, COLLECTIVE_NODE)

CUG_AVAILABLE_IN_1_1
CugCommunicator *cug_collective_node_get_communicator (CugCollectiveNode *self);
CUG_AVAILABLE_IN_1_1
CugStridedView *cug_collective_node_get_source (CugCollectiveNode *self);
CUG_AVAILABLE_IN_1_1
CugStridedView *cug_collective_node_get_destination (CugCollectiveNode *self);

#define CUG_TYPE_GEMM_NODE (cug_gemm_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugGemmNode, cug_gemm_node, GEMM_NODE)

CUG_AVAILABLE_IN_1_0
CugStridedView *cug_gemm_node_get_a (CugGemmNode *self);
CUG_AVAILABLE_IN_1_0
CugStridedView *cug_gemm_node_get_b (CugGemmNode *self);
CUG_AVAILABLE_IN_1_0
CugStridedView *cug_gemm_node_get_c (CugGemmNode *self);
CUG_AVAILABLE_IN_1_0
double cug_gemm_node_get_alpha (CugGemmNode *self);
CUG_AVAILABLE_IN_1_0
double cug_gemm_node_get_beta (CugGemmNode *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_gemm_node_update (CugGemmNode *self,
                               CugStridedView *a,
                               CugStridedView *b,
                               CugStridedView *c,
                               double alpha,
                               double beta,
                               GError **error);

#define CUG_TYPE_HOST_NODE (cug_host_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugHostNode, cug_host_node, HOST_NODE)

CUG_AVAILABLE_IN_1_0
CugCallbackMode cug_host_node_get_mode (CugHostNode *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_host_node_set_callback (CugHostNode *self,
                                     CugCallbackMode mode,
                                     CugHostFunc func,
                                     gpointer user_data,
                                     GDestroyNotify destroy,
                                     GError **error);

#define CUG_TYPE_EVENT_RECORD_NODE (cug_event_record_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugEventRecordNode, cug_event_record_node, EVENT_RECORD_NODE)

CUG_AVAILABLE_IN_1_0
CugEvent *cug_event_record_node_get_event (CugEventRecordNode *self);
CUG_AVAILABLE_IN_1_0
gboolean
cug_event_record_node_set_event (CugEventRecordNode *self, CugEvent *event, GError **error);

#define CUG_TYPE_EVENT_WAIT_NODE (cug_event_wait_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugEventWaitNode, cug_event_wait_node, EVENT_WAIT_NODE)

CUG_AVAILABLE_IN_1_0
CugEvent *cug_event_wait_node_get_event (CugEventWaitNode *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_event_wait_node_set_event (CugEventWaitNode *self, CugEvent *event, GError **error);

#define CUG_TYPE_ALLOC_NODE (cug_alloc_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugAllocNode, cug_alloc_node, ALLOC_NODE)

CUG_AVAILABLE_IN_1_0
CugBuffer *cug_alloc_node_get_buffer (CugAllocNode *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_alloc_node_get_size (CugAllocNode *self);

#define CUG_TYPE_FREE_NODE (cug_free_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugFreeNode, cug_free_node, FREE_NODE)

CUG_AVAILABLE_IN_1_0
CugBuffer *cug_free_node_get_buffer (CugFreeNode *self);

#define CUG_TYPE_FOREIGN_NODE (cug_foreign_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugForeignNode, cug_foreign_node, FOREIGN_NODE)

CUG_AVAILABLE_IN_1_0
const char *cug_foreign_node_get_description (CugForeignNode *self);

#define CUG_TYPE_CHILD_GRAPH_NODE (cug_child_graph_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugChildGraphNode, cug_child_graph_node, CHILD_GRAPH_NODE)

CUG_AVAILABLE_IN_1_0
CugGraph *cug_child_graph_node_get_graph (CugChildGraphNode *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_child_graph_node_set_graph (CugChildGraphNode *self, CugGraph *graph, GError **error);

#define CUG_TYPE_CONDITIONAL_NODE (cug_conditional_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugConditionalNode, cug_conditional_node, CONDITIONAL_NODE)

CUG_AVAILABLE_IN_1_0
CugCondition *cug_conditional_node_get_condition (CugConditionalNode *self);
CUG_AVAILABLE_IN_1_0
guint cug_conditional_node_get_body_count (CugConditionalNode *self);
CUG_AVAILABLE_IN_1_0
CugGraph *cug_conditional_node_get_body (CugConditionalNode *self, guint index, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_conditional_node_set_body (CugConditionalNode *self,
                                        guint index,
                                        CugGraph *body,
                                        GError **error);

#define CUG_TYPE_IF_NODE (cug_if_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugIfNode, cug_if_node, IF_NODE)

#define CUG_TYPE_WHILE_NODE (cug_while_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugWhileNode, cug_while_node, WHILE_NODE)

#define CUG_TYPE_SWITCH_NODE (cug_switch_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugSwitchNode, cug_switch_node, SWITCH_NODE)

G_END_DECLS
