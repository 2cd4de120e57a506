/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-topology-private.h"

static guint64
new_serial (void)
{
  static guint64 last;

  return __atomic_add_fetch (&last, 1, __ATOMIC_RELAXED);
}

void
cug_edges_append (CugEdges *self, CugEdge edge)
{
  if ((self->length & (self->length - 1)) == 0)
    self->items = g_renew (CugEdge, self->items, MAX (2 * self->length, 1));

  self->items[self->length++] = edge;
}

/* Fills the gap with the last edge, and tells that one's other end. */
static void
remove_edge (CugEdges *self, guint index, gboolean dependencies)
{
  const CugEdge *moved =
      memmove (&self->items[index], &self->items[--self->length], sizeof (CugEdge));

  if (index < self->length)
    (dependencies ? moved->vertex->dependents : moved->vertex->dependencies)
        .items[moved->mirror]
        .mirror = index;
}

/* Returns the edge's index among @after's dependencies, or -1. It searches the shorter side. */
static gssize
find_edge (const CugVertex *before, const CugVertex *after)
{
  gboolean backwards = after->dependencies.length <= before->dependents.length;
  const CugEdges *shorter = backwards ? &after->dependencies : &before->dependents;

  for (guint i = shorter->length; i-- > 0;)
    if (shorter->items[i].vertex == (backwards ? before : after))
      return backwards ? i : shorter->items[i].mirror;

  return -1;
}

static void
clear_edges (CugEdges *self)
{
  g_free (self->items);
  *self = (CugEdges){ 0 };
}

void
cug_schedule_free (CugEdges *schedule, guint length)
{
  for (guint i = 0; schedule != NULL && i < length; i++)
    clear_edges (&schedule[i]);
  g_free (schedule);
}

CugVertex *
cug_vertex_ref (CugVertex *self)
{
  g_atomic_int_inc (&self->references);
  return self;
}

static void
clear_vertex (CugVertex *self)
{
  for (guint i = 0; i < self->n_bodies; i++)
    cug_lifetime_unhold (self->bodies[i]);
  self->n_bodies = 0;
  g_clear_pointer (&self->bodies, g_free);
  g_clear_pointer (&self->bindings, g_free);
  g_clear_pointer (&self->operation, cug_operation_unref);
  clear_edges (&self->dependencies);
  clear_edges (&self->dependents);
}

void
cug_vertex_unref (CugVertex *self)
{
  if (!g_atomic_int_dec_and_test (&self->references))
    return;

  clear_vertex (self);
  g_clear_pointer (&self->name, g_ref_string_release);
  if (self->node.priv.p != NULL)
    g_weak_ref_clear (&self->node);
  g_free (self);
}

gboolean
cug_vertex_depends_on (const CugVertex *self, const CugVertex *other)
{
  return find_edge (other, self) >= 0;
}

char *
cug_vertex_get_label (const CugVertex *self)
{
  const char *kind = self->operation != NULL ? self->operation->klass->name : "closed";

  return self->name != NULL ? g_strdup_printf ("%s node %u “%s”", kind, self->index, self->name)
                            : g_strdup_printf ("%s node %u", kind, self->index);
}

gboolean
cug_vertex_blame (const CugVertex *self, GError **error)
{
  g_autofree char *label = cug_vertex_get_label (self);

  g_prefix_error (error, "In %s: ", label);
  return FALSE;
}

/* A dropped graph's bodies live on if something holds them. A closed one's do not. */
static void
empty (CugTopology *self, gboolean with_bodies)
{
  cug_schedule_free (g_steal_pointer (&self->schedule), self->vertices->len);

  for (guint i = 0; i < self->vertices->len; i++)
    {
      CugVertex *vertex = cug_topology_get (self, i);

      if (vertex == NULL)
        continue;

      for (guint j = 0; with_bodies && j < vertex->n_bodies; j++)
        empty (vertex->bodies[j], TRUE);
      clear_vertex (vertex);
      cug_vertex_unref (vertex);
    }

  g_ptr_array_set_size (self->vertices, 0);
  g_ptr_array_set_size (self->kept, 0);
  g_clear_pointer (&self->source, cug_lifetime_unhold);
  g_clear_pointer (&self->plan, cug_lifetime_unhold);
  g_clear_pointer (&self->placements, g_free);
  g_clear_pointer (&self->conditions, g_hash_table_unref);
  self->count = 0;
  self->closed = TRUE;
}

