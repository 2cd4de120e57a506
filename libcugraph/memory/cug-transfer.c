/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "core/cug-async-private.h"
#include "core/cug-device-private.h"
#include "core/cug-stream-private.h"
#include "core/cug-wait-private.h"
#include "memory/cug-bounce-private.h"
#include "memory/cug-buffer-private.h"
#include "memory/cug-copy-private.h"
#include "memory/cug-heap-private.h"
#include "memory/cug-staging-private.h"

/* Moving bytes between a buffer and the caller's own memory. */

static gboolean
check_transfer_size (CugBuffer *self, gsize size, GError **error)
{
  if (!cug_buffer_check_open (self, error))
    return FALSE;

  if (size != cug_buffer_get_size (self))
    return cug_fail (error, INVALID_ARGUMENT,
                     "The data has %zu bytes and the buffer has %" G_GUINT64_FORMAT
                     ": make them equal, or slice the buffer to transfer part of it",
                     size, cug_buffer_get_size (self));

  return TRUE;
}

static gboolean
transfer_large (CugBuffer *self,
                const CugCopy *copy,
                gpointer data,
                gboolean upload,
                CugStream *stream,
                GError **error)
{
  g_autoptr (CugHold) hold = cug_buffer_hold (self, error);

  if (hold == NULL || !cug_operation_check (&copy->operation, stream->device->context, error) ||
      !cug_stream_synchronize (stream, error))
    return FALSE;

  if (cug_memory_kind_is_staged (self->allocation->kind))
    return cug_staging_transfer (stream->device, self->address, data, copy->size, upload, error);

  memcpy (cug_address_to_pointer (copy->operands[CUG_DESTINATION].address),
          cug_address_to_pointer (copy->operands[CUG_SOURCE].address), copy->size);
  return TRUE;
}

/* A copy of pageable memory may wait for the stream inside the driver, where the stream would be
 * locked and no wait check could run. Other code's work on the stream is not known, but delays it too. */
static gboolean
wait_before_pageable_copy (CugTimeline *timeline, GError **error)
{
  gboolean may_be_busy =
      !cug_timeline_has_completed (timeline, cug_timeline_get_last_use (timeline).stamp) ||
      (cug_wait_is_checked () && g_atomic_int_get (&timeline->exposed));

  return !may_be_busy || cug_timeline_synchronize (timeline, error);
}

static gboolean
transfer_data (
    CugBuffer *self, gpointer data, gsize size, gboolean upload, CugStream *stream, GError **error)
{
  CugOperand host = { .address = cug_pointer_to_address (data), .size = size };
  g_auto (CugScope) scope = { 0 };
  CugTimeline *timeline;
  CugOperand buffer;
  gboolean on_device;
  CugCopy copy;

  timeline = cug_stream_get_running_timeline (stream, error);
  if (timeline == NULL ||
      !cug_buffer_to_operand (self, upload ? CUG_ACCESS_WRITE : CUG_ACCESS_READ, &buffer, error) ||
      !cug_copy_init (&copy, upload ? &buffer : &host, upload ? &host : &buffer, (gint64) size,
                      error))
    return FALSE;

  if (size >= CUG_STAGING_THRESHOLD)
    return transfer_large (self, &copy, data, upload, stream, error);

  on_device = size > 0 && self->allocation->kind == CUG_MEMORY_KIND_DEVICE;
  if (on_device && cug_bounce_is_quicker (size, upload))
    return cug_bounce_transfer (stream->device, timeline, &copy, upload, error);

  if (!cug_scope_enter (&scope, timeline->lifetime.context, error) ||
      !wait_before_pageable_copy (timeline, error))
    return FALSE;

  if (on_device && upload)
    return cug_bounce_transfer (stream->device, timeline, &copy, upload, error);

  return cug_timeline_submit (timeline, &copy.operation, FALSE, error) &&
         cug_timeline_synchronize_unchecked (timeline, error);
}

