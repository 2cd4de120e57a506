/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What it costs the host to give a graph other memory. Every call changes the addresses, since two
 * sets of buffers take turns. */

#include "bench.h"

#define BATCH 200
#define ONE CUG_LAUNCH_CONFIG (1, 1)

static const char source[] =
    "__global__ void accumulate (const unsigned *in, unsigned *out) { *out += *in; }\n"
    "__global__ void relay (const unsigned *in, unsigned *out) { *out = *in; }";

static CugBuffer *
allocate_word (guint value)
{
  CugBuffer *buffer = bench_allocate (sizeof value);

  assert_ok (cug_buffer_write_data (buffer, &value, sizeof value, bench.stream, &error));
  bench_synchronize ();
  return buffer;
}

static guint
read_word (CugBuffer *buffer)
{
  guint value;

  assert_ok (cug_buffer_read_data (buffer, &value, sizeof value, bench.stream, &error));
  return value;
}

/* One kernel reads the input, and a second adds that to the output. Input i holds i + 1. */
typedef struct
{
  CugKernel *kernels[2];
  CugBuffer *inputs[2];
  CugBuffer *between;
  CugBuffer *outputs[2];
  guint n_batches;

  CugGraphExec *exec;

  CUgraph raw_graph;
  CUgraphExec raw_exec;
  CUgraphNode raw_nodes[2];
  CUgraphNodeParams raw_parameters[2];
  CUdeviceptr raw_inputs[2];
  CUdeviceptr raw_outputs[2];
  CUdeviceptr raw_addresses[3]; /* the input, what is between, and the output */
  gpointer raw_arguments[3];    /* point to those */
} Feed;

static Feed *
feed_new (void)
{
  Feed *self = g_new0 (Feed, 1);

  self->kernels[0] = bench_compile (bench.device, source, "relay");
  self->kernels[1] = bench_compile (bench.device, source, "accumulate");
  self->between = allocate_word (0);
  for (guint i = 0; i < 2; i++)
    {
      self->inputs[i] = allocate_word (i + 1);
      self->outputs[i] = allocate_word (0);
    }

  return self;
}

