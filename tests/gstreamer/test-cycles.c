/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Starting and stopping leaves nothing behind. */

#include <malloc.h>
#include <unistd.h>

#include "allocations.h"
#include "watch.h"

#define N_CYCLES 1000
#define N_WARM_UP_CYCLES 100

typedef struct
{
  gint64 heap;
  gint64 resident;
  int n_blocks; /* of the driver */
} Usage;

/* How many threads GStreamer's pool and the CPU device's have is a matter of timing, and each has state
 * on the heap. An idle one stays in its pool for half a second. */
static void
end_pooled_threads (void)
{
  g_thread_pool_set_max_unused_threads (0);
  g_usleep (3 * G_TIME_SPAN_SECOND / 2);
}

static Usage
measure_usage (void)
{
  g_autofree char *figures = NULL;
  struct mallinfo2 heap;

  test_collect ();
  end_pooled_threads ();
  heap = mallinfo2 ();
  assert_ok (g_file_get_contents ("/proc/self/statm", &figures, NULL, &error));
  return (Usage){
    .heap = (gint64) (heap.uordblks + heap.hblkhd),
    .resident = g_ascii_strtoll (strchr (figures, ' '), NULL, 10) * getpagesize (),
    .n_blocks = allocations_count_live (),
  };
}

static void
assert_cycles_are_flat (void)
{
  const Filter filter = { { 128, 64, 4 }, { 21, 10, 3 } };
  gboolean is_gpu = cug_device_get_kind (test_get_device ()) == CUG_DEVICE_KIND_CUDA;
  const gint64 n_measured = N_CYCLES - N_WARM_UP_CYCLES;
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc pattern=snow num-buffers=2 ! cuggraph name=filter gain::number=2 ! fakesink",
      save_filters (&filter, 1));
  Watch watch = { &filter, 2 };
  Usage before = { 0 }, after;

  watch_attach (&watch, pipeline);
  for (int i = 0; i < N_CYCLES; i++)
    {
      if (i == N_WARM_UP_CYCLES)
        before = measure_usage ();
      play_to_end (pipeline);
    }

  after = measure_usage ();
  g_assert_cmpuint (watch.n_frames, ==, 2 * N_CYCLES);
  g_assert_cmpint (allocations_count_made (), >=, N_CYCLES);
  g_assert_cmpint (after.n_blocks, ==, before.n_blocks);

  /* In each cycle, less than one block of the heap, and than a quarter of one pinned frame. A GPU's
   * driver has tables of its own on the heap. */
  g_assert_cmpint (after.heap - before.heap, <, n_measured * (is_gpu ? 1024 : 16));
  g_assert_cmpint (after.resident - before.resident, <, n_measured * 8192);
}

/* What GLib and the C library keep for reuse would count as in use. They read these at the start. */
static void
test_flat_memory (void)
{
  if (g_test_subprocess ())
    {
      assert_cycles_are_flat ();
      return;
    }

  g_setenv ("G_SLICE", "always-malloc", TRUE);
  g_setenv ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1", TRUE);
  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed ();
}

/* The application makes no call of the library, in which memory could be released later. */
static void
test_null_releases_memory (void)
{
  const Filter filter = { { 128, 64, 4 }, { 21, 10, 3 } };
  g_autoptr (GstElement) pipeline = new_pipeline (
      "videotestsrc num-buffers=2 ! cuggraph name=filter ! fakesink", save_filters (&filter, 1));
  int n_made, n_live;

  test_collect ();
  n_made = allocations_count_made ();
  n_live = allocations_count_live ();

  play_to_end (pipeline);
  g_assert_cmpint (allocations_count_made (), >, n_made);
  g_assert_cmpint (allocations_count_live (), ==, n_live);
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  allocations_watch ();
  g_test_add_func ("/cycles/null-releases-memory", test_null_releases_memory);
  g_test_add_func ("/cycles/flat-memory", test_flat_memory);
  return fixture_run ();
}
