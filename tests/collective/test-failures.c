/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Peers that never come, never call, or die. */

#include "collective/fixture.h"

#include <unistd.h>

/* After this long a wait has most likely begun. The checks hold as well if it has not. */
#define HEAD_START (200 * G_TIME_SPAN_MILLISECOND)

#define assert_aborted(call) assert_fails (call, CLOSED, "*communicator was aborted*")

static gpointer
cancel_soon (gpointer cancellable)
{
  g_usleep (HEAD_START);
  g_cancellable_cancel (cancellable);
  return NULL;
}

static void
check_cancelling_a_join (Rank *rank)
{
  g_autoptr (GBytes) id = share_id (rank);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  GThread *canceller = g_thread_new ("canceller", cancel_soon, cancellable);
  g_autoptr (GError) error = NULL;

  g_assert_null (cug_communicator_new (rank->device, id, 0, 2, cancellable, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_thread_join (canceller);
}

static void
check_cancelling_an_async_join (Rank *rank)
{
  g_autoptr (GBytes) id = share_id (rank);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (GError) error = NULL;

  cug_communicator_new_async (rank->device, id, 0, 2, cancellable, store_result, &result);
  cancel_soon (cancellable);
  g_assert_null (cug_communicator_new_finish (await_result (&result), &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
check_joining_asynchronously (Rank *rank)
{
  g_autoptr (GBytes) id = share_id (rank);
  g_autoptr (GAsyncResult) result = NULL;
  g_autoptr (CugCommunicator) communicator = NULL;

  cug_communicator_new_async (rank->device, id, rank->index, rank->size, NULL, store_result,
                              &result);
  communicator = checked (cug_communicator_new_finish (await_result (&result), &error));
  assert_sums (rank, communicator);
}

static void
play_absent_peer (Rank *rank)
{
  run_check (rank, check_cancelling_a_join);
  run_check (rank, check_cancelling_an_async_join);
  run_check (rank, check_joining_asynchronously);
}

/* One stream with a collective that cannot end, and a thread that waits for it. */
typedef struct
{
  CugStream *stream;
  CugStridedView *view;
  CugEvent *event;
  GThread *thread;
} Waiter;

static gpointer
wait_for_stream (gpointer data)
{
  const Waiter *self = data;

  assert_aborted (cug_stream_synchronize (self->stream, &error));
  return NULL;
}

static gpointer
wait_for_event (gpointer data)
{
  const Waiter *self = data;

  assert_aborted (cug_event_synchronize (self->event, &error));
  return wait_for_stream (data);
}

static gpointer
wait_by_reading (gpointer data)
{
  const Waiter *self = data;

  assert_aborted (cug_buffer_read (cug_strided_view_get_buffer (self->view), self->stream, &error));
  return NULL;
}

static gpointer
wait_asynchronously (gpointer data)
{
  const Waiter *self = data;
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (GAsyncResult) result = NULL;

  g_main_context_push_thread_default (context);
  cug_stream_synchronize_async (self->stream, NULL, store_result, &result);
  assert_aborted (cug_stream_synchronize_finish (self->stream, await_result (&result), &error));
  g_main_context_pop_thread_default (context);
  return NULL;
}

static void
finish_waiter (Waiter *self)
{
  CugBuffer *buffer = cug_strided_view_get_buffer (self->view);
  int value;

  g_thread_join (self->thread);
  assert_ok (cug_strided_view_fill (self->view, CUG_ARG (42), self->stream, &error));
  assert_ok (cug_buffer_read_data (buffer, &value, sizeof value, self->stream, &error));
  g_assert_cmpint (value, ==, 42);

  g_object_unref (self->event);
  g_object_unref (self->view);
  g_object_unref (self->stream);
}

/* The peer meets this once the work is stuck. */
static void
abort_stuck_work (Rank *rank, CugGraphExec *exec)
{
  static const GThreadFunc waits[] = { wait_for_stream, wait_for_event, wait_by_reading,
                                       wait_asynchronously };
  g_autoptr (CugStream) launched = checked (cug_stream_new (rank->device, &error));
  Waiter waiters[G_N_ELEMENTS (waits)];

  for (gsize i = 0; i < G_N_ELEMENTS (waiters); i++)
    waiters[i] = (Waiter){
      .stream = checked (cug_stream_new (rank->device, &error)),
      .view = new_share (rank),
    };

  announce (rank, "enqueueing what no peer answers");
  assert_ok (cug_graph_exec_launch (exec, launched, &error));
  for (gsize i = 0; i < G_N_ELEMENTS (waiters); i++)
    {
      enqueue_sum (rank->communicator, waiters[i].view, waiters[i].view, waiters[i].stream);
      waiters[i].event = checked (cug_stream_record (waiters[i].stream, &error));
    }

  meet (rank);
  for (gsize i = 0; i < G_N_ELEMENTS (waiters); i++)
    waiters[i].thread = g_thread_new ("waiter", waits[i], &waiters[i]);
  g_usleep (HEAD_START);

  announce (rank, "aborting");
  cug_communicator_abort (rank->communicator);
  for (gsize i = 0; i < G_N_ELEMENTS (waiters); i++)
    {
      announce (rank, "waiting for a waiter");
      finish_waiter (&waiters[i]);
    }

  /* Only the graph's stream is still to be told. */
  assert_aborted (cug_device_synchronize (rank->device, &error));
  assert_ok (cug_stream_synchronize (launched, &error));
}

static void
play_survivor_or (Rank *rank, RankFunc play_peer)
{
  CugCommunicator *communicator = rank->communicator;
  g_autoptr (CugStridedView) share = new_share (rank), sum = new_int (rank, 0);
  g_autoptr (CugGraph) graph = capture_sum (communicator, share, sum);
  g_autoptr (CugGraphExec) exec = instantiate (graph, NO_FLAGS);

  launch (rank, exec);
  assert_sums (rank, communicator);
  assert_ok (cug_stream_synchronize (rank->stream, &error));
  if (rank->index != 0)
    {
      meet (rank);
      play_peer (rank);
      return;
    }

  abort_stuck_work (rank, exec);

  announce (rank, "after the abort");
  cug_communicator_abort (communicator);
  g_assert_cmpuint (cug_communicator_get_handle (communicator), ==, 0);
  assert_aborted (
      cug_communicator_all_reduce (communicator, share, sum, SUM, rank->stream, &error));
  assert_aborted (cug_graph_exec_launch (exec, rank->stream, &error));
  assert_aborted (cug_graph_instantiate (graph, NO_FLAGS, &error));

  /* This stream's collectives had ended before. */
  g_assert_cmpint (read_int (rank, share), ==, 1);
}

static void
stay_idle (Rank *rank)
{
  announce (rank, "making no call");
}

static void
play_idle_peer (Rank *rank)
{
  play_survivor_or (rank, stay_idle);
  meet (rank);
  run_check (rank, check_joining_asynchronously);
  meet (rank);
}

/* A thread cannot die alone, so it leaves the group as abruptly as it can. */
static void
die (Rank *rank)
{
  announce (rank, "dying");
  if (!ranks_are_threads ())
    _exit (0);

  cug_communicator_abort (rank->communicator);
}

static void
play_dying_peer (Rank *rank)
{
  play_survivor_or (rank, die);
}

static gpointer
abort_soon (gpointer communicator)
{
  g_usleep (HEAD_START);
  cug_communicator_abort (communicator);
  return NULL;
}

/* NCCL connects the ranks in their first call, which so waits on the host. */
static void
play_unanswered_first_call (Rank *rank)
{
  g_autoptr (CugStridedView) share = new_share (rank);

  if (rank->index == 0)
    {
      GThread *aborter = g_thread_new ("aborter", abort_soon, rank->communicator);

      announce (rank, "making a first call");
      assert_aborted (cug_communicator_all_reduce (rank->communicator, share, share, SUM,
                                                   rank->stream, &error) &&
                      cug_stream_synchronize (rank->stream, &error));
      g_thread_join (aborter);
    }

  meet (rank);
}

/* These two wait on a stream of their own, which had no collective. */
static void
play_waits_from_aside (Rank *rank)
{
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (GAsyncResult) of_event = NULL, of_device = NULL;
  g_autoptr (CugEvent) event = NULL;

  assert_sums (rank, rank->communicator);
  if (rank->index == 0)
    {
      enqueue_sum (rank->communicator, share, share, rank->stream);
      event = checked (cug_stream_record (rank->stream, &error));
      cug_event_synchronize_async (event, NULL, store_result, &of_event);
      cug_communicator_abort (rank->communicator);
      assert_aborted (cug_event_synchronize_finish (event, await_result (&of_event), &error));

      cug_device_synchronize_async (rank->device, NULL, store_result, &of_device);
      assert_aborted (
          cug_device_synchronize_finish (rank->device, await_result (&of_device), &error));
      assert_ok (cug_stream_synchronize (rank->stream, &error));
    }

  meet (rank);
}

static void
play_two_waits (Rank *rank)
{
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (GAsyncResult) first = NULL, second = NULL;

  assert_sums (rank, rank->communicator);
  if (rank->index == 0)
    {
      enqueue_sum (rank->communicator, share, share, rank->stream);
      cug_stream_synchronize_async (rank->stream, NULL, store_result, &first);
      cug_stream_synchronize_async (rank->stream, NULL, store_result, &second);
      cug_communicator_abort (rank->communicator);

      assert_aborted (cug_stream_synchronize (rank->stream, &error));
      assert_aborted (cug_stream_synchronize_finish (rank->stream, await_result (&first), &error));
      assert_aborted (cug_stream_synchronize_finish (rank->stream, await_result (&second), &error));
      assert_ok (cug_stream_synchronize (rank->stream, &error));
    }

  meet (rank);
}

int
main (int argc, char **argv)
{
  group_init (&argc, &argv);

  add_group ("/collective/failures/peer-never-comes", 1, play_absent_peer);
  add_group ("/collective/failures/peer-never-calls", 2, play_idle_peer);
  add_group ("/collective/failures/peer-never-makes-its-first-call", 2, play_unanswered_first_call);
  add_group ("/collective/failures/peer-dies", 2, play_dying_peer);
  add_group ("/collective/failures/awaiting-an-event-or-the-device", 2, play_waits_from_aside);
  add_group ("/collective/failures/every-wait-in-progress-fails", 2, play_two_waits);

  return g_test_run ();
}
