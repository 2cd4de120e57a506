/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "memory/cug-allocation-private.h"

/* A temporary is an allocation with no memory. Its address is made up, and lies where no memory can,
 * so that its slices and views work as any others do. An executable puts it in a workspace. */

#define CUG_TEMPORARY_ALIGNMENT 256

CugBuffer *cug_buffer_new_temporary (CugDevice *device, guint64 size, GError **error);

/* The temporary that an operand has bytes of, or NULL. */
static inline CugAllocation *
cug_operand_get_temporary (const CugOperand *operand)
{
  CugAllocation *base;

  if (!cug_operand_is_memory (operand) || G_LIKELY (operand->address < CUG_FIRST_TEMPORARY_ADDRESS))
    return NULL;

  base = cug_operand_get_allocation (operand)->base;
  return base->temporary ? base : NULL;
}

static inline gboolean
cug_operation_uses_temporaries (const CugOperation *operation)
{
  CUG_FOR_EACH_OPERAND (operand, operation)
    if (cug_operand_get_temporary (operand) != NULL)
      return TRUE;

  return FALSE;
}
