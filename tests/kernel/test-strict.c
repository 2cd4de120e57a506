/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the CPU device says of a kernel that it cannot run as a GPU would. A fault loses the device,
 * so each case has a process of its own. */

#include <locale.h>

#include "fixture.h"

/* clang-format off */
static const char source[] = SOURCE (
  __device__ int table[4];
  __device__ __noinline__ int down (int n) { int a[16] = { n }; return n ? down (n - 1) + a[n % 16] : 0; }
  __global__ void no_guard (int *, int *y, int *, int) { y[blockIdx.x * blockDim.x + threadIdx.x] = 9; }
  __global__ void before_start (int *x, int *y, int *, int) { *x = y[int (threadIdx.x) - 1]; }
  __global__ void null_store (int *, int *, int *none, int) { none[3] = 1; }
  __global__ void atomic (int *x, int *, int *, int) { atomicAdd (&x[100], 1); }
  __global__ void misaligned (int *x, int *y, int *, int) { *x = ((int4 *) (y + 1))->x; }
  __global__ void past_shared (int *x, int *, int *, int) { extern __shared__ int s[]; *x = s[threadIdx.x]; }
  __global__ void divide (int *x, int *, int *, int zero) { *x = 1 / zero; }
  __global__ void divide_lowest (int *x, int *y, int *, int zero) { *x = (zero - 2147483647 - 1) / (*y - 1); }
  __global__ void divide_wide (int *x, int *y, int *, int zero) { *x = __int128 (*y) / __int128 (zero); }
  __global__ void wrap (int *x, int *, int *, int zero) { int n = zero + 2147483647; *x = -(n + 1) - n * n; }
  __global__ void far_past (int *, int *y, int *, int) { y[1 << 28] = 1; }
  __global__ void recurse (int *x, int *, int *, int zero) { *x = down (zero + 1000000); }
  __global__ void wide_shift (int *x, int *, int *, int) { x[threadIdx.x] = 1 << threadIdx.x; }
  __global__ void conversion (int *x, int *, int *, int zero) { *x = unsigned (zero - 2.0f); }
  __global__ void left_out (int *x, int *, int *, int) { x[threadIdx.x] = __shfl_xor_sync (0xffff, 1, 1); }
  __global__ void from_left_out (int *x, int *, int *, int) { if (threadIdx.x < 16) *x = __shfl_sync (0xffff, 1, 20); }
  __global__ void textured (int *x, int *, int *, int zero) { *x = tex1Dfetch<int> (zero, 0); }
  __global__ void innocent (int *x, int *y, int *, int zero)
  {
    __shared__ int tile[64];
    extern __shared__ int more[];
    int local[4] = { 1, 2, 3, 4 }, *heap = new int[2];

    tile[threadIdx.x] = more[threadIdx.x % 4] = heap[zero + 1] = local[zero];
    __syncthreads ();
    atomicAdd (&table[zero], heap[1] + tile[63 - threadIdx.x] + y[99]);
    atomicAdd (x + 99, __shfl_down_sync (~0u, "text"[zero], 1));
    delete[] heap;
    printf ("%.1f", 0.5);
  });

typedef struct
{
  const char *kernel;
  gboolean loses_device;
  const char *report;
} Case;

static const Case cases[] = {
  { "no_guard", TRUE, "*kernel no_guard, thread (36, 0, 0) of block (1, 0, 0) writes 4 bytes at offset 400 of argument 1, which has 400 bytes*" },
  { "before_start", TRUE, "*kernel before_start, thread (0, 0, 0)*reads 4 bytes at offset -4 of argument 1*" },
  { "null_store", TRUE, "*kernel null_store*writes 4 bytes at offset 12 of argument 2, which is null*" },
  { "atomic", TRUE, "*kernel atomic*changes 4 bytes at offset 400 of argument 0*" },
  { "misaligned", TRUE, "*kernel misaligned*not aligned*offset 4 of argument 1*" },
  { "past_shared", TRUE, "*kernel past_shared, thread (4, 0, 0)*dynamic shared memory, which has 16 bytes*" },
  { "divide", TRUE, "*kernel divide*divides an integer by zero at program.cu:1*" },
  { "divide_lowest", TRUE, "*kernel divide_lowest*lowest integer of its type by -1 at program.cu:1*" },
  { "divide_wide", TRUE, "*kernel divide_wide*divides an integer by zero*" },
  { "wrap", FALSE, NULL },
  { "far_past", TRUE, "*kernel far_past*writes 4 bytes at 0x*, which is near no argument*" },
  { "recurse", TRUE, "*kernel recurse*512 KiB of stack*" },
  { "textured", TRUE, "*textured*Textures and surfaces cannot run on the CPU device*" },
  { "wide_shift", FALSE, "*kernel wide_shift, thread (32, 0, 0)*shifts by*program.cu:1*" },
  { "conversion", FALSE, "*kernel conversion*integer that cannot hold it*" },
  { "left_out", FALSE, "*kernel left_out, thread (16, 0, 0)*mask that leaves it out*" },
  { "from_left_out", FALSE, "*kernel from_left_out*from a lane that its mask leaves out*" },
  { "innocent", FALSE, NULL },
};
/* clang-format on */

