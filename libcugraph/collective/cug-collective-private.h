/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "collective/cug-communicator-private.h"
#include "core/cug-operation-private.h"

/* The operands of a collective. A view that this rank does not use is all zeros. */
enum
{
  CUG_COLLECTIVE_COMMUNICATOR, /* first, as CUG_OPERATION_COLLECTIVE says */
  CUG_COLLECTIVE_SOURCE,
  CUG_COLLECTIVE_DESTINATION,
};

typedef enum
{
  CUG_PATTERN_ALL_REDUCE,
  CUG_PATTERN_REDUCE,
  CUG_PATTERN_BROADCAST,
  CUG_PATTERN_ALL_GATHER,
  CUG_PATTERN_REDUCE_SCATTER,
  CUG_PATTERN_EXCHANGE,
} CugPattern;

#define CUG_NO_RANK (-1)

typedef struct
{
  CugOperation operation;
  CugOperand operands[3];
  CugPattern pattern;
  CugReduction reduction;
  int to_rank;   /* the root of a reduction, or the peer that an exchange sends to */
  int from_rank; /* the root of a broadcast, or the peer that an exchange receives from */
} CugCollective;

extern const CugOperationClass cug_collective_class;

/* As the method is called, such as "all_reduce". */
const char *cug_collective_get_name (const CugCollective *self);

/* The class's check(), which has a file of its own. */
gboolean cug_collective_check (const CugOperation *operation, CugContext *context, GError **error);

static inline gboolean
cug_collective_reduces (const CugCollective *self)
{
  return self->pattern == CUG_PATTERN_ALL_REDUCE || self->pattern == CUG_PATTERN_REDUCE ||
         self->pattern == CUG_PATTERN_REDUCE_SCATTER;
}

static inline CugMembership *
cug_collective_get_membership (const CugCollective *self)
{
  return (CugMembership *) self->operands[CUG_COLLECTIVE_COMMUNICATOR].lifetime;
}

/* The type in which NCCL reduces elements of @type, if it does. A complex number is two of those. */
gboolean cug_find_nccl_type (CugDataType type, CugNcclType *nccl_type, guint *size);
