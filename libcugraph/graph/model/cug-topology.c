/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-topology-private.h"

#include "graph/model/cug-structure-private.h"
#include "memory/cug-address-book-private.h"

static const CugLifetimeClass family_class = { 0 };
static const CugLifetimeClass marked_memory_class = { 0 };

static guint64
new_serial (void)
{
  static guint64 last;

  return __atomic_add_fetch (&last, 1, __ATOMIC_RELAXED);
}

static CugFamily *
new_family (void)
{
  return cug_lifetime_new (&family_class, sizeof (CugFamily), NULL);
}

/* Adds its own vertices and edges to its family's counts, or with a @sign of -1 takes them away. */
static void
count_in_family (CugTopology *self, int sign)
{
  g_atomic_int_add (&self->family->n_vertices, sign * (int) self->count);
  g_atomic_int_add (&self->family->n_edges, sign * (int) self->n_edges);
}

static void
leave_family (CugTopology *self)
{
  if (self->family != NULL)
    count_in_family (self, -1);
  g_clear_pointer (&self->family, cug_lifetime_unhold);
}

/* A dropped graph's bodies live on if something holds them. A closed one's do not. */
static void
empty_topology (CugTopology *self, gboolean with_bodies)
{
  for (guint i = 0; i < self->vertices->len; i++)
    {
      CugVertex *vertex = cug_topology_get (self, i);

      if (vertex == NULL)
        continue;

      for (guint j = 0; with_bodies && j < vertex->n_bodies; j++)
        empty_topology (vertex->bodies[j], TRUE);
      cug_vertex_clear (vertex);
      cug_vertex_unref (vertex);
    }

  leave_family (self);
  g_ptr_array_set_size (self->vertices, 0);
  g_clear_pointer (&self->ports, cug_ports_free);
  g_clear_slist (&self->kept, cug_lifetime_unhold);
  g_clear_pointer (&self->driver_graph, cug_lifetime_unhold);
  g_clear_pointer (&self->tie, cug_lifetime_unhold);
  self->count = self->n_edges = 0;
  self->closed = TRUE;
}

void
cug_topology_close (CugTopology *self)
{
  empty_topology (self, TRUE);
}

static void
release_topology (CugLifetime *lifetime)
{
  CugTopology *self = (CugTopology *) lifetime;

  empty_topology (self, FALSE);
  g_ptr_array_unref (self->vertices);
  g_free (self->journal);
  g_weak_ref_clear (&self->graph);
  g_object_unref (self->device);
}

static CugTopology *
new_topology (CugDevice *device, CugFamily *taken_family)
{
  static const CugLifetimeClass topology_class = { .release = release_topology };
  CugTopology *self = cug_lifetime_new (&topology_class, sizeof *self, device->context);

  self->device = g_object_ref (device);
  self->family = taken_family;
  self->vertices = g_ptr_array_new ();
  self->version = new_serial ();
  return self;
}

CugTopology *
cug_topology_new (CugDevice *device)
{
  return new_topology (device, new_family ());
}

CugTopology *
cug_topology_new_nested (CugTopology *parent, gboolean is_body)
{
  CugTopology *self = new_topology (parent->device, cug_lifetime_hold (parent->family));

  self->depth = parent->depth + 1;
  self->in_body = parent->in_body || is_body;
  return self;
}

static void
move_to_family (CugTopology *self, CugFamily *family)
{
  leave_family (self);
  self->family = cug_lifetime_hold (family);
  count_in_family (self, 1);

  for (guint i = 0; i < self->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (self, i);

      for (guint j = 0; vertex != NULL && j < vertex->n_bodies; j++)
        move_to_family (vertex->bodies[j], family);
    }
}

void
cug_topology_orphan (CugTopology *self)
{
  CugFamily *family = new_family ();

  family->has_marks = g_atomic_int_get (&self->family->has_marks);
  cug_lifetime_keep (family, cug_lifetime_hold (self->family));
  move_to_family (self, family);
  cug_lifetime_unhold (family);
}

void
cug_topology_keep (CugTopology *self, gpointer lifetime)
{
  if (lifetime != NULL)
    self->kept = g_slist_prepend (self->kept, lifetime);
}

