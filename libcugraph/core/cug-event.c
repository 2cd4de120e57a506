/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-event-private.h"

#include "core/cug-async-private.h"
#include "core/cug-descriptor-private.h"
#include "core/cug-device-private.h"
#include "core/cug-object-private.h"
#include "core/cug-releases-private.h"
#include "core/cug-spoiling-private.h"
#include "core/cug-wait-private.h"
#include "cug-enums.h"

#define FOREIGN_CAPTURE (G_GUINT64_CONSTANT (1) << 63)

#define CLOSED_MESSAGE "The event was closed: make a new one"

typedef struct
{
  CugLifetime lifetime;
  CUevent handle;
  gboolean owns_handle;
} Handle;

/**
 * CugEvent:
 *
 * A mark in a stream's work. Use one to wait for a part of that work, on the host or on another
 * [class@Stream], or two to time what lies between them.
 *
 * ```c
 * g_autoptr (CugEvent) start = cug_event_new (device, CUG_EVENT_FLAGS_TIMING, &error);
 * g_autoptr (CugEvent) end = cug_event_new (device, CUG_EVENT_FLAGS_TIMING, &error);
 *
 * cug_stream_record_event (stream, start, &error);
 * cug_kernel_launch (saxpy, stream, config, CUG_ARGS (2.5, x, y), &error);
 * cug_stream_record_event (stream, end, &error);
 *
 * cug_event_synchronize (end, &error);
 * g_print ("%g ms\n", cug_event_elapsed_since (end, start, &error));
 * ```
 *
 * Recorded on a builder, it becomes an [class@EventRecordNode]. Waiting for it in the same capture
 * then makes an edge; waiting for any other event makes an [class@EventWaitNode].
 *
 * See [Events](streams.html#events).
 *
 * Since: 1.0
 */
struct _CugEvent
{
  GObject parent_instance;

  CugSetup setup;
  CugDevice *device;
  CugEventFlags flags;
  Handle *handle;
  guint64 capture; /* atomic; an id, perhaps with FOREIGN_CAPTURE */
};

static void
release_event_handle (CugLifetime *lifetime)
{
  Handle *self = (Handle *) lifetime;
  g_auto (CugScope) scope = { 0 };

  if (self->owns_handle)
    {
      cug_scope_enter_anyway (&scope, lifetime->context);
      lifetime->context->driver->EventDestroy (self->handle);
    }
}

static void
adopt_event_handle (CugEvent *self, CUevent event, gboolean owns_handle)
{
  static const CugLifetimeClass handle_class = { .release = release_event_handle };

  self->handle =
      cug_lifetime_ref (cug_lifetime_new (&handle_class, sizeof (Handle), self->device->context));
  self->handle->handle = event;
  self->handle->owns_handle = owns_handle;
}

static gboolean
set_up_event (gpointer object, GError **error)
{
  CugEvent *self = object;
  CugContext *context = cug_device_resolve (&self->device, error);
  g_auto (CugScope) scope = { 0 };
  guint flags = 0;
  CUevent event;
  CUresult result;

  if (context == NULL)
    return FALSE;
  if (self->handle != NULL)
    return TRUE;

  if ((self->flags & CUG_EVENT_FLAGS_IPC) && (self->flags & CUG_EVENT_FLAGS_TIMING))
    return cug_fail (
        error, INVALID_ARGUMENT,
        "An event cannot have both the IPC and the timing flag: make one event for each purpose");
  if ((self->flags & CUG_EVENT_FLAGS_IPC) &&
      !cug_device_require (self->device, CUG_FEATURE_IPC_EVENTS, error))
    return FALSE;

  flags |= self->flags & CUG_EVENT_FLAGS_TIMING ? 0 : CU_EVENT_DISABLE_TIMING;
  flags |= self->flags & CUG_EVENT_FLAGS_BLOCKING ? CU_EVENT_BLOCKING_SYNC : 0;
  flags |= self->flags & CUG_EVENT_FLAGS_IPC ? CU_EVENT_INTERPROCESS : 0;

  cug_releases_run ();
  if (!cug_scope_enter (&scope, context, error))
    return FALSE;

  result = context->driver->EventCreate (&event, flags);
  if (!cug_context_check (context, result, "create an event", error))
    return FALSE;

  adopt_event_handle (self, event, TRUE);
  return TRUE;
}

CUG_DEFINE_INITABLE (CugEvent, set_up_event)

