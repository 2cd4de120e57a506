/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cpu/streams/cug-cpu-stream-private.h"

struct CUevent_st
{
  CUcontext context;
  guint flags;
  CugCpuCounter *counter; /* of an interprocess event */

  /* The last record: one on the device, or one in a capture. */
  CugCpuMark *mark;
  guint64 capture_id;
  CugCpuFrontier *frontier;
};

void cug_cpu_event_unref (CUevent self);

/* Starts a new record, and returns a reference to the mark that the caller must reach. */
CugCpuMark *cug_cpu_event_record (CUevent self);

/* What a wait that is enqueued now waits for: a new reference, or NULL. */
CugCpuMark *cug_cpu_event_get_mark (CUevent self);

void cug_cpu_destroy_events (CUcontext context);
