/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-cycles-private.h"

/* Fresh levels lie this far apart, which leaves room for the vertices that are spliced in later. */
#define LEVEL_GAP (G_GUINT64_CONSTANT (1) << 24)

/* The levels are made afresh once the searches have cost this many steps for each vertex. */
#define TOLERATED_STEPS 8

/* One of two searches that run in turn. */
typedef struct
{
  GPtrArray *found;
  guint next;
  guint next_edge;
  guint mark;
  gboolean forwards;
  guint64 last_level; /* that of the other search's start */
} Search;

/* Follows one more edge. Returns the vertex at its end, or NULL if no edge is left. */
static CugVertex *
follow_next_edge (Search *search)
{
  for (; search->next < search->found->len; search->next++, search->next_edge = 0)
    {
      CugVertex *vertex = search->found->pdata[search->next];
      const CugEdges *edges = search->forwards ? &vertex->dependents : &vertex->dependencies;

      if (search->next_edge < edges->length)
        return edges->items[search->next_edge++].vertex;
    }

  return NULL;
}

static void
visit_if_in_range (Search *search, CugVertex *vertex)
{
  gboolean is_beyond =
      search->forwards ? vertex->level > search->last_level : vertex->level < search->last_level;

  if (is_beyond || vertex->mark == search->mark)
    return;

  vertex->mark = search->mark;
  g_ptr_array_add (search->found, vertex);
}

static void
renew_levels (CugTopology *self)
{
  g_autoptr (GPtrArray) order = cug_topology_sort (self);

  for (guint i = 0; i < order->len; i++)
    {
      CugVertex *vertex = order->pdata[i];

      vertex->level = 0;
      for (guint j = 0; j < vertex->dependencies.length; j++)
        vertex->level =
            MAX (vertex->level, vertex->dependencies.items[j].vertex->level + LEVEL_GAP);
    }

  self->search_debt = 0;
}

/* Searching from both ends costs what the smaller side does. That side then moves to the level of the
 * other end. */
static gboolean
search_from_both_ends (CugTopology *self, CugVertex *before, CugVertex *after)
{
  g_autoptr (GPtrArray) ahead = g_ptr_array_new ();
  g_autoptr (GPtrArray) behind = g_ptr_array_new ();
  Search searches[2] = {
    { .found = ahead, .forwards = TRUE, .last_level = before->level },
    { .found = behind, .last_level = after->level },
  };
  guint turn = 0;

  searches[0].mark = cug_topology_new_mark (self);
  searches[1].mark = cug_topology_new_mark (self);
  visit_if_in_range (&searches[0], after);
  visit_if_in_range (&searches[1], before);

  for (;; turn = !turn)
    {
      CugVertex *vertex = follow_next_edge (&searches[turn]);

      if (vertex == NULL)
        break;
      if (vertex->mark == searches[!turn].mark)
        return FALSE;

      visit_if_in_range (&searches[turn], vertex);
      self->search_debt++;
    }

  for (guint i = 0; i < searches[turn].found->len; i++)
    ((CugVertex *) searches[turn].found->pdata[i])->level = searches[turn].last_level;

  return TRUE;
}

gboolean
cug_topology_make_way (CugTopology *self, CugVertex *before, CugVertex *after)
{
  if (before == after)
    return FALSE;
  if (self->search_debt / TOLERATED_STEPS > self->count)
    renew_levels (self);

  return before->level < after->level || search_from_both_ends (self, before, after);
}
