/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-outline-private.h"

#include "core/cug-device.h"
#include "cug-macros-private.h"
#include "graph/nodes/cug-node-private.h"
#include "profile/cug-wording-private.h"

/* Where the rows of a block go. */
typedef struct
{
  CugOutline *outline;
  CugExecutable *executable;
  guint *step_rows;
  const char *path;
  gboolean is_in_loop;
} Nesting;

static void
clear_row (gpointer data)
{
  CugRow *self = data;

  g_free (self->work);
  g_free (self->name);
  g_free (self->path);
  g_clear_object (&self->node);
  g_array_unref (self->links);
}

static GArray *
new_links (void)
{
  return g_array_sized_new (FALSE, FALSE, sizeof (CugRowLink), 1);
}

static GArray *
add_link (GArray *links, guint row)
{
  return g_array_append_vals (links, &(CugRowLink){ .row = row }, 1);
}

/* Takes over @links. */
static guint
add_join (CugOutline *self, GArray *links)
{
  CugRow row = { .links = links, .fork = CUG_NO_ROW };

  g_array_append_val (self->rows, row);
  return self->rows->len - 1;
}

/* @path or @part may be NULL. The result is NULL if both are. */
static char *
extend_path (const char *path, const char *part)
{
  if (path == NULL || part == NULL)
    return g_strdup (path != NULL ? path : part);

  return g_strconcat (path, "/", part, NULL);
}

static gboolean
is_device_work (const CugStep *step)
{
  CUgraphNodeType type = step->placement.type;

  if (cug_operation_has_flag (cug_step_get_operation (step), CUG_OPERATION_REORDERABLE))
    return TRUE;

  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
         type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_GRAPH;
}

static guint
add_work (const Nesting *self, const CugStep *step, GArray *links)
{
  const CugOperation *operation = cug_step_get_operation (step);
  guint index = add_join (self->outline, links);
  CugRow *row = cug_outline_get_row (self->outline, index);
  CugVertex *vertex = step->vertex;

  self->step_rows[step->id] = index;
  if (operation->klass == &cug_empty_class)
    return index;

  row->work = cug_name_work (operation);
  row->path = extend_path (self->path, vertex != NULL ? vertex->label : NULL);
  row->is_timed = is_device_work (step);
  row->is_enabled = cug_step_is_enabled (step);
  row->is_in_loop = self->is_in_loop;
  if (vertex != NULL)
    {
      row->name = g_strdup (vertex->name);
      row->node = cug_vertex_get_node (self->executable, step->block->topology, vertex);
    }

  return index;
}

/* A child with no name adds nothing to the path but its label. */
static char *
make_body_path (const Nesting *self, const CugVertex *vertex, guint index)
{
  g_autofree char *outer = extend_path (self->path, vertex->label);
  g_autofree char *own = NULL, *body = NULL, *path = NULL;

  if (cug_operation_is_child (vertex->operation))
    return extend_path (outer, vertex->name);

  own = g_strdup_printf ("%s %u", vertex->operation->klass->name, vertex->index);
  path = extend_path (outer, vertex->name != NULL ? vertex->name : own);
  body = vertex->n_bodies > 1 ? cug_structure_name_body (vertex->operation, index) : NULL;
  return extend_path (path, body);
}

static guint add_block (const Nesting *self, const CugBlock *block, guint entry);

static guint
add_bodies (const Nesting *self, const CugStep *step, guint entry)
{
  const CugVertex *vertex = step->vertex;
  GArray *ends = new_links ();
  guint join;

  for (guint i = 0; i < step->n_bodies; i++)
    {
      g_autofree char *path = make_body_path (self, vertex, i);
      Nesting inner = *self;

      inner.path = path;
      inner.is_in_loop |= vertex->operation->klass == &cug_while_class.operation;
      add_link (ends, add_block (&inner, step->bodies[i], entry));
    }

  join = add_join (self->outline, ends);
  self->step_rows[step->id] = join;
  cug_outline_get_row (self->outline, join)->fork = entry;
  return join;
}

static void
add_step (const Nesting *self, const CugStep *step, guint entry)
{
  GArray *links = step->n_links > 0 ? new_links () : add_link (new_links (), entry);

  for (guint i = 0; i < step->n_links; i++)
    {
      const CugLink *link = cug_step_get_link (step, i);
      CugRowLink row_link = {
        .row = self->step_rows[link->step->id],
        .is_programmatic = cug_edge_data_is_special (link->data),
      };

      g_array_append_val (links, row_link);
    }

  if (step->prelude != NULL)
    links = add_link (new_links (), add_work (self, step->prelude, links));

  if (step->n_bodies > 0)
    add_bodies (self, step, add_join (self->outline, links));
  else
    add_work (self, step, links);
}

static guint
add_prologue (const Nesting *self, const GPtrArray *steps, guint entry)
{
  GArray *ends = new_links ();

  for (guint i = 0; i < steps->len; i++)
    add_link (ends, add_work (self, steps->pdata[i], add_link (new_links (), entry)));

  return add_join (self->outline, ends);
}

