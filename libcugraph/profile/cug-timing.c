/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "profile/cug-timing-private.h"

#include "core/cug-stream-private.h"
#include "core/cug-wait-private.h"
#include "graph/update/cug-replay-private.h"
#include "profile/cug-tally-private.h"

/* The driver may need the device to go on before it can take the rest of a launch. */
#define LONGEST_HOLD (50 * G_TIME_SPAN_MILLISECOND)

typedef struct
{
  CugExecutable *executable;
  const CugTracer *tracer;
  CugStream *stream;
  guint count;
  GCancellable *cancellable;
  CUgraphExec watched;
} Timing;

static gboolean
has_conditional (const CugPlan *plan)
{
  for (guint i = 0; i < plan->steps->len; i++)
    if (((CugStep *) plan->steps->pdata[i])->placement.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
      return TRUE;

  return FALSE;
}

static void
wait_at_gate (gpointer is_open)
{
  gint64 deadline = g_get_monotonic_time () + LONGEST_HOLD;

  while (!g_atomic_int_get ((int *) is_open) && g_get_monotonic_time () < deadline)
    g_thread_yield ();

  g_atomic_rc_box_release (is_open);
}

/* A traced launch takes the host so long that the device would catch up with it, and stand idle. So the
 * stream is held until the driver has all of it. */
static gboolean
launch_at_once (Timing *self, GError **error)
{
  CugContext *context = self->executable->lifetime.context;
  int *is_open = g_atomic_rc_box_new0 (int);
  gboolean is_launched;

  if (context->driver->LaunchHostFunc (self->stream->timeline->handle, wait_at_gate,
                                       g_atomic_rc_box_acquire (is_open)) != CUDA_SUCCESS)
    g_atomic_rc_box_release (is_open);

  is_launched = cug_executable_launch (self->executable, self->stream, NULL, 0, error);
  g_atomic_int_set (is_open, TRUE);
  g_atomic_rc_box_release (is_open);
  return is_launched;
}

/* A body's records do not say which launch they are of, so each launch is collected by itself. */
static gboolean
time_launch (Timing *self, CugTally *tally, GError **error)
{
  g_autoptr (GArray) records = g_array_new (FALSE, FALSE, sizeof (CugTraceRecord));

  if (g_cancellable_set_error_if_cancelled (self->cancellable, error))
    return FALSE;
  if (cug_wait_is_checked () && !cug_wait_check (error))
    return FALSE;

  if (!launch_at_once (self, error))
    return FALSE;
  if (!cug_timeline_synchronize (self->stream->timeline, error))
    return FALSE;
  if (!self->tracer->collect (self->watched, records, error))
    return FALSE;

  return cug_tally_add_launch (tally, records, error);
}

static CugOutline *
time_launches (Timing *self, GError **error)
{
  g_autoptr (CugTally) tally = NULL;

  if (!cug_executable_upload (self->executable, self->stream, error) ||
      !self->tracer->watch (self->executable->instance->exec, error))
    return NULL;

  self->watched = self->executable->instance->exec;
  tally = cug_tally_new (self->executable, error);
  if (tally == NULL)
    return NULL;

  for (guint i = 0; i < self->count; i++)
    if (!time_launch (self, tally, error))
      return NULL;

  return cug_tally_steal_outline (tally);
}

CugOutline *
cug_executable_time (
    CugExecutable *self, CugStream *stream, guint count, GCancellable *cancellable, GError **error)
{
  Timing timing = {
    .executable = self,
    .tracer = self->lifetime.context->backend->tracer,
    .stream = stream,
    .count = count,
    .cancellable = cancellable,
  };
  gboolean needs_spare = has_conditional (self->plan);
  gboolean has_switched;
  g_auto (CugScope) scope = { 0 };
  CugOutline *outline = NULL;

  if (needs_spare && self->root->tied)
    return cug_fail_null (
        error, NOT_SUPPORTED,
        "Timing a conditional takes a second executable, which a graph with allocation nodes or "
        "unreadable foreign nodes cannot have: use temporaries, or profile the body by itself");
  if (!cug_scope_enter (&scope, self->lifetime.context, error) ||
      !timing.tracer->begin (needs_spare, error))
    return NULL;

  /* What is instantiated under the tracer gets probes in its bodies, and keeps them. The spare is kept for
   * the next profile, since CUPTI is misled by each instance that is destroyed. */
  has_switched = needs_spare && cug_executable_switch_to_spare (self, error);
  if (has_switched || !needs_spare)
    outline = time_launches (&timing, error);
  timing.tracer->end (timing.watched);

  if (has_switched)
    cug_executable_switch_to_spare (self, NULL);

  return outline;
}
