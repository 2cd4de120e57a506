/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-workspace.h"
#include "graph/update/cug-work-area-private.h"

/* Returns a hold, unless it is closed. */
CugWorkArea *cug_workspace_hold (CugWorkspace *self, GError **error);
