/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "foreign.h"

#define SIZE (4 << 20)

static CugMemoryResource *
new_graph_memory (void)
{
  return checked (cug_graph_memory_resource_new (test_get_device (), &error));
}

static guint64
get_reserved (CugMemoryResource *memory)
{
  return cug_graph_memory_resource_get_reserved_bytes (CUG_GRAPH_MEMORY_RESOURCE (memory));
}

static void
assert_relaunches_in_constant_memory (CugGraph *graph, CugBuffer *out)
{
  g_autoptr (CugMemoryResource) memory = new_graph_memory ();
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugStream) stream = test_new_stream ();
  guint64 reserved;

  assert_ok (cug_graph_exec_launch (exec, stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (take_number (out), ==, 7);
  reserved = get_reserved (memory);
  for (guint i = 0; i < 100; i++)
    assert_ok (cug_graph_exec_launch (exec, stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (take_number (out), ==, 7);
  g_assert_cmpuint (get_reserved (memory), <=, reserved);
}

/* Passes 7 to @out through a temporary buffer. */
static CugGraph *
capture_with_temporary (CugBuffer *out, gboolean close)
{
  g_autoptr (CugMemoryResource) memory = new_graph_memory ();
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBuffer) scratch =
      checked (cug_memory_resource_allocate (memory, SIZE, CUG_STREAM (builder), &error));
  g_autoptr (CugBuffer) last = slice_of (scratch, SIZE - 4, 4);

  assert_ok (cug_buffer_fill (scratch, 7, 4, CUG_STREAM (builder), &error));
  assert_ok (cug_buffer_copy_to (last, out, CUG_STREAM (builder), &error));
  g_clear_object (&last);
  if (close)
    cug_buffer_close (scratch);
  return end_capture (builder);
}

static void
test_captured (void)
{
  g_autoptr (CugBuffer) out = new_number (0);
  g_autoptr (CugGraph) graph = NULL;

  require_feature (DEVICE_POOLS);
  graph = capture_with_temporary (out, TRUE);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 4);
  g_assert_cmpuint (cug_alloc_node_get_size (get_node (graph, 0)), ==, SIZE);
  g_assert_true (CUG_IS_FREE_NODE (get_node (graph, 3)));
  assert_dependencies (get_node (graph, 3), CUG_AFTER (get_node (graph, 2)));
  assert_relaunches_in_constant_memory (graph, out);
}

static void
test_never_freed (void)
{
  g_autoptr (CugBuffer) out = new_number (0);
  g_autoptr (CugGraph) graph = NULL;

  require_feature (DEVICE_POOLS);
  graph = capture_with_temporary (out, FALSE);
  assert_relaunches_in_constant_memory (graph, out);
}

static void
test_closed_after_join (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraphBuilder) branch = checked (cug_graph_builder_fork (builder, &error));
  g_autoptr (CugBuffer) out = new_number (0), scratch = NULL;
  g_autoptr (CugMemoryResource) memory = NULL;
  g_autoptr (CugGraph) graph = NULL;

  require_feature (DEVICE_POOLS);
  memory = new_graph_memory ();
  scratch = checked (cug_memory_resource_allocate (memory, 4, CUG_STREAM (branch), &error));
  assert_ok (cug_buffer_fill (scratch, 7, 4, CUG_STREAM (branch), &error));
  assert_ok (cug_graph_builder_join (builder, CUG_STREAM (branch), &error));
  assert_ok (cug_buffer_copy_to (scratch, out, CUG_STREAM (builder), &error));
  cug_buffer_close (scratch);
  graph = end_capture (builder);
  assert_relaunches_in_constant_memory (graph, out);
}

static void
test_use_must_be_ordered (void)
{
  g_autoptr (CugGraph) graph = new_graph ();
  CugAllocNode *alloc;
  CugNode *fill;

  require_feature (DEVICE_POOLS);
  alloc = checked (cug_graph_add_alloc (graph, ROOT, 64, &error));
  fill = named (
      checked (cug_graph_add_memset (graph, ROOT, cug_alloc_node_get_buffer (alloc), 0, 1, &error)),
      "early");
  assert_fails (cug_graph_instantiate (graph, IN_PLACE, &error), INVALID_ARGUMENT, "*early*");
  assert_ok (cug_graph_add_edge (graph, CUG_NODE (alloc), fill, &error));
  test_run (graph);
  test_assert_bytes (cug_alloc_node_get_buffer (alloc), 0, 64, 0);
}

static void
test_built (void)
{
  g_autoptr (CugBuffer) out = new_number (0);
  g_autoptr (CugGraph) graph = new_graph ();
  gpointer node;
  CugBuffer *scratch;

  require_feature (DEVICE_POOLS);
  node = checked (cug_graph_add_alloc (graph, ROOT, SIZE, &error));
  scratch = cug_alloc_node_get_buffer (node);
  g_assert_cmpuint (cug_buffer_get_size (scratch), ==, SIZE);
  assert_prints (node, "*4194304*");
  node = checked (cug_graph_add_memset (graph, CUG_AFTER (node), scratch, 7, 4, &error));
  node = checked (cug_graph_add_memcpy (graph, CUG_AFTER (node), out, scratch, 4, &error));
  assert_fails (cug_graph_add_free (graph, CUG_AFTER (node), out, &error), INVALID_ARGUMENT, "*");
  node = checked (cug_graph_add_free (graph, CUG_AFTER (node), scratch, &error));
  g_assert_true (cug_free_node_get_buffer (node) == scratch);
  assert_fails (cug_graph_add_free (graph, CUG_AFTER (node), scratch, &error), INVALID_ARGUMENT,
                "*");
  assert_relaunches_in_constant_memory (graph, out);
}

