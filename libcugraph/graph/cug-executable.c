/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-executable-private.h"

#include "core/cug-releases-private.h"
#include "core/cug-timeline-private.h"
#include "graph/cug-edit-private.h"
#include "graph/cug-source-private.h"

/* Making an executable, and making it again. */

/* What deriving gives one topology. */
typedef struct
{
  CugTopology *topology;
  CugPlacement *placements;
  CugEdges *schedule;
  GHashTable *conditions;
} Derived;

static void
list_topologies (CugTopology *topology, GPtrArray *list)
{
  g_ptr_array_add (list, topology);
  for (guint i = 0; i < topology->vertices->len; i++)
    for (guint j = 0; j < cug_topology_get (topology, i)->n_bodies; j++)
      list_topologies (cug_topology_get (topology, i)->bodies[j], list);
}

GPtrArray *
cug_snapshot_list_topologies (CugTopology *root)
{
  GPtrArray *list = g_ptr_array_new ();

  list_topologies (root, list);
  return list;
}

static void
swap_derived (Derived *self)
{
  CugTopology *topology = self->topology;
  Derived present = { topology, topology->placements, topology->schedule, topology->conditions };

  topology->placements = self->placements;
  topology->schedule = self->schedule;
  topology->conditions = self->conditions;
  *self = present;
}

static void
clear_derived (gpointer data)
{
  Derived *self = data;

  g_free (self->placements);
  cug_schedule_free (self->schedule, self->topology->vertices->len);
  g_clear_pointer (&self->conditions, g_hash_table_unref);
}

gboolean
cug_executable_rebuild (CugExecutable *self, GError **error)
{
  g_autoptr (GPtrArray) topologies = cug_snapshot_list_topologies (self->root);
  g_autoptr (GArray) others = g_array_sized_new (FALSE, FALSE, sizeof (Derived), topologies->len);
  g_autoptr (CugInstance) instance = NULL;
  g_auto (CugScope) scope = { 0 };

  if (!cug_scope_enter (&scope, self->lifetime.context, error))
    return FALSE;

  g_array_set_clear_func (others, clear_derived);
  for (guint i = 0; i < topologies->len; i++)
    {
      Derived derived = { topologies->pdata[i] };

      if (self->flags & CUG_INSTANTIATE_FLAGS_PARALLEL)
        derived.schedule = cug_topology_infer_schedule (derived.topology);
      swap_derived (&derived);
      g_array_append_val (others, derived);
    }

  if ((instance = cug_derive (self->root, NULL, error)) == NULL ||
      !cug_instance_instantiate (instance, self->root, error))
    {
      for (guint i = 0; i < others->len; i++)
        swap_derived (&g_array_index (others, Derived, i));
      return FALSE;
    }

  if (self->instance != NULL)
    {
      cug_lifetime_inherit_uses (&self->instance->lifetime, &self->lifetime);
      cug_lifetime_unhold (self->instance);
      __atomic_add_fetch (&self->rebuild_count, 1, __ATOMIC_RELAXED);
      self->rebuilt = TRUE;
    }

  self->instance = g_steal_pointer (&instance);
  return TRUE;
}

static void
close_root (gpointer root)
{
  cug_topology_close (root);
  cug_lifetime_unhold (root);
}

static void
release_executable (CugLifetime *lifetime)
{
  CugExecutable *self = (CugExecutable *) lifetime;

  /* The driver's executable goes before the memory and code that it refers to. */
  if (self->instance != NULL)
    cug_lifetime_keep (self->instance, cug_keepsake_new (self->root, close_root));
  else
    close_root (self->root);

  g_clear_pointer (&self->instance, cug_lifetime_unhold);
  g_clear_pointer (&self->index, g_hash_table_unref);
  g_mutex_clear (&self->lock);
}

static CugExecutable *
new_executable (const CugTopology *topology, CugInstantiateFlags flags)
{
  static const CugLifetimeClass executable_class = { .release = release_executable };
  CugExecutable *self =
      cug_lifetime_new (&executable_class, sizeof *self, topology->lifetime.context);
  g_autoptr (GPtrArray) topologies = NULL;

  g_mutex_init (&self->lock);
  self->flags = flags;
  self->root = cug_topology_copy (topology, CUG_COPY_SNAPSHOT, 0, FALSE);

  topologies = cug_snapshot_list_topologies (self->root);
  for (guint i = 0; i < topologies->len; i++)
    {
      CugTopology *part = topologies->pdata[i];

      part->executable = cug_lifetime_ref (self);
      part->flags = topology->placements == NULL ? flags : 0; /* A plan has been derived already. */
    }

  return self;
}