/* Returns a row that waits for all of the block. */
static guint
add_block (const Nesting *self, const CugBlock *block, guint entry)
{
  g_autofree guint8 *is_awaited = g_new0 (guint8, block->order->len);
  GArray *ends = new_links ();

  if (block->prologue != NULL)
    entry = add_prologue (self, block->prologue, entry);

  for (guint i = 0; i < block->order->len; i++)
    {
      const CugStep *step = cug_block_get (block, i);

      add_step (self, step, entry);
      for (guint j = 0; j < step->n_links; j++)
        is_awaited[cug_step_get_link (step, j)->step->place] = TRUE;
    }

  for (guint i = 0; i < block->order->len; i++)
    if (!is_awaited[i])
      add_link (ends, self->step_rows[cug_block_get (block, i)->id]);
  if (ends->len == 0)
    add_link (ends, entry);

  return block->epilogue != NULL ? add_work (self, block->epilogue, ends)
                                 : add_join (self->outline, ends);
}

CugOutline *
cug_outline_new (CugExecutable *executable, guint *step_rows)
{
  CugOutline *self = g_new (CugOutline, 1);
  Nesting root = { .outline = self, .executable = executable, .step_rows = step_rows };
  guint entry;

  *self = (CugOutline){
    .device_name = g_strdup (executable != NULL ? cug_device_get_name (executable->root->device)
                                                : "no device"),
    .rows = g_array_new (FALSE, FALSE, sizeof (CugRow)),
    .runs = g_array_new (FALSE, FALSE, sizeof (CugRun)),
  };
  g_array_set_clear_func (self->rows, clear_row);

  entry = add_join (self, new_links ());
  if (executable != NULL)
    add_block (&root, executable->plan->root, entry);
  return self;
}

void
cug_outline_free (CugOutline *self)
{
  g_free (self->device_name);
  g_array_unref (self->rows);
  g_array_unref (self->runs);
  g_free (self);
}

/* One body of a conditional runs at a time, so over all launches their paths add up. */
static guint64
measure_path_before (const CugRow *row, const guint64 *lengths)
{
  guint64 length = row->fork != CUG_NO_ROW ? lengths[row->fork] : 0;

  CUG_FOR_EACH_ROW_LINK (link, row)
    if (row->fork != CUG_NO_ROW)
      length += lengths[link->row] - lengths[row->fork];
    else
      length = MAX (length, lengths[link->row]);

  return length;
}

static void
mark_critical_links (CugRow *row, const guint64 *lengths)
{
  CugRowLink *longest = NULL;

  CUG_FOR_EACH_ROW_LINK (link, row)
    {
      link->is_critical = row->fork != CUG_NO_ROW && lengths[link->row] > lengths[row->fork];
      if (longest == NULL || lengths[link->row] > lengths[longest->row])
        longest = link;
    }

  if (longest != NULL)
    longest->is_critical = TRUE;
}

void
cug_outline_find_critical_path (CugOutline *self)
{
  g_autofree guint64 *lengths = g_new0 (guint64, self->rows->len);
  g_autofree guint8 *is_on_path = g_new0 (guint8, self->rows->len);
  guint last = self->rows->len - 1;

  for (guint i = 0; i <= last; i++)
    {
      const CugRow *row = cug_outline_get_row (self, i);

      lengths[i] = measure_path_before (row, lengths) + row->time;
    }

  self->critical_time = lengths[last];
  is_on_path[last] = TRUE;
  for (guint i = self->rows->len; i-- > 0;)
    {
      CugRow *row = cug_outline_get_row (self, i);

      if (!is_on_path[i])
        continue;

      row->is_critical = row->count > 0;
      mark_critical_links (row, lengths);
      CUG_FOR_EACH_ROW_LINK (link, row)
        is_on_path[link->row] |= link->is_critical;
    }
}

static int
compare_row_times (gconstpointer a, gconstpointer b)
{
  const CugRow *first = *(CugRow *const *) a, *second = *(CugRow *const *) b;

  return CUG_COMPARE (second->time, first->time);
}

GPtrArray *
cug_outline_rank_rows (const CugOutline *self)
{
  GPtrArray *rows = g_ptr_array_new ();

  for (guint i = 0; i < self->rows->len; i++)
    {
      CugRow *row = cug_outline_get_row (self, i);

      if (row->is_timed && (row->node != NULL || row->count > 0))
        g_ptr_array_add (rows, row);
    }

  g_ptr_array_sort (rows, compare_row_times);
  return rows;
}

char *
cug_outline_summarize (const CugOutline *self)
{
  return g_strdup_printf ("A launch takes %.1f µs. Its critical path takes %.1f µs, and the device "
                          "is idle for %.1f µs (%.0f%%).",
                          cug_outline_average (self, self->time),
                          cug_outline_average (self, self->critical_time),
                          cug_outline_average (self, self->idle_time),
                          cug_outline_get_percentage (self, self->idle_time));
}

char *
cug_row_describe (const CugRow *self)
{
  GString *text = g_string_new (NULL);

  if (self->name != NULL)
    g_string_append_printf (text, "“%s”%s", self->name, self->path != NULL ? " in " : "");
  if (self->path != NULL)
    g_string_append (text, self->path);

  if (text->len == 0 && self->node != NULL)
    g_string_append_printf (text, "node %u", self->node->vertex->index);

  g_string_append_printf (text, "%s%s", text->len > 0 ? ": " : "", self->work);
  return cug_blank_controls (g_string_free (text, FALSE));
}
