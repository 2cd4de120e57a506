/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "core/cug-context-private.h"

/* The binary of @module, which other code has loaded, and which has the kernel @symbol. Fails with
 * NOT_SUPPORTED if it was not kept, or if it is in doubt. The context is current. */
GBytes *cug_foreign_code_dup_image (CugContext *context,
                                    CUmodule module,
                                    const char *symbol,
                                    GError **error);
