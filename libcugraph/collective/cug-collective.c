/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "collective/cug-collective-private.h"

#include "core/cug-object-private.h"
#include "core/cug-timeline-private.h"
#include "cug-enums.h"
#include "memory/cug-allocation-private.h"
#include "memory/cug-strided-view-private.h"

/* The arguments of NCCL's call. What only moves bytes takes them as bytes, and so takes any type. */
typedef struct
{
  gconstpointer source;
  gpointer destination;
  gsize source_count;
  gsize destination_count;
  CugNcclType type;
} Buffers;

const char *
cug_collective_get_name (const CugCollective *self)
{
  static const char *const names[] = {
    [CUG_PATTERN_ALL_REDUCE] = "all_reduce",         [CUG_PATTERN_REDUCE] = "reduce",
    [CUG_PATTERN_BROADCAST] = "broadcast",           [CUG_PATTERN_ALL_GATHER] = "all_gather",
    [CUG_PATTERN_REDUCE_SCATTER] = "reduce_scatter", [CUG_PATTERN_EXCHANGE] = "exchange",
  };

  return names[self->pattern];
}

gboolean
cug_find_nccl_type (CugDataType type, CugNcclType *nccl_type, guint *size)
{
  static const struct
  {
    CugNcclType type;
    guint size;
  } types[] = {
    [CUG_DATA_TYPE_INT8] = { .type = CUG_NCCL_INT8, .size = 1 },
    [CUG_DATA_TYPE_UINT8] = { .type = CUG_NCCL_UINT8, .size = 1 },
    [CUG_DATA_TYPE_INT32] = { .type = CUG_NCCL_INT32, .size = 4 },
    [CUG_DATA_TYPE_UINT32] = { .type = CUG_NCCL_UINT32, .size = 4 },
    [CUG_DATA_TYPE_INT64] = { .type = CUG_NCCL_INT64, .size = 8 },
    [CUG_DATA_TYPE_UINT64] = { .type = CUG_NCCL_UINT64, .size = 8 },
    [CUG_DATA_TYPE_FLOAT16] = { .type = CUG_NCCL_FLOAT16, .size = 2 },
    [CUG_DATA_TYPE_BFLOAT16] = { .type = CUG_NCCL_BFLOAT16, .size = 2 },
    [CUG_DATA_TYPE_FLOAT32] = { .type = CUG_NCCL_FLOAT32, .size = 4 },
    [CUG_DATA_TYPE_FLOAT64] = { .type = CUG_NCCL_FLOAT64, .size = 8 },
    [CUG_DATA_TYPE_COMPLEX64] = { .type = CUG_NCCL_FLOAT32, .size = 4 },
    [CUG_DATA_TYPE_COMPLEX128] = { .type = CUG_NCCL_FLOAT64, .size = 8 },
    [CUG_DATA_TYPE_FLOAT8_E4M3FN] = { .type = CUG_NCCL_FLOAT8_E4M3, .size = 1 },
    [CUG_DATA_TYPE_FLOAT8_E5M2] = { .type = CUG_NCCL_FLOAT8_E5M2, .size = 1 },
  };

  if (type >= G_N_ELEMENTS (types) || types[type].size == 0)
    return FALSE;

  *nccl_type = types[type].type;
  *size = types[type].size;
  return TRUE;
}

static Buffers
describe_buffers (const CugCollective *self)
{
  const CugOperand *source = &self->operands[CUG_COLLECTIVE_SOURCE];
  const CugOperand *destination = &self->operands[CUG_COLLECTIVE_DESTINATION];
  CugNcclType type = CUG_NCCL_UINT8;
  guint size = 1;

  if (cug_collective_reduces (self))
    cug_find_nccl_type (cug_operand_get_view (source)->data_type, &type, &size);

  return (Buffers){
    .source = cug_address_to_pointer (source->address),
    .destination = cug_address_to_pointer (destination->address),
    .source_count = source->size / size,
    .destination_count = destination->size / size,
    .type = type,
  };
}

/* As a group, the two halves run at once, and a ring of ranks cannot wait for each other. */
static CugNcclResult
call_exchange (const CugCollective *self, const Buffers *buffers, CUstream stream)
{
  const CugMembership *membership = cug_collective_get_membership (self);
  const CugNccl *nccl = membership->nccl;
  CugNcclResult result = nccl->GroupStart (), ended;

  if (result != CUG_NCCL_SUCCESS)
    return result;

  if (self->to_rank != CUG_NO_RANK)
    result = nccl->Send (buffers->source, buffers->source_count, buffers->type, self->to_rank,
                         membership->handle, stream);
  if (self->from_rank != CUG_NO_RANK && result == CUG_NCCL_SUCCESS)
    result = nccl->Recv (buffers->destination, buffers->destination_count, buffers->type,
                         self->from_rank, membership->handle, stream);

  ended = nccl->GroupEnd ();
  return result != CUG_NCCL_SUCCESS ? result : ended;
}

/* Every reduction over one rank is a copy, but NCCL refuses to average float8 there. */
static CugNcclReduction
choose_reduction (const CugCollective *self, CugNcclType type)
{
  if (cug_collective_get_membership (self)->size == 1 && cug_nccl_type_is_float8 (type))
    return CUG_REDUCTION_SUM;

  return self->reduction;
}

