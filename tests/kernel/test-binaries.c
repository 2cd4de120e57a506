/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Precompiled code, and the signatures that its callers declare. */

#include <string.h>

#include "fixture.h"

/* clang-format off */
static const char source[] = SOURCE (
  struct Triple { int a, b, c; };
  __device__ int calls;
  extern "C" __global__ void store (int *out, int value) { *out = value; }
  namespace math { __global__ void mix (int *out, float a, double b, Triple c)
  { *out = (int) (10 * a + 100 * b) + c.c; calls++; } });
/* clang-format on */

static const char ptx[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".visible .entry store (.param .u64 out, .param .u32 value)\n"
                          "{\n"
                          ".reg .b32 %r; .reg .b64 %rd;\n"
                          "ld.param.u64 %rd, [out]; ld.param.u32 %r, [value];\n"
                          "st.u32 [%rd], %r;\n"
                          "ret;\n"
                          "}\n";

static const int triple[] = { 1000, 2000, 3000 };

static GBytes *
compile_binary (void)
{
  g_autoptr (CugProgram) program = test_compile (source, NULL);

  return g_bytes_ref (cug_program_get_binary (program));
}

static CugProgram *
load (gconstpointer data, gsize size, GError **error)
{
  g_autoptr (GBytes) bytes = g_bytes_new (data, size);

  return cug_program_new_from_binary (test_get_device (), bytes, error);
}

static CugKernel *
load_kernel (GBytes *taken_binary, const char *name)
{
  g_autoptr (GBytes) binary = taken_binary;
  g_autoptr (CugProgram) program = NULL;

  assert_ok (program = cug_program_new_from_binary (test_get_device (), binary, &error));
  return test_find (program, name);
}

/* The PTX in the container that `fatbinary --compress=false` puts around it. */
static GBytes *
make_fatbin (void)
{
  const guint32 padded = (sizeof ptx + 7) / 8 * 8;
  const guint32 headers[24] = {
    0xBA55ED50,
    16 << 16 | 1,
    80 + padded,
    0, /* the file's */
    0x0101 << 16 | 1,
    80,
    padded,
    0, /* an entry of PTX */
    0,
    64,
    7 << 16,
    75, /* its version and target */
    [14] = 0x11,
    [20] = 72, /* 64-bit Linux; no options */
  };
  guint8 *data = g_malloc0 (sizeof headers + padded);

  memcpy (data, headers, sizeof headers);
  memcpy (data + sizeof headers, ptx, sizeof ptx);
  return g_bytes_new_take (data, sizeof headers + padded);
}

static void
assert_stores (GBytes *taken_binary)
{
  g_autoptr (CugKernel) kernel = load_kernel (taken_binary, "store");
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);

  g_assert_false (cug_kernel_has_signature (kernel));
  assert_ok (cug_kernel_declare (kernel, "int *out, int value", &error));
  g_assert_true (cug_kernel_has_signature (kernel));

  for (TestRoute route = TEST_ROUTE_STREAM; route <= TEST_ROUTE_NODE; route++)
    {
      assert_ok (test_deliver (
          route, &(TestLaunch){ kernel, ONE_THREAD, CUG_ARGS (out, 40.0 + route) }, NULL, &error));
      g_assert_cmpint (test_read_int (out), ==, 40 + route);
    }
}

static void
test_round_trip (void)
{
  g_autoptr (CugKernel) kernel = load_kernel (compile_binary (), "math::mix");
  g_auto (GStrv) names = cug_program_list_kernels (cug_kernel_get_program (kernel));
  g_autoptr (CugBuffer) calls = NULL;

  g_assert_cmpuint (g_strv_length (names), ==, 2);
  assert_ok (calls = cug_program_get_global (cug_kernel_get_program (kernel), "calls", &error));
  g_assert_cmpuint (cug_buffer_get_size (calls), ==, sizeof (int));
  assert_fails (cug_program_get_kernel (cug_kernel_get_program (kernel), "mix<int>", &error),
                INVALID_ARGUMENT, "*mix<int>*math::mix*");
  assert_stores (compile_binary ());
}

static void
test_misaligned_bytes (void)
{
  g_autoptr (GBytes) binary = compile_binary ();
  gsize size = g_bytes_get_size (binary);
  guint8 *block = g_malloc (size + 1);

  memcpy (block + 1, g_bytes_get_data (binary, NULL), size);
  assert_stores (g_bytes_new_with_free_func (block + 1, size, g_free, block));
}

