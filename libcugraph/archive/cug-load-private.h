/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "archive/cug-container-private.h"
#include "cug-types.h"

/* Returns the graphs of a file's bytes, with their names appended to @names. With @only, it builds just
 * the graph of that name, and fails if there is none. */
GPtrArray *cug_load_graphs (CugDevice *device,
                            GBytes *bytes,
                            const char *only,
                            GPtrArray *names,
                            const CugProgress *progress,
                            GError **error);

/* Fails unless @name is among @names, which the message then lists. */
gboolean cug_find_graph_name (GPtrArray *names, const char *name, guint *index, GError **error);
