/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-edit-private.h"

#include "graph/model/cug-cycles-private.h"
#include "graph/model/cug-registry-private.h"
#include "kernel/cug-kernel-private.h"
#include "kernel/cug-program-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-strided-view-private.h"

#define MAX_EDGES (4 * CUG_MAX_NODES)

static gboolean
check_fits_body (const CugOperation *operation, GError **error)
{
  if (!cug_operation_has_flag (operation, CUG_OPERATION_FITS_BODY))
    return cug_fail (error, INVALID_ARGUMENT,
                     "A conditional's body cannot hold %s nodes: only kernels, copies, fills, "
                     "products, children and conditionals",
                     operation->klass->name);

  CUG_FOR_EACH_OPERAND (operand, operation)
    if (cug_operand_is_memory (operand) &&
        cug_operand_get_allocation (operand)->kind == CUG_MEMORY_KIND_HOST)
      return cug_fail (error, INVALID_ARGUMENT,
                       "A conditional's body cannot copy pageable memory: use pinned memory");

  return TRUE;
}

gboolean
cug_topology_check_operation (CugTopology *self, const CugOperation *operation, GError **error)
{
  g_auto (CugScope) scope = { 0 };

  if (!cug_scope_enter_quickly (&scope, self->lifetime.context, error))
    return FALSE;
  if (!cug_operation_check (operation, self->lifetime.context, error))
    return FALSE;

  return !self->in_body || check_fits_body (operation, error);
}

gboolean
cug_topology_check_editable (CugTopology *self, GError **error)
{
  if (self->closed)
    return cug_fail (error, CLOSED, "The graph was closed");
  if (self->capturing)
    return cug_fail (error, CAPTURE, "The graph is still being captured: call end() first");
  if (self->frozen || self->tie != NULL)
    return cug_fail_tied (error, "This graph's shape can no longer change");

  return TRUE;
}

static gboolean
check_edge_room (CugTopology *self, gint64 n_more, GError **error)
{
  gint64 total = g_atomic_int_get (&self->family->n_edges) + n_more;

  if (total > MAX_EDGES)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The graph would have %" G_GINT64_FORMAT
                     " edges, counting each copy of a child or body, and the limit is %d: let "
                     "many nodes wait for many others through one empty node",
                     total, MAX_EDGES);

  return TRUE;
}

gboolean
cug_topology_check_room (CugTopology *self, gint64 n_more, GError **error)
{
  gint64 total = g_atomic_int_get (&self->family->n_vertices) + n_more;

  if (total > CUG_MAX_NODES)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The graph would have %" G_GINT64_FORMAT
                     " nodes, counting each copy of a child or body, and the limit is %d: repeat "
                     "work with a while node, or launch several graphs",
                     total, CUG_MAX_NODES);

  return check_edge_room (self, 0, error);
}

typedef struct
{
  gint64 n_vertices;
  gint64 n_edges;
} Census;

/* Adds all that a topology has at any depth, or with a @sign of -1 takes it away. */
static void
add_to_census (Census *census, const CugTopology *topology, gint64 sign)
{
  if (topology->depth == 0)
    {
      census->n_vertices += sign * g_atomic_int_get (&topology->family->n_vertices);
      census->n_edges += sign * g_atomic_int_get (&topology->family->n_edges);
      return;
    }

  census->n_vertices += sign * topology->count;
  census->n_edges += sign * topology->n_edges;
  for (guint i = 0; i < topology->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (topology, i);

      for (guint j = 0; vertex != NULL && j < vertex->n_bodies; j++)
        add_to_census (census, vertex->bodies[j], sign);
    }
}

static gboolean
check_census_fits (CugTopology *self, const Census *more, GError **error)
{
  return cug_topology_check_room (self, more->n_vertices, error) &&
         check_edge_room (self, more->n_edges, error);
}

typedef struct
{
  int added_depth;
  gboolean in_body;
  GError **error;
} Embedding;

static gboolean
check_embedded_vertex (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const Embedding *embedding = data;

  if (vertex->n_bodies > 0 && topology->depth + embedding->added_depth >= CUG_MAX_NESTING)
    return cug_vertex_fail (vertex, embedding->error, INVALID_ARGUMENT,
                            "Graphs cannot be nested more than %d deep", CUG_MAX_NESTING);
  if (embedding->in_body && !check_fits_body (vertex->operation, embedding->error))
    return cug_vertex_blame (vertex, embedding->error);

  return TRUE;
}

/* A vertex ties its graph if its operation can neither be enqueued nor described. */
static gboolean
blame_tying_vertex (CugTopology *topology, CugVertex *vertex, gpointer error)
{
  const CugOperationClass *klass = vertex->operation->klass;

  if (klass->enqueue == NULL && klass->describe == NULL && vertex->n_bodies == 0)
    return cug_vertex_blame (vertex, error);

  return TRUE;
}

static gboolean
check_embedding (CugTopology *self, const CugOperation *owner, CugTopology *body, GError **error)
{
  Embedding embedding = {
    .added_depth = self->depth + 1 - body->depth,
    .in_body = self->in_body || cug_operation_is_conditional (owner),
    .error = error,
  };

  if (body->lifetime.context->handle != self->lifetime.context->handle)
    return cug_fail (error, INVALID_ARGUMENT, "The embedded graph belongs to another device");
  if (self->depth >= CUG_MAX_NESTING)
    return cug_fail (error, INVALID_ARGUMENT, "Graphs cannot be nested more than %d deep",
                     CUG_MAX_NESTING);

  if (body->tied)
    {
      (void) cug_fail_tied (error, "This graph cannot be embedded in another");
      cug_topology_walk (body, blame_tying_vertex, error);
      return FALSE;
    }

  return cug_topology_walk (body, check_embedded_vertex, &embedding);
}

