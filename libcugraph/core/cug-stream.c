/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-stream-private.h"

#include "core/cug-async-private.h"
#include "core/cug-callback-private.h"
#include "core/cug-device-private.h"
#include "core/cug-event-private.h"
#include "core/cug-releases-private.h"

void
cug_stream_adopt (CugStream *self, CugTimeline *timeline)
{
  self->timeline = cug_lifetime_ref (timeline);
}

static gboolean
set_up_stream (gpointer object, GError **error)
{
  CugStream *self = object;
  CugContext *context = cug_device_resolve (&self->device, error);
  CugTimeline *timeline;

  if (context == NULL)
    return FALSE;
  if (self->timeline != NULL)
    return TRUE;

  cug_releases_run ();
  timeline = cug_timeline_new (context, self->priority, error);
  if (timeline == NULL)
    return FALSE;

  cug_stream_adopt (self, timeline);
  return TRUE;
}

CUG_DEFINE_INITABLE (CugStream, set_up_stream)

/**
 * CugStream:
 *
 * A queue of work that a device runs in order, while the caller goes on. One is enough for most
 * programs. Make another for work that can run side by side with the first.
 *
 * ```c
 * g_autoptr (CugStream) side = cug_stream_new (device, &error);
 *
 * cug_buffer_fill (y, 0, 4, side, &error);
 * cug_stream_wait_stream (stream, side, &error);
 * cug_kernel_launch (saxpy, stream, config, CUG_ARGS (2.5, x, y), &error);
 * cug_stream_synchronize (stream, &error);
 * ```
 *
 * Whatever the work uses stays alive until it has completed. Ordering work between streams is the
 * caller's job, with [method@Stream.wait_stream] or an [class@Event]. No stream is ordered with
 * CUDA's legacy default stream. A [class@GraphBuilder] is a stream that captures its work.
 *
 * See [Streams](streams.html#streams).
 *
 * Since: 1.0
 */
G_DEFINE_TYPE_WITH_CODE (CugStream,
                         cug_stream,
                         G_TYPE_OBJECT,
                         G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init))

static void
close_stream_once (CugStream *self)
{
  if (self->timeline == NULL || !g_atomic_int_compare_and_exchange (&self->closed, FALSE, TRUE))
    return;

  if (CUG_STREAM_GET_CLASS (self)->close != NULL)
    CUG_STREAM_GET_CLASS (self)->close (self);
  cug_lifetime_unhold (self->timeline);
}

static void
cug_stream_finalize (GObject *object)
{
  CugStream *self = CUG_STREAM (object);

  close_stream_once (self);
  g_clear_pointer (&self->timeline, cug_lifetime_unref);
  cug_setup_clear (&self->setup);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_stream_parent_class)->finalize (object);
}

static void
cug_stream_class_init (CugStreamClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_stream_finalize;

  /**
   * CugStream:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugStream, device));

  /**
   * CugStream:priority:
   *
   * The priority. Lower numbers run first, and the device clamps it to its range.
   *
   * Since: 1.0
   */
  cug_class_add_field (
      klass, g_param_spec_int ("priority", NULL, NULL, G_MININT, G_MAXINT, 0, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugStream, priority));

  /**
   * CugStream:capturing: (getter is_capturing)
   *
   * Whether work is recorded rather than run. Changes are not notified.
   *
   * Since: 1.0
   */
  cug_class_add_getter (klass, "capturing", G_TYPE_BOOLEAN, G_CALLBACK (cug_stream_is_capturing));
}

static void
cug_stream_init (CugStream *self)
{
}

CugTimeline *
cug_stream_ensure_timeline (CugStream *self, GError **error)
{
  if (!cug_setup_ensure (&self->setup, set_up_stream, self, error))
    return NULL;

  if (g_atomic_int_get (&self->closed))
    return cug_fail_null (error, CLOSED, CUG_STREAM_CLOSED_MESSAGE);

  /* Aborting takes captures' locks, under which a new stream may be used. So only a stream that may be
   * in a capture does it. */
  if (cug_timeline_may_be_capturing (self->timeline))
    cug_recorders_abort_abandoned ();

  return self->timeline;
}