static void
instantiate_feed (Feed *self)
{
  g_autoptr (CugGraph) graph = checked (cug_graph_new (bench.device, &error));
  CugNode *first;

  assert_ok (cug_graph_add_input (graph, "x", CUG_ARG (self->inputs[1]), &error));
  assert_ok (cug_graph_add_output (graph, "y", CUG_ARG (self->outputs[1]), &error));
  first = CUG_NODE (checked (cug_graph_add_kernel (
      graph, NULL, 0, self->kernels[0], ONE, CUG_ARGS (self->inputs[1], self->between), &error)));
  assert_ok (cug_graph_add_kernel (graph, &first, 1, self->kernels[1], ONE,
                                   CUG_ARGS (self->between, self->outputs[1]), &error));
  self->exec = checked (cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
}

/* The raw side keeps its nodes and their parameters, so that it only has to store two addresses. */
static void
instantiate_raw_feed (Feed *self)
{
  for (guint i = 0; i < 2; i++)
    {
      self->raw_inputs[i] = cug_buffer_get_address (self->inputs[i]);
      self->raw_outputs[i] = cug_buffer_get_address (self->outputs[i]);
    }

  self->raw_addresses[0] = self->raw_inputs[1];
  self->raw_addresses[1] = cug_buffer_get_address (self->between);
  self->raw_addresses[2] = self->raw_outputs[1];
  for (guint i = 0; i < 3; i++)
    self->raw_arguments[i] = &self->raw_addresses[i];

  bench_enter_context ();
  RAW (GraphCreate, &self->raw_graph, 0);
  for (guint i = 0; i < 2; i++)
    {
      CUgraphNodeParams *node = &self->raw_parameters[i];
      guint64 function = checked (cug_kernel_get_handle (self->kernels[i], &error));

      node->type = CU_GRAPH_NODE_TYPE_KERNEL;
      node->kernel.func = cug_address_to_pointer (function);
      node->kernel.gridDimX = node->kernel.gridDimY = node->kernel.gridDimZ = 1;
      node->kernel.blockDimX = node->kernel.blockDimY = node->kernel.blockDimZ = 1;
      node->kernel.kernelParams = &self->raw_arguments[i];
      RAW (GraphAddNode, &self->raw_nodes[i], self->raw_graph, i > 0 ? self->raw_nodes : NULL, NULL,
           i, node);
    }

  RAW (GraphInstantiateWithFlags, &self->raw_exec, self->raw_graph, 0);
  bench_leave_context ();
}

/* Also checks that each launch added the right input to the right output. */
static void
feed_free (Feed *self)
{
  if (self->raw_exec != NULL)
    {
      bench_enter_context ();
      RAW (GraphExecDestroy, self->raw_exec);
      RAW (GraphDestroy, self->raw_graph);
      bench_leave_context ();
    }

  g_clear_object (&self->exec);
  g_object_unref (self->between);
  for (guint i = 0; i < 2; i++)
    {
      g_assert_cmpuint (read_word (self->outputs[i]), ==, self->n_batches * (BATCH / 2) * (i + 1));
      g_object_unref (self->outputs[i]);
      g_object_unref (self->inputs[i]);
      g_object_unref (self->kernels[i]);
    }

  g_free (self);
}

/* How far a meter advances for each launch of a batch. The wait for the device is left out. */
static double
feed_batch (Feed *self, double (*read_meter) (void))
{
  g_autoptr (GError) error = NULL;
  double start = read_meter (), end;

  for (guint i = 0; i < BATCH && error == NULL; i++)
    cug_graph_exec_launch_with (self->exec, bench.stream, CUG_NAMES ("x", "y"),
                                CUG_ARGS (self->inputs[i % 2], self->outputs[i % 2]), &error);

  end = read_meter ();
  g_assert_no_error (error);
  bench_synchronize ();
  self->n_batches++;
  return (end - start) / BATCH;
}

static double
feed_raw_batch (Feed *self, double (*read_meter) (void))
{
  double start = read_meter (), end;

  for (guint i = 0; i < BATCH; i++)
    {
      self->raw_addresses[0] = self->raw_inputs[i % 2];
      self->raw_addresses[2] = self->raw_outputs[i % 2];
      RAW (GraphExecNodeSetParams, self->raw_exec, self->raw_nodes[0], &self->raw_parameters[0]);
      RAW (GraphExecNodeSetParams, self->raw_exec, self->raw_nodes[1], &self->raw_parameters[1]);
      RAW (GraphLaunch, self->raw_exec, bench.raw_stream);
    }

  end = read_meter ();
  RAW (StreamSynchronize, bench.raw_stream);
  self->n_batches++;
  return (end - start) / BATCH;
}

static double
count_allocations (void)
{
  return (double) heap_count_allocations ();
}

static double
time_feed (gpointer self)
{
  return feed_batch (self, bench_now);
}

static double
time_raw_feed (gpointer self)
{
  return feed_raw_batch (self, bench_now);
}

static double
count_feed (gpointer self)
{
  return feed_batch (self, count_allocations);
}

static double
count_raw_feed (gpointer self)
{
  return feed_raw_batch (self, count_allocations);
}

gpointer
raw_feed_new (void)
{
  Feed *self;

  bench.device = checked (cug_device_get_default (&error));
  bench_open ();
  self = feed_new ();
  instantiate_raw_feed (self);
  return self;
}

double
raw_feed_sample (gpointer feed)
{
  return time_raw_feed (feed);
}

void
raw_feed_free (gpointer feed)
{
  feed_free (feed);
  bench_close ();
}

static void
measure_feed (void)
{
  const Row time = {
    .name = "dataflow: set 2 ports, launch",
    .repeats = bench.on_gpu ? 201 : 51,
    .ours = time_feed,
    .baseline = time_raw_feed,
    .target = TARGET_OVER,
    .bound = 1,
  };
  /* What the driver allocates is on both sides, so any excess is ours. */
  const Row heap = {
    .name = "dataflow: set 2 ports, launch: heap",
    .unit = "allocs",
    .repeats = 21,
    .ours = count_feed,
    .baseline = count_raw_feed,
    .target = TARGET_OVER,
    .bound = 0,
  };
  Feed *self;

  if (!table_wants (time.name) && !table_wants (heap.name))
    return;

  self = feed_new ();
  instantiate_feed (self);
  instantiate_raw_feed (self);
  table_measure (&time, self);
  if (heap_is_watched ())
    table_measure (&heap, self);
  feed_free (self);
}

/* A chain of kernels that each add to a total. The one in the middle reads a port. */
typedef struct
{
  guint n_nodes;
  CugBuffer *inputs[2]; /* input i holds i + 1 */
  CugBuffer *total;
  CugGraphExec *exec;
  CugPort *port;
} Chain;

typedef struct
{
  Chain small;
  Chain large;
} Chains;

static Chain
make_chain (guint n_nodes)
{
  g_autoptr (CugKernel) kernel = bench_compile (bench.device, source, "accumulate");
  g_autoptr (CugGraph) graph = checked (cug_graph_new (bench.device, &error));
  g_autoptr (CugBuffer) one = allocate_word (1);
  CugNode *last = NULL;
  Chain self = {
    .n_nodes = n_nodes,
    .inputs = { allocate_word (1), allocate_word (2) },
    .total = allocate_word (0),
  };

  assert_ok (cug_graph_add_input (graph, "x", CUG_ARG (self.inputs[0]), &error));
  for (guint i = 0; i < n_nodes; i++)
    {
      CugBuffer *input = i == n_nodes / 2 ? self.inputs[0] : one;

      last = CUG_NODE (checked (cug_graph_add_kernel (graph, &last, last != NULL, kernel, ONE,
                                                      CUG_ARGS (input, self.total), &error)));
    }

  self.exec = checked (cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  self.port = checked (cug_graph_exec_get_port (self.exec, "x", &error));
  bench_time_replays (self.exec, 1);
  return self;
}

/* Also checks that a second launch reads the input that was set last. */
static void
clear_chain (Chain *self)
{
  bench_time_replays (self->exec, 1);
  g_assert_cmpuint (read_word (self->total), ==, 2 * self->n_nodes + 1);
  g_object_unref (self->exec);
  g_object_unref (self->total);
  g_object_unref (self->inputs[0]);
  g_object_unref (self->inputs[1]);
}

static double
time_setting (Chain *self)
{
  double start = bench_now ();

  for (guint i = 0; i < BATCH; i++)
    assert_ok (cug_port_set_buffer (self->port, self->inputs[i % 2], &error));
  return (bench_now () - start) / BATCH;
}

static double
set_in_small (gpointer self)
{
  return time_setting (&((Chains *) self)->small);
}

static double
set_in_large (gpointer self)
{
  return time_setting (&((Chains *) self)->large);
}

static void
measure_setting (void)
{
  const Row row = {
    .name = "dataflow: set a port of 10000 nodes",
    .repeats = 101,
    .ours = set_in_large,
    .baseline = set_in_small,
    .baseline_name = "10 nodes",
    .target = TARGET_TIMES,
    .bound = 1.5,
    .on_any_device = TRUE,
  };
  Chains self;

  if (!table_wants (row.name))
    return;

  self.small = make_chain (10);
  self.large = make_chain (10000);
  table_measure (&row, &self);
  clear_chain (&self.small);
  clear_chain (&self.large);
}

void
measure_ports (void)
{
  measure_feed ();
  measure_setting ();
}
