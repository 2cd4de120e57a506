/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a program holds: kernels by name, templates, variables; linking and closing. */

#include "fixture.h"

/* clang-format off */
static const char names_source[] = SOURCE (
  __global__ void plain (int *out) { *out = 1; }
  extern "C" __global__ void unmangled (int *out) { *out = 2; }
  namespace outer { namespace inner { __global__ void plain (int *out) { *out = 3; } } }
  __global__ void twice (int *out) { *out = 4; }
  __global__ void twice (float *out) { *out = 5; }
  template <class T, int N> __global__ void size (int *out) { *out = N * sizeof (T); });

static const char variables_source[] = SOURCE (
  __device__ int counter = 5;
  __constant__ int table[4] = { 1, 2, 3, 4 };
  namespace state { __device__ double level; }
  __global__ void count (int *out) { *out = ++counter; state::level = 0.5; }
  __global__ void look_up (int *out) { *out = table[*out + 2]; }
  template <int N> __global__ void add (int *out) { *out = counter += N; });

static const char caller_source[] = SOURCE (
  extern __device__ int triple (int x);
  extern __device__ int offset;
  __global__ void run (int *out) { *out = triple (4) + offset; });

static const char callee_source[] = SOURCE (
  __device__ int offset = 100;
  __device__ int triple (int x) { return 3 * x; }
  __global__ void scale (float *out, short factor) { *out *= factor; });
/* clang-format on */

static void
test_names (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "outer :: inner :: plain");
  g_auto (GStrv) names = cug_program_list_kernels (program);

  g_assert_cmpint (test_evaluate (program, "plain"), ==, 1);
  g_assert_cmpint (test_evaluate (program, "unmangled"), ==, 2);
  g_assert_cmpint (test_evaluate (program, "outer::inner::plain"), ==, 3);

  g_assert_cmpstr (cug_kernel_get_name (kernel), ==, "outer::inner::plain");
  g_assert_true (cug_kernel_get_program (kernel) == program);
  g_assert_true (cug_kernel_get_device (kernel) == test_get_device ());
  g_assert_cmpuint (g_strv_length (names), ==, 5);
  g_assert_true (g_strv_contains ((const char *const *) names, "outer::inner::plain"));
}

static void
test_overloads (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);

  assert_fails (cug_program_get_kernel (program, "twice", &error), INVALID_ARGUMENT,
                "*overloaded*_Z5twicePi*");
  g_assert_cmpint (test_evaluate (program, "_Z5twicePi"), ==, 4);
}

static void
test_unknown_names (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);

  assert_fails (cug_program_get_kernel (program, "plane", &error), INVALID_ARGUMENT,
                "*plane*unmangled*");
  assert_fails (cug_program_get_kernel (program, "", &error), INVALID_ARGUMENT, "*unmangled*");
  assert_fails (cug_program_get_kernel (program, "\xFF", &error), INVALID_ARGUMENT, "*unmangled*");
  assert_fails (cug_program_get_kernel (program, "size", &error), INVALID_ARGUMENT, "*size*");
  assert_fails (cug_program_get_kernel (program, "size<nothing, 1>", &error), INVALID_ARGUMENT,
                "*size<nothing, 1>*unmangled*nothing*");
}

static void
test_late_instances (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "size<double, 3>");
  g_autoptr (CugKernel) again = test_find (program, "size< double,3 >");
  g_autofree char *signature = test_describe (kernel);

  g_assert_cmpstr (signature, ==, "int *");
  g_assert_cmpuint (cug_kernel_get_handle (kernel, NULL), ==, cug_kernel_get_handle (again, NULL));
  test_collect ();
  g_assert_cmpint (test_evaluate (program, "size<double, 3>"), ==, 24);
  g_assert_cmpint (test_evaluate (program, "size<unsigned short, 5>"), ==, 10);
}

static gpointer
evaluate_instance (gpointer program)
{
  return GINT_TO_POINTER (test_evaluate (program, "size<int, 7>"));
}

static void
test_late_instance_from_threads (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);
  GThread *threads[3];

  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new (NULL, evaluate_instance, program);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    g_assert_cmpint (GPOINTER_TO_INT (g_thread_join (threads[i])), ==, 28);
}

static void
test_instances_share_variables (void)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) program = NULL;

  cug_program_options_add_instance (options, "add<10>");
  program = test_compile (variables_source, options);
  g_assert_cmpint (test_evaluate (program, "count"), ==, 6);
  g_assert_cmpint (test_evaluate (program, "add<10>"), ==, 16);
  assert_fails (cug_program_get_kernel (program, "add<20>", &error), INVALID_ARGUMENT,
                "*variables*add_instance*");
}

/* The host can write a __constant__ variable, which a second module would not see. */
static void
test_late_instance_with_constant_memory (void)
{
  g_autoptr (CugProgram) program = test_compile (
      "__constant__ int c; template <int N> __global__ void get (int *out) { *out = c + N; }",
      NULL);

  assert_fails (cug_program_get_kernel (program, "get<1>", &error), INVALID_ARGUMENT,
                "*variables*add_instance*");
}