G_DEFINE_FINAL_TYPE_WITH_CODE (CugEvent,
                               cug_event,
                               G_TYPE_OBJECT,
                               G_IMPLEMENT_INTERFACE (G_TYPE_INITABLE, initable_iface_init))

static void
cug_event_finalize (GObject *object)
{
  CugEvent *self = CUG_EVENT (object);

  cug_lifetime_disown (self->handle);
  cug_setup_clear (&self->setup);
  g_clear_object (&self->device);

  G_OBJECT_CLASS (cug_event_parent_class)->finalize (object);
}

static void
cug_event_class_init (CugEventClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = cug_event_finalize;

  /**
   * CugEvent:device:
   *
   * The device; the default one if none is given.
   *
   * Since: 1.0
   */
  cug_class_add_device (klass, G_STRUCT_OFFSET (CugEvent, device));

  /**
   * CugEvent:flags:
   *
   * What the event can do.
   *
   * Since: 1.0
   */
  cug_class_add_field (
      klass, g_param_spec_flags ("flags", NULL, NULL, CUG_TYPE_EVENT_FLAGS, 0, CUG_FIELD_FLAGS),
      G_STRUCT_OFFSET (CugEvent, flags));
}

static void
cug_event_init (CugEvent *self)
{
}

static gboolean
check_event_open (CugEvent *self, GError **error)
{
  if (!cug_setup_ensure (&self->setup, set_up_event, self, error))
    return FALSE;

  if (cug_lifetime_is_closed (self->handle))
    return cug_fail (error, CLOSED, CLOSED_MESSAGE);

  return TRUE;
}

guint64
cug_event_get_capture (CugEvent *self, gboolean *foreign)
{
  guint64 capture = __atomic_load_n (&self->capture, __ATOMIC_RELAXED);

  *foreign = (capture & FOREIGN_CAPTURE) != 0;
  return capture & ~FOREIGN_CAPTURE;
}

void
cug_event_set_capture (CugEvent *self, guint64 id, gboolean foreign)
{
  __atomic_store_n (&self->capture, id | (foreign ? FOREIGN_CAPTURE : 0), __ATOMIC_RELAXED);
}

/* Returns a hold for asking the driver about the event, unless that would break a capture. */
static CugHold *
hold_event_for_query (CugEvent *self, GError **error)
{
  g_autoptr (CugRecorder) recorder = NULL;
  gboolean foreign;
  guint64 capture;

  if (!check_event_open (self, error) || !cug_thread_check (error))
    return NULL;

  cug_recorders_abort_abandoned ();
  capture = cug_event_get_capture (self, &foreign);
  if (capture != 0)
    recorder = cug_recorder_find (self->device->context->backend, capture);
  if (foreign)
    return cug_fail_null (
        error, CAPTURE,
        "The event was last recorded in a capture, where nothing runs: record it outside first");
  if (recorder != NULL)
    return cug_fail_null (
        error, CAPTURE,
        "The event was last recorded in a capture, where nothing runs: launch the graph first");
  if (!cug_lifetime_try_hold (self->handle))
    return cug_fail_null (error, CLOSED, CLOSED_MESSAGE);

  return &self->handle->lifetime;
}

static gboolean
query_event (CugEvent *self, gboolean wait, GError **error)
{
  int earlier_reports = cug_spoiling_count_reports ();
  g_autoptr (CugHold) hold = hold_event_for_query (self, error);
  g_auto (CugScope) scope = { 0 };
  CUresult result;

  if (hold == NULL || !cug_scope_enter (&scope, hold->context, error))
    return FALSE;

  if (!wait)
    result = scope.driver->EventQuery (self->handle->handle);
  else if (!cug_wait_for_event (hold->context, self->handle->handle,
                                (self->flags & CUG_EVENT_FLAGS_BLOCKING) != 0, &result, error))
    return FALSE;

  return result != CUDA_ERROR_NOT_READY &&
         cug_context_check (hold->context, result, "wait for the event", error) &&
         cug_lifetime_check_unspoiled (hold, earlier_reports, error);
}

static gboolean
check_event_operation (const CugOperation *self, CugContext *context, GError **error)
{
  const CugContext *own = self->operands[0].lifetime->context;

  /* An event is recorded in its own context, but any device of its kind can wait for it. */
  if (self->klass == &cug_event_record_class ? own->handle != context->handle
                                             : own->backend != context->backend)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The event belongs to another device: make one on this device");

  return TRUE;
}

