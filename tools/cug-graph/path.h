/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gio/gio.h>

/* Returns the file that other programs would open. g_file_new_for_path() alone drops the name before
 * a “..”, which leads elsewhere if that name, or the current folder's, is a symbolic link. */
GFile *path_to_file (const char *path);

/* Fails unless the folder of @path exists. */
gboolean path_check_folder (const char *path, GError **error);

/* Writes @parts in turn. A failure leaves a regular file as it was, or makes none. */
gboolean path_write (const char *path, const GOutputVector *parts, gsize n_parts, GError **error);
