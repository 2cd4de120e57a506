/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "dot-order.h"
#include "fixture.h"

/* The two rules of CUG_INSTANTIATE_FLAGS_PARALLEL, on random graphs. These may have races, as
 * graphs with atomic operations do, so none is launched.
 *
 *   CUG_PARALLEL_GRAPHS  how many to make for each rule
 *   CUG_PARALLEL_SEED    of the first one; each later one takes the next number
 */

#define DEFAULT_GRAPHS 200
#define N_BUFFERS 3
#define N_CELLS 32
#define N_CHANGES 3
#define ONE CUG_LAUNCH_CONFIG (1, 1)

static const char source[] =
    "__global__ void add (int *out, const int *in) { *out += *in; }\n"
    "__global__ void by_integer (int *out, unsigned long long in) { *out += *(int *) in; }\n"
    "__global__ void by_table (int *out, const long long *in) { *out += *(int *) in[0]; }\n"
    "__global__ void untyped (void *data) {}\n";

typedef enum
{
  WORK_ADD,
  WORK_FILL,
  WORK_CHILD, /* holds an addition */
  WORK_BY_INTEGER,
  WORK_BY_TABLE,
  WORK_EMPTY,
  WORK_UNTYPED, /* may touch anything */
} WorkKind;

/* Cells of a buffer. There are none if .length is 0. */
typedef struct
{
  guint buffer;
  guint start;
  guint length;
} Cells;

typedef struct
{
  WorkKind kind;
  Cells written;
  Cells read;
  CugNode *node;
} Work;

typedef struct
{
  guint32 seed;
  GRand *generator;
  CugBuffer *buffers[N_BUFFERS];
  CugBuffer *table; /* stands for one with any address that was handed out */
  Work *works;      /* in order of creation */
  guint n_works;
  CugGraph *graph;
  CugGraphExec *exec;
} Sample;

/* Checks two nodes that the definition has a path between, or not, and the executable too. */
typedef gboolean (*Rule) (const Work *first,
                          const Work *second,
                          gboolean had_path,
                          gboolean has_path);

static guint
choose (Sample *self, guint count)
{
  return g_rand_int_range (self->generator, 0, (gint32) count);
}

/* Single cells and whole buffers are common, which gives many writers followed by many readers. */
static Cells
choose_cells (Sample *self)
{
  guint lot = choose (self, 8);
  Cells cells = { .buffer = choose (self, N_BUFFERS) };

  cells.length = lot == 0 ? N_CELLS : lot < 3 ? 1 + choose (self, N_CELLS / 4) : 1;
  cells.start = choose (self, N_CELLS - cells.length + 1);
  return cells;
}

static Work
choose_work (Sample *self)
{
  Work work = { .kind = WORK_ADD };

  if (choose (self, 4) == 0)
    work.kind = choose (self, 4) == 0 ? choose (self, WORK_UNTYPED + 1) : WORK_FILL;
  if (work.kind != WORK_EMPTY)
    work.written = choose_cells (self);
  if (work.kind != WORK_FILL && work.kind < WORK_EMPTY)
    work.read = choose_cells (self);
  return work;
}

static CugBuffer *
slice_cells (Sample *self, Cells cells)
{
  return slice_of (self->buffers[cells.buffer], sizeof (int) * cells.start,
                   sizeof (int) * cells.length);
}

static gpointer
add_kernel_node (CugGraph *graph, const char *name, const GValue *arguments, gsize n_arguments)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, name);

  return checked (
      cug_graph_add_kernel (graph, NULL, 0, kernel, ONE, arguments, n_arguments, &error));
}

