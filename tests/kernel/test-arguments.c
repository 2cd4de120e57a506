/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A kernel sees the number that was meant, or the call is refused, whichever way it takes. */

#include <math.h>
#include <string.h>

#include "fixture.h"

#define OUT_SIZE 2048
#define UNTOUCHED 0xEE

/* Each of these copies its argument's bytes out. */
/* clang-format off */
static const char source[] =
  "#include <cuda_bf16.h>\n"
  "#include <cuda_fp16.h>\n"
  "#define ECHO(name, T) __global__ void echo_##name (unsigned char *out, T value) "
  "{ for (unsigned i = 0; i < sizeof value; i++) out[i] = ((unsigned char *) &value)[i]; }\n"
  SOURCE (
  enum class Small : unsigned char { A };
  enum Signed { NEGATIVE = -1 };
  struct Odd { char bytes[3]; };
  struct Mixed { char a; double b; short c; };
  struct Large { int numbers[400]; };
  ECHO (bool, bool) ECHO (int8, signed char) ECHO (uint8, unsigned char)
  ECHO (int16, short) ECHO (uint16, unsigned short) ECHO (int32, int) ECHO (uint32, unsigned)
  ECHO (int64, long long) ECHO (size, size_t) ECHO (float, float) ECHO (double, double)
  ECHO (half, __half) ECHO (bfloat, __nv_bfloat16) ECHO (small_enum, Small) ECHO (enum, Signed)
  ECHO (float4, float4) ECHO (odd, Odd) ECHO (large, Large)
  ECHO (floats, const float *) ECHO (vectors, float4 *) ECHO (pairs, const float2 *)
  ECHO (anything, void *)
  __global__ void nothing () {}
  __global__ void many (double *out, char a, double b, Odd c, float4 d, short e, Mixed f, bool g,
                        const double *h, float i)
  { *out = a + b + c.bytes[2] + d.w + e + f.b + f.c + g + (h ? *h : 0) + i; });
/* clang-format on */

typedef struct
{
  char a;
  double b;
  short c;
} Mixed;

static TestRoute route;

/* An update starts from the value that zeros make. */
static gboolean
echo (const char *type, const GValue *value, guint8 *seen, GError **error)
{
  static const guint8 zeros[OUT_SIZE];
  g_autofree char *name = g_strconcat ("echo_", type, NULL);
  g_autoptr (CugKernel) kernel = test_get_kernel (source, name);
  g_autoptr (GPtrArray) parameters = cug_kernel_get_parameters (kernel);
  CugParameterKind kind = cug_parameter_get_kind (parameters->pdata[1]);
  guint size = cug_parameter_get_size (parameters->pdata[1]);
  g_autoptr (GBytes) blank = g_bytes_new_static (zeros, size);
  g_autoptr (CugBuffer) out = test_allocate_filled (OUT_SIZE, UNTOUCHED);
  const GValue arguments[] = { *CUG_ARG (out), *value };
  const GValue initial[] = {
    *CUG_ARG (out),
    kind == CUG_PARAMETER_KIND_SCALAR    ? *CUG_ARG (0)
    : kind == CUG_PARAMETER_KIND_POINTER ? *CUG_ARG (NULL)
                                         : *CUG_ARG (blank),
  };
  gboolean was_taken = test_deliver (route, &(TestLaunch){ kernel, ONE_THREAD, arguments, 2 },
                                     &(TestLaunch){ kernel, ONE_THREAD, initial, 2 }, error);

  test_read (out, seen, OUT_SIZE);
  g_assert_cmphex (seen[was_taken ? size : 0], ==, UNTOUCHED);
  return was_taken;
}

static void
assert_sees_bytes (const char *type, const GValue *value, gconstpointer expected, gsize size)
{
  guint8 seen[OUT_SIZE];

  assert_ok (echo (type, value, seen, &error));
  g_assert_cmpmem (seen, size, expected, size);
  g_assert_cmphex (seen[size], ==, UNTOUCHED);
}

