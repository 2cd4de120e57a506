/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-compiler-private.h"

/* The absolute path of each of the user's files that the source may include. NVRTC does not
 * tell which it read, so this reads the text, and errs on the side of listing too many.
 * @spellings gets each name in a directive with its file, or with "" if it may mean several.
 * @unreported gets those of the paths that matter even if a compiler does not report them: of a
 * file that __has_include finds, and of one that links give several paths. */
GPtrArray *
cug_list_includes (const CugCompileRequest *request, GHashTable *spellings, GPtrArray *unreported);

/* The names that __has_include asks about in @text, whether or not there are such files. */
GPtrArray *cug_list_probed_names (GBytes *text);
