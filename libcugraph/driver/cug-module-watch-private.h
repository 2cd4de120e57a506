/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-cupti-callbacks-private.h"

/* Has CUPTI report a GPU's modules to cug-kept-code-private.h, for the rest of the process. Later
 * calls do nothing. Fails with NOT_SUPPORTED. */
gboolean cug_module_watch_start (GError **error);

/* What CUPTI calls. */
void cug_module_watch_callback (void *data, int domain, guint32 id, const void *details);