static gpointer
hold_again (gconstpointer lifetime, gpointer unused)
{
  return cug_lifetime_hold ((gpointer) lifetime);
}

GSList *
cug_topology_copy_kept (const CugTopology *self)
{
  return g_slist_prepend (g_slist_copy_deep (self->kept, hold_again, NULL),
                          cug_lifetime_hold (self->family));
}

void
cug_topology_mark_memory (
    CugTopology *self, CugAllocation *allocation, guint64 address, guint64 size, gboolean is_used)
{
  CugMarkedMemory *marked = cug_lifetime_new (&marked_memory_class, sizeof *marked, NULL);

  marked->address = address;
  marked->size = size;
  marked->allocation = allocation;
  marked->is_used = is_used;
  cug_lifetime_keep (marked, cug_lifetime_hold (allocation));
  if (is_used)
    cug_topology_keep (self, marked);
  else
    cug_lifetime_keep (self->family, marked);
  g_atomic_int_set (&self->family->has_marks, TRUE);

  /* Whatever uses it unseen has its address. */
  cug_address_book_list_only (allocation);
}

/* A family's list only grows, at its head. */
static gboolean
find_marked_among (const GSList *kept, CugMarkedMemoryFunc func, gpointer data)
{
  for (; kept != NULL; kept = kept->next)
    {
      CugLifetime *lifetime = kept->data;

      if (lifetime->klass == &marked_memory_class && func (kept->data, data))
        return TRUE;
      if (lifetime->klass == &family_class &&
          find_marked_among (g_atomic_pointer_get (&lifetime->kept), func, data))
        return TRUE;
    }

  return FALSE;
}

void
cug_topology_expect_marks (CugTopology *self, const CugTopology *other)
{
  if (g_atomic_int_get (&other->family->has_marks))
    g_atomic_int_set (&self->family->has_marks, TRUE);
}

gboolean
cug_topology_find_marked (CugTopology *self, CugMarkedMemoryFunc func, gpointer data)
{
  if (self->depth == 0 &&
      find_marked_among (g_atomic_pointer_get (&self->family->lifetime.kept), func, data))
    return TRUE;
  if (find_marked_among (self->kept, func, data))
    return TRUE;

  for (guint i = 0; i < self->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (self, i);

      for (guint j = 0; vertex != NULL && j < vertex->n_bodies; j++)
        if (cug_topology_find_marked (vertex->bodies[j], func, data))
          return TRUE;
    }

  return FALSE;
}

static CugVertex *
append_vertex (CugTopology *self, CugOperation *operation, CugIdentity identity)
{
  CugVertex *vertex = cug_vertex_new (operation);

  vertex->identity = identity;
  vertex->index = self->vertices->len;
  g_ptr_array_add (self->vertices, vertex);
  self->count++;
  return vertex;
}

CugVertex *
cug_topology_append (CugTopology *self, CugOperation *operation)
{
  self->version = new_serial ();
  g_atomic_int_inc (&self->family->n_vertices);
  return append_vertex (self, operation,
                        (CugIdentity){ .id = self->version, .origin = self->version });
}

void
cug_topology_connect (CugTopology *self, CugVertex *before, CugVertex *after, CUgraphEdgeData data)
{
  if (after->dependents.length == 0)
    after->level = MAX (after->level, before->level + 1);

  cug_vertex_connect (before, after, data);
  self->n_edges++;
  g_atomic_int_inc (&self->family->n_edges);
  self->n_backward_edges += before->index > after->index;
  self->version = new_serial ();
}

