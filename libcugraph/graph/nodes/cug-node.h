/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

#define CUG_TYPE_NODE (cug_node_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugNode, cug_node, NODE)

CUG_AVAILABLE_IN_1_0
const char *cug_node_get_name (CugNode *self);
CUG_AVAILABLE_IN_1_0
void cug_node_set_name (CugNode *self, const char *name);
CUG_AVAILABLE_IN_1_1
const char *cug_node_get_label (CugNode *self);
CUG_AVAILABLE_IN_1_1
void cug_node_set_label (CugNode *self, const char *label);
CUG_AVAILABLE_IN_1_0
gboolean cug_node_get_enabled (CugNode *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_node_set_enabled (CugNode *self, gboolean enabled, GError **error);
CUG_AVAILABLE_IN_1_0
GPtrArray *cug_node_get_dependencies (CugNode *self);
CUG_AVAILABLE_IN_1_0
GPtrArray *cug_node_get_dependents (CugNode *self);
CUG_AVAILABLE_IN_1_1
gboolean cug_node_declare_access (CugNode *self,
                                  CugBuffer *const *reads,
                                  gsize n_reads,
                                  CugBuffer *const *writes,
                                  gsize n_writes,
                                  GError **error);
CUG_AVAILABLE_IN_1_1
gboolean cug_node_rebind (CugNode *self,
                          CugBuffer *const *originals,
                          gsize n_originals,
                          CugBuffer *const *replacements,
                          gsize n_replacements,
                          GError **error);
CUG_AVAILABLE_IN_1_0
char *cug_node_to_string (CugNode *self);

/**
 * CUG_BUFFERS:
 * @...: one or more buffers
 *
 * Lists buffers on the stack, in C. It stands for two arguments: the array and its length.
 *
 * ```c
 * cug_node_declare_access (node, CUG_BUFFERS (x, weights), CUG_BUFFERS (y), &error);
 * ```
 *
 * Since: 1.1
 */
#define CUG_BUFFERS(...)                                                                           \
  (CugBuffer *const[]){ __VA_ARGS__ },                                                             \
      (sizeof ((CugBuffer *const[]){ __VA_ARGS__ }) / sizeof (CugBuffer *))

/**
 * CUG_AFTER:
 * @...: one or more nodes, of any class
 *
 * Lists nodes on the stack, in C. It stands for two arguments: the array and its length.
 *
 * ```c
 * cug_graph_add_empty (graph, CUG_AFTER (fill, copy), &error);
 * ```
 *
 * Since: 1.0
 */
#define CUG_AFTER(...)                                                                             \
  (CugNode *const *) (gpointer[]){ __VA_ARGS__ },                                                  \
      (sizeof ((gpointer[]){ __VA_ARGS__ }) / sizeof (gpointer))

G_END_DECLS