void
cug_topology_close (CugTopology *self)
{
  empty (self, TRUE);
}

static void
release_topology (CugLifetime *lifetime)
{
  CugTopology *self = (CugTopology *) lifetime;

  empty (self, FALSE);
  g_ptr_array_unref (self->vertices);
  g_ptr_array_unref (self->kept);
  g_weak_ref_clear (&self->graph);
  g_clear_pointer (&self->executable, cug_lifetime_unref);
  g_object_unref (self->device);
}

CugTopology *
cug_topology_new (CugDevice *device)
{
  static const CugLifetimeClass topology_class = { .release = release_topology };
  CugTopology *self = cug_lifetime_new (&topology_class, sizeof *self, device->context);

  self->device = g_object_ref (device);
  self->vertices = g_ptr_array_new ();
  self->kept = g_ptr_array_new_with_free_func (cug_lifetime_unhold);
  self->version = new_serial ();
  return self;
}

void
cug_topology_keep (CugTopology *self, gpointer lifetime)
{
  if (lifetime != NULL)
    g_ptr_array_add (self->kept, lifetime);
}

CugVertex *
cug_topology_append (CugTopology *self, CugOperation *operation)
{
  CugVertex *vertex = g_new0 (CugVertex, 1);

  self->version = new_serial ();
  vertex->operation = operation;
  vertex->identity = (CugIdentity){ self->version, self->version };
  vertex->index = self->vertices->len;
  vertex->references = 1;
  vertex->enabled = TRUE;
  g_ptr_array_add (self->vertices, vertex);
  self->count++;

  return vertex;
}

void
cug_topology_connect (CugTopology *self,
                      CugVertex *before,
                      CugVertex *after,
                      const CUgraphEdgeData *data)
{
  cug_edges_append (&after->dependencies,
                    (CugEdge){ before, data != NULL ? *data : (CUgraphEdgeData){ 0 },
                               before->dependents.length });
  cug_edges_append (&before->dependents,
                    (CugEdge){ after, .mirror = after->dependencies.length - 1 });
  self->n_backward_edges += before->index > after->index;
  self->version = new_serial ();
}

void
cug_topology_disconnect (CugTopology *self, CugVertex *before, CugVertex *after)
{
  guint index = find_edge (before, after);

  remove_edge (&before->dependents, after->dependencies.items[index].mirror, FALSE);
  remove_edge (&after->dependencies, index, TRUE);
  self->n_backward_edges -= before->index > after->index;
  self->version = new_serial ();
}

static void
close_gaps (CugTopology *self)
{
  guint length = 0;

  for (guint i = 0; i < self->vertices->len; i++)
    {
      CugVertex *vertex = cug_topology_get (self, i);

      if (vertex != NULL)
        {
          vertex->index = length;
          self->vertices->pdata[length++] = vertex;
        }
    }

  g_ptr_array_set_size (self->vertices, (int) length);
}

void
cug_topology_remove (CugTopology *self, CugVertex *vertex)
{
  while (vertex->dependencies.length > 0)
    cug_topology_disconnect (
        self, vertex->dependencies.items[vertex->dependencies.length - 1].vertex, vertex);
  while (vertex->dependents.length > 0)
    cug_topology_disconnect (self, vertex,
                             vertex->dependents.items[vertex->dependents.length - 1].vertex);

  self->vertices->pdata[vertex->index] = NULL;
  self->version = new_serial ();
  vertex->removed = TRUE;
  cug_vertex_unref (vertex);

  if (--self->count < self->vertices->len / 2)
    close_gaps (self);
}

