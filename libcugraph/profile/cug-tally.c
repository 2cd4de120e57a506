/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-tally-private.h"

#include "cug-macros-private.h"
#include "kernel/cug-kernel-private.h"
#include "kernel/cug-launch-private.h"

#include <string.h>

/* Once an outline has this many runs, it takes those of no further launch. */
#define ENOUGH_RUNS 100000

/* A node of the driver's executable. A row has several if its node is a child graph. */
typedef struct
{
  guint64 id;
  guint row;
  const char *symbol; /* that its records must have, or NULL */
  guint64 count;      /* in the launch in hand */
} TracedNode;

/* What a row has done in the launch in hand. */
typedef struct
{
  guint64 count;
  guint64 last_end;
} RowActivity;

struct _CugTally
{
  CugContext *context;
  CugOutline *outline;
  GHashTable *traced_nodes; /* by id */
};

/* Numbers the driver's nodes as its executable does. */
typedef struct
{
  CugTally *tally;
  const guint *step_rows;
  GHashTable *steps; /* from their nodes */
  guint n_numbered;
  GError **error;
} Numbering;

static gboolean
check_graph_read (Numbering *self, CUresult result)
{
  return cug_context_check (self->tally->context, result, "read the graph", self->error);
}

static const char *
find_symbol (const CugDriver *driver, const CugStep *step)
{
  const CugLaunch *launch = cug_operation_as_launch (cug_step_get_operation (step));
  CUfunction function = step->function;
  const char *symbol;

  if (function == NULL && launch != NULL)
    function = cug_launch_get_kernel (launch)->function->handle;

  return function != NULL && driver->FuncGetName (&symbol, function) == CUDA_SUCCESS ? symbol
                                                                                     : NULL;
}

static void
add_traced_node (Numbering *self, CUgraphNode node, guint first, const CugStep *owner)
{
  CugContext *context = self->tally->context;
  const CugStep *step = g_hash_table_lookup (self->steps, node);
  TracedNode traced = { .id = context->backend->tracer->identify (node, first) };

  if (step == NULL && owner == NULL)
    return;

  traced.row = self->step_rows[(step != NULL ? step : owner)->id];
  if (step != NULL && first > 0)
    traced.symbol = find_symbol (context->driver, step);
  g_hash_table_add (self->tally->traced_nodes, g_memdup2 (&traced, sizeof traced));
}

/* Returns the graph's nodes. @owner is the step whose child graph this is or lies in, or NULL. */
static GPtrArray *
number_own_nodes (Numbering *self, CUgraph graph, const CugStep *owner)
{
  const CugDriver *driver = self->tally->context->driver;
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();
  size_t count = 0;

  if (!check_graph_read (self, driver->GraphGetNodes (graph, NULL, &count)))
    return NULL;

  g_ptr_array_set_size (nodes, (int) count);
  if (count > 0 &&
      !check_graph_read (self, driver->GraphGetNodes (graph, (CUgraphNode *) nodes->pdata, &count)))
    return NULL;

  for (size_t i = 0; i < count; i++)
    add_traced_node (self, nodes->pdata[i], self->n_numbered, owner);

  self->n_numbered += count;
  return g_steal_pointer (&nodes);
}

static gboolean number_nested_nodes (Numbering *self, const GPtrArray *nodes, const CugStep *owner);

static gboolean
number_graph (Numbering *self, CUgraph graph, const CugStep *owner)
{
  g_autoptr (GPtrArray) nodes = number_own_nodes (self, graph, owner);

  return nodes != NULL && number_nested_nodes (self, nodes, owner);
}

/* The nodes of all bodies come first. What is within those follows from the last body to the first. */
static gboolean
number_bodies (Numbering *self, const CugStep *step)
{
  g_autoptr (GPtrArray) bodies =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);

  /* A disabled conditional has a body of one empty node. */
  self->n_numbered += step->n_bodies == 0;
  for (guint i = 0; i < step->n_bodies; i++)
    {
      GPtrArray *nodes = number_own_nodes (self, step->bodies[i]->driver_graph, NULL);

      if (nodes == NULL)
        return FALSE;
      g_ptr_array_add (bodies, nodes);
    }

  for (guint i = bodies->len; i-- > 0;)
    if (!number_nested_nodes (self, bodies->pdata[i], NULL))
      return FALSE;

  return TRUE;
}

static gboolean
number_nested_graphs (Numbering *self, CUgraphNode node, const CugStep *owner)
{
  const CugDriver *driver = self->tally->context->driver;
  const CugStep *step = g_hash_table_lookup (self->steps, node);
  CUgraphNodeType type;
  CUgraph child;

  if (!check_graph_read (self, driver->GraphNodeGetType (node, &type)))
    return FALSE;
  if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return number_bodies (self, step);
  if (type != CU_GRAPH_NODE_TYPE_GRAPH)
    return TRUE;

  if (!check_graph_read (self, driver->GraphChildGraphNodeGetGraph (node, &child)))
    return FALSE;

  return number_graph (self, child, step != NULL ? step : owner);
}

static gboolean
number_nested_nodes (Numbering *self, const GPtrArray *nodes, const CugStep *owner)
{
  for (guint i = 0; i < nodes->len; i++)
    if (!number_nested_graphs (self, nodes->pdata[i], owner))
      return FALSE;

  return TRUE;
}

