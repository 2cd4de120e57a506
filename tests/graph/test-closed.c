/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "fixture.h"

#define assert_closed(call) assert_fails (call, CLOSED, "*")

/* One open object of each class that the graph classes take. */
typedef struct
{
  CugStream *stream;
  CugBuffer *buffer;
  CugBuffer *other;
  CugStridedView *view;
  CugStridedView *other_view;
  CugKernel *kernel;
  CugEvent *event;
  CugBlas *blas;
  CugCondition *condition;
  CugGraph *graph;
  CugGraph *body;
  GBytes *pattern;
} Kit;

static void
set_up (Kit *kit, gconstpointer unused)
{
  kit->stream = test_new_stream ();
  kit->buffer = new_number (0);
  kit->other = new_number (0);
  kit->view = new_matrix (kit->buffer, CUG_DATA_TYPE_FLOAT32, 1, 1, 1, 1);
  kit->other_view = new_matrix (kit->other, CUG_DATA_TYPE_FLOAT32, 1, 1, 1, 1);
  kit->kernel = get_kernel ("append");
  kit->event = new_event ();
  kit->blas = checked (cug_blas_new (test_get_device (), &error));
  kit->condition = cug_condition_new (0);
  kit->graph = new_append_graph (kit->other, 1);
  kit->body = new_append_graph (kit->other, 2);
  kit->pattern = g_bytes_new ("ab", 2);
}

static void
tear_down (Kit *kit, gconstpointer unused)
{
  gpointer objects[] = { kit->stream,     kit->buffer, kit->other, kit->view,
                         kit->other_view, kit->kernel, kit->event, kit->blas,
                         kit->condition,  kit->graph,  kit->body };

  for (guint i = 0; i < G_N_ELEMENTS (objects); i++)
    g_object_unref (objects[i]);
  g_bytes_unref (kit->pattern);
}

static void
read_every_property (gpointer object)
{
  guint n_properties;
  g_autofree GParamSpec **properties =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (object), &n_properties);

  for (guint i = 0; i < n_properties; i++)
    {
      g_auto (GValue) value = G_VALUE_INIT;

      g_object_get_property (object, properties[i]->name, &value);
    }
}

static void
test_graph (Kit *kit, gconstpointer unused)
{
  CugGraph *graph = kit->graph;
  g_autoptr (CugNode) node = g_object_ref (get_node (graph, 0));
  g_autoptr (GPtrArray) nodes = NULL;
  Calls calls = { 0 };

  cug_graph_close (graph);
  cug_graph_close (graph);
  assert_closed (cug_graph_clone (graph, &error));
  assert_closed (cug_graph_add_empty (graph, ROOT, &error));
  assert_closed (cug_graph_add_kernel (graph, ROOT, kit->kernel, ONE_THREAD,
                                       CUG_ARGS (kit->buffer, 1), &error));
  assert_closed (cug_graph_add_memcpy (graph, ROOT, kit->buffer, kit->other, -1, &error));
  assert_closed (cug_graph_add_memcpy_views (graph, ROOT, kit->view, kit->other_view, &error));
  assert_closed (cug_graph_add_memset (graph, ROOT, kit->buffer, 0, 1, &error));
  assert_closed (cug_graph_add_memset_pattern (graph, ROOT, kit->buffer, kit->pattern, &error));
  assert_closed (cug_graph_add_memset_view (graph, ROOT, kit->view, CUG_ARG (0), &error));
  assert_closed (cug_graph_add_gemm (graph, ROOT, kit->blas, kit->view, kit->view, kit->other_view,
                                     1, 0, &error));
  assert_closed (cug_graph_add_host (graph, ROOT, CUG_CALLBACK_MODE_INLINE, note_call, &calls,
                                     note_destroy, &error));
  assert_closed (cug_graph_add_event_record (graph, ROOT, kit->event, &error));
  assert_closed (cug_graph_add_event_wait (graph, ROOT, kit->event, &error));
  assert_closed (cug_graph_add_alloc (graph, ROOT, 4, &error));
  assert_closed (cug_graph_add_free (graph, ROOT, kit->buffer, &error));
  assert_closed (cug_graph_add_child_graph (graph, ROOT, kit->body, &error));
  assert_closed (cug_graph_add_if (graph, ROOT, kit->condition, kit->body, &error));
  assert_closed (cug_graph_add_if_else (graph, ROOT, kit->condition, kit->body, kit->body, &error));
  assert_closed (cug_graph_add_while (graph, ROOT, kit->condition, kit->body, &error));
  assert_closed (cug_graph_add_switch (graph, ROOT, kit->condition, &kit->body, 1, &error));
  assert_closed (cug_graph_add_edge (graph, node, node, &error));
  assert_closed (cug_graph_remove_edge (graph, node, node, &error));
  assert_closed (cug_graph_remove_node (graph, node, &error));
  assert_closed (cug_graph_keep_alive (graph, G_OBJECT (kit->event), &error));
  assert_closed (cug_graph_keep_alive_full (graph, &calls, note_destroy, &error));
  assert_closed (cug_graph_to_dot (graph, &error));
  assert_closed (cug_graph_instantiate (graph, IN_PLACE, &error));

  nodes = cug_graph_get_nodes (graph);
  g_assert_cmpuint (nodes->len, ==, 0);
  read_every_property (graph);
  read_every_property (node);
  test_collect ();
  g_assert_cmpint (calls.n_destroys, ==, 2);
}

