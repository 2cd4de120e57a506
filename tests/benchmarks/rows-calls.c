/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What one call costs the host. Batches are short enough that the device's queue never fills, and
 * the wait for the device is not timed. */

#include "tally.h"

#define SMALL 1024
#define LARGE 1048576
#define MARGIN 0.15

typedef struct _Calls Calls;

/* Makes @count calls, and returns whether all succeeded. */
typedef gboolean (*BatchFunc) (Calls *self, guint count);

typedef struct
{
  const char *name;
  BatchFunc ours;
  BatchFunc raw;
  guint batch;
  double margin;
  gboolean counts_allocations;
  guint n_nodes; /* of the graph that it needs */
  void (*check) (Calls *self);
  gboolean without_context; /* for information, so with no target */
} Call;

struct _Calls
{
  const Call *call;
  Tally *tally;

  CugBuffer *source, *destination;
  CugEvent *event;
  CugGraphExec *exec;
  CugKernelNode *node;

  CUdeviceptr raw_source, raw_destination;
  CUevent raw_event;
  CUgraph raw_graph;
  CUgraphExec raw_exec;
  CUgraphNode raw_node;
};

#define REPEAT(count, succeeds)                                                                    \
  for (guint i = 0; i < (count); i++)                                                              \
    if (!(succeeds))                                                                               \
      return FALSE;                                                                                \
  return TRUE

#define REPEAT_RAW(count, function, ...)                                                           \
  REPEAT (count, bench.driver->function (__VA_ARGS__) == CUDA_SUCCESS)

static GError *failure;

static gboolean
launch (Calls *self, guint count)
{
  self->tally->expected += count;
  REPEAT (count, cug_kernel_launch (self->tally->kernel, bench.stream, CUG_LAUNCH_CONFIG (1, 1),
                                    TALLY_ARGS (self->tally), &failure));
}

static gboolean
launch_raw (Calls *self, guint count)
{
  self->tally->raw_expected += count;
  REPEAT_RAW (count, LaunchKernel, self->tally->raw_function, 1, 1, 1, 1, 1, 1, 0, bench.raw_stream,
              self->tally->raw_arguments, NULL);
}

static gboolean
fill (Calls *self, guint count)
{
  REPEAT (count, cug_buffer_fill (self->destination, 0x5A5A5A5A, 4, bench.stream, &failure));
}

static gboolean
fill_raw (Calls *self, guint count)
{
  REPEAT_RAW (count, MemsetD32Async, self->raw_destination, 0x5A5A5A5A, SMALL / 4,
              bench.raw_stream);
}

static gboolean
copy (Calls *self, guint count)
{
  REPEAT (count, cug_buffer_copy_to (self->source, self->destination, bench.stream, &failure));
}

static gboolean
copy_raw (Calls *self, guint count)
{
  REPEAT_RAW (count, MemcpyDtoDAsync, self->raw_destination, self->raw_source, SMALL,
              bench.raw_stream);
}

static void
check_destination (Calls *self)
{
  guint8 bytes[SMALL];

  assert_ok (cug_buffer_read_data (self->destination, bytes, SMALL, bench.stream, &error));
  for (gsize i = 0; i < SMALL; i++)
    g_assert_cmphex (bytes[i], ==, 0x5A);
}

static gboolean
record (Calls *self, guint count)
{
  REPEAT (count, cug_stream_record_event (bench.stream, self->event, &failure));
}

static gboolean
record_raw (Calls *self, guint count)
{
  REPEAT_RAW (count, EventRecord, self->raw_event, bench.raw_stream);
}

static void
check_event (Calls *self)
{
  assert_ok (cug_event_is_done (self->event, &error));
}

static gboolean
replay (Calls *self, guint count)
{
  self->tally->expected += count * self->call->n_nodes;
  REPEAT (count, cug_graph_exec_launch (self->exec, bench.stream, &failure));
}

static gboolean
replay_raw (Calls *self, guint count)
{
  self->tally->raw_expected += count * self->call->n_nodes;
  REPEAT_RAW (count, GraphLaunch, self->raw_exec, bench.raw_stream);
}

static gboolean
update (Calls *self, guint count)
{
  REPEAT (count, cug_kernel_node_set_argument (self->node, TALLY_FACTOR, CUG_ARG (i), &failure));
}

static gboolean
update_raw (Calls *self, guint count)
{
  CUgraphNodeParams node = tally_describe_raw (self->tally);

  REPEAT (count, (self->tally->raw_factor = i,
                  bench.driver->GraphExecNodeSetParams (self->raw_exec, self->raw_node, &node) ==
                      CUDA_SUCCESS));
}

/* The node has the last value of a batch. */
static void
check_update (Calls *self)
{
  self->tally->expected += self->call->batch - 1;
  assert_ok (cug_graph_exec_launch (self->exec, bench.stream, &error));
}

static gboolean
allocate_once (void)
{
  g_autoptr (CugBuffer) buffer =
      cug_memory_resource_allocate (bench.memory, LARGE, bench.stream, &failure);

  return buffer != NULL;
}

static gboolean
allocate (Calls *self, guint count)
{
  REPEAT (count, allocate_once ());
}

static gboolean
allocate_raw (Calls *self, guint count)
{
  CUdeviceptr address;

  REPEAT (count, bench.driver->MemAllocFromPoolAsync (&address, LARGE, bench.raw_pool,
                                                      bench.raw_stream) == CUDA_SUCCESS &&
                     bench.driver->MemFreeAsync (address, bench.raw_stream) == CUDA_SUCCESS);
}

