/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-port.h"
#include "graph/update/cug-port-users-private.h"

/* Returns a reference on the handle of one of a root topology's ports, which is made if there is none.
 * @executable is the one that the topology is part of, or NULL. */
CugPort *cug_topology_get_port (CugTopology *self, CugExecutable *executable, guint index);

/* What must be notified after some ports of an executable have been set. It starts zeroed, and is used
 * under the lock but for being cleared, which sends the notifications. */
typedef struct
{
  GArray *former_nodes; /* of CugChange */
  GArray *notices;
  GArray *numbers;
} CugPortWatch;

/* Comes before the change of a port, or with @only_number before another kind of change to it. */
void cug_port_watch_add (CugPortWatch *self,
                         CugExecutable *executable,
                         guint index,
                         gboolean only_number);

/* The same for the nodes of the ports that are pending. */
static inline void
cug_port_watch_add_pending (CugPortWatch *self, CugExecutable *executable)
{
  for (guint i = 0; i < executable->pending_ports->len; i++)
    cug_port_watch_add (self, executable, g_array_index (executable->pending_ports, guint, i),
                        FALSE);
}

/* Comes after the change. */
void cug_port_watch_finish (CugPortWatch *self);
void cug_port_watch_clear (CugPortWatch *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CugPortWatch, cug_port_watch_clear)
