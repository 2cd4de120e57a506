/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The host's time for an all_reduce of one rank, beside NCCL's own call on the same communicator. */

#include "bench.h"
#include "driver/cug-nccl-private.h"

#include <dlfcn.h>

#define COUNT 256
#define N_CALLS 100

typedef struct
{
  CugCommunicator *communicator;
  CugStridedView *source;
  CugStridedView *destination;
  CugNccl nccl; /* only AllReduce */
} Reducer;

static CugStridedView *
new_floats (float value)
{
  const gint64 count = COUNT;
  g_autoptr (CugBuffer) buffer = bench_allocate (COUNT * sizeof value);
  CugStridedView *view =
      checked (cug_strided_view_new (buffer, CUG_DATA_TYPE_FLOAT32, &count, 1, &error));

  assert_ok (cug_strided_view_fill (view, CUG_ARG (value), bench.stream, &error));
  return view;
}

static gpointer
get_pointer (CugStridedView *view)
{
  return GSIZE_TO_POINTER (cug_buffer_get_address (cug_strided_view_get_buffer (view)));
}

static double
time_communicator (gpointer data)
{
  Reducer *self = data;
  double start = bench_now (), time;

  for (guint i = 0; i < N_CALLS; i++)
    g_assert_true (cug_communicator_all_reduce (self->communicator, self->source, self->destination,
                                                CUG_REDUCTION_SUM, bench.stream, NULL));

  time = (bench_now () - start) / N_CALLS;
  bench_synchronize ();
  return time;
}

static double
time_nccl (gpointer data)
{
  Reducer *self = data;
  CugNcclComm handle = GSIZE_TO_POINTER (cug_communicator_get_handle (self->communicator));
  gpointer source = get_pointer (self->source), destination = get_pointer (self->destination);
  double start = bench_now (), time;

  for (guint i = 0; i < N_CALLS; i++)
    g_assert_true (self->nccl.AllReduce (source, destination, COUNT, CUG_NCCL_FLOAT32,
                                         CUG_REDUCTION_SUM, handle,
                                         bench.raw_stream) == CUG_NCCL_SUCCESS);

  time = (bench_now () - start) / N_CALLS;
  RAW (StreamSynchronize, bench.raw_stream);
  return time;
}

static void
assert_reduces (Reducer *self)
{
  float results[COUNT];

  time_communicator (self);
  assert_ok (cug_buffer_read_data (cug_strided_view_get_buffer (self->destination), results,
                                   sizeof results, bench.stream, &error));
  g_assert_cmpfloat (results[COUNT - 1], ==, 3);
}

void
measure_collectives (void)
{
  const Row row = {
    .name = "all_reduce of one rank",
    .repeats = 101,
    .ours = time_communicator,
    .baseline = time_nccl,
    .baseline_name = "NCCL",
    .target = TARGET_OVER,
    .bound = 1,
  };
  g_autoptr (GBytes) id = NULL;
  Reducer self = { 0 };
  gpointer library;

  if (!bench.on_gpu || !table_wants (row.name))
    return;

  /* One rank needs no network. Without NCCL there is no id, and no row. */
  g_setenv ("NCCL_SOCKET_IFNAME", "lo", FALSE);
  g_setenv ("NCCL_IB_DISABLE", "1", FALSE);
  id = cug_communicator_generate_id (bench.device, NULL);
  if (id == NULL)
    return;

  library = checked (dlopen ("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD));
  self.nccl.AllReduce = checked (dlsym (library, "ncclAllReduce"));
  self.communicator = checked (cug_communicator_new (bench.device, id, 0, 1, NULL, &error));
  self.source = new_floats (3);
  self.destination = new_floats (0);

  assert_reduces (&self);
  table_measure (&row, &self);

  g_object_unref (self.destination);
  g_object_unref (self.source);
  g_object_unref (self.communicator);
  dlclose (library);
}
