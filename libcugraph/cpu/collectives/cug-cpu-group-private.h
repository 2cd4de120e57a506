/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-context-private.h"

typedef struct _CugCpuGroup CugCpuGroup;
typedef struct _CugCpuVisit CugCpuVisit;

/* What a handle points to. It lives as long as its group. */
typedef struct
{
  CugCpuGroup *group; /* NULL until the rank has come */
  int number;
  CUdevice device;
  gboolean has_left;

  guint64 n_enqueued; /* batches, apart from those in graphs */
  guint64 n_finished;
  CugCpuVisit *visit; /* of the batch that is running, or NULL */
} CugCpuRank;

struct _CugCpuGroup
{
  int size;
  int n_joined;
  char *failure; /* why it will never be complete */
  CugCpuSignal changed;
  CugCpuRank ranks[CUG_CPU_MAX_DEVICES];
};

CugCpuGroup *cug_cpu_group_ref (CugCpuGroup *self);
void cug_cpu_group_unref (CugCpuGroup *self);

void cug_cpu_group_generate_id (CugNcclId *id);

/* Waits for all ranks. The handle has a reference to its group. */
CugNcclResult cug_cpu_group_join (const CugNcclId *id, int size, int number, CugNcclComm *handle);

/* NULL, with the last error set, for a dead or foreign handle, which it does not follow. */
CugCpuRank *cug_cpu_rank_find (CugNcclComm handle);

/* Ends the handle, and the rank's work. Once this returns, no peer touches the rank's memory. */
void cug_cpu_rank_leave (CugCpuRank *self);

/* Returns @result, and keeps the text as this thread's last error. Neither needs the lock. */
CugNcclResult cug_cpu_nccl_fail (CugNcclResult result, const char *format, ...)
    G_GNUC_PRINTF (2, 3);
const char *cug_cpu_nccl_get_last_error (CugNcclComm handle);
