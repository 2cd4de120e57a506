/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <stdlib.h>

#include "graph/cug-edit-private.h"
#include "graph/cug-executable-private.h"

/* Updating an executable from a whole definition. Operations are shared and never change, so the
 * nodes that differ are found by comparing pointers: those that the journals name, or else all. */

#define LOOKAHEAD 24

typedef struct
{
  CugTopology *target;
  CugTopology *definition;
  gboolean is_plain; /* no vertex has bodies, and both number their vertices alike */
} Pair;

static gboolean
fail_shape (const CugVertex *vertex, const char *difference, GError **error)
{
  g_autofree char *label = cug_vertex_get_label (vertex);

  return cug_fail (error, UPDATE_REFUSED,
                   "The graph's topology is not the executable's: %s %s. Instantiate it instead",
                   label, difference);
}

static GPtrArray *
list_vertices (const CugTopology *topology, guint *places)
{
  GPtrArray *list = g_ptr_array_sized_new (topology->count);

  for (guint i = 0; i < topology->vertices->len; i++)
    if (cug_topology_get (topology, i) != NULL)
      {
        places[i] = list->len;
        g_ptr_array_add (list, cug_topology_get (topology, i));
      }

  return list;
}

/* Nodes are paired in order of creation. */
static gboolean
check_shape (CugTopology *target, const CugTopology *definition, GError **error)
{
  g_autofree guint *places = g_new (guint, definition->vertices->len);
  g_autoptr (GPtrArray) vertices = list_vertices (definition, places);

  for (guint i = 0; i < MIN (target->count, vertices->len); i++)
    {
      const CugVertex *own = cug_topology_get (target, i), *other = vertices->pdata[i];

      if (cug_vertex_get_kind (own) != cug_vertex_get_kind (other) ||
          own->n_bodies != other->n_bodies)
        return fail_shape (other, "is of another type there", error);
    }

  if (target->count != vertices->len)
    return target->count < vertices->len
               ? fail_shape (vertices->pdata[target->count], "is new", error)
               : fail_shape (cug_topology_get (target, vertices->len), "is missing", error);

  for (guint i = 0; i < vertices->len; i++)
    {
      const CugVertex *own = cug_topology_get (target, i), *other = vertices->pdata[i];
      guint mark = cug_topology_new_mark (target);
      gboolean same = own->dependencies.length == other->dependencies.length;

      for (guint j = 0; same && j < own->dependencies.length; j++)
        own->dependencies.items[j].vertex->mark = mark;
      for (guint j = 0; same && j < other->dependencies.length; j++)
        same =
            cug_topology_get (target, places[other->dependencies.items[j].vertex->index])->mark ==
            mark;

      if (!same)
        return fail_shape (other, "has other dependencies there", error);
    }

  return TRUE;
}

/* With @toggled, a node that it is within was enabled or disabled, which concerns each of them. */
static gboolean
compare (CugTopology *target,
         CugVertex *own,
         const CugVertex *other,
         gboolean toggled,
         GArray *changes,
         GError **error)
{
  /* A name is only for people, and a refusal should use the one that they know. */
  if (G_UNLIKELY (own->name != other->name))
    {
      g_clear_pointer (&own->name, g_ref_string_release);
      own->name = other->name != NULL ? g_ref_string_acquire (other->name) : NULL;
      cug_topology_touch (target, own);
    }

  if (G_LIKELY (!toggled && own->operation == other->operation && own->enabled == other->enabled))
    return TRUE;
  if (target->in_body && !cug_topology_check_operation (target, other->operation, error))
    return cug_vertex_blame (other, error);

  g_array_append_vals (
      changes, &(CugChange){ target, own, cug_operation_ref (other->operation), other->enabled },
      1);
  return TRUE;
}

/* Adds what @journal has noted since it stood at @count, unless it has forgotten some of that. */
static gboolean
read_journal (const CugJournal *journal, guint64 count, guint *indices, guint *n_indices)
{
  if (journal->count - count > CUG_JOURNAL_LENGTH)
    return FALSE;

  for (; count < journal->count; count++)
    indices[(*n_indices)++] = journal->indices[count % CUG_JOURNAL_LENGTH];

  return TRUE;
}

static int
compare_indices (gconstpointer a, gconstpointer b)
{
  return (*(const guint *) a > *(const guint *) b) - (*(const guint *) a < *(const guint *) b);
}

