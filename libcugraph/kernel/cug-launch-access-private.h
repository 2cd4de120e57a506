/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "kernel/cug-launch-private.h"

/* Returns a copy whose extra operands are @operands, which are tagged DECLARED and are all the memory
 * that it touches beside its pointer arguments. */
CugOperation *
cug_launch_declare (const CugLaunch *self, const CugOperand *operands, guint count, GError **error);

/* Returns a copy that differs only in its extra operands. */
CugOperation *cug_launch_copy_with_extras (const CugLaunch *self,
                                           const CugOperand *extras,
                                           guint count,
                                           GError **error);

/* Fails for declared memory that the kernel finds by other means than its arguments. */
gboolean cug_operation_check_movable (const CugOperation *self,
                                      guint index,
                                      guint64 address,
                                      GError **error);

/* Returns a copy with one more extra operand, which takes over the words that point into it. */
CugOperation *
cug_launch_claim_words (const CugLaunch *self, const CugOperand *operand, GError **error);
