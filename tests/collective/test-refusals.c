/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What would make ranks hang, or NCCL write out of bounds, gets an error. */

#include "collective/cug-communicator-private.h"
#include "collective/fixture.h"

#define assert_invalid(call, pattern) assert_fails (call, INVALID_ARGUMENT, pattern)

static CugStridedView *
new_zeros (Rank *rank, CugDataType type, gint64 count)
{
  static const guint64 zeros[8];

  return new_array (rank, type, zeros, count);
}

static void
check_joining (Rank *rank)
{
  CugDevice *device = rank->device;
  g_autoptr (GBytes) id = share_id (rank);
  gsize size = g_bytes_get_size (id);
  guint8 *data = g_memdup2 (g_bytes_get_data (id, NULL), size);
  g_autoptr (GBytes) cut = g_bytes_new_from_bytes (id, 0, size - 1), damaged = NULL;

  data[size / 2] ^= 1;
  damaged = g_bytes_new_take (data, size);

  assert_invalid (cug_communicator_new (device, cut, 0, 1, NULL, &error), "The id has * bytes*");
  assert_invalid (cug_communicator_new (device, damaged, 0, 1, NULL, &error), "The id is damaged*");
  assert_invalid (cug_communicator_new (device, id, 2, 2, NULL, &error), "*no rank 2 among 2*");
  assert_invalid (cug_communicator_new (device, id, -1, 2, NULL, &error), "*no rank -1 among 2*");
  assert_invalid (cug_communicator_new (device, id, 0, 0, NULL, &error), "*no rank 0 among 0*");
  assert_invalid (cug_communicator_new_from_handle (device, 0, NULL, &error), "The handle is 0*");
  if (!ranks_are_threads ())
    assert_invalid (cug_communicator_new (cug_device_get_cpu (), id, 0, 1, NULL, &error),
                    "*another kind of device*");
}

static void
check_ranks (Rank *rank)
{
  CugCommunicator *self = rank->communicator;
  CugStream *stream = rank->stream;
  g_autoptr (CugStridedView) a = new_int (rank, 0), b = new_int (rank, 0);
  int own = rank->index, peer = 1 - own;

  assert_invalid (cug_communicator_reduce (self, a, b, SUM, 2, stream, &error), "*no rank 2*");
  assert_invalid (cug_communicator_reduce (self, a, b, SUM, -1, stream, &error), "*no rank -1*");
  assert_invalid (cug_communicator_broadcast (self, a, b, -1, stream, &error), "*no rank -1*");
  assert_invalid (cug_communicator_exchange (self, a, 2, b, peer, stream, &error), "*no rank 2*");
  assert_invalid (cug_communicator_exchange (self, a, peer, b, -2, stream, &error), "*no rank -2*");
  assert_invalid (cug_communicator_exchange (self, a, own, b, peer, stream, &error), "*itself*");
  assert_invalid (cug_communicator_reduce (self, a, NULL, SUM, own, stream, &error),
                  "*needs a destination*");
  assert_invalid (cug_communicator_broadcast (self, NULL, b, own, stream, &error),
                  "*needs a source*");
}

static void
check_types (Rank *rank)
{
  CugCommunicator *self = rank->communicator;
  CugStream *stream = rank->stream;
  g_autoptr (CugStridedView) whole = new_int (rank, 0);
  g_autoptr (CugStridedView) real = new_zeros (rank, CUG_DATA_TYPE_FLOAT32, 1);
  g_autoptr (CugStridedView) half = new_zeros (rank, CUG_DATA_TYPE_INT16, 1);
  g_autoptr (CugStridedView) pair = new_zeros (rank, CUG_DATA_TYPE_COMPLEX64, 1);

  assert_invalid (cug_communicator_all_reduce (self, whole, real, SUM, stream, &error),
                  "*need one type*");
  assert_invalid (cug_communicator_all_reduce (self, whole, whole, 99, stream, &error), "*99*");
  assert_fails (cug_communicator_all_reduce (self, half, half, SUM, stream, &error), NOT_SUPPORTED,
                "*no reductions of int16*");
  assert_fails (cug_communicator_all_reduce (self, pair, pair, CUG_REDUCTION_MAX, stream, &error),
                NOT_SUPPORTED, "*complex*");
}

static CugNcclResult
get_old_version (int *version)
{
  *version = 22304;
  return CUG_NCCL_SUCCESS;
}

