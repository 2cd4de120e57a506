/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include <math.h>

#include "fixture.h"

typedef struct
{
  const char *name;
  CugDataType data_type;
  gsize size;
} Type;

static const Type float16 = { "float16", CUG_DATA_TYPE_FLOAT16, 2 };
static const Type bfloat16 = { "bfloat16", CUG_DATA_TYPE_BFLOAT16, 2 };
static const Type float32 = { "float32", CUG_DATA_TYPE_FLOAT32, 4 };
static const Type float64 = { "float64", CUG_DATA_TYPE_FLOAT64, 8 };

/* A product on the device, with the result that it must give. All its numbers are exact in every
 * type, so that bits can be compared. */
typedef struct
{
  CugGemm gemm;
  guint8 *expected;
  gsize size;
} Product;

typedef double (*Element) (int row, int column);

/* For zero, NaN, and normal numbers that float16 holds exactly. */
static guint16
narrow_to_half (guint32 bits)
{
  const guint32 magnitude = bits & 0x7fffffff;

  if (magnitude > 0x7f800000)
    return 0x7e00;

  return magnitude == 0 ? 0 : (bits >> 31 << 15) | ((magnitude >> 13) - ((127 - 15) << 10));
}

static void
store (const Type *type, guint8 *matrix, gsize index, double value)
{
  const float single = (float) value;
  guint32 bits;
  guint16 half;

  memcpy (&bits, &single, sizeof bits);
  half = type == &float16 ? narrow_to_half (bits) : bits >> 16;
  if (type->size == sizeof value)
    memcpy (matrix + index * sizeof value, &value, sizeof value);
  else if (type->size == sizeof single)
    memcpy (matrix + index * sizeof single, &single, sizeof single);
  else
    memcpy (matrix + index * sizeof half, &half, sizeof half);
}

static double
mixed (int row, int column)
{
  return 1 + (row * 5 + column * 7 + row * column / 3) % 3;
}

static double
one (int row, int column)
{
  return 1;
}

static double
not_a_number (int row, int column)
{
  return NAN;
}

/* Columns are padded, and the padding would show in the result if it were read. */
static guint64
upload_operand (Fixture *fixture,
                const Type *type,
                Element element,
                int rows,
                int columns,
                gboolean transposed,
                int *leading)
{
  const int height = transposed ? columns : rows;
  const int width = transposed ? rows : columns;
  g_autofree guint8 *matrix = NULL;

  *leading = height + 8;
  if (rows == 0 || columns == 0)
    return 0;

  matrix = g_malloc (type->size * *leading * width);
  for (int j = 0; j < width; j++)
    for (int i = 0; i < *leading; i++)
      store (type, matrix, j * *leading + i,
             i >= height  ? 64
             : transposed ? element (j, i)
                          : element (i, j));

  return fixture_upload (fixture, matrix, type->size * *leading * width);
}

static double
compute_element (const CugGemm *gemm, Element a, Element b, Element c, int i, int j)
{
  double sum = 0;

  for (int l = 0; l < gemm->k; l++)
    sum += a (i, l) * b (l, j);

  return gemm->alpha * sum + (gemm->beta != 0 ? gemm->beta * c (i, j) : 0);
}

static Product
prepare (Fixture *fixture, const Type *type, CugGemm gemm, Element a, Element b, Element c)
{
  Product product;

  gemm.data_type = type->data_type;
  gemm.a = upload_operand (fixture, type, a, gemm.m, gemm.k, gemm.transpose_a, &gemm.lda);
  gemm.b = upload_operand (fixture, type, b, gemm.k, gemm.n, gemm.transpose_b, &gemm.ldb);
  gemm.c = upload_operand (fixture, type, c, gemm.m, gemm.n, FALSE, &gemm.ldc);

  product = (Product){ .gemm = gemm, .size = type->size * gemm.ldc * gemm.n };
  product.expected = g_malloc (product.size);
  for (int j = 0; j < gemm.n; j++)
    for (int i = 0; i < gemm.ldc; i++)
      store (type, product.expected, j * gemm.ldc + i,
             i < gemm.m ? compute_element (&gemm, a, b, c, i, j) : 64);

  return product;
}

