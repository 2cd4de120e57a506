/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CugCallbackMode:
 * @CUG_CALLBACK_MODE_INLINE: it runs on a thread of the driver, and later work waits for it. It
 *   must not call this library, and cannot be JavaScript.
 * @CUG_CALLBACK_MODE_MAIN_CONTEXT: it is posted to the main context that was the thread's default
 *   when it was added, and later work does not wait
 *
 * Where a callback runs.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_CALLBACK_MODE_INLINE,
  CUG_CALLBACK_MODE_MAIN_CONTEXT,
} CugCallbackMode;

/**
 * CugHostFunc:
 * @user_data: (closure): the data that came with the function
 *
 * A function that a stream or a graph calls on the host.
 *
 * Since: 1.0
 */
typedef void (*CugHostFunc) (gpointer user_data);

#define CUG_TYPE_STREAM (cug_stream_get_type ())

CUG_AVAILABLE_IN_1_0
CUG_DECLARE_INTERNAL_TYPE (CugStream, cug_stream, STREAM)

CUG_AVAILABLE_IN_1_0
CugStream *cug_stream_new (CugDevice *device, GError **error);
CUG_AVAILABLE_IN_1_0
CugStream *cug_stream_new_with_priority (CugDevice *device, int priority, GError **error);
CUG_AVAILABLE_IN_1_0
CugStream *
cug_stream_new_from_handle (CugDevice *device, guint64 handle, GObject *owner, GError **error);
CUG_AVAILABLE_IN_1_0
CugStream *cug_stream_new_from_handle_full (
    CugDevice *device, guint64 handle, gpointer data, GDestroyNotify destroy, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_stream_get_device (CugStream *self);
CUG_AVAILABLE_IN_1_0
int cug_stream_get_priority (CugStream *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_stream_get_handle (CugStream *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_is_capturing (CugStream *self);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_is_done (CugStream *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_synchronize (CugStream *self, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_stream_synchronize_async (CugStream *self,
                                   GCancellable *cancellable,
                                   GAsyncReadyCallback callback,
                                   gpointer user_data);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_synchronize_finish (CugStream *self, GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
CugEvent *cug_stream_record (CugStream *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_record_event (CugStream *self, CugEvent *event, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_wait_event (CugStream *self, CugEvent *event, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_wait_stream (CugStream *self, CugStream *other, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_stream_add_callback (CugStream *self,
                                  CugCallbackMode mode,
                                  CugHostFunc func,
                                  gpointer user_data,
                                  GDestroyNotify destroy,
                                  GError **error);
CUG_AVAILABLE_IN_1_0
void cug_stream_close (CugStream *self);

G_END_DECLS
