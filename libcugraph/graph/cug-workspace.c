/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-workspace-private.h"

#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"

/**
 * CugWorkspace:
 *
 * Device memory for the temporaries of several executables, of which only one runs at a time.
 *
 * Each executable has a workspace of its own unless [method@Graph.instantiate_with_workspace] gives it
 * one. Sharing one makes a model's graphs for several batch sizes take only what the largest needs.
 *
 * ```c
 * const CugInstantiateFlags flags = CUG_INSTANTIATE_FLAGS_OPTIMIZE;
 * g_autoptr (CugWorkspace) shared = cug_workspace_new (device, &error);
 * g_autoptr (CugGraphExec) first = cug_graph_instantiate_with_workspace (graph, flags, shared, &error);
 * g_autoptr (CugGraphExec) second = cug_graph_instantiate_with_workspace (graph, flags, shared, &error);
 * ```
 *
 * The library orders the launches of all that share it, on whichever streams. It grows when an
 * executable that needs more is made, and launches that are already enqueued keep the old memory.
 *
 * See [Workspaces](ports.html#workspaces).
 *
 * Since: 1.1
 */
struct _CugWorkspace
{
  GObject parent_instance;

  CugSetup setup;
  CugDevice *device;
  CugWorkArea *area; /* owned, see cug_lifetime_disown() */
};

static gboolean
set_up_workspace (gpointer object, GError **error)
{
  CugWorkspace *self = object;

  if (cug_device_resolve (&self->device, error) == NULL)
    return FALSE;

  self->area = cug_lifetime_ref (cug_work_area_new (self->device));
  return TRUE;
}

CUG_DEFINE_INITABLE (CugWorkspace, set_up_workspace)

G_DEFINE_FINAL_TYPE_WITH_CODE (CugWorkspace,
                               cug_workspace,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init))

static void
cug_workspace_finalize (GObject *object)
{
  CugWorkspace *self = CUG_WORKSPACE (object);

  cug_lifetime_disown (self->area);
  g_clear_object (&self->device);
  cug_setup_clear (&self->setup);

  G_OBJECT_CLASS (cug_workspace_parent_class)->finalize (object);
}

static void
cug_workspace_class_init (CugWorkspaceClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_workspace_finalize;

  /**
   * CugWorkspace:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.1
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugWorkspace, device));

  /**
   * CugWorkspace:size:
   *
   * The size in bytes. It is notified when instantiating makes it grow.
   *
   * Since: 1.1
   */
  cug_class_add_getter (klass, "size", G_TYPE_UINT64, G_CALLBACK (cug_workspace_get_size));
}

static void
cug_workspace_init (CugWorkspace *self)
{
}

CugWorkArea *
cug_workspace_hold (CugWorkspace *self, GError **error)
{
  if (!cug_setup_ensure (&self->setup, set_up_workspace, self, error))
    return NULL;
  if (cug_lifetime_is_closed (self->area) || !cug_lifetime_try_hold (self->area))
    return cug_fail_null (error, CLOSED, "The workspace was closed: make a new one");

  return self->area;
}

/**
 * cug_workspace_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes a workspace, which has no memory until an executable needs some.
 *
 * Returns: (transfer full): the workspace
 *
 * Since: 1.1
 */
CugWorkspace *
cug_workspace_new (CugDevice *device, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_WORKSPACE, NULL, error, "device", device, NULL);
}

/**
 * cug_workspace_get_device:
 * @self: a workspace
 *
 * Gets the device that the memory is on.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.1
 */
CugDevice *
cug_workspace_get_device (CugWorkspace *self)
{
  g_return_val_if_fail (CUG_IS_WORKSPACE (self), NULL);

  cug_setup_ensure (&self->setup, set_up_workspace, self, NULL);
  return self->device;
}

/**
 * cug_workspace_get_size:
 * @self: a workspace
 *
 * Gets how much memory it has, which is what the largest of its executables has needed.
 *
 * Returns: the size in bytes; 0 if it is closed
 *
 * Since: 1.1
 */
guint64
cug_workspace_get_size (CugWorkspace *self)
{
  g_autoptr (CugWorkArea) area = NULL;

  g_return_val_if_fail (CUG_IS_WORKSPACE (self), 0);

  area = cug_workspace_hold (self, NULL);
  return area != NULL ? __atomic_load_n (&area->size, __ATOMIC_RELAXED) : 0;
}

/**
 * cug_workspace_close:
 * @self: a workspace
 *
 * Releases the memory once its executables are gone, which go on working until then. Later use of it
 * fails with %CUG_CUDA_ERROR_CLOSED.
 *
 * Since: 1.1
 */
void
cug_workspace_close (CugWorkspace *self)
{
  g_return_if_fail (CUG_IS_WORKSPACE (self));

  if (cug_setup_ensure (&self->setup, set_up_workspace, self, NULL))
    cug_lifetime_close (self->area);
  cug_releases_run ();
}
