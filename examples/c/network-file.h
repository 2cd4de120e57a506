/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <cugraph-glib.h>

/* Handing the network to another process, as a file. */

#define MAX_POINTS (1 << 24)

/* Saves the graph, and waits while `PROGRAM --load FILE` runs it. With no @path, the file is a
 * temporary one, and is deleted afterwards. */
gboolean file_hand_over (
    CugGraph *graph, const char *path, const char *program, CugStream *stream, GError **error);

/* That process's part: runs a saved network, and checks its result against the model's. */
gboolean file_run (const char *path, CugStream *stream, GError **error);