static void
assert_value_refused (const char *type, const GValue *value, const char *why)
{
  g_autofree char *pattern = g_strdup_printf ("*Parameter 1 (*) of echo_%s: *%s*", type, why);
  guint8 seen[OUT_SIZE];

  assert_fails (echo (type, value, seen, &error), INVALID_ARGUMENT, pattern);
}

#define assert_sees(type, value, Type, expected)                                                   \
  assert_sees_bytes (type, CUG_ARG (value), &(Type){ expected }, sizeof (Type))
#define assert_refused(type, value, why) assert_value_refused (type, CUG_ARG (value), why)

static void
test_integer_ranges (gconstpointer data)
{
  static const struct
  {
    const char *type;
    gsize size;
    gint64 lowest, highest;
  } ranges[] = {
    { "bool", 1, 0, 1 },
    { "int8", 1, G_MININT8, G_MAXINT8 },
    { "uint8", 1, 0, G_MAXUINT8 },
    { "int16", 2, G_MININT16, G_MAXINT16 },
    { "uint16", 2, 0, G_MAXUINT16 },
    { "int32", 4, G_MININT32, G_MAXINT32 },
    { "uint32", 4, 0, G_MAXUINT32 },
    { "small_enum", 1, 0, G_MAXUINT8 },
    { "enum", 4, G_MININT32, G_MAXINT32 },
  };

  route = GPOINTER_TO_UINT (data);
  for (gsize i = 0; i < G_N_ELEMENTS (ranges); i++)
    {
      const char *type = ranges[i].type;

      assert_sees_bytes (type, CUG_ARG (ranges[i].lowest), &ranges[i].lowest, ranges[i].size);
      assert_sees_bytes (type, CUG_ARG (ranges[i].highest), &ranges[i].highest, ranges[i].size);
      assert_refused (type, ranges[i].lowest - 1, "does not fit");
      assert_refused (type, ranges[i].highest + 1, "does not fit");
    }

  assert_sees ("int64", G_MININT64, gint64, G_MININT64);
  assert_sees ("int64", -1, gint64, -1);
  assert_refused ("int64", (guint64) G_MAXINT64 + 1, "9223372036854775808 does not fit");
  assert_sees ("size", G_MAXUINT64, guint64, G_MAXUINT64);
  assert_sees ("size", 1LL << 40, guint64, 1LL << 40);
  assert_refused ("size", -1, "-1 does not fit");
}

static void
test_reals_for_integers (gconstpointer data)
{
  route = GPOINTER_TO_UINT (data);
  assert_sees ("int32", 3.0, int, 3);
  assert_sees ("int32", -3.0f, int, -3);
  assert_sees ("uint32", -0.0, guint, 0);
  assert_sees ("size", 0x1p40, guint64, 1LL << 40);
  assert_sees ("int64", -0x1p63, gint64, G_MININT64);
  assert_refused ("int32", 3.5, "needs a whole number, not 3.5");
  assert_refused ("int32", 0x1p31, "2147483648 does not fit");
  assert_refused ("uint32", -1.0, "-1 does not fit");
  assert_refused ("int64", 0x1p63, "does not fit");
  assert_refused ("size", 0x1p64, "does not fit");
  assert_refused ("int32", NAN, "nan");
  assert_refused ("int64", INFINITY, "inf");
}

static void
test_reals (gconstpointer data)
{
  route = GPOINTER_TO_UINT (data);
  assert_sees ("float", 2.5, float, 2.5f);
  assert_sees ("float", 2, float, 2);
  assert_sees ("float", 0.1, float, 0.1f);
  assert_sees ("float", -0.0, float, -0.0f);
  assert_sees ("float", (double) -INFINITY, float, -INFINITY);
  assert_sees ("float", NAN, float, NAN);
  assert_refused ("float", 1e39, "1e+39 does not fit");

  assert_sees ("double", 0.1, double, 0.1);
  assert_sees ("double", 0.1f, double, 0.1f);
  assert_sees ("double", G_MAXUINT64, double, 0x1p64);

  assert_sees ("half", -2, guint16, 0xC000);
  assert_sees ("half", 0.1, guint16, 0x2E66);
  assert_sees ("half", 65504, guint16, 0x7BFF);
  assert_refused ("half", 70000, "70000 does not fit");
  assert_sees ("bfloat", 0.1, guint16, 0x3DCD);
  assert_sees ("bfloat", 65536, guint16, 0x4780);
}

