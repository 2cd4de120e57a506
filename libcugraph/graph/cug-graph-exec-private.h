/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-graph-exec.h"
#include "graph/update/cug-executable-private.h"

CugExecutableLock *cug_graph_exec_lock (CugGraphExec *self, GError **error);

/* Takes over a reference on a node or a port, which it keeps, and returns the object. It is locked. */
gpointer cug_graph_exec_lend (CugGraphExec *self, gpointer object);
