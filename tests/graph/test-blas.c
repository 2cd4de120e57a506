/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "driver/cug-toolkit-private.h"
#include "foreign.h"

static CugBlas *
new_blas (void)
{
  return checked (cug_blas_new (test_get_device (), &error));
}

static void
fill_view (CugStridedView *view, double value)
{
  g_autoptr (CugStream) stream = test_new_stream ();

  assert_ok (cug_strided_view_fill (view, CUG_ARG (value), stream, &error));
  assert_ok (cug_stream_synchronize (stream, &error));
}

static CugStridedView *
new_constant (CugDataType type, gint64 rows, gint64 columns, double value)
{
  g_autoptr (CugBuffer) buffer = test_allocate (rows * columns * cug_data_type_get_size (type));
  CugStridedView *view = new_matrix (buffer, type, rows, columns, columns, 1);

  fill_view (view, value);
  return view;
}

static CugStridedView *
new_floats (gint64 rows, gint64 columns, double value)
{
  return new_constant (CUG_DATA_TYPE_FLOAT32, rows, columns, value);
}

static void
assert_equal (CugStridedView *view, CugStridedView *expected)
{
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GBytes) seen =
      checked (cug_buffer_read (cug_strided_view_get_buffer (view), stream, &error));
  g_autoptr (GBytes) wanted =
      checked (cug_buffer_read (cug_strided_view_get_buffer (expected), stream, &error));

  g_assert_true (g_bytes_equal (seen, wanted));
}

static void
assert_everywhere (CugStridedView *view, double value)
{
  g_autoptr (CugStridedView) expected = new_constant (
      cug_strided_view_get_data_type (view), 1, cug_strided_view_get_element_count (view), value);

  assert_equal (view, expected);
}

static void
test_ones (gconstpointer data)
{
  CugDataType type = GPOINTER_TO_INT (data);
  g_autoptr (CugStridedView) a = new_constant (type, 100, 64, 1),
                             b = new_constant (type, 64, 32, 1),
                             c = new_constant (type, 100, 32, 9);
  g_autoptr (CugGraphBuilder) builder = test_begin_capture ();
  g_autoptr (CugBlas) blas = new_blas ();
  g_autoptr (CugGraph) graph = NULL;

  if (cug_data_type_get_size (type) == 2 &&
      !cug_device_has_feature (test_get_device (), CUG_FEATURE_HALF_GEMM))
    {
      assert_fails (cug_blas_gemm (blas, a, b, c, 1, 0, CUG_STREAM (builder), &error),
                    NOT_SUPPORTED, "*");
      return;
    }

  assert_ok (cug_blas_gemm (blas, a, b, c, 1, 0, CUG_STREAM (builder), &error));
  graph = end_capture (builder);
  g_clear_object (&blas);
  g_clear_object (&a);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 1);
  g_assert_true (CUG_IS_GEMM_NODE (get_node (graph, 0)));
  assert_everywhere (c, 9);
  test_run (graph);
  assert_everywhere (c, 64);
}

/* Small integers, which every order of summing gets exactly, with 77 in the padding. */
static CugStridedView *
new_padded (CugDataType type, int rows, int columns, gboolean by_columns, int (*element) (int, int))
{
  int row_stride = by_columns ? 1 : columns + 3, column_stride = by_columns ? rows + 3 : 1;
  g_autoptr (CugBuffer) buffer = test_allocate (128 * cug_data_type_get_size (type));
  g_autoptr (CugStream) stream = test_new_stream ();
  double doubles[128];
  float floats[128];

  for (int i = 0; i < 128; i++)
    doubles[i] = floats[i] = 77;
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      {
        int index = row * row_stride + column * column_stride;

        doubles[index] = floats[index] = (float) element (row, column);
      }

  assert_ok (cug_buffer_write_data (buffer,
                                    type == CUG_DATA_TYPE_FLOAT32 ? (gpointer) floats : doubles,
                                    cug_buffer_get_size (buffer), stream, &error));
  return new_matrix (buffer, type, rows, columns, row_stride, column_stride);
}

static int
first_element (int row, int column)
{
  return 3 * row - column;
}

static int
second_element (int row, int column)
{
  return row * row + 2 * column - 5;
}

