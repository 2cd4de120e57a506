/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "cug-error-private.h"

#include <gio/gio.h>

/* Maps a local file, and reads any other. */
GBytes *cug_file_map (GFile *file, GCancellable *cancellable, GError **error);

typedef gboolean (*CugWriteFunc) (GOutputStream *output, gpointer data, GError **error);

/* Gives @file all that @func writes, or leaves it as it was. g_file_replace() would not: it writes a
 * new file, or one with several links, in place. */
gboolean cug_file_write_whole (
    GFile *file, CugWriteFunc func, gpointer data, GCancellable *cancellable, GError **error);

/* Puts the file's name before a message of ours. GIO's have it already. */
void cug_file_blame (GFile *file, GError **error);
