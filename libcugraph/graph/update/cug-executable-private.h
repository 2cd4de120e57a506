/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/plan/cug-instance-private.h"
#include "graph/update/cug-lineage-private.h"
#include "graph/update/cug-work-area-private.h"

/* What a CugGraphExec is, apart from its GObject: a snapshot of the definition, the plan that was made
 * from that, and the driver's instance of the plan.
 *
 * A launch notes its use on this one lifetime, whatever the number of nodes. What an update takes out
 * of the snapshot inherits those uses, and so outlasts the launches that had it. */
typedef struct
{
  CugLifetime lifetime;
  GMutex lock;
  CugInstantiateFlags flags;
  CugTopology *root;
  CugPlan *plan;
  CugInstance *instance;
  CugLineage *lineage;
  GArray *patches;      /* of the change that is being applied */
  guint64 launch_count; /* atomic, as is the next */
  guint64 rebuild_count;

  CugWorkArea *work_area; /* held */
  gboolean shares_work_area;

  /* A second plan and instance of the snapshot, or NULL. They last until that changes. */
  CugPlan *spare_plan;
  CugInstance *spare_instance;

  /* See cug-port-users.c. */
  GPtrArray *port_users;
  GArray *pending_ports; /* their indices */
  GArray *edits;
  guint n_port_flushes;

  /* The driver orders the launches of one of its executables, but not those across a rebuild. */
  gboolean rebuilt;

  /* The driver failed both in an update and in undoing it, so it has neither state. */
  gboolean broken;
} CugExecutable;

/* It has a snapshot of @topology, but neither plan nor instance yet. @shared may be NULL. */
CugExecutable *
cug_executable_new (const CugTopology *topology, CugInstantiateFlags flags, CugWorkArea *shared);

/* For g_autoptr(): a hold with the lock, and with that of a workspace that it shares. */
typedef CugExecutable CugExecutableLock;

CugExecutableLock *cug_executable_lock (CugExecutable *self, GError **error);
void cug_executable_unlock (CugExecutableLock *self);

/* Plans and instantiates the snapshot as it is now. On failure nothing has changed. It needs the lock,
 * as does all that changes an executable. */
gboolean cug_executable_rebuild (CugExecutable *self, GError **error);

/* Exchanges the plan and the instance with the spare ones, which it first makes if there are none. */
gboolean cug_executable_switch_to_spare (CugExecutable *self, GError **error);

void cug_executable_drop_spare (CugExecutable *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugExecutable, cug_lifetime_unhold)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugExecutableLock, cug_executable_unlock)