static int
result_element (int row, int column)
{
  int sum = 0;

  for (int i = 0; i < 7; i++)
    sum += first_element (row, i) * second_element (i, column);

  return 2 * sum - first_element (row, column);
}

static void
test_layouts (gconstpointer data)
{
  CugDataType type = GPOINTER_TO_INT (data);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBlas) blas = new_blas ();

  for (guint layout = 0; layout < 8; layout++)
    {
      g_autoptr (CugStridedView) a = new_padded (type, 5, 7, layout & 1, first_element);
      g_autoptr (CugStridedView) b = new_padded (type, 7, 3, layout & 2, second_element);
      g_autoptr (CugStridedView) eager = new_padded (type, 5, 3, layout & 4, first_element);
      g_autoptr (CugStridedView) replayed = new_padded (type, 5, 3, layout & 4, first_element);
      g_autoptr (CugStridedView) expected = new_padded (type, 5, 3, layout & 4, result_element);
      g_autoptr (CugGraph) graph = new_graph ();

      assert_ok (cug_blas_gemm (blas, a, b, eager, 2, -1, stream, &error));
      assert_ok (cug_stream_synchronize (stream, &error));
      assert_equal (eager, expected);
      assert_ok (cug_graph_add_gemm (graph, ROOT, blas, a, b, replayed, 2, -1, &error));
      test_run (graph);
      assert_equal (replayed, expected);
    }
}

static void
test_node (Subject *subject, gconstpointer unused)
{
  g_autoptr (CugStridedView) a = new_floats (100, 64, 1), b = new_floats (64, 32, 1),
                             c = new_floats (100, 32, 0);
  g_autoptr (CugStridedView) twos = new_floats (100, 64, 2), other = new_floats (100, 32, 0);
  g_autoptr (CugBlas) blas = new_blas ();
  CugGemmNode *node = subject_edit (
      subject, checked (cug_graph_add_gemm (subject->graph, ROOT, blas, a, b, c, 1, 0, &error)));

  assert_ok (cug_gemm_node_update (node, twos, NULL, other, 3, 0, &error));
  assert_fails (cug_gemm_node_update (node, b, NULL, NULL, 1, 0, &error), INVALID_ARGUMENT, "*32*");
  subject_run (subject);
  assert_everywhere (other, 384);
  assert_everywhere (c, 0);
  g_assert_true (cug_gemm_node_get_a (node) == twos);
  g_assert_true (cug_gemm_node_get_b (node) == b);
  g_assert_true (cug_gemm_node_get_c (node) == other);
  g_assert_cmpfloat (cug_gemm_node_get_alpha (node), ==, 3);
  g_assert_cmpfloat (cug_gemm_node_get_beta (node), ==, 0);
  assert_prints (node, "*100*");
}

static void
test_rebind (void)
{
  g_autoptr (CugStridedView) a = new_floats (100, 64, 1), b = new_floats (64, 32, 1),
                             c = new_floats (100, 32, 0);
  g_autoptr (CugStridedView) twos = new_floats (100, 64, 2), other = new_floats (100, 32, 0);
  g_autoptr (CugBlas) blas = new_blas ();
  g_autoptr (CugGraph) graph = new_graph ();
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_gemm (graph, ROOT, blas, a, b, c, 1, 0, &error));
  exec = instantiate (graph, IN_PLACE);
  assert_ok (cug_graph_exec_rebind (
      exec, BUFFERS (cug_strided_view_get_buffer (a), cug_strided_view_get_buffer (c)),
      BUFFERS (cug_strided_view_get_buffer (twos), cug_strided_view_get_buffer (other)), &error));
  test_launch (exec);
  assert_everywhere (other, 128);
  assert_everywhere (c, 0);
}

/* A long inner dimension makes cuBLAS split the sum, and keep the parts in its workspace. */
static void
test_branches (void)
{
  g_autoptr (CugStridedView) b = new_floats (16384, 8, 1);
  g_autoptr (GPtrArray) results = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (CugBlas) blas = new_blas ();
  g_autoptr (CugGraph) graph = new_graph ();

  for (guint i = 0; i < 4; i++)
    {
      g_autoptr (CugStridedView) a = new_floats (8, 16384, i);

      g_ptr_array_add (results, new_floats (8, 8, -1));
      assert_ok (cug_graph_add_gemm (graph, ROOT, blas, a, b, results->pdata[i], 1, 0, &error));
    }

  test_run (graph);
  for (guint i = 0; i < 4; i++)
    assert_everywhere (results->pdata[i], 16384 * i);
}

