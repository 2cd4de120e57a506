/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-stream.h"
#include "graph/update/cug-port-users-private.h"

/* Sending an executable, which is locked, to a stream. */

/* It first sets some ports, and gives the nodes those that are pending. In a capture, it records a copy of it as it is now. */
gboolean cug_executable_launch (CugExecutable *self,
                                CugStream *stream,
                                CugPortSetting *settings,
                                gsize n_settings,
                                GError **error);
gboolean cug_executable_upload (CugExecutable *self, CugStream *stream, GError **error);