/* What a language binding may hand over, besides what CUG_ARG() makes. */
static void
test_other_values (gconstpointer data)
{
  g_auto (GValue) variant = G_VALUE_INIT, member = G_VALUE_INIT, string = G_VALUE_INIT;
  g_auto (GValue) object = G_VALUE_INIT;
  g_autoptr (CugBuffer) buffer = test_allocate (4);
  const GValue unset = G_VALUE_INIT;

  route = GPOINTER_TO_UINT (data);
  g_value_set_variant (g_value_init (&variant, G_TYPE_VARIANT), g_variant_new_int16 (-7));
  g_value_set_enum (g_value_init (&member, CUG_TYPE_MEMORY_KIND), CUG_MEMORY_KIND_UNIFIED);
  g_value_set_static_string (g_value_init (&string, G_TYPE_STRING), "3");
  g_value_set_object (g_value_init (&object, CUG_TYPE_DEVICE), test_get_device ());

  assert_sees ("int32", (_Bool) TRUE, int, 1);
  assert_sees_bytes ("float", &variant, &(float){ -7 }, sizeof (float));
  assert_sees_bytes ("int32", &member, &(int){ CUG_MEMORY_KIND_UNIFIED }, sizeof (int));

  assert_value_refused ("int32", &string, "not a string");
  assert_value_refused ("floats", &string, "not a string");
  assert_value_refused ("floats", &object, "not an object of class Device");
  assert_value_refused ("int32", &unset, "empty");
  assert_value_refused ("floats", &unset, "empty");
  assert_refused ("int32", NULL, "not null");
  assert_refused ("size", buffer, "not a buffer");
}

static void
test_structs (gconstpointer data)
{
  static const struct
  {
    const char *type;
    gsize size;
  } structs[] = { { "odd", 3 }, { "float4", 16 }, { "large", 1600 } };
  guint8 contents[1601];

  route = GPOINTER_TO_UINT (data);
  for (gsize i = 0; i < sizeof contents; i++)
    contents[i] = 1 + i % 100;

  for (gsize i = 0; i < G_N_ELEMENTS (structs); i++)
    {
      g_autoptr (GBytes) right = g_bytes_new (contents, structs[i].size);
      g_autoptr (GBytes) too_short = g_bytes_new (contents, structs[i].size - 1);
      g_autoptr (GBytes) too_long = g_bytes_new (contents, structs[i].size + 1);

      assert_sees_bytes (structs[i].type, CUG_ARG (right), contents, structs[i].size);
      assert_refused (structs[i].type, too_short, "bytes, not");
      assert_refused (structs[i].type, too_long, "bytes, not");
      assert_refused (structs[i].type, 1, "not a number");
    }
}

static void
test_pointers (gconstpointer data)
{
  g_autoptr (CugBuffer) buffer = test_allocate (64);
  g_autoptr (CugBuffer) pinned = test_allocate_pinned (64);
  g_autoptr (CugBuffer) at_1 = slice_of (buffer, 1, 16), at_4 = slice_of (buffer, 4, 16);
  g_autoptr (CugBuffer) empty = test_allocate (0), pageable = NULL;
  guint64 address = cug_buffer_get_address (buffer);
  static float on_host[4];

  route = GPOINTER_TO_UINT (data);
  assert_sees ("floats", buffer, guint64, address);
  assert_sees ("floats", at_4, guint64, address + 4);
  assert_sees ("anything", at_1, guint64, address + 1);
  assert_sees ("floats", pinned, guint64, cug_buffer_get_address (pinned));
  assert_sees ("floats", empty, guint64, cug_buffer_get_address (empty));
  assert_sees ("floats", NULL, guint64, 0);
  assert_sees ("floats", (CugBuffer *) NULL, guint64, 0);

  assert_refused ("floats", at_1, "multiple of 4");
  assert_refused ("vectors", at_4, "multiple of 16");
  assert_refused ("floats", 0, "not a number");
  assert_refused ("floats", address, "not a number");
  assert_refused ("floats", (gpointer) on_host, "a buffer");

  assert_ok (pageable = cug_buffer_new_from_address (test_get_device (), (guintptr) on_host,
                                                     sizeof on_host, NULL, &error));
  assert_refused ("floats", pageable, "cannot reach");
}

