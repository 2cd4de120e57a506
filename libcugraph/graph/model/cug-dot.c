/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/model/cug-dot-private.h"

#include "graph/model/cug-structure-private.h"

#define DEFAULT_COLOUR "#eeeeee"

/* The rest of a deeper label is the title of its last cluster. */
#define MOST_LABEL_LEVELS 32

/* Graphviz reads backslash escapes and HTML entities in a label. */
void
cug_dot_append_text (GString *dot, const char *text)
{
  for (const char *c = text; *c != '\0'; c++)
    if (*c == '"' || *c == '\\')
      g_string_append_printf (dot, "\\%c", *c);
    else if (*c == '&')
      g_string_append (dot, "&amp;");
    else
      g_string_append_c (dot, g_ascii_iscntrl (*c) ? ' ' : *c);
}

static void
draw_vertex (const CugDrawing *self, const CugVertex *vertex)
{
  const CugOperationClass *klass = vertex->operation->klass;
  GString *dot = self->text;

  g_string_append_printf (dot, "%*s%s%u [label=\"", self->indent, "", self->prefix, vertex->index);
  cug_dot_append_text (dot, klass->name);
  if (vertex->name != NULL)
    cug_dot_append_text (g_string_append (dot, ": "), vertex->name);

  if (klass->print != NULL)
    {
      g_autoptr (GString) details = g_string_new (NULL);

      klass->print (vertex->operation, details);
      cug_dot_append_text (g_string_append (dot, "\\n"), details->str);
    }

  if (vertex->enabled)
    g_string_append_printf (dot, "\", fillcolor=\"%s\"];\n",
                            klass->colour != NULL ? klass->colour : DEFAULT_COLOUR);
  else
    g_string_append (dot, "\\n(disabled)\", style=\"rounded,dashed\", fontcolor=gray];\n");
}

void
cug_drawing_end_edge (const CugDrawing *self, CUgraphEdgeData data)
{
  gboolean is_programmatic = data.type != CU_GRAPH_DEPENDENCY_TYPE_DEFAULT;

  g_string_append (self->text, is_programmatic ? " [label=\"programmatic\"];\n" : ";\n");
}

static void
draw_own_edges (const CugDrawing *self)
{
  for (guint i = 0; i < self->topology->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (self->topology, i);

      for (guint j = 0; vertex != NULL && j < vertex->dependencies.length; j++)
        {
          const CugEdge *edge = &vertex->dependencies.items[j];

          g_string_append_printf (self->text, "%*s%s%u -> %s%u", self->indent, "", self->prefix,
                                  edge->vertex->index, self->prefix, i);
          cug_drawing_end_edge (self, edge->data);
        }
    }
}

static const CugVertex *
find_first_root (const CugTopology *topology)
{
  for (guint i = 0; i < topology->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (topology, i);

      if (vertex != NULL && vertex->dependencies.length == 0)
        return vertex;
    }

  return NULL;
}

static void draw_topology (const CugDrawing *self, CugDrawEdgesFunc draw_edges, gpointer data);

static void
draw_body (const CugDrawing *self,
           const CugVertex *vertex,
           guint index,
           CugDrawEdgesFunc draw_edges,
           gpointer data)
{
  g_autofree char *prefix = g_strdup_printf ("%s%u_%u_", self->prefix, vertex->index, index);
  g_autofree char *title = cug_structure_name_body (vertex->operation, index);
  const CugVertex *root = find_first_root (vertex->bodies[index]);
  const CugDrawing body = {
    .text = self->text,
    .topology = vertex->bodies[index],
    .prefix = prefix,
    .indent = self->indent + 2,
  };

  g_string_append_printf (self->text, "%*ssubgraph cluster_%s {\n", self->indent, "", prefix);
  g_string_append_printf (self->text, "%*slabel=\"%s\"; labeljust=l; style=rounded; color=gray;\n",
                          body.indent, "", title);
  draw_topology (&body, draw_edges, data);
  g_string_append_printf (self->text, "%*s}\n", self->indent, "");

  if (root != NULL)
    g_string_append_printf (self->text, "%*s%s%u -> %s%u [style=dotted, lhead=cluster_%s];\n",
                            self->indent, "", self->prefix, vertex->index, prefix, root->index,
                            prefix);
}

static int
rank_character (char c)
{
  return c == '/' ? 1 : c == '\0' ? 0 : 1 + (guchar) c;
}

/* A label comes right before those that are within it. */
static int
compare_labels (gconstpointer a, gconstpointer b)
{
  const CugVertex *first = *(CugVertex *const *) a, *second = *(CugVertex *const *) b;
  const char *p = first->label != NULL ? first->label : "";
  const char *q = second->label != NULL ? second->label : "";

  for (; *p != '\0' && *p == *q; p++)
    q++;

  return rank_character (*p) - rank_character (*q);
}

/* Leaves the clusters of the open labels that @vertex lacks, and enters those of its own. */
static void
move_to_label (CugDrawing *self, GStrv *open, const CugVertex *vertex)
{
  g_auto (GStrv) former = *open;
  guint n_shared = 0;

  *open = g_strsplit (vertex != NULL && vertex->label != NULL ? vertex->label : "", "/",
                      MOST_LABEL_LEVELS);
  while (former[n_shared] != NULL && g_strcmp0 (former[n_shared], (*open)[n_shared]) == 0)
    n_shared++;

  for (guint i = n_shared; former[i] != NULL; i++)
    {
      self->indent -= 2;
      g_string_append_printf (self->text, "%*s}\n", self->indent, "");
    }

  for (guint i = n_shared; vertex != NULL && (*open)[i] != NULL; i++)
    {
      g_string_append_printf (self->text, "%*ssubgraph cluster_%s%u_label%u {\n", self->indent, "",
                              self->prefix, vertex->index, i);
      self->indent += 2;
      g_string_append_printf (self->text, "%*slabel=\"", self->indent, "");
      cug_dot_append_text (self->text, (*open)[i]);
      g_string_append (self->text, "\"; labeljust=l; style=dashed; color=gray;\n");
    }
}

static void
draw_topology (const CugDrawing *self, CugDrawEdgesFunc draw_edges, gpointer data)
{
  g_autoptr (GPtrArray) vertices = g_ptr_array_sized_new (self->topology->count);
  g_auto (GStrv) open_labels = g_new0 (char *, 1);
  CugDrawing within = *self;

  for (guint i = 0; i < self->topology->vertices->len; i++)
    if (cug_topology_get (self->topology, i) != NULL)
      g_ptr_array_add (vertices, cug_topology_get (self->topology, i));
  g_ptr_array_sort (vertices, compare_labels);

  for (guint i = 0; i < vertices->len; i++)
    {
      const CugVertex *vertex = vertices->pdata[i];

      move_to_label (&within, &open_labels, vertex);
      draw_vertex (&within, vertex);
      for (guint j = 0; j < vertex->n_bodies; j++)
        draw_body (&within, vertex, j, draw_edges, data);
    }

  move_to_label (&within, &open_labels, NULL);
  if (draw_edges == NULL || !draw_edges (self, data))
    draw_own_edges (self);
}

char *
cug_topology_to_dot (const CugTopology *self, CugDrawEdgesFunc draw_edges, gpointer data)
{
  GString *dot = g_string_new (
      "digraph {\n"
      "  compound=true; fontname=\"sans-serif\"; fontsize=10;\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\", fontsize=10];\n");

  draw_topology (&(CugDrawing){ .text = dot, .topology = self, .prefix = "n", .indent = 2 },
                 draw_edges, data);
  return g_string_free (g_string_append (dot, "}\n"), FALSE);
}
