/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-event.h"
#include "core/cug-operation-private.h"

/* Records or waits for an event, whose handle is the operand's address. */
typedef struct
{
  CugOperation operation;
  CugOperand operands[1];
} CugEventOperation;

extern const CugOperationClass cug_event_record_class;
extern const CugOperationClass cug_event_wait_class;

/* @klass is one of the two above. */
gboolean cug_event_operation_init (CugEventOperation *self,
                                   const CugOperationClass *klass,
                                   CugEvent *event,
                                   GError **error);

#define cug_fail_joining_captures(error)                                                           \
  cug_fail (error, CAPTURE,                                                                        \
            "The event was recorded in another capture, and two captures cannot be "               \
            "joined: end that capture, and embed its graph in this one")

/* Wraps the event of a foreign node. */
CugEvent *cug_event_new_for_handle (CugDevice *device, CUevent handle);

/* The id of the capture in which the event was last recorded, or 0. @foreign says that the driver
 * took the record as a mark within that capture, so that the event stands for no real work. */
guint64 cug_event_get_capture (CugEvent *self, gboolean *foreign);
void cug_event_set_capture (CugEvent *self, guint64 id, gboolean foreign);