static gpointer
add_work_node (Sample *self, const Work *work)
{
  g_autoptr (CugBuffer) out = slice_cells (self, work->written);
  g_autoptr (CugBuffer) in = slice_cells (self, work->read);
  g_autoptr (CugGraph) child = NULL;

  switch (work->kind)
    {
    case WORK_ADD:
      return add_kernel_node (self->graph, "add", CUG_ARGS (out, in));
    case WORK_FILL:
      return checked (cug_graph_add_memset (self->graph, NULL, 0, out, 7, 4, &error));
    case WORK_CHILD:
      child = checked (cug_graph_new (test_get_device (), &error));
      add_kernel_node (child, "add", CUG_ARGS (out, in));
      return checked (cug_graph_add_child_graph (self->graph, NULL, 0, child, &error));
    case WORK_BY_INTEGER:
      return add_kernel_node (self->graph, "by_integer",
                              CUG_ARGS (out, cug_buffer_get_address (in)));
    case WORK_BY_TABLE:
      g_assert_cmpuint (cug_buffer_get_address (in), !=, 0);
      return add_kernel_node (self->graph, "by_table", CUG_ARGS (out, self->table));
    case WORK_EMPTY:
      return checked (cug_graph_add_empty (self->graph, NULL, 0, &error));
    default:
      return add_kernel_node (self->graph, "untyped", CUG_ARGS (out));
    }
}

/* The edges follow an order of their own, which often is not the order of creation. */
static void
add_random_edges (Sample *self)
{
  g_autofree CugNode **nodes = g_new (CugNode *, self->n_works);
  gboolean shuffles = choose (self, 2) == 0;
  guint chained_in_eight = choose (self, 9), n_extra_edges = choose (self, 3);

  for (guint i = 0; i < self->n_works; i++)
    {
      guint place = shuffles ? choose (self, i + 1) : i;

      nodes[i] = place < i ? nodes[place] : NULL;
      nodes[place] = self->works[i].node;
    }

  for (guint i = 1; i < self->n_works; i++)
    {
      guint from = i - 1;

      if (choose (self, 8) < chained_in_eight)
        assert_ok (cug_graph_add_edge (self->graph, nodes[from], nodes[i], &error));
      for (guint j = 0; j < n_extra_edges && from > 0; j++)
        {
          from = choose (self, from);
          assert_ok (cug_graph_add_edge (self->graph, nodes[from], nodes[i], &error));
        }
    }
}

static Sample
make_sample (guint32 seed)
{
  Sample self = { .seed = seed, .generator = g_rand_new_with_seed (seed) };

  for (guint i = 0; i < N_BUFFERS; i++)
    self.buffers[i] = test_allocate (sizeof (int) * N_CELLS);
  self.table = test_allocate (sizeof (guint64));

  /* Some graphs are large, for an analysis that looks back only so far. */
  self.n_works = 2 + choose (&self, seed % 25 == 0 ? 1200 : 60);
  self.works = g_new0 (Work, self.n_works);
  self.graph = checked (cug_graph_new (test_get_device (), &error));
  for (Work *work = self.works; work < self.works + self.n_works; work++)
    {
      *work = choose_work (&self);
      work->node = add_work_node (&self, work);
    }

  add_random_edges (&self);
  self.exec = checked (cug_graph_instantiate (
      self.graph, CUG_INSTANTIATE_FLAGS_PARALLEL | CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD, &error));
  return self;
}

static void
clear_sample (Sample *self)
{
  g_object_unref (self->exec);
  g_object_unref (self->graph);
  g_object_unref (self->table);
  for (guint i = 0; i < N_BUFFERS; i++)
    g_object_unref (self->buffers[i]);
  g_free (self->works);
  g_rand_free (self->generator);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Sample, clear_sample)

/* Moves an operand of the executable, if the chosen node is an addition. */
static void
move_any_operand (Sample *self)
{
  Work *work = &self->works[choose (self, self->n_works)];
  guint parameter = choose (self, 2);
  Cells cells = choose_cells (self);
  g_autoptr (CugBuffer) slice = slice_cells (self, cells);
  CugNode *node;

  if (work->kind != WORK_ADD)
    return;

  node = checked (cug_graph_exec_get_node (self->exec, work->node, &error));
  assert_ok (
      cug_kernel_node_set_argument (CUG_KERNEL_NODE (node), parameter, CUG_ARG (slice), &error));
  *(parameter == 0 ? &work->written : &work->read) = cells;
}