static CugTimeline *
get_plain_timeline (CugStream *self, GError **error)
{
  CugTimeline *timeline = cug_stream_get_timeline (self, error);

  if (timeline != NULL && CUG_STREAM_GET_CLASS (self)->only_records)
    return cug_fail_null (error, CAPTURE,
                          "A builder runs nothing, so it cannot be waited for or read from: launch "
                          "its graph on a stream");

  return timeline;
}

gboolean
cug_stream_find_recorder (CugStream *self,
                          CugDevice *device,
                          CugRecorder **recorder,
                          GError **error)
{
  guint64 id;

  if (self == NULL)
    return TRUE;
  if (cug_stream_get_timeline (self, error) == NULL)
    return FALSE;
  if (!cug_timeline_get_capture (self->timeline, &id, recorder, error))
    return FALSE;
  if (*recorder != NULL && (*recorder)->lifetime.context->handle != device->context->handle)
    return cug_fail (
        error, INVALID_ARGUMENT,
        "The builder belongs to another device than this resource: make a resource for its device");

  return TRUE;
}

CugTimeline *
cug_stream_get_running_timeline (CugStream *self, GError **error)
{
  CugTimeline *timeline = get_plain_timeline (self, error);
  g_autoptr (CugRecorder) recorder = NULL;
  guint64 capture = 0;

  if (timeline == NULL || !cug_thread_check (error))
    return NULL;
  if (!cug_timeline_may_be_capturing (timeline))
    return timeline;

  if (!cug_timeline_get_capture (timeline, &capture, &recorder, error))
    return NULL;
  if (capture != 0)
    return cug_fail_null (error, CAPTURE,
                          "Cannot wait or read while the stream is capturing: nothing runs until "
                          "the graph is launched, so end the capture first");

  return timeline;
}

/**
 * cug_stream_new:
 * @device: the device
 * @error: return location for an error
 *
 * Makes a stream.
 *
 * Returns: (transfer full): the stream
 *
 * Since: 1.0
 */
CugStream *
cug_stream_new (CugDevice *device, GError **error)
{
  return cug_stream_new_with_priority (device, 0, error);
}

/**
 * cug_stream_new_with_priority:
 * @device: the device
 * @priority: 0 is the usual one, and lower numbers run first
 * @error: return location for an error
 *
 * Makes a stream whose kernels the device prefers or defers.
 *
 * Returns: (transfer full): the stream
 *
 * Since: 1.0
 */
CugStream *
cug_stream_new_with_priority (CugDevice *device, int priority, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return g_initable_new (CUG_TYPE_STREAM, NULL, error, "device", device, "priority", priority,
                         NULL);
}

static CugStream *
wrap_stream_handle (CugDevice *device, guint64 address, CugLifetime *taken_owner, GError **error)
{
  g_autoptr (CugHold) owner = taken_owner;
  CUstream handle = cug_address_to_pointer (address);
  CugContext *context = cug_device_resolve (&device, error);
  g_auto (CugScope) scope = { 0 };
  CUstreamCaptureStatus status;
  CUcontext found = NULL;
  CugStream *self;
  int priority = 0;
  CUresult result;

  if (handle == CU_STREAM_PER_THREAD)
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "The per-thread default stream differs from thread to thread, and cannot "
                          "be wrapped: use a stream that was made explicitly");

  cug_releases_run ();
  if (context == NULL || !cug_scope_enter (&scope, context, error))
    return NULL;

  result = context->driver->StreamIsCapturing (handle, &status);
  if (result == CUDA_ERROR_INVALID_HANDLE && cug_stream_handle_is_legacy (handle))
    return cug_fail_null (error, DRIVER,
                          "Only a GPU has the legacy default stream: use Stream.new()");
  if (!cug_context_check (context, result, "wrap the stream", error))
    return NULL;

  /* A capturing stream is asked nothing more, since some questions would end its capture. */
  if (status == CU_STREAM_CAPTURE_STATUS_NONE)
    {
      result = context->driver->StreamGetCtx (handle, &found);
      if (!cug_context_check (context, result, "wrap the stream", error))
        return NULL;

      result = context->driver->StreamGetPriority (handle, &priority);
      if (!cug_context_check (context, result, "wrap the stream", error))
        return NULL;
      if (found != context->handle)
        return cug_fail_null (error, INVALID_ARGUMENT,
                              "The stream belongs to another device or context: wrap that with "
                              "Device.new_for_context()");
    }

  self = g_object_new (CUG_TYPE_STREAM, "device", device, "priority", priority, NULL);
  cug_stream_adopt (self, cug_timeline_new_for_handle (context, handle));
  self->timeline->priority = priority;
  cug_lifetime_keep (self->timeline, g_steal_pointer (&owner));
  return self;
}

