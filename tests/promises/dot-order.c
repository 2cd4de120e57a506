/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "dot-order.h"

#include <stdio.h>

#include "support/support.h"

#define NO_NODE G_MAXUINT

/* Whatever has a name in the text. */
typedef struct
{
  guint number; /* of a top-level node, or NO_NODE */
  GPtrArray *successors;
  const void *visitor; /* the last search that reached it */
} Vertex;

struct _DotOrder
{
  guint n_nodes;
  gboolean *paths; /* n_nodes rows of n_nodes */
  gboolean *edges;
};

static void
free_vertex (gpointer data)
{
  g_ptr_array_unref (((Vertex *) data)->successors);
  g_free (data);
}

static Vertex *
get_vertex (GHashTable *vertices, const char *name)
{
  Vertex *vertex = g_hash_table_lookup (vertices, name);

  if (vertex == NULL)
    {
      vertex = g_new (Vertex, 1);
      *vertex = (Vertex){ .number = NO_NODE, .successors = g_ptr_array_new () };
      g_hash_table_insert (vertices, g_strdup (name), vertex);
    }

  return vertex;
}

/* @nodes has each top-level node at the index in its name. Removed nodes leave gaps. */
static void
read_line (const char *line, GHashTable *vertices, GPtrArray *nodes)
{
  char from[64], to[64], bracket;
  guint index;

  if (sscanf (line, " %63[a-z0-9_] -> %63[a-z0-9_]", from, to) == 2)
    {
      /* A dotted line leads from a node into its body. */
      if (strstr (line, "style=dotted") == NULL)
        g_ptr_array_add (get_vertex (vertices, from)->successors, get_vertex (vertices, to));
    }
  else if (sscanf (line, " n%u %c", &index, &bracket) == 2 && bracket == '[')
    {
      g_ptr_array_set_size (nodes, (int) MAX (nodes->len, index + 1));
      nodes->pdata[index] = get_vertex (vertices, from);
    }
}

static void
mark_successors (const Vertex *vertex, gboolean passes_nodes, gboolean *row)
{
  for (guint i = 0; i < vertex->successors->len; i++)
    {
      Vertex *successor = vertex->successors->pdata[i];

      if (successor->visitor == row)
        continue;

      successor->visitor = row;
      if (successor->number != NO_NODE)
        row[successor->number] = TRUE;
      if (successor->number == NO_NODE || passes_nodes)
        mark_successors (successor, passes_nodes, row);
    }
}

static DotOrder *
dot_order_new (const char *dot)
{
  g_autoptr (GHashTable) vertices =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_vertex);
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();
  g_auto (GStrv) lines = g_strsplit (dot, "\n", -1);
  DotOrder *self = g_new0 (DotOrder, 1);

  for (char **line = lines; *line != NULL; line++)
    read_line (*line, vertices, nodes);
  while (g_ptr_array_remove (nodes, NULL))
    continue;

  self->n_nodes = nodes->len;
  self->paths = g_new0 (gboolean, nodes->len * nodes->len);
  self->edges = g_new0 (gboolean, nodes->len * nodes->len);
  for (guint i = 0; i < nodes->len; i++)
    ((Vertex *) nodes->pdata[i])->number = i;
  for (guint i = 0; i < nodes->len; i++)
    {
      mark_successors (nodes->pdata[i], TRUE, self->paths + i * nodes->len);
      mark_successors (nodes->pdata[i], FALSE, self->edges + i * nodes->len);
    }

  return self;
}

DotOrder *
dot_order_new_for_graph (CugGraph *graph)
{
  g_autofree char *dot = checked (cug_graph_to_dot (graph, &error));

  return dot_order_new (dot);
}

DotOrder *
dot_order_new_for_executable (CugGraphExec *exec)
{
  g_autofree char *dot = checked (cug_graph_exec_to_dot (exec, &error));

  return dot_order_new (dot);
}

void
dot_order_free (DotOrder *self)
{
  g_free (self->paths);
  g_free (self->edges);
  g_free (self);
}

guint
dot_order_count_nodes (const DotOrder *self)
{
  return self->n_nodes;
}

gboolean
dot_order_has_path (const DotOrder *self, guint from, guint to)
{
  return self->paths[from * self->n_nodes + to];
}

gboolean
dot_order_has_edge (const DotOrder *self, guint from, guint to)
{
  return self->edges[from * self->n_nodes + to];
}
