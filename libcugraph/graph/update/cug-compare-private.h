/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-apply-private.h"

/* Makes @target, which is the executable's root or a topology in it, do what @definition does. Returns
 * the changes that it has applied, or NULL. */
GArray *cug_executable_update (CugExecutable *self,
                               CugTopology *target,
                               CugTopology *definition,
                               GError **error);
