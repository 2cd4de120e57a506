/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What cannot be restored is refused when saving, with the node's name and the cure. */

#include "archive/fixture.h"
#include "graph/framework.h"

static void
assert_refused (CugGraph *graph, const char *pattern)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GFile) file = new_scratch_file ();

  assert_fails (cug_graph_save (graph, file, stream, NULL, &error), NOT_SUPPORTED, pattern);
  g_assert_false (g_file_query_exists (file, NULL));
}

static void
test_callback (void)
{
  g_autoptr (CugGraph) graph = new_graph (), parent = new_graph ();
  static Calls calls;

  named (checked (cug_graph_add_host (graph, ROOT, CUG_CALLBACK_MODE_INLINE, note_call, &calls,
                                      NULL, &error)),
         "report");
  assert_ok (cug_graph_add_child_graph (parent, ROOT, graph, &error));
  assert_refused (graph, "*“main”*report*add the callback to the stream*");
  assert_refused (parent, "*“main”*report*add the callback to the stream*");
}

static void
test_events (void)
{
  g_autoptr (CugEvent) event = new_event ();
  g_autoptr (CugGraph) graph = new_graph ();
  CugNode *record = named (checked (cug_graph_add_event_record (graph, ROOT, event, &error)), "go");
  CugNode *wait = named (checked (cug_graph_add_event_wait (graph, ROOT, event, &error)), "halt");

  assert_refused (graph, "*go*record the event on the stream*");
  assert_ok (cug_graph_remove_node (graph, record, &error));
  assert_refused (graph, "*halt*wait for the event on the stream*");
  assert_ok (cug_graph_remove_node (graph, wait, &error));
  g_bytes_unref (graph_to_bytes (graph));
}

static void
test_allocation_nodes (void)
{
  g_autoptr (CugGraph) graph = new_graph (), user = new_graph ();
  CugAllocNode *node;

  require_feature (DEVICE_POOLS);

  node = named (checked (cug_graph_add_alloc (graph, ROOT, 256, &error)), "scratch");
  named (add_add (user, ROOT, cug_alloc_node_get_buffer (node), 1), "borrower");
  assert_refused (graph, "*scratch*use a temporary*");
  assert_refused (user, "*borrower*alloc node*use a temporary*");
}

static CUresult
refuse_to_read (CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *parameters)
{
  return CUDA_ERROR_NOT_SUPPORTED;
}

static void
test_unreadable_node (void)
{
  CugDriver *table = (CugDriver *) test_get_device ()->context->driver, real = *table;
  g_autoptr (CugBuffer) number = new_number (0);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugGraph) graph = NULL;

  table->GraphMemsetNodeGetParams = refuse_to_read;
  foreign (MemsetD32Async (cug_buffer_get_address (number), 1, 1, get_handle (builder)));
  graph = end_capture (builder);
  table->GraphMemsetNodeGetParams = real.GraphMemsetNodeGetParams;

  named (get_node (graph, 0), "stranger");
  assert_refused (graph, "*stranger*cannot be read*outside the graph*");
}

static void
test_address_of_unnamed_memory (void)
{
  g_autoptr (CugBuffer) hidden = new_number (7), out = new_number (0);
  g_autoptr (CugGraph) graph = new_graph (), loaded = NULL;
  CugNode *node = add_last (graph, "read_address", CUG_ARGS (cug_buffer_get_address (hidden), out));
  g_autoptr (GBytes) bytes = NULL;

  named (node, "peek");
  add_output (graph, "out", out);
  assert_refused (graph, "*peek*no node names*declare_access()*");

  assert_ok (cug_node_declare_access (node, CUG_BUFFERS (hidden), CUG_BUFFERS (out), &error));
  bytes = graph_to_bytes (graph);
  write_number (hidden, 8);
  loaded = graph_from_bytes (bytes);
  test_run (loaded);
  assert_port (loaded, "out", 7);
}

static void
test_stored_address (void)
{
  g_autoptr (CugBuffer) target = new_number (7), out = new_number (0);
  g_autoptr (CugBuffer) table = new_table (cug_buffer_get_address (target));
  g_autoptr (CugGraph) graph = new_graph ();

  named (add_last (graph, "read_table", CUG_ARGS (table, out)), "follow");
  assert_refused (graph, "*follow*stored at byte 0*store offsets*");
}

static void
test_uploaded_address (void)
{
  g_autoptr (CugBuffer) target = new_number (7), out = new_number (0), table = new_table (0);
  g_autoptr (CugBuffer) staged = test_allocate_pinned (sizeof (guint64));
  g_autoptr (CugGraph) graph = new_graph ();

  *(guint64 *) cug_address_to_pointer (cug_buffer_get_address (staged)) =
      cug_buffer_get_address (target);
  assert_ok (cug_graph_add_memcpy (graph, ROOT, table, staged, -1, &error));
  named (add_last (graph, "read_table", CUG_ARGS (table, out)), "follow");
  assert_refused (graph, "*follow*stored at byte 0*store offsets*");
}

static void
test_memory_reached_from_outside (void)
{
  g_autoptr (Framework) fw = framework_new ();
  Array *x, *middle, *y;

  framework_allocate (fw, BLOCK_SIZE, ARRAY);
  x = framework_new_number (fw, 0, PORT);
  framework_begin (fw);
  middle = framework_step (fw, x, 1, ARRAY);
  y = framework_allocate (fw, BLOCK_SIZE, PORT);
  framework_launch (fw, "step_before", WORDS (middle->address - 8, y->address, -2));
  framework_report (fw, "shift", EXHAUSTIVE, WORDS (middle->address), NO_WORDS);
  middle->is_free = TRUE;
  framework_relocate (fw, NULL);

  assert_refused (fw->graph, "*from an address outside it*another operator*");
}

static void
test_ports_with_the_same_bytes (void)
{
  g_autoptr (CugBuffer) x = new_number (0), y = new_number (0);
  g_autoptr (CugGraph) graph = new_step_graph (x, y);

  set_port (graph, "y", x);
  assert_refused (graph, "*“x” and “y”*give each its own*");
}

static void
test_capturing_stream (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) graph = new_append_graph (log, 1), captured = NULL;
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (GFile) file = new_scratch_file ();

  assert_fails (cug_graph_save (graph, file, CUG_STREAM (builder), NULL, &error), CAPTURE,
                "*builder runs nothing*");
  enqueue_append (builder, log, 2);
  captured = end_capture (builder);
  g_assert_cmpint (run_and_take (captured, log), ==, 2);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/archive/refusals/callback", test_callback);
  g_test_add_func ("/archive/refusals/events", test_events);
  g_test_add_func ("/archive/refusals/allocation-nodes", test_allocation_nodes);
  g_test_add_func ("/archive/refusals/unreadable-node", test_unreadable_node);
  g_test_add_func ("/archive/refusals/address-of-unnamed-memory", test_address_of_unnamed_memory);
  g_test_add_func ("/archive/refusals/stored-address", test_stored_address);
  g_test_add_func ("/archive/refusals/uploaded-address", test_uploaded_address);
  g_test_add_func ("/archive/refusals/memory-reached-from-outside",
                   test_memory_reached_from_outside);
  g_test_add_func ("/archive/refusals/ports-with-the-same-bytes", test_ports_with_the_same_bytes);
  g_test_add_func ("/archive/refusals/capturing-stream", test_capturing_stream);

  return g_test_run ();
}
