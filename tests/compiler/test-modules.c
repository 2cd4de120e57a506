/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Loaded programs: their variables, their kernels' attributes, linking, and faults. */

#include <string.h>

#include "launch.h"

static int
get_attribute (CUfunction function, CUfunction_attribute attribute)
{
  int value;

  assert_success (test_get_driver ()->FuncGetAttribute (&value, attribute, function));
  return value;
}

static CUdeviceptr
get_variable (TestProgram *program, const char *name, gsize expected_size)
{
  const char *symbol = test_find_symbol (program->binary->variables, name)->symbol;
  CUdeviceptr address;
  gsize size;

  assert_success (test_get_driver ()->ModuleGetGlobal (&address, &size, program->module, symbol));
  g_assert_cmpuint (size, ==, expected_size);
  return address;
}

/* clang-format off */
static void
test_each_load_has_its_own_variables (void)
{
  g_autoptr (TestProgram) first = test_program_new (SOURCE (
    namespace space { __device__ int total = 100; }
    __constant__ int steps[2] = { 1, 2 };
    __global__ void run (int i) { atomicAdd (&space::total, steps[i]); }
  ));

  for (int round = 1; round <= 3; round++)
    {
      g_autoptr (TestProgram) other = test_program_load (cug_binary_ref (first->binary), NULL);
      int steps[2] = { 0, 7 }, total;

      test_copy (get_variable (other, "steps", 8), cug_pointer_to_address (steps), 8);
      test_program_run (first, "run", SHAPE (2, 5), ARGUMENTS (VALUE (int, 1)));
      test_program_run (other, "run", SHAPE (2, 5), ARGUMENTS (VALUE (int, 1)));

      test_copy (cug_pointer_to_address (&total), get_variable (first, "space::total", 4), 4);
      g_assert_cmpint (total, ==, 100 + 20 * round);
      test_copy (cug_pointer_to_address (&total), get_variable (other, "space::total", 4), 4);
      g_assert_cmpint (total, ==, 170);
    }
}

static void
test_parameters (void)
{
  typedef struct { char tag; double value; } Pair;
  typedef struct { float lanes[4]; } Four;
  static const gsize layout[][2] = { { 0, 1 }, { 8, 16 }, { 24, 2 }, { 32, 16 }, { 48, 8 } };
  g_autoptr (TestProgram) program = test_program_new (SOURCE (
    struct Pair { char tag; double value; };
    __global__ void run (bool flag, Pair pair, short small, float4 four, double *out)
    {
      pair.value += threadIdx.x;
      __syncthreads ();
      out[threadIdx.x] = flag + pair.tag + pair.value + small + four.w;
    }
  ));
  CUfunction function = test_program_get_function (program, "run");
  double out[3] = { 0 };
  gsize offset, size;

  for (gsize i = 0; i < G_N_ELEMENTS (layout); i++)
    {
      assert_success (test_get_driver ()->FuncGetParamInfo (function, i, &offset, &size));
      g_assert_cmpuint (offset, ==, layout[i][0]);
      g_assert_cmpuint (size, ==, layout[i][1]);
    }
  g_assert_cmpint (test_get_driver ()->FuncGetParamInfo (function, 5, &offset, &size), ==,
                   CUDA_ERROR_INVALID_VALUE);

  test_program_run (program, "run", SHAPE (1, 3),
                    ARGUMENTS (VALUE (guint8, 1), VALUE (Pair, 20, 0.5), VALUE (short, -300),
                               VALUE (Four, { 0, 0, 0, 4000 }), ARRAY (out)));
  for (int i = 0; i < 3; i++)
    g_assert_cmpfloat (out[i], ==, 3721.5 + i);
}

