/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Once it has warmed up, launch_with() allocates nothing but what the driver does. */

#include "benchmarks/bench.h"
#include "ports.h"

#define N_LAUNCHES 100

static CugDriver real;
static _Thread_local guint64 n_by_driver;

#define DEFINE_COUNTED(name, parameters, arguments)                                                \
  static CUresult counted_##name parameters                                                        \
  {                                                                                                \
    guint64 before = heap_count_allocations ();                                                    \
    CUresult result = real.name arguments;                                                         \
    n_by_driver += heap_count_allocations () - before;                                             \
    return result;                                                                                 \
  }

DEFINE_COUNTED (GraphLaunch, (CUgraphExec exec, CUstream stream), (exec, stream))
DEFINE_COUNTED (EventRecord, (CUevent event, CUstream stream), (event, stream))
DEFINE_COUNTED (GraphExecNodeSetParams,
                (CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *parameters),
                (exec, node, parameters))

/* Gives the number of allocations that the library made. */
static guint64
launch_both_ways (CugGraphExec *exec, CugStream *stream, CugBuffer *a, CugBuffer *b)
{
  guint64 before = heap_count_allocations () - n_by_driver, count;

  for (int i = 0; i < N_LAUNCHES; i++)
    {
      CugBuffer *in = i % 2 ? b : a, *out = i % 2 ? a : b;

      assert_ok (cug_graph_exec_launch_with (exec, stream, CUG_NAMES ("x", "y", "k"),
                                             CUG_ARGS (in, out, i % 2), &error));
    }

  count = heap_count_allocations () - n_by_driver - before;
  assert_ok (cug_stream_synchronize (stream, &error));
  return count;
}

static void
test_steady_launch_with_allocates_nothing (CugInstantiateFlags flags)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver;
  g_autoptr (CugBuffer) a = new_number (0), b = new_number (0), hidden = NULL;
  g_autoptr (CugGraph) graph = new_graph ();
  CugPort *k = add_input (graph, "k", 0);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  guint64 count;

  if (!heap_is_watched ())
    {
      g_test_skip ("This build cannot count allocations");
      return;
    }

  hidden = new_temporary (graph, 4);
  add_step (graph, a, hidden, k);
  add_step (graph, hidden, b, 0);
  add_input (graph, "x", a);
  add_output (graph, "y", b);
  exec = instantiate (graph, flags);
  launch_both_ways (exec, stream, a, b);

  real = *table;
  table->GraphLaunch = counted_GraphLaunch;
  table->EventRecord = counted_EventRecord;
  table->GraphExecNodeSetParams = counted_GraphExecNodeSetParams;
  count = launch_both_ways (exec, stream, a, b);
  *table = real;

  g_assert_cmpuint (count, ==, 0);
  g_assert_cmpint (read_number (a), ==, N_LAUNCHES);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_test_for_each_flag ("/port-heap/steady-launch-with-allocates-nothing",
                          test_steady_launch_with_allocates_nothing);

  return g_test_run ();
}
