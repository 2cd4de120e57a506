/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each kind of node does after loading what it did before. */

#include "archive/fixture.h"
#include "graph/spy.h"

#define URGENT (-1)
#define LONG_PATTERN 1000

static const char shape_source[] =
    "__global__ void measure (int *out) {\n"
    "  extern __shared__ int shared[];\n"
    "  if (threadIdx.x + threadIdx.y + threadIdx.z > 0) return;\n"
    "  shared[1000] = blockDim.x * 100 + blockDim.y * 10 + blockDim.z;\n"
    "  out[0] = gridDim.x * 100 + gridDim.y * 10 + gridDim.z;\n"
    "  out[1] = shared[1000];\n"
    "}\n";

/* The port “log” is @expected after a launch, whatever the flags. */
static void
assert_logs (CugGraph *graph, int expected)
{
  static const CugInstantiateFlags flags[] = { IN_PLACE, OPTIMIZE };

  for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)
    {
      g_autoptr (CugGraphExec) exec = instantiate (graph, flags[i]);

      write_port (exec, "log", 0);
      test_launch (exec);
      g_assert_cmpint (read_port (exec, "log"), ==, expected);
    }
}

static CugGraph *
new_log_graph (CugBuffer *log)
{
  CugGraph *graph = new_graph ();

  add_output (graph, "log", log);
  return graph;
}

static void
check_nothing (CugGraph *graph)
{
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 0);
  test_run (graph);
}

static CugGraph *
build_kernels (void)
{
  g_autoptr (CugKernel) measure = test_get_kernel (shape_source, "measure");
  g_autoptr (CugLaunchConfig) config = cug_launch_config_new_3d (2, 3, 4, 5, 6, 7);
  g_autoptr (CugBuffer) shape = new_numbers (0, 0), numbers = test_allocate_filled (24, 0);
  CugGraph *graph = new_graph ();

  cug_launch_config_set_shared_memory (config, 4096);
  assert_ok (cug_graph_add_kernel (graph, ROOT, measure, config, CUG_ARGS (shape), &error));
  add_last (graph, "store", CUG_ARGS (numbers, 1.5f, 1234567, 4000000000u));
  add_output (graph, "shape", shape);
  add_output (graph, "numbers", numbers);
  return graph;
}

static void
check_kernels (CugGraph *graph)
{
  static const double numbers[] = { 1.5, 1234567, 4000000000 };

  test_run (graph);
  assert_port (graph, "shape", 234, 567);
  assert_port_starts_with (graph, "numbers", numbers, sizeof numbers);
}

static CugGraph *
build_transfers (void)
{
  g_autoptr (CugBuffer) from = new_numbers (1, 2, 3), out = new_numbers (9, 9, 9, 9, 9, 9);
  g_autoptr (CugBuffer) shorts = slice_of (out, 12, 4), longs = slice_of (out, 16, 8);
  g_autoptr (CugBuffer) none = slice_of (out, 8, 0);
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_memcpy (graph, ROOT, out, from, 8, &error));
  assert_ok (cug_graph_add_memset (graph, AFTER_LAST (graph), shorts, 0x0102, 2, &error));
  assert_ok (cug_graph_add_memset (graph, AFTER_LAST (graph), longs, 0x500000004, 8, &error));
  assert_ok (cug_graph_add_memcpy (graph, AFTER_LAST (graph), none, from, 0, &error));
  assert_ok (cug_graph_add_memset (graph, AFTER_LAST (graph), none, 0, 1, &error));
  add_output (graph, "out", out);
  return graph;
}

static void
check_transfers (CugGraph *graph)
{
  test_run (graph);
  assert_port (graph, "out", 1, 2, 9, 0x01020102, 4, 5);
  g_assert_cmpuint (cug_memcpy_node_get_size (get_node (graph, 0)), ==, 8);
  g_assert_cmpint (cug_memset_node_get_value (get_node (graph, 1)), ==, 0x0102);
  g_assert_cmpuint (cug_memset_node_get_width (get_node (graph, 1)), ==, 2);
}

static GBytes *
count_to (gsize period, gsize size)
{
  guint8 *data = g_malloc (size);

  for (gsize i = 0; i < size; i++)
    data[i] = i % period % 251;
  return g_bytes_new_take (data, size);
}