static void
assert_result (Fixture *fixture, Product *product)
{
  fixture_assert_memory (fixture, product->gemm.c, product->expected, product->size);
  g_clear_pointer (&product->expected, g_free);
}

/* With @graph, the product is captured into it instead of being run. */
static void
multiply (Fixture *fixture, const CugGemm *gemm, CUgraph *graph)
{
  const CugBlasLibrary *blas = fixture->backend->blas;
  gsize scratch_size = blas->get_scratch_size (0);
  guint64 scratch = scratch_size > 0 ? fixture_allocate (fixture, scratch_size) : 0;
  CugGemm product = *gemm;
  g_autoptr (GError) error = NULL;
  gpointer handle = blas->open (&error);

  g_assert_no_error (error);
  if (graph != NULL)
    assert_success (
        fixture->driver->StreamBeginCapture (fixture->stream, CU_STREAM_CAPTURE_MODE_RELAXED));

  product.scratch_size = scratch_size;
  blas->gemm (handle, fixture->stream, &product, scratch, &error);
  g_assert_no_error (error);
  if (graph != NULL)
    assert_success (fixture->driver->StreamEndCapture (fixture->stream, graph));

  assert_success (fixture->driver->StreamSynchronize (fixture->stream));
  blas->close (handle);
}

static void
check (Fixture *fixture, const Type *type, CugGemm gemm, Element a, Element b, Element c)
{
  Product product = prepare (fixture, type, gemm, a, b, c);

  multiply (fixture, &product.gemm, NULL);
  assert_result (fixture, &product);
}

static void
test_transposes (Fixture *fixture, gconstpointer type)
{
  CugGemm gemm = { .m = 13, .n = 5, .k = 7, .alpha = 2, .beta = -1 };

  for (gemm.transpose_a = 0; gemm.transpose_a < 2; gemm.transpose_a++)
    for (gemm.transpose_b = 0; gemm.transpose_b < 2; gemm.transpose_b++)
      check (fixture, type, gemm, mixed, mixed, mixed);
}

static void
test_zero_beta_ignores_c (Fixture *fixture, gconstpointer type)
{
  check (fixture, type, (CugGemm){ .m = 9, .n = 4, .k = 3, .alpha = 1 }, mixed, mixed,
         not_a_number);
}

static void
test_empty_product_scales_c (Fixture *fixture, gconstpointer type)
{
  CugGemm gemm = { .transpose_b = TRUE, .m = 3, .n = 20, .alpha = 1, .beta = 2 };

  check (fixture, type, gemm, one, one, mixed);
  gemm.beta = 0;
  check (fixture, type, gemm, one, one, not_a_number);
}

/* Summed in a half type, ones would stop adding up at 2048 or before. */
static void
test_long_sum (Fixture *fixture, gconstpointer type)
{
  check (fixture, type, (CugGemm){ .m = 8, .n = 8, .k = 8192, .alpha = 1 }, one, one, one);
}

static double
finely_grained (int row, int column)
{
  return 1 + ldexp (1 + row + column, -23);
}

static double
identity (int row, int column)
{
  return row == column;
}

static void
test_float32_keeps_every_bit (Fixture *fixture, gconstpointer data)
{
  check (fixture, &float32, (CugGemm){ .m = 128, .n = 128, .k = 128, .alpha = 1 }, finely_grained,
         identity, one);
}

static void
test_capture_holds_only_kernels (Fixture *fixture, gconstpointer data)
{
  CugGemm gemm = { .m = 64, .n = 200, .k = 128, .alpha = 1, .beta = 1 };
  Product product = prepare (fixture, &float32, gemm, mixed, mixed, mixed);
  CUgraphNode nodes[16];
  size_t n_nodes = G_N_ELEMENTS (nodes);
  CUgraph graph;

  multiply (fixture, &product.gemm, &graph);
  assert_success (fixture->driver->GraphGetNodes (graph, nodes, &n_nodes));
  g_assert_cmpuint (n_nodes, >, 0);
  for (gsize i = 0; i < n_nodes; i++)
    {
      CUgraphNodeType type;

      assert_success (fixture->driver->GraphNodeGetType (nodes[i], &type));
      g_assert_cmpint (type, ==, CU_GRAPH_NODE_TYPE_KERNEL);
    }

  /* The handle is closed by now. With a beta of 1, a run during the capture would show. */
  fixture_run_graph (fixture, graph);
  assert_result (fixture, &product);
}

