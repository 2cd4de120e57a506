/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A communicator's methods that enqueue work. */

#include "collective/cug-collective-private.h"
#include "core/cug-stream-private.h"
#include "cug-enums.h"
#include "memory/cug-strided-view-private.h"

typedef struct
{
  CugPattern pattern;
  CugStridedView *source;
  CugStridedView *destination;
  CugReduction reduction;
  int to_rank;
  int from_rank;
} Call;

static gboolean
check_rank (const CugMembership *membership, int rank, gboolean is_optional, GError **error)
{
  if ((rank < 0 || rank >= membership->size) && !(is_optional && rank == CUG_NO_RANK))
    return cug_fail (error, INVALID_ARGUMENT,
                     "There is no rank %d among %d: ranks count from 0 to one below the size", rank,
                     membership->size);

  return TRUE;
}

static gboolean
check_ranks (const Call *self, const CugMembership *membership, GError **error)
{
  if (!check_rank (membership, self->to_rank, self->pattern != CUG_PATTERN_REDUCE, error) ||
      !check_rank (membership, self->from_rank, self->pattern != CUG_PATTERN_BROADCAST, error))
    return FALSE;
  if (self->pattern == CUG_PATTERN_EXCHANGE &&
      (self->to_rank == membership->rank) != (self->from_rank == membership->rank))
    return cug_fail (error, INVALID_ARGUMENT,
                     "A rank that exchanges with itself would wait for ever: it must both send to "
                     "and receive from itself");

  return TRUE;
}

static gboolean
uses_source (const Call *self, int rank)
{
  if (self->pattern == CUG_PATTERN_EXCHANGE)
    return self->to_rank != CUG_NO_RANK;

  return self->pattern != CUG_PATTERN_BROADCAST || self->from_rank == rank;
}

static gboolean
uses_destination (const Call *self, int rank)
{
  if (self->pattern == CUG_PATTERN_EXCHANGE)
    return self->from_rank != CUG_NO_RANK;

  return self->pattern != CUG_PATTERN_REDUCE || self->to_rank == rank;
}

static gboolean
take_view (CugStridedView *view, CugAccess access, CugOperand *operand, GError **error)
{
  if (view == NULL)
    return cug_fail (error, INVALID_ARGUMENT, "This rank needs a %s: pass a view",
                     access == CUG_ACCESS_READ ? "source" : "destination");

  return cug_strided_view_to_operand (view, access, operand, error);
}