static CugGraph *
build_patterns (void)
{
  g_autoptr (CugBuffer) brief = test_allocate_filled (12, 0);
  g_autoptr (CugBuffer) lengthy = test_allocate_filled (3 * LONG_PATTERN, 0);
  g_autoptr (GBytes) three = count_to (3, 3), many = count_to (LONG_PATTERN, LONG_PATTERN);
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_memset_pattern (graph, ROOT, brief, three, &error));
  assert_ok (cug_graph_add_memset_pattern (graph, ROOT, lengthy, many, &error));
  add_output (graph, "short", brief);
  add_output (graph, "long", lengthy);
  return graph;
}

static void
check_patterns (CugGraph *graph)
{
  g_autoptr (GBytes) brief = count_to (3, 12), lengthy = count_to (LONG_PATTERN, 3 * LONG_PATTERN);

  test_run (graph);
  assert_port_starts_with (graph, "short", g_bytes_get_data (brief, NULL), 12);
  assert_port_starts_with (graph, "long", g_bytes_get_data (lengthy, NULL), 3 * LONG_PATTERN);
}

/* Of 32-bit integers. The stride counts those, and the offset bytes. */
static CugStridedView *
new_vector (CugBuffer *buffer, gint64 length, gint64 stride, guint64 offset)
{
  return checked (cug_strided_view_new_strided (buffer, CUG_DATA_TYPE_INT32, &length, 1,
                                                &(gint64){ 4 * stride }, 1, offset, &error));
}

static void
add_view_copy (CugGraph *graph, CugStridedView *destination, CugStridedView *source)
{
  assert_ok (cug_graph_add_memcpy_views (graph, ROOT, destination, source, &error));
  g_object_unref (destination);
  g_object_unref (source);
}

static CugGraph *
build_strided_copies (void)
{
  g_autoptr (CugBuffer) from = new_numbers (1, 2, 3, 4, 5, 6), one = new_numbers (0, 0);
  g_autoptr (CugBuffer) transposed = test_allocate_filled (24, 0), reversed = new_numbers (0, 0, 0);
  g_autoptr (CugBuffer) repeated = new_numbers (0, 0, 0), plain = new_numbers (0, 0, 0);
  CugGraph *graph = new_graph ();

  add_view_copy (graph, new_matrix (transposed, CUG_DATA_TYPE_INT32, 2, 3, 1, 2),
                 new_matrix (from, CUG_DATA_TYPE_INT32, 2, 3, 3, 1));
  add_view_copy (graph, new_vector (reversed, 3, 1, 0), new_vector (from, 3, -2, 20));
  add_view_copy (graph, new_vector (repeated, 3, 1, 0), new_vector (from, 3, 0, 4));
  add_view_copy (graph, new_vector (plain, 2, -1, 8), new_vector (from, 2, -1, 12));
  add_view_copy (graph, new_vector (one, 1, 7, 4), new_vector (from, 1, 5, 8));
  add_view_copy (graph, new_vector (one, 0, 2, 0), new_vector (from, 0, 3, 0));
  add_output (graph, "transposed", transposed);
  add_output (graph, "reversed", reversed);
  add_output (graph, "repeated", repeated);
  add_output (graph, "plain", plain);
  add_output (graph, "one", one);
  return graph;
}

static void
check_strided_copies (CugGraph *graph)
{
  CugStridedView *source = cug_memcpy_node_get_source_view (get_node (graph, 1));

  test_run (graph);
  assert_port (graph, "transposed", 1, 4, 2, 5, 3, 6);
  assert_port (graph, "reversed", 6, 4, 2);
  assert_port (graph, "repeated", 2, 2, 2);
  assert_port (graph, "plain", 0, 3, 4);
  assert_port (graph, "one", 0, 3);
  g_assert_cmpint (cug_strided_view_get_strides (source, &(gsize){ 0 })[0], ==, -8);
}

static void
add_view_fill (CugGraph *graph, CugStridedView *destination, int value)
{
  assert_ok (
      cug_graph_add_memset_view (graph, AFTER_LAST (graph), destination, CUG_ARG (value), &error));
  g_object_unref (destination);
}

