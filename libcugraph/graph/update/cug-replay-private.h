/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-stream.h"
#include "graph/update/cug-executable-private.h"

/* Sending an executable, which is locked, to a stream. */

/* In a capture, this records a copy of it as it is now. */
gboolean cug_executable_launch (CugExecutable *self, CugStream *stream, GError **error);
gboolean cug_executable_upload (CugExecutable *self, CugStream *stream, GError **error);
