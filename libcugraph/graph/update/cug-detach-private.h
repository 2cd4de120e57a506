/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-executable-private.h"

/* Returns a hold on what the executable does now, for embedding in another graph: with no tie to any
 * port, and with temporaries of its own. */
CugTopology *cug_executable_detach (CugExecutable *self, GError **error);