static CugGraph *
build_strided_fills (void)
{
  g_autoptr (CugBuffer) out = test_allocate_filled (48, 0);
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_empty (graph, ROOT, &error));
  add_view_fill (graph, new_matrix (out, CUG_DATA_TYPE_INT32, 2, 2, 3, 1), 1);
  add_view_fill (graph, new_vector (out, 2, -3, 20), 2);
  add_view_fill (graph, new_vector (out, 2, 1, 28), 3);
  add_view_fill (graph, new_vector (out, 3, 0, 40), 4);
  add_view_fill (graph, new_vector (out, 0, 2, 0), 5);
  add_output (graph, "out", out);
  return graph;
}

static void
check_strided_fills (CugGraph *graph)
{
  test_run (graph);
  assert_port (graph, "out", 1, 1, 2, 1, 1, 2, 0, 3, 3, 0, 4, 0);

  assert_ok (cug_memset_node_set_element (get_node (graph, 2), CUG_ARG (7), &error));
  test_run (graph);
  assert_port (graph, "out", 1, 1, 7, 1, 1, 7, 0);
}

/* Another library's copies and fills need none of its code. */
static CugGraph *
build_foreign_transfers (void)
{
  g_autoptr (CugBuffer) out = test_allocate_filled (1024, 0), from = new_numbers (1, 2);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  guint64 address = cug_buffer_get_address (out);
  CUstream stream = get_handle (builder);
  CugGraph *graph;

  foreign (MemsetD2D8Async (address, 512, 7, 100, 2, stream));
  foreign (MemsetD32Async (address + 4, 3, 1, stream));
  foreign (MemcpyAsync (address + 8, cug_buffer_get_address (from), 8, stream));
  graph = end_capture (builder);
  add_output (graph, "out", out);
  return graph;
}

static void
check_foreign_transfers (CugGraph *graph)
{
  g_autoptr (CugBuffer) out = cug_port_get_buffer (port_of (graph, "out"));

  test_run (graph);
  assert_port (graph, "out", 0x07070707, 3, 1, 2, 0x07070707);
  test_assert_bytes (out, 100, 412, 0);
  test_assert_bytes (out, 512, 100, 7);
  test_assert_bytes (out, 612, 412, 0);
}

static CugGraph *
build_product (void)
{
  g_autoptr (CugBuffer) left = new_buffer_with ((float[]){ 1, 2, 3, 4 }, 16);
  g_autoptr (CugBuffer) sum = new_buffer_with ((float[]){ 1, 1, 1, 1 }, 16);
  g_autoptr (CugStridedView) a = new_matrix (left, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugStridedView) b = new_matrix (left, CUG_DATA_TYPE_FLOAT32, 2, 2, 1, 2);
  g_autoptr (CugStridedView) c = new_matrix (sum, CUG_DATA_TYPE_FLOAT32, 2, 2, 2, 1);
  g_autoptr (CugBlas) blas = checked (cug_blas_new (test_get_device (), &error));
  CugGraph *graph = new_graph ();

  assert_ok (cug_graph_add_gemm (graph, ROOT, blas, a, b, c, 2, 0.5, &error));
  add_output (graph, "c", c);
  return graph;
}

static void
check_product (CugGraph *graph)
{
  test_run (graph);
  assert_port_starts_with (graph, "c", (float[]){ 10.5, 22.5, 22.5, 50.5 }, 16);
}

static CugCondition *
new_condition (CugBuffer *number)
{
  return checked (cug_condition_new_from_buffer (number, &error));
}

/* if (a) 1; if (a) 2 else 3; switch (b) { 4, 5, { child: 6 } }; while (left--) if (a) 7 */
static CugGraph *
build_nested_bodies (void)
{
  g_autoptr (CugBuffer) log = new_number (0), a = new_number (0), b = new_number (0);
  g_autoptr (CugBuffer) left = new_number (0);
  g_autoptr (CugCondition) on_a = new_condition (a), on_b = new_condition (b);
  g_autoptr (GPtrArray) digits = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (CugGraph) nest = new_graph (), pass = new_graph ();
  CugGraph *graph = new_log_graph (log), **append;

  for (int digit = 0; digit <= 7; digit++)
    g_ptr_array_add (digits, new_append_graph (log, digit));
  append = (CugGraph **) digits->pdata;

  assert_ok (cug_graph_add_child_graph (nest, ROOT, append[6], &error));
  assert_ok (cug_graph_add_if (pass, ROOT, on_a, append[7], &error));
  add_add (pass, AFTER_LAST (pass), left, -1);

  assert_ok (cug_graph_add_if (graph, ROOT, on_a, append[1], &error));
  assert_ok (cug_graph_add_if_else (graph, AFTER_LAST (graph), on_a, append[2], append[3], &error));
  assert_ok (cug_graph_add_switch (graph, AFTER_LAST (graph), on_b,
                                   (CugGraph *[]){ append[4], append[5], nest }, 3, &error));
  assert_ok (cug_graph_add_memset (graph, AFTER_LAST (graph), left, 2, 4, &error));
  add_loop (graph, left, pass);
  add_input (graph, "a", a);
  add_input (graph, "b", b);
  return graph;
}