static void
test_in_loop (void)
{
  g_autoptr (CugStridedView) a = new_floats (8, 8, 1), c = new_floats (8, 8, 0);
  g_autoptr (CugBuffer) left = new_number (3);
  g_autoptr (CugCondition) more = checked (cug_condition_new_from_buffer (left, &error));
  g_autoptr (CugGraph) body = new_graph (), graph = new_graph ();
  g_autoptr (CugBlas) blas = new_blas ();

  require_feature (CONDITIONALS);
  assert_ok (cug_graph_add_gemm (body, ROOT, blas, a, a, c, 1, 1, &error));
  add_add (body, ROOT, left, -1);
  assert_ok (cug_graph_add_while (graph, ROOT, more, body, &error));
  test_run (graph);
  assert_everywhere (c, 24);
}

static void
test_empty (void)
{
  g_autoptr (CugStridedView) wide = new_floats (0, 4, 1), tall = new_floats (4, 0, 1),
                             none = new_floats (0, 0, 1), c = new_floats (4, 4, 3);
  g_autoptr (CugBlas) blas = new_blas ();
  g_autoptr (CugGraph) graph = new_graph ();

  assert_ok (cug_graph_add_gemm (graph, ROOT, blas, wide, tall, none, 1, 0, &error));
  assert_ok (cug_graph_add_gemm (graph, ROOT, blas, tall, wide, c, 1, 2, &error));
  test_run (graph);
  assert_everywhere (c, 6);
}

static void
test_bad_input (void)
{
  g_autoptr (CugStridedView) a = new_floats (4, 4, 1), c = new_floats (4, 4, 0),
                             misfit = new_floats (17, 4, 1);
  g_autoptr (CugStridedView) doubles = new_constant (CUG_DATA_TYPE_FLOAT64, 4, 4, 1);
  g_autoptr (CugStridedView) integers = new_constant (CUG_DATA_TYPE_INT32, 4, 4, 1);
  g_autoptr (CugStridedView) sparse =
      new_matrix (cug_strided_view_get_buffer (misfit), CUG_DATA_TYPE_FLOAT32, 4, 4, 8, 2);
  g_autoptr (CugStridedView) vector = checked (cug_strided_view_new (
      cug_strided_view_get_buffer (a), CUG_DATA_TYPE_FLOAT32, (gint64[]){ 4 }, 1, &error));
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (CugBlas) blas = new_blas ();

  assert_fails (cug_blas_gemm (blas, a, misfit, c, 1, 0, stream, &error), INVALID_ARGUMENT, "*17*");
  assert_fails (cug_blas_gemm (blas, a, a, misfit, 1, 0, stream, &error), INVALID_ARGUMENT, "*17*");
  assert_fails (cug_blas_gemm (blas, a, doubles, c, 1, 0, stream, &error), INVALID_ARGUMENT,
                "*float64*");
  assert_fails (cug_blas_gemm (blas, integers, a, c, 1, 0, stream, &error), INVALID_ARGUMENT,
                "*int32*");
  assert_fails (cug_blas_gemm (blas, sparse, a, c, 1, 0, stream, &error), INVALID_ARGUMENT, "*");
  assert_fails (cug_blas_gemm (blas, a, vector, c, 1, 0, stream, &error), INVALID_ARGUMENT, "*");
  assert_fails (cug_blas_gemm (blas, a, c, c, 1, 0, stream, &error), INVALID_ARGUMENT, "*overlap*");
  assert_ok (cug_stream_synchronize (stream, &error));
  assert_everywhere (c, 0);
}

static gpointer
get_cublas_function (const char *name)
{
  static const CugToolkitLibrary library = { "cuBLAS", "libcublas", "CUG_CUBLAS" };
  GModule *module = checked (cug_toolkit_open (&library, &error));
  gpointer function;

  g_assert_true (g_module_symbol (module, name, &function));
  return function;
}