/* Enqueues or records a copy from pinned memory, which takes the bytes as they are now. */
static gboolean
write_through_pinned (
    CugBuffer *self, gconstpointer data, gsize size, CugStream *stream, GError **error)
{
  g_autoptr (CugBuffer) pinned =
      cug_device_allocate_scratch (stream->device, CUG_MEMORY_KIND_PINNED, size, error);

  if (pinned == NULL)
    return FALSE;

  if (size > 0)
    memcpy (cug_address_to_pointer (pinned->address), data, size);
  return cug_buffer_copy_to (pinned, self, stream, error);
}

/**
 * cug_buffer_write_data: (skip)
 * @self: a buffer
 * @data: the bytes
 * @size: their number, which must be the buffer's size
 * @stream: the stream to order it in, or a builder
 * @error: return location for an error
 *
 * Is [method@Buffer.write] for C.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_buffer_write_data (
    CugBuffer *self, gconstpointer data, gsize size, CugStream *stream, GError **error)
{
  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  g_return_val_if_fail (data != NULL || size == 0, FALSE);

  if (!check_transfer_size (self, size, error) || cug_stream_get_timeline (stream, error) == NULL)
    return FALSE;

  if (CUG_STREAM_GET_CLASS (stream)->only_records ||
      (cug_timeline_may_be_capturing (stream->timeline) && cug_stream_is_capturing (stream)))
    return write_through_pinned (self, data, size, stream, error);

  return transfer_data (self, (gpointer) data, size, TRUE, stream, error);
}

/**
 * cug_buffer_write:
 * @self: a buffer
 * @bytes: as many bytes as the buffer has
 * @stream: the stream to order it in, or a builder
 * @error: return location for an error
 *
 * Copies bytes into the buffer after the work that is on @stream, and waits for that.
 *
 * On a builder it records a copy of the bytes as they are now.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_buffer_write (CugBuffer *self, GBytes *bytes, CugStream *stream, GError **error)
{
  g_return_val_if_fail (bytes != NULL, FALSE);

  return cug_buffer_write_data (self, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes),
                                stream, error);
}

/**
 * cug_buffer_read_data: (skip)
 * @self: a buffer
 * @data: where the bytes go
 * @size: their number, which must be the buffer's size
 * @stream: the stream to order it in
 * @error: return location for an error
 *
 * Is [method@Buffer.read] for C, into the caller's memory.
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_buffer_read_data (CugBuffer *self, gpointer data, gsize size, CugStream *stream, GError **error)
{
  g_return_val_if_fail (CUG_IS_BUFFER (self), FALSE);
  g_return_val_if_fail (CUG_IS_STREAM (stream), FALSE);

  g_return_val_if_fail (data != NULL || size == 0, FALSE);

  return check_transfer_size (self, size, error) &&
         transfer_data (self, data, size, FALSE, stream, error);
}

/**
 * cug_buffer_read:
 * @self: a buffer
 * @stream: the stream to order it in
 * @error: return location for an error
 *
 * Copies the buffer out after the work that is on @stream, and waits for that. A builder refuses
 * it.
 *
 * Returns: (transfer full): the bytes
 *
 * Since: 1.0
 */
GBytes *
cug_buffer_read (CugBuffer *self, CugStream *stream, GError **error)
{
  g_autofree gpointer data = NULL;
  gsize size;

  g_return_val_if_fail (CUG_IS_BUFFER (self), NULL);
  g_return_val_if_fail (CUG_IS_STREAM (stream), NULL);

  if (!cug_buffer_check_open (self, error))
    return NULL;

  size = cug_buffer_get_size (self);
  data = g_try_malloc (size);
  if (size > 0 && data == NULL)
    return cug_fail_null (error, OUT_OF_MEMORY, "The host has no room for %zu bytes: read a slice",
                          size);

  if (!transfer_data (self, data, size, FALSE, stream, error))
    return NULL;

  return g_bytes_new_take (g_steal_pointer (&data), size);
}

