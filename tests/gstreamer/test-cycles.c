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

static Usage
measure_usage (void)
{
  g_autofree char *figures = NULL;
  struct mallinfo2 heap;

  test_collect ();
  heap = mallinfo2 ();
  assert_ok (g_file_get_contents ("/proc/self/statm", &figures, NULL, &error));
  return (Usage){
    .heap = (gint64) (heap.uordblks + heap.hblkhd),
    .resident = g_ascii_strtoll (strchr (figures, ' '), NULL, 10) * getpagesize (),
    .n_blocks = allocations_count_live (),
  };
}

static void
test_flat_memory (void)
{
  const Filter filter = { { 128, 64, 4 }, { 21, 10, 3 } };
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
  g_test_message ("The heap grew by %" G_GINT64_FORMAT
                  " bytes, and resident memory by %" G_GINT64_FORMAT,
                  after.heap - before.heap, after.resident - before.resident);
  g_assert_cmpuint (watch.n_frames, ==, 2 * N_CYCLES);
  g_assert_cmpint (allocations_count_made (), >=, N_CYCLES);
  g_assert_cmpint (after.n_blocks, ==, before.n_blocks);

  /* In each cycle, less than one object of the heap, and than a quarter of one pinned frame. */
  g_assert_cmpint (after.heap - before.heap, <, n_measured * 64);
  g_assert_cmpint (after.resident - before.resident, <, n_measured * 8192);
}

int
main (int argc, char **argv)
{
  fixture_init (&argc, &argv);
  allocations_watch ();
  g_test_add_func ("/cycles/flat-memory", test_flat_memory);
  return fixture_run ();
}
