/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Warps that work through volatile memory with no barrier. */

#include "fixture.h"

/* clang-format off */
static const char source[] = SOURCE (
  __device__ int launches;
  __device__ int lock;
  __device__ int partial_sums[2][64];

  __device__ __noinline__ void fold (volatile int *cells, int t, int first_step)
  {
    for (int step = first_step; step > t; step /= 2)
      cells[t] += cells[t + step];
  }

  __global__ void textbook (int *y)
  {
    __shared__ int cells[64];
    const int t = threadIdx.x;

    cells[t] = t;
    __syncthreads ();
    if (t < 32)
      for (int step = 32; step > 0; step /= 2)
        ((volatile int *) cells)[t] += ((volatile int *) cells)[t + step];
    if (t == 0)
      atomicAdd (y, cells[0]);
  }

  __global__ void lanes_meet_again (int *y)
  {
    __shared__ volatile int cells[64];
    const int lane = threadIdx.x % 32, first = threadIdx.x - lane;

    cells[threadIdx.x] = lane;
    for (int step = 16; step > 0; step /= 2)
      if (lane < step)
        cells[threadIdx.x] += cells[threadIdx.x + step];
    atomicAdd (y, cells[first]);
  }

  __global__ void in_global_memory (int *y)
  {
    int *cells = partial_sums[blockIdx.x] + threadIdx.x / 32 * 32;
    volatile int *shown = cells;
    const int lane = threadIdx.x % 32;

    shown[lane] = lane;
    for (int step = 16; step > 0; step /= 2)
      if (lane < step)
        shown[lane] += shown[lane + step];
    atomicAdd (y, cells[0]);
  }

  __global__ void scan (int *y)
  {
    extern __shared__ int dynamic[];
    volatile int *cells = dynamic;
    const int t = threadIdx.x, lane = t % 32;

    cells[t] = 1;
    for (int step = 1; step < 32; step *= 2)
      cells[t] = cells[t] + (lane >= step ? cells[t - step] : 0);
    atomicAdd (y, cells[t]);
  }

  __global__ void in_a_function (int *y)
  {
    __shared__ int cells[64];

    cells[threadIdx.x] = threadIdx.x;
    __syncthreads ();
    if (threadIdx.x < 32)
      fold (cells, threadIdx.x, 32);
    if (threadIdx.x == 0)
      atomicAdd (y, cells[0]), atomicAdd (&launches, 1);
  }

  __global__ void read_before_a_call (int *y)
  {
    __shared__ int cells[64];
    const int t = threadIdx.x;

    cells[t] = t;
    __syncthreads ();
    if (t < 32)
      fold (cells, t, 32 + partial_sums[1][32 + t] / 1000);
    if (t == 0)
      atomicAdd (y, cells[0]);
  }

  __global__ void count_launches (int *y) { *y = launches; }
  __global__ void count_threads (int *y) { atomicAdd (y, threadIdx.x < blockDim.x); }

  __global__ void take_turns (int *y)
  {
    while (atomicCAS (&lock, 0, 1) != 0)
      ;
    __threadfence ();
    *(volatile int *) y += 1;
    __threadfence ();
    atomicExch (&lock, 0);
  }

  __global__ void wait_for_a_later_thread (int *y)
  {
    __shared__ volatile int turn;

    if (threadIdx.x == 0)
      turn = blockDim.x - 1;
    __syncthreads ();
    while (turn != threadIdx.x)
      ;
    turn = threadIdx.x - 1;
    atomicAdd (y, 1);
  });

static const char callee_source[] = SOURCE (
  __device__ void fold (int *cells)
  {
    for (int step = 32; step > 0; step /= 2)
      *(volatile int *) cells += *(volatile int *) (cells + step);
  });

static const char caller_source[] = SOURCE (
  __device__ void fold (int *cells);
  __global__ void total (int *y)
  {
    __shared__ int cells[64];

    cells[threadIdx.x] = threadIdx.x;
    __syncthreads ();
    if (threadIdx.x < 32)
      fold (cells + threadIdx.x);
    if (threadIdx.x == 0)
      atomicAdd (y, cells[0]);
  });
/* clang-format on */

static CugProgram *program;

/* Runs two blocks of two warps. */
static int
run_blocks (CugProgram *owner, const char *name)
{
  g_autoptr (CugKernel) kernel = test_find (owner, name);
  g_autoptr (CugBuffer) y = test_allocate_filled (sizeof (int), 0);
  CugLaunchConfig config = *CUG_LAUNCH_CONFIG (2, 64);

  cug_launch_config_set_shared_memory (&config, 64 * sizeof (int));
  assert_ok (test_deliver (TEST_ROUTE_STREAM, &(TestLaunch){ kernel, &config, CUG_ARGS (y) }, NULL,
                           &error));
  return test_read_int (y);
}

static void
test_last_warp_reduces (void)
{
  g_assert_cmpint (run_blocks (program, "textbook"), ==, 2 * 2016);
  g_assert_cmpint (run_blocks (program, "read_before_a_call"), ==, 2 * 2016);
}

static void
test_lanes_meet_again_after_a_branch (void)
{
  g_assert_cmpint (run_blocks (program, "lanes_meet_again"), ==, 128 * 496);
  g_assert_cmpint (run_blocks (program, "in_global_memory"), ==, 128 * 496);
  g_assert_cmpint (run_blocks (program, "scan"), ==, 4 * 528);
}

static void
test_all_kernels_share_the_variables (void)
{
  g_assert_cmpint (run_blocks (program, "in_a_function"), ==, 2 * 2016);
  g_assert_cmpint (run_blocks (program, "count_launches"), ==, 2);
  g_assert_cmpint (run_blocks (program, "count_threads"), ==, 128);
}

static void
test_lanes_may_wait_for_each_other (void)
{
  g_assert_cmpint (run_blocks (program, "take_turns"), ==, 128);
  g_assert_cmpint (run_blocks (program, "wait_for_a_later_thread"), ==, 128);
}

static void
test_function_of_another_part (void)
{
  g_autoptr (CugProgramOptions) options = cug_program_options_new ();
  g_autoptr (CugProgram) caller = NULL, callee = NULL, linked = NULL;

  cug_program_options_set_relocatable (options, TRUE);
  callee = test_compile (callee_source, options);
  caller = test_compile (caller_source, options);
  linked = checked (cug_program_link ((CugProgram *[]){ caller, callee }, 2, &error));

  g_assert_cmpint (run_blocks (linked, "total"), ==, 2 * 2016);
}

int
main (int argc, char **argv)
{
  int status;

  test_init (&argc, &argv);
  program = test_compile (source, NULL);

  g_test_add_func ("/warps/last-warp-reduces", test_last_warp_reduces);
  g_test_add_func ("/warps/lanes-meet-again-after-a-branch", test_lanes_meet_again_after_a_branch);
  g_test_add_func ("/warps/all-kernels-share-the-variables", test_all_kernels_share_the_variables);
  g_test_add_func ("/warps/lanes-may-wait-for-each-other", test_lanes_may_wait_for_each_other);
  g_test_add_func ("/warps/function-of-another-part", test_function_of_another_part);

  status = g_test_run ();
  g_object_unref (program);
  return status;
}