static void
assert_stores_or_is_refused (GBytes *taken_binary)
{
  g_autoptr (GBytes) binary = taken_binary;

  if (cug_device_has_feature (test_get_device (), CUG_FEATURE_GPU_BINARIES))
    assert_stores (g_steal_pointer (&binary));
  else
    assert_fails (cug_program_new_from_binary (test_get_device (), binary, &error), NOT_SUPPORTED,
                  "*cannot run on the CPU device*");
}

static void
test_ptx (void)
{
  assert_stores_or_is_refused (g_bytes_new (ptx, strlen (ptx)));
  assert_stores_or_is_refused (g_bytes_new (ptx, sizeof ptx));
}

static void
test_fatbin (void)
{
  assert_stores_or_is_refused (make_fatbin ());
}

static void
assert_cuts_refused (GBytes *taken_binary)
{
  g_autoptr (GBytes) binary = taken_binary;
  gsize size;
  gconstpointer data = g_bytes_get_data (binary, &size);

  assert_fails (load (data, size / 2, &error), COMPILE, "*cut short*");
  assert_fails (load (data, size - 4, &error), COMPILE, "*cut short*");
}

static void
test_cut_short (void)
{
  assert_cuts_refused (compile_binary ());
}

static void
test_gpu_files_cut_short (void)
{
  require_feature (GPU_BINARIES);
  assert_cuts_refused (g_bytes_new (ptx, strlen (ptx)));
  assert_cuts_refused (make_fatbin ());
}

static void
test_bad_ptx (void)
{
  g_autoptr (GString) text = g_string_new (ptx);

  require_feature (GPU_BINARIES);
  g_string_replace (text, "st.u32", "stash.u32", 1);
  assert_fails (load (text->str, text->len, &error), COMPILE, "*line 8*");
}

static void
test_foreign_files (void)
{
  g_autofree char *executable = NULL;
  g_autoptr (GError) failure = NULL;
  gsize size;

  assert_fails (load (NULL, 0, &error), COMPILE, "*GPU binar*");
  assert_fails (load (source, sizeof source, &error), COMPILE, "*GPU binar*");

  assert_ok (g_file_get_contents ("/proc/self/exe", &executable, &size, &error));
  g_assert_null (load (executable, size, &failure));
  assert_matches (failure->message, "*GPU binar*");
}

static void
test_undeclared_arguments (gconstpointer data)
{
  TestRoute route = GPOINTER_TO_UINT (data);
  g_autoptr (CugKernel) mix = load_kernel (compile_binary (), "math::mix");
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);
  g_autoptr (GBytes) zero = g_bytes_new (&(double){ 0 }, sizeof (double));
  g_autoptr (GBytes) half = g_bytes_new (&(double){ 0.5 }, sizeof (double));
  g_autoptr (GBytes) c = g_bytes_new_static (triple, sizeof triple);
  const TestLaunch before = { mix, ONE_THREAD, CUG_ARGS (out, 0.0f, zero, c) };

#define DELIVER(...)                                                                               \
  test_deliver (route, &(TestLaunch){ mix, ONE_THREAD, CUG_ARGS (__VA_ARGS__) }, &before, &error)

  /* An int and a double are what bindings guess, even where the size happens to fit. */
  assert_fails (DELIVER (out, 2, half, c), INVALID_ARGUMENT, "Parameter 1*declare*");
  assert_fails (DELIVER (out, 2.0f, 0.5, c), INVALID_ARGUMENT, "Parameter 2*declare*");
  assert_fails (DELIVER (out, 2.0f, 0.5f, c), INVALID_ARGUMENT, "Parameter 2*8 bytes*");
  assert_fails (DELIVER (out, out, half, c), INVALID_ARGUMENT, "Parameter 1*4 bytes*");
  assert_fails (DELIVER (out, 2.0f, half, half), INVALID_ARGUMENT, "Parameter 3*12 bytes*");
  g_assert_cmpint (test_read_int (out), ==, 0);

  assert_ok (DELIVER (out, 2.0f, half, c));
  g_assert_cmpint (test_read_int (out), ==, 3070);
}

