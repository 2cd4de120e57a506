/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Updating an executable from a whole definition. Operations are shared and never change, so the
 * vertices that differ are found by comparing pointers: those that the journals name, or else all. */

#include "graph/update/cug-compare-private.h"

#include <stdlib.h>

#include "cug-macros-private.h"
#include "graph/model/cug-edit-private.h"
#include "graph/model/cug-port-binding-private.h"

#define LOOKAHEAD 24

typedef struct
{
  CugTopology *target;
  CugTopology *definition;
  gboolean is_plain; /* no vertex has bodies, and both number their vertices alike */
} Pair;

typedef struct
{
  CugLineage *lineage;
  const CugPorts *ports; /* those that the new operations are bound to */
  gboolean is_of_body;
  GArray *changes;
  GArray *pairs;
  GError **error;
} Comparison;

static gboolean
fail_shape (const CugVertex *vertex, const char *difference, GError **error)
{
  g_autofree char *description = cug_vertex_describe (vertex);

  return cug_fail (error, UPDATE_REFUSED,
                   "The graph's topology is not the executable's: %s %s. Instantiate it instead",
                   description, difference);
}

/* Vertices are paired in order of creation. Gives the place of each of the definition's, by its index. */
static guint *
number_vertices (const CugTopology *definition)
{
  guint *places = g_new (guint, definition->vertices->len + 1);

  for (guint i = 0, place = 0; i < definition->vertices->len; i++)
    {
      places[i] = place;
      place += cug_topology_get (definition, i) != NULL;
    }

  return places;
}

static gboolean
has_same_dependencies (CugTopology *target, const CugVertex *other, const guint *places)
{
  const CugEdges *own = &cug_topology_get (target, places[other->index])->dependencies;
  guint mark = cug_topology_new_mark (target);

  if (own->length != other->dependencies.length)
    return FALSE;

  for (guint i = 0; i < own->length; i++)
    own->items[i].vertex->mark = mark;
  for (guint i = 0; i < own->length; i++)
    if (cug_topology_get (target, places[other->dependencies.items[i].vertex->index])->mark != mark)
      return FALSE;

  return TRUE;
}

static gboolean
check_shape (CugTopology *target,
             const CugTopology *definition,
             const guint *places,
             GError **error)
{
  for (guint i = 0; i < definition->vertices->len; i++)
    {
      const CugVertex *other = cug_topology_get (definition, i), *own;

      if (other == NULL)
        continue;
      if (places[i] == target->count)
        return fail_shape (other, "is new", error);

      own = cug_topology_get (target, places[i]);
      if (own->operation->klass != other->operation->klass || own->n_bodies != other->n_bodies)
        return fail_shape (other, "is of another type there", error);
    }

  if (target->count > definition->count)
    return fail_shape (cug_topology_get (target, definition->count), "is missing", error);

  for (guint i = 0; i < definition->vertices->len; i++)
    {
      const CugVertex *other = cug_topology_get (definition, i);

      if (other != NULL && !has_same_dependencies (target, other, places))
        return fail_shape (other, "has other dependencies there", error);
    }

  return TRUE;
}

static gboolean
has_special_dependency (const CugVertex *vertex)
{
  for (guint i = 0; i < vertex->dependencies.length; i++)
    if (cug_edge_data_is_special (vertex->dependencies.items[i].data))
      return TRUE;

  return FALSE;
}

/* Returns the data of @other's edges in the order of @own's, or NULL if that is what @own has. */
static CUgraphEdgeData *
compare_edge_data (const CugVertex *own, const CugVertex *other, const guint *places)
{
  g_autofree CUgraphEdgeData *data = NULL;
  const CugEdge *edges = own->dependencies.items;

  if (!has_special_dependency (own) && !has_special_dependency (other))
    return NULL;

  data = g_new0 (CUgraphEdgeData, own->dependencies.length);
  for (guint i = 0; i < other->dependencies.length; i++)
    {
      const CugEdge *edge = &other->dependencies.items[i];

      for (guint j = 0; cug_edge_data_is_special (edge->data) && j < own->dependencies.length; j++)
        if (edges[j].vertex->index == places[edge->vertex->index])
          data[j] = edge->data;
    }

  for (guint i = 0; i < own->dependencies.length; i++)
    if (memcmp (&data[i], &edges[i].data, sizeof data[i]) != 0)
      return g_steal_pointer (&data);

  return NULL;
}

