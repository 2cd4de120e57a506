/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/fixture.h"

CugBuffer *
allocate (Rank *rank, guint64 size)
{
  g_autoptr (CugMemoryResource) resource = cug_device_get_memory_resource (rank->device);

  return allocate_from (resource, size);
}

CugStridedView *
view_as (CugBuffer *buffer, CugDataType type, gint64 count)
{
  return checked (cug_strided_view_new (buffer, type, &count, 1, &error));
}

CugStridedView *
new_array (Rank *rank, CugDataType type, gconstpointer data, gint64 count)
{
  gsize size = (gsize) count * cug_data_type_get_size (type);
  g_autoptr (CugBuffer) buffer = allocate (rank, size);

  assert_ok (cug_buffer_write_data (buffer, data, size, rank->stream, &error));
  assert_ok (cug_stream_synchronize (rank->stream, &error));
  return view_as (buffer, type, count);
}

CugStridedView *
part_of (CugStridedView *view, gint64 first, gint64 count)
{
  CugDataType type = cug_strided_view_get_data_type (view);
  guint64 size = cug_data_type_get_size (type);
  g_autoptr (CugBuffer) slice =
      slice_of (cug_strided_view_get_buffer (view), first * size, count * size);

  return view_as (slice, type, count);
}

void
read_array (Rank *rank, CugStridedView *view, gpointer data)
{
  CugBuffer *buffer = cug_strided_view_get_buffer (view);

  assert_ok (
      cug_buffer_read_data (buffer, data, cug_buffer_get_size (buffer), rank->stream, &error));
}

CugStridedView *
new_int (Rank *rank, int value)
{
  return new_array (rank, CUG_DATA_TYPE_INT32, &value, 1);
}

int
read_int (Rank *rank, CugStridedView *view)
{
  int value;

  read_array (rank, view, &value);
  return value;
}

CugStridedView *
new_share (Rank *rank)
{
  return new_int (rank, rank->index + 1);
}

int
sum_shares (const Rank *rank)
{
  return rank->size * (rank->size + 1) / 2;
}

gboolean
can_reduce_float8 (const Rank *rank)
{
  return ranks_are_threads () || cug_device_get_compute_capability (rank->device) >= 90;
}

void
enqueue_sum (CugCommunicator *communicator,
             CugStridedView *source,
             CugStridedView *destination,
             gpointer stream)
{
  assert_ok (cug_communicator_all_reduce (communicator, source, destination, SUM, stream, &error));
}

static CugGraphBuilder *
begin_capture_on (CugDevice *device)
{
  CugGraphBuilder *builder = checked (cug_graph_builder_new (device, &error));

  assert_ok (cug_graph_builder_begin (builder, CUG_CAPTURE_MODE_RELAXED, &error));
  return builder;
}

CugGraphBuilder *
begin_capture (Rank *rank)
{
  return begin_capture_on (rank->device);
}

CugGraph *
end_capture (CugGraphBuilder *builder)
{
  return checked (cug_graph_builder_end (builder, &error));
}

CugGraph *
capture_sum (CugCommunicator *communicator, CugStridedView *source, CugStridedView *destination)
{
  g_autoptr (CugGraphBuilder) builder =
      begin_capture_on (cug_communicator_get_device (communicator));

  enqueue_sum (communicator, source, destination, builder);
  return end_capture (builder);
}

CugGraphExec *
instantiate (CugGraph *graph, CugInstantiateFlags flags)
{
  return checked (cug_graph_instantiate (graph, flags, &error));
}

void
launch (Rank *rank, CugGraphExec *exec)
{
  assert_ok (cug_graph_exec_launch (exec, rank->stream, &error));
}

gpointer
get_node (CugGraph *graph, guint index)
{
  g_autoptr (GPtrArray) nodes = cug_graph_get_nodes (graph);

  g_assert_cmpuint (index, <, nodes->len);
  return nodes->pdata[index];
}

void
assert_sums (Rank *rank, CugCommunicator *communicator)
{
  g_autoptr (CugStridedView) share = new_share (rank), sum = new_int (rank, 0);

  enqueue_sum (communicator, share, sum, rank->stream);
  g_assert_cmpint (read_int (rank, sum), ==, sum_shares (rank));
}
