/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/nvrtc/cug-ptx-overlap-private.h"
#include "kernel/cug-launch-private.h"
#include "support/support.h"

/* The flags that change how a graph is derived, and must not change what it computes. */

#define N_VALUES 4096
#define N_STEPS 60

/* Each thread reads what a thread of a distant block wrote in the step before, and writes late. So
 * a step that started too early would see old values. */
static const char source[] = "__global__ void step (const unsigned *__restrict__ in, unsigned "
                             "*__restrict__ out, unsigned add, int n) {\n"
                             "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "  unsigned value = in[n - 1 - i] * 3 + in[0] + add;\n"
                             "  if (threadIdx.x == 0 && blockIdx.x % 4 == 0) __nanosleep (2000);\n"
                             "  out[i] = value;\n"
                             "}\n";

static gboolean
is_gpu (void)
{
  return cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA;
}

static void
step_on_host (guint *values, guint add)
{
  g_autofree guint *in = g_memdup2 (values, N_VALUES * sizeof (guint));

  for (guint i = 0; i < N_VALUES; i++)
    values[i] = in[N_VALUES - 1 - i] * 3 + in[0] + add;
}

static CugGraphExec *
instantiate_steps (CugBuffer *values, CugInstantiateFlags flags, CugKernelNode **middle)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "step");
  g_autoptr (CugBuffer) other = test_allocate (N_VALUES * sizeof (guint));
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;
  CugNode *node = NULL;
  CugGraphExec *exec;

  for (guint i = 0; i < N_STEPS; i++)
    {
      assert_ok (cug_kernel_launch (
          kernel, CUG_STREAM (builder), CUG_LAUNCH_CONFIG (N_VALUES / 256, 256),
          CUG_ARGS (i % 2 ? other : values, i % 2 ? values : other, i, N_VALUES), &error));
      node = i == N_STEPS / 2 ? cug_graph_builder_get_last_node (builder) : node;
    }

  assert_ok (graph = cug_graph_builder_end (builder, &error));
  assert_ok (exec = cug_graph_instantiate (graph, flags, &error));
  assert_ok (*middle = CUG_KERNEL_NODE (cug_graph_exec_get_node (exec, node, &error)));
  return exec;
}

static void
test_overlap_keeps_the_order (void)
{
  g_autoptr (CugBuffer) values = test_allocate_filled (N_VALUES * sizeof (guint), 0);
  g_autoptr (CugStream) stream = test_new_stream ();
  guint expected[N_VALUES], actual[N_VALUES];
  g_autofree char *dot = NULL;
  CugKernelNode *middle;
  g_autoptr (CugGraphExec) exec = NULL;

  require_overlap ();
  exec = instantiate_steps (values, CUG_INSTANTIATE_FLAGS_OVERLAP, &middle);
  assert_ok (dot = cug_graph_exec_to_dot (exec, &error));
  assert_matches (dot, "*programmatic*");

  for (guint i = 0; i < N_VALUES; i++)
    expected[i] = i;
  assert_ok (cug_buffer_write_data (values, expected, sizeof expected, stream, &error));

  for (guint pass = 0; pass < 1000; pass++)
    {
      assert_ok (cug_kernel_node_set_argument (middle, 2, CUG_ARG (pass), &error));
      assert_ok (cug_graph_exec_launch (exec, stream, &error));
      for (guint i = 0; i < N_STEPS; i++)
        step_on_host (expected, i == N_STEPS / 2 ? pass : i);

      assert_ok (cug_buffer_read_data (values, actual, sizeof actual, stream, &error));
      g_assert_cmpmem (actual, sizeof actual, expected, sizeof expected);
    }
}

static void
test_overlapping_kernel_is_disabled_by_a_rebuild (void)
{
  g_autoptr (CugBuffer) values = test_allocate (N_VALUES * sizeof (guint));
  CugKernelNode *middle;
  g_autoptr (CugGraphExec) exec = NULL;

  require_overlap ();
  exec = instantiate_steps (
      values, CUG_INSTANTIATE_FLAGS_OVERLAP | CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD, &middle);

  assert_ok (cug_node_set_enabled (CUG_NODE (middle), FALSE, &error));
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 1);
}

