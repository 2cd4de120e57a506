/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/nodes/cug-nodes.h"

G_BEGIN_DECLS

#define CUG_TYPE_GRAPH_BUILDER (cug_graph_builder_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugGraphBuilder, cug_graph_builder, GRAPH_BUILDER)

CUG_AVAILABLE_IN_1_0
CugGraphBuilder *cug_graph_builder_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugGraphBuilder *cug_graph_builder_new_for_stream (CugStream *stream, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_builder_begin (CugGraphBuilder *self, CugCaptureMode mode, GError **error);
CUG_AVAILABLE_IN_1_0
CugGraph *cug_graph_builder_end (CugGraphBuilder *self, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_graph_builder_abort (CugGraphBuilder *self);
CUG_AVAILABLE_IN_1_0
CugGraph *cug_graph_builder_get_graph (CugGraphBuilder *self, GError **error);
CUG_AVAILABLE_IN_1_0
CugGraphBuilder *cug_graph_builder_fork (CugGraphBuilder *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_builder_join (CugGraphBuilder *self, CugStream *other, GError **error);
CUG_AVAILABLE_IN_1_0
CugNode *cug_graph_builder_get_last_node (CugGraphBuilder *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_graph_builder_keep_alive (CugGraphBuilder *self, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
CugChildGraphNode *cug_graph_builder_embed (CugGraphBuilder *self, CugGraph *graph, GError **error);
CUG_AVAILABLE_IN_1_0
CugIfNode *cug_graph_builder_add_if (CugGraphBuilder *self,
                                     CugCondition *condition,
                                     CugGraph *body,
                                     GError **error);
CUG_AVAILABLE_IN_1_0
CugIfNode *cug_graph_builder_add_if_else (CugGraphBuilder *self,
                                          CugCondition *condition,
                                          CugGraph *then_body,
                                          CugGraph *else_body,
                                          GError **error);
CUG_AVAILABLE_IN_1_0
CugWhileNode *cug_graph_builder_add_while (CugGraphBuilder *self,
                                           CugCondition *condition,
                                           CugGraph *body,
                                           GError **error);
CUG_AVAILABLE_IN_1_0
CugSwitchNode *cug_graph_builder_add_switch (CugGraphBuilder *self,
                                             CugCondition *condition,
                                             CugGraph *const *bodies,
                                             gsize n_bodies,
                                             GError **error);

CUG_AVAILABLE_IN_1_1
CugPort *cug_graph_builder_add_input (CugGraphBuilder *self,
                                      const char *name,
                                      const GValue *value,
                                      GError **error);
CUG_AVAILABLE_IN_1_1
CugPort *cug_graph_builder_add_output (CugGraphBuilder *self,
                                       const char *name,
                                       const GValue *value,
                                       GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_graph_builder_push_label (CugGraphBuilder *self, const char *text, GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_graph_builder_pop_label (CugGraphBuilder *self, GError **error);

G_END_DECLS