/* @places is NULL if the two are known to have the same edges. */
static inline gboolean
compare_vertices (Comparison *self,
                  CugTopology *target,
                  CugVertex *own,
                  const CugVertex *other,
                  const guint *places)
{
  g_autofree CUgraphEdgeData *edge_data =
      places != NULL ? compare_edge_data (own, other, places) : NULL;
  g_autoptr (CugOperation) bound = NULL;
  CugChange *change;

  if (G_UNLIKELY (self->ports != NULL || own->operation != other->operation))
    {
      bound = self->is_of_body
                  ? cug_ports_bind_as_defined (self->ports, other->operation, self->error)
                  : cug_ports_bind (self->ports, other->operation, NULL, self->error);
      if (bound == NULL)
        return cug_vertex_blame (other, self->error);
    }

  if (G_LIKELY ((bound == NULL || own->operation == bound) && own->name == other->name &&
                own->label == other->label && own->enabled == other->enabled &&
                own->priority == other->priority && edge_data == NULL))
    return TRUE;
  if ((target->in_body || self->is_of_body) &&
      !cug_topology_check_operation (target, bound != NULL ? bound : other->operation, self->error))
    return cug_vertex_blame (other, self->error);

  change = cug_changes_add (self->changes, target, own, other);
  change->edge_data = g_steal_pointer (&edge_data);
  if (bound != NULL)
    cug_change_take_operation (change, g_steal_pointer (&bound));
  return TRUE;
}

/* Adds what the journal has noted since it stood at @count, unless it has forgotten some of that. */
static gboolean
read_journal (const CugTopology *topology, guint64 count, guint *indices, guint *n_indices)
{
  if (cug_topology_count_changes (topology) - count > CUG_JOURNAL_LENGTH)
    return FALSE;

  for (; count < cug_topology_count_changes (topology); count++)
    indices[(*n_indices)++] = topology->journal->indices[count % CUG_JOURNAL_LENGTH];

  return TRUE;
}

static int
compare_indices (gconstpointer a, gconstpointer b)
{
  return CUG_COMPARE (*(const guint *) a, *(const guint *) b);
}

/* Lists, in order and with repeats, the only vertices that can differ. FALSE if any can. */
static gboolean
list_suspects (const Pair *pair,
               const CugDescent *descent,
               guint indices[2 * CUG_JOURNAL_LENGTH],
               guint *n_indices)
{
  if (!descent->journaled || descent->version != pair->definition->version)
    return FALSE;
  if (!read_journal (pair->target, descent->own_count, indices, n_indices) ||
      !read_journal (pair->definition, descent->definition_count, indices, n_indices))
    return FALSE;

  qsort (indices, *n_indices, sizeof *indices, compare_indices);
  return TRUE;
}

static gboolean compare_topologies (Comparison *self, CugTopology *target, CugTopology *definition);

static gboolean
compare_all_vertices (Comparison *self, Pair *pair, const guint *places)
{
  for (guint i = 0, place = 0; i < pair->definition->vertices->len; i++)
    {
      const CugVertex *other = cug_topology_get (pair->definition, i);
      CugVertex *own;

      if (other == NULL)
        continue;

      /* The walk is bound by memory latency. */
      if (i + LOOKAHEAD < pair->target->count)
        {
          __builtin_prefetch (cug_topology_get (pair->definition, i + LOOKAHEAD));
          __builtin_prefetch (cug_topology_get (pair->target, i + LOOKAHEAD));
        }

      own = cug_topology_get (pair->target, place++);
      if (!compare_vertices (self, pair->target, own, other, places))
        return FALSE;

      pair->is_plain &= own->n_bodies == 0;
      for (guint j = 0; j < own->n_bodies; j++)
        if (!compare_topologies (self, own->bodies[j], other->bodies[j]))
          return FALSE;
    }

  return TRUE;
}