/**
 * cug_stream_new_from_handle:
 * @device: the stream's device
 * @handle: a `CUstream` or `cudaStream_t`
 * @owner: (nullable): an object that keeps the stream alive
 * @error: return location for an error
 *
 * Wraps a stream that other code made. @owner is kept until our work on the stream has completed.
 *
 * If that code captures the stream, our work is captured too, and the graph keeps its operands
 * alive.
 *
 * Returns: (transfer full): the stream
 *
 * Since: 1.0
 */
CugStream *
cug_stream_new_from_handle (CugDevice *device, guint64 handle, GObject *owner, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return wrap_stream_handle (device, handle, cug_owner_new_for_object (owner), error);
}

/**
 * cug_stream_new_from_handle_full: (skip)
 * @device: the stream's device
 * @handle: a `CUstream` or `cudaStream_t`
 * @data: data that keeps it alive
 * @destroy: (nullable): frees @data, on this thread, inside a later call
 * @error: return location for an error
 *
 * Wraps a stream as [ctor@Stream.new_from_handle] does.
 *
 * Returns: (transfer full): the stream
 *
 * Since: 1.0
 */
CugStream *
cug_stream_new_from_handle_full (
    CugDevice *device, guint64 handle, gpointer data, GDestroyNotify destroy, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  return wrap_stream_handle (device, handle, cug_owner_new (data, destroy), error);
}

/**
 * cug_stream_get_device:
 * @self: a stream
 *
 * Gets the stream's device.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_stream_get_device (CugStream *self)
{
  g_return_val_if_fail (CUG_IS_STREAM (self), NULL);

  cug_setup_ensure (&self->setup, set_up_stream, self, NULL);
  return self->device;
}

/**
 * cug_stream_get_priority:
 * @self: a stream
 *
 * Gets the priority that the stream was made with.
 *
 * Returns: the priority
 *
 * Since: 1.0
 */
int
cug_stream_get_priority (CugStream *self)
{
  g_return_val_if_fail (CUG_IS_STREAM (self), 0);

  return self->priority;
}

/**
 * cug_stream_get_handle:
 * @self: a stream
 * @error: return location for an error
 *
 * Gets the `CUstream`, for other libraries. It is valid until the stream is closed.
 *
 * From now on other code may capture the stream unseen, so each operation on it costs an event
 * more. Tell the library about buffers that the other code uses with [method@Buffer.mark_used].
 *
 * Returns: the handle
 *
 * Since: 1.0
 */
guint64
cug_stream_get_handle (CugStream *self, GError **error)
{
  CugTimeline *timeline;

  g_return_val_if_fail (CUG_IS_STREAM (self), 0);

  timeline = cug_stream_get_timeline (self, error);
  if (timeline == NULL || !cug_thread_check (error))
    return 0;

  return cug_pointer_to_address (cug_timeline_expose (timeline));
}

/**
 * cug_stream_is_capturing: (get-property capturing)
 * @self: a stream
 *
 * Checks whether work is recorded rather than run, by a builder or by other code.
 *
 * Returns: whether the stream is in a capture
 *
 * Since: 1.0
 */
gboolean
cug_stream_is_capturing (CugStream *self)
{
  g_autoptr (CugRecorder) recorder = NULL;
  g_autoptr (GError) error = NULL;
  CugTimeline *timeline;
  guint64 capture = 0;

  g_return_val_if_fail (CUG_IS_STREAM (self), FALSE);

  timeline = cug_stream_get_timeline (self, NULL);
  if (timeline != NULL)
    cug_timeline_get_capture (timeline, &capture, &recorder, &error);

  return capture != 0 || g_error_matches (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_CAPTURE);
}

