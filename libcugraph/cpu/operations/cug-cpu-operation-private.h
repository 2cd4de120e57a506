/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-function-private.h"
#include "cpu/memory/cug-cpu-memory-block-private.h"

/* The bytes that a copy or a fill touches. */
typedef struct
{
  CugCpuSpan span;
  gsize pitch;
  gsize layer_pitch;
  CugCpuMemoryKind kind;
  gboolean is_pooled; /* or mapped as a pool's memory is: graph and virtual memory */
} CugCpuOperand;

typedef struct _CugCpuCondition CugCpuCondition;

/* What a stream runs or a node stands for. It never changes once it is shared. */
typedef struct
{
  CUgraphNodeParams parameters; /* all that these point to is owned */
  CUcontext context;
  gpointer storage; /* a kernel's arguments, staged bytes or access descriptions */

  union
  {
    struct
    {
      CugCpuOperand destination;
      CugCpuOperand source;
    };
    struct
    {
      CugCpuShape shape;
      gsize arguments_size;
    };
    CUevent event;
    CugCpuBlock *block;
    CugCpuCondition *condition;
  };
} CugCpuOperation;

/* Checks and copies @parameters. The graph completes the kinds that depend on it: allocations,
 * frees, children and conditionals. */
CUresult cug_cpu_operation_new (const CUgraphNodeParams *parameters, CugCpuOperation **operation);
CugCpuOperation *cug_cpu_operation_ref (CugCpuOperation *self);
void cug_cpu_operation_unref (CugCpuOperation *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCpuOperation, cug_cpu_operation_unref)

/* Runs a kernel, copy, fill or host function, unless @context has faulted. */
void cug_cpu_operation_run (CugCpuOperation *self, CUcontext context);

/* Enqueues or captures on a stream that has been checked. */
CUresult cug_cpu_submit (CUstream stream, CUgraphNodeParams *parameters);

/* Takes @operation. */
void cug_cpu_enqueue (CUstream stream, CugCpuOperation *operation);

/* Finds out what memory @self is. Its span's start and its pitches are set. */
CUresult cug_cpu_operand_resolve (CugCpuOperand *self, gsize width, gsize height, gsize depth);