/* A builder makes no call of NCCL's, which could refuse for us. */
static void
check_float8_without_support (Rank *rank)
{
  CugCommunicator *self = rank->communicator;
  CugMembership *membership = checked (cug_communicator_get_membership (self, &error));
  const CugNccl *nccl = membership->nccl;
  CugNccl old_nccl = *nccl;
  g_autoptr (CugStridedView) view = new_zeros (rank, CUG_DATA_TYPE_FLOAT8_E5M2, 1);
  g_autoptr (CugGraphBuilder) builder = begin_capture (rank);
  g_autoptr (CugGraph) graph = NULL;
  CugStream *stream = CUG_STREAM (builder);

  old_nccl.GetVersion = get_old_version;
  membership->nccl = &old_nccl;
  assert_fails (cug_communicator_all_reduce (self, view, view, SUM, stream, &error), NOT_SUPPORTED,
                "*needs NCCL 2.24, and this is 2.23:*");
  assert_ok (cug_communicator_broadcast (self, view, view, 0, stream, &error));
  membership->nccl = nccl;

  if (!can_reduce_float8 (rank))
    assert_fails (cug_communicator_all_reduce (self, view, view, SUM, stream, &error),
                  NOT_SUPPORTED, "Reducing float8 needs*");

  graph = end_capture (builder);
  g_assert_cmpuint (cug_graph_get_node_count (graph), ==, 1);
}

static void
check_counts_and_layouts (Rank *rank)
{
  CugCommunicator *self = rank->communicator;
  CugStream *stream = rank->stream;
  const gint64 two = 2, stride = 8;
  int own = rank->index, peer = 1 - own;
  g_autoptr (CugStridedView) one = new_int (rank, 0);
  g_autoptr (CugStridedView) four = new_zeros (rank, CUG_DATA_TYPE_INT32, 4);
  g_autoptr (CugStridedView) front = part_of (four, 0, 2), middle = part_of (four, 1, 2);
  g_autoptr (CugStridedView) peers = part_of (four, two * peer, 2);
  g_autoptr (CugStridedView) spaced = checked (cug_strided_view_new_strided (
      cug_strided_view_get_buffer (four), CUG_DATA_TYPE_INT32, &two, 1, &stride, 1, 0, &error));

  assert_invalid (cug_communicator_all_reduce (self, one, four, SUM, stream, &error), "*one count");
  assert_invalid (cug_communicator_all_gather (self, one, four, stream, &error), "*for each rank");
  assert_invalid (cug_communicator_reduce_scatter (self, four, one, SUM, stream, &error),
                  "*for each rank");
  assert_invalid (cug_communicator_exchange (self, four, own, one, own, stream, &error),
                  "*one count");

  assert_invalid (cug_communicator_all_reduce (self, front, middle, SUM, stream, &error),
                  "*overlap*");
  assert_invalid (cug_communicator_all_gather (self, peers, four, stream, &error), "*overlap*");
  assert_invalid (cug_communicator_reduce_scatter (self, four, peers, SUM, stream, &error),
                  "*overlap*");
  assert_invalid (cug_communicator_exchange (self, one, peer, one, peer, stream, &error),
                  "*overlap*");

  assert_invalid (cug_communicator_all_reduce (self, spaced, front, SUM, stream, &error),
                  "The source is not contiguous*");
  assert_invalid (cug_communicator_all_reduce (self, front, spaced, SUM, stream, &error),
                  "The destination is not contiguous*");
}

static void
check_stream_of_another_device (Rank *rank)
{
  CugDevice *other = checked (cug_device_lookup ("cpu:2", &error));
  g_autoptr (CugStream) stream = checked (cug_stream_new (other, &error));
  g_autoptr (CugStridedView) view = new_int (rank, 0);

  assert_invalid (cug_communicator_all_reduce (rank->communicator, view, view, SUM, stream, &error),
                  "*device*");
}

static void
check_unordered_collectives (Rank *rank)
{
  g_autoptr (CugStridedView) a = new_share (rank), b = new_share (rank);
  g_autoptr (CugGraph) child = capture_sum (rank->communicator, a, a);
  g_autoptr (CugGraph) graph = capture_sum (rank->communicator, b, b);
  g_autoptr (CugGraphExec) exec = NULL;

  assert_ok (cug_graph_add_child_graph (graph, NULL, 0, child, &error));
  assert_invalid (cug_graph_instantiate (graph, NO_FLAGS, &error), "*Nothing orders it with*");
  assert_invalid (cug_graph_instantiate (graph, CUG_INSTANTIATE_FLAGS_OPTIMIZE, &error),
                  "*Nothing orders it with*");

  assert_ok (cug_graph_add_edge (graph, get_node (graph, 1), get_node (graph, 0), &error));
  exec = instantiate (graph, NO_FLAGS);
  launch (rank, exec);
  g_assert_cmpint (read_int (rank, a), ==, sum_shares (rank));
  g_assert_cmpint (read_int (rank, b), ==, sum_shares (rank));
}