static void
test_foreign (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBuffer) out = new_number (0);
  CUstream stream = get_handle (builder);
  g_autoptr (CugGraph) graph = NULL;
  CUdeviceptr scratch;

  require_feature (DEVICE_POOLS);
  enqueue_append (builder, out, 1);
  foreign (MemAllocAsync (&scratch, SIZE, stream));
  foreign (MemsetD32Async (scratch, 3, SIZE / 4, stream));
  foreign (MemcpyAsync (cug_buffer_get_address (out), scratch, 4, stream));
  foreign (MemFreeAsync (scratch, stream));
  enqueue_add (builder, out, 4);
  graph = end_capture (builder);

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 6);
  g_assert_cmpuint (cug_alloc_node_get_size (get_node (graph, 1)), ==, SIZE);
  g_assert_true (CUG_IS_FREE_NODE (get_node (graph, 4)));
  assert_relaunches_in_constant_memory (graph, out);
}

static void
test_result_outlives_launch (void)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugMemoryResource) memory = NULL;
  g_autoptr (CugBuffer) result = NULL;
  g_autoptr (CugGraph) graph = NULL;

  require_feature (DEVICE_POOLS);
  memory = new_graph_memory ();
  result = checked (cug_memory_resource_allocate (memory, SIZE, CUG_STREAM (builder), &error));
  assert_ok (cug_buffer_fill (result, 0x5A, 1, CUG_STREAM (builder), &error));
  graph = end_capture (builder);
  assert_fails (cug_buffer_fill (result, 0, 1, stream, &error), INVALID_ARGUMENT, "*launch*");

  test_run (graph);
  g_clear_object (&builder);
  g_clear_object (&graph);
  test_collect ();
  g_assert_cmpuint (get_reserved (memory), >=, SIZE);
  test_assert_bytes (result, 0, SIZE, 0x5A);

  g_clear_object (&result);
  test_collect ();
  assert_ok (cug_graph_memory_resource_trim (CUG_GRAPH_MEMORY_RESOURCE (memory), &error));
  g_assert_cmpuint (get_reserved (memory), ==, 0);
}

static void
test_limits (void)
{
  g_autoptr (CugBuffer) out = new_number (0), other = new_number (0);
  g_autoptr (CugGraph) graph = NULL, parent = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  require_feature (DEVICE_POOLS);
  graph = capture_with_temporary (out, TRUE);
  exec = instantiate (graph, IN_PLACE);
  assert_fails (cug_graph_instantiate (graph, IN_PLACE, &error), NOT_SUPPORTED, "*alloc*");
  assert_fails (cug_graph_clone (graph, &error), NOT_SUPPORTED, "*alloc*");
  assert_fails (cug_graph_add_child_graph (parent, ROOT, graph, &error), NOT_SUPPORTED, "*alloc*");
  assert_fails (cug_graph_remove_node (graph, get_node (graph, 1), &error), NOT_SUPPORTED,
                "*alloc*");

  assert_ok (cug_memset_node_set_value (get_exec_node (exec, get_node (graph, 1)), 8, 4, &error));
  assert_ok (cug_graph_exec_rebind (exec, BUFFERS (out), BUFFERS (other), &error));
  g_assert_cmpint (launch_and_take (exec, other), ==, 8);
  g_clear_object (&exec);
  assert_ok (cug_memset_node_set_value (get_node (graph, 1), 9, 4, &error));
  g_assert_cmpint (run_and_take (graph, out), ==, 9);
}

static void
test_zero_bytes (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1);
  gpointer node;

  require_feature (DEVICE_POOLS);
  node = checked (cug_graph_add_alloc (graph, CUG_AFTER (get_node (graph, 0)), 0, &error));
  node = checked (
      cug_graph_add_free (graph, CUG_AFTER (node), cug_alloc_node_get_buffer (node), &error));
  add_append (graph, CUG_AFTER (node), log, 2);
  g_assert_cmpint (run_and_take (graph, log), ==, 12);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/allocations/result-outlives-launch", test_result_outlives_launch);
  g_test_add_func ("/allocations/captured", test_captured);
  g_test_add_func ("/allocations/never-freed", test_never_freed);
  g_test_add_func ("/allocations/use-must-be-ordered", test_use_must_be_ordered);
  g_test_add_func ("/allocations/built", test_built);
  g_test_add_func ("/allocations/foreign", test_foreign);
  g_test_add_func ("/allocations/limits", test_limits);
  g_test_add_func ("/allocations/zero-bytes", test_zero_bytes);
  g_test_add_func ("/allocations/closed-after-join", test_closed_after_join);

  return g_test_run ();
}