static void
check_nested_bodies (CugGraph *graph)
{
  assert_logs (graph, 34);
  write_port (graph, "a", 1);
  write_port (graph, "b", 2);
  assert_logs (graph, 12677);
}

/* A kernel decides an if, a default another, and a loop's body its end. */
static CugGraph *
build_handles (void)
{
  g_autoptr (CugCondition) decided = cug_condition_new (0), fixed = cug_condition_new (1);
  g_autoptr (CugCondition) again = cug_condition_new (1);
  g_autoptr (CugBuffer) log = new_number (0), choice = new_number (0), left = new_number (0);
  g_autoptr (CugGraph) one = new_append_graph (log, 1), two = new_append_graph (log, 2);
  g_autoptr (CugGraph) pass = new_append_graph (log, 3);
  CugGraph *graph = new_log_graph (log);

  add_last (pass, "count_down", CUG_ARGS (again, left));
  add_last (graph, "decide", CUG_ARGS (decided, choice));
  assert_ok (cug_graph_add_if (graph, AFTER_LAST (graph), decided, one, &error));
  assert_ok (cug_graph_add_if (graph, AFTER_LAST (graph), fixed, two, &error));
  assert_ok (cug_graph_add_memset (graph, AFTER_LAST (graph), left, 3, 4, &error));
  assert_ok (cug_graph_add_while (graph, AFTER_LAST (graph), again, pass, &error));
  add_input (graph, "choice", choice);
  return graph;
}

static void
check_handles (CugGraph *graph)
{
  assert_logs (graph, 2333);
  write_port (graph, "choice", 1);
  assert_logs (graph, 12333);
}

static CugGraph *
build_deepest_nesting (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  CugGraph *graph = new_append_graph (log, 1);

  for (int depth = 0; depth < CUG_MAX_NESTING; depth++)
    {
      g_autoptr (CugGraph) child = graph;

      graph = new_graph ();
      assert_ok (cug_graph_add_child_graph (graph, ROOT, child, &error));
    }

  add_output (graph, "log", log);
  return graph;
}

static void
check_deepest_nesting (CugGraph *graph)
{
  assert_logs (graph, 1);
}

static CugGraph *
build_names (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugGraph) child = new_append_graph (log, 3);
  CugGraph *graph = new_log_graph (log);

  named (add_append (graph, ROOT, log, 1), "première \"1\"\n");
  cug_node_set_label (add_append (graph, AFTER_LAST (graph), log, 2), "layer/off");
  assert_ok (cug_node_set_enabled (get_last_node (graph), FALSE, &error));
  named (get_node (child, 0), "inner");
  assert_ok (cug_graph_add_child_graph (graph, AFTER_LAST (graph), child, &error));
  return graph;
}

static void
check_names (CugGraph *graph)
{
  g_autoptr (GPtrArray) inner = cug_graph_find_nodes (graph, "inner");

  g_assert_cmpstr (cug_node_get_name (get_node (graph, 0)), ==, "première \"1\"\n");
  g_assert_null (cug_node_get_label (get_node (graph, 0)));
  g_assert_cmpuint (inner->len, ==, 1);
  g_assert_cmpstr (cug_node_get_label (get_node (graph, 1)), ==, "layer/off");
  assert_logs (graph, 13);

  assert_ok (cug_node_set_enabled (get_node (graph, 1), TRUE, &error));
  assert_logs (graph, 123);
}

/* The nodes were added in another order than they run in, and one has left a gap. */
static CugGraph *
build_edges (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  CugGraph *graph = new_log_graph (log);
  CugNode *third = add_append (graph, ROOT, log, 3), *removed = add_append (graph, ROOT, log, 9);
  CugNode *first = add_append (graph, ROOT, log, 1);
  CugNode *second = add_append (graph, CUG_AFTER (first), log, 2);

  assert_ok (cug_graph_add_empty (graph, CUG_AFTER (first, third), &error));
  assert_ok (cug_graph_add_edge (graph, second, third, &error));
  assert_ok (cug_graph_remove_node (graph, removed, &error));
  return graph;
}

