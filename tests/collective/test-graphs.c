/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Collective nodes among a graph's other features. */

#include "collective/fixture.h"
#include "core/cug-device-private.h"
#include "promises/dot-order.h"

#define OPTIMIZE CUG_INSTANTIATE_FLAGS_OPTIMIZE

static CugKernel *
compile_add (Rank *rank)
{
  g_autoptr (CugProgram) program = checked (cug_program_new (
      rank->device, "__global__ void add (int *sum, int amount) { *sum += amount; }", &error));

  return checked (cug_program_get_kernel (program, "add", &error));
}

static void
enqueue_add (CugKernel *add, CugStridedView *view, int amount, gpointer stream)
{
  assert_ok (cug_kernel_launch (add, stream, CUG_LAUNCH_CONFIG (1, 1),
                                CUG_ARGS (cug_strided_view_get_buffer (view), amount), &error));
}

static void
check_node (Rank *rank)
{
  g_autoptr (CugStridedView) share = new_share (rank), sum = new_int (rank, 0);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, share, sum);
  g_autoptr (CugGraphExec) exec = instantiate (graph, NO_FLAGS);
  CugCollectiveNode *node = get_node (graph, 0);
  g_autofree char *text = cug_node_to_string (CUG_NODE (node));
  g_autofree char *pattern =
      g_strdup_printf ("*all_reduce of *int32*, sum (rank %d of %d)*", rank->index, rank->size);
  g_autofree char *dot = checked (cug_graph_to_dot (graph, &error));
  g_autofree char *exec_dot = checked (cug_graph_exec_to_dot (exec, &error));

  g_assert_true (cug_collective_node_get_communicator (node) == rank->communicator);
  g_assert_true (cug_collective_node_get_source (node) == share);
  g_assert_true (cug_collective_node_get_destination (node) == sum);
  assert_matches (text, pattern);
  assert_matches (dot, "*all_reduce*");
  assert_matches (exec_dot, "*all_reduce*");
  g_assert_cmpint (read_int (rank, sum), ==, 0);
}

static void
check_replays_between_eager_calls (Rank *rank)
{
  g_autoptr (CugStridedView) value = new_int (rank, 1);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, value, value);
  g_autoptr (CugGraphExec) exec = instantiate (graph, NO_FLAGS);
  int expected = 1;

  for (int i = 0; i < 3; i++)
    {
      launch (rank, exec);
      enqueue_sum (rank->communicator, value, value, rank->stream);
      expected *= rank->size * rank->size;
    }

  g_assert_cmpint (read_int (rank, value), ==, expected);
}

static void
set_port (CugGraphExec *exec, const char *name, CugStridedView *view)
{
  CugPort *port = checked (cug_graph_exec_get_port (exec, name, &error));

  assert_ok (cug_port_set_value (port, CUG_ARG (view), &error));
}

static void
check_ports_rebuild_with_no_flag (Rank *rank)
{
  g_autoptr (CugStridedView) x = new_share (rank), y = new_int (rank, 0);
  g_autoptr (CugStridedView) other_x = new_int (rank, 10), other_y = new_int (rank, 0);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, x, y);
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_input (graph, "x", CUG_ARG (x), &error));
  assert_ok (cug_graph_add_output (graph, "y", CUG_ARG (y), &error));
  exec = instantiate (graph, NO_FLAGS);
  launch (rank, exec);

  set_port (exec, "x", other_x);
  set_port (exec, "y", other_y);
  launch (rank, exec);
  g_assert_cmpint (read_int (rank, y), ==, sum_shares (rank));
  g_assert_cmpint (read_int (rank, other_y), ==, 10 * rank->size);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 1);
}

/* It sums @share into a temporary of @size bytes, and that into @result. */
static CugGraph *
capture_through_temporary (Rank *rank, CugStridedView *share, CugStridedView *result, guint64 size)
{
  g_autoptr (CugGraphBuilder) builder = begin_capture (rank);
  g_autoptr (CugMemoryResource) memory =
      checked (cug_temporary_memory_resource_new (rank->device, &error));
  g_autoptr (CugBuffer) temporary =
      checked (cug_memory_resource_allocate (memory, size, CUG_STREAM (builder), &error));
  g_autoptr (CugStridedView) view = view_as (temporary, CUG_DATA_TYPE_INT32, 1);

  enqueue_sum (rank->communicator, share, view, builder);
  enqueue_sum (rank->communicator, view, result, builder);
  return end_capture (builder);
}