static gboolean
submit_call (CugCommunicator *self, const Call *call, CugStream *stream, GError **error)
{
  CugCollective collective = {
    .pattern = call->pattern,
    .reduction = call->reduction,
    .to_rank = call->to_rank,
    .from_rank = call->from_rank,
  };
  CugOperand *operands = collective.operands;
  CugMembership *membership;

  g_return_val_if_fail (CUG_IS_COMMUNICATOR (self), FALSE);
  g_return_val_if_fail (call->source == NULL || CUG_IS_STRIDED_VIEW (call->source), FALSE);
  g_return_val_if_fail (call->destination == NULL || CUG_IS_STRIDED_VIEW (call->destination),
                        FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  membership = cug_communicator_get_membership (self, error);
  if (membership == NULL || !check_ranks (call, membership, error))
    return FALSE;
  if (call->reduction > CUG_REDUCTION_AVERAGE)
    return cug_enum_check (CUG_TYPE_REDUCTION, call->reduction, error);

  CUG_OPERATION_INIT (&collective, &cug_collective_class);
  operands[CUG_COLLECTIVE_COMMUNICATOR] =
      (CugOperand){ .lifetime = &membership->lifetime, .object = self };
  if (uses_source (call, membership->rank) &&
      !take_view (call->source, CUG_ACCESS_READ, &operands[CUG_COLLECTIVE_SOURCE], error))
    return FALSE;
  if (uses_destination (call, membership->rank) &&
      !take_view (call->destination, CUG_ACCESS_WRITE, &operands[CUG_COLLECTIVE_DESTINATION],
                  error))
    return FALSE;

  return cug_stream_submit (stream, &collective.operation, error);
}

/**
 * cug_communicator_all_reduce:
 * @self: a communicator
 * @source: this rank's elements
 * @destination: a view of the same type and count, which may be @source
 * @reduction: how the elements are combined
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Combines the sources of all ranks element by element, and gives each rank the result.
 *
 * As in all collectives, the views are contiguous, and all ranks pass the same type and count. Integers of
 * 8, 32 and 64 bits and all floats can be reduced; complex numbers can be summed and averaged.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_communicator_all_reduce (CugCommunicator *self,
                             CugStridedView *source,
                             CugStridedView *destination,
                             CugReduction reduction,
                             CugStream *stream,
                             GError **error)
{
  const Call call = {
    .pattern = CUG_PATTERN_ALL_REDUCE,
    .source = source,
    .destination = destination,
    .reduction = reduction,
    .to_rank = CUG_NO_RANK,
    .from_rank = CUG_NO_RANK,
  };

  return submit_call (self, &call, stream, error);
}

/**
 * cug_communicator_reduce:
 * @self: a communicator
 * @source: this rank's elements
 * @destination: (nullable): a view of the same type and count, which may be @source; only the root uses it
 * @reduction: how the elements are combined
 * @root: the rank that gets the result
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Is [method@Communicator.all_reduce] with the result on one rank.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_communicator_reduce (CugCommunicator *self,
                         CugStridedView *source,
                         CugStridedView *destination,
                         CugReduction reduction,
                         int root,
                         CugStream *stream,
                         GError **error)
{
  const Call call = {
    .pattern = CUG_PATTERN_REDUCE,
    .source = source,
    .destination = destination,
    .reduction = reduction,
    .to_rank = root,
    .from_rank = CUG_NO_RANK,
  };

  return submit_call (self, &call, stream, error);
}

/**
 * cug_communicator_broadcast:
 * @self: a communicator
 * @source: (nullable): the elements, of any type; only the root uses it
 * @destination: a view of the same type and count, which may be @source
 * @root: the rank that has the elements
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Copies one rank's source to the destinations of all, its own included.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_communicator_broadcast (CugCommunicator *self,
                            CugStridedView *source,
                            CugStridedView *destination,
                            int root,
                            CugStream *stream,
                            GError **error)
{
  const Call call = {
    .pattern = CUG_PATTERN_BROADCAST,
    .source = source,
    .destination = destination,
    .to_rank = CUG_NO_RANK,
    .from_rank = root,
  };

  return submit_call (self, &call, stream, error);
}

/**
 * cug_communicator_all_gather:
 * @self: a communicator
 * @source: this rank's elements, of any type
 * @destination: a view with room for the sources of all ranks
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Gives each rank all sources, in the order of their ranks. @source may be this rank's part of
 * @destination.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_communicator_all_gather (CugCommunicator *self,
                             CugStridedView *source,
                             CugStridedView *destination,
                             CugStream *stream,
                             GError **error)
{
  const Call call = {
    .pattern = CUG_PATTERN_ALL_GATHER,
    .source = source,
    .destination = destination,
    .to_rank = CUG_NO_RANK,
    .from_rank = CUG_NO_RANK,
  };

  return submit_call (self, &call, stream, error);
}

/**
 * cug_communicator_reduce_scatter:
 * @self: a communicator
 * @source: this rank's elements: one part for each rank
 * @destination: a view of one part
 * @reduction: how the elements are combined
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Combines the sources of all ranks element by element, and gives each rank its part of the result.
 * @destination may be this rank's part of @source.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_communicator_reduce_scatter (CugCommunicator *self,
                                 CugStridedView *source,
                                 CugStridedView *destination,
                                 CugReduction reduction,
                                 CugStream *stream,
                                 GError **error)
{
  const Call call = {
    .pattern = CUG_PATTERN_REDUCE_SCATTER,
    .source = source,
    .destination = destination,
    .reduction = reduction,
    .to_rank = CUG_NO_RANK,
    .from_rank = CUG_NO_RANK,
  };

  return submit_call (self, &call, stream, error);
}

/**
 * cug_communicator_exchange:
 * @self: a communicator
 * @source: (nullable): the elements to send, of any type
 * @to_rank: the rank that receives them, or −1 to send nothing
 * @destination: (nullable): where the received elements go, apart from @source
 * @from_rank: the rank that sends those, or −1 to receive nothing
 * @stream: the stream that runs it, or a builder that records it
 * @error: return location for an error
 *
 * Sends to one rank while it receives from one, as a halo exchange does. Only those peers take part, each
 * with the matching half of its own call.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.1
 */
gboolean
cug_communicator_exchange (CugCommunicator *self,
                           CugStridedView *source,
                           int to_rank,
                           CugStridedView *destination,
                           int from_rank,
                           CugStream *stream,
                           GError **error)
{
  const Call call = {
    .pattern = CUG_PATTERN_EXCHANGE,
    .source = source,
    .destination = destination,
    .to_rank = to_rank,
    .from_rank = from_rank,
  };

  return submit_call (self, &call, stream, error);
}