static gboolean
compare_topologies (Comparison *self, CugTopology *target, CugTopology *definition)
{
  const CugDescent *descent = cug_lineage_get_descent (self->lineage, target);
  guint suspects[2 * CUG_JOURNAL_LENGTH], n_suspects = 0;
  g_autofree guint *places = NULL;
  Pair pair = {
    .target = target,
    .definition = definition,
    .is_plain = definition->count == definition->vertices->len,
  };

  if (descent->version != definition->version)
    {
      places = number_vertices (definition);
      if (!check_shape (target, definition, places, self->error))
        return FALSE;
    }

  /* A port that has moved may stand for more operands, which no journal has. */
  if (self->ports == NULL && list_suspects (&pair, descent, suspects, &n_suspects))
    {
      for (guint i = 0; i < n_suspects; i++)
        if ((i == 0 || suspects[i] != suspects[i - 1]) &&
            !compare_vertices (self, target, cug_topology_get (target, suspects[i]),
                               cug_topology_get (definition, suspects[i]), NULL))
          return FALSE;
    }
  else if (!compare_all_vertices (self, &pair, places))
    return FALSE;

  g_array_append_val (self->pairs, pair);
  return TRUE;
}

static gboolean
have_same_members (const GSList *a, const GSList *b)
{
  while (a != NULL && b != NULL && a->data == b->data)
    {
      a = a->next;
      b = b->next;
    }

  return a == b;
}

static void
adopt_kept (CugExecutable *self, CugTopology *target, const CugTopology *definition)
{
  if (target->kept != NULL && target->kept->data == definition->family &&
      have_same_members (target->kept->next, definition->kept))
    return;

  for (GSList *link = target->kept; link != NULL; link = link->next)
    cug_lifetime_inherit_uses (link->data, &self->lifetime);
  g_slist_free_full (target->kept, cug_lifetime_unhold);
  target->kept = cug_topology_copy_kept (definition);
}

static void
adopt_definition (CugExecutable *self, const Pair *pair)
{
  CugDescent *descent = cug_lineage_get_descent (self->lineage, pair->target);

  adopt_kept (self, pair->target, pair->definition);
  if (descent->version != pair->definition->version)
    cug_lineage_adopt (self->lineage, pair->target, pair->definition);

  descent->version = pair->definition->version;
  descent->journaled = pair->is_plain;
  descent->own_count = cug_topology_count_changes (pair->target);
  descent->definition_count = cug_topology_count_changes (pair->definition);
}

GArray *
cug_executable_update (CugExecutable *self,
                       CugTopology *target,
                       CugTopology *definition,
                       GError **error)
{
  g_autoptr (GArray) pairs = g_array_new (FALSE, FALSE, sizeof (Pair));
  g_autoptr (GArray) changes = cug_changes_new ();
  Comparison comparison = {
    .lineage = self->lineage,
    .ports = target == self->root ? definition->ports : self->root->ports,
    .is_of_body = target != self->root,
    .changes = changes,
    .pairs = pairs,
    .error = error,
  };

  if (definition->lifetime.context->handle != self->lifetime.context->handle)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The graph belongs to another device than the executable");
  if (target == self->root && !cug_ports_check_alike (target->ports, definition->ports, error))
    return NULL;
  if (!compare_topologies (&comparison, target, definition))
    return NULL;

  if (definition->tied && !self->root->tied)
    {
      (void) cug_fail_tied (error, "This graph cannot update another graph's executable");
      return NULL;
    }

  cug_topology_expect_marks (target, definition);
  if (!cug_executable_apply (self, (CugChange *) changes->data, changes->len, error))
    return NULL;

  for (guint i = 0; i < changes->len; i++)
    {
      const CugChange *change = &g_array_index (changes, CugChange, i);

      cug_lineage_drop_bindings (self->lineage, change->topology, change->vertex);
    }

  for (guint i = 0; i < pairs->len; i++)
    adopt_definition (self, &g_array_index (pairs, Pair, i));

  if (target == self->root && target->ports != NULL)
    {
      cug_ports_assign (target->ports, definition->ports);
      g_array_set_size (self->pending_ports, 0);
      g_clear_pointer (&self->port_users, g_ptr_array_unref);
    }

  return g_steal_pointer (&changes);
}