static gboolean
check_body_count (CugTopology *self, const CugAddition *addition, GError **error)
{
  gboolean branches;

  if (!cug_operation_is_conditional (addition->operation))
    return TRUE;
  if (addition->n_bodies == 0)
    return cug_fail (error, INVALID_ARGUMENT, "A switch needs at least one body");

  branches = addition->n_bodies > 1 ||
             cug_conditional_get_type (addition->operation) == CU_GRAPH_COND_TYPE_SWITCH;
  return cug_device_require (self->device,
                             branches ? CUG_FEATURE_BRANCHES : CUG_FEATURE_CONDITIONALS, error);
}

static gboolean
check_addition (CugTopology *self, const CugAddition *addition, guint n_edges, GError **error)
{
  Census more = { .n_vertices = 1, .n_edges = n_edges };

  if (cug_registry_find (addition->operation->klass) == NULL)
    return cug_fail (error, NOT_SUPPORTED, "A graph has no node for a %s",
                     addition->operation->klass->name);
  if (!cug_topology_check_operation (self, addition->operation, error))
    return FALSE;
  if (!check_body_count (self, addition, error))
    return FALSE;

  for (guint i = 0; i < addition->n_bodies; i++)
    add_to_census (&more, addition->bodies[i], 1);
  if (!check_census_fits (self, &more, error))
    return FALSE;

  for (guint i = 0; i < addition->n_bodies; i++)
    if (!check_embedding (self, addition->operation, addition->bodies[i], error))
      return FALSE;

  return TRUE;
}

void
cug_topology_connect_all (CugTopology *self, GPtrArray *after, CugVertex *vertex)
{
  guint mark = cug_topology_new_mark (self);

  for (guint i = 0; i < after->len; i++)
    {
      CugVertex *before = after->pdata[i];

      if (before->mark != mark)
        cug_topology_connect (self, before, vertex, (CUgraphEdgeData){ 0 });
      before->mark = mark;
    }
}

CugVertex *
cug_topology_add (CugTopology *self, GPtrArray *after, const CugAddition *addition, GError **error)
{
  CugOperation *operation;
  CugTopology **bodies;
  CugVertex *vertex;

  if (!check_addition (self, addition, after->len, error))
    return NULL;

  operation = cug_operation_keep (addition->operation, error);
  if (operation == NULL)
    return NULL;

  /* A graph may be embedded in itself, so the copies are made before it changes. */
  bodies = g_new (CugTopology *, addition->n_bodies);
  for (guint i = 0; i < addition->n_bodies; i++)
    bodies[i] = cug_topology_copy_into (addition->bodies[i], self,
                                        cug_operation_is_conditional (operation));

  vertex = cug_topology_append (self, operation);
  vertex->bodies = bodies;
  vertex->n_bodies = addition->n_bodies;
  cug_topology_connect_all (self, after, vertex);
  return vertex;
}

gboolean
cug_topology_add_edge (CugTopology *self, CugVertex *before, CugVertex *after, GError **error)
{
  if (!cug_topology_make_way (self, before, after))
    {
      g_autofree char *first = cug_vertex_describe (before);
      g_autofree char *second = cug_vertex_describe (after);

      return cug_fail (error, INVALID_ARGUMENT, "An edge from %s to %s would close a cycle", first,
                       second);
    }

  if (cug_vertex_depends_on (after, before))
    return TRUE;
  if (!check_edge_room (self, 1, error))
    return FALSE;

  cug_topology_connect (self, before, after, (CUgraphEdgeData){ 0 });
  return TRUE;
}

gboolean
cug_topology_replace_body (
    CugTopology *self, CugVertex *vertex, guint index, CugTopology *body, GError **error)
{
  CugTopology *old = vertex->bodies[index];
  Census more = { 0 };

  if (old->frozen)
    return cug_fail_tied (error, "A child that other code captured cannot be replaced");

  add_to_census (&more, body, 1);
  add_to_census (&more, old, -1);
  if (!check_census_fits (self, &more, error))
    return FALSE;
  if (!check_embedding (self, vertex->operation, body, error))
    return FALSE;

  vertex->bodies[index] =
      cug_topology_copy_into (body, self, cug_operation_is_conditional (vertex->operation));
  cug_topology_orphan (old);
  cug_lifetime_unhold (old);
  return TRUE;
}

static CugLifetime *
get_module (GObject *owner)
{
  if (CUG_IS_KERNEL (owner))
    return CUG_KERNEL (owner)->module;

  return CUG_IS_PROGRAM (owner) ? (CugLifetime *) CUG_PROGRAM (owner)->module : NULL;
}

gboolean
cug_topology_keep_owner (CugTopology *self, GObject *owner, GError **error)
{
  CugBuffer *buffer = cug_operand_get_buffer (&(CugOperand){ .object = owner });
  CugLifetime *resource = buffer != NULL ? (CugLifetime *) buffer->allocation : get_module (owner);

  if (buffer != NULL && resource != NULL && buffer->allocation->base->temporary)
    return cug_allocation_fail_dormant (buffer->allocation, error);
  if (resource != NULL && !cug_lifetime_try_hold (resource))
    return cug_fail (error, CLOSED,
                     "The object was closed and released, so it cannot be kept alive: call "
                     "keep_alive() before close()");

  cug_lifetime_keep (self->family, cug_owner_new_for_object (owner));
  cug_lifetime_keep (self->family, resource);
  if (buffer != NULL && resource != NULL)
    cug_topology_mark_memory (self, buffer->allocation, buffer->address,
                              cug_buffer_get_size (buffer), FALSE);

  return TRUE;
}