static gboolean
start_write (CugBuffer *self, GBytes *bytes, CugStream *stream, GError **error)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (bytes, &size);

  if (!check_transfer_size (self, size, error) ||
      cug_stream_get_running_timeline (stream, error) == NULL)
    return FALSE;

  return write_through_pinned (self, data, size, stream, error);
}

/**
 * cug_buffer_write_async:
 * @self: a buffer
 * @bytes: as many bytes as the buffer has
 * @stream: the stream to order it in
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Enqueues a copy of the bytes as they are now, and reports when it has completed.
 *
 * Since: 1.0
 */
void
cug_buffer_write_async (CugBuffer *self,
                        GBytes *bytes,
                        CugStream *stream,
                        GCancellable *cancellable,
                        GAsyncReadyCallback callback,
                        gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  GError *error = NULL;

  g_return_if_fail (CUG_IS_BUFFER (self));
  g_return_if_fail (bytes != NULL);
  g_return_if_fail (CUG_IS_STREAM (stream));

  task = cug_task_new (self, cancellable, callback, user_data, cug_buffer_write_async);
  if (start_write (self, bytes, stream, &error))
    cug_task_return_after (task, stream->timeline);
  else
    g_task_return_error (task, error);
}

/**
 * cug_buffer_write_finish:
 * @self: a buffer
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Buffer.write_async].
 *
 * Returns: whether it succeeded
 *
 * Since: 1.0
 */
gboolean
cug_buffer_write_finish (CugBuffer *self, GAsyncResult *result, GError **error)
{
  return cug_task_finish (self, result, cug_buffer_write_async, error);
}

/* Returns the pinned memory that will have the bytes. */
static CugBuffer *
start_read (CugBuffer *self, CugStream *stream, GError **error)
{
  g_autoptr (CugBuffer) pinned = NULL;

  if (!cug_buffer_check_open (self, error) ||
      cug_stream_get_running_timeline (stream, error) == NULL)
    return NULL;

  pinned = cug_device_allocate_scratch (stream->device, CUG_MEMORY_KIND_PINNED,
                                        cug_buffer_get_size (self), error);
  if (pinned == NULL || !cug_buffer_copy_to (self, pinned, stream, error))
    return NULL;

  return g_steal_pointer (&pinned);
}

/**
 * cug_buffer_read_async:
 * @self: a buffer
 * @stream: the stream to order it in
 * @cancellable: (nullable): ends the wait, though not the work
 * @callback: (scope async) (nullable): called on completion
 * @user_data: data for @callback
 *
 * Enqueues a copy of the buffer to the host, and reports when it has completed.
 *
 * Since: 1.0
 */
void
cug_buffer_read_async (CugBuffer *self,
                       CugStream *stream,
                       GCancellable *cancellable,
                       GAsyncReadyCallback callback,
                       gpointer user_data)
{
  g_autoptr (GTask) task = NULL;
  CugBuffer *pinned;
  GError *error = NULL;

  g_return_if_fail (CUG_IS_BUFFER (self));
  g_return_if_fail (CUG_IS_STREAM (stream));

  task = cug_task_new (self, cancellable, callback, user_data, cug_buffer_read_async);
  pinned = start_read (self, stream, &error);
  if (pinned == NULL)
    {
      g_task_return_error (task, error);
      return;
    }

  g_task_set_task_data (task, pinned, g_object_unref);
  cug_task_return_after (task, stream->timeline);
}

/**
 * cug_buffer_read_finish:
 * @self: a buffer
 * @result: the result that the callback got
 * @error: return location for an error
 *
 * Finishes [method@Buffer.read_async].
 *
 * Returns: (transfer full): the bytes
 *
 * Since: 1.0
 */
GBytes *
cug_buffer_read_finish (CugBuffer *self, GAsyncResult *result, GError **error)
{
  if (!cug_task_finish (self, result, cug_buffer_read_async, error))
    return NULL;

  return cug_buffer_map (g_task_get_task_data (G_TASK (result)), error);
}
