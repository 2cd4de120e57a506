/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How the cost of PARALLEL grows with the graph, on shapes that tempt it to be quadratic. */

#include "bench.h"

#define GROWTH 10
#define N_TIMED_REPEATS 7
#define N_CHANGED_NODES 20
#define ONE CUG_LAUNCH_CONFIG (1, 1)

static const char source[] =
    "__global__ void gather (const unsigned *in, int last, unsigned *out)\n"
    "{ *out = *out * 3 + in[last] + 1; }";

/* A graph on the cells of one buffer, with what one launch leaves in them if they start at 0. */
typedef struct
{
  CugKernel *kernel;
  guint n_nodes; /* and cells */
  CugBuffer *cells;
  guint *expected;
  CugGraph *graph;
  gboolean is_checked;
} Workload;

typedef struct
{
  const char *name;
  guint n_nodes; /* of the smaller graph */
  void (*build) (Workload *workload);
  gboolean counts_building;
} Shape;

/* The parts of a row's times, in ms, with those of the warm-up first. */
typedef struct
{
  double in_driver[1 + N_TIMED_REPEATS]; /* in its instantiation */
  double elsewhere[1 + N_TIMED_REPEATS];
  guint n_written;
  guint n_read;
} Profile;

/* A small sample is the mean of GROWTH graphs. It thus lasts as long as a large one and reads as much
 * memory, so that neither is spared by the scheduler or favoured by the caches. */
typedef struct
{
  const Shape *shape;
  Workload small[GROWTH];
  Workload large;
  Profile small_profile;
  Profile large_profile;
  gboolean reads_driver_part;
} Growth;

static CugBuffer *
slice_cells (Workload *self, guint first, guint count)
{
  return checked (
      cug_buffer_slice (self->cells, sizeof (guint) * first, sizeof (guint) * count, &error));
}

/* The node is given @count cells from @first on, and writes the cell @out. */
static CugNode *
add_gather (Workload *self, CugNode *after, guint first, guint count, guint out)
{
  g_autoptr (CugBuffer) input = slice_cells (self, first, count);
  g_autoptr (CugBuffer) output = slice_cells (self, out, 1);

  self->expected[out] = self->expected[out] * 3 + self->expected[first + count - 1] + 1;
  return CUG_NODE (
      checked (cug_graph_add_kernel (self->graph, &after, after != NULL, self->kernel, ONE,
                                     CUG_ARGS (input, count - 1, output), &error)));
}

static void
build_scattered (Workload *self)
{
  g_autoptr (GRand) generator = g_rand_new_with_seed (1);
  CugNode *last = NULL;

  for (guint i = 0; i < self->n_nodes; i++)
    {
      guint in = g_rand_int_range (generator, 0, (gint32) self->n_nodes);
      guint out = g_rand_int_range (generator, 0, (gint32) self->n_nodes);

      last = add_gather (self, last, in, 1, out);
    }
}

/* Each node of the first half writes a cell, and each of the second half is given all of those. */
static void
build_writers_and_readers (Workload *self)
{
  guint half = self->n_nodes / 2;
  CugNode *last = NULL;

  for (guint i = 0; i < half; i++)
    last = add_gather (self, last, i, 1, i);
  for (guint i = half; i < self->n_nodes; i++)
    last = add_gather (self, last, 0, half, i);
}

/* All nodes do the same to one cell, so the result counts them and shows two that overlap. */
static void
build_spliced (Workload *self)
{
  guint half = self->n_nodes / 2;
  g_autofree CugNode **chain = g_new (CugNode *, half);

  for (guint i = 0; i < half; i++)
    chain[i] = add_gather (self, i > 0 ? chain[i - 1] : NULL, 1, 1, 0);
  for (guint i = 0; i < half; i++)
    {
      CugNode *spliced = add_gather (self, chain[i], 1, 1, 0);

      if (i + 1 < half)
        assert_ok (cug_graph_add_edge (self->graph, spliced, chain[i + 1], &error));
    }
}

static void
build_workload (Workload *self, const Shape *shape)
{
  memset (self->expected, 0, sizeof (guint) * self->n_nodes);
  self->graph = checked (cug_graph_new (bench.device, &error));
  shape->build (self);
}

static void
check_workload (Workload *self, CugGraphExec *exec)
{
  gsize size = sizeof (guint) * self->n_nodes;
  g_autofree guint *actual = g_malloc (size);

  bench_time_replays (exec, 1);
  assert_ok (cug_buffer_read_data (self->cells, actual, size, bench.stream, &error));
  g_assert_cmpmem (actual, size, self->expected, size);
  self->is_checked = TRUE;
}

static CUresult (*instantiate_in_driver) (CUgraphExec *, CUgraph, unsigned long long);
static double time_in_driver; /* in ms */

static CUresult
instantiate_timed (CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
  double start = bench_now ();
  CUresult result = instantiate_in_driver (exec, graph, flags);

  time_in_driver += (bench_now () - start) / 1000;
  return result;
}