static CugStridedView *
new_view (CugBuffer *buffer, CugDataType type, guint64 offset)
{
  CugStridedView *view;

  assert_ok (view = cug_strided_view_new_strided (buffer, type, (gint64[]){ 2 }, 1,
                                                  (gint64[]){ cug_data_type_get_size (type) }, 1,
                                                  offset, &error));
  return view;
}

static void
test_views (gconstpointer data)
{
  g_autoptr (CugBuffer) buffer = test_allocate (64);
  g_autoptr (CugStridedView) floats = new_view (buffer, CUG_DATA_TYPE_FLOAT32, 16);
  g_autoptr (CugStridedView) doubles = new_view (buffer, CUG_DATA_TYPE_FLOAT64, 8);
  g_autoptr (CugStridedView) ints = new_view (buffer, CUG_DATA_TYPE_INT32, 0);
  g_autoptr (CugStridedView) complexes = new_view (buffer, CUG_DATA_TYPE_COMPLEX64, 0);
  guint64 address = cug_buffer_get_address (buffer);

  route = GPOINTER_TO_UINT (data);
  assert_sees ("floats", floats, guint64, address + 16);
  assert_sees ("vectors", floats, guint64, address + 16);
  assert_sees ("pairs", complexes, guint64, address);
  assert_sees ("anything", doubles, guint64, address + 8);
  assert_refused ("floats", doubles, "float64");
  assert_refused ("floats", ints, "int32");
  assert_refused ("float", floats, "not a view");
}

static void
test_closed_buffer (gconstpointer data)
{
  g_autoptr (CugBuffer) buffer = test_allocate (64);
  g_autoptr (CugStridedView) view = new_view (buffer, CUG_DATA_TYPE_FLOAT32, 0);
  guint8 seen[OUT_SIZE];

  route = GPOINTER_TO_UINT (data);
  cug_buffer_close (buffer);
  assert_fails (echo ("floats", CUG_ARG (buffer), seen, &error), CLOSED, "*Parameter 1*");
  assert_fails (echo ("floats", CUG_ARG (view), seen, &error), CLOSED, "*Parameter 1*");
}

static void
test_count (gconstpointer data)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "echo_int32");
  g_autoptr (CugKernel) nothing = test_get_kernel (source, "nothing");
  g_autoptr (CugBuffer) out = test_allocate_filled (4, UNTOUCHED);
  const TestLaunch right = { kernel, ONE_THREAD, CUG_ARGS (out, 1) };
  const TestLaunch too_few = { kernel, ONE_THREAD, CUG_ARGS (out) };
  const TestLaunch too_many = { kernel, ONE_THREAD, CUG_ARGS (out, 1, 2) };
  const TestLaunch none = { nothing, ONE_THREAD };

  route = GPOINTER_TO_UINT (data);
  assert_ok (test_deliver (route, &none, &none, &error));
  assert_fails (test_deliver (route, &too_many, &right, &error), INVALID_ARGUMENT,
                route == TEST_ROUTE_SINGLE_UPDATES ? "*echo_int32 has no parameter 2*"
                                                   : "*echo_int32 takes 2 arguments, but 3*");
  if (route != TEST_ROUTE_SINGLE_UPDATES)
    assert_fails (test_deliver (route, &too_few, &right, &error), INVALID_ARGUMENT,
                  "*Parameter 1 (int) of echo_int32*");
  test_assert_bytes (out, 0, 4, UNTOUCHED);
}

