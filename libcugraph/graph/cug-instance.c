/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The life of a derived driver graph and of its executable. */

#include "graph/cug-derive-private.h"

static void
release_instance (CugLifetime *lifetime)
{
  CugInstance *self = (CugInstance *) lifetime;
  g_auto (CugScope) scope = { 0 };

  cug_scope_enter_anyway (&scope, lifetime->context);
  if (self->exec != NULL)
    scope.driver->GraphExecDestroy (self->exec);

  if (self->source == NULL && self->graph != NULL)
    scope.driver->GraphDestroy (self->graph);
  if (self->source != NULL)
    {
      g_atomic_int_set (&self->source->instantiated, FALSE);
      cug_lifetime_unhold (self->source);
    }
}

CugInstance *
cug_instance_new (CugContext *context)
{
  static const CugLifetimeClass instance_class = { .release = release_instance };

  return cug_lifetime_new (&instance_class, sizeof (CugInstance), context);
}

CugInstance *
cug_instance_new_for_source (CugSource *source)
{
  CugInstance *self = cug_instance_new (source->lifetime.context);

  self->source = cug_lifetime_hold (source);
  self->graph = source->graph;
  g_atomic_int_set (&source->instantiated, TRUE);
  return self;
}

typedef struct
{
  CugInstance *instance;
  GError **error;
} Disabling;

static gboolean
disable_if_idle (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const CugPlacement *placement =
      topology->placements != NULL ? &topology->placements[vertex->index] : NULL;
  Disabling *self = data;
  CugContext *context = self->instance->lifetime.context;

  if (placement == NULL || placement->node == NULL || placement->running ||
      !cug_node_type_can_be_disabled (placement->type))
    return TRUE;

  return cug_context_check (
             context,
             context->driver->GraphNodeSetEnabled (self->instance->exec, placement->node, FALSE),
             "disable the node", self->error) ||
         cug_vertex_blame (vertex, self->error);
}

gboolean
cug_instance_instantiate (CugInstance *self, CugTopology *root, GError **error)
{
  CugContext *context = self->lifetime.context;
  CUgraphExec exec;

  /* Without the flag, what a launch allocates and does not free would make the next one fail. */
  if (!cug_context_check (
          context,
          context->driver->GraphInstantiateWithFlags (
              &exec, self->graph,
              self->source != NULL ? CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH : 0),
          "instantiate the graph", error))
    return FALSE;

  self->exec = exec;
  return cug_topology_walk (root, disable_if_idle, &(Disabling){ self, error });
}