/**
 * cug_stream_is_done:
 * @self: a stream
 * @error: return location for an error
 *
 * Asks whether all work on the stream has completed.
 *
 * Returns: %TRUE if it has; %FALSE if it has not, or on error
 *
 * Since: 1.0
 */
gboolean
cug_stream_is_done (CugStream *self, GError **error)
{
  CugTimeline *timeline;
  gboolean done;

  g_return_val_if_fail (CUG_IS_STREAM (self), FALSE);

  timeline = get_plain_timeline (self, error);
  if (timeline == NULL || !cug_timeline_query (timeline, &done, error))
    return FALSE;

  return done;
}

/**
 * cug_stream_synchronize:
 * @self: a stream
 * @error: return location for an error
 *
 * Waits for all work on the stream. During a capture this is refused, and the capture goes on.
 *
 * Returns: whether the work succeeded
 *
 * Since: 1.0
 */
gboolean
cug_stream_synchronize (CugStream *self, GError **error)
{
  CugTimeline *timeline;

  g_return_val_if_fail (CUG_IS_STREAM (self), FALSE);

  timeline = get_plain_timeline (self, error);
  if (timeline == NULL || !cug_timeline_synchronize (timeline, error))
    return FALSE;

  cug_releases_run_if_idle (self->device->context);
  return TRUE;
}

/**
 * cug_stream_synchronize_async:
 * @self: a stream
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Waits for the work that is on the stream now, without blocking.
 *
 * Since: 1.0
 */
void
cug_stream_synchronize_async (CugStream *self,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  CugTimeline *timeline;
  GError *error = NULL;

  g_return_if_fail (CUG_IS_STREAM (self));

  task = cug_task_new (self, cancellable, callback, user_data, cug_stream_synchronize_async);
  timeline = cug_stream_get_running_timeline (self, &error);
  if (timeline != NULL)
    cug_task_return_after (task, timeline);
  else
    g_task_return_error (task, error);
}

/**
 * cug_stream_synchronize_finish:
 * @self: a stream
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Stream.synchronize_async].
 *
 * Returns: whether the work succeeded
 *
 * Since: 1.0
 */
gboolean
cug_stream_synchronize_finish (CugStream *self, GAsyncResult *result, GError **error)
{
  return cug_task_finish (self, result, cug_stream_synchronize_async, error);
}

/**
 * cug_stream_record:
 * @self: a stream
 * @error: return location for an error
 *
 * Makes an event without timing, and records it.
 *
 * Returns: (transfer full): the event
 *
 * Since: 1.0
 */
CugEvent *
cug_stream_record (CugStream *self, GError **error)
{
  g_autoptr (CugEvent) event = NULL;

  g_return_val_if_fail (CUG_IS_STREAM (self), NULL);

  if (cug_stream_get_timeline (self, error) == NULL)
    return NULL;

  event = cug_event_new (self->device, CUG_EVENT_FLAGS_NONE, error);
  if (event == NULL || !cug_stream_record_event (self, event, error))
    return NULL;

  return g_steal_pointer (&event);
}

/**
 * cug_stream_record_event:
 * @self: a stream
 * @event: an event of the same device
 * @error: return location for an error
 *
 * Makes @event stand for the work that is on the stream now.
 *
 * Returns: whether it was recorded
 *
 * Since: 1.0
 */
gboolean
cug_stream_record_event (CugStream *self, CugEvent *event, GError **error)
{
  CugEventOperation record;

  g_return_val_if_fail (CUG_IS_STREAM (self), FALSE);
  g_return_val_if_fail (CUG_IS_EVENT (event), FALSE);

  return cug_event_operation_init (&record, &cug_event_record_class, event, error) &&
         cug_stream_submit (self, &record.operation, error);
}

/* An idle builder refuses work, so it cannot be drawn into a capture either. */
static gboolean
follow_in_capture (
    CugStream *self, CugRecorder *recorder, CugTimeline *other, CugEvent *event, GError **error)
{
  if (CUG_STREAM_GET_CLASS (self)->only_records && !cug_stream_is_capturing (self))
    return cug_fail_not_capturing (error);

  return recorder->klass->follow (recorder, self->timeline, other, event, error);
}

