/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "graph/cug-derive-private.h"

static const char *
get_colour (CugOperationKind kind)
{
  switch (kind)
    {
    case CUG_OPERATION_KERNEL:
    case CUG_OPERATION_GEMM:
      return "#d7ecd0";
    case CUG_OPERATION_COPY:
    case CUG_OPERATION_FILL:
      return "#d3e3f7";
    case CUG_OPERATION_ALLOC:
    case CUG_OPERATION_FREE:
      return "#e6d9f2";
    case CUG_OPERATION_IF:
    case CUG_OPERATION_WHILE:
    case CUG_OPERATION_SWITCH:
      return "#fbeec1";
    default:
      return "#eeeeee";
    }
}

/* Graphviz reads backslash escapes and HTML entities in a label. */
static void
append_text (GString *dot, const char *text)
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
append_vertex (GString *dot, const CugVertex *vertex, const char *prefix, int indent)
{
  g_autoptr (GString) details = g_string_new (NULL);

  g_string_append_printf (dot, "%*s%s%u [label=\"%s", indent, "", prefix, vertex->index,
                          vertex->operation->klass->name);
  if (vertex->name != NULL)
    {
      g_string_append (dot, ": ");
      append_text (dot, vertex->name);
    }

  if (vertex->operation->klass->print != NULL)
    {
      vertex->operation->klass->print (vertex->operation, details);
      g_string_append (dot, "\\n");
      append_text (dot, details->str);
    }

  if (vertex->enabled)
    g_string_append_printf (dot, "\", fillcolor=\"%s\"];\n",
                            get_colour (cug_vertex_get_kind (vertex)));
  else
    g_string_append (dot, "\\n(disabled)\", style=\"rounded,dashed\", fontcolor=gray];\n");
}

static void
append_topology (GString *dot, const CugTopology *topology, const char *prefix, int indent);

static void
append_body (GString *dot, const CugVertex *vertex, guint index, const char *prefix, int indent)
{
  g_autofree char *inner = g_strdup_printf ("%s%u_%u_", prefix, vertex->index, index);
  const CugTopology *body = vertex->bodies[index];
  CugOperationKind kind = cug_vertex_get_kind (vertex);

  g_string_append_printf (dot, "%*ssubgraph cluster_%s {\n%*slabel=\"", indent, "", inner,
                          indent + 2, "");
  if (kind == CUG_OPERATION_SWITCH)
    g_string_append_printf (dot, "case %u", index);
  else
    g_string_append (dot, kind == CUG_OPERATION_IF      ? index == 0 ? "then" : "else"
                          : kind == CUG_OPERATION_WHILE ? "loop"
                                                        : "child");
  g_string_append (dot, "\"; labeljust=l; style=rounded; color=gray;\n");
  append_topology (dot, body, inner, indent + 2);
  g_string_append_printf (dot, "%*s}\n", indent, "");

  for (guint i = 0; i < body->vertices->len; i++)
    if (cug_topology_get (body, i) != NULL &&
        cug_topology_get_predecessors (body, cug_topology_get (body, i))->length == 0)
      {
        g_string_append_printf (dot, "%*s%s%u -> %s%u [style=dotted, lhead=cluster_%s];\n", indent,
                                "", prefix, vertex->index, inner, i, inner);
        break;
      }
}

static gboolean
is_programmatic (const CugTopology *topology, const CugVertex *vertex, const CugEdge *edge)
{
  return edge->data.type != CU_GRAPH_DEPENDENCY_TYPE_DEFAULT ||
         (topology->placements != NULL && cug_topology_overlaps_predecessor (topology, vertex));
}

static void
append_topology (GString *dot, const CugTopology *topology, const char *prefix, int indent)
{
  for (guint i = 0; i < topology->vertices->len; i++)
    {
      const CugVertex *vertex = cug_topology_get (topology, i);
      const CugEdges *edges;

      if (vertex == NULL)
        continue;

      append_vertex (dot, vertex, prefix, indent);
      for (guint j = 0; j < vertex->n_bodies; j++)
        append_body (dot, vertex, j, prefix, indent);

      edges = cug_topology_get_predecessors (topology, vertex);
      for (guint j = 0; j < edges->length; j++)
        g_string_append_printf (dot, "%*s%s%u -> %s%u%s;\n", indent, "", prefix,
                                edges->items[j].vertex->index, prefix, i,
                                is_programmatic (topology, vertex, &edges->items[j])
                                    ? " [label=\"programmatic\"]"
                                    : "");
    }
}

char *
cug_topology_to_dot (const CugTopology *self)
{
  GString *dot = g_string_new (
      "digraph {\n"
      "  compound=true; fontname=\"sans-serif\"; fontsize=10;\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\", fontsize=10];\n");

  append_topology (dot, self, "n", 2);
  return g_string_free (g_string_append (dot, "}\n"), FALSE);
}
