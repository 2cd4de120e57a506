/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-types.h"

G_BEGIN_DECLS

/**
 * CugEventFlags:
 * @CUG_EVENT_FLAGS_NONE: the cheapest event, for ordering only
 * @CUG_EVENT_FLAGS_TIMING: it notes the time, for [method@Event.elapsed_since]
 * @CUG_EVENT_FLAGS_BLOCKING: a waiting thread sleeps rather than spins
 * @CUG_EVENT_FLAGS_IPC: it can be exported to another process; excludes timing
 *
 * What an event can do.
 *
 * Since: 1.0
 */
typedef enum
{
  CUG_EVENT_FLAGS_NONE = 0,
  CUG_EVENT_FLAGS_TIMING = 1 << 0,
  CUG_EVENT_FLAGS_BLOCKING = 1 << 1,
  CUG_EVENT_FLAGS_IPC = 1 << 2,
} CugEventFlags;

#define CUG_TYPE_EVENT (cug_event_get_type ())

CUG_AVAILABLE_IN_1_0
G_DECLARE_FINAL_TYPE (CugEvent, cug_event, CUG, EVENT, GObject)

CUG_AVAILABLE_IN_1_0
CugEvent *cug_event_new (CugDevice *device, CugEventFlags flags, GError **error);
CUG_AVAILABLE_IN_1_0
CugEvent *cug_event_new_from_ipc (CugDevice *device, GBytes *descriptor, GError **error);
CUG_AVAILABLE_IN_1_0
CugDevice *cug_event_get_device (CugEvent *self);
CUG_AVAILABLE_IN_1_0
CugEventFlags cug_event_get_flags (CugEvent *self);
CUG_AVAILABLE_IN_1_0
guint64 cug_event_get_handle (CugEvent *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_event_is_done (CugEvent *self, GError **error);
CUG_AVAILABLE_IN_1_0
gboolean cug_event_synchronize (CugEvent *self, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_event_synchronize_async (CugEvent *self,
                                  GCancellable *cancellable,
                                  GAsyncReadyCallback callback,
                                  gpointer user_data);
CUG_AVAILABLE_IN_1_0
gboolean cug_event_synchronize_finish (CugEvent *self, GAsyncResult *result, GError **error);
CUG_AVAILABLE_IN_1_0
double cug_event_elapsed_since (CugEvent *self, CugEvent *start, GError **error);
CUG_AVAILABLE_IN_1_0
GBytes *cug_event_export_ipc (CugEvent *self, GError **error);
CUG_AVAILABLE_IN_1_0
void cug_event_close (CugEvent *self);

G_END_DECLS