static CugBuffer *
get_global (CugProgram *program, const char *name, guint64 size)
{
  CugBuffer *buffer;

  assert_ok (buffer = cug_program_get_global (program, name, &error));
  g_assert_cmpuint (cug_buffer_get_size (buffer), ==, size);
  g_assert_cmpint (cug_buffer_get_kind (buffer), ==, CUG_MEMORY_KIND_DEVICE);
  return buffer;
}

static void
test_globals (void)
{
  g_autoptr (CugProgram) program = test_compile (variables_source, NULL);
  g_autoptr (CugProgram) other = test_compile (variables_source, NULL);
  g_autoptr (CugBuffer) counter = get_global (program, "counter", sizeof (int));
  g_autoptr (CugBuffer) table = get_global (program, "table", 4 * sizeof (int));
  g_autoptr (CugBuffer) level = get_global (program, "state::level", sizeof (double));
  g_autoptr (CugStream) stream = test_new_stream ();
  double value;

  g_assert_cmpint (test_read_int (counter), ==, 5);
  g_assert_cmpint (test_evaluate (program, "look_up"), ==, 3);

  assert_ok (cug_buffer_fill (counter, 40, sizeof (int), stream, &error));
  assert_ok (
      cug_buffer_write_data (table, (int[]){ 9, 8, 7, 6 }, 4 * sizeof (int), stream, &error));
  g_assert_cmpint (test_evaluate (program, "count"), ==, 41);
  g_assert_cmpint (test_evaluate (program, "look_up"), ==, 7);
  test_read (level, &value, sizeof value);
  g_assert_cmpfloat (value, ==, 0.5);

  g_assert_cmpint (test_evaluate (other, "count"), ==, 6);
  assert_fails (cug_program_get_global (program, "count", &error), INVALID_ARGUMENT,
                "*“count”*counter*");
  assert_fails (cug_program_get_global (program, "", &error), INVALID_ARGUMENT, "*counter*");
}

static void
test_global_outlives_program (void)
{
  g_autoptr (CugProgram) program = test_compile (variables_source, NULL);
  g_autoptr (CugBuffer) counter = get_global (program, "counter", sizeof (int));
  g_autoptr (CugKernel) store = test_get_kernel (names_source, "unmangled");

  cug_program_close (program);
  g_assert_finalize_object (g_steal_pointer (&program));
  test_collect ();

  g_assert_cmpint (test_read_int (counter), ==, 5);
  assert_ok (test_deliver (TEST_ROUTE_NODE, &(TestLaunch){ store, ONE_THREAD, CUG_ARGS (counter) },
                           NULL, &error));
  g_assert_cmpint (test_read_int (counter), ==, 2);
}

static CugProgram *
compile_part (const char *source)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();

  cug_program_options_set_relocatable (options, TRUE);
  return test_compile (source, options);
}

static void
test_link (void)
{
  CugProgram *parts[] = { compile_part (caller_source), compile_part (callee_source) };
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (CugKernel) scale = NULL;
  g_autoptr (CugBuffer) offset = NULL;
  g_autofree char *signature = NULL;

  assert_ok (program = cug_program_link (parts, 2, &error));
  g_assert_finalize_object (parts[0]);
  g_assert_finalize_object (parts[1]);

  g_assert_cmpint (test_evaluate (program, "run"), ==, 112);
  offset = get_global (program, "offset", sizeof (int));
  g_assert_cmpint (test_read_int (offset), ==, 100);
  scale = test_find (program, "scale");
  signature = test_describe (scale);
  g_assert_cmpstr (signature, ==, "float *, short");
}

static void
test_link_binary (void)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) caller = compile_part (caller_source);
  g_autoptr (CugProgram) callee = compile_part (callee_source);
  g_autoptr (CugProgram) loaded = NULL, program = NULL;
  g_autoptr (CugKernel) scale = NULL;

  cug_program_options_set_relocatable (options, TRUE);
  assert_ok (loaded = cug_program_new_from_binary_full (
                 test_get_device (), cug_program_get_binary (callee), options, &error));
  assert_ok (program = cug_program_link ((CugProgram *[]){ caller, loaded }, 2, &error));

  g_assert_cmpint (test_evaluate (program, "run"), ==, 112);
  scale = test_find (program, "scale");
  g_assert_false (cug_kernel_has_signature (scale));
}

static void
test_link_refusals (void)
{
  g_autoptr (CugProgram) caller = compile_part (caller_source);
  g_autoptr (CugProgram) callee = compile_part (callee_source);
  g_autoptr (CugProgram) whole = test_compile (callee_source, NULL);

  assert_fails (cug_program_get_kernel (caller, "run", &error), INVALID_ARGUMENT, "*link*");
  assert_fails (cug_program_link (NULL, 0, &error), INVALID_ARGUMENT, "*no programs*");
  assert_fails (cug_program_link (&caller, 1, &error), COMPILE, "*triple*");
  assert_fails (cug_program_link ((CugProgram *[]){ caller, callee, callee }, 3, &error), COMPILE,
                "*ultiple definition*");
  assert_fails (cug_program_link ((CugProgram *[]){ caller, whole }, 2, &error), INVALID_ARGUMENT,
                "*1 is not relocatable*");

  cug_program_close (callee);
  assert_fails (cug_program_link ((CugProgram *[]){ caller, callee }, 2, &error), CLOSED, "*");
}

