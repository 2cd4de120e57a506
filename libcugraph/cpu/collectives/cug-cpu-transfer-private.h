/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/collectives/cug-cpu-arithmetic-private.h"

typedef enum
{
  CUG_CPU_ALL_REDUCE,
  CUG_CPU_REDUCE,
  CUG_CPU_BROADCAST,
  CUG_CPU_ALL_GATHER,
  CUG_CPU_REDUCE_SCATTER,
  CUG_CPU_SEND,
  CUG_CPU_RECEIVE,
} CugCpuPattern;

/* The arguments of one rank's call. Those that its pattern lacks are 0. */
typedef struct
{
  CugCpuPattern pattern;
  const guint8 *source;
  guint8 *destination;
  gsize count;
  CugNcclType type;
  CugReduction reduction;
  int peer; /* or the root */
} CugCpuTransfer;

static inline gboolean
cug_cpu_transfer_is_collective (const CugCpuTransfer *self)
{
  return self->pattern != CUG_CPU_SEND && self->pattern != CUG_CPU_RECEIVE;
}

/* Whether two ranks' calls are parts of one collective, or are a send and its receive. */
gboolean cug_cpu_transfers_agree (const CugCpuTransfer *a, const CugCpuTransfer *b);

char *cug_cpu_transfer_describe (const CugCpuTransfer *self);

/* Takes calls that agree: each rank's in order, or a send and then its receive. Needs no lock. */
void cug_cpu_transfers_run (const CugCpuTransfer *const *parts, int n_parts);
