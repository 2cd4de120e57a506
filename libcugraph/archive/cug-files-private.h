/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"

#include <gio/gio.h>

/* Maps a local file, and reads any other. */
GBytes *cug_file_map (GFile *file, GCancellable *cancellable, GError **error);

/* Puts the file's name before a message of ours. GIO's have it already. */
void cug_file_blame (GFile *file, GError **error);
