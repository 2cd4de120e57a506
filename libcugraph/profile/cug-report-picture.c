/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A picture has at most 64 boxes, so a set of them is the bits of one number. A box is a row, or a
 * group that is folded. */

#include "profile/cug-report-picture-private.h"

#include "graph/model/cug-dot-private.h"
#include "graph/nodes/cug-node-private.h"
#include "profile/cug-group-private.h"
#include "profile/cug-wording-private.h"

#include <string.h>

#define MOST_BOXES 64
#define MOST_BOXES_IF_FOLDED 36
#define MOST_MEMBERS 24
#define MOST_BOXES_ABREAST 8

#define CRITICAL_COLOUR "#a51d2d"

typedef guint64 BoxSet;

#define BOX(index) ((BoxSet) 1 << (index))

typedef struct
{
  BoxSet all;
  BoxSet critical;
} Predecessors;

typedef struct
{
  const CugOutline *outline;
  GString *dot;
  GPtrArray *boxes; /* of CugGroup, in the order of the tree */
  guint64 longest;
  guint n_clusters;
} Picture;

/* A group of one member is drawn as that member. */
static const CugGroup *
skip_lone_members (const CugGroup *self)
{
  while (self->members != NULL && self->members->len == 1)
    self = self->members->pdata[0];

  return self;
}

static void
unfold_box (GPtrArray *boxes, guint index)
{
  const CugGroup *group = g_ptr_array_steal_index (boxes, index);

  for (guint i = 0; i < group->members->len; i++)
    g_ptr_array_insert (boxes, (int) (index + i),
                        (gpointer) skip_lone_members (group->members->pdata[i]));
}

/* Unfolds the group that takes longest if there is room for it, and returns whether there was. */
static gboolean
unfold_longest (GPtrArray *boxes, guint most)
{
  const CugGroup *longest = NULL;
  guint index = 0;

  for (guint i = 0; i < boxes->len; i++)
    {
      const CugGroup *group = boxes->pdata[i];

      if (group->members != NULL && (longest == NULL || group->time > longest->time))
        {
          longest = group;
          index = i;
        }
    }

  if (longest == NULL || boxes->len - 1 + longest->members->len > most)
    return FALSE;

  unfold_box (boxes, index);
  return TRUE;
}

static GPtrArray *
choose_boxes (CugGroup *root)
{
  guint most = root->n_rows > MOST_BOXES ? MOST_BOXES_IF_FOLDED : MOST_BOXES;
  GPtrArray *boxes = g_ptr_array_new ();

  if (root->n_rows > MOST_BOXES)
    cug_group_limit_members (root, MOST_MEMBERS);

  g_ptr_array_add (boxes, (gpointer) skip_lone_members (root));
  while (unfold_longest (boxes, most))
    continue;

  return boxes;
}

/* What @path adds to that of the cluster around it. Either may be NULL, as may the result. */
static const char *
relate_path (const char *path, const char *outer)
{
  if (path == NULL || outer == NULL)
    return path;

  path += strlen (outer);
  return *path != '\0' ? path + 1 : NULL;
}

static void
append_short_text (GString *dot, const char *text)
{
  g_autofree char *brief = cug_shorten_text (text);

  cug_dot_append_text (dot, brief);
}

/* @text may be NULL. */
static void
append_line (GString *dot, const char *text)
{
  if (text == NULL)
    return;

  append_short_text (dot, text);
  g_string_append (dot, "\\n");
}

/* A node with no name and no label goes by its number, as in the table. */
static void
append_row_title (GString *dot, const CugRow *row, const char *separator)
{
  if (row->name != NULL)
    {
      append_short_text (dot, row->name);
      g_string_append (dot, separator);
    }
  else if (row->path == NULL && row->node != NULL)
    g_string_append_printf (dot, "node %u%s", row->node->vertex->index, separator);

  append_line (dot, row->work);
}