/* Instantiates. Gives the time in ms, or with @weighs the most memory that it took, in KiB. */
static double
sample_workload (Workload *self, const Shape *shape, gboolean weighs)
{
  CugGraphExec *exec;
  double start, figure;

  if (!shape->counts_building && self->graph == NULL)
    build_workload (self, shape);

  if (weighs)
    heap_begin_peak ();
  start = bench_now ();
  if (shape->counts_building)
    build_workload (self, shape);
  exec = checked (cug_graph_instantiate (self->graph, CUG_INSTANTIATE_FLAGS_PARALLEL, &error));
  figure = weighs ? heap_end_peak () / 1024 : (bench_now () - start) / 1000;

  if (!self->is_checked)
    check_workload (self, exec);
  g_object_unref (exec);
  if (shape->counts_building)
    g_clear_object (&self->graph);
  assert_ok (cug_device_collect (bench.device, TRUE, &error));
  return figure;
}

static double
time_workloads (Workload *workloads, guint count, const Shape *shape, Profile *profile)
{
  double total = 0;

  if (!bench.is_alone)
    {
      instantiate_in_driver = bench.driver->GraphInstantiateWithFlags;
      bench.driver->GraphInstantiateWithFlags = instantiate_timed;
    }

  time_in_driver = 0;
  for (guint i = 0; i < count; i++)
    total += sample_workload (&workloads[i], shape, FALSE);
  if (!bench.is_alone)
    bench.driver->GraphInstantiateWithFlags = instantiate_in_driver;

  g_assert_cmpuint (profile->n_written, <, G_N_ELEMENTS (profile->in_driver));
  profile->in_driver[profile->n_written] = time_in_driver / count;
  profile->elsewhere[profile->n_written++] = (total - time_in_driver) / count;
  return total / count;
}

static double
time_small (gpointer data)
{
  Growth *self = data;

  return time_workloads (self->small, GROWTH, self->shape, &self->small_profile);
}

static double
time_large (gpointer data)
{
  Growth *self = data;

  return time_workloads (&self->large, 1, self->shape, &self->large_profile);
}

static double
read_profile (const Growth *self, Profile *profile)
{
  const double *times = self->reads_driver_part ? profile->in_driver : profile->elsewhere;

  return times[profile->n_read++ % profile->n_written];
}

static double
read_small_profile (gpointer self)
{
  return read_profile (self, &((Growth *) self)->small_profile);
}

static double
read_large_profile (gpointer self)
{
  return read_profile (self, &((Growth *) self)->large_profile);
}

/* Prints the two parts of a row of times that has been measured. */
static void
print_profile (Growth *self, Row row)
{
  g_autofree char *driver_name = g_strdup_printf ("%s in cuGraphInstantiate", row.name);
  g_autofree char *rest_name = g_strdup_printf ("%s elsewhere", row.name);

  row.ours = read_large_profile;
  row.baseline = read_small_profile;
  row.target = TARGET_NONE;

  row.name = driver_name;
  self->reads_driver_part = TRUE;
  table_measure (&row, self);

  row.name = rest_name;
  self->reads_driver_part = FALSE;
  table_measure (&row, self);
}

static double
weigh_small (gpointer data)
{
  Growth *self = data;

  return sample_workload (&self->small[0], self->shape, TRUE);
}

static double
weigh_large (gpointer data)
{
  Growth *self = data;

  return sample_workload (&self->large, self->shape, TRUE);
}

static Workload
make_workload (CugKernel *kernel, guint n_nodes)
{
  return (Workload){
    .kernel = kernel,
    .n_nodes = n_nodes,
    .cells = bench_allocate (sizeof (guint) * n_nodes),
    .expected = g_new (guint, n_nodes),
  };
}

static void
clear_workload (Workload *self)
{
  g_clear_object (&self->graph);
  g_object_unref (self->cells);
  g_free (self->expected);
}

static void
measure_shape (const Shape *shape)
{
  guint n_large = GROWTH * shape->n_nodes;
  g_autofree char *time_name = g_strdup_printf ("growth: %u %s, time", n_large, shape->name);
  g_autofree char *memory_name = g_strdup_printf ("growth: %u %s, memory", n_large, shape->name);
  g_autofree char *small_name = g_strdup_printf ("%u nodes", shape->n_nodes);
  g_autoptr (CugKernel) kernel = NULL;
  Growth self = { .shape = shape };
  Row row = {
    .name = time_name,
    .unit = "ms",
    .repeats = N_TIMED_REPEATS,
    .ours = time_large,
    .baseline = time_small,
    .baseline_name = small_name,
    .target = TARGET_TIMES,
    .bound = 12,
    .on_any_device = TRUE,
  };

  if (!table_wants (time_name) && !table_wants (memory_name))
    return;

  kernel = bench_compile (bench.device, source, "gather");
  for (guint i = 0; i < GROWTH; i++)
    self.small[i] = make_workload (kernel, shape->n_nodes);
  self.large = make_workload (kernel, n_large);
  if (table_measure (&row, &self) && !bench.is_alone)
    print_profile (&self, row);

  /* A repeat brings a warm-up, after which GLib's allocator has kept enough for either size. */
  row.name = memory_name;
  row.unit = "KiB";
  row.repeats = 2;
  row.ours = weigh_large;
  row.baseline = weigh_small;
  if (heap_is_watched ())
    table_measure (&row, &self);

  for (guint i = 0; i < GROWTH; i++)
    clear_workload (&self.small[i]);
  clear_workload (&self.large);
}