/* Each argument lands at its own offset, whatever the sizes and alignments around it. */
static void
test_layout (gconstpointer data)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "many");
  g_autoptr (CugBuffer) out = test_allocate (8), h = test_allocate (8);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (GBytes) c = g_bytes_new ((char[]){ 0, 0, 4 }, 3);
  g_autoptr (GBytes) d = g_bytes_new ((float[]){ 0, 0, 0, 8 }, 16);
  g_autoptr (GBytes) f = g_bytes_new (&(Mixed){ 0, 32, 64 }, sizeof (Mixed));
  const TestLaunch before = { kernel, ONE_THREAD, CUG_ARGS (out, 0, 0, c, d, 0, f, 0, NULL, 0) };
  const TestLaunch launch = { kernel, ONE_THREAD, CUG_ARGS (out, 2, 0.5, c, d, 16, f, 1, h, 256) };
  double sum;

  assert_ok (cug_buffer_write_data (h, &(double){ 128 }, 8, stream, &error));
  assert_ok (test_deliver (GPOINTER_TO_UINT (data), &launch, &before, &error));
  test_read (out, &sum, sizeof sum);
  g_assert_cmpfloat (sum, ==, 511.5);
}

static void
test_refused_update_changes_nothing (void)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "echo_int32");
  g_autoptr (CugBuffer) out = test_allocate_filled (4, 0), other = test_allocate_filled (4, 0);
  g_autoptr (CugGraph) graph = NULL;
  g_autoptr (CugGraphExec) exec = NULL;
  CugKernelNode *nodes[2];

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (nodes[0] = cug_graph_add_kernel (graph, NULL, 0, kernel, ONE_THREAD, CUG_ARGS (out, 7),
                                              &error));
  assert_ok (exec = cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE, &error));
  assert_ok (nodes[1] = (gpointer) cug_graph_exec_get_node (exec, CUG_NODE (nodes[0]), &error));

  for (gsize i = 0; i < G_N_ELEMENTS (nodes); i++)
    assert_fails (cug_kernel_node_set_arguments (nodes[i], CUG_ARGS (other, 3.5), &error),
                  INVALID_ARGUMENT, "*Parameter 1*");

  test_launch (exec);
  g_assert_cmpint (test_read_int (out), ==, 7);
  test_run (graph);
  g_assert_cmpint (test_read_int (other), ==, 0);
}

static void
test_signature (void)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "many");
  g_autoptr (GPtrArray) parameters = cug_kernel_get_parameters (kernel);
  g_autofree char *signature = test_describe (kernel);
  const CugParameter *vector = parameters->pdata[4], *pointer = parameters->pdata[8];

  g_assert_true (cug_kernel_has_signature (kernel));
  assert_matches (signature, "double *, *char, double, struct of 3 bytes, float4, short, "
                             "struct of 24 bytes, bool, const double *, float");

  g_assert_cmpint (cug_parameter_get_kind (vector), ==, CUG_PARAMETER_KIND_VECTOR);
  g_assert_cmpint (cug_parameter_get_data_type (vector), ==, CUG_DATA_TYPE_FLOAT32);
  g_assert_cmpuint (cug_parameter_get_size (vector), ==, 16);
  g_assert_cmpint (cug_parameter_get_kind (pointer), ==, CUG_PARAMETER_KIND_POINTER);
  g_assert_cmpint (cug_parameter_get_data_type (pointer), ==, CUG_DATA_TYPE_FLOAT64);
  g_assert_true (cug_parameter_is_const (pointer));
  g_assert_false (cug_parameter_is_const (parameters->pdata[0]));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  test_add_for_routes ("/arguments/integer-ranges", test_integer_ranges);
  test_add_for_routes ("/arguments/reals-for-integers", test_reals_for_integers);
  test_add_for_routes ("/arguments/reals", test_reals);
  test_add_for_routes ("/arguments/other-values", test_other_values);
  test_add_for_routes ("/arguments/structs", test_structs);
  test_add_for_routes ("/arguments/pointers", test_pointers);
  test_add_for_routes ("/arguments/views", test_views);
  test_add_for_routes ("/arguments/closed-buffer", test_closed_buffer);
  test_add_for_routes ("/arguments/count", test_count);
  test_add_for_routes ("/arguments/layout", test_layout);
  g_test_add_func ("/arguments/refused-update-changes-nothing",
                   test_refused_update_changes_nothing);
  g_test_add_func ("/arguments/signature", test_signature);

  return g_test_run ();
}