/* Lists, in order and with repeats, the only vertices that can differ. FALSE if any can. */
static gboolean
list_suspects (const CugTopology *target,
               const CugTopology *definition,
               guint indices[2 * CUG_JOURNAL_LENGTH],
               guint *n_indices)
{
  const CugMatch *match = &target->match;

  if (!match->journaled || match->version != definition->version ||
      !read_journal (&target->journal, match->own_count, indices, n_indices) ||
      !read_journal (&definition->journal, match->definition_count, indices, n_indices))
    return FALSE;

  qsort (indices, *n_indices, sizeof *indices, compare_indices);
  return TRUE;
}

static gboolean
find_changes (CugTopology *target,
              CugTopology *definition,
              gboolean toggled,
              GArray *changes,
              GArray *pairs,
              GError **error)
{
  Pair pair = { target, definition, definition->count == definition->vertices->len };
  guint suspects[2 * CUG_JOURNAL_LENGTH], n_suspects = 0;

  if (!toggled && list_suspects (target, definition, suspects, &n_suspects))
    {
      for (guint i = 0; i < n_suspects; i++)
        if ((i == 0 || suspects[i] != suspects[i - 1]) &&
            !compare (target, cug_topology_get (target, suspects[i]),
                      cug_topology_get (definition, suspects[i]), FALSE, changes, error))
          return FALSE;

      g_array_append_val (pairs, pair);
      return TRUE;
    }

  if (target->match.version != definition->version && !check_shape (target, definition, error))
    return FALSE;

  for (guint i = 0, place = 0; i < definition->vertices->len; i++)
    {
      CugVertex *other = cug_topology_get (definition, i);
      CugVertex *own = other != NULL ? cug_topology_get (target, place++) : NULL;

      if (own == NULL)
        continue;

      /* The walk is bound by memory latency. */
      if (i + LOOKAHEAD < target->count)
        {
          __builtin_prefetch (cug_topology_get (definition, i + LOOKAHEAD));
          __builtin_prefetch (cug_topology_get (target, i + LOOKAHEAD));
        }

      if (!compare (target, own, other, toggled, changes, error))
        return FALSE;

      for (guint j = 0; j < own->n_bodies; j++)
        {
          pair.is_plain = FALSE;
          if (!find_changes (own->bodies[j], other->bodies[j],
                             toggled || own->enabled != other->enabled, changes, pairs, error))
            return FALSE;
        }
    }

  g_array_append_val (pairs, pair);
  return TRUE;
}

static gboolean
keeps_the_same (const GPtrArray *a, const GPtrArray *b)
{
  return a->len == b->len &&
         (a->len == 0 || memcmp (a->pdata, b->pdata, a->len * sizeof (gpointer)) == 0);
}

static void
adopt (CugExecutable *self, const Pair *pair)
{
  const CugTopology *definition = pair->definition;
  CugTopology *target = pair->target;
  gboolean is_known = target->match.version == definition->version;

  target->match = (CugMatch){ definition->version, pair->is_plain, target->journal.count,
                              definition->journal.count };

  if (!keeps_the_same (target->kept, definition->kept))
    {
      for (guint i = 0; i < target->kept->len; i++)
        cug_lifetime_inherit_uses (target->kept->pdata[i], &self->lifetime);
      g_ptr_array_set_size (target->kept, 0);
      for (guint i = 0; i < definition->kept->len; i++)
        cug_topology_keep (target, cug_lifetime_hold (definition->kept->pdata[i]));
    }

  if (is_known)
    return;

  for (guint i = 0, place = 0; i < definition->vertices->len; i++)
    {
      const CugVertex *other = cug_topology_get (definition, i);

      if (other != NULL)
        cug_topology_get (target, place++)->latest = other->identity;
    }

  g_clear_pointer (&self->index, g_hash_table_unref);
}

gboolean
cug_executable_update (CugExecutable *self,
                       CugTopology *target,
                       CugTopology *definition,
                       GError **error)
{
  g_autoptr (GArray) pairs = g_array_new (FALSE, FALSE, sizeof (Pair));
  g_autoptr (GArray) changes = cug_changes_new ();

  if (definition->lifetime.context->handle != self->lifetime.context->handle)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The graph belongs to another device than the executable");
  if (!find_changes (target, definition, FALSE, changes, pairs, error))
    return FALSE;
  if (definition->pinned && !self->root->pinned)
    return cug_fail_pinned (error, "update another graph's executable from");
  if (!cug_executable_apply (self, (CugChange *) changes->data, changes->len, error))
    return FALSE;

  for (guint i = 0; i < changes->len; i++)
    g_clear_pointer (&g_array_index (changes, CugChange, i).vertex->bindings, g_free);
  for (guint i = 0; i < pairs->len; i++)
    adopt (self, &g_array_index (pairs, Pair, i));

  return TRUE;
}