static void
assert_launch_async_closed (CugGraphExec *exec, CugStream *stream)
{
  g_autoptr (GAsyncResult) result = NULL;

  cug_graph_exec_launch_async (exec, stream, NULL, store_result, &result);
  await_result (&result);
  assert_closed (cug_graph_exec_launch_finish (exec, result, &error));
}

static void
assert_executable_closed (CugGraphExec *exec, Kit *kit)
{
  assert_closed (cug_graph_exec_launch (exec, kit->stream, &error));
  assert_launch_async_closed (exec, kit->stream);
  assert_closed (cug_graph_exec_upload (exec, kit->stream, &error));
  assert_closed (cug_graph_exec_update (exec, kit->graph, &error));
  assert_closed (cug_graph_exec_rebind (exec, BUFFERS (kit->other), BUFFERS (kit->buffer), &error));
  assert_closed (cug_graph_exec_get_node (exec, get_node (kit->graph, 0), &error));
  assert_closed (cug_graph_exec_to_dot (exec, &error));
  read_every_property (exec);
  cug_graph_exec_close (exec);
}

static void
test_executable (Kit *kit, gconstpointer unused)
{
  g_autoptr (CugGraphExec) exec = instantiate (kit->graph, IN_PLACE);
  g_autoptr (CugKernelNode) node = g_object_ref (get_exec_node (exec, get_node (kit->graph, 0)));

  cug_graph_exec_close (exec);
  assert_executable_closed (exec, kit);
  assert_closed (cug_kernel_node_set_argument (node, 1, CUG_ARG (2), &error));
  assert_closed (cug_node_set_enabled (CUG_NODE (node), FALSE, &error));
}

static void
test_builder (Kit *kit, gconstpointer unused)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture (), open = test_begin_capture ();

  enqueue_append (builder, kit->buffer, 1);
  cug_stream_close (CUG_STREAM (builder));
  cug_stream_close (CUG_STREAM (builder));
  cug_graph_builder_abort (builder);
  assert_closed (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  assert_closed (cug_graph_builder_end (builder, &error));
  assert_closed (cug_graph_builder_get_graph (builder, &error));
  assert_closed (cug_graph_builder_fork (builder, &error));
  assert_closed (cug_graph_builder_join (builder, kit->stream, &error));
  assert_closed (cug_graph_builder_join (open, CUG_STREAM (builder), &error));
  assert_closed (cug_graph_builder_keep_alive (builder, G_OBJECT (kit->event), &error));
  assert_closed (cug_graph_builder_embed (builder, kit->body, &error));
  assert_closed (cug_graph_builder_add_if (builder, kit->condition, kit->body, &error));
  assert_closed (
      cug_graph_builder_add_if_else (builder, kit->condition, kit->body, kit->body, &error));
  assert_closed (cug_graph_builder_add_while (builder, kit->condition, kit->body, &error));
  assert_closed (cug_graph_builder_add_switch (builder, kit->condition, &kit->body, 1, &error));
  assert_closed (cug_graph_builder_new_for_stream (CUG_STREAM (builder), &error));
  assert_closed (cug_buffer_fill (kit->buffer, 0, 1, CUG_STREAM (builder), &error));
  g_assert_null (cug_graph_builder_get_last_node (builder));
  read_every_property (builder);
}

