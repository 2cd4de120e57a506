/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What an exit waits for. Each program runs on the CPU device, with an NCCL that is slow to end a handle. */

#include "collective/cug-communicator-private.h"
#include "collective/fixture.h"
#include "core/cug-device-private.h"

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

static CugGraph *
capture_sum_of_one (void)
{
  Rank rank = { .device = cug_device_get_cpu () };
  g_autoptr (CugBuffer) buffer = allocate (&rank, sizeof (int));
  g_autoptr (CugStridedView) view = view_as (buffer, CUG_DATA_TYPE_INT32, 1);

  return capture_sum (communicator, view, view);
}

/* A rank's exchange with itself is captured as one between ranks is. */
static void
exchange_with_itself (CugStream *stream)
{
  Rank rank = { .device = cug_device_get_cpu () };
  g_autoptr (CugBuffer) sent = allocate (&rank, sizeof (int)),
                        received = allocate (&rank, sizeof (int));
  g_autoptr (CugStridedView) source = view_as (sent, CUG_DATA_TYPE_INT32, 1),
                             destination = view_as (received, CUG_DATA_TYPE_INT32, 1);

  assert_ok (cug_communicator_exchange (communicator, source, 0, destination, 0, stream, &error));
}

static CugGraph *
capture_exchange (void)
{
  g_autoptr (CugGraphBuilder) builder = begin_capture (&(Rank){ .device = cug_device_get_cpu () });

  exchange_with_itself (CUG_STREAM (builder));
  return end_capture (builder);
}

/* The alarm kills a process that waits as it would for a clean-up. */
static void
abort_and_expect_short_wait (void)
{
  cug_communicator_abort (communicator);
  alarm (12);
}

static void
abort_with_a_live_executable (void)
{
  join_with_ending (end_never);
  graph = capture_exchange ();
  exec = instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE);
  abort_and_expect_short_wait ();
}

static void
abort_with_a_live_foreign_graph (void)
{
  const CugDriver *driver = cug_device_get_cpu ()->context->driver;
  g_autoptr (CugStream) stream = checked (cug_stream_new (cug_device_get_cpu (), &error));
  CUstream handle = cug_address_to_pointer (checked (cug_stream_get_handle (stream, &error)));
  static CUgraph foreign_graph;

  join_with_ending (end_never);
  assert_ok (cug_device_push_current (cug_device_get_cpu (), &error));
  g_assert_cmpint (driver->StreamBeginCapture (handle, CU_STREAM_CAPTURE_MODE_RELAXED), ==,
                   CUDA_SUCCESS);
  exchange_with_itself (stream);
  g_assert_cmpint (driver->StreamEndCapture (handle, &foreign_graph), ==, CUDA_SUCCESS);
  abort_and_expect_short_wait ();
}

static void
abort_with_only_a_definition (void)
{
  join_with_ending (end_slowly);
  graph = capture_exchange ();
  g_object_unref (instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE));
  assert_ok (cug_device_collect (cug_device_get_cpu (), TRUE, &error));
  cug_communicator_abort (communicator);
}

static void
abort_with_an_executable_of_plain_copies (void)
{
  join_with_ending (end_slowly);
  graph = capture_sum_of_one ();
  exec = instantiate (graph, CUG_INSTANTIATE_FLAGS_NONE);
  cug_communicator_abort (communicator);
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
  add_scenario ("leaves-an-abort-that-a-foreign-graph-holds-up", abort_with_a_live_foreign_graph,
                "began\n");
  add_scenario ("waits-beside-a-definition", abort_with_only_a_definition, "began\nended\n");
  add_scenario ("waits-in-a-group-of-one", abort_with_an_executable_of_plain_copies,
                "began\nended\n");
  add_scenario ("gives-up-on-a-stuck-peer", close_with_a_stuck_peer, "began\n");
  add_scenario ("starts-nothing-that-it-cannot-wait-for", close_in_a_late_handler, "closed\n");

  return g_test_run ();
}
