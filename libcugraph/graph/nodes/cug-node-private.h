/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-object-private.h"
#include "graph/model/cug-registry-private.h"
#include "graph/nodes/cug-node-instance-private.h"
#include "graph/nodes/cug-node.h"
#include "graph/update/cug-apply-private.h"

struct _CugNodeClass
{
  GObjectClass parent_class;
};

/* Defines a class of node, whose instances add nothing. */
#define CUG_DEFINE_NODE_TYPE(Name, name, PARENT_TYPE, flags)                                       \
  struct _##Name                                                                                   \
  {                                                                                                \
    CugNode parent_instance;                                                                       \
  };                                                                                               \
  struct _##Name##Class                                                                            \
  {                                                                                                \
    CugNodeClass parent_class;                                                                     \
  };                                                                                               \
  G_DEFINE_TYPE_EXTENDED (Name, name, PARENT_TYPE, flags, {})                                      \
  static void name##_init (Name *self) {}

/* Returns a reference on the node that stands for @vertex, which is made if there is none. */
CugNode *cug_vertex_get_node (CugExecutable *executable, CugTopology *topology, CugVertex *vertex);

gboolean cug_node_check_made (CugNode *self, GError **error);

/* Lasts while a method reads or changes a node, and keeps it or its executable locked. */
typedef struct
{
  CugNode *node;
  CugExecutableLock *lock;
  gboolean has_node_lock;
  GArray *notices; /* see cug-notices-private.h */
} CugNodeVisit;

/* Returns the node's operation, or NULL if the node is closed or not of @type. */
gconstpointer cug_node_enter (CugNodeVisit *visit, gpointer node, GType type, GError **error);

/* The same for a setter that may change operands. An executable's pending ports reach their nodes
 * first, since the operands that it is given are matched with the ports' latest values. */
gconstpointer
cug_node_enter_to_change (CugNodeVisit *visit, gpointer node, GType type, GError **error);
void cug_node_leave (CugNodeVisit *visit);

gboolean cug_node_check_changeable (CugNode *self, GError **error);

/* Checks @operation, and makes it the node's: in the definition, or in the executable. */
gboolean cug_node_replace (CugNodeVisit *visit, const CugOperation *operation, GError **error);

/* Makes changes, which have been checked, of the node and of those within it. */
gboolean cug_node_apply (CugNodeVisit *visit, CugChange *changes, gsize n_changes, GError **error);

/* For getters: lends one operand's object, its buffer or its view; NULL if the node is closed. */
gpointer cug_node_get_object (gpointer node, GType type, guint operand);
CugBuffer *cug_node_get_buffer (gpointer node, GType type, guint operand);
CugStridedView *cug_node_get_view (gpointer node, GType type, guint operand);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugNodeVisit, cug_node_leave)