static void
check_unordered_branches (Rank *rank)
{
  g_autoptr (CugStridedView) a = new_share (rank), b = new_share (rank);
  g_autoptr (CugGraphBuilder) builder = begin_capture (rank);
  g_autoptr (CugGraphBuilder) branch = checked (cug_graph_builder_fork (builder, &error));
  g_autoptr (CugGraph) graph = NULL;

  enqueue_sum (rank->communicator, a, a, builder);
  enqueue_sum (rank->communicator, b, b, branch);
  assert_ok (cug_graph_builder_join (builder, CUG_STREAM (branch), &error));
  graph = end_capture (builder);
  assert_invalid (cug_graph_instantiate (graph, NO_FLAGS, &error), "*Nothing orders it with*");
}

static void
check_body_and_saving (Rank *rank)
{
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (CugGraph) sum = capture_sum (rank->communicator, share, share);
  g_autoptr (CugGraph) parent = checked (cug_graph_new (rank->device, &error));
  g_autoptr (CugGraph) graph = checked (cug_graph_new (rank->device, &error));
  g_autoptr (CugCondition) condition = cug_condition_new (1);
  g_autoptr (CugArchive) archive = checked (cug_archive_new (rank->device, &error));

  assert_ok (cug_graph_add_child_graph (parent, NULL, 0, sum, &error));
  assert_fails (cug_graph_add_if (graph, NULL, 0, condition, sum, &error), INVALID_ARGUMENT,
                "*body cannot hold collective nodes*");
  assert_fails (cug_graph_add_if (graph, NULL, 0, condition, parent, &error), INVALID_ARGUMENT,
                "*body cannot hold collective nodes*");

  assert_ok (cug_archive_add_graph (archive, "sum", sum, &error));
  assert_fails (cug_archive_to_bytes (archive, rank->stream, &error), NOT_SUPPORTED,
                "*cannot hold its communicator*");
}

static void
check_disabling (Rank *rank)
{
  g_autoptr (CugStridedView) share = new_share (rank);
  g_autoptr (CugGraph) sum = capture_sum (rank->communicator, share, share);
  g_autoptr (CugGraph) parent = checked (cug_graph_new (rank->device, &error));
  g_autoptr (CugGraph) empty = checked (cug_graph_new (rank->device, &error));
  g_autoptr (CugGraph) later = checked (cug_graph_new (rank->device, &error));
  gpointer child = checked (cug_graph_add_child_graph (parent, NULL, 0, sum, &error));
  g_autoptr (CugGraphExec) exec = instantiate (parent, CUG_INSTANTIATE_FLAGS_ALLOW_REBUILD);
  CugNode *running = checked (cug_graph_exec_get_node (exec, child, &error));

  assert_fails (cug_node_set_enabled (get_node (sum, 0), FALSE, &error), NOT_SUPPORTED,
                "*peers would wait*");
  assert_fails (cug_node_set_enabled (child, FALSE, &error), NOT_SUPPORTED, "*peers would wait*");
  assert_fails (cug_node_set_enabled (running, FALSE, &error), NOT_SUPPORTED, "*peers would wait*");

  /* A child can also get its collective after it was disabled. */
  child = checked (cug_graph_add_child_graph (later, NULL, 0, empty, &error));
  assert_ok (cug_node_set_enabled (child, FALSE, &error));
  assert_ok (cug_child_graph_node_set_graph (child, sum, &error));
  assert_invalid (cug_graph_instantiate (later, NO_FLAGS, &error), "*peers would wait*");

  launch (rank, exec);
  g_assert_cmpint (read_int (rank, share), ==, sum_shares (rank));
}

static void
play_refusals (Rank *rank)
{
  run_check (rank, check_joining);
  run_check (rank, check_ranks);
  run_check (rank, check_types);
  run_check (rank, check_float8_without_support);
  run_check (rank, check_counts_and_layouts);
  run_check (rank, check_stream_of_another_device);
  run_check (rank, check_unordered_collectives);
  run_check (rank, check_unordered_branches);
  run_check (rank, check_body_and_saving);
  run_check (rank, check_disabling);
  assert_sums (rank, rank->communicator);
  meet (rank);
}

int
main (int argc, char **argv)
{
  group_init (&argc, &argv);

  add_group ("/collective/refusals/leave-the-ranks-in-step", 2, play_refusals);

  return g_test_run ();
}
