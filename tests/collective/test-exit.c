/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What an exit waits for. Each program runs on the CPU device, with an NCCL that is slow to end a handle. */

#include "collective/cug-communicator-private.h"
#include "collective/fixture.h"

#include <stdlib.h>
#include <unistd.h>

/* Longer than an exit waits for a farewell that a graph holds up. */
#define CLEAN_UP_TIME (3 * G_TIME_SPAN_SECOND)
#define TIME_LIMIT (60 * G_TIME_SPAN_SECOND)

typedef struct
{
  void (*program) (void);
  const char *output; /* a pattern for all that it prints */
} Scenario;

/* These are alive at the exit, unless the program drops them. */
static CugCommunicator *communicator;
static CugGraph *graph;
static CugGraphExec *exec;

static CugNcclResult
end_slowly (CugNcclComm handle)
{
  g_printerr ("began\n");
  g_usleep (CLEAN_UP_TIME);
  g_printerr ("ended\n");
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
end_never (CugNcclComm handle)
{
  g_printerr ("began\n");
  g_usleep (2 * TIME_LIMIT);
  return CUG_NCCL_SUCCESS;
}

static void
join_with_ending (CugNcclResult (*end) (CugNcclComm handle))
{
  static CugNccl nccl;
  CugDevice *device = cug_device_get_cpu ();
  g_autoptr (GBytes) id = checked (cug_communicator_generate_id (device, &error));
  CugMembership *membership;

  communicator = checked (cug_communicator_new (device, id, 0, 1, NULL, &error));
  membership = checked (cug_communicator_get_membership (communicator, &error));
  nccl = *membership->nccl;
  nccl.CommDestroy = nccl.CommAbort = end;
  membership->nccl = &nccl;
}

static void
print_clean_up (void)
{
  g_printerr ("library cleaned up\n");
}

static void
close_after_loading_a_library (void)
{
  join_with_ending (end_slowly);
  g_assert_cmpint (atexit (print_clean_up), ==, 0);
  cug_communicator_close (communicator);
}

static void
abort_after_loading_a_library (void)
{
  join_with_ending (end_slowly);
  g_assert_cmpint (atexit (print_clean_up), ==, 0);
  cug_communicator_abort (communicator);
}

/* The group only claims to have @size ranks, and only once it is captured. */
static void
abort_with_a_graph (CugNcclResult (*end) (CugNcclComm handle), int size, gboolean is_instantiated)
{
  Rank rank = { .device = cug_device_get_cpu () };
  g_autoptr (CugBuffer) buffer = allocate (&rank, sizeof (int));
  g_autoptr (CugStridedView) view = view_as (buffer, CUG_DATA_TYPE_INT32, 1);

  join_with_ending (end);
  graph = capture_sum (communicator, view, view);
  exec = instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE);
  if (!is_instantiated)
    g_clear_object (&exec);
  assert_ok (cug_device_collect (rank.device, TRUE, &error));

  checked (cug_communicator_get_membership (communicator, &error))->size = size;
  cug_communicator_abort (communicator);
}

static void
abort_with_a_live_executable (void)
{
  abort_with_a_graph (end_never, 2, TRUE);

  /* It kills a process that waits as it would for a clean-up. */
  alarm (12);
}

static void
abort_with_only_a_definition (void)
{
  abort_with_a_graph (end_slowly, 2, FALSE);
}

static void
abort_alone_with_a_live_executable (void)
{
  abort_with_a_graph (end_slowly, 1, TRUE);
}

static void
close_with_a_stuck_peer (void)
{
  join_with_ending (end_never);
  cug_communicator_close (communicator);
}

static void
close_and_linger (void)
{
  cug_communicator_close (communicator);
  g_usleep (G_TIME_SPAN_SECOND / 2);
  g_printerr ("closed\n");
}

static void
close_in_a_late_handler (void)
{
  g_assert_cmpint (atexit (close_and_linger), ==, 0);
  join_with_ending (end_slowly);
}

static void
run_scenario (gconstpointer data)
{
  const Scenario *scenario = data;

  if (g_test_subprocess ())
    {
      scenario->program ();
      exit (EXIT_SUCCESS);
    }

  g_test_trap_subprocess (NULL, TIME_LIMIT, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_passed ();
  g_test_trap_assert_stderr (scenario->output);
}

#define add_scenario(path, function, pattern)                                                      \
  G_STMT_START                                                                                     \
  {                                                                                                \
    static const Scenario scenario = { .program = (function), .output = (pattern) };               \
    g_test_add_data_func ("/collective/exit/" path, &scenario, run_scenario);                      \
  }                                                                                                \
  G_STMT_END

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);

  add_scenario ("waits-for-destroying", close_after_loading_a_library,
                "began\nended\nlibrary cleaned up\n");
  add_scenario ("waits-for-aborting", abort_after_loading_a_library,
                "began\nended\nlibrary cleaned up\n");
  add_scenario ("leaves-an-abort-that-a-graph-holds-up", abort_with_a_live_executable, "began\n");
  add_scenario ("waits-beside-a-definition", abort_with_only_a_definition, "began\nended\n");
  add_scenario ("waits-in-a-group-of-one", abort_alone_with_a_live_executable, "began\nended\n");
  add_scenario ("gives-up-on-a-stuck-peer", close_with_a_stuck_peer, "began\n");
  add_scenario ("starts-nothing-that-it-cannot-wait-for", close_in_a_late_handler, "closed\n");

  return g_test_run ();
}