static void
copy_placements (CugTopology *to, CugTopology *from)
{
  g_autoptr (GPtrArray) targets = cug_snapshot_list_topologies (to);
  g_autoptr (GPtrArray) sources = cug_snapshot_list_topologies (from);

  /* The tables of conditions point into the plan, whose handles are the same. */
  for (guint i = 0; i < targets->len; i++)
    {
      CugTopology *target = targets->pdata[i], *source = sources->pdata[i];

      target->placements =
          source->placements != NULL
              ? g_memdup2 (source->placements, (source->vertices->len + 1) * sizeof (CugPlacement))
              : NULL;
      target->conditions =
          source->conditions != NULL ? g_hash_table_ref (source->conditions) : NULL;
      target->match.version = 0;
    }
}

static gboolean
make_plan (CugTopology *definition, GError **error)
{
  g_autoptr (CugTopology) plan = cug_topology_copy (definition, CUG_COPY_SNAPSHOT, 0, FALSE);
  CugInstance *instance;

  if (!cug_topology_check_allocations (plan, error))
    return FALSE;

  instance = cug_derive (plan, definition->source, error);
  definition->source->spoiled = instance == NULL;
  if (instance == NULL)
    return FALSE;

  g_clear_pointer (&instance->source, cug_lifetime_unhold);
  instance->graph = NULL;
  cug_lifetime_unhold (instance);
  definition->plan = g_steal_pointer (&plan);
  return TRUE;
}

static gboolean
await_source (CugSource *source, GError **error)
{
  g_autoptr (GArray) uses = NULL;

  if (source->spoiled)
    return cug_fail_pinned (error, "try again after a failure to instantiate");
  if (source->user == NULL)
    return TRUE;
  if (!cug_lifetime_is_closed (source->user))
    return cug_fail_pinned (error, "make a second executable, while the first is open, of");

  uses = cug_lifetime_list_uses (source->user);
  for (guint i = 0; i < uses->len; i++)
    if (!cug_timeline_wait (g_array_index (uses, CugUse, i), error))
      return FALSE;

  cug_releases_run ();
  return !g_atomic_int_get (&source->instantiated) ||
         cug_fail_pinned (error,
                          "make a second executable, while another thread uses the first, of");
}

/* A source is derived into once. Each executable starts as that plan, and is then updated. */
static CugExecutable *
new_pinned (CugTopology *definition, CugInstantiateFlags flags, GError **error)
{
  CugSource *source = definition->source;
  g_autoptr (CugHold) hold = NULL;
  CugExecutable *self;

  if (!await_source (source, error) || (definition->plan == NULL && !make_plan (definition, error)))
    return NULL;

  self = new_executable (definition->plan, flags);
  hold = &self->lifetime;
  self->root->pinned = TRUE;
  self->instance = cug_instance_new_for_source (source);
  cug_lifetime_keep (self->instance, cug_lifetime_hold (definition->plan));
  copy_placements (self->root, definition->plan);
  if (!cug_instance_instantiate (self->instance, self->root, error) ||
      !cug_executable_update (self, self->root, definition, error))
    return NULL;

  g_clear_pointer (&source->user, cug_lifetime_unref);
  source->user = cug_lifetime_ref (self);
  return (CugExecutable *) g_steal_pointer (&hold);
}

CugExecutable *
cug_executable_new (CugTopology *definition, CugInstantiateFlags flags, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  CugExecutable *self;

  if (!cug_scope_enter (&scope, definition->lifetime.context, error))
    return NULL;
  if (definition->pinned)
    return new_pinned (definition, flags, error);

  self = new_executable (definition, flags);
  hold = &self->lifetime;
  return cug_topology_check_allocations (self->root, error) && cug_executable_rebuild (self, error)
             ? (CugExecutable *) g_steal_pointer (&hold)
             : NULL;
}

CugExecutableLock *
cug_executable_lock (CugExecutable *self, GError **error)
{
  if (!cug_thread_check (error))
    return NULL;
  if (cug_lifetime_is_closed (self) || !cug_lifetime_try_hold (self))
    return cug_fail_null (error, CLOSED, "The executable was closed or dropped");

  g_mutex_lock (&self->lock);
  cug_releases_suspend ();
  return self;
}

void
cug_executable_unlock (CugExecutableLock *self)
{
  cug_releases_resume ();
  g_mutex_unlock (&self->lock);
  cug_lifetime_unhold (self);
}

gboolean
cug_topology_enter (CugTopology *self, CugExecutableLock **lock, GError **error)
{
  if (self->executable != NULL)
    return (*lock = cug_executable_lock (self->executable, error)) != NULL;

  return !self->closed || cug_fail (error, CLOSED, "The graph was closed");
}
