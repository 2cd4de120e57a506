/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The figures of docs/cpu-kernels.md. Run it under `taskset -c 0` for those of one core. */

#include "compile.h"
#include "cpu/cug-cpu-function-private.h"

#define N_ELEMENTS (1 << 20)
#define N_SWITCHES (64 * 256 * 100)

/* The least time of @rounds runs, in nanoseconds for each of @count things. */
#define REPORT(title, rounds, count, statement)                                                    \
  G_STMT_START                                                                                     \
  {                                                                                                \
    gint64 best = G_MAXINT64;                                                                      \
    for (int round = 0; round < (rounds); round++)                                                 \
      {                                                                                            \
        gint64 start = g_get_monotonic_time ();                                                    \
        statement;                                                                                 \
        start = g_get_monotonic_time () - start;                                                   \
        best = MIN (best, start);                                                                  \
      }                                                                                            \
    g_print ("%-28s %14.2f ns\n", title, 1000.0 * best / (count));                                 \
  }                                                                                                \
  G_STMT_END

/* clang-format off */
static const char saxpy[] = SOURCE (
  __global__ void run (float a, const float *x, float *y, int n)
  {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  });
static const char barriers[] = SOURCE (
  __global__ void run () { for (int i = 0; i < 100; i++) __syncthreads (); });
static const char shuffles[] = SOURCE (
  __global__ void run (float a) { for (int i = 0; i < 100; i++) a = __shfl_xor_sync (~0u, a, 1); });
/* clang-format on */

static float a = 2, x[N_ELEMENTS], y[N_ELEMENTS];
static int n = N_ELEMENTS;
static gpointer parameters[] = { &a, &(float *){ x }, &(float *){ y }, &n };

static void
plain_loop (float factor, const float *in, float *out, int count)
{
  for (int i = 0; i < count; i++)
    out[i] += factor * in[i];
}

static CUfunction
load (const char *source)
{
  g_autoptr (CugBinary) binary = test_compile (&cug_cpu_compiler, (TestRequest){ source });
  CUfunction function;
  CUmodule module;

  assert_success (
      cug_cpu_ModuleLoadDataEx (&module, g_bytes_get_data (binary->image, NULL), 0, NULL, NULL));
  assert_success (cug_cpu_ModuleEnumerateFunctions (&function, 1, module));
  return function;
}

static void
run (CUfunction function, guint n_blocks, guint n_launches)
{
  CugCpuShape shape = { { n_blocks, 1, 1 }, { 256, 1, 1 } };

  for (guint i = 0; i < n_launches; i++)
    assert_success (cug_cpu_function_run (function, &shape, parameters, NULL));
}

int
main (void)
{
  /* As a kernel, the loop knows nothing of its arguments. */
  __typeof__ (plain_loop) *volatile loop = plain_loop;
  CUfunction function;

  for (int i = 0; i < n; i++)
    x[i] = i;

  REPORT ("compile and load", 10, 1, function = load (saxpy));
  REPORT ("C loop, an element", 100, n, loop (a, x, y, n));
  REPORT ("kernel, an element", 100, n, run (function, n / 256, 1));
  REPORT ("grid of 4 blocks", 100, 100, run (function, 4, 100));
  function = load (barriers);
  REPORT ("barrier, a thread", 20, N_SWITCHES, run (function, 64, 1));
  function = load (shuffles);
  REPORT ("shuffle, a thread", 20, N_SWITCHES, run (function, 64, 1));
  return 0;
}
