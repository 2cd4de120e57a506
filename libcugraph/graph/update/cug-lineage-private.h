/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "graph/model/cug-topology-private.h"

/* How an executable's topologies and vertices go back to the definitions that they were made or
 * updated from. */
typedef struct _CugLineage CugLineage;

/* What is known of one topology. */
typedef struct
{
  guint64 version;    /* the definition has the same shape while it has this version */
  gboolean journaled; /* they differ only where the two journals say, from these counts on */
  guint64 own_count;
  guint64 definition_count;

  /*< private >*/
  CugIdentity *latest;
  GPtrArray *bindings;
} CugDescent;

CugLineage *cug_lineage_new (void);
void cug_lineage_free (CugLineage *self);

CugDescent *cug_lineage_get_descent (CugLineage *self, const CugTopology *topology);

/* Notes that the vertices of @topology now also stand for those of @definition, in their order. */
void
cug_lineage_adopt (CugLineage *self, const CugTopology *topology, const CugTopology *definition);

/* Where a vertex's bindings are: a block for g_free(), or NULL. See cug-bindings.c. */
gpointer *
cug_lineage_get_bindings (CugLineage *self, const CugTopology *topology, const CugVertex *vertex);
void
cug_lineage_drop_bindings (CugLineage *self, const CugTopology *topology, const CugVertex *vertex);

/* Finds the vertex within @root that stands for one of a definition, and the topology that has it. */
CugVertex *cug_lineage_find (CugLineage *self,
                             CugTopology *root,
                             const CugVertex *original,
                             CugTopology **topology,
                             GError **error);
