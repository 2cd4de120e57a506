/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/collectives/cug-cpu-group-private.h"
#include "cpu/collectives/cug-cpu-transfer-private.h"

/* One rank's calls that run at once, as one piece of a stream's work. */
typedef struct
{
  CugCpuRank *rank; /* whose group is referenced */
  CUstream stream;
  GArray *transfers;
  guint64 turn; /* how many batches the rank had enqueued before */
} CugCpuBatch;

CugCpuBatch *cug_cpu_batch_new (CugCpuRank *rank, CUstream stream);

/* Enqueues or captures @self, and takes it. Called without the lock. */
CugNcclResult cug_cpu_batch_submit (CugCpuBatch *self);
