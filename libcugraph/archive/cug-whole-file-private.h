/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gio/gio.h>

/* Writing a file whole or not at all. cug-graph compiles this too, so it may use nothing but GIO. */

typedef gboolean (*CugWriteFunc) (GOutputStream *output, gpointer data, GError **error);

/* Gives @file all that @func writes, or leaves it as it was. g_file_replace() would not: it writes a
 * new file, or one with several links, in place. */
gboolean cug_file_write_whole (
    GFile *file, CugWriteFunc func, gpointer data, GCancellable *cancellable, GError **error);

/* Appends to @file, which is never replaced. A failure may leave a part written. */
gboolean cug_file_write_in_place (
    GFile *file, CugWriteFunc func, gpointer data, GCancellable *cancellable, GError **error);
