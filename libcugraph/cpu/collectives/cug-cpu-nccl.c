/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU device's form of NCCL's functions. */

#include "cpu/collectives/cug-cpu-batch-private.h"

#define LOCK_UNTIL_RETURN() G_GNUC_UNUSED g_auto (CugCpuCall) call = cug_cpu_call_begin (__func__)

/* This thread's calls since GroupStart, as a batch for each rank. */
static _Thread_local GQueue open_batches;
static _Thread_local guint group_depth;

static CugNcclResult
nccl_GetVersion (int *version)
{
  *version = CUG_NCCL_FLOAT8_VERSION;
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
nccl_GetUniqueId (CugNcclId *id)
{
  LOCK_UNTIL_RETURN ();

  cug_cpu_group_generate_id (id);
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
nccl_CommInitRank (CugNcclComm *comm, int size, CugNcclId id, int rank)
{
  LOCK_UNTIL_RETURN ();

  return cug_cpu_group_join (&id, size, rank, comm);
}

/* Opens a function that takes a handle: declares `self`, and holds the lock until it returns. */
#define ENTER_RANK(comm)                                                                           \
  LOCK_UNTIL_RETURN ();                                                                            \
  CugCpuRank *self = cug_cpu_rank_find (comm);                                                     \
  if (self == NULL)                                                                                \
  return CUG_NCCL_INVALID_ARGUMENT

static CugNcclResult
nccl_CommAbort (CugNcclComm comm)
{
  ENTER_RANK (comm);

  cug_cpu_rank_leave (self);
  return CUG_NCCL_SUCCESS;
}

/* The library destroys a communicator only when its work is over, so nothing is left to finish. */
static CugNcclResult
nccl_CommDestroy (CugNcclComm comm)
{
  return nccl_CommAbort (comm);
}

static CugNcclResult
nccl_CommGetAsyncError (CugNcclComm comm, CugNcclResult *result)
{
  ENTER_RANK (comm);

  *result = CUG_NCCL_SUCCESS;
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
nccl_CommCount (CugNcclComm comm, int *size)
{
  ENTER_RANK (comm);

  *size = self->group->size;
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
nccl_CommUserRank (CugNcclComm comm, int *rank)
{
  ENTER_RANK (comm);

  *rank = self->number;
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
nccl_CommCuDevice (CugNcclComm comm, int *ordinal)
{
  ENTER_RANK (comm);

  *ordinal = self->device;
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
nccl_GroupStart (void)
{
  group_depth++;
  return CUG_NCCL_SUCCESS;
}

static CugNcclResult
nccl_GroupEnd (void)
{
  CugNcclResult result = CUG_NCCL_SUCCESS;

  if (group_depth == 0)
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_USAGE, "No group of calls was started");

  group_depth--;
  while (group_depth == 0 && !g_queue_is_empty (&open_batches))
    {
      CugNcclResult submitted = cug_cpu_batch_submit (g_queue_pop_head (&open_batches));

      if (submitted != CUG_NCCL_SUCCESS)
        result = submitted;
    }

  return result;
}

static CugCpuBatch *
ensure_batch (CugCpuRank *rank, CUstream stream)
{
  for (GList *link = open_batches.head; link != NULL; link = link->next)
    if (((CugCpuBatch *) link->data)->rank == rank)
      return link->data;

  g_queue_push_tail (&open_batches, cug_cpu_batch_new (rank, stream));
  return g_queue_peek_tail (&open_batches);
}

static CugNcclResult
add_transfer (CugNcclComm comm, CUstream stream, const CugCpuTransfer *transfer)
{
  CugCpuBatch *batch;

  ENTER_RANK (comm);
  if (transfer->type > CUG_NCCL_FLOAT8_E5M2 || transfer->reduction > CUG_REDUCTION_AVERAGE)
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_ARGUMENT, "The type or the reduction is unknown");
  if (transfer->peer < 0 || transfer->peer >= self->group->size)
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_ARGUMENT, "There is no rank %d among %d",
                              transfer->peer, self->group->size);
  if (self->group->size == 1 && transfer->reduction == CUG_REDUCTION_AVERAGE &&
      cug_nccl_type_is_float8 (transfer->type))
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_ARGUMENT,
                              "As in NCCL, one rank cannot average float8");

  batch = ensure_batch (self, stream);
  if (batch->stream != stream)
    return cug_cpu_nccl_fail (CUG_NCCL_INVALID_USAGE,
                              "On the CPU device, a rank's grouped calls need one stream");

  g_array_append_vals (batch->transfers, transfer, 1);
  return CUG_NCCL_SUCCESS;
}

/* A call outside a group is a group of its own. */
static CugNcclResult
submit_transfer (CugNcclComm comm, CUstream stream, const CugCpuTransfer *transfer)
{
  CugNcclResult added, ended;

  nccl_GroupStart ();
  added = add_transfer (comm, stream, transfer);
  ended = nccl_GroupEnd ();
  return added != CUG_NCCL_SUCCESS ? added : ended;
}

static CugNcclResult
nccl_AllReduce (const void *source,
                void *destination,
                size_t count,
                CugNcclType type,
                CugNcclReduction reduction,
                CugNcclComm comm,
                CUstream stream)
{
  const CugCpuTransfer transfer = {
    .pattern = CUG_CPU_ALL_REDUCE,
    .source = source,
    .destination = destination,
    .count = count,
    .type = type,
    .reduction = reduction,
  };

  return submit_transfer (comm, stream, &transfer);
}

static CugNcclResult
nccl_Reduce (const void *source,
             void *destination,
             size_t count,
             CugNcclType type,
             CugNcclReduction reduction,
             int root,
             CugNcclComm comm,
             CUstream stream)
{
  const CugCpuTransfer transfer = {
    .pattern = CUG_CPU_REDUCE,
    .source = source,
    .destination = destination,
    .count = count,
    .type = type,
    .reduction = reduction,
    .peer = root,
  };

  return submit_transfer (comm, stream, &transfer);
}

static CugNcclResult
nccl_Broadcast (const void *source,
                void *destination,
                size_t count,
                CugNcclType type,
                int root,
                CugNcclComm comm,
                CUstream stream)
{
  const CugCpuTransfer transfer = {
    .pattern = CUG_CPU_BROADCAST,
    .source = source,
    .destination = destination,
    .count = count,
    .type = type,
    .peer = root,
  };

  return submit_transfer (comm, stream, &transfer);
}

static CugNcclResult
nccl_AllGather (const void *source,
                void *destination,
                size_t count,
                CugNcclType type,
                CugNcclComm comm,
                CUstream stream)
{
  const CugCpuTransfer transfer = {
    .pattern = CUG_CPU_ALL_GATHER,
    .source = source,
    .destination = destination,
    .count = count,
    .type = type,
  };

  return submit_transfer (comm, stream, &transfer);
}

static CugNcclResult
nccl_ReduceScatter (const void *source,
                    void *destination,
                    size_t count,
                    CugNcclType type,
                    CugNcclReduction reduction,
                    CugNcclComm comm,
                    CUstream stream)
{
  const CugCpuTransfer transfer = {
    .pattern = CUG_CPU_REDUCE_SCATTER,
    .source = source,
    .destination = destination,
    .count = count,
    .type = type,
    .reduction = reduction,
  };

  return submit_transfer (comm, stream, &transfer);
}

static CugNcclResult
nccl_Send (
    const void *source, size_t count, CugNcclType type, int peer, CugNcclComm comm, CUstream stream)
{
  const CugCpuTransfer transfer = {
    .pattern = CUG_CPU_SEND,
    .source = source,
    .count = count,
    .type = type,
    .peer = peer,
  };

  return submit_transfer (comm, stream, &transfer);
}

static CugNcclResult
nccl_Recv (
    void *destination, size_t count, CugNcclType type, int peer, CugNcclComm comm, CUstream stream)
{
  const CugCpuTransfer transfer = {
    .pattern = CUG_CPU_RECEIVE,
    .destination = destination,
    .count = count,
    .type = type,
    .peer = peer,
  };

  return submit_transfer (comm, stream, &transfer);
}

static const char *
nccl_GetErrorString (CugNcclResult result)
{
  switch (result)
    {
    case CUG_NCCL_SUCCESS:
      return "no error";
    case CUG_NCCL_INVALID_ARGUMENT:
      return "invalid argument";
    case CUG_NCCL_INVALID_USAGE:
      return "invalid usage";
    default:
      return "the device failed";
    }
}

#define SET_FUNCTION(name, ...) .name = nccl_##name,

const CugNccl *
cug_cpu_nccl_load (GError **error)
{
  static const CugNccl nccl = { .GetErrorString = nccl_GetErrorString,
                                .GetLastError = cug_cpu_nccl_get_last_error,
                                CUG_NCCL_FUNCTIONS (SET_FUNCTION) };

  return &nccl;
}
