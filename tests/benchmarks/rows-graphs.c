/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Large graphs: building, updating, and running sequential code side by side. */

#include "tally.h"

#define N_CHAINS 16
#define CHAIN_LENGTH 8
#define N_REPLAYS 5

typedef struct
{
  Tally *tally;
  guint n_nodes; /* of the smaller graphs; the larger have ten times as many */
  guint factor;

  CugGraph *graph;
  CugGraphExec *exec;
  CugNode *node;
  CUgraph raw_graph;
  CUgraphExec raw_exec;
  CUgraphNode raw_node;
} Graphs;

static void
collect (void)
{
  assert_ok (cug_device_collect (bench.device, TRUE, &error));
}

static double
now_in_ms (void)
{
  return bench_now () / 1000;
}

/* How far a meter advances while a graph is made. */
static double
build (Graphs *self, guint n_nodes, gboolean instantiates, double (*read_meter) (void))
{
  double start = read_meter ();
  CugGraph *graph = tally_build (self->tally, n_nodes, NULL);
  CugGraphExec *exec = instantiates ? tally_instantiate (graph) : NULL;
  double end = read_meter ();

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, n_nodes);
  if (exec != NULL)
    {
      self->tally->expected += n_nodes;
      bench_time_replays (exec, 1);
      g_object_unref (exec);
    }

  g_object_unref (graph);
  collect ();
  return end - start;
}

static double
build_raw (Graphs *self, double (*read_meter) (void))
{
  double start = read_meter ();
  CUgraph graph = tally_build_raw (self->tally, self->n_nodes, NULL);
  CUgraphExec exec = tally_instantiate_raw (graph);
  double end = read_meter ();

  RAW (GraphExecDestroy, exec);
  RAW (GraphDestroy, graph);
  return end - start;
}

#define DEFINE_SAMPLE(name, expression)                                                            \
  static double name (gpointer data)                                                               \
  {                                                                                                \
    Graphs *self = data;                                                                           \
    return expression;                                                                             \
  }

/* clang-format off */
DEFINE_SAMPLE (build_small, build (self, self->n_nodes, FALSE, now_in_ms))
DEFINE_SAMPLE (build_large, build (self, 10 * self->n_nodes, FALSE, now_in_ms))
DEFINE_SAMPLE (instantiate_small, build (self, self->n_nodes, TRUE, now_in_ms))
DEFINE_SAMPLE (instantiate_large, build (self, 10 * self->n_nodes, TRUE, now_in_ms))
DEFINE_SAMPLE (instantiate_raw, build_raw (self, now_in_ms))
DEFINE_SAMPLE (weigh_graph,
               build (self, 10 * self->n_nodes, FALSE, heap_get_bytes_in_use) / self->n_nodes / 10)
DEFINE_SAMPLE (weigh_exec, build (self, self->n_nodes, TRUE, heap_get_bytes_in_use) / self->n_nodes)
DEFINE_SAMPLE (weigh_raw, build_raw (self, heap_get_bytes_in_use) / self->n_nodes)
/* clang-format on */

static double
update (gpointer data)
{
  Graphs *self = data;
  double start = bench_now ();

  self->factor++;
  assert_ok (cug_kernel_node_set_argument (CUG_KERNEL_NODE (self->node), TALLY_FACTOR,
                                           CUG_ARG (self->factor), &error));
  assert_ok (cug_graph_exec_update (self->exec, self->graph, &error));
  return bench_now () - start;
}

static double
update_raw (gpointer data)
{
  Graphs *self = data;
  CUgraphNodeParams node = tally_describe_raw (self->tally);
  CUgraphExecUpdateResultInfo result;
  double start = bench_now ();

  self->tally->raw_factor++;
  RAW (GraphNodeSetParams, self->raw_node, &node);
  RAW (GraphExecUpdate, self->raw_exec, self->raw_graph, &result);
  return bench_now () - start;
}

static void
measure_update (Graphs *self, Row *row)
{
  /* The CPU device has no such call. */
  if (!bench.is_alone && bench.driver->GraphExecUpdate == NULL)
    *row = (Row){ row->name, row->unit, row->repeats, row->ours };

  self->graph = tally_build (self->tally, self->n_nodes, &self->node);
  self->exec = tally_instantiate (self->graph);
  bench_enter_context ();
  self->raw_graph = tally_build_raw (self->tally, self->n_nodes, &self->raw_node);
  self->raw_exec = tally_instantiate_raw (self->raw_graph);
  bench_leave_context ();

  table_measure (row, self);

  self->tally->expected += self->n_nodes - 1 + self->factor;
  bench_time_replays (self->exec, 1);
  g_clear_object (&self->exec);
  g_clear_object (&self->graph);

  self->tally->raw_expected += self->n_nodes - 1 + self->tally->raw_factor;
  bench_enter_context ();
  RAW (GraphLaunch, self->raw_exec, bench.raw_stream);
  RAW (StreamSynchronize, bench.raw_stream);
  RAW (GraphExecDestroy, self->raw_exec);
  RAW (GraphDestroy, self->raw_graph);
  bench_leave_context ();
}