static guint64
address_of (CugStridedView *view)
{
  return cug_buffer_get_address (cug_strided_view_get_buffer (view));
}

static void
replay_direct_cublas (gboolean with_workspace)
{
  int (*create) (gpointer *) = get_cublas_function ("cublasCreate_v2");
  int (*destroy) (gpointer) = get_cublas_function ("cublasDestroy_v2");
  int (*set_stream) (gpointer, CUstream) = get_cublas_function ("cublasSetStream_v2");
  int (*set_workspace) (gpointer, guint64, size_t) = get_cublas_function ("cublasSetWorkspace_v2");
  int (*sgemm) (gpointer, int, int, int, int, int, const float *, guint64, int, guint64, int,
                const float *, guint64, int) = get_cublas_function ("cublasSgemm_v2");
  g_autoptr (CugStridedView) a = new_floats (100, 64, 1), b = new_floats (64, 32, 1),
                             c = new_floats (100, 32, 0);
  g_autoptr (CugBuffer) workspace = test_allocate (32 << 20);
  g_autoptr (CugGraphBuilder) builder =
      checked (cug_graph_builder_new (test_get_device (), &error));
  g_autoptr (CugGraphExec) exec = NULL;
  g_autoptr (CugGraph) graph = NULL;
  const float one = 1, zero = 0;
  gpointer handle;

  g_assert_cmpint (create (&handle), ==, 0);
  g_assert_cmpint (set_stream (handle, get_handle (builder)), ==, 0);
  if (with_workspace)
    g_assert_cmpint (set_workspace (handle, cug_buffer_get_address (workspace), 32 << 20), ==, 0);

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  g_assert_cmpint (sgemm (handle, 0, 0, 32, 100, 64, &one, address_of (b), 32, address_of (a), 64,
                          &zero, address_of (c), 32),
                   ==, 0);
  graph = end_capture (builder);
  assert_everywhere (c, 0);

  exec = instantiate (graph, IN_PLACE);
  for (guint i = 0; i < 3; i++)
    {
      fill_view (c, -1);
      test_launch (exec);
      assert_everywhere (c, 64);
    }

  g_assert_cmpint (destroy (handle), ==, 0);
}

static void
test_direct_cublas (gconstpointer with_workspace)
{
  CugContext *context = test_get_device ()->context;
  CUcontext popped;

  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CUDA)
    {
      g_test_skip ("The device lacks cuBLAS");
      return;
    }

  context->driver->CtxPushCurrent (context->handle);
  replay_direct_cublas (with_workspace != NULL);
  context->driver->CtxPopCurrent (&popped);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_data_func ("/blas/ones/float32", GINT_TO_POINTER (CUG_DATA_TYPE_FLOAT32), test_ones);
  g_test_add_data_func ("/blas/ones/float64", GINT_TO_POINTER (CUG_DATA_TYPE_FLOAT64), test_ones);
  g_test_add_data_func ("/blas/ones/float16", GINT_TO_POINTER (CUG_DATA_TYPE_FLOAT16), test_ones);
  g_test_add_data_func ("/blas/ones/bfloat16", GINT_TO_POINTER (CUG_DATA_TYPE_BFLOAT16), test_ones);
  g_test_add_data_func ("/blas/layouts/float32", GINT_TO_POINTER (CUG_DATA_TYPE_FLOAT32),
                        test_layouts);
  g_test_add_data_func ("/blas/layouts/float64", GINT_TO_POINTER (CUG_DATA_TYPE_FLOAT64),
                        test_layouts);
  g_test_add_data_func ("/blas/direct-cublas/with-workspace", GINT_TO_POINTER (TRUE),
                        test_direct_cublas);
  g_test_add_data_func ("/blas/direct-cublas/without-workspace", NULL, test_direct_cublas);
  add_test_for_each_way ("/blas/node", test_node);
  g_test_add_func ("/blas/rebind", test_rebind);
  g_test_add_func ("/blas/branches-have-own-workspaces", test_branches);
  g_test_add_func ("/blas/in-loop", test_in_loop);
  g_test_add_func ("/blas/empty-matrices", test_empty);
  g_test_add_func ("/blas/bad-input", test_bad_input);

  return g_test_run ();
}
