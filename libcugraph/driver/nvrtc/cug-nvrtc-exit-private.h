/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"

/* NVRTC's destructors crash a thread that is still compiling. So exit() waits for the threads between
 * these two calls, and the first fails from then on. */
gboolean cug_nvrtc_enter (GError **error);
void cug_nvrtc_leave (void);