static void
test_blas_and_resource (Kit *kit, gconstpointer unused)
{
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugMemoryResource) memory = NULL;

  cug_blas_close (kit->blas);
  cug_blas_close (kit->blas);
  assert_closed (
      cug_blas_gemm (kit->blas, kit->view, kit->view, kit->other_view, 1, 0, kit->stream, &error));
  assert_closed (cug_graph_add_gemm (kit->graph, ROOT, kit->blas, kit->view, kit->view,
                                     kit->other_view, 1, 0, &error));

  require_feature (DEVICE_POOLS);
  memory = checked (cug_graph_memory_resource_new (test_get_device (), &error));
  cug_memory_resource_close (memory);
  assert_closed (cug_memory_resource_allocate (memory, 4, CUG_STREAM (builder), &error));
  assert_closed (cug_graph_memory_resource_trim (CUG_GRAPH_MEMORY_RESOURCE (memory), &error));
  read_every_property (memory);
}

static void
test_arguments (Kit *kit, gconstpointer unused)
{
  CugGraph *graph = kit->graph;
  g_autoptr (CugGraphExec) exec = instantiate (graph, IN_PLACE);
  g_autoptr (CugEvent) open_event = new_event ();
  g_autoptr (CugCondition) stale = checked (cug_condition_new_from_buffer (kit->buffer, &error));
  g_autoptr (CugGraph) empty = new_graph ();
  gpointer fill = checked (cug_graph_add_memset (graph, ROOT, kit->other, 0, 1, &error));
  gpointer copy = checked (cug_graph_add_memcpy (graph, ROOT, kit->other, kit->buffer, -1, &error));
  gpointer record = checked (cug_graph_add_event_record (graph, ROOT, open_event, &error));
  gpointer wait = checked (cug_graph_add_event_wait (graph, ROOT, open_event, &error));
  gpointer child = checked (cug_graph_add_child_graph (graph, ROOT, empty, &error));

  cug_stream_close (kit->stream);
  assert_closed (cug_graph_exec_launch (exec, kit->stream, &error));
  assert_closed (cug_graph_exec_upload (exec, kit->stream, &error));
  assert_launch_async_closed (exec, kit->stream);

  cug_buffer_close (kit->buffer);
  assert_closed (cug_graph_add_kernel (graph, ROOT, kit->kernel, ONE_THREAD,
                                       CUG_ARGS (kit->buffer, 1), &error));
  assert_closed (cug_graph_add_memcpy (graph, ROOT, kit->other, kit->buffer, -1, &error));
  assert_closed (cug_graph_add_memset (graph, ROOT, kit->buffer, 0, 1, &error));
  assert_closed (cug_graph_add_gemm (graph, ROOT, kit->blas, kit->view, kit->view, kit->other_view,
                                     1, 0, &error));
  assert_closed (
      cug_kernel_node_set_argument (get_node (graph, 0), 0, CUG_ARG (kit->buffer), &error));
  assert_closed (cug_memset_node_set_destination (fill, kit->buffer, &error));
  assert_closed (cug_memset_node_set_destination_view (fill, kit->view, &error));
  assert_closed (cug_memcpy_node_update (copy, NULL, kit->buffer, -1, &error));
  assert_closed (cug_condition_new_from_buffer (kit->buffer, &error));
  assert_closed (cug_graph_add_if (graph, ROOT, stale, empty, &error));

  /* A node goes on using an operand that was closed after it was added. */
  assert_ok (cug_memcpy_node_update (copy, NULL, NULL, 2, &error));

  cug_event_close (kit->event);
  assert_closed (cug_graph_add_event_record (graph, ROOT, kit->event, &error));
  assert_closed (cug_graph_add_event_wait (graph, ROOT, kit->event, &error));
  assert_closed (cug_event_record_node_set_event (record, kit->event, &error));
  assert_closed (cug_event_wait_node_set_event (wait, kit->event, &error));

  cug_graph_close (kit->body);
  assert_closed (cug_graph_add_child_graph (graph, ROOT, kit->body, &error));
  assert_closed (cug_graph_add_while (graph, ROOT, kit->condition, kit->body, &error));
  assert_closed (cug_child_graph_node_set_graph (child, kit->body, &error));
  assert_closed (cug_graph_exec_update (exec, kit->body, &error));

  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 6);
  for (guint i = 0; i < 6; i++)
    read_every_property (get_node (graph, i));
}

