/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-operation-private.h"
#include "core/cug-stream.h"

extern const CugOperationClass cug_callback_class;

/* The operation that calls a host function. @destroy runs on this thread, in an ordinary call after
 * the last use; also if this fails. */
CugOperation *cug_callback_operation_new (
    CugCallbackMode mode, CugHostFunc func, gpointer data, GDestroyNotify destroy, GError **error);

CugCallbackMode cug_callback_operation_get_mode (const CugOperation *self);
