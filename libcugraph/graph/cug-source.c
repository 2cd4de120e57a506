/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-source-private.h"

static void
release_source (CugLifetime *lifetime)
{
  CugSource *self = (CugSource *) lifetime;
  g_auto (CugScope) scope = { 0 };

  g_clear_pointer (&self->user, cug_lifetime_unref);
  if (self->owned)
    {
      cug_scope_enter_anyway (&scope, lifetime->context);
      scope.driver->GraphDestroy (self->graph);
    }
}

CugSource *
cug_source_new (CugContext *context, CUgraph graph, gboolean owned)
{
  static const CugLifetimeClass source_class = { .release = release_source };
  CugSource *self = cug_lifetime_new (&source_class, sizeof *self, context);

  self->graph = graph;
  self->owned = owned;
  return self;
}

GPtrArray *
cug_topology_find_anchors (CugTopology *self, GPtrArray *vertices)
{
  g_autoptr (GPtrArray) pending = g_ptr_array_new ();
  GPtrArray *anchors = g_ptr_array_new ();
  guint mark = cug_topology_new_mark (self);

  g_ptr_array_extend (pending, vertices, NULL, NULL);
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
  CUgraph graph;

  if (self->source == NULL)
    {
      if (!cug_context_check (context, context->driver->GraphCreate (&graph, 0), "create a graph",
                              error))
        return NULL;
      self->source = cug_source_new (context, graph, TRUE);
    }

  if (!cug_context_check (context,
                          context->driver->GraphAddNode (&node, self->source->graph,
                                                         (CUgraphNode *) anchors->pdata, NULL,
                                                         anchors->len, parameters),
                          "add a node", error))
    return NULL;

  return node;
}