static void
test_other_types_are_refused (Fixture *fixture, gconstpointer data)
{
  const CugBlasLibrary *blas = fixture->backend->blas;
  const gboolean is_gpu = fixture->backend->kind == CUG_DEVICE_KIND_CUDA;
  const CugGemm gemm = { .data_type = CUG_DATA_TYPE_INT32, .m = 1, .n = 1, .k = 1 };
  g_autoptr (GError) error = NULL;
  gpointer handle = blas->open (&error);

  g_assert_no_error (error);
  g_assert_true (blas->supports (CUG_DATA_TYPE_FLOAT32) && blas->supports (CUG_DATA_TYPE_FLOAT64));
  g_assert_cmpint (blas->supports (CUG_DATA_TYPE_FLOAT16), ==, is_gpu);
  g_assert_cmpint (blas->supports (CUG_DATA_TYPE_BFLOAT16), ==, is_gpu);
  g_assert_false (blas->supports (gemm.data_type));
  g_assert_false (blas->gemm (handle, fixture->stream, &gemm, 0, &error));
  g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED);
  blas->close (handle);
}

static void
test_recommended_workspace (void)
{
  g_assert_cmpuint (cug_cublas_library.get_scratch_size (89), ==, 4 << 20);
  g_assert_cmpuint (cug_cublas_library.get_scratch_size (90), ==, 32 << 20);
}

static void
test_describes_itself (void)
{
  const CugBackend *backend = test_get_backend ();
  g_autoptr (GError) error = NULL;
  g_autofree char *text = backend->blas->describe (&error);

  g_assert_no_error (error);
  g_assert_true (g_pattern_match_simple (
      backend->kind == CUG_DEVICE_KIND_CUDA ? "cuBLAS 1?.* (*libcublas*)" : "built-in *", text));
}

static void
test_unusable_cublas_is_named (gconstpointer file)
{
  g_autoptr (GError) error = NULL;

  /* The library is chosen once in a process. */
  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  g_setenv ("CUG_CUBLAS", file, TRUE);
  g_assert_null (cug_cublas_library.describe (NULL));
  g_assert_null (cug_cublas_library.open (&error));
  g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NOT_SUPPORTED);
  g_assert_nonnull (strstr (error->message, file));
  g_assert_nonnull (strstr (error->message, "CUG_CUBLAS"));
}

static void
add_typed_test (const Type *type, const char *name, FixtureTest test)
{
  g_autofree char *path = g_strdup_printf ("/blas-library/%s/%s", type->name, name);

  fixture_add_test (path, type, test);
}

int
main (int argc, char **argv)
{
  const Type *const types[] = { &float32, &float64, &float16, &bfloat16 };

  g_test_init (&argc, &argv, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (test_get_backend ()->blas->supports (types[i]->data_type))
      {
        add_typed_test (types[i], "transposes", test_transposes);
        add_typed_test (types[i], "zero-beta-ignores-c", test_zero_beta_ignores_c);
        add_typed_test (types[i], "empty-product-scales-c", test_empty_product_scales_c);
        add_typed_test (types[i], "long-sum", test_long_sum);
      }

  fixture_add_test ("/blas-library/float32/keeps-every-bit", NULL, test_float32_keeps_every_bit);
  fixture_add_test ("/blas-library/capture-holds-only-kernels", NULL,
                    test_capture_holds_only_kernels);
  fixture_add_test ("/blas-library/other-types-are-refused", NULL, test_other_types_are_refused);
  g_test_add_func ("/blas-library/cublas/workspace-size", test_recommended_workspace);
  g_test_add_func ("/blas-library/describes-itself", test_describes_itself);
  g_test_add_data_func ("/blas-library/cublas/missing", "/nonexistent/libcublas.so",
                        test_unusable_cublas_is_named);
  g_test_add_data_func ("/blas-library/cublas/other-library", "libm.so.6",
                        test_unusable_cublas_is_named);

  return g_test_run ();
}
