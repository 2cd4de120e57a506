/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/collectives/cug-cpu-batch-private.h"

#include "cpu/collectives/cug-cpu-rendezvous-private.h"
#include "cpu/streams/cug-cpu-capture-private.h"

CugCpuBatch *
cug_cpu_batch_new (CugCpuRank *rank, CUstream stream)
{
  CugCpuBatch *self = g_new0 (CugCpuBatch, 1);

  cug_cpu_group_ref (rank->group);
  self->rank = rank;
  self->stream = stream;
  self->transfers = g_array_new (FALSE, FALSE, sizeof (CugCpuTransfer));
  return self;
}

static void
free_batch (CugCpuBatch *self)
{
  cug_cpu_group_unref (self->rank->group);
  g_array_unref (self->transfers);
  g_free (self);
}

static void
lock_and_free_batch (gpointer self)
{
  cug_cpu_lock ();
  free_batch (self);
  cug_cpu_unlock ();
}

static void
run_batch (const CugCpuBatch *self)
{
  cug_cpu_rendezvous (self->rank, &g_array_index (self->transfers, CugCpuTransfer, 0),
                      self->transfers->len);
}

static void
lock_and_run_batch (gpointer self)
{
  cug_cpu_lock ();
  run_batch (self);
  cug_cpu_unlock ();
}

/* As with NCCL, a rank's calls run in the order in which they were made, whatever their streams. */
static void
run_batch_in_turn (CUcontext context, gpointer data)
{
  CugCpuBatch *self = data;
  CugCpuRank *rank = self->rank;

  while (!rank->has_left && rank->n_finished < self->turn)
    cug_cpu_signal_wait (&rank->group->changed);

  if (context->error == CUDA_SUCCESS)
    run_batch (self);

  rank->n_finished++;
  cug_cpu_signal_emit (&rank->group->changed);
  free_batch (self);
}

/* Takes @self, unless this fails or gives the graph that the stream is capturing into. */
static CUresult
enqueue_batch (CugCpuBatch *self, CUgraph *graph)
{
  CUG_CPU_ENTER (CUG_CPU_CALL_PLAIN);
  CUG_CPU_TRY (cug_cpu_stream_check_for_work (self->stream));
  CUG_CPU_REQUIRE (self->stream->context->device == self->rank->device);

  if (self->stream->capture != NULL)
    {
      *graph = self->stream->capture->graph;
      return CUDA_SUCCESS;
    }

  self->turn = self->rank->n_enqueued++;
  cug_cpu_stream_push (self->stream, CUG_CPU_WORK_ANY, run_batch_in_turn, self);
  return CUDA_SUCCESS;
}

/* Takes @self, which then lives as long as @graph, its copies and their executables. */
static CUresult
capture_batch (CugCpuBatch *self, CUgraph graph)
{
  CUuserObject owner;
  CUresult result = cug_cpu_UserObjectCreate (&owner, self, lock_and_free_batch, 1,
                                              CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);

  if (result != CUDA_SUCCESS)
    {
      lock_and_free_batch (self);
      return result;
    }

  result = cug_cpu_GraphRetainUserObject (graph, owner, 1, 0);
  if (result == CUDA_SUCCESS)
    result = cug_cpu_LaunchHostFunc (self->stream, lock_and_run_batch, self);
  cug_cpu_UserObjectRelease (owner, 1);
  return result;
}

CugNcclResult
cug_cpu_batch_submit (CugCpuBatch *self)
{
  CUgraph graph = NULL;
  CUresult result = enqueue_batch (self, &graph);
  const char *name = "an unknown error";

  if (result != CUDA_SUCCESS)
    lock_and_free_batch (self);
  else if (graph != NULL)
    result = capture_batch (self, graph);

  if (result == CUDA_SUCCESS)
    return CUG_NCCL_SUCCESS;

  cug_cpu_GetErrorName (result, &name);
  return cug_cpu_nccl_fail (CUG_NCCL_SYSTEM_ERROR, "The stream refused the call with %s", name);
}