static CUevent
get_event (const CugOperation *self)
{
  return cug_address_to_pointer (self->operands[0].address);
}

static gboolean
enqueue_event_record (const CugOperation *self, const CugSite *site, GError **error)
{
  if (!cug_context_check (site->context, site->driver->EventRecord (get_event (self), site->stream),
                          "record the event", error))
    return FALSE;

  cug_event_set_capture (self->operands[0].object, site->capture, site->capture != 0);
  return TRUE;
}

static gboolean
enqueue_event_wait (const CugOperation *self, const CugSite *site, GError **error)
{
  gboolean foreign;
  guint64 capture = cug_event_get_capture (self->operands[0].object, &foreign);
  guint flags = site->capture != 0 && !foreign ? CU_EVENT_WAIT_EXTERNAL : 0;

  if (foreign && site->capture != 0 && site->capture != capture)
    return cug_fail_joining_captures (error);

  if (foreign && cug_stream_handle_is_legacy (site->stream))
    return cug_fail (
        error, CAPTURE,
        "The legacy default stream cannot join a capture: wait for the event on another stream");

  return cug_context_check (site->context,
                            site->driver->StreamWaitEvent (site->stream, get_event (self), flags),
                            "wait for the event", error);
}

static void
describe_event_record (const CugOperation *self, CugContext *context, CugDescription *description)
{
  description->node.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD;
  description->node.eventRecord.event = get_event (self);
}

static void
describe_event_wait (const CugOperation *self, CugContext *context, CugDescription *description)
{
  description->node.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT;
  description->node.eventWait.event = get_event (self);
}

static void
print_event_operation (const CugOperation *self, GString *text)
{
  g_string_append_printf (text, "event %p", (gpointer) get_event (self));
}

const CugOperationClass cug_event_record_class = {
  .name = "record",
  .cure_for_saving = "record the event on the stream, after the launch",
  .flags = CUG_OPERATION_RECORDABLE | CUG_OPERATION_OPTIONAL | CUG_OPERATION_UPDATABLE |
           CUG_OPERATION_TRANSPARENT,
  .check = check_event_operation,
  .enqueue = enqueue_event_record,
  .describe = describe_event_record,
  .print = print_event_operation,
};

const CugOperationClass cug_event_wait_class = {
  .name = "wait",
  .cure_for_saving = "wait for the event on the stream, before the launch",
  .flags = CUG_OPERATION_RECORDABLE | CUG_OPERATION_OPTIONAL | CUG_OPERATION_UPDATABLE |
           CUG_OPERATION_TRANSPARENT,
  .check = check_event_operation,
  .enqueue = enqueue_event_wait,
  .describe = describe_event_wait,
  .print = print_event_operation,
};

gboolean
cug_event_operation_init (CugEventOperation *self,
                          const CugOperationClass *klass,
                          CugEvent *event,
                          GError **error)
{
  if (!check_event_open (event, error))
    return FALSE;

  CUG_OPERATION_INIT (self, klass);
  self->operands[0] = (CugOperand){
    .lifetime = &event->handle->lifetime,
    .object = event,
    .address = cug_pointer_to_address (event->handle->handle),
  };
  return TRUE;
}

CugEvent *
cug_event_new_for_handle (CugDevice *device, CUevent handle)
{
  CugEvent *self = g_object_new (CUG_TYPE_EVENT, "device", device, NULL);

  adopt_event_handle (self, handle, FALSE);
  return self;
}

/**
 * cug_event_new:
 * @device: the device
 * @flags: what the event must be able to do
 * @error: return location for an error
 *
 * Makes an event. Until it is recorded, it counts as done.
 *
 * Returns: (transfer full): the event
 *
 * Since: 1.0
 */
CugEvent *
cug_event_new (CugDevice *device, CugEventFlags flags, GError **error)
{
  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);

  if (flags & ~(CUG_EVENT_FLAGS_TIMING | CUG_EVENT_FLAGS_BLOCKING | CUG_EVENT_FLAGS_IPC))
    return cug_fail_null (error, INVALID_ARGUMENT,
                          "0x%x is not a combination of event flags: use those of EventFlags",
                          flags);

  return g_initable_new (CUG_TYPE_EVENT, NULL, error, "device", device, "flags", flags, NULL);
}

