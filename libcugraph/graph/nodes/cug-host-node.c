/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-callback-private.h"
#include "core/cug-releases-private.h"
#include "cug-enums.h"
#include "graph/nodes/cug-node-private.h"
#include "graph/nodes/cug-nodes.h"

/**
 * CugHostNode:
 *
 * A node that calls a function on the host.
 *
 * Since: 1.0
 */
CUG_DEFINE_NODE_TYPE (CugHostNode, cug_host_node, CUG_TYPE_NODE, G_TYPE_FLAG_FINAL)
CUG_REGISTER_KIND (&cug_callback_class, cug_host_node)

static void
cug_host_node_class_init (CugHostNodeClass *klass)
{

  /**
   * CugHostNode:mode:
   *
   * Where the function runs.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "mode", CUG_TYPE_CALLBACK_MODE, G_CALLBACK (cug_host_node_get_mode));
}

/**
 * cug_host_node_get_mode:
 * @self: a node
 *
 * Gets where the function runs.
 *
 * Returns: the mode
 *
 * Since: 1.0
 */
CugCallbackMode
cug_host_node_get_mode (CugHostNode *self)
{
  g_auto (CugNodeVisit) visit = { 0 };
  const CugOperation *call = cug_node_enter (&visit, self, CUG_TYPE_HOST_NODE, NULL);

  return call != NULL ? cug_callback_operation_get_mode (call) : CUG_CALLBACK_MODE_INLINE;
}

/**
 * cug_host_node_set_callback:
 * @self: a node
 * @mode: where @func runs
 * @func: (scope notified) (closure user_data) (destroy destroy): the function
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, on this thread, inside a later call
 * @error: return location for an error
 *
 * Calls another function. The old one is kept until the launches that have it are done.
 *
 * Returns: whether it was applied
 *
 * Since: 1.0
 */
gboolean
cug_host_node_set_callback (CugHostNode *self,
                            CugCallbackMode mode,
                            CugHostFunc func,
                            gpointer user_data,
                            GDestroyNotify destroy,
                            GError **error)
{
  g_autoptr (CugOperation) call = NULL;
  g_auto (CugNodeVisit) visit = { 0 };

  g_return_val_if_fail (func != NULL, FALSE);

  cug_releases_run ();
  call = cug_callback_operation_new (mode, func, user_data, destroy, error);
  if (call == NULL)
    return FALSE;
  if (cug_node_enter (&visit, self, CUG_TYPE_HOST_NODE, error) == NULL)
    return FALSE;

  return cug_node_replace (&visit, call, error);
}