static void
measure_large_graphs (void)
{
  Graphs self = { .n_nodes = bench.on_gpu ? 10000 : 2000 };
  g_autofree char *small = g_strdup_printf ("%u nodes", self.n_nodes);
  g_autofree char *large = g_strdup_printf ("%u nodes", 10 * self.n_nodes);
  /* Memory comes first: later, GLib's allocator would serve nodes from what it has kept. */
  const struct
  {
    const char *size;
    Row row;
  } rows[] = {
    { small,
      { "memory a node, instantiated", "bytes", 1, weigh_exec, weigh_raw, NULL, TARGET_OVER,
        1024 } },
    { large, { "memory a node", "bytes", 1, weigh_graph, NULL, NULL, TARGET_AT_MOST, 1024, TRUE } },
    { large, { "build", "ms", 7, build_large, build_small, small, TARGET_TIMES, 12, TRUE } },
    { small, { "build and instantiate", "ms", 5, instantiate_small, instantiate_raw } },
    { large,
      { "build and instantiate", "ms", 3, instantiate_large, instantiate_small, small, TARGET_TIMES,
        12 } },
    { small,
      { "update(graph), one change", "us", 21, update, update_raw, NULL, TARGET_FASTER, 10 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++)
    {
      g_autofree char *name = g_strconcat (rows[i].size, ": ", rows[i].row.name, NULL);
      Row row = rows[i].row;

      row.name = name;
      if (!table_wants (name) || (g_str_equal (row.unit, "bytes") && !heap_is_watched ()))
        continue;

      if (self.tally == NULL)
        self.tally = tally_new ();
      if (row.ours == update)
        measure_update (&self, &row);
      else
        table_measure (&row, &self);
    }

  g_clear_pointer (&self.tally, tally_free);
}

/* The value is read before the wait and written after it, so two steps that overlap show. */
static const char chain_source[] =
    "__device__ long long nanoseconds ()\n"
    "{\n"
    "#ifdef __CUG_CPU__\n"
    "  return clock64 ();\n"
    "#else\n"
    "  long long now;\n"
    "  asm volatile (\"mov.u64 %0, %%globaltimer;\" : \"=l\"(now));\n"
    "  return now;\n"
    "#endif\n"
    "}\n"
    "__global__ void advance (volatile unsigned *value, unsigned step)\n"
    "{\n"
    "  long long start = nanoseconds ();\n"
    "  unsigned before = *value;\n"
    "  while (nanoseconds () - start < 10000) {}\n"
    "  *value = 3 * before + step;\n"
    "}\n";

typedef struct
{
  CugGraphExec *parallel;
  CugGraphExec *sequential;
} Chains;

static double
replay_parallel (gpointer self)
{
  return bench_time_replays (((Chains *) self)->parallel, N_REPLAYS);
}

static double
replay_sequential (gpointer self)
{
  return bench_time_replays (((Chains *) self)->sequential, N_REPLAYS);
}

static CugGraph *
capture_chains (CugBuffer *values)
{
  g_autoptr (CugKernel) kernel = bench_compile (bench.device, chain_source, "advance");
  g_autoptr (CugGraphBuilder) builder = NULL;
  CugGraph *graph;

  assert_ok (builder = cug_graph_builder_new (bench.device, &error));
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  for (guint chain = 0; chain < N_CHAINS; chain++)
    {
      g_autoptr (CugBuffer) value = NULL;

      assert_ok (value = cug_buffer_slice (values, chain * sizeof (guint), sizeof (guint), &error));
      for (guint step = 0; step < CHAIN_LENGTH; step++)
        assert_ok (cug_kernel_launch (kernel, CUG_STREAM (builder), CUG_LAUNCH_CONFIG (1, 1),
                                      CUG_ARGS (value, chain + step), &error));
    }

  assert_ok (graph = cug_graph_builder_end (builder, &error));
  return graph;
}

static void
check_chains (CugBuffer *values, guint64 n_launches)
{
  guint actual[N_CHAINS];

  assert_ok (cug_buffer_read_data (values, actual, sizeof actual, bench.stream, &error));
  for (guint chain = 0; chain < N_CHAINS; chain++)
    {
      guint expected = 0;

      for (guint64 i = 0; i < n_launches * CHAIN_LENGTH; i++)
        expected = 3 * expected + chain + i % CHAIN_LENGTH;
      g_assert_cmpuint (actual[chain], ==, expected);
    }
}

static void
measure_chains (void)
{
  const Row row = { "16 chains of 8 kernels of 10 us, PARALLEL",
                    "us",
                    21,
                    replay_parallel,
                    replay_sequential,
                    "without it",
                    TARGET_FASTER,
                    7 };
  g_autoptr (CugBuffer) values = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) parallel = NULL, sequential = NULL;

  if (!table_wants (row.name))
    return;

  values = bench_allocate (N_CHAINS * sizeof (guint));
  graph = capture_chains (values);
  sequential = tally_instantiate (graph);
  assert_ok (parallel = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_PARALLEL, &error));

  table_measure (&row, &(Chains){ parallel, sequential });
  check_chains (values, cug_graph_exec_get_launch_count (parallel) +
                            cug_graph_exec_get_launch_count (sequential));
}

void
measure_graphs (void)
{
  measure_large_graphs ();
  measure_chains ();
}