/**
 * cug_event_new_from_ipc:
 * @device: the device
 * @descriptor: what [method@Event.export_ipc] gave in another process
 * @error: return location for an error
 *
 * Opens another process's event, which must stay open there until this one is closed.
 *
 * Returns: (transfer full): the event
 *
 * Since: 1.0
 */
CugEvent *
cug_event_new_from_ipc (CugDevice *device, GBytes *descriptor, GError **error)
{
  g_auto (CugScope) scope = { 0 };
  CUipcEventHandle shared;
  CugContext *context;
  CugEvent *self;
  CUevent event;
  CUresult result;

  g_return_val_if_fail (CUG_IS_DEVICE (device), NULL);
  g_return_val_if_fail (descriptor != NULL, NULL);

  context = cug_device_resolve (&device, error);
  if (context == NULL || !cug_device_require (device, CUG_FEATURE_IPC_EVENTS, error) ||
      !cug_descriptor_read (descriptor, CUG_DESCRIPTOR_EVENT, context, &shared, sizeof shared,
                            error) ||
      !cug_scope_enter (&scope, context, error))
    return NULL;

  result = context->driver->IpcOpenEventHandle (&event, shared);
  if (!cug_context_check (context, result, "open the other process's event", error))
    return NULL;

  self = g_object_new (CUG_TYPE_EVENT, "device", device, "flags", CUG_EVENT_FLAGS_IPC, NULL);
  adopt_event_handle (self, event, TRUE);
  return self;
}

/**
 * cug_event_export_ipc:
 * @self: an event with %CUG_EVENT_FLAGS_IPC
 * @error: return location for an error
 *
 * Describes the event for [ctor@Event.new_from_ipc] in another process.
 *
 * Returns: (transfer full): the descriptor
 *
 * Since: 1.0
 */
GBytes *
cug_event_export_ipc (CugEvent *self, GError **error)
{
  g_autoptr (CugHold) hold = NULL;
  g_auto (CugScope) scope = { 0 };
  CUipcEventHandle shared = { 0 };
  CUresult result;

  g_return_val_if_fail (CUG_IS_EVENT (self), NULL);

  hold = hold_event_for_query (self, error);
  if (hold == NULL)
    return NULL;
  if (!(self->flags & CUG_EVENT_FLAGS_IPC))
    return cug_fail_null (
        error, INVALID_ARGUMENT,
        "Only an event made with the IPC flag can be exported: pass that flag to Event.new()");

  if (!cug_scope_enter (&scope, hold->context, error))
    return NULL;

  result = scope.driver->IpcGetEventHandle (&shared, self->handle->handle);
  if (!cug_context_check (hold->context, result, "export the event", error))
    return NULL;

  return cug_descriptor_new (CUG_DESCRIPTOR_EVENT, hold->context, &shared, sizeof shared);
}

/**
 * cug_event_get_device:
 * @self: an event
 *
 * Gets the event's device.
 *
 * Returns: (transfer none) (nullable): the device
 *
 * Since: 1.0
 */
CugDevice *
cug_event_get_device (CugEvent *self)
{
  g_return_val_if_fail (CUG_IS_EVENT (self), NULL);

  return self->device;
}

/**
 * cug_event_get_flags:
 * @self: an event
 *
 * Gets what the event can do.
 *
 * Returns: the flags
 *
 * Since: 1.0
 */
CugEventFlags
cug_event_get_flags (CugEvent *self)
{
  g_return_val_if_fail (CUG_IS_EVENT (self), 0);

  return self->flags;
}

/**
 * cug_event_get_handle:
 * @self: an event
 * @error: return location for an error
 *
 * Gets the `CUevent`, which is valid until the event is closed.
 *
 * Returns: the handle, or 0 on error
 *
 * Since: 1.0
 */
guint64
cug_event_get_handle (CugEvent *self, GError **error)
{
  g_return_val_if_fail (CUG_IS_EVENT (self), 0);

  return check_event_open (self, error) ? cug_pointer_to_address (self->handle->handle) : 0;
}

/**
 * cug_event_is_done:
 * @self: an event
 * @error: return location for an error
 *
 * Asks whether the work before the event's last record has completed.
 *
 * Returns: %TRUE if it has; %FALSE if it has not, or on error
 *
 * Since: 1.0
 */
