/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-event-private.h"
#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"

/**
 * CugEventRecordNode:
 *
 * A node that records an event, for the host or for streams outside the graph.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugEventRecordNode, cug_event_record_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_event_record_class, cug_event_record_node)

/**
 * CugEventWaitNode:
 *
 * A node that waits for an event from outside the graph.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugEventWaitNode, cug_event_wait_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_event_wait_class, cug_event_wait_node)

static void
cug_event_record_node_class_init (CugEventRecordNodeClass *klass)
{

  /**
   * CugEventRecordNode:event:
   *
   * The event that it records.
   *
   * From 1.1 on, writing it is [method@EventRecordNode.set_event], with a warning in place of an
   * error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("event", NULL, NULL, CUG_TYPE_EVENT, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_event_record_node_get_event), G_CALLBACK (cug_event_record_node_set_event));
}

static void
cug_event_wait_node_class_init (CugEventWaitNodeClass *klass)
{

  /**
   * CugEventWaitNode:event:
   *
   * The event that it waits for.
   *
   * From 1.1 on, writing it is [method@EventWaitNode.set_event], with a warning in place of an
   * error.
   *
   * Since: 1.0
   */
  cug_class_add_fallible_accessors (
      klass, g_param_spec_object ("event", NULL, NULL, CUG_TYPE_EVENT, CUG_ACCESSOR_FLAGS),
      G_CALLBACK (cug_event_wait_node_get_event), G_CALLBACK (cug_event_wait_node_set_event));
}

static gboolean
event_node_set_event (gpointer self, GType type, CugEvent *event, GError **error)
{
  g_auto (CugNodeVisit) visit = { 0 };
  CugEventOperation operation;
  const CugOperation *old;

  g_return_val_if_fail (CUG_IS_EVENT (event), FALSE);

  /* An event that was made without its constructor is set up here, before the executable is locked. */
  cug_event_get_handle (event, NULL);

  old = cug_node_enter (&visit, self, type, error);
  if (old == NULL)
    return FALSE;
  if (!cug_event_operation_init (&operation, old->klass, event, error))
    return FALSE;

  return cug_node_replace (&visit, &operation.operation, error);
}

/**
 * cug_event_record_node_get_event:
 * @self: a node
 *
 * Gets the event that it records.
 *
 * Returns: (transfer none) (nullable): the event
 *
 * Since: 1.0
 */
CugEvent *
cug_event_record_node_get_event (CugEventRecordNode *self)
{
  return cug_node_get_object (self, CUG_TYPE_EVENT_RECORD_NODE, 0);
}

/**
 * cug_event_record_node_set_event:
 * @self: a node
 * @event: an event of the same device
 * @error: return location for an error
 *
 * Records another event.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_event_record_node_set_event (CugEventRecordNode *self, CugEvent *event, GError **error)
{
  return event_node_set_event (self, CUG_TYPE_EVENT_RECORD_NODE, event, error);
}

/**
 * cug_event_wait_node_get_event:
 * @self: a node
 *
 * Gets the event that it waits for.
 *
 * Returns: (transfer none) (nullable): the event
 *
 * Since: 1.0
 */
CugEvent *
cug_event_wait_node_get_event (CugEventWaitNode *self)
{
  return cug_node_get_object (self, CUG_TYPE_EVENT_WAIT_NODE, 0);
}

/**
 * cug_event_wait_node_set_event:
 * @self: a node
 * @event: an event
 * @error: return location for an error
 *
 * Waits for another event.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_event_wait_node_set_event (CugEventWaitNode *self, CugEvent *event, GError **error)
{
  return event_node_set_event (self, CUG_TYPE_EVENT_WAIT_NODE, event, error);
}