static const Call calls[] = {
  { "kernel launch", launch, launch_raw, 200, MARGIN, TRUE },
  { "kernel launch, no context current", launch, launch_raw, 200, .without_context = TRUE },
  { "fill 1 KiB", fill, fill_raw, 200, MARGIN, TRUE, .check = check_destination },
  { "copy 1 KiB", copy, copy_raw, 200, MARGIN, TRUE, .check = check_destination },
  { "event record", record, record_raw, 200, MARGIN, .check = check_event },
  { "graph launch, 1 node", replay, replay_raw, 200, MARGIN, TRUE, 1 },
  { "graph launch, 100 nodes", replay, replay_raw, 10, MARGIN, TRUE, 100 },
  { "update one argument", update, update_raw, 200, MARGIN, FALSE, 1, check_update },
  { "allocate and release 1 MiB", allocate, allocate_raw, 200, 0 },
};

static void
set_up (Calls *self)
{
  g_autoptr (CugGraph) graph = NULL;
  guint n_nodes = MAX (self->call->n_nodes, 1);
  CugNode *last;

  self->source = bench_allocate (SMALL);
  self->destination = bench_allocate (SMALL);
  assert_ok (cug_buffer_fill (self->source, 0x5A, 1, bench.stream, &error));
  assert_ok (self->event = cug_event_new (bench.device, CUG_EVENT_FLAGS_NONE, &error));
  graph = tally_build (self->tally, n_nodes, &last);
  self->exec = tally_instantiate (graph);
  assert_ok (self->node = CUG_KERNEL_NODE (cug_graph_exec_get_node (self->exec, last, &error)));

  bench_enter_context ();
  RAW (MemAllocFromPoolAsync, &self->raw_source, SMALL, bench.raw_pool, bench.raw_stream);
  RAW (MemAllocFromPoolAsync, &self->raw_destination, SMALL, bench.raw_pool, bench.raw_stream);
  RAW (MemsetD8Async, self->raw_source, 0x5A, SMALL, bench.raw_stream);
  RAW (EventCreate, &self->raw_event, CU_EVENT_DISABLE_TIMING);
  self->raw_graph = tally_build_raw (self->tally, n_nodes, &self->raw_node);
  self->raw_exec = tally_instantiate_raw (self->raw_graph);
  bench_leave_context ();
}

static void
tear_down (Calls *self)
{
  g_object_unref (self->exec);
  g_object_unref (self->event);
  g_object_unref (self->destination);
  g_object_unref (self->source);
  assert_ok (cug_device_collect (bench.device, TRUE, &error));

  bench_enter_context ();
  RAW (GraphExecDestroy, self->raw_exec);
  RAW (GraphDestroy, self->raw_graph);
  RAW (EventDestroy, self->raw_event);
  RAW (MemFreeAsync, self->raw_destination, bench.raw_stream);
  RAW (MemFreeAsync, self->raw_source, bench.raw_stream);
  bench_leave_context ();
}

static double
count_allocations (void)
{
  return (double) heap_count_allocations ();
}

/* How far a meter advances for each call of a batch. */
static double
run_batch (Calls *self, gboolean is_raw, double (*read_meter) (void))
{
  double start = read_meter ();
  gboolean succeeded = (is_raw ? self->call->raw : self->call->ours) (self, self->call->batch);
  double end = read_meter ();

  g_assert_no_error (failure);
  g_assert_true (succeeded);
  if (is_raw)
    RAW (StreamSynchronize, bench.raw_stream);
  else
    bench_synchronize ();

  return (end - start) / self->call->batch;
}

static double
time_ours (gpointer self)
{
  return run_batch (self, FALSE, bench_now);
}

static double
time_raw (gpointer self)
{
  return run_batch (self, TRUE, bench_now);
}

static double
count_ours (gpointer self)
{
  return run_batch (self, FALSE, count_allocations);
}

static double
count_raw (gpointer self)
{
  return run_batch (self, TRUE, count_allocations);
}

gpointer
raw_call_new (const char *name)
{
  for (const Call *call = calls; call < calls + G_N_ELEMENTS (calls); call++)
    if (g_str_equal (call->name, name))
      {
        Calls *self = g_new0 (Calls, 1);

        assert_ok (bench.device = cug_device_get_default (&error));
        bench_open ();
        self->call = call;
        self->tally = tally_new ();
        set_up (self);
        return self;
      }

  return NULL;
}

double
raw_call_sample (gpointer call)
{
  return time_raw (call);
}

void
raw_call_free (gpointer call)
{
  Calls *self = call;

  tear_down (self);
  tally_free (self->tally);
  g_free (self);
  bench_close ();
}

void
measure_calls (void)
{
  g_autoptr (Tally) tally = NULL;

  for (const Call *call = calls; call < calls + G_N_ELEMENTS (calls); call++)
    {
      g_autofree char *heap_name = g_strconcat (call->name, ": heap", NULL);
      Row time = { call->name,
                   "us",
                   bench.on_gpu ? 201 : 51,
                   time_ours,
                   time_raw,
                   .target = call->without_context ? TARGET_NONE : TARGET_OVER,
                   call->margin,
                   .without_context = call->without_context };
      /* What the driver allocates is on both sides, so any excess is ours. */
      Row heap = { heap_name, "allocs", 21, count_ours, count_raw, .target = TARGET_OVER, 0 };
      gboolean counts = call->counts_allocations && heap_is_watched () && table_wants (heap_name);
      Calls self = { call };

      if (!table_wants (call->name) && !counts)
        continue;

      self.tally = tally = tally != NULL ? tally : tally_new ();
      set_up (&self);
      table_measure (&time, &self);
      if (counts)
        table_measure (&heap, &self);
      if (call->check != NULL)
        call->check (&self);
      tear_down (&self);
    }
}