static void
check_temporaries_in_a_growing_workspace (Rank *rank)
{
  g_autoptr (CugWorkspace) workspace = checked (cug_workspace_new (rank->device, &error));
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (CugStridedView) first = new_int (rank, 0), second = new_int (rank, 0);
  g_autoptr (CugGraph) small = capture_through_temporary (rank, share, first, 4);
  g_autoptr (CugGraph) large = capture_through_temporary (rank, share, second, 8 << 20);
  g_autoptr (CugGraphExec) early = NULL, late = NULL;
  guint64 size;

  early = checked (cug_graph_instantiate_with_workspace (small, NO_FLAGS, workspace, &error));
  launch (rank, early);
  g_assert_cmpint (read_int (rank, first), ==, sum_shares (rank) * rank->size);

  size = cug_workspace_get_size (workspace);
  late = checked (cug_graph_instantiate_with_workspace (large, NO_FLAGS, workspace, &error));
  launch (rank, late);
  g_assert_cmpuint (cug_workspace_get_size (workspace), >, size);

  assert_ok (cug_strided_view_fill (share, CUG_ARG (7), rank->stream, &error));
  launch (rank, early);
  g_assert_cmpint (read_int (rank, second), ==, sum_shares (rank) * rank->size);
  g_assert_cmpint (read_int (rank, first), ==, 7 * rank->size * rank->size);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (early), ==, 1);
}

static void
check_update (Rank *rank)
{
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (CugStridedView) first = new_int (rank, 0), second = new_int (rank, 0);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, share, first);
  g_autoptr (CugGraph) other = capture_sum (rank->communicator, share, second);
  g_autoptr (CugGraphExec) exec = instantiate (graph, NO_FLAGS);

  assert_ok (cug_graph_exec_update (exec, other, &error));
  launch (rank, exec);
  g_assert_cmpint (read_int (rank, first), ==, 0);
  g_assert_cmpint (read_int (rank, second), ==, sum_shares (rank));
}

static void
check_changing_a_neighbour_in_place (Rank *rank)
{
  g_autoptr (CugKernel) add = compile_add (rank);
  g_autoptr (CugStridedView) value = new_int (rank, 0);
  g_autoptr (CugGraphBuilder) builder = begin_capture (rank);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;

  enqueue_add (add, value, 1, builder);
  enqueue_sum (rank->communicator, value, value, builder);
  graph = end_capture (builder);
  exec = instantiate (graph, NO_FLAGS);

  assert_ok (cug_kernel_node_set_argument (get_node (graph, 0), 1, CUG_ARG (5), &error));
  assert_ok (cug_graph_exec_update (exec, graph, &error));
  launch (rank, exec);
  g_assert_cmpint (read_int (rank, value), ==, 5 * rank->size);
  g_assert_cmpuint (cug_graph_exec_get_rebuild_count (exec), ==, 0);
}

static void
check_child_and_launch_into_a_capture (Rank *rank)
{
  g_autoptr (CugStridedView) value = new_int (rank, 5);
  g_autoptr (CugGraph) child = capture_sum (rank->communicator, value, value), graph = NULL;
  g_autoptr (CugGraphExec) inner = instantiate (child, NO_FLAGS), exec = NULL;
  g_autoptr (CugGraphBuilder) builder = begin_capture (rank);

  assert_ok (cug_graph_builder_embed (builder, child, &error));
  assert_ok (cug_graph_exec_launch (inner, CUG_STREAM (builder), &error));
  graph = end_capture (builder);
  g_clear_object (&inner);
  g_assert_cmpint (read_int (rank, value), ==, 5);

  exec = instantiate (graph, OPTIMIZE);
  launch (rank, exec);
  g_assert_cmpint (read_int (rank, value), ==, 5 * rank->size * rank->size);
}

static void
check_optimizing_orders_only_collectives (Rank *rank)
{
  enum
  {
    PRODUCER,
    FIRST,
    BYSTANDER,
    SECOND,
    OF_ANOTHER,
    CONSUMER
  };
  g_autoptr (CugKernel) add = compile_add (rank);
  g_autoptr (CugCommunicator) another = join_another (rank);
  g_autoptr (CugStridedView) a = new_int (rank, 0), b = new_int (rank, 2), c = new_int (rank, 3);
  g_autoptr (CugStridedView) apart = new_int (rank, 0);
  g_autoptr (CugGraphBuilder) builder = begin_capture (rank);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (DotOrder) order = NULL;

  enqueue_add (add, a, 1, builder);
  enqueue_sum (rank->communicator, a, a, builder);
  enqueue_add (add, apart, 9, builder);
  enqueue_sum (rank->communicator, b, b, builder);
  enqueue_sum (another, c, c, builder);
  enqueue_add (add, a, 100, builder);
  graph = end_capture (builder);
  exec = instantiate (graph, OPTIMIZE);

  order = dot_order_new_for_executable (exec);
  g_assert_true (dot_order_has_path (order, PRODUCER, FIRST));
  g_assert_true (dot_order_has_path (order, FIRST, SECOND));
  g_assert_true (dot_order_has_path (order, SECOND, OF_ANOTHER));
  g_assert_true (dot_order_has_path (order, FIRST, CONSUMER));
  g_assert_false (dot_order_has_path (order, FIRST, BYSTANDER));
  g_assert_false (dot_order_has_path (order, BYSTANDER, SECOND));
  g_assert_false (dot_order_has_path (order, SECOND, CONSUMER));

  launch (rank, exec);
  g_assert_cmpint (read_int (rank, a), ==, rank->size + 100);
  g_assert_cmpint (read_int (rank, b), ==, 2 * rank->size);
  g_assert_cmpint (read_int (rank, c), ==, 3 * rank->size);
  g_assert_cmpint (read_int (rank, apart), ==, 9);
}

