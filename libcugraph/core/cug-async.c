/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-async-private.h"

#include "core/cug-fence-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-spoiling-private.h"
#include "core/cug-submit-private.h"

/* Wakes a task's main context when a stream has got to a certain point. */
typedef struct
{
  GSource source;
  GMainContext *main_context;
  CugContext *context;
  CugUse use;
  GPtrArray *awaited; /* the other timelines that it waits for, referenced; or NULL */
  CugLifetime *event; /* the one that it waits for, referenced; or NULL */
  int earlier_reports;
  int arrived;
  CUresult result;
} Arrival;

/* Asks the driver to report an arrival, after the work of .uses. */
typedef struct
{
  CugOperation operation;
  Arrival *arrival;
  GArray *uses;
} Notice;

GTask *
cug_task_new (gpointer source_object,
              GCancellable *cancellable,
              GAsyncReadyCallback callback,
              gpointer user_data,
              gpointer tag)
{
  GTask *task = g_task_new (source_object, cancellable, callback, user_data);

  (g_task_set_source_tag) (task, tag);
  return task;
}

gboolean
cug_task_finish (gpointer source_object, GAsyncResult *result, gpointer tag, GError **error)
{
  g_return_val_if_fail (g_task_is_valid (result, source_object), FALSE);
  g_return_val_if_fail (g_async_result_is_tagged (result, tag), FALSE);

  return g_task_propagate_boolean (G_TASK (result), error);
}

static gboolean
check_arrival_unspoiled (const Arrival *self, GError **error)
{
  for (guint i = 0; self->awaited != NULL && i < self->awaited->len; i++)
    if (!cug_timeline_check_unspoiled (self->awaited->pdata[i], self->earlier_reports, error))
      return FALSE;
  if (self->event != NULL &&
      !cug_lifetime_check_unspoiled (self->event, self->earlier_reports, error))
    return FALSE;

  return cug_timeline_check_unspoiled (self->use.timeline, self->earlier_reports, error);
}

static gboolean
dispatch_arrival (GSource *source, GSourceFunc callback, gpointer task)
{
  Arrival *self = (Arrival *) source;
  GError *error = NULL;

  if (!g_atomic_int_get (&self->arrived))
    return !g_task_return_error_if_cancelled (task);

  if (!cug_context_check (self->context, self->result, "finish the stream's work", &error) ||
      !check_arrival_unspoiled (self, &error))
    {
      g_task_return_error (task, error);
      return G_SOURCE_REMOVE;
    }

  cug_fences_advance (self->use.timeline, self->use.stamp);
  cug_releases_run ();
  g_task_return_boolean (task, TRUE);
  return G_SOURCE_REMOVE;
}

static void
finalize_arrival (GSource *source)
{
  Arrival *self = (Arrival *) source;

  g_clear_pointer (&self->awaited, g_ptr_array_unref);
  g_clear_pointer (&self->event, cug_lifetime_unref);
  cug_lifetime_unref (self->use.timeline);
  cug_lifetime_unhold (self->context);
}

/* On a driver thread. The task belongs to the source's callback, so it is never dropped here. */
static void
note_arrival (CUstream stream, CUresult result, void *data)
{
  Arrival *self = data;
  g_autoptr (GMainContext) main_context = self->main_context;

  self->result = result;
  g_atomic_int_set (&self->arrived, TRUE);
  g_source_set_ready_time (&self->source, 0);
  g_source_unref (&self->source);
}

static gboolean
enqueue_notice (const CugOperation *operation, const CugSite *site, GError **error)
{
  const Notice *self = (const Notice *) operation;
  Arrival *arrival = self->arrival;
  CUresult result;

  if (self->uses != NULL && !cug_uses_order_stream (self->uses, site->stream, error))
    return FALSE;

  g_main_context_ref (arrival->main_context);
  g_source_ref (&arrival->source);
  result = site->driver->StreamAddCallback (site->stream, note_arrival, arrival, 0);
  if (result != CUDA_SUCCESS)
    {
      g_source_unref (&arrival->source);
      g_main_context_unref (arrival->main_context);
    }

  return cug_context_check (site->context, result, "wait for the stream", error);
}

