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