/* A process has one profile at a time. So of ranks that are threads, the others only launch. */
static void
check_profile (Rank *rank)
{
  const guint n_launches = 3;
  g_autoptr (CugStridedView) share = new_share (rank), sum = new_int (rank, 0);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, share, sum);
  g_autoptr (CugGraphExec) exec = instantiate (graph, NO_FLAGS);

  if (rank->index == 0)
    {
      g_autoptr (CugProfile) profile =
          checked (cug_graph_exec_profile (exec, rank->stream, n_launches, &error));
      g_autoptr (CugProfileEntry) entry = g_list_model_get_item (G_LIST_MODEL (profile), 0);
      g_autofree char *table = cug_profile_to_string (profile);

      g_assert_true (CUG_IS_COLLECTIVE_NODE (cug_profile_entry_get_node (entry)));
      g_assert_cmpuint (cug_profile_entry_get_count (entry), ==, n_launches);
      g_assert_cmpfloat (cug_profile_entry_get_total_time (entry), >, 0);
      assert_matches (table, "*all_reduce*");
    }
  else
    for (guint i = 0; i < n_launches; i++)
      launch (rank, exec);

  g_assert_cmpuint (cug_graph_exec_get_launch_count (exec), ==, n_launches);
  g_assert_cmpint (read_int (rank, sum), ==, sum_shares (rank));
}

static void
play_graphs (Rank *rank)
{
  run_check (rank, check_node);
  run_check (rank, check_replays_between_eager_calls);
  run_check (rank, check_ports_rebuild_with_no_flag);
  run_check (rank, check_temporaries_in_a_growing_workspace);
  run_check (rank, check_update);
  run_check (rank, check_changing_a_neighbour_in_place);
  run_check (rank, check_child_and_launch_into_a_capture);
  run_check (rank, check_optimizing_orders_only_collectives);
  run_check (rank, check_profile);
  meet (rank);
}

/* Plays another library, whose context is current. */
#define call_driver(rank, call)                                                                    \
  g_assert_cmpint ((rank)->device->context->driver->call, ==, CUDA_SUCCESS)

static void
play_foreign_capture (Rank *rank)
{
  CugCommunicator *communicator = rank->communicator;
  g_autoptr (CugStridedView) value = new_int (rank, 5);
  g_autoptr (CugGraph) graph = capture_sum (communicator, value, value);
  g_autoptr (CugGraphExec) exec = instantiate (graph, NO_FLAGS);
  CUstream stream = cug_address_to_pointer (checked (cug_stream_get_handle (rank->stream, &error)));
  CUgraphExec foreign_exec;
  CUgraph foreign_graph;
  CUcontext popped;

  call_driver (rank, CtxPushCurrent (rank->device->context->handle));
  call_driver (rank, StreamBeginCapture (stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  enqueue_sum (communicator, value, value, rank->stream);
  launch (rank, exec);
  call_driver (rank, StreamEndCapture (stream, &foreign_graph));
  call_driver (rank, GraphInstantiateWithFlags (&foreign_exec, foreign_graph, 0));
  call_driver (rank, GraphDestroy (foreign_graph));

  announce (rank, "launching what alone keeps the communicator");
  g_clear_object (&exec);
  g_clear_object (&graph);
  cug_communicator_close (communicator);
  assert_ok (cug_device_collect (rank->device, TRUE, &error));
  call_driver (rank, GraphLaunch (foreign_exec, stream));
  g_assert_cmpint (read_int (rank, value), ==, 5 * rank->size * rank->size);

  call_driver (rank, GraphExecDestroy (foreign_exec));
  call_driver (rank, CtxPopCurrent (&popped));
  meet (rank);
}

static void
play_foreign_capture_after_abort (Rank *rank)
{
  g_autoptr (CugStridedView) value = new_int (rank, 5);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, value, value);
  g_autoptr (CugGraphExec) exec = instantiate (graph, NO_FLAGS);
  CUstream stream = cug_address_to_pointer (checked (cug_stream_get_handle (rank->stream, &error)));
  CUgraph foreign_graph;
  CUcontext popped;

  cug_communicator_abort (rank->communicator);
  call_driver (rank, CtxPushCurrent (rank->device->context->handle));
  call_driver (rank, StreamBeginCapture (stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  assert_fails (cug_graph_exec_launch (exec, rank->stream, &error), CLOSED, "*was aborted*");
  call_driver (rank, StreamEndCapture (stream, &foreign_graph));
  call_driver (rank, GraphDestroy (foreign_graph));
  call_driver (rank, CtxPopCurrent (&popped));
}

int
main (int argc, char **argv)
{
  group_init (&argc, &argv);

  add_group ("/collective/graphs/two-ranks", 2, play_graphs);
  add_group ("/collective/graphs/one-rank", 1, play_graphs);
  add_group ("/collective/graphs/foreign-capture", 2, play_foreign_capture);
  add_group ("/collective/graphs/foreign-capture-after-abort", 1, play_foreign_capture_after_abort);

  return g_test_run ();
}
