/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tally.h"

/* Graphs that are derived with a flag, beside the same graphs without it. */

#define SMALL 1024
#define LENGTH 100

typedef struct
{
  CugGraphExec *with;
  CugGraphExec *without;
} Pair;

static double
replay_with (gpointer pair)
{
  return bench_time_replays (((Pair *) pair)->with, 50);
}

static double
replay_without (gpointer pair)
{
  return bench_time_replays (((Pair *) pair)->without, 50);
}

/* Returns how often the graph was launched. */
static guint64
compare (const char *name, CugGraph *graph, CugInstantiateFlags flag)
{
  const Row row = { name, "us", 21, replay_with, replay_without, "without it", TARGET_FASTER, 1 };
  g_autoptr (CugGraphExec) without = tally_instantiate (graph);
  g_autoptr (CugGraphExec) with = NULL;

  assert_ok (with = cug_graph_instantiate (graph, flag, &error));
  table_measure (&row, &(Pair){ with, without });
  return cug_graph_exec_get_launch_count (with) + cug_graph_exec_get_launch_count (without);
}

static void
measure_chain (const char *name)
{
  g_autoptr (Tally) tally = tally_new ();
  CugNode *last;
  g_autoptr (CugGraph) graph = tally_build (tally, LENGTH, &last);

  tally->expected += LENGTH * compare (name, graph, CUG_INSTANTIATE_FLAGS_OVERLAP);
}

static void
check_bytes (CugBuffer *buffer, guint8 expected)
{
  guint8 bytes[SMALL];

  assert_ok (cug_buffer_read_data (buffer, bytes, SMALL, bench.stream, &error));
  for (gsize i = 0; i < SMALL; i++)
    g_assert_cmphex (bytes[i], ==, expected);
}

static void
measure_fills (const char *name)
{
  g_autoptr (CugBuffer) buffer = bench_allocate (SMALL);
  g_autoptr (CugGraph) graph = NULL;
  CugNode *last = NULL;

  assert_ok (graph = cug_graph_new (bench.device, &error));
  for (guint i = 1; i <= LENGTH; i++)
    assert_ok (
        last = CUG_NODE (cug_graph_add_memset (graph, &last, last != NULL, buffer, i, 1, &error)));

  compare (name, graph, CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS);
  check_bytes (buffer, LENGTH);
}

static void
measure_round_trip (const char *name)
{
  g_autoptr (CugBuffer) between = bench_allocate (SMALL), in = NULL, out = NULL;
  g_autoptr (CugMemoryResource) pinned = NULL;
  g_autoptr (Tally) tally = tally_new ();
  CugNode *kernel, *upload;
  g_autoptr (CugGraph) graph = tally_build (tally, 1, &kernel);

  assert_ok (pinned = cug_pinned_memory_resource_new (bench.device, &error));
  assert_ok (in = cug_memory_resource_allocate (pinned, SMALL, NULL, &error));
  assert_ok (out = cug_memory_resource_allocate (pinned, SMALL, NULL, &error));
  assert_ok (cug_buffer_fill (in, 0x5A, 1, bench.stream, &error));
  assert_ok (upload = CUG_NODE (cug_graph_add_memcpy (graph, NULL, 0, between, in, -1, &error)));
  assert_ok (cug_graph_add_edge (graph, upload, kernel, &error));
  assert_ok (cug_graph_add_memcpy (graph, &kernel, 1, out, between, -1, &error));

  tally->expected += compare (name, graph, CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS);
  check_bytes (out, 0x5A);
}

void
measure_lowering (void)
{
  const struct
  {
    const char *name;
    void (*measure) (const char *name);
  } rows[] = {
    { "chain of 100 kernels, OVERLAP", measure_chain },
    { "chain of 100 fills, SMALL_AS_KERNELS", measure_fills },
    { "1 KiB up, kernel, down, SMALL_AS_KERNELS", measure_round_trip },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++)
    if (table_wants (rows[i].name))
      rows[i].measure (rows[i].name);
}