static void
assert_communicator_closed (CugCommunicator *self, Kit *kit)
{
  CugStridedView *a = kit->view, *b = kit->other_view;
  CugStream *stream = kit->stream;

  read_every_property (self);
  g_assert_cmpuint (cug_communicator_get_handle (self), ==, 0);
  assert_closed (cug_communicator_all_reduce (self, a, b, CUG_REDUCTION_SUM, stream, &error));
  assert_closed (cug_communicator_reduce (self, a, b, CUG_REDUCTION_SUM, 0, stream, &error));
  assert_closed (cug_communicator_broadcast (self, a, b, 0, stream, &error));
  assert_closed (cug_communicator_all_gather (self, a, b, stream, &error));
  assert_closed (cug_communicator_reduce_scatter (self, a, b, CUG_REDUCTION_SUM, stream, &error));
  assert_closed (cug_communicator_exchange (self, a, 0, b, 0, stream, &error));
  cug_communicator_abort (self);
  cug_communicator_close (self);
}

/* The CPU device needs no NCCL. */
static void
test_communicator (Kit *kit, gconstpointer unused)
{
  CugDevice *device = cug_device_get_cpu ();
  g_autoptr (GBytes) id = checked (cug_communicator_generate_id (device, &error));
  g_autoptr (CugCommunicator) closed =
      checked (cug_communicator_new (device, id, 0, 1, NULL, &error));
  g_autoptr (CugCommunicator) empty = g_object_new (CUG_TYPE_COMMUNICATOR, NULL);

  cug_communicator_close (closed);
  assert_communicator_closed (closed, kit);
  assert_communicator_closed (empty, kit);
}

static void
test_unconstructed (Kit *kit, gconstpointer unused)
{
  g_autoptr (CugGraph) graph = g_object_new (CUG_TYPE_GRAPH, NULL), captured = NULL;
  g_autoptr (CugGraphBuilder) builder = g_object_new (CUG_TYPE_GRAPH_BUILDER, NULL);
  g_autoptr (CugGraphExec) exec = g_object_new (CUG_TYPE_GRAPH_EXEC, NULL);
  g_autoptr (CugCondition) condition = g_object_new (CUG_TYPE_CONDITION, NULL);
  g_autoptr (CugMemoryResource) memory = g_object_new (CUG_TYPE_GRAPH_MEMORY_RESOURCE, NULL);
  g_autoptr (CugBlas) blas = g_object_new (CUG_TYPE_BLAS, NULL);

  assert_executable_closed (exec, kit);
  read_every_property (memory);
  g_assert_cmpuint (cug_condition_get_default_value (condition), ==, 0);
  assert_ok (
      cug_blas_gemm (blas, kit->view, kit->view, kit->other_view, 1, 0, kit->stream, &error));
  assert_ok (cug_stream_synchronize (kit->stream, &error));

  add_append (graph, ROOT, kit->buffer, 1);
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  assert_ok (cug_graph_builder_embed (builder, graph, &error));
  captured = end_capture (builder);
  g_assert_cmpint (run_and_take (captured, kit->buffer), ==, 1);
}

