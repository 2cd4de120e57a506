/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-derive-private.h"

/* Infers the edges that a topology's data needs. Its vertices are taken in an order that it could
 * run in, and each waits for the earlier ones that write what it touches or read what it writes. */

#define NONE G_MAXUINT

/* Each vertex knows which of the 512 before it are its ancestors. That finds nearly all redundant
 * edges in linear time; one that is missed only costs the driver a little. */
#define WINDOW_WORDS 8

typedef struct
{
  guint64 words[WINDOW_WORDS]; /* bit d - 1: the vertex d places earlier */
} Ancestry;

/* Bytes that have all been used alike. Vertices are named by their place in the order. */
typedef struct
{
  guint64 start;
  guint64 end;
  guint writer;
  GArray *readers;
} Segment;

typedef struct
{
  GTree *segments; /* disjoint, and used since the barrier */
  guint barrier;   /* the last vertex that we cannot see through */
  guint place;
  GArray *needed; /* by the vertex at .place */
} Analysis;

static int
compare_segments (gconstpointer a, gconstpointer b, gpointer unused)
{
  const Segment *first = a, *second = b;

  return (first->start > second->start) - (first->start < second->start);
}

static void
free_segment (gpointer data)
{
  g_array_unref (((Segment *) data)->readers);
  g_free (data);
}

static Segment *
add_segment (Analysis *self, guint64 start, guint64 end, guint writer, GArray *readers)
{
  Segment *segment = g_new (Segment, 1);

  *segment = (Segment){ start, end, writer,
                        readers != NULL ? g_array_copy (readers)
                                        : g_array_new (FALSE, FALSE, sizeof (guint)) };
  g_tree_insert (self->segments, segment, segment);
  return segment;
}

static void
split_at (Analysis *self, guint64 address)
{
  GTreeNode *node = g_tree_lower_bound (self->segments, &(Segment){ address });
  Segment *below;

  node = node != NULL ? g_tree_node_previous (node) : g_tree_node_last (self->segments);
  if (node != NULL && (below = g_tree_node_key (node))->end > address)
    {
      add_segment (self, address, below->end, below->writer, below->readers);
      below->end = address;
    }
}

static void
touch (Analysis *self, guint64 start, guint64 end, gboolean writes)
{
  split_at (self, start);
  split_at (self, end);

  for (guint64 address = start; address < end;)
    {
      GTreeNode *node = g_tree_lower_bound (self->segments, &(Segment){ address });
      Segment *segment = node != NULL ? g_tree_node_key (node) : NULL;

      if (segment == NULL || segment->start > address)
        segment = add_segment (self, address, segment != NULL ? MIN (segment->start, end) : end,
                               NONE, NULL);

      address = segment->end;
      if (segment->writer != NONE)
        g_array_append_val (self->needed, segment->writer);

      if (writes)
        {
          g_array_append_vals (self->needed, segment->readers->data, segment->readers->len);
          g_tree_remove (self->segments, segment);
        }
      else
        g_array_append_val (segment->readers, self->place);
    }

  if (writes)
    add_segment (self, start, end, self->place, NULL);
}

static gboolean
touch_operands (CugTopology *topology, CugVertex *vertex, gpointer analysis)
{
  CUG_FOR_EACH_OPERAND (operand, vertex->operation)
    if (cug_operand_is_memory (operand) && operand->size > 0)
      touch (analysis, operand->address, operand->address + operand->size,
             (operand->access & CUG_ACCESS_WRITE) != 0);

  return TRUE;
}

static gboolean
is_transparent (CugTopology *topology, CugVertex *vertex, gpointer unused)
{
  switch (cug_vertex_get_kind (vertex))
    {
    case CUG_OPERATION_EMPTY:
    case CUG_OPERATION_KERNEL:
    case CUG_OPERATION_COPY:
    case CUG_OPERATION_FILL:
    case CUG_OPERATION_GEMM:
    case CUG_OPERATION_CHILD:
      return !cug_operation_is_opaque (vertex->operation);
    default:
      return FALSE;
    }
}

static gboolean
has_ancestor (const Ancestry *self, guint distance)
{
  return distance <= 64 * WINDOW_WORDS &&
         (self->words[(distance - 1) / 64] >> (distance - 1) % 64 & 1);
}

static void
inherit (Ancestry *self, const Ancestry *parent, guint distance)
{
  guint words = distance / 64, bits = distance % 64;

  if (distance <= 64 * WINDOW_WORDS)
    self->words[(distance - 1) / 64] |= G_GUINT64_CONSTANT (1) << (distance - 1) % 64;

  for (guint i = words; i < WINDOW_WORDS; i++)
    self->words[i] |= parent->words[i - words] << bits |
                      (bits > 0 && i > words ? parent->words[i - words - 1] >> (64 - bits) : 0);
}

static int
compare_descending (gconstpointer a, gconstpointer b)
{
  return (*(const guint *) a < *(const guint *) b) - (*(const guint *) a > *(const guint *) b);
}

/* Beyond the window, the usual redundancy is that a chain of vertices all need one early writer. */
static gboolean
is_needed_by (GArray *needed, guint place)
{
  return needed != NULL && g_array_binary_search (needed, &place, compare_descending, NULL);
}

CugEdges *
cug_topology_infer_schedule (CugTopology *self)
{
  g_autoptr (GPtrArray) order = cug_topology_sort (self);
  g_autoptr (GPtrArray) needs = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  g_autoptr (GTree) segments = g_tree_new_full (compare_segments, NULL, free_segment, NULL);
  g_autofree Ancestry *ancestries = g_new0 (Ancestry, order->len);
  g_autofree gboolean *awaited = g_new0 (gboolean, order->len);
  CugEdges *schedule = g_new0 (CugEdges, order->len + 1);
  Analysis analysis = { segments, NONE };

  for (guint place = 0; place < order->len; place++)
    {
      CugVertex *vertex = order->pdata[place];
      gboolean transparent = cug_vertex_walk (self, vertex, is_transparent, NULL);
      CugEdges *edges = &schedule[vertex->index];
      guint previous = place;
      GArray *nearest = NULL;

      analysis.place = place;
      g_ptr_array_add (needs, analysis.needed = g_array_new (FALSE, FALSE, sizeof (guint)));
      if (transparent)
        cug_vertex_walk (self, vertex, touch_operands, &analysis);
      for (guint i = analysis.barrier + 1; !transparent && i < place; i++)
        if (!awaited[i])
          g_array_append_val (analysis.needed, i);

      g_array_sort (analysis.needed, compare_descending);
      for (guint i = 0; i < analysis.needed->len; i++)
        {
          guint other = g_array_index (analysis.needed, guint, i);

          if (other == previous || has_ancestor (&ancestries[place], place - other) ||
              is_needed_by (nearest, other))
            continue;

          cug_edges_append (edges, (CugEdge){ order->pdata[other] });
          inherit (&ancestries[place], &ancestries[other], place - other);
          awaited[other] = TRUE;
          nearest = nearest != NULL ? nearest : needs->pdata[other];
          previous = other;
        }

      if (edges->length == 0 && analysis.barrier != NONE)
        cug_edges_append (edges, (CugEdge){ order->pdata[analysis.barrier] });
      if (!transparent)
        {
          analysis.barrier = place;
          g_tree_remove_all (segments);
        }
    }

  return schedule;
}
