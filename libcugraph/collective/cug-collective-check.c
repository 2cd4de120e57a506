/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* NCCL takes addresses and one count on trust. These are the rules by which it uses them. */

#include "collective/cug-collective-private.h"

#include "core/cug-device.h"
#include "core/cug-object-private.h"
#include "cug-enums.h"
#include "memory/cug-allocation-private.h"
#include "memory/cug-strided-view-private.h"

static gboolean
check_view (const CugOperand *operand, CugContext *context, const char *role, GError **error)
{
  CugStridedView *view = cug_operand_get_view (operand);

  if (view == NULL)
    return TRUE;
  if (!cug_strided_view_is_contiguous (view))
    return cug_fail (error, INVALID_ARGUMENT, "%s is not contiguous: copy it to a contiguous view",
                     role);

  return cug_operand_check_reach (operand, context, CUG_REACH_KERNEL, role, error);
}

/* NCCL would refuse too, but a recorded call reaches it only when the graph is instantiated. */
static gboolean
check_float8_support (const CugCollective *self, GError **error)
{
  CugDevice *device =
      cug_communicator_get_device (self->operands[CUG_COLLECTIVE_COMMUNICATOR].object);
  guint capability = cug_device_get_compute_capability (device);
  int version = 0;

  cug_collective_get_membership (self)->nccl->GetVersion (&version);
  if (version < CUG_NCCL_FLOAT8_VERSION)
    return cug_fail (
        error, NOT_SUPPORTED,
        "Reducing float8 needs NCCL 2.24, and this is %d.%d: update it, or use float16",
        version / 10000, version / 100 % 100);
  if (cug_device_get_kind (device) == CUG_DEVICE_KIND_CUDA &&
      capability < CUG_NCCL_FLOAT8_CAPABILITY)
    return cug_fail (error, NOT_SUPPORTED,
                     "Reducing float8 needs compute capability 9.0, and this GPU has %u.%u: use "
                     "float16",
                     capability / 10, capability % 10);

  return TRUE;
}

static gboolean
check_reduction (const CugCollective *self, GError **error)
{
  CugDataType type = cug_operand_get_view (&self->operands[CUG_COLLECTIVE_SOURCE])->data_type;
  gboolean is_complex = type == CUG_DATA_TYPE_COMPLEX64 || type == CUG_DATA_TYPE_COMPLEX128;
  CugNcclType nccl_type;
  guint size;

  if (!cug_find_nccl_type (type, &nccl_type, &size))
    return cug_fail (error, NOT_SUPPORTED,
                     "NCCL has no reductions of %s: use an integer of 8, 32 or 64 bits, or a float",
                     cug_enum_get_nick (CUG_TYPE_DATA_TYPE, type));
  if (is_complex && self->reduction != CUG_REDUCTION_SUM &&
      self->reduction != CUG_REDUCTION_AVERAGE)
    return cug_fail (error, NOT_SUPPORTED,
                     "NCCL can only sum and average complex numbers: gather them instead");
  if (cug_nccl_type_is_float8 (nccl_type))
    return check_float8_support (self, error);

  return TRUE;
}

static gboolean
fail_to_fit (const CugCollective *self, const char *rule, GError **error)
{
  g_autofree char *source =
      cug_strided_view_describe (self->operands[CUG_COLLECTIVE_SOURCE].object);
  g_autofree char *destination =
      cug_strided_view_describe (self->operands[CUG_COLLECTIVE_DESTINATION].object);

  return cug_fail (error, INVALID_ARGUMENT, "Cannot %s %s into %s among %d ranks: %s",
                   cug_collective_get_name (self), source, destination,
                   cug_collective_get_membership (self)->size, rule);
}

/* Whether @whole has a part like @part for each of @n_parts ranks. */
static gboolean
has_parts (const CugOperand *whole, const CugOperand *part, guint64 n_parts)
{
  return whole->size % n_parts == 0 && whole->size / n_parts == part->size;
}

/* The rule that the counts break, or NULL. */
static const char *
find_broken_count_rule (const CugCollective *self)
{
  const CugOperand *source = &self->operands[CUG_COLLECTIVE_SOURCE];
  const CugOperand *destination = &self->operands[CUG_COLLECTIVE_DESTINATION];
  const CugMembership *membership = cug_collective_get_membership (self);

  if (self->pattern == CUG_PATTERN_ALL_GATHER)
    return has_parts (destination, source, membership->size)
               ? NULL
               : "the destination needs the source's count for each rank";
  if (self->pattern == CUG_PATTERN_REDUCE_SCATTER)
    return has_parts (source, destination, membership->size)
               ? NULL
               : "the source needs the destination's count for each rank";
  if (self->pattern == CUG_PATTERN_EXCHANGE && self->to_rank != membership->rank)
    return NULL;

  return source->size == destination->size ? NULL : "they need one count";
}

static gboolean
is_in_place (const CugCollective *self)
{
  const CugOperand *source = &self->operands[CUG_COLLECTIVE_SOURCE];
  const CugOperand *destination = &self->operands[CUG_COLLECTIVE_DESTINATION];
  guint64 rank = cug_collective_get_membership (self)->rank;

  if (self->pattern == CUG_PATTERN_ALL_GATHER)
    return source->address == destination->address + rank * source->size;
  if (self->pattern == CUG_PATTERN_REDUCE_SCATTER)
    return destination->address == source->address + rank * destination->size;

  return self->pattern != CUG_PATTERN_EXCHANGE && source->address == destination->address;
}

static gboolean
check_pair (const CugCollective *self, GError **error)
{
  const CugOperand *source = &self->operands[CUG_COLLECTIVE_SOURCE];
  const CugOperand *destination = &self->operands[CUG_COLLECTIVE_DESTINATION];
  const char *broken_rule;

  if (source->object == NULL || destination->object == NULL)
    return TRUE;
  if (cug_operand_get_view (source)->data_type != cug_operand_get_view (destination)->data_type)
    return fail_to_fit (self, "they need one type", error);

  broken_rule = find_broken_count_rule (self);
  if (broken_rule != NULL)
    return fail_to_fit (self, broken_rule, error);
  if (cug_ranges_overlap (source->address, source->size, destination->address, destination->size) &&
      !is_in_place (self))
    return fail_to_fit (self, "they overlap in a way that is not in place, so use other memory",
                        error);

  return TRUE;
}

gboolean
cug_collective_check (const CugOperation *operation, CugContext *context, GError **error)
{
  const CugCollective *self = (const CugCollective *) operation;
  const CugMembership *membership = cug_collective_get_membership (self);

  if (membership->lifetime.context->handle != context->handle)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The communicator belongs to another device: use a stream of its own device");
  if (!cug_membership_check_unaborted (membership, error))
    return FALSE;
  if (!check_view (&self->operands[CUG_COLLECTIVE_SOURCE], context, "The source", error) ||
      !check_view (&self->operands[CUG_COLLECTIVE_DESTINATION], context, "The destination", error))
    return FALSE;
  if (cug_collective_reduces (self) && !check_reduction (self, error))
    return FALSE;

  return check_pair (self, error);
}
