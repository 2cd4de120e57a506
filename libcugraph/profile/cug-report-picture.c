/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A picture has at most 64 boxes, so a set of them is the bits of one number. A box is a row, or a
 * group that is folded. */

#include "graph/model/cug-dot-private.h"
#include "profile/cug-group-private.h"
#include "profile/cug-reports-private.h"

#include <string.h>

#define MOST_BOXES 64
#define MOST_BOXES_IF_FOLDED 36
#define MOST_MEMBERS 24

#define CRITICAL_COLOUR "#a51d2d"

typedef guint64 BoxSet;

#define BOX(index) ((BoxSet) 1 << (index))

typedef struct
{
  BoxSet all;
  BoxSet critical;
} Sources;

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

/* @text may be NULL. */
static void
append_line (GString *dot, const char *text)
{
  if (text == NULL)
    return;

  cug_dot_append_text (dot, text);
  g_string_append (dot, "\\n");
}

/* A few words for the first or the last of the members that were gathered into a group. */
static const char *
name_end (const CugGroup *self, const char *outer, gboolean is_last)
{
  const char *title;

  while (self->path == NULL && self->members != NULL)
    self = self->members->pdata[is_last ? self->members->len - 1 : 0];

  title = relate_path (self->path, outer);
  if (title != NULL || self->row == NULL)
    return title != NULL ? title : "";

  return self->row->name != NULL ? self->row->name : self->row->work;
}

static void
append_contents (GString *dot, const CugGroup *group, const char *outer)
{
  append_line (dot, relate_path (group->path, outer));
  if (group->row != NULL)
    {
      append_line (dot, group->row->name);
      append_line (dot, group->row->work);
      return;
    }

  if (group->path == NULL)
    {
      append_line (dot, name_end (group, outer, FALSE));
      append_line (g_string_append (dot, "… "), name_end (group, outer, TRUE));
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
      cug_dot_append_text (self->dot, relate_path (group->path, outer));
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
find_edges (const Picture *self, Sources *edges)
{
  guint n_rows = self->outline->rows->len;
  g_autofree Sources *offers = g_new0 (Sources, n_rows);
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
      offers[i] = (Sources){ .all = BOX (box), .critical = BOX (box) };
    }
}

/* An edge is left out if a longer way through earlier boxes says the same, unless it is critical. */
static void
draw_edges (const Picture *self)
{
  Sources edges[MOST_BOXES] = { 0 };
  BoxSet ancestors[MOST_BOXES] = { 0 };

  find_edges (self, edges);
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
  draw_group (&picture, root, NULL);
  draw_edges (&picture);
  return g_string_free (g_string_append (picture.dot, "}\n"), FALSE);
}
