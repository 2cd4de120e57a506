/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* The absolute path of each of the user's files that the source may include. NVRTC does not
 * tell which it read, so this reads the text, and errs on the side of listing too many.
 * @spellings gets each name in a directive with its file, or with "" if it may mean several. */
GPtrArray *cug_list_includes (const CugCompileRequest *request, GHashTable *spellings);
