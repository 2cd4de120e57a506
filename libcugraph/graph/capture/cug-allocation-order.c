/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/capture/cug-allocation-order-private.h"

#include "graph/capture/cug-allocation-nodes-private.h"

/* The outermost vertices that have to do with one allocation, in the order that they can run. */
typedef struct
{
  CugVertex *alloc;
  CugVertex *free;
  GPtrArray *users;
} Span;

typedef struct
{
  GHashTable *spans;
  CugVertex *outermost;
} Survey;

static void
free_span (gpointer data)
{
  g_ptr_array_unref (((Span *) data)->users);
  g_free (data);
}

static gboolean
note_uses (CugTopology *topology, CugVertex *vertex, gpointer data)
{
  const Survey *survey = data;
  const CugOperationClass *klass = vertex->operation->klass;

  /* Foreign nodes are matched by address, and the driver reuses those within a graph. */
  if (vertex->anchor_is_real && !vertex->edited && klass != &cug_alloc_class &&
      klass != &cug_free_class)
    return TRUE;

  CUG_FOR_EACH_OPERAND (operand, vertex->operation)
    {
      CugAllocation *base = cug_operand_is_memory (operand) && operand->object != NULL
                                ? cug_operand_get_allocation (operand)->base
                                : NULL;
      Span *span;

      if (base == NULL || base->temporary || !g_atomic_int_get (&base->dormant))
        continue;

      span = g_hash_table_lookup (survey->spans, base);
      if (span == NULL)
        {
          span = g_new0 (Span, 1);
          span->users = g_ptr_array_new ();
          g_hash_table_insert (survey->spans, base, span);
        }

      span->alloc = klass == &cug_alloc_class ? vertex : span->alloc;
      span->free = klass == &cug_free_class ? vertex : span->free;
      g_ptr_array_add (span->users, survey->outermost);
    }

  return TRUE;
}

/* Returns a user that no path from @start reaches. Only ranks between the users' are searched. */
static CugVertex *
find_unordered (CugTopology *self, const Span *span, CugVertex *start, const guint *ranks)
{
  guint lowest = ranks[((CugVertex *) span->users->pdata[0])->index],
        highest = ranks[((CugVertex *) span->users->pdata[span->users->len - 1])->index];
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  guint mark = start->mark = cug_topology_new_mark (self);

  g_ptr_array_add (found, start);
  for (guint i = 0; i < found->len; i++)
    {
      const CugVertex *vertex = found->pdata[i];
      const CugEdges *edges = start == span->alloc ? &vertex->dependents : &vertex->dependencies;

      for (guint j = 0; j < edges->length; j++)
        {
          CugVertex *next = edges->items[j].vertex;

          if (next->mark != mark && ranks[next->index] >= lowest && ranks[next->index] <= highest)
            g_ptr_array_add (found, next);
          next->mark = mark;
        }
    }

  for (guint i = 0; i < span->users->len; i++)
    if (((CugVertex *) span->users->pdata[i])->mark != mark)
      return span->users->pdata[i];

  return NULL;
}

static gboolean
check_span (CugTopology *self, const Span *span, const guint *ranks, GError **error)
{
  CugVertex *culprit;

  if (span->alloc == NULL)
    return cug_vertex_fail (span->users->pdata[0], error, INVALID_ARGUMENT,
                            "It uses a buffer that exists only within another graph");

  culprit = find_unordered (self, span, span->alloc, ranks);
  if (culprit != NULL)
    return cug_vertex_fail (culprit, error, INVALID_ARGUMENT,
                            "It could run before alloc node %u, whose buffer it uses: add an edge",
                            span->alloc->index);

  culprit = span->free != NULL ? find_unordered (self, span, span->free, ranks) : NULL;
  if (culprit != NULL)
    return cug_vertex_fail (culprit, error, INVALID_ARGUMENT,
                            "It could run after free node %u, whose buffer it uses: add an edge",
                            span->free->index);

  return TRUE;
}

static gboolean
has_no_graph_memory (CugTopology *topology, CugVertex *vertex, gpointer unused)
{
  return cug_operation_check_resident (vertex->operation, NULL);
}

/* A free node that came after a copy changes what that copy can reach. */
static gboolean
check_operation_again (CugTopology *topology, CugVertex *vertex, gpointer error)
{
  if (vertex->anchor_is_real || has_no_graph_memory (topology, vertex, NULL))
    return TRUE;
  if (!cug_operation_check (vertex->operation, topology->lifetime.context, error))
    return cug_vertex_blame (vertex, error);

  return TRUE;
}

gboolean
cug_topology_check_allocations (CugTopology *self, GError **error)
{
  g_autoptr (GHashTable) spans = NULL;
  g_autoptr (GPtrArray) order = NULL;
  g_autofree guint *ranks = NULL;
  GHashTableIter iter;
  gpointer span;

  if (cug_topology_walk (self, has_no_graph_memory, NULL))
    return TRUE;

  spans = g_hash_table_new_full (NULL, NULL, NULL, free_span);
  order = cug_topology_sort (self);
  ranks = g_new (guint, self->vertices->len);
  for (guint i = 0; i < order->len; i++)
    {
      CugVertex *vertex = order->pdata[i];

      ranks[vertex->index] = i;
      cug_vertex_walk (self, vertex, note_uses, &(Survey){ .spans = spans, .outermost = vertex });
    }

  g_hash_table_iter_init (&iter, spans);
  while (g_hash_table_iter_next (&iter, NULL, &span))
    if (!check_span (self, span, ranks, error))
      return FALSE;

  return cug_topology_walk (self, check_operation_again, error);
}