/* Adds a line on the first or the last of the members that were gathered into a group. */
static void
append_outer_member (GString *dot, const CugGroup *self, const char *outer, gboolean is_last)
{
  const char *title;

  while (self->path == NULL && self->members != NULL)
    self = self->members->pdata[is_last ? self->members->len - 1 : 0];

  title = relate_path (self->path, outer);
  if (title != NULL || self->row == NULL)
    append_line (dot, title);
  else
    append_row_title (dot, self->row, ": ");
}

static void
append_contents (GString *dot, const CugGroup *group, const char *outer)
{
  append_line (dot, relate_path (group->path, outer));
  if (group->row != NULL)
    {
      append_row_title (dot, group->row, "\\n");
      return;
    }

  if (group->path == NULL)
    {
      append_outer_member (dot, group, outer, FALSE);
      append_outer_member (g_string_append (dot, "… "), group, outer, TRUE);
    }

  g_string_append_printf (dot, "%u nodes: ", group->n_rows);
}

static void
append_share (const Picture *self, const CugGroup *group)
{
  const CugRow *row = group->row;

  if (row != NULL && row->count == 0)
    {
      g_string_append (self->dot, row->is_timed ? "did not run" : "not timed");
      return;
    }

  g_string_append_printf (self->dot, "%.1f µs, %.0f%%",
                          cug_outline_average (self->outline, group->time),
                          cug_outline_get_percentage (self->outline, group->time));
  if (row != NULL && row->count != self->outline->n_launches)
    g_string_append_printf (self->dot, ", in %g runs",
                            (double) row->count / self->outline->n_launches);
}

/* It goes from white to orange, on which black text can still be read. */
static void
draw_box (const Picture *self, const CugGroup *group, guint index, const char *outer)
{
  double heat = (double) group->time / (double) MAX (self->longest, 1);

  g_string_append_printf (self->dot, "  n%u [label=\"", index);
  append_contents (self->dot, group, outer);
  append_share (self, group);
  g_string_append_printf (self->dot, "\", fillcolor=\"#ff%02x%02x\"", (guint) (255 - 125 * heat),
                          (guint) (255 - 215 * heat));
  if (group->row == NULL)
    g_string_append (self->dot, ", shape=box3d, style=filled");
  else if (group->row->count == 0)
    g_string_append (self->dot, ", style=\"rounded,dashed\", fontcolor=gray40");
  if (group->is_critical)
    g_string_append (self->dot, ", color=\"" CRITICAL_COLOUR "\", penwidth=2.5");
  g_string_append (self->dot, "];\n");
}

static void
draw_group (Picture *self, const CugGroup *group, const char *outer)
{
  guint index;

  group = skip_lone_members (group);
  if (g_ptr_array_find (self->boxes, group, &index))
    {
      draw_box (self, group, index, outer);
      return;
    }

  if (group->path != NULL)
    {
      g_string_append_printf (self->dot, "  subgraph cluster_%u { label=\"", self->n_clusters++);
      append_short_text (self->dot, relate_path (group->path, outer));
      g_string_append (self->dot, ": ");
      append_share (self, group);
      g_string_append (self->dot, "\"; labeljust=l; style=dashed; color=gray;\n");
    }

  for (guint i = 0; i < group->members->len; i++)
    draw_group (self, group->members->pdata[i], group->path != NULL ? group->path : outer);
  if (group->path != NULL)
    g_string_append (self->dot, "  }\n");
}

static void
assign_rows (const Picture *self, const CugGroup *group, guint box, guint *row_boxes)
{
  if (group->row != NULL)
    row_boxes[group->row - cug_outline_get_row (self->outline, 0)] = box;
  for (guint i = 0; group->members != NULL && i < group->members->len; i++)
    assign_rows (self, group->members->pdata[i], box, row_boxes);
}