/**
 * cug_stream_wait_event:
 * @self: a stream
 * @event: an event
 * @error: return location for an error
 *
 * Makes later work on the stream wait for the work that @event stands for now. The caller does not
 * wait.
 *
 * If @event was last recorded in a capture that is still open, the stream joins that capture, as
 * in CUDA.
 *
 * Returns: whether the wait was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_stream_wait_event (CugStream *self, CugEvent *event, GError **error)
{
  g_autoptr (CugRecorder) recorder = NULL;
  CugEventOperation wait;
  CugTimeline *timeline;
  gboolean foreign;
  guint64 capture;

  g_return_val_if_fail (CUG_IS_STREAM (self), FALSE);
  g_return_val_if_fail (CUG_IS_EVENT (event), FALSE);

  timeline = cug_stream_get_timeline (self, error);
  if (timeline == NULL || !cug_thread_check (error) ||
      !cug_event_operation_init (&wait, &cug_event_wait_class, event, error))
    return FALSE;

  cug_recorders_abort_abandoned ();
  capture = cug_event_get_capture (event, &foreign);
  if (capture != 0)
    recorder = cug_recorder_find (cug_event_get_device (event)->context->backend, capture);
  if (recorder != NULL)
    return follow_in_capture (self, recorder, NULL, event, error);

  if (foreign && g_atomic_pointer_get (&timeline->recorder) != NULL)
    return cug_fail_joining_captures (error);
  if (foreign)
    cug_timeline_expose (timeline); /* The wait draws the stream into the foreign capture. */

  return cug_stream_submit (self, &wait.operation, error);
}

/**
 * cug_stream_wait_stream:
 * @self: a stream
 * @other: another stream
 * @error: return location for an error
 *
 * Makes later work on the stream wait for the work that is on @other now. The caller does not
 * wait.
 *
 * If @other is capturing, this stream joins that capture, as in CUDA, and must be waited for in
 * turn before it ends.
 *
 * Returns: whether the wait was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_stream_wait_stream (CugStream *self, CugStream *other, GError **error)
{
  g_autoptr (CugRecorder) recorder = NULL;
  g_autoptr (CugEvent) event = NULL;
  guint64 capture;

  g_return_val_if_fail (CUG_IS_STREAM (self), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (other), FALSE);

  if (cug_stream_get_timeline (self, error) == NULL ||
      cug_stream_get_timeline (other, error) == NULL ||
      !cug_timeline_get_capture (other->timeline, &capture, &recorder, error))
    return FALSE;

  if (recorder != NULL)
    return follow_in_capture (self, recorder, other->timeline, NULL, error);

  event = cug_stream_record (other, error);
  return event != NULL && cug_stream_wait_event (self, event, error);
}

/**
 * cug_stream_add_callback:
 * @self: a stream
 * @mode: where @func runs
 * @func: (scope notified) (closure user_data) (destroy destroy): the function
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, on this thread, inside a later call
 * @error: return location for an error
 *
 * Calls @func when the work that is on the stream now has completed. After a fault it is not
 * called.
 *
 * Returns: whether it was enqueued
 *
 * Since: 1.0
 */
gboolean
cug_stream_add_callback (CugStream *self,
                         CugCallbackMode mode,
                         CugHostFunc func,
                         gpointer user_data,
                         GDestroyNotify destroy,
                         GError **error)
{
  g_autoptr (CugOperation) operation = NULL;

  g_return_val_if_fail (CUG_IS_STREAM (self), FALSE);
  g_return_val_if_fail (func != NULL, FALSE);

  cug_releases_run ();
  operation = cug_callback_operation_new (mode, func, user_data, destroy, error);
  return operation != NULL && cug_stream_submit (self, operation, error);
}

/**
 * cug_stream_close:
 * @self: a stream
 *
 * Releases the stream once its work has completed, without waiting for that. Later use fails with
 * %CUG_CUDA_ERROR_CLOSED. A builder's open capture is aborted.
 *
 * Since: 1.0
 */
void
cug_stream_close (CugStream *self)
{
  g_return_if_fail (CUG_IS_STREAM (self));

  if (cug_setup_ensure (&self->setup, set_up_stream, self, NULL))
    close_stream_once (self);
  cug_releases_run ();
}