/* An executable with some nodes that write to one of two sets of buffers in turn. */
typedef struct
{
  CugGraphExec *exec;
  CugKernelNode *nodes[N_CHANGED_NODES];
  CugBuffer *outputs[2][N_CHANGED_NODES];
  guint turn;
} Changer;

typedef struct
{
  Changer parallel;
  Changer sequential;
} Changers;

static double
change_pointers (Changer *self)
{
  CugBuffer **outputs = self->outputs[++self->turn % 2];
  double start = bench_now ();

  for (guint i = 0; i < N_CHANGED_NODES; i++)
    assert_ok (cug_kernel_node_set_argument (self->nodes[i], 2, CUG_ARG (outputs[i]), &error));
  return (bench_now () - start) / N_CHANGED_NODES;
}

static double
change_parallel (gpointer self)
{
  return change_pointers (&((Changers *) self)->parallel);
}

static double
change_sequential (gpointer self)
{
  return change_pointers (&((Changers *) self)->sequential);
}

/* All nodes read one buffer, and each writes a buffer of its own. */
static CugGraph *
build_fan_out (guint n_nodes)
{
  g_autoptr (CugKernel) kernel = bench_compile (bench.device, source, "gather");
  g_autoptr (CugBuffer) input = bench_allocate (sizeof (guint));
  CugGraph *graph = checked (cug_graph_new (bench.device, &error));
  CugNode *last = NULL;

  for (guint i = 0; i < n_nodes; i++)
    {
      g_autoptr (CugBuffer) output = checked (
          cug_memory_resource_allocate (bench.memory, sizeof (guint), bench.stream, &error));

      last = CUG_NODE (checked (cug_graph_add_kernel (graph, &last, last != NULL, kernel, ONE,
                                                      CUG_ARGS (input, 0, output), &error)));
    }

  return graph;
}

static Changer
make_changer (CugGraph *graph, CugInstantiateFlags flags)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (graph);
  Changer self = { .exec = checked (cug_graph_instantiate (graph, flags, &error)) };

  for (guint i = 0; i < N_CHANGED_NODES; i++)
    {
      CugNode *defined = nodes->pdata[i * nodes->len / N_CHANGED_NODES];

      self.nodes[i] =
          CUG_KERNEL_NODE (checked (cug_graph_exec_get_node (self.exec, defined, &error)));
      self.outputs[0][i] = bench_allocate (sizeof (guint));
      self.outputs[1][i] = bench_allocate (sizeof (guint));
    }

  return self;
}

/* Also checks that a launch writes the buffers of the last turn, and not the others. */
static void
clear_changer (Changer *self)
{
  bench_time_replays (self->exec, 1);
  g_object_unref (self->exec);
  for (guint set = 0; set < 2; set++)
    for (guint i = 0; i < N_CHANGED_NODES; i++)
      {
        guint value;

        assert_ok (cug_buffer_read_data (self->outputs[set][i], &value, sizeof value, bench.stream,
                                         &error));
        g_assert_cmpuint (value, ==, self->turn > 0 && set == self->turn % 2);
        g_object_unref (self->outputs[set][i]);
      }
}

static void
measure_pointer_change (void)
{
  const Row row = {
    .name = "growth: change one pointer of 10000 nodes",
    .repeats = 21,
    .ours = change_parallel,
    .baseline = change_sequential,
    .baseline_name = "no PARALLEL",
    .target = TARGET_TIMES,
    .bound = 3,
    .on_any_device = TRUE,
  };
  g_autoptr (CugGraph) graph = NULL;
  Changers self;

  if (!table_wants (row.name))
    return;

  graph = build_fan_out (10000);
  self.parallel = make_changer (graph, CUG_INSTANTIATE_FLAGS_PARALLEL);
  self.sequential = make_changer (graph, CUG_INSTANTIATE_FLAGS_NONE);
  table_measure (&row, &self);
  clear_changer (&self.parallel);
  clear_changer (&self.sequential);
}

void
measure_growth (void)
{
  static const Shape shapes[] = {
    { .name = "on scattered cells", .n_nodes = 2000, .build = build_scattered },
    { .name = "writers, then readers", .n_nodes = 600, .build = build_writers_and_readers },
    { .name = "spliced in a chain",
      .n_nodes = 2000,
      .build = build_spliced,
      .counts_building = TRUE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++)
    measure_shape (&shapes[i]);
  measure_pointer_change ();
}