static void
assert_kernel_closed (CugKernel *kernel)
{
  g_autoptr (CugBuffer) out = test_allocate (sizeof (int));
  const TestLaunch launch = { kernel, ONE_THREAD, CUG_ARGS (out) };

  for (TestRoute route = TEST_ROUTE_STREAM; route <= TEST_ROUTE_NODE; route++)
    assert_fails (test_deliver (route, &launch, NULL, &error), CLOSED, "*plain*");
  assert_fails (cug_kernel_declare (kernel, "int *", &error), CLOSED, "*plain*");
  assert_fails (cug_kernel_get_handle (kernel, &error), CLOSED, "*plain*");
  assert_fails (cug_kernel_get_occupancy (kernel, 32, 0, &error) >= 0, CLOSED, "*plain*");
  assert_fails (cug_kernel_suggest_config (kernel, 0, &error), CLOSED, "*plain*");
  g_assert_cmpstr (cug_kernel_get_name (kernel), ==, "plain");
}

static void
test_closed_kernel (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "plain");

  cug_kernel_close (kernel);
  cug_kernel_close (kernel);
  assert_kernel_closed (kernel);
  g_assert_cmpint (test_evaluate (program, "plain"), ==, 1);
}

static void
test_closed_program (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "plain");

  cug_program_close (program);
  cug_program_close (program);
  test_collect ();
  assert_kernel_closed (kernel);
  assert_fails (cug_program_get_kernel (program, "plain", &error), CLOSED, "*program*");
  assert_fails (cug_program_get_kernel (program, "size<int, 1>", &error), CLOSED, "*program*");
  assert_fails (cug_program_get_global (program, "any", &error), CLOSED, "*program*");
}

static void
test_graph_outlives_program (void)
{
  g_autoptr (CugProgram) program = test_compile (names_source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "size<double, 3>");
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);
  g_autoptr (CugGraph) graph = NULL;

  assert_ok (graph = cug_graph_new (test_get_device (), &error));
  assert_ok (cug_graph_add_kernel (graph, NULL, 0, kernel, ONE_THREAD, CUG_ARGS (out), &error));
  cug_program_close (program);
  g_clear_object (&program);
  g_clear_object (&kernel);
  test_collect ();

  test_run (graph);
  g_assert_cmpint (test_read_int (out), ==, 24);
}

static void
test_closed_while_queued (void)
{
  g_autoptr (CugProgram) program = test_compile (variables_source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, "count");
  g_autoptr (CugBuffer) out = test_allocate_filled (sizeof (int), 0);
  g_autoptr (CugStream) stream = test_new_stream ();
  g_autoptr (TestGate) gate = test_gate_new ();

  g_assert_cmpint (test_evaluate (program, "count"), ==, 6);
  test_gate_hold (gate, stream);
  assert_ok (cug_kernel_launch (kernel, stream, ONE_THREAD, CUG_ARGS (out), &error));
  cug_program_close (program);
  assert_ok (cug_device_collect (test_get_device (), FALSE, &error));

  test_gate_open (gate);
  assert_ok (cug_stream_synchronize (stream, &error));
  g_assert_cmpint (test_read_int (out), ==, 7);
}

static void
test_unmade_kernel (void)
{
  g_autoptr (CugKernel) kernel = g_object_new (CUG_TYPE_KERNEL, NULL);

  assert_fails (test_deliver (TEST_ROUTE_STREAM, &(TestLaunch){ kernel, ONE_THREAD }, NULL, &error),
                CLOSED, "*get_kernel*");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  g_test_add_func ("/names/every-form", test_names);
  g_test_add_func ("/names/overloads", test_overloads);
  g_test_add_func ("/names/unknown", test_unknown_names);
  g_test_add_func ("/templates/late", test_late_instances);
  g_test_add_func ("/templates/late-from-threads", test_late_instance_from_threads);
  g_test_add_func ("/templates/share-variables", test_instances_share_variables);
  g_test_add_func ("/templates/late-with-constant-memory", test_late_instance_with_constant_memory);
  g_test_add_func ("/globals/read-and-write", test_globals);
  g_test_add_func ("/globals/outlive-program", test_global_outlives_program);
  g_test_add_func ("/link/sources", test_link);
  g_test_add_func ("/link/binary", test_link_binary);
  g_test_add_func ("/link/refusals", test_link_refusals);
  g_test_add_func ("/closed/kernel", test_closed_kernel);
  g_test_add_func ("/closed/program", test_closed_program);
  g_test_add_func ("/closed/graph-outlives-program", test_graph_outlives_program);
  g_test_add_func ("/closed/while-queued", test_closed_while_queued);
  g_test_add_func ("/closed/unmade-kernel", test_unmade_kernel);

  return g_test_run ();
}