void
cug_topology_disconnect (CugTopology *self, CugVertex *before, CugVertex *after)
{
  cug_vertex_disconnect (before, after);
  self->n_edges--;
  g_atomic_int_add (&self->family->n_edges, -1);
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
  const CugEdges *before = &vertex->dependencies, *after = &vertex->dependents;

  while (before->length > 0)
    cug_topology_disconnect (self, before->items[before->length - 1].vertex, vertex);
  while (after->length > 0)
    cug_topology_disconnect (self, vertex, after->items[after->length - 1].vertex);
  for (guint i = 0; i < vertex->n_bodies; i++)
    cug_topology_orphan (vertex->bodies[i]);

  self->vertices->pdata[vertex->index] = NULL;
  self->version = new_serial ();
  vertex->removed = TRUE;
  cug_vertex_unref (vertex);

  g_atomic_int_add (&self->family->n_vertices, -1);
  if (--self->count < self->vertices->len / 2)
    close_gaps (self);
}

typedef enum
{
  COPY_CLONE,
  COPY_EMBEDDED,
  COPY_SNAPSHOT,
} CopyMode;

static void copy_contents (CugTopology *copy, const CugTopology *original, CopyMode mode);

static CugVertex *
copy_vertex (CugTopology *topology, const CugVertex *original, CopyMode mode)
{
  CugIdentity identity = original->identity;
  CugVertex *vertex;

  if (mode != COPY_SNAPSHOT)
    identity.id = new_serial ();
  if (mode == COPY_CLONE)
    identity.origin = identity.id;

  vertex = append_vertex (topology, cug_operation_ref (original->operation), identity);
  vertex->name = cug_name_acquire (original->name);
  vertex->label = cug_name_acquire (original->label);
  vertex->priority = original->priority;
  vertex->enabled = original->enabled;
  vertex->level = original->level;
  if (mode == COPY_SNAPSHOT)
    {
      vertex->anchor = original->anchor;
      vertex->anchor_is_real = original->anchor_is_real;
      vertex->edited = original->edited;
    }

  vertex->n_bodies = original->n_bodies;
  vertex->bodies = g_new (CugTopology *, original->n_bodies);
  for (guint i = 0; i < original->n_bodies; i++)
    {
      CugTopology *body =
          cug_topology_new_nested (topology, cug_operation_is_conditional (original->operation));

      body->kept = g_slist_copy_deep (original->bodies[i]->kept, hold_again, NULL);
      copy_contents (body, original->bodies[i], mode == COPY_CLONE ? COPY_EMBEDDED : mode);
      vertex->bodies[i] = body;
    }

  return vertex;
}

static void
copy_contents (CugTopology *copy, const CugTopology *original, CopyMode mode)
{
  g_autofree CugVertex **twins = g_new (CugVertex *, original->vertices->len);

  for (guint i = 0; i < original->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (original, i);

      twins[i] = vertex != NULL ? copy_vertex (copy, vertex, mode) : NULL;
    }

  for (guint i = 0; i < original->vertices->len; i++)
    for (guint j = 0; twins[i] != NULL && j < cug_topology_get (original, i)->dependencies.length;
         j++)
      {
        const CugEdge *edge = &cug_topology_get (original, i)->dependencies.items[j];

        cug_vertex_connect (twins[edge->vertex->index], twins[i], edge->data);
      }

  copy->n_edges = original->n_edges;
  count_in_family (copy, 1);
  copy->n_backward_edges = original->n_backward_edges;
  if (mode == COPY_SNAPSHOT)
    {
      copy->version = original->version;
      copy->frozen = original->frozen;
      copy->tied = original->tied;
    }
}

static CugTopology *
fill_copy (CugTopology *copy, const CugTopology *original, CopyMode mode)
{
  cug_topology_expect_marks (copy, original);
  copy->kept = cug_topology_copy_kept (original);
  copy->ports = mode != COPY_EMBEDDED ? cug_ports_copy (original->ports) : NULL;
  copy_contents (copy, original, mode);
  return copy;
}

CugTopology *
cug_topology_clone (const CugTopology *self)
{
  return fill_copy (cug_topology_new (self->device), self, COPY_CLONE);
}

CugTopology *
cug_topology_copy_into (const CugTopology *self, CugTopology *parent, gboolean is_body)
{
  return fill_copy (cug_topology_new_nested (parent, is_body), self, COPY_EMBEDDED);
}

CugTopology *
cug_topology_snapshot (const CugTopology *self)
{
  return fill_copy (cug_topology_new (self->device), self, COPY_SNAPSHOT);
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