static void
test_undeclared_parameters (void)
{
  static const guint sizes[] = { 8, 4, 8, 12 };
  g_autoptr (CugKernel) kernel = load_kernel (compile_binary (), "math::mix");
  g_autoptr (GPtrArray) parameters = cug_kernel_get_parameters (kernel);

  g_assert_cmpuint (parameters->len, ==, G_N_ELEMENTS (sizes));
  for (guint i = 0; i < parameters->len; i++)
    {
      g_assert_cmpint (cug_parameter_get_kind (parameters->pdata[i]), ==,
                       CUG_PARAMETER_KIND_UNKNOWN);
      g_assert_cmpuint (cug_parameter_get_size (parameters->pdata[i]), ==, sizes[i]);
    }
}

static void
test_declare (void)
{
  g_autoptr (CugKernel) kernel = load_kernel (compile_binary (), "math::mix");
  g_autoptr (CugKernel) twin = test_find (cug_kernel_get_program (kernel), "math::mix");
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);
  g_autoptr (GBytes) c = g_bytes_new_static (triple, sizeof triple);
  g_autofree char *signature = NULL;

  assert_ok (cug_kernel_declare (kernel, "(int *out, float a, double, struct Triple c)", &error));
  signature = test_describe (twin);
  g_assert_cmpstr (signature, ==, "int *, float, double, struct of 12 bytes");
  assert_ok (test_deliver (
      TEST_ROUTE_STREAM, &(TestLaunch){ twin, ONE_THREAD, CUG_ARGS (out, 2, 3, c) }, NULL, &error));
  g_assert_cmpint (test_read_int (out), ==, 3320);
}

static void
test_declare_after_adding_node (void)
{
  g_autoptr (CugKernel) kernel = load_kernel (compile_binary (), "store");
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);
  g_autoptr (CugGraph) graph = NULL;
  CugKernelNode *node;

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (
      node = cug_graph_add_kernel (graph, NULL, 0, kernel, ONE_THREAD, CUG_ARGS (out, 1U), &error));
  assert_ok (cug_kernel_declare (kernel, "int *, int", &error));
  assert_ok (cug_kernel_node_set_argument (node, 1, CUG_ARG (-9), &error));
  test_run (graph);
  g_assert_cmpint (test_read_int (out), ==, -9);
}

static void
test_bad_declarations (void)
{
  g_autoptr (CugKernel) kernel = load_kernel (compile_binary (), "store");

  assert_fails (cug_kernel_declare (kernel, "int *out,", &error), INVALID_ARGUMENT,
                "*position 10*");
  assert_fails (cug_kernel_declare (kernel, "int *, integer", &error), INVALID_ARGUMENT,
                "*integer*");
  assert_fails (cug_kernel_declare (kernel, "", &error), INVALID_ARGUMENT, "store has 2*0*");
  assert_fails (cug_kernel_declare (kernel, "int *, int, int", &error), INVALID_ARGUMENT,
                "store has 2*3*");
  assert_fails (cug_kernel_declare (kernel, "int *, double", &error), INVALID_ARGUMENT,
                "Parameter 1*double*4 bytes*");
  g_assert_false (cug_kernel_has_signature (kernel));
}

static void
test_compiled_signature_stays (void)
{
  g_autoptr (CugKernel) kernel = test_get_kernel (source, "store");
  g_autofree char *signature = NULL;

  assert_fails (cug_kernel_declare (kernel, "int *, float", &error), INVALID_ARGUMENT,
                "Parameter 1*float*int*");
  assert_ok (cug_kernel_declare (kernel, "const int *, int", &error));
  signature = test_describe (kernel);
  g_assert_cmpstr (signature, ==, "int *, int");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/binary/round-trip", test_round_trip);
  g_test_add_func ("/binary/misaligned-bytes", test_misaligned_bytes);
  g_test_add_func ("/binary/ptx", test_ptx);
  g_test_add_func ("/binary/fatbin", test_fatbin);
  g_test_add_func ("/binary/cut-short", test_cut_short);
  g_test_add_func ("/binary/gpu-files-cut-short", test_gpu_files_cut_short);
  g_test_add_func ("/binary/bad-ptx", test_bad_ptx);
  g_test_add_func ("/binary/foreign-files", test_foreign_files);
  g_test_add_func ("/undeclared/parameters", test_undeclared_parameters);
  test_add_for_routes ("/undeclared/arguments", test_undeclared_arguments);
  g_test_add_func ("/declare/converts", test_declare);
  g_test_add_func ("/declare/after-adding-node", test_declare_after_adding_node);
  g_test_add_func ("/declare/bad", test_bad_declarations);
  g_test_add_func ("/declare/compiled-signature-stays", test_compiled_signature_stays);

  return g_test_run ();
}