static void
test_limits (void)
{
  enum { LARGE = 60 * 1024 };
  g_autoptr (TestProgram) program = test_program_new (SOURCE (
    __global__ void run (int *out, int last)
    {
      __shared__ alignas (int4) int fixed[256];
      extern __shared__ int words[];
      extern __shared__ unsigned char bytes[];

      fixed[threadIdx.x] = 5, words[last] = 7;
      __syncthreads ();
      *out = fixed[blockDim.x - 1] * bytes[4 * last];
    }
  ));
  const CugDriver *driver = test_get_driver ();
  CUfunction function = test_program_get_function (program, "run");
  int out[1] = { 0 }, n_blocks, block_size;
  TestArgument *arguments = ARGUMENTS (ARRAY (out), VALUE (int, LARGE / 4 - 1));
  const TestShape refused[] = {
    SHAPE (0, 1), SHAPE (1, 1025), { { 1, 65536 }, { 1 } }, { { 1 }, { 1, 1, 65 } }, SHAPE (1, 1, LARGE),
  };

  g_assert_cmpint (get_attribute (function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), ==, 1024);
  for (gsize i = 0; i < G_N_ELEMENTS (refused); i++)
    g_assert_cmpint (test_program_try_run (program, "run", refused[i], arguments), ==,
                     CUDA_ERROR_INVALID_VALUE);

  assert_success (driver->FuncSetAttribute (function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, LARGE));
  test_program_run (program, "run", SHAPE (1, 96, LARGE), arguments);
  g_assert_cmpint (out[0], ==, 35);

  assert_success (driver->OccupancyMaxPotentialBlockSize (&n_blocks, &block_size, function, NULL, LARGE, 96));
  g_assert_cmpint (block_size, ==, 96);
  assert_success (driver->OccupancyMaxActiveBlocksPerMultiprocessor (&n_blocks, function, 96, LARGE));
  n_blocks *= test_get_device_attribute (CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  test_program_run (program, "run", SHAPE (n_blocks, 96, LARGE, TRUE), arguments);
  g_assert_cmpint (test_program_try_run (program, "run", SHAPE (n_blocks + 1, 96, LARGE, TRUE), arguments),
                   ==, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

static void
test_launch_bounds (void)
{
  g_autofree char *compiler = test_get_backend ()->compiler->describe (NULL);
  g_autoptr (TestProgram) program = NULL;
  int count[1] = { 0 };

  if (strstr (compiler, "clang") != NULL)
    {
      g_test_skip ("With Clang, the CPU device does not enforce __launch_bounds__");
      return;
    }

  program = test_program_load (test_compile_for_device ((TestRequest){ SOURCE (
    template <int N> __global__ void __launch_bounds__ (N, 2) run (int *count) { atomicAdd (count, 1); }
  ), .options.instances = LIST ("run<96>") }), NULL);

  g_assert_cmpint (get_attribute (test_program_get_function (program, "run<96>"),
                                  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), ==, 96);
  g_assert_cmpint (test_program_try_run (program, "run<96>", SHAPE (1, 128), ARGUMENTS (ARRAY (count))),
                   !=, CUDA_SUCCESS);
  test_program_run (program, "run<96>", SHAPE (1, 96), ARGUMENTS (ARRAY (count)));
  g_assert_cmpint (count[0], ==, 96);
}

static void
test_link (void)
{
  g_autoptr (CugBinary) caller = test_compile_for_device ((TestRequest){ SOURCE (
    extern __device__ int offset;
    __device__ int reverse (int value);
    __global__ void run (int *out) { out[threadIdx.x] = reverse (threadIdx.x) + offset; }
  ), .options.relocatable = TRUE });
  g_autoptr (CugBinary) callee = test_compile_for_device ((TestRequest){ SOURCE (
    __device__ int offset = 100;
    __device__ int reverse (int value)
    {
      extern __shared__ int values[];

      values[threadIdx.x] = value;
      __syncthreads ();
      return values[blockDim.x - 1 - threadIdx.x];
    }
  ), .options.relocatable = TRUE });
  g_autoptr (CugBinary) whole = test_compile_for_device ((TestRequest){ "__global__ void run () {}" });
  const CugCompiler *compiler = test_get_backend ()->compiler;
  GBytes *images[] = { caller->image, callee->image };
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) linked = compiler->link (test_get_driver (), images, 2, &error);
  g_autoptr (TestProgram) program = NULL;
  int out[64] = { 0 };

  g_assert_no_error (error);
  g_assert_true (compiler->check_image (linked, NULL));
  program = test_program_load (cug_binary_ref (caller), linked);
  test_program_run (program, "run", SHAPE (1, 64, sizeof out), ARGUMENTS (ARRAY (out)));
  for (int i = 0; i < 64; i++)
    g_assert_cmpint (out[i], ==, 163 - i);

  g_assert_null (compiler->link (test_get_driver (), images, 1, &error));
  g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_COMPILE);
  test_assert_matches (error->message, "*reverse*");
  g_clear_error (&error);

  g_assert_null (compiler->link (test_get_driver (), &whole->image, 1, &error));
  test_assert_matches (error->message, "*not compiled as relocatable*");
}

static void
test_spinning_holds_up_no_other_stream (void)
{
  g_autoptr (TestProgram) program = test_program_new (SOURCE (
    __global__ void run (volatile int *flags, int mine)
    {
      long long start = clock64 ();

      flags[mine] = 1;
      __threadfence_system ();
      while (flags[1 - mine] == 0)
        if (clock64 () - start > 20000000000)
          flags[0] = flags[1] = flags[2] = 1;
    }
  ));
  const CugDriver *driver = test_get_driver ();
  CUfunction function = test_program_get_function (program, "run");
  CUstream streams[2];
  int *flags;

  assert_success (driver->MemHostAlloc ((gpointer *) &flags, 3 * sizeof (int), 0));
  flags[0] = flags[1] = flags[2] = 0;
  for (int i = 0; i < 2; i++)
    assert_success (driver->StreamCreateWithPriority (&streams[i], CU_STREAM_NON_BLOCKING, 0));
  for (int i = 0; i < 2; i++)
    assert_success (driver->LaunchKernel (function, 32, 1, 1, 1, 1, 1, 0, streams[i],
                                          (gpointer[]){ &flags, &i }, NULL));
  for (int i = 0; i < 2; i++)
    {
      assert_success (driver->StreamSynchronize (streams[i]));
      assert_success (driver->StreamDestroy (streams[i]));
    }

  g_assert_cmpint (flags[0] + flags[1], ==, 2);
  g_assert_cmpint (flags[2], ==, 0);
  assert_success (driver->MemFreeHost (flags));
}
/* clang-format on */

/* Runs @statement in one thread while the others wait at a barrier, in a process of its own. */
static CUresult
run_in_one_thread (const char *statement)
{
  g_autofree char *source = g_strdup_printf ("__global__ void run (int x) {\n__syncthreads ();\n"
                                             "if (blockIdx.x == 5 && threadIdx.x == 9) %s;\n"
                                             "__syncthreads (); }",
                                             statement);
  g_autoptr (TestProgram) program = test_program_new (source);

  return test_program_try_run (program, "run", SHAPE (100, 64), ARGUMENTS (VALUE (int, 3)));
}

static gboolean
is_parent (const char *output, const char *errors)
{
  if (g_test_subprocess ())
    return FALSE;

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_passed ();
  g_test_trap_assert_stdout (output);
  g_test_trap_assert_stderr (errors);
  return TRUE;
}

static void
test_printf (void)
{
  if (!is_parent ("*thread 9 has 1.50 apples\n*", "*"))
    assert_success (run_in_one_thread (
        "printf (\"thread %u has %.2f %s\\n\", threadIdx.x, x / 2.0f, \"apples\")"));
}

static void
test_trap_is_fatal (void)
{
  if (!is_parent ("*", "*"))
    g_assert_true (cug_result_is_fatal (run_in_one_thread ("__trap ()")));
}

static void
test_assertion_is_fatal (void)
{
  if (!is_parent ("*", "*test.cu:3:*block: [5,0,0], thread: [9,0,0] Assertion `x == 4` failed*"))
    g_assert_cmpint (run_in_one_thread ("assert (x == 4)"), ==, CUDA_ERROR_ASSERT);
}

static void
test_deadlock_is_fatal (void)
{
  if (test_get_backend ()->kind != CUG_DEVICE_KIND_CPU)
    g_test_skip ("A GPU does not detect deadlocks");
  else if (!is_parent ("*", "*block: [5,0,0] Deadlock*"))
    g_assert_cmpint (run_in_one_thread ("__syncwarp ()"), ==, CUDA_ERROR_LAUNCH_FAILED);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/modules/own-variables", test_each_load_has_its_own_variables);
  g_test_add_func ("/modules/parameters", test_parameters);
  g_test_add_func ("/modules/limits", test_limits);
  g_test_add_func ("/modules/launch-bounds", test_launch_bounds);
  g_test_add_func ("/modules/link", test_link);
  g_test_add_func ("/modules/spinning", test_spinning_holds_up_no_other_stream);
  g_test_add_func ("/modules/printf", test_printf);
  g_test_add_func ("/modules/trap", test_trap_is_fatal);
  g_test_add_func ("/modules/assertion", test_assertion_is_fatal);
  g_test_add_func ("/modules/deadlock", test_deadlock_is_fatal);

  return g_test_run ();
}
