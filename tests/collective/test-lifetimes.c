/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Rank 1 makes its calls late, so rank 0's work is certain to be in flight. A call that wrongly waits
 * for that work hangs the group. */

#include "collective/fixture.h"

#define N_OBJECTS 4

static void
wait_if_late (Rank *rank)
{
  if (rank->index != 0)
    meet (rank);
}

static void
let_the_late_go (Rank *rank)
{
  if (rank->index != 0)
    return;

  g_assert_false (result_of (cug_stream_is_done (rank->stream, &error)));
  meet (rank);
}

static void
collect (Rank *rank)
{
  assert_ok (cug_device_collect (rank->device, TRUE, &error));
}

/* Wraps @communicator's handle as if another library had made it. */
static CugCommunicator *
wrap (CugCommunicator *communicator, gpointer owner)
{
  return checked (cug_communicator_new_from_handle (cug_communicator_get_device (communicator),
                                                    cug_communicator_get_handle (communicator),
                                                    owner, &error));
}

/* The digits of @order, in a falling base, choose each next object to drop. */
static void
drop_in_flight (Rank *rank, CugCommunicator *communicator, guint order)
{
  g_autoptr (GPtrArray) objects = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (CugStridedView) sum = new_int (rank, 0);
  CugStridedView *share = new_share (rank);
  CugGraph *graph = capture_sum (communicator, share, sum);
  CugGraphExec *exec = instantiate (graph, NO_FLAGS);

  g_ptr_array_add (objects, share);
  g_ptr_array_add (objects, graph);
  g_ptr_array_add (objects, exec);
  g_ptr_array_add (objects, communicator);

  wait_if_late (rank);
  launch (rank, exec);
  for (guint n_left = N_OBJECTS; n_left > 0; order /= n_left--)
    {
      g_ptr_array_remove_index (objects, order % n_left);
      assert_ok (cug_device_collect (rank->device, FALSE, &error));
    }

  let_the_late_go (rank);
  g_assert_cmpint (read_int (rank, sum), ==, sum_shares (rank));
}

/* Joining is slow on a GPU, so these drop a wrapper. */
static void
check_dropping_in_any_order (Rank *rank)
{
  for (guint order = 0; order < 4 * 3 * 2; order++)
    drop_in_flight (rank, wrap (rank->communicator, rank->communicator), order);
}

static void
check_wrapper_keeps_its_owner (Rank *rank)
{
  GObject *owner = g_object_new (G_TYPE_OBJECT, NULL);
  CugCommunicator *wrapper = wrap (rank->communicator, owner);
  g_autoptr (CugStridedView) share = new_share (rank);
  CugGraph *graph = capture_sum (wrapper, share, share);

  g_assert_cmpint (cug_communicator_get_rank (wrapper), ==, rank->index);
  g_assert_cmpint (cug_communicator_get_size (wrapper), ==, rank->size);
  assert_sums (rank, wrapper);

  g_object_add_weak_pointer (owner, (gpointer *) &owner);
  g_object_unref (owner);
  cug_communicator_close (wrapper);
  g_object_unref (wrapper);
  collect (rank);
  g_assert_nonnull (owner);

  g_object_unref (graph);
  collect (rank);
  g_assert_null (owner);
  assert_sums (rank, rank->communicator);
}

static void
check_closing_never_waits (Rank *rank)
{
  CugCommunicator *communicator = rank->communicator;
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (CugStridedView) eager = new_int (rank, 0), recorded = new_int (rank, 0);
  g_autoptr (CugGraph) graph = capture_sum (communicator, share, recorded);
  g_autoptr (CugGraphExec) exec = NULL;

  wait_if_late (rank);
  enqueue_sum (communicator, share, eager, rank->stream);
  cug_communicator_close (communicator);
  let_the_late_go (rank);
  g_assert_cmpint (read_int (rank, eager), ==, sum_shares (rank));

  g_assert_cmpuint (cug_communicator_get_handle (communicator), ==, 0);
  assert_fails (cug_communicator_all_reduce (communicator, share, eager, SUM, rank->stream, &error),
                CLOSED, "The communicator was closed*");

  collect (rank);
  exec = instantiate (graph, NO_FLAGS);
  launch (rank, exec);
  g_assert_cmpint (read_int (rank, recorded), ==, sum_shares (rank));
}

static void
play_lifetimes (Rank *rank)
{
  assert_sums (rank, rank->communicator);
  run_check (rank, check_wrapper_keeps_its_owner);
  run_check (rank, check_dropping_in_any_order);
  run_check (rank, check_closing_never_waits);
  meet (rank);
}

static void
play_dropping_the_communicator_first (Rank *rank)
{
  assert_sums (rank, rank->communicator);
  drop_in_flight (rank, g_steal_pointer (&rank->communicator), N_OBJECTS - 1);
  meet (rank);
  collect (rank);
}

/* Each rank leaves an executable alive, and rank 0 also a launch that no peer answers. */
static void
play_exit (Rank *rank)
{
  static CugGraphExec *survivors[MAX_RANKS];
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, share, share);

  survivors[rank->index] = instantiate (graph, NO_FLAGS);
  launch (rank, survivors[rank->index]);
  g_assert_cmpint (read_int (rank, share), ==, sum_shares (rank));

  wait_if_late (rank);
  if (rank->index == 0)
    launch (rank, survivors[0]);
  let_the_late_go (rank);
}

int
main (int argc, char **argv)
{
  group_init (&argc, &argv);

  add_group ("/collective/lifetimes/work-in-flight", 2, play_lifetimes);
  add_group ("/collective/lifetimes/dropping-the-communicator-first", 2,
             play_dropping_the_communicator_first);
  add_group ("/collective/lifetimes/exit-with-live-and-stuck-work", 2, play_exit);

  return g_test_run ();
}