static void
check_edges (CugGraph *graph)
{
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 4);
  assert_dependencies (get_node (graph, 0), CUG_AFTER (get_node (graph, 2)));
  assert_dependencies (get_node (graph, 1), ROOT);
  assert_dependencies (get_node (graph, 3), CUG_AFTER (get_node (graph, 0), get_node (graph, 1)));
  assert_logs (graph, 123);
}

static void
spy_on (CugGraph *graph)
{
  spy_start ();
  g_object_unref (instantiate (graph, IN_PLACE));
  spy_stop ();
}

static CugGraph *
build_priority (void)
{
  g_autoptr (CugBuffer) log = new_number (0);
  g_autoptr (CugStream) stream =
      checked (cug_stream_new_with_priority (test_get_device (), URGENT, &error));
  g_autoptr (CugGraphBuilder) builder = checked (cug_graph_builder_new_for_stream (stream, &error));
  CugGraph *graph;

  g_object_unref (get_kernel ("append"));
  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  enqueue_append (builder, log, 1);
  graph = end_capture (builder);
  add_append (graph, AFTER_LAST (graph), log, 2);
  add_output (graph, "log", log);
  return graph;
}

static void
check_priority (CugGraph *graph)
{
  spy_on (graph);
  g_assert_cmpint (spied.kernels[1].priority, ==, URGENT);
  g_assert_cmpint (spied.kernels[2].priority, ==, 0);
  assert_logs (graph, 12);
}

static CugGraph *
build_programmatic_edge (void)
{
  g_autoptr (CugBuffer) first = new_number (0), second = new_number (0);
  g_autoptr (CugKernel) append = get_kernel ("append");
  g_autoptr (CugGraphBuilder) builder = NULL;
  CugGraph *graph;

  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CPU && !test_can_overlap ())
    {
      g_test_skip ("Programmatic edges need compute capability 9.0");
      return NULL;
    }

  builder = test_begin_capture ();
  foreign_append (get_handle (builder), cug_buffer_get_address (first), 1);
  append_with_attribute (
      get_handle (builder), second, 2,
      (CUlaunchAttribute){ .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                           .value.programmaticStreamSerializationAllowed = TRUE });
  graph = end_capture (builder);
  add_output (graph, "first", first);
  add_output (graph, "log", second);
  return graph;
}

static void
check_programmatic_edge (CugGraph *graph)
{
  spy_on (graph);
  g_assert_cmpuint (spied.kernels[2].n_programmatic_edges, ==, 1);
  g_assert_cmpuint (spied.kernels[2].n_full_edges, ==, 0);
  assert_logs (graph, 2);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_portable_round_trip ("/archive/nodes/none", new_graph, check_nothing);
  add_portable_round_trip ("/archive/nodes/kernels", build_kernels, check_kernels);
  add_portable_round_trip ("/archive/nodes/transfers", build_transfers, check_transfers);
  add_portable_round_trip ("/archive/nodes/patterns", build_patterns, check_patterns);
  add_portable_round_trip ("/archive/nodes/strided-copies", build_strided_copies,
                           check_strided_copies);
  add_portable_round_trip ("/archive/nodes/strided-fills", build_strided_fills,
                           check_strided_fills);
  add_portable_round_trip ("/archive/nodes/foreign-transfers", build_foreign_transfers,
                           check_foreign_transfers);
  add_portable_round_trip ("/archive/nodes/product", build_product, check_product);
  add_portable_round_trip ("/archive/nodes/nested-bodies", build_nested_bodies,
                           check_nested_bodies);
  add_portable_round_trip ("/archive/nodes/handles", build_handles, check_handles);
  add_round_trip ("/archive/nodes/deepest-nesting", build_deepest_nesting, check_deepest_nesting);
  add_round_trip ("/archive/nodes/names-labels-and-disabled", build_names, check_names);
  add_round_trip ("/archive/nodes/backward-edges", build_edges, check_edges);
  add_portable_round_trip ("/archive/nodes/priority", build_priority, check_priority);
  add_round_trip ("/archive/nodes/programmatic-edge", build_programmatic_edge,
                  check_programmatic_edge);

  return g_test_run ();
}