static GPtrArray *
list_timelines_of_uses (const GArray *uses)
{
  GPtrArray *timelines = g_ptr_array_new_full (uses->len, cug_lifetime_unref);

  for (guint i = 0; i < uses->len; i++)
    g_ptr_array_add (timelines, cug_lifetime_ref (g_array_index (uses, CugUse, i).timeline));
  return timelines;
}

static void
return_when_stream_arrives (GTask *task, CugTimeline *timeline, GArray *uses, CugLifetime *event)
{
  static const CugOperationClass notice_class = { .name = "wait", .enqueue = enqueue_notice };
  static GSourceFuncs arrival_funcs = { .dispatch = dispatch_arrival,
                                        .finalize = finalize_arrival };
  g_autoptr (GSource) source = g_source_new (&arrival_funcs, sizeof (Arrival));
  g_autoptr (GSource) cancelled = g_cancellable_source_new (g_task_get_cancellable (task));
  Arrival *arrival = (Arrival *) source;
  Notice notice = {
    .operation = { .klass = &notice_class, .size = sizeof notice },
    .arrival = arrival,
    .uses = uses,
  };
  g_autoptr (GError) error = NULL;

  arrival->main_context = g_task_get_context (task);
  arrival->context = cug_lifetime_hold (timeline->lifetime.context);
  arrival->use.timeline = cug_lifetime_ref (timeline);
  arrival->earlier_reports = cug_spoiling_count_reports ();
  arrival->awaited = uses != NULL ? list_timelines_of_uses (uses) : NULL;
  arrival->event = event != NULL ? cug_lifetime_ref (event) : NULL;
  if (cug_thread_check (NULL))
    {
      g_mutex_lock (&timeline->lock);
      arrival->use.stamp = cug_timeline_close_stamp (timeline);
      g_mutex_unlock (&timeline->lock);
    }

  g_source_set_dummy_callback (cancelled);
  g_source_add_child_source (source, cancelled);
  g_task_attach_source (task, source, NULL);

  if (cug_timeline_submit (timeline, &notice.operation, FALSE, &error))
    return;

  /* A source that is destroyed has returned the task already, as cancelled. */
  if (!g_source_is_destroyed (source))
    {
      g_source_destroy (source);
      g_task_return_error (task, g_steal_pointer (&error));
    }
}

void
cug_task_return_after (GTask *task, CugTimeline *timeline)
{
  return_when_stream_arrives (task, timeline, NULL, NULL);
}

void
cug_uses_fence (GArray *uses)
{
  for (guint i = 0; i < uses->len; i++)
    cug_timeline_fence (g_array_index (uses, CugUse, i).timeline, TRUE);
}

gboolean
cug_uses_order_stream (GArray *uses, CUstream stream, GError **error)
{
  for (guint i = 0; i < uses->len; i++)
    if (!cug_fences_order_stream (g_array_index (uses, CugUse, i), stream, error))
      return FALSE;

  return TRUE;
}

void
cug_task_return_after_uses (GTask *task,
                            CugContext *context,
                            GArray *uses,
                            const CugOperation *wait)
{
  GError *error = NULL;
  CugTimeline *timeline = cug_timeline_new (context, 0, &error);
  g_autoptr (CugHold) hold = (CugHold *) timeline;

  if (timeline == NULL || (wait != NULL && !cug_timeline_submit (timeline, wait, FALSE, &error)))
    {
      g_task_return_error (task, error);
      return;
    }

  if (uses != NULL)
    cug_uses_fence (uses);
  return_when_stream_arrives (task, timeline, uses,
                              wait != NULL ? wait->operands[0].lifetime : NULL);
}
