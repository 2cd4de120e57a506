/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-driver-graph-private.h"

static void
release_driver_graph (CugLifetime *lifetime)
{
  CugDriverGraph *self = (CugDriverGraph *) lifetime;
  g_auto (CugScope) scope = { 0 };

  g_clear_pointer (&self->user, cug_lifetime_unref);
  if (self->owned)
    {
      cug_scope_enter_anyway (&scope, lifetime->context);
      scope.driver->GraphDestroy (self->handle);
    }
}

CugDriverGraph *
cug_driver_graph_new (CugContext *context, CUgraph handle, gboolean owned)
{
  static const CugLifetimeClass driver_graph_class = { .release = release_driver_graph };
  CugDriverGraph *self = cug_lifetime_new (&driver_graph_class, sizeof *self, context);

  self->handle = handle;
  self->owned = owned;
  return self;
}

GPtrArray *
cug_topology_find_anchors (CugTopology *self, CugVertex *const *vertices, guint n_vertices)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();
  GPtrArray *anchors = g_ptr_array_new ();
  guint mark = cug_topology_new_mark (self);

  for (guint i = 0; i < n_vertices; i++)
    g_ptr_array_add (pending, vertices[i]);

  while (pending->len > 0)
    {
      CugVertex *vertex = g_ptr_array_steal_index_fast (pending, pending->len - 1);

      if (vertex->mark == mark)
        continue;

      vertex->mark = mark;
      if (vertex->anchor != NULL)
        g_ptr_array_add (anchors, vertex->anchor);
      for (guint i = 0; vertex->anchor == NULL && i < vertex->dependencies.length; i++)
        g_ptr_array_add (pending, vertex->dependencies.items[i].vertex);
    }

  return anchors;
}

CUgraphNode
cug_topology_add_anchor (CugTopology *self,
                         GPtrArray *anchors,
                         CUgraphNodeParams *parameters,
                         GError **error)
{
  CugContext *context = self->lifetime.context;
  CUgraphNode node;
  CUresult result;
  CUgraph handle;

  if (self->driver_graph == NULL)
    {
      result = context->driver->GraphCreate (&handle, 0);
      if (!cug_context_check (context, result, "create a graph", error))
        return NULL;
      self->driver_graph = cug_driver_graph_new (context, handle, TRUE);
    }

  result = context->driver->GraphAddNode (&node, self->driver_graph->handle,
                                          (CUgraphNode *) anchors->pdata, NULL, anchors->len,
                                          parameters);
  return cug_context_check (context, result, "add a node", error) ? node : NULL;
}
