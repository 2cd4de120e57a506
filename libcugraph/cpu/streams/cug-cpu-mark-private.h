/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/cug-cpu-call-private.h"

/* Counts the records of an interprocess event, in memory that the processes share. */
typedef struct _CugCpuCounter CugCpuCounter;

CUresult cug_cpu_counter_new (CugCpuCounter **counter);
CUresult cug_cpu_counter_import (const CUipcEventHandle *exported, CugCpuCounter **counter);
CUresult cug_cpu_counter_export (CugCpuCounter *self, CUipcEventHandle *handle);
void cug_cpu_counter_unref (CugCpuCounter *self);

/* Gives the number of a new record, or of the latest. */
guint cug_cpu_counter_record (CugCpuCounter *self);
guint cug_cpu_counter_get_latest (CugCpuCounter *self);

void cug_cpu_counter_reach (CugCpuCounter *self, guint record);
gboolean cug_cpu_counter_is_reached (CugCpuCounter *self, guint record);
void cug_cpu_counter_wait (CugCpuCounter *self, guint record);

/* A point in the device's work that can be waited for. NULL stands for one in the past. */
typedef struct
{
  gboolean reached;
  gint64 nanoseconds;
  CugCpuSignal signal;
  CugCpuCounter *counter; /* if set, it decides when @record is reached */
  guint record;
} CugCpuMark;

CugCpuMark *cug_cpu_mark_new (void);
CugCpuMark *cug_cpu_mark_new_shared (CugCpuCounter *counter, guint record);
CugCpuMark *cug_cpu_mark_ref (CugCpuMark *self);
void cug_cpu_mark_unref (CugCpuMark *self);

void cug_cpu_mark_reach (CugCpuMark *self);
gboolean cug_cpu_mark_is_reached (CugCpuMark *self);
void cug_cpu_mark_wait (CugCpuMark *self);

/* Returns whether the mark was reached in time. */
gboolean cug_cpu_mark_wait_until (CugCpuMark *self, gint64 deadline);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugCpuMark, cug_cpu_mark_unref)