gboolean
cug_event_is_done (CugEvent *self, GError **error)
{
  g_return_val_if_fail (CUG_IS_EVENT (self), FALSE);

  return query_event (self, FALSE, error);
}

/**
 * cug_event_synchronize:
 * @self: an event
 * @error: return location for an error
 *
 * Waits for the work before the event's last record.
 *
 * Returns: whether that work succeeded
 *
 * Since: 1.0
 */
gboolean
cug_event_synchronize (CugEvent *self, GError **error)
{
  gboolean done;

  g_return_val_if_fail (CUG_IS_EVENT (self), FALSE);

  done = query_event (self, TRUE, error);
  cug_releases_run ();
  return done;
}

/**
 * cug_event_synchronize_async:
 * @self: an event
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Waits as [method@Event.synchronize] does, without blocking.
 *
 * Since: 1.0
 */
void
cug_event_synchronize_async (CugEvent *self,
                             GCancellable *cancellable,
                             GAsyncReadyCallback callback,
                             gpointer user_data)
{
  g_autoptr (CugHold) hold = NULL;
  g_autoptr (GTask) task = NULL;
  CugEventOperation wait;
  GError *error = NULL;

  g_return_if_fail (CUG_IS_EVENT (self));

  task = cug_task_new (self, cancellable, callback, user_data, cug_event_synchronize_async);
  hold = hold_event_for_query (self, &error);
  if (hold != NULL && cug_event_operation_init (&wait, &cug_event_wait_class, self, &error))
    cug_task_return_after_uses (task, hold->context, NULL, &wait.operation);
  else
    g_task_return_error (task, error);
}

/**
 * cug_event_synchronize_finish:
 * @self: an event
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Event.synchronize_async].
 *
 * Returns: whether the work succeeded
 *
 * Since: 1.0
 */
gboolean
cug_event_synchronize_finish (CugEvent *self, GAsyncResult *result, GError **error)
{
  return cug_task_finish (self, result, cug_event_synchronize_async, error);
}

/**
 * cug_event_elapsed_since:
 * @self: an event
 * @start: an earlier event
 * @error: return location for an error
 *
 * Waits for both events, and measures the time between them. Both need %CUG_EVENT_FLAGS_TIMING.
 *
 * Returns: the time in milliseconds, or 0 on error
 *
 * Since: 1.0
 */
double
cug_event_elapsed_since (CugEvent *self, CugEvent *start, GError **error)
{
  g_autoptr (CugHold) end_hold = NULL;
  g_autoptr (CugHold) start_hold = NULL;
  g_auto (CugScope) scope = { 0 };
  float milliseconds = 0;
  CUresult result;

  g_return_val_if_fail (CUG_IS_EVENT (self), 0);
  g_return_val_if_fail (CUG_IS_EVENT (start), 0);

  end_hold = hold_event_for_query (self, error);
  if (end_hold == NULL)
    return 0;

  start_hold = hold_event_for_query (start, error);
  if (start_hold == NULL)
    return 0;
  if (!(self->flags & start->flags & CUG_EVENT_FLAGS_TIMING))
    return cug_fail (error, INVALID_ARGUMENT,
                     "Only events made with the timing flag can be timed: pass that flag to "
                     "Event.new() for both");
  if (end_hold->context->handle != start_hold->context->handle)
    return cug_fail (error, INVALID_ARGUMENT,
                     "The two events belong to different devices: time two events of one device");
  if (!query_event (start, TRUE, error) || !query_event (self, TRUE, error) ||
      !cug_scope_enter (&scope, end_hold->context, error))
    return 0;

  result =
      scope.driver->EventElapsedTime (&milliseconds, start->handle->handle, self->handle->handle);
  if (result == CUDA_ERROR_INVALID_HANDLE)
    return cug_fail (error, INVALID_ARGUMENT,
                     "Both events must have been recorded before they are timed: call "
                     "Stream.record_event() for each");

  if (!cug_context_check (end_hold->context, result, "time the events", error))
    return 0;

  return milliseconds;
}

/**
 * cug_event_close:
 * @self: an event
 *
 * Releases the event once no work and no graph uses it. Later use fails with
 * %CUG_CUDA_ERROR_CLOSED.
 *
 * Since: 1.0
 */
void
cug_event_close (CugEvent *self)
{
  g_return_if_fail (CUG_IS_EVENT (self));

  if (check_event_open (self, NULL))
    cug_lifetime_close (self->handle);
  cug_releases_run ();
}
