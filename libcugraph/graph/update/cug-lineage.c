/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/update/cug-lineage-private.h"

struct _CugLineage
{
  GHashTable *descents; /* topology → CugDescent */
  GHashTable *places;   /* an identity → its Place; made on first use */
};

typedef struct
{
  CugTopology *topology;
  CugVertex *vertex; /* NULL if several have the identity */
} Place;

static void
free_descent (gpointer data)
{
  CugDescent *self = data;

  g_free (self->latest);
  g_clear_pointer (&self->bindings, g_ptr_array_unref);
  g_free (self);
}

CugLineage *
cug_lineage_new (void)
{
  CugLineage *self = g_new0 (CugLineage, 1);

  self->descents = g_hash_table_new_full (NULL, NULL, NULL, free_descent);
  return self;
}

void
cug_lineage_free (CugLineage *self)
{
  g_hash_table_unref (self->descents);
  g_clear_pointer (&self->places, g_hash_table_unref);
  g_free (self);
}

CugDescent *
cug_lineage_get_descent (CugLineage *self, const CugTopology *topology)
{
  CugDescent *descent = g_hash_table_lookup (self->descents, topology);

  if (descent == NULL)
    {
      descent = g_new0 (CugDescent, 1);
      descent->version = topology->version;
      g_hash_table_insert (self->descents, (gpointer) topology, descent);
    }

  return descent;
}

void
cug_lineage_adopt (CugLineage *self, const CugTopology *topology, const CugTopology *definition)
{
  CugDescent *descent = cug_lineage_get_descent (self, topology);

  descent->latest = g_renew (CugIdentity, descent->latest, topology->count);
  for (guint i = 0, place = 0; i < definition->vertices->len; i++)
    if (cug_topology_get (definition, i) != NULL)
      descent->latest[place++] = cug_topology_get (definition, i)->identity;

  g_clear_pointer (&self->places, g_hash_table_unref);
}

gpointer *
cug_lineage_get_bindings (CugLineage *self, const CugTopology *topology, const CugVertex *vertex)
{
  CugDescent *descent = cug_lineage_get_descent (self, topology);

  if (descent->bindings == NULL)
    {
      descent->bindings = g_ptr_array_new_with_free_func (g_free);
      g_ptr_array_set_size (descent->bindings, (int) topology->count);
    }

  return &descent->bindings->pdata[vertex->index];
}

void
cug_lineage_drop_bindings (CugLineage *self, const CugTopology *topology, const CugVertex *vertex)
{
  const CugDescent *descent = cug_lineage_get_descent (self, topology);

  if (descent->bindings != NULL)
    g_clear_pointer (&descent->bindings->pdata[vertex->index], g_free);
}

static void
add_place (CugLineage *self, guint64 name, CugTopology *topology, CugVertex *vertex)
{
  Place *place = g_hash_table_lookup (self->places, cug_address_to_pointer (name));

  if (place == NULL)
    {
      place = g_new (Place, 1);
      *place = (Place){ .topology = topology, .vertex = vertex };
      g_hash_table_insert (self->places, cug_address_to_pointer (name), place);
    }
  else if (place->vertex != vertex)
    place->vertex = NULL;
}

static gboolean
add_places (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  CugLineage *self = data;
  const CugDescent *descent = g_hash_table_lookup (self->descents, topology);

  add_place (self, vertex->identity.id, topology, vertex);
  add_place (self, vertex->identity.origin, topology, vertex);
  if (descent != NULL && descent->latest != NULL)
    {
      add_place (self, descent->latest[vertex->index].id, topology, vertex);
      add_place (self, descent->latest[vertex->index].origin, topology, vertex);
    }

  return TRUE;
}

CugVertex *
cug_lineage_find (CugLineage *self,
                  CugTopology *root,
                  const CugVertex *original,
                  CugTopology **topology,
                  GError **error)
{
  g_autofree char *description = NULL;
  const Place *place;

  /* Most are found with no table, and so at a cost that does not grow with the graph. */
  *topology = root;
  if (original->index < root->count &&
      cug_topology_get (root, original->index)->identity.id == original->identity.id)
    return cug_topology_get (root, original->index);

  if (self->places == NULL)
    {
      self->places = g_hash_table_new_full (NULL, NULL, NULL, g_free);
      cug_topology_walk (root, add_places, self);
    }

  place = g_hash_table_lookup (self->places, cug_address_to_pointer (original->identity.id));
  if (place == NULL)
    place = g_hash_table_lookup (self->places, cug_address_to_pointer (original->identity.origin));

  if (place != NULL && place->vertex != NULL)
    {
      *topology = place->topology;
      return place->vertex;
    }

  description = cug_vertex_describe (original);
  if (place == NULL)
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "The %s belongs to another graph, or was added after the executable was made", description);

  return cug_fail_null (
      error, INVALID_ARGUMENT,
      "The %s was copied in more than once: pass the node of the body or child that you mean",
      description);
}
