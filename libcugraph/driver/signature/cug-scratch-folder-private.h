/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <glib.h>

/* A temporary folder that does not outlast the process, however that ends. */

/* Returns its absolute path. */
char *cug_scratch_folder_make (GError **error);
void cug_scratch_folder_remove (const char *path);
