/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/cug-derive-private.h"
#include "graph/cug-graph-exec.h"

/* What an executable is, apart from its GObject.
 *
 * A launch notes its use on this one lifetime, whatever the number of nodes. What an update takes out
 * of the topology inherits those uses, and so outlasts the launches that had it. */
struct _CugExecutable
{
  CugLifetime lifetime;
  GMutex lock;
  CugInstantiateFlags flags;
  CugTopology *root;
  CugInstance *instance;
  GHashTable *index;    /* an identity → its place; made on first use */
  guint64 launch_count; /* atomic, as is the next */
  guint64 rebuild_count;

  /* The driver orders the launches of one of its executables, but not those across a rebuild. */
  gboolean rebuilt;

  /* The driver failed both in an update and in undoing it, so it has neither state. */
  gboolean broken;
};

/* The buffer of the definition that a rebound operand stands for. It counts while the operand is
 * still the one that it was bound to. A vertex's array ends with a zeroed one. */
struct _CugBinding
{
  guint64 serial;
  guint64 address;
  guint64 bound_serial;
  guint64 bound_address;
  guint operand;
};

/* The new state of one vertex. */
typedef struct
{
  CugTopology *topology;
  CugVertex *vertex;
  CugOperation *operation; /* referenced */
  gboolean enabled;
} CugChange;

CugExecutable *
cug_executable_new (CugTopology *definition, CugInstantiateFlags flags, GError **error);

/* The root, and all bodies and children in it. */
GPtrArray *cug_snapshot_list_topologies (CugTopology *root);

/* For g_autoptr(): a hold with the lock. */
typedef CugExecutable CugExecutableLock;

CugExecutableLock *cug_executable_lock (CugExecutable *self, GError **error);
void cug_executable_unlock (CugExecutableLock *self);

/* Fails if the topology is closed, and takes the lock if it is an executable's. */
gboolean cug_topology_enter (CugTopology *self, CugExecutableLock **lock, GError **error);

/* The rest needs the lock. */

/* Derives and instantiates the topology as it is now. On failure nothing has changed. */
gboolean cug_executable_rebuild (CugExecutable *self, GError **error);

/* Makes all the changes or none. Either way the caller unrefs the operations that are then in them. */
gboolean
cug_executable_apply (CugExecutable *self, CugChange *changes, gsize n_changes, GError **error);

/* Changes a number in a kernel's operation that only @vertex has, with no copy and no check, since
 * nothing depends on it. If this fails nothing has changed, and the usual way says why. */
gboolean cug_executable_poke (
    CugExecutable *self, CugTopology *topology, CugVertex *vertex, guint operand, guint64 bits);

/* An array of changes that unrefs their operations. */
GArray *cug_changes_new (void);

/* Makes @target, which is part of the executable, do what @definition does. */
gboolean cug_executable_update (CugExecutable *self,
                                CugTopology *target,
                                CugTopology *definition,
                                GError **error);
/* After a setter: what it put in an operand's place stands for the same buffer of the definition. */
void cug_vertex_carry_bindings (CugVertex *self, const CugOperation *old);

gboolean cug_executable_rebind (CugExecutable *self,
                                CugBuffer *const *originals,
                                CugBuffer *const *replacements,
                                gsize count,
                                GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CugExecutableLock, cug_executable_unlock)
