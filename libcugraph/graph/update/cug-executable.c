/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-executable-private.h"

#include "core/cug-releases-private.h"
#include "graph/passes/cug-pipeline-private.h"

static void
close_snapshot (gpointer root)
{
  cug_topology_close (root);
  cug_lifetime_unhold (root);
}

static void
release_executable (CugLifetime *lifetime)
{
  CugExecutable *self = (CugExecutable *) lifetime;

  g_clear_pointer (&self->plan, cug_plan_free);
  g_clear_pointer (&self->spare_plan, cug_plan_free);
  cug_lineage_free (self->lineage);
  g_array_unref (self->patches);
  g_array_unref (self->pending_ports);
  g_clear_pointer (&self->port_users, g_ptr_array_unref);
  g_clear_pointer (&self->edits, g_array_unref);

  /* The driver's executables go before the memory and code that they refer to. */
  if (self->spare_instance != NULL)
    cug_lifetime_keep (self->spare_instance, cug_lifetime_hold (self->instance));
  if (self->instance != NULL)
    cug_lifetime_keep (self->instance, cug_keepsake_new (self->root, close_snapshot));
  else
    close_snapshot (self->root);

  g_clear_pointer (&self->spare_instance, cug_lifetime_unhold);
  g_clear_pointer (&self->instance, cug_lifetime_unhold);
  g_clear_pointer (&self->work_area, cug_lifetime_unhold);
  g_mutex_clear (&self->lock);
}

CugExecutable *
cug_executable_new (const CugTopology *topology, CugInstantiateFlags flags, CugWorkArea *shared)
{
  static const CugLifetimeClass executable_class = { .release = release_executable };
  CugExecutable *self =
      cug_lifetime_new (&executable_class, sizeof *self, topology->lifetime.context);

  g_mutex_init (&self->lock);
  self->flags = flags;
  self->root = cug_topology_snapshot (topology);
  self->lineage = cug_lineage_new ();
  self->patches = g_array_new (FALSE, FALSE, sizeof (CugPatch));
  self->pending_ports = g_array_new (FALSE, FALSE, sizeof (guint));
  self->work_area =
      shared != NULL ? cug_lifetime_hold (shared) : cug_work_area_new (topology->device);
  self->shares_work_area = shared != NULL;
  return self;
}

CugExecutableLock *
cug_executable_lock (CugExecutable *self, GError **error)
{
  if (!cug_thread_check (error))
    return NULL;
  if (cug_lifetime_is_closed (self) || !cug_lifetime_try_hold (self))
    return cug_fail_null (error, CLOSED, "The executable was closed or dropped");

  g_mutex_lock (&self->lock);
  if (self->shares_work_area)
    g_mutex_lock (&self->work_area->lock);
  cug_releases_suspend ();
  return self;
}

void
cug_executable_unlock (CugExecutableLock *self)
{
  if (self->shares_work_area)
    g_mutex_unlock (&self->work_area->lock);
  g_mutex_unlock (&self->lock);
  cug_releases_resume ();
  cug_lifetime_unhold (self);
}

static gboolean
make_spare (CugExecutable *self, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  g_autoptr (CugInstance) instance = NULL;
  g_autoptr (CugPlan) plan = NULL;

  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;

  plan = cug_plan_prepare (self->root, self->flags, error);
  if (plan == NULL || !cug_work_area_take_in (self->work_area, plan, error))
    return FALSE;

  instance = cug_instance_new (plan, error);
  if (instance == NULL || !cug_instance_instantiate (instance, plan, error))
    return FALSE;

  self->spare_plan = g_steal_pointer (&plan);
  self->spare_instance = g_steal_pointer (&instance);
  return TRUE;
}

gboolean
cug_executable_switch_to_spare (CugExecutable *self, GError **error)
{
  CugInstance *instance = self->instance;
  CugPlan *plan = self->plan;

  if (self->spare_instance == NULL && !make_spare (self, error))
    return FALSE;

  self->plan = self->spare_plan;
  self->instance = self->spare_instance;
  self->spare_plan = plan;
  self->spare_instance = instance;
  self->rebuilt = instance != NULL;
  return TRUE;
}

void
cug_executable_drop_spare (CugExecutable *self)
{
  if (self->spare_instance == NULL)
    return;

  cug_lifetime_inherit_uses (&self->spare_instance->lifetime, &self->lifetime);
  g_clear_pointer (&self->spare_instance, cug_lifetime_unhold);
  g_clear_pointer (&self->spare_plan, cug_plan_free);
}

gboolean
cug_executable_rebuild (CugExecutable *self, GError **error)
{
  cug_executable_drop_spare (self);
  if (!cug_executable_switch_to_spare (self, error))
    return FALSE;

  if (self->rebuilt)
    __atomic_add_fetch (&self->rebuild_count, 1, __ATOMIC_RELAXED);
  cug_executable_drop_spare (self);
  return TRUE;
}
