/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tally.h"

static const char source[] =
    "__global__ void add (unsigned *total, const unsigned *step, unsigned factor, int count)\n"
    "{ if ((int) threadIdx.x < count) total[threadIdx.x] += factor * step[threadIdx.x]; }";

static CUdeviceptr
allocate_raw (guint value)
{
  CUdeviceptr address = 0;

  RAW (MemAllocFromPoolAsync, &address, sizeof value, bench.raw_pool, bench.raw_stream);
  RAW (MemsetD32Async, address, value, 1, bench.raw_stream);
  RAW (StreamSynchronize, bench.raw_stream);
  return address;
}

Tally *
tally_new (void)
{
  Tally *self = g_new0 (Tally, 1);
  guint64 handle;

  self->kernel = bench_compile (bench.device, source, "add");
  self->total = bench_allocate (sizeof (guint));
  self->step = bench_allocate (sizeof (guint));
  assert_ok (
      cug_buffer_write_data (self->step, &(guint){ 1 }, sizeof (guint), bench.stream, &error));
  assert_ok (handle = cug_kernel_get_handle (self->kernel, &error));

  bench_enter_context ();
  self->raw_function = cug_address_to_pointer (handle);
  self->raw_total = allocate_raw (0);
  self->raw_step = allocate_raw (1);
  self->raw_factor = self->raw_count = 1;
  self->raw_arguments[0] = &self->raw_total;
  self->raw_arguments[1] = &self->raw_step;
  self->raw_arguments[2] = &self->raw_factor;
  self->raw_arguments[3] = &self->raw_count;
  bench_leave_context ();

  return self;
}

void
tally_free (Tally *self)
{
  guint total;

  assert_ok (cug_buffer_read_data (self->total, &total, sizeof total, bench.stream, &error));
  g_assert_cmpuint (total, ==, self->expected);

  bench_enter_context ();
  RAW (MemcpyAsync, cug_pointer_to_address (&total), self->raw_total, sizeof total,
       bench.raw_stream);
  RAW (MemFreeAsync, self->raw_total, bench.raw_stream);
  RAW (MemFreeAsync, self->raw_step, bench.raw_stream);
  RAW (StreamSynchronize, bench.raw_stream);
  bench_leave_context ();
  if (!bench.is_alone)
    g_assert_cmpuint (total, ==, self->raw_expected);

  g_object_unref (self->kernel);
  g_object_unref (self->total);
  g_object_unref (self->step);
  g_free (self);
}

CugGraph *
tally_build (Tally *self, guint n_nodes, CugNode **last)
{
  CugNode *node = NULL;
  CugGraph *graph;

  assert_ok (graph = cug_graph_new (bench.device, &error));
  for (guint i = 0; i < n_nodes; i++)
    assert_ok (node = (CugNode *) cug_graph_add_kernel (graph, &node, i > 0, self->kernel,
                                                        CUG_LAUNCH_CONFIG (1, 1), TALLY_ARGS (self),
                                                        &error));

  if (last != NULL)
    *last = node;
  return graph;
}

CUgraphNodeParams
tally_describe_raw (Tally *self)
{
  CUgraphNodeParams node = { .type = CU_GRAPH_NODE_TYPE_KERNEL };

  node.kernel.func = self->raw_function;
  node.kernel.gridDimX = node.kernel.gridDimY = node.kernel.gridDimZ = 1;
  node.kernel.blockDimX = node.kernel.blockDimY = node.kernel.blockDimZ = 1;
  node.kernel.kernelParams = self->raw_arguments;
  return node;
}

CUgraph
tally_build_raw (Tally *self, guint n_nodes, CUgraphNode *last)
{
  CUgraphNodeParams parameters = tally_describe_raw (self);
  CUgraphNode node = NULL;
  CUgraph graph = NULL;

  self->raw_factor = 1;
  RAW (GraphCreate, &graph, 0);
  for (guint i = 0; i < n_nodes; i++)
    {
      CUgraphNode before = node;

      RAW (GraphAddNode, &node, graph, i > 0 ? &before : NULL, NULL, i > 0, &parameters);
    }

  if (last != NULL)
    *last = node;
  return graph;
}

CugGraphExec *
tally_instantiate (CugGraph *graph)
{
  CugGraphExec *exec;

  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  return exec;
}

CUgraphExec
tally_instantiate_raw (CUgraph graph)
{
  CUgraphExec exec = NULL;

  RAW (GraphInstantiateWithFlags, &exec, graph, 0);
  return exec;
}
