/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Work keeps the priority of the stream that it was captured from. */

#include "spy.h"

#define URGENT (-1)

static CugStream *
new_stream (int priority)
{
  return checked (cug_stream_new_with_priority (test_get_device (), priority, &error));
}

static CugGraphBuilder *
begin_capture (int priority)
{
  g_autoptr (CugStream) stream = new_stream (priority);
  CugGraphBuilder *builder = checked (cug_graph_builder_new_for_stream (stream, &error));

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  return builder;
}

/* Brings a new stream into the capture. */
static CugStream *
branch_off (CugGraphBuilder *builder, int priority)
{
  g_autoptr (CugEvent) event = checked (cug_stream_record (CUG_STREAM (builder), &error));
  CugStream *branch = new_stream (priority);

  assert_ok (cug_stream_wait_event (branch, event, &error));
  return branch;
}

/* The graph appends 1 and 2, with these priorities, whatever the flags. */
static void
assert_priorities (CugGraph *graph, CugBuffer *log, int first, int second)
{
  const CugInstantiateFlags flags[] = { IN_PLACE, OPTIMIZE };

  for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)
    {
      g_autoptr (CugGraphExec) exec = NULL;

      spy_start ();
      exec = instantiate (graph, flags[i]);
      spy_stop ();
      g_assert_cmpint (spied.uses_priorities, ==, first != 0 || second != 0);
      g_assert_cmpint (spied.kernels[1].priority, ==, first);
      g_assert_cmpint (spied.kernels[2].priority, ==, second);
      g_assert_cmpint (launch_and_take (exec, log), ==, 12);
    }
}

static CugGraph *
capture_with_branch (CugBuffer *log, int priority)
{
  g_autoptr (CugGraphBuilder) builder = begin_capture (0);
  g_autoptr (CugStream) branch = NULL;

  enqueue_append (builder, log, 1);
  branch = branch_off (builder, priority);
  enqueue_append (branch, log, 2);
  assert_ok (cug_graph_builder_join (builder, branch, &error));
  return end_capture (builder);
}

static void
test_our_kernels_keep_theirs (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) plain = capture_with_branch (log, 0),
                       graph = capture_with_branch (log, URGENT);
  g_autoptr (CugGraph) clone = checked (cug_graph_clone (graph, &error)), parent = new_graph ();

  assert_ok (cug_graph_add_child_graph (parent, ROOT, graph, &error));
  assert_priorities (plain, log, 0, 0);
  assert_priorities (graph, log, 0, URGENT);
  assert_priorities (clone, log, 0, URGENT);
  assert_priorities (parent, log, 0, URGENT);
}

static void
test_foreign_kernels_keep_theirs (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugStream) side = new_stream (URGENT);
  g_autoptr (CugGraphBuilder) builder = begin_capture (0);
  CUstream stream = get_handle (builder), branch = get_handle (side);
  g_autoptr (CugGraph) graph = NULL;

  foreign_append (stream, cug_buffer_get_address (log), 1);
  foreign_wait (branch, stream);
  foreign_append (branch, cug_buffer_get_address (log), 2);
  foreign_wait (stream, branch);
  graph = end_capture (builder);
  assert_priorities (graph, log, 0, URGENT);
}

static void
test_fork_has_its_builders (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraphBuilder) builder = begin_capture (URGENT), fork = NULL;
  g_autoptr (CugGraph) graph = NULL;

  enqueue_append (builder, log, 1);
  fork = checked (cug_graph_builder_fork (builder, &error));
  enqueue_append (fork, log, 2);
  assert_ok (cug_graph_builder_join (builder, CUG_STREAM (fork), &error));
  graph = end_capture (builder);
  assert_priorities (graph, log, URGENT, URGENT);
}

static void
test_update_brings_new_ones (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) plain = capture_with_branch (log, 0),
                       urgent = capture_with_branch (log, URGENT);
  g_autoptr (CugGraphExec) exec = NULL;

  spy_start ();
  exec = instantiate (plain, IN_PLACE);
  assert_ok (cug_graph_exec_update (exec, urgent, &error));
  spy_stop ();
  g_assert_true (spied.uses_priorities);
  g_assert_cmpint (spied.kernels[2].priority, ==, URGENT);
  g_assert_cmpint (launch_and_take (exec, log), ==, 12);
}

/* `crowd` has many times more blocks than a GPU can hold, and counts those that have started. `look`
 * is launched once some have. With no priority it would get its turn after the last of them. */
static const char race_source[] =
    "__global__ void crowd (int *started) {\n"
    "  if (threadIdx.x == 0) atomicAdd (started, 1);\n"
    "  for (long long start = clock64 (); clock64 () - start < 500000;) {}\n"
    "}\n"
    "__global__ void await_crowd (int *started) {\n"
    "  for (int i = 0; i < 100000 && atomicAdd (started, 0) == 0; i++) __nanosleep (10000);\n"
    "}\n"
    "__global__ void look (int *started, int *seen) {\n"
    "  if (threadIdx.x == 0) *seen = atomicAdd (started, 0);\n"
    "}\n";

static void
test_urgent_kernel_overtakes (void)
{
  const guint n_blocks = 1 << 16;
  g_autoptr (CugKernel) crowd = NULL, await_crowd = NULL, look = NULL;
  g_autoptr (CugBuffer) started = new_number (0), seen = new_number (n_blocks);
  g_autoptr (CugGraphBuilder) builder = NULL;
  g_autoptr (CugStream) branch = NULL;
  g_autoptr (CugGraph) graph = NULL;

  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CUDA)
    {
      g_test_skip ("The CPU device does not schedule by priority");
      return;
    }

  crowd = test_get_kernel (race_source, "crowd");
  await_crowd = test_get_kernel (race_source, "await_crowd");
  look = test_get_kernel (race_source, "look");
  builder = begin_capture (0);
  branch = branch_off (builder, URGENT);
  assert_ok (cug_kernel_launch (crowd, CUG_STREAM (builder), CUG_LAUNCH_CONFIG (n_blocks, 1024),
                                CUG_ARGS (started), &error));
  assert_ok (cug_kernel_launch (await_crowd, branch, ONE_THREAD, CUG_ARGS (started), &error));
  assert_ok (cug_kernel_launch (look, branch, CUG_LAUNCH_CONFIG (1, 1024), CUG_ARGS (started, seen),
                                &error));
  assert_ok (cug_graph_builder_join (builder, branch, &error));
  graph = end_capture (builder);

  g_assert_cmpint (run_and_take (graph, started), ==, n_blocks);
  g_assert_cmpint (read_number (seen), >, 0);
  g_assert_cmpint (read_number (seen), <, n_blocks / 2);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/priorities/our-kernels-keep-theirs", test_our_kernels_keep_theirs);
  g_test_add_func ("/priorities/foreign-kernels-keep-theirs", test_foreign_kernels_keep_theirs);
  g_test_add_func ("/priorities/fork-has-its-builders", test_fork_has_its_builders);
  g_test_add_func ("/priorities/update-brings-new-ones", test_update_brings_new_ones);
  g_test_add_func ("/priorities/urgent-kernel-overtakes", test_urgent_kernel_overtakes);

  return g_test_run ();
}