static void
launch_case (const Case *self)
{
  g_autoptr (CugProgram) program = test_compile (source, NULL);
  g_autoptr (CugKernel) kernel = test_find (program, self->kernel);
  g_autoptr (CugBuffer) x = test_allocate_filled (400, 0), y = test_allocate_filled (400, 0);
  CugLaunchConfig config = *CUG_LAUNCH_CONFIG (2, 64);
  g_autoptr (GError) error = NULL;

  g_log_set_always_fatal (G_LOG_FATAL_MASK);
  cug_launch_config_set_shared_memory (&config, 16);
  test_deliver (TEST_ROUTE_STREAM,
                &(TestLaunch){ kernel, &config, CUG_ARGS (x, y, (CugBuffer *) NULL, 0) }, NULL,
                &error);

  if (self->loses_device)
    g_assert_error (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_DEVICE_LOST);
  else
    g_assert_no_error (error);
}

static void
test_case (gconstpointer data)
{
  const Case *self = data;

  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CPU)
    {
      g_test_skip ("Only the CPU device has a strict mode");
      return;
    }

  if (g_test_subprocess ())
    {
      launch_case (self);
      return;
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_passed ();
  if (self->report != NULL)
    g_test_trap_assert_stderr (self->report);
  else
    g_test_trap_assert_stderr_unmatched ("*CRITICAL*");
}

static void
test_printf_ignores_the_locale (void)
{
  static const char *const names[] = { "de_DE.UTF-8", "fr_FR.UTF-8", "ru_RU.UTF-8" };
  gboolean has_locale = FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (names) && !has_locale; i++)
    has_locale = setlocale (LC_NUMERIC, names[i]) != NULL;

  if (g_test_subprocess ())
    {
      launch_case (&cases[G_N_ELEMENTS (cases) - 1]);
      return;
    }

  setlocale (LC_NUMERIC, "C");
  if (!has_locale)
    {
      g_test_skip ("No locale with a decimal comma is installed");
      return;
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_passed ();
  g_test_trap_assert_stdout ("*0.5*");
}

static void
test_missing_kernel_is_explained (void)
{
  g_autoptr (CugProgram) program = NULL;

  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CPU)
    {
      g_test_skip ("A GPU runs inline PTX");
      return;
    }

  program = test_compile ("__global__ void always () { asm (\"trap;\"); }\n"
                          "__global__ void plain () {}",
                          NULL);
  assert_fails (cug_program_get_kernel (program, "always", &error), INVALID_ARGUMENT,
                "*always is left out, since inline PTX cannot run*");
  g_object_unref (program);

  program = test_compile (
      "#if __CUDA_ARCH__ >= 800\n__global__ void newer () { asm (\"trap;\"); }\n#endif", NULL);
  assert_fails (cug_program_get_kernel (program, "newer", &error), INVALID_ARGUMENT,
                "*__CUDA_ARCH__ is 700*define __CUDA_ARCH__*");
}

#define ONLY_PTX "{\n#if __CUDA_ARCH__ >= 300\n asm (\"trap;\");\n#endif\n}\n"

static void
test_fallback_is_announced (void)
{
  static const char message[] = "*not give a GPU's results*is undefined*program.cu:3*inline PTX*";
  g_autoptr (CugProgram) program = NULL;
  g_autoptr (CugKernel) kernel = NULL;

  if (cug_device_get_kind (test_get_device ()) != CUG_DEVICE_KIND_CPU)
    {
      g_test_skip ("A GPU runs inline PTX");
      return;
    }

  /* The second time, the program comes from the cache. */
  for (int i = 0; i < 2; i++)
    {
      g_test_expect_message ("Cug", G_LOG_LEVEL_MESSAGE, message);
      g_object_unref (test_compile ("__global__ void run () " ONLY_PTX, NULL));
      g_test_assert_expected_messages ();
    }

  g_test_expect_message ("Cug", G_LOG_LEVEL_MESSAGE, message);
  program = test_compile ("template <int N> __global__ void run () " ONLY_PTX, NULL);
  kernel = test_find (program, "run<1>");
  g_test_assert_expected_messages ();
}

int
main (int argc, char **argv)
{
  g_setenv ("CUG_CPU_DEBUG", "poison,kernels", TRUE);
  test_init (&argc, &argv);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *path = g_strconcat ("/strict/", cases[i].kernel, NULL);

      g_test_add_data_func (path, &cases[i], test_case);
    }

  g_test_add_func ("/missing-kernel-is-explained", test_missing_kernel_is_explained);
  g_test_add_func ("/fallback-is-announced", test_fallback_is_announced);
  g_test_add_func ("/printf-ignores-the-locale", test_printf_ignores_the_locale);

  return g_test_run ();
}
