/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "profile/cug-outline-private.h"

/* Launches the locked executable @count times on a stream that is not capturing, and waits for each.
 * The executable has no pending ports. */
CugOutline *cug_executable_time (
    CugExecutable *self, CugStream *stream, guint count, GCancellable *cancellable, GError **error);