static void
test_each_entry_waits (void)
{
  g_autofree char *ptx =
      cug_overlap_rewrite_ptx (".func f()\n{\nld.global.nc.f32 a, [b];\n}\n.visible .entry "
                               "k(\n.param .u64 p\n)\n.maxntid 1\n{\nret;\n}\n.entry l()\n{\n}\n");

  g_assert_cmpstr (
      ptx, ==,
      ".func f()\n{\nld.global.f32 a, [b];\n}\n"
      ".visible .entry k(\n.param .u64 p\n)\n.maxntid "
      "1\n{\n\tgriddepcontrol.launch_dependents;\n\tgriddepcontrol.wait;\nret;\n}\n"
      ".entry l()\n{\n\tgriddepcontrol.launch_dependents;\n\tgriddepcontrol.wait;\n}\n");
}

/* The host changes the input between launches, and reads the output straight after each. */
static void
test_small_copies_see_the_host (void)
{
  g_autoptr (CugBuffer) in = test_allocate_pinned (1001), out = test_allocate_pinned (1004),
                        between = test_allocate (1004);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (GBytes) input = NULL, output = NULL;
  g_autoptr (CugGraph) graph = NULL;
  guint8 expected[1004];
  gpointer last;

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (last = cug_graph_add_memset (graph, NULL, 0, between, 0x04030201, 4, &error));
  assert_ok (last = cug_graph_add_memcpy (graph, CUG_AFTER (last), between, in, 1001, &error));
  assert_ok (cug_graph_add_memcpy (graph, CUG_AFTER (last), out, between, -1, &error));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS, &error));
  assert_ok (input = cug_buffer_map (in, &error));
  assert_ok (output = cug_buffer_map (out, &error));

  memcpy (expected + 1001, (guint8[]){ 2, 3, 4 }, 3);
  for (guint pass = 0; pass < (is_gpu () ? 20000 : 200); pass++)
    {
      for (guint i = 0; i < 1001; i++)
        expected[i] = pass + 7 * i;
      memcpy ((gpointer) g_bytes_get_data (input, NULL), expected, 1001);

      assert_ok (cug_graph_exec_launch (exec, stream, &error));
      assert_ok (cug_stream_synchronize (stream, &error));
      g_assert_cmpmem (g_bytes_get_data (output, NULL), sizeof expected, expected, sizeof expected);
    }
}

/* The driver's own copy node could not go from device to pinned memory. */
static void
test_small_copy_is_updated_to_any_size_and_kind (void)
{
  g_autoptr (CugBuffer) from = test_allocate_filled (1 << 20, 7), small = test_allocate (16),
                        large = test_allocate_pinned (1 << 20);
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  CugNode *node;

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (node = CUG_NODE (cug_graph_add_memcpy (graph, NULL, 0, small, from, 16, &error)));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_SMALL_AS_KERNELS, &error));
  assert_ok (node = cug_graph_exec_get_node (exec, node, &error));
  assert_ok (cug_memcpy_node_update (CUG_MEMCPY_NODE (node), large, NULL, 1 << 20, &error));

  test_launch (exec);
  test_assert_bytes (large, 0, 1 << 20, 7);
}

static void
test_disabled_fill_keeps_the_order (void)
{
  g_autoptr (CugBuffer) skipped = test_allocate_filled (16, 0),
                        result = test_allocate_filled (16, 0);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (TestGate) gate = test_gate_new ();
  CugNode *first;

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (first = CUG_NODE (cug_graph_add_memset (graph, NULL, 0, skipped, 1, 4, &error)));
  assert_ok (cug_graph_add_memset (graph, &first, 1, result, 0x07070707, 4, &error));
  assert_ok (cug_node_set_enabled (first, FALSE, &error));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));

  test_gate_hold (gate, stream);
  assert_ok (cug_buffer_fill (result, 5, 1, stream, &error));
  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  g_usleep (20 * G_TIME_SPAN_MILLISECOND); /* time enough for a node to start out of turn */
  test_gate_open (gate);
  assert_ok (cug_stream_synchronize (stream, &error));

  test_assert_bytes (result, 0, 16, 7);
  test_assert_bytes (skipped, 0, 16, 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/lowering/overlap/keeps-the-order", test_overlap_keeps_the_order);
  g_test_add_func ("/lowering/overlap/disabled-by-a-rebuild",
                   test_overlapping_kernel_is_disabled_by_a_rebuild);
  g_test_add_func ("/lowering/overlap/each-entry-waits", test_each_entry_waits);
  g_test_add_func ("/lowering/small/copies-see-the-host", test_small_copies_see_the_host);
  g_test_add_func ("/lowering/small/updated-to-any-size-and-kind",
                   test_small_copy_is_updated_to_any_size_and_kind);

  g_test_add_func ("/lowering/disabled-fill-keeps-the-order", test_disabled_fill_keeps_the_order);

  return g_test_run ();
}