static gboolean
cells_overlap (Cells a, Cells b)
{
  return a.buffer == b.buffer &&
         MAX (a.start, b.start) < MIN (a.start + a.length, b.start + b.length);
}

static gboolean
may_conflict (const Work *a, const Work *b)
{
  if (a->kind == WORK_EMPTY || b->kind == WORK_EMPTY)
    return FALSE;
  if (a->kind == WORK_UNTYPED || b->kind == WORK_UNTYPED)
    return TRUE;

  return cells_overlap (a->written, b->written) || cells_overlap (a->written, b->read) ||
         cells_overlap (a->read, b->written);
}

static gboolean
adds_no_order (const Work *first, const Work *second, gboolean had_path, gboolean has_path)
{
  return had_path || !has_path;
}

static gboolean
keeps_needed_order (const Work *first, const Work *second, gboolean had_path, gboolean has_path)
{
  return has_path || !had_path || !may_conflict (first, second);
}

static void
print_work (const Sample *self, guint index)
{
  static const char *const names[] = {
    [WORK_ADD] = "add",           [WORK_FILL] = "fill",
    [WORK_CHILD] = "child",       [WORK_BY_INTEGER] = "by_integer",
    [WORK_BY_TABLE] = "by_table", [WORK_EMPTY] = "empty",
    [WORK_UNTYPED] = "untyped",
  };
  const Work *work = &self->works[index];

  g_printerr ("  n%u: %s writes b%u[%u:%u] and reads b%u[%u:%u]\n", index, names[work->kind],
              work->written.buffer, work->written.start, work->written.start + work->written.length,
              work->read.buffer, work->read.start, work->read.start + work->read.length);
}

/* Returns how many pairs of nodes have lost their path. */
static guint
check_rule (const Sample *self, Rule rule, guint n_changes)
{
  g_autoptr (DotOrder) defined = dot_order_new_for_graph (self->graph);
  g_autoptr (DotOrder) planned = dot_order_new_for_executable (self->exec);
  guint n_freed = 0;

  g_assert_cmpuint (dot_order_count_nodes (defined), ==, self->n_works);
  g_assert_cmpuint (dot_order_count_nodes (planned), ==, self->n_works);
  for (guint from = 0; from < self->n_works; from++)
    for (guint to = 0; to < self->n_works; to++)
      {
        gboolean had_path = dot_order_has_path (defined, from, to);
        gboolean has_path = dot_order_has_path (planned, from, to);

        n_freed += had_path && !has_path;
        if (rule (&self->works[from], &self->works[to], had_path, has_path))
          continue;

        g_printerr ("To repeat this graph: CUG_PARALLEL_SEED=%u CUG_PARALLEL_GRAPHS=1\n",
                    self->seed);
        print_work (self, from);
        print_work (self, to);
        g_error ("After %u changes, the executable has %s path from n%u to n%u", n_changes,
                 has_path ? "a new" : "lost the", from, to);
      }

  return n_freed;
}

static void
test_rule (gconstpointer rule)
{
  guint64 count = get_setting ("CUG_PARALLEL_GRAPHS", DEFAULT_GRAPHS), n_freed = 0;
  guint32 seed = get_setting ("CUG_PARALLEL_SEED", 1);

  for (guint64 i = 0; i < count; i++)
    {
      g_auto (Sample) sample = make_sample (seed + i);

      n_freed += check_rule (&sample, (Rule) rule, 0);
      for (guint j = 0; j < N_CHANGES; j++)
        move_any_operand (&sample);
      check_rule (&sample, (Rule) rule, N_CHANGES);
    }

  /* An executable that kept the definition's edges would obey both rules. */
  if (count >= DEFAULT_GRAPHS)
    g_assert_cmpuint (n_freed, >, count);
  test_collect ();
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_data_func ("/parallel-rules/orders-no-unordered-nodes", adds_no_order, test_rule);
  g_test_add_data_func ("/parallel-rules/keeps-conflicts-ordered", keeps_needed_order, test_rule);
  return g_test_run ();
}
