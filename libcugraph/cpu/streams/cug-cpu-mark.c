/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "cpu/streams/cug-cpu-mark-private.h"

#include "cpu/cug-cpu-clock-private.h"
#include "cpu/streams/cug-cpu-counter-private.h"

CugCpuMark *
cug_cpu_mark_new (void)
{
  CugCpuMark *self = g_rc_box_new0 (CugCpuMark);

  self->signal = CUG_CPU_SIGNAL_INIT;
  return self;
}

CugCpuMark *
cug_cpu_mark_new_shared (CugCpuCounter *counter, guint record)
{
  CugCpuMark *self = cug_cpu_mark_new ();

  self->counter = g_rc_box_acquire (counter);
  self->record = record;
  return self;
}

CugCpuMark *
cug_cpu_mark_ref (CugCpuMark *self)
{
  return self != NULL ? g_rc_box_acquire (self) : NULL;
}

static void
mark_clear (gpointer data)
{
  CugCpuMark *self = data;

  g_clear_pointer (&self->counter, cug_cpu_counter_unref);
  pthread_cond_destroy (&self->signal.condition);
}

void
cug_cpu_mark_unref (CugCpuMark *self)
{
  if (self != NULL)
    g_rc_box_release_full (self, mark_clear);
}

void
cug_cpu_mark_reach (CugCpuMark *self)
{
  self->nanoseconds = cug_cpu_get_time ();
  self->reached = TRUE;
  cug_cpu_signal_emit (&self->signal);

  if (self->counter != NULL)
    cug_cpu_counter_reach (self->counter, self->record);
}

gboolean
cug_cpu_mark_is_reached (CugCpuMark *self)
{
  if (self == NULL || self->reached)
    return TRUE;

  return self->counter != NULL && cug_cpu_counter_is_reached (self->counter, self->record);
}

gboolean
cug_cpu_mark_wait_until (CugCpuMark *self, gint64 deadline)
{
  while (!cug_cpu_mark_is_reached (self))
    {
      if (deadline != CUG_CPU_NO_DEADLINE && g_get_monotonic_time () >= deadline)
        return FALSE;

      if (self->counter != NULL)
        cug_cpu_counter_wait (self->counter, self->record);
      else
        cug_cpu_signal_wait_until (&self->signal, deadline);
    }

  return TRUE;
}

void
cug_cpu_mark_wait (CugCpuMark *self)
{
  cug_cpu_mark_wait_until (self, CUG_CPU_NO_DEADLINE);
}