CugTally *
cug_tally_new (CugExecutable *executable, GError **error)
{
  const GPtrArray *steps = executable->plan->steps;
  g_autofree guint *step_rows = g_new0 (guint, steps->len);
  g_autoptr (GHashTable) placed = g_hash_table_new (NULL, NULL);
  g_autoptr (CugTally) self = g_new (CugTally, 1);
  Numbering numbering = { .tally = self, .step_rows = step_rows, .steps = placed, .error = error };

  *self = (CugTally){
    .context = executable->lifetime.context,
    .outline = cug_outline_new (executable, step_rows),
    .traced_nodes = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL),
  };

  for (guint i = 0; i < steps->len; i++)
    g_hash_table_insert (placed, ((CugStep *) steps->pdata[i])->placement.node, steps->pdata[i]);

  if (!number_graph (&numbering, executable->instance->graph, NULL))
    return NULL;

  return g_steal_pointer (&self);
}

void
cug_tally_free (CugTally *self)
{
  g_clear_pointer (&self->outline, cug_outline_free);
  g_hash_table_unref (self->traced_nodes);
  g_free (self);
}

CugOutline *
cug_tally_steal_outline (CugTally *self)
{
  cug_outline_find_critical_path (self->outline);
  return g_steal_pointer (&self->outline);
}

/* NVIDIA does not document how nested nodes are numbered, so the kernel's name in a record must match
 * that of the node which its number leads to. */
static TracedNode *
find_traced_node (CugTally *self, const CugTraceRecord *record, GError **error)
{
  TracedNode *traced = g_hash_table_lookup (self->traced_nodes, &record->node);

  if (traced != NULL && (traced->symbol == NULL || record->symbol == NULL ||
                         strcmp (traced->symbol, record->symbol) == 0))
    return traced;

  return cug_fail_null (error, NOT_SUPPORTED,
                        "Cannot tell which node a record is of, since this driver numbers the "
                        "nodes of bodies and children in another way: profile those by themselves");
}

/* A kernel that is launched early spends the time until its predecessor's end in waiting for it. */
static guint64
find_start (const CugRow *row, const CugTraceRecord *record, const RowActivity *activity)
{
  guint64 start = record->start;

  CUG_FOR_EACH_ROW_LINK (link, row)
    if (link->is_programmatic)
      start = MAX (start, activity[link->row].last_end + 1);

  return MIN (start, record->end);
}

static int
compare_record_starts (gconstpointer a, gconstpointer b)
{
  const CugTraceRecord *first = a, *second = b;

  if (first->start != second->start)
    return first->start < second->start ? -1 : 1;
  return CUG_COMPARE (first->node, second->node);
}

static int
compare_run_starts (gconstpointer a, gconstpointer b)
{
  const CugRun *first = a, *second = b;

  return CUG_COMPARE (first->start, second->start);
}

static void
add_runs (CugOutline *outline, GArray *runs)
{
  guint64 busy_until = 0;

  g_array_sort (runs, compare_run_starts);
  for (guint i = 0; i < runs->len; i++)
    {
      const CugRun *run = &g_array_index (runs, CugRun, i);

      if (i > 0 && run->start > busy_until)
        outline->idle_time += run->start - busy_until;
      busy_until = MAX (busy_until, run->end);
      cug_outline_get_row (outline, run->row)->time += run->end - run->start;
    }

  if (runs->len > 0)
    outline->time += busy_until - g_array_index (runs, CugRun, 0).start;
  if (outline->runs->len < ENOUGH_RUNS)
    g_array_append_vals (outline->runs, runs->data, runs->len);
}

static void
add_counts (CugTally *self, const RowActivity *activity)
{
  GHashTableIter iter;
  gpointer traced;

  for (guint i = 0; i < self->outline->rows->len; i++)
    {
      CugRow *row = cug_outline_get_row (self->outline, i);

      row->count += row->is_in_loop ? activity[i].count : MIN (activity[i].count, 1);
    }

  g_hash_table_iter_init (&iter, self->traced_nodes);
  while (g_hash_table_iter_next (&iter, &traced, NULL))
    ((TracedNode *) traced)->count = 0;
}

gboolean
cug_tally_add_launch (CugTally *self, GArray *records, GError **error)
{
  g_autoptr (GArray) runs = g_array_sized_new (FALSE, FALSE, sizeof (CugRun), records->len);
  g_autofree RowActivity *activity = g_new0 (RowActivity, self->outline->rows->len);

  g_array_sort (records, compare_record_starts);
  for (guint i = 0; i < records->len; i++)
    {
      const CugTraceRecord *record = &g_array_index (records, CugTraceRecord, i);
      TracedNode *traced = find_traced_node (self, record, error);
      const CugRow *row;
      CugRun run;

      if (traced == NULL)
        return FALSE;

      row = cug_outline_get_row (self->outline, traced->row);
      if (!row->is_timed || !row->is_enabled)
        continue;

      run = (CugRun){
        .row = traced->row,
        .launch = self->outline->n_launches,
        .start = find_start (row, record, activity),
        .end = record->end,
      };
      g_array_append_val (runs, run);
      traced->count++;
      activity[run.row].count = MAX (activity[run.row].count, traced->count);
      activity[run.row].last_end = run.end;
    }

  add_runs (self->outline, runs);
  add_counts (self, activity);
  self->outline->n_launches++;
  return TRUE;
}
