/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/streams/cug-cpu-counter-private.h"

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