/* Finds the boxes that each box waits for. A row that is in none passes on what it waits for. */
static void
find_edges (const Picture *self, Predecessors *edges)
{
  guint n_rows = self->outline->rows->len;
  g_autofree Predecessors *offers = g_new0 (Predecessors, n_rows);
  g_autofree guint *row_boxes = g_new (guint, n_rows);

  for (guint i = 0; i < n_rows; i++)
    row_boxes[i] = MOST_BOXES;
  for (guint i = 0; i < self->boxes->len; i++)
    assign_rows (self, self->boxes->pdata[i], i, row_boxes);

  for (guint i = 0; i < n_rows; i++)
    {
      guint box = row_boxes[i];

      CUG_FOR_EACH_ROW_LINK (link, cug_outline_get_row (self->outline, i))
        {
          offers[i].all |= offers[link->row].all;
          offers[i].critical |= link->is_critical ? offers[link->row].critical : 0;
        }

      if (box == MOST_BOXES)
        continue;

      edges[box].all |= offers[i].all & ~BOX (box);
      edges[box].critical |= offers[i].critical;
      offers[i] = (Predecessors){ .all = BOX (box), .critical = BOX (box) };
    }
}

/* Whether more boxes would stand side by side than a screen has room for, and than above each other. */
static gboolean
is_wide (const Picture *self, const Predecessors *edges)
{
  guint ranks[MOST_BOXES] = { 0 }, widths[MOST_BOXES] = { 0 };
  guint width = 0, height = 0;

  for (guint to = 0; to < self->boxes->len; to++)
    {
      for (guint from = 0; from < to; from++)
        if (edges[to].all & BOX (from))
          ranks[to] = MAX (ranks[to], ranks[from] + 1);

      widths[ranks[to]]++;
      width = MAX (width, widths[ranks[to]]);
      height = MAX (height, ranks[to] + 1);
    }

  return width > MOST_BOXES_ABREAST && width > height;
}

/* An edge is left out if a longer way through earlier boxes says the same, unless it is critical. */
static void
draw_edges (const Picture *self, const Predecessors *edges)
{
  BoxSet ancestors[MOST_BOXES] = { 0 };

  for (guint to = 0; to < self->boxes->len; to++)
    {
      BoxSet implied = 0;

      for (guint from = 0; from < to; from++)
        if (edges[to].all & BOX (from))
          implied |= ancestors[from];
      ancestors[to] = implied | (edges[to].all & (BOX (to) - 1));

      for (guint from = 0; from < self->boxes->len; from++)
        if (edges[to].all & edges[to].critical & BOX (from))
          g_string_append_printf (
              self->dot, "  n%u -> n%u [color=\"" CRITICAL_COLOUR "\", penwidth=2.5, weight=8];\n",
              from, to);
        else if (edges[to].all & ~implied & BOX (from))
          g_string_append_printf (self->dot, "  n%u -> n%u;\n", from, to);
    }
}

char *
cug_outline_to_picture (const CugOutline *self)
{
  g_autoptr (CugGroup) root = cug_group_new_root (self);
  g_autoptr (GPtrArray) boxes = choose_boxes (root);
  g_autofree char *summary = cug_outline_summarize (self);
  Picture picture = { .outline = self, .dot = g_string_new (NULL), .boxes = boxes };
  Predecessors edges[MOST_BOXES] = { 0 };

  for (guint i = 0; i < boxes->len; i++)
    picture.longest = MAX (picture.longest, ((CugGroup *) boxes->pdata[i])->time);

  g_string_printf (
      picture.dot,
      "digraph {\n"
      "  label=\"%s\"; labelloc=t;\n"
      "  fontname=\"sans-serif\"; fontsize=10; ranksep=0.25; newrank=true;\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\", fontsize=10];\n"
      "  edge [color=gray40, arrowsize=0.6];\n",
      summary);

  find_edges (&picture, edges);
  if (is_wide (&picture, edges))
    g_string_append (picture.dot, "  rankdir=LR; ranksep=0.75; nodesep=0.1;\n");

  draw_group (&picture, root, NULL);
  draw_edges (&picture, edges);
  return g_string_free (g_string_append (picture.dot, "}\n"), FALSE);
}
