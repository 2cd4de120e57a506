/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-change-private.h"
#include "graph/update/cug-executable-private.h"

/* Makes all the changes or none: in place if the plan and the driver allow, else by a rebuild if that
 * is allowed. If it succeeds, the changes have the old states. */
gboolean
cug_executable_apply (CugExecutable *self, CugChange *changes, gsize n_changes, GError **error);

/* Changes a number in an operation that only @vertex has, with no copy. If this fails nothing has
 * changed, and cug_executable_apply() either does it or says why not. */
gboolean cug_executable_poke (
    CugExecutable *self, CugTopology *topology, CugVertex *vertex, guint operand, guint64 bits);