static void
test_unconstructed_nodes (Kit *kit, gconstpointer unused)
{
  GType types[] = { CUG_TYPE_KERNEL_NODE,     CUG_TYPE_MEMCPY_NODE,      CUG_TYPE_MEMSET_NODE,
                    CUG_TYPE_GEMM_NODE,       CUG_TYPE_HOST_NODE,        CUG_TYPE_EVENT_RECORD_NODE,
                    CUG_TYPE_EVENT_WAIT_NODE, CUG_TYPE_CHILD_GRAPH_NODE, CUG_TYPE_IF_NODE,
                    CUG_TYPE_WHILE_NODE,      CUG_TYPE_SWITCH_NODE,      CUG_TYPE_ALLOC_NODE,
                    CUG_TYPE_FREE_NODE,       CUG_TYPE_EMPTY_NODE,       CUG_TYPE_FOREIGN_NODE,
                    CUG_TYPE_COLLECTIVE_NODE };
  g_autoptr (GPtrArray) all = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (CugGraphExec) exec = instantiate (kit->graph, IN_PLACE);
  g_auto (GValue) value = G_VALUE_INIT;
  gpointer *nodes;

  for (guint i = 0; i < G_N_ELEMENTS (types); i++)
    {
      CugNode *node = g_object_new (types[i], NULL);

      g_ptr_array_add (all, node);
      read_every_property (node);
      assert_prints (node, "*node*");
      assert_dependencies (node, ROOT);
      assert_closed (cug_node_set_enabled (node, FALSE, &error));
      assert_closed (cug_graph_add_empty (kit->graph, CUG_AFTER (node), &error));
      assert_closed (cug_graph_exec_get_node (exec, node, &error));
    }

  nodes = all->pdata;
  assert_closed (cug_kernel_node_get_argument (nodes[0], 0, &value, &error));
  assert_closed (cug_kernel_node_set_argument (nodes[0], 0, CUG_ARG (1), &error));
  assert_closed (cug_kernel_node_set_arguments (nodes[0], CUG_ARGS (1), &error));
  assert_closed (cug_kernel_node_set_config (nodes[0], ONE_THREAD, &error));
  assert_closed (
      cug_kernel_node_set_kernel (nodes[0], kit->kernel, CUG_ARGS (kit->buffer, 1), &error));
  assert_closed (cug_memcpy_node_update (nodes[1], NULL, NULL, 1, &error));
  assert_closed (cug_memcpy_node_update_views (nodes[1], kit->view, kit->other_view, &error));
  assert_closed (cug_memset_node_set_value (nodes[2], 0, 1, &error));
  assert_closed (cug_memset_node_set_pattern (nodes[2], kit->pattern, &error));
  assert_closed (cug_memset_node_set_element (nodes[2], CUG_ARG (1), &error));
  assert_closed (cug_memset_node_set_destination (nodes[2], kit->buffer, &error));
  assert_closed (cug_memset_node_set_destination_view (nodes[2], kit->view, &error));
  assert_closed (cug_gemm_node_update (nodes[3], NULL, NULL, NULL, 1, 0, &error));
  assert_closed (cug_host_node_set_callback (nodes[4], CUG_CALLBACK_MODE_INLINE, note_call, NULL,
                                             NULL, &error));
  assert_closed (cug_event_record_node_set_event (nodes[5], kit->event, &error));
  assert_closed (cug_event_wait_node_set_event (nodes[6], kit->event, &error));
  assert_closed (cug_child_graph_node_set_graph (nodes[7], kit->body, &error));
  assert_closed (cug_conditional_node_get_body (nodes[8], 0, &error));
  assert_closed (cug_conditional_node_set_body (nodes[8], 0, kit->body, &error));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add ("/closed/graph", Kit, NULL, set_up, test_graph, tear_down);
  g_test_add ("/closed/executable", Kit, NULL, set_up, test_executable, tear_down);
  g_test_add ("/closed/builder", Kit, NULL, set_up, test_builder, tear_down);
  g_test_add ("/closed/blas-and-resource", Kit, NULL, set_up, test_blas_and_resource, tear_down);
  g_test_add ("/closed/communicator", Kit, NULL, set_up, test_communicator, tear_down);
  g_test_add ("/closed/arguments", Kit, NULL, set_up, test_arguments, tear_down);
  g_test_add ("/unconstructed/objects", Kit, NULL, set_up, test_unconstructed, tear_down);
  g_test_add ("/unconstructed/nodes", Kit, NULL, set_up, test_unconstructed_nodes, tear_down);

  return g_test_run ();
}