static CugVertex *
copy_vertex (CugTopology *topology, const CugVertex *original, CugCopyMode mode)
{
  CugVertex *vertex = cug_topology_append (topology, cug_operation_ref (original->operation));
  gboolean in_body = topology->in_body || cug_kind_is_conditional (cug_vertex_get_kind (original));

  vertex->name = original->name != NULL ? g_ref_string_acquire (original->name) : NULL;
  vertex->enabled = original->enabled;
  if (mode == CUG_COPY_EMBEDDED)
    vertex->identity.origin = original->identity.origin;

  if (mode == CUG_COPY_SNAPSHOT)
    {
      vertex->identity = vertex->latest = original->identity;
      vertex->anchor = original->anchor;
      vertex->anchor_is_real = original->anchor_is_real;
      vertex->edited = original->edited;
    }

  vertex->n_bodies = original->n_bodies;
  vertex->bodies = g_new (CugTopology *, original->n_bodies);
  for (guint i = 0; i < original->n_bodies; i++)
    {
      vertex->bodies[i] =
          cug_topology_copy (original->bodies[i], mode == CUG_COPY_CLONE ? CUG_COPY_EMBEDDED : mode,
                             topology->depth + 1, in_body);
      if (mode == CUG_COPY_SNAPSHOT)
        {
          vertex->bodies[i]->parent = topology;
          vertex->bodies[i]->owner = vertex;
        }
    }

  return vertex;
}

CugTopology *
cug_topology_copy (const CugTopology *self, CugCopyMode mode, guint depth, gboolean in_body)
{
  CugTopology *copy = cug_topology_new (self->device);
  g_autofree CugVertex **twins = g_new (CugVertex *, self->vertices->len);

  copy->depth = depth;
  copy->in_body = in_body;
  copy->match.version = self->version;
  for (guint i = 0; i < self->kept->len; i++)
    cug_topology_keep (copy, cug_lifetime_hold (self->kept->pdata[i]));

  for (guint i = 0; i < self->vertices->len; i++)
    twins[i] = cug_topology_get (self, i) != NULL
                   ? copy_vertex (copy, cug_topology_get (self, i), mode)
                   : NULL;

  for (guint i = 0; i < self->vertices->len; i++)
    for (guint j = 0; twins[i] != NULL && j < cug_topology_get (self, i)->dependencies.length; j++)
      {
        const CugEdge *edge = &cug_topology_get (self, i)->dependencies.items[j];

        cug_topology_connect (copy, twins[edge->vertex->index], twins[i], &edge->data);
      }

  return copy;
}

guint
cug_topology_mark_all (CugTopology *self, const GPtrArray *vertices)
{
  guint mark = cug_topology_new_mark (self);

  for (guint i = 0; i < vertices->len; i++)
    ((CugVertex *) vertices->pdata[i])->mark = mark;

  return mark;
}

GPtrArray *
cug_topology_sort (const CugTopology *self)
{
  GPtrArray *order = g_ptr_array_sized_new (self->count);
  g_autofree guint *n_placed =
      self->n_backward_edges > 0 ? g_new0 (guint, self->vertices->len) : NULL;

  for (guint i = 0; i < self->vertices->len; i++)
    {
      CugVertex *vertex = cug_topology_get (self, i);

      if (vertex != NULL && (n_placed == NULL || vertex->dependencies.length == 0))
        g_ptr_array_add (order, vertex);
    }

  for (guint i = 0; n_placed != NULL && i < order->len; i++)
    {
      const CugEdges *dependents = &((CugVertex *) order->pdata[i])->dependents;

      for (guint j = 0; j < dependents->length; j++)
        {
          CugVertex *next = dependents->items[j].vertex;

          if (++n_placed[next->index] == next->dependencies.length)
            g_ptr_array_add (order, next);
        }
    }

  return order;
}

gboolean
cug_vertex_walk (CugTopology *topology, CugVertex *self, CugVertexFunc func, gpointer data)
{
  if (!func (topology, self, data))
    return FALSE;

  for (guint i = 0; i < self->n_bodies; i++)
    if (!cug_topology_walk (self->bodies[i], func, data))
      return FALSE;

  return TRUE;
}

gboolean
cug_topology_walk (CugTopology *self, CugVertexFunc func, gpointer data)
{
  for (guint i = 0; i < self->vertices->len; i++)
    if (cug_topology_get (self, i) != NULL &&
        !cug_vertex_walk (self, cug_topology_get (self, i), func, data))
      return FALSE;

  return TRUE;
}
