/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/update/cug-apply-private.h"

/* Puts each replacement in the place of its original, in every node. Returns the changes that it has
 * applied, or NULL. */
GArray *cug_executable_rebind (CugExecutable *self,
                               CugBuffer *const *originals,
                               CugBuffer *const *replacements,
                               gsize count,
                               GError **error);