static CugNcclResult
call_nccl (const CugCollective *self, CUstream stream)
{
  const CugNccl *nccl = cug_collective_get_membership (self)->nccl;
  CugNcclComm handle = cug_collective_get_membership (self)->handle;
  Buffers b = describe_buffers (self);
  CugNcclReduction reduction = choose_reduction (self, b.type);

  switch (self->pattern)
    {
    case CUG_PATTERN_ALL_REDUCE:
      return nccl->AllReduce (b.source, b.destination, b.source_count, b.type, reduction, handle,
                              stream);
    case CUG_PATTERN_REDUCE:
      return nccl->Reduce (b.source, b.destination, b.source_count, b.type, reduction,
                           self->to_rank, handle, stream);
    case CUG_PATTERN_BROADCAST:
      return nccl->Broadcast (b.source, b.destination, b.destination_count, b.type, self->from_rank,
                              handle, stream);
    case CUG_PATTERN_ALL_GATHER:
      return nccl->AllGather (b.source, b.destination, b.source_count, b.type, handle, stream);
    case CUG_PATTERN_REDUCE_SCATTER:
      return nccl->ReduceScatter (b.source, b.destination, b.destination_count, b.type, reduction,
                                  handle, stream);
    default:
      return call_exchange (self, &b, stream);
    }
}

/* Another library's communicator may be of the kind whose calls return before they have enqueued. */
static CugNcclResult
await_enqueuing (const CugMembership *membership, CugNcclResult result)
{
  while (result == CUG_NCCL_IN_PROGRESS && cug_membership_check_unaborted (membership, NULL))
    {
      CugNcclResult asked = membership->nccl->CommGetAsyncError (membership->handle, &result);

      if (asked != CUG_NCCL_SUCCESS)
        return asked;
      g_thread_yield ();
    }

  return result;
}

static gboolean
enqueue_collective (const CugOperation *operation, const CugSite *site, GError **error)
{
  const CugCollective *self = (const CugCollective *) operation;
  CugMembership *membership = cug_collective_get_membership (self);
  g_autoptr (GMutexLocker) locker = NULL;
  g_auto (CugScope) scope = { 0 };
  CugNcclResult result;

  if (!site->for_node && !cug_operation_check_resident (operation, error))
    return FALSE;
  if (!cug_scope_enter (&scope, site->context, error))
    return FALSE;

  locker = g_mutex_locker_new (&membership->lock);
  if (!cug_membership_check_unaborted (membership, error))
    return FALSE;

  result = await_enqueuing (membership, call_nccl (self, site->stream));
  return cug_membership_check_unaborted (membership, error) &&
         cug_nccl_check (membership->nccl, result, "enqueue the collective", error);
}

/* The use is noted first, so that an abort either sees it or is seen. */
static gboolean
admit_launch (const CugOperation *self, CugUse use, GError **error)
{
  CugMembership *membership = cug_collective_get_membership ((const CugCollective *) self);

  if (!cug_membership_check_unaborted (membership, error))
    return FALSE;

  cug_lifetime_add_use (&membership->lifetime, use);
  return cug_membership_check_unaborted (membership, error);
}

static void
print_collective_briefly (const CugOperation *operation, GString *text)
{
  const CugCollective *self = (const CugCollective *) operation;
  CugStridedView *view = cug_operand_get_view (&self->operands[CUG_COLLECTIVE_SOURCE]);
  g_autofree char *shape = NULL;

  if (view == NULL)
    view = cug_operand_get_view (&self->operands[CUG_COLLECTIVE_DESTINATION]);

  shape = view != NULL ? cug_strided_view_describe (view) : NULL;
  g_string_append_printf (text, "%s of %s", cug_collective_get_name (self),
                          shape != NULL ? shape : "nothing");
}

static void
print_collective (const CugOperation *operation, GString *text)
{
  const CugCollective *self = (const CugCollective *) operation;
  const CugMembership *membership = cug_collective_get_membership (self);

  print_collective_briefly (operation, text);
  if (cug_collective_reduces (self))
    g_string_append_printf (text, ", %s", cug_enum_get_nick (CUG_TYPE_REDUCTION, self->reduction));
  if (self->to_rank != CUG_NO_RANK)
    g_string_append_printf (text, ", to %d", self->to_rank);
  if (self->from_rank != CUG_NO_RANK)
    g_string_append_printf (text, ", from %d", self->from_rank);
  g_string_append_printf (text, " (rank %d of %d)", membership->rank, membership->size);
}

/* In a group of one rank NCCL makes a plain copy of all but an exchange, and waits for no graph of those. */
static CugLifetime *
admit_graph (const CugOperation *operation)
{
  const CugCollective *self = (const CugCollective *) operation;
  CugMembership *membership = cug_collective_get_membership (self);

  if (membership->size == 1 && self->pattern != CUG_PATTERN_EXCHANGE)
    return NULL;

  return cug_membership_count_capture (membership);
}

const CugOperationClass cug_collective_class = {
  .name = "collective",
  .flags = CUG_OPERATION_RECORDABLE | CUG_OPERATION_REORDERABLE | CUG_OPERATION_UPDATABLE |
           CUG_OPERATION_COLLECTIVE,
  .colour = "#ead9f2",
  .cure_for_saving = "a file cannot hold its communicator, so save the work on each side of it",
  .check = cug_collective_check,
  .enqueue = enqueue_collective,
  .admit_launch = admit_launch,
  .admit_graph = admit_graph,
  .print = print_collective,
  .print_briefly = print_collective_briefly,
};
